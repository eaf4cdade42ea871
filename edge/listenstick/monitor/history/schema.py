"""The history's tables, and how values lie in them."""

import io
import sqlite3
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import soundfile

from listenstick.errors import InputError
from listenstick.results import Cause, Direction, Line, Spectrum, State, Verdict
from listenstick.sources.blocks import Block

FILE_NAME = "history.sqlite"
FORMAT = 1
_APPLICATION = int.from_bytes(b"LSTK")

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


# Release 0.1.0 saved an alarm's reason as it was shown, after one of these.
_PREFACES_OF_0_1 = (
    "The alarm is latched until it is acknowledged. Heard before: ",
    "The alarm stands on what was heard before: ",
)
_MOST_CHANNELS = 8  # FLAC's
_FASTEST_HZ = 655_350


class DamagedError(InputError):
    """The file is no history, or no longer one."""


@dataclass(frozen=True)
class SavedAlarmState:
    """What a bearing takes over a restart."""

    rpm: float | None = None  # as the config gave it
    orders: tuple[float, float, float, float] | None = None  # BPFO, BPFI, BSF and FTF
    alarm: Verdict | None = None
    acknowledged: bool = False
    latched: bool = False
    since: float | None = None
    shelved_until: float | None = None
    last_alarm: int | None = None  # the id of the event that last raised one
    trend_since: float = 0.0  # when the bearing or its baseline was last replaced


@dataclass(frozen=True)
class AlarmEvidence:
    """What an alarm was raised on."""

    clip: Block | None = None  # at the level at which it was heard
    spectrum: Spectrum | None = None


def check_format(db: sqlite3.Connection, path: Path) -> None:
    (application,) = db.execute("PRAGMA application_id").fetchone()
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if application != _APPLICATION:
        raise DamagedError("it is another program's database")
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this release reads {FORMAT}; upgrade listenstick"
        )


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


def verdict_from(text: str) -> Verdict:
    return _restored(msgspec.json.decode(text, type=_StoredVerdict))


def saved_state_json(saved: SavedAlarmState) -> str:
    fields = {name: getattr(saved, name) for name in _StoredState.__struct_fields__}
    fields["alarm"] = saved.alarm and _stored(saved.alarm)
    return to_json(fields)


def saved_state_from(text: str) -> SavedAlarmState:
    stored = msgspec.json.decode(text, type=_StoredState)
    alarm = _restored(stored.alarm) if stored.alarm else None
    for preface in _PREFACES_OF_0_1:
        alarm = alarm and replace(alarm, reason=alarm.reason.removeprefix(preface))
    return replace(SavedAlarmState(**msgspec.structs.asdict(stored)), alarm=alarm)


def _stored(verdict: Verdict) -> _StoredVerdict:
    way = verdict.direction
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
    )


def _restored(stored: _StoredVerdict) -> Verdict:
    """JSON has no NaN, so such a detail was stored as null. It is left out."""
    lines = map(msgspec.structs.astuple, stored.lines)
    way = msgspec.structs.astuple(stored.direction) if stored.direction else (None,)
    position: tuple[Any, ...] = stored.position_m or (None,)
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
