"""The Aquila optimizer (Abualigah et al., 2021), by its formulas.

Its moves add steps of about one unit and pull towards the origin, so it works best where the
ranges are some tens of units wide and the optimum is near zero.
"""

import numpy as np

from listenstick_lab.optimisers.arena import Arena


def aquila(arena: Arena) -> None:
    last, draw = arena.iterations, arena.per_member
    coordinate = np.arange(1, arena.low.size + 1)
    angle = 1.5 * np.pi - 0.005 * coordinate
    spiral = (10 + 0.00565 * coordinate) * (np.cos(angle) - np.sin(angle))
    for t in arena.generations():
        x, best, mean = arena.points, arena.best, arena.points.mean(axis=0)
        if t <= 2 * last / 3:
            expanded = best * (1 - t / last) + mean - best * draw()
            narrowed = best * arena.levy() + arena.anyone() + spiral * draw()
        else:
            expanded = 0.1 * (best - mean) - draw() + 0.1 * (arena.span * draw() + arena.low)
            quality = t ** ((2 * draw() - 1) / (1 - last) ** 2)
            motion, slope = 2 * draw() - 1, 2 * (1 - t / last)
            narrowed = quality * best - motion * x * draw() - slope * arena.levy() + motion * draw()
        arena.move_if_better(np.where(arena.chance(0.5), expanded, narrowed))
