"""Fourier transforms along the last axis, as scipy.fft gives them.

SciPy fills its vectors only from several transforms at once, and a window's are few and long. So
the kernel takes those that it can: in single precision, of a length that it has a plan for.
"""

import numpy as np
import scipy.fft

from listenstick.arrays import Complexes, Floats
from listenstick.dsp import kernel


def fast_size(least: int) -> int:
    """For a transform that may be padded at will."""
    return 32 * int(scipy.fft.next_fast_len(-(-least // 32), real=True))


def rfft(x: Floats, size: int | None = None, *, bins: int | None = None) -> Complexes:
    """The first `bins` of the spectrum of `x`, which is cut or padded to `size`."""
    size = size or x.shape[-1]
    bins = size // 2 + 1 if bins is None else min(bins, size // 2 + 1)
    if x.dtype == np.float32 and size % 2 == 0 and bins and kernel.transforms(size // 2):
        return kernel.real_fft(x[..., :size], size, bins)
    spectrum: Complexes = scipy.fft.rfft(x, size)[..., :bins]
    return spectrum


def fft(x: Complexes, size: int | None = None) -> Complexes:
    return _complex(x, size or x.shape[-1], inverse=False)


def ifft(x: Complexes, size: int | None = None) -> Complexes:
    return _complex(x, size or x.shape[-1], inverse=True)


def magnitudes(spectra: Complexes, size: int, *, gains: Floats | None = None) -> Floats:
    """Of the inverse transforms of the rows, or of one spectrum through each row of `gains`."""
    if gains is None:
        return np.abs(ifft(spectra, size))
    if spectra.dtype == np.complex64 and kernel.transforms(size):
        return kernel.envelopes(spectra, gains, size)
    return np.abs(ifft(spectra * gains, size))


def _complex(x: Complexes, size: int, *, inverse: bool) -> Complexes:
    if x.dtype == np.complex64 and kernel.transforms(size):
        return kernel.complex_fft(x[..., :size], size, inverse=inverse)
    result: Complexes = (scipy.fft.ifft if inverse else scipy.fft.fft)(x, size)
    return result
