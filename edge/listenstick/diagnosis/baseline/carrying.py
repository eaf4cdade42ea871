"""What departed at one speed still does at one that the baseline lacks, if the sound has it."""

from collections.abc import Sequence, Set
from dataclasses import replace

from listenstick.diagnosis.baseline.tracking import BaselineStage
from listenstick.diagnosis.decision import decide, sound_of
from listenstick.diagnosis.measure import Measurement
from listenstick.examination import Examination, Extent, Quantity
from listenstick.results import Cause, State

GONE_S = 30.0  # without it, after which a sound was not the machine's


class CarriedDeparture:
    """Of one sensor's first bearing. It begins with any `marks` that a restart may have lost."""

    def __init__(self, stage: BaselineStage, marks: Set[str] = frozenset()) -> None:
        self._stage, self.marks = stage, marks
        self._rpm: float | None = None  # at which they were heard
        self.under_load = False  # low tones that departed are still there, and pass for a load's
        self._usual_s = GONE_S  # of the usual sound, since they were last heard
        self._at_any_speed: BaselineStage | None = None

    def follow(
        self, compared: Sequence[Examination], heard: Measurement, *, alarmed: bool = False
    ) -> list[Examination]:
        """Take in a window as the stage has left it."""
        taller = any(doubt.cause is Cause.UNLEARNED_LOAD for doubt in compared[0].doubts)
        self.under_load = taller and str(Quantity.ORDER) in self.marks
        if not (departure := compared[0].departure):
            return self._at_a_new_speed(compared, heard, alarmed=alarmed)
        if departure.extent is Extent.WITHIN and not taller:
            self._usual_s += heard.seconds
            if self._usual_s >= GONE_S:
                self.forget()
        elif not departure.only_louder and (
            marks := sound_of(compared[0], decide(compared[0])).anyones
        ):
            self.marks, self._rpm, self._usual_s = marks, compared[0].rpm, 0.0
        return list(compared)

    def forget(self) -> None:
        self.marks, self._at_any_speed = frozenset(), None

    def _at_a_new_speed(
        self, unlearned: Sequence[Examination], heard: Measurement, *, alarmed: bool
    ) -> list[Examination]:
        if not self.marks:
            return list(unlearned)
        self._at_any_speed = self._at_any_speed or self._stage.at_any_speed()
        compared = [
            replace(each, departure=replace(each.departure, carried=True, first_rpm=self._rpm))
            if each.departure
            else each
            for each in self._at_any_speed.compare(unlearned, heard)
        ]
        decision = decide(compared[0])
        gone = alarmed and decision.state is State.OK  # which may end the alarm
        still = self.marks & sound_of(compared[0], decision).anyones
        return compared if gone or still else list(unlearned)
