"""The recordings and simulated machines that the accuracy page is measured on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from msgspec import structs

from listenstick.arrays import Floats
from listenstick.config import BearingConfig
from listenstick.machine.bearing import FAULTS, HEALTHY, Orders, orders_from_geometry
from listenstick.machine.catalogue import look_up
from listenstick.machine.types import MachineType
from listenstick.sources.files import expand, open_recording
from listenstick.sources.manifest import Row
from listenstick.sources.simulator import Scene, render
from listenstick_lab.bearing_rules import Published
from listenstick_lab.datasets import quarry
from listenstick_lab.datasets.recordings import row_config

Sound = Callable[[], tuple[Floats, float]]  # gives one channel and its rate, when called

RATE_HZ = 16000
BALL_6203, BALL_6205 = look_up("6203").orders, look_up("6205").orders
# A 6309 as in NTN's table of bearing frequencies, and a 6312 midway between its 6311 and 6313.
_MOTOR_BEARINGS = orders_from_geometry(8, 17.45, 73.99), orders_from_geometry(8, 22.21, 95.74)
_MOST_SLIP = 0.012
_NOISE_RPMS = (900, 1200, 1500, 1800)
_NOISE_BAND_HZ = (1000, 5500)  # where bearings ring, and all the recordings have sound


@dataclass(frozen=True)
class Trial:
    row: Row  # the label
    told: BearingConfig  # what the diagnosis is given
    made: Sound | None = None  # in place of the row's file

    def sound(self) -> tuple[Floats, float]:
        if self.made:
            return self.made()
        file = open_recording(self.row.file, rate_hz=self.row.rate_hz, channel=self.row.channel)
        return np.concatenate([block.samples[0] for block in file.blocks()]), file.rate_hz

    def telling(self, **facts: Any) -> "Trial":
        return replace(self, told=structs.replace(self.told, **facts))


def recorded(rows: list[Row]) -> list[Trial]:
    return [Trial(row, row_config(row)) for row in rows]


def machine_noise(data: Path) -> list[Trial]:
    """Normally running machines, each taken for a 6205 at four speeds."""
    files = _files(data / "machine-noise")
    return recorded([_row(rpm, file=file, channel="0") for file in files for rpm in _NOISE_RPMS])


def everyday(data: Path) -> list[Trial]:
    """Sounds that are no machine, each taken for a 6205 at one of four speeds."""
    pairs = zip(_files(data / "everyday"), cycle(_NOISE_RPMS))
    return recorded([_row(rpm, file=file, channel="0") for file, rpm in pairs])


def plain_noise(count: int) -> list[Trial]:
    """White and pink by turns."""
    rows = [_row(600 + 2400 * n / count) for n in range(count)]
    return [Trial(row, row_config(row), partial(_noise, n)) for n, row in enumerate(rows)]


def drowned(trials: list[Trial], noises: list[Trial], level_db: float) -> list[Trial]:
    """Each recording under some machine's noise, `level_db` louder where bearings ring."""
    others = noises[:: len(_NOISE_RPMS)]
    return [
        replace(trial, made=partial(mixed, trial.sound, others[n % len(others)].sound, level_db))
        for n, trial in enumerate(trials)
    ]


def under_stones(trials: list[Trial], per_s: float, level_db: float) -> list[Trial]:
    """Each recording under a simulated deck at its own speed, `level_db` louder."""
    covered = []
    for number, trial in enumerate(trials):
        assert trial.row.rpm
        stones = partial(_render, quarry.deck_alone(trial.row.rpm, per_s, build=number), 12.0)
        covered.append(replace(trial, made=partial(mixed, trial.sound, stones, level_db)))
    return covered


def rattling(
    machine_type: MachineType, faults: Sequence[str], *, under_db: float, seed: int, **traits: Any
) -> list[Trial]:
    """Another machine for each of `faults`."""
    trials = []
    for number, fault in enumerate(faults):
        rng = np.random.default_rng([6, seed, number, len(machine_type)])
        scene, designation = quarry.working(machine_type, rng)
        scene = quarry.with_fault(replace(scene, **traits), fault, under_db)
        trials.append(at_work(scene, designation, round(scene.rpm * rng.uniform(0.98, 1.02))))
    return trials


def at_work(scene: Scene, designation: str, stated_rpm: float, *, take: int = 0) -> Trial:
    """Half a minute of a machine that rattles, told its type and its bearing's number."""
    label, orders = "+".join(scene.faults) or HEALTHY, look_up(designation).orders
    row = _row(stated_rpm, label, orders, bearing=designation, machine_type=scene.machine_type)
    return Trial(row, row_config(row), partial(_render, scene, 30.0, take))


def pumps(count: int, *, rollers: bool, faulty: bool, seed: int = 0) -> list[Trial]:
    """Motor-driven pumps whose vane pass and mains hum lie among the bearing's lines.

    Their vanes are declared.
    """
    trials = []
    for number in range(count):
        rng = np.random.default_rng([seed, number, rollers])
        rpm = float(rng.choice([1000, 1200, 1500, 1800, 3000]) * rng.uniform(0.96, 0.995))
        scene = _scene(
            rng,
            rpm,
            _spherical_roller(rng) if rollers else BALL_6203,
            FAULTS[number % 4] if faulty else None,
            sounds={"shaft": rng.uniform(-10, 5), "mains": rng.uniform(-10, 3)},
            blades=3 + number % 3,
            blades_db=rng.uniform(-6, 6),
        )
        trial = _simulated(scene, 10.0, rpm * rng.uniform(0.98, 1.02))
        trials.append(trial.telling(vanes=scene.blades))
    return trials


