"""The accuracy page's tables on what a baseline adds."""

import tempfile
from collections import Counter
from dataclasses import astuple, replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from listenstick import api
from listenstick.arrays import Floats
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.config.flags import Flags
from listenstick.diagnosis.baseline.file import Baseline, Layout
from listenstick.diagnosis.baseline.learning import conditions_of
from listenstick.diagnosis.baseline.takes import HealthyTake
from listenstick.diagnosis.baseline.tracking import BaselineStage
from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.model import load_model
from listenstick.machine.bearing import HEALTHY
from listenstick.monitor.replay import Replay
from listenstick.results import State, Verdict
from listenstick.sources.blocks import Block
from listenstick.sources.simulator import Scene
from listenstick.stream import analyser_for
from listenstick_lab.datasets import neighbours as plant
from listenstick_lab.datasets import trials
from listenstick_lab.datasets.trials import Trial
from listenstick_lab.experiments.scoring import table
from listenstick_lab.experiments.study import Study
from listenstick_lab.parallel import each

_EACH_S = 600.0
_LONGEST_S = 5400.0
_TAKE_S = 5


def self_learned(study: Study) -> str:
    """FSTF's healthy bearing and then its loose one, each recording played again and again."""
    every = [t for t in trials.recorded(study.rows) if t.row.rig == "fstf"]
    loose = [trial for trial in every if trial.row.label == "looseness"]
    pairs = [(_healthy_beside(trial, every), trial) for trial in study.size(loose, loose[:1])]
    heads = ("Recordings", "Baseline usable after", "Alarms before", "Alarm after", "State")
    return table(heads, each(_healthy_then_loose, pairs, doing="Replaying", jobs=study.jobs))


def _healthy_then_loose(pair: tuple[Trial, Trial]) -> list[str]:
    healthy, loose = pair
    config = Config(arrays=(ArrayConfig(),), bearings=(loose.told,))
    replay = Replay(config, analyser_for(config, config.arrays[0], load_model(None), live=True))
    usable, false, alarm = "never", 0, ["never", ""]
    x, rate_hz = healthy.sound()
    while replay.analyser.time_s < _EACH_S:
        for report in replay.hear([Block(x[None], rate_hz, gap=True)]):
            false += report.changed and report.status.alarm is not None
            if usable == "never" and report.status.heard.health_db is not None:
                usable = f"{report.time_s:.0f} s"
    began_s, (x, rate_hz) = replay.analyser.time_s, loose.sound()
    while replay.analyser.time_s < began_s + _LONGEST_S and not alarm[1]:
        for report in replay.hear([Block(x[None], rate_hz, gap=True)]):
            if report.status.alarm and not alarm[1]:
                alarm = [f"{report.time_s - began_s:.0f} s", f"`{report.status.shown.state}`"]
    return [f"{loose.row.file.parent.name}, {loose.row.rpm:g} rpm", usable, str(false), *alarm]


def baseline_in_noise(study: Study) -> str:
    """The first 5 s of each recording, against the last 5 s of the same sensor's healthy one.

    That is the one at the nearest speed, under the other 5 s of the same noise. HIT's healthy
    recordings last only 5 s, so there the noise alone is new to the baseline.
    """
    assert study.data
    every = [t for t in trials.recorded(study.rows) if t.row.clear or t.row.label == HEALTHY]
    every = study.size(every, every[::5] + [t for t in every if t.row.label == HEALTHY])
    noises = trials.machine_noise(study.data)[::4]
    rows = []
    for level_db in (6, 12):
        cases = [(t, _healthy_beside(t, every), noises[n % 8]) for n, t in enumerate(every)]
        found = each(partial(_in_noise, level_db), cases, doing="Diagnosing", jobs=study.jobs)
        for how, verdicts in zip(("without", "with"), zip(*found, strict=True), strict=True):
            pairs = list(zip(every, verdicts, strict=True))
            named = [v.faults[0] in t.row.faults for t, v in pairs if t.row.faults and v.faults]
            healthy = [v.state.flagged for t, v in pairs if not t.row.faults]
            right = f"{sum(named)} of {len(every) - len(healthy)}"
            alarms = f"{sum(healthy)} of {len(healthy)}"
            rows.append([f"{level_db:+d} dB", how, right, str(named.count(False)), alarms])
    return table(("Noise", "Baseline", "Right", "Wrong", "False alarms"), rows)


