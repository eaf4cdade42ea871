"""The live monitor's main loop. It alone changes what is held, and it waits for no device."""

import queue
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from listenstick.config import ArrayConfig, Config
from listenstick.errors import InputError
from listenstick.monitor.board import STALE_S
from listenstick.monitor.clock import Clock
from listenstick.monitor.commands import Command
from listenstick.monitor.events import Event
from listenstick.monitor.folder import recording_in
from listenstick.monitor.keeper import Keeper
from listenstick.monitor.kit import Kit
from listenstick.monitor.live.analysis import Analysis
from listenstick.monitor.live.capture import Capture
from listenstick.monitor.live.control import Answer, Control
from listenstick.monitor.live.panel import Panel
from listenstick.monitor.live.reloading import Reloader
from listenstick.monitor.live.ring import Ring, darken
from listenstick.monitor.live.systemd import notify
from listenstick.monitor.live.worker import Worker
from listenstick.monitor.loop import Report
from listenstick.monitor.outputs import start_outputs
from listenstick.monitor.pins import open_pins
from listenstick.monitor.records import event_record
from listenstick.monitor.snapshot import ArrayHealth, Snapshot
from listenstick.results import State, Verdict
from listenstick.sources import alsa
from listenstick.stream import WindowVerdict

Show = Callable[[Sequence[Report], Sequence[Event], Snapshot], None]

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


