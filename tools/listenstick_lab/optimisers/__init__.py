"""The papers' population searches, behind one function: `minimise`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from listenstick.errors import InputError
from listenstick_lab.optimisers.aquila import aquila
from listenstick_lab.optimisers.arena import Arena, Fitness, Mapper, Point, Range
from listenstick_lab.optimisers.rivals import cuckoo, genetic, particles, random_search, seagull
from listenstick_lab.optimisers.whales import rwoa, woa

__all__ = ["METHODS", "Fitness", "Mapper", "Optimum", "Point", "Range", "minimise"]

METHODS: dict[str, Callable[[Arena], None]] = {
    "rwoa": rwoa,
    "aquila": aquila,
    "woa": woa,
    "ga": genetic,
    "cuckoo": cuckoo,
    "seagull": seagull,
    "pso": particles,
    "random": random_search,
}


@dataclass(frozen=True)
class Optimum:
    """The best point that a search met."""

    point: Point
    value: float
    history: tuple[float, ...]  # the best value at the start, and after each iteration
    evaluations: int  # of distinct points


def minimise(
    fitness: Fitness,
    ranges: Sequence[Range],
    *,
    method: str,
    seed: int,
    population: int = 20,
    iterations: int = 50,
    mapper: Mapper = map,
    enough: float = -math.inf,
) -> Optimum:
    """Search for the lowest `fitness`, a function of a tuple with one number for each range.

    Each generation's new points go to `mapper(fitness, points)` together, which must return their
    values in order. It may work in parallel: the result depends on the seed alone. No point is
    evaluated twice, NaN counts as worst, and of equal values the first met wins. The search
    ends early once it has a value as low as `enough`.
    """
    if method not in METHODS:
        raise InputError(f"no optimiser is named {method!r}; choose from {', '.join(METHODS)}")
    if population < 4 or iterations < 2:
        raise InputError(
            f"the search has {population} members and {iterations} iterations; "
            "give at least 4 and 2"
        )
    arena = Arena(fitness, ranges, seed, population, iterations, mapper, enough)
    METHODS[method](arena)
    point = arena.snapped(arena.best)
    return Optimum(point, arena.best_value, tuple(arena.history), len(arena.known))
