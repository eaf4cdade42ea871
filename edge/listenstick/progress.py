"""Whether a fault is new, growing or steady, from its level over time. It foretells nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

DAY_S = 86_400
OVERDUE_DAYS = 45.0  # after which good news is too old: a monthly round, and a fortnight more
# Twice the power. Less than this is within what a change of load or of lubrication does.
GROWTH_DB = 3.0
DOUBLED_DB = 6.0  # twice the amplitude, which is what an analyst means by a doubling
_STEADY_AFTER_S = 7 * DAY_S  # a whole round of shifts and weekends
_LOOK_BACK_S = 45 * DAY_S
_SHORTEST_S = 240.0
_USUAL_HIGH = 90  # the percentile of earlier levels that a daily round of loads reaches


class Course(StrEnum):
    NEW = auto()  # not followed for long enough to call it steady
    GROWING = auto()
    STEADY = auto()  # or falling, which is no sign of health: a spall wears smooth


@dataclass(frozen=True)
class Progress:
    course: Course
    age_s: float  # since the fault was first heard
    rise_db: float = 0.0  # over the last `span_s`
    span_s: float = 0.0
    highest_db: float = 0.0  # over the first level

    @property
    def doubling_s(self) -> float | None:
        """At the pace of its latest growth."""
        growing = self.course is Course.GROWING and self.span_s and self.rise_db > 0
        return self.span_s * DOUBLED_DB / self.rise_db if growing else None

    @property
    def db_per_day(self) -> float | None:
        return self.rise_db * DAY_S / self.span_s if self.span_s else None


def progress_of(points: Sequence[tuple[float, float]], *, since: float | None = None) -> Progress:
    """Of one or more (time in seconds, level in dB), a minute or months apart.

    `since` is when the fault was first heard, if not at the first point. It is growing if it now
    stands 3 dB over its typical level at some time in the last 45 days, or at either of the two
    points before, and clearly over the highs that it reached until then. The latest such time
    gives the rate.
    """
    times, levels = np.array(sorted(points), dtype=float).T
    age_s = max(float(times[-1] - (times[0] if since is None else since)), 0.0)
    back_s = times[-1] - times
    recent = back_s <= max(_LOOK_BACK_S, back_s[-3:][0])
    back_s, levels = back_s[recent], levels[recent]
    latest = back_s[-3:] <= back_s[0] / 16  # where points are dense, one odd one is outvoted
    now_s, now_db = np.median(back_s[-3:][latest]), np.median(levels[-3:][latest])

    whole, growth = Progress(Course.NEW, age_s), None
    until_s = back_s[0]
    while until_s >= _SHORTEST_S:  # each stretch is half as long ago as the last
        older = back_s > until_s / 2
        if (stretch := older & (back_s <= until_s)).any():
            rise_db = float(now_db - np.median(levels[stretch]))
            span_s = float(np.median(back_s[stretch]) - now_s)
            over_highs_db = now_db - np.percentile(levels[older], _USUAL_HIGH)
            if rise_db >= GROWTH_DB and over_highs_db >= GROWTH_DB / 2 and span_s > 0:
                growth = Progress(Course.GROWING, age_s, rise_db, span_s)
            if until_s == back_s[0]:
                steady = min(back_s[0], age_s) >= _STEADY_AFTER_S
                whole = Progress(Course.STEADY if steady else Course.NEW, age_s, rise_db, span_s)
        until_s /= 2
    return growth or whole
