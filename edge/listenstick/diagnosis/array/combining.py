"""One verdict from several arrays. They share no clock, so evidence is combined, not samples."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from listenstick import messages
from listenstick.arrays import Floats
from listenstick.diagnosis.array.geometry import unit_vectors
from listenstick.results import Direction, Verdict

_FARTHEST_M = 5.0  # from an array; beyond it the room is louder than any bearing
_NEAREST_M = 0.05
_FINEST_DEG = 2.0
_MOST_SPREAD = 0.5  # of the distance; a point known worse than this is no answer
_LEAST_ANGLE_RAD = np.radians(20)  # lines that are more nearly parallel may cross anywhere
_MOST_MISFIT = 3.0  # in uncertainties


@dataclass(frozen=True)
class Pose:
    """How an array is mounted, in the user's frame."""

    position_m: Floats
    axes: Floats  # rows: the array's own x, y and z


def combine(verdicts: Mapping[str, Verdict], poses: Mapping[str, Pose]) -> Verdict:
    """The verdict on one bearing from each array's, both keyed by the array's name."""
    ranked = sorted(verdicts.items(), key=lambda item: _weight(item[1]), reverse=True)
    leader, best = ranked[0]
    if len(ranked) == 1:
        return best
    agreeing = {
        name: verdict
        for name, verdict in ranked
        if verdict.state.flagged and (name == leader or _same_finding(best, verdict))
    }
    directions = {name: v.direction for name, v in agreeing.items() if v.direction}
    position = crossing([(poses[name], d) for name, d in directions.items() if name in poses])
    faults = tuple(dict.fromkeys(fault for _, verdict in ranked for fault in verdict.faults))
    lines, also = best.lines, {}
    for name, verdict in ranked[1:]:
        if added := [f for f in verdict.faults if f not in {line.fault for line in lines}]:
            lines += tuple(line for line in verdict.lines if line.fault in added)
            if added[0] not in best.faults:
                also[name] = added
    measured = [verdict for _, verdict in ranked if verdict.health_db is not None]
    unhealthiest = max(measured, key=lambda verdict: verdict.health_db or 0, default=best)
    reports = {each.name: each for _, v in ranked[::-1] for each in v.condition_details}
    for name, verdict in ranked[1:]:
        if added := [each for each in verdict.conditions if each not in best.conditions]:
            also[name] = [*also.get(name, ()), *added]
    shaken = [verdict for _, verdict in ranked if verdict.velocity_mm_s is not None]
    roughest = max(shaken, key=lambda verdict: verdict.velocity_mm_s or 0, default=best)
    return replace(
        best,
        condition_details=tuple(reports.values()),
        velocity_mm_s=roughest.velocity_mm_s,
        iso_zone=roughest.iso_zone,
        reason=messages.of_several_arrays(ranked, agreeing, position, also),
        faults=faults,
        lines=lines,
        rpm=next((verdict.rpm for _, verdict in ranked if verdict.rpm), None),
        direction=next(iter(directions.values()), None),
        position_m=position,
        health_db=unhealthiest.health_db,
        changes=unhealthiest.changes,
    )


def crossing(sightings: list[tuple[Pose, Direction]]) -> tuple[float, float, float] | None:
    """The point that best fits the directions, or None if they do not meet or hardly converge.

    A flat array measures only the part of a direction that lies in its plane, so that is what is
    fitted, on the arrays' LED sides.
    """
    if len(sightings) < 2:
        return None
    origins = np.array([pose.position_m for pose, _ in sightings])
    axes = np.array([pose.axes for pose, _ in sightings])
    heard = np.array([unit_vectors(d.azimuth_deg, d.elevation_deg or 0) for _, d in sightings])
    level = np.hypot(heard[:, 0], heard[:, 1])
    error = np.radians(np.maximum(level * [d.uncertainty_deg for _, d in sightings], _FINEST_DEG))

    def misfits(points: Floats) -> Floats:
        local = axes @ (points.T - origins[..., None])  # arrays × x, y and z × points
        local /= np.maximum(np.linalg.norm(local, axis=1, keepdims=True), _NEAREST_M)
        off = local - heard[..., None]
        off[:, 2] = np.minimum(local[:, 2] + 0.1, 0)
        each: Floats = error**-2 @ np.square(off).sum(axis=1)
        return each

    # The likely points lie about the first array's ray; their spread shows how well it is known.
    steps = error[0] * np.linspace(-3, 3, 13)
    flat = heard[0, :2] + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    flat /= np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1)
    rays = np.column_stack([flat, np.sqrt(np.maximum(1 - np.square(flat).sum(axis=1), 0))])
    ranges_m = np.geomspace(_NEAREST_M, _FARTHEST_M, 100)
    points = origins[0] + np.multiply.outer(ranges_m, rays @ axes[0]).reshape(-1, 3)
    misfit = misfits(points)
    likelihood = np.exp((misfit.min() - misfit) / 2)
    point = likelihood @ points / likelihood.sum()
    spread_m = np.sqrt(np.average(np.square(points - point) @ np.ones(3), weights=likelihood))
    distances_m = np.linalg.norm(point - origins, axis=1, keepdims=True)
    sights = (point - origins) / distances_m
    if (
        misfit.min() > _MOST_MISFIT**2
        or spread_m > _MOST_SPREAD * distances_m.mean()
        or np.linalg.norm(np.cross(sights[0], sights), axis=1).max() < np.sin(_LEAST_ANGLE_RAD)
    ):
        return None
    x, y, z = (round(float(metres), 2) + 0.0 for metres in point)
    return x, y, z


def _weight(verdict: Verdict) -> tuple[object, ...]:
    """An array that hears a fault outweighs one that does not, and any verdict outweighs none."""
    tallest_db = max((line.db for line in verdict.lines), default=0.0)
    return verdict.precedence, bool(verdict.faults), tallest_db


def _same_finding(one: Verdict, other: Verdict) -> bool:
    """Whether their directions, which are those of their first faults, are of one sound."""
    return one.faults[:1] == other.faults[:1]
