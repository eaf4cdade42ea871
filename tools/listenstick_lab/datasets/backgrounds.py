"""One healthy, simulated machine through a day of loads and stops, among real backgrounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import soxr

from listenstick.arrays import Floats
from listenstick.sources.simulator import Scene, render
from listenstick_lab.datasets.neighbours import RATE_HZ, machine
from listenstick_lab.datasets.trials import Trial

RPM = 1800
MINUTE_S = 60

_FIRST_MINUTES = 10  # quiet ones, as after commissioning
_RMS = 0.02  # of the simulator's machines
_HALL_DB = -25.0
_LOADS_DB = (-4.0, 0.0, 0.0, 4.0, 9.0)


@dataclass(frozen=True)
class Minute:
    """Decibels are over the machine at its first load."""

    number: int
    scene: Scene
    load_db: float | None  # None while it is stopped
    background: Trial | None
    background_db: float

    def sound(self) -> Floats:
        rng, size = np.random.default_rng([5, self.number]), MINUTE_S * RATE_HZ
        x = rng.normal(0, _RMS * 10 ** (_HALL_DB / 20), size)
        if self.load_db is not None:
            own = render(self.scene, seconds=MINUTE_S, rate_hz=RATE_HZ, seed=self.number)
            x += own * 10 ** (self.load_db / 20)
        if self.background:
            noise = _noise(self.background)
            looped = np.resize(np.roll(noise, rng.integers(noise.size)), size)
            x += looped * _RMS * 10 ** (self.background_db / 20)
        return x.astype(np.float32)


def minutes(count: int, backgrounds: Sequence[Trial], *, seed: int) -> Iterator[Minute]:
    """A load lasts 20 minutes to 3 hours, and a background or a lull up to 40 minutes."""
    rng = np.random.default_rng([4, seed])
    sounds = {"shaft": 0.0, "knocks": -10.0, "mains": -10.0, "whine": -5.0}
    usual = replace(machine(seed), rpm=0.985 * RPM, sounds=sounds, wander=0.0002, direct_db=None)
    now, load_ends, background_ends = Minute(0, usual, 0.0, None, 0.0), 30, _FIRST_MINUTES
    for number in range(count):
        if number == load_ends:
            load_db, load_ends = float(rng.choice(_LOADS_DB)), number + int(rng.integers(20, 180))
            scene = replace(
                usual,
                rpm=usual.rpm * (1 - load_db / 1000),  # a motor slips more under load
                sounds={name: db + rng.uniform(-2, 2) for name, db in sounds.items()},
                tilt_db=usual.tilt_db + rng.uniform(-0.5, 0.5),
            )
            now = replace(now, scene=scene, load_db=load_db if rng.random() > 0.15 else None)
        if number == background_ends:
            background_ends += int(rng.integers(1, 40))
            lull = now.background and rng.random() < 0.7
            background = None if lull else backgrounds[int(rng.integers(len(backgrounds)))]
            now = replace(now, background=background, background_db=rng.uniform(-6, 12))
        yield replace(now, number=number)


@lru_cache(maxsize=1)
def _noise(trial: Trial) -> Floats:
    x, rate_hz = trial.sound()
    noise: Floats = soxr.resample(x, rate_hz, RATE_HZ) / x.std()
    return noise
