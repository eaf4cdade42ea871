"""The plant's work list: every point, most urgent first, with what has changed."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import median

from listenstick.progress import DAY_S
from listenstick_lab.report import series
from listenstick_lab.report.dating import VISIT_S
from listenstick_lab.report.sections import as_overdue
from listenstick_lab.route import devices, monitors, points
from listenstick_lab.route.folders import Plant
from listenstick_lab.route.items import Found, WorkItem
from listenstick_lab.route.names import plain

_MONTH_S = 30 * DAY_S  # between visits, until there are two


@dataclass(frozen=True)
class WorkList:
    items: list[WorkItem]
    problems: list[str]
    notes: list[str]
    round_s: float  # how long a round may take: half the usual time between a point's visits

    @property
    def changed(self) -> list[WorkItem]:
        return [item for item in self.items if item.changed_s]

    @property
    def overdue(self) -> list[WorkItem]:
        return [item for item in self.items if item.overdue]

    def due(self) -> list[WorkItem]:
        """The points to record, in the order in which they were last walked.

        One that was just tried in vain waits at the end, so that the walk goes on.
        """
        now_s, waiting = time.time(), []
        for item in self.items:
            if point := item.point:
                marked_s = max((mark.time_s for mark in point.marks), default=0.0)
                told = [t.date.heard_s or 0 for t in item.takes if t.verdict.state.measured]
                told_s = max((each for each in told if each >= marked_s), default=0.0)
                tried_s = max((t.time_s for t in item.takes if t.time_s >= marked_s), default=0.0)
                if told_s < now_s - self.round_s:
                    just_s = tried_s if tried_s > now_s - VISIT_S else 0.0
                    waiting.append(((just_s, told_s, item.machine.casefold(), point.place), item))
        return [item for _, item in sorted(waiting, key=lambda pair: pair[0])]


def work_list(
    plant: Plant, *, overdue_days: float, running: bool = False, jobs: int | None
) -> WorkList:
    """Whatever cannot be read is among its problems, and its point is not `ok`."""
    recorded = [point for point in plant.points if point.recordings]
    results = dict(points.examined(recorded, plant, running=running, jobs=jobs))
    found = [results[index] for index in range(len(recorded))]
    found += [monitors.from_history(plant, *each) for each in plant.histories]
    answers = devices.ask(plant.devices)
    found += [monitors.from_device(plant, *each) for each in answers.items()]
    return ranked(plant, found, overdue_days=overdue_days)


def ranked(plant: Plant, found: Iterable[Found], *, overdue_days: float) -> WorkList:
    """From what was found in all that has recordings, a history or a device."""
    items = [points.unheard(p, p.problem, plant) for p in plant.points if not p.recordings]
    problems, notes = plant.problems.copy(), plant.notes.copy()
    for each in found:
        items += each.items
        problems += each.problems
        notes += each.notes
    due_s = time.time() - overdue_days * DAY_S
    by_point: dict[tuple[Path, str, str], list[WorkItem]] = {}
    for item in items:
        key = item.folder, item.machine, plain(item.verdict.bearing)
        by_point.setdefault(key, []).append(_aged(item, due_s))
    visited = [[v.time_s for v in item.section.visits if v.date.heard_s] for item in items]
    steps_s = [after - before for times in visited for before, after in pairwise(times[-4:])]
    round_s = (median(steps_s) if steps_s else _MONTH_S) / 2
    began_s = max((times[-1] for times in visited if times), default=time.time()) - round_s
    listed = [_with_change(_joined(each), began_s) for each in by_point.values()]
    listed.sort(key=_urgency)
    return WorkList(listed, [*dict.fromkeys(problems)], [*dict.fromkeys(notes)], round_s)


def _aged(item: WorkItem, due_s: float) -> WorkItem:
    section = item.section
    # Takes that are all undated or unreadable do not show that the point was heard in time.
    overdue = section.heard_s < due_s if section.heard_s else bool(section.visits)
    return replace(item, overdue=True, section=as_overdue(section)) if overdue else item


def _has_heard(item: WorkItem) -> bool:
    return item.source != "history" or bool(item.section.heard_s or item.section.since_s)


def _joined(items: Sequence[WorkItem]) -> WorkItem:
    """Of a device and a phone on one bearing, the one that says most leads.

    Of a device's words the newest speaks for it, since an older is most often a copy of the same.
    But a history that has never heard the bearing, as of a new card, says nothing of its alarm.
    A source that cannot be heard or examined just now is outranked only by an alarm.
    """
    monitored = [item for item in items if item.source != "recordings"]
    monitored.sort(key=lambda item: item.section.as_of_s)
    older = [
        item
        for n, item in enumerate(monitored, 1)
        if any(_has_heard(newer) or not item.verdict.state.flagged for newer in monitored[n:])
    ]

    def say(item: WorkItem) -> tuple[object, ...]:
        flagged, *rest = item.verdict.precedence
        newest = item.unsure or not any(item is each for each in older)
        return newest, flagged, item.unsure > flagged, rest, -series.worst_first(item.verdict)[0]

    heard = [i for i in items if i.section.visits or i.unsure or i.source != "recordings"] or items
    first, *others = sorted(heard, key=say, reverse=True)
    notes = [
        f"From the {item.source} ({item.section.origin}): {item.verdict.state}. "
        f"{item.verdict.reason}"
        for item in others
    ]
    recorded = next((item for item in items if item.point), first)
    return replace(
        first,
        section=replace(first.section, notes=(*first.section.notes, *notes)),
        point=recorded.point,
        takes=recorded.takes,
        address=max(item.address for item in items),
        answered_s=max(item.answered_s for item in items),
        silent=any(item.silent for item in items),
    )


def _with_change(item: WorkItem, began_s: float) -> WorkItem:
    """A change is news only if it came at the latest round. A sound first visit is none."""
    news = item.change and (item.previous or item.verdict.state.flagged or not item.section.visits)
    if not (item.change and item.changed_s and item.changed_s >= began_s):
        return replace(item, changed_s=None)
    section = replace(item.section, tags=(item.change, *item.section.tags))
    return replace(item, section=section, changed_s=item.changed_s if news else None)


def _urgency(item: WorkItem) -> tuple[object, ...]:
    urgency, severity, *levels = series.worst_first(item.verdict)
    course = series.COURSES.index(item.section.course)
    levels = levels if item.verdict.state.flagged else []
    return urgency, severity, course, not item.overdue, levels, item.section.subject.casefold()
