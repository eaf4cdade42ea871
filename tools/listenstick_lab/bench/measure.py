"""How every benchmark times its work and reports a figure."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

# Quick calls are repeated for this long, since Windows counts CPU time in steps of 16 ms.
_BATCH_S = 0.1


@dataclass(frozen=True)
class Row:
    """One figure and its target, if it has one."""

    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        lowest = -math.inf if self.at_least is None else self.at_least
        highest = math.inf if self.at_most is None else self.at_most
        return bool(lowest <= self.value <= highest)

    def __str__(self) -> str:
        bounds = {">=": self.at_least, "<=": self.at_most}
        target = " ".join(f"{sign} {at:g}" for sign, at in bounds.items() if at is not None)
        outcome = "MISSED" if not self.met else "met" if target else ""
        value = f"{self.value:.0f}" if self.value >= 100 else f"{self.value:.3g}"
        columns = f"{self.name:<38} {value:>8} {self.unit:<3} {target:<9} {outcome:<6}"
        return f"{columns} {self.detail}".rstrip()


def cpu_seconds(*calls: Callable[[], object], rounds: int = 5) -> list[float]:
    """The best CPU time of each call. They take turns, so that a busy spell falls on all."""
    best = [math.inf] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            start, count = time.process_time(), 0
            while (spent := time.process_time() - start) < _BATCH_S:
                call()
                count += 1
            best[index] = min(best[index], spent / count)
    return best


def ratio(
    name: str,
    seconds: float,
    base_seconds: float,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> Row:
    """A row for one time as a multiple of another."""
    detail = f"{seconds * 1e3:.2f} ms / {base_seconds * 1e3:.2f} ms"
    return Row(name, seconds / base_seconds, "x", at_least, at_most, detail)
