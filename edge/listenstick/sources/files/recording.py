"""One file, with its channels chosen and its rate settled."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np

from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.machine.units import VIBRATION_UNITS, vibration_unit_named
from listenstick.sources.blocks import Block
from listenstick.sources.files import choice, formats, levels
from listenstick.sources.files.contents import (
    MAX_RATE_HZ,
    MIN_RATE_HZ,
    Contents,
    agree,
    check_own_rate,
    is_rate,
)
from listenstick.sources.files.time_column import TimeColumn, as_time_column, is_frequency
from listenstick.sources.files.units import OTHER_UNIT, stated_unit

FIRST_REAL_YEAR = 1990  # a recorder whose clock was never set writes 1904, 1970 or 1980


class Recording:
    """Made by `open_recording`. It keeps no file open, and can be read any number of times.

    `unit` is a key of VIBRATION_UNITS, where the file states one for its samples. `lossy`
    names a codec that is too poor to carry impacts, such as "AMR-NB at 13 kbit/s".
    """

    def __init__(
        self,
        path: Path,
        contents: Contents,
        picks: list[int],
        rate_hz: float | None,
        unit: str | None,
    ) -> None:
        self.path = path
        self.channel = _printable(choice.describe(contents, picks))
        self.lossy = contents.channels[picks[0]].lossy
        self._contents, self._picks, self._notes = contents, picks, contents.notes
        self.unit = self._settle_unit(unit)
        self._rate_given = rate_hz is not None
        self._time_column: TimeColumn | None = None
        self._columns = picks
        self.rate_hz = self._settle_rate(rate_hz)

    @property
    def notes(self) -> tuple[str, ...]:
        """Remarks for the user. Those on a long file's later parts come as `blocks` gets there."""
        return tuple(self._notes.values())

    @property
    def cut_short(self) -> bool:
        """Or damaged. It is known once `blocks` has been read to its end."""
        return "cut" in self._notes

    @cached_property
    def recorded(self) -> datetime | None:
        """When it began, by the file's own metadata. A time with no zone is taken as local."""
        with suppress(InputError, OSError):
            start = self._contents.started(self._picks[0])
            if start and FIRST_REAL_YEAR <= start.year <= datetime.now().year + 1:
                return start if start.tzinfo else start.astimezone()
        return None

    def blocks(self) -> Generator[Block, None, None]:
        """The samples as float32, channels × samples. The first block has the gap flag."""
        with _explained(self.path):
            offsets, bits = None, None
            unchecked_array = len(self._picks) == 4
            for samples, gap in self._stretches():
                with np.errstate(all="ignore"):  # NaN and infinity are the diagnosis's to report
                    if unchecked_array:
                        choice.refuse_copies(samples)
                        unchecked_array = not np.any(np.ptp(samples, axis=1) > 0)
                    if samples.dtype == np.float64:
                        if not bits and (bits := levels.wrapping_bits(samples)):
                            offsets, gap = None, True
                            self._notes["wrap"] = f"{bits}-bit counts wrap, and were read as signed"
                        samples = levels.as_signed(samples, bits) if bits else samples
                        if offsets is None:
                            offsets = levels.large_offsets(samples)
                            for level in offsets[offsets != 0]:
                                note = f"a steady offset of {level:.6g} was taken off"
                                self._notes["offset"] = note
                        samples = samples - offsets
                    samples = np.ascontiguousarray(samples, np.float32)
                yield Block(samples, self.rate_hz, gap, lossy=self.lossy, unit=self.unit)

    def _settle_unit(self, given: str | None) -> str | None:
        signal = self._contents.channels[self._picks[0]]
        texts = [_printable(text[:40]) for text in (stated_unit(signal.name), signal.unit) if text]
        known = [unit for unit in dict.fromkeys(map(vibration_unit_named, texts)) if unit]
        # A column's volts, or its velocity among accelerations, outrank the title's unit.
        if texts and OTHER_UNIT.fullmatch(texts[0]):
            known = []
        elif len({VIBRATION_UNITS[unit].acceleration for unit in known}) > 1:
            known = known[:1]
        if known and given and given not in known:
            raise InputError(
                f"the signal unit {given} contradicts its own {known[0]}; leave out --signal-unit "
                "and signal_unit, or correct the file"
            )
        if len(known) > 1 and not given:
            raise InputError(
                f"states both {' and '.join(known)}; give the right one with --signal-unit"
            )
        own = (given or known[0]) if known else None
        if texts and not own and given:
            self._notes["unit"] = f"its unit {texts[0]!r} was taken for {given}, as given"
        elif texts and not own and not OTHER_UNIT.fullmatch(texts[0]):
            self._notes["unit"] = (
                f"its unit {texts[0]!r} is not understood; for a velocity, give --signal-unit"
            )
        return own

    def _settle_rate(self, given_hz: float | None) -> float:
        signal = self._contents.channels[self._picks[0]]
        rising = {
            i: channel
            for i, channel in enumerate(self._contents.channels)
            if channel.times is not None
            and (channel.length, channel.group) == (signal.length, signal.group)
        }
        if 0 in rising and all(map(is_frequency, rising.values())):
            raise InputError(
                f"is a spectrum, by its column {rising[0].name!r}; export the waveform instead"
            )
        for i, channel in rising.items():
            column = as_time_column(channel, given_hz or signal.rate_hz, first=i == 0)
            # Stamps outrank a count of samples.
            if column and (self._time_column is None or self._time_column.step == 1):
                self._time_column, self._columns = column, [*self._picks, i]
        own = [signal.rate_hz] if signal.rate_hz else []
        if self._time_column and self._time_column.even:
            own.append(self._time_column.rate_hz)
        elif self._time_column:
            self._uneven(0.0)
        said = " and ".join(f"{rate_hz:g} Hz" for rate_hz in dict.fromkeys(own))
        if given_hz and own:
            own = [rate_hz for rate_hz in own if agree(rate_hz, given_hz)]
            if not own:
                raise InputError(
                    f"--rate {given_hz:g} contradicts its own {said}; leave out --rate"
                )
        elif own and not agree(own[0], own[-1]):
            raise InputError(
                f"its header and its time column give {said}; give the right one with --rate"
            )
        rate_hz = own[0] if own else given_hz
        if rate_hz is None:
            cause = " (a column rises, but its unit or step is unclear)" if rising else ""
            raise InputError(f"does not state its sample rate{cause}; give it with --rate HZ")
        check_own_rate(rate_hz)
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
        after_gap = True
        for chunk in self._contents.read(self._columns):
            if chunk is None:
                after_gap = True
                continue
            if self._time_column:  # a row with no stamp and no sample is only an empty row
                chunk = chunk[:, ~np.isnan(chunk).all(axis=0)]
            if not chunk.shape[1]:
                continue
            cuts: list[int] = []
            if self._time_column:
                chunk, times = chunk[:-1], np.r_[last_time, chunk[-1]]
                last_time = times[-1]
                if (gaps := self._time_column.gaps(times)) is None:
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
                    yield piece, i > 0 or after_gap
            count, after_gap = count + chunk.shape[1], False
        if not count:
            raise InputError("holds no samples; record or export it again")


def open_recording(
    path: Path,
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    array: str | None = None,
    unit: str | None = None,
) -> Recording:
    """Open a recording, or raise an InputError that names the file, the cause and the remedy.

    `channel` is a name or a number counted from 0. `array="respeaker"` takes the four raw
    microphones. `rate_hz` is for files that do not hold their rate. `unit` is the user's word for
    that of the samples, which the file must not contradict.
    """
    with _explained(path):
        if rate_hz is not None and not is_rate(rate_hz):
            raise InputError(
                f"--rate {rate_hz:g} Hz is outside the limits of {MIN_RATE_HZ:g} Hz and "
                f"{MAX_RATE_HZ / 1e6:g} MHz; give it in samples a second, such as 25600"
            )
        # Such a name could not be written to a result, a manifest or a report.
        if re.search("[\ud800-\udfff]", str(path)):
            raise InputError("its name is not UTF-8 text; rename it, or its folder")
        contents = formats.inspect(path)
        picks = choice.choose(contents, channel, array)
        recording = Recording(path, contents, picks, rate_hz, unit)
    with closing(recording.blocks()) as blocks:
        next(blocks)  # most faults show in the first block, so refuse them now
    return recording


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
