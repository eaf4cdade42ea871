"""What a bearing sounds like, sound and damaged."""

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine.bearing import Orders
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


def cage_turns(take: Take, orders: Orders, slip: float, unsteadiness: float) -> Floats:
    """The cage's angle. It runs `slip` (a share) slower than in theory, and not quite evenly."""
    unevenness = unsteadiness * log_uniform(take.build, 1e-4, 3e-3) * take.wander(8 / take.shaft_hz)
    steps = np.diff(take.turns, prepend=take.turns[0]) * (1 - slip + unevenness)
    angle: Floats = orders.ftf * np.cumsum(steps) + take.chance.random()
    return angle


def load_zone(take: Take, turns: Floats) -> Floats:
    """The load on a flaw that passes through the loaded arc once in each of `turns`."""
    clearance = take.build.uniform(-1.3, 0.8)  # negative: preloaded, so never unloaded
    lobes = cosine(turns + take.build.random())
    if take.build.random() < 0.35:  # an oval seat or a cocked ring pinches in two places
        lobes = np.float32(take.build.uniform(0.1, 0.5)) * lobes + cosine(
            2 * turns + take.build.random()
        )
    load: Floats = np.maximum(lobes - np.float32(clearance), 0) ** 1.5
    return load


def waviness(take: Take, orders: Orders, cage: Floats) -> Floats:
    """No race is quite round. That makes tones at multiples of its rate, but no impacts."""
    elements = orders.bpfo / orders.ftf
    total = np.zeros(cage.size, np.float32)
    for passes in (elements * cage, elements * (take.turns - cage)):
        multiples = 1 + take.build.permutation(50)[: take.build.integers(2, 40)]
        swell = 1 + at_level(tones(take, take.turns, [1, 2, 3]), take.build.uniform(-25, 0))
        total += at_level(tones(take, passes, multiples) * swell, take.build.normal(0, 5))
    return total


def rolling(take: Take, orders: Orders, cage: Floats) -> Floats:
    """A sound bearing is louder whenever an element is under the load, the largest one most."""
    passing = pulsing(take, orders.bpfo / orders.ftf * cage, log_uniform(take.build, 0.3, 2))
    largest = ringing(take, load_zone(take, cage) * take.noise())
    return at_level(passing, 0) + at_level(largest, take.build.uniform(-12, 0))


def fault_sound(
    take: Take, fault: str, orders: Orders, cage: Floats, *, screen: bool, unsteadiness: float
) -> Floats:
    """One fault, at any level. On a `screen` the load turns with the shaft."""
    build = take.build
    elements = orders.bpfo / orders.ftf
    jitter, scatter = log_uniform(build, 0.002, 0.04), build.uniform(0.05, 0.6)
    jitter, scatter = unsteadiness * jitter, unsteadiness**0.5 * scatter
    if fault == "cage":
        return ringing(take, _cage_rattle(take, cage))
    if fault == "ball":
        force = _ball_strikes(take, orders, jitter, scatter, unsteadiness)
        if build.random() < 0.45:
            # A rough ball rubs and crackles all the way through the load. If its flaw is mostly
            # off the track, that is all there is to hear.
            crackle = take.noise() ** int(build.choice([1, 1, 3, 5]))
            force = at_level(force, 0) + at_level(crackle, build.uniform(-5, 20))
        force *= load_zone(take, take.turns - cage if screen else cage)
    else:
        passes = elements * (cage if fault == "outer" else take.turns - cage)
        force = strikes(take, passes, jitter=jitter, scatter=scatter)
        if (fault == "outer") == screen:
            force *= load_zone(take, take.turns)
        else:  # unbalance adds a little load that turns
            force *= 1 + np.float32(build.uniform(0, 0.8) ** 2) * cosine(take.turns)
        force *= 1 + np.float32(build.uniform(0, 0.7) ** 2) * cosine(cage)  # unequal elements
    if build.random() < 0.35:  # a spall that has spread: a burst of roughness, not one click
        strike_s = 1 / (orders.strike_order(fault) * take.shaft_hz)
        length = max(3, round(build.uniform(0.1, 0.9) * strike_s * take.rate_hz))
        force = convolved(force, np.hanning(length)) * take.noise()
    return ringing(take, force)


def _ball_strikes(
    take: Take, orders: Orders, jitter: float, scatter: float, unsteadiness: float
) -> Floats:
    """A ball changes its axis of spin, so its flaw comes and goes and keeps poor time."""
    build = take.build
    lag = build.normal(0.002, 0.005)
    pace = (
        1 - lag + unsteadiness * log_uniform(build, 3e-4, 2.5e-2) * take.wander(5 / take.shaft_hz)
    )
    spins = orders.bsf * np.cumsum(np.diff(take.turns, prepend=take.turns[0]) * pace)
    force = strikes(take, spins, jitter=jitter / 2, scatter=scatter)
    force += build.uniform(0.4, 1) * strikes(take, spins + 0.5, jitter=jitter / 2, scatter=scatter)
    presence = np.exp(
        unsteadiness * build.uniform(0, 1) * take.wander(build.uniform(3, 20) / take.shaft_hz)
    )
    present: Floats = (force * presence).astype(np.float32)
    return present


def _cage_rattle(take: Take, cage: Floats) -> Floats:
    """At a break in the cage, elements knock together as they leave the load. A worn one rubs."""
    if take.build.random() < 0.1:
        return load_zone(take, cage) * take.noise()
    return strikes(take, cage, jitter=log_uniform(take.build, 0.002, 0.025), scatter=0.4)
