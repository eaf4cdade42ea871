"""What every search shares: its bounds, its random numbers, its cache and the best so far."""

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


class Arena:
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
