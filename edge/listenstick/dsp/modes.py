"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014), without the dual ascent."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from listenstick.arrays import Floats
from listenstick.dsp import kernel
from listenstick.errors import InputError

# Far beyond any use on both sides, and well inside what float32 can compute.
MIN_ALPHA, MAX_ALPHA = 1e-6, 1e12
MAX_ITER = 1_000_000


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
    gains, centres, iterations = kernel.iterate_vmd(scaled, k, alpha, max_iter, tol)
    order = np.argsort(centres, kind="stable")
    # Rounding can leave the centre of a constant just below zero.
    return gains[order], centres[order].clip(min=0).astype(scaled.dtype), iterations
