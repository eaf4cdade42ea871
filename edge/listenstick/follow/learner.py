"""What may be learned as a machine's normal sound, and the baseline that a monitor makes of it.

A speed and a load make a regime, with its own condition. Each regime's first five minutes are kept
as they were heard. Later hours may move it only a little from those, so a fault that grows slowly
is never learned as normal. Nor is a regime that holds what was flagged in the last.

A new load is the same sound 7 to 15 dB louder, of which a part came as a step. A quieter sound, as
when a neighbour stops, is learned until the baseline is frozen. On a machine that is fed, a new
load may have any shape.
"""

import dataclasses
from collections import deque
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from msgspec.structs import replace

from listenstick.diagnosis.baseline.carrying import CarriedDeparture
from listenstick.diagnosis.baseline.comparison import (
    LARGE_DB,
    at_speed,
    distance_db,
    same_speed,
    speed_of,
)
from listenstick.diagnosis.baseline.file import (
    FEWEST_BANDS,
    MOST_CONDITIONS,
    Baseline,
    Condition,
    Layout,
    layout_of,
    mismatch,
)
from listenstick.diagnosis.baseline.fitting import steady_condition
from listenstick.diagnosis.baseline.regimes import at_work, working_alike
from listenstick.diagnosis.baseline.tracking import BaselineStage, Followed
from listenstick.diagnosis.decision import decide, sound_of, verdict_on
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.levels import SAME_LEVEL_DB, rises_db
from listenstick.diagnosis.measure.signature import Signature, bands_at
from listenstick.examination import Departure, Examination, Extent, Quantity
from listenstick.machine.bearing import Bearing
from listenstick.results import Cause, State, Verdict

USABLE_S = 300.0
FROZEN_S = 24 * 3600.0

_BATCH_S = 3600.0  # of running, for each refinement
_PIECES = 48  # windows kept of one batch, evenly spread; their spectra take 0.2 MB each
_MOST_BATCHES = 4  # speeds that are being learned at once
_QUIET_WINDOWS = 2  # after a flagged one, since a fault that comes and goes is in those too
_MOST_SHIFT_DB = 2.0  # of a band's level, from that of the first minutes
_MOST_SPREAD_DB = 2.3  # which widens the tolerance by 2 dB more
_STEP_S = 300.0  # a load changes the level in so little time, and wear does not
_FLOODED_DB = 30.0  # over the empty machine
_UNHEARD = {Cause.NO_SPEED, Cause.NOT_HEARD_RUNNING}
_HARMLESS = {
    Cause.UNDER_MAINS,
    Cause.BAND_UNDER_RINGING,
    Cause.TREBLE_LOST,
    Cause.FAINT_FAMILY,
    Cause.UNDECLARED_FAMILY,
}


def is_sound(verdict: Verdict, *, said_to_run: bool, vouching: bool) -> bool:
    """Whether it is of the running machine, with nothing amiss, and so may be learned.

    Somebody's word that the machine runs settles that doubt alone. A baseline that will be
    `vouching` for later sound takes no other; one that only adds alarms takes some.
    """
    allowed = (_UNHEARD if said_to_run else set()) | (set() if vouching else _HARMLESS)
    doubts = {verdict.cause, *verdict.causes}
    return verdict.state is State.OK or (verdict.state is State.UNKNOWN and doubts <= allowed)


@dataclass(eq=False)
class _PendingSound:
    """Sound at one speed, on its way into the baseline."""

    rpm: float | None  # of the first bearing, at the start
    condition: int | None  # the one that it refines, or None for a new one
    working: bool  # of a machine that rattles, which is then not empty
    seconds: float = 0.0
    pieces: list[Signature] = field(default_factory=list)
    speeds: list[list[float]] = field(default_factory=list)  # for each piece, of each bearing


