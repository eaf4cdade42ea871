"""The levels of one alarm's faults since it began, few enough to be saved with it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import median

from listenstick.diagnosis.measure.levels import finding_level_db
from listenstick.monitor.hearing import Hearing
from listenstick.progress import DAY_S, Course, Progress, progress_of

Series = Mapping[str, Sequence[tuple[float, float]]]  # the alarm's age in seconds, and dB

_MOST_SERIES = 8
_MOST_POINTS = 120
_FASTEST_S = 60.0
_SLOWEST_S = 3600.0
_SPEED_STEP = 1.15  # a fault is louder at a higher speed, so each speed has its own series
_WEIGHT = {Course.NEW: 0, Course.STEADY: 1, Course.GROWING: 2}


class LevelLog:
    """One series for each sensor, fault and speed. A point is the median of a stretch of windows.

    It counts by the alarm's age, so that no jump of the clock bends it.
    """

    def __init__(self, series: Series | None = None) -> None:
        self.series = {key: tuple(points) for key, points in (series or {}).items() if points}
        self._waiting: dict[str, list[float]] = {}
        self._progress = _worst(self.series)

    @property
    def last_age_s(self) -> float:
        return max((points[-1][0] for points in self.series.values()), default=0.0)

    def progress(self, age_s: float) -> Progress:
        return replace(self._progress, age_s=age_s)

    def add(self, hearings: Iterable[Hearing], age_s: float) -> None:
        """Take in what the sensors said of one window."""
        for hearing in (each for each in hearings if each.verdict.state.flagged):
            speed = round(math.log(hearing.verdict.rpm or 1, _SPEED_STEP))
            finding = next(iter(hearing.findings), None)
            # Lines add to a level, so a fault's windows with and without them are kept apart.
            name = (
                f"{finding.fault or 'impacts'}{' lines' * bool(finding.lines)}" if finding else ""
            )
            level_db = finding_level_db(finding, hearing.octaves)
            if finding is None and hearing.verdict.iso_zone in ("C", "D"):
                name, level_db = "velocity", 20 * math.log10(hearing.verdict.velocity_mm_s or 1)
            elif finding is None and hearing.verdict.health_db is not None:
                name, level_db = "departure", float(hearing.verdict.health_db)
            if math.isfinite(level_db):
                self._waiting.setdefault(f"{hearing.array}/{name}/{speed}", []).append(level_db)
        if age_s - self.last_age_s >= min(max(age_s / 24, _FASTEST_S), _SLOWEST_S):
            self._close(age_s)

    def forget_departures(self) -> None:
        """Levels over another baseline do not belong on one line."""
        self.series = {k: points for k, points in self.series.items() if "/departure/" not in k}
        self._waiting, self._progress = {}, _worst(self.series)

    def _close(self, age_s: float) -> None:
        ready = {key: levels for key, levels in self._waiting.items() if len(levels) > 2}
        for key, levels in ready.items():
            del self._waiting[key]
            points = (*self.series.pop(key, ()), (float(round(age_s)), round(median(levels), 1)))
            if len(points) > _MOST_POINTS:
                points = _thinned(points)
            self.series[key] = points
        if ready:
            self.series = dict(list(self.series.items())[-_MOST_SERIES:])
            self._progress = _worst(self.series)


def _thinned(points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    """Without the point that is most crowded for how long ago it was."""
    ages = [age_s for age_s, _ in points]
    n = min(
        range(1, len(ages) - 1), key=lambda n: (ages[n + 1] - ages[n - 1]) / (ages[-1] - ages[n])
    )
    return points[:n] + points[n + 1 :]


def _worst(series: Series) -> Progress:
    """Among the series that are still being heard."""
    last_s = max((points[-1][0] for points in series.values()), default=0.0)
    found = [progress_of(p, since=0) for p in series.values() if p[-1][0] > last_s - DAY_S]
    return max(
        found,
        key=lambda each: (_WEIGHT[each.course], each.db_per_day or 0),
        default=Progress(Course.NEW, 0.0),
    )
