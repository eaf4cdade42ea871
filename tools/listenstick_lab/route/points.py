"""From each point's recordings to its row of the work list."""

import bisect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from listenstick import descriptions
from listenstick.diagnosis.baseline import file as baseline_file
from listenstick.errors import InputError
from listenstick.progress import Course
from listenstick.results import State, Verdict
from listenstick.web.viewer import Evidence, Record, Take, viewer_record
from listenstick_lab.parallel import as_finished, release_workers
from listenstick_lab.report import dates, pages, series
from listenstick_lab.report.sections import Section, evidence_of_visits, with_series
from listenstick_lab.report.series import Visit
from listenstick_lab.route.folders import Plant
from listenstick_lab.route.items import MARKED, Found, WorkItem, after_mark
from listenstick_lab.route.visits import PointVisits, RoutePoint, visit_point


def examined(
    points: Sequence[RoutePoint], plant: Plant, *, running: bool, jobs: int | None
) -> Iterator[tuple[int, Found]]:
    """Each point's index and row, as soon as it is ready. All of them have recordings."""
    work = partial(visit_point, plant=plant.folder, running=running)
    for index, result in as_finished(work, points, doing="Diagnosing points", jobs=jobs):
        yield index, found_in(points[index], result, plant, running=running)
    release_workers()


def found_in(point: RoutePoint, result: PointVisits, plant: Plant, *, running: bool) -> Found:
    item = unheard(point, result.problems[0], plant) if not result.takes else None
    return Found([item or _visited(point, result, plant, running)], result.problems, result.notes)


def unheard(point: RoutePoint, problem: str, plant: Plant) -> WorkItem:
    reason = "It could not be examined." if problem else "It has not been recorded yet."
    verdict = Verdict(point.bearing, State.UNKNOWN, reason, advice=problem or "Record it.")
    subject = ", ".join(filter(None, (point.machine, point.bearing)))
    tag = "not examined" if problem else "not recorded yet"
    section = Section(subject=subject, origin="", verdict=verdict, tags=(tag,))
    item = WorkItem(point.machine, plant.machine_folder(point.folder), section)
    return replace(item, unsure=True) if problem else replace(item, point=point)


def _visited(point: RoutePoint, result: PointVisits, plant: Plant, running: bool) -> WorkItem:
    assert point.settings
    config, array = point.settings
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
        summary = series.SeriesSummary(after_mark(result.marks[-1], point.bearing), visits[-1])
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
        evidence=partial(evidence_of, point, plant.folder, running, visits, summary.shown),
    )
    marks = [(mark.time_s, MARKED[mark.kind]) for mark in result.marks]
    section = with_series(section, visits, summary, heard_s=heard_s, marks=marks)
    return WorkItem(
        point.machine,
        plant.machine_folder(point.folder),
        section,
        point=point,
        takes=result.takes,
        previous=before.state if before else None,
        change=MARKED[result.marks[-1].kind] if marked else _change(before, section, summary),
        changed_s=marks_s[-1] if marked else heard_s,
    )


def evidence_of(
    point: RoutePoint, plant: Path, running: bool, visits: Sequence[Visit], shown: Visit
) -> Record:
    """From the cache, which is made again if it has gone."""
    assert point.settings
    config, array = point.settings
    evidence = Evidence(config.bearings[0].resolve(), why_mute="The sound is in its recording.")
    with suppress(InputError):  # the list names it
        if array.baseline:
            evidence = replace(evidence, baseline=baseline_file.load(array.baseline).conditions)
    result = visit_point(point, plant, running=running, with_traces=True)

    def take_of(visit: Visit) -> Take | None:
        traces = result.traces.get(visit.name)
        return Take(visit.name, None, visit.verdict, traces) if traces else None

    found = evidence_of_visits(evidence, visits, shown, take_of, learned=result.learned_from)
    return viewer_record(found)


def _change(before: Verdict | None, section: Section, summary: series.SeriesSummary) -> str:
    now = section.verdict
    if before is None:
        return "first visit"
    if before.state is not now.state:
        return f"was {before.state}"
    if added := [each for each in now.named if each not in before.named]:
        return f"now {' and '.join(map(pages.part_name, added))}"
    if before.urgency is not now.urgency:
        return f"now {now.urgency}"
    if summary.leap_db:
        return f"leapt {summary.leap_db:.0f} dB"
    rise_db = series.tallest_db(now) - series.tallest_db(before) if before.lines else 0.0
    if now.health_db is not None and before.health_db is not None:
        rise_db = max(rise_db, now.health_db - before.health_db)
    return f"up {rise_db:.0f} dB" if section.course is Course.GROWING and rise_db >= 1 else ""
