"""Where a bearing's health index has been going. It foretells nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from listenstick.monitor.events import Measurement

DAY_S = 86_400
SPAN_S = 7 * DAY_S
_MOST_POINTS = 168  # one an hour, once the week is full
_FEWEST_POINTS = 3


@dataclass(frozen=True)
class Trend:
    health_db: float | None = None  # the latest measurement; None without a baseline
    slope_db_per_day: float | None = None  # over all the points
    changes: tuple[str, ...] = ()  # what departs from the baseline, largest first
    points: tuple[tuple[float, float], ...] = ()  # time and dB, oldest first

    @property
    def span_s(self) -> float:
        return self.points[-1][0] - self.points[0][0] if self.points else 0.0


def trend_of(measurements: Sequence[Measurement]) -> Trend:
    """The trend over the last week of one bearing's measurements, given oldest first."""
    known = [each for each in measurements if each.health_db is not None]
    if not known:
        return Trend()
    last = known[-1]
    times, levels = np.array([(each.time, each.health_db) for each in known]).T
    # What lies after the last one was stamped by a wrong clock.
    recent = np.flatnonzero((times > last.time - SPAN_S) & (times <= last.time))
    recent = recent[np.argsort(times[recent], kind="stable")]
    groups = np.array_split(recent, min(recent.size, _MOST_POINTS))
    points = [(float(times[g[g.size // 2]]), float(np.median(levels[g]))) for g in groups]
    return Trend(last.health_db, _slope(points), last.changes, tuple(points))


def _slope(points: Sequence[tuple[float, float]]) -> float | None:
    """Theil and Sen's: the median over all pairs, which a noisy shift does not tilt."""
    times, levels = np.array(points).T
    earlier, later = np.nonzero(times[:, None] < times)
    if len(points) < _FEWEST_POINTS or not earlier.size:
        return None
    slopes = (levels[later] - levels[earlier]) / (times[later] - times[earlier])
    return float(np.median(slopes)) * DAY_S
