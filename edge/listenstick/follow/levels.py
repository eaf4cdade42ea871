"""The two levels of alarm, each slow to rise and slow to fall."""

from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

from listenstick.diagnosis.measure.levels import Octaves, typical_octaves
from listenstick.follow.hearing import (
    AlarmConditions,
    Hearing,
    conditions_of,
    heard_well,
)
from listenstick.follow.persistence import Persistence
from listenstick.machine.speeds import Within, same_speed
from listenstick.progress import GROWTH_DB
from listenstick.results import Cause, State, Verdict

ANY_SENSOR = ""  # in conditions whose sensor is not known; they serve where there is only one

# A quiet window takes back half of what a flagged one adds, so a fault that comes and goes
# raises in the end if it is heard more than a third of the time.
_FORGIVEN = 0.5
# While nothing can be measured, stray noises are forgotten over this long.
_FADE_S = 600.0
_MOST_NOTED = 12  # signs and speeds of one sensor; it bounds what is stored with an alarm
_FULL = 1 - 1e-6

# By the sensors that heard the fault: each sign at each speed, in the order in which they came.
Noted = Mapping[str, tuple[AlarmConditions, ...]]


@dataclass(frozen=True)
class RaisedLevel:
    """A level of alarm that stands, whether or not a latched one hides it."""

    evidence: Verdict  # whose state is the level's
    conditions: Noted = field(default_factory=dict)


def sought(conditions: Noted, hearings: Sequence[Hearing], *, any_gain: bool) -> set[str | None]:
    """The signs of a fault that a sensor which heard them would hear again now."""
    alone = len(hearings) == 1
    return {
        then.sign
        for now in hearings
        for then in conditions.get(now.array) or conditions.get(ANY_SENSOR, ()) * alone
        if heard_well(now, then, any_gain=any_gain)
    }


