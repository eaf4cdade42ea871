"""The thread that judges one array's sound."""

from collections.abc import Callable, Mapping

from listenstick.diagnosis.hearing import Hearing
from listenstick.diagnosis.verdict import State, Verdict
from listenstick.errors import ListenstickError
from listenstick.monitor.config import ArrayConfig
from listenstick.monitor.live.capture import Backlog
from listenstick.monitor.live.worker import Worker, sentence
from listenstick.monitor.watcher import Heard, Watcher
from listenstick.sources.blocks import Block

_SLOW_S = 10.0


class Analysis(Worker):
    def __init__(
        self,
        array: ArrayConfig,
        listeners: Mapping[str, Hearing],
        backlog: Backlog,
        hand_over: Callable[[Heard], None],
    ) -> None:
        super().__init__(f"analysis of {array.name}")
        self._array, self._backlog, self._hand_over = array, backlog, hand_over
        self.listeners = listeners  # others may put new ones here

    @property
    def late(self) -> str | None:
        """Why the last verdict is too old to show, if it is."""
        longest_s = max(listener.window_s for listener in self.listeners.values())
        if self.busy_s > max(_SLOW_S, longest_s):
            return "The analysis does not keep up; see what else runs on this computer."
        return None

    def work(self) -> None:
        listeners = self.listeners
        watcher = Watcher(self._array, listeners)
        while self.rest():
            if self.listeners is not listeners:
                listeners = self.listeners
                watcher = Watcher(self._array, listeners)
            if block := self._backlog.get(timeout_s=0.2):
                verdicts, late = self._hear(watcher, block), self.late
                self.rest()
                for heard in verdicts:
                    if heard.verdict.state.flagged or not late:  # old sound cannot make it green
                        self._hand_over(heard)

    def _hear(self, watcher: Watcher, block: Block) -> list[Heard]:
        try:
            heard = (watcher.interrupt() if block.gap else []) + watcher.push(block)
        except ListenstickError as error:  # such as a baseline that does not fit this sound
            self.problem = sentence(error)
            watcher.interrupt()
            verdicts = [Verdict(name, State.UNKNOWN, self.problem) for name in self.listeners]
            return [Heard(self._array.name, verdict, 0.0) for verdict in verdicts]
        if heard:
            self.problem = None
        return heard
