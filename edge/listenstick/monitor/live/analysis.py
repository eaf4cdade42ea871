"""The thread that judges one array's sound."""

from collections.abc import Callable

from listenstick.config import ArrayConfig
from listenstick.errors import ListenstickError
from listenstick.monitor.live.capture import Backlog
from listenstick.monitor.live.worker import Worker, sentence
from listenstick.results import State, Verdict
from listenstick.sources.blocks import Block
from listenstick.stream import SensorAnalyser, WindowVerdict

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
