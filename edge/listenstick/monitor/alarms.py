"""From the verdicts on single windows to a state that a plant can act on."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

from listenstick.config import AlarmConfig
from listenstick.monitor import messages
from listenstick.results import Cause, Direction, State, Verdict

# One blow can straddle two windows, so nothing changes on fewer than three, however long they are.
MIN_WINDOWS = 3
# A quiet window takes back half of what a flagged one adds, so a fault that comes and goes
# raises in the end if it is heard more than a third of the time.
_FORGIVEN = 0.5
# While nothing can be measured, a suspicion fades over this long. An alarm does not.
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


class _Level:
    """One level of alarm: slow to rise, and slow to fall."""

    def __init__(self, state: State, raise_s: float, clear_s: float) -> None:
        self.state, self.raised = state, False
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
        self.reset(messages.NOTHING_HEARD)

    def reset(self, reason: str) -> None:
        """Forget every alarm and suspicion."""
        alarm = self._alarm
        self._warning = _Level(State.WARNING, alarm.warning_after_s, alarm.clear_after_s)
        self._damage = _Level(State.DAMAGE, alarm.damage_after_s, alarm.clear_after_s)
        self._held: Verdict | None = None  # by the latch
        self._directions: dict[str, Direction] = {}
        self._position_m: tuple[float, float, float] | None = None
        nothing = Verdict(self._bearing, State.UNKNOWN, reason, cause=Cause.NOT_HEARD_YET)
        self.status = AlarmStatus(nothing, nothing)

    def restore(self, alarm: Verdict, *, acknowledged: bool, latched: bool) -> None:
        """Take up an alarm that stood when the monitor last stopped."""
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
        if heard.state.measured:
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
        before = self.status
        level = self._damage if self._damage.raised else self._warning
        evidence = alarm = None
        if level.raised:
            evidence = level.evidence()
            alarm = replace(evidence, state=level.state)
        latched = self._held is not None and (alarm is None or is_worse(self._held, alarm))
        if (alarm := self._held if latched else alarm) is None:
            # Too soon for an alarm, but green would say that no fault was heard.
            self.status = AlarmStatus(
                messages.not_lasted(heard) if heard.state.flagged else heard, heard
            )
            return self.status
        directions = tuple(self._directions.values())
        shown = alarm = replace(
            alarm,
            rpm=heard.rpm,
            direction=alarm.direction or next(iter(directions), None),
            position_m=alarm.position_m or self._position_m,
        )
        if latched or evidence is not heard:
            shown = messages.heard_before(alarm, latched=latched)
        acknowledged = before.acknowledged and not is_worse(shown, before.shown)
        if self._alarm.latch and not acknowledged:
            self._held = alarm
        self.status = AlarmStatus(shown, heard, acknowledged, latched, False, directions, alarm)
        return self.status


def is_worse(verdict: Verdict, than: Verdict) -> bool:
    """Whether it is an alarm, and a graver one."""
    return verdict.state.flagged and verdict.state.severity > than.state.severity
