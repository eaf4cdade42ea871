"""Every row that may be heard beside one shaft, and its log odds before anything is heard."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from listenstick.machine.bearing import Bearing, supplies_of
from listenstick.machine.estimate import Candidate, candidates_of
from listenstick.machine.rows import HUM, MAINS_ERROR, OTHER_SHAFT, SHAFT, FrequencyRow
from listenstick.results import UNIDENTIFIED

BELT_SLIP = 0.006  # the deviation of a ratio between two shafts, as a share

# Priors, in log odds. One clear line is worth about 2. A shaft costs nothing.
_DECLARED = 1.0  # a component that the user has named
_DEFECT = -0.5  # sound bearings show their own rates too; the classifier judges the height
_MAINS = -1.0
_VANES = -3.0  # or blades or a coupling, that the user has not named
_BUZZ = -4.5  # of an inverter, a half-wave load or a motor that the user has not named
_UNUSUAL = 1.5  # by which a make trails the likeliest
# The chance of a first sideband. A flaw that moves passes through the load, and a fixed one not.
# A rotor that is off its centre modulates its motor's buzz.
_SIDEBANDS = {"inner": 0.5, "outer": 0.12, "ball": 0.3, "cage": 0.07, HUM: 0.2}
# Between stones or knocks, any sound is heard best at one point of the turn, and so has some.
_SIDEBANDS_IN_A_RATTLE = 0.2
# An exciter's clearance is large, and its rollers skid outside the load. So its cage lags by about
# this share, give or take as much.
EXCITER_SLIP = 0.012
_MOTORS_APART = 0.01  # the share by which two like motors' speeds differ, under unlike loads


@dataclass(frozen=True, eq=False)
class Row:
    """One harmonic family. Its rate is `order` times the shaft's, plus `hz`."""

    label: str
    prior: float
    order: float = 0.0
    hz: float = 0.0
    tolerance: float = 0.0  # of the rate, as a share; without any, it is not sought but taken
    chances: tuple[float, float] = (0.6, 0.7)  # if taken: of a first line, in envelope and sound
    sidebands: float = 0.0  # the chance of a first one
    spacing: float = 1.0  # of those, in orders
    component: FrequencyRow | None = None  # where it is known to be in this machine
    bearing: Bearing | None = None  # where it is a defect
    defect: Candidate | None = None
    pattern: str | None = None  # as in a `FrequencyRow`
    usual: bool = True  # not a guess, as a rare make or an undeclared buzz is
    toned: bool = False  # it is sought only where the sound itself has a tone at its rate


# It may lie anywhere, and pays for that.
STRANGER = Row(UNIDENTIFIED, -7.5, 1.0, tolerance=math.inf)


class Rows(list[Row]):
    """With each property of all rows as an array."""

    @cached_property
    def table(self) -> dict[str, np.ndarray]:
        names = ("prior", "order", "hz", "tolerance", "chances", "sidebands", "spacing")
        table = {name: np.array([getattr(row, name) for row in self], np.float32) for name in names}
        # A part has one flaw, whichever make it is. Only strangers may come several at a time.
        kinds = [(row.bearing, row.label) if row.defect else row for row in self]
        return table | {
            "kind": np.array([kinds.index(kind) for kind in kinds]),
            "stranger": np.array([row.label == UNIDENTIFIED for row in self]),
            "defect": np.array([row.defect is not None for row in self]),
            "toned": np.array([row.toned for row in self]),
            "usual": np.array([row.usual for row in self]),
            "cage": np.array([row.pattern == "cage" for row in self]),
            "geared": np.array([bool(row.component) and not row.tolerance for row in self]),
        }


@lru_cache(maxsize=32)
def rows_of(bearings: tuple[Bearing, ...], others: tuple[Bearing, ...] = ()) -> Rows:
    """For the bearings on one shaft. The shafts of the `others` may be heard too."""
    rows = Rows(_turning(bearings) if bearings[0].rpm else [])
    for hz in supplies_of([*bearings, *others]):  # iron hums at twice the supply's frequency
        rows += [
            Row(HUM, _MAINS, hz=2 * hz, chances=(0.6, 0.3)),
            Row(HUM, _MAINS, hz=hz, chances=(1e-3, 0.6)),
            Row(HUM, _BUZZ, hz=hz, chances=(0.7, 0.9)),
        ]
        if bearings[0].rpm and bearings[0].machine_type.rattles:
            rows.append(Row(HUM, _MAINS, hz=2 * hz, tolerance=MAINS_ERROR / 2, sidebands=0.5))
        # A grid strays further at times, and then its hum strays with its buzz.
        rows.append(Row(HUM, _MAINS, hz=2 * hz, tolerance=MAINS_ERROR, toned=True))
    rows += [_shaft_of(other, bearings[0]) for other in others if other.rpm]
    rows.append(STRANGER)
    return rows


