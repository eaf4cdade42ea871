"""A monitor's status, and commands to it, whether or not it is running.

A running one answers on a socket in its state folder. A request is one line of JSON, a command or
`null`, and so is the answer.
"""

import math
import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from listenstick.config import Config
from listenstick.errors import InputError
from listenstick.follow.alarm import AlarmStatus
from listenstick.messages import heard_before, with_progress
from listenstick.monitor import messages
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.commands import Command
from listenstick.monitor.core import Monitor
from listenstick.monitor.folder import FolderHeldError, is_held, recording_in
from listenstick.monitor.history import FILE_NAME, History, open_history
from listenstick.monitor.history.salvage import read_or_salvage
from listenstick.monitor.history.schema import DamagedError
from listenstick.monitor.learning import BaselineStatus
from listenstick.monitor.status import (
    RECENT_ALARMS,
    BearingView,
    Instrument,
    Snapshot,
    event_record,
    snapshot_record,
)
from listenstick.monitor.worker import Worker
from listenstick.results import Cause, State, Verdict
from listenstick.sources.sharing import socket_address

_NAME = "monitor.sock"
_LONGEST_REQUEST = 20_000
_REQUEST_S = 1.0
_OBEY_S = 8.0
_ANSWER_S = 15.0

Answer = Future[dict[str, Any]]


class Control(Worker):
    def __init__(
        self,
        folder: Path,
        snapshot: Callable[[], Snapshot],
        hand_over: Callable[[Command, Answer], None],
    ) -> None:
        super().__init__("control")
        self._path, self._snapshot, self._hand_over = folder / _NAME, snapshot, hand_over

    def work(self) -> None:
        pause_s = 0.0
        while self.rest(pause_s):
            try:
                with socket.socket(socket.AF_UNIX) as server:
                    self._serve(server)
            except OSError as error:
                self.problem = messages.no_socket(self._path.parent, error)
            pause_s = 3.0
        with suppress(OSError):
            self._path.unlink()

    def _serve(self, server: socket.socket) -> None:
        self._path.unlink(missing_ok=True)  # left by a monitor that was killed
        with socket_address(self._path) as address:
            server.bind(address)
        self._path.chmod(0o660)  # before listening, so that nobody slips in
        server.listen()
        server.settimeout(0.2)
        self.problem = None
        while self.rest():
            try:
                connection, _ = server.accept()
            except TimeoutError:
                continue
            with connection, suppress(OSError), connection.makefile("rb") as lines:
                connection.settimeout(_REQUEST_S)
                answer = self._answer(lines.readline(_LONGEST_REQUEST))
                connection.sendall(msgspec.json.encode(answer) + b"\n")

    def _answer(self, request: bytes) -> dict[str, Any]:
        try:
            command = msgspec.json.decode(request, type=Command | None)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return {"error": f"the monitor does not know this request ({error}); restart it"}
        if command is None:
            return snapshot_record(self._snapshot())
        return obeyed(command, self._hand_over)


def obeyed(command: Command, hand_over: Callable[[Command, Answer], None]) -> dict[str, Any]:
    """The main loop's answer, which may be an `error`."""
    answer: Answer = Future()
    hand_over(command, answer)
    with suppress(TimeoutError):
        return answer.result(_OBEY_S)
    if answer.cancel():
        return {"error": "the monitor is too busy, and nothing was changed; try again"}
    return answer.result()


def ask(folder: Path, command: Command | None = None) -> dict[str, Any] | None:
    """The answer of the monitor that runs on this folder, or None if none listens there."""
    if sys.platform != "linux":
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_ANSWER_S)
        try:
            with socket_address(folder / _NAME) as address:
                connection.connect(address)
        except OSError:
            return None
        try:
            connection.sendall(msgspec.json.encode(command) + b"\n")
            with connection.makefile("rb") as lines:
                answer = msgspec.json.decode(lines.readline(), type=dict[str, Any])
        except (OSError, msgspec.DecodeError):
            if command is None:
                return None
            raise InputError(
                "the monitor did not answer; see with `listenstick status` whether it obeyed"
            ) from None
    if "error" in answer:
        raise InputError(answer["error"])
    return answer


