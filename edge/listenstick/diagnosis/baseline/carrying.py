"""What departed at one speed still does at one that the baseline lacks, if the sound has it."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from listenstick.diagnosis.baseline.tracking import BaselineStage, Followed
from listenstick.diagnosis.decision import decide, sound_of
from listenstick.diagnosis.measure import Measurement
from listenstick.examination import Examination, Extent, Quantity
from listenstick.results import Cause, State

GONE_S = 30.0  # without it, after which a sound was not the machine's


@dataclass(frozen=True)
class Departed:
    """What was flagged of a departure, as in `Sound.anyones`, and the speed at which it was."""

    marks: Set[str] = frozenset()
    rpm: float | None = None


class CarryingStage(BaselineStage):
    """Seeks what last `departed` at the first bearing. Its owner sets what it knows of that."""

    departed = Departed()
    _usual_s = GONE_S  # of the usual sound, since that was last heard
    _at_any_speed: BaselineStage | None = None

    def follow(self, followed: Followed) -> None:
        super().follow(followed)
        self._at_any_speed = None

    def forget(self) -> None:
        self.departed, self._at_any_speed = Departed(), None

    def compare(
        self, examinations: Sequence[Examination], window: Measurement
    ) -> list[Examination]:
        first, *others = compared = super().compare(examinations, window)
        if not (departure := first.departure):
            if not self.departed.marks:
                return compared
            self._at_any_speed = self._at_any_speed or self.at_any_speed()
            return self._either(compared, self._at_any_speed.compare(compared, window))
        taller = any(doubt.cause is Cause.UNLEARNED_LOAD for doubt in first.doubts)
        if taller and str(Quantity.ORDER) in self.departed.marks:  # the load only covers them
            return [replace(first, departure=replace(departure, outgrown=True)), *others]
        if departure.extent is Extent.WITHIN and not taller:
            self._usual_s += window.seconds
            if self._usual_s >= GONE_S:
                self.forget()
        elif not departure.only_louder and (marks := sound_of(first, decide(first)).anyones):
            self.departed, self._usual_s = Departed(marks, first.rpm), 0.0
        return compared

    def summary(self, examinations: Sequence[Examination]) -> list[Examination]:
        compared = super().summary(examinations)
        if compared[0].departure or not self._at_any_speed:
            return compared
        return self._either(compared, self._at_any_speed.summary(compared))

    def _either(
        self, unlearned: list[Examination], at_any_speed: Sequence[Examination]
    ) -> list[Examination]:
        carried = [
            replace(e, departure=replace(e.departure, carried=True, first_rpm=self.departed.rpm))
            if e.departure
            else e
            for e in at_any_speed
        ]
        decision = decide(carried[0])
        gone = self.alarmed and decision.state is State.OK  # which may end the alarm
        still = self.departed.marks & sound_of(carried[0], decision).anyones
        return carried if gone or still else unlearned