class _Ear:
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
        self._reports: list[Report] = []
        self._fed_s = 0.0
        self._said = ""
        # All that can refuse the start comes before the first entry in the history.
        reloader = Reloader(config, folder, self._later(self._use))
        recorder = opened.enter_context(recording_in(folder, config.history.max_mb))
        names = [bearing.name for bearing in config.bearings]
        self._keeper = keeper = Keeper(config, names, Clock(), recorder, stale_s=STALE_S)
        snapshot = keeper.board.snapshot
        rings = {}
        unstarted = opened.enter_context(ExitStack())
        for array in config.arrays:
            if not array.device:
                rings[array.name] = Ring(array, snapshot)
                unstarted.callback(rings[array.name].close)
        pins = opened.enter_context(open_pins(config.gpio))
        opened.enter_context(start_outputs(config, keeper.board))

        self._panel = Panel(pins, snapshot, self._later(keeper.press))
        self._ears = {}
        for array in config.arrays:
            capture = Capture(array, partial(_open_stream, array, rings.get(array.name)), folder)
            analyser = reloader.kit.analysers[array.name]
            analysis = Analysis(array, analyser, capture.backlog, self._later(self._take))
            self._ears[array.name] = _Ear(array.name, capture, analysis)
        # The watchdog leaves out those that a bad disk can hold up.
        self._vital: list[Worker] = [self._panel, *rings.values()]
        self._vital += [each for ear in self._ears.values() for each in (ear.capture, ear.analysis)]
        control = Control(folder, snapshot, self._later(self._obey))
        self._workers = [*self._vital, reloader, control]

        keeper.use(reloader.kit.model_name, reloader.kit.baselines)
        keeper.start(f"Started, with {keeper.model}.")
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
        for ear in self._ears.values():
            self._speak_for(ear)
        self._post()
        self._feed_watchdog()

    def _later(self, method: Callable[..., object]) -> Callable[..., None]:
        """The method as other threads may call it: the main loop runs it."""
        return lambda *values: self._jobs.put(partial(method, *values))

    def _take(self, heard: WindowVerdict) -> None:
        ear = self._ears[heard.array]
        if self._excuse(ear):
            return  # it is of sound from before the trouble
        ear.excuse = None
        if self._panel.running and heard.verdict.state is State.STOPPED:
            advice = "Check the contact, and whether the microphones are covered or were moved."
            doubt = Verdict(heard.verdict.bearing, State.UNKNOWN, _CONTACT_CLOSED, advice=advice)
            heard = replace(heard, verdict=doubt)
        if report := self._keeper.take(heard):
            self._reports.append(report)

    def _excuse(self, ear: _Ear) -> tuple[State, str] | None:
        """Why no window of this array counts at present."""
        if reason := ear.capture.deaf or ear.analysis.late:
            return State.UNKNOWN, reason
        return (State.STOPPED, _CONTACT_OPEN) if self._panel.running is False else None

    def _speak_for(self, ear: _Ear) -> None:
        ear.capture.paused = self._panel.running is False
        excuse = self._excuse(ear) or (ear.excuse and (State.UNKNOWN, _LISTENING))
        now_s = self._keeper.clock.uptime_s()
        if not excuse or (excuse == ear.excuse and now_s - ear.said_s < _REMIND_S):
            return
        seconds = now_s - ear.said_s if ear.excuse else 0.0
        ear.excuse, ear.said_s = excuse, now_s
        for bearing in self._config.bearings:
            heard = WindowVerdict(ear.name, Verdict(bearing.name, *excuse), seconds)
            if report := self._keeper.take(heard):
                self._reports.append(report)

    def _obey(self, command: Command, answer: Answer) -> None:
        if not answer.set_running_or_notify_cancel():
            return
        try:
            events = self._keeper.obey(command)
        except InputError as error:
            answer.set_result({"error": str(error)})
            return
        self._post()
        stored = self._keeper.board.snapshot().instrument.storing
        answer.set_result({"events": [event_record(event) for event in events], "stored": stored})

    def _use(self, kit: Kit) -> None:
        for name, ear in self._ears.items():
            ear.analysis.analyser = kit.analysers[name]
        self._keeper.use(kit.model_name, kit.baselines)
        baselines = f", and the baseline {kit.baselines}" if kit.baselines else ""
        self._keeper.note(f"Now listening with {kit.model_name}{baselines}.")

    def _post(self) -> None:
        keeper = self._keeper
        problems = [worker.problem for worker in self._workers]
        for ear in self._ears.values():
            problems += [ear.capture.deaf or ear.analysis.late, self._dropping(ear)]
        keeper.arrays = tuple(
            ArrayHealth(name, not ear.capture.deaf, round(ear.dropped_s, 1), ear.capture.gaps)
            for name, ear in self._ears.items()
        )
        events = keeper.post(problems)
        reports, self._reports = self._reports, []
        if reports or events:
            self._show(reports, events, keeper.board.snapshot())

    def _dropping(self, ear: _Ear) -> str | None:
        now_s = self._keeper.clock.uptime_s()
        if ear.capture.backlog.dropped_s > ear.dropped_s:
            ear.dropped_s, ear.dropped_at_s = ear.capture.backlog.dropped_s, now_s
        if now_s - ear.dropped_at_s >= _DROPS_MATTER_S:
            return None
        return f"Sound of {ear.name!r} is dropped for lack of time; see what else runs here."

    def _feed_watchdog(self) -> None:
        now_s = time.monotonic()
        if now_s - self._fed_s < 1 or any(worker.busy_s > _HUNG_S for worker in self._vital):
            return
        self._fed_s = now_s
        views = self._keeper.board.snapshot().bearings
        said = ", ".join(f"{view.name!r} {view.status.shown.state}" for view in views)
        notify("WATCHDOG=1" if said == self._said else f"WATCHDOG=1\nSTATUS={said}")
        self._said = said

    def _end(self) -> None:
        board = self._keeper.board
        events = self._keeper.finish("Stopped.")
        board.post(board.snapshot().abandoned("The monitor is not running."))
        for worker in self._workers:
            worker.end()
        deadline_s = time.monotonic() + _ENDING_S
        for worker in self._workers:
            if worker.is_alive():
                worker.join(max(deadline_s - time.monotonic(), 0))
        self._show([], events, board.snapshot())


def _open_stream(array: ArrayConfig, ring: Ring | None) -> alsa.Stream:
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
