"""From the verdicts on single windows, or on visits, to a state that a plant can act on."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from listenstick import messages
from listenstick.diagnosis.exemptions import Exemption
from listenstick.diagnosis.measure.levels import Octaves
from listenstick.follow.hearing import Hearing
from listenstick.follow.lasting import Lasting
from listenstick.follow.levels import Level, Noted, RaisedLevel, sought
from listenstick.follow.persistence import Persistence
from listenstick.follow.severity import SavedSeverity, Severity
from listenstick.follow.teaching import exemptions_for
from listenstick.results import Cause, Direction, State, Verdict

# Green that is lost twice within the first of these returns only after the second, unbroken.
_LAPSES_S, _STEADY_S = 60.0, 30.0


@dataclass(frozen=True)
class AlarmStatus:
    """What is held about one bearing. Every output is made from this."""

    shown: Verdict  # the lasting state, with the evidence for it
    heard: Verdict  # the latest window alone
    acknowledged: bool = False  # an operator has seen this alarm, as it now is
    latched: bool = False  # the alarm is no longer heard, and stands until a person ends it
    shelved: bool = False  # for the time being, an alarm here operates no pin
    directions: tuple[Direction, ...] = ()  # of an alarm's fault, from each array that found it
    alarm: Verdict | None = None  # as `shown`, in the words of the window that it rests on
    poorly_heard: bool = False  # the latest window lacks the fault, but may have missed it


@dataclass(frozen=True)
class StandingAlarm:
    """All that it takes to go on with an alarm after a restart."""

    verdict: Verdict
    acknowledged: bool = False
    latched: bool = False
    raised: tuple[RaisedLevel, ...] = ()
    severity: SavedSeverity = field(default_factory=SavedSeverity)
    named: frozenset[str] = frozenset()  # all that it has named so far
    heard_otherwise: bool = False  # than when it was raised, so only a person ends it
    conditions: Noted = field(default_factory=dict)  # of the higher level that last stood


class Alarm:
    """One bearing's persistence, hysteresis, latch and urgency."""

    def __init__(self, bearing: str, persistence: Persistence) -> None:
        self._bearing, self._persistence = bearing, persistence
        self.reset(messages.NOTHING_HEARD)

    def reset(self, reason: str) -> None:
        """Forget every alarm and suspicion."""
        self._warning = Level(State.WARNING, self._persistence)
        self._damage = Level(State.DAMAGE, self._persistence)
        self._lasting, self._lamp = Lasting(), _Lamp()
        self.severity = Severity(self._persistence)
        self.named: frozenset[str] = frozenset()
        self._held: Verdict | None = None  # by the latch
        self._heard_otherwise = False
        self._conditions: Noted = {}  # they outlast a level that only the latch holds
        self._directions: dict[str, Direction] = {}
        self._position_m: tuple[float, float, float] | None = None
        self._doubted: dict[str, deque[Hearing]] = {}  # under a false alarm's sound, by sensor
        # By sensor. Several, since the very last may hold the start of a fault.
        self._oks: dict[str, deque[Octaves]] = {}
        self._would_hear: bool | None = None  # the fault, where the latest window lacks it
        nothing = Verdict(self._bearing, State.UNKNOWN, reason, cause=Cause.NOT_HEARD_YET)
        self.status = AlarmStatus(nothing, nothing)

    def saved(self) -> StandingAlarm | None:
        status = self.status
        raised = tuple(each.saved() for each in (self._warning, self._damage) if each.raised)
        if status.alarm is None:
            return None
        return StandingAlarm(
            status.alarm,
            status.acknowledged,
            status.latched,
            raised,
            self.severity.saved,
            self.named,
            self._heard_otherwise and self._held is not None,
            self._conditions,
        )

    def restore(self, saved: StandingAlarm) -> None:
        """Take up an alarm that stood when the monitor last stopped."""
        for level in (self._warning, self._damage):
            for each in saved.raised:
                if each.evidence.state is level.state and not level.raised:
                    level.restore(each)
        if not any(each.evidence.state is saved.verdict.state for each in saved.raised):
            self._held = saved.verdict
        self.severity, self.named = Severity(self._persistence, saved.severity), saved.named
        self._conditions = saved.conditions
        self._locate(saved.verdict, ())
        self.status = AlarmStatus(saved.verdict, self.status.heard, saved.acknowledged)
        self.status = replace(self.status, alarm=saved.verdict, latched=saved.latched)
        self._settle(self.status.heard, None)
        if saved.heard_otherwise:
            self.hold()

    def exemptions(self) -> list[Exemption]:
        """What it would teach to mark the alarm as false, or else what is in doubt under one."""
        windows = self._warning.flagged() if self.status.alarm else self._doubted
        return [
            each for heard in windows.values() for each in exemptions_for(heard, self._persistence)
        ]

    def acknowledge(self) -> None:
        """A spall does not heal, so this ends `damage` only once that is no longer heard."""
        if self.status.latched or (self._held and self._held.state is State.WARNING):
            self._held = None
        self.status = replace(self.status, acknowledged=True)
        self._settle(self.status.heard, None)

    def hold(self) -> None:
        """From now on it is heard in another way, which may miss it. So only a person ends it."""
        self._held, self._heard_otherwise = self.status.alarm, self.status.alarm is not None

    def update(
        self,
        heard: Verdict,
        length: float,
        hearings: Sequence[Hearing] = (),
        *,
        age_s: float | None = None,
    ) -> AlarmStatus:
        """Take the verdict on so much new sound, or an `unknown` for so long without any.

        `hearings` holds what each sensor gave towards it. `age_s` is the time since the alarm that
        stands began, if that is known.
        """
        hearings = hearings or [Hearing("", heard)]
        state = self._counted(heard, length, hearings)
        counted = heard if state is heard.state else replace(heard, state=state)
        for level in (self._warning, self._damage):
            if state.measured:
                level.measure(counted, length, hearings, self._oks)
            else:
                level.wait(heard, length)
        top = self._damage if self._damage.raised else self._warning
        self._conditions = top.conditions or self._conditions
        self._would_hear = None
        if self.status.alarm and state.measured and not top.reached_by(counted):
            any_gain = self._persistence.by_hand
            self._would_hear = bool(sought(self._conditions, hearings, any_gain=any_gain))
        if state.flagged:
            self._locate(heard, [each.verdict for each in hearings])
        elif not (self._warning.stirring or self.status.alarm):
            self._directions, self._position_m = {}, None
            for each in (h for h in hearings if h.verdict.state is State.OK):
                oks = self._oks.setdefault(each.array, deque(maxlen=self._persistence.windows))
                oks.append(each.octaves)
        for each in (h for h in hearings if h.verdict.cause is Cause.UNDER_FALSE_ALARM):
            latest = self._doubted.setdefault(each.array, deque(maxlen=self._persistence.latest))
            latest.append(each)
        if self.status.alarm and heard.state.flagged:
            self.severity.add([h for h in hearings if h.verdict.state.flagged], length, age_s)
        if not self._persistence.by_hand:
            self._lamp.add(heard, length)
        return self._settle(heard, age_s)

    def _counted(self, heard: Verdict, length: float, hearings: Sequence[Hearing]) -> State:
        """The window's state, without whatever could be anyone's and has not lasted yet."""
        if not heard.state.measured:
            return heard.state
        flagged = [each for each in hearings if each.verdict.state.flagged]
        marks = {(each.array, mark) for each in flagged for mark in each.verdict.sound.anyones}
        lasted = self._lasting.add(marks, length) + self._persistence.warning
        states = []
        for verdict in (each.verdict for each in flagged):
            sound, wait = verdict.sound, self._persistence.wait(verdict.sound)
            visit = self._persistence.by_hand and not sound.snapshot  # it lasts for a moment
            if not (sound.anyones and (wait or visit)):
                states.append(verdict.state)
            elif lasted <= wait:
                states.append(sound.own_state or State.UNKNOWN)
            else:  # however loud and long, it may still be a neighbour's or a load's
                states += (each or State.WARNING for each in (sound.own_state, sound.vouched))
        return max(states, key=lambda state: state.severity, default=heard.state)

    def _locate(self, heard: Verdict, parts: Sequence[Verdict]) -> None:
        """Not every window finds a direction, so the last one is kept."""
        self._position_m = heard.position_m or self._position_m
        for verdict in (heard, *parts):
            if verdict.direction and verdict.state.flagged:
                self._directions[verdict.direction.array] = verdict.direction

    def _settle(self, heard: Verdict, age_s: float | None) -> AlarmStatus:
        before, (alarm, evidence) = self.status, self._alarm()
        if alarm is None:
            self.severity, self.named = Severity(self._persistence), frozenset()
            self._heard_otherwise, self._conditions = False, {}
            self.status = AlarmStatus(self._lamp.shown(heard), heard)
            if self.status.shown.state is State.OK:
                self._doubted = {}
            return self.status
        if not before.alarm:
            self.severity.begin([h for each in self._warning.flagged().values() for h in each])
        graver = self.severity.judge(alarm, age_s if before.alarm else None)
        named = self.named | self._warning.named() | {*alarm.faults[:1]}
        graver |= named != self.named or is_worse(alarm, before.shown)
        self.named, directions = named, tuple(self._directions.values())
        shown = alarm = replace(
            alarm,
            rpm=heard.rpm,
            direction=alarm.direction or next(iter(directions), None),
            position_m=alarm.position_m or self._position_m,
            urgency=self.severity.urgency,
        )
        latched = not (self._warning.raised or self._damage.raised or self._warning.stirring)
        latched &= before.latched or bool(self._would_hear)  # not by a stop, a restart or noise
        poorly_heard = self._would_hear is False and not latched
        if evidence is not heard:
            shown = messages.heard_before(alarm, latched=latched, poorly_heard=poorly_heard)
        acknowledged = before.acknowledged and not graver
        damage = alarm.state is State.DAMAGE
        if self._persistence.latch in (True, alarm.state) and (damage or not acknowledged):
            self._held = alarm
        self.status = AlarmStatus(
            shown, heard, acknowledged, latched, False, directions, alarm, poorly_heard
        )
        return self.status

    def _alarm(self) -> tuple[Verdict | None, Verdict | None]:
        """The alarm that stands, and the window that it rests on unless only the latch holds it."""
        level, before = self._damage if self._damage.raised else self._warning, self.status.alarm
        if not level.raised:
            return self._held, None
        alarm, evidence = self._held, None
        if not (alarm and alarm.state.severity > level.state.severity):
            alarm = replace(evidence := level.evidence(), state=level.state)
        # As damage spreads, its lines broaden and sink into the noise. It is the same damage.
        if not alarm.faults and before and before.faults:
            alarm = messages.named_before(alarm, before.faults)
        if self._warning.raised and alarm.state is State.DAMAGE:  # a weaker fault may be a new one
            weak = self._warning.evidence()
            if self._warning.named().intersection(weak.named).difference(alarm.named):
                alarm = messages.also_heard(alarm, weak)
        return alarm, evidence


