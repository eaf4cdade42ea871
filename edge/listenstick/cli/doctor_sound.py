"""What `doctor` makes of a stretch of sound: levels, headroom, speed lock and pace."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import quality
from listenstick.diagnosis.quality import STOPPED_BELOW_DB, level_dbfs
from listenstick.machine.bearing import Bearing
from listenstick.messages import doubt_reason
from listenstick.results import State, Verdict

_LEAST_HEADROOM_DB = 6.0  # a damaged bearing's impacts need room above the healthy machine's peaks
_MOST_SPREAD_DB = 9.0  # two sound microphones can differ by 6 dB
_MOST_LOAD = 0.7  # of one core: a Pi that is hot slows down


class Outcome(StrEnum):
    PASS = "pass"
    NOTE = "note"  # not checked, or worth knowing
    FAIL = "fail"


@dataclass(frozen=True)
class Finding:
    check: str
    outcome: Outcome
    text: str  # for a failure, the cause and then the remedy
    array: str | None = None


def judged(check: str, found: str, remedy: str | None) -> Finding:
    """A failure if there is a remedy."""
    if remedy:
        return Finding(check, Outcome.FAIL, f"{found}; {remedy}")
    return Finding(check, Outcome.PASS, found)


def microphones(samples: Floats, rate_hz: float) -> Iterator[Finding]:
    """Numbered from 1, as on the board."""
    levels = [level_dbfs(x[np.newaxis], rate_hz) for x in samples]
    defects = [quality.defect(x) for x in samples]
    working = [level for level, defect in zip(levels, defects, strict=True) if not defect]
    usual = statistics.median_high(working or levels)
    for number, (x, level, defect) in enumerate(zip(samples, levels, defects, strict=True), 1):
        # One knock near the array, such as the fitter's own, is no reason to move it.
        peak = float(np.quantile(np.abs(x), 0.9999))
        headroom_db = max(0.0, -20 * math.log10(peak)) if peak > 0 else math.inf
        found, remedy = f"{level:.0f} dBFS, {headroom_db:.0f} dB of headroom", None
        if headroom_db < _LEAST_HEADROOM_DB:
            remedy = "move it further from the machine, or lower its gain"
        elif defect:
            found, remedy = (
                doubt_reason(defect).rstrip("."),
                "plug it in again, and replace it if that is no help",
            )
        elif len(samples) > 2 and abs(level - usual) > _MOST_SPREAD_DB:
            found += f", where the others have {usual:.0f} dBFS"
            remedy = "clear the holes of all microphones, and keep draughts off the board"
        yield judged(f"microphone {number}", found, remedy)


def running_level(
    samples: Floats, rate_hz: float, recorded_dbfs: float | None, *, speed_varies: bool
) -> Finding:
    again = "run `sudo listenstick setup --listen` while the machine runs"
    again += " at its slowest working speed" * speed_varies
    if recorded_dbfs is None:
        text = f"none is recorded to tell a stopped machine by; {again}"
        return Finding("running level", Outcome.NOTE, text)
    level = level_dbfs(samples, rate_hz)
    remedy = None
    if level < recorded_dbfs - STOPPED_BELOW_DB:
        remedy = f"start the machine; if it is running, {again}"
    elif level > recorded_dbfs + STOPPED_BELOW_DB and not speed_varies:
        remedy = f"if the machine is well, and was stopped when that was recorded, {again}"
    return judged("running level", f"{level:.0f} dBFS, and {recorded_dbfs:.0f} recorded", remedy)


def speed_lock(bearing: Bearing, verdicts: Sequence[Verdict]) -> Finding:
    """Locked means that the speed was measured in most windows."""
    if bearing.rpm is None:
        remedy = "run `sudo listenstick setup --rpm R`"
        return judged("speed", f"{bearing.name}: no speed is given", remedy)
    given = " to ".join(f"{rpm:.0f}" for rpm in (bearing.rpm, bearing.top_rpm) if rpm)
    speeds = [verdict.rpm for verdict in verdicts if verdict.rpm is not None]
    if 2 * len(speeds) > len(verdicts):
        found = f"locked on {statistics.median(speeds):.0f} rpm ({given} given)"
        return judged("speed", f"{bearing.name}: {found}", None)
    if verdicts and all(verdict.state is State.UNKNOWN for verdict in verdicts):
        last = verdicts[-1]
        return judged("speed", f"{bearing.name}: {last.reason.rstrip('.')}", last.advice or "retry")
    return judged(
        "speed",
        f"{bearing.name}: no shaft is heard near {given} rpm",
        "check that the machine runs, check rpm and ratio with a tachometer, or move closer",
    )


def pace(load: float) -> Finding:
    """`load` is the processor's seconds for each second of sound, over all arrays."""
    remedy = "watch fewer bearings from this computer, cool it, or take a faster one"
    found = f"the analysis takes {load:.0%} of one core"
    return judged("pace", found, remedy if load > _MOST_LOAD else None)
