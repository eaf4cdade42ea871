"""From a bearing's outside to the insides that it may have, by rules fitted to makers' data.

Within a design and series, the number of elements goes with the room between the rings. For each
likely number, two more rules give an element's size: as a share of that room, and from how much of
the pitch circle the elements fill. `listenstick_lab.bearing_rules` fits rules.csv.
"""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from listenstick.machine.bearing import Inside, orders_from_geometry

_FEWEST_ELEMENTS = 5
_MOST_FILL = 0.97
# Against the likeliest. A rarer count would catch more of other sounds than of its own faults.
_LEAST_ODDS = 0.005
USUAL_OUTSIDE_MM = 100.0


@dataclass(frozen=True)
class Rule:
    """Usual values, each with its deviation as a share."""

    count: float  # elements times `section`, at the usual outside diameter
    count_slope: float  # the power of the outside diameter by which that grows
    count_deviation: float
    element_share: float  # element over pitch diameter, as a share of `section`
    element_deviation: float
    fill: float  # the share of the pitch circle that the elements cover
    fill_deviation: float


Rules = Mapping[tuple[str, str], Rule]  # by design and series; "" is any other series


@dataclass(frozen=True)
class Design:
    """One of the designs that a number may stand for."""

    name: str  # as in rules.csv
    angle_deg: float = 0.0
    probability: float = 1.0


@dataclass(frozen=True)
class _Fit:
    weight: float
    log_ratio: float
    variance: float  # of log_ratio
    log_cosine: float


@cache
def shipped_rules() -> Rules:
    _, *rows = csv.reader(files(__package__).joinpath("rules.csv").read_text("utf-8").splitlines())
    return {(design, series): Rule(*map(float, figures)) for design, series, *figures in rows}


def section(bore: float, outside: float) -> float:
    """The difference of the two diameters, over their mean."""
    return 2 * (outside - bore) / (outside + bore)


def likely_insides(
    bore: float,
    outside: float,
    designs: Iterable[Design],
    *,
    series: str = "",
    elements: int | None = None,
    rules: Rules | None = None,
) -> tuple[Inside, ...]:
    """One for each likely number of elements, likeliest first; none if `elements` cannot be."""
    rules = rules or shipped_rules()
    by_count = defaultdict(list)
    for design in designs:
        rule = rules.get((design.name, series)) or rules[design.name, ""]
        for count, fit in _fits(bore, outside, design, rule):
            if elements in (None, count):
                by_count[count].append(fit)
    total = sum(fit.weight for fits in by_count.values() for fit in fits)
    insides = [_merged(count, fits, total) for count, fits in by_count.items()]
    insides.sort(key=lambda inside: -inside.probability)
    least = _LEAST_ODDS * insides[0].probability if insides else 0
    return tuple(inside for inside in insides if inside.probability >= least)


def _fits(bore: float, outside: float, design: Design, rule: Rule) -> Iterator[tuple[int, _Fit]]:
    room = section(bore, outside)
    usual = rule.count / room * (outside / USUAL_OUTSIDE_MM) ** rule.count_slope
    counts = range(max(math.ceil(0.65 * usual), _FEWEST_ELEMENTS), math.ceil(1.35 * usual))
    odds = [math.exp(-((math.log(n / usual) / rule.count_deviation) ** 2) / 2) for n in counts]
    trust = 1 / (1 + (rule.fill_deviation / rule.element_deviation) ** 2)  # in the fill
    for count, each in zip(counts, odds, strict=True):
        by_fill = math.sin(math.pi * rule.fill / count)
        ratio = by_fill**trust * (rule.element_share * room) ** (1 - trust)
        fit = _Fit(
            weight=design.probability * each / sum(odds),
            log_ratio=math.log(min(ratio, math.sin(math.pi * _MOST_FILL / count))),
            variance=trust * rule.fill_deviation**2,
            log_cosine=math.log(math.cos(math.radians(design.angle_deg))),
        )
        yield count, fit


def _merged(count: int, fits: Sequence[_Fit], total: float) -> Inside:
    """Designs with as many elements strike at nearly the same rates, and are searched as one."""
    weight = sum(fit.weight for fit in fits)
    log_ratio = sum(fit.weight * fit.log_ratio for fit in fits) / weight
    log_cosine = sum(fit.weight * fit.log_cosine for fit in fits) / weight
    spread = sum(
        fit.weight * (fit.variance + (fit.log_ratio + fit.log_cosine - log_ratio - log_cosine) ** 2)
        for fit in fits
    )
    angle_deg = math.degrees(math.acos(math.exp(log_cosine)))
    orders = orders_from_geometry(count, math.exp(log_ratio), 1, angle_deg)
    return Inside(orders, weight / total, math.sqrt(spread / weight))
