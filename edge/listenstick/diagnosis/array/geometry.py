"""Where the microphones are, and the grid of directions that is searched from them.

Look at the array's LED side with the USB socket towards you: x and azimuth 0 are to the right, y
and azimuth 90 away from you, and z and elevation 90 out of the board. A flat array hears only a
direction's x and y, so the grid is even in those: a disc, whose rim is the array's plane.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from listenstick.arrays import Complexes, Floats
from listenstick.results import LEAST_DIRECTION_ERROR, Direction

# The ReSpeaker Mic Array v2.0, in the order of its raw channels.
MICROPHONES_M: Floats = 0.02285 * np.array([[1.0, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]])
LOW_HZ = 400.0  # below it are hum and rumble
TOP_HZ = 7000.0  # its filters leave little above this


@dataclass(frozen=True)
class Aim:
    """Where the user says that a bearing is."""

    azimuth_deg: float
    elevation_deg: float | None = None


def unit_vectors(azimuth_deg: ArrayLike, elevation_deg: ArrayLike) -> Floats:
    """With x, y and z on a new last axis."""
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], axis=-1)


def angles_deg(flat: Floats) -> tuple[float, float]:
    """The azimuth and elevation of a unit vector, from its x and y: all that a flat array hears."""
    azimuth = np.degrees(np.arctan2(flat[1], flat[0])) % 360
    return float(azimuth), float(np.degrees(np.arccos(min(np.hypot(flat[0], flat[1]), 1))))


def apart_deg(one_deg: float, other_deg: float) -> float:
    """The angle between two azimuths, the short way round."""
    return abs((one_deg - other_deg + 180) % 360 - 180)


FEWEST_MICROPHONES = 3  # two cannot tell one side of their line from the other

STEP = 0.1
_RIM = 1.1  # past the rim, so that a peak on it has two sides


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
    level, error = min(float(np.hypot(*flat)), 1.0), float(np.hypot(error, LEAST_DIRECTION_ERROR))
    uncertainty_deg = float(np.degrees(np.arcsin(error / level))) if error < level else 180.0
    return Direction(
        round(azimuth_deg, 1) % 360, round(elevation_deg, 1), round(uncertainty_deg, 1)
    )
