"""The true shaft speed, from a nominal one that may be 12% off.

The shaft's own harmonics are not enough. A fault's comb also looks like every third or fourth
harmonic of some nearby speed, and blade pass looks like a fault at another. So each speed is
scored on the whole story that it tells: its harmonics, and what it makes of the strongest comb,
whose lines are counted once whoever claims them.
"""

from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import combs
from listenstick.diagnosis.bearing import FAULTS, Orders
from listenstick.diagnosis.spectra import PADDING, Spectra

SLOWEST, FASTEST = 0.87, 1.14  # of the nominal speed

_MULTIPLES = np.arange(1.0, 21)
_SHAFT_WEIGHTS = np.where(_MULTIPLES <= 8, _MULTIPLES**-0.5, 2.8 / _MULTIPLES)
# All scores are in points; one plain line is worth about seven.
_POINTS_PER_ERROR = 50.0  # most stated speeds are nearly right
_STRANGER_COST = 9.0  # of putting a comb down to some other machine
_BENEFIT_OF_DOUBT = 2.0  # a fault this close behind goes to the classifier, which sees the margin
_MEASURED = 9.0


@dataclass(frozen=True)
class Speed:
    shaft_hz: float
    support: float  # points from the shaft's own lines and from sidebands
    margin: float  # points by which the best story with a fault beats the best without
    error: float  # of the nominal speed, as a share

    @property
    def measured(self) -> bool:
        return self.support >= _MEASURED


def find_speed(spectra: Spectra, *, nominal_hz: float, orders: Orders | None) -> Speed:
    nominal = nominal_hz / spectra.bin_hz
    speeds = nominal + np.arange(
        round((SLOWEST - 1) * nominal * 16), round((FASTEST - 1) * nominal * 16)
    ) / 16  # fmt: skip
    envelope, both = _points(spectra)
    shaft_bins = np.outer(speeds, _MULTIPLES).astype(np.float32)
    shaft_lines = combs.at(both, shaft_bins) * _SHAFT_WEIGHTS.astype(np.float32)
    shaft = shaft_lines.sum(axis=1)
    prior = -_POINTS_PER_ERROR * np.abs(speeds / nominal - 1)

    innocent = shaft + prior
    guilty = np.full(speeds.size, -np.inf)
    support = shaft.copy()
    for fundamental in _fundamentals(envelope, nominal, orders):
        # The comb's lines are taken from the shaft's, so that they are counted once.
        shared = combs.near_multiple(shaft_bins, fundamental)
        own = (shaft_lines * ~shared).sum(axis=1)
        story = own + prior + combs.comb(envelope, np.array(fundamental))
        synchronous = np.abs(fundamental - speeds * np.rint(fundamental / speeds)) < PADDING / 2
        innocent = np.maximum(innocent, story - _STRANGER_COST * ~synchronous)
        for fault in FAULTS if orders else ():
            assert orders
            slip = (fundamental / (orders.strike_order(fault) * speeds) - 1) / combs.SLIP[fault]
            (near,) = np.nonzero((np.abs(slip) < 3) & ~synchronous)
            if not near.size:
                continue
            sidebands = _sidebands(envelope, fault, orders, fundamental, speeds[near])
            score = story[near] + sidebands - slip[near] ** 2 / 2
            better = score > guilty[near]
            guilty[near[better]] = score[better]
            support[near[better]] = (own[near] + sidebands)[better]

    margin = float(guilty.max() - innocent.max())
    with_fault = margin > -_BENEFIT_OF_DOUBT
    best = int((guilty if with_fault else innocent).argmax())
    return Speed(
        shaft_hz=float(speeds[best] * spectra.bin_hz),
        support=float((support if with_fault else shaft)[best]),
        margin=margin,
        error=float(speeds[best] / nominal - 1),
    )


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


def _fundamentals(envelope: Floats, nominal: float, orders: Orders | None) -> list[float]:
    """The strongest combs of all, and the strongest near each fault's rate."""
    spans = [(1.5, 16.0)]
    for fault in FAULTS if orders else ():
        assert orders
        order = orders.strike_order(fault)
        spans.append((0.975 * SLOWEST * order, 1.025 * FASTEST * order))
    found = []
    for low, high in spans:
        grid = combs.search_grid(low * nominal, high * nominal)
        scores = combs.comb(envelope, grid)
        for _ in range(3):
            best = grid[scores.argmax()]
            found.append(float(best))
            scores[np.abs(grid - best) < 2 * PADDING] = -1
    return found


def _sidebands(
    envelope: Floats, fault: str, orders: Orders, fundamental: float, speeds: Floats
) -> Floats:
    totals = []
    for order in combs.sideband_orders(fault, orders):
        bins = combs.sideband_bins(np.array(fundamental), order * speeds)
        lines = combs.at(envelope, bins) * ~combs.near_multiple(bins, speeds[:, None])
        totals.append(lines.sum(axis=1))
    points: Floats = combs.SIDEBAND_WEIGHT[fault] * np.max(totals, axis=0)
    return points
