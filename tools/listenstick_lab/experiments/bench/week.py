"""A simulated week beside a healthy machine and its neighbours, with no baseline given.

A week of an array's sound would take hours to examine, so each spell's first windows are examined,
and their verdicts are given to the monitor in turn until the spell ends. The alarms, the history
and the clock thus run in full, and the learner counts each window for the time that it stands for.
The first spell is examined until the baseline is usable. Linux only.
"""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np

from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.monitor.clock import SoundClock
from listenstick.monitor.core import Monitor
from listenstick.monitor.events import EventKind
from listenstick.monitor.folder import recording_in
from listenstick.monitor.reload import load
from listenstick.results import State, Verdict
from listenstick.stream import SensorAnalyser, WindowVerdict
from listenstick_lab.datasets import neighbours as plant
from listenstick_lab.experiments.bench import Measurement, bench_hours, memory_mb
from listenstick_lab.experiments.study import Study

_EXAMINED = 6  # windows of each spell
_FIRST = 120  # and of the first
_POST_EVERY = 20  # windows


def run(study: Study) -> Iterator[Measurement]:
    if sys.platform != "linux":
        return
    bearing = BearingConfig(
        rpm=plant.WEEK_RPM, designation=plant.DESIGNATION, direction=plant.AZIMUTH_DEG
    )
    config = Config(arrays=(ArrayConfig(type="respeaker"),), bearings=(bearing,))
    (analyser,) = load(config).analysers.values()
    hours, clock = bench_hours(168), SoundClock()
    running: Counter[State] = Counter()
    raised: Counter[State] = Counter()
    resident_mb, green_at_rest, examined = [], 0, 0
    with tempfile.TemporaryDirectory() as name, recording_in(Path(name), 200, patient=True) as kept:
        monitor = Monitor(config, [bearing.name], clock, kept, replay=True)
        monitor.start()
        for spell in plant.spells(3600 * hours, seed=study.seed):
            monitor.brief(analyser.array, analyser.pipeline)
            verdicts = _examined(spell, analyser)
            examined += len(verdicts)
            windows = round(spell.seconds / analyser.window_s)
            for n, verdict in enumerate(islice(cycle(verdicts), windows)):
                clock.heard_s += analyser.window_s
                report = monitor.take(WindowVerdict(analyser.array, verdict, analyser.window_s))
                assert report
                running[report.status.shown.state] += spell.running
                green_at_rest += report.status.shown.state is State.OK and not spell.running
                for event in monitor.post() if n % _POST_EVERY == 0 else ():
                    if event.kind is EventKind.RAISED and event.verdict:
                        raised[event.verdict.state] += 1
            monitor.learning.store()
            resident_mb.append(memory_mb(os.getpid())["VmRSS"])
        learned = monitor.learning.status().text

    detail = f"{len(resident_mb)} spells, {examined} windows examined. Baseline: {learned}"
    yield Measurement(f"warnings in {hours:g} h", raised[State.WARNING], at_most=1, detail=detail)
    yield Measurement("alarms of damage", raised[State.DAMAGE], at_most=0)
    shares = {state: 100 * n / running.total() for state, n in running.most_common() if n}
    detail = ", ".join(f"{state} {share:.1f}%" for state, share in shares.items())
    yield Measurement("ok, of running time", shares.get(State.OK, 0), "%", 90, detail=detail)
    yield Measurement("ok windows at rest", green_at_rest, at_most=0)
    tenths = np.array_split(resident_mb, min(10, len(resident_mb)))
    early, late = median(tenths[min(1, len(tenths) - 1)]), median(tenths[-1])
    detail = f"{early:.1f} MB to {late:.1f} MB"
    yield Measurement("growth, second tenth to last", late - early, "MB", at_most=5, detail=detail)


def _examined(spell: plant.Spell, analyser: SensorAnalyser) -> list[Verdict]:
    pipeline = analyser.pipeline
    count = _EXAMINED if spell.number else _FIRST
    each_s = spell.seconds / count if spell.number else analyser.window_s
    return [
        pipeline.verdicts(pipeline.measure(window, plant.RATE_HZ), window, new_s=each_s)[0]
        for window in np.array_split(spell.sound(count * analyser.window_s), count, axis=1)
    ]
