"""The accuracy page's tables: which trials each row holds, and what is counted in them."""

import importlib.util
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from msgspec import structs

from listenstick.results import State, Verdict
from listenstick_lab.datasets import trials
from listenstick_lab.datasets.trials import Trial
from listenstick_lab.evaluation import outcome
from listenstick_lab.experiments.scoring import (
    Results,
    drowned,
    recorded,
    results_of,
    scored,
    table,
    thinned,
    without_fault,
)
from listenstick_lab.experiments.study import Study
from listenstick_lab.parallel import each

_FALSE_SPEED = 0.04  # a measured speed this far from the true one
# By folder: the rig with its sensor, and its bearing's bore and outside diameter.
_RIGS = {
    "fstf-air": ("FSTF, phone, through the air", "20x42"),
    "fstf-stethoscope": ("FSTF, phone, by stethoscope", "20x42"),
    "cwru": ("CWRU, accelerometer", "25x52"),
    "hit-spectraquest": ("HIT, accelerometer", "25x52"),
}
_ADI_RPMS = {600: 603, 1800: 1803, 3000: 2998}  # as stated, and by the 1× tone
_MORE_RIGS = {"ims": "IMS, accelerometer", "xjtu": "XJTU, accelerometer", "recio": "Recio, phone"}
_FAULTY = ("Right", "Wrong", "Flagged", "False greens")
_HEALTHY = ("Healthy `ok`", "False alarms")
_IN_FULL = ("Clear faults right", "Clear faults `ok`", *_FAULTY, *_HEALTHY)


def headline(study: Study) -> str:
    """The README's table. It counts the very verdicts of the tables below, in wider groups."""
    manifests = ("manifest.csv", "more.csv", "adi.csv")
    first, more, adi = results_of(study, *(recorded(study, name) for name in manifests))
    rigs = _joined([first, more])

    def from_rigs(*folders: str) -> Results:
        return _joined(_in_folder(rigs, folder) for folder in folders)

    def pumps_with(vanes: str) -> Results:
        groups = [group for name, group in _pumps().items() if name.endswith(vanes)]
        return _joined(results_of(study, *groups))

    results = {
        "Phone (FSTF)": from_rigs("fstf-air", "fstf-stethoscope"),
        "Phone, with the speed alone (Recio)": from_rigs("recio"),
        "Accelerometer (CWRU, HIT, IMS, XJTU)": from_rigs(
            "cwru", "hit-spectraquest", "ims", "xjtu"
        ),
        "Accelerometer, eight balls (ADI)": adi,
        "Noise, everyday sounds and normal machines": _joined(
            results_of(study, *without_fault(study).values())
        ),
        "Simulated pumps, vanes declared": pumps_with("vanes declared"),
        "Simulated pumps, vanes not declared": pumps_with("undeclared"),
    }
    heads = ("Flagged", "False greens", "Clear faults `ok`", "Wrong", "False alarms")
    titles = ("Faults flagged", "Faults called `ok`", "Clear faults called `ok`", "Wrong part")
    rows = [[name, *r.cells(*heads)] for name, r in results.items()]
    return table(["Sound", *titles, "False alarms"], rows)


def by_rig(study: Study) -> str:
    (real,) = results_of(study, recorded(study))
    combined = real.where(lambda trial: len(trial.row.faults) > 1)
    both = combined.share(lambda verdict: {"inner", "outer"} <= set(verdict.faults))
    missed = real.names(lambda trial, verdict: outcome(trial.row, verdict) in ("wrong", "missed"))
    return (
        f"{_by_rig(real, {folder: name for folder, (name, _) in _RIGS.items()})}\n\n"
        f"Both races are named on {both} recordings with combined faults, and an extra part on "
        f"{real.cells('Extra')[0]} faults. Not right: {missed}."
    )


def more_rigs(study: Study) -> str:
    (more,) = results_of(study, recorded(study, "more.csv"))
    green = more.names(lambda trial, verdict: trial.row.clear and verdict.state is State.OK)
    imbalance = (
        "With no baseline, of the {total} with imbalance {flagged} are flagged, and a bearing's "
        "part is named on {blamed_on_a_part}.".format(**more.counts["imbalance"])
    )
    extra = f"An extra part is named on {more.cells('Extra')[0]}."
    return f"{_by_rig(more, _MORE_RIGS)}\n\nClear faults called `ok`: {green}. {extra} {imbalance}"


