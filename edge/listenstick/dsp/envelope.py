"""Envelopes, and spectra measured against their own noise floor."""

from functools import lru_cache

import numpy as np

from listenstick.arrays import Complexes, Floats, Ints
from listenstick.dsp import fourier

# Low enough to stay under a forest of sidebands, high enough to be a steady estimate.
_FLOOR_QUANTILE = 0.4
_FLOOR_SAMPLES = 128  # bins of a stretch; more would cost time, and steady the floor little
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


def band_envelopes(spectra: Complexes, *, size: int) -> Floats:
    """The envelopes of the signals whose one-sided spectra are the rows, at `size` samples each.

    Each has unit mean power over a broad band, or is zero where its spectrum is.
    """
    bins = spectra.shape[-1]
    # The squared envelope is twice as wide as the band, but what folds back lands high up.
    power = np.abs(fourier.ifft(spectra, fourier.next_fast_len(max(bins + bins // 4, size))))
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


def narrow_powers(spectrum: Complexes, centres: Ints, *, width: int, size: int) -> Floats:
    """The squared envelopes of bands `width` bins wide, in `size` samples each."""
    padded = np.concatenate([margin := np.zeros(width, spectrum.dtype), spectrum, margin])
    bands = np.zeros((centres.size, size), spectrum.dtype)
    for band, start in zip(bands, centres + width - width // 2, strict=True):
        np.multiply(padded[start : start + width], band_shape(width), out=band[:width])
    magnitudes = np.abs(fourier.ifft(bands))
    powers: Floats = np.square(magnitudes, out=magnitudes)
    return powers


def in_the_lulls(logs: Floats, *, cycles: float) -> Floats:
    """Rows of log powers, whose quick changes count for more where the first row is quiet.

    An impact raises a log power by its share of it, so weighting by one over the power is the
    matched filter. What changes fewer than about `cycles` times in all stays as it is.
    """
    size = logs.shape[-1]
    spectra = fourier.rfft(logs)
    spectra *= np.exp(-np.minimum(np.square(np.arange(size // 2 + 1, dtype="f4") / cycles), 50))
    slow = fourier.irfft(spectra, size)
    weights = np.exp(slow[0].min() - slow[0])
    weighted: Floats = slow + (logs - slow) * (weights / weights.mean())
    return weighted


@lru_cache(maxsize=8)
def band_shape(width: int) -> Floats:
    """Half a sine. Bands of this shape, half a width apart, pass all frequencies alike."""
    return np.sin(np.pi * (np.arange(width, dtype=np.float32) + 0.5) / width)


def over_floor(power: Floats, *, narrowest: int, widest: int) -> Floats:
    """Divide periodograms by their local noise floor, so that noise alone averages one.

    The floor is taken over stretches that grow from `narrowest` to `widest` bins, since it is
    steepest near zero, and is joined geometrically between their middles.
    """
    samples, spans, parts = _stretches(power.shape[-1], narrowest, widest)
    ordered = np.sort(power.astype(np.float32, copy=False).take(samples, axis=-1))
    logs = np.log(STEADY / np.maximum(ordered[..., int(_FLOOR_QUANTILE * samples.shape[1])], 1e-20))
    slopes = np.diff(logs, append=logs[..., -1:])
    gains = slopes.repeat(spans, axis=-1)
    gains *= parts
    gains += logs.repeat(spans, axis=-1)
    ratio: Floats = np.multiply(np.exp(gains, out=gains), power, out=gains, casting="same_kind")
    return ratio


@lru_cache(maxsize=16)
def _stretches(bins: int, narrowest: int, widest: int) -> tuple[Ints, Ints, Floats]:
    """The bins sampled in each, the bins from its middle to the next's, and how far on each bin is.

    Each overlaps half of the one before.
    """
    found: list[tuple[int, int]] = []
    start = 0
    while not found or start + narrowest < bins:
        width = min(max(start, narrowest), widest)
        found.append((start, min(width, bins - start)))
        start += max(width // 2, 1)
    starts, widths = np.transpose(found)
    # Unevenly, or every sample could fall on a line of one family.
    steps = np.arange(count := min(widest, _FLOOR_SAMPLES))
    spots = (steps + (0.5 + 0.382 * steps * (count < widest)) % 1) / count
    places = np.interp(np.arange(bins), starts + widths / 2, np.arange(starts.size))
    spans = np.bincount(places.astype(np.intp), minlength=starts.size)
    samples = (starts[:, None] + np.outer(widths, spots)).astype(np.intp)
    return samples, spans, (places % 1).astype(np.float32)
