"""Where the microphones are, and directions as seen from them.

Look at the array's LED side with the USB socket towards you: x and azimuth 0 are to the right, y
and azimuth 90 away from you, and z and elevation 90 out of the board.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from listenstick.arrays import Floats

# The ReSpeaker Mic Array v2.0, in the order of its raw channels.
MICROPHONES_M: Floats = 0.02285 * np.array([[1.0, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]])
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
