"""The report on recordings. Its verdicts are those of `listenstick diagnose`."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

from listenstick import descriptions
from listenstick.api import diagnose_source
from listenstick.config import ArrayConfig, Config
from listenstick.diagnosis.baseline import file as baseline_file
from listenstick.diagnosis.baseline.file import Condition
from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.model import Model, load_model
from listenstick.errors import ListenstickError
from listenstick.machine.bearing import Bearing
from listenstick.machine.speeds import speed_of
from listenstick.progress import DAY_S, OVERDUE_DAYS
from listenstick.results import Verdict
from listenstick.sources.blocks import Block
from listenstick.stream import WindowVerdict
from listenstick.web.viewer import Evidence, Record, Take, TrendChart, viewer_record
from listenstick_lab.report import dates, dating, series
from listenstick_lab.report.figures import anatomy_charts, describe_direction, direction_chart
from listenstick_lab.report.sections import (
    Chart,
    Section,
    as_overdue,
    evidence_of_visits,
    subject,
    with_series,
)
from listenstick_lab.report.trend import TrendPoint, trend_chart
from listenstick_lab.report.windows import ClearestWindow, start_of

_FEWEST_WINDOWS = 3
_STARTER = "starter, trained on simulation"


class _WindowLog:
    """Keeps one bearing's trend, and the window that shows a fault best."""

    def __init__(self) -> None:
        self.points: list[TrendPoint] = []
        self.clearest = ClearestWindow()

    def add(self, made: WindowVerdict) -> None:
        verdict, heard = made.verdict, made.measurement
        self.clearest.add(made)
        usable = heard and not heard.screened.fault
        octaves_db = heard.bands_db.octaves if heard and usable else ()
        self.points.append(
            TrendPoint(
                start_of(made),
                verdict.state,
                replace(verdict.sound, octaves_db=octaves_db).level_db,
                verdict.health_db,
                verdict.scores,
                velocity_mm_s=verdict.velocity_mm_s,
            )
        )

    def trend(self, threshold: float) -> TrendChart | None:
        if len(self.points) < _FEWEST_WINDOWS:
            return None
        caption = "The bar is each window's state. The verdict adds them up, and so hears more."
        return trend_chart(self.points, caption, counts="seconds", threshold=threshold)


@dataclass(frozen=True)
class _Examined:
    section: Section
    evidence: Callable[[], Evidence]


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
        machine = self._config.machine or _name_of(paths, self._names)
        if len(paths) == 1:
            return [each.section for each in self._examined(machine, paths[0]).values()]
        visits: dict[str, list[series.Visit]] = {each.name: [] for each in self._config.bearings}
        for path, date in zip(paths, self._dates(paths), strict=True):
            for visit in self._visits(path, date):
                visits[visit.verdict.bearing].append(visit)
        examined = cache(partial(self._examined, machine))
        by_name = {self._names[path]: path for path in paths}

        def take_of(visit: series.Visit) -> Take | None:
            path = by_name[visit.name]
            found = examined(path).get(visit.verdict.bearing) if visit.read else None
            return found.evidence().takes[0] if found else None

        sections = []
        for bearing, takes in visits.items():
            ordered = series.in_order(takes)
            summary = series.summarise(ordered, self._config.alarm)
            path = by_name[summary.shown.name]
            section = Section(subject=subject(machine, bearing), origin="", verdict=summary.verdict)
            if own := path not in self.errors and examined(path).get(bearing):
                among = partial(evidence_of_visits, own.evidence(), ordered, summary.shown, take_of)
                section = replace(own.section, evidence=partial(_record, among))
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
            section = with_series(section, ordered, summary, heard_s=heard_s)
            old = heard_s and heard_s < time.time() - OVERDUE_DAYS * DAY_S
            sections.append(as_overdue(section) if old else section)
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

    def _examined(self, machine: str, path: Path) -> dict[str, _Examined]:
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
            evidence = partial(self._evidence, path, log.clearest, verdict, bearing)
            section = Section(
                subject=subject(machine, verdict.bearing),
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
                evidence=partial(_record, evidence),
                charts=partial(_charts, log.clearest.window, verdict, bearing, model),
            )
            sections[described.name] = _Examined(section, evidence)
        return sections

    def _evidence(
        self, path: Path, clearest: ClearestWindow, verdict: Verdict, bearing: Bearing
    ) -> Evidence:
        traces = clearest.traces(verdict, self._model.metadata.settings)
        take = Take(
            self._names[path], None, verdict, traces, clearest.window if self._clips else None
        )
        why_mute = "The report holds no sound of it."
        return Evidence(bearing, [take], baseline=self._conditions, why_mute=why_mute)

    @cached_property
    def _conditions(self) -> Sequence[Condition]:
        """Of the baseline, which every take is drawn against."""
        return baseline_file.load(self._source.baseline).conditions if self._source.baseline else ()


def _record(evidence: Callable[[], Evidence]) -> Record:
    return viewer_record(evidence())


def _name_of(paths: Sequence[Path], names: Mapping[Path, str]) -> str:
    """A machine that was given no name goes by that of its recording, or of its series' folder."""
    if len(paths) == 1:
        return names[paths[0]].removesuffix(paths[0].suffix)
    return Path(os.path.commonpath([path.resolve().parent for path in paths])).name or "The series"


def _charts(window: Block | None, verdict: Verdict, bearing: Bearing, model: Model) -> list[Chart]:
    drawn = [*_anatomy(window, verdict, bearing, model), direction_chart(verdict)]
    return [*filter(None, drawn)]


def _anatomy(window: Block | None, verdict: Verdict, bearing: Bearing, model: Model) -> list[Chart]:
    if window is None:
        return []
    heard = measure(window.samples, window.rate_hz, Setup([bearing], model.metadata.settings))
    if heard.unfit(votes=False):
        return []
    rpm = speed_of(bearing, verdict.rpm)
    return anatomy_charts(heard.at_model_rate()[0], model.metadata, band_hz=heard.band_hz, rpm=rpm)
