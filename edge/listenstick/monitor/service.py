"""The live monitor's main loop. It alone changes what is held, and it waits for no device."""

import ctypes
import gc
import os
import queue
import signal
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import structs

from listenstick.config import ArrayConfig, Config
from listenstick.config.flags import choose_bearings
from listenstick.errors import InputError, ListenstickError
from listenstick.monitor import messages
from listenstick.monitor.capture import LiveStream, SupervisedCapture, as_live
from listenstick.monitor.commands import Command
from listenstick.monitor.control import Answer, Control, obeyed
from listenstick.monitor.folder import held, state_folder
from listenstick.monitor.outputs import Output, page_url, running
from listenstick.monitor.pins import GpioThread, exercise_pins, release_abandoned_pins
from listenstick.monitor.present import Present
from listenstick.monitor.ring import RingThread, darken, darken_all, layout_of
from listenstick.monitor.status import Snapshot
from listenstick.monitor.watch import Show, Watch
from listenstick.monitor.worker import Worker, end_all
from listenstick.sources import alsa
from listenstick.sources.blocks import Block

_TICK_S = 0.1
_HUNG_S = 60.0
_ENDING_S = 3.0
_M_ARENA_MAX = -8


def serve(
    config: Config,
    show: Show,
    *,
    page: "Callable[[Service], Output] | None" = None,
    simulated: Callable[[], LiveStream] | None = None,
) -> None:
    """Monitor until SIGTERM, SIGINT or SIGHUP. A `simulated` stream stands in for the array."""
    config = as_watched(config)
    _share_one_heap()
    with ExitStack() as opened:
        signals = opened.enter_context(_caught())
        service = Service(config, show, opened, simulated)
        if page:
            opened.enter_context(running({"page": page(service)}, service.complain))
        notify("READY=1")
        while not signals:
            service.step()
        notify("STOPPING=1")


def as_watched(config: Config) -> Config:
    """With at least one array and one bearing, or an InputError if it cannot be watched live."""
    arrays = tuple(map(as_live, config.arrays or (ArrayConfig(),)))
    config = structs.replace(config, arrays=arrays, bearings=choose_bearings(config, {}))
    check_live(config)
    return config


def switch_off(read_config: Callable[[], Config]) -> InputError | None:
    """Leave the pins and rings as a monitor does that ends in good order.

    The config may have been spoilt since the monitor read it. Its error is returned where the pins
    could be found without it, and is otherwise raised.
    """
    with ExitStack() as steps:  # each is done, whichever fails
        try:
            config = read_config()
        except InputError as error:
            steps.callback(darken_all)
            if release_abandoned_pins():
                return error
            raise
        released = []
        try:
            released = release_abandoned_pins()
        finally:
            if (folder := state_folder(config)).is_dir():
                steps.enter_context(held(folder))
            for array in config.arrays or (ArrayConfig(),):
                if not array.device:
                    steps.callback(darken, array)
            if config.gpio not in released:
                steps.callback(exercise_pins, config.gpio)
    return None


def check_live(config: Config) -> None:
    """Refuse what would do for recordings, but not for live sound."""
    for bearing in config.bearings:
        bearing.to_examine()
        if bearing.rpm_measured:  # a machine at rest would be green
            raise InputError(
                f"{bearing.name!r} has its speed given as measured, which is for recordings only; "
                "leave out rpm_measured, and wire a running contact if the shaft cannot be heard"
            )
    for array in config.arrays:
        if (array.running_dbfs or 0) > 0:  # the machine would count as stopped for ever
            raise InputError(
                f"[[array]] {array.name!r} has a running_dbfs above 0, which no live sound reaches;"
                " it is not dB(A), so run `sudo listenstick setup --listen` to record it"
            )
    if sum(not array.device for array in config.arrays) > 1:
        for array in config.arrays:
            if not (array.port or array.device):
                raise InputError(
                    f"[[array]] {array.name!r} has no port, which is all that tells two arrays "
                    "apart; `listenstick doctor` lists the ports"
                )


