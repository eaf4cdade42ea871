"""The whale optimiser (Mirjalili and Lewis, 2016), and paper A's revision of it."""

from collections.abc import Callable

import numpy as np

from listenstick.arrays import Floats
from listenstick_lab.optimisers.arena import Arena


def woa(arena: Arena) -> None:
    """An exploring whale follows a random other."""
    _hunt(arena, arena.anyone)


def rwoa(arena: Arena) -> None:
    """An exploring whale follows the fittest of its neighbours."""
    # In raw units the widest coordinate, such as α beside K, would decide who is near.
    scale = np.where(arena.span > 0, arena.span, 1)
    _hunt(arena, lambda: arena.points[fittest_neighbours(arena.points / scale, arena.values)])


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


def _hunt(arena: Arena, guides: Callable[[], Floats]) -> None:
    for t in arena.generations():
        x, best = arena.points, arena.best
        reach = 2 * (1 - (t - 1) / arena.iterations) * (2 * arena.per_member() - 1)
        prey = np.where(np.abs(reach) < 1, best, guides())
        encircling = prey - reach * np.abs(2 * arena.per_member() * prey - x)
        turn = 2 * arena.per_member() - 1
        spiral = best + np.abs(best - x) * np.exp(turn) * np.cos(2 * np.pi * turn)
        arena.move(np.where(arena.chance(0.5), spiral, encircling))
