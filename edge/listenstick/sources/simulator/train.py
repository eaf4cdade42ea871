"""A drive train's parts at stated rates, sound and faulty."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from listenstick.arrays import Floats
from listenstick.sources.simulator import plant
from listenstick.sources.simulator.parts import (
    Span,
    at_level,
    cosine,
    log_uniform,
    pulsing,
    ringing,
    strikes,
    tones,
)


@dataclass(frozen=True)
class Part:
    kind: str  # a name in KINDS
    level_db: float
    order: float = 1.0  # of the scene's shaft: the rate of a mesh, belt, field or other shaft
    swells_at: tuple[float, ...] = ()  # of a mesh, the orders of its two shafts

    @property
    def name(self) -> str:
        return f"{self.kind} {self.order:.2f}"

    def sound(self, span: Span) -> Floats:
        x = KINDS[self.kind](span, self.order * span.turns)
        for order in self.swells_at:  # no gear is quite round, or quite centred
            x *= 1 + at_level(
                tones(span, order * span.turns, [1, 2, 3]), span.build.uniform(-25, -6)
            )
        return x


def tone(span: Span, cycles: Floats) -> Floats:
    """One order alone: the first for imbalance, the second for misalignment."""
    return cosine(cycles + span.build.random())


def hum(span: Span, cycles: Floats) -> Floats:
    """A mesh, or another shaft."""
    return tones(span, cycles, np.arange(1, span.build.integers(3, 7)))


def belt(span: Span, cycles: Floats) -> Floats:
    """A sound one is a little uneven, so it hums and its rustle swells gently."""
    rustle = pulsing(span, cycles, span.build.uniform(0.1, 0.5))
    return at_level(rustle, 0) + at_level(hum(span, cycles), span.build.uniform(-10, 10))


def slap(span: Span, cycles: Floats) -> Floats:
    """A lump or a joint strikes one pulley hard, and the other about half a lap later."""
    jitter, lag = log_uniform(span.build, 0.001, 0.01), span.build.uniform(0.4, 0.6)
    force = strikes(span, cycles, jitter=jitter, scatter=0.3)
    force += span.build.random() * strikes(span, cycles + lag, jitter=jitter, scatter=0.3)
    return ringing(span, force)


def tooth(span: Span, cycles: Floats) -> Floats:
    """A damaged one meets the other gear at just the same angle in every turn."""
    jitter, scatter = log_uniform(span.build, 0.0003, 0.003), span.build.uniform(0.05, 0.3)
    return ringing(span, strikes(span, cycles, jitter=jitter, scatter=scatter))


def friction(span: Span, cycles: Floats) -> Floats:
    """A steady hiss above a few kilohertz."""
    hz = fft.rfftfreq(cycles.size, 1 / span.rate_hz) / span.build.uniform(3000, 6000)
    hiss: Floats = fft.irfft(fft.rfft(span.noise()) * hz**3 / np.sqrt(1 + hz**6), cycles.size)
    return hiss.astype(np.float32)


KINDS: dict[str, Callable[[Span, Floats], Floats]] = {
    sound.__name__: sound for sound in (tone, hum, belt, slap, tooth, friction, plant.magnetic)
}
