"""Envelopes, and spectra measured against their own noise floor."""

from functools import lru_cache

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.dsp import fourier, kernel

# Low enough to stay under a forest of sidebands, high enough to be a steady estimate.
_FLOOR_QUANTILE = 0.4
# That quantile of a periodogram of unit noise, and so what `over_floor` makes of a level line.
STEADY = float(-np.log1p(-_FLOOR_QUANTILE))


def analytic(x: Floats) -> Complexes:
    """The signal whose real part is `x` and which has no negative frequencies."""
    size = x.shape[-1]
    spectrum = fourier.rfft(x)
    spectrum[..., 1 : (size + 1) // 2] *= 2
    signal: Complexes = fourier.ifft(spectrum, size)
    return signal


def envelope(x: Floats) -> Floats:
    return np.abs(analytic(x))


def band_envelopes(spectra: Complexes, *, size: int, gains: Floats | None = None) -> Floats:
    """The envelopes of the signals whose one-sided spectra are the rows, at `size` samples each.

    With `gains`, the rows are one spectrum through each of theirs.
    Each has unit mean power over a broad band, or is zero where its spectrum is.
    """
    bins = spectra.shape[-1]
    # The squared envelope is twice as wide as the band, but what folds back lands high up.
    bands = spectra if gains is None else spectra * gains
    power = np.abs(fourier.ifft(bands, fourier.next_fast_len(max(bins + bins // 4, size))))
    low = fourier.rfft(power, bins=size // 2 + 1)
    low *= 1 / np.maximum(low[..., :1].real / size, 1e-30)
    return fourier.irfft(low, size)


def beats(spectra: Complexes | Floats, *, bins: int) -> Floats:
    """The envelope spectrum, in shape, that the rows would have if their phases were random.

    Tones that merely beat reach this much. Impacts, whose tones are in step, stand far above it.
    """
    size = fourier.fast_size(max(spectra.shape[-1], bins + 2) + bins + 2)
    power = np.square(np.abs(fourier.rfft(np.square(np.abs(spectra)), size)))
    # The inverse of a real and even spectrum is its own transform.
    even = np.concatenate([power, power[..., (size - 1) // 2 : 0 : -1]], axis=-1)
    lags = fourier.rfft(even, bins=bins + 2)[..., 1:].real / size
    # The spacing of two tones falls between bins. Lag zero is no beat, so lag one stands for it.
    lags = np.concatenate([lags[..., :1], lags[..., :1], lags], axis=-1)
    widened: Floats = np.maximum(np.maximum(lags[..., :bins], lags[..., 1:-2]), lags[..., 2:-1])
    return widened


def over_floor(power: Floats, *, narrowest: int, widest: int) -> Floats:
    """Divide periodograms by their local noise floor, so that noise alone averages one.

    The floor is taken over stretches that grow from `narrowest` to `widest` bins, since it is
    steepest near zero.
    """
    stretches = _stretches(power.shape[-1], narrowest, widest)
    power = np.ascontiguousarray(power, np.float32)
    floors = np.maximum(kernel.quantiles(power, stretches, _FLOOR_QUANTILE), 1e-30) / STEADY
    return kernel.over_floors(power, stretches[0] + stretches[1] / 2, floors)


@lru_cache
def _stretches(bins: int, narrowest: int, widest: int) -> kernel.Positions:
    """Their starts and widths. Each overlaps half of the one before."""
    found: list[tuple[int, int]] = []
    start = 0
    while not found or start + narrowest < bins:
        width = min(max(start, narrowest), widest)
        found.append((start, min(width, bins - start)))
        start += max(width // 2, 1)
    return np.array(found, np.int32).T.copy()
