"""The report on a history that was copied from a device."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from listenstick.diagnosis.score.features import LIKELY
from listenstick.errors import InputError
from listenstick.machine.bearing import Bearing, Orders
from listenstick.messages import with_progress
from listenstick.monitor.events import Event, EventKind, TrendSample
from listenstick.monitor.history import FILE_NAME, History, SavedAlarmState
from listenstick.monitor.history.salvage import copy_history, read_or_salvage
from listenstick.monitor.history.schema import DamagedError
from listenstick.monitor.learning import BaselineStatus
from listenstick.monitor.messages import (
    HISTORY_SALVAGED,
    LOST_ALARMS_PROBLEM,
    exemption_text,
    ok_withheld,
)
from listenstick.monitor.trend import DAY_S, Trend
from listenstick.results import State, Verdict
from listenstick.sources.files.paths import is_litter
from listenstick.web.evidence import stored_takes
from listenstick.web.viewer import Evidence, Record, viewer_record
from listenstick_lab.report.dates import written
from listenstick_lab.report.figures import describe_direction, direction_chart
from listenstick_lab.report.sections import Section, subject
from listenstick_lab.report.series import worst_first
from listenstick_lab.report.trend import TrendPoint, trend_chart

OLDEST_GOOD_NEWS_S = 7 * DAY_S
_MOST_EVENTS = 12
_REPLAY = "This is a replay of recordings. Its times are the replay's, not the machine's."
_CHECK = "Check the monitor with listenstick status, and copy its history again."
_ADVICE = {
    EventKind.REPLACED: "Run the machine, and copy the history once the new bearing is heard.",
    EventKind.FALSE: "Copy the history again once the machine has been heard afresh.",
}


def histories_in(folder: Path) -> list[Path]:
    """All below it, except those that a monitor set aside as damaged, which are past."""
    found = sorted(folder.rglob("*.sqlite")) if os.path.isdir(folder) else []  # noqa: PTH112
    kept = (path for path in found if not any(map(is_litter, path.relative_to(folder).parts)))
    return [path for path in kept if "-damaged-" not in path.name]


def history_sections(path: Path, origin: str, *, clips: bool) -> list[Section]:
    """One for each bearing, worst first. `origin` stands for the path in the report.

    A damaged history is an error, unless an alarm can be read from it.
    """

    def read(history: History, damage: DamagedError | None) -> list[Section]:
        saved = history.saved_states()
        if damage and not any(each.alarm for each in saved.values()):
            raise damage
        if not saved:
            raise InputError(f"{path} holds no bearing yet; copy it once the monitor has run")
        notes = [HISTORY_SALVAGED] * bool(damage) + [LOST_ALARMS_PROBLEM] * history.alarms_lost()
        found = []
        for name, state in saved.items():
            section = _section(history, origin, name, state)
            evidence = partial(_evidence, path, name, state, clips=clips)
            found.append(replace(section, notes=(*notes, *section.notes), evidence=evidence))
        return found

    with _copy_of(path) as copy:
        found = read_or_salvage(copy, read)
    return sorted(found, key=lambda section: worst_first(section.verdict))


@contextmanager
def _copy_of(path: Path) -> Iterator[Path]:
    """SQLite mends a file that was copied in mid-write as it opens it, so it gets a copy."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        try:
            copy_history(path, copy)
        except OSError as error:
            raise InputError(
                f"{path}: {error.strerror}; give a history that you may read"
            ) from None
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from error


def _evidence(path: Path, name: str, saved: SavedAlarmState, *, clips: bool) -> Record:
    """The history is opened again, since a plant's would not all fit in memory."""
    evidence = Evidence(Bearing(name, saved.rpm, Orders(*saved.orders) if saved.orders else None))

    def read(history: History, damage: DamagedError | None) -> Evidence:
        takes = stored_takes(history, name, None, alarmed=bool(saved.alarm), sound=clips)
        own = (n for n, take in enumerate(takes) if (take.time_s or 0) >= saved.trend_since)
        why_mute = "Only an alarm's clip has sound, and a report holds it only with --clips."
        return replace(evidence, takes=takes, compared=next(own, None), why_mute=why_mute)

    with suppress(InputError), _copy_of(path) as copy:  # its section says what is wrong with it
        evidence = read_or_salvage(copy, read)
    return viewer_record(evidence)


