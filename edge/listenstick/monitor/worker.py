"""A thread whose failure or hang the main loop can see."""

import threading
import time
from collections.abc import Sequence


class Worker(threading.Thread):
    """Subclasses write `work`, as a loop on `rest`."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name, daemon=True)  # one that hangs must not keep the process
        self.error: Exception | None = None
        self.problem: str | None = None  # a sentence for the instrument's health
        self._ending = threading.Event()
        self._rested_s = time.monotonic()

    @property
    def busy_s(self) -> float:
        return time.monotonic() - self._rested_s

    def work(self) -> None:
        raise NotImplementedError

    def rest(self, seconds: float = 0.0) -> bool:
        """Pause, and say whether to go on."""
        ending = self._ending.wait(seconds)
        self._rested_s = time.monotonic()
        return not ending

    def run(self) -> None:
        self._rested_s = time.monotonic()
        try:
            self.work()
        except Exception as error:
            self.error = error

    def end(self) -> None:
        self._ending.set()


def sentence(error: Exception) -> str:
    text = str(error)
    return f"{text[0].upper() if text.split(' ')[0].isalpha() else text[:1]}{text[1:]}."


def end_all(workers: Sequence[Worker], patience_s: float) -> None:
    deadline_s = time.monotonic() + patience_s
    for worker in workers:
        worker.end()
    for worker in workers:
        if worker.is_alive():
            worker.join(max(deadline_s - time.monotonic(), 0))
