"""Runs a library on a user's file in a process of its own, under caps on memory and time.

A damaged file can crash a compiled library, or keep any library busy without end. Here that costs
one error. A process is used again while it is healthy, so a batch starts it only once.
"""

import atexit
import faulthandler
import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from listenstick.errors import InputError

Result = TypeVar("Result")

# Each cap is a base, which loads the libraries on a Pi, and a share for each byte of the file.
# The shares are several times what text parsed in Python needs, and that is the dearest format.
_BASE_BYTES, _BYTES_PER_BYTE, _MOST_BYTES = 400e6, 100, 8e9
_BASE_S, _S_PER_BYTE = 5.0, 1e-6  # of processor time, for each item that is asked for
_BEYOND_CAPS = (
    "is damaged, or needs far more memory or time than a file of its size should; "
    "copy it again, or save it in another format"
)
_NEXT = "next"  # any other request starts a job, or ends one

_idle: dict[int, list["_Worker"]] = {}  # by process, since a forked child must not share its pipes


def call(function: Callable[[Path], Result], path: Path) -> Result:
    """`function(path)`, with its result or its error."""
    result: Result
    (result,) = iterate(_once, path, function)
    return result


def iterate(
    function: Callable[..., Iterator[Result]], path: Path, *arguments: object
) -> Generator[Result, None, None]:
    """The items of `function(path, *arguments)`, each made when it is asked for."""
    request: object = (function, path.absolute(), path.stat().st_size, arguments)
    idle = _idle.setdefault(os.getpid(), [])
    worker = _take(idle)
    try:
        while not isinstance(answer := worker.ask(request), StopIteration):
            if isinstance(answer, Exception):
                raise answer
            request = _NEXT
            try:
                yield answer
            except GeneratorExit:  # the caller wants no more
                worker.ask(None)
                break
    except BaseException:
        worker.stop()  # a library that has failed may have spoilt its memory
        raise
    idle.append(worker)


def _once(path: Path, function: Callable[[Path], Result]) -> Iterator[Result]:
    yield function(path)


def _take(idle: list["_Worker"]) -> "_Worker":
    with suppress(IndexError):  # not tested for, since another thread may take the last one
        while (worker := idle.pop()).process.poll() is not None:
            worker.stop()
        return worker
    return _Worker()


class _Worker:
    def __init__(self) -> None:
        # It imports from where this process does, and never from the folder of the user's files.
        paths = os.pathsep.join(filter(None, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
        )

    def ask(self, request: object) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise InputError(_BEYOND_CAPS) from None

    def stop(self) -> None:
        with suppress(OSError), self.process:  # this closes its pipes, and waits for it
            self.process.kill()


@atexit.register
def stop_idle() -> None:
    """Give back their memory, where no other file will follow soon."""
    for worker in _idle.pop(os.getpid(), []):
        worker.stop()


def _serve() -> None:
    """Answers each request with an item or an exception, until the other end closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the process that asks
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no answer
    items: Iterator[object] = iter(())
    size = modules = 0
    while requests.peek(1):
        try:
            if (request := pickle.load(requests)) is None:
                items = iter(())
            elif request != _NEXT:
                function, path, size, arguments = request
                items = function(path, *arguments)
            with _capped(size):
                answer = next(items)
        except MemoryError:
            answer = InputError(_BEYOND_CAPS)
        except Exception as error:
            answer = error
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        if modules < (modules := len(sys.modules)):
            gc.freeze()  # what was imported stays, so a reader's collections need not look at it


@contextmanager
def _capped(file_bytes: int) -> Iterator[None]:
    """The process ends when its time is up, even inside compiled code."""
    seconds = _BASE_S + _S_PER_BYTE * file_bytes
    if sys.platform == "win32":  # it has no such limits, so only the clock's time is capped
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        most = int(min(_BASE_BYTES + _BYTES_PER_BYTE * file_bytes, _MOST_BYTES))
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        with suppress(ValueError):  # the user's own limit is lower
            resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    _serve()
