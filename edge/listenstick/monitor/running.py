"""Telling a stopped machine from a running one by its loudness."""

import numpy as np

from listenstick.arrays import Floats
from listenstick.monitor.config import Config

# Load moves a machine's level by a few decibels, and a failing bearing only adds to it.
STOPPED_BELOW_DB = 10.0
_FRAME_S = 0.1
_FLOOR = 1e-20


def speed_varies(config: Config) -> bool:
    """A drive's range can span more than STOPPED_BELOW_DB, so the level must be its slowest's."""
    return any(bearing.resolve().top_rpm for bearing in config.bearings)


def level_dbfs(samples: Floats, rate_hz: float) -> float:
    """The steady RMS level of channels × samples, where a full-scale square wave is 0 dB.

    It is a median over time and microphones, so a shout or a dead microphone does not move it.
    """
    size = min(round(_FRAME_S * rate_hz), samples.shape[-1])
    frames = samples[:, : samples.shape[-1] // size * size].reshape(len(samples), -1, size)
    powers = np.sort(np.median(frames.var(axis=-1), axis=-1))
    return float(10 * np.log10(max(powers[len(powers) // 2], _FLOOR)))
