"""From the verdicts on single windows to a state that a plant can act on."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from listenstick.config import AlarmConfig
from listenstick.diagnosis.exemptions import Exemption
from listenstick.diagnosis.measure.levels import Octaves
from listenstick.monitor import messages
from listenstick.monitor.hearing import (
    AlarmConditions,
    Hearing,
    conditions_of,
    exemptions_for,
    heard_well,
)
from listenstick.progress import GROWTH_DB
from listenstick.results import Cause, Direction, State, Verdict

# One blow can straddle two windows, so nothing changes on fewer than three, however long they are.
MIN_WINDOWS = 3
# A quiet window takes back half of what a flagged one adds, so a fault that comes and goes
# raises in the end if it is heard more than a third of the time.
_FORGIVEN = 0.5
# While nothing can be measured, stray noises are forgotten over this long.
_FADE_S = 600.0
_FULL = 1 - 1e-6


@dataclass(frozen=True)
class AlarmStatus:
    """What the monitor holds about one bearing. Every output is made from this."""

    shown: Verdict  # the lasting state, with the evidence for it
    heard: Verdict  # the latest window alone
    acknowledged: bool = False  # an operator has seen this alarm
    latched: bool = False  # the alarm is no longer heard, and stands until acknowledged
    shelved: bool = False  # for the time being, an alarm here operates no pin
    directions: tuple[Direction, ...] = ()  # of an alarm's fault, from each array that found it
    alarm: Verdict | None = None  # as `shown`, in the words of the window that it rests on
    poorly_heard: bool = False  # the latest window lacks the fault, but may have missed it


@dataclass(frozen=True)
class RaisedLevel:
    """A level of alarm that stands, whether or not a latched one hides it."""

    evidence: Verdict  # whose state is the level's
    conditions: Mapping[str, AlarmConditions] = field(default_factory=dict)  # by sensor


class _Level:
    """One level of alarm: slow to rise, and slow to fall."""

    def __init__(self, state: State, raise_s: float, alarm: AlarmConfig) -> None:
        self.state, self.raised = state, False
        self.conditions: dict[str, AlarmConditions] = {}  # of the sensors that heard the fault
        self._raise_s, self._clear_s = raise_s, alarm.clear_after_s
        self._smooth_s = max(raise_s, alarm.departure_after_s)
        # What speaks for changing sides, as shares of the time and of the windows that it takes.
        self._time = self._windows = 0.0
        self._recent: deque[tuple[Verdict, Sequence[Hearing]]] = deque(maxlen=5)

    @property
    def stirring(self) -> bool:
        return self._windows > 0

    def reached_by(self, verdict: Verdict) -> bool:
        return verdict.state.severity >= self.state.severity

    def could_miss(self, hearings: Sequence[Hearing]) -> bool:
        """Whether no sensor that heard the fault hears the bearing well now."""
        if not self.conditions:  # not known of an alarm that release 0.1.0 raised
            return not all(each.verdict.state.measured for each in hearings)
        known = self.conditions
        return not any(heard_well(h, known[h.array]) for h in hearings if h.array in known)

    def measure(
        self,
        heard: Verdict,
        seconds: float,
        hearings: Sequence[Hearing],
        when_ok: Mapping[str, Octaves],
    ) -> None:
        step = seconds / (self._clear_s if self.raised else self._raise_s)
        if reached := self.reached_by(heard):
            self._recent.append((heard, [h for h in hearings if self.reached_by(h.verdict)]))
            if not self.raised and self._settling():
                return
        elif self.raised and (self.could_miss(hearings) or any(h.strong for h in hearings)):
            return
        if reached and not self.raised and heard.smooth_departure:
            self._add(seconds / self._smooth_s, min(seconds / self._smooth_s, 1 / MIN_WINDOWS))
        elif reached != self.raised:
            self._add(step, 1 / MIN_WINDOWS)
        elif self.raised:
            self._time = self._windows = 0.0
        else:
            self._add(-_FORGIVEN * step, -_FORGIVEN / MIN_WINDOWS)
        if min(self._time, self._windows) >= _FULL:
            self.raised, self.conditions = not self.raised, {}
            self._time = self._windows = 0.0
        if self.raised and reached:
            self._note_conditions(when_ok)
        elif not self.raised and self._windows == 0:
            self._recent.clear()

    def wait(self, seconds: float) -> None:
        """Only running time counts for a machine's own fault, however long it rests between."""
        if not (self.raised or self._recurs()):
            self._add(-seconds / _FADE_S, -seconds / _FADE_S)

    def restore(self, saved: RaisedLevel) -> None:
        self.raised, self.conditions = True, dict(saved.conditions)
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

    def flagged(self) -> dict[str, list[Hearing]]:
        """The latest windows that reached this level, by sensor."""
        by_array: dict[str, list[Hearing]] = {}
        for _, hearings in self._recent:
            for each in hearings:
                by_array.setdefault(each.array, []).append(each)
        return by_array

    def _note_conditions(self, when_ok: Mapping[str, Octaves]) -> None:
        """A sensor joins those that first heard the fault only by hearing the same one."""
        flagged, faults = self.flagged(), {each.fault for each in self.conditions.values()}
        enough = MIN_WINDOWS
        if not faults and len(self._recent) >= MIN_WINDOWS:
            enough = min(enough, max(map(len, flagged.values()), default=0))
        for array, hearings in flagged.items():
            if array not in self.conditions and len(hearings) >= enough:
                found = conditions_of(hearings, when_ok.get(array, ()))
                if not faults or found.fault in faults:
                    self.conditions[array] = found

    def _settling(self) -> bool:
        """Whether a departure alone is dying away, as when a bearing warms up or runs in."""
        latest = list(self._recent)[-MIN_WINDOWS:]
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


