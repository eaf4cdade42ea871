"""Whether a speed is borne out by the shaft's own lines, in the sound and in its envelope.

Each plain line is either a harmonic of the shaft or something else that may lie anywhere. The
support for a speed is the logarithm of the odds that this gives it. Half the true speed has the
same lines, but its harmonics are twice as dense, so each counts less. Twice it misses the odd ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.dsp import kernel
from listenstick.machine.rows import SUPPLIES_HZ

Pattern = tuple[Floats, float]  # the positions that it predicts, and their mean spacing
CONFIRMING = 7.0  # support that noise, and other sounds' lines, hardly ever give a speed
_OVER_LOBES, _LOBE_BINS = 500.0, 8 * PADDING  # the first is 31 dB down, and noise adds to it
_MOST_LINES = 60  # of the sound, and again of the envelope
_SHARES = (0.04, 0.15, 0.5)  # of the lines, that the shaft may own
_HALF_AT = 25  # the harmonic that is half as likely to be heard as the first
_SEED_LINES, _SEED_HARMONICS = 16, np.arange(1, 21)
_ROUNDS, _LEAST_LINES = 8, 0.1
_PRIMES = (2, 3, 5, 7, 11)
_MAINS_DEVIATION = 0.001


@dataclass(frozen=True)
class PlainLines:
    """The lines that stand clear of the noise, less the mains'. Positions are in bins."""

    bins: Floats
    db: Floats  # over what noise reaches
    in_sound: Flags  # as against in the envelope

    @cached_property
    def deviation(self) -> Floats:
        """Of a line's position: a quarter of a cell, and the speed's unsteadiness."""
        deviation: Floats = np.hypot(PADDING / 4, 0.0005 * self.bins)
        return deviation

    @cached_property
    def reality(self) -> Floats:
        """A line that is barely over the noise may be noise."""
        return np.minimum(self.db / 6, 1)

    @cached_property
    def tone_points(self) -> Floats:
        """No rotor is in perfect balance, so a tall tone at the speed itself is enough alone."""
        points: Floats = np.where(self.in_sound, np.minimum(self.db / 3, CONFIRMING), 0)
        return points

    def without(self, bins: Floats) -> "PlainLines":
        return self._chosen(self.distance(bins) >= 2 * self.deviation)

    def tones(self, *, below: float) -> "PlainLines":
        return self._chosen(self.in_sound & (self.bins < below))

    def series(self, spacing: float) -> Pattern:
        return spacing * np.arange(1, self.bins.max(initial=0) / spacing + 1), spacing

    def distance(self, bins: Floats) -> Floats:
        """From each line to the nearest of these positions."""
        nearest: Floats = np.abs(self.bins - bins[:, None]).min(axis=0, initial=np.inf)
        return nearest

    def _chosen(self, chosen: Flags) -> "PlainLines":
        return PlainLines(self.bins[chosen], self.db[chosen], self.in_sound[chosen])


def plain_lines(spectra: Spectra, supplies_hz: Sequence[float] = SUPPLIES_HZ) -> PlainLines:
    envelope = spectra.tallest.max(axis=0)
    # The highest of ten noises stands higher than one.
    tones, tones_db = _peaks(spectra.tones, spectra.windows, 1.0)
    beats, beats_db = _peaks(envelope, spectra.windows, 2.0)
    bins = np.append(tones, beats)
    lines = PlainLines(bins, np.append(tones_db, beats_db), np.arange(bins.size) < tones.size)
    hum = np.zeros(bins.size, bool)
    for supply_hz in supplies_hz:
        spacing = np.where(lines.in_sound, 1, 2) * supply_hz / spectra.bin_hz
        off = np.abs(bins - spacing * np.rint(bins / spacing))
        hum |= off < np.hypot(PADDING / 4, _MAINS_DEVIATION * bins)
    return lines._chosen(~hum)


