"""The true shaft speed, from a nominal one that may be 12% off, or from a range.

The shaft's own harmonics are not enough. A fault's comb also looks like every third or fourth
harmonic of some nearby speed, and blade pass looks like a fault at another. So each speed is
scored on the whole story that it tells: its harmonics, and what it makes of the strongest comb,
whose lines are counted once whoever claims them.
"""

from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import combs
from listenstick.diagnosis.bearing import Bearing, Orders
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.diagnosis.suspects import Suspect, suspects_of

SLOWEST, FASTEST = 0.87, 1.14  # of the nominal speed

_MULTIPLES = np.arange(1.0, 21)
_SHAFT_WEIGHTS = np.where(_MULTIPLES <= 8, _MULTIPLES**-0.5, 2.8 / _MULTIPLES)
# All scores are in points; one plain line is worth about seven.
_POINTS_PER_ERROR = 50.0  # most stated speeds are nearly right
_STRANGER_COST = 9.0  # of putting a comb down to some other machine
_BLIND_STRANGER_COST = 2.0
_BENEFIT_OF_DOUBT = 2.0  # a fault this close behind goes to the classifier, which sees the margin
_MEASURED = 9.0


@dataclass(frozen=True)
class Speed:
    shaft_hz: float
    support: float  # points from the shaft's own lines and from sidebands
    margin: float  # points by which the best story with a fault beats the best without
    orders: Orders | None  # the bearing's own; of estimated ones, those that fit the story

    @property
    def measured(self) -> bool:
        return self.support >= _MEASURED


def find_speed(spectra: Spectra, bearing: Bearing) -> Speed:
    assert bearing.rpm
    # On a ramp, the stated speed may be that of any moment heard.
    low = bearing.rpm / 60 / spectra.bin_hz / spectra.speeds[1]
    high = (bearing.top_rpm or bearing.rpm) / 60 / spectra.bin_hz / spectra.speeds[0]
    speeds = low + np.arange(round((SLOWEST - 1) * low * 16), (FASTEST * high - low) * 16) / 16
    suspects = suspects_of(bearing)
    envelope, both = _points(spectra)
    shaft_bins = np.outer(speeds, _MULTIPLES).astype(np.float32)
    shaft_lines = combs.at(both, shaft_bins) * _SHAFT_WEIGHTS.astype(np.float32)
    shaft = shaft_lines.sum(axis=1)
    prior = -_POINTS_PER_ERROR * np.abs(speeds / np.clip(speeds, low, high) - 1)

    innocent = shaft + prior
    # Where no part's rate is known, a fault is a stranger too.
    stranger_cost = _STRANGER_COST if suspects else _BLIND_STRANGER_COST
    # Among so many suspects, one would take a fault's sideband for a fault with sidebands.
    trust = 0.5 if bearing.estimate else 1.0
    guilty = Speed(0.0, 0.0, -np.inf, None)  # its margin holds its score until the end
    support = shaft
    for fundamental in _fundamentals(envelope, low, high, suspects):
        # The comb's lines are taken from the shaft's, so that they are counted once.
        shared = combs.near_multiple(shaft_bins, fundamental)
        own = (shaft_lines * ~shared).sum(axis=1)
        story = own + prior + _worth(envelope, fundamental, slow=fundamental < speeds[0])
        synchronous = np.abs(fundamental - speeds * np.rint(fundamental / speeds)) < PADDING / 2
        innocent = np.maximum(innocent, story - stranger_cost * ~synchronous)
        if bearing.top_rpm:  # in a range, any comb is some speed's second or third harmonic
            support = np.where(fundamental > 1.5 * speeds, np.minimum(support, own), support)
        for suspect in [] if bearing.estimate and _is_octave(envelope, fundamental) else suspects:
            slip = (fundamental / (suspect.order * speeds) - 1) / suspect.deviation
            (near,) = np.nonzero((np.abs(slip) < 3) & ~synchronous)
            if not near.size:
                continue
            sidebands = _sidebands(envelope, suspect, fundamental, speeds[near])
            scores = story[near] + trust * sidebands - slip[near] ** 2 / 2 - suspect.cost
            if suspect.fault == "outer":
                scores += _unequal_elements(envelope, suspect.orders, fundamental, speeds[near])
            best = scores.argmax()
            if scores[best] > guilty.margin:
                speed = float(speeds[near[best]])
                orders = suspect.fitted(fundamental / speed) if bearing.estimate else bearing.orders
                points = float(own[near[best]] + sidebands[best])
                guilty = Speed(speed * spectra.bin_hz, points, float(scores[best]), orders)

    margin = guilty.margin - float(innocent.max())
    if margin > -_BENEFIT_OF_DOUBT:
        return replace(guilty, margin=margin)
    best = innocent.argmax()
    return Speed(float(speeds[best] * spectra.bin_hz), float(support[best]), margin, bearing.orders)


