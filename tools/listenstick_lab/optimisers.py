"""The papers' population searches and their rivals, behind one function: `minimise`.

Aquila follows its published formulas, from which copies of its authors' code differ. It and the
seagull do far better where the optimum is at the origin. RWOA measures distances in shares of each
range.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.errors import InputError

Point: TypeAlias = tuple[float, ...]
Fitness: TypeAlias = Callable[[Point], float]
Mapper: TypeAlias = Callable[[Fitness, list[Point]], Iterable[float]]

_BETA = 1.5
_LEVY_SIGMA = (
    math.gamma(1 + _BETA)
    * math.sin(math.pi * _BETA / 2)
    / (math.gamma((1 + _BETA) / 2) * _BETA * 2 ** ((_BETA - 1) / 2))
) ** (1 / _BETA)


@dataclass(frozen=True)
class Range:
    """One coordinate. With a step, it is evaluated at the nearest low + n·step."""

    low: float
    high: float
    step: float = 0

    def __post_init__(self) -> None:
        if not (-math.inf < self.low <= self.high < math.inf and self.step >= 0):
            raise InputError(f"cannot search {self}; give finite bounds, the lower first")

    def snapped(self, value: float) -> float:
        if not self.step:
            return value
        return float(min(self.low + round((value - self.low) / self.step) * self.step, self.high))


class Population:
    """A population of `points` (members × coordinates) with their `values`."""

    def __init__(
        self,
        fitness: Fitness,
        ranges: Sequence[Range],
        seed: int,
        population: int,
        iterations: int,
        mapper: Mapper,
        enough: float,
    ) -> None:
        self._fitness, self._ranges, self._mapper = fitness, ranges, mapper
        self.size, self.iterations, self._enough = population, iterations, enough
        self.rng = np.random.default_rng(seed)
        self.low = np.array([each.low for each in ranges], float)
        self.span = np.array([each.high for each in ranges], float) - self.low
        self.known: dict[Point, float] = {}
        self.history: list[float] = []
        start = self.anywhere()
        self.best, self.best_value = start[0], math.inf
        self.move(start)

    def generations(self) -> Iterator[int]:
        """1 to `iterations`, keeping the history."""
        for t in range(1, self.iterations + 1):
            if self.best_value <= self._enough:
                break
            self.history.append(self.best_value)
            yield t
        self.history.append(self.best_value)

    def move(self, points: Floats) -> None:
        self.points, self.values = self._evaluate(points)

    def move_if_better(self, points: Floats) -> None:
        points, values = self._evaluate(points)
        better = values < self.values
        self.points = np.where(better[:, None], points, self.points)
        self.values = np.where(better, values, self.values)

    def snapped(self, point: Floats) -> Point:
        return tuple(r.snapped(x) for r, x in zip(self._ranges, point.tolist(), strict=True))

    def per_member(self) -> Floats:
        """A column of uniform draws on [0, 1)."""
        return self.rng.random((self.size, 1))

    def per_coordinate(self) -> Floats:
        return self.rng.random((self.size, self.low.size))

    def chance(self, share: float) -> Flags:
        """A column that is true for about this share of the members."""
        return self.per_member() < share

    def anywhere(self) -> Floats:
        points: Floats = self.low + self.span * self.per_coordinate()
        return points

    def anyone(self) -> Floats:
        """A random member for each member."""
        return self.points[self.rng.integers(self.size, size=self.size)]

    def levy(self) -> Floats:
        """Heavy-tailed steps, by Mantegna's method."""
        u, v = self.rng.standard_normal((2, self.size, self.low.size))
        steps: Floats = 0.01 * _LEVY_SIGMA * u / np.abs(v) ** (1 / _BETA)
        return steps

    def _evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        points = points.clip(self.low, [each.high for each in self._ranges])
        keys = [self.snapped(point) for point in points]
        if fresh := [key for key in dict.fromkeys(keys) if key not in self.known]:
            for key, value in zip(fresh, self._mapper(self._fitness, fresh), strict=True):
                self.known[key] = math.inf if math.isnan(value) else float(value)
        values = np.array([self.known[key] for key in keys])
        if values.min() < self.best_value:
            self.best, self.best_value = points[values.argmin()], float(values.min())
        return points, values


def woa(search: Population) -> None:
    """The whale optimiser (Mirjalili and Lewis, 2016): an explorer follows a random other."""
    _hunt(search, search.anyone)


def rwoa(search: Population) -> None:
    """Paper A's revision: an exploring whale follows the fittest of its neighbours."""
    # In raw units the widest coordinate, such as α beside K, would decide who is near.
    scale = np.where(search.span > 0, search.span, 1)
    _hunt(search, lambda: search.points[fittest_neighbours(search.points / scale, search.values)])