def on_the_mains(study: Study) -> str:
    """ADI's takes of 2 s, by the speed stated. The error is against the rig's usual 1× tone."""
    (adi,) = results_of(study, recorded(study, "adi.csv"))
    groups = {f"{rpm:,}": adi.where(partial(_stated_as, rpm)) for rpm in _ADI_RPMS}
    heads, rows = ("Clear faults right", "Clear faults `ok`", *_FAULTY, "Healthy `ok`"), []
    for name, r in groups.items():
        errors = [abs(v.rpm / _ADI_RPMS[round(_rpm(t))] - 1) for t, v in r.pairs if v.rpm]
        blamed = r.where(lambda trial: not trial.row.faults).share(_named)
        rows.append([name, *r.cells(*heads), blamed, f"{np.median(errors or [np.nan]):.2%}"])
    return table(["rpm", *heads, "Healthy, a part blamed", "Median speed error"], rows)


def unmeasured(study: Study) -> str:
    """IMS's whole life, with its speed only stated. A louder motor turns beside it at 1,780 rpm."""
    assert study.data
    files = sorted((study.data / "ims/life").iterdir())
    like = next(t for t in recorded(study, "more.csv") if t.row.file.parent == files[0].parent)
    like = like.telling(rpm_measured=False)
    (life,) = results_of(
        study, [replace(like, row=structs.replace(like.row, file=f)) for f in files]
    )
    rpms = [verdict.rpm for _, verdict in life.pairs if verdict.rpm]
    off = sum(abs(rpm / _rpm(like) - 1) > _FALSE_SPEED / 2 for rpm in rpms)
    last = Results(life.pairs[-30:])
    return (
        f"Of {len(life.pairs)} snapshots, {len(rpms)} get a measured speed, and {off} of those are "
        f"over 2% off. Of the last ones, {last.share(lambda v: v.faults[:1] == ('outer',))} name "
        f"the outer race, and {last.share(lambda v: v.state is State.OK)} are `ok`."
    )


def no_fault(study: Study) -> str:
    groups = without_fault(study)
    results = dict(zip(groups, results_of(study, *groups.values()), strict=True))
    rows = [
        [name, *r.cells("Healthy `ok`", "Healthy `unknown`", "False alarms"), r.share(_named)]
        for name, r in results.items()
    ]
    return table(["Sound", "`ok`", "`unknown`", "Flagged", "A fault named"], rows)


def wrong_speeds(study: Study) -> str:
    return _at_speeds(study, 0.67, 0.83, 0.95, 1.05, 1.2, 2)


def fewer_facts(study: Study) -> str:
    real = recorded(study)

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
    real = recorded(study) + recorded(study, "more.csv")
    (alone,) = results_of(study, [trial.telling(orders=None) for trial in real if trial.row.orders])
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
    """Each recording is mixed with one of the eight of MIMII, and cut to its 10 s."""
    return scored(study, "Noise", drowned(study), *_FAULTY, *_HEALTHY)


def motor_bearings(study: Study) -> str:
    """Eight balls, with lines beside 3, 4 and 5 times the speed, among shaft harmonics and hum."""
    every = trials.motor_bearings(72)
    groups = {
        f"6309 and 6312, {x}": [t for t in every if t.row.label == x]
        for x in ("outer", "inner", "ball")
    }
    return scored(study, "Fault", groups, *_FAULTY)


@cache
def _pumps() -> dict[str, list[Trial]]:
    """With hum, and 3, 4 or 5 vanes up to 6 dB over the background. The four faults take turns."""
    groups = {}
    for name, rollers in (("6203", False), ("Spherical rollers", True)):
        declared = trials.pumps(24, rollers=rollers, faulty=True)
        declared += trials.pumps(48, rollers=rollers, faulty=False)
        groups[f"{name}, vanes declared"] = declared
        groups[f"{name}, undeclared"] = [trial.telling(vanes=None) for trial in declared]
    return groups


def pumps(study: Study) -> str:
    groups = _pumps()
    rows = [
        [name, *r.cells(*_FAULTY, *_HEALTHY), r.where(lambda t: not t.row.faults).share(_damage)]
        for name, r in zip(groups, results_of(study, *groups.values()), strict=True)
    ]
    return table(["Pump", *_FAULTY, *_HEALTHY, "Healthy `damage`"], rows)


