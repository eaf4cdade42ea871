"""A monitor's status, and commands to it, whether or not it is running."""

import math
from pathlib import Path
from typing import Any

from listenstick.config import Config
from listenstick.errors import InputError
from listenstick.monitor.clock import Clock, iso
from listenstick.monitor.commands import Command
from listenstick.monitor.folder import FolderHeldError, is_held, recording_in
from listenstick.monitor.history import FILE_NAME, History, open_history
from listenstick.monitor.keeper import Keeper
from listenstick.monitor.live.control import ask
from listenstick.monitor.records import event_record, snapshot_record
from listenstick.monitor.snapshot import RECENT_ALARMS, BearingView, Instrument, Snapshot
from listenstick.monitor.states import Status
from listenstick.results import State, Verdict


def status_of(folder: Path) -> dict[str, Any]:
    """A snapshot's record, from the monitor itself or else from its history."""
    if record := ask(folder):
        return record
    reason = "The monitor is not running."
    if is_held(folder):
        reason = "The monitor does not answer: it is starting, replaying or stuck; see its log."
    clock, path = Clock(), _history(folder)
    with open_history(path) as history:
        clock.not_before(history.last_time())
        views = [_view(history, name, reason, clock.now()) for name in history.standings()]
        alarms = history.events(alarms_only=True, last=RECENT_ALARMS)
        instrument = Instrument(
            running=False,
            replay=history.facts().get("sound") == "replay",
            problems=(reason,),
            history_bytes=path.stat().st_size,
            clock_set=clock.confirmed,
        )
        snapshot = Snapshot(history.machine, clock.now(), tuple(views), tuple(alarms), instrument)
    return snapshot_record(snapshot)


def send(folder: Path, command: Command) -> dict[str, Any]:
    """The `events` that came of a command, and whether they are `stored` yet."""
    if answer := ask(folder, command):
        return answer
    with open_history(_history(folder)) as history:  # so that a damaged one is left where it is
        names = list(history.standings())
    try:
        # The cap is for the monitor to keep: this command may not have been given its config.
        with recording_in(folder, math.inf, patient=True) as recorder:
            keeper = Keeper(Config(), names, Clock(), recorder)
            keeper.post()  # a shelf may have run out
            events = keeper.obey(command)
            keeper.post()
            if recorder.problem:
                raise InputError(f"nothing was changed. {recorder.problem}")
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
    standing, age_s = history.standings()[name], None
    for latest in history.measurements(name, last=1):
        age_s = max(now - latest.time, 0.0)
        reason += f" Its last measurement, at {iso(latest.time)}, showed `{latest.state}`."
    nothing = Verdict(name, State.UNKNOWN, reason)
    until = standing.shelved_until if (standing.shelved_until or 0) > now else None
    status = Status(
        standing.alarm or nothing, nothing, standing.acknowledged, standing.latched, bool(until)
    )
    since = standing.since if standing.alarm else None
    return BearingView(name, status, age_s, since, until, history.trend(name))
