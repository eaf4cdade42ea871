"""The plant's work list: every point, most urgent first, with what has changed."""

import bisect
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from listenstick import descriptions
from listenstick.errors import ListenstickError
from listenstick.machine.bearing import Bearing
from listenstick.progress import DAY_S, Course
from listenstick.results import Origin, State, Verdict
from listenstick_lab.parallel import as_finished, release_workers
from listenstick_lab.report import dates, dating, pages, series
from listenstick_lab.report.history import history_sections
from listenstick_lab.report.pages import Section
from listenstick_lab.report.series import Visit
from listenstick_lab.report.spectrum import spectrum_chart
from listenstick_lab.route.folders import Plant, plain
from listenstick_lab.route.marks import Kind, Mark
from listenstick_lab.route.visits import PointVisits, RoutePoint, visit_point

_MOST_SPECTRA = 10  # each takes half a second to draw, and a tenth of a megabyte
_SIGNS = dict(zip(State, ".s?wD", strict=True))
_MOST_SIGNS = 12
_MARKED = {Kind.REPLACED: "replaced", Kind.FALSE: "marked false"}


@dataclass(frozen=True)
class WorkItem:
    machine: str
    folder: Path  # the machine's
    section: Section
    source: str = "recordings"  # or "history"
    previous: State | None = None  # after the visit before the latest
    change: str = ""
    overdue: bool = False
    bearing: Bearing | None = None

    @property
    def verdict(self) -> Verdict:
        return self.section.verdict

    @property
    def dated_by(self) -> str:
        """That of the latest recording."""
        return "".join(visit.date.dated_by for visit in self.section.visits[-1:])

    @property
    def signs(self) -> str:
        """The latest visits' states, a character each, with a bar before the onset."""
        onset = self.section.onset and self.section.onset.name
        return "".join(
            "|" * (visit.name == onset) + _SIGNS[visit.verdict.state]
            for visit in self.section.visits[-_MOST_SIGNS:]
        )

    def to_dict(self) -> dict[str, Any]:
        section, progress = self.section, self.section.progress
        origin = self.verdict.origin or Origin(None, None, "", 0.0, 0.0)
        return replace(self.verdict, origin=replace(origin, machine=self.machine)).to_dict() | {
            "since": section.since_s and dates.iso(section.since_s),
            "course": section.course and section.course.value,
            "rise_db": progress and round(progress.rise_db, 1),
            "doubling_s": progress and progress.doubling_s and round(progress.doubling_s),
            "previous_state": self.previous and self.previous.value,
            "change": self.change,
            "last_visit": section.heard_s and dates.iso(section.heard_s),
            "dated_by": self.dated_by or None,
            "overdue": self.overdue,
            "source": self.source,
            "visits": list(map(_visit_record, section.visits)),
        }


def _visit_record(visit: Visit) -> dict[str, Any]:
    record = visit.verdict.to_dict()
    return {
        "recording": visit.name,
        "time": visit.date.heard_s and dates.iso(visit.time_s),
        "dated_by": visit.date.dated_by.value,
        "date_doubt": visit.date.doubt or None,
        **{
            key: record[key]
            for key in ("state", "faults", "conditions", "rpm", "health_db", "velocity_mm_s")
        },
        "urgency": record["urgency"],
        "line_db": series.tallest_db(visit.verdict) or None,
    }


def work_list(
    plant: Plant, *, overdue_days: float, running: bool = False, jobs: int | None
) -> list[WorkItem]:
    """Whatever cannot be read is added to the plant's problems, and its point is not `ok`."""
    items = [_unheard(each, each.problem, plant) for each in plant.points if not each.recordings]
    visited = [point for point in plant.points if point.recordings]
    work = partial(visit_point, plant=plant.folder, running=running)
    results: dict[int, tuple[WorkItem, list[str], list[str]]] = {}
    for index, result in as_finished(work, visited, doing="Diagnosing points", jobs=jobs):
        results[index] = _visited(visited[index], result, plant), result.problems, result.notes
    release_workers()
    for _, (item, problems, notes) in sorted(results.items()):
        items.append(item)
        plant.problems += problems
        plant.notes += notes
    plant.problems, plant.notes = [*dict.fromkeys(plant.problems)], [*dict.fromkeys(plant.notes)]

    points: dict[tuple[Path, str, str], list[WorkItem]] = {}
    for item in [*items, *_monitored(plant)]:
        points.setdefault((item.folder, item.machine, plain(item.verdict.bearing)), []).append(item)
    due_s = time.time() - overdue_days * DAY_S
    return sorted((_marked(_joined(each), due_s) for each in points.values()), key=_urgency)