def simulated(study: Study) -> str:
    """The ramps are told the speed at their start. All knock once a turn, at one mean power."""

    def both(rpms: tuple[float, float] = (900, 1800), **traits: Any) -> list[Trial]:
        return [t for x in (True, False) for t in trials.shafts(15, rpms=rpms, faulty=x, **traits)]

    groups = {
        "Speeding up by 2% a second": both(seconds=10, drift_per_s=0.02),
        "Slowing down by 2% a second": both(seconds=10, drift_per_s=-0.02),
        "Speeding up by 10% a second": both(seconds=6, drift_per_s=0.1),
        "60 to 90 rpm, for a minute": both((60, 90), seconds=60),
    }
    return scored(study, "Machine", groups, *_FAULTY, "Faults `unknown`", *_HEALTHY)


def peer(study: Study) -> str | None:
    """None if it is not installed."""
    if importlib.util.find_spec("predictive_maintenance_mcp") is None:
        return None
    groups = {
        "FSTF, CWRU and HIT": recorded(study),
        "IMS and XJTU": [trial for trial in recorded(study, "more.csv") if trial.row.orders],
    }
    groups |= {f"In noise at {db}": group for db, group in drowned(study).items()}

    def cells(group: list[Trial], *heads: str) -> list[str]:
        chosen = thinned(study, group)
        verdicts = each(_peer_verdict, chosen, doing="Asking the peer", jobs=study.jobs)
        return Results(list(zip(chosen, verdicts, strict=True))).cells(*heads)

    heads = ("Right", "Wrong", "False greens", "False alarms")
    rows = [[name, *cells(group, *heads)] for name, group in groups.items()]
    others = [
        f"{name}, {cells(group, 'False alarms')[0]}" for name, group in without_fault(study).items()
    ]
    return f"{table(['The peer, on', *heads], rows)}\n\nFurther false alarms: {'; '.join(others)}."


def _peer_verdict(trial: Trial) -> Verdict:
    """Its own envelope check at its default settings, given the same speed and orders."""
    from predictive_maintenance_mcp.diagnostics.bearing_analyzer import check_frequency_set

    names, rpm = {"BPFO": "outer", "BPFI": "inner", "BSF": "ball", "FTF": "cage"}, _rpm(trial)
    hertz = {name: getattr(trial.row.orders, name.lower()) * rpm / 60 for name in names}
    x, rate_hz = trial.sound()
    found = check_frequency_set(x.astype(np.float64), rate_hz, hertz, rpm)["most_likely_fault"]
    return Verdict("", State.WARNING if found else State.OK, "", (names[found],) if found else ())


def _at_speeds(study: Study, *factors: float) -> str:
    """On the rigs whose stated speeds are true."""
    known = [trial for trial in recorded(study) if "fstf" not in _folder(trial)]
    results = results_of(study, *([t.telling(rpm=x * _rpm(t)) for t in known] for x in factors))
    heads, rows = ("Clear faults `ok`", *_FAULTY, *_HEALTHY), []
    for name, r in zip(factors, results, strict=True):
        false = sum(abs(v.rpm / _rpm(t) - 1) > _FALSE_SPEED for t, v in r.pairs if v.rpm)
        rows.append([name, *r.cells(*heads), f"{false} of {sum(bool(v.rpm) for _, v in r.pairs)}"])
    return table(["Stated, times the true speed", *heads, "Measured over 4% off"], rows)


def _by_rig(results: Results, rigs: Mapping[str, str]) -> str:
    rows = [[name, *_in_folder(results, folder).cells(*_IN_FULL)] for folder, name in rigs.items()]
    return table(["Recordings", *_IN_FULL], rows)


def _in_folder(results: Results, folder: str) -> Results:
    return results.where(lambda trial: folder in trial.row.file.parts[-3:-1])


def _joined(results: Iterable[Results]) -> Results:
    return Results([pair for one in results for pair in one.pairs])


def _stated_as(rpm: int, trial: Trial) -> bool:
    return trial.row.rpm == rpm


def _named(verdict: Verdict) -> bool:
    return bool(verdict.faults)


def _damage(verdict: Verdict) -> bool:
    return verdict.state is State.DAMAGE


def _folder(trial: Trial) -> str:
    return trial.row.file.parent.name


def _rpm(trial: Trial) -> float:
    assert trial.row.rpm
    return trial.row.rpm
