"""The best speed within a span, with a fault or without.

The shaft's own harmonics are not enough. A fault's family also looks like every third or fourth
harmonic of some nearby speed, and vane pass looks like a fault at another. So each candidate speed
is scored on its own harmonics, and on whether the strongest harmonic family then falls on a defect
frequency. That family's lines are counted once, whoever claims them.
"""

from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.machine.bearing import Bearing
from listenstick.machine.estimate import Candidate, candidates_of

_MULTIPLES = np.arange(1.0, 21)
_SHAFT_WEIGHTS = np.where(_MULTIPLES <= 8, _MULTIPLES**-0.5, 2.8 / _MULTIPLES)
# All scores are in points; one plain line is worth about seven.
_UNIDENTIFIED_COST = 9.0  # of putting a family down to some other machine
_BLIND_UNIDENTIFIED_COST = 2.0
_BENEFIT_OF_DOUBT = 2.0  # a fault this close behind goes to the classifier
_DECLARED = 4.0  # for a family that falls on a component which the user has named


@dataclass(frozen=True)
class Hypothesis:
    """A speed, and what it makes of the strongest harmonic family. Both are in bins."""

    shaft: float
    family: float
    candidate: Candidate | None = None  # the defect that the family is, if any
    margin: float = 0.0  # points by which the best with a fault beats the best without
    strongest: float = 0.0  # the strongest family of all, whatever is made of it


@dataclass(frozen=True)
class LinePoints:
    """What a line in each bin is worth."""

    envelope: Floats
    both: Floats  # there, and in the sound itself

    @classmethod
    def of(cls, spectra: Spectra) -> "LinePoints":
        rows = np.stack([spectra.raw.max(axis=0), spectra.whitened.max(axis=0), spectra.tones])
        # Being there counts for more than being tall.
        raw, whitened, tones = 10 * np.log1p(harmonics.strength_db(rows, spectra.windows) / 10)
        # A motor runs just under a divisor of the supply's frequency, whose hum would capture it.
        hum = harmonics.mains_bins(tones.size, spectra.bin_hz, multiple=1)
        buzz = harmonics.mains_bins(tones.size, spectra.bin_hz, multiple=2)
        envelope = (raw + whitened) / 2 * np.where(buzz, 0.25, 1)
        return cls(envelope, envelope + 0.6 * tones * np.where(hum, 0.15, 1))

    def without(self, lines: Floats) -> "LinePoints":
        free = ~harmonics.covered(self.both.size, lines, harmonics.line_width(lines))
        return LinePoints(self.envelope * free, self.both * free)


def best_hypothesis(
    points: LinePoints, bearing: Bearing, speeds: Floats, prior: Floats
) -> Hypothesis:
    """Among these speeds, each with the points that it has beforehand."""
    candidates, envelope = candidates_of(bearing), points.envelope
    shaft_bins = np.outer(speeds, _MULTIPLES).astype(np.float32)
    shaft_lines = harmonics.at(points.both, shaft_bins) * _SHAFT_WEIGHTS.astype(np.float32)
    # Where no part's rate is known, a fault is unidentified too.
    unidentified_cost = _UNIDENTIFIED_COST if candidates else _BLIND_UNIDENTIFIED_COST
    fundamentals = _fundamentals(envelope, speeds[0], speeds[-1], candidates)
    without_fault = shaft_lines.sum(axis=1) + prior
    with_fault, fault_points = Hypothesis(0.0, 0.0), -np.inf
    for fundamental in fundamentals:
        # The family's lines are taken from the shaft's, so that they are counted once.
        own = (shaft_lines * ~harmonics.near_multiple(shaft_bins, fundamental)).sum(axis=1)
        worth = _worth(envelope, fundamental, slow=fundamental < speeds[0])
        base = own + prior + worth
        synchronous = np.abs(fundamental - speeds * np.rint(fundamental / speeds)) < PADDING / 2
        declared = sum(
            np.abs(fundamental - row.order * speeds) < PADDING / 2 for row in bearing.components
        )
        credit = np.where(declared, min(_DECLARED, worth / 4), -unidentified_cost * ~synchronous)
        without_fault = np.maximum(without_fault, base + credit)
        octave = _is_octave(envelope, fundamental)
        for candidate in candidates:
            slip = (fundamental / (candidate.order * speeds) - 1) / candidate.deviation
            (near,) = np.nonzero((np.abs(slip) < 3) & ~synchronous)
            if not near.size or (candidate.estimated and octave):
                continue
            scores = base[near] - slip[near] ** 2 / 2 - candidate.cost
            scores += _modulation(envelope, candidate, fundamental, speeds[near])
            if scores.max() > fault_points:
                with_fault = Hypothesis(
                    float(speeds[near[scores.argmax()]]), fundamental, candidate
                )
                fault_points = float(scores.max())

    margin, strongest = fault_points - float(without_fault.max()), fundamentals[0]
    if margin > -_BENEFIT_OF_DOUBT:
        return replace(with_fault, margin=margin, strongest=strongest)
    return Hypothesis(float(speeds[without_fault.argmax()]), strongest, None, margin, strongest)


