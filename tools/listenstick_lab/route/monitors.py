"""A monitor's rows of the work list: from a copy of its history, or from its last answer."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec.structs import astuple

from listenstick import descriptions
from listenstick.errors import ListenstickError
from listenstick.messages import spoken
from listenstick.progress import Progress
from listenstick.results import State, Verdict
from listenstick_lab.report import dates, dating
from listenstick_lab.report.history import history_sections
from listenstick_lab.report.sections import Section, unread_section
from listenstick_lab.route import devices
from listenstick_lab.route.devices import Answer, Device, LastWord, Standing
from listenstick_lab.route.folders import Plant
from listenstick_lab.route.items import MARKED, Found, WorkItem, after_mark, in_doubt
from listenstick_lab.route.names import is_anothers, plain

_MOST_CLOCK_ERROR_S = 600.0
_DROPPED = (
    "Its monitor no longer has this alarm, and has not heard a bearing of this name since.",
    "Record a replacement or a false alarm to end the alarm.",
    "not heard since",
)


def from_history(plant: Plant, machine: str, path: Path) -> Found:
    origin, folder = path.relative_to(plant.folder).as_posix(), plant.machine_folder(path)
    problems = []
    try:
        sections = history_sections(path, origin, clips=False)
    except ListenstickError as error:
        problems.append(str(error))
        sections = [unread_section(origin, str(error))]
    # Another machine's history gets rows of its own, so that it vouches for nothing here.
    named = sections[0].machine
    if named and is_anothers(named, machine, folder):
        problems.append(
            f"{path} is the history of {named!r}, in the folder of {machine!r}; move it, or "
            "give the machine one name in the monitor's config and in machine.toml"
        )
        machine = named
    items = []
    for section in sections:
        subject = descriptions.subject(machine, section.verdict.bearing)
        # A replay's clock, or a wrong one, may run ahead of the file that it wrote.
        as_of_s = min(section.as_of_s, path.stat().st_mtime if path.exists() else 0)
        section = replace(section, subject=subject, as_of_s=as_of_s)
        item = WorkItem(machine, folder, section, "history")
        items.append(_with_marks(item, plant, dating.filed_s(path)))
    return Found(items, problems)


def from_device(plant: Plant, device: Device, answer: Answer) -> Found:
    """One that does not answer keeps the alarms of its last word, and vouches for nothing."""
    word, silence = answer.word, answer.silence
    problems = [f"The monitor of {device.machine!r} {silence}"] * bool(silence) + answer.problems
    nothing = Section(subject=device.machine, origin="", verdict=Verdict("", State.UNKNOWN, ""))
    sections = [_section(device, word, *each) for each in word.standings()] if word else [nothing]
    items = []
    for section in sections:
        section = replace(section, evidence=None) if silence else section
        item = WorkItem(device.machine, device.folder, section, "device", address=device.address)
        # One that answers speaks for itself, whatever has been recorded here.
        dropped = bool(word and section.as_of_s < word.heard_s)
        item = _with_marks(item, plant if silence or dropped else None, section.as_of_s)
        if dropped:
            if item.verdict.state.flagged:
                items.append(in_doubt(item, *_DROPPED))
            continue
        if silence:
            last = f"It last did on {dates.written(word.heard_s)}." if word else "It never has."
            cause, _, remedy = silence.partition("; ")
            reason, advice = f"Its monitor {cause}. {last}", f"{remedy[:1].upper()}{remedy[1:]}."
            item = replace(in_doubt(item, reason, advice, "no answer"), silent=True)
            item = replace(item, answered_s=section.as_of_s)
        items.append(item)
    return Found(items, problems)


def _section(device: Device, word: LastWord, verdict: Verdict, standing: Standing) -> Section:
    instrument, course = word.instrument, standing.progress
    since_s = standing.since.timestamp() if standing.since else None
    notes = [f"The monitor says: {problem}" for problem in instrument.problems]
    if abs(off_s := word.time.timestamp() - word.heard_s) > _MOST_CLOCK_ERROR_S:
        side = "ahead" if off_s > 0 else "behind"
        notes.append(f"The monitor's clock is {spoken(abs(off_s))} {side}, and so are its dates.")
    if instrument.replay:
        notes.append("The monitor replays recordings, and does not hear the machine now.")
    flags = {"replay": instrument.replay, "latched": standing.latched, "shelved": standing.shelved}
    # By its age, which no wrong clock can spoil.
    as_of_s = standing.dropped_s or word.heard_s
    heard_s = None if standing.age_s is None else as_of_s - standing.age_s
    return Section(
        subject=descriptions.subject(device.machine, verdict.bearing),
        origin="its monitor, "
        + (f"heard {dates.written(heard_s)}" if heard_s else "not heard yet"),
        verdict=verdict,
        since=dates.written(since_s) if since_s and verdict.state.flagged else "",
        since_s=since_s if verdict.state.flagged else None,
        heard_s=heard_s,
        as_of_s=as_of_s,
        progress=Progress(*astuple(course)) if course else None,
        tags=tuple(tag for tag, holds in flags.items() if holds),
        facts={"Monitor": device.address},
        notes=tuple(notes),
        evidence=partial(devices.evidence_of, device, verdict.bearing),
    )


def _with_marks(item: WorkItem, plant: Plant | None, filed_s: float) -> WorkItem:
    """A mark ends a device's alarm, unless the device has gone on hearing the fault."""
    section = item.section
    if not section.verdict.state.flagged:
        return item
    marks = plant.marks.get((item.folder, plain(section.verdict.bearing)), []) if plant else []
    mark = max(marks, key=lambda each: each.time_s, default=None)
    last_s = section.fault_heard_s or section.as_of_s
    if not (mark and mark.follows(last_s, filed_s)):
        return replace(item, change="alarm raised", changed_s=section.since_s)
    then = "and copy its history again" if item.source == "history" else "or use its page"
    advice = f"Run `listenstick alarm {mark.kind}` on the device too, {then}."
    if mark.time_s <= last_s < mark.latest_s:
        advice = (
            "The fault was heard on that same day: was it before or after? It is taken as before. "
            f"If that is wrong, add the time to the name of the “{mark.kind}” file. {advice}"
        )
    verdict = after_mark(mark, section.verdict.bearing, advice)
    section = replace(section, verdict=verdict, since="", since_s=None, progress=None)
    section = replace(section, evidence=None, charts=tuple)
    return replace(item, section=section, change=MARKED[mark.kind], changed_s=mark.time_s)
