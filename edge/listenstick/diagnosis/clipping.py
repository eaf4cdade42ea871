"""How much of a sound was clipped, at any gain, and even if a codec has since blurred the limits.

A machine's sound is tones and impacts, plus a steady Gaussian noise. Whatever is added to such a
noise can only move its quantiles further apart (the dispersive order of statistics). So each tail
of the amplitudes is at least as wide as the noise alone would make it, even at the crests of a
dominant tone. Only a limit presses a tail together: to no width, or to that of a codec's error.

A tail's width is given here as the standard deviation of a noise that has so wide a tail.
"""

from statistics import NormalDist

import numpy as np

from listenstick.arrays import Floats
from listenstick.dsp import fourier
from listenstick.dsp.levelling import fade

# Where samples are taken, as shares of the length. A tail of 1.5% then holds over 100 of them.
_SPOTS = np.sort(np.random.default_rng(0).random(8192))
_TAIL_SHARES = np.arange(5, 501) / 1000  # the tails that are measured, from 0.5% to a half
_TIP_SHARE = 1 / 6  # of a tail, which is left out of its width since a codec overshoots
_normal_quantile = np.vectorize(NormalDist().inv_cdf)
# In standard deviations: each tail, a quartile, and the densest quarter of a Gaussian noise.
_NORMAL_TAILS = _normal_quantile(_TAIL_SHARES) - _normal_quantile(_TIP_SHARE * _TAIL_SHARES)
_NORMAL_QUARTILE = float(_normal_quantile(0.75))
_NORMAL_CORE = 2 * float(_normal_quantile(0.625))
_WIDTH_ERROR = 2.5  # over the root of a tail's count, two standard errors of its log width
_NARROW = 0.85  # of the noise; the rest allows for the error in measuring that noise
_WIDEST_PILE = 2.0  # times the narrowest tail; a wider one reaches past the clipped samples
_NOISE_SAMPLES = 2**15  # at most; at 48 kHz they still resolve the harmonics of a slow shaft
_BAND_BINS = 128  # so many that a tone, even one that wanders, fills under half of them
_TONE_OVER_FLOOR = 6.0  # times a band's median magnitude, which no flat noise reaches
_LEAKAGE = 0.06  # of the sound's deviation: what removing the tones can leave of them and of knocks


def clipped_share(x: Floats) -> float:
    """The share of one channel's samples that were at either limit."""
    ordered = _sorted_sample(x)
    widths = _tail_widths(ordered)
    # The noise is no more than the whole sound, which passes most sound without a transform.
    # Each side has its own quartile, since impacts may all strike one way.
    quartiles = ordered[np.arange(1, 4) * ordered.size // 4]
    sound = np.diff(quartiles)[:, None] / _NORMAL_QUARTILE
    if (widths > _NARROW * sound).all():
        return 0.0
    noise = np.clip(_noise_deviation(x) - _LEAKAGE * sound.mean(), 0, sound)
    piled = widths <= np.minimum(_NARROW * noise, _WIDEST_PILE * widths.min(axis=1, keepdims=True))
    return float((piled * _TAIL_SHARES).max(axis=1).sum())


def _sorted_sample(x: Floats) -> Floats:
    if x.size > _SPOTS.size:
        x = x[(_SPOTS * x.size).astype(np.intp)]
    return np.sort(x).astype(np.float64)


def _tail_widths(ordered: Floats) -> Floats:
    """The low and the high side × the tails. Each is the most that the samples allow."""
    counts = _TAIL_SHARES * ordered.size
    sides = np.array([ordered, -ordered[::-1]])
    inner, outer = (sides[:, at.astype(np.intp)] for at in (counts, _TIP_SHARE * counts))
    # Rounding can hide one step of a width, except among samples that share the extreme value.
    steps = np.diff(ordered)
    rounding = np.where(steps > 0, steps, steps.max()).min() * (inner > sides[:, :1])
    widths: Floats = (inner - outer + rounding) / _NORMAL_TAILS
    return widths * np.exp(_WIDTH_ERROR / np.sqrt(counts))


def _noise_deviation(x: Floats) -> float:
    """That of the steady noise: the sound without its tones, between its impacts."""
    size = fourier.prev_fast_len(min(x.size, _NOISE_SAMPLES))
    if not (bins := size // 2 // _BAND_BINS * _BAND_BINS):
        return 0.0
    part, scale = x[(x.size - size) // 2 :][:size], float(np.ptp(x))
    faded = ((part - part.mean()) / scale).astype(np.float32) * fade(size)
    bands = fourier.rfft(faded, bins=bins).reshape(-1, _BAND_BINS)
    magnitudes = np.abs(bands)
    bands[magnitudes > _TONE_OVER_FLOOR * np.median(magnitudes, axis=1, keepdims=True)] = 0
    bands[0] = 0  # so slow a noise has too few crests in a window to fill a tail
    # A quarter turn of every phase undoes flat tops. A tone that sweeps keeps its narrow tails.
    noise = _sorted_sample(fourier.irfft(1j * bands.ravel(), size))
    quarter = noise.size // 4
    core = (noise[quarter:] - noise[:-quarter]).min() / _NORMAL_CORE
    return scale * float(min(core, _tail_widths(noise).min()))