def _peaks(ratio: Floats, windows: int, least_db: float) -> tuple[Floats, Floats]:
    least = harmonics.noise_gate(windows) * 10 ** (least_db / 10)
    at = np.array(harmonics.highest_peaks(ratio - least, _MOST_LINES), np.intp)
    # A very tall line, such as an unbalanced rotor's, has the taper's side lobes beside it.
    tall = at[ratio[at] > _OVER_LOBES * least, None]
    at = at[~((np.abs(at - tall) < _LOBE_BINS) & (ratio[tall] > _OVER_LOBES * ratio[at])).any(0)]
    around = ratio[np.add.outer([-1, 0, 1], at)] / harmonics.noise_gate(windows)
    before, top, after = 10 * np.log10(np.maximum(around, 1e-3)) - least_db
    return at + (before - after) / (2 * (before - 2 * top + after)), top


def heard_series(lines: PlainLines, low: float, high: float, *, apart: float) -> list[float]:
    """The spacings, between the two, of the harmonic series among the lines; plainest first."""
    seeds = np.ravel(lines.bins[np.argsort(-lines.db)[:_SEED_LINES], None] / _SEED_HARMONICS)
    speeds = refined(lines, seeds[(seeds >= low) & (seeds <= high)])
    supports = own_support(lines, speeds)
    # A fault's sidebands may make up what is lacking.
    heard: list[float] = []
    for speed in speeds[np.argsort(-supports)[: np.sum(supports >= CONFIRMING / 2)]].tolist():
        if all(abs(speed / other - 1) > apart for other in heard):
            heard.append(speed)
    return heard


def refined(lines: PlainLines, speeds: Floats) -> Floats:
    """Each speed, moved to fit the lines that lie near its harmonics."""
    fitted = lines.bins, lines.deviation, lines.db / lines.deviation**2
    # The low harmonics first, as the high ones may be miscounted.
    speeds = kernel.refined_speeds(speeds, fitted, highest=8, slack=0.1)
    return kernel.refined_speeds(speeds, fitted, highest=1000, slack=0)


def support(lines: PlainLines, speeds: Floats, *, less_every: Sequence[int] = (0,)) -> Floats:
    """Each line adds its `low_tones`, and the log odds of its `_density` in the shaft's share."""
    weighed = lines.bins, lines.deviation, lines.reality, lines.tone_points
    return kernel.series_support(
        speeds, weighed, shares=_SHARES, half_at=_HALF_AT, divisors=less_every
    )


def own_support(lines: PlainLines, speeds: Floats) -> Floats:
    """The support that is left without the lines of whichever multiple of the speed has most.

    Every second or fifth harmonic alone would as well be those of something faster.
    """
    return support(lines, speeds, less_every=_PRIMES)


def accounted(lines: PlainLines, patterns: Sequence[Pattern]) -> float:
    """The support for several patterns together, each given its likeliest share of the lines."""
    if not lines.bins.size:
        return 0.0
    densities = np.ones((len(patterns) + 1, lines.bins.size))  # the last: anything else
    distances = np.array([lines.distance(positions) for positions, _ in patterns])
    densities[:-1] = _density(lines, distances, np.array([[spacing] for _, spacing in patterns]))
    found = kernel.mixture_likelihood(densities, lines.reality, rounds=_ROUNDS, least=_LEAST_LINES)
    return max(found, 0.0)


def _density(lines: PlainLines, off: Floats, spacing: Floats) -> Floats:
    """The chance of lying so near to one of a row of positions, over that of lying anywhere."""
    deviation = lines.deviation
    density: Floats = spacing * np.exp(-0.5 * (off / deviation) ** 2) / (2.507 * deviation)
    return density


def low_tones(lines: PlainLines, speed: float) -> Floats:
    """What each line adds for being a tall tone at one of its first harmonics."""
    multiples = np.maximum(np.rint(lines.bins / speed), 1)
    near = np.abs(lines.bins - multiples * speed) < 2 * lines.deviation
    points: Floats = near * lines.tone_points / multiples
    return points
