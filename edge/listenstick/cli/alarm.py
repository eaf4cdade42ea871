"""`listenstick alarm`: an operator's commands. Each goes into the history with who gave it."""

import getpass
import os
import re
from enum import StrEnum
from typing import Annotated

import typer

from listenstick.cli import options
from listenstick.cli.monitor import StateDir
from listenstick.cli.program import say, warn
from listenstick.errors import InputError

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LENGTH = r"(\d+(?:[.,]\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) *"


class Action(StrEnum):
    acknowledge = "acknowledge"
    shelve = "shelve"
    unshelve = "unshelve"
    false = "false"
    forget = "forget"
    replaced = "replaced"


def alarm(
    action: Annotated[Action, typer.Argument(case_sensitive=False)],
    bearing: Annotated[
        str | None, typer.Argument(help="Its name; needed where several could be meant.")
    ] = None,
    length: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="How long to shelve: 90m, 8h, 3d.")
    ] = None,
    alarm_id: Annotated[
        int | None,
        typer.Option("--id", metavar="N", help="Which false alarm to forget, if not all."),
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="A remark for the history.")] = "",
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who you are, if not the login's name.")
    ] = None,
    config_file: options.ConfigFile = None,
    state_dir: StateDir = None,
    as_json: options.Json = False,
) -> None:
    """Acknowledge or shelve an alarm, mark it as false, undo that, or record a new bearing."""
    if action is Action.shelve and length is None:
        raise InputError("say how long to shelve, as in --for 8h")
    if action is not Action.shelve and length is not None:
        raise InputError(f"--for goes only with shelve; leave it out for {action}")
    if action is not Action.forget and alarm_id is not None:
        raise InputError(f"--id goes only with forget; leave it out for {action}")

    from listenstick.cli import wording
    from listenstick.cli.monitor_runs import event_line
    from listenstick.monitor.commands import Command, checked_words
    from listenstick.monitor.control import send
    from listenstick.monitor.folder import folder_of

    command = Command(
        action.value,
        checked_words(by or _login()),
        bearing and checked_words(bearing),
        0.0 if length is None else _seconds(length),
        checked_words(note),
        alarm_id,
    )
    answer = send(state_dir or folder_of(config_file), command)
    for event in answer["events"]:
        line = event_line(event["bearing"], event["text"], event["by"])
        say(wording.json_line(event) if as_json else line)
    if not answer["stored"]:
        warn("note: it is done, but the history cannot be written; see `listenstick status`")
    if action is Action.replaced:
        warn("note: a new bearing sounds different; if it had a baseline, run `listenstick learn`")


def _seconds(length: str) -> float:
    from listenstick.monitor.commands import LONGEST_SHELF_S

    text = length.strip().lower()
    if not re.fullmatch(f"(?:{_LENGTH})+", text):
        raise InputError(f"--for {length!r} is no length of time; give its unit: 90m, 8h or 3d")
    parts = re.findall(_LENGTH, text)
    seconds = sum(float(count.replace(",", ".")) * _UNITS_S[unit[0]] for count, unit in parts)
    if not 0 < seconds <= LONGEST_SHELF_S:
        raise InputError(f"--for {length} is not possible; give more than nothing, up to 30d")
    return seconds


def _login() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return "a user without a name"