class StateMachine:
    """One bearing's persistence, hysteresis and latch. It counts seconds of sound, by no clock."""

    def __init__(self, bearing: str, alarm: AlarmConfig) -> None:
        self._bearing, self._alarm = bearing, alarm
        self._alarms_lost = False
        self.reset(messages.NOTHING_HEARD)

    def reset(self, reason: str) -> None:
        """Forget every alarm and suspicion."""
        alarm = self._alarm
        self._warning = _Level(State.WARNING, alarm.warning_after_s, alarm)
        self._damage = _Level(State.DAMAGE, alarm.damage_after_s, alarm)
        self._held: Verdict | None = None  # by the latch
        self._directions: dict[str, Direction] = {}
        self._position_m: tuple[float, float, float] | None = None
        self._when_ok: dict[str, Octaves] = {}
        self._poorly_heard = False
        nothing = Verdict(self._bearing, State.UNKNOWN, reason, cause=Cause.NOT_HEARD_YET)
        self._heard = nothing  # the latest window's own verdict
        self.status = AlarmStatus(nothing, nothing)

    def raised_levels(self) -> list[RaisedLevel]:
        return [
            RaisedLevel(replace(level.evidence(), state=level.state), dict(level.conditions))
            for level in (self._warning, self._damage)
            if level.raised
        ]

    def exemptions(self) -> list[Exemption]:
        """What it would teach to mark the alarm as false."""
        flagged = self._warning.flagged().values()
        return [exemption for hearings in flagged for exemption in exemptions_for(hearings)]

    def restore(
        self, alarm: Verdict, levels: Sequence[RaisedLevel], *, acknowledged: bool, latched: bool
    ) -> None:
        """Take up an alarm that stood when the monitor last stopped, and the levels under it."""
        if latched:
            self._held = alarm
        for level in (self._warning, self._damage):
            saved = next((each for each in levels if each.evidence.state is level.state), None)
            if level.reached_by(alarm) and not latched:
                saved = RaisedLevel(alarm, saved.conditions if saved else {})
            if saved and not level.raised:
                level.restore(saved)
        self._locate(alarm, ())
        self.status = AlarmStatus(alarm, self.status.heard, acknowledged)
        self._settle(self._heard)

    def withhold_ok(self, *, alarms_lost: bool) -> None:
        """Show `unknown` for `ok` while an earlier alarm may have been lost."""
        self._alarms_lost = alarms_lost
        self._settle(self._heard)

    def acknowledge(self) -> None:
        """Release the latch. An alarm that has not been heard to end goes on standing."""
        self._held = None
        self.status = replace(self.status, acknowledged=True)
        self._settle(self._heard)

    def update(
        self, heard: Verdict, seconds: float, hearings: Sequence[Hearing] = ()
    ) -> AlarmStatus:
        """Take the verdict on `seconds` of new sound, or an `unknown` for so long without any.

        `hearings` holds what each sensor gave towards it.
        """
        hearings = hearings or [Hearing("", heard)]
        for level in (self._warning, self._damage):
            if heard.state.measured:
                level.measure(heard, seconds, hearings, self._when_ok)
            else:
                level.wait(seconds)
        top = self._damage if self._damage.raised else self._warning
        lacking = top.raised and heard.state.measured and not top.reached_by(heard)
        self._poorly_heard = lacking and top.could_miss(hearings)
        if heard.state.flagged:
            self._locate(heard, [each.verdict for each in hearings])
        elif not (self._warning.stirring or self.status.shown.state.flagged):
            self._directions, self._position_m = {}, None
            self._when_ok |= {h.array: h.octaves for h in hearings if h.verdict.state is State.OK}
        return self._settle(heard)

    def _locate(self, heard: Verdict, parts: Sequence[Verdict]) -> None:
        """Not every window finds a direction, so the last one is kept."""
        self._position_m = heard.position_m or self._position_m
        for verdict in (heard, *parts):
            if verdict.direction and verdict.state.flagged:
                self._directions[verdict.direction.array] = verdict.direction

    def _settle(self, heard: Verdict) -> AlarmStatus:
        before, self._heard = self.status, heard
        level = self._damage if self._damage.raised else self._warning
        evidence = alarm = None
        if level.raised:
            evidence = level.evidence()
            alarm = replace(evidence, state=level.state)
            # As damage spreads, its lines broaden and sink into the noise. It is the same damage.
            if not alarm.faults and before.alarm and before.alarm.faults:
                alarm = messages.named_before(alarm, before.alarm.faults)
        latched = self._held is not None and (alarm is None or is_worse(self._held, alarm))
        if (alarm := self._held if latched else alarm) is None:
            if self._alarms_lost and heard.state is State.OK:
                heard = messages.ok_withheld(heard)
            # Too soon for an alarm, but green would say that no fault was heard.
            shown = messages.not_lasted(heard) if heard.state.flagged else heard
            self.status = AlarmStatus(shown, heard)
            return self.status
        directions = tuple(self._directions.values())
        shown = alarm = replace(
            alarm,
            rpm=heard.rpm,
            direction=alarm.direction or next(iter(directions), None),
            position_m=alarm.position_m or self._position_m,
        )
        poorly_heard = self._poorly_heard and not latched
        if latched or evidence is not heard:
            shown = messages.heard_before(alarm, latched=latched, poorly_heard=poorly_heard)
        acknowledged = before.acknowledged and not is_worse(shown, before.shown)
        if self._alarm.latch in (True, alarm.state) and not acknowledged:
            self._held = alarm
        self.status = AlarmStatus(
            shown, heard, acknowledged, latched, False, directions, alarm, poorly_heard
        )
        return self.status


def is_worse(verdict: Verdict, than: Verdict) -> bool:
    """Whether it is an alarm, and a graver one."""
    return verdict.state.flagged and verdict.state.severity > than.state.severity
