"""The monitor on recorded or simulated sound, in the caller's thread and by the sound's clock."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from listenstick.config import Config
from listenstick.config.outputs import PageConfig
from listenstick.errors import InputError
from listenstick.monitor import messages
from listenstick.monitor.clock import SoundClock
from listenstick.monitor.core import Monitor
from listenstick.monitor.folder import is_held, recording_in, state_folder
from listenstick.monitor.history.recorder import Recorder
from listenstick.monitor.outputs import Output, page_url, running, start_outputs
from listenstick.monitor.reload import load
from listenstick.monitor.status import ArrayHealth, Snapshot, WindowReport
from listenstick.sources.blocks import Block
from listenstick.stream import SensorAnalyser

_TICK_S = 0.25


class Replay:
    """One sensor's recordings, heard one after another as one machine's running."""

    def __init__(self, config: Config, analyser: SensorAnalyser, recorder: Recorder | None = None):
        self.analyser, self._clock = analyser, SoundClock()
        names = analyser.pipeline.bearings
        self.monitor = Monitor(config, names, self._clock, recorder, replay=True)
        self._began_s: float | None = None
        self.monitor.arrays = (ArrayHealth(analyser.array, hearing=True),)

    def hear(self, blocks: Iterable[Block], *, real_time: bool = False) -> Iterator[WindowReport]:
        """The reports on one recording. Alarms carry over to the next."""
        self.monitor.brief(self.analyser.array, self.analyser.pipeline)
        self._began_s = self._began_s or time.monotonic()
        try:
            for heard in self.analyser.run(blocks):
                if real_time:
                    self._wait_until(heard.time_s, self._began_s)
                self._clock.heard_s = heard.time_s
                report = self.monitor.take(heard)
                self.monitor.learning.store()
                self.monitor.routine.make()
                self.monitor.post()
                if report:
                    yield report
                self.monitor.brief(self.analyser.array, self.analyser.pipeline)
        except InputError:
            self.analyser.interrupt()  # or the next recording's first window would hold its end
            raise

    def _wait_until(self, time_s: float, began_s: float) -> None:
        """Meanwhile the monitor's clock runs, so that its heartbeat shows on the outputs."""
        while (now_s := time.monotonic() - began_s) < time_s:
            self._clock.heard_s = max(self._clock.heard_s, now_s)
            self.monitor.post()
            time.sleep(min(time_s - now_s, _TICK_S))


@contextmanager
def replaying(
    config: Config,
    folder: Path | None,
    note: Callable[[str], None],
    page: Callable[[PageConfig, Callable[[], Snapshot]], Output] | None = None,
) -> Iterator[Replay]:
    """A replay that feeds the config's outputs, and keeps a history if it is given a folder.

    The config must hold one array. A history that could not be written is an InputError at the end.
    """
    loaded = load(config)
    (analyser,) = loaded.analysers.values()
    outputs = config.mqtt or config.modbus or config.notify or config.page
    if outputs and _in_use(state_folder(config)):
        note(messages.outputs_left_to(state_folder(config)))
        config = replace(config, mqtt=None, modbus=None, notify=None, page=None)
    with ExitStack() as opened:
        recorder = None
        if folder:
            history = recording_in(folder, config.history.max_mb, patient=True)
            recorder = opened.enter_context(history)
        replay = Replay(config, analyser, recorder)
        monitor = replay.monitor
        opened.enter_context(start_outputs(config, monitor.store))
        monitor.use(loaded.model_name, loaded.baselines)
        monitor.start()
        opened.callback(monitor.finish)
        if monitor.alarms_lost:
            note(messages.LOST_ALARMS_PROBLEM)
        if config.page and page:
            server = page(config.page, monitor.store.snapshot)
            opened.enter_context(running({"page": server}, monitor.store.complain))
            note(messages.page_address(page_url(config.page)))
        yield replay
    for problem in monitor.store.problems().values():
        note(problem)
    if monitor.learning.problem:
        note(monitor.learning.problem)
    if recorder and recorder.damage:
        note(recorder.damage)
    if recorder and recorder.problem:
        raise InputError(recorder.problem)


def _in_use(folder: Path) -> bool:
    with suppress(InputError):  # a folder that may not be read is some service's
        return is_held(folder)
    return True