def _worth(envelope: Floats, fundamental: float, *, slow: bool) -> float:
    """A slow comb's many harmonics count, or every other one would pass for a shaft's."""
    if slow:
        return float(combs.at(envelope, fundamental * _MULTIPLES) @ _SHAFT_WEIGHTS)
    return float(combs.comb(envelope, np.array(fundamental)))


def _is_octave(envelope: Floats, fundamental: float) -> bool:
    """Whether the comb is only every other line of another."""
    between = combs.at(envelope, fundamental * (combs.HARMONICS - 0.5)) @ combs.WEIGHTS
    return bool(between > 0.6 * combs.comb(envelope, np.array(fundamental)))


def _unequal_elements(
    envelope: Floats, orders: Orders, fundamental: float, speeds: Floats
) -> Floats:
    """An outer-race flaw also sounds the cage's harmonics, and every third could be a shaft's."""
    bins = fundamental * orders.ftf / orders.bpfo * _MULTIPLES
    own = ~combs.near_multiple(bins, fundamental) & ~combs.near_multiple(bins, speeds[:, None])
    return np.asarray((combs.at(envelope, bins) * own) @ _SHAFT_WEIGHTS / 2)


def _points(spectra: Spectra) -> tuple[Floats, Floats]:
    """What a line in each bin is worth: in the envelope, and there and in the sound itself."""
    rows = np.stack([spectra.natural.max(axis=0), spectra.flat.max(axis=0), spectra.tones])
    # Being there counts for more than being tall.
    natural, flat, tones = 10 * np.log1p(combs.strength_db(rows, spectra.windows) / 10)
    # A motor runs just under a divisor of the supply's frequency, whose hum would capture it.
    hum = combs.mains_bins(tones.size, spectra.bin_hz, multiple=1)
    buzz = combs.mains_bins(tones.size, spectra.bin_hz, multiple=2)
    envelope = (natural + flat) / 2 * np.where(buzz, 0.25, 1)
    return envelope, envelope + 0.6 * tones * np.where(hum, 0.15, 1)


def _fundamentals(
    envelope: Floats, low: float, high: float, suspects: list[Suspect]
) -> list[float]:
    """The strongest combs of all, and the strongest near each fault's rate."""
    spans = [(1.5, 16.0)]
    for fault in dict.fromkeys(suspect.fault for suspect in suspects):
        own = [suspect for suspect in suspects if suspect.fault == fault]
        spans.append(
            (
                SLOWEST * min(suspect.order * (1 - 3 * suspect.deviation) for suspect in own),
                FASTEST * max(suspect.order * (1 + 3 * suspect.deviation) for suspect in own),
            )
        )
    found: list[float] = []
    for lowest, highest in spans:
        grid = combs.search_grid(lowest * low, highest * high)
        scores = combs.comb(envelope, grid)
        for _ in range(3):
            best = float(grid[scores.argmax()])
            if all(abs(best - other) > 0.2 for other in found):
                found.append(best)
            scores[np.abs(grid - best) < 2 * PADDING] = -1
    return found


def _sidebands(envelope: Floats, suspect: Suspect, fundamental: float, speeds: Floats) -> Floats:
    totals = []
    for order in combs.sideband_orders(suspect.fault, suspect.orders):
        bins = combs.sideband_bins(np.array(fundamental), order * speeds)
        lines = combs.at(envelope, bins) * ~combs.near_multiple(bins, speeds[:, None])
        totals.append(lines.sum(axis=1))
    points: Floats = combs.SIDEBAND_WEIGHT[suspect.fault] * np.max(totals, axis=0)
    return points
