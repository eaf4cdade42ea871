"""The true shaft speed, from a nominal one that may be 12% off, or from a range.

The shaft's own harmonics are not enough. A fault's family also looks like every third or fourth
harmonic of some nearby speed, and blade pass looks like a fault at another. So each candidate speed
is scored on its own harmonics, and on whether the strongest harmonic family then falls on a defect
frequency. That family's lines are counted once, whoever claims them.
"""

from dataclasses import replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.examination import Speed
from listenstick.machine.bearing import Bearing, Orders
from listenstick.machine.estimate import Candidate, candidates_of

SLOWEST, FASTEST = 0.87, 1.14  # of the nominal speed

_MULTIPLES = np.arange(1.0, 21)
_SHAFT_WEIGHTS = np.where(_MULTIPLES <= 8, _MULTIPLES**-0.5, 2.8 / _MULTIPLES)
# All scores are in points; one plain line is worth about seven.
_POINTS_PER_ERROR = 50.0  # most stated speeds are nearly right
_UNIDENTIFIED_COST = 9.0  # of putting a family down to some other machine
_BLIND_UNIDENTIFIED_COST = 2.0
_BENEFIT_OF_DOUBT = 2.0  # a fault this close behind goes to the classifier, which sees the margin
_MEASURED = 9.0  # from the shaft's own lines and from sidebands


def find_speed(spectra: Spectra, bearing: Bearing) -> Speed:
    assert bearing.rpm
    # On a ramp, the stated speed may be that of any moment heard.
    low = bearing.rpm / 60 / spectra.bin_hz / spectra.speeds[1]
    high = (bearing.top_rpm or bearing.rpm) / 60 / spectra.bin_hz / spectra.speeds[0]
    speeds = low + np.arange(round((SLOWEST - 1) * low * 16), (FASTEST * high - low) * 16) / 16
    candidates = candidates_of(bearing)
    envelope, both = _points(spectra)
    shaft_bins = np.outer(speeds, _MULTIPLES).astype(np.float32)
    shaft_lines = harmonics.at(both, shaft_bins) * _SHAFT_WEIGHTS.astype(np.float32)
    shaft = shaft_lines.sum(axis=1)
    prior = -_POINTS_PER_ERROR * np.abs(speeds / np.clip(speeds, low, high) - 1)

    without_fault = shaft + prior
    # Where no part's rate is known, a fault is unidentified too.
    unidentified_cost = _UNIDENTIFIED_COST if candidates else _BLIND_UNIDENTIFIED_COST
    # Among so many candidates, one would take a fault's sideband for a fault with sidebands.
    trust = 0.5 if bearing.estimate else 1.0
    with_fault, fault_points = Speed(0.0, False, 0.0, None), -np.inf
    support = shaft
    for fundamental in _fundamentals(envelope, low, high, candidates):
        # The family's lines are taken from the shaft's, so that they are counted once.
        shared = harmonics.near_multiple(shaft_bins, fundamental)
        own = (shaft_lines * ~shared).sum(axis=1)
        hypothesis = own + prior + _worth(envelope, fundamental, slow=fundamental < speeds[0])
        synchronous = np.abs(fundamental - speeds * np.rint(fundamental / speeds)) < PADDING / 2
        without_fault = np.maximum(without_fault, hypothesis - unidentified_cost * ~synchronous)
        if bearing.top_rpm:  # in a range, any family is some speed's second or third harmonic
            support = np.where(fundamental > 1.5 * speeds, np.minimum(support, own), support)
        for candidate in (
            [] if bearing.estimate and _is_octave(envelope, fundamental) else candidates
        ):
            slip = (fundamental / (candidate.order * speeds) - 1) / candidate.deviation
            (near,) = np.nonzero((np.abs(slip) < 3) & ~synchronous)
            if not near.size:
                continue
            sidebands = _sidebands(envelope, candidate, fundamental, speeds[near])
            scores = hypothesis[near] + trust * sidebands - slip[near] ** 2 / 2 - candidate.cost
            if candidate.fault == "outer":
                scores += _unequal_elements(envelope, candidate.orders, fundamental, speeds[near])
            best = scores.argmax()
            if scores[best] > fault_points:
                speed = float(speeds[near[best]])
                orders = (
                    candidate.fitted(fundamental / speed) if bearing.estimate else bearing.orders
                )
                points = float(own[near[best]] + sidebands[best])
                with_fault = Speed(speed * spectra.bin_hz, points >= _MEASURED, 0.0, orders)
                fault_points = float(scores[best])

    margin = fault_points - float(without_fault.max())
    if margin > -_BENEFIT_OF_DOUBT:
        return replace(with_fault, margin=margin)
    best = without_fault.argmax()
    return Speed(
        float(speeds[best] * spectra.bin_hz),
        bool(support[best] >= _MEASURED),
        margin,
        bearing.orders,
    )


