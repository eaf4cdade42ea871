"""The plant's page: the list, a point with its evidence, and its work order."""

from dataclasses import replace
from urllib.parse import urlencode

import msgspec
from flask import Blueprint, Response, abort, g, render_template, request

from listenstick.errors import InputError
from listenstick.web.login import open_to_all
from listenstick.web.viewer import Record, sound_record
from listenstick_lab.report.series import in_order
from listenstick_lab.report.viewers import record_of
from listenstick_lab.report.windows import window_again
from listenstick_lab.route import reports, uploads
from listenstick_lab.route.items import WorkItem
from listenstick_lab.route.live import LivePlant
from listenstick_lab.route.names import plain
from listenstick_lab.route.points import evidence_of
from listenstick_lab.route.visits import visit_point


def query_of(item: WorkItem, **more: str) -> str:
    """By which a request names a point."""
    return urlencode({"machine": item.machine, "bearing": item.verdict.bearing, **more})


def named_item(live: LivePlant) -> WorkItem:
    """A monitor and the folder may spell a bearing differently, and either may lead."""
    machine, bearing = request.values.get("machine"), plain(request.values.get("bearing", ""))
    for item in live.listed.items:
        if item.machine == machine and plain(item.verdict.bearing) == bearing:
            return item
    abort(404, "The plant has no such point now; choose one from the list.")


def plant_views(live: LivePlant) -> Blueprint:
    views = Blueprint("plant", __name__, template_folder="templates")

    @views.get("/")
    @open_to_all
    def work_list() -> str:
        return render_template("plant.html", listed=live.listed)

    @views.get("/list.json")
    @open_to_all
    def records() -> Response:
        """The objects of `--json`, less the folders above the plant's."""
        listed = [_record(item, live) for item in live.listed.items]
        return Response(msgspec.json.encode(listed), mimetype="application/json")

    @views.get("/point")
    @open_to_all
    def point() -> str:
        item = named_item(live)
        sent = next((each for each in item.takes if each.name == request.args.get("take")), None)
        section = item.section
        if sent and item.point:  # it need not be the take that speaks for its visit
            visits = [each for each in in_order(item.takes) if each.name != sent.name]
            visits = sorted([*visits, sent], key=lambda each: each.time_s)
            evidence = evidence_of(item.point, live.folder, live.running, visits, sent)
            record = record_of(section, evidence)
        else:
            record = record_of(section, section.evidence() if section.evidence else None)
        for take in record["takes"]:
            if take.get("recording") and take["waveform"]:
                address = f"sound?{query_of(item, take=take['recording'])}"
                take["sound"] = address if g.logged_in else None
                record["why_mute"] = "" if g.logged_in else "Log in to hear it."
        return render_template(
            "point.html",
            item=item,
            record=record,
            sent=sent,
            others=[each for each in live.listed.due() if each.point != item.point] if sent else (),
            most_bytes=uploads.MOST_BYTES,
        )

    @views.get("/standing")
    @open_to_all
    def standing() -> str:
        return render_template("standing.html", item=named_item(live))

    @views.get("/sound")
    def sound() -> Record:
        item, name = named_item(live), request.args.get("take")
        own, take = item.point, next((each for each in item.takes if each.name == name), None)
        if own and own.settings and take:
            traces = visit_point(own, live.folder, running=live.running, with_traces=True).traces
            path = next((each for each in own.recordings if own.name_of(each) == name), None)
            if path and take.name in traces:
                window = window_again(path, own.settings[1], traces[take.name])
                if record := sound_record(window, take.verdict) if window else None:
                    return record
        raise InputError("that recording has no sound to play")

    @views.get("/order")
    @open_to_all
    def order() -> Response:
        """It is a report, which can be saved as it is, and whose own policy names its scripts."""
        policy = {"Content-Security-Policy": "base-uri 'none'; form-action 'none'"}
        return Response(reports.work_order(live.folder, named_item(live)), headers=policy)

    return views


def _record(item: WorkItem, live: LivePlant) -> Record:
    record = replace(item, section=reports.for_readers(item, live.folder)).to_dict()
    return record | {"file": record["file"] and reports.shortened(record["file"], live.folder)}
