"""Blocks in, reports out: the monitor at its barest, with one array and nothing kept."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from listenstick.config import AlarmConfig
from listenstick.monitor.states import StateMachine, Status
from listenstick.sources.blocks import Block
from listenstick.stream import SensorAnalyser, WindowVerdict


@dataclass(frozen=True)
class Report:
    time_s: float  # since the monitor began: in sound for recordings, by the clock when live
    status: Status
    changed: bool  # the state shown, or its first fault, differs from the last report's

    @classmethod
    def between(cls, before: Status, after: Status, time_s: float) -> "Report":
        old, new = before.shown, after.shown
        return cls(time_s, after, (old.state, old.faults[:1]) != (new.state, new.faults[:1]))


class Monitor:
    """Watches named bearings in one stream of blocks, each in windows of its own length."""

    def __init__(self, analyser: SensorAnalyser, alarm: AlarmConfig) -> None:
        self._analyser = analyser
        self._machines = {name: StateMachine(name, alarm) for name in analyser.pipeline.bearings}

    @property
    def statuses(self) -> dict[str, Status]:
        return {name: machine.status for name, machine in self._machines.items()}

    def listen(self, blocks: Iterable[Block]) -> Iterator[Report]:
        """The reports on one finite recording. Alarms carry over to the next."""
        for block in blocks:
            yield from self.push(block)
        yield from map(self._report, self._analyser.flush())

    def push(self, block: Block) -> list[Report]:
        """The reports on the windows that this block completes, in order of time."""
        return [self._report(heard) for heard in self._analyser.push(block)]

    def _report(self, heard: WindowVerdict) -> Report:
        machine = self._machines[heard.verdict.bearing]
        before = machine.status
        return Report.between(before, machine.update(heard.verdict, heard.seconds), heard.time_s)