def fittest_neighbours(points: Floats, values: Floats) -> list[int]:
    """For each point, the best other within the mean distance, nearest and farthest left out."""
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    np.fill_diagonal(apart, -1)
    others = np.argsort(apart, axis=1, kind="stable")[:, 2:-1]
    distances = np.take_along_axis(apart, others, axis=1)
    # Rounding can put the mean of equal distances just below them all; argmin then takes the first.
    near = distances <= distances.mean(axis=1, keepdims=True)
    fittest = np.where(near, values[others], np.inf).argmin(axis=1)
    leaders: list[int] = others[np.arange(len(points)), fittest].tolist()
    return leaders


def _hunt(search: Population, guides: Callable[[], Floats]) -> None:
    for t in search.generations():
        x, best = search.points, search.best
        reach = 2 * (1 - (t - 1) / search.iterations) * (2 * search.per_member() - 1)
        prey = np.where(np.abs(reach) < 1, best, guides())
        encircling = prey - reach * np.abs(2 * search.per_member() * prey - x)
        turn = 2 * search.per_member() - 1
        spiral = best + np.abs(best - x) * np.exp(turn) * np.cos(2 * np.pi * turn)
        search.move(np.where(search.chance(0.5), spiral, encircling))


def aquila(search: Population) -> None:
    """The Aquila optimizer (Abualigah et al., 2021), by its formulas.

    Its moves add steps of about one unit and pull towards the origin, so it works best where the
    ranges are some tens of units wide and the optimum is near zero.
    """
    last, draw = search.iterations, search.per_member
    coordinate = np.arange(1, search.low.size + 1)
    angle = 1.5 * np.pi - 0.005 * coordinate
    spiral = (10 + 0.00565 * coordinate) * (np.cos(angle) - np.sin(angle))
    for t in search.generations():
        x, best, mean = search.points, search.best, search.points.mean(axis=0)
        if t <= 2 * last / 3:
            expanded = best * (1 - t / last) + mean - best * draw()
            narrowed = best * search.levy() + search.anyone() + spiral * draw()
        else:
            expanded = 0.1 * (best - mean) - draw() + 0.1 * (search.span * draw() + search.low)
            quality = t ** ((2 * draw() - 1) / (1 - last) ** 2)
            motion, slope = 2 * draw() - 1, 2 * (1 - t / last)
            narrowed = (
                quality * best - motion * x * draw() - slope * search.levy() + motion * draw()
            )
        search.move_if_better(np.where(search.chance(0.5), expanded, narrowed))


def random_search(search: Population) -> None:
    """The control: as many points as the others may try, with no learning."""
    for _ in search.generations():
        search.move(search.anywhere())


def genetic(search: Population) -> None:
    """Real-coded, with two-way tournaments, blend crossover, Gaussian mutation and one elite."""

    def winners() -> Floats:
        one, other = search.rng.integers(search.size, size=(2, search.size))
        won: Floats = search.points[
            np.where(search.values[one] <= search.values[other], one, other)
        ]
        return won

    for _ in search.generations():
        mothers, fathers = winners(), winners()
        blend = 2 * search.per_coordinate() - 0.5  # up to half their distance beyond each parent
        children = mothers + search.chance(0.8) * blend * (fathers - mothers)
        mutation = search.rng.normal(0, 0.1 * search.span, children.shape)
        children += (search.per_coordinate() < 0.1) * mutation
        children[0] = search.best
        search.move(children)


def cuckoo(search: Population) -> None:
    """Cuckoo search (Yang and Deb, 2009). Its two phases try twice as many points as the others."""
    for _ in search.generations():
        flight = search.levy() * search.rng.standard_normal(search.points.shape)
        search.move_if_better(search.points + flight * (search.points - search.best))
        step = search.per_member() * (search.anyone() - search.anyone())
        search.move_if_better(search.points + (search.per_coordinate() < 0.25) * step)


def seagull(search: Population) -> None:
    """The seagull optimiser (Dhiman and Kumar, 2019), as its authors' code has it."""
    for t in search.generations():
        x, best = search.points, search.best
        control = 2 * (1 - (t - 1) / search.iterations)
        turn = (control - 1) * search.per_coordinate() + 1
        distance = control * (x + (2 * search.per_coordinate() - 1) * (best - x))
        search.move(best + distance * np.exp(turn) * np.cos(2 * np.pi * turn))


def particles(search: Population) -> None:
    """Particle swarm optimisation with Clerc's constriction."""
    velocity = np.zeros_like(search.points)
    own_best, own_values = search.points, search.values
    for _ in search.generations():
        x, draw = search.points, search.per_coordinate
        velocity = 0.729 * velocity + 1.494 * (draw() * (own_best - x) + draw() * (search.best - x))
        search.move(x + velocity)
        own_best = np.where((search.values < own_values)[:, None], search.points, own_best)
        own_values = np.minimum(search.values, own_values)


METHODS: dict[str, Callable[[Population], None]] = {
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
    search = Population(fitness, ranges, seed, population, iterations, mapper, enough)
    METHODS[method](search)
    point = search.snapped(search.best)
    return Optimum(point, search.best_value, tuple(search.history), len(search.known))
