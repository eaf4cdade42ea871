"""The speeds in a drive train, whose other parts have harmonic series as plain as a shaft's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from listenstick.diagnosis import harmonics, shaft
from listenstick.diagnosis.spectra import Spectra
from listenstick.diagnosis.speed import FASTEST, SLOWEST, find_speeds
from listenstick.dsp import kernel
from listenstick.examination import Speed
from listenstick.machine.bearing import Bearing, supplies_of
from listenstick.machine.rows import FrequencyRow

_APART = 0.006
_SPEED_ERROR = 0.004


@dataclass(frozen=True)
class _LineSeries:
    """Lines that may be those of one of a bearing's rows."""

    bearing: int  # its place among those given
    row: FrequencyRow
    hz: float  # their spacing
    tonal: bool  # they begin with a tall tone in the sound itself, as no bearing's flaw does

    def fits(self, speed: Speed | None) -> bool:
        if not (speed and speed.measured):
            return self.tonal
        off = abs(self.hz / (self.row.order * speed.shaft_hz) - 1)
        return off < 3 * self.row.tolerance + _SPEED_ERROR


def train_speeds(spectra: Spectra, bearings: Sequence[Bearing]) -> list[Speed | None]:
    """As `find_speeds`, without the lines of a belt, another shaft or a motor's buzz.

    The speed that is then found must bear out that those were theirs.
    """
    series = _series_of_others(spectra, bearings)
    while series:
        rest = _without(spectra, [each.hz / spectra.bin_hz for each in series])
        speeds = find_speeds(rest, bearings)
        if (fitting := [each for each in series if each.fits(speeds[each.bearing])]) == series:
            geared = [_by_gears(b, speeds[n], series, n) for n, b in enumerate(bearings)]
            return speeds if geared == list(bearings) else find_speeds(rest, geared)
        series = fitting
    return find_speeds(spectra, bearings)


def _by_gears(
    bearing: Bearing, speed: Speed | None, series: list[_LineSeries], place: int
) -> Bearing:
    """A shaft that is not heard has its speed measured by one that is geared to it."""
    exact = [each for each in series if each.bearing == place and not each.row.tolerance]
    if not exact or (speed and speed.measured):
        return bearing
    rpm = 60 * exact[0].hz / exact[0].row.order
    return replace(bearing, rpm=rpm, top_rpm=None, rpm_measured=True)


def _series_of_others(spectra: Spectra, bearings: Sequence[Bearing]) -> list[_LineSeries]:
    rows = [(n, row) for n, b in enumerate(bearings) for row in b.components if b.rpm and row.apart]
    if not rows:
        return []
    lines, found = shaft.plain_lines(spectra, supplies_of(bearings)), []
    stated = [(bearing.rpm or 0) / 60 / spectra.bin_hz for bearing in bearings]
    # The slowest first, or every second line of a belt could pass for a shaft's.
    for n, row in sorted(rows, key=lambda pair: pair[1].order * stated[pair[0]]):
        low = row.order * stated[n]
        high = max(low, row.order * (bearings[n].top_rpm or 0) / 60 / spectra.bin_hz)
        for spacing in shaft.heard_series(lines, SLOWEST * low, FASTEST * high, apart=_APART):
            # A bearing's own shaft must keep its lines, and the first is the plainest.
            off = abs(math.log(spacing / low))
            if not any(abs(math.log(spacing / own)) <= off + _APART for own in stated if own):
                tonal = shaft.low_tones(lines, spacing).max() >= shaft.CONFIRMING / 2
                found.append(_LineSeries(n, row, spacing * spectra.bin_hz, bool(tonal)))
                lines = lines.without(lines.series(spacing)[0])
                break
    return found


def _without(spectra: Spectra, spacings: Sequence[float]) -> Spectra:
    size = spectra.tones.size
    lines = np.concatenate([np.arange(spacing, size, spacing) for spacing in spacings])
    taken = kernel.covered(size, lines, harmonics.line_width(lines))
    views = {name: getattr(spectra, name) for name in ("raw", "whitened", "tones")}
    return replace(spectra, **{k: np.where(taken, np.minimum(v, 1), v) for k, v in views.items()})
