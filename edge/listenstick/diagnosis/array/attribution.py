"""Whose impacts these are. A beam lets a loud neighbour through, so their direction decides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.array.cyclic import Source
from listenstick.diagnosis.array.geometry import Aim, unit_vectors
from listenstick.diagnosis.array.scan import strike_spans_hz
from listenstick.machine.bearing import Bearing
from listenstick.results import Attribution

# A source this near a bearing's direction is that bearing: 10 degrees for the user's error, and
# the rest for ours and for the housing, which radiates too.
REACH_DEG = 35.0
RESOLUTION_DEG = 30.0  # two directions closer than this cannot be told apart


@dataclass(frozen=True)
class BearingPosition:
    """A bearing, and where it lies from one array if the user has said."""

    bearing: Bearing
    aim: Aim | None = None


def attribute(
    sources: Sequence[Source],
    position: BearingPosition,
    others: Sequence[BearingPosition],
    *,
    rate_hz: float | None,
) -> Attribution:
    """Whose the sources are. `rate_hz` is a named fault's; other impacts may be any bearing's."""
    rivals = [other for other in others if rate_hz is None or _may_strike(other.bearing, rate_hz)]
    for source in sources:
        off_deg = _off_deg(source, position)
        if off_deg > REACH_DEG:
            continue
        near = [rival for rival in rivals if _off_deg(source, rival) <= REACH_DEG]
        apart = [rival for rival in near if _separable(source, position, rival)]
        if all(off_deg <= _off_deg(source, rival) for rival in apart):
            twins = tuple(rival.bearing.name for rival in near if rival not in apart)
            return Attribution(True, source.direction, twins=twins)
    if not sources:
        return Attribution(True, twins=tuple(rival.bearing.name for rival in rivals))
    return Attribution(False, sources[0].direction, _nearest(sources[0], others))


def _nearest(source: Source, positions: Sequence[BearingPosition]) -> str | None:
    near = [position for position in positions if _off_deg(source, position) <= REACH_DEG]
    near.sort(key=lambda position: (position.aim is None, _off_deg(source, position)))
    return near[0].bearing.name if near else None


def _may_strike(bearing: Bearing, rate_hz: float) -> bool:
    return any(low <= rate_hz <= high for low, high in strike_spans_hz(bearing))


def _off_deg(source: Source, position: BearingPosition) -> float:
    """How far a source is from a bearing. One with no direction may be anywhere."""
    if position.aim is None:
        return 0.0
    level = max(float(np.hypot(*source.flat)), 1.0)
    return _angle_deg(source.flat / level - _flat(position.aim, source))


def _separable(source: Source, one: BearingPosition, other: BearingPosition) -> bool:
    if one.aim is None or other.aim is None:
        return False
    return _angle_deg(_flat(one.aim, source) - _flat(other.aim, source)) >= RESOLUTION_DEG


def _flat(aim: Aim, source: Source) -> Floats:
    """An aim's x and y. Where it has no elevation it takes the source's."""
    elevation_deg = aim.elevation_deg
    if elevation_deg is None:
        elevation_deg = source.direction.elevation_deg or 0.0
    return unit_vectors(aim.azimuth_deg, elevation_deg)[:2]


def _angle_deg(chord: Floats) -> float:
    """The turn of azimuth, in the array's plane, that would change as much of what it hears."""
    return float(np.degrees(2 * np.arcsin(min(float(np.hypot(*chord)) / 2, 1))))
