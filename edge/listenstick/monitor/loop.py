"""Blocks in, reports out. The loop knows neither where sound comes from nor where reports go."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from listenstick.diagnosis.hearing import Hearing
from listenstick.diagnosis.verdict import State, Verdict
from listenstick.monitor.config import AlarmConfig
from listenstick.monitor.states import StateMachine, Status
from listenstick.sources.blocks import Block, Windower


@dataclass(frozen=True)
class Report:
    time_s: float  # at the window's end, counted in sound since the monitor began
    status: Status
    changed: bool  # the state shown, or its first fault, differs from the last report's


@dataclass
class _Watch:
    listener: Hearing
    windower: Windower
    machine: StateMachine
    until_s: float = 0.0  # how far its windows have reached


class Monitor:
    """Watches named bearings in one stream of blocks, each in windows of its own length."""

    def __init__(self, listeners: Mapping[str, Hearing], alarm: AlarmConfig) -> None:
        self._time_s = 0.0
        self._watches = {
            name: _Watch(listener, Windower(listener.window_s), StateMachine(name, alarm))
            for name, listener in listeners.items()
        }

    @property
    def statuses(self) -> dict[str, Status]:
        return {name: watch.machine.status for name, watch in self._watches.items()}

    def listen(self, blocks: Iterable[Block]) -> Iterator[Report]:
        """The reports on one finite recording. Alarms carry over to the next."""
        for block in blocks:
            yield from self.push(block)
        yield from self.flush()

    def push(self, block: Block) -> list[Report]:
        """The reports on the windows that this block completes, in order of time."""
        reports = self.flush() if block.gap else []
        self._time_s += block.samples.shape[-1] / block.rate_hz
        for watch in self._watches.values():
            reports += [self._hear(watch, window) for window in watch.windower.push(block)]
        return sorted(reports, key=lambda report: report.time_s)

    def flush(self) -> list[Report]:
        """End a stretch of unbroken sound."""
        reports = []
        for watch in self._watches.values():
            reports += [self._hear(watch, window) for window in watch.windower.flush()]
            watch.until_s = self._time_s
        return reports

    def lose(self, reason: str, *, seconds: float = 0.0) -> list[Report]:
        """The source has failed, for `seconds` since the last call. No bearing stays `ok`."""
        self._time_s += seconds
        reports = []
        for name, watch in self._watches.items():
            watch.windower.flush()  # sound from just before a failure is not worth a verdict
            watch.until_s = self._time_s
            reports.append(_report(watch, Verdict(name, State.UNKNOWN, reason), seconds))
        return reports

    def _hear(self, watch: _Watch, window: Block) -> Report:
        if window.gap:
            watch.listener.reset()
        # A stretch's last window overlaps the one before, and that sound must not count twice.
        new_s = min(window.samples.shape[-1] / window.rate_hz, self._time_s - watch.until_s)
        watch.until_s += new_s
        return _report(watch, watch.listener.hear(window.samples, window.rate_hz), new_s)


def _report(watch: _Watch, heard: Verdict, seconds: float) -> Report:
    before = watch.machine.status.shown
    status = watch.machine.update(heard, seconds)
    changed = (before.state, before.faults[:1]) != (status.shown.state, status.shown.faults[:1])
    return Report(watch.until_s, status, changed)
