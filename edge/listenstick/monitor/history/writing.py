"""Writing the history: whole batches, under a size cap. Every call here waits for the disk."""

import sqlite3
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from listenstick.monitor.clock import Jump
from listenstick.monitor.events import Event, Measurement
from listenstick.monitor.history import format
from listenstick.monitor.history.format import DamagedError, Evidence, Standing, to_json
from listenstick.monitor.history.reading import OF_ALARM, History

# Shares of the cap. The rest is room for a batch, and for SQLite's journal.
_PRUNE_FROM, _PRUNE_TO = 0.7, 0.6
_MOST_EVIDENCE = 0.3  # once space is short
LARGEST_CLIP = 0.2
_ROWS_AT_ONCE = 2000  # keeps the journal small


@dataclass
class Batch:
    """What waits to be written. While the disk fails, the oldest of each kind gives way."""

    run: int | None  # marks its rows; None once the clock is confirmed
    alarms: deque[Event] = field(default_factory=lambda: deque(maxlen=1000))
    others: deque[Event] = field(default_factory=lambda: deque(maxlen=1000))
    evidence: deque[tuple[int, Evidence]] = field(default_factory=lambda: deque(maxlen=8))
    measurements: deque[Measurement] = field(default_factory=lambda: deque(maxlen=5000))
    jumps: list[tuple[int, Jump]] = field(default_factory=list)
    # These two are kept whole, so that a new file gets them too.
    standings: dict[str, Standing] = field(default_factory=dict)
    facts: dict[str, str | int | None] = field(default_factory=dict)

    def add(self, event: Event, evidence: Evidence | None) -> None:
        (self.alarms if event.kind.of_alarm else self.others).append(event)
        if evidence:
            self.evidence.append((event.id, evidence))

    def jump(self, jump: Jump) -> None:
        """Move the times that a wrong clock gave. Confirmed ones stay."""
        if self.run is None:
            return
        self.jumps.append((self.run, jump))
        self.run = None if jump.confirmed else self.run
        for rows in (self.alarms, self.others, self.measurements):
            for _ in range(len(rows)):
                row = rows.popleft()
                rows.append(replace(row, time=row.time + jump.seconds))  # type: ignore[arg-type]

    def written(self) -> None:
        for rows in (self.alarms, self.others, self.evidence, self.measurements, self.jumps):
            rows.clear()


class Store:
    """An open history. Raises OSError and sqlite3.Error, and InputError for a newer format."""

    def __init__(self, path: Path, max_bytes: float) -> None:
        self._path, self._max_bytes = path, max_bytes
        if not path.exists():
            # A clip can hold speech. SQLite gives its journal the same mode.
            path.touch(0o600)
            with suppress(PermissionError):  # a FAT stick has no modes
                path.chmod(0o660)
        # A rollback journal, and no WAL: the one file is the whole history, for whoever copies it.
        self._db = sqlite3.connect(path, check_same_thread=False)
        try:
            self._db.execute("PRAGMA synchronous = EXTRA")
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchall():
                self._db.executescript(format.SCHEMA)
            format.check_format(self._db, path)
        except BaseException:
            self.close()
            raise
        self.history = History(self._db)

    def close(self) -> None:
        self._db.close()

    def check(self) -> None:
        if self._db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise DamagedError(f"{self._path} fails SQLite's check")

    def size(self) -> int:
        return self._number(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )

    def write(self, batch: Batch) -> None:
        """All of it or none. Where the disk has no room for the clips, the rest goes in."""
        try:
            self._write(batch, dict(batch.evidence))
        except sqlite3.OperationalError:
            if not batch.evidence:
                raise
            self._write(batch, {})
        batch.written()

    def _write(self, batch: Batch, evidence: dict[int, Evidence]) -> None:
        with self._db as db:
            for run, jump in batch.jumps:
                for table in ("events", "measurements"):
                    db.execute(
                        f"UPDATE {table} SET time = time + ?, unsure_run = ? WHERE unsure_run = ?",
                        (jump.seconds, None if jump.confirmed else run, run),
                    )
            for event in sorted([*batch.alarms, *batch.others], key=lambda event: event.id):
                number = self._insert(event, batch.run)
                if event.id in evidence:
                    peak, bin_hz, spectrum, clip = format.evidence_row(evidence[event.id])
                    if clip and len(clip) > LARGEST_CLIP * self._max_bytes:
                        clip = None
                    db.execute(
                        "INSERT OR REPLACE INTO evidence VALUES (?, ?, ?, ?, ?)",
                        (number, peak, bin_hz, spectrum, clip),
                    )
            for m in batch.measurements:
                texts = to_json(m.changes), to_json(m.scores)
                db.execute(
                    "INSERT INTO measurements VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (m.time, batch.run, m.bearing, m.state, m.rpm, m.health_db, *texts),
                )
            db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", batch.facts.items())
            db.execute("DELETE FROM bearings")
            db.executemany(
                "INSERT INTO bearings VALUES (?, ?)",
                [(name, to_json(standing)) for name, standing in batch.standings.items()],
            )

    def _insert(self, event: Event, run: int | None) -> int:
        # The ids are ours unless the file could not be read at the start.
        number = max(event.id, self._number("SELECT max(id) + 1 FROM events"))
        state, verdict = (
            (event.verdict.state, to_json(event.verdict)) if event.verdict else (None,) * 2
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
        """Keep under the cap, giving up first what matters least."""
        if self.size() <= _PRUNE_FROM * self._max_bytes:
            return
        while self.size() > _PRUNE_TO * self._max_bytes:
            with self._db:
                if not any(self._db.execute(step).rowcount for step in self._steps()):
                    return

    def _steps(self) -> list[str]:
        """Ways to make room, the best first. The newest event stays, since ids go on from it."""

        def oldest(table: str, which: str, share: int) -> str:
            rows = self._number(f"SELECT count(*) FROM {table} WHERE {which}")
            limit = min(rows // share, _ROWS_AT_ONCE, int(self._max_bytes) // 5000)
            return f"SELECT id FROM {table} WHERE {which} ORDER BY id LIMIT {limit}"

        clip = "DELETE FROM evidence WHERE event = (SELECT min(event) FROM evidence)"
        held = "SELECT total(length(clip)) + total(length(spectrum)) FROM evidence"
        if self._number(held) > _MOST_EVIDENCE * self._max_bytes:
            return [clip]
        # The first of each hour is what keeps a year's trend.
        hourly = "SELECT min(id) FROM measurements GROUP BY bearing, CAST(time / 3600 AS INT)"
        groups = [
            ("measurements", f"id NOT IN ({hourly})"),
            ("events", f"NOT {OF_ALARM}"),
            ("measurements", "1"),
            ("events", OF_ALARM),
        ]
        # A group is spared while it is small, so that no one kind crowds out the others.
        fair = self._max_bytes / 5000
        for table, which in groups:
            if self._number(f"SELECT count(*) FROM {table} WHERE {which}") > fair:
                return [f"DELETE FROM {table} WHERE id IN ({oldest(table, which, 4)})"]
        return [clip, f"DELETE FROM events WHERE id IN ({oldest('events', '1', 4)})"]

    def _number(self, query: str) -> int:
        return int(self._db.execute(query).fetchall()[0][0] or 0)


def set_aside(path: Path) -> Path:
    """Give a damaged history a name of its own, which no later one takes."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    names = (path.with_stem(f"{path.stem}-damaged-{stamp}-{n}") for n in count(1))
    aside = next(name for name in names if not name.exists())
    if (journal := Path(f"{path}-journal")).exists():
        journal.rename(f"{aside}-journal")
    path.rename(aside)
    return aside
