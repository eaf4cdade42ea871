"""What the phone does on a round. Each form calls the code that the command calls."""

import threading

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from listenstick.errors import InputError
from listenstick.machine.types import MachineType, machine_type_named
from listenstick.sources.bearing_table import BearingTable
from listenstick.web.app import FieldError, ask, field, typed
from listenstick.web.steps import TYPES
from listenstick_lab.route import spreadsheet, uploads
from listenstick_lab.route.devices import address_of
from listenstick_lab.route.folders import CONFIG_NAME, leave_mark
from listenstick_lab.route.live import LivePlant
from listenstick_lab.route.marks import Kind
from listenstick_lab.route.names import folder_name, plain
from listenstick_lab.route.views import named_item, query_of

_QUESTIONS = {
    Kind.REPLACED: "Has the bearing of {} been replaced? Any alarm ends, and it is learned anew.",
    Kind.FALSE: "Was the alarm of {} false? It ends, and this sound raises none until it grows.",
}
_STANDS_THERE = " The monitor's alarm stands until you record this on its own page too."
_SHARED = f"its points share one description, which this would end; edit its {CONFIG_NAME}"


def walking_views(live: LivePlant, bearings: BearingTable | None) -> Blueprint:
    """`bearings` is the table for machines that have none of their own."""
    views, adding = Blueprint("walking", __name__), threading.Lock()

    @views.get("/walk")
    def walk() -> str:
        return render_template("walk.html", due=live.listed.due(), most_bytes=uploads.MOST_BYTES)

    @views.post("/upload")
    def upload() -> ResponseReturnValue:
        item, sent = named_item(live), request.files.get("file")
        with field("file"):
            if not (point := item.point):
                raise InputError(f"this point cannot be recorded; describe it in {CONFIG_NAME}")
            if not sent:
                raise InputError("choose the recording")
            path = uploads.file_take(item, live.listed.items, sent.stream, sent.filename or "", ask)
        live.catch_up(point.folder)
        item, name = named_item(live), point.name_of(path)
        verdict = next((take.verdict for take in item.takes if take.name == name), None)
        return {
            "done": f"Filed as {name}.",
            "state": verdict and verdict.state,
            "go": f"point?{query_of(item, take=name)}",
        }

    @views.post("/mark")
    def mark() -> ResponseReturnValue:
        item = named_item(live)
        kind = next((each for each in Kind if each == typed("kind")), None) or abort(404)
        if kind is Kind.FALSE and not item.verdict.state.flagged:
            raise InputError("it has no alarm to mark as false")
        ask(_QUESTIONS[kind].format(repr(item.section.subject)))
        unrecorded = item.folder / folder_name(item.verdict.bearing)
        folder = item.point.folder if item.point else unrecorded
        with field("on") as text:
            path = leave_mark(folder, kind, text or None)
        live.catch_up(folder)
        done = f"Recorded as {path.name}."
        if (item := named_item(live)).verdict.state.flagged:
            on_device = item.source == "device"
            done += _STANDS_THERE if on_device else " The alarm stands, on what was heard since."
        return {"done": done, "go": f"point?{query_of(item)}"}

    @views.get("/add")
    def form() -> str:
        machines = sorted({item.machine for item in live.listed.items})
        return render_template("add.html", machines=machines, types=TYPES)

    @views.post("/add")
    def add() -> ResponseReturnValue:
        with field("machine") as text:
            machine = spreadsheet.checked_name("machine", text)
        with field("device") as text:
            address = text and address_of(text)
        with field("point") as text:
            name = spreadsheet.checked_name("point", text) if text or not address else ""
        with field("machine_type") as text:
            kind = machine_type_named(text or MachineType.ROTATING)
        with field("rpm") as text:
            own_type = kind.value if kind.rattles else None  # or else the machine's holds
            bearing = spreadsheet.described(name, text, "", typed("bearing"), own_type)
        with adding:
            live.look()
            known = (i.folder for i in live.listed.items if plain(i.machine) == plain(machine))
            folder = next(known, None) or spreadsheet.folder_of(machine, live.folder)
            if folder in live.plant.unnamed and (name or not (folder / CONFIG_NAME).exists()):
                raise FieldError("machine", _SHARED)
            with field("bearing"):
                added = name and spreadsheet.add_point(folder, machine, bearing, bearings)
            if address:
                spreadsheet.set_device(folder, machine, address)
            elif not added:
                raise FieldError("point", "the machine has this point already")
        live.look()
        return {"done": f"Added {', '.join(filter(None, (machine, name, address)))}.", "go": "./"}

    return views
