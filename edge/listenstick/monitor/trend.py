"""Where a bearing's health index and overall level have been going. It foretells nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from listenstick.arrays import Floats
from listenstick.monitor.events import TrendSample

DAY_S = 86_400
SPAN_S = 7 * DAY_S
_MOST_POINTS = 168  # one an hour, once the week is full
_FEWEST_POINTS = 3
_LONGEST_USUAL_S = 3600.0  # measurements further apart stand as dots

Segments = tuple[tuple[tuple[float, float], ...], ...]


@dataclass(frozen=True)
class Trend:
    health_db: float | None = None  # the latest measurement; None without a baseline
    slope_db_per_day: float | None = None  # over all the points
    changes: tuple[str, ...] = ()  # what departs from the baseline, largest first
    points: tuple[tuple[float, float], ...] = ()  # time and dB, oldest first, to the latest
    # For drawing: the same levels at even steps, broken wherever nothing was measured.
    segments: Segments = ()
    level_segments: Segments = ()  # likewise of the overall level, which needs no baseline

    @property
    def span_s(self) -> float:
        return self.points[-1][0] - self.points[0][0] if self.points else 0.0


class TrendBuffer:
    """The last week of one bearing's health index and level, small enough to hold for ever."""

    def __init__(self, measurements: Iterable[TrendSample] = ()) -> None:
        self._health: Floats = np.empty((0, 2))  # time and dB
        self._level: Floats = np.empty((0, 2))
        self._changes: tuple[str, ...] = ()
        self.trend = Trend()
        self.add(list(measurements))

    @property
    def last_time(self) -> float:
        return max(float(rows[:, 0].max(initial=0)) for rows in (self._health, self._level))

    def add(self, measurements: Sequence[TrendSample]) -> None:
        """Oldest first."""
        self._health = _extended(self._health, ((m.time, m.health_db) for m in measurements))
        self._level = _extended(self._level, ((m.time, m.level_db) for m in measurements))
        compared = (each for each in reversed(measurements) if each.health_db is not None)
        self._changes = next((each.changes for each in compared), self._changes)
        self._fit()

    def move(self, seconds: float, *, after: float) -> None:
        for rows in (self._health, self._level):
            rows[rows[:, 0] > after, 0] += seconds
        self._fit()

    def _fit(self) -> None:
        self._health, self._level = _last_week(self._health), _last_week(self._level)
        trend = _health_trend(self._health, self._changes) if self._health.size else Trend()
        self.trend = replace(trend, level_segments=_segments(self._level))


def _extended(rows: Floats, more: Iterable[tuple[float, float | None]]) -> Floats:
    known = [(time, db) for time, db in more if db is not None]
    return np.vstack([rows, np.array(known)]) if known else rows


def _last_week(rows: Floats) -> Floats:
    """In order of time. What lies after the last row was stamped by a wrong clock."""
    times = rows[:, 0]
    rows = rows[(times > times[-1:] - SPAN_S) & (times <= times[-1:])]
    return rows[np.argsort(rows[:, 0], kind="stable")]


def _health_trend(rows: Floats, changes: tuple[str, ...]) -> Trend:
    last_time, last_db = rows[-1].tolist()
    points = [_middle(group) for group in np.array_split(rows, min(len(rows), _MOST_POINTS))]
    slope = _slope(points)
    points[-1] = last_time, last_db  # a median would hide a rise for half an hour
    return Trend(last_db, slope, changes, tuple(points), _segments(rows))


def _segments(rows: Floats) -> Segments:
    """Each begins and ends on a measurement, and has a median for each step between."""
    if not rows.size:
        return ()
    steps_s = np.diff(rows[:, 0])
    step_s = max(float(steps_s.sum()) / _MOST_POINTS, 1e-3)
    usual_s = min(float(np.median(steps_s)), _LONGEST_USUAL_S) if steps_s.size else 0.0
    # A gap of under half a step is narrower than the line that would show it.
    breaks = 1 + np.flatnonzero(steps_s > max(2.5 * usual_s, step_s / 2))
    segments = []
    for run in np.split(rows, breaks):
        inner = run[1:-1]
        groups = np.split(inner, 1 + np.flatnonzero(np.diff(inner[:, 0] // step_s)))
        groups = [run[:1], *groups, run[1:][-1:]]
        segments.append(tuple(_middle(group) for group in groups if group.size))
    return tuple(segments)


def _middle(rows: Floats) -> tuple[float, float]:
    return float(rows[len(rows) // 2, 0]), median(rows[:, 1].tolist())


def _slope(points: Sequence[tuple[float, float]]) -> float | None:
    """Theil and Sen's: the median over all pairs, which a noisy shift does not tilt."""
    times, levels = np.array(points).T
    earlier, later = np.nonzero(times[:, None] < times)
    if len(points) < _FEWEST_POINTS or not earlier.size:
        return None
    slopes = (levels[later] - levels[earlier]) / (times[later] - times[earlier])
    return float(np.median(slopes)) * DAY_S
