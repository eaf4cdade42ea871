"""Speed and memory, measured on one thread beside their peers: what all the suites share."""

import math
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.machine.bearing import orders_from_geometry
from listenstick.sources.blocks import windows
from listenstick.sources.files import open_recording
from listenstick.sources.simulator import Scene, render

RATE_HZ = 16_000
_LONGEST_S = 10
# Quick calls are repeated for this long, since Windows counts CPU time in steps of 16 ms.
_BATCH_S = 0.1


@dataclass(frozen=True)
class Measurement:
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
) -> Measurement:
    """A row for one time as a multiple of another."""
    detail = f"{seconds * 1e3:.2f} ms / {base_seconds * 1e3:.2f} ms"
    return Measurement(name, seconds / base_seconds, "x", at_least, at_most, detail)


@dataclass(frozen=True)
class Sound:
    samples: Floats  # one channel of float32 at RATE_HZ, 1 to 10 s
    origin: str


def load_sound(
    path: Path | None = None,
    *,
    data: Path | None = None,
    rate_hz: float | None = None,
    channel: str | None = None,
) -> Sound:
    """The given recording, else a phone's recording in `data`, else a simulation."""
    if path is None and data:
        path, rate_hz, channel = data / "fstf-air" / "inner_600.mat", 44_100, None
    if path is None:
        orders = orders_from_geometry(9, 7.94, 39.04)
        scene = Scene(rpm=1800, orders=orders, faults={"inner": -5.0})
        return Sound(render(scene, seconds=_LONGEST_S, rate_hz=RATE_HZ), "simulated")

    recording = open_recording(path, rate_hz=rate_hz, channel=channel)
    first = next(windows(recording.blocks(), window_s=_LONGEST_S), None)
    if first is None or first.samples.shape[-1] < first.rate_hz:
        raise InputError(f"{path} is shorter than a second; give a longer recording")
    samples = soxr.resample(first.samples[0].astype(np.float32), first.rate_hz, RATE_HZ)
    if not np.isfinite(samples).all() or np.ptp(first.samples[0, : round(first.rate_hz)]) == 0:
        raise InputError(f"{path} holds NaN or starts with silence; give a recording of sound")
    return Sound(samples, str(path))


def bench_hours(usual: float) -> float:
    """How long the long benchmarks' sound lasts."""
    with suppress(ValueError):
        if 0 < (hours := float(os.environ.get("LISTENSTICK_BENCH_HOURS", usual))) < math.inf:
            return hours
    raise InputError("LISTENSTICK_BENCH_HOURS is no time; give hours, as 0.5")


def memory_mb(pid: int) -> dict[str, float]:
    """VmRSS, VmHWM and the rest, of a Linux process. None are left once it has ended."""
    sizes = re.findall(r"(Vm\w+):\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return {name: int(kilobytes) * 1024 / 1e6 for name, kilobytes in sizes}
