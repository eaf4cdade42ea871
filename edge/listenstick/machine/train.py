"""A drive train: shafts that gears and belts tie together, and the rows that each link yields."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from listenstick.errors import InputError
from listenstick.machine.rows import BELT, OTHER_SHAFT, FrequencyRow, gear_mesh

DRIVE = "drive"  # names the shaft whose speed the user gives
MOST_GEAR_RATIO, MOST_BELT_RATIO = 100, 20  # of one pair; the first is a worm's

_BELT_CREEP = 0.008  # of the driven shaft's speed, with the error in the pulleys' ratio
_BELT_FIT = 0.015  # of its own rate; people give outside diameters and inside lengths
_PULLEYS_MM = (10.0, 10_000.0)
_LONGEST_BELT = 30  # times the shortest that fits


@dataclass(frozen=True)
class Link:
    """A pair of gears, or a belt. Its rows are in orders of the driving shaft."""

    driving: str
    driven: str
    ratio: float  # the driven shaft's turns for each of the driving one's
    row: FrequencyRow

    @property
    def geared(self) -> bool:
        return self.row.label != BELT


def gear_pair(driving: str, driven: str, teeth: tuple[int, int]) -> Link:
    """A worm counts as a gear with a tooth for each start."""
    gear_mesh(max(teeth))
    if min(teeth) < 1 or max(teeth) > MOST_GEAR_RATIO * min(teeth):
        raise InputError(
            f"gears of {teeth[0]} and {teeth[1]} teeth cannot mesh; give the teeth of one pair, "
            "the driving gear first, and a [[gear]] table for each further stage"
        )
    return Link(
        driving, driven, teeth[0] / teeth[1], replace(gear_mesh(max(teeth)), order=teeth[0])
    )


def belt_drive(
    driving: str, driven: str, pulleys_mm: tuple[float, float], length_mm: float
) -> Link:
    small, large = sorted(pulleys_mm)
    pulleys = "pulleys of {:g} and {:g} mm".format(*pulleys_mm)
    if not (_PULLEYS_MM[0] <= small <= large <= min(_PULLEYS_MM[1], MOST_BELT_RATIO * small)):
        raise InputError(
            f"a belt cannot run on {pulleys}; give both pitch diameters in millimetres, "
            "the driving pulley first"
        )
    # With the pulleys touching, the straight runs lie at this angle to the line of their centres.
    angle = math.asin((large - small) / (large + small))
    shortest_mm = (large + small) * (math.cos(angle) + math.pi / 2) + angle * (large - small)
    if not shortest_mm <= length_mm <= _LONGEST_BELT * shortest_mm:
        raise InputError(
            f"a belt of {length_mm:g} mm does not fit {pulleys}, which take {shortest_mm:.0f} mm "
            "when they touch; give its whole pitch length in millimetres"
        )
    row = FrequencyRow(BELT, order=math.pi * pulleys_mm[0] / length_mm, tolerance=_BELT_FIT)
    return Link(driving, driven, pulleys_mm[0] / pulleys_mm[1], row)


def shaft_ratios(links: Sequence[Link]) -> dict[str, float]:
    """Each shaft's turns for one of the drive's."""
    ratios, left = {DRIVE: 1.0}, list(links)
    while left:
        link = next((each for each in left if each.driving in ratios), None)
        if link is None:
            raise InputError(
                f"nothing drives the shaft {left[0].driving!r}; a gear or belt must come `from` "
                f"{DRIVE!r}, or from a shaft that another leads `to`"
            )
        if link.driven in ratios:
            raise InputError(
                f"the shaft {link.driven!r} is driven twice; give each gear and belt its own `to`"
            )
        ratios[link.driven] = ratios[link.driving] * link.ratio
        left.remove(link)
    return ratios


def train_rows(links: Sequence[Link], ratio: float) -> list[FrequencyRow]:
    """The links and the other shafts, in orders of a shaft that turns `ratio` times the drive."""
    ratios, rows = shaft_ratios(links), []
    geared = {shaft for link in links if link.geared for shaft in (link.driving, link.driven)}
    creep = _BELT_CREEP * sum(not link.geared for link in links) ** 0.5
    for link in links:
        row = replace(link.row, order=link.row.order * ratios[link.driving] / ratio)
        own = any(math.isclose(ratios[end], ratio) for end in (link.driving, link.driven))
        rows.append(row if own or not link.geared else replace(row, tolerance=creep))
    for shaft, turns in ratios.items():
        # The far end of a gear pair on this shaft keeps exact time with it, whatever else creeps.
        ends = [{link.driving, link.driven} for link in links if link.geared]
        exact = any(
            shaft in pair and any(math.isclose(ratios[end], ratio) for end in pair) for pair in ends
        )
        if not math.isclose(turns, ratio):
            tolerance = 0.0 if exact else creep
            rows.append(
                FrequencyRow(
                    OTHER_SHAFT, turns / ratio, tolerance=tolerance, geared=shaft in geared
                )
            )
    return rows
