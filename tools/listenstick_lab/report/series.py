"""One point's recordings in order: when each was made, and what they add up to."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from itertools import groupby
from pathlib import Path

from listenstick.messages import advice_by_course, spoken
from listenstick.progress import DAY_S, GROWTH_DB, Course, Progress, progress_of
from listenstick.results import State, Verdict
from listenstick_lab.report import dates

COURSES = (Course.GROWING, Course.NEW, None, Course.STEADY)  # most urgent first
_FEWEST_DATED = 3
_FEWEST_NUMBERED = 10  # pump1 to pump4 are likelier to be four pumps than one
_EARLIEST_S = 631_152_000  # 1990: a recorder whose clock was never set says 1904, 1970 or 1980
_SAME_CALL_S = 3600  # a sound take so soon after a flagged one was only made from another spot
_SOUND_VISITS = 2  # that end `damage`, since a spall can wear smooth and go quiet for a time


class DatedBy(StrEnum):
    NAME = "name"
    METADATA = "metadata"
    FILE_TIME = "file time"
    NOTHING = "nothing"


@dataclass(frozen=True)
class Visit:
    name: str  # of the recording
    time_s: float  # since 1970; its place in the order, if dated by nothing
    dated_by: DatedBy
    verdict: Verdict


@dataclass(frozen=True)
class SeriesSummary:
    """Where a point stands after its latest visit."""

    verdict: Verdict
    shown: Visit  # on which the verdict rests
    alarm: tuple[Visit, ...]  # the flagged visits of the alarm that stands, from its onset


def is_plausible(time_s: float) -> bool:
    return _EARLIEST_S < time_s < time.time() + DAY_S


def date_of(
    name: str, recorded: datetime | None, modified_s: float
) -> tuple[float | None, DatedBy, str]:
    """From the name, the metadata or the file's time; and what is wrong with the name, if any."""
    problem = ""
    try:
        named_s = dates.date_in(name)
    except ValueError as error:
        named_s, problem = None, str(error)
    if named_s is not None and not is_plausible(named_s):
        problem = f"it cannot have been recorded on {dates.written(named_s)}"
    for time_s, dated_by in (
        (named_s, DatedBy.NAME),
        (recorded.timestamp() if recorded else None, DatedBy.METADATA),
        (modified_s, DatedBy.FILE_TIME),
    ):
        if time_s is not None and is_plausible(time_s):
            return time_s, dated_by, problem if dated_by is DatedBy.FILE_TIME else ""
    return None, DatedBy.NOTHING, problem or "neither its name nor the file gives a date"


def named_time(path: Path) -> float | None:
    try:
        return dates.date_in(path.stem)
    except ValueError:
        return None


def series_among(paths: Iterable[Path]) -> list[list[Path]]:
    """Files of one folder whose names differ only in a date, or in a counter, stay together."""
    alike: dict[tuple[Path, bool, str], list[Path]] = defaultdict(list)
    for path in paths:
        dated = named_time(path) is not None
        rest = dates.without_date(path.stem) if dated else re.sub(r"\d+(\D*)$", r"#\1", path.stem)
        alike[path.parent, dated, rest].append(path)
    found: list[list[Path]] = []
    for (_, dated, _), group in alike.items():
        enough = len(group) >= (_FEWEST_DATED if dated else _FEWEST_NUMBERED)
        found += [group] if enough else [[path] for path in group]
    return found


def in_order(visits: Iterable[Visit]) -> list[Visit]:
    """One for each time. Of several takes, the one that says most speaks for the visit."""
    ordered = sorted(visits, key=lambda visit: visit.time_s)
    return [
        max(takes, key=lambda visit: (visit.verdict.state.precedence, tallest_db(visit.verdict)))
        for _, takes in groupby(ordered, lambda visit: visit.time_s)
    ]


