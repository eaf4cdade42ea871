"""All that the monitor holds at one moment, where the outputs read it, and its form as JSON."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from listenstick.diagnosis.exemptions import Exemption
from listenstick.follow.alarm import AlarmStatus
from listenstick.messages import progress_text
from listenstick.monitor import messages
from listenstick.monitor.clock import iso
from listenstick.monitor.events import Event
from listenstick.monitor.learning import BaselineStatus
from listenstick.monitor.spectra import DatedSpectrum
from listenstick.monitor.trend import Trend
from listenstick.progress import Progress
from listenstick.results import Cause, State, Verdict

RECENT_ALARMS = 20


@dataclass(frozen=True)
class WindowReport:
    time_s: float  # since the monitor began: in sound for recordings, by the clock when live
    status: AlarmStatus
    changed: bool  # the state shown, or what it names, differs from the last report's

    @classmethod
    def between(cls, before: AlarmStatus, after: AlarmStatus, time_s: float) -> "WindowReport":
        shown = before.shown, after.shown
        old, new = ((v.state, v.faults[:1], v.conditions, v.urgency) for v in shown)
        return cls(time_s, after, old != new)


@dataclass(frozen=True)
class BearingView:
    name: str
    status: AlarmStatus  # with `latched`, `acknowledged` and `shelved`
    age_s: float | None = None  # of the last verdict other than `unknown`, if there was one
    since: float | None = None  # when the alarm or other state began, in seconds since 1970
    shelved_until: float | None = None
    trend: Trend = field(default_factory=Trend)
    spectrum: DatedSpectrum | None = None
    baseline: BaselineStatus = field(default_factory=BaselineStatus)
    progress: Progress | None = None  # of an alarm
    exemptions: tuple[Exemption, ...] = ()  # taught by marking alarms as false

    def blind(self, longest_s: float) -> bool:
        """It has no verdict now, and has had none for this long."""
        unknown = self.status.heard.state is State.UNKNOWN
        return unknown and (self.age_s is None or self.age_s > longest_s)


@dataclass(frozen=True)
class ArrayHealth:
    name: str
    hearing: bool = False
    dropped_s: float = 0.0  # sound thrown away because the analysis fell behind
    gaps: int = 0  # breaks in the stream that the device reported


@dataclass(frozen=True)
class Instrument:
    """The monitor's own health, which says nothing about any bearing."""

    ok: bool = False  # as the "monitor OK" pin: running, and no bearing unknown for long
    running: bool = True
    replay: bool = False  # it hears recordings, and not the machine
    problems: tuple[str, ...] = ()  # sentences, each with its remedy
    arrays: tuple[ArrayHealth, ...] = ()
    model: str = ""
    history_bytes: int | None = None  # None where no history is kept
    storing: bool = False  # the last write to the history worked
    clock_set: bool = False
    uptime_s: float = 0.0  # only the main loop advances it, so it serves as a heartbeat

    @property
    def dropped_s(self) -> float:
        return sum(array.dropped_s for array in self.arrays)


@dataclass(frozen=True)
class Snapshot:
    machine: str | None
    time: float  # seconds since 1970, UTC
    bearings: tuple[BearingView, ...]
    alarms: tuple[Event, ...] = ()  # the latest events of alarms, oldest first
    instrument: Instrument = Instrument()

    def abandoned(self, reason: str, *, seconds: float = 0.0) -> "Snapshot":
        """As it stands `seconds` after the monitor stopped: alarms remain, and nothing is `ok`."""
        bearings = []
        for view in self.bearings:
            nothing = Verdict(view.name, State.UNKNOWN, reason, cause=Cause.NOT_MONITORING)
            shown = view.status.shown if view.status.shown.state.flagged else nothing
            bearings.append(
                replace(
                    view,
                    status=replace(view.status, shown=shown, heard=nothing),
                    age_s=None if view.age_s is None else view.age_s + seconds,
                    since=view.since if shown.state is view.status.shown.state else self.time,
                )
            )
        instrument = replace(
            self.instrument,
            ok=False,
            running=False,
            problems=(reason, *self.instrument.problems),
            arrays=tuple(replace(array, hearing=False) for array in self.instrument.arrays),
        )
        return Snapshot(self.machine, self.time + seconds, tuple(bearings), self.alarms, instrument)


STALE_S = 4.0  # the live loop posts several times a second
MOST_PENDING = 1000


class Outbox:
    """The events that one receiver has yet to get, oldest first."""

    def __init__(self, waiting: Iterable[Event], on_delivery: Callable[[int], None]) -> None:
        self._lock = threading.Lock()
        self._events = deque(waiting, maxlen=MOST_PENDING)
        self._on_delivery = on_delivery

    def add(self, event: Event) -> None:
        with self._lock:
            self._events.append(event)

    def put_after(self, earlier: Iterable[Event], shift: int) -> None:
        """The history has been read late. Its events go first, and this run's ids move up."""
        with self._lock:
            later = [replace(event, id=event.id + shift) for event in self._events]
            self._events = deque([*earlier, *later], maxlen=MOST_PENDING)

    def pending(self) -> list[Event]:
        with self._lock:
            return list(self._events)

    def delivered(self, event: Event) -> None:
        """The receiver has this event and all before it. The rest wait, also over a restart."""
        with self._lock:
            while self._events and self._events[0].id <= event.id:
                self._events.popleft()
        self._on_delivery(event.id)

    def take_out(self, event: Event) -> None:
        """The receiver has this one, and earlier ones still wait. For an outbox of notices."""
        with self._lock:
            # Its id and its time may have been put right since it was handed out.
            others = [each for each in self._events if each.verdict is not event.verdict]
            self._events = deque(others, maxlen=MOST_PENDING)
        self._on_delivery(event.id)

    def revise(self, revised: Callable[[Event], Event]) -> None:
        with self._lock:
            self._events = deque(map(revised, self._events), maxlen=MOST_PENDING)