class _Lamp:
    """What shows while no alarm stands: green only for an `ok`, and without flicker."""

    def __init__(self) -> None:
        self._green = self._held_back = False
        self._since_lapse_s = _LAPSES_S
        self._ok_s = 0.0
        self._lapse: Verdict | None = None  # the last examined window that was not `ok`

    def add(self, heard: Verdict, seconds: float) -> None:
        self._since_lapse_s += seconds
        self._ok_s = self._ok_s + seconds if heard.state is State.OK else 0.0
        examined = heard.state.flagged or (heard.state is State.UNKNOWN and heard.spectrum)
        self._lapse = heard if examined else self._lapse
        if self._green and examined:
            self._held_back, self._since_lapse_s = self._since_lapse_s < _LAPSES_S, 0.0
        self._held_back &= self._ok_s < _STEADY_S
        self._green = heard.state is State.OK and not self._held_back

    def shown(self, heard: Verdict) -> Verdict:
        if heard.state.flagged:  # too soon for an alarm, but green would say that nothing was heard
            return messages.not_lasted(heard)
        if self._held_back and self._lapse and heard.state is State.OK:
            return messages.not_settled(heard, self._lapse)
        return heard


def is_worse(verdict: Verdict, than: Verdict) -> bool:
    """Whether it is an alarm, and a graver one."""
    return verdict.state.flagged and verdict.state.severity > than.state.severity
