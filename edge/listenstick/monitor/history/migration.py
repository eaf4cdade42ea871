"""An alarm as an earlier release stored it, or as its last event tells it, made whole."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from listenstick.diagnosis.measure.levels import band_levels_db
from listenstick.follow.alarm import StandingAlarm
from listenstick.follow.hearing import AlarmConditions
from listenstick.follow.levels import ANY_SENSOR, Noted, RaisedLevel
from listenstick.follow.severity import Points, SavedSeverity
from listenstick.results import State
from listenstick.sources.blocks import Block

# Release 0.1.0 saved an alarm's reason as it was shown, after one of these.
_PREFACES = (
    "The alarm is latched until it is acknowledged. Heard before: ",
    "The alarm stands on what was heard before: ",
)


def migrated(
    old: StandingAlarm,
    levels: Mapping[str, Points] | None = None,
    clip: Callable[[], Block | None] = lambda: None,
) -> StandingAlarm:
    """Release 0.2.0 kept `levels` for each sensor, fault and speed, and no urgency.

    Release 0.1.0 did not note the sound in which it heard the fault, but the `clip` has that.
    """
    reason = old.verdict.reason.removeprefix(_PREFACES[0]).removeprefix(_PREFACES[1])
    urgency = old.verdict.urgency or old.verdict.least_urgency
    verdict = replace(old.verdict, reason=reason, urgency=urgency)
    raised = {level.evidence.state: level for level in old.raised}
    for state in () if old.latched else {State.WARNING, verdict.state}:
        raised.setdefault(state, RaisedLevel(replace(verdict, state=state)))
    then: Noted = {}
    if not (raised and all(level.conditions for level in raised.values())) and (sound := clip()):
        octaves = band_levels_db(sound.samples, sound.rate_hz).octaves
        departure = not (verdict.faults or verdict.impacts_hz) and verdict.health_db is not None
        fault = next(iter(verdict.faults), None)
        then = {
            ANY_SENSOR: (AlarmConditions(fault, verdict.rpm, octaves, (), departure, departure),)
        }
        raised = {
            s: replace(each, conditions=each.conditions or then) for s, each in raised.items()
        }
    risen = [tuple((age, db - each[0][1]) for age, db in each) for each in (levels or {}).values()]
    points = max(filter(None, risen), key=lambda each: each[-1][::-1], default=())
    return replace(
        old,
        verdict=verdict,
        raised=tuple(raised[state] for state in State if state in raised),
        severity=SavedSeverity(urgency, points),
        named=frozenset(verdict.named),
        conditions=then,
    )
