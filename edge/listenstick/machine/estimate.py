"""The harmonic families that would mean a fault, and how far from theory each may lie.

Known orders give four. A bearing known only by its number or size gives more, and wider ones: some
for each number of elements that it may hold.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from listenstick.machine.bearing import FAULTS, RACES, SLIP, Bearing, Inside, Orders

_RANGE_PROBABILITY = 0.95
_RANGE_DEVIATIONS = 2.0


@dataclass(frozen=True)
class Candidate:
    fault: str
    orders: Orders
    deviation: float  # of its rate, as a share
    cost: float = 0.0  # of believing in these orders, in natural logarithms of the odds
    estimated: bool = False  # the size of its elements is not known

    @property
    def order(self) -> float:
        return self.orders.strike_order(self.fault)

    def fitted(self, order: float) -> Orders:
        """The bearing with as many elements whose fault strikes just so many times a turn."""
        if not self.estimated:
            return self.orders
        elements, (g, cosine) = self.orders.elements, _shape(self.orders)
        wanted = {
            "inner": 2 * order / elements - 1,
            "outer": 1 - 2 * order / elements,
            "ball": math.hypot(order / cosine / 2, 1) - order / cosine / 2,
            "cage": 2 * order - 1 if self.orders.outer_ring_turns else 1 - 2 * order,
        }[self.fault]
        return _scaled(self.orders, max(wanted, 0.01) / g)


@lru_cache
def candidates_of(bearing: Bearing) -> Sequence[Candidate]:
    insides = _insides(bearing)
    published = [inside for inside in insides if not inside.deviation]
    estimated = [inside for inside in insides if inside.deviation]
    pairs = [(fault, inside) for inside in published for fault in FAULTS]
    if estimated:
        # The rates of an element and of the cage do not tell how many elements there are.
        # And one maker's cage differs from another's by less than it may drag.
        pooled = ("ball",) if published else ("ball", "cage")
        pairs += [(fault, _pooled(estimated)) for fault in pooled]
        pairs += [(fault, inside) for inside in estimated for fault in RACES]
    return [_candidate(fault, inside, insides[0].probability) for fault, inside in pairs]


def element_range(bearing: Bearing) -> tuple[int, int]:
    """The fewest and the most elements that it is likely to hold."""
    counts = [inside.orders.elements for inside in _usual_insides(bearing)]
    return min(counts), max(counts)


def order_ranges(bearing: Bearing) -> dict[str, tuple[float, float]]:
    """The lowest and highest likely value of bpfo, bpfi, bsf and ftf."""
    ends = [
        vars(_scaled(inside.orders, math.exp(side * _RANGE_DEVIATIONS * inside.deviation)))
        if inside.deviation
        else vars(inside.orders)
        for inside in _usual_insides(bearing)
        for side in (-1, 1)
    ]
    return {name: (min(e[name] for e in ends), max(e[name] for e in ends)) for name in ends[0]}


def _insides(bearing: Bearing) -> tuple[Inside, ...]:
    if bearing.estimate:
        return bearing.estimate.insides
    return (Inside(bearing.orders, 1.0),) if bearing.orders else ()


def _usual_insides(bearing: Bearing) -> list[Inside]:
    """A published one, and the fewest estimated ones that nearly surely hold the true one."""
    insides = _insides(bearing)
    left = _RANGE_PROBABILITY * sum(inside.probability for inside in insides if inside.deviation)
    usual = []
    for inside in insides:
        if left > 0 or not inside.deviation:
            usual.append(inside)
        left -= inside.probability if inside.deviation else 0
    return usual


def _candidate(fault: str, inside: Inside, best_probability: float) -> Candidate:
    orders = inside.orders
    if not inside.deviation:
        return Candidate(fault, orders, SLIP[fault])
    larger = _scaled(orders, 1 + inside.deviation)
    deviation = math.hypot(SLIP[fault], larger.strike_order(fault) / orders.strike_order(fault) - 1)
    # The wider a net, the less it means to catch something in it.
    cost = math.log(deviation / SLIP[fault]) + math.log(best_probability / inside.probability)
    return Candidate(fault, orders, deviation, cost, estimated=True)


def _pooled(insides: Sequence[Inside]) -> Inside:
    """The likeliest, with a deviation that takes in the element sizes of all."""
    first, total = insides[0], sum(inside.probability for inside in insides)
    spread = sum(
        each.probability * (each.deviation**2 + math.log(each.orders.bsf / first.orders.bsf) ** 2)
        for each in insides
    )
    return Inside(first.orders, total, math.sqrt(spread / total))


def _shape(orders: Orders) -> tuple[float, float]:
    """g = d/D cos(angle), and cos(angle)."""
    g = (orders.bpfi - orders.bpfo) / orders.elements
    return g, 2 * orders.bsf * g / (1 - g * g)


def _scaled(orders: Orders, factor: float) -> Orders:
    """The same bearing with elements `factor` times as large."""
    g, cosine = _shape(orders)
    g *= factor
    return replace(
        orders,
        bpfo=orders.elements * (1 - g) / 2,
        bpfi=orders.elements * (1 + g) / 2,
        bsf=cosine * (1 - g * g) / (2 * g),
        ftf=(1 + g if orders.outer_ring_turns else 1 - g) / 2,
    )
