"""What a bearing sounds like, sound and damaged."""

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine.bearing import Orders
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

_JOSTLE = 0.006  # the deviation of the cage's speed, as a share


def cage_turns(
    span: Span, orders: Orders, slip: float, unsteadiness: float, spread: float = 0.0
) -> Floats:
    """The cage's angle. It runs `slip` (a share) slower than in theory, and not quite evenly."""
    unevenness = unsteadiness * log_uniform(span.build, 1e-4, 3e-3) * span.wander(8 / span.shaft_hz)
    if spread:  # a rough track jostles the cage, which broadens every line
        unevenness += _JOSTLE * spread * span.wander(5 / span.shaft_hz)
    steps = np.diff(span.turns, prepend=span.turns[0]) * (1 - slip + unevenness)
    angle: Floats = orders.ftf * np.cumsum(steps) + span.chance.random()
    return angle


def load_zone(span: Span, turns: Floats) -> Floats:
    """The load on a flaw that passes through the loaded arc once in each of `turns`."""
    clearance = span.build.uniform(-1.3, 0.8)  # negative: preloaded, so never unloaded
    lobes = cosine(turns + span.build.random())
    if span.build.random() < 0.35:  # an oval housing or a cocked ring pinches in two places
        lobes = np.float32(span.build.uniform(0.1, 0.5)) * lobes + cosine(
            2 * turns + span.build.random()
        )
    load: Floats = np.maximum(lobes - np.float32(clearance), 0) ** 1.5
    return load


def waviness(span: Span, orders: Orders, cage: Floats) -> Floats:
    """No race is quite round. That makes tones at multiples of its rate, but no impacts."""
    elements = _elements(orders)
    total = np.zeros(cage.size, np.float32)
    for passes in (elements * cage, elements * (span.turns - cage)):
        multiples = 1 + span.build.permutation(50)[: span.build.integers(2, 40)]
        modulation = 1 + at_level(tones(span, span.turns, [1, 2, 3]), span.build.uniform(-25, 0))
        total += at_level(tones(span, passes, multiples) * modulation, span.build.normal(0, 5))
    return total


def rolling(span: Span, orders: Orders, cage: Floats) -> Floats:
    """A sound bearing is louder whenever an element is under the load, the largest one most."""
    passing = pulsing(span, _elements(orders) * cage, log_uniform(span.build, 0.3, 2))
    largest = ringing(span, load_zone(span, cage) * span.noise())
    return at_level(passing, 0) + at_level(largest, span.build.uniform(-12, 0))


def fault_sound(
    span: Span,
    fault: str,
    orders: Orders,
    cage: Floats,
    *,
    screen: bool,
    unsteadiness: float,
    spread: float = 0.0,
) -> Floats:
    """One fault, at any level. On a `screen` the load turns with the shaft."""
    build = span.build
    elements = _elements(orders)
    jitter, scatter = log_uniform(build, 0.002, 0.04), build.uniform(0.05, 0.6)
    jitter, scatter = unsteadiness * jitter, unsteadiness**0.5 * scatter
    if fault == "cage":
        return ringing(span, _cage_rattle(span, cage))
    if fault == "ball":
        force = _ball_strikes(span, orders, jitter, scatter, unsteadiness)
        if build.random() < 0.45:
            # A rough ball rubs and crackles all the way through the load. If its flaw is mostly
            # off the track, that is all there is to hear.
            crackle = span.noise() ** int(build.choice([1, 1, 3, 5]))
            force = at_level(force, 0) + at_level(crackle, build.uniform(-5, 20))
        force *= load_zone(span, span.turns - cage if screen else cage)
    else:
        passes = elements * (cage if fault == orders.fixed_race else span.turns - cage)
        force = strikes(span, passes, jitter=jitter, scatter=scatter)
        if (fault == orders.fixed_race) == screen:
            force *= load_zone(span, span.turns)
        else:  # unbalance adds a little load that turns
            force *= 1 + np.float32(build.uniform(0, 0.8) ** 2) * cosine(span.turns)
        force *= 1 + np.float32(build.uniform(0, 0.7) ** 2) * cosine(cage)  # unequal elements
    if build.random() < 0.35:  # a spall that has spread: a burst of roughness, not one click
        strike_s = 1 / (orders.strike_order(fault) * span.shaft_hz)
        length = max(3, round(build.uniform(0.1, 0.9) * strike_s * span.rate_hz))
        force = convolved(force, np.hanning(length)) * span.noise()
    if not spread:
        return ringing(span, force)
    # The impacts sink into steady rolling noise, and the worn shape of the race makes tones.
    x = at_level(ringing(span, at_level(force, 0) + at_level(span.noise(), 12 * spread - 8)), 0)
    if fault != "ball":
        x += at_level(tones(span, passes, np.arange(1, build.integers(4, 40))), 10 * spread - 10)
    return x


def _ball_strikes(
    span: Span, orders: Orders, jitter: float, scatter: float, unsteadiness: float
) -> Floats:
    """A ball changes its axis of spin, so its flaw comes and goes and keeps poor time."""
    build = span.build
    lag = build.normal(0.002, 0.005)
    pace = (
        1 - lag + unsteadiness * log_uniform(build, 3e-4, 2.5e-2) * span.wander(5 / span.shaft_hz)
    )
    spins = orders.bsf * np.cumsum(np.diff(span.turns, prepend=span.turns[0]) * pace)
    force = strikes(span, spins, jitter=jitter / 2, scatter=scatter)
    force += build.uniform(0.4, 1) * strikes(span, spins + 0.5, jitter=jitter / 2, scatter=scatter)
    presence = np.exp(
        unsteadiness * build.uniform(0, 1) * span.wander(build.uniform(3, 20) / span.shaft_hz)
    )
    present: Floats = (force * presence).astype(np.float32)
    return present


def _cage_rattle(span: Span, cage: Floats) -> Floats:
    """At a break in the cage, elements knock together as they leave the load. A worn one rubs."""
    if span.build.random() < 0.1:
        return load_zone(span, cage) * span.noise()
    return strikes(span, cage, jitter=log_uniform(span.build, 0.002, 0.025), scatter=0.4)


def _elements(orders: Orders) -> float:
    """Not rounded, so that the fixed race is struck at just the order given."""
    return orders.strike_order(orders.fixed_race) / orders.ftf
