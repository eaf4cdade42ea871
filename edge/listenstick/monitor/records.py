"""Verdicts, reports and snapshots as the plain objects that leave the program as JSON."""

from dataclasses import asdict
from typing import Any

from listenstick.monitor.clock import iso
from listenstick.monitor.events import Event
from listenstick.monitor.loop import Report
from listenstick.monitor.snapshot import BearingView, Snapshot
from listenstick.monitor.states import Status


def report_record(report: Report) -> dict[str, Any]:
    return {
        "time": round(report.time_s, 3),
        **_status_record(report.status),
        "changed": report.changed,
    }


def event_record(event: Event) -> dict[str, Any]:
    verdict = event.verdict
    return {
        "id": event.id,
        "time": iso(event.time),
        "clock_set": event.clock_set,
        "kind": event.kind.value,
        "bearing": event.bearing,
        "state": verdict.state.value if verdict else None,
        "faults": list(verdict.faults) if verdict else [],
        "text": event.text,
        "by": event.by or None,
    }


def snapshot_record(snapshot: Snapshot) -> dict[str, Any]:
    """Everything but the spectra."""
    instrument = snapshot.instrument
    return {
        "machine": snapshot.machine,
        "time": iso(snapshot.time),
        "bearings": [_bearing_record(view) for view in snapshot.bearings],
        "alarms": [event_record(event) for event in snapshot.alarms],
        "instrument": asdict(instrument) | {"dropped_s": instrument.dropped_s},
    }


def _status_record(status: Status) -> dict[str, Any]:
    """The lasting verdict, with that of the window alone under `window`."""
    return {
        **status.shown.to_dict(),
        "acknowledged": status.acknowledged,
        "latched": status.latched,
        "shelved": status.shelved,
        "window": status.heard.to_dict(),
    }


def _bearing_record(view: BearingView) -> dict[str, Any]:
    trend = view.trend
    return {
        **_status_record(view.status),
        "age_s": view.age_s and round(view.age_s, 1),
        "since": view.since and iso(view.since),
        "shelved_until": view.shelved_until and iso(view.shelved_until),
        "trend": {
            "health_db": trend.health_db,
            "slope_db_per_day": trend.slope_db_per_day,
            "span_s": round(trend.span_s),
            "changes": list(trend.changes),
            "points": [[iso(time), round(db, 2)] for time, db in trend.points],
        },
    }