def motor_bearings(count: int) -> list[Trial]:
    """6309s and 6312s by turns, whose faults lie beside 3, 4 and 5 times the speed."""
    trials = []
    for number in range(count):
        rng = np.random.default_rng([2, number])
        rpm = float(rng.choice([1000, 1200, 1500, 1800, 3000]) * rng.uniform(0.96, 0.995))
        # Where the shaft's own lines are faint, a speed 1% off makes harmonics of the fault's.
        levels_db = rng.uniform([-20, -30, -10], [5, -6, 3]).tolist()
        sounds = dict(zip(("shaft", "knocks", "mains"), levels_db, strict=True))
        slip = _MOST_SLIP * (number // 6) / max((count - 1) // 6, 1)
        orders, fault = _MOTOR_BEARINGS[number % 2], FAULTS[number % 3]
        scene = _scene(rng, rpm, orders, fault, sounds=sounds, slip=slip)
        trials.append(_simulated(scene, 10.0, rpm * rng.uniform(0.98, 1.02)))
    return trials


def motors(bearings: Sequence[Published], faults: Sequence[str | None], seed: int) -> list[Trial]:
    """One for each of `faults`, told only the number of a bearing that is drawn at random.

    A fault of 4 dB or more counts as clear.
    """
    trials = []
    for number, fault in enumerate(faults):
        rng = np.random.default_rng([3 + seed, number, len(bearings)])
        bearing = bearings[int(rng.integers(len(bearings)))]
        assert bearing.orders
        rpm = float(rng.choice([1000, 1200, 1500, 1800, 3000]) * rng.uniform(0.96, 0.995))
        levels_db = rng.uniform([-10, -18, -18], [5, -6, -3]).tolist()
        sounds = dict(zip(("shaft", "knocks", "mains"), levels_db, strict=True))
        scene = _scene(rng, rpm, bearing.orders, fault, sounds=sounds)
        trial = _simulated(scene, 6.0, rpm * rng.uniform(0.97, 1.03))
        row = structs.replace(trial.row, clear=any(db >= 4 for db in scene.faults.values()))
        trials.append(replace(trial, row=row).telling(orders=None, designation=bearing.text))
    return trials


def shafts(
    count: int, *, rpms: tuple[float, float], seconds: float, faulty: bool = True, **traits: Any
) -> list[Trial]:
    """6205s with a race or ball fault, or none. The speed stated is that at the start."""
    trials = []
    for number in range(count):
        rng = np.random.default_rng([1, number])
        fault = FAULTS[number % 3] if faulty else None
        scene = _scene(rng, rng.uniform(*rpms), BALL_6205, fault, **traits)
        trials.append(_simulated(scene, seconds, scene.rpm * (1 - scene.drift_per_s * seconds / 2)))
    return trials


def _scene(
    rng: np.random.Generator, rpm: float, orders: Orders, fault: str | None, **traits: Any
) -> Scene:
    level_db, build = rng.uniform(0, 8), int(rng.integers(2**31))
    return Scene(rpm, orders, {fault: level_db} if fault else {}, build=build, **traits)


def _spherical_roller(rng: np.random.Generator) -> Orders:
    elements = int(rng.integers(15, 24))
    ratio = float(np.sin(np.pi * rng.uniform(0.75, 0.88) / elements))
    return orders_from_geometry(elements, ratio, 1, rng.uniform(8, 14))


def _simulated(scene: Scene, seconds: float, stated_rpm: float) -> Trial:
    row = _row(stated_rpm, "+".join(scene.faults) or HEALTHY, scene.orders)
    return Trial(row, row_config(row), partial(_render, scene, seconds))


def _row(rpm: float, label: str = HEALTHY, orders: Orders = BALL_6205, **facts: Any) -> Row:
    facts.setdefault("file", Path("simulated"))
    return Row(label=label, rpm=float(rpm), orders=orders, **facts)


def _files(folder: Path) -> list[Path]:
    return sorted(expand([str(folder)]))


def _render(scene: Scene, seconds: float, take: int = 0) -> tuple[Floats, float]:
    return render(scene, seconds=seconds, rate_hz=RATE_HZ, seed=take), RATE_HZ


def _noise(seed: int) -> tuple[Floats, float]:
    x = np.random.default_rng(seed).standard_normal(RATE_HZ * (2 + seed % 5))
    if seed % 2:
        x = np.fft.irfft(np.fft.rfft(x) / np.sqrt(np.arange(1, x.size // 2 + 2)))
    return x, RATE_HZ


def mixed(sound: Sound, other: Sound, level_db: float) -> tuple[Floats, float]:
    (x, rate_hz), (noise, noise_hz) = sound(), other()
    noise = soxr.resample(noise, noise_hz, rate_hz)[: x.size]
    x = x[: noise.size]  # noise that repeats would be a harmonic family
    hertz = np.fft.rfftfreq(x.size, 1 / rate_hz)
    band = (hertz > _NOISE_BAND_HZ[0]) & (hertz < _NOISE_BAND_HZ[1])
    wanted, unwanted = (np.linalg.norm(np.fft.rfft(each)[band]) for each in (x, noise))
    return x + noise * (10 ** (level_db / 20) * wanted / unwanted), rate_hz