def _worth(envelope: Floats, fundamental: float, *, slow: bool) -> float:
    """A slow family's many harmonics count, or every other one would pass for a shaft's."""
    if slow:
        return float(harmonics.at(envelope, fundamental * _MULTIPLES) @ _SHAFT_WEIGHTS)
    return float(harmonics.harmonic_sum(envelope, np.array(fundamental)))


def _is_octave(envelope: Floats, fundamental: float) -> bool:
    """Whether the family is only every other line of another."""
    between = harmonics.at(envelope, fundamental * (harmonics.HARMONICS - 0.5)) @ harmonics.WEIGHTS
    return bool(between > 0.6 * harmonics.harmonic_sum(envelope, np.array(fundamental)))


def _fundamentals(
    envelope: Floats, low: float, high: float, candidates: list[Candidate]
) -> list[float]:
    """The strongest families of all, and then the strongest near each fault's rate."""
    spans = [(1.7, 14.0)]
    for fault in dict.fromkeys(candidate.fault for candidate in candidates):
        own = [candidate for candidate in candidates if candidate.fault == fault]
        lowest = min(each.order * (1 - 3 * each.deviation) for each in own)
        spans.append((lowest, max(each.order * (1 + 3 * each.deviation) for each in own)))
    found: list[float] = []
    for lowest, highest in spans:
        grid = harmonics.search_grid(lowest * low, highest * high)
        scores = harmonics.harmonic_sum(envelope, grid)
        for _ in range(3):
            best = float(grid[scores.argmax()])
            if all(abs(best - other) > 0.2 for other in found):
                found.append(best)
            scores[np.abs(grid - best) < 2 * PADDING] = -1
    return found


def _modulation(
    envelope: Floats, candidate: Candidate, fundamental: float, speeds: Floats
) -> Floats:
    """The points of the lines that such a defect brings with it, at each speed."""
    row, shafts = candidate.orders.row(candidate.fault), speeds[:, None]
    totals = []
    for order in row.sidebands:
        bins = harmonics.sideband_bins(np.array(fundamental), order * speeds)
        totals.append(
            (harmonics.at(envelope, bins) * ~harmonics.near_multiple(bins, shafts)).sum(1)
        )
    # Among many estimates, one would take a fault's sideband for a fault with sidebands.
    trust = 0.5 if candidate.estimated else 1.0
    points: Floats = trust * harmonics.SIDEBAND_WEIGHT[str(row.pattern)] * np.max(totals, axis=0)
    if row.pattern == "outer":
        # Unequal elements sound the cage's harmonics, and every third could be a shaft's.
        bins = fundamental / candidate.orders.elements * _MULTIPLES
        own = ~harmonics.near_multiple(bins, fundamental) & ~harmonics.near_multiple(bins, shafts)
        points = points + (harmonics.at(envelope, bins) * own) @ _SHAFT_WEIGHTS / 2
    return points
