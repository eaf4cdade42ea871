"""The live monitor's main loop. It alone changes what is held, and it waits for no device."""

import ctypes
import os
import queue
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from listenstick.config import ArrayConfig, Config
from listenstick.errors import InputError
from listenstick.monitor import messages
from listenstick.monitor.capture import Analysis, SupervisedCapture, as_live
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.commands import Command
from listenstick.monitor.control import Answer, Control
from listenstick.monitor.core import Monitor
from listenstick.monitor.events import Event
from listenstick.monitor.folder import held, recording_in, state_folder
from listenstick.monitor.learning import LearningWriter
from listenstick.monitor.outputs import page_url, start_outputs
from listenstick.monitor.pins import GpioThread, exercise_pins, release_abandoned_pins
from listenstick.monitor.reload import Loaded, Reloader
from listenstick.monitor.ring import RingThread, darken, darken_all
from listenstick.monitor.status import STALE_S, ArrayHealth, Snapshot, WindowReport, event_record
from listenstick.monitor.worker import Worker
from listenstick.results import Cause, State, Verdict
from listenstick.sources import alsa
from listenstick.sources.blocks import Block
from listenstick.stream import WindowVerdict

Show = Callable[[Sequence[WindowReport], Sequence[Event], Snapshot], None]

_TICK_S = 0.1
_REMIND_S = 3.0  # between reports while there is no window to report on
_HUNG_S = 60.0
_ENDING_S = 3.0
_DROPS_MATTER_S = 600.0
_M_ARENA_MAX = -8

_Excuse = tuple[State, Cause | None, str]
_LISTENING: _Excuse = (State.UNKNOWN, Cause.NOT_HEARD_YET, messages.LISTENING_AGAIN)


def serve(config: Config, show: Show) -> None:
    """Monitor until SIGTERM, SIGINT or SIGHUP. The config must hold its arrays and bearings."""
    config = structs.replace(config, arrays=tuple(map(as_live, config.arrays)))
    check_live(config)
    _share_one_heap()
    with ExitStack() as opened:
        signals = opened.enter_context(_caught())
        service = _Service(config, state_folder(config), show, opened)
        notify("READY=1")
        while not signals:
            service.step()
        notify("STOPPING=1")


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


class _Sensor:
    """One array's threads, and what the main loop last said in their stead."""

    def __init__(self, name: str, capture: SupervisedCapture, analysis: Analysis) -> None:
        self.name, self.capture, self.analysis = name, capture, analysis
        self.excuse: _Excuse | None = None
        self.said_s = self.dropped_s = 0.0
        self.dropped_at_s = -_DROPS_MATTER_S


