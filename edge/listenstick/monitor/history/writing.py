"""Writing the history: whole batches, under a size cap. Every call here waits for the disk."""

import os
import sqlite3
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from listenstick.monitor.clock import Jump
from listenstick.monitor.events import Event, TrendSample
from listenstick.monitor.history import routine, schema
from listenstick.monitor.history.evidence import AlarmEvidence, evidence_row
from listenstick.monitor.history.forms import SavedAlarmState, to_json, verdict_json
from listenstick.monitor.history.reading import OF_ALARM, History, connect
from listenstick.monitor.history.routine import RoutineRow
from listenstick.monitor.history.schema import ALARMS_LOST, Facts

# Shares of the cap. Deleting a clip takes up to twice its size in SQLite's journal.
_FULL = 0.65
_MOST_EVIDENCE = 0.3  # once space is short
_CLIPS_AT_ONCE = 0.1
_MOST_ROUTINE = 0.15
_MOST_FREED = 500_000
_BYTES_A_SPARED_ROW = 5000
_ROWS_AT_ONCE = 2000  # keeps the journal small
_THINNED = "thinned up to"  # a fact: the id of a measurement
_DATED_TABLES = ("events", "measurements", "routine_spectra")  # whose rows name a bearing too


@dataclass
class Batch:
    """What waits to be written. While the disk fails, the oldest of each kind gives way."""

    run: int | None  # marks its rows; None once the clock is confirmed
    alarms: deque[Event] = field(default_factory=lambda: deque(maxlen=1000))
    others: deque[Event] = field(default_factory=lambda: deque(maxlen=1000))
    evidence: deque[tuple[int, AlarmEvidence]] = field(default_factory=lambda: deque(maxlen=8))
    measurements: deque[TrendSample] = field(default_factory=lambda: deque(maxlen=5000))
    spectra: deque[RoutineRow] = field(default_factory=lambda: deque(maxlen=64))
    jumps: list[tuple[int, Jump]] = field(default_factory=list)
    renames: list[tuple[str, str]] = field(default_factory=list)  # of bearings: old and new
    # These two are kept whole, so that a new file gets them too.
    saved_states: dict[str, SavedAlarmState] = field(default_factory=dict)
    facts: Facts = field(default_factory=dict)

    def add(
        self, event: Event, evidence: AlarmEvidence | None, saved: dict[str, SavedAlarmState]
    ) -> None:
        self.saved_states |= saved
        (self.alarms if event.kind.of_alarm else self.others).append(event)
        if evidence:
            self.evidence.append((event.id, evidence))

    def rename(self, old: str, new: str) -> None:
        self.renames.append((old, new))
        self.saved_states[new] = self.saved_states.pop(old)

    def jump(self, jump: Jump) -> None:
        """Move the times that a wrong clock gave. Confirmed ones stay."""
        if self.run is None:
            return
        self.jumps.append((self.run, jump))
        self.run = None if jump.confirmed else self.run
        for rows in (self.alarms, self.others, self.measurements, self.spectra):
            for _ in range(len(rows)):
                row = rows.popleft()
                rows.append(replace(row, time=row.time + jump.seconds))  # type: ignore[arg-type]

    def written(self) -> None:
        """All but the routine spectra, which may have to wait for another write."""
        for rows in (self.alarms, self.others, self.evidence, self.measurements, self.jumps):
            rows.clear()
        self.renames.clear()


