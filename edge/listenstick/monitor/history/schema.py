"""The history's tables, and how values lie in them."""

import io
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import soundfile
from msgspec.structs import asdict, astuple

from listenstick.diagnosis.exemptions import Exemption
from listenstick.errors import InputError
from listenstick.follow.alarm import StandingAlarm
from listenstick.follow.hearing import AlarmConditions
from listenstick.follow.levels import RaisedLevel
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
    Spectrum,
    State,
    Urgency,
    Verdict,
)
from listenstick.sources.blocks import Block

FILE_NAME = "history.sqlite"
FORMAT = 1
_APPLICATION = int.from_bytes(b"LSTK")

Facts = dict[str, str | int | None]
# A fact that is 1 from the time when damage may have cost an alarm until a person acknowledges it.
ALARMS_LOST = "alarms may be lost"
NOTICES = "notices"  # a fact that holds `SavedNotices` as JSON

EARLIEST_TIME, LATEST_TIME = -1e10, 1e11  # between which a calendar can name one

# An earlier release's history gains these when it is written to, and can still be used by that.
# New ones go last: salvage counts on each table's beginning on the same page in every history.
LATER_TABLES = """
CREATE TABLE IF NOT EXISTS velocities (measurement INTEGER PRIMARY KEY, mm_s REAL NOT NULL);
CREATE TRIGGER IF NOT EXISTS velocity_goes AFTER DELETE ON measurements
BEGIN DELETE FROM velocities WHERE measurement = old.id; END;
CREATE TABLE IF NOT EXISTS levels (measurement INTEGER PRIMARY KEY, db REAL NOT NULL);
CREATE TRIGGER IF NOT EXISTS level_goes AFTER DELETE ON measurements
BEGIN DELETE FROM levels WHERE measurement = old.id; END;
CREATE TABLE IF NOT EXISTS routine_spectra (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, unsure_run INTEGER, bearing TEXT NOT NULL,
    state TEXT NOT NULL, first INTEGER NOT NULL, verdict TEXT NOT NULL, traces BLOB NOT NULL
);
"""

# `unsure_run` is null once a time server has confirmed `time`. Until then it names the run whose
# clock gave it, so that the row can be put right when that clock jumps.
SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE bearings (name TEXT PRIMARY KEY, standing TEXT NOT NULL);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, unsure_run INTEGER, kind TEXT NOT NULL,
    bearing TEXT NOT NULL, state TEXT, text TEXT NOT NULL, operator TEXT NOT NULL, verdict TEXT
);
CREATE TABLE measurements (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, unsure_run INTEGER, bearing TEXT NOT NULL,
    state TEXT NOT NULL, rpm REAL, health_db REAL, changes TEXT NOT NULL, scores TEXT NOT NULL
);
CREATE TABLE evidence (
    event INTEGER PRIMARY KEY, peak REAL, bin_hz REAL, spectrum BLOB, clip BLOB
);
{LATER_TABLES}
COMMIT;
"""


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


class _StoredLevel(msgspec.Struct):
    evidence: _StoredVerdict
    conditions: dict[str, _StoredConditions]


class _StoredExemption(msgspec.Struct):
    array: str
    octaves: tuple[_Figure, ...]
    level_db: float | None
    fault: str | None
    rate_hz: float | None
    rpm: float | None
    health_db: float | None
    alarm_id: int | None


class _StoredSeverity(msgspec.Struct):
    urgency: Urgency
    points: tuple[tuple[_Figure, _Figure], ...]
    measures: dict[str, tuple[_Figure, _Figure]]
    octaves: dict[str, tuple[_Figure, ...]]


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
    teachable: list[_StoredExemption] = []
    exemptions: list[_StoredExemption] = []


class SavedNotices(msgspec.Struct):
    """What notifications take over a restart. Earlier releases pass over it."""

    waiting: dict[str, list[int]] = {}  # the ids of events, by outbox
    held: set[str] = set()  # the bearings whose alarm has grown graver on the shelf
    unheard_s: dict[str, _Figure] = {}  # by bearing, how long it has had no verdict
    told_unheard: set[str] = set()


def saved_notices(facts: Facts) -> SavedNotices:
    with suppress(msgspec.DecodeError):  # damage to it must not cost the history
        if isinstance(text := facts.get(NOTICES), str):
            return msgspec.json.decode(text, type=SavedNotices)
    return SavedNotices()


_MOST_CHANNELS = 8  # FLAC's
_FASTEST_HZ = 655_350


class DamagedError(InputError):
    """The file is no history, or no longer one."""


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


@dataclass(frozen=True)
class AlarmEvidence:
    """What an alarm was raised on."""

    clip: Block | None = None  # at the level at which it was heard
    spectrum: Spectrum | None = None


def files_of(path: Path) -> list[Path]:
    """A history's file, and then the journals that SQLite may keep beside it."""
    return [Path(f"{path}{suffix}") for suffix in ("", "-journal", "-wal")]


