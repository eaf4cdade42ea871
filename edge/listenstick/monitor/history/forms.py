"""Verdicts and standing alarms, as the history keeps them in JSON."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any

import msgspec
from msgspec.structs import asdict, astuple

from listenstick.diagnosis.exemptions import Exemption
from listenstick.follow.alarm import StandingAlarm
from listenstick.follow.hearing import AlarmConditions
from listenstick.follow.levels import Noted, RaisedLevel
from listenstick.follow.severity import SavedSeverity
from listenstick.monitor.history.migration import migrated
from listenstick.progress import Progress
from listenstick.results import (
    Cause,
    ConditionReport,
    Direction,
    Line,
    Rival,
    RunnerUp,
    State,
    Urgency,
    Verdict,
)
from listenstick.sources.blocks import Block


# The JSON in `events.verdict` and `bearings.standing`. Devices hold these keys: a new one needs a
# default, and a change to one needs a new format. Keys that are not listed are passed over.
class _StoredLine(msgspec.Struct):
    fault: str
    harmonic: int
    expected_hz: float | None
    found_hz: float | None
    db: float | None


class _StoredDirection(msgspec.Struct):
    azimuth_deg: float | None
    elevation_deg: float | None
    uncertainty_deg: float | None
    array: str = ""


class _StoredReport(msgspec.Struct):
    name: str
    likely: bool
    evidence: str
    advice: str


class _StoredRunnerUp(msgspec.Struct):
    label: str
    harmonic: int
    bearing: str | None
    rpm: float | None
    log_odds: float | None


class _StoredVerdict(msgspec.Struct):
    bearing: str
    state: State
    reason: str
    faults: tuple[str, ...] = ()
    rpm: float | None = None
    lines: list[_StoredLine] = []
    advice: str = ""
    scores: dict[str, float | None] = {}
    impacts_hz: float | None = None
    suggests: str | None = None
    direction: _StoredDirection | None = None
    position_m: tuple[float | None, float | None, float | None] | None = None
    health_db: float | None = None
    changes: tuple[str, ...] = ()
    cause: str | None = None
    condition_details: list[_StoredReport] = []
    velocity_mm_s: float | None = None
    iso_zone: str | None = None
    urgency: Urgency | None = None
    runner_up: _StoredRunnerUp | None = None


_Figure = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]
_Swings = tuple[Annotated[float, msgspec.Meta(ge=0)], ...]


class _StoredConditions(msgspec.Struct):
    fault: str | None
    rpm: float | None
    octaves: tuple[_Figure, ...]
    when_ok: tuple[_Figure, ...]
    departure_only: bool
    by_baseline: bool = False
    by_velocity: bool = False
    averaged_s: _Figure = 0.0
    lulls_depth_db: _Figure = 0.0
    first_rpm: _Figure | None = None


class _StoredLevel(msgspec.Struct):
    evidence: _StoredVerdict
    conditions: dict[str, _StoredConditions]  # each sensor's first
    further: dict[str, list[_StoredConditions]] = {}


class _StoredExemption(msgspec.Struct):
    array: str
    octaves: tuple[_Figure, ...]
    level_db: float | None
    fault: str | None
    rate_hz: float | None
    rpm: float | None
    health_db: float | None
    alarm_id: int | None
    thirds: tuple[_Figure, ...] = ()
    scores: tuple[tuple[str, _Figure], ...] = ()
    ruled_its_sound: bool = False
    swings: _Swings = ()


class _StoredSeverity(msgspec.Struct):
    urgency: Urgency
    points: tuple[tuple[_Figure, _Figure], ...]
    measures: dict[str, tuple[_Figure, _Figure]]
    octaves: dict[str, tuple[_Figure, ...]]
    swings: dict[str, _Swings] = {}
    bands_db: dict[str, _Figure] = {}


class _StoredState(msgspec.Struct):
    rpm: float | None = None
    orders: tuple[float, float, float, float] | None = None
    alarm: _StoredVerdict | None = None
    acknowledged: bool = False
    latched: bool = False
    since: float | None = None
    shelved_until: float | None = None
    last_alarm: int | None = None
    trend_since: float = 0.0


class _StoredDetail(msgspec.Struct):
    """Further keys of the same object, which release 0.1.0 did not write."""

    saved_at: float | None = None
    raised: list[_StoredLevel] = []
    severity: _StoredSeverity | None = None
    levels: dict[str, tuple[tuple[_Figure, _Figure], ...]] = {}  # in its place, from release 0.2.0
    named: frozenset[str] = frozenset()
    heard_otherwise: bool = False
    conditions: dict[str, list[_StoredConditions]] = {}
    teachable: list[_StoredExemption] = []
    exemptions: list[_StoredExemption] = []


class SavedNotices(msgspec.Struct):
    """What notifications take over a restart. Earlier releases pass over it."""

    waiting: dict[str, list[int]] = {}  # the ids of events, by outbox
    held: set[str] = set()  # the bearings whose alarm has grown graver on the shelf
    unheard_s: dict[str, _Figure] = {}  # by bearing, how long it has had no verdict
    told_unheard: set[str] = set()


@dataclass(frozen=True)
class SavedAlarmState:
    """What a bearing takes over a restart."""

    rpm: float | None = None  # as the config gave it
    orders: tuple[float, float, float, float] | None = None  # BPFO, BPFI, BSF and FTF
    standing: StandingAlarm | None = None
    since: float | None = None
    shelved_until: float | None = None
    last_alarm: int | None = None  # the id of the event that last raised one
    trend_since: float = 0.0  # when the bearing or its baseline was last replaced
    saved_at: float | None = None
    teachable: tuple[Exemption, ...] = ()  # what marking the last alarm as false would teach
    exemptions: tuple[Exemption, ...] = ()

    @property
    def alarm(self) -> Verdict | None:
        return self.standing.verdict if self.standing else None

    def standing_for(self, bearing: str) -> StandingAlarm | None:
        """Under this name, which may differ from the saved one in case or spacing."""
        if not (standing := self.standing):
            return None
        raised = (
            replace(each, evidence=replace(each.evidence, bearing=bearing))
            for each in standing.raised
        )
        verdict = replace(standing.verdict, bearing=bearing)
        return replace(standing, verdict=verdict, raised=tuple(raised))

    def as_of(self, now: float) -> "SavedAlarmState":
        """If it was saved by a clock that ran ahead, with its times moved back to this one."""
        if (ahead_s := (self.saved_at or now) - now) <= 0:
            return self
        return replace(
            self,
            since=self.since and self.since - ahead_s,
            shelved_until=self.shelved_until and self.shelved_until - ahead_s,
            saved_at=now,
        )

    def progress(self, now: float) -> Progress | None:
        """Of the alarm, if one stands."""
        age_s = now - (self.as_of(now).since or now)
        return self.standing.severity.progress(age_s) if self.standing else None


def bare(verdict: Verdict) -> Verdict:
    """As much of it as the history keeps."""
    return _restored(_stored(verdict))


def to_json(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=lambda number: number.item()).decode()


def verdict_json(verdict: Verdict) -> str:
    return to_json(_stored(verdict))


def verdict_from(text: str | bytes) -> Verdict:
    return _restored(msgspec.json.decode(text, type=_StoredVerdict))


def bare_alarm(standing: StandingAlarm) -> StandingAlarm:
    raised = (replace(each, evidence=bare(each.evidence)) for each in standing.raised)
    return replace(standing, verdict=bare(standing.verdict), raised=tuple(raised))


def saved_state_json(saved: SavedAlarmState) -> str:
    fields = {key: value for key, value in vars(saved).items() if key != "standing"}
    for name in ("teachable", "exemptions"):
        fields[name] = [_keys(each, _StoredExemption) for each in fields[name]]
    if standing := saved.standing:
        fields |= {
            "alarm": _stored(standing.verdict),
            "acknowledged": standing.acknowledged,
            "latched": standing.latched,
            "severity": _keys(standing.severity, _StoredSeverity),
            "named": sorted(standing.named),
            "heard_otherwise": standing.heard_otherwise,
            "conditions": _stored_conditions(standing.conditions),
        }
        fields["raised"] = list(map(_stored_level, standing.raised))
    return to_json(fields)


def saved_state_from(text: str, clip_of: Callable[[int | None], Block | None]) -> SavedAlarmState:
    """`clip_of` gives the sound on which an event raised its alarm."""
    stored, detail = msgspec.json.decode(text, type=_StoredState), _StoredDetail()
    with suppress(msgspec.ValidationError):  # damage to these must not cost the alarm
        detail = msgspec.json.decode(text, type=_StoredDetail)
    standing = None
    if stored.alarm:
        raised = tuple(map(_restored_level, detail.raised))
        standing = StandingAlarm(
            _restored(stored.alarm), stored.acknowledged, stored.latched, raised
        )
        if detail.severity:
            severity = SavedSeverity(**asdict(detail.severity))
            standing = replace(
                standing,
                severity=severity,
                named=detail.named,
                heard_otherwise=detail.heard_otherwise,
                conditions=_restored_conditions(detail.conditions),
            )
        else:
            standing = migrated(standing, detail.levels, lambda: clip_of(stored.last_alarm))
    return SavedAlarmState(
        stored.rpm,
        stored.orders,
        standing,
        stored.since,
        stored.shelved_until,
        stored.last_alarm,
        stored.trend_since,
        detail.saved_at,
        teachable=tuple(Exemption(**asdict(each)) for each in detail.teachable),
        exemptions=tuple(Exemption(**asdict(each)) for each in detail.exemptions),
    )


def _keys(value: object, stored: type[msgspec.Struct]) -> dict[str, Any]:
    return {name: getattr(value, name) for name in stored.__struct_fields__}


def _stored_level(level: RaisedLevel) -> _StoredLevel:
    stored = _StoredLevel(_stored(level.evidence), {})
    for array, known in _stored_conditions(level.conditions).items():
        stored.conditions[array], *stored.further[array] = known
    return stored


def _restored_level(stored: _StoredLevel) -> RaisedLevel:
    known = {array: [c, *stored.further.get(array, ())] for array, c in stored.conditions.items()}
    return RaisedLevel(_restored(stored.evidence), _restored_conditions(known))


def _stored_conditions(noted: Noted) -> dict[str, list[_StoredConditions]]:
    return {
        array: [_StoredConditions(**_keys(each, _StoredConditions)) for each in known]
        for array, known in noted.items()
    }


def _restored_conditions(stored: dict[str, list[_StoredConditions]]) -> Noted:
    return {
        array: tuple(AlarmConditions(**asdict(each)) for each in known)
        for array, known in stored.items()
    }


def _stored(verdict: Verdict) -> _StoredVerdict:
    way, second = verdict.direction, verdict.runner_up
    return _StoredVerdict(
        verdict.bearing,
        verdict.state,
        verdict.reason,
        verdict.faults,
        verdict.rpm,
        [_StoredLine(n.fault, n.harmonic, n.expected_hz, n.found_hz, n.db) for n in verdict.lines],
        verdict.advice,
        dict(verdict.scores),
        verdict.impacts_hz,
        verdict.suggests,
        _StoredDirection(way.azimuth_deg, way.elevation_deg, way.uncertainty_deg, way.array)
        if way
        else None,
        verdict.position_m,
        verdict.health_db,
        verdict.changes,
        verdict.cause,
        [_StoredReport(r.name, r.likely, r.evidence, r.advice) for r in verdict.condition_details],
        verdict.velocity_mm_s,
        verdict.iso_zone,
        verdict.urgency,
        _StoredRunnerUp(
            second.owner.label,
            second.owner.harmonic,
            second.owner.bearing,
            second.rpm,
            second.log_odds,
        )
        if second
        else None,
    )


def _restored(stored: _StoredVerdict) -> Verdict:
    """JSON has no NaN, so such a detail was stored as null. It is left out."""
    lines = map(astuple, stored.lines)
    way = astuple(stored.direction) if stored.direction else (None,)
    position: tuple[Any, ...] = stored.position_m or (None,)
    runner_up = None
    if (second := stored.runner_up) and second.rpm is not None and second.log_odds is not None:
        owner = Rival(second.label, second.harmonic, second.bearing)
        runner_up = RunnerUp(owner, second.rpm, second.log_odds)
    return Verdict(
        bearing=stored.bearing,
        state=stored.state,
        reason=stored.reason,
        faults=stored.faults,
        rpm=stored.rpm,
        lines=tuple(Line(*line) for line in lines if None not in line),
        advice=stored.advice,
        scores={label: score for label, score in stored.scores.items() if score is not None},
        impacts_hz=stored.impacts_hz,
        suggests=stored.suggests,
        direction=None if None in way else Direction(*way),
        position_m=None if None in position else position,
        health_db=stored.health_db,
        changes=stored.changes,
        cause=next((cause for cause in Cause if cause == stored.cause), None),
        condition_details=tuple(ConditionReport(*astuple(r)) for r in stored.condition_details),
        velocity_mm_s=stored.velocity_mm_s,
        iso_zone=stored.iso_zone,
        runner_up=runner_up,
        urgency=stored.urgency,
    )
