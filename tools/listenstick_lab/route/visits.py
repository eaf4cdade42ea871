"""One point's recordings, diagnosed in order against the first sound ones, and cached.

A verdict depends only on the visits before it, so a new visit costs only its own files. Every
worker imports this module, so it imports nothing that draws.
"""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from listenstick import api
from listenstick.config import ArrayConfig, Config
from listenstick.diagnosis.baseline import file as baseline_file
from listenstick.diagnosis.baseline.carrying import CarryingStage, Departed
from listenstick.diagnosis.baseline.comparison import Leeway
from listenstick.diagnosis.baseline.takes import HealthyTake
from listenstick.diagnosis.baseline.tracking import BaselineStage, Trust
from listenstick.diagnosis.exemptions import Exemption
from listenstick.diagnosis.model import Model, load_model
from listenstick.errors import InputError, ListenstickError
from listenstick.follow.learner import Learned, Learner
from listenstick.progress import DAY_S
from listenstick.results import Verdict
from listenstick.storing import write_whole
from listenstick.stream import WindowVerdict
from listenstick.traces import Traces, packed, unpacked
from listenstick_lab.parallel import code_version
from listenstick_lab.report import dating
from listenstick_lab.report.series import SeriesSummary, Visit, in_order, summarise, unread_visit
from listenstick_lab.report.windows import ClearestWindow
from listenstick_lab.route.marks import Kind, Mark, in_one_order

CACHE_NAME = ".listenstick-cache"

_Kept = TypeVar("_Kept")


@dataclass(frozen=True)
class RoutePoint:
    """One bearing of one machine. Without a config it is listed, and cannot be examined."""

    machine: str
    bearing: str
    folder: Path
    settings: tuple[Config, ArrayConfig] | None = None  # with this bearing alone
    recordings: tuple[Path, ...] = ()
    marks: tuple[Mark, ...] = ()
    place: int = 0  # among its machine's points
    problem: str = ""

    def name_of(self, recording: Path) -> str:
        """Below the point's folder, or below another of the same name in other spelling."""
        return Path(*recording.relative_to(self.folder.parent).parts[1:]).as_posix()


@dataclass
class PointVisits:
    takes: list[Visit] = field(default_factory=list)  # in order of time
    marks: list[Mark] = field(default_factory=list)  # likewise
    questions: list[str] = field(default_factory=list)  # on the order of the latest ones
    learned_from: list[str] = field(default_factory=list)  # since the last replacement
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    traces: dict[str, Traces] = field(default_factory=dict)  # by take, where they were asked for


class _CachedVisit(msgspec.Struct):
    verdict: Verdict
    departed: Departed  # after it
    learned: Learned | None = None  # after it, if it changed that or ended a wait


class _PointCache(msgspec.Struct):
    recorded: dict[str, datetime | None] = {}
    visits: dict[str, _CachedVisit] = {}


def visit_point(
    point: RoutePoint, plant: Path, *, running: bool, with_traces: bool = False
) -> PointVisits:
    """Runs in a worker, which reads and writes this point's part of the cache.

    `running` is the user's word that the machine ran in every recording.
    """
    assert point.settings
    # Once it has freed a block this large, glibc keeps smaller ones instead of asking the system
    # for each window's arrays anew, which took an eighth of the time. No page of it is touched.
    np.empty(16_000_000, np.uint8)
    name = _digest(point.folder.relative_to(plant).parts)
    path = plant / CACHE_NAME / f"{name}.msgpack"
    cached = _read_cache(path, _PointCache, _PointCache())
    # The curves are most of the cache, so they lie apart, and are read only if they are needed.
    stored = cache(lambda: _read_cache(path.with_suffix(".traces"), dict[str, bytes], {}))
    if with_traces:
        cached.visits = {key: visit for key, visit in cached.visits.items() if key in stored()}
    try:
        analysis = _PointAnalysis(point, *point.settings, cached, running=running)
    except ListenstickError as error:
        return PointVisits(problems=[str(error)])
    result, kept = analysis.run(), analysis.kept
    if (kept.visits.keys(), kept.recorded) != (cached.visits.keys(), cached.recorded):
        traces = {
            key: each for key, each in (stored() | analysis.traces).items() if key in kept.visits
        }
        try:
            path.parent.mkdir(exist_ok=True)
            write_whole(path.with_suffix(".traces"), msgspec.msgpack.encode(traces))
            write_whole(path, msgspec.msgpack.encode(kept, enc_hook=lambda number: number.item()))
        except (OSError, InputError):
            result.notes.append(f"{path.parent} cannot be written, so nothing is cached")
    for take, key in analysis.keys.items() if with_traces else ():
        with suppress(ValueError):
            result.traces[take] = unpacked(analysis.traces.get(key) or stored()[key])
    return result