def _share_one_heap() -> None:
    """glibc gives each thread a heap, and each heap keeps the most that it ever held."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def _give_back_memory() -> None:
    """An ended watch refers to itself, and glibc keeps what is freed in the middle of its heap."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class Service:
    """The devices, and the watch that is kept with them.

    `step` is the main loop's. Any thread may call the other public methods.
    """

    def __init__(
        self,
        config: Config,
        show: Show,
        opened: ExitStack,
        simulated: Callable[[], LiveStream] | None,
    ) -> None:
        self.folder, self.simulated = state_folder(config), bool(simulated)
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._fed_s, self._said = 0.0, ""
        self._complaints: dict[str, str | None] = {}
        self._between: Snapshot | None = None  # what stands while one watch gives way to the next
        self.rings: dict[str, RingThread] = {}
        self.captures = {
            a.name: SupervisedCapture(a, simulated or partial(self._open, a), self.folder)
            for a in config.arrays
        }
        self._new_watch = partial(
            Watch, folder=self.folder, captures=self.captures, queue=self._jobs.put, show=show
        )
        # All that can refuse the start comes before the first entry in the history.
        self.watch = self._new_watch(config)
        self._workers: list[Worker] = []
        opened.callback(self._end)
        with ExitStack() as unstarted:
            for array in config.arrays:
                if not (array.device or simulated):
                    self.rings[array.name] = RingThread(array, self.snapshot)
                    unstarted.callback(self.rings[array.name].close)
            self.watch.begin([messages.page_address(page_url(config.page))] if config.page else [])
            unstarted.pop_all()  # from here on, each ring's thread darkens it
        self._gpio = GpioThread(config.gpio, self.folder, self.snapshot, self._press)
        # The watchdog leaves out those that a bad disk can hold up.
        self._vital: list[Worker] = [self._gpio, *self.rings.values(), *self.captures.values()]
        self._workers = [*self._vital, Control(self.folder, self.snapshot, self._hand_over)]
        for worker in self._workers:
            worker.start()

    @property
    def config(self) -> Config:
        return self.watch.config

    def snapshot(self) -> Snapshot:
        return self._between or self.watch.monitor.store.snapshot()

    def present(self, bearing: str) -> Present | None:
        """None unless a window of that bearing has just been examined."""
        return self.watch.present(bearing) if self.snapshot().instrument.running else None

    def hear(self, array: ArrayConfig, seconds: float) -> Iterator[Block]:
        return self.captures[array.name].blocks(seconds)

    def flush(self) -> None:
        """Have the history hold the latest measurements, which otherwise wait some minutes."""
        self.watch.recorder.flush(wait=True)

    def complain(self, part: str, problem: str | None) -> None:
        self._complaints[part] = problem

    def obey(self, command: Command) -> dict[str, Any]:
        """The `events` that came of it and whether they are `stored`, or an InputError."""
        if "error" in (answer := obeyed(command, self._hand_over)):
            raise InputError(answer["error"])
        return answer

    def change(self, config: Config, note: str, files: AbstractContextManager[None]) -> None:
        """Go on under a config with the same devices, or raise and go on under the old one.

        `files` is entered while nothing has the state folder's files open, and so may replace them.
        """
        done: Future[None] = Future()
        self._jobs.put(partial(self._change, config, note, files, done))
        done.result()
        _give_back_memory()

    def step(self) -> None:
        try:
            job = self._jobs.get(timeout=_TICK_S)
        except queue.Empty:
            pass
        else:
            job()
        for worker in (*self._workers, *self.watch.workers):
            if worker.error:
                raise worker.error  # a fault of ours: end in good order, and be started afresh
        self.watch.contact = self._gpio.running
        self.watch.step(self._problems())
        self._feed_watchdog()

    def _problems(self) -> list[str | None]:
        return [*(worker.problem for worker in self._workers), *self._complaints.copy().values()]

    def _open(self, array: ArrayConfig) -> alsa.Stream:
        if ring := self.rings.get(array.name):
            return alsa.open_array(ring.plugged())
        return alsa.open_device(str(array.device), channel=array.channel, rate_hz=array.rate_hz)

    def _press(self) -> None:
        self._jobs.put(lambda: self.watch.monitor.press())

    def _hand_over(self, command: Command, answer: Answer) -> None:
        self._jobs.put(lambda: self.watch.obey(command, answer, self._problems()))

    def _change(
        self, config: Config, note: str, files: AbstractContextManager[None], done: Future[None]
    ) -> None:
        # The next watch knows only what is on the disk.
        self.flush()
        if self.watch.recorder.problem or self.watch.monitor.learning.problem:
            done.set_exception(InputError(messages.CANNOT_CHANGE))
            return
        old, last = self.config, self.snapshot().abandoned(messages.CHANGING)
        self._between = replace(last, instrument=replace(last.instrument, running=True))
        self.watch.end(_ENDING_S)
        try:
            with files:
                self._begin(config, note)
        except (ListenstickError, OSError) as error:
            try:
                self._begin(old, messages.NOT_CHANGED)
            finally:
                done.set_exception(error)
        else:
            done.set_result(None)

    def _begin(self, config: Config, note: str) -> None:
        heard_otherwise = (config.bearings, config.model) != (
            self.config.bearings,
            self.config.model,
        )
        self.watch = self._new_watch(config)
        if heard_otherwise:  # a wrong number or direction would make a fault seem gone
            self.watch.monitor.hold_alarms()
        self.watch.contact = self._gpio.running
        for array in config.arrays:
            self.captures[array.name].backlog.clear()  # or it might count as dropped
            if array.name in self.rings:
                self.rings[array.name].layout = layout_of(array)
        with ExitStack() as undo:
            undo.callback(self.watch.end, _ENDING_S)
            self.watch.begin([note])
            undo.pop_all()
        self._between = None

    def _feed_watchdog(self) -> None:
        now_s, vital = time.monotonic(), (*self._vital, *self.watch.analyses)
        if now_s - self._fed_s < 1 or any(worker.busy_s > _HUNG_S for worker in vital):
            return
        self._fed_s = now_s
        views = self.snapshot().bearings
        said = ", ".join(f"{view.name!r} {view.status.shown.state}" for view in views)
        notify("WATCHDOG=1" if said == self._said else f"WATCHDOG=1\nSTATUS={said}")
        self._said = said

    def _end(self) -> None:
        """The devices first, and the watch last, since it holds the state folder."""
        self._between = self.snapshot().abandoned(messages.NOT_RUNNING)
        try:
            end_all(self._workers, _ENDING_S)
        finally:
            self.watch.end(_ENDING_S)


@contextmanager
def _caught() -> Iterator[list[int]]:
    """A list that gains each signal to end."""
    caught: list[int] = []
    numbers = [signal.SIGTERM, signal.SIGINT]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    before = [signal.signal(n, lambda number, _: caught.append(number)) for n in numbers]
    try:
        yield caught
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def notify(message: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.sendto(message.encode(), socket.MSG_DONTWAIT, address)
