"""One array's sound, cut into each bearing's windows and judged."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from listenstick.diagnosis import quality
from listenstick.diagnosis.hearing import Hearing
from listenstick.diagnosis.verdict import State, Verdict
from listenstick.monitor.config import ArrayConfig
from listenstick.monitor.running import STOPPED_BELOW_DB, level_dbfs
from listenstick.sources.blocks import Block, Windower

# Recordings shorter than a window, which only a baseline can judge, are taken seconds or hours
# apart. What three in a row show has lasted.
_SNAPSHOT_S = 5.0
_BREAKING = "The sound keeps breaking off before a window is complete."
_BREAKING_ADVICE = (
    "Check the USB cable, and see with `listenstick status` whether sound is dropped."
)


@dataclass(frozen=True)
class Heard:
    """What one array says of one bearing."""

    array: str
    verdict: Verdict
    seconds: float  # of new sound, or without any
    time_s: float = 0.0  # at the window's end, counted in this array's sound
    window: Block | None = None  # None where there was nothing to judge


@dataclass
class _Watch:
    listener: Hearing
    windower: Windower
    until_s: float = 0.0  # how far its windows have reached
    breaks: int = 0  # since its last window
    afresh: bool = False


class Watcher:
    def __init__(self, array: ArrayConfig, listeners: Mapping[str, Hearing]) -> None:
        self._array = array
        self.time_s = 0.0
        self._watches = {
            name: _Watch(listener, Windower(listener.window_s))
            for name, listener in listeners.items()
        }

    def push(self, block: Block) -> list[Heard]:
        """The verdicts on the windows that this block completes, in order of time."""
        heard = self.flush() if block.gap else []
        self.time_s += block.samples.shape[-1] / block.rate_hz
        for name, watch in self._watches.items():
            heard += [self._hear(name, window) for window in watch.windower.push(block)]
        return sorted(heard, key=lambda each: each.time_s)

    def flush(self) -> list[Heard]:
        """End a recording, whose tail is judged too."""
        heard = []
        for name, watch in self._watches.items():
            for window in watch.windower.flush():
                each = self._hear(name, window)
                if window.gap and self._array.baseline:
                    each = replace(each, seconds=max(each.seconds, _SNAPSHOT_S))
                heard.append(each)
            watch.until_s = self.time_s
        return heard

    def interrupt(self) -> list[Heard]:
        """The sound broke off, and what came just before is not worth a verdict.

        One break only delays the next verdict. From the second in a row, a bearing is `unknown`.
        """
        heard = []
        for name, watch in self._watches.items():
            lost_s, watch.until_s = self.time_s - watch.until_s, self.time_s
            watch.windower.flush()
            watch.breaks += self.time_s > 0
            if watch.breaks > 1:
                verdict = Verdict(name, State.UNKNOWN, _BREAKING, advice=_BREAKING_ADVICE)
                heard.append(Heard(self._array.name, verdict, lost_s, self.time_s))
        return heard

    def _hear(self, name: str, window: Block) -> Heard:
        watch = self._watches[name]
        # A stretch's last window overlaps the one before, and that sound must not count twice.
        new_s = min(window.samples.shape[-1] / window.rate_hz, self.time_s - watch.until_s)
        watch.until_s += new_s
        watch.breaks = 0
        if quiet := self._too_quiet(window):
            watch.afresh = True
            verdict = Verdict(name, State.STOPPED, quiet)
        else:
            if window.gap or watch.afresh:
                watch.listener.reset()
            verdict = watch.listener.hear(window.samples, window.rate_hz)
            watch.afresh = verdict.state is State.STOPPED
        if verdict.direction:
            verdict = replace(verdict, direction=replace(verdict.direction, array=self._array.name))
        return Heard(self._array.name, verdict, new_s, watch.until_s, window)

    def _too_quiet(self, window: Block) -> str | None:
        if self._array.running_dbfs is None:
            return None
        below_db = self._array.running_dbfs - level_dbfs(window.samples, window.rate_hz)
        # A dead microphone is quiet too, and must not pass for a machine at rest.
        if not below_db > STOPPED_BELOW_DB or all(map(quality.defect, window.samples)):
            return None
        return f"The machine is not running: it is {below_db:.0f} dB under its running level."
