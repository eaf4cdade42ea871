"""The parts that a report is made of, and the HTML around them."""

import base64
import io
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import jinja2
import numpy as np
import soundfile
import soxr

from listenstick import descriptions
from listenstick.arrays import Floats
from listenstick.messages import PARTS
from listenstick.monitor.events import Event
from listenstick.results import Verdict

SIGNATURE = '<meta name="generator" content="listenstick'

_CLIP_RATE_HZ = 16_000
_SHORTEST_CLIP_S, _LONGEST_CLIP_S = 0.5, 10
_PEAK = 0.7  # of full scale: recordings of machines are often too quiet to hear as they are


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    uri: str
    wide: bool = True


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
    facts: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    spectrum: Chart | None = None
    charts: tuple[Chart, ...] = ()
    clip: AudioClip | None = None
    log: tuple[Event, ...] = ()


def urgency(verdict: Verdict) -> tuple[int, float, float]:
    """Sorts the worst first: by state, then by the tallest line, then by the health index."""
    tallest_db = max((line.db for line in verdict.lines), default=0.0)
    return -verdict.state.severity, -tallest_db, -(verdict.health_db or 0.0)


def subject(machine: str | None, bearing: str) -> str:
    """A bearing that the user did not name goes by its number."""
    name = f"bearing {bearing}" if bearing[:1].isdigit() else bearing
    unnamed = not machine and name.partition(" ")[0] == "bearing"
    return f"B{name[1:]}" if unnamed else descriptions.subject(machine, name)


def part_name(fault: str) -> str:
    return PARTS.get(fault, fault)


def utc(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%d %b %Y %H:%M}"


def short_name(path: Path) -> str:
    """Enough to tell files apart, without the folders of the author's computer."""
    return str(Path(*path.parts[-2:])) if len(path.parts) > 1 + path.is_absolute() else path.name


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


def sections_page(sections: list[Section], unread: list[str]) -> str:
    """Inputs that could not be read are named in it, since its reader sees no terminal."""
    return render("findings.html", findings=sections, unread=unread)


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(part=part_name, utc=utc)
    made = datetime.now().astimezone()
    return environment.get_template(template).render(
        version=version("listenstick"), made=f"{made:%d %b %Y %H:%M %Z}", **values
    )
