"""Diagnosing trials, once each, and counting their outcomes for a table."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import cast, get_args

import numpy as np
from msgspec import structs

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Stage
from listenstick.diagnosis.model import Model, load_model
from listenstick.results import Verdict
from listenstick.sources.manifest import read_manifest
from listenstick_lab.datasets import trials
from listenstick_lab.datasets.trials import Sound, Trial
from listenstick_lab.evaluation import Counts, count_outcomes, diagnose_as
from listenstick_lab.experiments.study import ResultTable, Study
from listenstick_lab.parallel import each

WITHOUT = ("nothing", *get_args(Stage), "SVM")

_PLAIN_THRESHOLD_DB = 5.0
# Each column's group and outcome in `count_outcomes`.
COUNTED = {
    "Clear faults right": ("clear_faults", "right"),
    "Clear faults flagged": ("clear_damaged", "flagged"),
    "Clear faults `ok`": ("clear_damaged", "false_green"),
    "Right": ("faults", "right"),
    "Wrong": ("faults", "wrong"),
    "Extra": ("faults", "extra"),
    "Flagged": ("damaged", "flagged"),
    "Faults `unknown`": ("damaged", "not_judged"),
    "False greens": ("damaged", "false_green"),
    "Healthy `ok`": ("healthy", "ok"),
    "Healthy `unknown`": ("healthy", "not_judged"),
    "False alarms": ("healthy", "false_alarm"),
}
_COUNT = re.compile(r"(\d+) of (\d+)")
_load_once = cache(load_model)


@dataclass(frozen=True)
class Results:
    pairs: list[tuple[Trial, Verdict]]

    @cached_property
    def counts(self) -> Counts:
        return count_outcomes([t.row for t, _ in self.pairs], [v for _, v in self.pairs])

    def cells(self, *columns: str) -> list[str]:
        counted = [(self.counts[group], name) for group, name in map(COUNTED.__getitem__, columns)]
        return [f"{c[name]} of {c['total']}" if c["total"] else "" for c, name in counted]

    def share(self, counted: Callable[[Verdict], object]) -> str:
        return f"{sum(bool(counted(verdict)) for _, verdict in self.pairs)} of {len(self.pairs)}"

    def where(self, wanted: Callable[[Trial], object]) -> "Results":
        return Results([(trial, verdict) for trial, verdict in self.pairs if wanted(trial)])

    def names(self, wanted: Callable[[Trial, Verdict], object]) -> str:
        top = os.path.commonpath([trial.row.file for trial, _ in self.pairs])
        files = [t.row.file.relative_to(top) for t, verdict in self.pairs if wanted(t, verdict)]
        return ", ".join(file.with_suffix("").as_posix() for file in files) or "none"


class _PlainThreshold(Model):
    """Passes any family that is tall enough, in place of the SVM."""

    def scores(self, features: Floats) -> Floats:
        height_db = 3 * np.expm1(features[:, self.metadata.features.index("flat_db")])
        return (
            np.column_stack([height_db <= _PLAIN_THRESHOLD_DB, height_db > _PLAIN_THRESHOLD_DB])
            * 1.0
        )


def ours(model_file: Path | None, without: str, trial: Trial) -> Verdict:
    """With one of WITHOUT switched off."""
    model = _load_once(model_file)
    if without == "SVM":
        model = _PlainThreshold(model.metadata, model.session)
    elif without != "nothing":
        model = replace(model, skipped=(cast(Stage, without),))
    if trial.made is None:
        return diagnose_as(trial.row, trial.told, model)
    samples, rate_hz = _made(trial.made)
    row = structs.replace(trial.row, rate_hz=rate_hz, channel=None)
    return diagnose_as(row, trial.told, model, samples)


def _in_turn(model_file: Path | None, without: str, alike: list[Trial]) -> list[Verdict]:
    return [ours(model_file, without, trial) for trial in alike]


@lru_cache(maxsize=1)
def _made(sound: Sound) -> tuple[Floats, float]:
    return sound()


@cache
def _finished(study: Study, without: str) -> dict[Trial, Verdict]:
    return {}


def results_of(study: Study, *groups: list[Trial], without: str = "nothing") -> list[Results]:
    """A sound is made once for all these groups, and no trial runs twice in a study."""
    verdicts, chosen = _finished(study, without), [thinned(study, group) for group in groups]
    by_sound = defaultdict(list)
    for trial in dict.fromkeys(t for group in chosen for t in group if t not in verdicts):
        by_sound[trial.row, trial.made].append(trial)
    waiting, work = list(by_sound.values()), partial(_in_turn, study.model_file, without)
    for alike, found in zip(
        waiting, each(work, waiting, doing="Diagnosing", jobs=study.jobs), strict=True
    ):
        verdicts.update(zip(alike, found, strict=True))
    return [Results([(trial, verdicts[trial]) for trial in group]) for group in chosen]


def thinned(study: Study, group: list[Trial]) -> list[Trial]:
    return study.size(group, group[::5])


@cache
def recorded(study: Study, manifest: str = "manifest.csv") -> list[Trial]:
    assert study.data
    return trials.recorded(read_manifest(study.data / manifest))


@cache
def without_fault(study: Study) -> dict[str, list[Trial]]:
    assert study.data
    return {
        "Everyday sounds": trials.everyday(study.data),
        "White and pink noise": trials.plain_noise(200),
        "MIMII machines, each at 4 speeds": trials.machine_noise(study.data),
    }


def drowned(study: Study) -> dict[str, list[Trial]]:
    assert study.data
    chosen = [trial for trial in recorded(study) if trial.row.clear or not trial.row.faults]
    machines = trials.machine_noise(study.data)
    return {f"{db:+d} dB": trials.drowned(chosen, machines, db) for db in (0, 6, 12)}


def scored(study: Study, title: str, groups: Mapping[str, list[Trial]], *heads: str) -> str:
    results = zip(groups, results_of(study, *groups.values()), strict=True)
    return table([title, *heads], [[name, *r.cells(*heads)] for name, r in results])


def table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A total that a whole column shares is given once, in its heading."""
    columns = [_total_in_heading(*map(str, column)) for column in zip(heads, *rows, strict=True)]
    titles, *body = zip(*columns, strict=True)
    return "\n".join(ResultTable(dict.fromkeys(titles, ""), body).lines())


def _total_in_heading(head: str, *cells: str) -> list[str]:
    counts = [_COUNT.fullmatch(cell) for cell in cells]
    totals = {count[2] for count in counts if count}
    if len(totals) != 1 or not all(counts):
        return [head, *cells]
    return [f"{head}, of {totals.pop()}", *(count[1] for count in counts if count)]
