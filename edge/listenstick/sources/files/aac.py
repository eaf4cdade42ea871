"""A phone's M4A, or the sound of its video, through PyAV."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from listenstick.errors import InputError
from listenstick.sources.files.contents import BLOCK_SAMPLES, Channel, Chunks, Contents

if TYPE_CHECKING:
    from av import AudioFrame


def inspect(path: Path, *, container: str) -> Contents:
    notes: dict[str, str] = {}
    with closing(_frames(path, container, notes)) as frames:
        first = next(frames, None)
    if first is None:
        raise InputError("has no sound track; record it again with the microphone on")

    def read(picks: list[int]) -> Chunks:
        for frame in _frames(path, container, notes):
            yield np.asarray(frame.to_ndarray(), np.float32)[picks]

    channels = [Channel(rate_hz=float(first.sample_rate))] * first.layout.nb_channels
    return Contents(channels, read, sound=True, notes=notes)


def _frames(
    path: Path, container: str, notes: dict[str, str]
) -> Generator["AudioFrame", None, None]:
    try:
        import av
    except ImportError as error:
        raise InputError(
            "needs the m4a extra; run pip install 'listenstick[m4a]', or export it as WAV"
        ) from error
    to_float = av.AudioResampler(format="fltp", frame_size=BLOCK_SAMPLES)
    seconds = 0.0
    try:
        # With an open file and a named container, FFmpeg cannot be led to any other file or host.
        with (
            path.open("rb") as file,
            av.open(file, "r", format=container, metadata_errors="ignore") as media,
        ):
            for stream in media.streams.audio[:1]:
                for frame in media.decode(stream):
                    seconds += frame.samples / frame.sample_rate
                    yield from to_float.resample(frame)
    except (av.FFmpegError, ValueError) as error:
        if not seconds:
            raise InputError(
                "is damaged, or its recording was never finished; copy it again or record anew"
            ) from error
        notes["cut"] = f"the file is cut short or damaged at {seconds:.1f} s, and was read that far"
    if seconds:
        yield from to_float.resample(None)