def _unheard(point: RoutePoint, problem: str, plant: Plant) -> WorkItem:
    reason = "It could not be examined." if problem else "It has not been recorded yet."
    verdict = Verdict(point.bearing, State.UNKNOWN, reason, advice=problem or "Record it.")
    subject = ", ".join(filter(None, (point.machine, point.bearing)))
    tag = "not examined" if problem else "not recorded yet"
    section = Section(subject=subject, origin="", verdict=verdict, tags=(tag,))
    return WorkItem(point.machine, plant.machine_folder(point.folder), section)


def _visited(point: RoutePoint, result: PointVisits, plant: Plant) -> WorkItem:
    assert point.settings
    config, array = point.settings
    if not result.takes:
        return _unheard(point, result.problems[0], plant)
    # No visit spans a mark: the old bearing's last take must not speak for the new one.
    marks_s = [mark.time_s for mark in result.marks]
    lives = {
        number: series.in_order(takes)
        for number, takes in groupby(
            result.takes, lambda take: bisect.bisect_right(marks_s, take.time_s)
        )
    }
    visits = [visit for each in lives.values() for visit in each]
    life, heard_s = lives.get(len(marks_s), []), series.last_heard_s(result.takes)
    if marks_s:  # a take that may be of the old bearing can speak against the new one only
        life = [v for v in life if v.verdict.state.flagged or (v.date.heard_s or 0) >= marks_s[-1]]
    if life:
        summary = series.summarise(life, config.alarm)
    else:
        summary = series.SeriesSummary(_after(result.marks[-1], point.bearing), visits[-1])
    if result.questions:
        advice = " ".join([*result.questions, summary.verdict.advice]).strip()
        summary = replace(summary, verdict=replace(summary.verdict, advice=advice))
    earlier = life[:-1] or visits[: len(visits) - len(life)]
    before = series.summarise(earlier, config.alarm).verdict if earlier else None
    marked = len(life) <= 1 and len(visits) > len(life)
    dated_by = sorted({take.date.dated_by.value for take in result.takes})
    learned = ", ".join(result.learned_from)
    origin = f"last recorded {dates.written(heard_s)}" if heard_s else "not heard at a known time"
    latest = [take for take in result.takes if take.time_s >= visits[-1].time_s]
    section = Section(
        subject=descriptions.subject(point.machine, point.bearing),
        origin=origin,
        tags=("date in doubt",) * any(take.date.doubt for take in latest),
        verdict=summary.verdict,
        facts={
            "Speed": descriptions.describe_speed(summary.verdict, config.bearings[0]),
            "Bearing": descriptions.describe_bearing(config.bearings[0]),
            "Baseline": array.baseline.name if array.baseline else learned or "none yet",
            "Dated by": ", ".join(dated_by),
        },
        notes=summary.verdict.origin.notes if summary.verdict.origin else (),
    )
    # Only the spectrum that is shown stays in memory.
    visits = [replace(visit, verdict=replace(visit.verdict, spectrum=None)) for visit in visits]
    marks = [(mark.time_s, _MARKED[mark.kind]) for mark in result.marks]
    section = pages.with_series(section, visits, summary, heard_s=heard_s, marks=marks)
    return WorkItem(
        point.machine,
        plant.machine_folder(point.folder),
        section,
        previous=before.state if before else None,
        change=_MARKED[result.marks[-1].kind] if marked else _change(before, section),
        bearing=config.bearings[0].resolve(),
    )


def _after(mark: Mark, bearing: str, advice: str = "") -> Verdict:
    """Until the point is heard again."""
    reason, usual = (
        "The alarm was marked false, and it has not been heard since.",
        "Record it again.",
    )
    if mark.kind is Kind.REPLACED:
        reason = "The bearing was replaced, and the new one has not been recorded yet."
        usual = "Record the new bearing."
    return Verdict(bearing, State.UNKNOWN, reason, advice=advice or usual)


def _change(before: Verdict | None, section: Section) -> str:
    now = section.verdict
    if before is None:
        return "first visit"
    if before.state is not now.state:
        return f"was {before.state}"
    if added := [each for each in now.named if each not in before.named]:
        return f"now {' and '.join(map(pages.part_name, added))}"
    if before.urgency is not now.urgency:
        return f"now {now.urgency}"
    rise_db = series.tallest_db(now) - series.tallest_db(before) if before.lines else 0.0
    if now.health_db is not None and before.health_db is not None:
        rise_db = max(rise_db, now.health_db - before.health_db)
    return f"up {rise_db:.0f} dB" if section.course is Course.GROWING and rise_db >= 1 else ""