def _section(history: History, origin: str, name: str, saved: SavedAlarmState) -> Section:
    measurements, events = history.measurements(name), history.events(bearing=name)
    log = [event for event in events if event.kind.of_alarm]
    alarms = _alarms(log)
    trend, replay = history.trend(name), history.facts().get("sound") == "replay"
    if saved.alarm:
        # 0.1.0 began `since` again at each change of state.
        starts = [saved.since, *(alarm[0].time for alarm in alarms[-1:])]
        verdict, since_s = saved.alarm, min(filter(None, starts), default=None)
    else:
        verdict, since_s = _without_alarm(name, measurements, events)
    if verdict.state is State.OK and history.alarms_lost():
        verdict = ok_withheld(verdict)
    progress = replace(saved, since=since_s).progress(history.last_time())
    followed = saved.standing and saved.standing.severity.points
    if progress:
        verdict = with_progress(verdict, progress, told=None if followed else "")
    if trend.health_db is not None and verdict.state is not State.UNKNOWN:
        verdict = replace(verdict, health_db=trend.health_db, changes=trend.changes)
    points = [
        TrendPoint(m.time, m.state, m.level_db, m.health_db, m.scores, None, m.velocity_mm_s)
        for m in measurements
    ]
    points.sort(key=lambda point: point.time_s)
    marks = [(event.time, "replaced") for event in log if event.kind is EventKind.REPLACED]
    marks += [(since_s, "onset")] if saved.alarm and since_s else []
    return Section(
        subject=subject(history.machine or origin.removesuffix(f"/{FILE_NAME}"), name),
        machine=history.machine,
        origin=f"{origin}, as of {written(last_s)}" if (last_s := history.last_time()) else origin,
        verdict=verdict,
        since=written(since_s) if since_s else "",
        since_s=since_s if saved.alarm else None,
        heard_s=points[-1].time_s if points else None,
        as_of_s=last_s,
        fault_heard_s=_fault_heard_s(saved, measurements, since_s),
        progress=progress if followed else None,
        tags=("replay",) * replay,
        facts={
            "Alarm": _describe_alarm(saved),
            "Speed": "" if verdict.rpm is None else f"{verdict.rpm:.0f} rpm measured",
            "Direction": describe_direction(verdict),
            "Baseline": BaselineStatus.recalled(history.facts()).text,
            "Trend": _describe_trend(trend),
            "Record": _describe_record(points),
            "Taught as false": "; ".join(map(exemption_text, saved.exemptions)),
            "So far": f"alarms raised: {len(alarms)}; "
            f"marked false: {sum(event.kind is EventKind.FALSE for event in log)}",
        },
        notes=(_REPLAY,) if replay else _doubts(events),
        trend=trend_chart(
            points,
            "The bar is the state, and blank where nothing was measured.",
            marks=[(time_s, f"{word} {written(time_s)}") for time_s, word in marks],
        ),
        charts=lambda: [*filter(None, [direction_chart(verdict)])],
        log=tuple(replace(e, clock_set=e.clock_set or replay) for e in log[::-1][:_MOST_EVENTS]),
    )


def _fault_heard_s(
    saved: SavedAlarmState, measurements: list[TrendSample], since_s: float | None
) -> float | None:
    """Of a latched alarm. Under it every measurement has its state, so only the scores tell."""
    if not (
        saved.standing and saved.standing.latched and (faults := saved.standing.verdict.faults)
    ):
        return None
    heard = (m.time for m in measurements if any(m.scores.get(f, 0) > LIKELY for f in faults))
    return max([since_s or 0.0, *heard])


def _alarms(log: list[Event]) -> list[list[Event]]:
    """The events that raised each alarm. One that rises to `damage` is still the same alarm."""
    alarms: list[list[Event]] = []
    standing = False
    for event in log:
        if event.kind is EventKind.RAISED:
            alarms += [] if standing else [[]]
            alarms[-1].append(event)
            standing = True
        elif event.verdict and not event.verdict.state.flagged:
            standing = False
    return alarms


def _without_alarm(
    name: str, measurements: list[TrendSample], events: list[Event]
) -> tuple[Verdict, float | None]:
    """The last that was known, unless that is too old to reassure anyone; and since when."""
    told = [event for event in events if event.verdict]
    # An operator's command is followed by the end of the alarm that it caused.
    kinds = [event.kind for event in told if event.kind is not EventKind.CLEARED]
    advice = _ADVICE.get(kinds[-1], _CHECK) if kinds else _CHECK
    known = [
        (event.time, replace(event.verdict, reason=event.text))
        for event in told[-1:]
        if event.verdict and not event.verdict.state.flagged
    ]
    since_s = known[0][0] if known else None
    # A measurement from the time of an alarm that has since been ended says nothing of now.
    for last in (each for each in measurements[-1:] if not each.state.flagged):
        reason = f"The last measurement, at {written(last.time)}, was “{last.state}”."
        if known and known[0][1].state is last.state:
            reason = f"{known[0][1].reason} Last measured at {written(last.time)}."
        known.append(
            (
                last.time,
                Verdict(name, last.state, reason, rpm=last.rpm, velocity_mm_s=last.velocity_mm_s),
            )
        )
    if not known:
        return Verdict(name, State.UNKNOWN, "Nothing has been measured yet.", advice=_CHECK), None
    at, verdict = max(known, key=lambda pair: pair[0])
    if time.time() - at > OLDEST_GOOD_NEWS_S:
        reason = f"Nothing is on record since {written(at)}, when the state was “{verdict.state}”."
        return Verdict(name, State.UNKNOWN, reason, advice=_CHECK), at
    advice = advice if verdict.state is State.UNKNOWN else ""
    return replace(verdict, advice=advice), since_s if verdict.state is known[0][1].state else at


def _doubts(events: list[Event]) -> tuple[str, ...]:
    if events and not events[-1].clock_set:
        return ("No time server had set the device's clock, so its latest dates may be wrong.",)
    return ()


def _describe_alarm(saved: SavedAlarmState) -> str:
    if saved.standing is None:
        return ""
    words = ["acknowledged" if saved.standing.acknowledged else "not acknowledged"]
    if saved.standing.latched:
        words.append("latched, and no longer heard")
    if saved.shelved_until:
        words.append(f"shelved until {written(saved.shelved_until)}")
    return "; ".join(words)


def _describe_trend(trend: Trend) -> str:
    # Over a few minutes, a slope by the day is noise multiplied.
    if trend.slope_db_per_day is None or trend.span_s < DAY_S:
        return ""
    return f"{trend.slope_db_per_day:+.2f} dB a day over the last {trend.span_s / DAY_S:.1f} days"


def _describe_record(points: list[TrendPoint]) -> str:
    if len(points) < 2:
        return ""
    first, last = written(points[0].time_s), written(points[-1].time_s)
    return f"{len(points):,} measurements, {first} to {last}"