def status_of(folder: Path) -> dict[str, Any]:
    """A snapshot's record, from the monitor itself or else from its history."""
    if record := ask(folder):
        return record
    reason = messages.NOT_ANSWERING if is_held(folder) else messages.NOT_RUNNING
    clock, path = MonitorClock(), _history(folder)

    def read(history: History, damage: DamagedError | None) -> Snapshot:
        problems = [reason, *[messages.HISTORY_SALVAGED] * bool(damage)]
        problems += [messages.LOST_ALARMS_PROBLEM] * history.alarms_lost()
        clock.not_before(history.last_time())
        views = [_view(history, name, reason, clock.now()) for name in history.saved_states()]
        alarms = history.events(alarms_only=True, last=RECENT_ALARMS)
        instrument = Instrument(
            running=False,
            replay=history.facts().get("sound") == "replay",
            problems=tuple(problems),
            history_bytes=path.stat().st_size,
            clock_set=clock.confirmed,
        )
        return Snapshot(history.machine, clock.now(), tuple(views), tuple(alarms), instrument)

    return snapshot_record(read_or_salvage(path, read))


def send(folder: Path, command: Command) -> dict[str, Any]:
    """The `events` that came of a command, and whether they are `stored` yet."""
    if answer := ask(folder, command):
        return answer
    with suppress(DamagedError), open_history(_history(folder)):
        pass  # it explains a file that may not be read, and the recorder mends a damaged one
    try:
        # The cap is for the monitor to keep: this command may not have been given its config.
        with recording_in(folder, math.inf, patient=True) as recorder:
            monitor = Monitor(Config(), recorder.past.saved_states, MonitorClock(), recorder)
            monitor.post()  # a shelf may have run out
            events = monitor.obey(command)
            monitor.post()
            if recorder.problem:
                raise InputError(f"nothing was changed. {recorder.problem}")
            monitor.learning.store()
            if monitor.learning.problem:
                raise InputError(f"the old baseline is still in use. {monitor.learning.problem}")
    except FolderHeldError:
        raise InputError(
            f"a monitor is using {folder} and takes no commands: it is starting, replaying "
            "or cannot write there; try again, or use the button"
        ) from None
    return {"events": [event_record(event) for event in events], "stored": True}


def _history(folder: Path) -> Path:
    path = folder / FILE_NAME
    try:
        path.stat()
    except PermissionError:
        pass  # opening it explains
    except OSError:
        raise InputError(
            f"no monitor has kept a history in {folder}; give its --config or --state-dir"
        ) from None
    return path


def _view(history: History, name: str, reason: str, now: float) -> BearingView:
    saved, age_s = history.saved_states()[name].as_of(now), None
    for latest in history.measurements(name, last=1):
        age_s = max(now - latest.time, 0.0)
        reason = messages.last_measured(reason, latest.time, latest.state)
    nothing = Verdict(name, State.UNKNOWN, reason, cause=Cause.NOT_MONITORING)
    until = saved.shelved_until if (saved.shelved_until or 0) > now else None
    status, progress = AlarmStatus(nothing, nothing, shelved=bool(until)), saved.progress(now)
    if (standing := saved.standing) and progress:
        shown = with_progress(heard_before(standing.verdict, latched=standing.latched), progress)
        status = AlarmStatus(shown, nothing, standing.acknowledged, standing.latched, bool(until))
    since = saved.since if saved.alarm else None
    return BearingView(
        name,
        status,
        age_s,
        since,
        until,
        history.trend(name),
        baseline=BaselineStatus.recalled(history.facts()),
        progress=progress,
        exemptions=saved.exemptions,
    )
