"""Blocks in, reports out: the monitor at its barest, with one array and nothing kept."""

from collections.abc import Iterable, Iterator

from listenstick.config import AlarmConfig
from listenstick.monitor.alarms import AlarmStatus, StateMachine
from listenstick.monitor.status import WindowReport
from listenstick.sources.blocks import Block
from listenstick.stream import SensorAnalyser, WindowVerdict


class BareMonitor:
    """Watches named bearings in one stream of blocks, each in windows of its own length."""

    def __init__(self, analyser: SensorAnalyser, alarm: AlarmConfig) -> None:
        self._analyser = analyser
        self._machines = {name: StateMachine(name, alarm) for name in analyser.pipeline.bearings}

    @property
    def statuses(self) -> dict[str, AlarmStatus]:
        return {name: machine.status for name, machine in self._machines.items()}

    def listen(self, blocks: Iterable[Block]) -> Iterator[WindowReport]:
        """The reports on one finite recording. Alarms carry over to the next."""
        for block in blocks:
            yield from self.push(block)
        yield from map(self._report, self._analyser.flush())

    def push(self, block: Block) -> list[WindowReport]:
        """The reports on the windows that this block completes, in order of time."""
        return [self._report(heard) for heard in self._analyser.push(block)]

    def _report(self, heard: WindowVerdict) -> WindowReport:
        machine = self._machines[heard.verdict.bearing]
        before = machine.status
        return WindowReport.between(
            before, machine.update(heard.verdict, heard.seconds), heard.time_s
        )
