"""Turns verdicts and commands into events, records them, and only then shows them.

Live sound, a replay, the demo and a command to a stopped monitor all go through here, from one
thread.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from listenstick.config import Config
from listenstick.diagnosis.pipeline import Pipeline
from listenstick.errors import InputError
from listenstick.monitor import messages
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.commands import Command, acknowledges_all, carry_out, meant
from listenstick.monitor.events import Event, EventKind, as_text, same_name
from listenstick.monitor.history.evidence import AlarmEvidence
from listenstick.monitor.history.forms import bare
from listenstick.monitor.history.reading import Past
from listenstick.monitor.history.recorder import Recorder
from listenstick.monitor.history.routine import LastRoutine
from listenstick.monitor.history.schema import ALARMS_LOST, NOTICES
from listenstick.monitor.history.writing import Batch
from listenstick.monitor.learning import BaselineState, BaselineStatus, Learning
from listenstick.monitor.notices import Notices
from listenstick.monitor.point import MeasurementPoint
from listenstick.monitor.present import Examined
from listenstick.monitor.routine import RoutineSpectra
from listenstick.monitor.spectra import SpectrumDates
from listenstick.monitor.status import (
    RECENT_ALARMS,
    ArrayHealth,
    BearingView,
    Instrument,
    Outbox,
    Snapshot,
    StatusStore,
    WindowReport,
)
from listenstick.monitor.trend import TrendBuffer
from listenstick.results import Verdict
from listenstick.stream import WindowVerdict

WRITE_EVERY_S = 300.0  # for all but alarms, which are written at once


class Monitor:
    def __init__(
        self,
        config: Config,
        bearings: Iterable[str],
        clock: MonitorClock,
        recorder: Recorder | None,
        *,
        stale_s: float = math.inf,
        replay: bool = False,
    ) -> None:
        self._config, self.clock, self._recorder = config, clock, recorder
        self._replay, self._spectra = replay, SpectrumDates(clock)
        self._past = past = recorder.past if recorder else Past()
        if replay and past.facts.get("sound") == "live":
            raise InputError(
                "that state folder holds a live monitor's history, whose alarms a recording must "
                "not raise or clear; give the replay another --state-dir"
            )
        clock.not_before(past.last_time)
        self._bearings = {name: self._new_point(name) for name in bearings}
        self._listened_to = set(self._bearings)
        self._take_over(past)
        self._outboxes: dict[str, Outbox] = {}
        self._delivered: dict[str, int] = {}  # by outbox, the id of the last event
        self._unread = bool(recorder and recorder.unread)
        self._notices = Notices(config.notify, clock, self._save_notices, replay=replay)
        if not self._unread:
            self._notices.take_over(past)
        self._write_now = False
        self._last_id, self._written_s = past.last_id, 0.0
        self._alarms = deque(past.alarms, maxlen=RECENT_ALARMS)
        self._unposted: list[Event] = []
        self._problems: tuple[str, ...] = ()
        self._baselines = past.facts.get("baselines")
        self.learning = Learning(config.arrays, recorder.folder if recorder else None)
        self.routine = RoutineSpectra(clock)
        self.model = ""
        self.arrays: tuple[ArrayHealth, ...] = ()
        if clock.confirmed:
            self._record(lambda batch: setattr(batch, "run", None))
        self.store = StatusStore(
            self._snapshot(),
            stale_s=stale_s,
            open_outbox=self._open_outbox,
            open_notices=self._notices.outbox,
        )

    def start(self) -> None:
        """Begin a run. Writing at once shows whether the disk works."""
        self.note(messages.started(self.model, replay=self._replay))
        self._remember("machine", self._config.machine)
        self._remember("sound", "replay" if self._replay else "live")
        self._notices.start()
        self._write(wait=True)

    def finish(self) -> list[Event]:
        self._restore_late()
        for point in self._bearings.values():
            self._measure(point, last=True)
        self._keep_routine_spectra()
        self.note(messages.REPLAY_ENDED if self._replay else messages.STOPPED)
        self._write(wait=False)
        return self.post(self._problems)  # ending mends none

    def use(self, model: str, baselines: str) -> None:
        """Name what the analysers now run on. `baselines` is any digest of those files."""
        self.model = as_text(model)
        self._remember("baselines", baselines)
        if baselines != self._baselines:
            self._baselines = baselines
            for point in self._bearings.values():
                point.restart_trend()

    def brief(self, array: str, pipeline: Pipeline) -> None:
        """Give a sensor's pipeline its learner, and what operators have taught of its sound."""
        alarmed = any(self._bearings[name].alarm.status.alarm for name in self._listened_to)
        self.learning.brief(array, pipeline, alarmed=alarmed or self.alarms_lost)
        pipeline.exemptions = {
            name: [each for each in point.exemptions if each.array == array]
            for name, point in self._bearings.items()
        }

    def take(self, heard: WindowVerdict) -> WindowReport | None:
        """The report, which must not be shown before the next `post`."""
        point = self._bearings[heard.verdict.bearing]
        before = point.status
        if not point.take(heard):
            return None
        self._tell(point)
        if self._recorder and (due := point.routine_due(heard.seconds)):
            self.routine.ask(due)
        return WindowReport.between(before, point.status, self.clock.uptime_s())

    def examined(self, bearing: str) -> Examined | None:
        """Its latest window, while a sensor hears it. Any thread may ask."""
        point = self._bearings.get(bearing)
        return point.examined if point else None

    def expire(self) -> list[WindowReport]:
        """Withdraw each verdict that is too old to show, whatever has held up the next."""
        overdue = [nothing for point in self._bearings.values() for nothing in point.overdue()]
        return [report for report in map(self.take, overdue) if report]

    def obey(self, command: Command) -> list[Event]:
        """Raises an InputError, having changed nothing, if the command cannot be meant."""
        events = []
        of_loss = self.alarms_lost and acknowledges_all(command, self._bearings)
        for point in meant(command, self._bearings, none_will_do=of_loss):
            kind, text = carry_out(command, point)
            events.append(self._log(kind, text, point, by=command.by))
            self._tell(point)
            if point.name not in self._listened_to and not point.status.alarm:
                del self._bearings[point.name]
                self._forget(point.name)
        if of_loss:
            text = messages.with_note(messages.LOSS_ACKNOWLEDGED, command.note)
            events.append(self._log(EventKind.INSTRUMENT, text, by=command.by))
            self._remember(ALARMS_LOST, None)
            self._withhold_ok(alarms_lost=False)
            for point in self._bearings.values():
                self._tell(point)
        if command.action == "replaced":
            self.learning.start_afresh()
            if BaselineStatus.recalled(self._past.facts).state.self_learned:
                for fact, value in BaselineStatus(BaselineState.LEARNING).facts.items():
                    self._remember(fact, value)
        self._write_now = True
        return events

    def hold_alarms(self) -> None:
        for point in self._bearings.values():
            point.alarm.hold()

    def press(self) -> None:
        """The acknowledge button."""
        try:
            self.obey(Command("acknowledge", by="button"))
        except InputError:
            self.note(messages.IDLE_PRESS)

    def note(self, text: str) -> None:
        self._log(EventKind.INSTRUMENT, text)

    def post(self, problems: Iterable[str | None] = ()) -> list[Event]:
        """Show the present, with these problems of the instrument. Returns the new events."""
        self._follow_clock()
        self._restore_late()
        self.expire()
        for text in self.learning.news():
            self.note(text)
        for point in self._bearings.values():
            if point.shelved_until is not None and self.clock.now() >= point.shelved_until:
                point.shelved_until = None
                self._log(EventKind.UNSHELVED, messages.SHELF_OVER, point)
            self._measure(point)
            if point.name in self._listened_to and (unheard := self._notices.unheard(point)):
                self._notices.add(self._log(EventKind.INSTRUMENT, unheard, point, advised=True))
                self._write_now = True
        self._keep_routine_spectra()
        if self._write_now or any(event.kind.of_alarm for event in self._unposted):
            self._write_now = False
            self._write(wait=True)
        elif self.clock.uptime_s() - self._written_s >= WRITE_EVERY_S:
            self._write(wait=False)
        self._note_problems(problems)
        events, self._unposted = self._unposted, []
        self.store.post(self._snapshot(), events)
        return events

    def _tell(self, point: MeasurementPoint) -> None:
        if not (news := point.news()):
            return
        evidence = point.evidence() if news[0] is EventKind.RAISED and self._recorder else None
        event = self._log(*news, point, evidence=evidence)
        if event.kind is EventKind.RAISED:
            point.last_alarm = event.id

    def _log(
        self,
        kind: EventKind,
        text: str,
        point: MeasurementPoint | None = None,
        *,
        by: str = "",
        evidence: AlarmEvidence | None = None,
        advised: bool = False,
    ) -> Event:
        name, verdict = "", None
        if point:
            name, shown = point.name, point.status.shown
            verdict = bare(shown) if kind.of_alarm else Verdict(name, shown.state, "", shown.faults)
            if advised:
                verdict = replace(bare(shown), advice=point.status.heard.advice)
        self._last_id += 1
        now, sure = self.clock.now(), self.clock.confirmed
        event = Event(self._last_id, now, kind, name, as_text(text), verdict, by, sure)
        self._unposted.append(event)
        if kind.of_alarm:
            self._alarms.append(event)
        # No write may hold an event without the state that goes with it, or it would seem damaged.
        saved = {point.name: point.saved()} if point and self._recorder else {}
        self._record(lambda batch: batch.add(event, evidence, saved))
        if point and kind.of_alarm:
            self._notices.consider(event, point)
        return event

    def _measure(self, point: MeasurementPoint, *, last: bool = False) -> None:
        if measurement := point.measurement(last=last):
            self._record(lambda batch: batch.measurements.append(measurement))

    def _keep_routine_spectra(self) -> None:
        if rows := self.routine.made():
            self._record(lambda batch: batch.spectra.extend(rows))
            if self._recorder and any(row.first for row in rows):  # the page compares with it
                self._recorder.flush()

    def _new_point(self, name: str) -> MeasurementPoint:
        return MeasurementPoint(name, self._config, self.clock)

    def _take_over(self, past: Past, *, trends: bool = True) -> None:
        """Give each saved bearing to its point. An alarm that has none gets one of its own."""
        unclaimed = [name for name in self._bearings if name not in past.saved_states]
        for old, saved in past.saved_states.items():
            name = old
            if old not in self._bearings:
                name = next((each for each in unclaimed if same_name(each, old)), old)
                if name != old:
                    unclaimed.remove(name)
                    self._record(partial(Batch.rename, old=old, new=name))
                elif saved.alarm:
                    self._bearings[name] = self._new_point(name)
                    self._bearings[name].alarm.reset(messages.NOT_LISTENED_TO)
                else:
                    self._forget(old)
                    continue
            self._bearings[name].restore(saved)
            if trends:
                trend = past.levels.get(old, TrendBuffer())
                last = past.last_routine.get(old, LastRoutine())
                self._bearings[name].restore_trend(saved, trend, last)
        self._withhold_ok(alarms_lost=bool(past.facts.get(ALARMS_LOST)))

    def _withhold_ok(self, *, alarms_lost: bool) -> None:
        self.alarms_lost = alarms_lost
        for point in self._bearings.values():
            point.alarms_lost = alarms_lost

    def _restore_late(self) -> None:
        """Join this run to a history that could not be read at its start."""
        if not (self._recorder and self._recorder.found_late):
            return
        self._past = past = self._recorder.found_late.popleft()
        self._unread, shift = False, past.last_id  # the file numbers this run's events after those
        self._last_id += shift
        self._unposted = [replace(event, id=event.id + shift) for event in self._unposted]
        shifted = [replace(event, id=event.id + shift) for event in self._alarms]
        self._alarms = deque([*past.alarms, *shifted], maxlen=RECENT_ALARMS)
        for point in self._bearings.values():
            point.last_alarm = point.last_alarm and point.last_alarm + shift
        self._take_over(past, trends=past.facts.get("baselines") == self._baselines)
        for name, outbox in self._outboxes.items():
            done, waiting = self._undelivered(name)
            outbox.put_after(waiting, shift)
            sent = self._delivered.pop(name)
            self._note_delivery(name, done if waiting else sent + shift)
        self._notices.take_over(past, shift)
        self._write(wait=False)

    def _follow_clock(self) -> None:
        if not (jump := self.clock.follow()):
            return
        self._record(lambda batch: batch.jump(jump))
        for point in self._bearings.values():
            point.follow(jump.seconds)

        def put_right(event: Event) -> Event:
            if event.id <= self._past.last_id or event.clock_set:
                return event
            return replace(event, time=event.time + jump.seconds, clock_set=jump.confirmed)

        self._alarms = deque(map(put_right, self._alarms), maxlen=RECENT_ALARMS)
        self._notices.revise(put_right)
        self.note(messages.clock_jumped(jump.seconds))
        self._write(wait=False)

    def _note_problems(self, given: Iterable[str | None]) -> None:
        found = [
            *given,
            self.learning.problem,
            self.routine.problem,
            *self.store.problems().values(),
        ]
        found += [messages.alarm_kept(n) for n in self._bearings if n not in self._listened_to]
        if self._recorder:
            found += [self._recorder.problem, self._recorder.damage]
        found += [messages.LOST_ALARMS_PROBLEM] * self.alarms_lost
        problems = tuple(dict.fromkeys(as_text(text) for text in found if text))
        for text in self._problems:
            if text not in problems:
                self.note(messages.mended(text))
        for text in problems:
            if text not in self._problems:
                self.note(text)
        self._problems = problems

    def _view(self, point: MeasurementPoint) -> BearingView:
        view = point.view()
        spectrum = self._spectra.choose(view.status, self._past.raising.get(point.last_alarm))
        return replace(view, spectrum=spectrum, baseline=self.learning.status())

    def _snapshot(self) -> Snapshot:
        views = tuple(map(self._view, self._bearings.values()))
        longest_s = self._config.gpio.unknown_after_s
        instrument = Instrument(
            ok=not (self.alarms_lost or any(view.blind(longest_s) for view in views)),
            replay=self._replay,
            problems=self._problems,
            arrays=self.arrays,
            model=self.model,
            history_bytes=self._recorder.size if self._recorder else None,
            storing=bool(self._recorder and not self._recorder.problem),
            clock_set=self.clock.confirmed,
            uptime_s=self.clock.uptime_s(),
        )
        now = self.clock.now()
        return Snapshot(self._config.machine, now, views, tuple(self._alarms), instrument)

    def _open_outbox(self, name: str) -> Outbox:
        done, waiting = self._undelivered(name)
        self._note_delivery(name, done)
        self._outboxes[name] = Outbox(waiting, partial(self._note_delivery, name))
        return self._outboxes[name]

    def _undelivered(self, name: str) -> tuple[int, list[Event]]:
        """The last of the past's events that an outbox delivered, and those after it."""
        known = self._past.facts.get(f"delivered {name}")
        done = known if isinstance(known, int) else self._past.last_id  # a new one starts here
        return done, [event for event in self._past.alarms if event.id > done]

    def _note_delivery(self, name: str, event_id: int) -> None:
        """Outputs call this from their own threads. An unread history's mark must stay."""
        self._delivered[name] = max(event_id, self._delivered.get(name, 0))
        if self._recorder and not self._unread:
            self._remember(f"delivered {name}", self._delivered[name])
            self._recorder.flush()

    def _save_notices(self, text: str, flush: bool) -> None:
        """Outputs call this too, from their own threads."""
        self._remember(NOTICES, text)
        if self._recorder and flush:
            self._recorder.flush()

    def _remember(self, name: str, value: str | int | None) -> None:
        self._record(lambda batch: batch.facts.update({name: value}))

    def _forget(self, bearing: str) -> None:
        self._record(lambda batch: batch.saved_states.pop(bearing, None))

    def _write(self, *, wait: bool) -> None:
        self._written_s = self.clock.uptime_s()
        if self._recorder:
            if self._config.arrays:  # a command to a stopped monitor knows no config
                for fact, value in self.learning.status().facts.items():
                    self._remember(fact, value)
            self._notices.save()
            saved_states = {name: point.saved() for name, point in self._bearings.items()}
            self._record(lambda batch: batch.saved_states.update(saved_states))
            self._recorder.flush(wait=wait)

    def _record(self, change: Callable[[Batch], object]) -> None:
        if self._recorder:
            self._recorder.change(change)
