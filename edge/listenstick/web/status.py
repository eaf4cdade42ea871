"""The status, which anyone may read: its page, and its JSON."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
from flask import Blueprint, Response, render_template

from listenstick.config import BearingConfig
from listenstick.monitor.clock import iso
from listenstick.monitor.spectra import DatedSpectrum
from listenstick.monitor.status import Snapshot, snapshot_record
from listenstick.results import Spectrum, line_record
from listenstick.web.evidence import Bearings, card_record
from listenstick.web.login import open_to_all
from listenstick.web.wording import for_fitters

MOST_POINTS = 400  # about a phone's width

_FRESH_S = 0.5


def status_views(snapshot: Callable[[], Snapshot], bearings: Bearings) -> Blueprint:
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
                now = snapshot()
                whole = _page_record(now, bearings()) if name == "page" else status_record(now)
                made[name] = time.monotonic(), msgspec.json.encode(whole)
            return Response(made[name][1], mimetype="application/json")

    return views


def _page_record(snapshot: Snapshot, described: Sequence[BearingConfig]) -> dict[str, Any]:
    """In the page's words, and with what its viewers draw."""
    record = status_record(snapshot)
    bearings, instrument = record["bearings"], record["instrument"]
    for view, bearing in zip(snapshot.bearings, bearings, strict=True):
        bearing["viewer"] = card_record(view, described, snapshot.time)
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
