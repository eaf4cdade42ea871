"""Vibration velocity, as a meter for ISO 20816 reads it."""

import numpy as np

from listenstick.arrays import Floats
from listenstick.dsp import fourier

_LOBE_BINS = 1.5  # so that a tone on either edge of the band counts in full


def velocity_rms(
    x: Floats, rate_hz: float, *, band_hz: tuple[float, float], integrate: bool
) -> Floats:
    """Of each row, within a band. To `integrate` is to take the samples for acceleration."""
    size = x.shape[-1]
    taper = np.hanning(size)
    # A sensor that is still settling drifts, and integration would make much of that.
    ramp = np.linspace(-1, 1, size)
    level = x - x.mean(axis=-1, keepdims=True) - np.multiply.outer(x @ ramp / (ramp @ ramp), ramp)
    power = 2 * np.abs(fourier.rfft(level * taper)) ** 2 / (size * (taper @ taper))
    hz, lobe_hz = np.fft.rfftfreq(size, 1 / rate_hz), _LOBE_BINS * rate_hz / size
    inside = (hz >= band_hz[0] - lobe_hz) & (hz <= band_hz[1] + lobe_hz) & (hz > 0)
    gains = (2 * np.pi * hz[inside]) ** -2.0 if integrate else np.ones(inside.sum())
    rms: Floats = np.sqrt(power[..., inside] @ gains)
    return rms
