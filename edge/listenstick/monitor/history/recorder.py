"""Keeps the history from a thread of its own, so that a bad disk delays nothing else."""

import os
import queue
import secrets
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Self

from listenstick.follow.alarm import is_worse
from listenstick.monitor import messages
from listenstick.monitor.history.reading import Past, past_of
from listenstick.monitor.history.salvage import lasting, salvage, set_aside
from listenstick.monitor.history.schema import ALARMS_LOST, FILE_NAME, DamagedError, is_damage
from listenstick.monitor.history.writing import Batch, HistoryWriter, create_history

PATIENCE_S = 2.0  # a sound SD card can take a second over one write
_RETRY_S = 3.0
_CLOSE_S = 5.0
_MOST_QUEUED = 5000  # reached only while a write hangs


class Recorder:
    """Opening it reads the past. It raises only for a history from a newer release."""

    def __init__(self, folder: Path, *, max_mb: float, patience_s: float | None = PATIENCE_S):
        self.folder = folder
        self._path, self._max_bytes = folder / FILE_NAME, max_mb * 1e6
        self._patience_s = patience_s
        self._writer: HistoryWriter | None = None
        self.size = 0
        self.failure: str | None = None  # why the last write failed
        self.damage: str | None = None
        self._damaged = False  # so the next write replaces the file
        self._aside: Path | None = None  # its second name, until then
        try:
            self.past = self._read()
        except (OSError, sqlite3.Error) as error:
            self.failure = self._fail(error)
            # A file that cannot be opened may hold an alarm.
            self.past = Past(facts={ALARMS_LOST: int(os.path.lexists(self._path))})
        self.unread = self.failure is not None  # so `past` is empty, though the file may not be
        self.found_late: deque[Past] = deque()  # that past, once it could be read
        self._batch = Batch(secrets.randbits(31))
        if not self.unread:
            self._join(self.past)
        # A change to the batch, a wish for a write, or None to end.
        self._queue: queue.SimpleQueue[Callable[[Batch], object] | threading.Event | None]
        self._queue = queue.SimpleQueue()
        self._overdue: threading.Event | None = None
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        if self._overdue and not self._overdue.is_set():
            return messages.disk_hangs(self._path)
        return self.failure

    def change(self, change: Callable[[Batch], object]) -> None:
        """Have the next write hold something more."""
        if self._queue.qsize() < _MOST_QUEUED:
            self._queue.put(change)

    def flush(self, *, wait: bool = False) -> None:
        """Write now. Nobody waits for a disk that is known to fail, nor long for any other."""
        done = threading.Event()
        self._queue.put(done)
        if wait and not self.problem and not done.wait(self._patience_s):
            self._overdue = done

    def close(self) -> None:
        self.flush()
        self._queue.put(None)
        self._thread.join(self._patience_s and _CLOSE_S)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self) -> Past:
        try:
            self._writer = self._writer or HistoryWriter(self._path, self._max_bytes)
            return past_of(self._writer.history)
        except (sqlite3.Error, DamagedError, UnicodeDecodeError) as error:
            if not is_damage(error):
                raise
            self._fail(error)
            return salvage(self._path)

    def _join(self, past: Past) -> None:
        """Before the first write, which must not replace it even if the monitor is ending."""
        states = self._batch.saved_states
        for name, old in past.saved_states.items():
            new = states.get(name, old)
            kept = new if new.alarm and not (old.alarm and is_worse(old.alarm, new.alarm)) else old
            states[name] = replace(
                kept,
                shelved_until=new.shelved_until or old.shelved_until,
                exemptions=tuple(dict.fromkeys(old.exemptions + new.exemptions)),
            )
        self._batch.facts = lasting(past.facts) | self._batch.facts
        self._batch.facts[ALARMS_LOST] = past.facts.get(ALARMS_LOST)

    def _run(self) -> None:
        while True:
            try:
                item = self._queue.get(timeout=_RETRY_S if self.failure else None)
            except queue.Empty:
                item = threading.Event()
            if item is None:
                break
            if isinstance(item, threading.Event):
                self._write(item)
            else:
                item(self._batch)
        if self._writer:
            self._writer.close()

    def _write(self, done: threading.Event) -> None:
        for _ in range(2):  # the second time in a file opened afresh, or in a new one
            try:
                if self.unread:
                    self._join(past := self._read())
                    self.unread = False
                    self.found_late.append(past)
                if self._damaged:
                    self._replace_damaged()
                self._writer = self._writer or HistoryWriter(self._path, self._max_bytes)
                self._writer.write(self._batch)
                self.failure = None
                done.set()
                self._writer.prune()
                self.size = self._writer.size()
                return
            except Exception as error:  # whatever it is, monitoring goes on and `status` says so
                failure = self._fail(error)
        self.failure = failure
        done.set()

    def _replace_damaged(self) -> None:
        self._aside = self._aside or set_aside(self._path)  # once, though the disk may be full
        create_history(self._path, self._batch.saved_states, self._batch.facts)
        self.damage = messages.history_damaged(self._aside)
        self._damaged, self._aside = False, None

    def _fail(self, error: Exception) -> str:
        """Let go of the file, and say what the problem is."""
        if self._writer:
            self._writer.close()
        self._writer = None
        self._damaged |= is_damage(error)
        return messages.history_unwritable(self._path.parent, error)
