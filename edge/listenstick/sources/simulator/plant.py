"""What surrounds a bearing. None of it is a fault, and much of it sounds like one."""

from collections.abc import Callable

import numpy as np

from listenstick.arrays import Floats
from listenstick.sources.simulator.parts import (
    Span,
    at_level,
    convolved,
    cosine,
    log_uniform,
    pulsing,
    ringing,
    strikes,
    tones,
)


def _pulsing(span: Span, cycles: Floats) -> Floats:
    return pulsing(span, cycles, log_uniform(span.build, 0.3, 10))


def _knocking(span: Span, cycles: Floats) -> Floats:
    jitter, scatter = log_uniform(span.build, 0.001, 0.03), span.build.uniform(0.05, 0.5)
    return ringing(
        span, strikes(span, cycles + span.build.random(), jitter=jitter, scatter=scatter)
    )


def shaft(span: Span) -> Floats:
    """Unbalance and misalignment."""
    first = 1 if span.build.random() < 0.7 else span.build.integers(2, 7)  # microphones lose bass
    count = (
        span.build.integers(1, 12) if span.build.random() < 0.7 else span.build.integers(12, 150)
    )
    return tones(span, span.turns, np.arange(first, first + count))


def second_shaft(span: Span) -> Floats:
    """A screen's other exciter. Gears or the deck keep it in step, or else the two beat."""
    ahead = span.build.uniform(-0.004, 0.004) * (span.build.random() < 0.3)
    return tones(span, span.turns * (1 + ahead), np.arange(1, span.build.integers(3, 9)))


def knocks(span: Span) -> Floats:
    """A coupling, key or rub, once or a few times in each turn."""
    if span.build.random() < 0.4:
        return _pulsing(span, span.build.integers(1, 3) * span.turns)
    return sum((_knocking(span, span.turns) for _ in range(span.build.integers(0, 3))),
               start=_knocking(span, span.turns))  # fmt: skip


def looseness(span: Span) -> Floats:
    """A hard knock once a turn, of uneven force, as of a loose fit or a rub."""
    force = strikes(span, span.turns, jitter=span.build.uniform(0.002, 0.02), scatter=0.3)
    beat = cosine(span.turns / span.build.uniform(2, 12))
    return ringing(span, force * (1 + np.float32(span.build.uniform(0, 0.6)) * beat))


def blades(span: Span, count: int) -> Floats:
    """Blades, vanes or pistons: tones, and flow noise that pulses with them."""
    passes = count * span.turns
    pulses = (_pulsing if span.build.random() < 0.75 else _knocking)(span, passes)
    pulses *= 1 + np.float32(span.build.uniform(0, 0.8) ** 2) * cosine(span.turns)
    hum = tones(span, passes, np.arange(1, span.build.integers(3, 9)))
    return at_level(pulses, 0) + at_level(hum, span.build.uniform(-15, 10))


def gears(span: Span) -> Floats:
    """Mesh tones, modulated by this shaft and by the one that it drives."""
    teeth, other_teeth = span.build.integers(13, 60), span.build.integers(15, 110)
    mesh = tones(span, teeth * span.turns, np.arange(1, 5))
    for turns in (span.turns, span.turns * teeth / other_teeth):
        mesh *= 1 + at_level(tones(span, turns, np.arange(1, 4)), span.build.uniform(-25, -6))
    return mesh


def magnetic(span: Span, cycles: Floats) -> Floats:
    """Hum at a supply's frequency, and a buzz at twice it."""
    buzz = (_pulsing if span.build.random() < 0.5 else _knocking)(span, 2 * cycles)
    hum = tones(span, cycles, np.arange(1, span.build.integers(3, 16)))
    return at_level(buzz, 0) + at_level(hum, span.build.uniform(-15, 10))


def mains(span: Span) -> Floats:
    supply_hz = span.build.choice([50, 60]) + span.chance.normal(0, 0.02)
    return magnetic(span, supply_hz * span.time_s)


def inverter(span: Span) -> Floats:
    """A variable-speed motor, whose field runs a little ahead of its shaft."""
    pole_pairs = span.build.choice([1, 1, 2, 2, 3])
    return magnetic(span, pole_pairs * span.build.uniform(1.003, 1.04) * span.turns)


def whine(span: Span) -> Floats:
    """Steady tones from elsewhere. Any two of them beat, which puts a line in the envelope."""
    build = span.build
    lone_hz = build.uniform(20, build.uniform(500, 7000), build.integers(2, 60))
    # A switching carrier has evenly spaced sidebands.
    carrier_hz = build.uniform(1500, 6000) + build.uniform(20, 200) * np.arange(build.integers(6))
    step_hz = build.uniform(1, 2)
    return tones(span, step_hz * span.time_s, np.concatenate([lone_hz, carrier_hz]) / step_hz)


def neighbour(span: Span) -> Floats:
    """Another shaft, a belt or a valve, at a rate of its own."""
    rate_hz = span.shaft_hz * log_uniform(span.build, 0.08, 6)
    cycles = rate_hz * span.time_s + log_uniform(span.build, 0.003, 0.2) * span.wander(2)
    beat = (_pulsing if span.build.random() < 0.6 else _knocking)(span, cycles)
    hum = tones(span, cycles, np.arange(1, span.build.integers(2, 12)))
    return at_level(beat, 0) + at_level(hum, span.build.uniform(-20, 10))


def impacts(span: Span) -> Floats:
    """Dropped tools, hammering and cavitation: blows with no steady beat."""
    size = span.time_s.size
    count = 1 + span.chance.poisson(log_uniform(span.build, 0.2, 60) * span.time_s[-1])
    force = np.bincount(
        span.chance.integers(0, size, count), span.chance.lognormal(0, 1, count), size
    )
    length = log_uniform(span.build, 0.001, 0.08) * span.rate_hz
    clatter = span.build.standard_normal(round(5 * length)) * np.exp(
        -np.arange(round(5 * length)) / length
    )
    return ringing(span, convolved(force.astype(np.float32), clatter))


def speech(span: Span) -> Floats:
    """Voiced syllables. A voice's pitch lies among a bearing's rates, but never holds."""
    pitch_hz = span.build.uniform(90, 240) * np.exp(0.12 * span.wander(0.2))
    pulses = strikes(span, np.cumsum(pitch_hz) / span.rate_hz, jitter=0.005, scatter=0.1)
    syllables = np.maximum(span.wander(0.12), 0) * (span.wander(1.5) > -0.3)
    return ringing(span, pulses * syllables.astype(np.float32))


SOUNDS: dict[str, Callable[[Span], Floats]] = {
    sound.__name__: sound
    for sound in (
        shaft,
        second_shaft,
        knocks,
        looseness,
        gears,
        mains,
        inverter,
        whine,
        neighbour,
        impacts,
        speech,
    )
}