class HistoryWriter:
    """An open history. Raises OSError and sqlite3.Error, and InputError for a newer format."""

    def __init__(self, path: Path, max_bytes: float) -> None:
        self._path, self._max_bytes = path, max_bytes
        self._routine_thinned = False  # since one was last added
        if not any(map(Path.exists, schema.files_of(path))):
            create_history(path, {}, {})
        elif not path.exists():  # only a journal is left, so the file was lost and not deleted
            path.touch(0o600)
        self._db = connect(path)
        try:
            schema.check_format(self._db, path)
            self._db.execute("PRAGMA synchronous = EXTRA")
            self._db.executescript(schema.LATER_TABLES)
            self.history = History(self._db)
            # With a rollback journal, the one file is the whole history for whoever copies it.
            if self.history.has_write_ahead_log():
                with self._db as db:
                    db.execute("INSERT OR REPLACE INTO facts VALUES (?, 1)", (ALARMS_LOST,))
                self._db.execute("PRAGMA journal_mode = DELETE")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def size(self) -> int:
        return self._number(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )

    def write(self, batch: Batch) -> None:
        """All of it or none. Where the disk has no room for the clips, the rest goes in.

        Routine spectra wait while there is no room for them, or an alarm to be written.
        """
        spectra = [] if batch.alarms else list(batch.spectra)
        try:
            self._write(batch, self._evidence_rows(batch), spectra)
        except sqlite3.OperationalError:
            if not (batch.evidence or spectra):
                raise
            self._write(batch, {}, [])
        else:
            if spectra:
                batch.spectra.clear()
                self._routine_thinned = False
        batch.written()

    def _evidence_rows(self, batch: Batch) -> dict[int, tuple[object, ...]]:
        """By event. The newest clips that fit are kept."""
        rows: dict[int, tuple[object, ...]] = {}
        room = _CLIPS_AT_ONCE * self._max_bytes
        for number, evidence in reversed(batch.evidence):
            *rest, clip = evidence_row(evidence)
            fits = isinstance(clip, bytes) and (room := room - len(clip)) >= 0
            rows[number] = (*rest, clip if fits else None)
        return rows

    def _write(
        self, batch: Batch, evidence: dict[int, tuple[object, ...]], spectra: list[RoutineRow]
    ) -> None:
        with self._db as db:
            for run, jump in batch.jumps:
                for table in _DATED_TABLES:
                    db.execute(
                        f"UPDATE {table} SET time = time + ?, unsure_run = ? WHERE unsure_run = ?",
                        (jump.seconds, None if jump.confirmed else run, run),
                    )
            for old, new in batch.renames:
                for table in _DATED_TABLES:
                    db.execute(f"UPDATE {table} SET bearing = ? WHERE bearing = ?", (new, old))
            for event in sorted([*batch.alarms, *batch.others], key=lambda event: event.id):
                number = self._insert(event, batch.run)
                if row := evidence.get(event.id):
                    db.execute(
                        "INSERT OR REPLACE INTO evidence VALUES (?, ?, ?, ?, ?)", (number, *row)
                    )
            for m in batch.measurements:
                texts = to_json(m.changes), to_json(m.scores)
                added = db.execute(
                    "INSERT INTO measurements VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (m.time, batch.run, m.bearing, m.state, m.rpm, m.health_db, *texts),
                )
                for table, (_, name) in schema.SIDE_TABLES.items():
                    if (value := getattr(m, name)) is not None:
                        db.execute(
                            f"INSERT OR REPLACE INTO {table} VALUES (?, ?)",
                            (added.lastrowid, value),
                        )
            routine.insert(db, spectra, batch.run, _MOST_ROUTINE * self._max_bytes)
            schema.store_present(db, batch.saved_states, batch.facts)

    def _insert(self, event: Event, run: int | None) -> int:
        # The ids are ours unless the file could not be read at the start.
        number = max(event.id, self._number("SELECT max(id) + 1 FROM events"))
        state, verdict = (
            (event.verdict.state, verdict_json(event.verdict)) if event.verdict else (None,) * 2
        )
        self._db.execute(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                number,
                event.time,
                run,
                event.kind,
                event.bearing,
                state,
                event.text,
                event.by,
                verdict,
            ),
        )
        return number

    def prune(self) -> None:
        """Keep under the cap. It frees little at a time, since an alarm may be waiting."""
        if not self._routine_thinned:
            routine.thin(self._db, _MOST_ROUTINE * self._max_bytes)
            self._routine_thinned = True
        allowed = _FULL * self._max_bytes
        if self.size() > allowed:
            while self.size() > allowed - min(self._max_bytes / 10, _MOST_FREED):
                with self._db:
                    if not self._make_room():
                        return

    def _make_room(self) -> bool:
        """Give up a little of what matters least, if anything is left to give."""
        held = self._number("SELECT total(length(clip)) + total(length(spectrum)) FROM evidence")
        if held > _MOST_EVIDENCE * self._max_bytes:
            return self._delete("evidence", "1", 1)
        # Each kind of row is spared while there are few, so that none crowds out the others.
        few = int(self._max_bytes / _BYTES_A_SPARED_ROW)
        some = min(few, _ROWS_AT_ONCE)
        thinned = self._number("SELECT value FROM facts WHERE name = ?", _THINNED)
        if self._number("SELECT max(id) FROM measurements") - thinned > few + some:
            self._thin(thinned, thinned + some)
            return True

        def shorten(table: str, which: str) -> bool:
            count = f"SELECT count(*) FROM (SELECT 1 FROM {table} WHERE {which} LIMIT ?)"
            return self._number(count, few + 1) > few and self._delete(table, which, some // 4)

        return (
            shorten("events", f"NOT {OF_ALARM}")
            or shorten("measurements", "1")
            or routine.give_way(self._db)
            or shorten("events", OF_ALARM)
            or self._delete("evidence", "1", 1)
            # The newest event stays, since ids go on from it.
            or self._delete("events", "id < (SELECT max(id) FROM events)", some // 4)
        )

    def _thin(self, after: int, up_to: int) -> None:
        """Of these measurements, keep each bearing's first in each hour."""
        self._db.execute(
            "DELETE FROM measurements WHERE id > :after AND id <= :up_to AND id NOT IN ("
            "  SELECT min(id) FROM measurements WHERE id > :before AND id <= :up_to"
            "  GROUP BY bearing, CAST(time / 3600 AS INT))",
            {"before": 2 * after - up_to, "after": after, "up_to": up_to},
        )
        self._db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (_THINNED, up_to))

    def _delete(self, table: str, which: str, rows: int) -> bool:
        oldest = f"SELECT rowid FROM {table} WHERE {which} ORDER BY rowid LIMIT {rows}"
        return self._db.execute(f"DELETE FROM {table} WHERE rowid IN ({oldest})").rowcount > 0

    def _number(self, query: str, *values: object) -> int:
        rows = self._db.execute(query, values).fetchall()
        return int(rows[0][0] or 0) if rows else 0


def empty_outboxes(path: Path) -> None:
    """Of a copy, whose waiting messages the monitor that it was taken from has since sent."""
    with closing(connect(path)) as db, db:
        db.execute("DELETE FROM facts WHERE name = ? OR name LIKE 'delivered %'", [schema.NOTICES])


def create_history(path: Path, states: dict[str, SavedAlarmState], facts: Facts) -> None:
    """Put a new history in the place of any old one, in one step.

    No kill leaves an empty or half-made file, so a file that is found so has been damaged.
    """
    path = path.resolve()
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    draft.touch(0o600)  # a clip can hold speech, and SQLite gives its journal the same mode
    try:
        with suppress(PermissionError):  # a FAT stick has no modes
            draft.chmod(0o660)
        with suppress(OSError):  # an operator's sudo must not take the history from the service
            os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        with closing(sqlite3.connect(draft)) as db:
            db.execute("PRAGMA journal_mode = MEMORY")
            db.executescript(schema.SCHEMA)
            with db:
                schema.store_present(db, states, facts)
        for journal in schema.files_of(path)[1:]:  # SQLite would apply it to the new file
            journal.unlink(missing_ok=True)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
