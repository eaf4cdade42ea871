"""What an operator can tell the monitor, and what comes of it."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from listenstick.diagnosis.exemptions import Exemption
from listenstick.errors import InputError
from listenstick.monitor import messages
from listenstick.monitor.events import EventKind, as_text, same_name
from listenstick.monitor.point import MeasurementPoint

LONGEST_SHELF_S = 30 * 86_400  # a shelved alarm must not become a forgotten one
_LONGEST_TEXT = 1000

Action = Literal["acknowledge", "shelve", "unshelve", "false", "forget", "replaced"]


class Command(msgspec.Struct, frozen=True):
    action: Action
    by: str
    bearing: str | None = None  # None where it is plain which is meant
    seconds: Annotated[float, Meta(ge=0, le=LONGEST_SHELF_S)] = 0.0
    note: str = ""
    alarm_id: int | None = None  # the false alarm whose teaching to forget; None for all


def checked_words(text: str) -> str:
    """A name or a note for a command."""
    if len(text) > _LONGEST_TEXT:
        raise InputError(f"a name or note is over {_LONGEST_TEXT} characters; shorten it")
    return as_text(text)


def acknowledges_all(command: Command, bearings: Mapping[str, MeasurementPoint]) -> bool:
    """Whether it is an acknowledgement that leaves out no bearing."""
    return command.action == "acknowledge" and (command.bearing is None or len(bearings) == 1)


def meant(
    command: Command, bearings: Mapping[str, MeasurementPoint], *, none_will_do: bool = False
) -> list[MeasurementPoint]:
    """The bearings that a command is for. Only acknowledging takes several at once, or none."""
    names = " or ".join(map(repr, bearings))
    chosen = list(bearings.values())
    if command.bearing is not None:
        alike = [each for each in chosen if same_name(each.name, command.bearing)]
        chosen = [bearings[command.bearing]] if command.bearing in bearings else alike
        if len(chosen) != 1:
            raise InputError(f"there is no bearing {command.bearing!r}; give {names}")
    alarmed = [each for each in chosen if each.status.shown.state.flagged]
    match command.action:
        case "acknowledge":
            waiting = [
                each for each in alarmed if each.status.latched or not each.status.acknowledged
            ]
            if waiting or none_will_do:
                return waiting
            raise InputError("no alarm waits to be acknowledged; see `listenstick status`")
        case "shelve":
            chosen = alarmed or chosen
        case "unshelve":
            chosen = [each for each in chosen if each.status.shelved]
            if not chosen:
                raise InputError("nothing is shelved there; see `listenstick status`")
        case "false":
            chosen = alarmed or [each for each in chosen if each.last_alarm]
            if not chosen:
                raise InputError("there is no alarm to mark as false; see `listenstick status`")
        case "forget":
            chosen = [each for each in chosen if _to_forget(command, each)]
            if not chosen:
                raise InputError("nothing of the kind was taught there; see `listenstick status`")
    if len(chosen) != 1:
        raise InputError(f"say which bearing is meant: {names}")
    return chosen


def carry_out(command: Command, point: MeasurementPoint) -> tuple[EventKind, str]:
    """Do it, and say so for the history."""
    match command.action:
        case "acknowledge":
            point.alarm.acknowledge()
            kind, text = EventKind.ACKNOWLEDGED, messages.ACKNOWLEDGED
        case "shelve":
            point.shelve(command.seconds)
            kind, text = EventKind.SHELVED, messages.shelved(command.seconds)
        case "unshelve":
            point.shelved_until = None
            kind, text = EventKind.UNSHELVED, messages.UNSHELVED
        case "false":
            alarm_id = point.last_alarm
            kind, text = EventKind.FALSE, messages.marked_false(alarm_id, point.mark_false())
        case "forget":
            gone = _to_forget(command, point)
            point.exemptions = tuple(each for each in point.exemptions if each not in gone)
            kind, text = EventKind.INSTRUMENT, messages.forgotten(gone)
        case "replaced":
            point.replace_bearing()
            kind, text = EventKind.REPLACED, messages.REPLACED
    return kind, messages.with_note(text, command.note)


def _to_forget(command: Command, point: MeasurementPoint) -> list[Exemption]:
    return [each for each in point.exemptions if command.alarm_id in (None, each.alarm_id)]
