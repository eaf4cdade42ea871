"""One point's recordings in order: its visits, and what they add up to."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from listenstick.config import AlarmConfig
from listenstick.diagnosis.exemptions import Exemption
from listenstick.diagnosis.measure.levels import TREBLE, rises_db
from listenstick.follow.alarm import Alarm, AlarmStatus
from listenstick.follow.persistence import in_visits
from listenstick.machine.speeds import same_speed
from listenstick.messages import rise_text, with_progress
from listenstick.messages.words import joined
from listenstick.progress import DOUBLED_DB, GROWTH_DB, Course, Progress
from listenstick.results import State, Urgency, Verdict
from listenstick_lab.report import dates
from listenstick_lab.report.dating import VISIT_S, DatedBy, TakeDate

COURSES = (Course.GROWING, Course.NEW, None, Course.STEADY)  # most urgent first


@dataclass(frozen=True)
class Visit:
    """A take, or the one that speaks for all of a visit's."""

    name: str  # of the recording
    date: TakeDate
    verdict: Verdict
    read: bool = True

    @property
    def time_s(self) -> float:
        return self.date.time_s


@dataclass(frozen=True)
class SeriesSummary:
    """Where a point stands after its latest visit."""

    verdict: Verdict
    shown: Visit  # on which the verdict rests
    onset: Visit | None = None  # of the alarm that stands
    progress: Progress | None = None  # likewise, where it can be told
    teachable: tuple[Exemption, ...] = ()  # by marking it as false
    urgencies: Mapping[str, Urgency | None] = field(default_factory=dict)  # after each visit
    leap_db: float = 0.0  # at the last visit that heard it, where its level does not show that


def unread_visit(name: str, date: TakeDate, bearing: str) -> Visit:
    reason, advice = f"{name} could not be read.", "Record the point again."
    verdict = Verdict(bearing, State.UNKNOWN, reason, advice=advice)
    return Visit(name, date, verdict, read=False)


def in_order(takes: Iterable[Visit]) -> list[Visit]:
    """One for each visit. Of its takes, the one that says most speaks for it."""
    visits: list[list[Visit]] = []
    for take in sorted(takes, key=lambda take: take.time_s):
        if not visits or take.time_s - visits[-1][0].time_s >= VISIT_S:
            visits.append([])
        visits[-1].append(take)
    return list(map(_speaker, visits))


def _speaker(takes: Sequence[Visit]) -> Visit:
    def rank(take: Visit) -> tuple[bool, bool, int, float]:
        # A sound take that may be from another day must not cover a doubtful one of this day.
        state = take.verdict.state
        sure = state.flagged or not take.date.doubt
        return state.flagged, sure, state.precedence, tallest_db(take.verdict)

    best = max(takes, key=rank)
    until_s = max((t.date.until_s for t in takes if t.verdict.state.flagged), default=0.0)
    if until_s <= best.date.until_s:
        return best
    return replace(best, date=replace(best.date, until_s=until_s))


def last_heard_s(takes: Iterable[Visit]) -> float | None:
    return max(
        (take.date.heard_s for take in takes if take.read and take.date.heard_s), default=None
    )


def summarise(visits: Sequence[Visit], config: AlarmConfig) -> SeriesSummary:
    """As a monitor would follow them, with visits for seconds."""
    alarm = Alarm(visits[-1].verdict.bearing, in_visits(config))
    flagged: list[Visit] = []  # since the onset
    shown, began, teachable, sound = visits[-1], visits[0], [], 0
    urgencies: dict[str, Urgency | None] = {}
    after_s = -math.inf  # a sound visit before this may be no later than the last that counted
    dated = all(visit.date.dated_by is not DatedBy.NOTHING for visit in visits)
    for visit in visits:
        verdict, before = visit.verdict, alarm.status.alarm
        later = before and visit.time_s >= after_s and _surely_later(visit.date, flagged[-1].date)
        if before and verdict.state is State.OK and not later:
            verdict = replace(verdict, state=State.UNKNOWN)
        elif verdict.state.measured:
            after_s = max(visit.date.until_s, after_s if before else -math.inf)
        began = began if before else visit
        status = alarm.update(verdict, 1, age_s=visit.time_s - began.time_s if dated else None)
        urgencies[visit.name] = status.shown.urgency
        if verdict.state.flagged:
            # An alarm that returns after a single sound visit keeps its onset.
            flagged, sound = [*(flagged if before or sound < 2 else ()), visit], 0
            teachable = alarm.exemptions()
            shown = visit if verdict.state is status.shown.state else shown
        sound += verdict.state is State.OK
    last, status = visits[-1], alarm.status
    if not status.alarm:
        doubted = tuple(alarm.exemptions())
        return SeriesSummary(last.verdict, last, teachable=doubted, urgencies=urgencies)
    verdict = status.alarm
    if shown is not last:
        reason = _heard_before(verdict, shown, last, status)
        verdict = replace(verdict, reason=reason, rpm=shown.verdict.rpm)
    progress = alarm.severity.progress(last.time_s - began.time_s)
    told = _told(progress if dated else replace(progress, span_s=0), len(flagged))
    louder = _louder_text(gain_db := alarm.severity.gauge.gain_db, alarm.severity.urgency)
    may_have_grown = alarm.severity.unconfirmed or gain_db >= GROWTH_DB
    counted = progress.course is Course.GROWING and not may_have_grown
    leap_db = 0.0 if status.latched or counted else _leap_db(flagged)
    if told and told.course is Course.STEADY and (may_have_grown or leap_db):
        told = None
    if len(flagged) > 1 or shown is not last:  # a single recording says so itself
        said = told and told.course is not Course.NEW and f"It is {told.course}: {rise_text(told)}."
        leap = f"When it was last heard, its treble had leapt by {leap_db:.0f} dB."
        said = joined([said or "", leap * bool(leap_db), louder])
        verdict = with_progress(verdict, progress, told=said, leapt=bool(leap_db))
    return SeriesSummary(verdict, shown, flagged[0], told, tuple(teachable), urgencies, leap_db)