def _monitored(plant: Plant) -> Iterator[WorkItem]:
    for machine, path in plant.histories:
        origin, folder = path.relative_to(plant.folder).as_posix(), plant.machine_folder(path)
        try:
            sections = history_sections(path, origin, clips=False)
        except ListenstickError as error:
            plant.problems.append(str(error))
            sections = [pages.unread_section(origin, str(error))]
        # Another machine's history gets rows of its own, so that it vouches for nothing here.
        named = sections[0].machine
        if named and plain(named) not in (plain(machine), plain(folder.name)):
            plant.problems.append(
                f"{path} is the history of {named!r}, in the folder of {machine!r}; move it, or "
                "give the machine one name in the monitor's config and in machine.toml"
            )
            machine = named
        for section in sections:
            subject = descriptions.subject(machine, section.verdict.bearing)
            # A replay's clock, or a wrong one, may run ahead of the file that it wrote.
            as_of_s = min(section.as_of_s, path.stat().st_mtime if path.exists() else 0)
            section = replace(section, subject=subject, as_of_s=as_of_s)
            item = WorkItem(machine, folder, section, "history")
            marks = plant.marks.get((folder, plain(section.verdict.bearing)), ())
            yield _ended(item, sorted(marks, key=lambda mark: mark.time_s), dating.filed_s(path))


def _ended(item: WorkItem, marks: Sequence[Mark], filed_s: float) -> WorkItem:
    """A mark ends a device's alarm, unless the device has gone on hearing the fault."""
    section = item.section
    last_s = (section.since_s or 0) if section.latched else section.as_of_s
    if not (section.verdict.state.flagged and marks and marks[-1].follows(last_s, filed_s)):
        return item
    mark = marks[-1]
    advice = f"Run `listenstick alarm {mark.kind}` on the device too, and copy its history again."
    verdict = _after(mark, section.verdict.bearing, advice)
    unalarmed = replace(section, since="", since_s=None, progress=None, spectrum=None, charts=())
    return replace(item, section=replace(unalarmed, verdict=verdict), change=_MARKED[mark.kind])


def _joined(items: Sequence[WorkItem]) -> WorkItem:
    """Of a device and a phone on one bearing, the one that says most leads.

    Of two histories the newer speaks for the device, since the older is most often a copy of it.
    """
    histories = [item for item in items if item.source == "history"]
    older = sorted(histories, key=lambda item: item.section.as_of_s)[:-1]
    heard = [item for item in items if item.section.visits or item.source == "history"] or items
    first, *others = sorted(
        heard,
        key=lambda i: (i not in older, i.verdict.precedence, -pages.worst_first(i.verdict)[0]),
        reverse=True,
    )
    notes = [
        f"From the {item.source} ({item.section.origin}): {item.verdict.state}. "
        f"{item.verdict.reason}"
        for item in others
    ]
    return replace(first, section=replace(first.section, notes=(*first.section.notes, *notes)))


def _marked(item: WorkItem, due_s: float) -> WorkItem:
    section = item.section
    # Takes that are all undated or unreadable do not show that the point was heard in time.
    overdue = section.heard_s < due_s if section.heard_s else bool(section.visits)
    if overdue and section.verdict.state is State.OK:
        ago = "is" if section.heard_s else "may be"
        advice = f"Record it again: it was sound when last heard, but that {ago} too long ago."
        section = replace(section, verdict=replace(section.verdict, advice=advice))
    tags = (*section.tags, *filter(None, [item.change]), *["overdue"] * overdue)
    return replace(item, overdue=overdue, section=replace(section, tags=tags))


def _urgency(item: WorkItem) -> tuple[object, ...]:
    urgency, severity, *levels = pages.worst_first(item.verdict)
    course = series.COURSES.index(item.section.course)
    levels = levels if item.verdict.state.flagged else []
    return urgency, severity, course, not item.overdue, levels, item.section.subject.casefold()


def route_page(plant: Plant, items: Sequence[WorkItem]) -> bytes:
    def shortened(text: str) -> str:
        return pages.without_paths(text.replace(f"{plant.folder}{os.sep}", ""), {})

    sections = []
    for number, item in enumerate(items):
        verdict = replace(item.verdict, advice=shortened(item.verdict.advice))
        section = replace(item.section, verdict=verdict)
        if item.bearing and number < _MOST_SPECTRA:
            section = replace(section, spectrum=spectrum_chart(verdict, item.bearing))
        sections.append(section)
    return pages.render(
        "route.html",
        inputs="",
        name=plant.folder.resolve().name,
        sections=sections,
        changed=[(n, item) for n, item in enumerate(items, 1) if item.change and item.previous],
        overdue=[(n, item) for n, item in enumerate(items, 1) if item.overdue],
        problems=list(map(shortened, plant.problems)),
        notes=list(map(shortened, plant.notes)),
    )