class SelfLearner:
    """Compares one sensor's windows with what it has learned, and learns from them.

    One thread feeds it. Others may read `baseline`, `first_s` and `unfit`, and set `alarmed`.
    """

    def __init__(
        self, baseline: Baseline | None = None, *, array: str | None, channel: int | str | None
    ) -> None:
        self.baseline = baseline
        self.first_s = 0.0  # heard towards a first condition, or a new speed's
        self.unfit = False  # the baseline is of other channels or another rate than the sound
        self.alarmed = False
        self._array, self._channel = array, channel
        self._stage: BaselineStage | None = None
        self._followed: Followed | None = None
        self._batches: list[_PendingSound] = []
        self._layout: Layout | None = None
        self._quiet_windows = _QUIET_WINDOWS
        self._bearings: list[Bearing] = []
        self._speed_sought = False
        self._excused = False  # the window departs, though that raises nothing
        # The loudness of the latest usual windows, each with the sound heard until then.
        self._usual: deque[tuple[float, float]] = deque([(0.0, 0.0)])
        self._heard_s = 0.0
        self._stepped_to_db = np.inf  # by a step too small to depart, while it stays louder
        self._loaded: list[Verdict] | None = None  # under a new load: those without the departure
        self._carried: CarriedDeparture | None = None
        # What was flagged at the last speed before a restart may have been a hiss.
        self._marks: Set[str] = {str(Quantity.HISS)} if baseline else set()

    def compare(
        self, examinations: Sequence[Examination], heard: Measurement, of: Followed
    ) -> list[Examination]:
        """For the window that was examined."""
        layout = layout_of(heard.screened.samples, array=self._array, channel=self._channel)
        baseline, self._bearings = self.baseline, [each.bearing for each in examinations]
        unfit = bool(baseline and layout and mismatch(baseline, layout, heard.rate_hz))
        if (layout, unfit) != (self._layout, self.unfit):
            self._layout, self.unfit, self._batches = layout, unfit, []
        self._excused, self._speed_sought = False, all(each.speed for each in examinations)
        if self.unfit or not baseline:
            return list(examinations)
        if not (self._stage and self._carried) or self._followed is not of:
            self._stage = BaselineStage(baseline, array=self._array, channel=self._channel)
            self._stage.follow(of)
            marks = self._carried.marks if self._carried else self._marks
            self._carried = CarriedDeparture(self._stage, marks)
        self._stage.baseline, self._followed = baseline, of
        compared = self._stage.compare(examinations, heard)
        followed = self._carried.follow(compared, heard, alarmed=self.alarmed)
        if compared[0].departure:
            self._note(compared)
        else:
            self._loaded = None
        if self._loaded:  # a load is no departure to carry
            self._carried.forget()
        return followed

    def _note(self, compared: Sequence[Examination]) -> None:
        """Whether this window is flagged, and whether that is for a step in the load alone."""
        departure, decision = compared[0].departure, decide(compared[0])
        assert departure
        self._excused = departure.extent is not Extent.WITHIN and not decision.state.flagged
        if departure.extent is Extent.WITHIN and decision.state is State.OK:
            self._loaded = None
            if departure.loudness_db < SAME_LEVEL_DB:
                self._stepped_to_db = np.inf
            elif departure.loudness_db - self._before_db >= SAME_LEVEL_DB:
                self._stepped_to_db = departure.loudness_db
            self._usual.append((self._heard_s, departure.loudness_db))
            while self._usual[0][0] < self._heard_s - _STEP_S:
                self._usual.popleft()
        elif decision.state.flagged:
            same = departure.only_louder and sound_of(compared[0], decision).as_learned
            # A deep bed of feed may make a mere roar, of any shape.
            flooded = self._bearings[0].machine_type.fed and not decision.conditions
            load = (self._has_stepped(departure) or self._loaded) and (
                flooded or (same and departure.loudness_db < LARGE_DB)
            )
            plain = (dataclasses.replace(each, departure=None) for each in compared)
            self._loaded = list(map(verdict_on, plain)) if load else None
            if load:
                self._stepped_to_db = departure.loudness_db
            elif same or flooded:  # it crept up, and goes on creeping
                self._usual.clear()
        elif self._loaded:
            self._loaded = [verdict_on(compared[0])]

    @property
    def _before_db(self) -> float:
        """The usual loudness of a few minutes ago. Where there was none, nothing is a step."""
        return float(np.median([db for _, db in islice(self._usual, 5)] or [np.nan]))

    def _has_stepped(self, departure: Departure) -> bool:
        """Just now, or earlier to a level from which it has crept no more than refining allows."""
        stayed = abs(self._before_db - self._stepped_to_db) < _MOST_SHIFT_DB
        return stayed or departure.loudness_db - self._before_db >= SAME_LEVEL_DB

    def learn(
        self, verdicts: Sequence[Verdict], heard: Measurement, *, seconds: float, said_to_run: bool
    ) -> None:
        """From the window just compared, which holds `seconds` of new sound, if it is fit to."""
        self._heard_s += seconds
        if self._loaded and any(each.state.flagged for each in verdicts):
            verdicts = self._loaded
        flagged = any(each.state.flagged for each in verdicts)
        self._quiet_windows = 0 if flagged else self._quiet_windows + 1
        if self.alarmed or self._quiet_windows <= _QUIET_WINDOWS or self._layout is None:
            return
        sound = all(is_sound(v, said_to_run=said_to_run, vouching=False) for v in verdicts)
        sound &= self._speed_sought or said_to_run  # a vote's `ok` does not show that it runs
        if not sound or self._excused or bands_at(heard.rate_hz) < FEWEST_BANDS:
            return
        speeds = [speed_of(b, v.rpm) for b, v in zip(self._bearings, verdicts, strict=True)]
        variable = self._bearings[0].top_rpm is not None
        if variable and not speeds[0]:
            return
        conditions = self.baseline.conditions if self.baseline and not self.unfit else ()
        learned = at_speed(conditions, speeds[0], variable=variable)
        machine_type = self._bearings[0].machine_type
        working = bool(machine_type.rattles and heard.signature and at_work(heard.signature))
        if machine_type.rattles and heard.signature:
            learned = working_alike(learned, heard.signature)
        if self._loaded:  # a staircase of loads must not climb for ever
            most_db = _FLOODED_DB if machine_type.fed else LARGE_DB
            if not heard.signature or _over_db(heard.signature, learned) >= most_db:
                return
            learned = []
        frozen = sum(each.seconds for each in conditions) >= FROZEN_S
        if frozen if learned else len(conditions) >= MOST_CONDITIONS:
            return

        batch = self._batch_for(speeds[0], heard, learned, conditions, working=working)
        batch.seconds += seconds
        whole_s = USABLE_S if batch.condition is None else _BATCH_S
        if len(batch.pieces) < _PIECES * batch.seconds / whole_s and (piece := heard.signature):
            new = batch.condition is None  # refining adds no line
            batch.pieces.append(piece if new else dataclasses.replace(piece, spectra=None))
            batch.speeds.append([rpm or np.nan for rpm in speeds])
        self.first_s = 0.0 if learned else batch.seconds
        if batch.seconds >= whole_s and batch.pieces:
            self._batches.remove(batch)
            self._take_in(batch)

    def _batch_for(
        self,
        rpm: float | None,
        heard: Measurement,
        learned: Sequence[Condition],
        conditions: Sequence[Condition],
        *,
        working: bool,
    ) -> _PendingSound:
        """A quieter sound, as when a neighbour stops, hides nothing and gets a condition too."""
        at, variable = None, self._bearings[0].top_rpm is not None
        if learned and heard.signature:
            now_db = heard.signature.levels_db[0]
            nearest = min(learned, key=lambda each: distance_db(now_db, each.levels_db))
            changes_db = rises_db(now_db.tolist(), nearest.levels_db)
            quieter = changes_db.max() < SAME_LEVEL_DB < distance_db(now_db, nearest.levels_db)
            fed = working and self._bearings[0].machine_type.fed
            if fed or not quieter or len(conditions) >= MOST_CONDITIONS // 2:
                at = conditions.index(nearest)
        for batch in self._batches:
            alike = same_speed(rpm, batch.rpm, variable=variable)
            if (batch.condition, batch.working) == (at, working) and (alike or at is not None):
                return batch
        self._batches.sort(key=lambda batch: -batch.seconds)
        self._batches[_MOST_BATCHES - 1 :] = [_PendingSound(rpm, at, working)]
        return self._batches[-1]

    def _take_in(self, batch: _PendingSound) -> None:
        assert self._layout
        rpm = [float(each) for each in np.median(batch.speeds, axis=0) if each > 0]
        heard, _ = steady_condition(batch.pieces, batch.seconds, rpm)
        old = None if self.unfit else self.baseline
        conditions, first = (list(old.conditions), old.first) if old else ([], ())
        if (at := batch.condition) is not None:
            conditions[at] = refined(conditions[at], heard, first[at])
        else:
            conditions, first = [*conditions, heard], (*first, _levels_of(heard))
        if self.unfit:
            self._batches = []
        self.first_s, self.unfit, self._loaded = 0.0, False, None
        self.baseline = Baseline(layout=self._layout, conditions=tuple(conditions), first=first)


