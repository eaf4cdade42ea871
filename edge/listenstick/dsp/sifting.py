"""TVF-EMD: empirical mode decomposition by a time-varying filter (Li, Li and Mo, 2017).

The steps and constants are those of the authors' code, which their paper does not all give.

Each sift estimates where a filter should cut, puts knots half a period of that frequency apart, and
subtracts the periodic least-squares spline on them. Time and memory are linear in the samples. The
first three components agree with pytvfemd 0.3.14 to a millionth of the signal's range.
"""

import numpy as np
from numpy.typing import ArrayLike

from listenstick.arrays import Floats
from listenstick.dsp import kernel
from listenstick.dsp.cutoff import NARROW, Padding, local_bands, realigned
from listenstick.errors import InputError

MAX_SAMPLES = kernel.MAX_SAMPLES // 2 - 1  # padding doubles them
MAX_COMPONENTS = 50
_FEWEST_SAMPLES = 16  # below this the shares of the signal that the rules look at are empty
_SIFTS = 5


def tvfemd(x: ArrayLike, *, components: int = 15) -> Floats:
    """Split one channel into at most so many narrow-band components, the highest first.

    The rows of the result sum to `x`: the last is what the others leave. Late components of a
    noisy signal change greatly with its last digits. Always float64.
    """
    scaled, exponent = kernel.normalise("x", x)
    components = kernel.whole_number("components", components, MAX_COMPONENTS)
    if scaled.size > MAX_SAMPLES:
        raise InputError(f"x has {scaled.size} samples; split it into {MAX_SAMPLES} or fewer")
    residual = scaled.astype(np.float64)
    found: list[Floats] = []
    while (
        len(found) < components - 1
        and residual.size >= _FEWEST_SAMPLES
        and kernel.extrema(residual).size >= 4
    ):
        found.append(_sifted(residual, first=not found))
        residual = residual - found[-1]
    if residual.any() or not found:
        found.append(residual)
    return kernel.rescale(np.array(found), exponent)


def _sifted(h: Floats, *, first: bool) -> Floats:
    """Take away the local mean until what is left is narrow-band."""
    padding = Padding(h.size)
    inner = padding.share(0.1, 0.9)
    for sift in range(1, _SIFTS + 1):
        y = padding.pad(h)
        bands = local_bands(y)
        if bands is None:
            break
        widths = padding.crop(bands.width)[padding.share(0.05, 0.95)]
        if np.count_nonzero(widths > NARROW) < 0.2 * h.size:
            break
        if widths.mean() < NARROW * (1 + sift / 4) and not (first and sift == 1):
            break
        cutoff = bands.cutoff
        for _ in range(2):
            cutoff = padding.pad(padding.crop(realigned(cutoff, bands.peaks, padding)))
        # A spline follows what is slower than its knots, so knots half a period of the cut-off
        # apart make it a low-pass filter whose edge moves with time.
        phase = 2 * np.pi * np.concatenate([[0], np.cumsum(cutoff[:-1])])
        knots = kernel.extrema(np.cos(phase))
        if knots.size < 3:
            break
        mean = padding.crop(kernel.spline_fit(y, knots))
        rest = h - mean
        loudest = padding.crop(bands.amplitude).max()
        if (
            np.abs(rest).max() < 0.001 * np.abs(mean).min()
            or abs(mean[inner].max()) < 0.035 * loudest
            or abs(rest[inner].max()) < 0.01 * loudest
        ):
            break
        h = rest
    return h
