"""The speed and memory of listening with arrays, in a simulated room."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from listenstick.api import combined
from listenstick.arrays import Floats
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.model import load_model
from listenstick.machine.catalogue import look_up
from listenstick.results import Verdict
from listenstick.sources.blocks import Block
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.room import Placed, Room, render_array
from listenstick.stream import analyser_for
from listenstick_lab.experiments.bench import RATE_HZ, Measurement, memory_mb, ratio
from listenstick_lab.experiments.bench.peer import Task, paces

if TYPE_CHECKING:  # or the lab's imports would count in the memory that is measured
    from listenstick_lab.experiments.study import Study

_SCENE_S, _TIMED_S = 16, 64
_ARRAYS = (
    ArrayConfig(name="left", type="respeaker", position_m=(0, 0, 0)),
    ArrayConfig(name="right", type="respeaker", position_m=(0.5, 0, 0)),
)
# Two shafts with two bearings each, and where they lie from each array. The first is faulty.
_RPMS = (1800, 1800, 900, 900)
_AZIMUTHS_DEG = ((90, 135), (20, 60), (200, 190), (290, 240))


def run(study: "Study") -> Iterator[Measurement]:
    """It needs four channels, so it makes its own sound."""
    scenes = room_scenes()
    tasks = [
        Task(name, partial(_listen, config, scenes), _TIMED_S, at_least)
        for name, config, at_least in (
            ("1 array, 1 bearing", _config(1, 1, aimed=True), 0.8),
            ("the same with no direction", _config(1, 1, aimed=False), None),
            ("2 arrays, 4 bearings", _config(2, 4, aimed=True), 0.3),
            ("the same with no directions", _config(2, 4, aimed=False), None),
        )
    ]
    yield from paces(tasks, scenes[0, 0, : 10 * RATE_HZ], rounds=2)
    one_s, two_s = (min(_clock_seconds(scenes, threads=n) for _ in range(2)) for n in (1, 2))
    yield ratio("2 arrays on 2 threads, by the clock", two_s, one_s)
    if sys.platform == "linux":
        with TemporaryDirectory() as folder:
            np.save(path := Path(folder, "scenes.npy"), scenes)
            peak = float(subprocess.check_output([sys.executable, "-m", __name__, path]))
        yield Measurement("2 arrays, 4 bearings, resident", peak, "MB", at_most=200)


def _config(arrays: int, bearings: int, *, aimed: bool) -> Config:
    described = [
        BearingConfig(
            name=f"bearing {number}",
            rpm=rpm,
            designation="6205",
            direction={"left": left, "right": right} if aimed else None,
        )
        for number, (rpm, (left, right)) in enumerate(zip(_RPMS, _AZIMUTHS_DEG, strict=True))
    ]
    return Config(arrays=_ARRAYS[:arrays], bearings=tuple(described[:bearings]))


def room_scenes() -> Floats:
    """Arrays × microphones × samples. A faint fault is the most work: it wakes both beams."""
    orders = look_up("6205").orders
    sounds = [
        render(Scene(rpm, orders, {} if build else {"inner": -8.0}, build=build), seconds=_SCENE_S)
        for build, rpm in enumerate(_RPMS)
    ]
    return np.array(
        [
            render_array([Placed(*pair) for pair in zip(sounds, azimuths, strict=True)], Room())
            for azimuths in zip(*_AZIMUTHS_DEG, strict=True)
        ]
    )


def _listen(config: Config, scenes: Floats) -> None:
    """As the monitor does."""
    model = load_model()
    analysers = [analyser_for(config, array, model, live=True) for array in config.arrays]
    latest: dict[str, dict[str, Verdict]] = {bearing.name: {} for bearing in config.bearings}
    for second in islice(cycle(np.split(scenes, _SCENE_S, axis=-1)), _TIMED_S):
        for array, analyser, samples in zip(config.arrays, analysers, second, strict=False):
            for heard in analyser.push(Block(samples, RATE_HZ)):
                latest[heard.verdict.bearing][array.name] = heard.verdict
                combined(config, latest[heard.verdict.bearing])


def _clock_seconds(scenes: Floats, *, threads: int) -> float:
    """For two arrays and four bearings. The monitor gives each array a thread."""
    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(partial(_listen, _config(1, 4, aimed=True)), [scenes, scenes]))
    return time.perf_counter() - start


if __name__ == "__main__":  # in a process of its own, for its memory
    _listen(_config(2, 4, aimed=True), np.load(sys.argv[1]))
    print(memory_mb(os.getpid())["VmHWM"])
