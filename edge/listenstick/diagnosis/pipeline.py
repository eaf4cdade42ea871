"""One sensor's windows, through each stage in turn: screening, beam, recipe, baseline, decision."""

from collections.abc import Mapping, Sequence

from listenstick.arrays import Floats
from listenstick.diagnosis import quality
from listenstick.diagnosis.analyser import ChannelAnalyser
from listenstick.diagnosis.array.analyser import ArrayAnalyser
from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.array.sound_field import SharedFields
from listenstick.diagnosis.baseline.tracking import BaselineStage
from listenstick.diagnosis.decision import verdict_on
from listenstick.diagnosis.exemptions import Exemption, exempted
from listenstick.diagnosis.levels import octave_levels_db
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.screening import Screening, SharedScreens
from listenstick.examination import Examination
from listenstick.results import State, Verdict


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
        self._running_dbfs = running_dbfs if live else None
        self._live = live
        self._broken: set[str] = set()  # by a stop or a gap, since they were last examined
        self._analysers: dict[str, ChannelAnalyser | ArrayAnalyser] = {}
        fields, screens = SharedFields(), SharedScreens(array=array is not None)
        self._screenings = {name: Screening(screens) for name in self.bearings}
        for position in positions:
            name = position.bearing.name
            # A model that votes has learned the raw channels, and a beam would be strange to it.
            if array is None or model.metadata.votes:
                self._analysers[name] = ChannelAnalyser(position.bearing, model, live=live)
            else:
                others = [other for other in positions if other is not position]
                self._analysers[name] = ArrayAnalyser(
                    position, model, others=others, array=array, fields=fields, live=live
                )
        self.windows_s = {name: each.window_s for name, each in self._analysers.items()}
        if baseline:
            baseline.follow(self.windows_s)

    def verdict(
        self, name: str, samples: Floats, rate_hz: float, *, gap: bool, lossy: str | None = None
    ) -> Verdict:
        """On one bearing, in a window of channels × samples that follows a `gap` or not."""
        screened = self._screenings[name].check(samples, rate_hz, gap=gap, lossy=lossy)
        if fault := screened.fault:
            examination = Examination(self.bearings[name], doubts=(fault,))
            self._broken |= {name} if gap else set()
        else:
            examination = screened.noted(self._examine(name, screened.samples, rate_hz, gap))
        verdict = verdict_on(examination)
        if verdict.state is State.STOPPED:
            self._broken.add(name)
        return verdict

    def summary(self) -> list[Verdict]:
        """On each bearing, over everything heard."""
        examinations = [
            self._screenings[name].summary(each.summary()) for name, each in self._analysers.items()
        ]
        if self.baseline:
            examinations = self.baseline.summary(examinations)
        return [verdict_on(examination) for examination in examinations]

    def _examine(self, name: str, samples: Floats, rate_hz: float, gap: bool) -> Examination:
        if self._running_dbfs is not None and (
            under_db := quality.under_running_db(samples, rate_hz, self._running_dbfs)
        ):
            return Examination(self.bearings[name], under_running_db=under_db)
        analyser = self._analysers[name]
        if self._live and (gap or name in self._broken):
            analyser.reset()
        self._broken.discard(name)
        examination = analyser.examine(samples, rate_hz)
        if self.baseline:
            examination = self.baseline.compare(examination, samples, rate_hz)
        if exemptions := self.exemptions.get(name):
            examination = exempted(examination, exemptions, octave_levels_db(samples, rate_hz))
        return examination