def _over_db(heard: Signature, learned: Sequence[Condition]) -> float:
    """By how much most bands stand over those of the quietest of these."""
    now_db = heard.levels_db[0].tolist()
    return max((float(np.median(rises_db(now_db, c.levels_db))) for c in learned), default=0.0)


def _levels_of(condition: Condition) -> Condition:
    return Condition(
        learned=condition.learned,
        seconds=condition.seconds,
        levels_db=condition.levels_db,
        levels_spread_db=condition.levels_spread_db,
    )


def refined(old: Condition, new: Condition, first: Condition) -> Condition:
    """The levels and their spread over both, but never far from the `first`.

    Impacts and lines stay as first heard: any that came since are what a baseline is there to find.
    """
    seconds, bands = round(old.seconds + new.seconds, 2), len(old.levels_db)
    if len(new.levels_db) < bands:
        return replace(old, seconds=seconds)
    weights = [old.seconds, new.seconds]
    each_db = np.array([old.levels_db, new.levels_db[:bands]])
    spreads_db = np.array([old.levels_spread_db, new.levels_spread_db[:bands]])
    levels_db = np.average(each_db, axis=0, weights=weights)
    # The spread within each hour alone: that between hours would grow with a drift.
    variance = np.average(spreads_db**2, axis=0, weights=weights)
    shift_db = np.clip(levels_db - first.levels_db, -_MOST_SHIFT_DB, _MOST_SHIFT_DB)
    spread_db = np.minimum(np.sqrt(variance), np.maximum(first.levels_spread_db, _MOST_SPREAD_DB))
    return replace(
        old,
        seconds=seconds,
        levels_db=tuple(np.round(first.levels_db + shift_db, 2).tolist()),
        levels_spread_db=tuple(np.round(spread_db, 2).tolist()),
    )
