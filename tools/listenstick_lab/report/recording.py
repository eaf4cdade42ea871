"""The report on recordings. Its verdicts are those of `listenstick diagnose`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from listenstick.api import open_source
from listenstick.arrays import Floats
from listenstick.cli import wording
from listenstick.cli.program import Failures
from listenstick.config import ArrayConfig, Config
from listenstick.diagnosis.model import Model, load_model
from listenstick.diagnosis.preparing import UnusableError, prepare
from listenstick.machine.bearing import Bearing
from listenstick.results import State, Verdict
from listenstick.stream import WindowVerdict, analyser_for
from listenstick_lab.report import pages
from listenstick_lab.report.anatomy import anatomy_charts
from listenstick_lab.report.direction import describe_direction, direction_chart
from listenstick_lab.report.pages import Chart, Clip, Finding
from listenstick_lab.report.spectrum import shaft_rpm, spectrum_chart
from listenstick_lab.report.trend import Point, trend_chart


@dataclass(frozen=True)
class _Window:
    start_s: float
    samples: Floats
    rate_hz: float
    verdict: Verdict


class _Witness:
    """Keeps one bearing's trend, and the window that shows a fault best."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.clearest: _Window | None = None

    def add(self, made: WindowVerdict) -> None:
        verdict, window = made.verdict, made.window
        assert window
        if self.clearest is None or _clarity(verdict) < _clarity(self.clearest.verdict):
            start_s = max(made.time_s - window.samples.shape[-1] / window.rate_hz, 0)
            self.clearest = _Window(start_s, window.samples, window.rate_hz, verdict)
        self.points.append(Point(made.time_s, verdict.state, verdict.health_db, verdict.scores))


def _clarity(verdict: Verdict) -> tuple[bool, tuple[int, float, float]]:
    return verdict.state in (State.UNKNOWN, State.STOPPED), pages.urgency(verdict)


def recordings_page(
    paths: list[Path], config: Config, source: ArrayConfig, failures: Failures, *, clips: bool
) -> str:
    model = load_model(config.model)
    findings: list[Finding] = []
    unread: list[str] = []
    for path in paths:
        with failures.noted() as errors:
            findings += _findings(path, config, source, model, clips=clips)
        unread += map(str, errors)
    findings.sort(key=lambda finding: pages.urgency(finding.verdict))
    return pages.findings_page(findings, unread, failures)


def _findings(
    path: Path,
    config: Config,
    source: ArrayConfig,
    model: Model,
    *,
    clips: bool,
) -> Iterator[Finding]:
    analyser, recording = analyser_for(config, source, model), open_source(path, source)
    witnesses = {bearing.name: _Witness() for bearing in config.bearings}
    for made in analyser.run(recording.blocks()):
        witnesses[made.verdict.bearing].add(made)
    length_s = analyser.time_s
    for described, verdict in zip(config.bearings, analyser.summary(), strict=True):
        witness, bearing = witnesses[described.name], described.resolve()
        window = witness.clearest
        charts = [
            trend_chart(witness.points, dated=False, threshold=model.metadata.threshold),
            *_anatomy(window, verdict, bearing, model),
            direction_chart(verdict),
        ]
        yield Finding(
            subject=pages.subject(config.machine, verdict.bearing),
            origin=pages.short_name(path),
            verdict=verdict,
            facts={
                "Speed": wording.describe_speed(verdict, described),
                "Bearing": wording.describe_bearing(described),
                "Direction": describe_direction(verdict),
                "Recording": f"{recording.channel}, {recording.rate_hz:g} Hz, {length_s:.1f} s",
                "Model": config.model.name if config.model else "starter, trained on simulation",
                "Baseline": source.baseline.name if source.baseline else "",
            },
            notes=recording.notes,
            spectrum=spectrum_chart(verdict, bearing),
            charts=tuple(filter(None, charts)),
            clip=_clip(window) if clips and window else None,
        )


def _anatomy(
    window: _Window | None, verdict: Verdict, bearing: Bearing, model: Model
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


def _clip(window: _Window) -> Clip | None:
    origin = f"from about {window.start_s:.0f} s into the recording"
    if window.verdict.state.flagged:
        origin += ", where the finding is clearest"
    return pages.clip(window.samples, window.rate_hz, origin)
