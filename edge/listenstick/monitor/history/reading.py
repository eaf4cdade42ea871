"""Reading a history, be it a running monitor's or a copy."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import soundfile

from listenstick.errors import InputError
from listenstick.monitor.events import Event, EventKind, RoutineSpectrum, TrendSample
from listenstick.monitor.history import routine, schema
from listenstick.monitor.history.evidence import AlarmEvidence, evidence_from
from listenstick.monitor.history.forms import SavedAlarmState, saved_state_from, verdict_from
from listenstick.monitor.history.routine import LastRoutine
from listenstick.monitor.history.schema import ALARMS_LOST, FILE_NAME, DamagedError, Facts
from listenstick.monitor.status import MOST_PENDING
from listenstick.monitor.trend import SPAN_S, Trend, TrendBuffer
from listenstick.results import State, Urgency, Verdict
from listenstick.sources.blocks import Block

OF_ALARM = "kind IN ({})".format(", ".join(f"'{kind}'" for kind in EventKind if kind.of_alarm))

_BATCH = 2000  # rows or pages; the monitor can write between two batches

_Time = Annotated[float, msgspec.Meta(ge=schema.EARLIEST_TIME, le=schema.LATEST_TIME)]
_Number = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)] | None
_Measurement = tuple[_Time, State, _Number, _Number, str, str, _Number, _Number, Urgency | None]


@contextmanager
def _decoding() -> Iterator[None]:
    """SQLite has no checksums, so damage inside a value shows only as it is decoded."""
    try:
        yield
    except (ValueError, KeyError, TypeError, soundfile.LibsndfileError) as error:
        raise DamagedError(f"a value cannot be read: {error}") from error


def _verdict(text: str | None) -> Verdict | None:
    return verdict_from(text) if text else None


def connect(path: Path) -> sqlite3.Connection:
    """To a file that exists. Not read-only: SQLite must undo a write that a power cut broke off."""
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, check_same_thread=False)


class History:
    """Lists come oldest first. No method holds the file for longer than its own query."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.text_factory = bytes.decode  # whose error, unlike sqlite3's own, says what it is

    @_decoding()
    def facts(self) -> dict[str, Any]:
        facts = dict(self._rows("SELECT name, value FROM facts"))
        return msgspec.convert(facts, Facts)

    @property
    def machine(self) -> str | None:
        return self.facts().get("machine")

    def alarms_lost(self) -> bool:
        """Whether an alarm may be missing, which no person has acknowledged yet."""
        return bool(self.facts().get(ALARMS_LOST)) or self.has_write_ahead_log()

    def has_write_ahead_log(self) -> bool:
        """Only another program turns one on. Nothing shows if it was then lost or cut short."""
        return self._rows("PRAGMA journal_mode") == [("wal",)]

    def saved_states(self) -> dict[str, SavedAlarmState]:
        """The bearings that the monitor last listened to, each with its alarm if one stands."""
        return dict(self.each_saved_state())

    def each_saved_state(self) -> Iterator[tuple[str, SavedAlarmState]]:
        """Row by row, so that those before a damaged one can be had."""
        with _decoding():
            for row in self._rows("SELECT name, standing FROM bearings ORDER BY rowid"):
                name, text = msgspec.convert(row, tuple[str, str])
                yield name, saved_state_from(text, self._clip)

    def _clip(self, event_id: int | None) -> Block | None:
        """Damage to a clip must not cost its alarm."""
        with suppress(InputError, sqlite3.Error):
            return self._evidence(event_id).clip
        return None

    def logged_alarms(self) -> Iterator[tuple[str, Verdict]]:
        """The bearings whose latest event shows an alarm, and that alarm.

        This is a second record of what `saved_states` holds. It is read from the newest event
        backwards, so damage that stops the reading brings back no alarm that has ended.
        """
        settled = set()
        query = f"SELECT bearing, state, iif({OF_ALARM}, verdict, NULL) FROM events "
        query += "WHERE state IS NOT NULL ORDER BY id DESC"
        with _decoding(), closing(self._db.execute(query)) as rows:
            for name, state, text in rows:
                if name in settled:
                    continue
                if not State(state).flagged:
                    settled.add(name)
                elif alarm := _verdict(text):
                    settled.add(name)
                    yield msgspec.convert(name, str), alarm

    def check(self) -> None:
        """Raise a DamagedError, or SQLite's own, unless the file is whole."""
        self.check_pages()
        # SQLite's check passes a file that ends inside its last page, though a read there may fail.
        ((file, page_bytes),) = self._rows(
            "SELECT CAST(file AS BLOB), page_size FROM pragma_database_list, pragma_page_size "
            "WHERE name = 'main'"
        )
        if file and Path(os.fsdecode(file)).stat().st_size % page_bytes:
            raise DamagedError("it is cut short")
        saved = self.saved_states()
        for name, _ in self.logged_alarms():
            # Release 0.1.0 dropped the alarm of a bearing that had left the config.
            if not saved or (name in saved and not saved[name].alarm):
                raise DamagedError(f"the alarm of {name!r} is missing")

    def check_pages(self, table: str | None = None) -> None:
        """SQLite's own check, of one table or of the whole file."""
        if self._rows(f"PRAGMA integrity_check({table or 1})") != [("ok",)]:
            raise DamagedError("it fails SQLite's check")

    @_decoding()
    def events(
        self,
        *,
        bearing: str | None = None,
        alarms_only: bool = False,
        after: int = 0,
        last: int = -1,
        ids: list[int] | None = None,
    ) -> list[Event]:
        """Those with an id above `after`, or only the `last` so many of them."""
        among = "" if ids is None else f"AND id IN ({', '.join(map(str, ids))}) "
        rows = self._rows(
            "SELECT id, time, kind, bearing, text, verdict, operator, unsure_run IS NULL "
            f"FROM events WHERE id > ? AND bearing = coalesce(?, bearing) AND (? OR {OF_ALARM}) "
            f"{among}ORDER BY id DESC LIMIT ?",
            *(after, bearing, not alarms_only, last),
        )
        rows = msgspec.convert(
            rows, list[tuple[int, _Time, EventKind, str, str, str | None, str, int]]
        )
        return [
            Event(id, time, kind, name, text, _verdict(said), by, sure > 0)
            for id, time, kind, name, text, said, by, sure in reversed(rows)
        ]

    @_decoding()
    def measurements(
        self, bearing: str, *, since: float = 0, last: int = -1, ids: range = range(2**62)
    ) -> list[TrendSample]:
        later = ", ".join(
            f"(SELECT {column} FROM {table} WHERE measurement = id)"
            if schema.has_table(self._db, table)
            else "NULL"
            for table, (column, _) in schema.SIDE_TABLES.items()
        )
        rows = self._rows(
            f"SELECT time, state, rpm, health_db, changes, scores, {later} FROM measurements "
            "WHERE bearing = ? AND time >= ? AND id >= ? AND id < ? ORDER BY id DESC LIMIT ?",
            *(bearing, since, ids.start, ids.stop, last),
        )
        rows = msgspec.convert(rows, list[_Measurement])
        return [
            TrendSample(
                time,
                bearing,
                state,
                rpm,
                health_db,
                msgspec.json.decode(changes, type=tuple[str, ...]),
                msgspec.json.decode(scores, type=dict[str, float]),
                mm_s,
                db,
                urgency,
            )
            for time, state, rpm, health_db, changes, scores, mm_s, db, urgency in reversed(rows)
        ]

    def every_measurement(self) -> Iterator[TrendSample]:
        """Bearing by bearing, and a few at a time, so that neither file nor memory is held."""
        spans = self._rows("SELECT bearing, min(id), max(id) FROM measurements GROUP BY bearing")
        for bearing, first, last in spans:
            for start in range(first, last + 1, _BATCH):
                yield from self.measurements(bearing, ids=range(start, start + _BATCH))

    def routine_spectra(self, bearing: str, *, most: int) -> list[RoutineSpectrum]:
        """Of more than `most`: the oldest, the newest, and others spread over the time between."""
        return routine.spread(self._db, bearing, most)

    def last_routine(self, bearing: str) -> LastRoutine:
        return routine.last_of(self._db, bearing)

    def copy_to(self, path: Path) -> None:
        """A whole copy, also of one that is being written."""
        with closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy, pages=_BATCH)

    def levels(self, bearing: str) -> TrendBuffer:
        """Those since the bearing or its baseline was replaced."""
        since = self.saved_states().get(bearing, SavedAlarmState()).trend_since
        for latest in self.measurements(bearing, since=since, last=1):
            since = max(since, latest.time - SPAN_S)
        return TrendBuffer(self.measurements(bearing, since=since))

    def trend(self, bearing: str) -> Trend:
        return self.levels(bearing).trend

    @_decoding()
    def evidence(self, event: Event) -> AlarmEvidence:
        """Of a `raised` event. It is empty once the size cap has taken it."""
        return self._evidence(event.id)

    @_decoding()
    def _evidence(self, event_id: int | None) -> AlarmEvidence:
        rows = self._rows(
            "SELECT peak, bin_hz, spectrum, clip FROM evidence WHERE event = ?", event_id
        )
        return evidence_from(*rows[0]) if rows else AlarmEvidence()

    @_decoding()
    def last_time(self) -> float:
        """That of the latest entry, or 0."""
        rows = self._rows(
            "SELECT time FROM events WHERE id = (SELECT max(id) FROM events) UNION "
            "SELECT time FROM measurements WHERE id = (SELECT max(id) FROM measurements)"
        )
        return max((float(msgspec.convert(time, _Time)) for (time,) in rows), default=0.0)

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall()


