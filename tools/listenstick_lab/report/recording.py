"""The report on recordings. Its verdicts are those of `listenstick diagnose`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from listenstick import descriptions
from listenstick.api import open_source
from listenstick.arrays import Floats
from listenstick.config import ArrayConfig, Config
from listenstick.diagnosis.model import Model, load_model
from listenstick.diagnosis.preparing import UnusableError, prepare
from listenstick.errors import ListenstickError
from listenstick.machine.bearing import Bearing
from listenstick.results import State, Verdict
from listenstick.stream import WindowVerdict, analyser_for
from listenstick_lab.report import pages
from listenstick_lab.report.figures import anatomy_charts, describe_direction, direction_chart
from listenstick_lab.report.pages import AudioClip, Chart, Section
from listenstick_lab.report.spectrum import shaft_rpm, spectrum_chart
from listenstick_lab.report.trend import TrendPoint, trend_chart


@dataclass(frozen=True)
class _ClearestWindow:
    start_s: float
    samples: Floats
    rate_hz: float
    verdict: Verdict


class _WindowLog:
    """Keeps one bearing's trend, and the window that shows a fault best."""

    def __init__(self) -> None:
        self.points: list[TrendPoint] = []
        self.clearest: _ClearestWindow | None = None

    def add(self, made: WindowVerdict) -> None:
        verdict, window = made.verdict, made.window
        assert window
        if self.clearest is None or _clarity(verdict) < _clarity(self.clearest.verdict):
            start_s = max(made.time_s - window.samples.shape[-1] / window.rate_hz, 0)
            self.clearest = _ClearestWindow(start_s, window.samples, window.rate_hz, verdict)
        self.points.append(
            TrendPoint(made.time_s, verdict.state, verdict.health_db, verdict.scores)
        )


def _clarity(verdict: Verdict) -> tuple[bool, tuple[int, float, float]]:
    return verdict.state in (State.UNKNOWN, State.STOPPED), pages.urgency(verdict)


def recording_sections(
    paths: list[Path], config: Config, source: ArrayConfig, *, clips: bool
) -> tuple[list[Section], list[ListenstickError]]:
    model = load_model(config.model)
    sections: list[Section] = []
    errors: list[ListenstickError] = []
    for path in paths:
        try:
            sections += _sections(path, config, source, model, clips=clips)
        except ListenstickError as error:
            errors.append(error)
    return sorted(sections, key=lambda section: pages.urgency(section.verdict)), errors


def _sections(
    path: Path,
    config: Config,
    source: ArrayConfig,
    model: Model,
    *,
    clips: bool,
) -> Iterator[Section]:
    analyser, recording = analyser_for(config, source, model), open_source(path, source)
    logs = {bearing.name: _WindowLog() for bearing in config.bearings}
    for made in analyser.run(recording.blocks()):
        logs[made.verdict.bearing].add(made)
    length_s = analyser.time_s
    for described, verdict in zip(config.bearings, analyser.summary(), strict=True):
        log, bearing = logs[described.name], described.resolve()
        window = log.clearest
        drawn = [
            trend_chart(log.points, dated=False, threshold=model.metadata.threshold),
            *_anatomy(window, verdict, bearing, model),
            direction_chart(verdict),
        ]
        yield Section(
            subject=pages.subject(config.machine, verdict.bearing),
            origin=pages.short_name(path),
            verdict=verdict,
            facts={
                "Speed": descriptions.describe_speed(verdict, described),
                "Bearing": descriptions.describe_bearing(described),
                "Direction": describe_direction(verdict),
                "Recording": f"{recording.channel}, {recording.rate_hz:g} Hz, {length_s:.1f} s",
                "Model": config.model.name if config.model else "starter, trained on simulation",
                "Baseline": source.baseline.name if source.baseline else "",
            },
            notes=recording.notes,
            spectrum=spectrum_chart(verdict, bearing),
            charts=tuple(filter(None, drawn)),
            clip=_clip(window) if clips and window else None,
        )


def _anatomy(
    window: _ClearestWindow | None, verdict: Verdict, bearing: Bearing, model: Model
) -> list[Chart]:
    if window is None:
        return []
    try:
        channels, band_hz = prepare(
            window.samples, window.rate_hz, bearing, model.metadata.settings
        )
    except UnusableError:
        return []
    rpm = shaft_rpm(verdict, bearing)
    return anatomy_charts(channels[0], model.metadata, band_hz=band_hz, rpm=rpm)


def _clip(window: _ClearestWindow) -> AudioClip | None:
    origin = f"from about {window.start_s:.0f} s into the recording"
    if window.verdict.state.flagged:
        origin += ", where the finding is clearest"
    return pages.clip(window.samples, window.rate_hz, origin)