class StatusStore:
    """Where outputs read the monitor. It never calls them, so none can delay it.

    Every method returns at once, and may be called from any thread.
    """

    def __init__(
        self,
        first: Snapshot,
        *,
        stale_s: float = STALE_S,
        open_outbox: Callable[[str], Outbox] = lambda name: Outbox((), lambda number: None),
        open_notices: Callable[[str], Outbox] = lambda name: Outbox((), lambda number: None),
    ) -> None:
        self._stale_s, self._open_outbox, self._open_notices = stale_s, open_outbox, open_notices
        self._posted = (first, time.monotonic())
        self._outboxes: list[Outbox] = []
        self._problems: dict[str, str | None] = {}

    def snapshot(self) -> Snapshot:
        """The present. Should the monitor's loop hang, this says so, and nothing in it is `ok`."""
        snapshot, posted_s = self._posted
        seconds = time.monotonic() - posted_s
        if seconds > self._stale_s and snapshot.instrument.running:
            return snapshot.abandoned(messages.NOT_WORKING, seconds=seconds)
        return snapshot

    def outbox(self, name: str) -> Outbox:
        """Ask once, while starting. The history remembers by this name what was delivered."""
        self._outboxes.append(outbox := self._open_outbox(name))
        return outbox

    def notices(self, name: str) -> Outbox:
        """As `outbox`, with only what a person is to be told."""
        return self._open_notices(name)

    def complain(self, part: str, problem: str | None) -> None:
        """Put a sentence among the instrument's problems, or with None withdraw this part's."""
        self._problems[part] = problem

    def problems(self) -> dict[str, str]:
        return {part: problem for part, problem in self._problems.copy().items() if problem}

    def post(self, snapshot: Snapshot, events: Iterable[Event] = ()) -> None:
        """For the monitor alone."""
        for event in events:
            if event.kind.of_alarm:
                for outbox in self._outboxes:
                    outbox.add(event)
        self._posted = (snapshot, time.monotonic())


def report_record(report: WindowReport) -> dict[str, Any]:
    return {
        "time": round(report.time_s, 3),
        **_status_record(report.status),
        "changed": report.changed,
    }


def event_record(event: Event) -> dict[str, Any]:
    verdict = event.verdict
    return {
        "id": event.id,
        "time": iso(event.time),
        "clock_set": event.clock_set,
        "kind": event.kind.value,
        "bearing": event.bearing,
        "state": verdict.state.value if verdict else None,
        "faults": list(verdict.faults) if verdict else [],
        "conditions": list(verdict.conditions) if verdict else [],
        "iso_zone": verdict and verdict.iso_zone,
        "urgency": verdict and verdict.urgency and verdict.urgency.value,
        "text": event.text,
        "by": event.by or None,
    }


def snapshot_record(snapshot: Snapshot) -> dict[str, Any]:
    """Everything but the spectra."""
    instrument = snapshot.instrument
    return {
        "machine": snapshot.machine,
        "time": iso(snapshot.time),
        "bearings": [_bearing_record(view) for view in snapshot.bearings],
        "alarms": [event_record(event) for event in snapshot.alarms],
        "instrument": asdict(instrument) | {"dropped_s": instrument.dropped_s},
    }


def _status_record(status: AlarmStatus) -> dict[str, Any]:
    """The lasting verdict, with that of the window alone under `window`."""
    return {
        **status.shown.to_dict(),
        "acknowledged": status.acknowledged,
        "latched": status.latched,
        "shelved": status.shelved,
        "poorly_heard": status.poorly_heard,
        "window": status.heard.to_dict(),
    }


def _bearing_record(view: BearingView) -> dict[str, Any]:
    trend = view.trend
    return {
        **_status_record(view.status),
        "age_s": view.age_s and round(view.age_s, 1),
        "since": view.since and iso(view.since),
        "shelved_until": view.shelved_until and iso(view.shelved_until),
        "progress": view.progress and _progress_record(view.progress),
        "baseline": {
            "state": view.baseline.state.value,
            "learned_s": round(view.baseline.learned_s),
            "text": view.baseline.text,
        },
        "taught": [
            {"id": alarm_id, "text": text}
            for alarm_id, text in dict.fromkeys(
                (each.alarm_id, messages.exemption_text(each)) for each in view.exemptions
            )
        ],
        "trend": {
            "health_db": trend.health_db,
            "slope_db_per_day": trend.slope_db_per_day,
            "span_s": round(trend.span_s),
            "changes": list(trend.changes),
            "points": [[iso(time), round(db, 2)] for time, db in trend.points],
        },
    }


def _progress_record(progress: Progress) -> dict[str, Any]:
    return {
        "course": progress.course.value,
        "age_s": round(progress.age_s),
        "rise_db": round(progress.rise_db, 1),
        "span_s": round(progress.span_s),
        "highest_db": round(progress.highest_db, 1),
        "doubling_s": progress.doubling_s and round(progress.doubling_s),
        "db_per_day": progress.db_per_day and round(progress.db_per_day, 3),
        "text": progress_text(progress),
    }