def check_format(db: sqlite3.Connection, path: Path) -> None:
    (application,) = db.execute("PRAGMA application_id").fetchone()
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if application != _APPLICATION:
        raise DamagedError("it is empty, or another program's database")
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this release reads {FORMAT}; upgrade listenstick"
        )


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchall())


def store_present(db: sqlite3.Connection, states: dict[str, SavedAlarmState], facts: Facts) -> None:
    """Write what must survive a restart, within the caller's transaction."""
    db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())
    db.execute("DELETE FROM bearings")
    rows = [(name, saved_state_json(saved)) for name, saved in states.items()]
    db.executemany("INSERT INTO bearings VALUES (?, ?)", rows)


def is_damage(error: Exception) -> bool:
    """As against a disk that is full, read-only or busy, which leaves the file sound."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    damaged = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
    # SQLite's complaint about a damaged schema quotes it, and that need not be text.
    return code in damaged or isinstance(error, DamagedError | UnicodeDecodeError)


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
        }
        fields["raised"] = [
            {
                "evidence": _stored(level.evidence),
                "conditions": {a: _keys(c, _StoredConditions) for a, c in level.conditions.items()},
            }
            for level in standing.raised
        ]
    return to_json(fields)


def saved_state_from(text: str, clip_of: Callable[[int | None], Block | None]) -> SavedAlarmState:
    """`clip_of` gives the sound on which an event raised its alarm."""
    stored, detail = msgspec.json.decode(text, type=_StoredState), _StoredDetail()
    with suppress(msgspec.ValidationError):  # damage to these must not cost the alarm
        detail = msgspec.json.decode(text, type=_StoredDetail)
    standing = None
    if stored.alarm:
        raised = tuple(
            RaisedLevel(
                _restored(level.evidence),
                {array: AlarmConditions(**asdict(c)) for array, c in level.conditions.items()},
            )
            for level in detail.raised
        )
        standing = StandingAlarm(
            _restored(stored.alarm), stored.acknowledged, stored.latched, raised
        )
        if detail.severity:
            severity = SavedSeverity(**asdict(detail.severity))
            standing = replace(standing, severity=severity, named=detail.named)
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


def evidence_row(
    evidence: AlarmEvidence,
) -> tuple[float | None, float | None, bytes | None, bytes | None]:
    peak = bin_hz = levels = sound = None
    if spectrum := evidence.spectrum:
        bin_hz, levels = float(spectrum.bin_hz), spectrum.db.astype("<f2").tobytes()
    if (clip := evidence.clip) and clip.rate_hz <= _FASTEST_HZ:
        samples = np.nan_to_num(clip.samples[:_MOST_CHANNELS], posinf=0, neginf=0)
        largest = float(np.abs(samples).max())
        # A power of two, so that 16-bit sound comes back exactly.
        peak = 2.0 ** int(np.frexp(largest)[1])
        peak = 1.0 if 2**-10 < largest <= 1 else peak
        whole = np.clip(np.rint(samples.T * (2**15 / peak)), -(2**15), 2**15 - 1).astype(np.int16)
        # Above 16 bits, FLAC counts a rate in tens.
        rate_hz = int(round(clip.rate_hz, 0 if clip.rate_hz < 65_535 else -1))
        with io.BytesIO() as file:
            soundfile.write(file, whole, rate_hz, format="FLAC")
            sound = file.getvalue()
    return peak, bin_hz, levels, sound


def evidence_from(
    peak: float, bin_hz: float, levels: bytes | None, sound: bytes | None
) -> AlarmEvidence:
    clip = spectrum = None
    if sound:
        samples, rate_hz = soundfile.read(io.BytesIO(sound), dtype="float32", always_2d=True)
        clip = Block(samples.T * np.float32(peak), rate_hz, gap=True)
    if levels:
        spectrum = Spectrum(bin_hz, np.frombuffer(levels, "<f2").astype(np.float32))
    return AlarmEvidence(clip, spectrum)
