"""One sensor's windows, through each stage in turn: screening, beam, recipe, baseline, decision."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from listenstick.arrays import Floats
from listenstick.diagnosis import quality
from listenstick.diagnosis.analyser import ChannelAnalyser
from listenstick.diagnosis.array.analyser import ArrayAnalysers
from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.baseline.tracking import BaselineStage
from listenstick.diagnosis.decision import verdict_on
from listenstick.diagnosis.exemptions import Exemption, exempted
from listenstick.diagnosis.levels import octave_levels_db
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.screening import Screening
from listenstick.examination import Doubt, Examination
from listenstick.messages import with_no_history
from listenstick.results import Cause, State, Verdict

# A drive at a third of its speed can be this much quieter. Anything fainter may be a neighbour.
_FAINTEST_DB = 25.0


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
        live: bool = False,
    ) -> None:
        self.bearings = {position.bearing.name: position.bearing for position in positions}
        self.baseline = baseline
        self.exemptions: Mapping[str, Sequence[Exemption]] = {}  # by bearing; a monitor sets them
        self.running_contact = False  # closed; a monitor sets it
        self._running_dbfs = running_dbfs if live else None
        self._live = live
        self._broken = False  # by a stop or a gap, since a window was last examined
        self._quiet = False  # the last window was under the running level
        self._screening = Screening(array=array is not None)
        self._analyser: ChannelAnalyser | ArrayAnalysers
        # A model that votes has learned the raw channels, and a beam would be strange to it.
        if array is None or model.metadata.votes or not positions:
            self._analyser = ChannelAnalyser([*self.bearings.values()], model, live=live)
        else:
            self._analyser = ArrayAnalysers(positions, model, array=array, live=live)
        self.window_s = self._analyser.window_s
        if baseline:
            baseline.follow(self.bearings, self.window_s)

    def verdicts(
        self, samples: Floats, rate_hz: float, *, gap: bool, lossy: str | None = None
    ) -> list[Verdict]:
        """On each bearing, in a window of channels × samples that follows a `gap` or not."""
        if not self.bearings:
            return []
        self._broken |= gap
        screened = self._screening.check(samples, rate_hz, gap=gap, lossy=lossy)
        if fault := screened.fault:
            examinations = [Examination(each, doubts=(fault,)) for each in self.bearings.values()]
        else:
            examinations = list(map(screened.noted, self._examine(screened.samples, rate_hz)))
        verdicts = [verdict_on(examination) for examination in examinations]
        self._broken |= all(verdict.state is State.STOPPED for verdict in verdicts)
        return verdicts

    def summary(self) -> list[Verdict]:
        """On each bearing, over everything heard."""
        examinations = [self._screening.summary(each) for each in self._analyser.summary()]
        if self.baseline:
            examinations = self.baseline.summary(examinations)
        return [with_no_history(verdict_on(examination)) for examination in examinations]

    def _examine(self, samples: Floats, rate_hz: float) -> list[Examination]:
        under_db = None
        if self._running_dbfs is not None:
            under_db = quality.under_running_db(samples, rate_hz, self._running_dbfs)
        if self._live and (self._broken or self._quiet != bool(under_db)):
            self._analyser.reset()
        self._broken, self._quiet = False, bool(under_db)
        examinations = self._analyser.examine(samples, rate_hz)
        if under_db and not any(each.turning for each in examinations):
            return [Examination(b, under_running_db=under_db) for b in self.bearings.values()]
        if under_db and under_db > _FAINTEST_DB:
            faint = Doubt(Cause.TOO_FAINT, {"under_db": under_db})
            examinations = [replace(each, doubts=(faint, *each.doubts)) for each in examinations]
        if self.running_contact:
            examinations = [each.without(Cause.NOT_HEARD_RUNNING) for each in examinations]
        if self.baseline:
            examinations = self.baseline.compare(examinations, samples, rate_hz)
        if any(self.exemptions.values()):
            octaves = octave_levels_db(samples, rate_hz)
            examinations = [
                exempted(each, self.exemptions.get(each.bearing.name, ()), octaves)
                for each in examinations
            ]
        return examinations
