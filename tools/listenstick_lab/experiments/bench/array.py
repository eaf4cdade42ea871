"""The speed and memory of listening with arrays, in a simulated room."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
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
from listenstick_lab.experiments.bench import RATE_HZ, Measurement, memory_mb

if TYPE_CHECKING:  # or the lab's imports would count in the memory that is measured
    from listenstick_lab.experiments.study import Study

_SCENE_S, _TIMED_S = 16, 96
_ARRAYS = (
    ArrayConfig(name="left", type="respeaker", position_m=(0, 0, 0)),
    ArrayConfig(name="right", type="respeaker", position_m=(0.5, 0, 0)),
)
# Two shafts with two bearings each, and where they lie from each array. The first is faulty.
_RPMS = (1800, 1800, 900, 900)
_AZIMUTHS_DEG = ((90, 135), (20, 60), (200, 190), (290, 240))


def run(study: "Study") -> Iterator[Measurement]:
    """It needs four channels, so it makes its own sound."""
    scenes = _scenes()
    for name, config, at_least in (
        ("1 array, 1 bearing", _config(1, 1, aimed=True), 25),
        ("the same with no direction", _config(1, 1, aimed=False), 25),
        ("2 arrays, 4 bearings", _config(2, 4, aimed=True), 6),
        ("the same with no directions", _config(2, 4, aimed=False), None),
    ):
        cpu_s = min(_listen(config, scenes) for _ in range(2))
        yield Measurement(name, _TIMED_S / cpu_s, "x", at_least=at_least, detail="times real time")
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


def _scenes() -> Floats:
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


def _listen(config: Config, scenes: Floats) -> float:
    """The CPU seconds that the monitor's listening takes."""
    model = load_model()
    analysers = [analyser_for(config, array, model, live=True) for array in config.arrays]
    latest: dict[str, dict[str, Verdict]] = {bearing.name: {} for bearing in config.bearings}
    start = time.process_time()
    for second in islice(cycle(np.split(scenes, _SCENE_S, axis=-1)), _TIMED_S):
        for array, analyser, samples in zip(config.arrays, analysers, second, strict=False):
            for heard in analyser.push(Block(samples, RATE_HZ)):
                latest[heard.verdict.bearing][array.name] = heard.verdict
                combined(config, latest[heard.verdict.bearing])
    return time.process_time() - start


if __name__ == "__main__":  # in a process of its own, for its memory
    _listen(_config(2, 4, aimed=True), np.load(sys.argv[1]))
    print(memory_mb(os.getpid())["VmHWM"])
