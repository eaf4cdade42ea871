"""The sound that the benchmarks work on."""

import os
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


@dataclass(frozen=True)
class Sound:
    samples: Floats  # one channel of float32 at RATE_HZ, 1 to 10 s
    origin: str


def load_sound(
    path: Path | None = None, *, rate_hz: float | None = None, channel: str | None = None
) -> Sound:
    """The given recording, else a phone's recording in LISTENSTICK_DATA, else a simulation."""
    if path is None and (folder := os.environ.get("LISTENSTICK_DATA")):
        path, rate_hz, channel = Path(folder, "fstf-air", "inner_600.mat"), 44_100, None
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
