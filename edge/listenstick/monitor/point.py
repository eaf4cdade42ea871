"""All that the monitor holds about one bearing: what each array said, its alarm and its trend."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from listenstick.api import combined
from listenstick.config import Config
from listenstick.diagnosis.exemptions import Exemption
from listenstick.follow.alarm import Alarm, AlarmStatus, is_worse
from listenstick.follow.hearing import Hearing, median_of_known
from listenstick.follow.persistence import in_seconds
from listenstick.messages import with_progress
from listenstick.monitor import messages
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.events import EventKind, TrendSample
from listenstick.monitor.history.evidence import AlarmEvidence
from listenstick.monitor.history.forms import SavedAlarmState, bare, bare_alarm
from listenstick.monitor.history.routine import LastRoutine
from listenstick.monitor.present import Examined, examined
from listenstick.monitor.routine import Due, RoutineSchedule
from listenstick.monitor.status import BearingView
from listenstick.monitor.trend import TrendBuffer
from listenstick.progress import DAY_S, Course, Progress
from listenstick.results import Cause, State, Verdict
from listenstick.sources.blocks import Block
from listenstick.stream import WindowVerdict

_LATE_S = 5.0  # over two windows' length, which is what one break in the sound can cost


@dataclass(frozen=True)
class _Latest:
    """One sensor's last word."""

    hearing: Hearing
    examined: Examined | None
    stale_at_s: float  # an uptime


