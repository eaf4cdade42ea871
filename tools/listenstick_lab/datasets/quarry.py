"""Simulated screens, crushers, mills and compressors at their work."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine.bearing import HEALTHY, Bearing, Orders
from listenstick.machine.catalogue import look_up
from listenstick.machine.estimate import candidates_of
from listenstick.machine.types import MachineType
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.parts import log_uniform
from listenstick.sources.simulator.room import Placed, Room, render_array

# Of each type: its speeds in rpm, its feed's impacts in a second, and some usual bearings.
TYPES = {
    MachineType.SCREEN: ((700, 1200), (20, 3000), ("22316", "22320", "22324", "22330", "NJ2320")),
    MachineType.CRUSHER: ((200, 400), (20, 500), ("23148", "22338", "23140", "22344")),
    MachineType.MILL: ((150, 400), (300, 5000), ("23148", "23236", "22240")),
    MachineType.RECIPROCATING: ((400, 1500), (1, 1), ("22216", "22218", "6312", "NU2214")),
}
_FIRST_MINUTES = 10
_GAIN = 0.0003
_SOUNDS = {"shaft": (-10, 10), "mains": (-25, -5), "whine": (-20, 5), "impacts": (-25, -5)}


def in_turn() -> Iterator[MachineType]:
    """Without end. Half are screens."""
    return cycle([*TYPES, MachineType.SCREEN, MachineType.SCREEN])


def working(machine_type: MachineType, rng: np.random.Generator) -> tuple[Scene, str]:
    """A sound machine at its work, and its bearing's number."""
    rpms, feeds_per_s, numbers = TYPES[machine_type]
    number, exciter = str(rng.choice(numbers)), machine_type.has_exciter
    sounds = {name: rng.uniform(*levels_db) for name, levels_db in _SOUNDS.items()}
    if exciter and rng.random() < 0.6:
        sounds["second_shaft"] = sounds["shaft"] + rng.uniform(-6, 0)
    scene = Scene(
        rpm=rng.uniform(*rpms),
        orders=_inside(number, rng),
        sounds=sounds,
        exciter_db=rng.uniform(0, 35) if exciter else None,
        machine_type=machine_type,
        work_db=rng.uniform(8, 25),
        feed_per_s=log_uniform(rng, *feeds_per_s),
        # An exciter's clearance is large, and its rollers skid outside the load.
        slip=rng.uniform(0, 0.03) if exciter else rng.normal(0.003, 0.005),
        wander=log_uniform(rng, 1e-4, 3e-3),
        tilt_db=rng.uniform(-5, 0),
        ripple_db=rng.uniform(1, 6),
        direct_db=rng.uniform(3, 15) if rng.random() < 0.6 else None,
        build=int(rng.integers(2**31)),
    )
    return scene, number


def deck_alone(rpm: float, per_s: float, *, build: int) -> Scene:
    """A screen's stones, with next to no other sound."""
    return Scene(
        rpm,
        look_up(TYPES[MachineType.SCREEN][2][0]).orders,
        sounds={},
        machine_type=MachineType.SCREEN,
        work_db=60,
        feed_per_s=per_s,
        build=build,
    )


def with_fault(scene: Scene, fault: str, under_db: float) -> Scene:
    """So far under the sound of its work."""
    assert scene.work_db is not None
    return scene if fault == HEALTHY else replace(scene, faults={fault: scene.work_db - under_db})


def shift(scene: Scene, minutes: int, rng: np.random.Generator) -> Iterator[Scene]:
    """Minute by minute. It starts empty, and is then fed, flooded and emptied in spells."""
    assert scene.work_db is not None
    scene = replace(scene, gain=_GAIN, exciter_db=(scene.exciter_db or 0) + 10)
    now, ends = replace(scene, work_db=None), _FIRST_MINUTES
    for minute in range(minutes):
        if minute == ends and now.work_db is not None and rng.random() < 0.5:
            now, ends = replace(scene, work_db=None), minute + int(rng.integers(2, 15))
        elif minute == ends:
            more_db = 7.0 if rng.random() < 0.15 else rng.uniform(-3, 3)
            now = replace(
                scene,
                work_db=(scene.work_db or 0) + more_db,
                feed_per_s=scene.feed_per_s * 10 ** (more_db / 10),
                rpm=scene.rpm * (0.995 - more_db / 2000),  # its motor slips more
                slip=scene.slip + rng.uniform(-0.002, 0.002),
            )
            ends += int(rng.integers(10, 50))
        yield now


def beside_array(scene: Scene, *, deck_deg: float, seconds: float) -> Floats:
    """The exciter half a metre from an array, at 0 degrees, and the wide deck two metres away.

    The scene's levels are those at the array, by the direct paths.
    """
    assert scene.work_db is not None
    work_db, scene = scene.work_db, replace(scene, gain=_GAIN, direct_db=None)
    sources = [Placed(render(replace(scene, work_db=None), seconds=seconds) * 0.5, 0, 20, 0.5)]
    # Each third of the deck, far over the simulator's own noise.
    deck = replace(scene, faults={}, sounds={}, exciter_db=None, feed_per_s=scene.feed_per_s / 3)
    deck = replace(deck, work_db=work_db + 40, gain=_GAIN / 100 / 3**0.5)
    for part, off_deg in enumerate((-20, 0, 20)):
        stones = render(deck, seconds=seconds, seed=part)
        sources.append(Placed(stones * 2, deck_deg + off_deg, 20, 2.0))
    return render_array(sources, Room(critical_m=4.0, build=scene.build))  # as under a high roof


def _inside(number: str, rng: np.random.Generator) -> Orders:
    """One that some maker may have put into a bearing of this number."""
    entry = look_up(number)
    bearing = Bearing(orders=entry.orders, estimate=entry.estimate)
    races = [each for each in candidates_of(bearing) if each.fault == "outer"]
    odds = np.exp([-each.cost for each in races])
    race = races[rng.choice(len(races), p=odds / odds.sum())]
    return race.fitted(race.order * (1 + 0.7 * race.deviation * rng.normal()))
