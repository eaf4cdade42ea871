"""Verdicts as lines of text for a person."""

import json
from typing import Any

from listenstick.config import BearingConfig
from listenstick.machine import catalogue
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


def subject(machine: str | None, bearing: str) -> str:
    return f"{machine}, {bearing}" if machine else bearing


def describe_bearing(bearing: BearingConfig) -> str:
    """What was taken for the bearing, so that a reader can see a wrong one."""
    resolved = bearing.resolve()
    orders = resolved.orders
    if orders is None:
        return "not described; --bearing, --geometry or --orders lets the part be named"
    listed = (
        f"BPFO {orders.bpfo:.3f}, BPFI {orders.bpfi:.3f}, "
        f"BSF {orders.bsf:.3f}, FTF {orders.ftf:.3f}"
    )
    if resolved.estimate:
        return f"{bearing.designation}, orders estimated from its size: near {listed}"
    if bearing.designation is not None:
        return f"{catalogue.look_up(str(bearing.designation))}; {listed}"
    return listed


def describe_speed(verdict: Verdict, bearing: BearingConfig) -> str:
    known = bearing.resolve()
    stated = " to ".join(f"{rpm:g}" for rpm in (known.rpm, known.top_rpm) if rpm)
    if verdict.rpm is not None:
        return f"{verdict.rpm:.0f} rpm measured" + (stated and f" ({stated} stated)")
    return f"{stated} rpm assumed, not measured" if stated else "not known; give --rpm"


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
