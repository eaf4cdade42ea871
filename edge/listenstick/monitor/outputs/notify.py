"""Notifications: each address has its own outbox and thread, and gets each message once."""

import math
import socket
import threading
import time
from collections import Counter, deque
from datetime import datetime

from listenstick.config import Config
from listenstick.messages import CONDITIONS, PARTS
from listenstick.monitor.events import Event, EventKind
from listenstick.monitor.notices import outbox_names
from listenstick.monitor.outputs import POLL_S, Complain, Output, page_url, sending
from listenstick.monitor.outputs.sending import Outcome, Result, one_line
from listenstick.monitor.status import StatusStore
from listenstick.results import VELOCITY, Verdict

TEST_TIMEOUT_S = 25.0  # a person waits for it
FIRST_PAUSE_S, LONGEST_PAUSE_S = 2.0, 300.0  # each try costs a process
GIVE_UP_S = 86_400.0  # on a message that is still refused so long after a later one was taken

_NAMES = {**PARTS, **CONDITIONS, VELOCITY: "high vibration"}
_HEADLINES = {
    EventKind.RAISED: "An alarm was raised.",
    EventKind.CHANGED: "The alarm has become more urgent, or names a new part.",
}
_HELD = "The shelf has ended. An alarm was raised or grew graver meanwhile."
_UNHEARD = "The monitor cannot hear this bearing well enough to judge it."
_UNHEARD_ADVICE = "Check the microphone and its cable. Until then, a new fault would go unnoticed."
_GIVEN_UP = (
    "Notification address {} takes other messages, but refused one for a day, and that one was "
    "given up; see the history for it."
)
_REPLAY = "This is a replay of recordings, and not the machine now."

# A change of settings restarts the outputs within one process, and a message that is on its way
# outlasts that. The next notifier waits for its turn, and then finds whether the message arrived.
_turns: dict[str, threading.Lock] = {}
_arrived: deque[tuple[str, int, float]] = deque(maxlen=100)  # outbox, and event's id and time
_checking = threading.Lock()  # one process at a time, since checks are in no hurry


def notifiers(config: Config, store: StatusStore) -> dict[str, Output]:
    names = outbox_names(config.notify) if config.notify else []
    return {
        f"notify {place}": Notifier(config, place, name, store)
        for place, name in enumerate(names, 1)
    }


def send_test(config: Config) -> list[str]:
    """Send a test to every address. Returns a sentence for each that failed."""
    title = _title(config, "test of listenstick's notifications")
    lines = ["This is a test. Alarms will come the same way.", "", _machine(config)]
    body = "\n".join([*lines, *_link(config)])
    urls = config.notify.urls if config.notify else ()
    results = sending.send(title, body, urls, timeout_s=TEST_TIMEOUT_S)
    return [text for place, each in enumerate(results, 1) if (text := each.problem(place))]


