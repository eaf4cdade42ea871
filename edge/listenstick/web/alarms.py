"""An operator's commands, from a bearing's card."""

from typing import get_args

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

from listenstick.errors import InputError
from listenstick.monitor.commands import LONGEST_SHELF_S, Action, Command, checked_words
from listenstick.monitor.events import same_name
from listenstick.monitor.service import Service
from listenstick.web.app import ask, field, number, typed

_QUESTIONS = {
    "false": "Mark the alarm of {} as false? It ends, and this sound raises none until it grows.",
    "replaced": "Has {} been replaced? Any alarm ends, and the machine's sound is learned anew.",
}
_NO_LONGER_HEARD = "The fault of {} is no longer heard, so this ends its alarm. Has it been mended?"
_NOT_STORED = " But the history cannot be written, so a restart would undo it."


def alarm_views(service: Service) -> Blueprint:
    views = Blueprint("alarms", __name__)

    @views.post("/alarm")
    def command() -> ResponseReturnValue:
        action = next((each for each in get_args(Action) if each == typed("action")), None)
        with field("by") as text:
            if not (by := checked_words(text)):
                raise InputError("give your name, for the history")
        with field("note") as text:
            note = checked_words(text)
        seconds = _shelf_s() if action == "shelve" else 0.0
        alarm_id = int(typed("id")) if typed("id").isdecimal() and len(typed("id")) < 18 else None
        # An acknowledgement with no bearing is for all of them, and of alarms that may be lost.
        name = request.form.get("bearing") or None
        if action in _QUESTIONS:
            ask(_QUESTIONS[action].format(repr(name or "the bearing")))
        for view in service.snapshot().bearings if action == "acknowledge" else ():
            if view.status.latched and (name is None or same_name(name, view.name)):
                ask(_NO_LONGER_HEARD.format(repr(view.name)))
        answer = service.obey(Command(action or abort(404), by, name, seconds, note, alarm_id))
        done = " ".join(event["text"] for event in answer["events"])
        return {"done": done + _NOT_STORED * (not answer["stored"])}

    return views


def _shelf_s() -> float:
    with field("hours") as text:
        return 3600 * number(text, least=0.1, most=LONGEST_SHELF_S / 3600)
