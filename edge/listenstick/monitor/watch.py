"""All of a live monitor that rests on the config's facts: analysers, alarms, history and outputs.

When those facts change, it is ended and begun anew. The devices stay open meanwhile, so that no
relay drops.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from listenstick.config import Config
from listenstick.errors import InputError
from listenstick.monitor import messages
from listenstick.monitor.capture import Analysis, SupervisedCapture
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.commands import Command
from listenstick.monitor.control import Answer
from listenstick.monitor.core import Monitor
from listenstick.monitor.events import Event
from listenstick.monitor.folder import recording_in
from listenstick.monitor.learning import LearningWriter
from listenstick.monitor.outputs import start_outputs
from listenstick.monitor.present import Present
from listenstick.monitor.reload import Loaded, Reloader
from listenstick.monitor.routine import RoutineMaker
from listenstick.monitor.status import STALE_S, ArrayHealth, Snapshot, WindowReport, event_record
from listenstick.monitor.worker import end_all
from listenstick.results import Cause, State, Verdict
from listenstick.stream import WindowVerdict

Show = Callable[[Sequence[WindowReport], Sequence[Event], Snapshot], None]

_REMIND_S = 3.0  # between reports while there is no window to report on
_DROPS_MATTER_S = 600.0

_Excuse = tuple[State, Cause | None, str]
_LISTENING: _Excuse = (State.UNKNOWN, Cause.NOT_HEARD_YET, messages.LISTENING_AGAIN)


class _Sensor:
    """One array's threads, and what the main loop last said in their stead."""

    def __init__(self, name: str, capture: SupervisedCapture, analysis: Analysis) -> None:
        self.name, self.capture, self.analysis = name, capture, analysis
        self.excuse: _Excuse | None = None
        self.said_s, self.dropped_s = 0.0, capture.backlog.dropped_s
        self.dropped_at_s = -_DROPS_MATTER_S


