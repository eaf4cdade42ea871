"""One file, with its channels chosen and its rate settled."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.sources.blocks import Block
from listenstick.sources.files import choice, paths
from listenstick.sources.files.clock import Clock, find_clock, is_frequency
from listenstick.sources.files.contents import (
    MAX_BYTES,
    MAX_RATE_HZ,
    MIN_RATE_HZ,
    Contents,
    is_rate,
)

_SOUND_STARTS = (b"RIFF", b"RF64", b"riff", b"fLaC", b"OggS", b"caff", b"ID3\x03", b"ID3\x04")


class Recording:
    """Made by `open_recording`. It keeps no file open, and can be read any number of times."""

    def __init__(
        self, path: Path, contents: Contents, picks: list[int], rate_hz: float | None
    ) -> None:
        self.path = path
        self.channel = _printable(choice.describe(contents, picks))
        self._contents, self._picks, self._notes = contents, picks, contents.notes
        self._rate_given = rate_hz is not None
        self._clock: Clock | None = None
        self._columns = picks
        self.rate_hz = self._settle_rate(rate_hz)

    @property
    def notes(self) -> tuple[str, ...]:
        """Remarks for the user. Those on a long file's later parts come as `blocks` gets there."""
        return tuple(self._notes.values())

    def blocks(self) -> Generator[Block, None, None]:
        """The samples as float32, channels × samples. The first block has the gap flag."""
        with _explained(self.path):
            offset = None
            unchecked_array = len(self._picks) == 4
            for samples, gap in self._stretches():
                with np.errstate(all="ignore"):  # NaN and infinity are the diagnosis's to report
                    if unchecked_array:
                        choice.refuse_copies(samples)
                        unchecked_array = not np.any(np.ptp(samples, axis=1) > 0)
                    if samples.dtype == np.float64:
                        offset = self._offset(samples) if offset is None else offset
                        samples = samples - offset
                    samples = np.ascontiguousarray(samples, np.float32)
                yield Block(samples, self.rate_hz, gap)

    def _settle_rate(self, given_hz: float | None) -> float:
        signal = self._contents.channels[self._picks[0]]
        rising = {
            i: channel
            for i, channel in enumerate(self._contents.channels)
            if channel.times is not None and channel.length == signal.length
        }
        if 0 in rising and all(map(is_frequency, rising.values())):
            raise InputError(
                f"is a spectrum, by its column {rising[0].name!r}; export the waveform instead"
            )
        for i, channel in rising.items():
            clock = find_clock(channel, given_hz or signal.rate_hz, first=i == 0)
            # Stamps outrank a count of samples.
            if clock and (self._clock is None or self._clock.step == 1):
                self._clock, self._columns = clock, [*self._picks, i]
        own = [signal.rate_hz] if signal.rate_hz else []
        if self._clock and self._clock.even:
            own.append(self._clock.rate_hz)
        elif self._clock:
            self._uneven(0.0)
        said = " and ".join(f"{rate_hz:g} Hz" for rate_hz in dict.fromkeys(own))
        if given_hz and own:
            own = [rate_hz for rate_hz in own if _agree(rate_hz, given_hz)]
            if not own:
                raise InputError(
                    f"--rate {given_hz:g} contradicts its own {said}; leave out --rate"
                )
        elif own and not _agree(own[0], own[-1]):
            raise InputError(
                f"its header and its time column give {said}; give the right one with --rate"
            )
        rate_hz = own[0] if own else given_hz
        if rate_hz is None:
            cause = " (a column rises, but its unit or step is unclear)" if rising else ""
            raise InputError(f"does not state its sample rate{cause}; give it with --rate HZ")
        _check_rate(rate_hz, "its rate of", "export it at a rate between them")
        return rate_hz

    def _uneven(self, at_s: float) -> None:
        cause = "its time column has uneven steps" + (f" after {at_s:.1f} s" if at_s else "")
        if not self._rate_given:
            raise InputError(
                f"{cause}; resample it, or give --rate HZ if only the stamps are uneven"
            )
        self._notes.setdefault("uneven", f"{cause}; the samples were taken as evenly spaced")

    def _stretches(self) -> Iterator[tuple[Floats, bool]]:
        """The file's chunks, cut at the gaps in its time column."""
        count, gap_count, first_gap_s, last_time = 0, 0, 0.0, np.nan
        for chunk in self._contents.read(self._columns):
            if self._clock:  # a row with no stamp and no sample is only an empty row
                chunk = chunk[:, ~np.isnan(chunk).all(axis=0)]
            if not chunk.shape[1]:
                continue
            cuts: list[int] = []
            if self._clock:
                chunk, times = chunk[:-1], np.r_[last_time, chunk[-1]]
                last_time = times[-1]
                if (gaps := self._clock.gaps(times)) is None:
                    self._uneven(count / self.rate_hz)
                else:
                    cuts = np.flatnonzero(gaps).tolist()
            if cuts:
                first_gap_s = first_gap_s or (count + cuts[0]) / self.rate_hz
                gap_count += len(cuts)
                self._notes["gaps"] = (
                    f"its time column has {gap_count} gap{'s' * (gap_count > 1)}, the first after "
                    f"{first_gap_s:.3f} s; the stretches between gaps are examined apart"
                )
            for i, piece in enumerate(np.split(chunk, cuts, axis=1)):
                if piece.shape[1]:
                    yield piece, i > 0 or count == 0
            count += chunk.shape[1]
        if not count:
            raise InputError("holds no samples; record or export it again")

    def _offset(self, samples: Floats) -> Floats:
        """Each channel's DC level, where it is so large that float32 would blur the signal."""
        offset = np.zeros((len(samples), 1))
        for i, row in enumerate(samples):
            row = row[np.isfinite(row)]
            if len(row) and np.ptp(row) > 0:
                level = np.median(row)
                if abs(level) > 100 * np.median(np.abs(row - level)):
                    offset[i] = level
                    self._notes["offset"] = f"a steady offset of {level:.6g} was taken off"
        return offset


