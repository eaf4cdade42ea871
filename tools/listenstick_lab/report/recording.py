"""The report on recordings. Its verdicts are those of `listenstick diagnose`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from listenstick import descriptions
from listenstick.api import diagnose_source
from listenstick.arrays import Floats
from listenstick.config import ArrayConfig, Config
from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.model import Model, load_model
from listenstick.errors import ListenstickError
from listenstick.machine.bearing import Bearing
from listenstick.results import Verdict
from listenstick.stream import WindowVerdict
from listenstick_lab.report import dates, dating, pages, series
from listenstick_lab.report.figures import anatomy_charts, describe_direction, direction_chart
from listenstick_lab.report.pages import AudioClip, Chart, Section
from listenstick_lab.report.spectrum import shaft_rpm, spectrum_chart
from listenstick_lab.report.trend import TrendChart, TrendPoint, trend_chart

_FEWEST_WINDOWS = 3
_STARTER = "starter, trained on simulation"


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
        start_s = max(made.time_s - window.samples.shape[-1] / window.rate_hz, 0)
        if self.clearest is None or _clarity(verdict) < _clarity(self.clearest.verdict):
            self.clearest = _ClearestWindow(start_s, window.samples, window.rate_hz, verdict)
        self.points.append(
            TrendPoint(
                start_s,
                verdict.state,
                verdict.health_db,
                verdict.scores,
                velocity_mm_s=verdict.velocity_mm_s,
            )
        )

    def trend(self, threshold: float) -> TrendChart | None:
        if len(self.points) < _FEWEST_WINDOWS:
            return None
        caption = "The bar is each window's state. The verdict adds them up, and so hears more."
        return trend_chart(self.points, "{:.0f} s".format, caption, threshold=threshold)


def _clarity(verdict: Verdict) -> tuple[bool, tuple[int, int, float, float]]:
    return not verdict.state.measured, pages.worst_first(verdict)


class RecordingReporter:
    """Makes the sections on recordings, and keeps the errors of those that it cannot read."""

    def __init__(
        self, config: Config, source: ArrayConfig, names: Mapping[Path, str], *, clips: bool
    ) -> None:
        self._config, self._source, self._names, self._clips = config, source, names, clips
        self._model = load_model(config.model)
        self.errors: dict[Path, ListenstickError] = {}

    def sections(self, paths: list[Path]) -> list[Section]:
        """One for each bearing, on one recording or on a series of one point."""
        if len(paths) == 1:
            return list(self._examined(paths[0]).values())
        visits: dict[str, list[series.Visit]] = {each.name: [] for each in self._config.bearings}
        for path, date in zip(paths, self._dates(paths), strict=True):
            for visit in self._visits(path, date):
                visits[visit.verdict.bearing].append(visit)
        examined = cache(self._examined)
        by_name = {self._names[path]: path for path in paths}
        sections = []
        for bearing, takes in visits.items():
            ordered = series.in_order(takes)
            summary = series.summarise(ordered, self._config.alarm)
            path = by_name[summary.shown.name]
            subject = pages.subject(self._config.machine, bearing)
            section = Section(subject=subject, origin="", verdict=summary.verdict)
            if path not in self.errors:
                section = examined(path).get(bearing, section)
            notes = [f"{take.name} {take.date.doubt}" for take in takes if take.date.doubt]
            if not notes and not any(take.date.heard_s for take in takes):
                notes = ["No name or metadata gives a date, so they were taken in the order given."]
            flagged = sum(visit.verdict.state.flagged for visit in takes)
            section = replace(
                section,
                origin=f"{len(takes)} recordings, {ordered[0].name} to {ordered[-1].name}",
                facts={"Flagged": f"{flagged} of {len(takes)}", "Shown": summary.shown.name}
                | section.facts,
                notes=(*section.notes, *notes),
            )
            heard_s = series.last_heard_s(takes)
            sections.append(pages.with_series(section, ordered, summary, heard_s=heard_s))
        return sections

    def _dates(self, paths: list[Path]) -> list[dating.TakeDate]:
        """As on a route, unless nothing but their files' times would date them."""
        root = os.path.commonpath([path.absolute().parent for path in paths])
        names = [path.absolute().relative_to(root).as_posix() for path in paths]
        stamps = [dating.recorded(path, self._source) for path in paths]
        if not any(stamps) and not any(map(dates.states_a_date, names)):
            return dating.in_given_order(paths)
        return dating.date_takes(list(zip(paths, names, stamps, strict=True)))

    def _visits(self, path: Path, date: dating.TakeDate) -> list[series.Visit]:
        name = self._names[path]
        try:
            verdicts = diagnose_source(path, self._config, self._source, self._model)
        except ListenstickError as error:
            self.errors[path] = error
            return [series.unread_visit(name, date, each.name) for each in self._config.bearings]
        return [series.Visit(name, date, replace(verdict, spectrum=None)) for verdict in verdicts]

    def _examined(self, path: Path) -> dict[str, Section]:
        config, source, model = self._config, self._source, self._model
        logs = {bearing.name: _WindowLog() for bearing in config.bearings}
        try:
            verdicts = diagnose_source(
                path, config, source, model, each_window=lambda w: logs[w.verdict.bearing].add(w)
            )
        except ListenstickError as error:
            self.errors[path] = error
            return {}
        sections = {}
        for described, verdict in zip(config.bearings, verdicts, strict=True):
            log, bearing = logs[described.name], described.resolve()
            origin = verdict.origin
            assert origin
            read = f"{origin.channel}, {origin.rate_hz:g} Hz, {origin.length_s:.1f} s"
            drawn = [*_anatomy(log.clearest, verdict, bearing, model), direction_chart(verdict)]
            sections[described.name] = Section(
                subject=pages.subject(config.machine, verdict.bearing),
                origin=self._names[path],
                verdict=verdict,
                facts={
                    "Speed": descriptions.describe_speed(verdict, described),
                    "Bearing": descriptions.describe_bearing(described),
                    "Direction": describe_direction(verdict),
                    "Recording": read,
                    "Model": config.model.name if config.model else _STARTER,
                    "Baseline": source.baseline.name if source.baseline else "",
                },
                notes=origin.notes,
                trend=log.trend(model.metadata.threshold),
                spectrum=spectrum_chart(verdict, bearing),
                charts=tuple(filter(None, drawn)),
                clip=_clip(log.clearest) if self._clips and log.clearest else None,
            )
        return sections


def _anatomy(
    window: _ClearestWindow | None, verdict: Verdict, bearing: Bearing, model: Model
) -> list[Chart]:
    if window is None:
        return []
    heard = measure(window.samples, window.rate_hz, Setup([bearing], model.metadata.settings))
    if heard.unfit(votes=False):
        return []
    rpm = shaft_rpm(verdict, bearing)
    return anatomy_charts(heard.at_model_rate()[0], model.metadata, band_hz=heard.band_hz, rpm=rpm)


def _clip(window: _ClearestWindow) -> AudioClip | None:
    origin = f"from about {window.start_s:.0f} s into the recording"
    if window.verdict.state.flagged:
        origin += ", where the finding is clearest"
    return pages.clip(window.samples, window.rate_hz, origin)
