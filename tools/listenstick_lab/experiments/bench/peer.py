"""Our pace beside that of predictive-maintenance-mcp's single envelope check."""

import importlib.util
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine.catalogue import look_up
from listenstick_lab.experiments.bench import RATE_HZ, Measurement, cpu_seconds

RPM, BEARING = 1800, "6205"


@dataclass(frozen=True)
class Task:
    name: str
    call: Callable[[], object]
    sound_s: float
    at_least: float | None = None  # as a share of the peer's pace


def paces(tasks: Sequence[Task], samples: Floats, *, rounds: int) -> Iterator[Measurement]:
    """They take turns with the peer, which gets all these samples at once, if it is installed."""
    if importlib.util.find_spec("predictive_maintenance_mcp") is None:
        for task in tasks:
            pace = task.sound_s / cpu_seconds(task.call, rounds=rounds)[0]
            detail = "times real time; install listenstick[accuracy] for the peer's"
            yield Measurement(task.name, pace, "x", detail=detail)
        return
    peer_s, *each_s = cpu_seconds(_check(samples), *(task.call for task in tasks), rounds=rounds)
    peers = samples.size / RATE_HZ / peer_s
    for task, cpu_s in zip(tasks, each_s, strict=True):
        pace = task.sound_s / cpu_s
        detail = f"the peer's pace: {pace:.1f} / {peers:.0f} times real time"
        yield Measurement(task.name, pace / peers, "x", at_least=task.at_least, detail=detail)


def _check(samples: Floats) -> Callable[[], object]:
    from predictive_maintenance_mcp.diagnostics.bearing_analyzer import check_frequency_set

    orders, x = vars(look_up(BEARING).orders), samples.astype(np.float64)
    hertz = {name.upper(): order * RPM / 60 for name, order in orders.items()}
    return lambda: check_frequency_set(x, RATE_HZ, hertz, RPM)
