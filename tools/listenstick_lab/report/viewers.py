"""The viewer inside a report: its code, and as much evidence as there is room for."""

import base64
import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import msgspec
from msgspec import structs

from listenstick.web.viewer import Record, TrendChart, viewer_record
from listenstick_lab.report import dates
from listenstick_lab.report.sections import Chart, Section

MOST_BYTES = 9_500_000  # of a report, which mail must carry

_MODULES = ("dom", "plot", "spectra", "waveform", "trend", "viewer")  # each after its imports
_SHARES = 8  # a section may take this part of the room that is left, so the first get the most
_LEAST_BYTES = 30_000  # that a take's curves need


@dataclass(frozen=True)
class Shown:
    """What a report draws for one section."""

    record: Record | None = None
    charts: Sequence[Chart] = ()
    shortened: bool = False


@dataclass(frozen=True)
class ViewerCode:
    style: str
    library: str
    script: str

    @property
    def hashes(self) -> str:
        """For a policy that lets these two run, and no other script."""
        digests = (hashlib.sha256(each.encode()).digest() for each in (self.library, self.script))
        return " ".join(f"'sha256-{base64.b64encode(each).decode()}'" for each in digests)


@cache
def viewer_code() -> ViewerCode:
    """The page's own files. A single file cannot import, so its modules are joined as one."""
    static = files("listenstick.web") / "static"
    style, library, licence, *modules = (
        (static / name).read_text("utf-8")
        for name in ("viewer.css", "uplot.min.js", "uplot.LICENSE", *(f"{m}.js" for m in _MODULES))
    )
    script = re.sub(r"(?m)^import .*\n", "", "".join(modules))
    return ViewerCode(style, f"/* uPlot. {licence} */\n{library}", script)


def record_of(section: Section, evidence: Record | None) -> Record:
    """With its dates in this computer's zone. A live monitor's evidence brings its own trend.

    Each time is moved so that it reads in UTC as this computer's clock did.
    """
    record, moved = evidence or viewer_record(None), dates.as_if_utc
    trend = section.trend or msgspec.convert(record["trend"], TrendChart | None)
    takes = [t | {"time": moved(t["time"])} if t.get("time") else t for t in record["takes"]]
    if trend and not trend.counts:
        trend = _moved(trend, moved)
    return record | {"takes": takes, "trend": msgspec.to_builtins(trend), "zone": "UTC"}


def _moved(trend: TrendChart, moved: Callable[[float], float]) -> TrendChart:
    plots = [
        structs.replace(
            plot, curves=[structs.replace(c, times=[*map(moved, c.times)]) for c in plot.curves]
        )
        for plot in trend.plots
    ]
    return replace(
        trend,
        span=(moved(trend.span[0]), moved(trend.span[1])),
        plots=plots,
        bars=[(state, moved(start), moved(end)) for state, start, end in trend.bars],
        marks=[(moved(time_s), words) for time_s, words in trend.marks],
    )


def fitted(sections: Sequence[Section], room: int) -> list[Shown]:
    """Every trend comes first, and then the evidence, from the most urgent section down."""
    shown = [Shown(shortened=bool(each.trend or each.evidence)) for each in sections]
    for n, section in enumerate(sections):
        if section.trend:
            trend = Shown(record_of(section, None), shortened=bool(section.evidence))
            if _size(trend) <= room // 2:
                shown[n], room = trend, room - _size(trend)
    for n, section in enumerate(sections):
        allowed = room // min(_SHARES, len(sections) - n)
        if section.evidence and allowed >= _LEAST_BYTES:
            record = record_of(section, section.evidence())
            fuller = _fullest(section, record, allowed + _size(shown[n])) or shown[n]
            shown[n], room = fuller, room + _size(shown[n]) - _size(fuller)
    return shown


def _fullest(section: Section, record: Record, allowed: int) -> Shown | None:
    """Less the model's charts, then the sound, and then all takes but two, until it fits."""
    if _size(Shown(record)) <= allowed:
        charted = Shown(record, section.charts())
        return charted if _size(charted) <= allowed else Shown(record, shortened=True)
    takes, shown, compared = record["takes"], record["shown"], record["compared"]
    for numbers in (range(len(takes)), (shown, compared), (shown,)):
        places = {n: place for place, n in enumerate(sorted({*numbers} - {-1}))}
        lean = record | {
            "takes": [takes[n] | {"sound": None} for n in places],
            "shown": places.get(shown, -1),
            "compared": places.get(compared, -1),
            "why_mute": "",
        }
        if _size(Shown(lean)) <= allowed:
            return Shown(lean, shortened=True)
    return None


def _size(shown: Shown) -> int:
    return len(msgspec.json.encode(shown))
