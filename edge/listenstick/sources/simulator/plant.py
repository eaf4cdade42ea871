"""What surrounds a bearing. None of it is a fault, and much of it sounds like one."""

from collections.abc import Callable

import numpy as np

from listenstick.arrays import Floats
from listenstick.sources.simulator.parts import (
    Take,
    at_level,
    convolved,
    cosine,
    log_uniform,
    pulsing,
    ringing,
    strikes,
    tones,
)


def _pulsing(take: Take, cycles: Floats) -> Floats:
    return pulsing(take, cycles, log_uniform(take.build, 0.3, 10))


def _knocking(take: Take, cycles: Floats) -> Floats:
    jitter, scatter = log_uniform(take.build, 0.001, 0.03), take.build.uniform(0.05, 0.5)
    return ringing(
        take, strikes(take, cycles + take.build.random(), jitter=jitter, scatter=scatter)
    )


def shaft(take: Take) -> Floats:
    """Unbalance and misalignment."""
    first = 1 if take.build.random() < 0.7 else take.build.integers(2, 7)  # microphones lose bass
    count = (
        take.build.integers(1, 12) if take.build.random() < 0.7 else take.build.integers(12, 150)
    )
    return tones(take, take.turns, np.arange(first, first + count))


def knocks(take: Take) -> Floats:
    """A coupling, key or rub, once or a few times in each turn."""
    if take.build.random() < 0.4:
        return _pulsing(take, take.build.integers(1, 3) * take.turns)
    return sum((_knocking(take, take.turns) for _ in range(take.build.integers(0, 3))),
               start=_knocking(take, take.turns))  # fmt: skip


def blades(take: Take, count: int) -> Floats:
    """Blades, vanes or pistons: tones, and flow noise that pulses with them."""
    passes = count * take.turns
    pulses = (_pulsing if take.build.random() < 0.75 else _knocking)(take, passes)
    pulses *= 1 + np.float32(take.build.uniform(0, 0.8) ** 2) * cosine(take.turns)
    hum = tones(take, passes, np.arange(1, take.build.integers(3, 9)))
    return at_level(pulses, 0) + at_level(hum, take.build.uniform(-15, 10))


def gears(take: Take) -> Floats:
    """Mesh tones, modulated by this shaft and by the one that it drives."""
    teeth, other_teeth = take.build.integers(13, 60), take.build.integers(15, 110)
    mesh = tones(take, teeth * take.turns, np.arange(1, 5))
    for turns in (take.turns, take.turns * teeth / other_teeth):
        mesh *= 1 + at_level(tones(take, turns, np.arange(1, 4)), take.build.uniform(-25, -6))
    return mesh


def _magnetic(take: Take, cycles: Floats) -> Floats:
    """Hum at a supply's frequency, and a buzz at twice it."""
    buzz = (_pulsing if take.build.random() < 0.5 else _knocking)(take, 2 * cycles)
    hum = tones(take, cycles, np.arange(1, take.build.integers(3, 16)))
    return at_level(buzz, 0) + at_level(hum, take.build.uniform(-15, 10))


def mains(take: Take) -> Floats:
    supply_hz = take.build.choice([50, 60]) + take.chance.normal(0, 0.02)
    return _magnetic(take, supply_hz * take.time_s)


def inverter(take: Take) -> Floats:
    """A variable-speed motor, whose field runs a little ahead of its shaft."""
    pole_pairs = take.build.choice([1, 1, 2, 2, 3])
    return _magnetic(take, pole_pairs * take.build.uniform(1.003, 1.04) * take.turns)


def whine(take: Take) -> Floats:
    """Steady tones from elsewhere. Any two of them beat, which puts a line in the envelope."""
    build = take.build
    lone_hz = build.uniform(20, build.uniform(500, 7000), build.integers(2, 60))
    # A switching carrier has evenly spaced sidebands.
    carrier_hz = build.uniform(1500, 6000) + build.uniform(20, 200) * np.arange(build.integers(6))
    step_hz = build.uniform(1, 2)
    return tones(take, step_hz * take.time_s, np.concatenate([lone_hz, carrier_hz]) / step_hz)


def neighbour(take: Take) -> Floats:
    """Another shaft, a belt or a valve, at a rate of its own."""
    rate_hz = take.shaft_hz * log_uniform(take.build, 0.08, 6)
    cycles = rate_hz * take.time_s + log_uniform(take.build, 0.003, 0.2) * take.wander(2)
    beat = (_pulsing if take.build.random() < 0.6 else _knocking)(take, cycles)
    hum = tones(take, cycles, np.arange(1, take.build.integers(2, 12)))
    return at_level(beat, 0) + at_level(hum, take.build.uniform(-20, 10))


def impacts(take: Take) -> Floats:
    """Dropped tools, hammering and cavitation: blows with no steady beat."""
    size = take.time_s.size
    count = 1 + take.chance.poisson(log_uniform(take.build, 0.2, 60) * take.time_s[-1])
    force = np.bincount(
        take.chance.integers(0, size, count), take.chance.lognormal(0, 1, count), size
    )
    length = log_uniform(take.build, 0.001, 0.08) * take.rate_hz
    clatter = take.build.standard_normal(round(5 * length)) * np.exp(
        -np.arange(round(5 * length)) / length
    )
    return ringing(take, convolved(force.astype(np.float32), clatter))


def speech(take: Take) -> Floats:
    """Voiced syllables. A voice's pitch lies among a bearing's rates, but never holds."""
    pitch_hz = take.build.uniform(90, 240) * np.exp(0.12 * take.wander(0.2))
    pulses = strikes(take, np.cumsum(pitch_hz) / take.rate_hz, jitter=0.005, scatter=0.1)
    syllables = np.maximum(take.wander(0.12), 0) * (take.wander(1.5) > -0.3)
    return ringing(take, pulses * syllables.astype(np.float32))


SOUNDS: dict[str, Callable[[Take], Floats]] = {
    sound.__name__: sound
    for sound in (shaft, knocks, gears, mains, inverter, whine, neighbour, impacts, speech)
}
