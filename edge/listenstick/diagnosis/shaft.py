"""Whether a speed is borne out by the shaft's own lines, in the sound and in its envelope.

Each plain line is either a harmonic of the shaft or something else that may lie anywhere. The
support for a speed is the logarithm of the odds that this gives it. Half the true speed has the
same lines, but its harmonics are twice as dense, so each counts less. Twice it misses the odd ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.spectra import PADDING, Spectra

Pattern = tuple[Floats, float]  # the positions that it predicts, and their mean spacing
CONFIRMING = 7.0  # support that noise, and other sounds' lines, hardly ever give a speed
_MOST_LINES = 60  # of the sound, and again of the envelope
_SHARES = np.array([0.04, 0.15, 0.5])  # of the lines, that the shaft may own
_HALF_AT = 25  # the harmonic that is half as likely to be heard as the first
_SEED_LINES, _SEED_HARMONICS = 16, np.arange(1, 21)
_ROUNDS, _LEAST_LINES = 8, 0.1
_PRIMES = (2, 3, 5, 7, 11)
_MAINS_HZ, _MAINS_DEVIATION = (50.0, 60.0), 0.001


@dataclass(frozen=True)
class PlainLines:
    """The lines that stand clear of the noise, less the mains'. Positions are in bins."""

    bins: Floats
    db: Floats  # over what noise reaches
    in_sound: Flags  # as against in the envelope

    @property
    def deviation(self) -> Floats:
        """Of a line's position: a quarter of a cell, and the speed's unsteadiness."""
        deviation: Floats = np.hypot(PADDING / 4, 0.0005 * self.bins)
        return deviation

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


def plain_lines(spectra: Spectra) -> PlainLines:
    envelope = np.maximum(spectra.raw.max(axis=0), spectra.whitened.max(axis=0))
    # The highest of ten noises stands higher than one.
    tones, tones_db = _peaks(spectra.tones, spectra.windows, 1.0)
    beats, beats_db = _peaks(envelope, spectra.windows, 2.0)
    bins = np.r_[tones, beats]
    lines = PlainLines(bins, np.r_[tones_db, beats_db], np.arange(bins.size) < tones.size)
    hum = np.zeros(bins.size, bool)
    for supply_hz in _MAINS_HZ:
        spacing = np.where(lines.in_sound, 1, 2) * supply_hz / spectra.bin_hz
        off = np.abs(bins - spacing * np.rint(bins / spacing))
        hum |= off < np.hypot(PADDING / 4, _MAINS_DEVIATION * bins)
    return lines._chosen(~hum)


def _peaks(ratio: Floats, windows: int, least_db: float) -> tuple[Floats, Floats]:
    db = 10 * np.log10(np.maximum(ratio / harmonics.noise_gate(windows), 1e-3)) - least_db
    at = np.array(harmonics.highest_peaks(db, _MOST_LINES), np.intp)
    before, top, after = db[at - 1], db[at], db[at + 1]
    return at + (before - after) / (2 * (before - 2 * top + after)), top


def heard_series(lines: PlainLines, low: float, high: float, *, apart: float) -> list[float]:
    """The spacings, between the two, of the harmonic series among the lines; plainest first."""
    seeds = np.ravel(lines.bins[np.argsort(-lines.db)[:_SEED_LINES], None] / _SEED_HARMONICS)
    speeds = refined(lines, seeds[(seeds >= low) & (seeds <= high)])
    supports = own_support(lines, speeds)
    # A fault's sidebands may make up what is lacking.
    heard: list[float] = []
    for n in np.argsort(-supports):
        if supports[n] >= CONFIRMING / 2 and all(abs(speeds[n] / s - 1) > apart for s in heard):
            heard.append(float(speeds[n]))
    return heard


def refined(lines: PlainLines, speeds: Floats) -> Floats:
    """Each speed, moved to fit the lines that lie near its harmonics."""
    for highest in (8, 1000):  # the low harmonics first, as the high ones may be miscounted
        multiples, off = _nearest(lines, speeds)
        reach = 2 * lines.deviation + 0.1 * multiples * (highest < 1000)
        weights = (np.abs(off) < reach) * (multiples <= highest) * lines.db / lines.deviation**2
        speeds = speeds + (weights * multiples * off).sum(axis=1) / (
            (weights * multiples**2).sum(axis=1) + 1e-9
        )
    return speeds


def support(lines: PlainLines, speeds: Floats) -> Floats:
    odds, _ = _log_odds(lines, speeds)
    total: Floats = odds.sum(axis=-1).max(axis=0)
    return total


def own_support(lines: PlainLines, speeds: Floats) -> Floats:
    """The support that is left without the lines of whichever multiple of the speed has most.

    Every second or fifth harmonic alone would as well be those of something faster.
    """
    odds, multiples = _log_odds(lines, speeds)
    left = [(odds * (multiples % prime > 0)).sum(axis=-1).max(axis=0) for prime in _PRIMES]
    least: Floats = np.min(left, axis=0)
    return least


def accounted(lines: PlainLines, patterns: Sequence[Pattern]) -> float:
    """The support for several patterns together, each given its likeliest share of the lines."""
    if not lines.bins.size:
        return 0.0
    densities = np.ones((len(patterns) + 1, lines.bins.size))  # the last: anything else
    for density, (positions, spacing) in zip(densities, patterns, strict=False):
        density[:] = _density(lines, lines.distance(positions), spacing)
    weights, shares = _reality(lines), np.full(len(densities), 1 / len(densities))
    for _ in range(_ROUNDS):  # expectation and maximisation
        shares = shares * (densities / (shares @ densities) @ weights) + _LEAST_LINES
        shares /= shares.sum()
    return max(float(np.log(shares @ densities) @ weights), 0.0)


def _nearest(lines: PlainLines, speeds: Floats) -> tuple[Floats, Floats]:
    """Speeds × lines: the harmonic that each line is nearest to, and how far above it."""
    multiples = np.maximum(np.rint(lines.bins / speeds[:, None]), 1)
    return multiples, lines.bins - multiples * speeds[:, None]


def _log_odds(lines: PlainLines, speeds: Floats) -> tuple[Floats, Floats]:
    """Shares × speeds × lines, and the harmonics' numbers."""
    multiples, off = _nearest(lines, speeds)
    share = np.multiply.outer(_SHARES, _reality(lines) / (1 + (multiples / _HALF_AT) ** 2))
    odds = np.log1p(share * (_density(lines, off, speeds[:, None]) - 1))
    return odds + _low_tones(lines, multiples, off), multiples


def _density(lines: PlainLines, off: Floats, spacing: Floats | float) -> Floats:
    """The chance of lying so near to one of a row of positions, over that of lying anywhere."""
    deviation = lines.deviation
    density: Floats = spacing * np.exp(-0.5 * (off / deviation) ** 2) / (2.507 * deviation)
    return density


def _reality(lines: PlainLines) -> Floats:
    """A line that is barely over the noise may be noise."""
    return np.minimum(lines.db / 6, 1)


def low_tones(lines: PlainLines, speeds: Floats) -> Floats:
    """Speeds × lines: what a line adds for being a tall tone at one of the first harmonics."""
    return _low_tones(lines, *_nearest(lines, speeds))


def _low_tones(lines: PlainLines, multiples: Floats, off: Floats) -> Floats:
    # No rotor is in perfect balance, so a tall tone at the speed itself is enough alone.
    tone = lines.in_sound & (np.abs(off) < 2 * lines.deviation)
    points: Floats = tone * np.minimum(lines.db / 3, CONFIRMING) / multiples
    return points
