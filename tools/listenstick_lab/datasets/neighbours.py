"""Simulated machines beside others, as an array hears them in a room."""

from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, plant, render
from listenstick.sources.simulator.parts import Span, at_level
from listenstick.sources.simulator.room import Placed, Room, render_array

RATE_HZ = 16_000
DESIGNATION = "6205"
AZIMUTH_DEG = 90.0  # of the machine

_SOUNDS = ("shaft", "knocks", "gears", "mains", "inverter", "whine", "neighbour")
_MACHINE_DBFS = -40.0  # at one metre


@dataclass(frozen=True)
class Neighbour:
    sound: str  # "roar", or one of the simulator's
    db: float  # over the machine at the array, with the echoes
    azimuth_deg: float
    distance_m: float = 1.5
    build: int = 0


def machine(build: int) -> Scene:
    """A healthy one, drawn at random."""
    rng = np.random.default_rng(build)
    return Scene(
        rng.uniform(600, 3000),
        look_up(DESIGNATION).orders,
        sounds={name: rng.uniform(-15, 5) for name in _SOUNDS if rng.random() < 0.5},
        blades=int(rng.choice([0, 0, 5, 7])),
        blades_db=rng.uniform(-10, 5),
        gusts_db=rng.uniform(0, 2),
        tilt_db=rng.uniform(-6, 0),
        direct_db=rng.choice(np.array([None, 0, 8])),
        wander=0.001,
        build=build,
    )


def heard(
    scene: Scene, neighbours: list[Neighbour], *, seconds: float, seed: int, gain_db: float = 0
) -> Floats:
    """Four channels, with the machine half a metre away."""
    room = Room(build=scene.build)

    def received_db(distance_m: float) -> float:
        return float(10 * np.log10(distance_m**-2 + room.critical_m**-2))

    own = render(scene, seconds=seconds, rate_hz=RATE_HZ, seed=seed)
    sources = [Placed(at_level(own, _MACHINE_DBFS + gain_db), AZIMUTH_DEG)]
    time_s = np.arange(own.size) / RATE_HZ
    for each in neighbours:
        chance = np.random.default_rng([each.build, seed])
        span = Span(RATE_HZ, time_s, 25 * time_s, np.random.default_rng(each.build), chance)
        if each.sound == "roar":
            fan = Scene(1450, scene.orders, sounds={}, blades=6, build=1000 + each.build)
            sound = render(fan, seconds=seconds, rate_hz=RATE_HZ, seed=seed)
        else:
            sound = plant.SOUNDS[each.sound](span)
        level_db = _MACHINE_DBFS + each.db + received_db(0.5) - received_db(each.distance_m)
        sources.append(Placed(at_level(sound, level_db), each.azimuth_deg, 15, each.distance_m))
    return render_array(sources, room, rate_hz=RATE_HZ, seed=seed)
