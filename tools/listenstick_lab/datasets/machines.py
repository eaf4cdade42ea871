"""Simulated machines with a drive train, sound and with each condition."""

import math
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from listenstick.config import BearingConfig
from listenstick.config.train import BeltConfig, GearConfig, MotorConfig
from listenstick.machine.bearing import FAULTS
from listenstick.results import MachineCondition
from listenstick.sources.simulator import Scene
from listenstick.sources.simulator.train import Part
from listenstick_lab.datasets.scenes import random_orders

DRIVES = ("motor", "gears", "belt")


@dataclass(frozen=True)
class Machine:
    scene: Scene
    told: BearingConfig  # as its owner would describe it, errors and all


def machine(drive: str, number: int) -> Machine:
    """A sound one: a motor on an inverter, or either shaft of a pair of gears or a belt drive."""
    rng = np.random.default_rng([4, DRIVES.index(drive), number])
    poles = int(rng.choice([2, 4, 4, 6]))
    rpm = 6000 / poles * rng.uniform(0.96, 0.995)
    levels_db = rng.uniform([-10, -18, -18], [5, -6, -3]).tolist()
    sounds = dict(zip(("shaft", "knocks", "mains"), levels_db, strict=True))
    driven, ratio, told = bool(number % 2), 1.0, BearingConfig()
    if drive == "motor":
        rpm *= rng.uniform(0.6, 1)
        field = poles / 2 * rng.uniform(1.005, 1.04)
        parts = [Part("magnetic", rng.uniform(-10, 5), field)]
        told = BearingConfig(motor=MotorConfig(poles=poles))
    elif drive == "gears":
        teeth = int(rng.integers(15, 35))
        mate = round(teeth * rng.uniform(1.2, 3))
        ratio = teeth / mate if driven else 1.0
        other = 1 / ratio if driven else teeth / mate
        parts = [
            Part("hum", rng.uniform(-15, 0), other),
            Part("hum", rng.uniform(-5, 12), teeth / ratio, swells_at=(1.0, other)),
        ]
        told = BearingConfig(gears=(GearConfig(teeth=(teeth, mate)),))
    else:
        small = rng.uniform(80, 200)
        large = small * rng.uniform(1.1, 2.5)
        length = (small + large) * (math.pi / 2 + rng.uniform(1.5, 4))
        ratio_heard = small / large * rng.uniform(0.985, 1)
        ratio = ratio_heard if driven else 1.0
        lap = math.pi * small / length * rng.uniform(0.97, 1.02)
        parts = [
            Part("hum", rng.uniform(-15, 0), 1 / ratio if driven else ratio_heard),
            Part("belt", rng.uniform(-12, 0), lap / ratio),
        ]
        told = BearingConfig(belts=(BeltConfig(pulleys_mm=(small, large), length_mm=length),))
    orders = random_orders(rng)
    scene = Scene(
        rpm * ratio,
        orders,
        sounds=sounds,
        parts=tuple(parts),
        gain=0.01,
        build=int(rng.integers(2**31)),
    )
    facts = {
        "rpm": rpm * rng.uniform(0.98, 1.02),
        "orders": tuple(vars(orders).values()),
        "shaft": "driven" if driven and drive != "motor" else None,
    }
    return Machine(scene, structs.replace(told, **facts))


def with_condition(sound: Machine, condition: MachineCondition, number: int) -> Machine:
    """Knocks are 0 to 10 dB over the background. What grows does so by 4 to 16 times."""
    rng, scene = np.random.default_rng([5, number]), sound.scene
    level_db, grown_db = rng.uniform(0, 10), rng.uniform(12, 24)
    if condition is MachineCondition.LOOSENESS:
        return replace(sound, scene=replace(scene, sounds=scene.sounds | {"looseness": level_db}))
    if condition is MachineCondition.GEAR_TOOTH:
        part = Part("tooth", level_db, scene.parts[0].order if number % 4 < 2 else 1.0)
    elif condition is MachineCondition.BELT_SLAP:
        part = Part("slap", level_db, scene.parts[1].order)
    elif condition is MachineCondition.FRICTION:
        part = Part("friction", grown_db - 2)
    else:  # over all the shaft's tones together
        order = 1.0 if condition is MachineCondition.IMBALANCE else 2.0
        part = Part("tone", scene.sounds["shaft"] + grown_db, order)
    return replace(sound, scene=replace(scene, parts=(*scene.parts, part)))


def with_fault(sound: Machine, number: int) -> Machine:
    level_db = np.random.default_rng([6, number]).uniform(0, 8)
    return replace(sound, scene=replace(sound.scene, faults={FAULTS[number % 4]: level_db}))
