"""The report on recordings. Its verdicts are those of `listenstick diagnose`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from listenstick.arrays import Floats
from listenstick.cli import settings, wording
from listenstick.cli.diagnose import listen
from listenstick.cli.program import Failures
from listenstick.diagnosis.bearing import Bearing
from listenstick.diagnosis.hearing import Hearing
from listenstick.diagnosis.listener import UnusableError, prepare
from listenstick.diagnosis.model import Model, load_model
from listenstick.diagnosis.verdict import State, Verdict
from listenstick.monitor.config import ArrayConfig, Config
from listenstick.monitor.ears import listeners_for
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
    """Stands before a listener, and keeps the trend and the window that shows a fault best."""

    def __init__(self, listener: Hearing) -> None:
        self.window_s = listener.window_s
        self.hear, self.reset, self.summary = listener.hear, listener.reset, listener.summary
        self.points: list[Point] = []
        self.clearest: _Window | None = None
        self._add = listener.add
        self._time_s = 0.0

    def end_at(self, length_s: float) -> None:
        """The last window is filled up from the one before, so it ends sooner than counted."""
        self.points = [replace(p, time_s=min(p.time_s, length_s)) for p in self.points]
        if window := self.clearest:
            latest_s = max(length_s - window.samples.shape[-1] / window.rate_hz, 0)
            self.clearest = replace(window, start_s=min(window.start_s, latest_s))

    def add(self, samples: Floats, rate_hz: float) -> Verdict:
        verdict = self._add(samples, rate_hz)
        if self.clearest is None or _clarity(verdict) < _clarity(self.clearest.verdict):
            self.clearest = _Window(self._time_s, samples, rate_hz, verdict)
        self._time_s += samples.shape[-1] / rate_hz
        self.points.append(Point(self._time_s, verdict.state, verdict.health_db, verdict.scores))
        return verdict


def _clarity(verdict: Verdict) -> tuple[bool, tuple[int, float, float]]:
    return verdict.state in (State.UNKNOWN, State.STOPPED), pages.urgency(verdict)


def recordings_page(
    paths: list[Path], config: Config, source: ArrayConfig, failures: Failures, *, clips: bool
) -> str:
    model = load_model(config.model)
    findings: list[Finding] = []
    unread: list[str] = []
    for path in paths:
        witnesses = [_Witness(each) for each in listeners_for(config, source, model).values()]
        with failures.noted() as errors:
            findings += _findings(path, witnesses, config, source, model, clips=clips)
        unread += map(str, errors)
    findings.sort(key=lambda finding: pages.urgency(finding.verdict))
    return pages.findings_page(findings, unread, failures)


def _findings(
    path: Path,
    witnesses: list[_Witness],
    config: Config,
    source: ArrayConfig,
    model: Model,
    *,
    clips: bool,
) -> Iterator[Finding]:
    recording = settings.open_recording(path, source)
    length_s = listen(recording, witnesses)
    for described, witness in zip(config.bearings, witnesses, strict=True):
        witness.end_at(length_s)
        verdict, bearing, window = witness.summary(), described.resolve(), witness.clearest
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