class Notifier:
    def __init__(self, config: Config, place: int, name: str, store: StatusStore) -> None:
        assert config.notify
        self._config, self._place, self._name = config, place, name
        self._url = config.notify.urls[place - 1]
        self._outbox = store.notices(name)
        self._replay = store.snapshot().instrument.replay
        self._turn = _turns.setdefault(name, threading.Lock())
        self._failures: Counter[int] = Counter()  # by the event's id
        self._overtaken_s: dict[int, float] = {}  # likewise, a monotonic time

    def run(self, stop: threading.Event, complain: Complain) -> None:
        with _checking:
            if not (stop.is_set() or self._outbox.pending()):
                complain(sending.check(self._url).problem(self._place))
        pause_s, due_s, tried = FIRST_PAUSE_S, 0.0, 0
        while not stop.is_set():
            pending = self._outbox.pending()
            # A new message does not wait out the pause.
            if not pending or (time.monotonic() < due_s and len(pending) == tried):
                stop.wait(POLL_S)
            elif self._deliver_one(pending, stop, complain):
                pause_s, due_s = FIRST_PAUSE_S, 0.0
            else:
                due_s, tried = time.monotonic() + pause_s, len(pending)
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
        # A live monitor's messages wait for its next run, but a replay has none.
        while self._replay and (pending := self._outbox.pending()):
            if not self._deliver_one(pending, stop, complain):
                return

    def _deliver_one(self, pending: list[Event], stop: threading.Event, complain: Complain) -> bool:
        """The oldest message, or else another: only that tells a refusal from an outage."""
        oldest, *later = pending
        if not (result := self._send(oldest, stop)):
            return False
        complain(result.problem(self._place))
        if result.delivered:
            return True
        if time.monotonic() - self._overtaken_s.get(oldest.id, math.inf) > GIVE_UP_S:
            self._take_out(oldest)
            complain(_GIVEN_UP.format(self._place))
            return True
        if not later:
            return False
        other = min(later, key=lambda event: self._failures[event.id])
        if not ((result := self._send(other, stop)) and result.delivered):
            return False
        for number in self._failures:
            if number < other.id:
                self._overtaken_s.setdefault(number, time.monotonic())
        return True

    def _send(self, event: Event, stop: threading.Event) -> Result | None:
        """None if the monitor is stopping, so that it was not tried."""
        key = (self._name, event.id, event.time)
        with self._turn:
            if key in _arrived:
                result = Result(Outcome.DONE)
            elif stop.is_set() and not self._replay:
                return None
            else:
                title, body = message(event, self._config, replay=self._replay)
                result = sending.send_one(title, body, self._url)
                if result.delivered and stop.is_set():  # perhaps too late for the history
                    _arrived.append(key)
        if result.delivered:
            self._take_out(event)
        else:
            self._failures[event.id] += 1
        return result

    def _take_out(self, event: Event) -> None:
        self._outbox.take_out(event)
        self._failures.pop(event.id, None)
        self._overtaken_s.pop(event.id, None)


def message(event: Event, config: Config, *, replay: bool = False) -> tuple[str, str]:
    """The title and the body, as plain text."""
    verdict = event.verdict
    assert verdict
    bearing, part = one_line(event.bearing), _part(verdict)
    urgency = (verdict.urgency or verdict.least_urgency) if verdict.state.flagged else None
    if event.kind.of_alarm:
        gist = f"{bearing}: {verdict.state}, {part} ({urgency})"
        headline, reason, advice = _HEADLINES.get(event.kind, _HELD), verdict.reason, verdict.advice
    else:
        gist = f"{bearing}: cannot be heard"
        headline, reason, advice = _UNHEARD, event.text, verdict.advice or _UNHEARD_ADVICE
    # The advice and the link go early, since a text message is cut short.
    lines = [
        *[_REPLAY] * replay,
        headline,
        "",
        _machine(config),
        f"Bearing: {bearing}",
        f"State: {verdict.state}",
        f"Part: {part}",
        f"Urgency: {urgency or 'no alarm stands'}",
        f"Advice: {one_line(advice)}",
        *([] if replay else [f"When: {_when(event)}"]),
        *_link(config),
        "",
        one_line(reason),
    ]
    return "Replay: " * replay + _title(config, gist), "\n".join(lines)


def _part(verdict: Verdict) -> str:
    return one_line(", ".join(_NAMES.get(each, each) for each in verdict.named)) or "no part named"


def _when(event: Event) -> str:
    local = datetime.fromtimestamp(event.time).astimezone()
    doubt = "" if event.clock_set else ", by a clock that had not been set"
    return f"{local:%Y-%m-%d %H:%M %Z}{doubt}"


def _title(config: Config, gist: str) -> str:
    return f"{config.machine}, {gist}" if config.machine else gist


def _machine(config: Config) -> str:
    name = config.machine or f"the one that {socket.gethostname()} listens to"
    return f"Machine: {one_line(name)}"


def _link(config: Config) -> list[str]:
    return [f"Page: {page_url(config.page)}"] if config.page else []
