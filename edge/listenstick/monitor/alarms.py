"""From the verdicts on single windows to a state that a plant can act on."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

from listenstick.config import AlarmConfig
from listenstick.results import Direction, State, Verdict

# A bearing that cannot be heard needs someone's attention more than one that is sound.
WORST_FIRST = (State.DAMAGE, State.WARNING, State.UNKNOWN, State.STOPPED, State.OK)
# One blow can straddle two windows, so nothing changes on fewer than three, however long they are.
MIN_WINDOWS = 3
# A quiet window takes back half of what a flagged one adds, so a fault that comes and goes
# raises in the end if it is heard more than a third of the time.
_FORGIVEN = 0.5
# While nothing can be measured, a suspicion fades over this long. An alarm does not.
_FADE_S = 600.0
_FULL = 1 - 1e-6
_EARLIER = "The alarm stands on what was heard before: "
_LATCHED = "The alarm is latched until it is acknowledged. Heard before: "


@dataclass(frozen=True)
class AlarmStatus:
    """What the monitor holds about one bearing. Every output is made from this."""

    shown: Verdict  # the lasting state, with the evidence for it
    heard: Verdict  # the latest window alone
    acknowledged: bool = False  # an operator has seen this alarm
    latched: bool = False  # the alarm is no longer heard, and stands until acknowledged
    shelved: bool = False  # for the time being, an alarm here operates no pin
    directions: tuple[Direction, ...] = ()  # of an alarm's fault, from each array that found it


class _Level:
    """One level of alarm: slow to rise, and slow to fall."""

    def __init__(self, raise_s: float, clear_s: float) -> None:
        self.raised = False
        self._raise_s, self._clear_s = raise_s, clear_s
        # What speaks for changing sides, as shares of the time and of the windows that it takes.
        self._time = self._windows = 0.0
        self._recent: deque[Verdict] = deque(maxlen=5)

    def measure(self, heard: Verdict, *, reached: bool, seconds: float) -> None:
        step = seconds / (self._clear_s if self.raised else self._raise_s)
        if reached:
            self._recent.append(heard)
        if reached != self.raised:
            self._add(step, 1 / MIN_WINDOWS)
        elif self.raised:
            self._time = self._windows = 0.0
        else:
            self._add(-_FORGIVEN * step, -_FORGIVEN / MIN_WINDOWS)
        if min(self._time, self._windows) >= _FULL:
            self.raised = not self.raised
            self._time = self._windows = 0.0
        if not self.raised and self._windows == 0:
            self._recent.clear()

    @property
    def stirring(self) -> bool:
        return self._windows > 0

    def restore(self, evidence: Verdict) -> None:
        self.raised = True
        self._recent.append(evidence)

    def wait(self, seconds: float) -> None:
        self._add(-seconds / _FADE_S, -seconds / _FADE_S)

    def _add(self, time: float, windows: float) -> None:
        self._time = max(0.0, self._time + time)
        self._windows = max(0.0, self._windows + windows)

    def evidence(self) -> Verdict:
        """The latest window that agrees with most, so that one odd window renames no alarm."""
        votes = Counter(verdict.faults[:1] for verdict in self._recent)
        return max(reversed(self._recent), key=lambda verdict: votes[verdict.faults[:1]])


class StateMachine:
    """One bearing's persistence, hysteresis and latch. It counts seconds of sound, by no clock."""

    def __init__(self, bearing: str, alarm: AlarmConfig) -> None:
        self._bearing, self._alarm = bearing, alarm
        self.reset("Nothing has been heard yet.")

    def reset(self, reason: str) -> None:
        """Forget every alarm and suspicion."""
        alarm = self._alarm
        self._warning = _Level(alarm.warning_after_s, alarm.clear_after_s)
        self._damage = _Level(alarm.damage_after_s, alarm.clear_after_s)
        self._held: Verdict | None = None  # by the latch
        self._directions: dict[str, Direction] = {}
        self._position_m: tuple[float, float, float] | None = None
        nothing = Verdict(self._bearing, State.UNKNOWN, reason)
        self.status = AlarmStatus(nothing, nothing)

    def restore(self, alarm: Verdict, *, acknowledged: bool, latched: bool) -> None:
        """Take up an alarm that stood when the monitor last stopped."""
        alarm = _plain(alarm)
        if latched:
            self._held = alarm
        else:
            self._warning.restore(alarm)
            if alarm.state is State.DAMAGE:
                self._damage.restore(alarm)
        self._locate(alarm, ())
        self.status = AlarmStatus(alarm, self.status.heard, acknowledged)
        self._settle(self.status.heard)

    def acknowledge(self) -> None:
        """Release the latch. An alarm that is still heard goes on standing."""
        self._held = None
        self.status = replace(self.status, acknowledged=True)
        self._settle(self.status.heard)

    def update(self, heard: Verdict, seconds: float, parts: Iterable[Verdict] = ()) -> AlarmStatus:
        """Take the verdict on `seconds` of new sound, or an `unknown` for so long without any.

        Where it was combined from several arrays, `parts` holds the verdict of each.
        """
        if is_measured(heard):
            self._warning.measure(heard, reached=heard.state.flagged, seconds=seconds)
            self._damage.measure(heard, reached=heard.state is State.DAMAGE, seconds=seconds)
        else:
            self._warning.wait(seconds)
            self._damage.wait(seconds)
        if heard.state.flagged:
            self._locate(heard, parts)
        elif not (self._warning.stirring or self.status.shown.state.flagged):
            self._directions, self._position_m = {}, None
        return self._settle(heard)

    def _locate(self, heard: Verdict, parts: Iterable[Verdict]) -> None:
        """Not every window finds a direction, so the last one is kept."""
        self._position_m = heard.position_m or self._position_m
        for verdict in (heard, *parts):
            if verdict.direction and verdict.state.flagged:
                self._directions[verdict.direction.array] = verdict.direction

    def _settle(self, heard: Verdict) -> AlarmStatus:
        before, shown, latched = self.status, self._lasting(heard), False
        if self._held and severity(self._held) > severity(shown):
            shown, latched = replace(self._held, reason=_LATCHED + self._held.reason), True
        if not shown.state.flagged:
            self.status = AlarmStatus(shown, heard)
            return self.status
        directions = tuple(self._directions.values())
        shown = replace(
            shown,
            rpm=heard.rpm,
            direction=shown.direction or next(iter(directions), None),
            position_m=shown.position_m or self._position_m,
        )
        acknowledged = before.acknowledged and severity(shown) <= severity(before.shown)
        if self._alarm.latch and not acknowledged:
            self._held = _plain(shown)
        self.status = AlarmStatus(shown, heard, acknowledged, latched, directions=directions)
        return self.status

    def _lasting(self, heard: Verdict) -> Verdict:
        for state, level in ((State.DAMAGE, self._damage), (State.WARNING, self._warning)):
            if level.raised:
                evidence = level.evidence()
                reason = evidence.reason if evidence is heard else _EARLIER + evidence.reason
                return replace(evidence, state=state, reason=reason)
        if heard.state.flagged:
            # Too soon for an alarm, but green would say that no fault was heard.
            what = f"a fault pattern ({', '.join(heard.faults)})" if heard.faults else "something"
            reason = f"Heard {what} that has not lasted yet; listening on."
            return Verdict(heard.bearing, State.UNKNOWN, reason, rpm=heard.rpm)
        return heard


def severity(verdict: Verdict) -> int:
    """0 for no alarm, 1 for a warning and 2 for damage."""
    return verdict.state.flagged + (verdict.state is State.DAMAGE)


def is_measured(verdict: Verdict) -> bool:
    return verdict.state not in (State.UNKNOWN, State.STOPPED)


def _plain(alarm: Verdict) -> Verdict:
    return replace(alarm, reason=alarm.reason.removeprefix(_LATCHED).removeprefix(_EARLIER))
