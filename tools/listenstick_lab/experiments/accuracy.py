"""The accuracy page's tables: which trials each row holds, and what is counted in them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.metadata import Stage
from listenstick.diagnosis.model import Model, load_model
from listenstick.diagnosis.pipeline import Pipeline
from listenstick.errors import needs_extra
from listenstick.machine.bearing import FAULTS, Bearing
from listenstick.machine.estimate import estimate_from, likeliest_orders
from listenstick.results import State, Verdict
from listenstick.sources.blocks import Block
from listenstick.stream import SensorAnalyser
from listenstick_lab.datasets import trials
from listenstick_lab.datasets.trials import Trial
from listenstick_lab.evaluation import count_outcomes, outcome
from listenstick_lab.experiments.study import ResultTable, Study
from listenstick_lab.parallel import each

PLAIN_THRESHOLD_DB = 5.0

_load_once = cache(load_model)


WITHOUT = ("nothing", *get_args(Stage), "SVM")


class _PlainThreshold(Model):
    """Passes any family that is tall enough, in place of the SVM."""

    def scores(self, features: Floats) -> Floats:
        height_db = 3 * np.expm1(features[:, self.metadata.features.index("flat_db")])
        return (
            np.column_stack([height_db <= PLAIN_THRESHOLD_DB, height_db > PLAIN_THRESHOLD_DB]) * 1.0
        )


def ours(model_file: Path | None, without: str, trial: Trial) -> Verdict:
    x, rate_hz = trial.sound()
    model = _load_once(model_file)
    if without == "SVM":
        model = _PlainThreshold(model.metadata, model.session)
    elif without != "nothing":
        model = replace(model, skipped=(cast(Stage, without),))
    analyser = SensorAnalyser(Pipeline([BearingPosition(trial.bearing)], model))
    return analyser.summary([Block(x[None].astype(np.float32), rate_hz)])[0]


def peer(trial: Trial) -> Verdict:
    """Its own envelope check at its default settings, given the same speed and orders."""
    with needs_extra("accuracy"):
        from predictive_maintenance_mcp.diagnostics.bearing_analyzer import check_frequency_set
    orders, rpm = trial.bearing.orders, trial.bearing.rpm
    assert orders
    assert rpm
    names = {"BPFO": "outer", "BPFI": "inner", "BSF": "ball", "FTF": "cage"}
    hertz = {name: getattr(orders, name.lower()) * rpm / 60 for name in names}
    x, rate_hz = trial.sound()
    found = check_frequency_set(x.astype(np.float64), rate_hz, hertz, rpm)["most_likely_fault"]
    return Verdict("", State.WARNING if found else State.OK, "", (names[found],) if found else ())


# By folder: the rig, its sensor, and its bearing's bore and outside diameter.
_RIGS = {
    "fstf-air": ("FSTF", "phone microphone, through the air", "20x42"),
    "fstf-stethoscope": ("FSTF", "phone microphone, by stethoscope", "20x42"),
    "cwru": ("CWRU", "accelerometer", "25x52"),
    "hit-spectraquest": ("HIT", "accelerometer", "25x52"),
}
_SCORE = ("Clear faults right", "All faults right", "Wrong", "Extra", "Flagged", "False alarms")


@dataclass(frozen=True)
class Results:
    pairs: list[tuple[Trial, Verdict]]

    @cached_property
    def counts(self) -> dict[str, dict[str, int]]:
        return count_outcomes([t.row for t, _ in self.pairs], [v for _, v in self.pairs])

    def where(self, wanted: Callable[[Trial], object]) -> "Results":
        return Results([(trial, verdict) for trial, verdict in self.pairs if wanted(trial)])

    def share(self, counted: Callable[[Verdict], object]) -> str:
        return f"{sum(bool(counted(verdict)) for _, verdict in self.pairs)} of {len(self.pairs)}"

    def outcomes(self) -> list[str]:
        return [outcome(trial.row, verdict) for trial, verdict in self.pairs]

    def faulty(self) -> "Results":
        """Less the worn bearings, which are not scored."""
        return self.where(lambda trial: set(trial.row.faults) & set(FAULTS))

    def right(self, group: str = "faults") -> str:
        return "{right} of {total}".format(**self.counts[group])

    def flagged(self) -> str:
        return self.share(lambda verdict: verdict.state.flagged)

    def false_alarms(self) -> str:
        unknown = self.counts["healthy"]["not_judged"]
        alarms = "{false_alarm} of {total}".format(**self.counts["healthy"])
        return alarms + (f" ({unknown} unknown)" if unknown else "")

    def score(self) -> list[object]:
        faults, flagged = self.counts["faults"], self.faulty().flagged()
        right = self.right("clear_faults"), self.right()
        return [*right, faults["wrong"], faults["extra"], flagged, self.false_alarms()]


def by_rig(study: Study) -> str:
    rows, peers = [], _peer(study, _recorded(study))
    for name, results in (("listenstick", _real(study)), ("peer", peers)):
        for folder, (rig, sensor, _) in _RIGS.items():
            part = Results([(t, v) for t, v in results.pairs if _folder(t) == folder])
            rows.append([name, f"{rig}, {sensor}", *part.score()])
        rows.append([name, "**All**", *(f"**{cell}**" for cell in results.score())])
    return _table(["", "Recordings", *_SCORE], rows)


def particulars(study: Study) -> str:
    combined = _real(study).where(lambda trial: len(trial.row.faults) > 1)
    balls = _real(study).where(lambda t: t.row.label == "ball" and "fstf" in _folder(t))
    both = combined.share(lambda verdict: {"inner", "outer"} <= set(verdict.faults))
    missed = [
        f"{_folder(trial)}/{trial.row.file.stem}"
        for trial, verdict in _real(study).faulty().pairs
        if outcome(trial.row, verdict) != "right"
    ]
    return (
        f"Both races are named on {both} recordings with combined faults, and "
        f"{balls.flagged()} FSTF ball recordings are flagged. Not right: {', '.join(missed)}."
    )


def no_fault(study: Study) -> str:
    rows = []
    for name, group in (
        ("MIMII fans, pumps, slide rails and valves, each at 4 speeds", _machines(study)),
        ("White and pink noise", trials.plain_noise(200)),
    ):
        ours = _ours(study, group)
        named = ours.share(lambda verdict: verdict.faults)
        rows.append([name, ours.false_alarms(), named, _peer(study, group).flagged()])
    return _table(["Sound", "Flagged", "A fault named", "Flagged by the peer"], rows)


def in_noise(study: Study) -> str:
    chosen = [t for t in _recorded(study) if t.row.clear or not t.row.faults]
    rows = []
    for level_db in (0, 6, 12):
        mixed = trials.drowned(chosen, _machines(study), level_db)
        row: list[object] = [f"{level_db:+d} dB"]
        for results in (_ours(study, mixed), _peer(study, mixed)):
            row += [results.right(), results.counts["faults"]["wrong"], results.false_alarms()]
        rows.append(row)
    heads = ["Right", "Wrong", "False alarms", "Peer: right", "wrong", "false alarms"]
    return _table(["Noise", *heads], rows)


def fewer_facts(study: Study) -> str:
    def told(change: Callable[[Trial], Bearing]) -> Results:
        return _ours(study, [replace(trial, bearing=change(trial)) for trial in _recorded(study)])

    alone = told(lambda trial: replace(trial.bearing, orders=None))
    hinted = Results(
        [(t, replace(v, faults=(v.suggests,) if v.suggests else ())) for t, v in alone.pairs]
    )
    rows = {
        "Speed and orders": _real(study),
        "A range, 0.6 to 1.5 times the speed": told(_ranged),
        "Bore, outside diameter and 9 balls": told(partial(_sized, "/9")),
        "Bore and outside diameter": told(partial(_sized, "")),
        "Speed alone": alone,
        "Speed alone, scoring its hint": hinted,
    }
    return _table(["Given", *_SCORE], [[name, *r.score()] for name, r in rows.items()])


def misstated(study: Study) -> str:
    stated = _real(study).where(lambda trial: "fstf" not in _folder(trial))
    changes = []
    for factor in (0.95, 1.05):
        again = _ours(study, [_at(trial, factor) for trial, _ in stated.pairs])
        changes.append(
            sum(a != b for a, b in zip(stated.outcomes(), again.outcomes(), strict=True))
        )
    return (
        f"With the CWRU and HIT speeds stated 5% low, {changes[0]} of {len(stated.pairs)} "
        f"results change; 5% high, {changes[1]}."
    )


def simulated(study: Study) -> str:
    def both(group: Callable[..., list[Trial]], count: int, **traits: Any) -> list[Trial]:
        return [t for faulty in (True, False) for t in group(count, faulty=faulty, **traits)]

    ramp = partial(both, trials.shafts, 15, rpms=(900, 1800))
    groups = {
        "6203 under vane pass and mains hum": both(trials.pumps, 120, rollers=False),
        "Spherical rollers under the same": both(trials.pumps, 120, rollers=True),
        "Speeding up by 2% a second": ramp(seconds=10, drift_per_s=0.02),
        "Slowing down by 2% a second": ramp(seconds=10, drift_per_s=-0.02),
        "Speeding up by 10% a second": ramp(seconds=6, drift_per_s=0.1),
        "60 to 90 rpm, for a minute": both(trials.shafts, 15, rpms=(60, 90), seconds=60),
    }
    rows = []
    for name, group in groups.items():
        results = _ours(study, group)
        faulty = results.faulty()
        states = [faulty.share(lambda v, s=s: v.state is s) for s in (State.UNKNOWN, State.OK)]  # type: ignore[misc]
        wrong = results.counts["faults"]["wrong"]
        rows.append([name, results.right(), wrong, *states, results.false_alarms()])
    heads = ["Machine", "Right", "Wrong", "Faults `unknown`", "Faults `ok`", "False alarms"]
    return _table(heads, rows)


def stages(study: Study) -> str:
    screens = trials.shafts(24, rpms=(800, 1000), seconds=6, exciter_db=26)
    ramps = trials.shafts(24, rpms=(900, 1800), seconds=6, drift_per_s=0.02)
    rows = []
    for stage in WITHOUT:
        run = partial(_ours, study, without=stage)
        real = _real(study) if stage == "nothing" else run(_recorded(study))
        _, right, wrong, extra, _, alarms = real.score()
        others = run(_machines(study)).flagged(), run(screens).right(), run(ramps).right()
        rows.append([stage, right, wrong, extra, alarms, *others])
    heads = ["Right", "Wrong", "Extra", "False alarms", "MIMII flagged"]
    return _table(["Switched off", *heads, "Screens right", "Ramps right"], rows)


def _recorded(study: Study) -> list[Trial]:
    return trials.recorded(study.rows)


def _machines(study: Study) -> list[Trial]:
    assert study.data
    return trials.machine_noise(study.data)


@cache
def _real(study: Study) -> Results:
    return _ours(study, _recorded(study))


def _ours(study: Study, group: list[Trial], without: str = "nothing") -> Results:
    return _run(study, partial(ours, study.model_file, without), group)


def _peer(study: Study, group: list[Trial]) -> Results:
    return _run(study, peer, group)


def _run(study: Study, diagnose: Callable[[Trial], Verdict], group: list[Trial]) -> Results:
    verdicts = each(diagnose, group, doing="Diagnosing", jobs=study.jobs)
    return Results(list(zip(group, verdicts, strict=True)))


def _folder(trial: Trial) -> str:
    return trial.row.file.parent.name


def _at(trial: Trial, factor: float) -> Trial:
    assert trial.bearing.rpm
    return replace(trial, bearing=replace(trial.bearing, rpm=factor * trial.bearing.rpm))


def _ranged(trial: Trial) -> Bearing:
    return replace(_at(trial, 0.6).bearing, top_rpm=_at(trial, 1.5).bearing.rpm)


def _sized(count: str, trial: Trial) -> Bearing:
    estimate = estimate_from(_RIGS[_folder(trial)][2] + count)
    assert estimate
    return replace(trial.bearing, orders=likeliest_orders(estimate), estimate=estimate)


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(ResultTable(dict.fromkeys(heads, ""), list(rows)).lines())
