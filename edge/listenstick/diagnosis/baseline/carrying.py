"""What departed at one speed still does at one that the baseline lacks, if the sound has it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from listenstick.diagnosis.baseline.file import Condition
from listenstick.diagnosis.baseline.symptoms import unbalance_rise_db, unnamed
from listenstick.diagnosis.baseline.tracking import BaselineStage, Followed
from listenstick.diagnosis.decision import decide, sound_of
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.ends import TONE_EDGES_HZ
from listenstick.examination import Departure, Examination, Extent, Identity, Quantity
from listenstick.machine.speeds import speed_of
from listenstick.results import Cause, State

GONE_S = 30.0  # without it, after which a sound was not the machine's


@dataclass(frozen=True)
class Departed:
    """What was flagged of a departure, as in `Sound.anyones`, and the speed at which it was."""

    marks: tuple[str, ...] = ()
    rpm: float | None = None
    unlike: bool = False  # the machine's own sound was gone, which no other speed's can show
    usual_s: float = 0.0  # of the usual sound since then, up to `GONE_S`


class CarryingStage(BaselineStage):
    """Seeks what last `departed` at the first bearing. Its owner sets what it knows of that."""

    departed = Departed()
    _at_any_speed: BaselineStage | None = None

    def follow(self, followed: Followed) -> None:
        super().follow(followed)
        self._at_any_speed = None

    def forget(self) -> None:
        self.departed, self._at_any_speed = Departed(), None

    def compare(
        self, examinations: Sequence[Examination], window: Measurement
    ) -> list[Examination]:
        # A cover may make the sound usual too. Only the alarm knows whether it was heard well.
        if self.departed.usual_s >= GONE_S and not self.alarmed:
            self.forget()
        first, *others = compared = super().compare(examinations, window)
        if not (departure := first.departure):
            if not (self.departed.marks and (rpm := speed_of(first.bearing, first.rpm))):
                return compared
            orders = Quantity.ORDER in self.departed.marks
            conditions = tuple(_moved(c, rpm, orders=orders) for c in self.baseline.conditions)
            stage = self._at_any_speed = self._at_any_speed or self.of_shapes()
            stage.baseline = structs.replace(self.baseline, conditions=conditions)
            return self._either(compared, stage.compare(compared, window))
        if _taller(first) and Quantity.ORDER in self.departed.marks:  # the load only covers them
            return [replace(first, departure=replace(departure, outgrown=True)), *others]
        self._note(first, departure, window.seconds)
        return compared

    def summary(self, examinations: Sequence[Examination]) -> list[Examination]:
        first, *_ = compared = super().summary(examinations)
        if first.departure:
            self._note(first, first.departure, GONE_S)  # a whole take speaks for its visit
        elif self._at_any_speed:
            return self._either(compared, self._at_any_speed.summary(compared))
        return compared

    def _note(self, first: Examination, departure: Departure, seconds: float) -> None:
        """From so much sound at a speed that the baseline has."""
        decision = decide(first)
        if departure.extent is Extent.WITHIN and not (decision.state.flagged or _taller(first)):
            usual_s = min(self.departed.usual_s + seconds, GONE_S)
            self.departed = replace(self.departed, usual_s=usual_s)
        elif not departure.only_louder and (marks := sound_of(first, decision).anyones):
            marks = marks.union(self.departed.marks if self.alarmed else ())  # it may mask those
            unlike = departure.identity is Identity.UNLIKE
            self.departed = Departed(tuple(sorted(map(str, marks))), first.rpm, unlike)

    def _either(
        self, unlearned: list[Examination], at_any_speed: Sequence[Examination]
    ) -> list[Examination]:
        rpm = speed_of(unlearned[0].bearing, unlearned[0].rpm)
        carried = [_carried(each, self.departed, rpm) for each in at_any_speed]
        decision = decide(carried[0])
        gone = self.alarmed and decision.state is State.OK  # which may end the alarm
        still = sound_of(carried[0], decision).anyones.intersection(self.departed.marks)
        return carried if gone or still else unlearned


def _taller(examination: Examination) -> bool:
    """Whether its low orders have grown, as far as a load could make them."""
    return examination.has(Cause.UNLEARNED_LOAD)


def _carried(examination: Examination, departed: Departed, rpm: float | None) -> Examination:
    """With what is known from the first speed. `rpm` is the first bearing's now."""
    if not (departure := examination.departure):
        return examination
    if departed.unlike:
        departure = replace(departure, identity=Identity.UNLIKE, changes=unnamed(departure.changes))
    elif departure.identity is Identity.UNLIKE:
        departure = replace(departure, identity=Identity.UNSURE)
    first_rpm, own_rpm = departed.rpm or rpm, speed_of(examination.bearing, examination.rpm)
    if first_rpm and rpm and own_rpm:
        first_rpm *= own_rpm / rpm
    return replace(examination, departure=replace(departure, first_rpm=first_rpm))


def _moved(condition: Condition, rpm: float, *, orders: bool) -> Condition:
    """As it may sound at this speed. Its tones move with that, and its lines may be any.

    A resonance may lift a tone at any speed, so the `orders` count only if one had grown before.
    """
    ratio, envelope = rpm / next(iter(condition.rpm), rpm), condition.envelope
    steps = round(math.log(ratio, TONE_EDGES_HZ[1] / TONE_EDGES_HZ[0]))
    tones = np.array([condition.tones_db, condition.tones_spread_db])
    tones_db, spread_db = tones.take(np.arange(tones.shape[1]) - steps, axis=1, mode="clip")
    tones_db += unbalance_rise_db(ratio)
    return structs.replace(
        condition,
        rpm=tuple(ratio * each for each in condition.rpm),
        tones_db=tuple(tones_db.tolist()),
        tones_spread_db=tuple(np.where(orders, spread_db, np.inf).tolist()),
        envelope=envelope and structs.replace(envelope, lines=(), faintest=None, top_hz=0.0),
    )
