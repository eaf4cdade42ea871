"""Envelopes, and spectra measured against their own noise floor."""

import numpy as np
from scipy import fft

from listenstick.arrays import Complexes, Floats

# Low enough to stay under a forest of sidebands, high enough to be a steady estimate.
_FLOOR_QUANTILE = 0.4
# That quantile of a periodogram of unit noise, and so what `over_floor` makes of a level line.
STEADY = float(-np.log1p(-_FLOOR_QUANTILE))


def analytic(x: Floats) -> Complexes:
    """The signal whose real part is `x` and which has no negative frequencies."""
    size = x.shape[-1]
    spectrum = fft.rfft(x)
    spectrum[..., 1 : (size + 1) // 2] *= 2
    signal: Complexes = fft.ifft(spectrum, size)
    return signal


def envelope(x: Floats) -> Floats:
    return np.abs(analytic(x))


def band_envelopes(spectra: Complexes, *, size: int) -> Floats:
    """The envelopes of the signals whose one-sided spectra are the rows, at `size` samples each.

    Each has unit mean power over a broad band, or is zero where its spectrum is.
    """
    bins = spectra.shape[-1]
    # The squared envelope is twice as wide as the band, but what folds back lands high up.
    power = np.abs(fft.ifft(spectra, fft.next_fast_len(max(bins + bins // 4, size))))
    power /= np.maximum(power.mean(axis=-1, keepdims=True), 1e-30)
    short: Floats = fft.irfft(fft.rfft(power, norm="forward"), size, norm="forward")
    return short


def beats(spectra: Complexes, *, bins: int) -> Floats:
    """The envelope spectrum, in shape, that the rows would have if their phases were random.

    Tones that merely beat reach this much. Impacts, whose tones are in step, stand far above it.
    """
    size = fft.next_fast_len(spectra.shape[-1] + bins, real=True)
    lags = fft.irfft(np.abs(fft.rfft(np.abs(spectra) ** 2, size)) ** 2, size)[..., 1 : bins + 2]
    # The spacing of two tones falls between bins. Lag zero is no beat, so lag one stands for it.
    lags = np.concatenate([lags[..., :1], lags[..., :1], lags], axis=-1)
    widened: Floats = np.maximum.reduce([lags[..., at : at + bins] for at in range(3)])
    return widened


def over_floor(power: Floats, *, narrowest: int, widest: int) -> Floats:
    """Divide periodograms by their local noise floor, so that noise alone averages one.

    The floor is taken over stretches that grow from `narrowest` to `widest` bins, since it is
    steepest near zero.
    """
    bins = power.shape[-1]
    centres: list[float] = []
    floors = []
    start = 0
    while not centres or start + narrowest < bins:
        width = min(max(start, narrowest), widest)
        stretch = power[..., start : start + width]
        rank = int(_FLOOR_QUANTILE * stretch.shape[-1])
        floors.append(np.partition(stretch, rank)[..., rank])
        centres.append(start + stretch.shape[-1] / 2)
        start += max(width // 2, 1)
    log_floors = np.log(np.maximum(np.stack(floors, axis=-1), 1e-30)).reshape(-1, len(centres))
    floor = np.exp([np.interp(np.arange(bins), centres, row) for row in log_floors])
    floor /= STEADY
    ratio: Floats = (power / floor.reshape(power.shape)).astype(np.float32)
    return ratio
