"""Fourier transforms along the last axis, in the precision that they are given.

A library fills its vectors only from several transforms at once, and a window's are few and long.
So the kernel takes those that it has a plan for, and NumPy the rest. scipy.fft would cost the
monitor 25 MB to import.
"""

import math
from functools import lru_cache

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.dsp import kernel

_REAL_RADICES, _COMPLEX_RADICES = (3, 5), (3, 5, 7, 11)  # and two


@lru_cache
def next_fast_len(least: int, *, real: bool = False) -> int:
    """As SciPy's: the shortest length from `least` that has only small factors."""
    odd = _products(_REAL_RADICES if real else _COMPLEX_RADICES, 2 * least)
    return min(n << (math.ceil(least / n) - 1).bit_length() for n in odd) if least else 0


@lru_cache
def prev_fast_len(most: int) -> int:
    """The longest real transform up to `most` that has only small factors."""
    return (
        max(n << (most // n).bit_length() - 1 for n in _products(_REAL_RADICES, most))
        if most
        else 0
    )


def fast_size(least: int) -> int:
    """One that the kernel runs at its best, for a transform that may be padded at will."""
    return 32 * next_fast_len(math.ceil(least / 32), real=True)


def rfft(x: Floats, size: int | None = None, *, bins: int | None = None) -> Complexes:
    """The first `bins` of the spectrum of `x`, which is cut or padded to `size`."""
    size = size or x.shape[-1]
    bins = size // 2 + 1 if bins is None else min(bins, size // 2 + 1)
    if x.dtype == np.float32 and size % 2 == 0 and bins and kernel.transforms(size // 2):
        return kernel.real_fft(x[..., :size], size, bins)
    # Unless it has to scale the result, NumPy works in double precision.
    spectrum: Complexes = np.fft.rfft(x, size, norm="forward")[..., :bins] * float(size)
    return spectrum


def irfft(spectrum: Complexes, size: int) -> Floats:
    return np.fft.irfft(spectrum, size)


def fft(x: Complexes, size: int | None = None) -> Complexes:
    size = size or x.shape[-1]
    if x.dtype == np.complex64 and kernel.transforms(size):
        return kernel.complex_fft(x[..., :size], size, inverse=False)
    spectrum: Complexes = np.fft.fft(x, size, norm="forward") * float(size)
    return spectrum


def ifft(spectrum: Complexes, size: int | None = None) -> Complexes:
    size = size or spectrum.shape[-1]
    if spectrum.dtype == np.complex64 and kernel.transforms(size):
        return kernel.complex_fft(spectrum[..., :size], size, inverse=True)
    return np.fft.ifft(spectrum, size)


def magnitudes(spectra: Complexes, size: int, *, gains: Floats | None = None) -> Floats:
    """Of the inverse transforms of the rows, or of one spectrum through each row of `gains`."""
    if gains is None:
        return np.abs(ifft(spectra, size))
    if spectra.dtype == np.complex64 and kernel.transforms(size):
        return kernel.envelopes(spectra, gains, size)
    return np.abs(ifft(spectra * gains, size))


def _products(radices: tuple[int, ...], most: int) -> list[int]:
    """All of these radices' powers multiplied together, up to `most`."""
    products = [1]
    for radix in radices:
        for product in products:  # which grows as it is read
            if product * radix <= most:
                products.append(product * radix)
    return products
