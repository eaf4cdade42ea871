"""Random machines for training and testing, with the facts that their owners would give."""

import itertools
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from listenstick.arrays import Floats
from listenstick.diagnosis.measure.windows import window_seconds
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.screening import screen
from listenstick.errors import InputError
from listenstick.machine.bearing import FAULTS, HEALTHY, Bearing, Orders, orders_from_geometry
from listenstick.machine.types import MachineType
from listenstick.sources.manifest import Row, write_manifest
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.parts import log_uniform
from listenstick_lab.datasets import quarry
from listenstick_lab.parallel import each

# For each sound of the plant: how often it is there, and its range of levels in dB.
_SOUNDS = {
    "shaft": (0.85, -22, 10),
    "knocks": (0.6, -24, 6),
    "looseness": (0.06, -8, 14),
    "gears": (0.25, -15, 10),
    "mains": (0.4, -22, 3),
    "inverter": (0.2, -22, 0),
    "whine": (0.6, -15, 12),
    "neighbour": (0.35, -22, 3),
    "impacts": (0.4, -15, 10),
    "speech": (0.12, -10, 10),
}
# A sound bearing ticks faintly at its own rates. Faults begin above that.
_WHISPER_DB = (-19.0, -12.0)
_BLADES = (2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 9, 11)
_BESIDE = 0.03
_FAULT_DB = (-10.0, 18.0)
_WORK_DB, _UNDER_WORK_DB = (0.0, 25.0), (-3.0, 22.0)
_EMPTY = 0.2  # the share of fed machines that have no feed


@dataclass(frozen=True)
class Case:
    scene: Scene
    faults: tuple[str, ...]  # the label; strongest first
    stated_rpm: float
    seconds: float
    rate_hz: int

    def samples(self) -> Floats:
        return render(self.scene, seconds=self.seconds, rate_hz=self.rate_hz)

    def bearing(self) -> Bearing:
        scene = self.scene
        return Bearing(rpm=self.stated_rpm, orders=scene.orders, machine_type=scene.machine_type)


def random_case(seed: int, number: int, machine_type: MachineType = MachineType.ROTATING) -> Case:
    """The same machine for the same arguments."""
    case = _rotating_case(seed, number)
    if not machine_type.rattles:
        return case
    rng = np.random.default_rng([seed, number, 1])
    usual, (scene, _) = case.scene, quarry.working(machine_type, rng)
    scene = replace(scene, work_db=(work_db := rng.uniform(*_WORK_DB)))
    levels = dict(usual.faults)
    if machine_type.fed and rng.random() < _EMPTY:
        scene = replace(scene, work_db=None)
    elif case.faults:
        first_db = max(work_db - rng.uniform(*_UNDER_WORK_DB), _FAULT_DB[0])
        levels |= {
            fault: levels[fault] - levels[case.faults[0]] + first_db for fault in case.faults
        }
    scene = replace(
        scene,
        faults=levels,
        sounds=usual.sounds | scene.sounds,
        waviness_db=usual.waviness_db,
        rolling_db=usual.rolling_db,
        unsteadiness=usual.unsteadiness,
    )
    stated_rpm = round(scene.rpm * case.stated_rpm / usual.rpm, 1)
    seconds = float(np.clip(case.seconds * usual.rpm / scene.rpm, 8, 40))
    scene = replace(scene, orders=_rounded(scene.orders))
    return Case(scene, case.faults, stated_rpm, round(seconds, 2), case.rate_hz)