@contextmanager
def open_history(path: Path) -> Iterator[History]:
    """The history in a file or a state folder. Damage, found now or later, is an InputError."""
    try:
        if path.is_dir():
            path = path / FILE_NAME
        path.open("rb").close()  # SQLite's own errors do not tell a missing file from a locked one
    except PermissionError:
        raise InputError(f"{path} may not be read; use sudo, or join the monitor's group") from None
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}; give a monitor's state folder or its {FILE_NAME}"
        ) from None
    try:
        with closing(connect(path)) as db:
            db.execute("PRAGMA query_only = ON")
            schema.check_format(db, path)
            yield History(db)
    except (sqlite3.Error, DamagedError, UnicodeDecodeError) as error:
        if isinstance(error, sqlite3.OperationalError) and not schema.is_damage(error):
            raise InputError(f"{path} cannot be read now ({error}); try a copy of it") from error
        raise DamagedError(
            f"{path} is damaged or is no history ({error}); copy the monitor's {FILE_NAME} again"
        ) from error


@dataclass(frozen=True)
class Past:
    saved_states: dict[str, SavedAlarmState] = field(default_factory=dict)
    facts: Facts = field(default_factory=dict)
    alarms: list[Event] = field(default_factory=list)
    levels: dict[str, TrendBuffer] = field(default_factory=dict)
    last_id: int = 0
    last_time: float = 0.0
    # By id, the events that raised the present alarms, with the spectra in their verdicts.
    raising: dict[int | None, Event] = field(default_factory=dict)
    notices: dict[str, list[Event]] = field(default_factory=dict)  # that wait, by outbox
    last_routine: dict[str, LastRoutine] = field(default_factory=dict)


def past_of(history: History) -> Past:
    """All that a monitor takes up at its start. It raises for a history that is not whole."""
    history.check()
    saved_states, last_time = history.saved_states(), history.last_time()
    alarms = history.events(alarms_only=True, last=MOST_PENDING)
    present = {saved.last_alarm for saved in saved_states.values() if saved.alarm}
    waiting = schema.saved_notices(history.facts()).waiting
    return Past(
        {
            name: replace(saved, saved_at=saved.saved_at or last_time)
            for name, saved in saved_states.items()
        },
        history.facts(),
        alarms,
        {name: history.levels(name) for name in saved_states},
        max((event.id for event in history.events(last=1)), default=0),
        last_time,
        {event.id: _with_spectrum(history, event) for event in alarms if event.id in present},
        {name: history.events(ids=ids) for name, ids in waiting.items()},
        {name: history.last_routine(name) for name in saved_states},
    )


def _with_spectrum(history: History, event: Event) -> Event:
    with suppress(DamagedError):  # a picture is not worth giving up the history for
        if event.verdict:
            spectrum = history.evidence(event).spectrum
            return replace(event, verdict=replace(event.verdict, spectrum=spectrum))
    return event
