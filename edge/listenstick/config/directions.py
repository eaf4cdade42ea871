"""The config's keys that say where arrays and bearings are."""

import math

import numpy as np

from listenstick.arrays import Floats
from listenstick.config.schema import ArrayConfig, Axis, BearingConfig, Config
from listenstick.diagnosis.array.combining import Pose
from listenstick.diagnosis.array.geometry import Aim
from listenstick.errors import InputError

_FARTHEST_M = 10.0  # between two arrays that hear one bearing
_MOST_SKEW_DEG = 10.0


def steerable(array: ArrayConfig) -> bool:
    """Whether it is a ReSpeaker: one that names no device or channel is, when it is live."""
    return array.type is not None or (array.device is None and array.channel is None)


def aim_of(bearing: BearingConfig, array: ArrayConfig) -> Aim | None:
    """The bearing's direction from one array, if the user gave it."""
    given = bearing.direction
    if isinstance(given, dict):
        given = given.get(array.name)
    if given is None:
        return None
    azimuth_deg, elevation_deg = given if isinstance(given, tuple) else (given, None)
    if not (abs(azimuth_deg) <= 360 and abs(elevation_deg or 0) <= 90):
        raise InputError(
            f"the direction of {bearing.name!r} is impossible; give an azimuth from 0 to 360 "
            "degrees, and then, if you wish, an elevation from 0 to 90"
        )
    return Aim(azimuth_deg % 360, elevation_deg)


def pose_of(array: ArrayConfig) -> Pose | None:
    """How the array is mounted, if the user gave its position."""
    z, socket = _unit(array, "face", array.face), _unit(array, "socket", array.socket)
    if abs(z @ socket) > math.sin(math.radians(_MOST_SKEW_DEG)):
        raise InputError(
            f"[[array]] {array.name!r}: its USB socket lies in the board, at a right angle to "
            'its face; give both, as face = "+x" and socket = "-z"'
        )
    if array.position_m is None:
        return None
    if not np.isfinite(array.position_m).all():
        raise InputError(f"[[array]] {array.name!r}: give position_m as three numbers, in metres")
    x = np.cross(z, socket)
    x /= np.linalg.norm(x)
    return Pose(np.array(array.position_m), np.array([x, np.cross(z, x), z]))


def check_directions(config: Config) -> None:
    """Refuse directions and positions that cannot be meant."""
    arrays = config.arrays or (ArrayConfig(),)
    names = [array.name for array in arrays]
    steered = [a.name for a in arrays if steerable(a)]
    for bearing in config.bearings:
        if isinstance(bearing.direction, dict):
            if unknown := [name for name in bearing.direction if name not in names]:
                raise InputError(
                    f"[[bearing]] {bearing.name!r} has a direction from {unknown[0]!r}, which is "
                    f"no [[array]]; the arrays are {', '.join(names)}"
                )
        elif bearing.direction is not None and len(steered) > 1:
            raise InputError(
                f"[[bearing]] {bearing.name!r} has one direction for {len(steered)} arrays; "
                f"give one from each, as direction = {{ {steered[0]} = 90, {steered[1]} = 180 }}"
            )
        for array in arrays:
            aim_of(bearing, array)
    positions_m = [pose.position_m for pose in map(pose_of, arrays) if pose]
    if positions_m and (apart_m := np.linalg.norm(np.ptp(positions_m, axis=0))) > _FARTHEST_M:
        raise InputError(
            f"the arrays are {apart_m:.0f} m apart, too far to hear one bearing; "
            "give position_m in metres"
        )


def _unit(array: ArrayConfig, key: str, axis: Axis) -> Floats:
    if isinstance(axis, str):
        return np.array([float(axis[0] + "1") * (name == axis[1]) for name in "xyz"])
    length = math.hypot(*axis)
    if not 0 < length < math.inf:
        raise InputError(
            f'[[array]] {array.name!r}: {key} points nowhere; give an axis, as "+x", or a vector'
        )
    return np.array([part / length for part in axis])
