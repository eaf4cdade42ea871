"""A simulated day beside a healthy machine, ten minutes at a time.

Each hour brings another machine of the same bearing and rated speed, and each spell another load.
A spell's machine sound is a take of 100 s, longer than the monitor's memory, played round and
round. Its stop, its voices and its hammering are all new.
"""

from dataclasses import replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine import catalogue
from listenstick.sources.simulator import Scene, plant, render
from listenstick.sources.simulator.parts import Span, at_level, ringing

RATE_HZ = 16_000
RATED_RPM, DESIGNATION = 1800, "6205"
SPELL_S = 600
RUNNING_DBFS = -34.0

_TAKE_S = 100.7  # no whole number of windows, so that no window comes twice
_RAMP_S = 8.0
_ROOM_DB = -22.0  # under the running level
_CLEAR_FAULT_DB = 3.0
# For each sound of the machine: how often it is there, and its range of levels in dB.
_SOUNDS = {
    "shaft": (0.9, -15, 10),
    "knocks": (0.6, -20, 0),
    "gears": (0.3, -15, 8),
    "mains": (0.5, -20, 0),
    "inverter": (0.25, -20, -3),
    "whine": (0.6, -15, 8),
}


def healthy_spell(number: int) -> Floats:
    rng = np.random.default_rng([1, number])
    scene = _scene(number)
    x = np.resize(_running(scene, _TAKE_S, number), SPELL_S * RATE_HZ)
    x *= np.float32(10 ** (rng.uniform(-3, 3) / 20))
    if number % 3 == 1:
        stop = _stop(scene, rng.uniform(20, 200), number, rng)
        start = rng.integers(x.size - stop.size)
        x[start : start + stop.size] = stop
    for _ in range(rng.poisson(3)):
        speech = plant.speech(_take(rng.uniform(2, 20), rng))
        _add(x, at_level(speech, RUNNING_DBFS + rng.uniform(-5, 12)), rng)
    for _ in range(rng.poisson(2)):
        _add(x, _hammering(rng), rng)
    return np.clip(x, -1, 1)


def faulty_spell(number: int, seconds: float) -> Floats:
    """The machine of that spell, with a clear fault in its outer race."""
    return _running(replace(_scene(number), faults={"outer": _CLEAR_FAULT_DB}), seconds, number + 1)


def _scene(number: int) -> Scene:
    hour = number * SPELL_S // 3600
    build, load = np.random.default_rng([2, hour]), np.random.default_rng([3, number])
    sounds = {
        name: build.uniform(low, high) + load.uniform(-3, 3)
        for name, (share, low, high) in _SOUNDS.items()
        if build.random() < share
    }
    return Scene(
        RATED_RPM * load.uniform(0.96, 0.998),
        catalogue.look_up(DESIGNATION).orders,
        sounds=sounds,
        blades=int(build.choice([0, 0, 0, 3, 4, 5, 7])),
        blades_db=build.uniform(-15, 5),
        waviness_db=build.uniform(-20, 5),
        gusts_db=load.uniform(0, 2),
        tilt_db=build.uniform(-6, 0),
        direct_db=build.uniform(0, 10),
        build=hour,
    )


def _running(scene: Scene, seconds: float, seed: int) -> Floats:
    return at_level(render(scene, seconds=seconds, rate_hz=RATE_HZ, seed=seed), RUNNING_DBFS)


def _stop(scene: Scene, seconds: float, seed: int, rng: np.random.Generator) -> Floats:
    """Coasting down, standing in the room's noise, and running up."""
    ramps = []
    for sign in (-1, 1):
        ramp = replace(scene, rpm=scene.rpm / 1.9, drift_per_s=sign * 1.8 / _RAMP_S)
        sound = _running(ramp, _RAMP_S, seed)
        ramps.append(sound * np.linspace(10 ** (_ROOM_DB / 20), 1, sound.size)[::sign])
    room = at_level(_take(seconds, rng).noise(), RUNNING_DBFS + _ROOM_DB)
    return np.concatenate([ramps[0], room, ramps[1]]).astype(np.float32)


def _hammering(rng: np.random.Generator) -> Floats:
    """Up to 25 blows by hand, at one to three a second, peaking 15 to 33 dB over the machine."""
    times_s = np.cumsum(rng.normal(1, 0.08, rng.integers(1, 26)) / rng.uniform(1, 3))
    take = _take(times_s[-1] + 0.5, rng)
    force = np.zeros(take.time_s.size, np.float32)
    force[np.rint(times_s * RATE_HZ).astype(int)] = rng.lognormal(0, 0.3, times_s.size)
    blows = ringing(take, force)
    sound: Floats = blows / np.abs(blows).max() * 10 ** ((RUNNING_DBFS + rng.uniform(15, 33)) / 20)
    return sound


def _take(seconds: float, rng: np.random.Generator) -> Span:
    time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    return Span(RATE_HZ, time_s, time_s, rng, rng)


def _add(x: Floats, sound: Floats, rng: np.random.Generator) -> None:
    start = rng.integers(x.size - sound.size)
    x[start : start + sound.size] += sound
