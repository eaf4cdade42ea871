"""A day beside a healthy machine among real backgrounds, and then a fault. Linux only.

The monitor has one microphone, its default settings and no baseline, and examines every window.

The load steps every 20 minutes to 3 hours, and about one spell in seven is a stop. Each background
is a loop of 5 or 10 s, from 6 dB under the machine's first load to 12 dB over it. It takes about 15
minutes, and needs LISTENSTICK_DATA.
"""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.monitor.replay import Replay, replaying
from listenstick.monitor.status import WindowReport
from listenstick.results import State
from listenstick.sources.blocks import Block
from listenstick_lab.datasets import backgrounds, neighbours, trials
from listenstick_lab.experiments.bench import Measurement, bench_hours, memory_mb
from listenstick_lab.experiments.study import Study
from listenstick_lab.parallel import progress


def run(study: Study) -> Iterator[Measurement]:
    if sys.platform != "linux" or not study.data:
        progress(
            "the day is not measured; it needs Linux, and LISTENSTICK_DATA for its backgrounds"
        )
        return
    noises = [*trials.everyday(study.data), *trials.machine_noise(study.data)[::4]]
    bearing = BearingConfig(rpm=backgrounds.RPM, designation=neighbours.DESIGNATION)
    config, hours = Config(arrays=(ArrayConfig(),), bearings=(bearing,)), bench_hours(24)
    shown = {when: Counter[State]() for when in ("undisturbed", "in a background", "stopped")}
    alarms, resident_mb, flagged = [], [], False
    with tempfile.TemporaryDirectory() as name, replaying(config, Path(name), progress) as replay:
        for minute in backgrounds.minutes(round(60 * hours), noises, seed=study.seed):
            when = "in a background" if minute.background else "undisturbed"
            when = "stopped" if minute.load_db is None else when
            for report in _heard(replay, minute):
                state = report.status.shown.state
                shown[when][state] += 1
                alarms += [f"{report.time_s / 60:.0f} min"] * (state.flagged and not flagged)
                flagged = state.flagged
            resident_mb.append(memory_mb(os.getpid())["VmRSS"])
        began_s, scene = replay.analyser.time_s, replace(minute.scene, faults={"outer": 0})
        faulty = _heard(replay, replace(minute, scene=scene, load_db=0.0, background=None))
    raised_s = [report.time_s - began_s for report in faulty if report.status.shown.faults]

    yield Measurement(f"alarms in {hours:g} h", len(alarms), at_most=0, detail=", ".join(alarms))
    for when, least, most in (
        ("undisturbed", 97, None),
        ("in a background", None, None),
        ("stopped", None, 0),
    ):
        total = shown[when].total() or 1
        detail = ", ".join(f"{state} {n}" for state, n in shown[when].most_common())
        share = 100 * shown[when][State.OK] / total
        yield Measurement(f"ok, {when}", share, "%", least, most, f"windows: {detail}")
    yield Measurement("then a plain fault raises one in", min([*raised_s, 61]), "s", at_most=60)
    tenths = np.array_split(resident_mb, min(10, len(resident_mb)))
    early, late = median(tenths[min(1, len(tenths) - 1)]), median(tenths[-1])
    detail = f"{early:.1f} MB to {late:.1f} MB"
    yield Measurement("growth, second tenth to last", late - early, "MB", at_most=5, detail=detail)


def _heard(replay: Replay, minute: backgrounds.Minute) -> list[WindowReport]:
    return list(replay.hear([Block(minute.sound()[None], neighbours.RATE_HZ, gap=True)]))
