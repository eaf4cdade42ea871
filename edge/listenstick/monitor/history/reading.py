"""Reading a history, be it a running monitor's or a copy."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
import soundfile

from listenstick.errors import InputError
from listenstick.monitor.events import Event, Kind, Measurement
from listenstick.monitor.history import format
from listenstick.monitor.history.format import FILE_NAME, DamagedError, Evidence, Standing
from listenstick.monitor.trend import SPAN_S, Levels, Trend
from listenstick.results import State, Verdict

OF_ALARM = "kind IN ({})".format(", ".join(f"'{kind}'" for kind in Kind if kind.of_alarm))

_Time = Annotated[float, msgspec.Meta(ge=-1e10, le=1e11)]  # a calendar can name it
_Number = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)] | None


@contextmanager
def _decoding() -> Iterator[None]:
    """SQLite has no checksums, so damage inside a value shows only as it is decoded."""
    try:
        yield
    except (ValueError, KeyError, TypeError, soundfile.LibsndfileError) as error:
        raise DamagedError(f"a value cannot be read: {error}") from error


def _verdict(text: str | None) -> Verdict | None:
    return format.verdict_from(text) if text else None


class History:
    """Lists come oldest first. No method holds the file for longer than its own query."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.text_factory = bytes.decode  # whose error, unlike sqlite3's own, says what it is

    @_decoding()
    def facts(self) -> dict[str, Any]:
        facts = dict(self._rows("SELECT name, value FROM facts"))
        return msgspec.convert(facts, dict[str, str | int | None])

    @property
    def machine(self) -> str | None:
        return self.facts().get("machine")

    @_decoding()
    def standings(self) -> dict[str, Standing]:
        """The bearings that the monitor last watched, each with its alarm if one stands."""
        rows = self._rows("SELECT name, standing FROM bearings ORDER BY rowid")
        named = msgspec.convert(rows, list[tuple[str, str]])
        return {name: format.standing_from(text) for name, text in named}

    @_decoding()
    def events(
        self,
        *,
        bearing: str | None = None,
        alarms_only: bool = False,
        after: int = 0,
        last: int = -1,
    ) -> list[Event]:
        """Those with an id above `after`, or only the `last` so many of them."""
        rows = self._rows(
            "SELECT id, time, kind, bearing, text, verdict, operator, unsure_run IS NULL "
            f"FROM events WHERE id > ? AND bearing = coalesce(?, bearing) AND (? OR {OF_ALARM}) "
            "ORDER BY id DESC LIMIT ?",
            *(after, bearing, not alarms_only, last),
        )
        rows = msgspec.convert(rows, list[tuple[int, _Time, Kind, str, str, str | None, str, int]])
        return [
            Event(id, time, kind, name, text, _verdict(said), by, sure > 0)
            for id, time, kind, name, text, said, by, sure in reversed(rows)
        ]

    @_decoding()
    def measurements(self, bearing: str, *, since: float = 0, last: int = -1) -> list[Measurement]:
        rows = self._rows(
            "SELECT time, state, rpm, health_db, changes, scores FROM measurements "
            "WHERE bearing = ? AND time >= ? ORDER BY id DESC LIMIT ?",
            *(bearing, since, last),
        )
        rows = msgspec.convert(rows, list[tuple[_Time, State, _Number, _Number, str, str]])
        return [
            Measurement(
                time,
                bearing,
                state,
                rpm,
                health_db,
                msgspec.json.decode(changes, type=tuple[str, ...]),
                msgspec.json.decode(scores, type=dict[str, float]),
            )
            for time, state, rpm, health_db, changes, scores in reversed(rows)
        ]

    def levels(self, bearing: str) -> Levels:
        """Those since the bearing or its baseline was replaced."""
        since = self.standings().get(bearing, Standing()).trend_since
        for latest in self.measurements(bearing, since=since, last=1):
            since = max(since, latest.time - SPAN_S)
        return Levels(self.measurements(bearing, since=since))

    def trend(self, bearing: str) -> Trend:
        return self.levels(bearing).trend

    @_decoding()
    def evidence(self, event: Event) -> Evidence:
        """Of a `raised` event. It is empty once the size cap has taken it."""
        rows = self._rows(
            "SELECT peak, bin_hz, spectrum, clip FROM evidence WHERE event = ?", event.id
        )
        return format.evidence_from(*rows[0]) if rows else Evidence()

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
        # Not mode=ro: after a power cut, SQLite must undo the write that was under way.
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True)) as db:
            db.execute("PRAGMA query_only = ON")
            format.check_format(db, path)
            yield History(db)
    except (sqlite3.Error, DamagedError, UnicodeDecodeError) as error:
        if isinstance(error, sqlite3.OperationalError) and not format.is_damage(error):
            raise InputError(f"{path} cannot be read now ({error}); try a copy of it") from error
        raise DamagedError(
            f"{path} is damaged or is no history ({error}); copy the monitor's {FILE_NAME} again"
        ) from error
