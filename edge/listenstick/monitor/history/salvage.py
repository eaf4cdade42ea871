"""What can still be read of a damaged history, and how a new one takes its place."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TypeVar

from listenstick.follow.alarm import StandingAlarm
from listenstick.monitor.history import schema
from listenstick.monitor.history.forms import SavedAlarmState
from listenstick.monitor.history.migration import migrated
from listenstick.monitor.history.reading import History, Past, connect, open_history
from listenstick.monitor.history.schema import ALARMS_LOST, DamagedError, Facts

_T = TypeVar("_T")
_UNREADABLE = (OSError, sqlite3.Error, DamagedError, UnicodeDecodeError)
# Where SQLite's header gives the file's length in pages. With 0 there, SQLite measures the file.
_PAGE_COUNT_AT = 28
_PAGE_COUNT_BYTES = 4


def read_or_salvage(path: Path, read: Callable[[History, DamagedError | None], _T]) -> _T:
    """Read a history. If that shows damage, read what would replace it, with the error."""
    try:
        with open_history(path) as history:
            history.check()
            return read(history, None)
    except DamagedError as error:
        past = salvage(path)
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript(schema.SCHEMA)
            schema.store_present(db, past.saved_states, past.facts)
            return read(History(db), error)


def salvage(path: Path) -> Past:
    """The alarms in a damaged file, which is left as it is.

    Unless they are sure to be all that stood, the facts say that alarms may have been lost.
    """
    states: dict[str, SavedAlarmState] = {}
    facts: Facts = {ALARMS_LOST: 1}
    with suppress(*_UNREADABLE), tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy_history(path, copy)
        had_log = False
        # Opening the copy applies its journal, if SQLite can still tell that it is a database.
        with suppress(*_UNREADABLE), closing(connect(copy)) as db:
            had_log = History(db).has_write_ahead_log()
        _renew_first_page(copy)
        with closing(connect(copy)) as db:
            history = History(db)
            with suppress(*_UNREADABLE):
                for name, saved in history.each_saved_state():
                    states[name] = saved
            with suppress(*_UNREADABLE):
                for name, alarm in history.logged_alarms():
                    if not (saved := states.get(name, SavedAlarmState())).alarm:
                        states[name] = replace(saved, standing=migrated(StandingAlarm(alarm)))
            facts = lasting(history.facts()) | facts
            history.check_pages("bearings")
            history.check_pages("facts")
            if states and states == history.saved_states() and not had_log:
                facts[ALARMS_LOST] = history.facts().get(ALARMS_LOST)
    return Past(states, facts)


def lasting(facts: Facts) -> Facts:
    """Those that say whose history it is. Others count rows, and would be wrong in a new file."""
    return {name: facts[name] for name in ("machine", "sound") if name in facts}


def _renew_first_page(path: Path) -> None:
    """SQLite refuses a whole file for a bad header, or for being shorter than the header says.

    The first page holds only the header and the list of tables. Every history's tables begin on
    the same pages, so the first page of an empty history serves for any other.
    """
    empty = path.with_suffix(".empty")
    with closing(sqlite3.connect(empty)) as db:
        db.executescript(schema.SCHEMA)
        (page_bytes,) = db.execute("PRAGMA page_size").fetchone()
    for journal in schema.files_of(path)[1:]:
        journal.unlink(missing_ok=True)
    pages = -(-max(path.stat().st_size, empty.stat().st_size) // page_bytes)
    with path.open("r+b") as file:
        file.write(empty.read_bytes()[:page_bytes])
        file.truncate(pages * page_bytes)
        file.seek(_PAGE_COUNT_AT)
        file.write(bytes(_PAGE_COUNT_BYTES))


def copy_history(path: Path, copy: Path) -> None:
    """With its journal, if it has one."""
    shutil.copyfile(path, copy)
    for journal, copied in zip(schema.files_of(path)[1:], schema.files_of(copy)[1:], strict=True):
        with suppress(FileNotFoundError):
            shutil.copyfile(journal, copied)


def set_aside(path: Path) -> Path:
    """Give a damaged history a second name, which no later one takes.

    It keeps its first name until a new history replaces it. So a monitor that is killed meanwhile
    finds the damage again, and does not take the folder for a new one.
    """
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    names = (path.with_stem(f"{path.stem}-damaged-{stamp}-{n}") for n in count(1))
    aside = next(name for name in names if not any(map(Path.exists, schema.files_of(name))))
    for old, new in zip(schema.files_of(path.resolve()), schema.files_of(aside), strict=True):
        if old.exists():
            link_or_copy(old, new)
    return aside


def link_or_copy(old: Path, new: Path) -> None:
    try:
        os.link(old, new)
    except OSError:  # a FAT stick has no links
        try:
            shutil.copy(old, new)
        except OSError:
            new.unlink(missing_ok=True)  # or each new attempt would leave a part behind
            raise
