"""Verdicts and reports as the plain objects that leave the program as JSON."""

from typing import Any

import msgspec

from listenstick.diagnosis.verdict import Verdict
from listenstick.monitor.loop import Report


def verdict_record(verdict: Verdict) -> dict[str, Any]:
    """The verdict without its spectrum, as built-in types."""
    fields = {name: value for name, value in vars(verdict).items() if name != "spectrum"}
    # Through JSON, where NaN and infinity become null; the hook unwraps NumPy's scalars.
    encoded = msgspec.json.encode(fields, enc_hook=lambda number: number.item())
    return msgspec.json.decode(encoded, type=dict[str, Any])


def report_record(report: Report) -> dict[str, Any]:
    """The lasting verdict, with that of the window alone under `window`."""
    return {
        "time": round(report.time_s, 3),
        **verdict_record(report.status.shown),
        "changed": report.changed,
        "window": verdict_record(report.status.heard),
    }