def _worth(envelope: Floats, fundamental: float, *, slow: bool) -> float:
    """A slow family's many harmonics count, or every other one would pass for a shaft's."""
    if slow:
        return float(harmonics.at(envelope, fundamental * _MULTIPLES) @ _SHAFT_WEIGHTS)
    return float(harmonics.harmonic_sum(envelope, np.array(fundamental)))


def _is_octave(envelope: Floats, fundamental: float) -> bool:
    """Whether the family is only every other line of another."""
    between = harmonics.at(envelope, fundamental * (harmonics.HARMONICS - 0.5)) @ harmonics.WEIGHTS
    return bool(between > 0.6 * harmonics.harmonic_sum(envelope, np.array(fundamental)))


def _unequal_elements(
    envelope: Floats, orders: Orders, fundamental: float, speeds: Floats
) -> Floats:
    """An outer-race flaw also sounds the cage's harmonics, and every third could be a shaft's."""
    bins = fundamental * orders.ftf / orders.bpfo * _MULTIPLES
    own = ~harmonics.near_multiple(bins, fundamental) & ~harmonics.near_multiple(
        bins, speeds[:, None]
    )
    return np.asarray((harmonics.at(envelope, bins) * own) @ _SHAFT_WEIGHTS / 2)


def _points(spectra: Spectra) -> tuple[Floats, Floats]:
    """What a line in each bin is worth: in the envelope, and there and in the sound itself."""
    rows = np.stack([spectra.raw.max(axis=0), spectra.whitened.max(axis=0), spectra.tones])
    # Being there counts for more than being tall.
    raw, whitened, tones = 10 * np.log1p(harmonics.strength_db(rows, spectra.windows) / 10)
    # A motor runs just under a divisor of the supply's frequency, whose hum would capture it.
    hum = harmonics.mains_bins(tones.size, spectra.bin_hz, multiple=1)
    buzz = harmonics.mains_bins(tones.size, spectra.bin_hz, multiple=2)
    envelope = (raw + whitened) / 2 * np.where(buzz, 0.25, 1)
    return envelope, envelope + 0.6 * tones * np.where(hum, 0.15, 1)


def _fundamentals(
    envelope: Floats, low: float, high: float, candidates: list[Candidate]
) -> list[float]:
    """The strongest families of all, and the strongest near each fault's rate."""
    spans = [(1.5, 16.0)]
    for fault in dict.fromkeys(candidate.fault for candidate in candidates):
        own = [candidate for candidate in candidates if candidate.fault == fault]
        spans.append(
            (
                SLOWEST * min(candidate.order * (1 - 3 * candidate.deviation) for candidate in own),
                FASTEST * max(candidate.order * (1 + 3 * candidate.deviation) for candidate in own),
            )
        )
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


def _sidebands(
    envelope: Floats, candidate: Candidate, fundamental: float, speeds: Floats
) -> Floats:
    totals = []
    for order in harmonics.sideband_orders(candidate.fault, candidate.orders):
        bins = harmonics.sideband_bins(np.array(fundamental), order * speeds)
        lines = harmonics.at(envelope, bins) * ~harmonics.near_multiple(bins, speeds[:, None])
        totals.append(lines.sum(axis=1))
    points: Floats = harmonics.SIDEBAND_WEIGHT[candidate.fault] * np.max(totals, axis=0)
    return points
