"""A monitor's evidence on one bearing: the present, its alarm, and its routine spectra.

Anyone may read the curves. The sound itself needs the login.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue

from listenstick.config import BearingConfig
from listenstick.errors import InputError
from listenstick.machine.bearing import Bearing
from listenstick.monitor.events import Event, EventKind
from listenstick.monitor.history import History, open_history
from listenstick.monitor.present import Present
from listenstick.monitor.service import Service
from listenstick.monitor.status import BearingView, Snapshot
from listenstick.monitor.trend import Segments
from listenstick.traces import Traces, traces_of
from listenstick.web.login import open_to_all
from listenstick.web.viewer import (
    MOST_TAKES,
    Evidence,
    Record,
    Take,
    TrendChart,
    TrendCurve,
    health_plot,
    overall_plot,
    viewer_record,
)

Bearings = Callable[[], Sequence[BearingConfig]]

_LATEST_EVENTS = 200
_RAISED = "When the alarm was raised"
_LABELS = {"window": "The latest", "alarm": "When the fault was last heard", "raising": _RAISED}


def evidence_views(
    snapshot: Callable[[], Snapshot], bearings: Bearings, service: Service | None = None
) -> Blueprint:
    """A replay has no `service`, and shows only its latest envelope spectrum and its trend."""
    views, turn = Blueprint("evidence", __name__), threading.Lock()

    @views.get("/evidence<any('', '.json'):suffix>")
    @open_to_all
    def evidence(suffix: str) -> ResponseReturnValue:
        now, name = snapshot(), request.args.get("bearing")
        view = next((each for each in now.bearings if each.name == name), None)
        if view is None:
            abort(404, "There is no such bearing now; choose one on the status page.")
        with turn:  # each takes some megabytes
            found = _latest(view, bearings())
            if service:
                found = _with_service(found, view, service, sound=g.logged_in)
            record = viewer_record(found, trend_of(view, now.time))
        if suffix:
            return record
        return render_template("evidence.html", machine=now.machine, view=view, record=record)

    return views


def card_record(view: BearingView, bearings: Sequence[BearingConfig], now: float) -> Record:
    """As much as the status page shows."""
    return viewer_record(_latest(view, bearings), trend_of(view, now))


def trend_of(view: BearingView, now: float) -> TrendChart | None:
    """It runs to the monitor's present, so that time without a measurement shows as a gap."""
    kinds = (overall_plot, view.trend.level_segments), (health_plot, view.trend.segments)
    plots = [plot(_curve(segments)) for plot, segments in kinds if segments]
    if not plots:
        return None
    times = [time for plot in plots for time in plot.curves[0].times]
    return TrendChart((min(*times, now - 1), max(*times, now)), plots)


def raising_event(history: History, bearing: str) -> Event | None:
    """The one that last raised this bearing's alarm."""
    events = history.events(bearing=bearing, alarms_only=True, last=_LATEST_EVENTS)
    return next((each for each in events[::-1] if each.kind is EventKind.RAISED), None)


def stored_takes(
    history: History, bearing: str, present: Present | None, *, alarmed: bool, sound: bool
) -> list[Take]:
    """The routine spectra and then, if an alarm stands, what it was raised on.

    A clip is stored without its sensor's calibration and the model, which the `present` gives.
    """
    routine = history.routine_spectra(bearing, most=MOST_TAKES)
    takes = [Take("Routine", each.time, each.verdict, each.traces) for each in routine]
    # The evidence of an alarm that has passed would contradict the verdict above it.
    if alarmed and (event := raising_event(history, bearing)) and event.verdict:
        kept = history.evidence(event)
        if kept.clip or kept.spectrum:
            clip = kept.clip
            if clip and present:
                clip = replace(clip, unit=present.window.unit, scale=present.window.scale)
            traces = traces_of(clip, kept.spectrum, present.settings if present else None)
            clip = clip if sound else None
            takes.append(Take(_RAISED, event.time, event.verdict, traces, clip, raised=True))
    return takes


def _latest(view: BearingView, bearings: Sequence[BearingConfig]) -> Evidence:
    bearing = next((each.resolve() for each in bearings if each.name == view.name), Bearing())
    if not (dated := view.spectrum):
        return Evidence(bearing)
    verdict = view.status.heard if dated.of == "window" else view.status.shown
    verdict = replace(verdict, lines=dated.lines)
    return Evidence(bearing, [Take(_LABELS[dated.of], dated.time, verdict, Traces(dated.spectrum))])


def _with_service(found: Evidence, view: BearingView, service: Service, *, sound: bool) -> Evidence:
    """Under an alarm that is not heard just now, it opens on what was heard."""
    present, alarmed = service.present(view.name), view.status.shown.state.flagged
    takes: list[Take] = []
    with suppress(InputError), open_history(service.folder) as history:  # the status says why not
        takes = stored_takes(history, view.name, present, alarmed=alarmed, sound=sound)
    raised = bool(takes) and takes[-1].raised
    found = replace(found, compared=0 if len(takes) > raised else None)
    shown = len(takes) - raised
    of = view.spectrum and view.spectrum.of
    if not (of == "window" and present) and not (of == "raising" and raised):
        takes += found.takes
    if present:
        traces = traces_of(present.window, present.verdict.spectrum, present.settings)
        window = present.window if sound else None
        takes.append(Take("Now", service.snapshot().time, present.verdict, traces, window))
        if present.verdict.state.flagged or not alarmed:
            shown = len(takes) - 1
    why_mute = "A routine spectrum keeps no sound." if sound else "Log in to hear what was kept."
    baseline = [present.condition] if present and present.condition else []
    return replace(
        found, takes=takes, shown=min(shown, len(takes) - 1), baseline=baseline, why_mute=why_mute
    )


def _curve(segments: Segments) -> TrendCurve:
    points: list[tuple[float, float | None]] = []
    for segment in segments:
        points += [(time, round(db, 2)) for time, db in segment] + [(segment[-1][0], None)]
    return TrendCurve([round(time, 1) for time, _ in points], [db for _, db in points])
