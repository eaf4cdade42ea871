"""Sound as phones and recorders pack it."""

import av
import numpy as np

RATE_HZ = 48_000


def encode(path, container, codec, *tracks, rate_hz=RATE_HZ, kbit_s=96, tags=(), **options):
    with av.open(str(path), "w", format=container, options=options) as media:
        media.metadata.update(tags)
        tracks = [np.atleast_2d(np.float32(track)) for track in tracks]
        layouts = [["mono", "stereo"][len(track) - 1] for track in tracks]
        streams = [media.add_stream(codec, rate=rate_hz, layout=layout) for layout in layouts]
        for stream in streams:
            stream.codec_context.bit_rate = 1000 * kbit_s
            stream.codec_context.options = {"aac_coder": "fast"} if codec == "aac" else {}
        for stream, track, layout in zip(streams, tracks, layouts, strict=True):
            frame = av.AudioFrame.from_ndarray(track, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = rate_hz, 0
            media.mux(stream.encode(frame) + stream.encode(None))
    return path
