"""The history's tables, and the checks of its file."""

import sqlite3
from contextlib import suppress
from pathlib import Path

import msgspec

from listenstick.errors import InputError
from listenstick.monitor.history.forms import SavedAlarmState, SavedNotices, saved_state_json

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
CREATE TABLE IF NOT EXISTS urgencies (measurement INTEGER PRIMARY KEY, urgency TEXT NOT NULL);
CREATE TRIGGER IF NOT EXISTS urgency_goes AFTER DELETE ON measurements
BEGIN DELETE FROM urgencies WHERE measurement = old.id; END;
"""
# Those of them that hold one more value of a measurement: the column, and the sample's field.
SIDE_TABLES = {
    "velocities": ("mm_s", "velocity_mm_s"),
    "levels": ("db", "level_db"),
    "urgencies": ("urgency", "urgency"),
}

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


def saved_notices(facts: Facts) -> SavedNotices:
    with suppress(msgspec.DecodeError):  # damage to it must not cost the history
        if isinstance(text := facts.get(NOTICES), str):
            return msgspec.json.decode(text, type=SavedNotices)
    return SavedNotices()


class DamagedError(InputError):
    """The file is no history, or no longer one."""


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
