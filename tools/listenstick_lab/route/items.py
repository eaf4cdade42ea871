"""One row of the work list, and its form as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from listenstick.results import Origin, State, Verdict
from listenstick_lab.report import dates, series
from listenstick_lab.report.sections import Section
from listenstick_lab.report.series import Visit
from listenstick_lab.route.marks import Kind, Mark
from listenstick_lab.route.visits import RoutePoint

MARKED = {Kind.REPLACED: "replaced", Kind.FALSE: "marked false"}

_SIGNS = dict(zip(State, ".s?wD", strict=True))
_MOST_SIGNS = 12


@dataclass(frozen=True)
class WorkItem:
    machine: str
    folder: Path  # the machine's
    section: Section
    source: Literal["recordings", "history", "device"] = "recordings"
    point: RoutePoint | None = None  # where it can be recorded
    takes: Sequence[Visit] = ()  # all of its recordings, of which some speak for their visits
    address: str = ""  # of a device that hears it
    previous: State | None = None  # after the visit before the latest
    change: str = ""
    changed_s: float | None = None  # when that was, if at the latest round
    overdue: bool = False
    unsure: bool = False  # what it would show is not known, so no other source's `ok` covers it
    silent: bool = False  # its device does not answer
    answered_s: float = 0.0  # when it last did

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
            "changed": self.changed_s and dates.iso(self.changed_s),
            "last_visit": section.heard_s and dates.iso(section.heard_s),
            "dated_by": self.dated_by or None,
            "overdue": self.overdue,
            "source": self.source,
            "visits": list(map(_visit_record, section.visits)),
        }


@dataclass(frozen=True)
class Found:
    """What one point's recordings, one history or one device adds to the list."""

    items: list[WorkItem]
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def after_mark(mark: Mark, bearing: str, advice: str = "") -> Verdict:
    """Until the point is heard again."""
    reason = "The alarm was marked false, and it has not been heard since."
    usual = "Record it again."
    if mark.kind is Kind.REPLACED:
        reason = "The bearing was replaced, and the new one has not been recorded yet."
        usual = "Record the new bearing."
    return Verdict(bearing, State.UNKNOWN, reason, advice=advice or usual)


def in_doubt(item: WorkItem, reason: str, advice: str, tag: str) -> WorkItem:
    """What was last known of it may no longer hold. An alarm stands, and nothing else does."""
    item, section = (
        replace(item, unsure=True),
        replace(item.section, tags=(*item.section.tags, tag)),
    )
    if item.verdict.state.flagged:
        return replace(item, section=replace(section, notes=(f"{reason} {advice}", *section.notes)))
    verdict = Verdict(item.verdict.bearing, State.UNKNOWN, reason, advice=advice)
    return replace(item, section=replace(section, verdict=verdict, since=""))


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
        "level_db": visit.verdict.sound.level_db,
    }
