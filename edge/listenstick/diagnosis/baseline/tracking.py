"""The baseline's stage: each window, and the worst minute, set against the healthy machine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from pathlib import Path

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.baseline import file
from listenstick.diagnosis.baseline.comparison import (
    LARGE_DB,
    LOUDER_DB,
    RISE_DB,
    Comparison,
    Leeway,
    compare,
    compare_shape,
)
from listenstick.diagnosis.baseline.direction import (
    comes_from_elsewhere,
    has_fallen_silent,
    lies_elsewhere,
)
from listenstick.diagnosis.baseline.log import DULL_S, ComparisonLog
from listenstick.diagnosis.baseline.regimes import (
    at_work,
    comparable,
    is_more_loaded,
    may_be_another_speed,
    without_work,
)
from listenstick.diagnosis.baseline.symptoms import may_have_symptoms, with_symptoms
from listenstick.diagnosis.decision import decide
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.levels import SAME_LEVEL_DB, STOPPED_BELOW_DB
from listenstick.diagnosis.measure.signature import Signature
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.errors import InputError
from listenstick.examination import Doubt, Examination, Extent, Identity, Quantity, any_outshines
from listenstick.machine.bearing import FAULTS
from listenstick.machine.speeds import speed_of
from listenstick.results import Attribution, Cause, Finding

_DROWNING_DB = 10.0  # a rise of the levels under which most clear faults would go unheard


class Trust(IntEnum):
    """What is known of the sound that a baseline holds. Any baseline shows departures."""

    UNHEARD = auto()  # the machine may have been at rest
    RUNNING = auto()
    VOUCHES = auto()  # a person heard it run, with nothing in doubt, so it settles doubts
    TAUGHT = auto()  # a person said that it is healthy, so it also silences the findings it holds


@dataclass(frozen=True)
class Followed:
    """The bearings that one sensor hears."""

    positions: Sequence[BearingPosition]
    window_s: float
    # With an array: whose the impacts are at a rate, which names a part or not.
    whose: Callable[[str, float | None, bool], Attribution] | None = None


class BaselineStage:
    """Adds the departure from one sensor's baseline to examinations. It never changes it.

    With any `leeway`, as for a phone, the comparison is `compare_shape`, which takes `alarmed`.
    One that a monitor learned has its own `trust`, whatever is said here.
    """

    def __init__(
        self,
        baseline: Path | file.Baseline,
        *,
        array: str | None,
        channel: int | str | None,
        leeway: Leeway = Leeway.NONE,
        alarmed: bool = False,
        trust: Trust = Trust.TAUGHT,
    ) -> None:
        self.baseline = file.load(baseline) if isinstance(baseline, Path) else baseline
        self._name = f"the baseline {baseline}" if isinstance(baseline, Path) else "the baseline"
        self._array, self._channel, self._leeway = array, channel, leeway
        self.alarmed = alarmed
        self._self_learned = bool(self.baseline.first)
        self._trust = Trust.RUNNING if self._self_learned else trust
        self._vouches = self._trust >= Trust.VOUCHES
        self._followed = Followed((), 0.0)
        self._records: dict[str, ComparisonLog] = {}

    def follow(self, followed: Followed) -> None:
        """Begin afresh, with these bearings."""
        self._followed = followed
        self._records = {
            p.bearing.name: ComparisonLog(followed.window_s) for p in followed.positions
        }

    def of_shapes(self) -> "BaselineStage":
        """Another for the same bearings, which takes the gain out and silences nothing."""
        trust, leeway = min(self._trust, Trust.RUNNING), max(self._leeway, Leeway.GAIN)
        stage = BaselineStage(
            self.baseline, array=self._array, channel=self._channel, leeway=leeway, trust=trust
        )
        stage.follow(self._followed)
        return stage

    def check(self, samples: Floats, rate_hz: float) -> None:
        """Raise an InputError if sound of this layout and rate cannot be compared."""
        layout = file.layout_of(samples, array=self._array, channel=self._channel)
        if self._leeway is not Leeway.NONE:  # other microphones matter only through their levels
            layout = self.baseline.layout
        if layout and (cause := file.mismatch(self.baseline, layout, rate_hz)):
            raise InputError(f"{self._name} {cause}; record as it was learned, or learn another")

    def compare(
        self, examinations: Sequence[Examination], window: Measurement
    ) -> list[Examination]:
        """For the window that was examined."""
        self.check(window.screened.samples, window.rate_hz)
        if (heard := window.signature) is None:
            return list(examinations)
        pairs = [self._compared(each, heard) for each in examinations]
        spectra = None if any_outshines(each for each, _ in pairs) else heard.spectra
        return [
            self._with(each, *self._logged(each, found, spectra, heard.seconds), examinations)
            if found
            else each
            for each, found in pairs
        ]

    def _logged(
        self, examination: Examination, found: Comparison, spectra: Spectra | None, seconds: float
    ) -> tuple[Comparison, Finding | None]:
        """And any faint fault that is new, unless another speed may have brought its lines."""
        record, departure = self._records[name := examination.bearing.name], found.departure
        new = record.pool.add(examination, spectra, found)
        if found.unlearned_speed:
            departs = new or (departure.extent >= Extent.SMALL and not departure.elsewhere)
            found, new = replace(found, unlearned_speed=bool(departs)), None
        if new and new.rate_hz and (whose := self._followed.whose):
            new = replace(new, attribution=whose(name, new.rate_hz, True))
        record.add(found, new, seconds)
        return found, new

    def _compared(
        self, examination: Examination, heard: Signature
    ) -> tuple[Examination, Comparison | None]:
        bearing = examination.bearing
        record = self._records[bearing.name]
        rpm = speed_of(bearing, examination.rpm)
        conditions = comparable(self.baseline.conditions, heard, bearing, rpm)
        if rpm and not conditions:
            record.unlearned_rpm = rpm
            return replace(examination, unlearned_rpm=None if self._self_learned else rpm), None
        rattles, turning = bearing.machine_type.rattles, examination.rpm is not None
        if (leeway := self._leeway) is Leeway.NONE:
            found = compare(heard, conditions, turning=turning)
        else:
            found = compare_shape(heard, conditions, leeway, turning=turning, alarmed=self.alarmed)
        if rattles:
            found = without_work(found, heard, bearing.machine_type, turning=turning)
        examination = _marked(examination, found)
        by_work = found.departure.by_work
        grown = with_symptoms(found.departure, examination, heard, conditions, leeway)
        if grown.changes and is_more_loaded(found, heard, bearing.machine_type):
            grown = replace(found.departure, outgrown=at_work(found.usual))
        if by_work and not grown.changes:
            taller = may_have_symptoms(examination, heard, conditions, leeway)
            found = replace(found, unlearned_load=taller)
        # A low order has no direction that an array could find.
        hissing = any(change.quantity is Quantity.HISS for change in grown.changes)
        placeable = hissing or found.departure.extent >= Extent.SMALL
        found = replace(found, departure=grown)
        if placeable and self._elsewhere(bearing.name, heard, found):
            found = replace(found, departure=replace(found.departure, elsewhere=True))
        # The deck lies where the bearings do.
        record.silences.append(not by_work and self._silent(heard, conditions))
        unsure = may_be_another_speed(found, heard, conditions, examination, leeway)
        found = replace(found, silent=any(record.silences), unlearned_speed=unsure)
        return self._trusted(examination), found

    def _trusted(self, marked: Examination) -> Examination:
        """Lines that nobody taught raised no finding or doubt then, so these are taller."""
        if self._trust is Trust.TAUGHT:
            return marked
        findings = (replace(each, in_baseline=False) for each in marked.findings)
        doubts = (
            replace(d, in_baseline=False) if d.subject in FAULTS else d for d in marked.doubts
        )
        return replace(marked, findings=tuple(findings), doubts=tuple(doubts))

    def _silent(self, heard: Signature, conditions: Sequence[file.Condition]) -> bool:
        """A neighbour's lines can pass for the shaft's, but do not come from the bearings."""
        aims = [position.aim for position in self._followed.positions if position.aim]
        if heard.cross_spectra is None or len(aims) < len(self._records):
            return False
        # Not the most similar condition alone, which may be one that a neighbour rules.
        learned = (np.array(each.cross_spectra) for each in conditions if each.cross_spectra)
        return any(has_fallen_silent(heard.cross_spectra, each, aims) for each in learned)

    def _elsewhere(self, bearing: str, heard: Signature, found: Comparison) -> bool:
        """Impacts can be placed by themselves, even where they add next to nothing to a level."""
        if heard.cross_spectra is None or found.usual.cross_spectra is None:
            return False
        aims = [position.aim for position in self._followed.positions if position.aim]
        learned, whose = np.array(found.usual.cross_spectra), self._followed.whose
        added = comes_from_elsewhere(heard.cross_spectra, learned, aims)
        drowned = added and found.rise_db >= _DROWNING_DB  # the impacts' direction is then chance
        if drowned or not (whose and found.lines and found.departure.struck):
            return added
        risen = found.lines.risen if found.lines.rise_db > 0 else ()
        direction = whose(bearing, risen[0][0] if risen else None, False).direction
        if direction is None:
            return added
        return lies_elsewhere(direction, learned, aims) and (added or found.rise_db < LOUDER_DB)

    def summary(self, examinations: Sequence[Examination]) -> list[Examination]:
        """For everything heard: the typical window of the worst minute."""
        records = [self._records[each.bearing.name] for each in examinations]
        for record in records:
            record.close_stretch()
        marked = [
            self._trusted(_marked(each, record.worst))
            if record.worst
            else replace(each, unlearned_rpm=record.unlearned_rpm)
            for each, record in zip(examinations, records, strict=True)
        ]
        outshone = any_outshines(marked)
        return [
            self._with(each, record.worst, None if outshone else record.new_fault, examinations)
            if record.worst
            else each
            for each, record in zip(marked, records, strict=True)
        ]

    def _with(
        self,
        examination: Examination,
        found: Comparison,
        new: Finding | None,
        among: Sequence[Examination],
    ) -> Examination:
        name, departure = examination.bearing.name, found.departure
        # One damaged bearing changes the whole machine's sound, and should not condemn the rest.
        damaged = (e.bearing.name for e in among if e.bearing.name != name and _damaged(e))
        dull = (Doubt(Cause.TREBLE_LOST),) * (self._records[name].dull_s >= DULL_S)
        return replace(
            examination.with_faint(new) if new and examination.speed else examination,
            doubts=(*self._masked(examination, found), *examination.doubts, *dull),
            departure=replace(
                departure,
                shared=len(self._records) > 1,
                damaged_neighbours=tuple(sorted(damaged)),
                vouches=self._vouches,
                self_learned=self._self_learned,
                aimed=bool(found.usual.cross_spectra and self._aimed),
            ),
        )

    @property
    def _aimed(self) -> bool:
        return all(position.aim for position in self._followed.positions)

    def _masked(self, examination: Examination, found: Comparison) -> tuple[Doubt, ...]:
        """The doubt that another machine's sound leaves, if that is what departs."""
        departure, figures = found.departure, {"rise_db": found.rise_db}
        if found.silent:
            return (Doubt(Cause.SILENT_DIRECTION),)
        if found.unlearned_load:
            return (Doubt(Cause.UNLEARNED_LOAD),)
        if self._self_learned and not departure.elsewhere and _may_be_uncovered(found):
            return (Doubt(Cause.UNCOVERED_IMPACTS),)
        started = self._trust is Trust.UNHEARD and examination.rpm
        if started and found.gain_db >= STOPPED_BELOW_DB and departure.extent >= Extent.SMALL:
            return (Doubt(Cause.BASELINE_AT_REST, {"gain_db": found.gain_db}),)
        if departure.identity is Identity.ANOTHER and not departure.struck:
            return (Doubt(Cause.NOT_THE_MACHINE),)
        if found.unlearned_speed:
            return (Doubt(Cause.UNLEARNED_SPEED),)
        # A room's tones may pass for the shaft. But a phone that is held elsewhere is unlike too,
        # and so is the machine once a neighbour has stopped that a monitor learned with it.
        unlike = departure.identity is Identity.UNLIKE and self._leeway is Leeway.NONE
        unlike &= self._vouches or not examination.turning
        # This is why the baseline does not settle the doubts that it otherwise would.
        unsettled = self._vouches and examination.doubts and not examination.turning
        unsure = departure.identity is not Identity.RUNNING and (unlike or unsettled)
        if unsure and departure.extent is Extent.WITHIN:
            cause = Cause.TREBLE_LOST if departure.treble_lost_db else Cause.NOT_THE_MACHINE
            return (Doubt(cause),)
        if departure.elsewhere:
            if found.rise_db >= _DROWNING_DB:
                return (Doubt(Cause.DROWNED, figures),)
            # With no direction given, the bearing need not be where the machine is loudest.
            return () if self._aimed else (Doubt(Cause.NEW_SOUND_ELSEWHERE),)
        # One microphone can only go by this: a roar with no impacts, that hides the shaft and
        # covers every band in which bearings ring.
        roar = found.rise_db >= LARGE_DB and not (departure.struck or examination.turning)
        covered = found.ringing_change_db.size > 0 and found.ringing_change_db.min() >= RISE_DB
        unplaced = self._self_learned and self._array is None
        return (Doubt(Cause.DROWNED, figures),) * bool(roar and covered and unplaced)