def _read_cache(path: Path, kind: type[_Kept], empty: _Kept) -> _Kept:
    with suppress(OSError, msgspec.DecodeError):  # it is only a cache
        return msgspec.msgpack.decode(path.read_bytes(), type=kind)
    return empty


class _PointAnalysis:
    def __init__(
        self,
        point: RoutePoint,
        config: Config,
        array: ArrayConfig,
        cached: _PointCache,
        *,
        running: bool,
    ) -> None:
        self._point, self._config, self._cached = point, config, cached
        self._array = msgspec.structs.replace(array, baseline=None)
        self._given = baseline_file.load(array.baseline) if array.baseline else None
        self._model = _model(config.model, file_identity(config.model))
        self._settings = _digest(
            code_version(),
            msgspec.to_builtins(config, enc_hook=os.fspath),
            config.bearings[0].to_examine(),
            file_identity(config.model),
            self._given,
            running,
        )
        self._running, self._learner = running, _learner_of(Learned())
        self._alarmed, self._departed = False, Departed()
        self._life: list[Visit] = []  # the takes since the last mark
        self._taught: tuple[Exemption, ...] = ()  # by false alarms since the last replacement
        self._result, self.kept = PointVisits(), _PointCache()
        self.keys: dict[str, str] = {}  # in the cache, by take
        self.traces: dict[str, bytes] = {}  # of those that were examined now, by key

    def run(self) -> PointVisits:
        dated, marks = self._dated(), self._result.marks.copy()
        for date, path in dated:
            if date.doubt:
                said = self._result.problems if date.unplaced else self._result.notes
                said.append(f"{path} {date.doubt}")
            while marks and marks[0].time_s <= date.time_s:
                self._pass(marks.pop(0))
            self._alarmed = bool((summary := self._summary()) and summary.onset)
            name = self._point.name_of(path)
            try:
                take = Visit(name, date, self._verdict(path, name))
            except ListenstickError as error:
                self._result.problems.append(str(error))
                take = unread_visit(name, date, self._point.bearing)
            self._life.append(take)
            self._result.takes.append(take)
        self._result.learned_from = list(self._learner.learned.names)
        return self._result

    def _pass(self, mark: Mark) -> None:
        if mark.kind is Kind.REPLACED:
            self._learner, self._taught, self._departed = _learner_of(Learned()), (), Departed()
        elif self._life:
            self._taught += summarise(in_order(self._life), self._config.alarm).teachable
        self._life = []

    def _summary(self) -> SeriesSummary | None:
        """Of the takes since the last mark, if any of them is flagged."""
        flagged = any(take.verdict.state.flagged for take in self._life)
        return summarise(in_order(self._life), self._config.alarm) if flagged else None

    def _dated(self) -> list[tuple[dating.TakeDate, Path]]:
        """In order. Of takes at one time, those whose dates are sure are learned from first."""
        paths = self._point.recordings
        takes = [(path, self._point.name_of(path), self._recorded(path)) for path in paths]
        marks = self._point.marks
        dates = dating.date_takes(takes, replaced_s=[mark.time_s for mark in marks])
        dates, self._result.marks, questions = in_one_order(dates, marks)
        last_s = max(date.time_s for date in dates)
        for n, question in questions.items():
            self._result.notes.append(f"{paths[n]} {question}")
            if last_s - dates[n].time_s < DAY_S:
                self._result.questions.append(f"{takes[n][1]} {question}.")
        return sorted(zip(dates, paths, strict=True), key=lambda d: (d[0].time_s, bool(d[0].doubt)))

    def _recorded(self, path: Path) -> datetime | None:
        key, cached = _digest(self._point.name_of(path), file_identity(path)), self._cached.recorded
        self.kept.recorded[key] = (
            cached[key] if key in cached else dating.recorded(path, self._array)
        )
        return self.kept.recorded[key]

    def _verdict(self, path: Path, name: str) -> Verdict:
        alarm = self._alarmed, self._departed
        past = self._learner.learned, self._learner.waiting, alarm, self._taught
        key = _digest(self._settings, past, name, file_identity(path))
        visit = self._cached.visits.get(key) or self._examine(path, name, key)
        self.keys[name], self._departed = key, visit.departed
        if visit.learned:
            self._learner = _learner_of(visit.learned)
        # A snapshot that waits for more is heard again next time, since its sound is not kept.
        if name not in self._learner.waiting:
            self.kept.visits[key] = visit
        origin = visit.verdict.origin and replace(visit.verdict.origin, file=str(path))
        return replace(visit.verdict, origin=origin)

    def _examine(self, path: Path, name: str, key: str) -> _CachedVisit:
        baseline = self._stage()
        try:
            verdict, take, clearest = self._diagnose(path, name, baseline)
        except InputError as error:
            if baseline is None:
                raise
            # Either the file fails again, or it could only not be set against the baseline.
            verdict, _, clearest = self._diagnose(path, name, None)
            take = HealthyTake(name)
            verdict = replace(verdict, reason=f"{verdict.reason} It was not compared: {error}.")
        self.traces[key] = packed(clearest.traces(verdict, self._model.metadata.settings))
        learner, before = self._learner, (self._learner.learned, self._learner.waiting)
        if not self._given:
            learner.learn(take, said_to_run=self._running, alarmed=self._alarmed)
        changed = before != (learner.learned, learner.waiting) and not learner.waiting
        departed = baseline.departed if baseline else self._departed
        learned = learner.learned if changed else None
        return _CachedVisit(replace(verdict, spectrum=None), departed, learned)

    def _stage(self) -> CarryingStage | None:
        learned = self._learner.learned
        if not (baseline := self._given or learned.baseline):
            return None
        stage = CarryingStage(
            baseline,
            array=self._array.type,
            channel=self._array.channel,
            leeway=Leeway.SPOT,
            alarmed=self._alarmed,
            trust=Trust.TAUGHT if self._given else learned.trust,
        )
        stage.departed = self._departed
        return stage

    def _diagnose(
        self, path: Path, name: str, baseline: BaselineStage | None
    ) -> tuple[Verdict, HealthyTake, ClearestWindow]:
        """The verdict, what the baseline could learn and what to show, from one pass."""
        take, array, clearest = HealthyTake(name), self._array, ClearestWindow()

        def hear(made: WindowVerdict) -> None:
            clearest.add(made)
            if made.measurement and not (self._given or self._alarmed):
                with suppress(InputError):  # at too low a rate, it can still be diagnosed
                    take.add(made.measurement)

        (verdict,) = api.diagnose_source(
            path,
            self._config,
            array,
            self._model,
            baseline=baseline,
            exemptions=self._taught,
            each_window=hear,
        )
        take.verdicts = [(self._config.bearings[0].resolve(), verdict)]
        return verdict, take, clearest


def _learner_of(learned: Learned) -> Learner:
    """Phones differ in their channels, and only a sound's shape is compared."""
    return Learner(learned, baseline_file.Layout(), by_hand=True)


@lru_cache(maxsize=4)
def _model(path: Path | None, identity: tuple[int, int]) -> Model:
    return load_model(path)


def file_identity(path: Path | None) -> tuple[int, int]:
    """A file whose size or time has changed is another file."""
    with suppress(OSError):  # whoever reads it says why it cannot be read
        if path:
            status = path.stat()
            return status.st_size, status.st_mtime_ns
    return 0, 0


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]
