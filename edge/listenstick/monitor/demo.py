"""The demo's script. It gives only the sound: the monitor is told nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from listenstick.arrays import Floats
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.model import load_model
from listenstick.monitor.replay import Replay
from listenstick.monitor.status import WindowReport
from listenstick.sources.blocks import Block
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.room import Placed, Room, render_array
from listenstick.stream import analyser_for

_RATE_HZ = 16000
_TRUE_RPM = 1772.0
_BLOCK, _TAKE_S = _RATE_HZ // 10, 20  # of the live machine
_GAIN, _LIVE_FAULT_DB = 0.003, 6.0
AZIMUTHS_DEG = {"drive-end": 150.0, "fan-end": 60.0}  # the first one fails
BEARINGS = tuple(
    BearingConfig(name=name, rpm=1800.0, designation="6205", direction=azimuth_deg)
    for name, azimuth_deg in AZIMUTHS_DEG.items()
)


@dataclass(frozen=True)
class _Chapter:
    caption: str
    windows: int
    fault_db: float | None = None
    hammer: bool = False


@dataclass(frozen=True)
class Moment:
    caption: str
    reports: list[WindowReport]  # on one window, in the order of the bearings


CHAPTERS = (
    _Chapter("Both bearings are sound.", 5),
    _Chapter("A hammer strikes the frame, once.", 3, hammer=True),
    _Chapter("A pit opens at the drive end, too faint to hear.", 3, fault_db=-35),
    _Chapter("The pit, in the inner race, grows.", 6, fault_db=-4),
    _Chapter("The race is breaking up.", 13, fault_db=10),
)


def hear(config: Config) -> Iterator[Moment]:
    """The chapters, window by window, under this config's model and alarm times."""
    motor = Config(bearings=BEARINGS, alarm=config.alarm)
    array = ArrayConfig(type="respeaker")
    analyser = analyser_for(motor, array, load_model(config.model), live=True)
    reports = Replay(motor, analyser).hear(_sound(analyser.window_s))
    return (
        Moment(chapter.caption, list(islice(reports, len(BEARINGS))))
        for chapter in CHAPTERS
        for _ in range(chapter.windows)
    )


class SimulatedMachine:
    """The same motor as live sound, whose drive end can be `damaged` and mended."""

    device, overruns = "simulated", 0

    def __init__(self) -> None:
        self.damaged = False
        self._blocks = self._endless()
        self._due_s = 0.0

    @contextmanager
    def stream(self) -> Iterator["SimulatedMachine"]:
        self._due_s = time.monotonic()
        yield self

    def read(self) -> Block:
        block = next(self._blocks)
        self._due_s = max(self._due_s + block.samples.shape[-1] / _RATE_HZ, time.monotonic() - 1)
        time.sleep(max(self._due_s - time.monotonic(), 0))
        return block

    def _endless(self) -> Iterator[Block]:
        """Takes are joined where their ends overlap, or each join would be a click."""
        fade = np.sin(np.linspace(0, np.pi / 2, _BLOCK, dtype=np.float32))
        tail = np.zeros_like(fade)
        for seed in count():
            damaged = self.damaged
            chapter = _Chapter("", 0, _LIVE_FAULT_DB if damaged else None)
            samples = _rendered(chapter, _TAKE_S, seed, _GAIN)
            samples[:, :_BLOCK] = samples[:, :_BLOCK] * fade + tail * fade[::-1]
            for at in range(_BLOCK, samples.shape[1], _BLOCK):
                yield Block(samples[:, at - _BLOCK : at], _RATE_HZ)
                tail = samples[:, at : at + _BLOCK]
                if self.damaged != damaged:
                    break


def _sound(window_s: float) -> Iterator[Block]:
    for seed, chapter in enumerate(CHAPTERS):
        samples = _rendered(chapter, chapter.windows * round(window_s * _RATE_HZ) / _RATE_HZ, seed)
        for window in np.array_split(samples, chapter.windows, axis=1):
            yield Block(window, _RATE_HZ)


def _rendered(chapter: _Chapter, seconds: float, seed: int, gain: float | None = None) -> Floats:
    orders = BEARINGS[0].resolve().orders
    assert orders
    faults = {} if chapter.fault_db is None else {"inner": chapter.fault_db}
    scenes = (
        Scene(_TRUE_RPM, orders, faults, gain=gain),
        Scene(_TRUE_RPM, orders, gain=gain, build=1),
    )
    sounds = [render(scene, seconds=seconds, rate_hz=_RATE_HZ, seed=seed) for scene in scenes]
    if chapter.hammer:
        _strike(sounds[0][_RATE_HZ // 2 :])
    sources = [Placed(*pair) for pair in zip(sounds, AZIMUTHS_DEG.values(), strict=True)]
    return render_array(sources, Room(), rate_hz=_RATE_HZ, seed=seed)


def _strike(samples: Floats) -> None:
    time_s = np.arange(samples.size) / _RATE_HZ
    samples += 0.8 * np.exp(-time_s / 0.02) * np.sin(2 * np.pi * 2300 * time_s)