def _leap_db(flagged: Sequence[Visit]) -> float:
    """Of the latest over all others at its speed, or zero if that is too little to matter.

    One visit cannot tell it from a gain or a neighbour, and a bearing's last days sound just so.
    """
    *earlier, last = (visit.verdict for visit in flagged)
    alike = (each for each in earlier if same_speed(each.rpm, last.rpm) and not each.sound.fed)
    rises = (rises_db(last.sound.octaves_db, each.sound.octaves_db) for each in alike)
    trebles = (each[TREBLE] for each in rises)  # the bass may be wind
    leap_db = min((float(each.mean()) for each in trebles if each.size), default=0.0)
    return leap_db * (leap_db >= GROWTH_DB)


def _louder_text(gain_db: float, urgency: Urgency) -> str:
    if gain_db < DOUBLED_DB or urgency is Urgency.URGENT:
        return ""
    return (
        f"Of its rise since the onset, {gain_db:.0f} dB was taken for the phone's gain. "
        "If the phone, its setting and its spot are the same, the fault has grown by that too."
    )


def _told(progress: Progress, visits: int) -> Progress | None:
    """With no span of time, nothing shows that a level which has not grown is steady."""
    if visits == 1:
        return Progress(Course.NEW, 0.0)
    sunk = progress.course is Course.STEADY and progress.rise_db <= -GROWTH_DB
    return None if sunk or (progress.course is Course.STEADY and not progress.span_s) else progress


def _heard_before(alarm: Verdict, shown: Visit, last: Visit, status: AlarmStatus) -> str:
    reason = (
        f"The alarm stands on what was heard in {shown.name}: {alarm.reason} "
        f"The latest recording, {last.name}, is “{last.verdict.state}”: {last.verdict.reason}"
    )
    if _filed_before(last.date, shown.date):
        reason += f" {shown.name} was put in the folder after it, so check its date."
    if status.latched:
        reason += (
            " The fault is no longer heard, but a spall does not heal: was the bearing replaced? "
            "On a route, record that with --replaced, or a false alarm with --false."
        )
    elif status.poorly_heard:
        reason += (
            " It is louder, duller or at another speed than when the fault was heard, and could "
            "have missed it. Record again as before, or on a route mark a repair with --replaced."
        )
    return reason


def _surely_later(date: TakeDate, flagged: TakeDate) -> bool:
    # A file's time may be that of an earlier copying, so it stands only against others like it.
    copied = date.dated_by is DatedBy.FILE_TIME and flagged.dated_by is not date.dated_by
    return not (date.doubt or copied or _filed_before(date, flagged))


def _filed_before(date: TakeDate, flagged: TakeDate) -> bool:
    """Whatever the dates say, a take that was in the folder first may have been made first."""
    return date.filed_s + VISIT_S < flagged.filed_s


def tallest_db(verdict: Verdict) -> float:
    return max((line.db for line in verdict.lines), default=0.0)


def worst_first(verdict: Verdict) -> tuple[int, int, float, float]:
    """Sorts by urgency, then by state, by the tallest line and by the health index."""
    urgency = verdict.urgency.rank if verdict.urgency else 0
    return -urgency, -verdict.state.severity, -tallest_db(verdict), -(verdict.health_db or 0.0)


def when(visit: Visit) -> str:
    return visit.name if visit.date.heard_s is None else dates.written(visit.time_s)
