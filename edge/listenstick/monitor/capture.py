"""Live sound: the thread that reads a sensor, and the one that analyses what it read."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Generic, Protocol, TypeVar

import numpy as np
from msgspec import structs

from listenstick.config import ArrayConfig, Config
from listenstick.diagnosis import quality
from listenstick.errors import InputError, ListenstickError
from listenstick.hardware import errors, respeaker
from listenstick.hardware.errors import DeviceError
from listenstick.messages import doubt_reason
from listenstick.monitor import messages
from listenstick.monitor.folder import state_folder
from listenstick.monitor.ring import RETRY_S
from listenstick.monitor.worker import Worker, sentence
from listenstick.results import Cause, State, Verdict
from listenstick.sources import alsa, sharing
from listenstick.sources.blocks import Block
from listenstick.stream import SensorAnalyser, WindowVerdict

BACKLOG_S = 8.0  # also the most that a verdict can lag
_SILENT_S = 3.0  # longer than the source's own deadline, so that its better message comes first
_CHECK_S = 1.0
_POLL_S = 0.05
_BAD_CHECKS = 2  # one can be a blow that overloads the microphones
_DEAD_CHECKS = 3
_SLOW_S = 10.0
_COMMANDS_BACKLOG_S = 60.0
_RECENT_BLOCKS = 60  # six seconds: what the page's map and beam need, and a slow disk's stall


class Stream(Protocol):
    device: str
    overruns: int

    def read(self) -> Block: ...


LiveStream = AbstractContextManager[Stream]
Hear = Callable[[ArrayConfig, float], Iterable[Block]]  # so many seconds of a sensor, from now on
_Source = TypeVar("_Source", bound=Stream | sharing.Tap)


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


class Capture(Worker, Generic[_Source]):
    """The thread that reads one sensor into a backlog. It waits for nothing but the device."""

    def __init__(
        self,
        array: ArrayConfig,
        open_source: Callable[[], AbstractContextManager[_Source]],
        backlog_s: float = BACKLOG_S,
    ) -> None:
        super().__init__(f"capture of {array.name}")
        self._array, self._open_source = array, open_source
        self.backlog = Backlog(backlog_s)

    def work(self) -> None:
        with self._open_source() as source, self._receiver(source) as receive:
            while self.rest():
                receive(source.read())

    @contextmanager
    def _receiver(self, source: _Source) -> Iterator[Callable[[Block], None]]:
        yield self.backlog.put


class SupervisedCapture(Capture[Stream]):
    """The monitor's: it checks and shares the sound, and opens a lost device again."""

    def __init__(
        self, array: ArrayConfig, open_stream: Callable[[], LiveStream], folder: Path
    ) -> None:
        super().__init__(array, open_stream)
        self._folder = folder
        self.gaps = 0
        self.latest: Block | None = None  # of sound that is neither silent nor spoilt
        self.paused = False  # the machine stands still, so its sound is not wanted
        self._trouble: str | None = None
        self._read_s = time.monotonic()
        self._recent: tuple[int, tuple[Block, ...]] = 0, ()  # all that were read, and the latest

    def recent(self) -> tuple[int, tuple[Block, ...]]:
        """How many blocks have come so far, and the latest unbroken ones."""
        if time.monotonic() - self._read_s > _SILENT_S:
            raise DeviceError(self.deaf)
        return self._recent

    def blocks(self, seconds: float) -> Iterator[Block]:
        """This much sound from now on, for another thread."""
        taken = self.recent()[0]
        while seconds > 1e-6:
            time.sleep(_POLL_S)
            count, latest = self.recent()
            new, taken = count - taken, count
            for at, block in enumerate(latest[max(len(latest) - new, 0) :]):
                if seconds > 1e-6:
                    yield replace(block, gap=block.gap or (at == 0 and new > len(latest)))
                seconds -= block.samples.shape[-1] / block.rate_hz

    @property
    def deaf(self) -> str | None:
        """Why there is no sound to analyse, if there is none."""
        if not self._trouble and time.monotonic() - self._read_s > _SILENT_S:
            return messages.no_sound(self._array.name)
        return self._trouble

    def work(self) -> None:
        pause_s = 0.0
        while self.rest(pause_s):
            try:
                super().work()
            except DeviceError as error:
                self._trouble, self.problem = sentence(error), None
                self.backlog.clear()
            pause_s = RETRY_S

    @contextmanager
    def _receiver(self, source: Stream) -> Iterator[Callable[[Block], None]]:
        soundness, before, sharer = Soundness(), self.gaps, None

        def receive(block: Block) -> None:
            self._read_s, self.gaps = time.monotonic(), before + source.overruns
            count, latest = self._recent
            self._recent = count + 1, (*(() if block.gap else latest), block)[-_RECENT_BLOCKS:]
            if sharer:
                sharer.offer(block)
            soundness.add(block)
            self._report(soundness)
            if not self._trouble and np.ptp(block.samples, axis=-1).any():
                self.latest = block
            if self._trouble or self.paused:
                self.backlog.clear()
            else:
                self.backlog.put(block)

        with ExitStack() as opened:
            with suppress(OSError):  # a bad disk, which the history reports
                sharer = sharing.Sharer(self._folder, source.device, self._array.channel)
                opened.enter_context(sharer)
            yield receive

    def _report(self, soundness: Soundness) -> None:
        name, self.problem = self._array.name, None
        self._trouble = soundness.defect and messages.bad_sound(name, soundness.defect)
        if soundness.dead and not soundness.defect and not self._array.device:
            self.problem = messages.dead_microphones(name, soundness.dead)


