"""From the verdicts on single windows to a state that a plant can act on."""

from collections import Counter, deque
from dataclasses import dataclass, replace

from listenstick.diagnosis.verdict import Direction, State, Verdict
from listenstick.monitor.config import AlarmConfig

# One blow can straddle two windows, so nothing changes on fewer than three, however long they are.
MIN_WINDOWS = 3
# A quiet window takes back half of what a flagged one adds, so a fault that comes and goes
# raises in the end if it is heard more than a third of the time.
_FORGIVEN = 0.5
# While nothing can be measured, a suspicion fades over this long. An alarm does not.
_FADE_S = 600.0
_FULL = 1 - 1e-6


@dataclass(frozen=True)
class Status:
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
    """One bearing's persistence and hysteresis. It counts seconds of sound and reads no clock."""

    def __init__(self, bearing: str, alarm: AlarmConfig) -> None:
        self._warning = _Level(alarm.warning_after_s, alarm.clear_after_s)
        self._damage = _Level(alarm.damage_after_s, alarm.clear_after_s)
        nothing = Verdict(bearing, State.UNKNOWN, "Nothing has been heard yet.")
        self.status = Status(nothing, nothing)

    def update(self, heard: Verdict, seconds: float) -> Status:
        """Take the verdict on `seconds` of new sound, or an `unknown` for so long without any."""
        if heard.state in (State.UNKNOWN, State.STOPPED):
            self._warning.wait(seconds)
            self._damage.wait(seconds)
        else:
            self._warning.measure(heard, reached=heard.state.flagged, seconds=seconds)
            self._damage.measure(heard, reached=heard.state is State.DAMAGE, seconds=seconds)
        shown = self._shown(heard)
        self.status = Status(shown, heard, directions=(shown.direction,) if shown.direction else ())
        return self.status

    def _shown(self, heard: Verdict) -> Verdict:
        for state, level in ((State.DAMAGE, self._damage), (State.WARNING, self._warning)):
            if level.raised:
                evidence = level.evidence()
                reason = evidence.reason
                if evidence is not heard:
                    reason = f"The alarm stands on what was heard before: {reason}"
                return replace(evidence, state=state, reason=reason, rpm=heard.rpm)
        if heard.state.flagged:
            # Too soon for an alarm, but green would say that no fault was heard.
            what = f"a fault pattern ({', '.join(heard.faults)})" if heard.faults else "something"
            reason = f"Heard {what} that has not lasted yet; listening on."
            return Verdict(heard.bearing, State.UNKNOWN, reason, rpm=heard.rpm)
        return heard
