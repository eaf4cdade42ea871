"""The routine spectra in a history: their rows, choosing among them, and thinning them.

They are pictures, so nothing here raises for a damaged value.
"""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from listenstick.monitor.events import RoutineSpectrum
from listenstick.monitor.history import schema
from listenstick.monitor.history.forms import verdict_from, verdict_json
from listenstick.progress import DAY_S
from listenstick.results import State
from listenstick.traces import packed, unpacked

# Counts, not ages, so that neither a long stop nor a wrong clock thins the latest running.
_HOURLY = 48
_DAILY = 60


@dataclass(frozen=True)
class RoutineRow:
    time: float
    bearing: str
    state: State
    first: bool  # with a verdict, of this bearing under this baseline; age does not thin it
    verdict: str
    traces: bytes


@dataclass(frozen=True)
class LastRoutine:
    """The times of a bearing's latest routine spectrum, and of its latest `first`."""

    time: float | None = None
    first_time: float | None = None


class _Entry(NamedTuple):
    """A row without its content."""

    id: int
    time: float
    first: bool
    unknown: bool
    size: int  # in bytes


def routine_row(spectrum: RoutineSpectrum, *, first: bool) -> RoutineRow:
    """zlib's checksum shows damage, which SQLite does not."""
    verdict, traces = spectrum.verdict, zlib.compress(packed(spectrum.traces))
    text = verdict_json(verdict)
    return RoutineRow(spectrum.time, verdict.bearing, verdict.state, first, text, traces)


def insert(
    db: sqlite3.Connection, rows: Iterable[RoutineRow], run: int | None, most_bytes: float
) -> None:
    """As many as fit in `most_bytes`, within the caller's transaction."""
    for row in rows:
        if (most_bytes := most_bytes - len(row.verdict) - len(row.traces)) >= 0:
            db.execute(
                "INSERT INTO routine_spectra VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (row.time, run, row.bearing, row.state, row.first, row.verdict, row.traces),
            )


def last_of(db: sqlite3.Connection, bearing: str) -> LastRoutine:
    entries = _entries(db).get(bearing.encode(), [])[::-1]
    return LastRoutine(
        next((each.time for each in entries), None),
        next((each.time for each in entries if each.first), None),
    )


def spread(db: sqlite3.Connection, bearing: str, most: int) -> list[RoutineSpectrum]:
    """Only those that are chosen are read. A damaged one leaves its place to another."""
    entries = sorted(_entries(db).get(bearing.encode(), []), key=lambda each: each.time)
    read: dict[int, RoutineSpectrum] = {}
    while True:
        chosen = [entries[at] for at in _far_apart([each.time for each in entries], most)]
        for entry in chosen:
            if spectrum := read.get(entry.id) or _read(db, entry, bearing):
                read[entry.id] = spectrum
            else:
                entries.remove(entry)
                break
        else:
            return [read[entry.id] for entry in chosen]


def _far_apart(times: Sequence[float], most: int) -> list[int]:
    """Places among rising times: the last, the first, and then each the furthest from those."""
    if len(times) <= most:
        return list(range(len(times)))
    chosen, at, apart_s = [], len(times) - 1, np.full(len(times), np.inf)
    for _ in range(most):
        chosen.append(at)
        apart_s = np.minimum(apart_s, np.abs(np.subtract(times, times[at])))
        apart_s[at] = -1
        at = int(apart_s.argmax())
    return sorted(chosen)


def _read(db: sqlite3.Connection, entry: _Entry, bearing: str) -> RoutineSpectrum | None:
    query = "SELECT CAST(verdict AS BLOB), CAST(traces AS BLOB) FROM routine_spectra WHERE id = ?"
    with suppress(ValueError, TypeError, zlib.error):
        ((text, content),) = db.execute(query, (entry.id,)).fetchall()  # unless just thinned
        verdict = replace(verdict_from(text), bearing=bearing)  # it may have been renamed
        return RoutineSpectrum(entry.time, verdict, unpacked(zlib.decompress(content)))
    return None


def thin(db: sqlite3.Connection, most_bytes: float) -> None:
    """By age, and then to `most_bytes`. Each goes by itself, which keeps the journal small."""
    bearings = _entries(db).values()
    for entries in bearings:
        for entry in _outlived(entries):
            _delete(db, entry, entries)
    while sum(each.size for entries in bearings for each in entries) > most_bytes:
        _delete_least_missed(db, bearings)


def give_way(db: sqlite3.Connection) -> bool:
    """Delete the one that is least missed, if any is left."""
    if bearings := _entries(db).values():
        _delete_least_missed(db, bearings)
    return bool(bearings)


def _outlived(entries: Sequence[_Entry]) -> list[_Entry]:
    """All but the latest, one for each of the latest days, one for each week, and the firsts."""
    days, weeks = (_one_in_each(entries, span_s) for span_s in (DAY_S, 7 * DAY_S))
    kept = {entries[0], *entries[-_HOURLY:], *days[-_DAILY:], *weeks}
    return [each for each in entries if not (each.first or each in kept)]


def _one_in_each(entries: Iterable[_Entry], span_s: float) -> list[_Entry]:
    """The earliest, but rather one with a verdict, since the machine then surely ran."""
    spans = defaultdict(list)
    for entry in entries:
        spans[entry.time // span_s].append(entry)
    return [min(span, key=lambda each: each.unknown) for span in spans.values()]


def _delete_least_missed(db: sqlite3.Connection, bearings: Iterable[list[_Entry]]) -> None:
    losses = ((loss, entry, entries) for entries in bearings for loss, entry in _losses(entries))
    _, entry, entries = min(losses, key=lambda each: each[0])
    _delete(db, entry, entries)


def _losses(entries: Sequence[_Entry]) -> Iterator[tuple[tuple[int, float], _Entry]]:
    """How much each of one bearing's would be missed.

    Least, one that leaves a short gap for its age, so that the rest lie ever further apart. Then
    the firsts of earlier bearings and baselines, then the newest, and most the present first.
    """
    present = next((each for each in reversed(entries) if each.first), None)
    for at, entry in enumerate(entries):
        if entry is present:
            yield (3, entry.id), entry
        elif entry is entries[-1]:
            yield (2, entry.id), entry
        elif entry.first or at == 0:
            yield (1, entry.id), entry
        else:
            gap_s = abs(entries[at + 1].time - entries[at - 1].time)
            age_s = abs(entries[-1].time - entry.time)
            yield (0, gap_s / (age_s + DAY_S)), entry


def _delete(db: sqlite3.Connection, entry: _Entry, among: list[_Entry]) -> None:
    with db:
        db.execute("DELETE FROM routine_spectra WHERE id = ?", (entry.id,))
    among.remove(entry)


def _entries(db: sqlite3.Connection) -> dict[bytes | None, list[_Entry]]:
    """By bearing, in the order of their making. Those of no possible time are under None."""
    entries = defaultdict(list)
    if schema.has_table(db, "routine_spectra"):
        dated = f"time BETWEEN {schema.EARLIEST_TIME} AND {schema.LATEST_TIME}"
        for bearing, *entry in db.execute(
            f"SELECT iif({dated}, CAST(bearing AS BLOB), NULL), id, iif({dated}, time, 0), "
            "first IS 1, state IS 'unknown', ifnull(length(verdict) + length(traces), 0) "
            "FROM routine_spectra ORDER BY id"
        ).fetchall():
            entries[bearing].append(_Entry(*entry))
    return entries
