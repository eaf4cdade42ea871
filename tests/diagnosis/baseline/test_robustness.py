"""The comparison alone, on random simulated machines. Run with -s for the counts."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from listenstick.diagnosis.baseline.comparison import compare
from listenstick.diagnosis.baseline.learning import conditions_of
from listenstick.diagnosis.baseline.takes import HealthyTake
from listenstick.diagnosis.measure import measure
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, parts, plant, render

MACHINES = 30
TIME_S = np.arange(48000) / 16000
SOUNDS = ("shaft", "knocks", "gears", "mains", "inverter", "whine", "neighbour")


@pytest.fixture(scope="module")
def machines():
    """For each: its scene, its conditions, and another 3 s of it."""
    made = []
    for build in range(MACHINES):
        rng = np.random.default_rng(build)
        scene = Scene(
            rng.uniform(600, 3000),
            look_up("6205").orders,
            sounds={name: rng.uniform(-15, 5) for name in SOUNDS if rng.random() < 0.5},
            blades=int(rng.choice([0, 0, 5, 7])),
            blades_db=rng.uniform(-10, 5),
            gusts_db=rng.uniform(0, 2),
            tilt_db=rng.uniform(-6, 0),
            direct_db=rng.choice([None, 0, 8]),
            wander=0.001,
            build=build,
        )
        x = render(scene, seconds=18)
        take = HealthyTake("take")
        for window in np.split(x[None, :-48000], 5, axis=1):
            take.add(measure(window, 16000))
        made.append((scene, conditions_of([take])[0], x[-48000:]))
    return made


def departure(x, conditions):
    return compare(measure(x[None], 16000).signature, conditions).departure


def like(y, x, db=0):
    return y * x.std() / (y.std() or 1) * 10 ** (db / 20)


def gain(db):
    return lambda scene, x: like(x, x, db)


def changed(**how):
    def sound(scene, x):
        other = replace(scene, rpm=scene.rpm * how.get("speed", 1), faults=how.get("faults", {}))
        return like(render(other, seconds=3, seed=1), x)

    return sound


def beside(name, db):
    def sound(scene, x):
        rng = np.random.default_rng(scene.build)
        return x + like(plant.SOUNDS[name](parts.Span(16000, TIME_S, 25 * TIME_S, rng, rng)), x, db)

    return sound


def hammered(scene, x):
    clatter = np.random.default_rng(scene.build).standard_normal(x.size)
    return x + 30 * x.std() * np.exp(-(TIME_S % 0.6) / 0.03) * clatter


CASES = {
    "unchanged": (gain(0), "WITHIN", 30),
    "6 dB louder": (gain(6), "WITHIN", 29),
    "12 dB quieter": (gain(-12), "WITHIN", 28),
    "20 dB louder": (gain(20), "SMALL", 29),
    "30 dB quieter": (gain(-30), "AT_REST", 30),
    "200 dB quieter": (gain(-200), "AT_REST", 30),
    "3% slower": (changed(speed=0.97), "WITHIN", 28),
    "8% faster": (changed(speed=1.08), "WITHIN", 27),
    "hammering": (hammered, "WITHIN", 29),
    "speech, as loud": (beside("speech", 0), "WITHIN", 27),
    "whine, 10 dB below": (beside("whine", -10), "WITHIN", 27),
    "knocking, 10 dB below": (beside("neighbour", -10), "WITHIN", 18),
    "inner race fault, no louder": (changed(faults={"inner": 5}), "SMALL", 21),
}


@pytest.mark.parametrize("name", CASES)
def test_states(machines, name):
    sound, state, least = CASES[name]
    states = Counter(
        departure(sound(scene, x), conditions).extent.name for scene, conditions, x in machines
    )
    print(f"\n{name}: {dict(states)}")
    assert states[state] >= least


@pytest.mark.parametrize("db", [3, 10, 25])
def test_the_health_index_of_a_plain_gain_is_that_gain(machines, db):
    health_db = [departure(like(x, x, db), conditions).health_db for _, conditions, x in machines]
    assert np.median(health_db) == pytest.approx(db, abs=0.7)
    assert np.abs(np.subtract(health_db, db)).max() < 2