def _rotating_case(seed: int, number: int) -> Case:
    rng = np.random.default_rng([seed, number])

    def sometimes(share: float, low: float, high: float) -> float | None:
        return rng.uniform(low, high) if rng.random() < share else None

    count = rng.choice([0, 1, 2, 3], p=[0.42, 0.47, 0.09, 0.02])
    faults = [str(f) for f in rng.choice(FAULTS, count, replace=False, p=[0.3, 0.3, 0.27, 0.13])]
    level_db = _FAULT_DB[0] + (_FAULT_DB[1] - _FAULT_DB[0]) * rng.random() ** 1.5
    levels = {
        fault: max(level_db - place * rng.uniform(0, 6), _FAULT_DB[0])
        for place, fault in enumerate(faults)
    }
    if (whisper_db := sometimes(0.6, *_WHISPER_DB)) is not None:
        for fault in ("inner", "outer", "cage"):
            levels.setdefault(fault, whisper_db - rng.exponential(3))

    rpm = log_uniform(rng, 500, 3600) if rng.random() < 0.93 else log_uniform(rng, 150, 6000)
    if rng.random() < 0.25:  # an induction motor, a little under its synchronous speed
        rpm = rng.choice([1000, 1200, 1500, 1800, 3000, 3600]) * rng.uniform(0.955, 0.998)
    error = rng.normal(0, 0.012) if rng.random() < 0.6 else rng.uniform(-0.12, 0.12)
    turns = rng.choice([log_uniform(rng, 18, 80), log_uniform(rng, 80, 500)], p=[0.25, 0.75])
    seconds = float(np.clip(turns * 60 / rpm, 1, 30))
    if rng.random() < 0.04:
        seconds = rng.uniform(30, 50)
    elif rpm > 1100 and rng.random() < 0.2:  # a data logger's snapshot
        seconds = 1.0
    slip = float(np.clip(rng.normal(0.002, 0.006), -0.015, 0.02))
    if rng.random() < 0.2:  # a thrust load opens the contact angle, and tables are rounded
        slip = rng.uniform(-0.022, 0.02)
    if faults == ["ball"] or faults == ["cage"]:  # either can drag the whole cage
        slip += sometimes(0.25, 0, 0.1) or 0.0
    blades_db = sometimes(0.35, -18, 8)
    orders = random_orders(rng)
    # Vane pass on a defect frequency is for the matcher to report. No classifier can tell them
    # apart, and one that tried would learn to doubt the true fault.
    strikes = np.array([orders.strike_order(fault) for fault in FAULTS]) * (1 - slip)
    counts = [n for n in _BLADES if np.abs(n / strikes - 1).min() > _BESIDE]
    scene = Scene(
        rpm=float(rpm),
        orders=orders,
        faults=levels,
        sounds={
            name: level
            for name, chance in _SOUNDS.items()
            if (level := sometimes(*chance)) is not None
        },
        blades=0 if blades_db is None else int(rng.choice(counts)),
        blades_db=blades_db or 0.0,
        waviness_db=sometimes(0.5, -15, 10),
        rolling_db=sometimes(0.45, -18, -9),
        exciter_db=sometimes(0.08, 10, 35),
        slip=slip,
        unsteadiness=sometimes(0.3, 0, 0.3) or 1.0,
        spread=(sometimes(0.25, 0.2, 1) or 0.0) if faults and level_db > 0 else 0.0,
        drift_per_s=(sometimes(0.15, -1, 1) or 0.0) * min(0.02, 0.05 / seconds),
        wander=log_uniform(rng, 1e-5, 2e-3),
        gusts_db=sometimes(0.3, 0, 3) or 0.0,
        tilt_db=rng.uniform(-8, 2),
        ripple_db=rng.uniform(1, 8),
        direct_db=sometimes(0.4, -3, 12),
        build=int(rng.integers(2**31)),
    )
    rate_hz = 12000 if rng.random() < 0.15 else 16000
    return Case(scene, tuple(faults), round(scene.rpm * (1 + error), 1), round(seconds, 2), rate_hz)


def random_orders(rng: np.random.Generator) -> Orders:
    """Ball and roller bearings, one in three with its lines close beside shaft harmonics."""
    if rng.random() < 0.17:  # a motor's eight-ball 62xx or 63xx, at about 3, 4 and 5 a turn
        return _rounded(orders_from_geometry(8, rng.uniform(0.215, 0.255), 1.0))
    awkward = rng.random() < 0.2
    while True:
        rollers = rng.random() < 0.35
        elements = int(rng.integers(11, 27) if rollers else rng.integers(7, 14))
        # The elements cover this share of the pitch circle.
        fill = rng.uniform(0.65, 0.92) if rollers else rng.uniform(0.48, 0.72)
        angle_deg = rng.uniform(0, 40) if rng.random() < 0.3 else 0.0
        orders = orders_from_geometry(elements, np.sin(np.pi * fill / elements), 1.0, angle_deg)
        if not awkward or abs(orders.bpfo - round(orders.bpfo)) < 0.1:
            return _rounded(orders)


def _rounded(orders: Orders) -> Orders:
    return Orders(*(round(float(order), 4) for order in vars(orders).values()))


def machine_types(count: int, rattling: float) -> list[MachineType]:
    first = round(count * (1 - rattling))
    return [MachineType.ROTATING] * first + [*itertools.islice(quarry.in_turn(), count - first)]


def write_recordings(
    folder: Path, *, count: int, seed: int, jobs: int | None, rattling: float = 0.0
) -> Path:
    """Of which the last share are `rattling` machines. Returns the manifest's path."""
    types = machine_types(count, rattling)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; give a new folder, so that nothing is lost")
        write = partial(_write_numbered, folder, seed)
        rows = each(write, list(enumerate(types)), doing="Simulating", jobs=jobs)
    except (OSError, soundfile.LibsndfileError) as error:
        raise InputError(f"{folder}: cannot be written ({error}); give another folder") from error
    write_manifest(folder / "manifest.csv", rows)
    return folder / "manifest.csv"


def _write_numbered(folder: Path, seed: int, numbered: tuple[int, MachineType]) -> Row:
    return write_recording(folder, seed, *numbered)


def write_recording(
    folder: Path, seed: int, number: int, machine_type: MachineType = MachineType.ROTATING
) -> Row:
    """One machine in a thousand buzzes as dropped buffers do. `train` would refuse it."""
    for attempt in itertools.count():
        case = random_case(seed, number + (attempt << 32), machine_type)
        samples, bearing = case.samples(), case.bearing()
        first = samples[None, : round(window_seconds([bearing], Settings()) * case.rate_hz)]
        if not screen(first, case.rate_hz).fault:
            break
    label = "+".join(case.faults) or HEALTHY
    file = folder / f"{number:05}-{label}.wav"
    # Under a screen's exciter, 16 bits would lose the fault.
    soundfile.write(file, samples, case.rate_hz, "PCM_24")
    return Row(
        file=file,
        label=label,
        rpm=case.stated_rpm,
        orders=case.scene.orders,
        unit=f"simulated-{seed}-{number}",
        rig="simulated",
        machine_type=machine_type,
    )
