"""The accuracy page's tables on screens and other machines that rattle."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from msgspec import structs

from listenstick import api
from listenstick.machine.bearing import HEALTHY
from listenstick.machine.types import MachineType
from listenstick.results import State, Verdict
from listenstick.sources.manifest import write_manifest
from listenstick_lab.datasets import quarry, trials
from listenstick_lab.datasets.trials import RATE_HZ, Trial
from listenstick_lab.experiments.scoring import Results, recorded, results_of, table
from listenstick_lab.experiments.study import Study
from listenstick_lab.parallel import each
from listenstick_lab.plan import read_plan
from listenstick_lab.training.train import train

_FEEDS_PER_S = (40, 300, 1500)
_RACES = ("outer", "inner")
_COUNT = 60  # sound machines of each kind, and as many faulty ones
_UNDER_DB = 12
_LEVELS_DB = (0, 6, 9, 12, 15, 18, 21, 24)  # of the stones over a real recording
_TAKES = (HEALTHY, "outer", HEALTHY, "inner")
_TAKES_UNDER_DB = (12, 15, 18)
_REACH_DEG = 25.0


def rattling(study: Study) -> str:
    """For 30 s each, told the type, the speed to 2% and the bearing's number.

    Each bearing has a make of its own inside, and a screen's cage lags by up to 3%.
    """
    kinds = {f"Screen, {n:,} stones a second": (MachineType.SCREEN, n) for n in _FEEDS_PER_S}
    kinds |= {"Jaw crusher": (MachineType.CRUSHER, 0), "Ball mill": (MachineType.MILL, 0)}
    kinds |= {"Piston compressor": (MachineType.RECIPROCATING, 0)}
    heads, rows = ("Healthy `ok`", "False alarms", "Right", "Wrong", "False greens"), []
    faults = [HEALTHY] * _COUNT + [*_RACES] * (_COUNT // 2)
    for name, (machine_type, per_s) in kinds.items():
        feed = {"feed_per_s": per_s} if per_s else {}
        told = trials.rattling(machine_type, faults, under_db=_UNDER_DB, seed=per_s + 1, **feed)
        untold = [trial.telling(machine_type=None) for trial in told[:_COUNT]]
        declared, plain = results_of(study, told, untold)
        damage = declared.where(lambda t: not t.row.faults).share(lambda v: v.state is State.DAMAGE)
        rows.append([name, *declared.cells(*heads), damage, *plain.cells("False alarms")])
    return table(["Machine", *heads, "Healthy `damage`", "False alarms with no type"], rows)


def under_stones(study: Study) -> str:
    chosen, rows = [t for t in recorded(study) if t.row.clear or not t.row.faults], []
    for per_s in _FEEDS_PER_S:
        covered = [trials.under_stones(chosen, per_s, level_db) for level_db in _LEVELS_DB]
        declared = [[t.telling(machine_type="screen") for t in group] for group in covered]
        results = results_of(study, *covered, *declared)
        untold, told = results[: len(covered)], results[len(covered) :]
        every = Results([pair for one in told for pair in one.pairs])
        halves = map(_half_named, (untold, told))
        rows.append([f"{per_s:,}", *halves, *every.cells("Wrong", "False alarms")])
    heads = ("Half named, with no type", "As a screen", "Wrong, at any level", "False alarms")
    return table(["Stones a second", *heads], rows)


def _half_named(by_level: Sequence[Results]) -> str:
    shares = [r.counts["faults"]["right"] / r.counts["faults"]["total"] for r in by_level]
    level_db = np.interp(-0.5, -np.minimum.accumulate(shares), _LEVELS_DB)
    return f"{'over ' * (min(shares) > 0.5)}{level_db:.1f} dB"


def deck_null(study: Study) -> str:
    """In 20 s. The exciter is 0.5 m from the array, and the deck 2 m away and 40 degrees wide."""
    rows, numbers = [], list(range(study.size(24, 4)))
    for place, deck_deg in (("100° aside", 100), ("Behind", 0)):
        for under_db in (15, 21, 27):
            work = partial(_beside_array, study.model_file, deck_deg, under_db)
            found = each(work, numbers, doing="Diagnosing", jobs=study.jobs)
            right = (
                sum(v.faults[:1] == (_RACES[n % 2],) for n, v in enumerate(verdicts))
                for verdicts in zip(*found, strict=True)
            )
            placed = [v.direction for one in found for v in one[1:] if v.direction]
            off = sum(_REACH_DEG < each.azimuth_deg % 360 < 360 - _REACH_DEG for each in placed)
            cells = [f"{count} of {len(found)}" for count in right]
            rows.append([place, f"{under_db} dB", *cells, f"{off} of {len(placed)}"])
    heads = ("One microphone", "Array", "Array, aimed", f"Directions over {_REACH_DEG:g}° off")
    return table(["The deck", "Fault under it", *heads], rows)


def _beside_array(model: Path | None, deck_deg: float, under_db: float, n: int) -> list[Verdict]:
    scene, number = quarry.working(MachineType.SCREEN, np.random.default_rng([8, n]))
    scene = replace(scene, work_db=28, feed_per_s=_FEEDS_PER_S[1 + n // 2 % 2])
    scene = quarry.with_fault(scene, _RACES[n % 2], under_db)
    x = quarry.beside_array(scene, deck_deg=deck_deg, seconds=20)
    diagnose = partial(
        api.diagnose, rpm=scene.rpm, bearing=number, machine_type="screen", model=model
    )
    return [
        diagnose(x[0], RATE_HZ),
        diagnose(x, RATE_HZ, array="respeaker"),
        diagnose(x, RATE_HZ, array="respeaker", direction=5),
    ]


def trained_on_a_screen(study: Study) -> str:
    """Each recipe learns twelve takes of one screen. Then it hears more, and other screens.

    Six of the takes have a race 12 to 18 dB under the stones. There are three such sites.
    """
    sites = [_takes(n, per_s, study.size(48, 24)) for n, per_s in enumerate(_FEEDS_PER_S)]
    recipes = {"The starter": None, "`default`, trained": "default", "`paper-a`": "paper-a"}
    heads, rows = ("Right", "Wrong", "False greens", "Healthy `ok`", "False alarms"), []
    with tempfile.TemporaryDirectory() as name:
        manifests = [_written(site[:12], Path(name, str(n))) for n, site in enumerate(sites)]
        for title, recipe in recipes.items():
            same, others = Results([]), Results([])
            for site, manifest in zip(sites, manifests, strict=True):
                model = manifest.with_name(f"{recipe}.onnx") if recipe else study.model_file
                if recipe and model:
                    plan = read_plan(None, recipe=recipe, folds=2, against_starter=False)
                    train(manifest, model, plan, jobs=study.jobs)
                strange = [trial for other in sites if other is not site for trial in other[12:24]]
                found = results_of(replace(study, model_file=model), site[12:], strange)
                same.pairs.extend(found[0].pairs)
                others.pairs.extend(found[1].pairs)
            rows += [[title, "The same", *same.cells(*heads)]]
            rows += [[title, "Another", *others.cells(*heads)]]
    return table(["Model", "Screen", *heads], rows)


def _takes(site: int, per_s: float, count: int) -> list[Trial]:
    """Of one screen, whose feed varies from take to take."""
    rng = np.random.default_rng([9, site])
    usual, number = quarry.working(MachineType.SCREEN, rng)
    takes = []
    for take in range(count):
        scene = replace(
            usual, work_db=rng.uniform(17, 23), feed_per_s=per_s * rng.uniform(0.7, 1.4)
        )
        scene = quarry.with_fault(scene, _TAKES[take % 4], _TAKES_UNDER_DB[take // 4 % 3])
        takes.append(trials.at_work(scene, number, round(usual.rpm), take=take))
    return takes


def _written(takes: Sequence[Trial], folder: Path) -> Path:
    folder.mkdir()
    rows = [structs.replace(t.row, file=folder / f"{n}.wav") for n, t in enumerate(takes)]
    for row, take in zip(rows, takes, strict=True):
        soundfile.write(row.file, take.sound()[0], RATE_HZ, "PCM_24")
    write_manifest(folder / "manifest.csv", rows)
    return folder / "manifest.csv"
