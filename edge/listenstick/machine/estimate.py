"""The families that would mean a fault, and how far from theory each may lie.

Known orders give four. A bearing known only by its bore and outside diameter gives more, and
wider ones: some for each number of elements that it may hold.
"""

import math
import re
from dataclasses import dataclass

from listenstick.errors import InputError
from listenstick.machine.bearing import (
    FAULTS,
    SLIP,
    Bearing,
    Estimate,
    Orders,
    orders_from_geometry,
)

_ELEMENT_SHARE = 0.3  # an element's diameter, over the difference of the two diameters
_RATIO_DEVIATION = 0.06  # of that rule, as a share
# The share of the pitch circle that the elements cover. A deep-groove bearing is filled by
# pushing its rings off centre, which admits a little over half a circle of balls.
_BALL_FILL, _BALL_FILL_DEVIATION = 0.6, 0.05
_LEAST_FILL, _MOST_FILL = 0.47, 1.0
_ROLLERS_COST = 5.0  # in the speed search's points
_THINNEST, _THICKEST = 1.1, 5.0  # outside diameter over bore
_NUMBER = r"\d{1,5}(?:\.\d+)?"
# As printed on the box. The width tells us nothing.
_SIZE = re.compile(
    rf"(?P<bore>{_NUMBER})[x×*](?P<outside>{_NUMBER})(?:[x×*]{_NUMBER})?(?:mm)?"
    r"(?:/(?P<elements>\d{1,4}))?"
)


@dataclass(frozen=True)
class Candidate:
    fault: str
    orders: Orders
    deviation: float  # of its rate, as a share
    cost: float = 0.0  # of believing in these orders

    @property
    def order(self) -> float:
        return self.orders.strike_order(self.fault)

    def fitted(self, order: float) -> Orders:
        """The bearing with as many elements whose fault strikes just so many times a turn."""
        elements = round(self.orders.bpfo + self.orders.bpfi)
        ratio = {
            "inner": 2 * order / elements - 1,
            "outer": 1 - 2 * order / elements,
            "ball": math.hypot(order / 2, 1) - order / 2,
            "cage": 1 - 2 * self.orders.ftf,  # a dragging cage says nothing of its balls
        }[self.fault]
        return orders_from_geometry(elements, max(ratio, 0.01), 1)


def estimate_from(size: str) -> Estimate | None:
    """The estimate from a size such as 25x52x15 or 25x52/9; None if the text is no size."""
    match = _SIZE.fullmatch("".join(size.lower().replace(",", ".").split()))
    if match is None:
        return None
    bore, outside = float(match["bore"]), float(match["outside"])
    if not (bore > 0 and _THINNEST <= outside / bore <= _THICKEST):
        raise InputError(
            f"no usual bearing has a bore of {bore:g} and an outside diameter of {outside:g}; "
            "give the bore first, and both in one unit"
        )
    ratio = _ELEMENT_SHARE * (outside - bore) / ((outside + bore) / 2)
    if match["elements"] is None:
        return Estimate(ratio)
    elements = int(match["elements"])
    # Rollers are thinner than the rule says, so more of them fit.
    if not 0.35 <= elements / _room(ratio) <= 1.3 or elements < 5:
        raise InputError(
            f"a bearing of {bore:g} by {outside:g} is unlikely to hold {elements} elements; "
            "count the balls or rollers in one row, or leave the count out"
        )
    return Estimate(min(ratio, math.sin(0.9 * math.pi / elements)), elements)


def likeliest_orders(estimate: Estimate) -> Orders:
    elements = estimate.elements or round(_BALL_FILL * _room(estimate.ratio))
    return orders_from_geometry(elements, estimate.ratio, 1)


def candidates_of(bearing: Bearing) -> list[Candidate]:
    if bearing.orders is None:
        return []
    if bearing.estimate is None:
        return [Candidate(fault, bearing.orders, SLIP[fault]) for fault in FAULTS]
    ratio, counted = bearing.estimate.ratio, bearing.estimate.elements
    room = _room(ratio)
    possible = range(math.ceil(_LEAST_FILL * room), math.floor(_MOST_FILL * room) + 1)

    def candidate(fault: str, orders: Orders, cost: float = 0.0) -> Candidate:
        larger = orders_from_geometry(
            round(orders.bpfo + orders.bpfi), ratio * (1 + _RATIO_DEVIATION), 1
        )
        change = larger.strike_order(fault) / orders.strike_order(fault) - 1
        deviation = math.hypot(SLIP[fault], change)
        # The wider a net, the less it means to catch something in it.
        return Candidate(fault, orders, deviation, cost + math.log(deviation / SLIP[fault]))

    found = [candidate(fault, bearing.orders) for fault in ("ball", "cage")]
    for elements in [counted] if counted else possible:
        odd = ((elements / room - _BALL_FILL) / _BALL_FILL_DEVIATION) ** 2 / 2
        cost = 0.0 if counted else min(odd, _ROLLERS_COST)
        orders = orders_from_geometry(elements, ratio, 1)
        found += [candidate(fault, orders, cost) for fault in ("inner", "outer")]
    return found


def _room(ratio: float) -> float:
    """How many elements would fill the pitch circle."""
    return math.pi / math.asin(ratio)
