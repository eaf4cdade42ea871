"""All that a report or the plant's page says of one bearing."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace

from listenstick import descriptions
from listenstick.monitor.events import Event
from listenstick.progress import Course, Progress
from listenstick.results import Cause, State, Verdict
from listenstick.web.viewer import MOST_TAKES, Evidence, Record, Take, TrendChart
from listenstick_lab.report import dates
from listenstick_lab.report.dating import DatedBy
from listenstick_lab.report.series import SeriesSummary, Visit, tallest_db, when
from listenstick_lab.report.trend import TrendPoint, trend_chart


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    uri: str
    narrow_uri: str | None = None  # a wide chart, drawn again for a phone


@dataclass(frozen=True, kw_only=True)
class Section:
    """All that a report says of one bearing."""

    subject: str
    origin: str
    verdict: Verdict
    machine: str | None = None  # as a history names it
    since: str = ""
    since_s: float | None = None  # of an alarm
    onset: Visit | None = None  # likewise
    heard_s: float | None = None  # when it was last listened to
    as_of_s: float = 0.0  # of a history: its last entry
    progress: Progress | None = None  # of an alarm
    fault_heard_s: float | None = None  # when a device last heard an alarm that it hears no more
    tags: tuple[str, ...] = ()  # a word or two each, for the opening table
    facts: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    trend: TrendChart | None = None
    # These two are made only for those sections that are drawn.
    evidence: Callable[[], Record | None] | None = None  # for the viewer
    charts: Callable[[], Sequence[Chart]] = tuple
    log: tuple[Event, ...] = ()
    visits: tuple[Visit, ...] = ()
    unread: bool = False  # it has a row in the opening table, and no more

    @property
    def course(self) -> Course | None:
        return self.progress.course if self.progress else None


def unread_section(name: str, problem: str) -> Section:
    """Whoever reads the report sees no terminal, and must not take a missing machine for sound."""
    verdict = Verdict(name, State.UNKNOWN, problem, advice=problem)
    return Section(subject=name, origin="", verdict=verdict, unread=True)


def subject(machine: str, bearing: str) -> str:
    """A bearing that the user did not name goes by its number."""
    return descriptions.subject(machine, f"bearing {bearing}" if bearing[:1].isdigit() else bearing)


def with_series(
    section: Section,
    visits: Sequence[Visit],
    summary: SeriesSummary,
    *,
    heard_s: float | None,
    marks: Sequence[tuple[float, str]] = (),
) -> Section:
    """The section on one recording, made to speak for all of its point's."""
    dated = any(visit.date.dated_by is not DatedBy.NOTHING for visit in visits)
    places = {v.time_s: v.time_s if dated else n for n, v in enumerate(visits, 1)}
    flags = [(time_s, f"{word} {dates.written(time_s)}") for time_s, word in marks if dated]
    if onset := summary.onset:
        flags.append((places[onset.time_s], f"onset {when(onset)}"))
    points = [
        TrendPoint(
            places[v.time_s],
            v.verdict.state,
            v.verdict.sound.level_db,
            v.verdict.health_db,
            line_db=tallest_db(v.verdict) or None,
            velocity_mm_s=v.verdict.velocity_mm_s,
        )
        for v in visits
    ]
    caption = (
        "The bar is each visit's own state. A phone's gain and distance move the overall level."
    )
    return replace(
        section,
        verdict=summary.verdict,
        progress=summary.progress,
        since=when(onset) if onset else "",
        since_s=onset.time_s if onset and onset.date.heard_s else None,
        onset=onset,
        heard_s=heard_s,
        trend=trend_chart(points, caption, counts=None if dated else "visits", marks=flags),
        visits=tuple(
            replace(v, verdict=replace(v.verdict, urgency=summary.urgencies.get(v.name)))
            for v in visits
        ),
    )


def evidence_of_visits(
    evidence: Evidence,
    visits: Sequence[Visit],
    shown: Visit,
    take_of: Callable[[Visit], Take | None],
    *,
    learned: Container[str] = (),
) -> Evidence:
    """With takes from all over a series. It is compared with its baseline, or else its first."""
    last, then = len(visits) - 1, next((v for v in visits if v.name in learned), visits[0])
    spread = {visits[round(n * last / (MOST_TAKES - 1))].name for n in range(MOST_TAKES)}
    takes: dict[str, Take] = {}
    for visit in (v for v in visits if v.name in {*spread, shown.name, then.name}):
        if take := take_of(visit):
            label = f"{visit.name}, {visit.verdict.state}" + ", baseline" * (visit.name in learned)
            sound = take.sound if visit.name == shown.name else None
            time_s = visit.date.heard_s and visit.time_s
            takes[visit.name] = replace(
                take, label=label, time_s=time_s, sound=sound, recording=visit.name
            )
    places = {name: place for place, name in enumerate(takes)}
    return replace(
        evidence,
        takes=[*takes.values()],
        shown=places.get(shown.name, -1),
        compared=places.get(then.name),
    )


def as_overdue(section: Section) -> Section:
    """An alarm stands however old it is. Good news does not."""
    section = replace(section, tags=(*section.tags, "overdue"))
    if section.verdict.state is not State.OK:
        return section
    reason = "It was sound when last heard, but nothing shows that this was lately."
    if section.heard_s:
        reason = f"It was sound when last heard, on {dates.written(section.heard_s)}, too long ago."
    verdict = replace(section.verdict, state=State.UNKNOWN, cause=Cause.STALE)
    verdict = replace(verdict, reason=reason, advice="Record it again.")
    return replace(section, verdict=verdict)
