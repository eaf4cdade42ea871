"""Live sound: the thread that reads a sensor, and the one that analyses what it read."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from listenstick.config import ArrayConfig
from listenstick.diagnosis import quality
from listenstick.errors import ListenstickError
from listenstick.hardware.errors import DeviceError
from listenstick.messages import doubt_reason
from listenstick.monitor.ring import RETRY_S
from listenstick.monitor.worker import Worker, sentence
from listenstick.results import State, Verdict
from listenstick.sources import alsa, sharing
from listenstick.sources.blocks import Block
from listenstick.stream import SensorAnalyser, WindowVerdict


def as_live(array: ArrayConfig) -> ArrayConfig:
    """Live sound with no ALSA device named is a ReSpeaker's four microphones."""
    if array.device:
        return array
    return structs.replace(array, type="respeaker", channel=None, rate_hz=None)


BACKLOG_S = 8.0  # also the most that a verdict can lag
_SILENT_S = 3.0  # longer than the source's own deadline, so that its better message comes first
_CHECK_S = 1.0
_BAD_CHECKS = 2  # one can be a blow that overloads the microphones
_DEAD_CHECKS = 3


class Backlog:
    """Sound that waits for the analysis. When too much does, all of it gives way to the new."""

    def __init__(self, most_s: float = BACKLOG_S) -> None:
        self._most_s = most_s
        self._blocks: deque[Block] = deque()
        self._held_s = 0.0
        self._gap = False
        self._filled = threading.Condition()
        self.dropped_s = 0.0

    def put(self, block: Block) -> None:
        with self._filled:
            if self._held_s >= self._most_s:
                self.dropped_s += self._held_s
                self.clear()
            self._blocks.append(replace(block, gap=block.gap or self._gap))
            self._held_s += block.samples.shape[-1] / block.rate_hz
            self._gap = False
            self._filled.notify()

    def clear(self) -> None:
        with self._filled:
            self._blocks.clear()
            self._held_s, self._gap = 0.0, True

    def get(self, timeout_s: float) -> Block | None:
        with self._filled:
            if not self._filled.wait_for(lambda: self._blocks, timeout_s):
                return None
            block = self._blocks.popleft()
            self._held_s -= block.samples.shape[-1] / block.rate_hz
            return block


class Soundness:
    """Checks each second of sound, since a window can be too long to wait for."""

    def __init__(self) -> None:
        self.defect: str | None = None  # of all the channels
        self.dead: list[int] = []
        self._blocks: list[Block] = []
        self._bad: dict[int, int] = {}  # checks in a row, by channel

    def add(self, block: Block) -> None:
        self._blocks.append(block)
        if sum(each.samples.shape[-1] for each in self._blocks) < _CHECK_S * block.rate_hz:
            return
        samples = np.concatenate([each.samples for each in self._blocks], axis=-1)
        defects = [doubt_reason(doubt) if doubt else None for doubt in map(quality.defect, samples)]
        self._blocks = []
        self._bad = {n: self._bad.get(n, 0) + 1 if bad else 0 for n, bad in enumerate(defects)}
        lasting = min(self._bad.values()) >= _BAD_CHECKS
        self.defect = (self.defect or defects[0]) if lasting else None  # one wording for the log
        self.dead = [n for n, checks in self._bad.items() if checks >= _DEAD_CHECKS]


class Capture(Worker):
    def __init__(
        self, array: ArrayConfig, open_stream: Callable[[], alsa.Stream], folder: Path
    ) -> None:
        super().__init__(f"capture of {array.name}")
        self._array, self._open_stream, self._folder = array, open_stream, folder
        self.backlog = Backlog()
        self.gaps = 0
        self.paused = False  # the machine stands still, so its sound is not wanted
        self._trouble: str | None = None
        self._read_s = time.monotonic()

    @property
    def deaf(self) -> str | None:
        """Why there is no sound to judge, if there is none."""
        if not self._trouble and time.monotonic() - self._read_s > _SILENT_S:
            return f"No sound comes from {self._array.name!r}; check its cable."
        return self._trouble

    def work(self) -> None:
        pause_s = 0.0
        while self.rest(pause_s):
            try:
                with ExitStack() as opened:
                    stream = opened.enter_context(self._open_stream())
                    sharer = None
                    with suppress(OSError):  # a bad disk, which the history reports
                        sharer = sharing.Sharer(self._folder, stream.device, self._array.channel)
                        opened.enter_context(sharer)
                    self._read(stream, sharer)
            except DeviceError as error:
                self._trouble, self.problem = sentence(error), None
                self.backlog.clear()
            pause_s = RETRY_S

    def _read(self, stream: alsa.Stream, sharer: sharing.Sharer | None) -> None:
        soundness, before = Soundness(), self.gaps
        while self.rest():
            block = stream.read()
            self._read_s, self.gaps = time.monotonic(), before + stream.overruns
            if sharer:
                sharer.offer(block)
            soundness.add(block)
            self._judge(soundness)
            if self._trouble or self.paused:
                self.backlog.clear()
            else:
                self.backlog.put(block)

    def _judge(self, soundness: Soundness) -> None:
        name, self.problem = self._array.name, None
        remedy = f"Check the cable and the microphones of {name!r}."
        self._trouble = soundness.defect and f"{soundness.defect} {remedy}"
        if soundness.dead and not soundness.defect and not self._array.device:
            numbers = " and ".join(str(n + 1) for n in soundness.dead)
            self.problem = (
                f"Microphone {numbers} of {name!r} gives no usable sound. The others carry on; "
                "clean or replace the array."
            )


_SLOW_S = 10.0


class Analysis(Worker):
    def __init__(
        self,
        array: ArrayConfig,
        analyser: SensorAnalyser,
        backlog: Backlog,
        hand_over: Callable[[WindowVerdict], None],
    ) -> None:
        super().__init__(f"analysis of {array.name}")
        self._array, self._backlog, self._hand_over = array, backlog, hand_over
        self.analyser = analyser  # others may put a new one here

    @property
    def late(self) -> str | None:
        """Why the last verdict is too old to show, if it is."""
        if self.busy_s > max(_SLOW_S, self.analyser.window_s):
            return "The analysis does not keep up; see what else runs on this computer."
        return None

    def work(self) -> None:
        while self.rest():
            if block := self._backlog.get(timeout_s=0.2):
                verdicts, late = self._hear(self.analyser, block), self.late
                self.rest()
                for heard in verdicts:
                    if heard.verdict.state.flagged or not late:  # old sound cannot make it green
                        self._hand_over(heard)

    def _hear(self, analyser: SensorAnalyser, block: Block) -> list[WindowVerdict]:
        try:
            heard = (analyser.interrupt() if block.gap else []) + analyser.push(block)
        except ListenstickError as error:  # such as a baseline that does not fit this sound
            self.problem = sentence(error)
            analyser.interrupt()
            verdicts = [
                Verdict(name, State.UNKNOWN, self.problem) for name in analyser.pipeline.bearings
            ]
            return [WindowVerdict(self._array.name, verdict, 0.0) for verdict in verdicts]
        if heard:
            self.problem = None
        return heard
