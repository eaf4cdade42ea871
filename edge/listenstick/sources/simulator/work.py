"""The work of machines that rattle. It is louder than any bearing, and no fault."""

from collections.abc import Callable

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine.types import MachineType
from listenstick.sources.simulator.parts import (
    Span,
    at_level,
    convolved,
    cosine,
    log_uniform,
    ringing,
    strikes,
)

_PLACES = 4  # that are struck, each with modes of its own
_RING_S = 0.12


def deck(span: Span, per_s: float) -> Floats:
    """A screen throws its stones once a turn, and most of them land together."""
    landing = _swell(span, span.turns, log_uniform(span.build, 0.5, 6))
    return _stones(span, per_s * landing * _surges(span), scatter=span.build.uniform(0.4, 1.1))


def jaw(span: Span, per_s: float) -> Floats:
    """Rock cracks as the jaw closes, in some turns far harder. Pieces fall all the while."""
    closing = _swell(span, span.turns, span.build.uniform(2, 10))
    bites = np.exp(span.build.uniform(0.2, 0.8) * span.wander(1 / span.shaft_hz))
    cracks = _stones(span, 0.2 * per_s * closing * bites, scatter=span.build.uniform(0.9, 1.5))
    falling = _stones(span, 0.8 * per_s * _surges(span), scatter=0.8)
    return at_level(cracks, 0) + at_level(falling, span.build.uniform(-18, -4))


def charge(span: Span, per_s: float) -> Floats:
    """A mill's balls fall off each lifter in turn. Its shell is geared down from this shaft."""
    lifters = span.turns * span.build.uniform(0.7, 1.9)
    falling = _swell(span, lifters, span.build.uniform(0, 0.6))
    return _stones(span, per_s * falling * _surges(span), scatter=span.build.uniform(0.3, 0.7))


def cylinders(span: Span, per_s: float) -> Floats:
    """Each cylinder's two valves open, pass gas and slam shut, at fixed angles of the crank."""
    build, total = span.build, np.zeros(span.turns.size, np.float32)
    jitter, scatter = log_uniform(build, 0.0005, 0.01), build.uniform(0.05, 0.4)
    count = int(build.integers(1, 4))
    for valve_opens in build.uniform(0.05, 0.35, 2) + np.array([0, 0.5]):
        force = np.zeros_like(total)
        for cylinder in range(count):
            angle = span.turns - cylinder / count - valve_opens + build.normal(0, 0.01)
            open_for = 0.5 - valve_opens % 0.5
            for at in (0, open_for):
                slam = strikes(span, angle - at, jitter=jitter, scatter=scatter)
                force += np.float32(build.lognormal(0, 0.6)) * slam
            gas = span.noise() * (angle % 1 < open_for)
            force += gas * np.float32(log_uniform(build, 0.002, 0.04))
        total += at_level(_plate(span, force), build.normal(0, 3))
    return total


# Each takes the impacts of its feed in a second.
WORK: dict[MachineType, Callable[[Span, float], Floats]] = {
    MachineType.SCREEN: deck,
    MachineType.CRUSHER: jaw,
    MachineType.MILL: charge,
    MachineType.RECIPROCATING: cylinders,
}


def _swell(span: Span, cycles: Floats, sharpness: float) -> Floats:
    """A gain that peaks once in each cycle, and averages one."""
    gain: Floats = np.exp(np.float32(sharpness) * (cosine(cycles + span.build.random()) - 1))
    gain /= gain.mean()
    return gain


def _surges(span: Span) -> Floats:
    surges: Floats = np.exp(span.build.uniform(0, 0.4) * span.wander(span.build.uniform(1, 6)))
    return surges


def _stones(span: Span, per_s: Floats, *, scatter: float) -> Floats:
    """Blows at random, at a rate that changes. `scatter` is the deviation of the log of a force."""
    total, due = np.zeros(per_s.size, np.float32), np.cumsum(per_s, dtype=np.float64) / span.rate_hz
    for _ in range(_PLACES):
        count = span.chance.poisson(due[-1] / _PLACES)
        at = np.searchsorted(due, span.chance.uniform(0, due[-1], count))
        force = span.chance.lognormal(0, scatter, count) * span.chance.choice([-1, 1], count)
        total += _plate(span, np.bincount(at, force, per_s.size).astype(np.float32))
    return total


def _plate(span: Span, force: Floats) -> Floats:
    """Steel has modes all through the band. A part of the sound comes from a few that ring more."""
    time_s = np.arange(round(_RING_S * span.rate_hz)) / span.rate_hz
    decay = np.exp(-time_s / log_uniform(span.build, 0.001, 0.02))
    response = span.build.standard_normal(time_s.size) * decay
    x = convolved(force, response / np.linalg.norm(response))
    return x + at_level(
        ringing(span, x), 20 * np.log10(np.std(x) + 1e-30) + span.build.normal(0, 4)
    )
