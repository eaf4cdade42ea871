"""Verdicts as lines of text for a person."""

import json
from typing import Any

from listenstick.descriptions import describe_bearing as describe_bearing
from listenstick.descriptions import describe_speed as describe_speed
from listenstick.descriptions import subject as subject
from listenstick.messages import runner_up_text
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
    named = ", ".join(verdict.named)
    return verdict.state.upper() + (named and f" ({named})")


def describe_velocity(mm_s: float | None, zone: str | None) -> str:
    rating = f"ISO 20816-3 zone {zone}" if zone else "with no ISO 20816-3 zone"
    return "" if mm_s is None else f"{mm_s:.3g} mm/s RMS, {rating}"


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


def describe_runner_up(verdict: Verdict) -> str:
    return runner_up_text(verdict.runner_up) if verdict.runner_up else ""