class Analysis(Worker):
    """The thread that turns one sensor's backlog into verdicts."""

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
            return messages.ANALYSIS_LATE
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
                Verdict(name, State.UNKNOWN, self.problem, cause=Cause.ANALYSIS_FAILED)
                for name in analyser.pipeline.bearings
            ]
            return [WindowVerdict(self._array.name, verdict, 0.0) for verdict in verdicts]
        if heard:
            self.problem = None
        return heard


def as_live(array: ArrayConfig) -> ArrayConfig:
    """Live sound with no ALSA device named is a ReSpeaker's four microphones."""
    if array.device:
        return array
    return structs.replace(array, type="respeaker", channel=None, rate_hz=None)


def live_blocks(config: Config, array: ArrayConfig, seconds: float) -> Generator[Block, None, None]:
    """This much sound for a command: from the running monitor if that holds the device.

    A thread captures it, so the caller may work between blocks.
    """
    errors.require_linux()
    if not seconds > 0:
        raise InputError(f"{seconds:g} s is no time to listen; give more seconds")
    capture = Capture(array, partial(_opened, config, as_live(array)), _COMMANDS_BACKLOG_S)
    capture.start()
    try:
        heard = 0
        while True:
            failure = capture.error  # first, so that no block from before it is missed
            if block := capture.backlog.get(timeout_s=0.1):
                missing = round(seconds * block.rate_hz) - heard
                yield replace(block, samples=block.samples[:, :missing])
                if block.samples.shape[-1] >= missing:
                    return
                heard += block.samples.shape[-1]
            elif failure:
                raise failure
    finally:
        capture.end()
        capture.join()


@contextmanager
def _opened(config: Config, array: ArrayConfig) -> Iterator[alsa.Stream | sharing.Tap]:
    device = array.device or _array_device(array)
    folder = state_folder(config)
    with ExitStack() as opened:
        if tap := sharing.tap(folder, device, array.channel):
            yield opened.enter_context(closing(tap))
            return
        try:
            if array.device:
                stream = alsa.open_device(device, channel=array.channel, rate_hz=array.rate_hz)
            else:
                usb = opened.enter_context(respeaker.ReSpeaker(array.port))
                stream = alsa.open_array(usb.plugged)
        except errors.Held:
            raise errors.Held(
                "another listenstick process holds the array, and shares no sound with you in "
                f"{folder}; give the monitor's --config, join the group listenstick, or stop it"
            ) from None
        yield opened.enter_context(stream)


def _array_device(array: ArrayConfig) -> str:
    plugged = respeaker.find(array.port)
    plugged.check_firmware()
    return plugged.alsa_device()
