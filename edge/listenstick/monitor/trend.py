"""Where a bearing's health index has been going. It foretells nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from listenstick.arrays import Floats
from listenstick.monitor.events import TrendSample

DAY_S = 86_400
SPAN_S = 7 * DAY_S
_MOST_POINTS = 168  # one an hour, once the week is full
_FEWEST_POINTS = 3
_LONGEST_USUAL_S = 3600.0  # measurements further apart stand as dots


@dataclass(frozen=True)
class Trend:
    health_db: float | None = None  # the latest measurement; None without a baseline
    slope_db_per_day: float | None = None  # over all the points
    changes: tuple[str, ...] = ()  # what departs from the baseline, largest first
    points: tuple[tuple[float, float], ...] = ()  # time and dB, oldest first, to the latest
    # For drawing: the same levels at even steps, broken wherever nothing was measured.
    segments: tuple[tuple[tuple[float, float], ...], ...] = ()

    @property
    def span_s(self) -> float:
        return self.points[-1][0] - self.points[0][0] if self.points else 0.0


class TrendBuffer:
    """The last week of one bearing's health index, small enough to hold for ever."""

    def __init__(self, measurements: Iterable[TrendSample] = ()) -> None:
        self._rows: Floats = np.empty((0, 2))  # time and dB
        self._changes: tuple[str, ...] = ()
        self.trend = Trend()
        self.add(measurements)

    @property
    def last_time(self) -> float:
        return float(self._rows[:, 0].max(initial=0))

    def add(self, measurements: Iterable[TrendSample]) -> None:
        """Oldest first."""
        if known := [each for each in measurements if each.health_db is not None]:
            rows = np.array([(each.time, each.health_db) for each in known])
            self._rows, self._changes = np.vstack([self._rows, rows]), known[-1].changes
            self._fit()

    def move(self, seconds: float, *, after: float) -> None:
        if self._rows.size:
            self._rows[self._rows[:, 0] > after, 0] += seconds
            self._fit()

    def _fit(self) -> None:
        last_time, last_db = self._rows[-1]
        times = self._rows[:, 0]
        # What lies after the last one was stamped by a wrong clock.
        rows = self._rows[(times > last_time - SPAN_S) & (times <= last_time)]
        self._rows = rows[np.argsort(rows[:, 0], kind="stable")]
        groups = np.array_split(self._rows, min(len(rows), _MOST_POINTS))
        points = [_middle(group) for group in groups]
        slope = _slope(points)
        points[-1] = float(last_time), float(last_db)  # a median would hide a rise for half an hour
        self.trend = Trend(
            float(last_db), slope, self._changes, tuple(points), _segments(self._rows)
        )


def _segments(rows: Floats) -> tuple[tuple[tuple[float, float], ...], ...]:
    """Each begins and ends on a measurement, and has a median for each step between."""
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
