"""The searches that the papers compare theirs with, at textbook settings, and a control."""

import numpy as np

from listenstick.arrays import Floats
from listenstick_lab.optimisers.arena import Arena


def random_search(arena: Arena) -> None:
    """The control: as many points as the others may try, with no learning."""
    for _ in arena.generations():
        arena.move(arena.anywhere())


def genetic(arena: Arena) -> None:
    """Real-coded, with two-way tournaments, blend crossover, Gaussian mutation and one elite."""

    def winners() -> Floats:
        one, other = arena.rng.integers(arena.size, size=(2, arena.size))
        won: Floats = arena.points[np.where(arena.values[one] <= arena.values[other], one, other)]
        return won

    for _ in arena.generations():
        mothers, fathers = winners(), winners()
        blend = 2 * arena.per_coordinate() - 0.5  # up to half their distance beyond each parent
        children = mothers + arena.chance(0.8) * blend * (fathers - mothers)
        mutation = arena.rng.normal(0, 0.1 * arena.span, children.shape)
        children += (arena.per_coordinate() < 0.1) * mutation
        children[0] = arena.best
        arena.move(children)


def cuckoo(arena: Arena) -> None:
    """Cuckoo search (Yang and Deb, 2009). Its two phases try twice as many points as the others."""
    for _ in arena.generations():
        flight = arena.levy() * arena.rng.standard_normal(arena.points.shape)
        arena.move_if_better(arena.points + flight * (arena.points - arena.best))
        step = arena.per_member() * (arena.anyone() - arena.anyone())
        arena.move_if_better(arena.points + (arena.per_coordinate() < 0.25) * step)


def seagull(arena: Arena) -> None:
    """The seagull optimiser (Dhiman and Kumar, 2019), as its authors' code has it."""
    for t in arena.generations():
        x, best = arena.points, arena.best
        control = 2 * (1 - (t - 1) / arena.iterations)
        turn = (control - 1) * arena.per_coordinate() + 1
        distance = control * (x + (2 * arena.per_coordinate() - 1) * (best - x))
        arena.move(best + distance * np.exp(turn) * np.cos(2 * np.pi * turn))


def particles(arena: Arena) -> None:
    """Particle swarm optimisation with Clerc's constriction."""
    velocity = np.zeros_like(arena.points)
    own_best, own_values = arena.points, arena.values
    for _ in arena.generations():
        x, draw = arena.points, arena.per_coordinate
        velocity = 0.729 * velocity + 1.494 * (draw() * (own_best - x) + draw() * (arena.best - x))
        arena.move(x + velocity)
        own_best = np.where((arena.values < own_values)[:, None], arena.points, own_best)
        own_values = np.minimum(arena.values, own_values)