def summarise(visits: Sequence[Visit], *, alarms_end: bool = True) -> SeriesSummary:
    """Only hearing the bearing, and finding it sound, ends an alarm.

    `damage` does not step down to a warning, since its lines sink into noise as it spreads.
    An alarm that returns after a single sound visit is the same alarm, and keeps its onset.
    """
    alarm: list[Visit] = []
    sound = 0
    for visit in visits:
        if visit.verdict.state.flagged:
            alarm, sound = [*(alarm if sound < _SOUND_VISITS else ()), visit], 0
        elif alarm and alarms_end and _speaks_against(visit.verdict, alarm[-1].verdict):
            # An old recording that was copied in today has today's time.
            sound += visit.dated_by is not DatedBy.FILE_TIME or visit.dated_by is alarm[-1].dated_by
    last = visits[-1]
    damaged = [visit for visit in alarm if visit.verdict.state is State.DAMAGE]
    soon = alarm and last.time_s - alarm[-1].time_s < _SAME_CALL_S
    ended = sound >= (_SOUND_VISITS if damaged else 1)
    if not alarm or (ended and (last.dated_by is DatedBy.NOTHING or not soon)):
        return SeriesSummary(last.verdict, last, ())
    shown = (damaged or alarm)[-1]
    verdict = shown.verdict
    if shown is not last:
        reason = (
            f"The alarm stands on what was heard in {shown.name}: {verdict.reason} "
            f"The latest recording, {last.name}, is “{last.verdict.state}”: {last.verdict.reason}"
        )
        verdict = replace(verdict, reason=reason)
    return SeriesSummary(verdict, shown, tuple(alarm))


def _speaks_against(verdict: Verdict, flagged: Verdict) -> bool:
    """Whether it is `ok` by each measure that may have raised the alarm."""
    uncompared = flagged.health_db is not None and verdict.health_db is None
    unmeasured = flagged.iso_zone in ("C", "D") and verdict.iso_zone is None
    return verdict.state is State.OK and not (uncompared or unmeasured)


def tallest_db(verdict: Verdict) -> float:
    return max((line.db for line in verdict.lines), default=0.0)


def alarm_progress(alarm: Sequence[Visit]) -> Progress | None:
    """By the worst of health index, tallest line and velocity. None where they cannot tell."""
    found = []
    for levels in (
        [visit.verdict.health_db for visit in alarm],
        [tallest_db(visit.verdict) or None for visit in alarm],
        [20 * math.log10(mm_s) if (mm_s := v.verdict.velocity_mm_s) else None for v in alarm],
    ):
        points = [(v.time_s, db) for v, db in zip(alarm, levels, strict=True) if db is not None]
        if levels[-1] is not None:
            found.append(progress_of(points, since=alarm[0].time_s))
    if not found:
        return Progress(Course.NEW, 0.0) if len(alarm) == 1 else None
    progress = min(found, key=lambda each: COURSES.index(each.course))
    if progress.course is not Course.STEADY:
        return progress
    *damaged_before, damaged = (visit.verdict.state is State.DAMAGE for visit in alarm)
    if damaged and not any(damaged_before):
        return replace(progress, course=Course.NEW)
    # As damage spreads its lines sink into noise, and with the gain out that noise is not seen.
    sinking = all(each.rise_db <= -GROWTH_DB for each in found)
    return None if sinking or (any(damaged_before) and not damaged) else progress


def with_course(alarm: Verdict, progress: Progress) -> Verdict:
    """It tells no age, since the latest visit may be long ago."""
    if progress.course is Course.NEW and not progress.age_s:
        return alarm  # a single recording, which says so itself
    reason = alarm.reason
    if progress.course is not Course.NEW:
        rise = f"{progress.rise_db:+.0f} dB in {spoken(progress.span_s)}"
        reason += f" It is {progress.course}: {rise}."
    return replace(alarm, reason=reason, advice=advice_by_course(alarm, progress))


def when(visit: Visit) -> str:
    return visit.name if visit.dated_by is DatedBy.NOTHING else dates.written(visit.time_s)
