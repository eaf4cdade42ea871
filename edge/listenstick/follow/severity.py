"""One alarm's level since it began, and how soon to act on it. It foretells nothing.

The level is a rise, in dB: that of the impacts' power, the whole sound, the health index or the
velocity, whichever has risen most. Lines sink into the noise as damage spreads, so the impacts keep
the level that they last had, and the urgency follows the highest level so far.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from listenstick.diagnosis.measure.levels import Octaves
from listenstick.diagnosis.measure.swing import Swings
from listenstick.follow.gauge import HEALTH, IMPACTS, SWING, VELOCITY, Gauge, Measures
from listenstick.follow.hearing import Hearing
from listenstick.follow.persistence import Persistence
from listenstick.progress import DAY_S, DOUBLED_DB, GROWTH_DB, Course, Progress, progress_of
from listenstick.results import State, Urgency, Verdict

# The rise that makes an alarm urgent: the amplitude nearly tripled, or for a warning quadrupled.
_URGENT_DB = {State.DAMAGE: 9.0, State.WARNING: 12.0}
_QUICK_S = 7 * DAY_S  # damage that doubles within this may not wait for a scheduled stop
# The most that impacts may have risen, for each dB of their swing: larger ones keep poorer time.
_OVER_SWING = 1.5

_MOST_POINTS = 120
_MOST_MEASURES = 32
_FASTEST_S, _SLOWEST_S = 60.0, 3600.0  # between the points that are kept

Points = tuple[tuple[float, float], ...]  # the alarm's age in seconds, and its level


@dataclass(frozen=True)
class SavedSeverity:
    """Little enough to be stored with the alarm."""

    urgency: Urgency = Urgency.WATCH
    points: Points = ()
    measures: Measures = field(default_factory=dict)
    octaves: Mapping[str, Octaves] = field(default_factory=dict)  # the first, by sensor and speed
    swings: Mapping[str, Swings] = field(default_factory=dict)  # likewise
    bands_db: Mapping[str, float] = field(default_factory=dict)  # likewise

    def progress(self, age_s: float) -> Progress:
        if not self.points:
            return Progress(Course.NEW, age_s)
        found = progress_of(self.points, since=0)
        highest_db = max(db for _, db in self.points)
        grown = self.urgency is Urgency.URGENT and highest_db >= DOUBLED_DB
        if grown and found.course is not Course.GROWING:
            # It has grown, and a pause is no reason to call it steady.
            span_s = next(age for age, db in self.points if db == highest_db) - self.points[0][0]
            found = Progress(Course.GROWING, age_s, highest_db - self.points[0][1], span_s)
        return replace(found, age_s=age_s, highest_db=highest_db)


class Severity:
    """It counts by the alarm's age, so that no jump of a clock bends it."""

    def __init__(self, persistence: Persistence, saved: SavedSeverity | None = None) -> None:
        saved = saved or SavedSeverity()
        self._persistence, self.urgency, self._points = persistence, saved.urgency, saved.points
        self._measures = dict(saved.measures)
        self._level_db = saved.points[-1][1] if saved.points else 0.0
        self._readings: dict[str, deque[tuple[float, float]]] = {}  # sound heard so far, and dB
        self._heard = 0.0
        self.gauge = Gauge(saved.octaves, saved.swings, saved.bands_db, by_hand=persistence.by_hand)
        self._progress = saved.progress(0.0)
        # The latest sound stood over the level, or was the first at its speed. It may be growth.
        self.unconfirmed = False

    @property
    def saved(self) -> SavedSeverity:
        gauge = self.gauge
        firsts = dict(gauge.first_octaves), dict(gauge.first_swings), dict(gauge.first_bands_db)
        return SavedSeverity(self.urgency, self._points, dict(self._measures), *firsts)

    @property
    def last_age_s(self) -> float:
        return self._points[-1][0] if self._points else 0.0

    def progress(self, age_s: float) -> Progress:
        return replace(self._progress, age_s=age_s)

    def begin(self, flagged: Sequence[Hearing]) -> None:
        """Start from the windows that raised the alarm."""
        readings: dict[str, list[float]] = {}
        for hearing in flagged:
            for name, db in self.gauge.read(hearing, self._measures).items():
                readings.setdefault(name, []).append(db)
        self._measures = {name: (median(each), 0.0) for name, each in readings.items()}
        self._points = ((0.0, 0.0),) if readings else ()

    def add(self, flagged: Sequence[Hearing], length: float, age_s: float | None) -> None:
        """Take in one window of each sensor, or one visit. With no `age_s`, only heights count."""
        self._heard += length
        self.unconfirmed = False
        places = tuple(self._follow(hearing, length) for hearing in flagged)
        if not (levels_db := [db for place in places for db in self._levels_db(place)]):
            return
        self._level_db = max(levels_db)
        self._measures = dict(list(self._measures.items())[-_MOST_MEASURES:])
        if age_s is None:  # steps that are too long for any rise to count as quick
            self._keep(self.last_age_s + 2 * _QUICK_S)
        elif age_s - self.last_age_s >= min(max(age_s / 24, _FASTEST_S), _SLOWEST_S):
            self._keep(age_s)

    def judge(self, alarm: Verdict, age_s: float | None) -> bool:
        """Whether the urgency rises, with the alarm as it now is."""
        now_s = self.last_age_s if age_s is None else age_s
        lately_db = [db for age, db in self._points if age > now_s - _QUICK_S]
        # No level counts as lower than the first, or each pause in the load would seem a leap.
        quick = self._level_db - max(min(lately_db, default=math.inf), 0) >= DOUBLED_DB
        highest_db = max(self._level_db, self._progress.highest_db)
        # Once it has surely grown, what was taken for a phone's gain may be growth too.
        gain_db = max(self.gauge.gain_db, 0) * (highest_db >= GROWTH_DB)
        urgency = alarm.least_urgency
        if highest_db >= _URGENT_DB[alarm.state] or (quick and alarm.state is State.DAMAGE):
            urgency = Urgency.URGENT
        elif highest_db + gain_db >= DOUBLED_DB and urgency is Urgency.WATCH:
            urgency = Urgency.PLAN
        if urgency.rank <= self.urgency.rank:
            return False
        self.urgency = urgency
        if self._points and age_s is not None and age_s > self.last_age_s:
            self._keep(age_s)
        self._progress = self.saved.progress(0.0)
        return True

    def forget_health(self) -> None:
        """Readings over another baseline start afresh, from the level that the alarm has."""
        self._measures = {k: v for k, v in self._measures.items() if not k.endswith(HEALTH)}
        self._readings = {}

    def _levels_db(self, place: str) -> list[float]:
        """Noise in another band leaves the lines tall, and passes for growth but for the swing."""
        levels_db = {name: db for name, (_, db) in self._measures.items() if name.startswith(place)}
        if (impacts := place + IMPACTS) in levels_db:
            most_db = _OVER_SWING * max(levels_db.pop(place + SWING, math.inf), 0.0)
            levels_db[impacts] = min(levels_db[impacts], most_db)
        return list(levels_db.values())

    def _follow(self, hearing: Hearing, length: float) -> str:
        """Each measure counts by its lowest reading over a stretch, which no passer-by moves."""
        persistence, sound = self._persistence, hearing.verdict.sound
        found, place = self.gauge.read(hearing, self._measures), self.gauge.place(hearing)
        impacts, swing, known = place + IMPACTS, place + SWING, self._measures
        # Unless the impacts have grown, one visit cannot tell spread damage from another's noise.
        flat = swing in known and found.get(swing, -math.inf) < known[swing][0] + GROWTH_DB
        visits = 1 + (flat or impacts in known.keys() - found.keys())
        self.unconfirmed |= self.gauge.held_back or not found.keys() & known.keys()
        if hearing.findings and swing not in found:  # nothing else follows them in any noise
            self.unconfirmed |= swing in known or impacts not in found
        for name, db in found.items():
            start_db, level_db = self._measures.pop(name, (db - self._level_db, self._level_db))
            own = name.endswith((IMPACTS, VELOCITY))
            own |= name == swing and (impacts in found or "impacts" not in sound.anyones)
            stretch = max(persistence.warning, persistence.windows * length)
            stretch = stretch if own else max(stretch, persistence.wait(sound), visits * length)
            stretch = min(stretch, 2 * length) if sound.snapshot else stretch
            readings = self._readings.setdefault(
                name, deque([(self._heard - length, start_db + level_db)])
            )
            readings.append((self._heard, db))
            while len(readings) > 1 and readings[0][0] <= self._heard - stretch:
                readings.popleft()
            self._measures[name] = start_db, round(min(db for _, db in readings) - start_db, 1)
            self.unconfirmed |= db >= min(db for _, db in readings) + GROWTH_DB
        self._readings = {k: v for k, v in self._readings.items() if k in self._measures}
        return place

    def _keep(self, age_s: float) -> None:
        points = (*self._points, (float(round(age_s)), self._level_db))
        self._points = _thinned(points) if len(points) > _MOST_POINTS else points
        self._progress = self.saved.progress(0.0)


def _thinned(points: Points) -> Points:
    """Without the point that is most crowded for how long ago it was."""
    ages = [age_s for age_s, _ in points]
    n = min(
        range(1, len(ages) - 1),
        key=lambda n: (ages[n + 1] - ages[n - 1]) / (ages[-1] - ages[n] + 1),
    )
    return points[:n] + points[n + 1 :]
