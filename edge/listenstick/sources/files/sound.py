"""WAV, FLAC, MP3, Ogg and their kin, through libsndfile."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from listenstick.errors import InputError
from listenstick.sources.files.contents import BLOCK_SAMPLES, Channel, Chunks, Contents, check_width

_PLAIN = ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after each read, which restarts the MP3 decoder with a click
        # and fails on a FLAC whose length was never written.
        return False


class _Tail(io.FileIO):
    """A file without its first `start` bytes."""

    def __init__(self, path: Path, start: int) -> None:
        super().__init__(path)
        self._start = start
        self.seek(0)

    def seek(self, offset: int, whence: int = 0, /) -> int:
        return super().seek(offset + (self._start if whence == 0 else 0), whence) - self._start

    def tell(self) -> int:
        return super().tell() - self._start


def inspect(path: Path) -> Contents:
    with _opened(path, None, {}) as file:
        layout = {key: getattr(file, key) for key in ("samplerate", "channels", "subtype")}
    check_width(layout["channels"])
    notes = {}
    start = _unfinished_wav(path) if layout["subtype"] in _PLAIN else None
    if start is not None:
        notes["cut"] = "the take was cut short or never closed; all the sound in it was read"

    def read(picks: list[int]) -> Chunks:
        dtype = np.float64 if layout["subtype"] in ("DOUBLE", "PCM_32") else np.float32
        count = 0
        with _opened(path, start, layout) as file:
            while True:
                # On an error libsndfile has filled part of the buffer, and does not say how much.
                frames = np.full((BLOCK_SAMPLES, file.channels), np.nan, dtype)
                try:
                    frames = file.read(out=frames)
                except soundfile.LibsndfileError:
                    frames = frames[~np.isnan(frames[:, 0])]
                    notes["cut"] = (
                        f"the file is cut short or damaged at "
                        f"{(count + len(frames)) / file.samplerate:.1f} s, and was read that far"
                    )
                    yield frames.T[picks]
                    return
                if not len(frames):
                    return
                count += len(frames)
                yield frames.T[picks]

    channels = [Channel(rate_hz=float(layout["samplerate"]))] * layout["channels"]
    return Contents(channels, read, sound=True, notes=notes)


@contextmanager
def _opened(path: Path, start: int | None, layout: dict[str, Any]) -> Iterator[_Stream]:
    try:
        if start is None:
            with _Stream(path) as file:
                yield file
        else:
            with (
                _Tail(path, start) as raw,
                _Stream(raw, format="RAW", endian="LITTLE", **layout) as file,
            ):
                yield file
    except soundfile.LibsndfileError as error:
        raise InputError(
            "is damaged or is not sound; copy it again, or export it as WAV"
        ) from error


def _unfinished_wav(path: Path) -> int | None:
    """Where the samples start, if this is a WAV whose header has the wrong size for them.

    Recorders write the size last, or now and then. After a power loss libsndfile believes a size
    that is too small, even zero, and the rest of the take would be lost without a word.
    """
    end = path.stat().st_size
    with path.open("rb") as file:
        if not re.fullmatch(rb"(RIFF|RF64)....WAVE", file.read(12), re.DOTALL):
            return None
        long_size = None
        while len(header := file.read(8)) == 8:
            start, size = file.tell(), int.from_bytes(header[4:], "little")
            if header[:4] == b"ds64":
                long_size = int.from_bytes(file.read(16)[8:], "little")
            if header[:4] == b"data":
                stop = start + (size if long_size is None else long_size)
                if stop >= end:
                    return start if stop > end else None
                file.seek(stop)
                return None if _is_trailer(file.read(9), end - stop) else start
            file.seek(start + size + size % 2)
    return None


def _is_trailer(first: bytes, size: int) -> bool:
    """Whether what follows the samples is padding, a tag or another chunk, not more samples."""
    chunk = re.match(rb"\0?[\w ]{4}(....)", first, re.DOTALL)
    fits = chunk is not None and int.from_bytes(chunk[1], "little") <= size
    return size < 512 or fits or first.lstrip(b"\0").startswith((b"ID3", b"TAG"))
