"""The status, which anyone may read: its page, and its JSON."""

import threading
import time
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from flask import Blueprint, Response, render_template

from listenstick.monitor.clock import iso
from listenstick.monitor.spectra import DatedSpectrum
from listenstick.monitor.status import Snapshot, snapshot_record
from listenstick.results import Spectrum, line_record
from listenstick.web.login import open_to_all
from listenstick.web.wording import for_fitters

MOST_POINTS = 400  # about a phone's width

_FRESH_S = 0.5


def status_views(snapshot: Callable[[], Snapshot]) -> Blueprint:
    views, lock = Blueprint("status", __name__), threading.Lock()
    made: dict[str, tuple[float, bytes]] = {}

    @views.get("/")
    @open_to_all
    def page() -> str:
        return render_template("status.html")

    @views.get("/<any(status, page):name>.json")
    @open_to_all
    def record(name: str) -> Response:
        """A crowd of readers shares one."""
        with lock:
            if name not in made or time.monotonic() - made[name][0] >= _FRESH_S:
                whole = status_record(snapshot())
                content = msgspec.json.encode(_reworded(whole) if name == "page" else whole)
                made[name] = time.monotonic(), content
            return Response(made[name][1], mimetype="application/json")

    return views


def _reworded(record: dict[str, Any]) -> dict[str, Any]:
    bearings, instrument = record["bearings"], record["instrument"]
    for verdict in (*bearings, *(each["window"] for each in bearings)):
        verdict |= {key: for_fitters(verdict[key] or "") for key in ("reason", "advice")}
    for each in (*(b["baseline"] for b in bearings), *(e for e in record["alarms"] if not e["by"])):
        each["text"] = for_fitters(each["text"])
    instrument["problems"] = [*map(for_fitters, instrument["problems"])]
    return record


def status_record(snapshot: Snapshot) -> dict[str, Any]:
    record = snapshot_record(snapshot)
    for view, bearing in zip(snapshot.bearings, record["bearings"], strict=True):
        bearing["spectrum"] = view.spectrum and _spectrum_record(view.spectrum, snapshot.time)
        bearing["trend"]["segments"] = [
            [[iso(time), round(db, 2)] for time, db in points] for points in view.trend.segments
        ]
    return record


def _spectrum_record(dated: DatedSpectrum, now: float) -> dict[str, Any]:
    return _thinned(dated.spectrum) | {
        "lines": [line_record(line) for line in dated.lines],
        "of": dated.of,
        "age_s": round(max(now - dated.time, 0.0), 1),
    }


def _thinned(spectrum: Spectrum) -> dict[str, Any]:
    """Point i is the highest bin from i to i + 1 steps, so that no line is lost."""
    step = -(-spectrum.db.size // MOST_POINTS)
    db = np.maximum.reduceat(spectrum.db, np.arange(0, spectrum.db.size, step))
    return {"step_hz": step * float(spectrum.bin_hz), "db": db.astype(float).round(1).tolist()}
