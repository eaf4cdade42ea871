"""Fourier transforms along the last axis, in the precision that they are given.

They are NumPy's, since scipy.fft would cost the monitor 25 MB to import.
"""

import math
from functools import lru_cache
from typing import TypeVar

import numpy as np

from listenstick.arrays import Complexes, Floats

_Rows = TypeVar("_Rows", Floats, Complexes)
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
    """A fast length with many factors of two, for a transform that may be padded at will."""
    return 32 * next_fast_len(math.ceil(least / 32), real=True)


def rfft(x: Floats, size: int | None = None, *, bins: int | None = None) -> Complexes:
    """The first `bins` of the spectrum of `x`, which is cut or padded to `size`."""
    size = size or x.shape[-1]
    # Unless it has to scale the result, NumPy works in double precision.
    scaled = np.fft.rfft(_padded(x, size), size, norm="forward")
    spectrum: Complexes = scaled[..., :bins] * float(size)
    return spectrum


def irfft(spectrum: Complexes, size: int) -> Floats:
    return np.fft.irfft(_padded(spectrum, size // 2 + 1), size)


def fft(x: Complexes, size: int | None = None) -> Complexes:
    size = size or x.shape[-1]
    spectrum: Complexes = np.fft.fft(_padded(x, size), size, norm="forward")
    spectrum *= size
    return spectrum


def ifft(spectrum: Complexes, size: int | None = None) -> Complexes:
    size = size or spectrum.shape[-1]
    return np.fft.ifft(_padded(spectrum, size), size)


def _padded(x: _Rows, size: int) -> _Rows:
    """NumPy transforms several rows at once in its vectors, but not if it has to pad them."""
    if x.ndim == 1 or x.shape[-1] >= size:
        return x
    padded = np.zeros_like(x, shape=(*x.shape[:-1], size), order="C")
    padded[..., : x.shape[-1]] = x
    return padded


def _products(radices: tuple[int, ...], most: int) -> list[int]:
    """All of these radices' powers multiplied together, up to `most`."""
    products = [1]
    for radix in radices:
        for product in products:  # which grows as it is read
            if product * radix <= most:
                products.append(product * radix)
    return products