def _in_noise(level_db: float, case: tuple[Trial, Trial, Trial]) -> tuple[Verdict, Verdict]:
    """The baseline has the last seconds of the healthy recording and of the noise."""
    trial, healthy, noise = case
    first, last = (partial(_part, end=end) for end in (False, True))
    x, rate_hz = trials.mixed(partial(first, trial), partial(first, noise), level_db)
    sound, sound_hz = trials.mixed(partial(last, healthy), partial(last, noise), level_db)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "baseline.json")
        api.learn([sound], sound_hz, output=path, force=True, **_flags(healthy))
        told = _flags(trial)
        without = api.diagnose(x, rate_hz, **told)
        told["baseline"] = path
        return without, api.diagnose(x, rate_hz, **told)


def _part(trial: Trial, *, end: bool) -> tuple[Floats, float]:
    x, rate_hz = trial.sound()
    size = round(_TAKE_S * rate_hz)
    return x[-size:] if end else x[:size], rate_hz


def _flags(trial: Trial) -> Flags:
    assert trial.row.orders
    return {"rpm": trial.row.rpm, "orders": astuple(trial.row.orders)}


def _healthy_beside(trial: Trial, every: list[Trial]) -> Trial:
    """The healthy recording by the same sensor at the nearest speed."""
    folder = trial.row.file.parent
    own = [t for t in every if t.row.label == HEALTHY and t.row.file.parent == folder]
    return min(own, key=lambda t: abs((t.row.rpm or 0) - (trial.row.rpm or 0)))


_CHANGES = (
    "A neighbour knocks or pulses, 10 dB below",
    "A neighbour roars, 15 dB above",
    "The machine itself hisses",
    "An inner-race fault, no louder",
)
_SENSORS = ("One microphone", "Array", "Array, direction given")


def neighbours(study: Study) -> str:
    """Each machine is half a metre away in an echoing room, and its speed is given as measured.

    Its baseline is taught for 15 s. The neighbour is 1.5 m away, and at least 70 degrees aside.
    """
    found = each(_beside, range(study.size(30, 6)), doing="Listening", jobs=study.jobs)
    rows = []
    for change, states in zip(_CHANGES, zip(*found, strict=True), strict=True):
        counts = [Counter(sensor) for sensor in zip(*states, strict=True)]
        rows.append([change, *(", ".join(f"{c[s]} `{s}`" for s in State if c[s]) for c in counts)])
    return table(("Change", *_SENSORS), rows)


def _beside(build: int) -> list[list[State]]:
    """For each change and sensor, the state of one window."""
    scene, seeds, model = plant.machine(build), count(), load_model(None)
    azimuth_deg = plant.AZIMUTH_DEG + np.random.default_rng([6, build]).uniform(70, 290)
    told = partial(BearingConfig, rpm=scene.rpm, rpm_measured=True, designation=plant.DESIGNATION)
    stages, setup = {}, Setup([told().resolve()], model.metadata.settings)
    healthy = plant.heard(scene, [], seconds=15, seed=next(seeds))
    for kind, channels in ((None, 1), ("respeaker", 4)):
        take = HealthyTake("healthy")
        for x in np.split(healthy[:channels], 5, axis=1):
            take.add(measure(x, plant.RATE_HZ, setup, array=bool(kind)))
        layout, conditions = Layout(array=kind, channels=channels), conditions_of([take])[0]
        stages[kind] = Baseline(layout=layout, conditions=tuple(conditions))
    changes: tuple[tuple[Scene, list[plant.Neighbour], float], ...] = (
        (scene, [plant.Neighbour("neighbour", -10, azimuth_deg, build=build)], 0),
        (scene, [plant.Neighbour("roar", 15, azimuth_deg, build=build)], 0),
        (replace(scene, tilt_db=scene.tilt_db + 4), [], 5),
        (replace(scene, faults={"inner": 5}), [], 0),
    )
    array = ArrayConfig(type="respeaker")
    sensors = (ArrayConfig(), told()), (array, told()), (array, told(direction=plant.AZIMUTH_DEG))
    states = []
    for changed, beside, gain_db in changes:
        x = plant.heard(changed, beside, seconds=3, seed=next(seeds), gain_db=gain_db)
        row = []
        for sensor, bearing in sensors:
            stage = BaselineStage(stages[sensor.type], array=sensor.type, channel=None)
            analyser = analyser_for(Config(bearings=(bearing,)), sensor, model, baseline=stage)
            block = Block(x if sensor.type else x[:1], plant.RATE_HZ, gap=True)
            row.append(analyser.summary([block])[0].state)
        states.append(row)
    return states
