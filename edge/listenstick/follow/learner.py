"""What may be learned as a machine's normal sound, from a monitor's windows or a route's visits.

A speed and a load make a regime, with its own condition. Each regime's first five minutes are kept
as they were heard. Later hours may move it only a little from those, so a fault that grows slowly
is never learned as normal. A quieter sound, as when a neighbour stops, gets a condition too.

A visit is made `by_hand`. A person chose its moment, so it stands for those five minutes. Its spot
and its gain are its own, so it is never averaged with another.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from listenstick.diagnosis.baseline.comparison import LARGE_DB, at_speed
from listenstick.diagnosis.baseline.file import MOST_CONDITIONS, Baseline, Condition, Layout
from listenstick.diagnosis.baseline.identity import FLOODED_DB
from listenstick.diagnosis.baseline.regimes import at_like_work, at_work
from listenstick.diagnosis.baseline.takes import HealthyTake, fitted, is_enough, seconds_of
from listenstick.diagnosis.baseline.tracking import Trust
from listenstick.diagnosis.decision import SETTLED_BY_BASELINE
from listenstick.diagnosis.measure.levels import SAME_LEVEL_DB, distance_db, gain_db, rises_db
from listenstick.machine.speeds import same_regime, speed_of
from listenstick.results import Cause, State

USABLE_S = 300.0
FROZEN_S = 24 * 3600.0
MOST_SHIFT_DB = 2.0  # of a band's level, from that of the first minutes

# Enough to cover where a phone is held and the weather, and too few to learn a slow decline.
_FROZEN_VISITS = 3
_BATCH_S = 3600.0  # of running, for each refinement
_WINDOWS = 48  # that are kept of one batch, evenly spread; their spectra take 0.2 MB each
_MOST_BATCHES = 4  # speeds that are being learned at once
_MOST_SPREAD_DB = 2.3  # which widens the tolerance by 2 dB more
_UNHEARD = {Cause.NO_SPEED, Cause.NOT_HEARD_RUNNING}
_HARMLESS = {
    Cause.UNDER_MAINS,
    Cause.BAND_UNDER_RINGING,
    Cause.TREBLE_LOST,
    Cause.FAINT_FAMILY,
    Cause.UNDECLARED_FAMILY,
    Cause.SPEED_AMBIGUOUS,
}


@dataclass(frozen=True)
class Learned:
    baseline: Baseline | None = None
    trust: Trust = Trust.UNHEARD
    names: tuple[str, ...] = ()  # of the takes that have one

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.baseline.conditions if self.baseline else ()


@dataclass(frozen=True)
class _Purpose:
    """Sound is pooled only with other sound of the same purpose."""

    refines: int | None  # which condition, or None for a new one
    working: bool  # of a machine that rattles, which is then not empty
    trust: Trust
    snapshots: bool  # visits that are too short by themselves


@dataclass(eq=False)
class _Batch:
    rpm: float | None  # of the first bearing, at the start
    purpose: _Purpose
    takes: list[HealthyTake] = field(default_factory=list)


class Learner:
    """Of one sensor, until it is moved or a bearing is replaced."""

    def __init__(self, learned: Learned, layout: Layout, *, by_hand: bool = False) -> None:
        self.learned, self.layout, self._by_hand = learned, layout, by_hand
        self.first_s = 0.0  # heard towards a regime's first condition
        self._batches: list[_Batch] = []

    @property
    def waiting(self) -> tuple[str, ...]:
        """The takes whose sound it holds, until there is enough of it."""
        return tuple(take.name for batch in self._batches for take in batch.takes)

    def learn(
        self, take: HealthyTake, *, said_to_run: bool, alarmed: bool, new_load: bool = False
    ) -> None:
        """From one window or visit, if it is of the running machine with nothing amiss."""
        trust = None if alarmed or not take.pieces else self._trust_in(take, said_to_run)
        if not (trust and (batch := self._batch_for(take, trust, new_load=new_load))):
            return
        refining = batch.purpose.refines is not None
        whole_s, heard_s = _BATCH_S if refining else USABLE_S, seconds_of([*batch.takes, take])
        if self._by_hand or len(batch.takes) < max(_WINDOWS * heard_s / whole_s, 1):
            if refining:  # which adds no line
                take.pieces = [dataclasses.replace(each, spectra=None) for each in take.pieces]
            take.verdicts = [(b, dataclasses.replace(v, spectrum=None)) for b, v in take.verdicts]
            batch.takes.append(take)
        else:
            batch.takes[-1].seconds += take.seconds
        if is_enough(batch.takes) if self._by_hand else heard_s >= whole_s:
            self._take_in(batch)

    def _trust_in(self, take: HealthyTake, said_to_run: bool) -> Trust | None:
        """None if it may not be learned. Somebody's word that it runs settles that doubt alone."""
        verdicts = [verdict for _, verdict in take.verdicts]
        if not all(each.state in (State.OK, State.UNKNOWN) for each in verdicts):
            return None
        doubts = {c for v in verdicts if v.state is State.UNKNOWN for c in (v.cause, *v.causes)}
        doubts -= {Cause.UNLEARNED_LOAD, *(_UNHEARD if said_to_run else ())}
        if not doubts <= (SETTLED_BY_BASELINE if self._by_hand else _HARMLESS):
            return None
        # A neighbour's sound, or a false alarm's, would hide a lesser fault from then on. But a
        # machine that is heard running departs from a room.
        unheard, after_room = doubts & _UNHEARD, self.learned.trust is Trust.UNHEARD
        if any(each.sound.excused for each in verdicts) and (unheard or not after_room):
            return None
        if unheard:
            return Trust.UNHEARD
        return Trust.VOUCHES if self._by_hand and not doubts else Trust.RUNNING

    def _batch_for(self, take: HealthyTake, trust: Trust, *, new_load: bool) -> _Batch | None:
        """That of its regime, unless the baseline wants no more of such sound."""
        (bearing, verdict), now_db = take.verdicts[0], take.pieces[0].levels_db[0]
        rpm = speed_of(bearing, verdict.rpm)
        # With no speed, a monitor's level would stand for every speed's.
        if trust < self.learned.trust or (bearing.top_rpm and not (rpm or self._by_hand)):
            return None
        kind = bearing.machine_type
        working = kind.rattles and 2 * sum(map(at_work, take.pieces)) > len(take.pieces)
        conditions = self._kept(trust).conditions
        alike = at_like_work(at_speed(conditions, bearing, rpm), bearing, working=working)
        taller = any(Cause.UNLEARNED_LOAD in (v.cause, *v.causes) for _, v in take.verdicts)
        if new_load or taller:
            gains_db = [gain_db(now_db, each.levels_db) for each in alike]
            # Taller tones may be an imbalance, unless they come with a first load, or with knocks
            # that are louder than ever, which a phone cannot tell from its gain.
            if taller and alike:
                heavier = kind.knocks and not self._by_hand and min(gains_db) >= SAME_LEVEL_DB
                if not heavier:
                    return None
            # A staircase of loads must not climb for ever.
            if max(gains_db, default=0) >= (FLOODED_DB if kind.fed or taller else LARGE_DB):
                return None
            alike = []
        if self._is_frozen(conditions) if alike else len(conditions) >= MOST_CONDITIONS:
            return None

        refines = None
        if alike and not self._by_hand:
            nearest = min(alike, key=lambda each: distance_db(now_db, each.levels_db))
            rise_db = rises_db(now_db, nearest.levels_db).max()
            quieter = rise_db < SAME_LEVEL_DB < distance_db(now_db, nearest.levels_db)
            if (working and kind.fed) or not quieter or len(conditions) >= MOST_CONDITIONS // 2:
                refines = conditions.index(nearest)
        purpose = _Purpose(refines, working, trust, self._by_hand and not is_enough([take]))
        for batch in self._batches:
            at_its_speed = refines is not None or same_regime(bearing, rpm, batch.rpm)
            if batch.purpose == purpose and at_its_speed:
                break
        else:
            self._batches.sort(key=lambda batch: -seconds_of(batch.takes))
            self._batches[_MOST_BATCHES - 1 :] = [batch := _Batch(rpm, purpose)]
        self.first_s = 0.0 if alike else seconds_of([*batch.takes, take])
        return batch

    def _kept(self, trust: Trust) -> Learned:
        """A better visit replaces doubtful ones, unless they are complete.

        A fault may be what first lets the shaft be heard, and must not be learned for that.
        """
        stands = self.learned.trust is trust or self._is_frozen(self.learned.conditions)
        return self.learned if stands else Learned(trust=trust)

    def _is_frozen(self, conditions: Sequence[Condition]) -> bool:
        if self._by_hand:
            return len(conditions) >= _FROZEN_VISITS
        return sum(each.seconds for each in conditions) >= FROZEN_S

    def _take_in(self, batch: _Batch) -> None:
        """No visit waits beyond this, so `learned` is then all that a route has to remember."""
        self._batches = [each for each in self._batches if each is not batch and not self._by_hand]
        self.first_s, old = 0.0, self._kept(batch.purpose.trust)
        # Refining narrows a spread that was wide at first, and nothing refines a visit's.
        heard = [f.condition for f in fitted(batch.takes) if f.steady or not self._by_hand]
        if not heard:
            return
        conditions, first = list(old.conditions), old.baseline.first if old.baseline else ()
        if (at := batch.purpose.refines) is not None:
            conditions[at] = _refined(conditions[at], heard[0], first[at])
        else:
            conditions += heard
            first += () if self._by_hand else tuple(map(_levels_of, heard))
        kept = tuple(conditions[:MOST_CONDITIONS])
        names = (*old.names, *(take.name for take in batch.takes if take.name))
        baseline = Baseline(layout=self.layout, conditions=kept, first=first)
        # Nobody records a stopped machine so often.
        trust = max(old.trust, Trust.RUNNING) if self._is_frozen(kept) else old.trust
        self.learned = Learned(baseline, trust, names)


def _levels_of(condition: Condition) -> Condition:
    return Condition(
        learned=condition.learned,
        seconds=condition.seconds,
        levels_db=condition.levels_db,
        levels_spread_db=condition.levels_spread_db,
    )


def _refined(old: Condition, new: Condition, first: Condition) -> Condition:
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
    shift_db = np.clip(levels_db - first.levels_db, -MOST_SHIFT_DB, MOST_SHIFT_DB)
    spread_db = np.minimum(np.sqrt(variance), np.maximum(first.levels_spread_db, _MOST_SPREAD_DB))
    return replace(
        old,
        seconds=seconds,
        levels_db=tuple(np.round(first.levels_db + shift_db, 2).tolist()),
        levels_spread_db=tuple(np.round(spread_db, 2).tolist()),
    )
