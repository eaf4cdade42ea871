"""The only loop over windows: one sensor's blocks in, a verdict on each bearing's windows out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from listenstick.config import ArrayConfig, Config
from listenstick.config.directions import aim_of
from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.baseline.tracking import BaselineStage
from listenstick.diagnosis.decision import verdict_on
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.pipeline import Pipeline
from listenstick.examination import Doubt, Examination
from listenstick.results import Cause, Verdict
from listenstick.sources.blocks import Block, Windower

# Recordings shorter than a window, which only a baseline can examine, are taken seconds or hours
# apart. What three in a row show has lasted.
_SNAPSHOT_S = 5.0


@dataclass(frozen=True)
class WindowVerdict:
    """What one sensor says of one bearing, in one window."""

    array: str
    verdict: Verdict
    seconds: float  # of new sound, or without any
    time_s: float = 0.0  # at the window's end, counted in this sensor's sound
    window: Block | None = None  # None where there was nothing to examine


@dataclass
class _Progress:
    windower: Windower
    until_s: float = 0.0  # how far its windows have reached
    breaks: int = 0  # since its last window


class SensorAnalyser:
    """Cuts one sensor's sound into windows and passes each through the pipeline."""

    def __init__(self, pipeline: Pipeline, array: str = "") -> None:
        self.pipeline, self.array = pipeline, array
        self.time_s = 0.0
        self._progress = {
            name: _Progress(Windower(window_s)) for name, window_s in pipeline.windows_s.items()
        }

    @property
    def window_s(self) -> float:
        """The longest of its bearings' windows."""
        return max(self.pipeline.windows_s.values(), default=0.0)

    def run(self, blocks: Iterable[Block]) -> Iterator[WindowVerdict]:
        """All the windows of one finite recording."""
        for block in blocks:
            yield from self.push(block)
        yield from self.flush()

    def summary(self, blocks: Iterable[Block] = ()) -> list[Verdict]:
        """The verdict on each bearing, over everything heard and then these blocks."""
        for _ in self.run(blocks):
            pass
        return self.pipeline.summary()

    def push(self, block: Block) -> list[WindowVerdict]:
        """The windows that this block completes, in order of time."""
        made = self.flush() if block.gap else []
        self.time_s += block.samples.shape[-1] / block.rate_hz
        for name, progress in self._progress.items():
            made += [self._measure(name, window) for window in progress.windower.push(block)]
        return sorted(made, key=lambda each: each.time_s)

    def flush(self) -> list[WindowVerdict]:
        """End a recording, whose tail is examined too."""
        made = []
        for name, progress in self._progress.items():
            for window in progress.windower.flush():
                each = self._measure(name, window)
                if window.gap and self.pipeline.baseline:
                    each = replace(each, seconds=max(each.seconds, _SNAPSHOT_S))
                made.append(each)
            progress.until_s = self.time_s
        return made

    def interrupt(self) -> list[WindowVerdict]:
        """The sound broke off, and what came just before is not worth a verdict.

        One break only delays the next verdict. From the second in a row, a bearing is `unknown`.
        """
        made = []
        for name, progress in self._progress.items():
            lost_s, progress.until_s = self.time_s - progress.until_s, self.time_s
            progress.windower.flush()
            progress.breaks += self.time_s > 0
            if progress.breaks > 1:
                doubts = (Doubt(Cause.BREAKING_OFF),)
                verdict = verdict_on(Examination(self.pipeline.bearings[name], doubts=doubts))
                made.append(WindowVerdict(self.array, verdict, lost_s, self.time_s))
        return made

    def _measure(self, name: str, window: Block) -> WindowVerdict:
        progress = self._progress[name]
        # A stretch's last window overlaps the one before, and that sound must not count twice.
        new_s = min(window.samples.shape[-1] / window.rate_hz, self.time_s - progress.until_s)
        progress.until_s += new_s
        progress.breaks = 0
        verdict = self.pipeline.verdict(
            name, window.samples, window.rate_hz, gap=window.gap, lossy=window.lossy
        )
        return WindowVerdict(self.array, verdict, new_s, progress.until_s, window)


def analyser_for(
    config: Config,
    array: ArrayConfig,
    model: Model,
    *,
    live: bool = False,
    baseline: BaselineStage | None = None,
) -> SensorAnalyser:
    """For the config's bearings in the sound of one sensor. Every verdict comes through here.

    A `live` one is for a monitor: each window's verdict also draws on the minute before it.
    A `baseline` stands in place of the config's.
    """
    if array.baseline and not baseline:
        baseline = BaselineStage(array.baseline, array=array.type, channel=array.channel)
    pipeline = Pipeline(
        [BearingPosition(each.resolve(), aim_of(each, array)) for each in config.bearings],
        model,
        array=array.name if array.type else None,
        baseline=baseline,
        running_dbfs=array.running_dbfs,
        live=live,
    )
    return SensorAnalyser(pipeline, array.name)