class MeasurementPoint:
    def __init__(self, name: str, config: Config, clock: MonitorClock) -> None:
        self.name, self._config, self._clock = name, config, clock
        self.alarm = Alarm(name, in_seconds(config.alarm))
        self.alarms_lost = False  # an earlier one may have been, so nothing is `ok`
        self._facts: tuple[float | None, tuple[float, float, float, float] | None] | None = None
        for bearing in (each.resolve() for each in config.bearings if each.name == name):
            known = bearing.orders
            self._facts = (
                bearing.rpm,
                (known.bpfo, known.bpfi, known.bsf, known.ftf) if known else None,
            )
        self.last_alarm: int | None = None
        self.shelved_until: float | None = None
        self.exemptions: tuple[Exemption, ...] = ()
        self._teachable: tuple[Exemption, ...] = ()
        self._trend_since, self._trend = 0.0, TrendBuffer()
        self._routine = RoutineSchedule()
        self._since = clock.now()
        self._shelved_here = False
        self._latest: dict[str, _Latest] = {}  # by array
        self._known_s: float | None = None  # the uptime at the last verdict but `unknown`
        self._stretch: list[Verdict] = []
        self._stretch_s = 0.0  # the uptime at which it began
        self._counted_s = 0.0  # its windows' worth, which for snapshots outruns the clock
        self._told = self._status()  # as of the last call to `news`
        self._named: set[str] = set()  # what this alarm had named by then
        self._growth_told_s = -math.inf  # an uptime
        self.graver = False  # the last news was a new or worse alarm, a new part or more urgency

    @property
    def status(self) -> AlarmStatus:
        status = replace(self._status(), shelved=self.shelved_until is not None)
        if progress := self._progress():
            status = replace(status, shown=with_progress(status.shown, progress))
        return status

    def restore(self, saved: SavedAlarmState) -> None:
        """Take up an earlier run's shelf and teaching, and its alarm unless a worse one stands."""
        saved = saved.as_of(self._clock.now())
        self._facts = self._facts or (saved.rpm, saved.orders)
        self.shelved_until = self.shelved_until or saved.shelved_until
        self.exemptions = saved.exemptions + self.exemptions
        if not self.last_alarm:
            self.last_alarm, self._teachable = saved.last_alarm, saved.teachable
        if not (standing := saved.standing_for(self.name)):
            return
        if is_worse(standing.verdict, self.alarm.status.shown):
            self.alarm.restore(standing)
            if self._facts != (saved.rpm, saved.orders):  # a mistyped one makes a fault seem gone
                self.alarm.hold()
            self.last_alarm, self._teachable = saved.last_alarm, saved.teachable
        self._since = saved.since or self._since
        # It began then, and is no news now.
        self._told, self._named = self._status(), set(self.alarm.named)
        self._growth_told_s = self._clock.uptime_s() if self._growing() else -math.inf

    def restore_trend(self, saved: SavedAlarmState, trend: TrendBuffer, last: LastRoutine) -> None:
        self._trend_since, self._trend = min(saved.trend_since, self._clock.now() + 1e-3), trend
        self._routine.restore(last, since=saved.trend_since)

    @property
    def examined(self) -> Examined | None:
        """The latest window of the sensor that says most. Any thread may ask."""
        return max(self._windows(), key=lambda each: each.verdict.precedence, default=None)

    def _windows(self) -> list[Examined]:
        return [each.examined for _, each in sorted(self._latest.copy().items()) if each.examined]

    @property
    def verdict_age_s(self) -> float | None:
        """Of the last verdict other than `unknown`, if this run has had one."""
        return None if self._known_s is None else self._clock.uptime_s() - self._known_s

    def view(self) -> BearingView:
        return BearingView(
            self.name,
            self.status,
            self.verdict_age_s,
            self._since,
            self.shelved_until,
            self._trend.trend,
            progress=self._progress(),
            exemptions=self.exemptions,
        )

    def saved(self) -> SavedAlarmState:
        standing = self.alarm.saved()
        return SavedAlarmState(
            *(self._facts or (None, None)),
            standing=standing and bare_alarm(standing),
            since=self._since,
            shelved_until=self.shelved_until,
            last_alarm=self.last_alarm,
            trend_since=self._trend_since,
            saved_at=self._clock.now(),
            teachable=self._teachable,
            exemptions=self.exemptions,
        )

    def take(self, heard: WindowVerdict) -> bool:
        """Whether this moved the state machine on.

        Arrays share no clock. The first that hears sets the pace, and each of its windows is
        combined with the latest of the others, so two arrays do not make one blow count twice.
        """
        self._latest[heard.array] = self._as_latest(heard)
        hearing = [name for name, each in sorted(self._latest.items()) if each.examined]
        if heard.window and heard.array != hearing[0]:
            return False
        hearings = [each.hearing for each in self._latest.values()]
        verdict = combined(self._config, {each.array: each.verdict for each in hearings})
        seconds = heard.seconds
        if not heard.window:
            if hearing and verdict.state is not State.UNKNOWN:
                return False
            seconds /= len(hearings)
        before = self.alarm.status
        status = self.alarm.update(verdict, seconds, hearings, age_s=self._age_s())
        if verdict.state is not State.UNKNOWN:
            self._known_s = self._clock.uptime_s()
        if verdict.state.measured or (verdict.velocity_mm_s and verdict.state is State.UNKNOWN):
            self._stretch.append(replace(bare(verdict), sound=verdict.sound))
            self._counted_s += seconds
        if status.alarm and not before.alarm:
            self._since, self._teachable = self._clock.now(), ()
        if status.alarm and verdict.state.flagged and verdict.faults[:1] == status.alarm.faults[:1]:
            self._teachable = tuple(self.alarm.exemptions()) or self._teachable
        elif not status.alarm and verdict.cause is Cause.UNDER_FALSE_ALARM and self.exemptions:
            self.last_alarm = self.exemptions[-1].alarm_id
            self._teachable = tuple(self.alarm.exemptions())
        elif status.shown.state is State.OK and self._was_marked_false():
            self.last_alarm, self._teachable = None, ()  # the doubt has passed
        return True

    def _was_marked_false(self) -> bool:
        return any(each.alarm_id == self.last_alarm for each in self.exemptions)

    def overdue(self) -> list[WindowVerdict]:
        """An `unknown` in the stead of each sensor whose next window should have come by now."""
        return [
            WindowVerdict(
                name, Verdict(self.name, State.UNKNOWN, messages.STALE, cause=Cause.STALE), 0
            )
            for name, each in self._latest.items()
            if self._clock.uptime_s() > each.stale_at_s
        ]

    def news(self) -> tuple[EventKind, str] | None:
        """What has changed since the last call, if it belongs in the history."""
        before, now = self._told, self._status()
        self._told, shown = now, now.shown
        renamed, self._named = not self._named >= self.alarm.named, set(self.alarm.named)
        sooner = shown.urgency is not before.shown.urgency  # it never falls while an alarm stands
        self.graver = bool(now.alarm) and (is_worse(shown, before.shown) or renamed or sooner)
        if not now.alarm and shown.state is not before.shown.state:
            self._since, self._growth_told_s = self._clock.now(), -math.inf
        if is_worse(shown, before.shown):
            return EventKind.RAISED, shown.reason
        if before.alarm and not now.alarm:
            return EventKind.CLEARED, messages.alarm_ended(shown)
        if now.alarm and (renamed or shown.state is not before.shown.state):
            return EventKind.CHANGED, shown.reason
        if now.alarm and sooner:
            self._growth_told_s = self._clock.uptime_s()
            return EventKind.CHANGED, self.status.shown.reason
        if (shown.state, now.latched) != (before.shown.state, before.latched):
            return EventKind.STATE, shown.reason
        if self._growing() and self._clock.uptime_s() - self._growth_told_s > DAY_S:
            self._growth_told_s = self._clock.uptime_s()
            return EventKind.CHANGED, self.status.shown.reason
        return None

    def evidence(self) -> AlarmEvidence:
        """The window that speaks most for the alarm."""
        latest = max(self._latest.values(), key=lambda each: each.hearing.verdict.state.severity)
        clip = None
        window = latest.examined.window if latest.examined else None
        if window and (size := round(self._config.history.clip_s * window.rate_hz)):
            clip = Block(window.samples[:, -size:].copy(), window.rate_hz)
        return AlarmEvidence(clip, self.alarm.status.shown.spectrum)

    def measurement(self, *, last: bool = False) -> TrendSample | None:
        """One for each stretch in which something was measured."""
        uptime_s = self._clock.uptime_s()
        length_s = max(uptime_s - self._stretch_s, self._counted_s)
        if length_s < self._config.history.measure_every_s and not last:
            return None
        self._counted_s = 0.0
        stretch, self._stretch, self._stretch_s = self._stretch, [], uptime_s
        if not stretch:
            return None
        measurement = _typical(stretch, self._clock.now(), self._status().shown)
        self._trend.add([measurement])
        return measurement

    def routine_due(self, seconds: float) -> Due | None:
        """To be asked whenever `take` has moved on, by so much sound."""
        # Always the same sensor's while it works, or the spectra could not be compared.
        window = next((each for each in self._windows() if each.usable), None)
        return self._routine.due(window, seconds, self._clock.now())

    def restart_trend(self) -> None:
        """Levels over another baseline, or of another bearing, do not belong on one line."""
        self._trend_since = max(self._clock.now(), self._trend.last_time) + 1e-3
        self._trend, self._stretch = TrendBuffer(), []
        self._routine.start_afresh()
        self.alarm.severity.forget_health()
        self.exemptions, self._teachable = map(
            _without_departure, (self.exemptions, self._teachable)
        )

    def shelve(self, seconds: float) -> None:
        self.shelved_until, self._shelved_here = self._clock.now() + seconds, True

    def mark_false(self) -> tuple[Exemption, ...]:
        """End the alarm if it stands. Returns what that has taught."""
        taught = tuple(replace(each, alarm_id=self.last_alarm) for each in self._teachable)
        self.exemptions += taught
        self.last_alarm, self._teachable = None, ()
        if self.alarm.status.alarm:
            self._start_afresh(messages.AFTER_FALSE_ALARM)
        return taught

    def replace_bearing(self) -> None:
        self._start_afresh(messages.AFTER_REPLACEMENT)
        self.last_alarm = self.shelved_until = None
        self.exemptions = self._teachable = ()
        self.restart_trend()

    def follow(self, seconds: float) -> None:
        """The clock has jumped so far. What this run stamped moves with it."""
        began, now = self._clock.began - seconds, self._clock.now()

        def moved(time: float) -> float:
            return time + seconds if time >= began else time

        self._since = moved(self._since)
        if self._since > now:  # an earlier run's clock was wrong too
            self._since += seconds
        self._since = min(self._since, now - self.alarm.severity.last_age_s)
        self._trend_since = moved(self._trend_since)
        self._trend.move(seconds, after=began)
        self._routine.last_time = self._routine.last_time and moved(self._routine.last_time)
        # A shelf from an earlier run was set by a better clock, but no jump may lengthen it.
        if self.shelved_until and (self._shelved_here or seconds < 0):
            self.shelved_until += seconds

    def _start_afresh(self, reason: str) -> None:
        self.alarm.reset(reason)
        self._latest = {name: each for name, each in self._latest.items() if not each.examined}

    def _as_latest(self, heard: WindowVerdict) -> _Latest:
        if not (window := heard.window):
            return _Latest(Hearing(heard.array, heard.verdict), None, math.inf)
        length_s = max(window.samples.shape[-1] / window.rate_hz, heard.seconds)
        stale_at_s = self._clock.uptime_s() + 2 * length_s + _LATE_S
        return _Latest(Hearing(heard.array, heard.verdict), examined(heard, window), stale_at_s)

    def _progress(self) -> Progress | None:
        if not self.alarm.status.alarm:
            return None
        return self.alarm.severity.progress(self._age_s())

    def _age_s(self) -> float:
        return self._clock.now() - self._since

    def _status(self) -> AlarmStatus:
        status = self.alarm.status
        if self.alarms_lost and status.shown.state is State.OK:
            withheld = messages.ok_withheld(status.shown)
            return replace(status, shown=withheld, heard=withheld)
        return status

    def _growing(self) -> bool:
        progress = self._progress()
        return progress is not None and progress.course is Course.GROWING


def _without_departure(exemptions: Iterable[Exemption]) -> tuple[Exemption, ...]:
    return tuple(replace(each, health_db=None) for each in exemptions if each.level_db is not None)


def _typical(stretch: list[Verdict], time: float, shown: Verdict) -> TrendSample:
    health_db = median_of_known((each.health_db for each in stretch), 2)
    levelled = [each for each in stretch if each.health_db is not None] or stretch
    nearest = min(levelled, key=lambda each: abs((each.health_db or 0) - (health_db or 0)))
    scores = {
        label: score
        for label in stretch[-1].scores
        if (score := median_of_known((each.scores.get(label) for each in stretch), 3)) is not None
    }
    rpm = median_of_known((each.rpm for each in stretch), 1)
    mm_s = median_of_known((each.velocity_mm_s for each in stretch), 3)
    level_db = median_of_known((each.sound.level_db for each in stretch), 1)
    return TrendSample(
        time,
        nearest.bearing,
        shown.state,
        rpm,
        health_db,
        nearest.changes,
        scores,
        mm_s,
        level_db,
        shown.urgency,
    )
