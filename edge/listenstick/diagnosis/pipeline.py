"""One sensor's windows, through each stage in turn, from the screening to the decision."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from listenstick.arrays import Floats
from listenstick.diagnosis.analyser import ChannelAnalyser
from listenstick.diagnosis.array.analyser import ArrayAnalysers
from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.baseline.file import Baseline
from listenstick.diagnosis.baseline.identity import same_sound
from listenstick.diagnosis.baseline.tracking import BaselineStage, Followed
from listenstick.diagnosis.decision import verdict_on
from listenstick.diagnosis.exemptions import Exemption, exempted
from listenstick.diagnosis.measure import Measurement, Setup
from listenstick.diagnosis.measure.levels import (
    SAME_LEVEL_DB,
    STOPPED_BELOW_DB,
    BandLevels,
    typical_bands,
)
from listenstick.diagnosis.memory import Workload
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.screening import Screening
from listenstick.diagnosis.swings import SwingLog
from listenstick.diagnosis.velocity import Calibration, VelocityStage
from listenstick.examination import Doubt, Examination
from listenstick.machine.severity import MachineClass
from listenstick.messages import with_no_history
from listenstick.results import Cause, State, Verdict

# A drive at a third of its speed can be this much quieter. Anything fainter may be a neighbour.
_FAINTEST_DB = 25.0
_JUST_NOW_S = 15.0  # for so long, an unchanged sound shows that a faint shaft still turns


class Learning(Protocol):
    """Compares each window with what it has learned, and learns from it."""

    def compare(
        self, examinations: Sequence[Examination], heard: Measurement, of: Followed
    ) -> list[Examination]: ...

    def learn(
        self, verdicts: Sequence[Verdict], heard: Measurement, *, seconds: float, said_to_run: bool
    ) -> None: ...


class Averages(Protocol):
    """Adds what only a long average of the windows shows."""

    def examine(
        self, examinations: Sequence[Examination], heard: Measurement, taught: Baseline | None
    ) -> list[Examination]: ...


class Pipeline:
    """Gives a verdict on each window of each bearing that one sensor hears, and on them all.

    `array` is the sensor's name if it can be steered, and `running_dbfs` the machine's usual level.
    """

    def __init__(
        self,
        positions: Sequence[BearingPosition],
        model: Model,
        *,
        array: str | None = None,
        baseline: BaselineStage | None = None,
        running_dbfs: float | None = None,
        calibration: Calibration | None = None,
        machine: MachineClass | None = None,
        live: bool = False,
    ) -> None:
        self.bearings = {position.bearing.name: position.bearing for position in positions}
        self.baseline = baseline
        self.exemptions: Mapping[str, Sequence[Exemption]] = {}  # by bearing; a monitor sets them
        self.running_contact = False  # closed; a monitor sets it
        self.learner: Learning | None = None  # where there is no baseline; a monitor sets it
        self.averages: Averages | None = None  # a monitor sets them
        self._running_dbfs = running_dbfs if live else None
        self._live = live
        self._broken = False  # by a stop or a gap, since a window was last examined
        self._running: Measurement | None = None  # the last window in which it was heard to run
        self._unheard_s = 0.0  # since then
        self._windows = 0
        self._levels: deque[BandLevels] = deque(maxlen=64)
        self._swings = SwingLog(live=live)
        self._quiet = False  # the last window was under the running level
        # Impacts that were sampled without a filter lie on a grid too, as a codec's pulses do.
        smooth = not any(b.components or b.machine_type.rattles for b in self.bearings.values())
        self._screening = Screening(
            array=array is not None, may_be_coded=smooth and not live and array is None
        )
        self._setup = Setup([*self.bearings.values()], model.metadata.settings, model.skipped)
        self._analyser: ChannelAnalyser | ArrayAnalysers
        # A model that votes has learned the raw channels, and a beam would be strange to it.
        if array is None or model.metadata.votes or not positions:
            self._analyser = ChannelAnalyser([*self.bearings.values()], model, live=live)
        else:
            self._analyser = ArrayAnalysers(positions, model, array=array, live=live)
        self.window_s = self._analyser.window_s
        signals = self._analyser.signals if isinstance(self._analyser, ArrayAnalysers) else 1
        self.workload = Workload(
            [*self.bearings.values()], model.metadata, self.window_s, signals, live
        )
        whose = self._analyser.whose if isinstance(self._analyser, ArrayAnalysers) else None
        self._followed = Followed(positions, self.window_s, whose)
        self._of_microphones = array is not None  # whatever its file says
        self.calibration = (array is None and calibration) or Calibration()
        self._velocity = VelocityStage(
            self.calibration,
            machine or MachineClass(),
            slowest_rpm=min((b.rpm for b in self.bearings.values() if b.rpm), default=None),
            window_s=self.window_s,
        )
        if baseline:
            baseline.follow(self._followed)

    def measure(
        self, samples: Floats, rate_hz: float, *, gap: bool = False, lossy: str | None = None
    ) -> Measurement:
        """The next window of channels × samples, which follows a `gap` or not."""
        self._broken |= gap
        screened = self._screening.check(samples, rate_hz, gap=gap, lossy=lossy)
        return Measurement(screened, rate_hz, self._setup)

    def verdicts(
        self, heard: Measurement, samples: Floats, *, new_s: float, unit: str | None = None
    ) -> list[Verdict]:
        """On each bearing. `new_s` is how much of the window the last did not hold.

        The velocity needs the `samples` as they came, since some faults of the signal spare it.
        """
        screened = heard.screened
        velocity = None
        if not self._of_microphones:
            velocity = self._velocity.measure(samples, heard.rate_hz, screened, unit)
        learner = self.learner  # another thread may replace it
        if fault := screened.fault:
            bearings = self.bearings.values()
            examinations = [Examination(b, doubts=(fault,), velocity=velocity) for b in bearings]
        else:
            examined = self._examine(heard, learner)
            examinations = [replace(screened.noted(each), velocity=velocity) for each in examined]
        verdicts = [verdict_on(examination) for examination in examinations]
        self._note_levels(heard)
        if self._live:
            verdicts = [_with_bands(each, heard.bands_db, verdicts) for each in verdicts]
        if learner and not fault:
            learner.learn(verdicts, heard, seconds=new_s, said_to_run=self._said_to_run(heard))
        self._broken |= all(verdict.state is State.STOPPED for verdict in verdicts)
        return verdicts

    def skim(self, heard: Measurement, samples: Floats, *, new_s: float, unit: str | None) -> None:
        """Take in a window of which only the summary will speak, with as little work as may be."""
        if self._live or self.baseline or not isinstance(self._analyser, ChannelAnalyser):
            self.verdicts(heard, samples, new_s=new_s, unit=unit)
            return
        if not self._of_microphones:
            self._velocity.measure(samples, heard.rate_hz, heard.screened, unit)
        if not heard.screened.fault:
            self._analyser.skim(heard)
        self._note_levels(heard)

    def summary(self) -> list[Verdict]:
        """On each bearing, over everything heard."""
        examinations = [self._screening.summary(each) for each in self._analyser.summary()]
        if self.baseline:
            examinations = self.baseline.summary(examinations)
        velocity = self._velocity.summary()
        examinations = [replace(self._swings.typical(e), velocity=velocity) for e in examinations]
        bands = typical_bands(self._levels)
        verdicts = (verdict_on(self._exempted(each, bands)) for each in examinations)
        return [with_no_history(_with_bands(each, bands)) for each in verdicts]

    def _note_levels(self, heard: Measurement) -> None:
        """Of ever fewer windows as time goes on, since the summary needs only typical ones."""
        self._windows += not heard.screened.fault
        if not heard.screened.fault and math.isqrt(self._windows) ** 2 == self._windows:
            self._levels.append(heard.bands_db)

    def _exempted(self, examination: Examination, bands: BandLevels) -> Examination:
        taught = self.exemptions.get(examination.bearing.name)
        return exempted(examination, taught, bands) if taught else examination

    def _just_heard(self, examinations: Sequence[Examination], heard: Measurement) -> bool:
        """Whether the sound is that of a moment ago, in which every shaft was heard turning."""
        if not any(each.has(Cause.NOT_HEARD_RUNNING) for each in examinations):
            running = all(each.speed and not each.findings for each in examinations)
            running &= heard.seconds <= _JUST_NOW_S  # a longer one would only take memory
            self._running, self._unheard_s = heard if running else None, 0.0
            return False
        self._unheard_s += heard.seconds
        lately = self._running if self._unheard_s <= _JUST_NOW_S else None
        return bool(lately and same_sound(heard.signature, lately.signature))

    def _said_to_run(self, heard: Measurement) -> bool:
        if self.running_contact or self._running_dbfs is None:
            return self.running_contact
        return abs(heard.level_dbfs - self._running_dbfs) <= SAME_LEVEL_DB

    def _examine(self, heard: Measurement, learner: Learning | None) -> list[Examination]:
        under_db = 0.0 if self._running_dbfs is None else self._running_dbfs - heard.level_dbfs
        under_db *= under_db > STOPPED_BELOW_DB
        if self._live and (self._broken or self._quiet != bool(under_db)):
            self._analyser.reset()
        self._broken, self._quiet = False, bool(under_db)
        examinations = self._analyser.examine(heard)
        if under_db and not any(each.turning for each in examinations):
            return [Examination(b, under_running_db=under_db) for b in self.bearings.values()]
        if under_db > _FAINTEST_DB:
            faint = Doubt(Cause.TOO_FAINT, {"under_db": under_db})
            examinations = [replace(each, doubts=(faint, *each.doubts)) for each in examinations]
        if (self._live and self._just_heard(examinations, heard)) or self.running_contact:
            examinations = [each.without(Cause.NOT_HEARD_RUNNING) for each in examinations]
        if self.baseline:
            examinations = self.baseline.compare(examinations, heard)
        elif learner:
            examinations = learner.compare(examinations, heard, self._followed)
        if averages := self.averages:
            examinations = averages.examine(
                examinations, heard, self.baseline.baseline if self.baseline else None
            )
        examinations = [self._swings.measured(each, heard) for each in examinations]
        if any(self.exemptions.values()):
            examinations = [self._exempted(each, heard.bands_db) for each in examinations]
        return examinations


def _with_bands(verdict: Verdict, bands: BandLevels, among: Sequence[Verdict] = ()) -> Verdict:
    """And with what the sensor's other bearings mean for hearing this one."""
    others = (f for each in among if each.bearing != verdict.bearing for f in each.findings)
    outshone = not verdict.faults and any(each.outshines for each in others)
    sound = replace(
        verdict.sound, octaves_db=bands.octaves, thirds_db=bands.thirds, outshone=outshone
    )
    return replace(verdict, sound=sound)