class Level:
    def __init__(self, state: State, persistence: Persistence) -> None:
        self.state, self.raised, self._persistence = state, False, persistence
        self.conditions: Noted = {}
        damage, self._fewest = state is State.DAMAGE, persistence.windows
        self._raise = persistence.damage if damage else persistence.warning
        self._clear = persistence.clear_damage if damage else persistence.clear
        # What speaks for changing sides, as shares of the time and of the windows that it takes.
        self._time = self._windows = 0.0
        self._lacking: set[str | None] = set()  # the signs that all those windows could have heard
        self._recent: deque[tuple[Verdict, Sequence[Hearing]]] = deque(maxlen=persistence.latest)

    @property
    def stirring(self) -> bool:
        return self._windows > 0

    def reached_by(self, verdict: Verdict) -> bool:
        return verdict.state.severity >= self.state.severity

    def measure(
        self,
        heard: Verdict,
        length: float,
        hearings: Sequence[Hearing],
        oks: Mapping[str, Iterable[Octaves]],
    ) -> None:
        step = length / (self._clear if self.raised else self._raise)
        if reached := self.reached_by(heard):
            self._recent.append((heard, [h for h in hearings if self.reached_by(h.verdict)]))
            if not self.raised and self._settling():
                return
        elif self.raised:
            signs = sought(self.conditions, hearings, any_gain=self._persistence.by_hand)
            if not signs or any(h.strong for h in hearings):
                return
            self._lacking = signs & self._lacking if self.stirring else signs
        if reached != self.raised:
            self._add(step, 1 / self._fewest)
        elif self.raised:
            self._time = self._windows = 0.0
        else:
            self._add(-_FORGIVEN * step, -_FORGIVEN / self._fewest)
        if min(self._time, self._windows) >= _FULL:
            # Each sign ends by itself, since it may be heard only by one sensor or at one speed.
            left = {
                array: standing
                for array, known in self.conditions.items()
                if (standing := tuple(each for each in known if each.sign not in self._lacking))
            }
            self.raised, self.conditions = bool(left) or not self.raised, left
            self._time = self._windows = 0.0
        if self.raised and reached:
            self._note_conditions(oks)
        elif not self.raised and self._windows == 0:
            self._recent.clear()

    def wait(self, heard: Verdict, seconds: float) -> None:
        """Only running time counts for a machine's own fault, however long it rests between."""
        if self.raised and heard.cause is Cause.FAINT_FAMILY:  # the fault has only sunk a little
            self._time = self._windows = 0.0
        elif not (self.raised or self._recurs()):
            self._add(-seconds / _FADE_S, -seconds / _FADE_S)

    def saved(self) -> RaisedLevel:
        return RaisedLevel(replace(self.evidence(), state=self.state), self.conditions)

    def restore(self, saved: RaisedLevel) -> None:
        self.raised, self.conditions = True, saved.conditions
        self._time = self._windows = 0.0
        self._recent.append((saved.evidence, ()))

    def evidence(self) -> Verdict:
        """The latest window that agrees with most, so that one odd window renames no alarm."""
        verdicts = [verdict for verdict, _ in self._recent]
        faults = Counter(verdict.faults[:1] for verdict in verdicts)
        votes = Counter(verdict.named for verdict in verdicts)
        return max(
            reversed(verdicts),
            key=lambda verdict: (faults[verdict.faults[:1]], votes[verdict.named]),
        )

    def named(self) -> set[str]:
        """What enough of the latest flagged windows name."""
        counts = Counter(name for verdict, _ in self._recent for name in verdict.named)
        return {name for name, count in counts.items() if count >= self._fewest}

    def flagged(self) -> dict[str, list[Hearing]]:
        """The latest windows that reached this level, by sensor."""
        by_array: dict[str, list[Hearing]] = {}
        for _, hearings in self._recent:
            for each in hearings:
                by_array.setdefault(each.array, []).append(each)
        return by_array

    def _note_conditions(self, oks: Mapping[str, Iterable[Octaves]]) -> None:
        """Of each sign, at each speed. A mere noise counts only in an alarm that began as one."""
        flagged, enough = self.flagged(), self._fewest
        signs = {each.sign for known in self.conditions.values() for each in known}
        if not signs and len(self._recent) >= enough:
            enough = min(enough, max(map(len, flagged.values()), default=0))
        for array, hearings in flagged.items():
            known = self.conditions.get(array, ())
            as_now = partial(same_speed, hearings[-1].verdict.rpm, within=Within.HEARING)
            if known:
                hearings = [each for each in hearings if as_now(each.verdict.rpm)]
            if len(hearings) < enough:
                continue
            first_speed = not known or as_now(known[0].rpm)
            carried = all(each.verdict.sound.first_rpm for each in hearings)
            before = typical_octaves(oks.get(array, ())) if first_speed or carried else ()
            found = conditions_of(hearings, before)
            if found.fault:  # what this sensor heard as a noise was the same fault
                known = tuple(each for each in known if each.sign)
            # A part that has sunk into a noise, as damage spreads, is still that part.
            signed = any(each.fault for each in known) or (signs and None not in signs)
            noted = any(each.sign == found.sign and as_now(each.rpm) for each in known)
            if (found.sign or not signed) and not noted and len(known) < _MOST_NOTED:
                others = {k: v for k, v in self.conditions.items() if k != ANY_SENSOR}
                self.conditions = others | {array: (*known, found)}

    def _settling(self) -> bool:
        """Whether a departure alone is dying away, as when a bearing warms up or runs in."""
        latest = list(self._recent)[-self._fewest :]
        if any(v.faults or any(each.findings for each in hearings) for v, hearings in latest):
            return False
        levels_db = [verdict.health_db or 0.0 for verdict, _ in latest]
        falling = all(after < before for before, after in pairwise(levels_db))
        return falling and levels_db[0] - levels_db[-1] >= GROWTH_DB

    def _recurs(self) -> bool:
        """Whether the last two flagged windows heard the same thing in a turning machine."""
        if len(self._recent) < 2:
            return False
        (before, _), (last, _) = self._recent[-2], self._recent[-1]
        turning = bool(last.faults or (before.rpm and last.rpm))
        return turning and before.faults[:1] == last.faults[:1]

    def _add(self, time: float, windows: float) -> None:
        self._time = max(0.0, self._time + time)
        self._windows = max(0.0, self._windows + windows)
