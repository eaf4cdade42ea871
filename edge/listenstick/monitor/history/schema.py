"""The history's tables, and how values lie in them."""

import io
import sqlite3
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import soundfile

from listenstick.errors import InputError
from listenstick.results import Spectrum, State, Verdict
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
    return replace(verdict, spectrum=None, findings=())


def to_json(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=lambda number: number.item()).decode()


def verdict_from(text: str) -> Verdict:
    try:
        return msgspec.json.decode(text, type=Verdict)
    except msgspec.ValidationError:
        # JSON has no NaN, so such a detail was stored as null. It must not cost the alarm.
        raw = msgspec.json.decode(text)
        return Verdict(raw["bearing"], State(raw["state"]), raw["reason"], tuple(raw["faults"]))


def saved_state_from(text: str) -> SavedAlarmState:
    raw = msgspec.json.decode(text, type=dict[str, object])
    alarm = raw.pop("alarm", None)
    saved = msgspec.convert(raw, SavedAlarmState)
    return replace(saved, alarm=verdict_from(to_json(alarm)) if alarm else None)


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