def _turning(bearings: Sequence[Bearing]) -> list[Row]:
    """Those that keep step with the shaft, its own first."""
    components = dict.fromkeys(row for bearing in bearings for row in bearing.components)
    rows = [Row(SHAFT.label, 0.0, 1.0, chances=(0.7, 0.9), component=SHAFT)]
    rows += [
        Row(
            c.label,
            _DECLARED,
            c.order,
            0,
            c.tolerance,
            sidebands=_SIDEBANDS.get(c.label, 0),
            component=c,
        )
        for c in components
    ]
    rows += [Row(SHAFT.label, _VANES, count, tolerance=3e-4) for count in range(2, 13)]
    if bearings[0].machine_type.has_exciter:  # it may have a second shaft, with a motor of its own
        rows.append(Row(OTHER_SHAFT, _VANES, 1.0, tolerance=_MOTORS_APART))
    if all(row.label != HUM for row in components):
        # A motor's field runs about 2% ahead of its shaft. Few have one pole pair's hum alone,
        # or more than six poles.
        for poles, rarity in ((1, 1.0), (2, 0.0), (4, 0.0), (6, 0.0), (8, 1.5)):
            rows.append(
                Row(
                    HUM,
                    _BUZZ - rarity,
                    1.018 * poles,
                    tolerance=0.009,
                    sidebands=_SIDEBANDS[HUM],
                    usual=False,
                )
            )
    for bearing in bearings:
        rows += [row for defect in candidates_of(bearing) for row in _defect(bearing, defect)]
    if not all(bearing.orders for bearing in bearings):  # a race may then have any usual order
        for order, race in ((6.0, "outer"), (8.0, "inner")):
            rows.append(Row(UNIDENTIFIED, _BUZZ, order, tolerance=0.2, sidebands=_SIDEBANDS[race]))
    return rows


def _defect(bearing: Bearing, defect: Candidate) -> list[Row]:
    """One for each rate at which its impacts may swell. Unequal elements add the cage's."""
    machine, orders = bearing.machine_type, defect.orders
    row = orders.row(defect.fault, load_turns=machine.has_exciter)
    # The two races' orders add up to the number of elements, so one gains what the other loses.
    gains = defect.fault == orders.moving_race
    slip = EXCITER_SLIP * machine.has_exciter * (1 - orders.elements / defect.order if gains else 1)
    least = min(each.cost for each in candidates_of(bearing) if each.fault == defect.fault)
    return [
        Row(
            defect.fault,
            _DEFECT - defect.cost,
            defect.order * (1 - slip),
            tolerance=math.hypot(defect.deviation, slip),
            sidebands=max(_SIDEBANDS[str(row.pattern)], _SIDEBANDS_IN_A_RATTLE * machine.rattles),
            spacing=spacing,
            bearing=bearing,
            defect=defect,
            pattern=row.pattern,
            usual=defect.cost < least + _UNUSUAL,
        )
        for spacing in (*row.sidebands, *[orders.ftf] * (row.pattern == "outer"))
    ]


def _shaft_of(other: Bearing, beside: Bearing) -> Row:
    assert other.rpm
    shaft = FrequencyRow(OTHER_SHAFT, geared=other.geared)
    if beside.rpm and other.tied_to(beside):
        return Row(OTHER_SHAFT, 0.0, other.ratio / beside.ratio, 0, BELT_SLIP, component=shaft)
    span = (other.top_rpm or other.rpm) / other.rpm
    hz, tolerance = other.rpm / 60 * span**0.5, 0.04 + math.log(span) / 4
    return Row(OTHER_SHAFT, 0.0, hz=hz, tolerance=tolerance, component=shaft)
