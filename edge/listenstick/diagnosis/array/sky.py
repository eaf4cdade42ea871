"""The grid of directions that are tried, and how a peak on it becomes a Direction.

A flat array hears only a direction's x and y, so the grid is even in those: a disc, whose rim is
the array's plane and whose centre is straight out of it.
"""

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis.array.geometry import angles_deg
from listenstick.diagnosis.verdict import Direction

FEWEST_MICROPHONES = 3  # two cannot tell one side of their line from the other

STEP = 0.1
_RIM = 1.1  # past the rim, so that a peak on it has two sides
# What the microphones' placing and a room's early echoes do to any direction.
_LEAST_ERROR = 0.06


def _disc() -> Floats:
    side = STEP * np.arange(-round(_RIM / STEP), round(_RIM / STEP) + 1)
    x, y = (axis.ravel() for axis in np.meshgrid(side, side))
    inside = np.hypot(x, y) < _RIM + STEP / 2
    return np.column_stack([x[inside], y[inside], np.zeros(inside.sum())])


GRID = _disc()


def pairs(waves: Complexes) -> Complexes:
    """The rows that steer flattened cross-spectral matrices towards each wave."""
    products = waves.conj()[..., :, None] * waves[..., None, :]
    return products.reshape(*waves.shape[:-1], -1)


def distances(flat: Floats) -> Floats:
    """From a direction's x and y to each point of the grid."""
    each: Floats = np.linalg.norm(GRID[:, :2] - flat[:2], axis=1)
    return each


def summit(values: Floats, at: int) -> Floats:
    """The x and y of the peak at a grid point, from a paraboloid through its neighbours."""
    near = distances(GRID[at]) < 1.5 * STEP
    x, y = (GRID[near, :2] - GRID[at, :2]).T / STEP
    terms = np.column_stack([x, y, x * x / 2, x * y, y * y / 2, np.ones(x.size)])
    dx, dy, xx, xy, yy, _ = np.linalg.lstsq(terms, values[near])[0]
    shift = np.linalg.lstsq([[xx, xy], [xy, yy]], [-dx, -dy])[0]
    return np.asarray(GRID[at, :2] + STEP * np.clip(shift, -0.7, 0.7))


def reach(values: Floats, at: int, *, drop: float) -> float:
    """How far from a peak the values stay within `drop` of it."""
    return float(distances(GRID[at])[values >= values[at] - drop].max())


def direction(flat: Floats, error: float) -> Direction:
    """From x and y, and the radius within which they are known."""
    azimuth_deg, elevation_deg = angles_deg(flat)
    level, error = min(float(np.hypot(*flat)), 1.0), float(np.hypot(error, _LEAST_ERROR))
    uncertainty_deg = float(np.degrees(np.arcsin(error / level))) if error < level else 180.0
    return Direction(
        round(azimuth_deg, 1) % 360, round(elevation_deg, 1), round(uncertainty_deg, 1)
    )


def elevation_range_deg(direction: Direction) -> tuple[int, int]:
    """It is wide near the array's plane, where x and y hardly change with elevation."""
    level = np.cos(np.radians(direction.elevation_deg or 0))
    error = max(level * np.sin(np.radians(min(direction.uncertainty_deg, 90))), _LEAST_ERROR)
    low, high = np.degrees(np.arccos(np.clip([level + error, level - error], 0, 1)))
    return round(low), round(high)
