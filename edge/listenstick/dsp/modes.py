"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014), without the dual ascent.

Every update multiplies a bin by a real gain, and the spectrum of a mirrored signal is its DCT, so
the iterations need only real gains and the power spectrum. The modes from a Chebyshev grid match
those from every bin to about 1e-14 of their peak on noisy sound, and 1e-8 on a pure tone. Modes
that end on the same centre come in no fixed order.

A mirrored signal is empty at half the sample rate, where vmdpy puts a copy of the last bin. That
term is the whole difference between the two. Their modes differ by at most 3e-6 on a pure tone and
5e-7 at an alpha of 50,000. On 64 to 256 samples of white noise they differ by up to 3e-2, or by
4e-14 in float64 without that term.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from listenstick.arrays import Floats
from listenstick.dsp import kernel
from listenstick.dsp.chebyshev import ChebyshevGrid
from listenstick.errors import InputError

# Far beyond any use on both sides, and well inside what float32 can compute.
MIN_ALPHA, MAX_ALPHA = 1e-6, 1e12
MAX_ITER = 1_000_000
# Up to this many bins, iterating on each costs less than making a grid.
_FEW_BINS = 4096
# The widest first segment, in half-widths 1 / sqrt(alpha) of a mode's filter.
_SEGMENT_WIDTH = 1.5
_FIRST_ITERATIONS = 32
_GAIN_ERROR = 1e-10
# A mode's energy is lost to rounding in a segment that could hold this many times as much.
_CANCELLATION = 1e4


@dataclass(frozen=True, eq=False)
class Decomposition:
    """A signal as narrow-band modes, lowest first, and what they leave."""

    modes: Floats  # k × samples
    centres: Floats  # cycles per sample
    residual: Floats
    iterations: int


def vmd(
    x: ArrayLike, *, k: int, alpha: float, max_iter: int = 500, tol: float = 1e-7
) -> Decomposition:
    """Split one channel into k modes, each compact around a centre frequency that it finds.

    A mode's filter is 1 / (1 + alpha * (f - centre)**2), with f in cycles per sample, as in the
    authors' code and vmdpy; their paper prints 2 * alpha. Iteration stops once the energies of
    the modes' changes, each as a share of its mode's energy, add up to less than tol, so tol=0
    runs max_iter times. float32 stays float32; any other real type becomes float64.
    """
    import scipy.fft  # which the default recipe, with `vmd_gains` alone, never needs

    scaled, exponent = kernel.normalise("x", x)
    # VMD mirrors the signal at both ends, and the spectrum of a mirrored signal is its DCT.
    spectrum = scipy.fft.dct(scaled)
    gains, centres, iterations = vmd_gains(
        spectrum * spectrum, k=k, alpha=alpha, max_iter=max_iter, tol=tol
    )
    gains *= spectrum
    modes = scipy.fft.idct(gains, overwrite_x=True)
    scaled -= modes.sum(axis=0)
    return Decomposition(
        modes=kernel.rescale(modes, exponent, out=modes),
        centres=centres,
        residual=kernel.rescale(scaled, exponent, out=scaled),
        iterations=iterations,
    )


def vmd_gains(
    power: ArrayLike, *, k: int, alpha: float, max_iter: int = 500, tol: float = 1e-7
) -> tuple[Floats, Floats, int]:
    """VMD on a one-sided power spectrum whose n bins lie at bin / (2 * n) cycles per sample.

    Returns the gains (k × n), the centres in ascending order and the number of iterations. A
    mode's spectrum is its row of gains times the signal's spectrum. Settings are those of `vmd`.
    """
    k = kernel.whole_number("k", k, kernel.MAX_MODES)
    max_iter = kernel.whole_number("max_iter", max_iter, MAX_ITER)
    if not MIN_ALPHA <= alpha <= MAX_ALPHA:
        raise InputError(f"alpha is {alpha}; give a number from {MIN_ALPHA:g} to {MAX_ALPHA:g}")
    if not tol >= 0:
        raise InputError(f"tol is {tol}; give zero or a positive number")
    scaled, _ = kernel.normalise("power", power)
    if scaled.min() < 0:
        raise InputError("power holds negative values; give squared magnitudes, not decibels")
    iterate = kernel.iterate_vmd if scaled.size <= _FEW_BINS else _iterate_on_grid
    gains, centres, iterations = iterate(scaled, k, alpha, max_iter, tol)
    order = np.argsort(centres, kind="stable")
    # Rounding can leave the centre of a constant just below zero.
    return gains[order], centres[order].clip(min=0).astype(scaled.dtype), iterations


def _iterate_on_grid(
    power: Floats, k: int, alpha: float, max_iter: int, tol: float
) -> tuple[Floats, Floats, int]:
    """As `kernel.iterate_vmd`, at a cost for each iteration that does not grow with the bins.

    The gains are smooth in frequency whatever the signal, so a few nodes stand for all bins. They
    start as wide as a mode's filter, but where two centres meet they sharpen with the root of the
    iterations. So the grid is checked each time that those have doubled, and if it has become too
    coarse, they are repeated on a finer one.
    """
    stretch = math.sqrt(alpha)
    bin_width = stretch / (2 * power.size)
    grid = ChebyshevGrid(power, widest=_SEGMENT_WIDTH / bin_width)
    gains: Floats = np.zeros((k + 1, *grid.nodes.shape))
    gains[-1] = 1
    centres = stretch * np.arange(k) / (2 * k)
    iterations, converged = 0, False
    while iterations < max_iter and not converged:
        count = min(max(iterations, _FIRST_ITERATIONS), max_iter - iterations)
        new_gains, new_centres, count, stopped = kernel.continue_vmd(
            grid.weights, grid.nodes * bin_width, gains, centres, count, tol
        )
        coarse = _too_coarse(grid, new_gains[:-1])
        if coarse.any():
            gains = grid.halve(coarse, gains)
        else:
            gains, centres, converged = new_gains, new_centres, stopped
            iterations += count
    return grid.interpolate(gains[:-1]), centres / stretch, iterations


def _too_coarse(grid: ChebyshevGrid, gains: Floats) -> NDArray[np.bool_]:
    """The segments that cannot give each mode's gains and energy."""
    squares = gains * gains
    error = np.maximum(grid.error(gains), grid.error(squares))
    # Beside a pure tone a mode may be all but empty, with a gain that is not small nearby.
    energy = squares.reshape(len(gains), -1) @ grid.weights.ravel()
    bound = squares.max(axis=-1) * grid.weights.sum(axis=-1)
    fine = (error <= _GAIN_ERROR) & (bound <= _CANCELLATION * np.abs(energy[:, None]))
    coarse: NDArray[np.bool_] = ~(fine.all(axis=0) | grid.exact)
    return coarse