class Watch:
    """Only the main loop calls it. Its own threads give that loop their jobs, through `queue`.

    Making one may raise an InputError, and writes nothing in the history.
    """

    def __init__(
        self,
        config: Config,
        folder: Path,
        captures: Mapping[str, SupervisedCapture],
        queue: Callable[[Callable[[], object]], None],
        show: Show,
    ) -> None:
        self.config, self._queue, self._show = config, queue, show
        self.contact: bool | None = None  # whether the machine runs, by its contact
        self._reports: list[WindowReport] = []
        self._begun = self._ended = False
        self.reloader = Reloader(
            config, folder, self._later(self._use), lambda name: captures[name].latest
        )
        with ExitStack() as opened:
            self.recorder = opened.enter_context(recording_in(folder, config.history.max_mb))
            names = [bearing.name for bearing in config.bearings]
            self.monitor = Monitor(config, names, MonitorClock(), self.recorder, stale_s=STALE_S)
            self._opened = opened.pop_all()
        self._sensors = {}
        for array in config.arrays:
            analyser, capture = self.reloader.loaded.analysers[array.name], captures[array.name]
            analysis = Analysis(array, analyser, capture.backlog, self._later(self._take))
            self._sensors[array.name] = _Sensor(array.name, capture, analysis)
        self.analyses = [sensor.analysis for sensor in self._sensors.values()]
        self.workers = [
            *self.analyses,
            self.reloader,
            LearningWriter(self.monitor.learning),
            RoutineMaker(self.monitor.routine),
        ]

    def begin(self, notes: Iterable[str]) -> None:
        """An output's setting can still refuse it, with an InputError."""
        self._opened.enter_context(start_outputs(self.config, self.monitor.store))
        self.monitor.use(self.reloader.loaded.model_name, self.reloader.loaded.baselines)
        self.monitor.start()
        self._begun = True
        for text in notes:
            self.monitor.note(text)
        self._brief()
        self._post([])
        for worker in self.workers:
            worker.start()

    def step(self, problems: Sequence[str | None]) -> None:
        """`problems` are the devices'."""
        self._brief()
        for sensor in self._sensors.values():
            self._speak_for(sensor)
        self._reports += self.monitor.expire()
        self._post(problems)

    def obey(self, command: Command, answer: Answer, problems: Sequence[str | None]) -> None:
        if not answer.set_running_or_notify_cancel():
            return
        try:
            events = self.monitor.obey(command)
        except InputError as error:
            answer.set_result({"error": str(error)})
            return
        self._post(problems)
        stored = self.monitor.store.snapshot().instrument.storing
        answer.set_result({"events": [event_record(event) for event in events], "stored": stored})

    def present(self, bearing: str) -> Present | None:
        """Unlike the rest, any thread may call this."""
        if not (latest := self.monitor.examined(bearing)):
            return None
        pipeline = self._sensors[latest.array].analysis.analyser.pipeline
        comparing = pipeline.baseline or self.monitor.learning.learners.get(latest.array)
        return latest.present(pipeline.bearings[bearing], comparing.baseline if comparing else None)

    def end(self, patience_s: float) -> None:
        """Threads that have not ended within this time are left behind."""
        with self._opened:
            if self._begun and not self._ended:
                self._ended, store = True, self.monitor.store
                events = self.monitor.finish()
                store.post(store.snapshot().abandoned(messages.NOT_RUNNING))
                end_all(self.workers, patience_s)
                self._show([], events, store.snapshot())

    def _later(self, method: Callable[..., object]) -> Callable[..., None]:
        """The method as other threads may call it: the main loop runs it, if it is not too late."""

        def run(*values: object) -> None:
            if not self._ended:
                method(*values)

        return lambda *values: self._queue(partial(run, *values))

    def _brief(self) -> None:
        """Tell each pipeline what only the main loop knows."""
        for name, sensor in self._sensors.items():
            pipeline = sensor.analysis.analyser.pipeline
            self.monitor.brief(name, pipeline)
            pipeline.running_contact = bool(self.contact)

    def _take(self, heard: WindowVerdict) -> None:
        sensor = self._sensors[heard.array]
        if self._excuse(sensor):
            return  # it is of sound from before the trouble
        sensor.excuse = None
        if self.contact and heard.verdict.state is State.STOPPED:
            heard = replace(heard, verdict=messages.contact_disagrees(heard.verdict.bearing))
        if report := self.monitor.take(heard):
            self._reports.append(report)

    def _excuse(self, sensor: _Sensor) -> _Excuse | None:
        """Why no window of this array counts at present."""
        if reason := sensor.capture.deaf:
            return State.UNKNOWN, Cause.SENSOR_LOST, reason
        if reason := sensor.analysis.late:
            return State.UNKNOWN, Cause.ANALYSIS_LATE, reason
        return (State.STOPPED, None, messages.CONTACT_OPEN) if self.contact is False else None

    def _speak_for(self, sensor: _Sensor) -> None:
        sensor.capture.paused = self.contact is False
        excuse = self._excuse(sensor) or (sensor.excuse and _LISTENING)
        now_s = self.monitor.clock.uptime_s()
        if not excuse or (excuse == sensor.excuse and now_s - sensor.said_s < _REMIND_S):
            return
        seconds = now_s - sensor.said_s if sensor.excuse else 0.0
        sensor.excuse, sensor.said_s = excuse, now_s
        state, cause, reason = excuse
        for bearing in self.config.bearings:
            verdict = Verdict(bearing.name, state, reason, cause=cause)
            heard = WindowVerdict(sensor.name, verdict, seconds)
            if report := self.monitor.take(heard):
                self._reports.append(report)

    def _use(self, loaded: Loaded) -> None:
        for name, sensor in self._sensors.items():
            sensor.analysis.analyser = loaded.analysers[name]
        self.monitor.use(loaded.model_name, loaded.baselines)
        self.monitor.note(messages.reloaded(loaded.model_name, loaded.baselines))

    def _post(self, of_devices: Sequence[str | None]) -> None:
        monitor = self.monitor
        problems = [*of_devices, *(worker.problem for worker in self.workers)]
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
        now_s = self.monitor.clock.uptime_s()
        if sensor.capture.backlog.dropped_s > sensor.dropped_s:
            sensor.dropped_s, sensor.dropped_at_s = sensor.capture.backlog.dropped_s, now_s
        if now_s - sensor.dropped_at_s >= _DROPS_MATTER_S:
            return None
        return messages.sound_dropped(sensor.name)
