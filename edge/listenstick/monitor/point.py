"""All that the monitor holds about one bearing: what each array said, its alarm and its trend."""

import math
from collections.abc import Iterable
from dataclasses import replace
from statistics import median

from listenstick.api import combined
from listenstick.config import Config
from listenstick.monitor import messages
from listenstick.monitor.alarms import AlarmStatus, StateMachine, is_worse
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.events import EventKind, TrendSample
from listenstick.monitor.history.schema import AlarmEvidence, SavedAlarmState, bare
from listenstick.monitor.status import BearingView
from listenstick.monitor.trend import TrendBuffer
from listenstick.results import State, Verdict
from listenstick.sources.blocks import Block
from listenstick.stream import WindowVerdict


class MeasurementPoint:
    def __init__(
        self,
        name: str,
        config: Config,
        clock: MonitorClock,
        saved: SavedAlarmState,
        levels: TrendBuffer,
    ) -> None:
        self.name, self._config, self._clock = name, config, clock
        self.machine = StateMachine(name, config.alarm)
        self.restore(saved)
        self._facts = saved.rpm, saved.orders
        for bearing in (each.resolve() for each in config.bearings if each.name == name):
            known = bearing.orders
            self._facts = (
                bearing.rpm,
                (known.bpfo, known.bpfi, known.bsf, known.ftf) if known else None,
            )
        self.last_alarm, self.shelved_until = saved.last_alarm, saved.shelved_until
        self._since = saved.since if saved.alarm else clock.now()
        self._trend_since = saved.trend_since
        self._levels = levels
        self._latest: dict[str, WindowVerdict] = {}  # by array
        self._told = self.status  # as of the last call to `news`
        self._named = set(self._told.shown.faults[:1])  # the faults that this alarm has named
        self._shelved_here = False
        self._known_s: float | None = None  # the uptime at the last verdict but `unknown`
        self._stretch: list[Verdict] = []
        self._stretch_s = 0.0  # the uptime at which it began
        self._counted_s = 0.0  # its windows' worth, which for snapshots outruns the clock

    @property
    def status(self) -> AlarmStatus:
        return replace(self.machine.status, shelved=self.shelved_until is not None)

    def restore(self, saved: SavedAlarmState) -> None:
        """Take up an earlier run's alarm, unless one as bad stands already."""
        if (alarm := saved.alarm) and is_worse(alarm, self.machine.status.shown):
            self.machine.restore(alarm, acknowledged=saved.acknowledged, latched=saved.latched)

    def view(self) -> BearingView:
        age_s = None if self._known_s is None else self._clock.uptime_s() - self._known_s
        return BearingView(
            self.name, self.status, age_s, self._since, self.shelved_until, self._levels.trend
        )

    def saved(self) -> SavedAlarmState:
        status = self.status
        return SavedAlarmState(
            *self._facts,
            alarm=status.alarm and bare(status.alarm),
            acknowledged=status.acknowledged,
            latched=status.latched,
            since=self._since,
            shelved_until=self.shelved_until,
            last_alarm=self.last_alarm,
            trend_since=self._trend_since,
        )

    def take(self, heard: WindowVerdict) -> bool:
        """Whether this moved the state machine on.

        Arrays share no clock. The first that hears sets the pace, and each of its windows is
        combined with the latest of the others, so two arrays do not make one blow count twice.
        """
        self._latest[heard.array] = heard
        hearing = [name for name, each in sorted(self._latest.items()) if each.window]
        if heard.window and heard.array != hearing[0]:
            return False
        parts = {name: each.verdict for name, each in self._latest.items()}
        verdict, seconds = combined(self._config, parts), heard.seconds
        if not heard.window:
            if hearing and verdict.state is not State.UNKNOWN:
                return False
            seconds /= len(parts)
        self.machine.update(verdict, seconds, parts.values())
        if verdict.state is not State.UNKNOWN:
            self._known_s = self._clock.uptime_s()
        if verdict.state.measured:
            self._stretch.append(bare(verdict))
            self._counted_s += seconds
        return True

    def news(self) -> tuple[EventKind, str] | None:
        """What has changed since the last call, if it belongs in the history."""
        before, now = self._told, self.status
        self._told, shown = now, now.shown
        # Two faults can swap places with every window, so each is news only once.
        renamed = not self._named.issuperset(shown.faults[:1])
        self._named = self._named.union(shown.faults[:1]) if shown.state.flagged else set()
        if shown.state is not before.shown.state:
            self._since = self._clock.now()
        if is_worse(shown, before.shown):
            return EventKind.RAISED, shown.reason
        if before.shown.state.flagged and not shown.state.flagged:
            return EventKind.CLEARED, messages.alarm_ended(shown)
        if shown.state.flagged and (renamed or shown.state is not before.shown.state):
            return EventKind.CHANGED, shown.reason
        if (shown.state, now.latched) != (before.shown.state, before.latched):
            return EventKind.STATE, shown.reason
        return None

    def evidence(self) -> AlarmEvidence:
        """The window that speaks most for the alarm."""
        heard = max(self._latest.values(), key=lambda each: each.verdict.state.severity)
        clip = None
        if (window := heard.window) and (
            size := round(self._config.history.clip_s * window.rate_hz)
        ):
            clip = Block(window.samples[:, -size:].copy(), window.rate_hz)
        return AlarmEvidence(clip, self.status.shown.spectrum)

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
        measurement = _typical(stretch, self._clock.now(), self.status.shown.state)
        self._levels.add([measurement])
        return measurement

    def restart_trend(self) -> None:
        """TrendBuffer over another baseline, or of another bearing, do not belong on one line."""
        self._trend_since = max(self._clock.now(), self._levels.last_time) + 1e-3
        self._levels, self._stretch = TrendBuffer(), []

    def shelve(self, seconds: float) -> None:
        self.shelved_until, self._shelved_here = self._clock.now() + seconds, True

    def follow(self, seconds: float) -> None:
        """The clock has jumped so far. What this run stamped moves with it."""
        began = self._clock.began - seconds

        def moved(time: float) -> float:
            return time + seconds if time >= began else time

        self._since = self._since and moved(self._since)
        self._trend_since = moved(self._trend_since)
        self._levels.move(seconds, after=began)
        # A shelf from an earlier run was set by a better clock, but no jump may lengthen it.
        if self.shelved_until and (self._shelved_here or seconds < 0):
            self.shelved_until += seconds


def _typical(stretch: list[Verdict], time: float, state: State) -> TrendSample:
    def middle(values: Iterable[float | None], digits: int) -> float | None:
        known = [float(value) for value in values if value is not None and math.isfinite(value)]
        return round(median(known), digits) if known else None

    health_db = middle((each.health_db for each in stretch), 2)
    levelled = [each for each in stretch if each.health_db is not None] or stretch
    nearest = min(levelled, key=lambda each: abs((each.health_db or 0) - (health_db or 0)))
    scores = {
        label: score
        for label in stretch[-1].scores
        if (score := middle((each.scores.get(label) for each in stretch), 3)) is not None
    }
    rpm = middle((each.rpm for each in stretch), 1)
    return TrendSample(time, nearest.bearing, state, rpm, health_db, nearest.changes, scores)
