"""Regular impacts that are nobody's: their rate, and what their sidebands suggest."""

import math
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import combs
from listenstick.diagnosis.field import Field

SLOWEST_ORDER = 0.28  # no bearing strikes less often in a turn
_POLES, _MOTOR_SLIP = np.array([1, 2, 4, 6, 8]), 0.05
_CAGE_ORDERS = (0.33, 0.47)  # of any usual bearing
_FEWEST_STRIKES = 2.2  # in a turn, of any race or element


@dataclass(frozen=True)
class Stranger:
    """The strongest comb of impacts that neither the shaft nor a motor explains."""

    rate_hz: float
    harmonics_db: Floats  # over what noise reaches, in the flat views
    suggests: str | None  # the part whose flaw would make such sidebands, or none at all


def strongest_stranger(field: Field, grid: Floats) -> Stranger:
    flat = field.sharp_db[field.views :].max(axis=0)
    scores = combs.comb(flat, grid)
    if field.shaft:
        # A motor's field runs a little ahead of its shaft, and buzzes once for each pole.
        for buzz in field.shaft * _POLES:
            low, high = np.searchsorted(grid, [0.998 * buzz, (1 + _MOTOR_SLIP) * buzz])
            scores[low:high] = 0
    fundamental = np.array(grid[scores.argmax()])
    if (slow := _slower_knock(flat, fundamental, field.shaft)) is not None:
        scores[combs.near_multiple(grid, slow)] = 0
        fundamental = np.array(grid[scores.argmax()])
    return Stranger(
        rate_hz=float(fundamental * field.spectra.bin_hz),
        harmonics_db=combs.at(flat, fundamental * combs.HARMONICS),
        suggests=_suggestion(flat, fundamental, field.shaft) if field.shaft else None,
    )


def _slower_knock(heights_db: Floats, fundamental: Floats, shaft: float) -> float | None:
    """The rate, slower than any cage, of a valve or belt whose harmonics this comb is."""
    own_db = combs.at(heights_db, fundamental * combs.HARMONICS).mean()
    for n in range(8, 1, -1):
        between = fundamental * np.array([m / n for m in range(1, 3 * n) if math.gcd(m, n) == 1])
        slower = float(fundamental / n)
        if slower < SLOWEST_ORDER * shaft and combs.at(heights_db, between).mean() > 0.6 * own_db:
            return slower
    return None


def _suggestion(heights_db: Floats, fundamental: Floats, shaft: float) -> str | None:
    """A flaw that moves through the load leaves sidebands at the rate at which it does so."""
    order = fundamental / shaft
    if order < _FEWEST_STRIKES:
        return "cage" if _CAGE_ORDERS[0] <= order <= _CAGE_ORDERS[1] else None

    def paired_db(spacing: Floats) -> Floats:
        return combs.paired(combs.at(heights_db, combs.sideband_bins(fundamental, spacing)))

    cages = combs.search_grid(_CAGE_ORDERS[0] * shaft, _CAGE_ORDERS[1] * shaft)
    moving = {"inner": float(paired_db(np.array(shaft))), "ball": float(paired_db(cages).max())}
    # A fixed flaw has weak sidebands too, from unbalance and unequal elements.
    moving["outer"] = 0.55 * float(combs.at(heights_db, fundamental * combs.HARMONICS[:2]).mean())
    return max(moving, key=lambda fault: moving[fault])
