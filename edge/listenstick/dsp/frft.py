"""The fractional Fourier transform, which focuses a line that drifts as a shaft changes speed."""

import math
from functools import lru_cache

import numpy as np
from numpy import fft

from listenstick.arrays import Complexes, Floats
from listenstick.dsp import fourier, kernel


def order_for_chirp(chirp_hz_per_s: float, *, size: int, rate_hz: float) -> float:
    """The order that focuses this drift. Order 1 is the Fourier transform."""
    return 1 + 2 / math.pi * math.atan(chirp_hz_per_s * size / rate_hz**2)


def _chirps(size: int, order: float) -> tuple[Complexes, Complexes]:
    if not 0 < order < 2:
        raise ValueError(f"order must lie between 0 and 2, not {order}")
    angle = order * math.pi / 2
    phase = 1j * np.pi * (np.arange(size) - size // 2) ** 2 / size
    return np.exp(phase / math.tan(angle)), np.exp(phase * math.sin(angle) * math.cos(angle))


def frft(x: Floats | Complexes, *, order: float) -> Complexes:
    """The unitary chirp form. Time and frequency are both centred on index N // 2."""
    before, after = _chirps(x.shape[-1], order)
    spectrum = fft.fft(fft.ifftshift(x * before, axes=-1), norm="ortho")
    focused: Complexes = after * fft.fftshift(spectrum, axes=-1)
    return focused


def inverse_frft(focused: Complexes, *, order: float) -> Complexes:
    before, after = _chirps(focused.shape[-1], order)
    chirped = fft.ifft(fft.ifftshift(focused / after, axes=-1), norm="ortho")
    x: Complexes = fft.fftshift(chirped, axes=-1) / before
    return x


def focused_power(x: Floats, *, drift: float | Floats, size: int) -> Floats:
    """A Hann periodogram of `size` points, in which each bin is the FRFT at its own order.

    When a shaft changes speed every line drifts by the same share of its frequency, `drift` from
    the first sample to the last. Resampling evenly in shaft angle removes all those chirps at
    once, for the price of one FFT. Lines land at their frequency in the middle of the window.
    `x` must be oversampled about twice for the interpolation to be fair. An array of drifts adds
    an axis before the last.
    """
    x, taper = x - x.mean(axis=-1, keepdims=True), _hann(x.shape[-1])
    if np.ndim(drift) or drift:
        tapered = kernel.resampled(x, np.asarray(drift), taper=taper, size=size)
    else:
        tapered = x * taper
    power: Floats = np.square(np.abs(fourier.rfft(tapered, size)))
    return power


@lru_cache(maxsize=8)
def _hann(count: int) -> Floats:
    return np.hanning(count).astype(np.float32)
