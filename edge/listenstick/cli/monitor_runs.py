"""The two ways in which `listenstick monitor` runs, and what it prints."""

import ctypes
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from listenstick.api import open_source
from listenstick.cli import wording
from listenstick.cli.program import Failures, each_path, say, say_wrapped, warn
from listenstick.config import Config
from listenstick.diagnosis.model import load_model
from listenstick.errors import InputError
from listenstick.monitor.capture import as_live
from listenstick.monitor.clock import SoundClock, iso
from listenstick.monitor.core import Monitor
from listenstick.monitor.events import Event, EventKind
from listenstick.monitor.folder import held, is_held, recording_in, state_folder
from listenstick.monitor.outputs import start_outputs
from listenstick.monitor.reload import load_analysers, model_name
from listenstick.monitor.status import ArrayHealth, Snapshot, WindowReport, report_record
from listenstick.results import State
from listenstick.stream import WindowVerdict

_M_ARENA_MAX = -8
_OWN_REPORT = (EventKind.RAISED, EventKind.CHANGED, EventKind.CLEARED, EventKind.STATE)


def live(config: Config, *, off: bool, as_json: bool) -> None:
    if sys.platform != "linux" or not (off or find_spec("alsaaudio")):
        raise InputError(
            "live sound needs Linux and pyalsaaudio; install listenstick[pi], "
            "or give recordings with --replay FILE..."
        )
    from listenstick.monitor.service import serve, switch_off

    config = replace(config, arrays=tuple(map(as_live, config.arrays)))
    folder = state_folder(config)
    if off:
        with ExitStack() as opened:
            if folder.is_dir():
                opened.enter_context(held(folder))
            switch_off(config)
        return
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
    # A journal on an SD card is spared the line for each window.
    printer = _Printer(config.machine, news_only=not sys.stdout.isatty())

    def show(reports: Sequence[WindowReport], events: Sequence[Event], snapshot: Snapshot) -> None:
        with suppress(OSError):  # a log on a full disk must not end the monitoring
            for report in reports:
                if as_json:
                    origin = {"machine": config.machine, "utc": iso(snapshot.time)}
                    dropped = {"dropped_s": snapshot.instrument.dropped_s}
                    say(wording.json_line(origin | report_record(report) | dropped))
                else:
                    printer.print(report)
        with suppress(OSError):
            for event in events:
                if event.kind not in _OWN_REPORT:
                    warn(event_line(event.bearing, event.text, event.by))

    serve(config, folder, show)


def replay(config: Config, files: Iterable[str], folder: Path | None, *, as_json: bool) -> None:
    (array,) = config.arrays
    loaded = load_analysers(config, load_model(config.model), model_name(config.model))
    analyser = loaded.analysers[array.name]
    clock, printer, failures = SoundClock(), _Printer(config.machine), Failures()

    def take(verdicts: Iterable[WindowVerdict], path: Path) -> None:
        for heard in verdicts:
            clock.heard_s = heard.time_s
            report = monitor.take(heard)
            monitor.post()
            if report and as_json:
                origin = {"file": str(path), "machine": config.machine}
                say(wording.json_line(origin | report_record(report)))
            elif report:
                printer.print(report)

    config = _without_a_live_monitors_outputs(config)  # before we hold a folder ourselves
    with ExitStack() as opened:
        recorder = None
        if folder:
            recorder = opened.enter_context(
                recording_in(folder, config.history.max_mb, patient=True)
            )
        monitor = Monitor(config, analyser.pipeline.windows_s, clock, recorder, replay=True)
        monitor.arrays = (ArrayHealth(array.name, hearing=True),)
        opened.enter_context(start_outputs(config, monitor.store))
        monitor.use(loaded.model_name, loaded.baselines)
        monitor.start(f"Started to replay recordings, with {loaded.model_name}.")
        opened.callback(monitor.finish, "The replay ended.")
        for path in each_path(files, failures):
            with failures.noted():
                try:
                    recording = open_source(path, array)
                    if not as_json:
                        say(f"{path}: {recording.channel}, {recording.rate_hz:g} Hz")
                    for block in recording.blocks():
                        take(analyser.push(block), path)
                except InputError:
                    analyser.interrupt()  # or the next file's first window would hold its end
                    raise
                take(analyser.flush(), path)
                for note in recording.notes:
                    warn(f"note: {path}: {note}")
    for problem in monitor.store.problems().values():
        warn(f"note: {problem}")
    if recorder and recorder.damage:
        warn(f"note: {recorder.damage}")
    if recorder and recorder.problem:
        with failures.noted():
            raise InputError(recorder.problem)
    failures.exit_if_any()


def _without_a_live_monitors_outputs(config: Config) -> Config:
    if not (config.mqtt or config.modbus or config.page):
        return config
    folder = state_folder(config)
    with suppress(InputError):  # a folder that may not be read is some service's
        if not is_held(folder):
            return config
    warn(
        f"note: MQTT, Modbus and the page stay off, since they belong to the monitor on {folder}; "
        "stop it, or give the trial a config with its own machine, state_dir and ports"
    )
    return replace(config, mqtt=None, modbus=None, page=None)


def share_one_heap() -> None:
    """glibc gives each thread a heap, and each heap keeps the most that it ever held."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


def event_line(bearing: str, text: str, by: str | None) -> str:
    return f"{bearing and f'{bearing}: '}{text}{f' ({by})' if by else ''}"


class _Printer:
    """A line for each window, explained only when there is something new to explain."""

    def __init__(self, machine: str | None, *, news_only: bool = False) -> None:
        self._machine, self._news_only = machine, news_only
        self._causes: dict[str, str] = {}

    def print(self, report: WindowReport) -> None:
        heard = report.status.heard
        # Without its figures, which are new in every window.
        cause = re.sub(r"\d+", "", heard.reason) if heard.state is State.UNKNOWN else ""
        news = report.changed or cause != self._causes.get(heard.bearing)
        self._causes[heard.bearing] = cause
        if news or not self._news_only:
            say(wording.report_line(report, self._machine))
        if news:
            for line in wording.explanation(report.status):
                say_wrapped(" " * 9, line)
