"""Compressed sound, and the sound tracks of a video, through FFmpeg."""

import gc
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from listenstick.errors import InputError
from listenstick.sources.files.contents import (
    BLOCK_SAMPLES,
    Channel,
    Chunks,
    Contents,
    check_unpacked,
    check_width,
)

# For each channel. With fewer bits a codec keeps the loudness of the high bands but not their
# timing, which is where impacts show. Every telephone codec falls below it.
_MIN_KBIT_S = 30
_MIN_MP3_KBIT_S = 38  # an older codec, which does less with its bits
_JITTER_S = 0.08  # phones and browsers stamp their packets by the wall clock
_DAMAGED = "is damaged, was never finished or is not sound; copy it again, or export it as WAV"
# A tag that is not UTF-8 must not stop the reading. PyAV 19 escapes its bytes by itself and has
# no such option, while earlier releases must be asked to.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}
)


def inspect(path: Path) -> Contents:
    channels: list[Channel] = []
    places: list[tuple[int, int]] = []  # of each channel: its stream, and its row in that
    notes: dict[str, str] = {}
    with _opened(path) as media:
        start = _started(media)
        if not media.streams.audio:
            raise InputError("has no sound track; record it again with the microphone on")
        tracks = list(filter(_decodable, media.streams.audio))
        if not tracks:
            raise InputError(_DAMAGED)
        if len(tracks) < len(media.streams.audio):
            notes["tracks"] = "a sound track that cannot be decoded was left out"
        check_width(sum(track.codec_context.channels for track in tracks))
        poor = _poor_codecs(media, tracks)
        for number, track in enumerate(tracks, 1):
            title = f"track {number}" if len(tracks) > 1 else ""
            codec, lossy = track.codec_context, poor.get(track.index)
            for row in range(codec.channels):
                name = f"{title}:{row}" if title and codec.channels > 1 else title
                channels.append(Channel(name, float(codec.sample_rate), group=title, lossy=lossy))
                places.append((track.index, row))

    def read(picks: list[int]) -> Chunks:
        rows = [places[i][1] for i in picks]
        for samples in _decoded(path, places[picks[0]][0], notes):
            yield None if samples is None else samples[rows]

    one_track = len(tracks) == 1
    return Contents(channels, read, sound=one_track, notes=notes, started=lambda _: start)


def has_sound(path: Path) -> bool:
    with _opened(path) as media:
        return any(map(_decodable, media.streams.audio))


def _decodable(track: av.AudioStream) -> bool:
    codec = track.codec_context
    return bool(codec and codec.sample_rate and codec.channels)


def started(path: Path) -> datetime | None:
    """When the recording began, by the tags of any sound file or video."""
    with _opened(path) as media:
        return _started(media)


def _started(media: InputContainer) -> datetime | None:
    owners = (*(track.metadata for track in media.streams.audio), media.metadata)
    tags = {key.lower(): value.strip() for tags in owners for key, value in tags.items()}
    # Broadcast WAV has the day in one tag and the time in another, with any mark between fields.
    day, time = tags.get("date", ""), tags.get("creation_time", "")
    joined = "".join(filter(str.isdigit, day)) + "T" + "".join(filter(str.isdigit, time))
    apple = tags.get("com.apple.quicktime.creationdate", "")  # outlasts trimming and sharing
    for text in (apple, time if len(time) > 8 else joined, day):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    return None


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    # FFmpeg is handed the open file and allowed no protocol, so that a playlist cannot lead it to
    # any other file or host.
    options = {"protocol_whitelist": "none"}
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=options, **_LENIENT_TAGS) as media,
        ):
            yield media
    except (av.FFmpegError, ValueError) as error:
        if isinstance(error, InputError | FileNotFoundError | PermissionError):
            raise
        raise InputError(_DAMAGED) from error


def _poor_codecs(media: InputContainer, tracks: list[av.AudioStream]) -> dict[int, str]:
    """By stream. The bit rate is counted, since headers give none, a nominal one or a guess."""
    lossy = [track for track in tracks if not track.codec_context.codec.lossless]
    size, ticks = Counter[int](), Counter[int]()
    with suppress(av.FFmpegError):  # damage is noted when the track is read
        for packet in media.demux(*lossy) if lossy else ():
            if packet.duration:
                size[packet.stream_index] += packet.size
                ticks[packet.stream_index] += packet.duration
    poor = {}
    for track in lossy:
        seconds = float(ticks[track.index] * (track.time_base or 0))
        stated_bit_s = track.codec_context.bit_rate or 0
        kbit_s = (8 * size[track.index] / seconds if seconds else stated_bit_s) / 1000
        codec = track.codec_context.codec.canonical_name.upper().replace("_", "-")
        least = _MIN_MP3_KBIT_S if codec in ("MP2", "MP3") else _MIN_KBIT_S
        # Stereo is coded jointly, so a second channel costs about half of the first.
        if kbit_s < least * (track.codec_context.channels + 1) / 2:
            poor[track.index] = f"{codec} at {kbit_s:.0f} kbit/s"
    return poor


def _decoded(path: Path, index: int, notes: dict[str, str]) -> Chunks:
    with _opened(path) as media:
        track = media.streams[index]
        assert isinstance(track, av.AudioStream)
        layout, rate_hz, count = track.codec_context.layout, track.codec_context.sample_rate, 0
        file_bytes = path.stat().st_size
        # Files that were joined end to end may change their rate or channels at each join.
        for form, frames in itertools.groupby(_frames(media, track), _form):
            if form is None:
                notes.setdefault(
                    "cut",
                    f"the file is cut short, joined or damaged at {count / rate_hz:.1f} s; "
                    "all the sound that could be decoded was read",
                )
                continue
            yield None
            # A finished resampler keeps its threads until it is collected, and their stacks count
            # against the cap on memory.
            gc.collect()
            # Interleaved, since older PyAV crashes on eight planes or more.
            to_float = av.AudioResampler("flt", layout, rate_hz, frame_size=BLOCK_SAMPLES)
            for frame in itertools.chain(frames, [None]):
                for block in to_float.resample(frame):
                    count += block.samples
                    check_unpacked(count, file_bytes)
                    yield np.asarray(block.to_ndarray(), np.float32).reshape(block.samples, -1).T
    if not count:
        raise InputError(_DAMAGED)


def _frames(media: InputContainer, track: av.AudioStream) -> Iterator[av.AudioFrame | None]:
    """None stands for sound that is lost. What follows it still counts."""
    due_s = math.inf
    try:
        for packet in media.demux(track):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                yield None
                continue
            for frame in frames:
                if frame.time is not None:
                    if frame.time > due_s + _JITTER_S:  # FFmpeg skipped damage without a word
                        yield None
                    due_s = frame.time
                due_s += frame.samples / frame.sample_rate
                yield frame
    except av.FFmpegError:
        yield None


def _form(frame: av.AudioFrame | None) -> tuple[int, str, str] | None:
    return None if frame is None else (frame.sample_rate, frame.layout.name, frame.format.name)
