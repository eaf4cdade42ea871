"""A monitor's windows: set against what its learner has so far, and then handed to that."""

from collections.abc import Sequence

from listenstick.diagnosis.baseline.carrying import CarryingStage, Departed
from listenstick.diagnosis.baseline.file import FEWEST_BANDS, Baseline, layout_of, mismatch
from listenstick.diagnosis.baseline.takes import HealthyTake
from listenstick.diagnosis.baseline.tracking import Followed, Trust
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.signature import bands_at
from listenstick.examination import Examination, Quantity
from listenstick.follow.learner import Learned, Learner
from listenstick.follow.loads import LoadSteps
from listenstick.results import Verdict

_QUIET_WINDOWS = 2  # after a flagged one, since a fault that comes and goes is in those too


class LiveBaseline:
    """Of one sensor, which one thread feeds.

    Others may read `baseline`, `first_s` and `unfit`, and set `alarmed`.
    """

    def __init__(
        self, baseline: Baseline | None = None, *, array: str | None, channel: int | str | None
    ) -> None:
        self.baseline = baseline
        self.unfit = False  # the baseline is of other channels or another rate than the sound
        self.alarmed = False
        self._array, self._channel = array, channel
        self._learner: Learner | None = None  # of the channels that are heard
        self._loads = LoadSteps()
        self._stage: CarryingStage | None = None
        self._followed: Followed | None = None
        # What was flagged at the last speed before a restart may have been a hiss.
        self._departed = Departed((Quantity.HISS,)) if baseline else Departed()
        self._examined: Sequence[Examination] = ()
        self._quiet_windows = _QUIET_WINDOWS

    @property
    def first_s(self) -> float:
        """The sound heard towards a regime's first condition."""
        return learner.first_s if (learner := self._learner) else 0.0

    def compare(
        self, examinations: Sequence[Examination], heard: Measurement, of: Followed
    ) -> list[Examination]:
        """For the window that was examined."""
        layout = layout_of(heard.screened.samples, array=self._array, channel=self._channel)
        baseline, self._examined = self.baseline, examinations
        unfit = bool(baseline and layout and mismatch(baseline, layout, heard.rate_hz))
        if (layout, unfit) != (self._learner and self._learner.layout, self.unfit):
            learned = Learned(None if unfit else baseline, Trust.RUNNING)
            self._learner, self.unfit = Learner(learned, layout) if layout else None, unfit
        if unfit or not baseline:
            return list(examinations)
        if not self._stage:
            self._stage = CarryingStage(baseline, array=self._array, channel=self._channel)
            self._stage.departed = self._departed
        if self._followed is not of:
            self._stage.follow(of)
        self._stage.baseline, self._stage.alarmed, self._followed = baseline, self.alarmed, of
        compared = self._stage.compare(examinations, heard)
        self._loads.add(compared)
        if self._loads.unloaded:  # a load is no departure to carry
            self._stage.forget()
        return compared

    def learn(
        self, verdicts: Sequence[Verdict], heard: Measurement, *, seconds: float, said_to_run: bool
    ) -> None:
        """From the window just compared, which holds `seconds` of new sound."""
        self._loads.heard_s += seconds
        unloaded, learner = self._loads.unloaded, self._learner
        if unloaded and any(each.state.flagged or each.sound.excused for each in verdicts):
            verdicts = unloaded
        flagged = any(each.state.flagged for each in verdicts)
        self._quiet_windows = 0 if flagged else self._quiet_windows + 1
        # A vote's `ok` does not show that the machine runs.
        running = said_to_run or all(each.speed for each in self._examined)
        usable = self._quiet_windows > _QUIET_WINDOWS and bands_at(heard.rate_hz) >= FEWEST_BANDS
        if not (learner and running and usable):
            return
        take, before = HealthyTake(""), learner.learned
        take.add(heard)
        take.seconds = seconds
        take.verdicts = [(e.bearing, v) for e, v in zip(self._examined, verdicts, strict=True)]
        learner.learn(take, said_to_run=said_to_run, alarmed=self.alarmed, new_load=bool(unloaded))
        if learner.learned is not before:
            self.baseline, self.unfit, self._loads.unloaded = learner.learned.baseline, False, None