def open_recording(
    path: Path,
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    array: str | None = None,
) -> Recording:
    """Open a recording, or raise an InputError that names the file, the cause and the remedy.

    `channel` is a name or a number counted from 0. `array="respeaker"` takes the four raw
    microphones. `rate_hz` is for files that do not hold their rate.
    """
    with _explained(path):
        if rate_hz is not None:
            _check_rate(rate_hz, "--rate", "give it in samples a second, such as 25600")
        contents = _inspect(path)
        recording = Recording(path, contents, choice.choose(contents, channel, array), rate_hz)
    with closing(recording.blocks()) as blocks:
        next(blocks)  # most faults show in the first block, so refuse them now
    return recording


def _inspect(path: Path) -> Contents:
    """Go by the first bytes where they tell, since phones and people misname files."""
    if path.is_dir():
        raise InputError("is a folder with no recordings in it; name the files themselves")
    size, suffix = path.stat().st_size, path.suffix.lower()
    if not path.is_file():
        raise InputError("is a pipe or a device; save the recording to a file first")
    if size == 0:
        raise InputError("is empty; record or copy it again")
    if size > MAX_BYTES:
        raise InputError(f"is over the limit of {MAX_BYTES / 1e9:g} GB; split it into parts")
    with path.open("rb") as file:
        start = file.read(16)
    # Each reader is imported only for its own files, to keep the monitor small.
    if start[4:8] == b"ftyp" or suffix == ".aac":
        from listenstick.sources.files import aac

        return aac.inspect(path, container="mp4" if start[4:8] == b"ftyp" else "aac")
    if start.startswith(_SOUND_STARTS) or suffix in paths.SOUND_SUFFIXES | paths.AAC_SUFFIXES:
        from listenstick.sources.files import sound

        return sound.inspect(path)
    if start.startswith((b"\x93NUMPY", b"MATLAB 5", b"MATLAB 7")) or suffix in (".mat", ".npy"):
        from listenstick.sources.files import matrices

        is_npy = start.startswith(b"\x93NUMPY") or suffix == ".npy"
        return matrices.inspect_npy(path) if is_npy else matrices.inspect_mat(path)
    from listenstick.sources.files import text

    return text.inspect(path)


def _agree(a_hz: float, b_hz: float) -> bool:
    return math.isclose(a_hz, b_hz, rel_tol=1e-3)


def _check_rate(rate_hz: float, what: str, remedy: str) -> None:
    if not is_rate(rate_hz):
        raise InputError(
            f"{what} {rate_hz:g} Hz is outside the limits of {MIN_RATE_HZ:g} Hz and "
            f"{MAX_RATE_HZ / 1e6:g} MHz; {remedy}"
        )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(_printable(f"{path}: {error}")) from error
    except FileNotFoundError as error:
        raise InputError(_printable(f"{path}: no such file; check the name")) from error
    except OSError as error:
        cause = f"{path}: cannot be read ({error.strerror or error})"
        raise InputError(_printable(f"{cause}; check its permissions, or copy it again")) from error


def _printable(text: str) -> str:
    """Names come from the file, and must not break the line or steer the terminal."""
    return "".join(c if c.isprintable() else "?" for c in text)
