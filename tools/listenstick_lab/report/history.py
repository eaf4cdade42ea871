"""The report on histories copied from devices, worst machine first."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from listenstick.errors import InputError, ListenstickError
from listenstick.machine.bearing import Bearing, Orders
from listenstick.monitor.events import Event, EventKind, TrendSample
from listenstick.monitor.history import AlarmEvidence, History, SavedAlarmState, open_history
from listenstick.monitor.trend import DAY_S, Trend
from listenstick.results import State, Verdict
from listenstick_lab.report import pages
from listenstick_lab.report.figures import describe_direction, direction_chart
from listenstick_lab.report.pages import Section, utc
from listenstick_lab.report.spectrum import spectrum_chart
from listenstick_lab.report.trend import TrendPoint, trend_chart

OLDEST_GOOD_NEWS_S = 7 * DAY_S
_MOST_EVENTS = 12


def history_sections(
    paths: list[Path], *, clips: bool
) -> tuple[list[Section], list[ListenstickError]]:
    machines: list[list[Section]] = []
    errors: list[ListenstickError] = []
    for path in paths:
        try:
            with _copy_of(path) as history:
                if not (saved := history.saved_states()):
                    raise InputError(
                        f"{path} holds no bearing yet; copy it once the monitor has run"
                    )
                found = [_section(history, path, *each, clips=clips) for each in saved.items()]
            machines.append(sorted(found, key=lambda section: pages.urgency(section.verdict)))
        except ListenstickError as error:
            errors.append(error)
    machines.sort(key=lambda sections: pages.urgency(sections[0].verdict))
    return [each for found in machines for each in found], errors


@contextmanager
def _copy_of(path: Path) -> Iterator[History]:
    """SQLite mends a file that was copied in mid-write as it opens it, so it gets a copy."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        try:
            shutil.copyfile(path, copy)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}-journal", f"{copy}-journal")
        except OSError as error:
            raise InputError(
                f"{path}: {error.strerror}; give a history that you may read"
            ) from None
        try:
            with open_history(copy) as history:
                yield history
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from error


def _section(
    history: History, path: Path, name: str, saved: SavedAlarmState, *, clips: bool
) -> Section:
    measurements, events = history.measurements(name), history.events(bearing=name)
    alarms = [event for event in events if event.kind.of_alarm]
    raised = [event for event in alarms if event.kind is EventKind.RAISED]
    trend = history.trend(name)
    verdict = saved.alarm or _without_alarm(name, measurements, events)
    if trend.health_db is not None and verdict.state is not State.UNKNOWN:
        verdict = replace(verdict, health_db=trend.health_db, changes=trend.changes)
    # The evidence of an alarm that has passed would contradict the verdict above it.
    cause = raised[-1] if saved.alarm and raised else None
    evidence = history.evidence(cause) if cause else AlarmEvidence()
    spectrum = clip = None
    if cause and cause.verdict:
        when = f"when the alarm was raised, {utc(cause.time)} UTC"
        bearing = Bearing(name, saved.rpm, Orders(*saved.orders) if saved.orders else None)
        then = replace(cause.verdict, spectrum=evidence.spectrum)
        spectrum = spectrum_chart(then, bearing, when=f" {when}")
        if clips and evidence.clip:
            clip = pages.clip(evidence.clip.samples, evidence.clip.rate_hz, f"heard {when}")
    points = [TrendPoint(m.time, m.state, m.health_db, m.scores) for m in measurements]
    points.sort(key=lambda point: point.time_s)
    drawn = [trend_chart(points, dated=True), direction_chart(verdict)]
    return Section(
        subject=pages.subject(history.machine, name),
        origin=f"{pages.short_name(path)}, as of {utc(history.last_time())} UTC",
        verdict=verdict,
        facts={
            "Alarm": _describe_alarm(saved),
            "Speed": "" if verdict.rpm is None else f"{verdict.rpm:.0f} rpm measured",
            "Direction": describe_direction(verdict),
            "Trend": _describe_trend(trend),
            "Record": _describe_record(points),
            "So far": f"alarms raised: {len(raised)}; "
            f"marked false: {sum(event.kind is EventKind.FALSE for event in alarms)}",
        },
        notes=_doubts(events),
        spectrum=spectrum,
        charts=tuple(filter(None, drawn)),
        clip=clip,
        log=tuple(reversed(alarms[-_MOST_EVENTS:])),
    )


def _without_alarm(name: str, measurements: list[TrendSample], events: list[Event]) -> Verdict:
    """The last that was known, unless that is too old to reassure anyone."""
    known = [
        (event.time, replace(event.verdict, reason=event.text))
        for event in events
        if event.verdict and not event.verdict.state.flagged
    ][-1:]
    # A measurement from the time of an alarm that has since been ended says nothing of now.
    for last in (each for each in measurements[-1:] if not each.state.flagged):
        reason = f"The last measurement, at {utc(last.time)} UTC, was “{last.state}”."
        if known and known[0][1].state is last.state:
            reason = f"{known[0][1].reason} Last measured at {utc(last.time)} UTC."
        known.append((last.time, Verdict(name, last.state, reason, rpm=last.rpm)))
    if not known:
        return Verdict(name, State.UNKNOWN, "Nothing has been measured yet.")
    at, verdict = max(known, key=lambda pair: pair[0])
    if time.time() - at > OLDEST_GOOD_NEWS_S:
        reason = f"Nothing is on record since {utc(at)} UTC, when the state was “{verdict.state}”."
        return Verdict(name, State.UNKNOWN, reason, advice="Check the monitor, and copy it again.")
    return verdict


def _doubts(events: list[Event]) -> tuple[str, ...]:
    if events and not events[-1].clock_set:
        return ("No time server had set the device's clock, so its latest dates may be wrong.",)
    return ()


def _describe_alarm(saved: SavedAlarmState) -> str:
    if saved.alarm is None:
        return ""
    words = [f"since {utc(saved.since)} UTC"] if saved.since else []
    words.append("acknowledged" if saved.acknowledged else "not acknowledged")
    if saved.latched:
        words.append("latched, and no longer heard")
    if saved.shelved_until:
        words.append(f"shelved until {utc(saved.shelved_until)} UTC")
    return "; ".join(words)


def _describe_trend(trend: Trend) -> str:
    # Over a few minutes, a slope by the day is noise multiplied.
    if trend.slope_db_per_day is None or trend.span_s < DAY_S:
        return ""
    return f"{trend.slope_db_per_day:+.2f} dB a day over the last {trend.span_s / DAY_S:.1f} days"


def _describe_record(points: list[TrendPoint]) -> str:
    if len(points) < 2:
        return ""
    first, last = utc(points[0].time_s), utc(points[-1].time_s)
    return f"{len(points):,} measurements, {first} to {last} UTC"
