"""The only loop over windows: one sensor's blocks in, a verdict on each bearing's windows out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from listenstick.config import ArrayConfig, Config
from listenstick.config.directions import aim_of
from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.array.geometry import MICROPHONES_M
from listenstick.diagnosis.array.sound_field import RATE_HZ
from listenstick.diagnosis.baseline.carrying import CarryingStage
from listenstick.diagnosis.baseline.tracking import BaselineStage
from listenstick.diagnosis.decision import verdict_on
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.pipeline import Pipeline
from listenstick.diagnosis.velocity import Calibration
from listenstick.examination import Doubt, Examination
from listenstick.machine.severity import MachineClass
from listenstick.results import Cause, Verdict
from listenstick.sources.blocks import Block, Windower

# Recordings shorter than a window are taken minutes or hours apart. What three in a row show has
# lasted.
_SNAPSHOT_S = 5.0
_LONGEST_SNAPSHOT_S = 3.0  # a longer one may be a piece of continuous sound, at a low speed


@dataclass(frozen=True)
class WindowVerdict:
    """What one sensor says of one bearing, in one window."""

    array: str
    verdict: Verdict
    seconds: float  # of new sound, or without any
    time_s: float = 0.0  # at the window's end, counted in this sensor's sound
    window: Block | None = None  # None where there was nothing to examine
    measurement: Measurement | None = None  # of that window


class SensorAnalyser:
    """Cuts one sensor's sound into windows and passes each through the pipeline."""

    def __init__(self, pipeline: Pipeline, array: str = "") -> None:
        self.pipeline, self.array = pipeline, array
        self.time_s = 0.0
        self.window_s = pipeline.window_s
        self._windower = Windower(self.window_s)
        self._until_s = 0.0  # how far the windows have reached
        self._breaks = 0  # since the last window
        self._skimming = False  # nobody reads the windows' own verdicts

    def run(self, blocks: Iterable[Block]) -> Iterator[WindowVerdict]:
        """All the windows of one finite recording."""
        for block in blocks:
            yield from self.push(block)
        yield from self.flush()

    def summary(self, blocks: Iterable[Block] = ()) -> list[Verdict]:
        """The verdict on each bearing, over everything heard and then these blocks."""
        self._skimming = True
        try:
            for _ in self.run(blocks):
                pass
        finally:
            self._skimming = False
        return self.pipeline.summary()

    def push(self, block: Block) -> list[WindowVerdict]:
        """The windows that this block completes, in order of time."""
        made = self.flush() if block.gap else []
        channels, size = block.samples.shape
        heard_s = self.time_s - self._until_s + size / block.rate_hz
        self.pipeline.workload.check(heard_s=heard_s, rate_hz=block.rate_hz, channels=channels)
        self.time_s += size / block.rate_hz
        return made + [each for w in self._windower.push(block) for each in self._examine(w)]

    def flush(self) -> list[WindowVerdict]:
        """End a recording, whose tail is examined too."""
        made = []
        for window in self._windower.flush():
            made += [_as_snapshot(each) if window.gap else each for each in self._examine(window)]
        self._until_s = self.time_s
        return made

    def interrupt(self) -> list[WindowVerdict]:
        """The sound broke off, and what came just before is not worth a verdict.

        One break only delays the next verdict. From the second in a row, a bearing is `unknown`.
        """
        lost_s, self._until_s = self.time_s - self._until_s, self.time_s
        self._windower.flush()
        self._breaks += self.time_s > 0
        if self._breaks < 2:
            return []
        doubts = (Doubt(Cause.BREAKING_OFF),)
        verdicts = (
            verdict_on(Examination(b, doubts=doubts)) for b in self.pipeline.bearings.values()
        )
        return [WindowVerdict(self.array, verdict, lost_s, self.time_s) for verdict in verdicts]

    def _examine(self, window: Block) -> list[WindowVerdict]:
        # A stretch's last window overlaps the one before, and that sound must not count twice.
        new_s = min(window.samples.shape[-1] / window.rate_hz, self.time_s - self._until_s)
        self._until_s += new_s
        self._breaks = 0
        if not self.pipeline.bearings:
            return []
        samples, pipeline = window.samples, self.pipeline
        heard = pipeline.measure(samples, window.rate_hz, gap=window.gap, lossy=window.lossy)
        if self._skimming:
            pipeline.skim(heard, samples, new_s=new_s, unit=window.unit)
            return []
        unit, scale = pipeline.calibration.of(window.unit)
        calibrated = replace(window, unit=unit, scale=scale)
        return [
            WindowVerdict(self.array, each, new_s, self._until_s, calibrated, heard)
            for each in pipeline.verdicts(heard, samples, new_s=new_s, unit=window.unit)
        ]


def _as_snapshot(heard: WindowVerdict) -> WindowVerdict:
    """No passing neighbour is in three in a row, so a new sound need not be waited out."""
    sound = replace(heard.verdict.sound, snapshot=heard.seconds < _LONGEST_SNAPSHOT_S)
    verdict = replace(heard.verdict, sound=sound)
    return replace(heard, verdict=verdict, seconds=max(heard.seconds, _SNAPSHOT_S))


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
        stage = CarryingStage if live else BaselineStage
        baseline = stage(array.baseline, array=array.type, channel=array.channel)
    positions = [BearingPosition(b.to_examine(), aim_of(b, array)) for b in config.bearings]
    rattles = any(each.bearing.machine_type.rattles for each in positions)
    pipeline = Pipeline(
        positions,
        model,
        array=array.name if array.type else None,
        baseline=baseline,
        running_dbfs=array.running_dbfs,
        calibration=Calibration(array.unit(), array.g_per_sample()),
        machine=MachineClass(config.machine_group, config.mounting, rattles),
        live=live,
    )
    # What the speeds alone rule out is refused now, and the rest when the first sound comes.
    channels = len(MICROPHONES_M) if array.type else 1
    pipeline.workload.check(heard_s=0, rate_hz=array.rate_hz or RATE_HZ, channels=channels)
    return SensorAnalyser(pipeline, array.name)
