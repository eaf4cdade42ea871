"""The best speed within a span, with a fault or without.

The shaft's own harmonics are not enough. A fault's family also looks like every third or fourth
harmonic of some nearby speed, and vane pass looks like a fault at another. So each candidate speed
is scored on its own harmonics, and on whether the strongest harmonic family then falls on a defect
frequency. That family's lines are counted once, whoever claims them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.dsp import kernel
from listenstick.machine.bearing import Bearing
from listenstick.machine.estimate import Candidate, candidates_of

_MULTIPLES = np.arange(1.0, 21)
_SHAFT_WEIGHTS = np.where(_MULTIPLES <= 8, _MULTIPLES**-0.5, 2.8 / _MULTIPLES)
_SHAFT_LINES = 0 * _MULTIPLES, _MULTIPLES, _SHAFT_WEIGHTS
_AROUND = 32  # steps of the search grid, which more than cover a line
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
    def of(cls, spectra: Spectra, supplies_hz: tuple[float, ...]) -> "LinePoints":
        rows = np.vstack([spectra.tallest, spectra.tones])
        # Being there counts for more than being tall.
        raw, whitened, tones = 10 * np.log1p(harmonics.strength_db(rows, spectra.windows) / 10)
        # A motor runs just under a divisor of the supply's frequency, whose hum would capture it.
        hum = harmonics.mains_bins(tones.size, spectra.bin_hz, multiple=1, supplies_hz=supplies_hz)
        buzz = harmonics.mains_bins(tones.size, spectra.bin_hz, multiple=2, supplies_hz=supplies_hz)
        envelope = (raw + whitened) / 2 * np.where(buzz, np.float32(0.25), 1)
        return cls(envelope, envelope + 0.6 * tones * np.where(hum, np.float32(0.15), 1))

    def without(self, lines: Floats) -> "LinePoints":
        free = ~kernel.covered(self.both.size, lines, harmonics.line_width(lines))
        return LinePoints(self.envelope * free, self.both * free)

    def without_series(self, spacing: float) -> "LinePoints":
        return self.without(np.arange(spacing, self.both.size, spacing))


def best_hypothesis(
    points: LinePoints, bearing: Bearing, speeds: Floats, prior: Floats
) -> Hypothesis:
    """Among these speeds, each with the points that it has beforehand."""
    candidates, envelope = candidates_of(bearing), points.envelope
    fundamentals = _fundamentals(envelope, speeds[0], speeds[-1], candidates)
    families, shafts = np.broadcast_arrays(fundamentals[:, None], speeds)
    worth = _worth(envelope, fundamentals, slow=fundamentals < speeds[0])[:, None]
    # The family's lines are taken from the shaft's, so that they are counted once.
    own = harmonics.unshared_sum(points.both, families, shafts, _SHAFT_LINES, clear_of_family=True)
    base = own + prior + worth
    orders = families / shafts
    synchronous = np.abs(families - shafts * np.rint(orders)) < PADDING / 2
    # Where no part's rate is known, a fault is unidentified too.
    credit = ~synchronous * -(_UNIDENTIFIED_COST if candidates else _BLIND_UNIDENTIFIED_COST)
    for row in (row for row in bearing.components if not row.apart):
        declared = np.abs(families - row.order * shafts) < PADDING / 2
        credit = np.where(declared, np.minimum(_DECLARED, worth / 4), credit)
    alone = harmonics.harmonic_sum(points.both, speeds, _MULTIPLES, _SHAFT_WEIGHTS) + prior
    # Or a long family would count twice: its odd lines as a shaft's, and its even ones here.
    first = ~_repeats_another(envelope, fundamentals)
    without_fault = np.maximum(alone, (base + credit)[first].max(axis=0))

    with_fault, fault_points = Hypothesis(0.0, 0.0), -np.inf
    possible = orders * ~synchronous
    # Among many estimates, one would fit an octave. But a ball has lines of its own between, as
    # its flaw strikes one race harder than the other.
    no_octaves = possible * ~_is_octave(envelope, fundamentals)[:, None]
    for candidate in candidates:
        tried = no_octaves if candidate.estimated and candidate.fault != "ball" else possible
        low, high = (candidate.order * (1 + side * candidate.deviation) for side in (-3, 3))
        near = np.divmod(np.flatnonzero((tried > max(low, 0)) & (tried < high)), speeds.size)
        if not near[0].size:
            continue
        family, shaft = families[near], shafts[near]
        slip = (orders[near] / candidate.order - 1) / candidate.deviation
        scores = base[near] - slip**2 / 2 - candidate.cost
        scores += _modulation(envelope, candidate, family, shaft)
        if scores[best := scores.argmax()] > fault_points:
            with_fault = Hypothesis(float(shaft[best]), float(family[best]), candidate)
            fault_points = float(scores[best])

    margin, strongest = fault_points - float(without_fault.max()), float(fundamentals[0])
    if margin > -_BENEFIT_OF_DOUBT:
        return replace(with_fault, margin=margin, strongest=strongest)
    return Hypothesis(float(speeds[without_fault.argmax()]), strongest, None, margin, strongest)


def _worth(envelope: Floats, fundamentals: Floats, *, slow: Flags) -> Floats:
    """A slow family's many harmonics count, or every other one would pass for a shaft's."""
    many = harmonics.harmonic_sum(envelope, fundamentals, _MULTIPLES, _SHAFT_WEIGHTS)
    return np.where(slow, many, harmonics.harmonic_sum(envelope, fundamentals))


def _is_octave(envelope: Floats, fundamentals: Floats) -> Flags:
    """Whether each family is only every other line of another."""
    between = harmonics.harmonic_sum(envelope, fundamentals, harmonics.HARMONICS - 0.5)
    return between > 0.6 * harmonics.harmonic_sum(envelope, fundamentals)


def _repeats_another(envelope: Floats, fundamentals: Floats) -> Flags:
    """Whether each is a harmonic of one of the others, which is about as strong."""
    own, worth = fundamentals[:, None], harmonics.harmonic_sum(envelope, fundamentals)
    harmonic = (own > 1.5 * fundamentals) & harmonics.near_multiple(own, fundamentals)
    return np.asarray((harmonic & (worth > 0.9 * worth[:, None])).any(axis=1))


def _fundamentals(
    envelope: Floats, low: float, high: float, candidates: Sequence[Candidate]
) -> Floats:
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
            best = float(grid[top := scores.argmax()])
            if all(abs(best - other) > 0.2 for other in found):
                found.append(best)
            around = slice(max(top - _AROUND, 0), top + _AROUND)
            scores[around][np.abs(grid[around] - best) < 2 * PADDING] = -1
    return np.array(found)


def _modulation(envelope: Floats, candidate: Candidate, families: Floats, shafts: Floats) -> Floats:
    """The points of the lines that such a defect brings with it, for each family and speed."""
    row = candidate.orders.row(candidate.fault)
    # Among many estimates, one would take a fault's sideband for a fault with sidebands.
    trust = 0.5 if candidate.estimated else 1.0
    weights = np.full(8, trust * harmonics.SIDEBAND_WEIGHT[str(row.pattern)])
    points = np.zeros(families.size)
    for order in row.sidebands:
        lines = harmonics.SIDEBAND_HARMONICS, order * harmonics.SIDEBAND_SIDES, weights
        sidebands = harmonics.unshared_sum(envelope, families, shafts, lines, clear_of_shaft=True)
        points = np.maximum(points, sidebands)
    if row.pattern == "outer":
        # Unequal elements sound the cage's harmonics, and every third could be a shaft's.
        lines = _MULTIPLES / candidate.orders.elements, 0 * _MULTIPLES, _SHAFT_WEIGHTS / 2
        points += harmonics.unshared_sum(
            envelope, families, shafts, lines, clear_of_family=True, clear_of_shaft=True
        )
    return points
