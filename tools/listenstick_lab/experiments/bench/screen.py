"""Monitors beside simulated screens for hours, and beside real recordings averaged for an hour.

Each has one microphone, its default settings and no baseline, and examines every window.

Each screen starts empty, and is then fed, flooded and emptied in spells. Its sound bearing ticks
faintly at both races' rates. The suite takes about 8 minutes on two cores.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from statistics import median

import numpy as np
import soxr

from listenstick.arrays import Floats
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.model import load_model
from listenstick.machine.types import MachineType
from listenstick.monitor.replay import Replay
from listenstick.results import State, Verdict
from listenstick.sources.blocks import Block
from listenstick.sources.simulator import render
from listenstick.stream import analyser_for
from listenstick_lab.datasets import quarry, trials
from listenstick_lab.datasets.trials import RATE_HZ, Trial
from listenstick_lab.experiments.bench import Measurement, bench_hours
from listenstick_lab.experiments.study import Study
from listenstick_lab.parallel import each

_FEEDS_PER_S = (40, 300, 1500)
_SCREENS = 6
_UNDER_DB, _WAIT_MINUTES = 18, 20
_NOISE_DB = (0, 6, 12)  # over a real recording, where bearings ring


def run(study: Study) -> Iterator[Measurement]:
    hours = bench_hours(2)
    shifts = [(study.seed, number, round(60 * hours)) for number in range(_SCREENS)]
    shown, named = zip(*each(_screen, shifts, doing="Watching", jobs=study.jobs), strict=True)
    alarms = sum(any(state.flagged for state in states) for states in shown)
    yield Measurement(f"of {_SCREENS} screens, alarmed in {hours:g} h", alarms, at_most=0)
    shares = sorted(100 * states[State.OK] / states.total() for states in shown)
    detail = ", ".join(f"{share:.0f}" for share in shares)
    yield Measurement("ok, on average", float(np.mean(shares)), "%", at_least=85, detail=detail)
    minutes = sorted(minute for minute in named if minute is not None)
    yield Measurement(
        f"then a fault {_UNDER_DB} dB under the stones is named in {_WAIT_MINUTES} min on",
        len(minutes),
        at_least=_SCREENS,
        detail=f"median {median(minutes or [np.nan]):.1f} min, most {max(minutes or [0]):.1f}",
    )
    healthy = [trial for trial in trials.recorded(study.rows) if not trial.row.faults]
    hours_heard = [(trial, level_db) for trial in healthy for level_db in _NOISE_DB]
    if hours_heard:
        work = partial(_in_fresh_noise, round(60 * hours / 2))
        raised = each(work, hours_heard, doing="Averaging", jobs=study.jobs)
        name = f"of {len(raised)} sound bearings in noise, alarmed in {hours / 2:g} h"
        yield Measurement(name, sum(map(bool, raised)), at_most=0, detail=" ".join(raised).strip())


def _screen(shift: tuple[int, int, int]) -> tuple[Counter[State], float | None]:
    """The states shown while it is sound, and the minutes after which its fault is named."""
    seed, number, minutes = shift
    rng, fault = np.random.default_rng([7, seed, number]), ("outer", "inner")[number % 2]
    scene, designation = quarry.working(MachineType.SCREEN, rng)
    scene = replace(scene, feed_per_s=_FEEDS_PER_S[number % 3], work_db=rng.uniform(18, 25))
    # A sound bearing ticks faintly at its own rates.
    scene = replace(scene, faults=dict.fromkeys(("outer", "inner"), rng.uniform(-20, -14)))
    told = BearingConfig(rpm=round(scene.rpm, -1), designation=designation, machine_type="screen")
    replay, scenes = _replay(told), list(quarry.shift(scene, minutes, rng))
    sounds = (render(one, seconds=60, seed=at) for at, one in enumerate(scenes))
    shown = Counter(verdict.state for verdict in _shown(replay, sounds))
    fed, began_s = next(one for one in scenes[::-1] if one.work_db), replay.analyser.time_s
    faulty = quarry.with_fault(fed, fault, _UNDER_DB)
    sounds = (render(faulty, seconds=60, seed=minutes + at) for at in range(_WAIT_MINUTES))
    named = any(verdict.faults[:1] == (fault,) for verdict in _shown(replay, sounds))
    return shown, (replay.monitor.clock.uptime_s() - began_s) / 60 if named else None


def _in_fresh_noise(minutes: int, case: tuple[Trial, int]) -> str:
    """Its name and the alarm's minute, if a recording that is played again and again raises one."""
    (trial, level_db), replay = case, _replay(case[0].told)
    x, rate_hz = trial.sound()
    x, rng = soxr.resample(x, rate_hz, RATE_HZ), np.random.default_rng(level_db)

    def noisy() -> Floats:
        noise = rng.standard_normal(x.size), RATE_HZ
        return trials.mixed(lambda: (x, RATE_HZ), lambda: noise, level_db)[0]

    sounds = (noisy() for _ in range(round(60 * minutes * RATE_HZ / x.size)))
    if not any(verdict.state.flagged for verdict in _shown(replay, sounds)):
        return ""
    return f"{trial.row.file.stem} at {level_db} dB after {replay.analyser.time_s / 60:.0f} min;"


def _replay(bearing: BearingConfig) -> Replay:
    config = Config(arrays=(ArrayConfig(),), bearings=(bearing,))
    return Replay(config, analyser_for(config, config.arrays[0], load_model(), live=True))


def _shown(replay: Replay, sounds: Iterable[Floats]) -> Iterator[Verdict]:
    for x in sounds:
        block = Block(x[None].astype(np.float32), RATE_HZ, gap=True)
        yield from (report.status.shown for report in replay.hear([block]))
