"""Parallel work whose results are kept, so that folds share them and an interruption loses none."""

import hashlib
import io
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec
import numpy as np

import listenstick
from listenstick.errors import InputError
from listenstick_lab.parallel import as_finished, code_version

Result = TypeVar("Result")

_KERNEL = sorted(Path(listenstick.__file__).parent.glob("_kernel*"))  # may be rebuilt by itself


class Work:
    def __init__(self, store: sqlite3.Connection, jobs: int | None) -> None:
        self._store, self.jobs = store, jobs

    def each(
        self, function: Callable[..., Result], calls: Sequence[tuple[Any, ...]], *, doing: str
    ) -> list[Result]:
        """`function(*call)` for every call. It must depend on nothing but its arguments.

        Results are kept as MessagePack, and rebuilt by the function's return annotation.
        """
        name = (code_version(), _KERNEL, function.__module__, function.__name__)
        keys = [hashlib.sha256(packed((name, call))).digest() for call in calls]
        kept = {key: self._kept(key) for key in keys}
        waiting = [
            pair for pair in dict(zip(keys, calls, strict=True)).items() if not kept[pair[0]]
        ]
        for index, result in as_finished(
            partial(_run, function), [call for _, call in waiting], doing=doing, jobs=self.jobs
        ):
            key = waiting[index][0]
            kept[key] = result
            self._store.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (key, result))
        kind = get_type_hints(function)["return"]
        return [unpacked(kept[key], kind) for key in keys]

    def _kept(self, key: bytes) -> bytes:
        found = self._store.execute("SELECT result FROM results WHERE key = ?", (key,)).fetchone()
        return found[0] if found else b""


@contextmanager
def open_work(path: Path | None, *, jobs: int | None) -> Iterator[Work]:
    """Results are kept in `path`, which is removed once all has gone well, or else in memory."""
    try:
        with closing(sqlite3.connect(path or ":memory:", isolation_level=None)) as store:
            store.execute("PRAGMA synchronous = OFF")  # safe from all but a power cut
            store.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result BLOB)")
            yield Work(store, jobs)
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: cannot keep finished work ({error}); delete it, and check for free space"
        ) from error
    if path:
        path.unlink(missing_ok=True)


def _run(function: Callable[..., Any], call: tuple[Any, ...]) -> bytes:
    return packed(function(*call))


def packed(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_plain)


def unpacked(content: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(content, type=kind, dec_hook=_array)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):  # only in keys: a file that has changed is another one
        value = Path(value)
        try:
            status = value.stat()
        except OSError as error:
            raise InputError(f"{value}: {error.strerror}; put it back, and run again") from error
        return bytes(value), status.st_size, status.st_mtime_ns
    if isinstance(value, np.generic):
        return value.item()
    np.save(buffer := io.BytesIO(), value, allow_pickle=False)
    return buffer.getvalue()


def _array(kind: type, content: bytes) -> Any:
    return np.load(io.BytesIO(content), allow_pickle=False)
