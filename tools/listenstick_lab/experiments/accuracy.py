"""The accuracy page's tables: which trials each row holds, and what is counted in them."""

import importlib.util
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
from msgspec import structs

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Stage
from listenstick.diagnosis.model import Model, load_model
from listenstick.results import State, Verdict
from listenstick.sources.manifest import read_manifest
from listenstick_lab.datasets import trials
from listenstick_lab.datasets.trials import Sound, Trial
from listenstick_lab.evaluation import Counts, count_outcomes, diagnose_as, outcome
from listenstick_lab.experiments.study import ResultTable, Study
from listenstick_lab.parallel import each

WITHOUT = ("nothing", *get_args(Stage), "SVM")

_PLAIN_THRESHOLD_DB = 5.0
_FALSE_SPEED = 0.04  # a measured speed this far from the true one
# By folder: the rig with its sensor, and its bearing's bore and outside diameter.
_RIGS = {
    "fstf-air": ("FSTF, phone, through the air", "20x42"),
    "fstf-stethoscope": ("FSTF, phone, by stethoscope", "20x42"),
    "cwru": ("CWRU, accelerometer", "25x52"),
    "hit-spectraquest": ("HIT, accelerometer", "25x52"),
}
_MORE_RIGS = {"ims": "IMS, accelerometer", "xjtu": "XJTU, accelerometer", "recio": "Recio, phone"}
# Each column's group and outcome in `count_outcomes`.
_COUNTED = {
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
_FAULTY = ("Right", "Wrong", "Flagged", "False greens")
_HEALTHY = ("Healthy `ok`", "False alarms")
_IN_FULL = (*list(_COUNTED)[:3], "Right", "Wrong", "Extra", "Flagged", "False greens", *_HEALTHY)

_load_once = cache(load_model)


@dataclass(frozen=True)
class Results:
    pairs: list[tuple[Trial, Verdict]]

    @cached_property
    def counts(self) -> Counts:
        return count_outcomes([t.row for t, _ in self.pairs], [v for _, v in self.pairs])

    def cells(self, *columns: str) -> list[str]:
        counted = [(self.counts[group], name) for group, name in map(_COUNTED.__getitem__, columns)]
        return [f"{c[name]} of {c['total']}" if c["total"] else "" for c, name in counted]

    def share(self, counted: Callable[[Verdict], object]) -> str:
        return f"{sum(bool(counted(verdict)) for _, verdict in self.pairs)} of {len(self.pairs)}"

    def where(self, wanted: Callable[[Trial], object]) -> "Results":
        return Results([(trial, verdict) for trial, verdict in self.pairs if wanted(trial)])

    def names(self, wanted: Callable[[Trial, Verdict], object]) -> str:
        top = os.path.commonpath([trial.row.file for trial, _ in self.pairs])
        files = [t.row.file.relative_to(top) for t, verdict in self.pairs if wanted(t, verdict)]
        return ", ".join(file.with_suffix("").as_posix() for file in files) or "none"


def by_rig(study: Study) -> str:
    (real,) = _ours(study, _recorded(study))
    combined = real.where(lambda trial: len(trial.row.faults) > 1)
    both = combined.share(lambda verdict: {"inner", "outer"} <= set(verdict.faults))
    missed = real.names(lambda trial, verdict: outcome(trial.row, verdict) in ("wrong", "missed"))
    return (
        f"{_by_rig(real, {folder: name for folder, (name, _) in _RIGS.items()})}\n\n"
        f"Both races are named on {both} recordings with combined faults. Not right: {missed}."
    )


def more_rigs(study: Study) -> str:
    (more,) = _ours(study, _recorded(study, "more.csv"))
    green = more.names(lambda trial, verdict: trial.row.clear and verdict.state is State.OK)
    imbalance = (
        "With no baseline, of the {total} with imbalance {flagged} are flagged, and a bearing's "
        "part is named on {blamed_on_a_part}.".format(**more.counts["imbalance"])
    )
    return f"{_by_rig(more, _MORE_RIGS)}\n\nClear faults called `ok`: {green}. {imbalance}"


def no_fault(study: Study) -> str:
    groups = _without_fault(study)
    results = dict(zip(groups, _ours(study, *groups.values()), strict=True))
    results["**No machine**"] = _joined(list(results.values())[:2])
    rows = [
        [name, *r.cells("Healthy `ok`", "Healthy `unknown`", "False alarms"), r.share(_named)]
        for name, r in results.items()
    ]
    return _table(["Sound", "`ok`", "`unknown`", "Flagged", "A fault named"], rows)


def wrong_speeds(study: Study) -> str:
    return _at_speeds(study, 0.67, 0.83, 1.2, 2)


def misstated(study: Study) -> str:
    return _at_speeds(study, 0.95, 1.05)


def fewer_facts(study: Study) -> str:
    real = _recorded(study)

    def sized(count: str) -> list[Trial]:
        return [t.telling(orders=None, designation=_RIGS[_folder(t)][1] + count) for t in real]

    groups = {
        "Speed and orders": real,
        "A range, 0.6 to 1.5 times the speed": [
            trial.telling(rpm=(0.6 * _rpm(trial), 1.5 * _rpm(trial))) for trial in real
        ],
        "Bore, outside diameter and 9 balls": sized("/9"),
        "Bore and outside diameter": sized(""),
        "Speed alone": [trial.telling(orders=None) for trial in real],
    }
    return scored(study, "Given", groups, "Clear faults right", *_FAULTY, *_HEALTHY)


def hints(study: Study) -> str:
    real = _recorded(study) + _recorded(study, "more.csv")
    (alone,) = _ours(study, [trial.telling(orders=None) for trial in real if trial.row.orders])
    hinted = [
        (trial, v)
        for trial, v in alone.pairs
        if v.suggests and outcome(trial.row, v) != "not scored"
    ]
    right = sum(verdict.suggests in trial.row.faults for trial, verdict in hinted)
    return (
        f"With speed alone, {len(hinted)} of {len(alone.pairs)} recordings get a hint at a part, "
        f"and {right} of those hints are right."
    )


def in_noise(study: Study) -> str:
    return scored(study, "Noise", _drowned(study), *_FAULTY, *_HEALTHY)


def motor_bearings(study: Study) -> str:
    every = trials.motor_bearings(72)
    groups = {
        f"6309 and 6312, {x}": [t for t in every if t.row.label == x]
        for x in ("outer", "inner", "ball")
    }
    return scored(study, "Fault", groups | {"**All**": every}, *_FAULTY)


def pumps(study: Study) -> str:
    groups = {}
    for name, rollers in (("6203", False), ("Spherical rollers", True)):
        declared = trials.pumps(24, rollers=rollers, faulty=True)
        declared += trials.pumps(48, rollers=rollers, faulty=False)
        groups[f"{name}, vanes declared"] = declared
        groups[f"{name}, undeclared"] = [trial.telling(vanes=None) for trial in declared]
    rows = [
        [name, *r.cells(*_FAULTY, *_HEALTHY), r.where(lambda t: not t.row.faults).share(_damage)]
        for name, r in zip(groups, _ours(study, *groups.values()), strict=True)
    ]
    return _table(["Pump", *_FAULTY, *_HEALTHY, "Healthy `damage`"], rows)


def simulated(study: Study) -> str:
    def both(rpms: tuple[float, float] = (900, 1800), **traits: Any) -> list[Trial]:
        return [t for x in (True, False) for t in trials.shafts(15, rpms=rpms, faulty=x, **traits)]

    groups = {
        "Speeding up by 2% a second": both(seconds=10, drift_per_s=0.02),
        "Slowing down by 2% a second": both(seconds=10, drift_per_s=-0.02),
        "Speeding up by 10% a second": both(seconds=6, drift_per_s=0.1),
        "60 to 90 rpm, for a minute": both((60, 90), seconds=60),
    }
    return scored(study, "Machine", groups, *_FAULTY, "Faults `unknown`", *_HEALTHY)


def stages(study: Study) -> str:
    screens = trials.shafts(24, rpms=(800, 1000), seconds=6, exciter_db=26)
    ramps = trials.shafts(24, rpms=(900, 1800), seconds=6, drift_per_s=0.02)
    groups = _recorded(study), _without_fault(study)["MIMII machines, each at 4 speeds"]
    heads, rows = ("Right", "Wrong", "Extra", "False alarms"), []
    for stage in WITHOUT:
        real, machines, *made = _ours(study, *groups, screens, ramps, without=stage)
        others = [*machines.cells("False alarms"), *(r.cells("Right")[0] for r in made)]
        rows.append([stage, *real.cells(*heads), *others])
    return _table(["Switched off", *heads, "MIMII flagged", "Screens right", "Ramps right"], rows)


def peer(study: Study) -> str | None:
    """None if it is not installed."""
    if importlib.util.find_spec("predictive_maintenance_mcp") is None:
        return None
    groups = {
        "FSTF, CWRU and HIT": _recorded(study),
        "IMS and XJTU": [trial for trial in _recorded(study, "more.csv") if trial.row.orders],
    }
    groups |= {f"In noise at {db}": group for db, group in _drowned(study).items()}
    heads, rows = ("Clear faults right", *_FAULTY, "False alarms"), []
    for name, group in (groups | _without_fault(study)).items():
        chosen = _thinned(study, group)
        verdicts = each(_peer_verdict, chosen, doing="Asking the peer", jobs=study.jobs)
        rows.append([name, *Results(list(zip(chosen, verdicts, strict=True))).cells(*heads)])
    return _table(["The peer, on", *heads], rows)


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


def _peer_verdict(trial: Trial) -> Verdict:
    """Its own envelope check at its default settings, given the same speed and orders."""
    from predictive_maintenance_mcp.diagnostics.bearing_analyzer import check_frequency_set

    names, rpm = {"BPFO": "outer", "BPFI": "inner", "BSF": "ball", "FTF": "cage"}, _rpm(trial)
    hertz = {name: getattr(trial.row.orders, name.lower()) * rpm / 60 for name in names}
    x, rate_hz = trial.sound()
    found = check_frequency_set(x.astype(np.float64), rate_hz, hertz, rpm)["most_likely_fault"]
    return Verdict("", State.WARNING if found else State.OK, "", (names[found],) if found else ())


@cache
def _finished(study: Study, without: str) -> dict[Trial, Verdict]:
    return {}


def _ours(study: Study, *groups: list[Trial], without: str = "nothing") -> list[Results]:
    """A sound is made once for all these groups, and no trial runs twice in a study."""
    verdicts, chosen = _finished(study, without), [_thinned(study, group) for group in groups]
    by_sound = defaultdict(list)
    for trial in dict.fromkeys(t for group in chosen for t in group if t not in verdicts):
        by_sound[trial.row, trial.made].append(trial)
    waiting, work = list(by_sound.values()), partial(_in_turn, study.model_file, without)
    for alike, found in zip(
        waiting, each(work, waiting, doing="Diagnosing", jobs=study.jobs), strict=True
    ):
        verdicts.update(zip(alike, found, strict=True))
    return [Results([(trial, verdicts[trial]) for trial in group]) for group in chosen]


def _thinned(study: Study, group: list[Trial]) -> list[Trial]:
    return study.size(group, group[::5])


@cache
def _recorded(study: Study, manifest: str = "manifest.csv") -> list[Trial]:
    assert study.data
    return trials.recorded(read_manifest(study.data / manifest))


def _without_fault(study: Study) -> dict[str, list[Trial]]:
    assert study.data
    return {
        "Everyday sounds": trials.everyday(study.data),
        "White and pink noise": trials.plain_noise(200),
        "MIMII machines, each at 4 speeds": trials.machine_noise(study.data),
    }


def _drowned(study: Study) -> dict[str, list[Trial]]:
    assert study.data
    chosen = [trial for trial in _recorded(study) if trial.row.clear or not trial.row.faults]
    machines = trials.machine_noise(study.data)
    return {f"{db:+d} dB": trials.drowned(chosen, machines, db) for db in (0, 6, 12)}


def _at_speeds(study: Study, *factors: float) -> str:
    """On the rigs whose stated speeds are true."""
    known = [trial for trial in _recorded(study) if "fstf" not in _folder(trial)]
    results = _ours(study, *([t.telling(rpm=x * _rpm(t)) for t in known] for x in factors))
    heads, rows = ("Clear faults `ok`", *_FAULTY, *_HEALTHY), []
    for name, r in zip([*factors, "**All**"], [*results, _joined(results)], strict=True):
        false = sum(abs(v.rpm / _rpm(t) - 1) > _FALSE_SPEED for t, v in r.pairs if v.rpm)
        rows.append([name, *r.cells(*heads), f"{false} of {len(r.pairs)}"])
    return _table(["Stated, times the true speed", *heads, "Measured over 4% off"], rows)


def _by_rig(results: Results, rigs: Mapping[str, str]) -> str:
    rows = []
    for folder, name in rigs.items():
        own = Results([(t, v) for t, v in results.pairs if folder in t.row.file.parts[-3:-1]])
        rows.append([name, *own.cells(*_IN_FULL)])
    rows.append([cell and f"**{cell}**" for cell in ("All", *results.cells(*_IN_FULL))])
    return _table(["Recordings", *_IN_FULL], rows)


def scored(study: Study, title: str, groups: Mapping[str, list[Trial]], *heads: str) -> str:
    results = zip(groups, _ours(study, *groups.values()), strict=True)
    return _table([title, *heads], [[name, *r.cells(*heads)] for name, r in results])


def _joined(results: Iterable[Results]) -> Results:
    return Results([pair for one in results for pair in one.pairs])


def _named(verdict: Verdict) -> bool:
    return bool(verdict.faults)


def _damage(verdict: Verdict) -> bool:
    return verdict.state is State.DAMAGE


def _folder(trial: Trial) -> str:
    return trial.row.file.parent.name


def _rpm(trial: Trial) -> float:
    assert trial.row.rpm
    return trial.row.rpm


def _table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return "\n".join(ResultTable(dict.fromkeys(heads, ""), rows).lines())
