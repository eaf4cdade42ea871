"""Verdicts as lines of text for a person."""

import json
from typing import Any

from listenstick.descriptions import describe_bearing as describe_bearing
from listenstick.descriptions import describe_speed as describe_speed
from listenstick.descriptions import subject as subject
from listenstick.monitor.alarms import AlarmStatus
from listenstick.monitor.status import WindowReport
from listenstick.results import State, Verdict

STYLES = {
    State.OK: "bold green",
    State.WARNING: "bold yellow",
    State.DAMAGE: "bold red",
    State.STOPPED: "bold",
    State.UNKNOWN: "bold blue",
}


def json_line(record: dict[str, Any]) -> str:
    return json.dumps(record, allow_nan=False)


def headline(verdict: Verdict) -> str:
    faults = f" ({', '.join(verdict.faults)})" if verdict.faults else ""
    return f"{verdict.state.upper()}{faults}"


def describe_health(verdict: Verdict) -> list[str]:
    if verdict.health_db is None:
        return []
    return ["; ".join((f"{verdict.health_db:+.1f} dB over the baseline", *verdict.changes))]


def evidence_table(verdict: Verdict) -> list[str]:
    if not verdict.lines:
        return []
    width = max(len("fault"), *(len(line.fault) for line in verdict.lines))
    return [f"{'fault':<{width}}  harmonic  expected Hz  found Hz  dB over noise"] + [
        f"{line.fault:<{width}}  {line.harmonic:8d}  {line.expected_hz:11.1f}  "
        f"{line.found_hz:8.1f}  {line.db:13.1f}"
        for line in verdict.lines
    ]


def clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"


def report_line(report: WindowReport, machine: str | None) -> str:
    shown, heard = report.status.shown, report.status.heard
    speed = "speed not measured" if heard.rpm is None else f"{heard.rpm:.0f} rpm"
    return (
        f"{clock(report.time_s)}  {subject(machine, shown.bearing)}  {headline(shown):<15}  "
        f"this window: {headline(heard).lower()}, {speed}"
    )


def explanation(status: AlarmStatus) -> list[str]:
    """The reason, an alarm's evidence and the advice."""
    shown, heard = status.shown, status.heard
    lines = [shown.reason]
    if shown.state.flagged:
        lines += evidence_table(shown)
    lines.append(shown.advice)
    if shown.state.flagged and not heard.state.flagged:
        lines.append(f"This window: {heard.reason}")
    return [line for line in lines if line]
