"""The live monitor's main loop. It alone changes what is held, and it waits for no device."""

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

from listenstick.config import ArrayConfig, Config
from listenstick.errors import InputError
from listenstick.monitor.capture import Analysis, Capture
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.commands import Command
from listenstick.monitor.control import Answer, Control
from listenstick.monitor.core import Monitor
from listenstick.monitor.events import Event
from listenstick.monitor.folder import recording_in
from listenstick.monitor.outputs import start_outputs
from listenstick.monitor.pins import GpioThread, open_pins
from listenstick.monitor.reload import Loaded, Reloader
from listenstick.monitor.ring import RingThread, darken
from listenstick.monitor.status import STALE_S, ArrayHealth, Snapshot, WindowReport, event_record
from listenstick.monitor.worker import Worker
from listenstick.results import State, Verdict
from listenstick.sources import alsa
from listenstick.stream import WindowVerdict

Show = Callable[[Sequence[WindowReport], Sequence[Event], Snapshot], None]

_TICK_S = 0.1
_REMIND_S = 3.0  # between reports while there is no window to report on
_HUNG_S = 60.0
_ENDING_S = 3.0
_DROPS_MATTER_S = 600.0
_CONTACT_OPEN = "The machine is not running, says its contact."
_CONTACT_CLOSED = "The contact says that the machine runs, but the sound says that it does not."
_LISTENING = "Listening again; the first window is not complete yet."


def serve(config: Config, folder: Path, show: Show) -> None:
    """Monitor until SIGTERM, SIGINT or SIGHUP. The config must hold its arrays and bearings."""
    with ExitStack() as opened:
        signals = opened.enter_context(_caught())
        service = _Service(config, folder, show, opened)
        notify("READY=1")
        while not signals:
            service.step()
        notify("STOPPING=1")


def switch_off(config: Config) -> None:
    """Leave the pins and rings as a monitor does that ends in good order."""
    try:
        for array in config.arrays:
            if not array.device:
                darken(array)
    finally:
        open_pins(config.gpio).close()


class _Sensor:
    """One array's threads, and what the main loop last said in their stead."""

    def __init__(self, name: str, capture: Capture, analysis: Analysis) -> None:
        self.name, self.capture, self.analysis = name, capture, analysis
        self.excuse: tuple[State, str] | None = None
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
        reloader = Reloader(config, folder, self._later(self._use))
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
        pins = opened.enter_context(open_pins(config.gpio))
        opened.enter_context(start_outputs(config, monitor.store))

        self._gpio = GpioThread(pins, snapshot, self._later(monitor.press))
        self._sensors = {}
        for array in config.arrays:
            capture = Capture(array, partial(_open_stream, array, rings.get(array.name)), folder)
            analyser = reloader.loaded.analysers[array.name]
            analysis = Analysis(array, analyser, capture.backlog, self._later(self._take))
            self._sensors[array.name] = _Sensor(array.name, capture, analysis)
        # The watchdog leaves out those that a bad disk can hold up.
        self._vital: list[Worker] = [self._gpio, *rings.values()]
        self._vital += [
            each for sensor in self._sensors.values() for each in (sensor.capture, sensor.analysis)
        ]
        control = Control(folder, snapshot, self._later(self._obey))
        self._workers = [*self._vital, reloader, control]

        monitor.use(reloader.loaded.model_name, reloader.loaded.baselines)
        monitor.start(f"Started, with {monitor.model}.")
        opened.callback(self._end)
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
        for sensor in self._sensors.values():
            self._speak_for(sensor)
        self._post()
        self._feed_watchdog()

    def _later(self, method: Callable[..., object]) -> Callable[..., None]:
        """The method as other threads may call it: the main loop runs it."""
        return lambda *values: self._jobs.put(partial(method, *values))

    def _take(self, heard: WindowVerdict) -> None:
        sensor = self._sensors[heard.array]
        if self._excuse(sensor):
            return  # it is of sound from before the trouble
        sensor.excuse = None
        if self._gpio.running and heard.verdict.state is State.STOPPED:
            advice = "Check the contact, and whether the microphones are covered or were moved."
            doubt = Verdict(heard.verdict.bearing, State.UNKNOWN, _CONTACT_CLOSED, advice=advice)
            heard = replace(heard, verdict=doubt)
        if report := self._monitor.take(heard):
            self._reports.append(report)

    def _excuse(self, sensor: _Sensor) -> tuple[State, str] | None:
        """Why no window of this array counts at present."""
        if reason := sensor.capture.deaf or sensor.analysis.late:
            return State.UNKNOWN, reason
        return (State.STOPPED, _CONTACT_OPEN) if self._gpio.running is False else None

    def _speak_for(self, sensor: _Sensor) -> None:
        sensor.capture.paused = self._gpio.running is False
        excuse = self._excuse(sensor) or (sensor.excuse and (State.UNKNOWN, _LISTENING))
        now_s = self._monitor.clock.uptime_s()
        if not excuse or (excuse == sensor.excuse and now_s - sensor.said_s < _REMIND_S):
            return
        seconds = now_s - sensor.said_s if sensor.excuse else 0.0
        sensor.excuse, sensor.said_s = excuse, now_s
        for bearing in self._config.bearings:
            heard = WindowVerdict(sensor.name, Verdict(bearing.name, *excuse), seconds)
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

    def _use(self, loaded: Loaded) -> None:
        for name, sensor in self._sensors.items():
            sensor.analysis.analyser = loaded.analysers[name]
        self._monitor.use(loaded.model_name, loaded.baselines)
        baselines = f", and the baseline {loaded.baselines}" if loaded.baselines else ""
        self._monitor.note(f"Now listening with {loaded.model_name}{baselines}.")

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
        return f"Sound of {sensor.name!r} is dropped for lack of time; see what else runs here."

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
        events = self._monitor.finish("Stopped.")
        store.post(store.snapshot().abandoned("The monitor is not running."))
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