def _may_be_uncovered(found: Comparison) -> bool:
    """Whether it has only new impacts in a quieter sound, as when a learned neighbour stops."""
    departure = found.departure
    if any(change.quantity in (Quantity.HISS, Quantity.ORDER) for change in departure.changes):
        return False
    fallen = departure.struck and np.median(found.ringing_change_db) < -SAME_LEVEL_DB
    return bool(fallen and departure.extent is Extent.SMALL and found.rise_db < RISE_DB)


def _marked(examination: Examination, found: Comparison) -> Examination:
    """With each finding and doubt marked that the baseline holds, if this is its machine."""
    lines, known = found.lines, found.departure.identity is Identity.RUNNING

    def holds(finding: Finding) -> bool:
        if finding.fault or finding.rate_hz:
            return known and bool(lines and lines.was_there(finding))
        # Impacts with no rate have no lines to know them by, only the impulsiveness.
        return known and found.departure.extent is Extent.WITHIN and found.as_impulsive

    def marked(doubt: Doubt) -> Doubt:
        return replace(doubt, in_baseline=holds(Finding(None, doubt.figures.get("rate_hz"))))

    findings = (replace(each, in_baseline=holds(each)) for each in examination.findings)
    doubts = tuple(map(marked, examination.doubts))
    return replace(examination, findings=tuple(findings), doubts=doubts)


def _damaged(examination: Examination) -> bool:
    return any(finding.strong for finding in decide(examination).findings)
