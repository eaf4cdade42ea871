"""The parts that a report is made of, and the HTML around them."""

import base64
import io
import os
import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import jinja2
import numpy as np
import soundfile
import soxr

import listenstick
from listenstick import descriptions
from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.messages import CONDITIONS, PARTS
from listenstick.monitor.events import Event
from listenstick.monitor.history import FILE_NAME
from listenstick.progress import Course, Progress
from listenstick.results import State, Verdict
from listenstick_lab.report import dates
from listenstick_lab.report.series import (
    SeriesSummary,
    Visit,
    tallest_db,
    when,
)
from listenstick_lab.report.trend import TrendChart, TrendPoint, trend_chart

_SIGNATURE = b'<meta name="generator" content="listenstick'

_CLIP_RATE_HZ = 16_000
_SHORTEST_CLIP_S, _LONGEST_CLIP_S = 0.5, 10
_PEAK = 0.7  # of full scale: recordings of machines are often too quiet to hear as they are
_HEADLINES = {
    State.OK: "No fault heard",
    State.STOPPED: "The machine is not running",
    State.UNKNOWN: "The condition could not be told",
    State.WARNING: "Unusual sound, with no part named",
    State.DAMAGE: "Far from healthy, with no part named",
}
_ACTIONS = {
    State.OK: "Nothing now. Keep to the usual rounds.",
    State.STOPPED: "Listen again while the machine runs.",
    State.UNKNOWN: "Listen again while the machine runs steadily.",
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    uri: str
    narrow_uri: str | None = None  # a wide chart, drawn again for a phone


@dataclass(frozen=True)
class AudioClip:
    caption: str
    uri: str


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
    latched: bool = False  # a device no longer hears its alarm
    tags: tuple[str, ...] = ()  # a word or two each, for the opening table
    facts: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    trend: TrendChart | None = None
    spectrum: Chart | None = None
    charts: tuple[Chart, ...] = ()
    clip: AudioClip | None = None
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


def with_series(
    section: Section,
    visits: Sequence[Visit],
    summary: SeriesSummary,
    *,
    heard_s: float | None,
    marks: Sequence[tuple[float, str]] = (),
) -> Section:
    """The section on one recording, made to speak for all of its point's."""
    names = {visit.time_s: when(visit) for visit in visits}
    onset = summary.onset
    marks = [*marks, (onset.time_s, "onset")] if onset else marks
    points = [
        TrendPoint(
            v.time_s,
            v.verdict.state,
            v.verdict.health_db,
            {},
            tallest_db(v.verdict) or None,
            v.verdict.velocity_mm_s,
        )
        for v in visits
    ]
    trend = trend_chart(
        points,
        lambda time_s: names.get(time_s) or dates.written(time_s),
        "The bar is each visit's own state.",
        marks=marks,
    )
    return replace(
        section,
        verdict=summary.verdict,
        progress=summary.progress,
        since=when(onset) if onset else "",
        since_s=onset.time_s if onset and onset.date.heard_s else None,
        onset=onset,
        heard_s=heard_s,
        trend=trend,
        visits=tuple(
            replace(v, verdict=replace(v.verdict, urgency=summary.urgencies.get(v.name)))
            for v in visits
        ),
    )


def worst_first(verdict: Verdict) -> tuple[int, int, float, float]:
    """Sorts by urgency, then by state, by the tallest line and by the health index."""
    urgency = verdict.urgency.rank if verdict.urgency else 0
    return -urgency, -verdict.state.severity, -tallest_db(verdict), -(verdict.health_db or 0.0)


def headline(verdict: Verdict) -> str:
    found = []
    if verdict.faults:
        signs = "strong signs" if verdict.state is State.DAMAGE else "signs"
        found.append(f"{signs} of a fault: {' and '.join(map(part_name, verdict.faults))}")
    found += ["likely " * each.likely + part_name(each.name) for each in verdict.condition_details]
    if verdict.iso_zone in ("C", "D") and verdict.state.flagged:
        found.append(f"vibration in ISO zone {verdict.iso_zone}")
    text = "; ".join(found) or _HEADLINES[verdict.state]
    return text[0].upper() + text[1:]


def action(verdict: Verdict) -> str:
    return verdict.advice or _ACTIONS.get(verdict.state, "Inspect the bearing.")


def subject(machine: str | None, bearing: str) -> str:
    """A bearing that the user did not name goes by its number."""
    name = f"bearing {bearing}" if bearing[:1].isdigit() else bearing
    unnamed = not machine and name.partition(" ")[0] == "bearing"
    return f"B{name[1:]}" if unnamed else descriptions.subject(machine, name)


def part_name(fault: str) -> str:
    """Or a condition's."""
    return (PARTS | CONDITIONS).get(fault, fault)


def short_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Just enough to tell files apart, without the folders of the author's computer."""
    parts = {path: Path(os.path.realpath(path)).parts[1:] for path in paths}
    counts = Counter(each[-n:] for each in parts.values() for n in range(1, len(each) + 1))
    names = {}
    for path, each in parts.items():
        least = 2 if path.name == FILE_NAME else 1  # every device calls its history so
        tails = (each[-n:] for n in range(least, len(each)))
        names[path] = "/".join(next((tail for tail in tails if counts[tail] == 1), each))
    return names


def without_paths(text: str, names: Mapping[Path, str]) -> str:
    for path in sorted(names, key=lambda path: -len(str(path))):
        text = text.replace(str(path), names[path])
    return re.sub(r"(?<!\S)(?:[A-Z]:)?[/\\]\S*[/\\]", "", text)  # of a file that a config names


def check_replaceable(output: Path) -> None:
    """A report replaces an earlier report, and nothing else."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"-o {output} would not open in a browser; end the name with .html")
    if not output.parent.is_dir():
        raise InputError(f"-o {output}: there is no such folder; make it first")
    if output.exists() and _SIGNATURE not in start_of(output):
        raise InputError(f"{output} exists and is not a report; give another name with -o")


def start_of(path: Path) -> bytes:
    try:
        if not path.is_file():  # a pipe would lose what is read here
            return b""
        with path.open("rb") as file:
            return file.read(512)
    except OSError:
        return b""  # whoever reads it in earnest says why it cannot be read


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def clip(channels: Floats, rate_hz: float, origin: str) -> AudioClip | None:
    """The start of the first channel that has any sound."""
    samples = channels[:, : round(_LONGEST_CLIP_S * rate_hz)].astype(np.float64)
    x = next((x for x in samples if np.isfinite(x).all() and np.ptp(x) > 0), None)
    if x is None or x.size < _SHORTEST_CLIP_S * rate_hz:
        return None
    x = soxr.resample((x - x.mean()) / np.ptp(x), rate_hz, _CLIP_RATE_HZ)
    wav = io.BytesIO()
    soundfile.write(wav, x * (_PEAK / np.abs(x).max()), _CLIP_RATE_HZ, "PCM_16", format="WAV")
    caption = f"{x.size / _CLIP_RATE_HZ:.1f} s {origin}. The volume is turned up."
    return AudioClip(caption, data_uri("audio/wav", wav.getvalue()))


def render(template: str, *, inputs: str, **values: object) -> bytes:
    """`inputs` is a mark by which a later report knows whether it is on the same ones."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        part=part_name, written=dates.written, headline=headline, action=action, when=when
    )
    environment.globals.update(version=listenstick.__version__, states=list(reversed(State)))
    page = environment.get_template(template).render(
        inputs=inputs, made=time.time(), zone=dates.zone_name(), **values
    )
    return page.encode(errors="backslashreplace")