class _Service:
    def __init__(self, config: Config, folder: Path, show: Show, opened: ExitStack) -> None:
        self._config, self._show = config, show
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._reports: list[WindowReport] = []
        self._fed_s = 0.0
        self._said = ""
        # All that can refuse the start comes before the first entry in the history.
        reloader = Reloader(config, folder, self._later(self._use), self._latest_sound)
        recorder = opened.enter_context(recording_in(folder, config.history.max_mb))
        names = [bearing.name for bearing in config.bearings]
        self._monitor = monitor = Monitor(config, names, MonitorClock(), recorder, stale_s=STALE_S)
        snapshot = monitor.store.snapshot
        rings = {}
        unstarted = opened.enter_context(ExitStack())
        for array in config.arrays:
            if not array.device:
                rings[array.name] = RingThread(array, snapshot)
                unstarted.callback(rings[array.name].close)
        opened.enter_context(start_outputs(config, monitor.store))

        self._gpio = GpioThread(config.gpio, folder, snapshot, self._later(monitor.press))
        self._sensors = {}
        for array in config.arrays:
            capture = SupervisedCapture(
                array, partial(_open_stream, array, rings.get(array.name)), folder
            )
            analyser = reloader.loaded.analysers[array.name]
            analysis = Analysis(array, analyser, capture.backlog, self._later(self._take))
            self._sensors[array.name] = _Sensor(array.name, capture, analysis)
        # The watchdog leaves out those that a bad disk can hold up.
        self._vital: list[Worker] = [self._gpio, *rings.values()]
        self._vital += [
            each for sensor in self._sensors.values() for each in (sensor.capture, sensor.analysis)
        ]
        control = Control(folder, snapshot, self._later(self._obey))
        self._workers = [*self._vital, reloader, control, LearningWriter(monitor.learning)]

        monitor.use(reloader.loaded.model_name, reloader.loaded.baselines)
        monitor.start()
        if config.page:
            monitor.note(messages.page_address(page_url(config.page)))
        opened.callback(self._end)
        self._brief()
        self._post()
        unstarted.pop_all()  # from here on, each ring's thread darkens it
        for worker in self._workers:
            worker.start()

    def step(self) -> None:
        try:
            job = self._jobs.get(timeout=_TICK_S)
        except queue.Empty:
            pass
        else:
            job()
        for worker in self._workers:
            if worker.error:
                raise worker.error  # a fault of ours: end in good order, and be started afresh
        self._brief()
        for sensor in self._sensors.values():
            self._speak_for(sensor)
        self._reports += self._monitor.expire()
        self._post()
        self._feed_watchdog()

    def _later(self, method: Callable[..., object]) -> Callable[..., None]:
        """The method as other threads may call it: the main loop runs it."""
        return lambda *values: self._jobs.put(partial(method, *values))

    def _brief(self) -> None:
        """Tell each pipeline what only the main loop knows."""
        for name, sensor in self._sensors.items():
            pipeline = sensor.analysis.analyser.pipeline
            self._monitor.brief(name, pipeline)
            pipeline.running_contact = bool(self._gpio.running)

    def _take(self, heard: WindowVerdict) -> None:
        sensor = self._sensors[heard.array]
        if self._excuse(sensor):
            return  # it is of sound from before the trouble
        sensor.excuse = None
        if self._gpio.running and heard.verdict.state is State.STOPPED:
            heard = replace(heard, verdict=messages.contact_disagrees(heard.verdict.bearing))
        if report := self._monitor.take(heard):
            self._reports.append(report)

    def _excuse(self, sensor: _Sensor) -> _Excuse | None:
        """Why no window of this array counts at present."""
        if reason := sensor.capture.deaf:
            return State.UNKNOWN, Cause.SENSOR_LOST, reason
        if reason := sensor.analysis.late:
            return State.UNKNOWN, Cause.ANALYSIS_LATE, reason
        return (State.STOPPED, None, messages.CONTACT_OPEN) if self._gpio.running is False else None

    def _speak_for(self, sensor: _Sensor) -> None:
        sensor.capture.paused = self._gpio.running is False
        excuse = self._excuse(sensor) or (sensor.excuse and _LISTENING)
        now_s = self._monitor.clock.uptime_s()
        if not excuse or (excuse == sensor.excuse and now_s - sensor.said_s < _REMIND_S):
            return
        seconds = now_s - sensor.said_s if sensor.excuse else 0.0
        sensor.excuse, sensor.said_s = excuse, now_s
        state, cause, reason = excuse
        for bearing in self._config.bearings:
            verdict = Verdict(bearing.name, state, reason, cause=cause)
            heard = WindowVerdict(sensor.name, verdict, seconds)
            if report := self._monitor.take(heard):
                self._reports.append(report)

    def _obey(self, command: Command, answer: Answer) -> None:
        if not answer.set_running_or_notify_cancel():
            return
        try:
            events = self._monitor.obey(command)
        except InputError as error:
            answer.set_result({"error": str(error)})
            return
        self._post()
        stored = self._monitor.store.snapshot().instrument.storing
        answer.set_result({"events": [event_record(event) for event in events], "stored": stored})

    def _latest_sound(self, array: str) -> Block | None:
        return self._sensors[array].capture.latest

    def _use(self, loaded: Loaded) -> None:
        for name, sensor in self._sensors.items():
            sensor.analysis.analyser = loaded.analysers[name]
        self._monitor.use(loaded.model_name, loaded.baselines)
        self._monitor.note(messages.reloaded(loaded.model_name, loaded.baselines))

    def _post(self) -> None:
        monitor = self._monitor
        problems = [worker.problem for worker in self._workers]
        for sensor in self._sensors.values():
            problems += [sensor.capture.deaf or sensor.analysis.late, self._dropping(sensor)]
        monitor.arrays = tuple(
            ArrayHealth(
                name, not sensor.capture.deaf, round(sensor.dropped_s, 1), sensor.capture.gaps
            )
            for name, sensor in self._sensors.items()
        )
        events = monitor.post(problems)
        reports, self._reports = self._reports, []
        if reports or events:
            self._show(reports, events, monitor.store.snapshot())

    def _dropping(self, sensor: _Sensor) -> str | None:
        now_s = self._monitor.clock.uptime_s()
        if sensor.capture.backlog.dropped_s > sensor.dropped_s:
            sensor.dropped_s, sensor.dropped_at_s = sensor.capture.backlog.dropped_s, now_s
        if now_s - sensor.dropped_at_s >= _DROPS_MATTER_S:
            return None
        return messages.sound_dropped(sensor.name)

    def _feed_watchdog(self) -> None:
        now_s = time.monotonic()
        if now_s - self._fed_s < 1 or any(worker.busy_s > _HUNG_S for worker in self._vital):
            return
        self._fed_s = now_s
        views = self._monitor.store.snapshot().bearings
        said = ", ".join(f"{view.name!r} {view.status.shown.state}" for view in views)
        notify("WATCHDOG=1" if said == self._said else f"WATCHDOG=1\nSTATUS={said}")
        self._said = said

    def _end(self) -> None:
        store = self._monitor.store
        events = self._monitor.finish()
        store.post(store.snapshot().abandoned(messages.NOT_RUNNING))
        for worker in self._workers:
            worker.end()
        deadline_s = time.monotonic() + _ENDING_S
        for worker in self._workers:
            if worker.is_alive():
                worker.join(max(deadline_s - time.monotonic(), 0))
        self._show([], events, store.snapshot())


def _open_stream(array: ArrayConfig, ring: RingThread | None) -> alsa.Stream:
    if ring:
        return alsa.open_array(ring.plugged())
    return alsa.open_device(str(array.device), channel=array.channel, rate_hz=array.rate_hz)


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
