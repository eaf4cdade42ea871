"""The only module that hands arrays to C. Every size it passes is read from the array itself."""

import math
from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from listenstick._kernel import ffi, lib
from listenstick.arrays import Floats
from listenstick.errors import InputError

if TYPE_CHECKING:
    from listenstick._kernel import _Buffer

Positions: TypeAlias = NDArray[np.int32]

MAX_MODES = lib.LS_MAX_MODES
MAX_ROWS = lib.LS_MAX_ROWS
MAX_SAMPLES = lib.LS_MAX_SAMPLES
_CACHE_LINE_BYTES = 64
_C_TYPES = {
    np.float32: ffi.typeof("float[]"),
    np.float64: ffi.typeof("double[]"),
    np.int32: ffi.typeof("int32_t[]"),
}


def instruction_set() -> str:
    """The loops that this processor runs: avx512, avx2, sse2, neon or scalar."""
    return ffi.string(lib.ls_instruction_set()).decode()


def whole_number(name: str, value: object, highest: int) -> int:
    """Check a count, which runs from 1."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= highest:
        raise InputError(f"{name} is {value!r}; give a whole number from 1 to {highest}")
    return int(value)


def normalise(name: str, values: ArrayLike) -> tuple[Floats, int]:
    """Check a series and return (scaled, exponent), where it equals scaled * 2**exponent.

    The scaled copy peaks between 0.5 and 1, so that its squares neither overflow nor vanish, and
    a power of two rounds nothing. float32 stays float32; any other real type becomes float64.
    """
    array = np.asarray(values)
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} holds {array.dtype} values; give real numbers")
    if array.ndim != 1 or not array.size:
        raise InputError(f"{name} has shape {array.shape}; give one channel that is not empty")
    array = array.astype(np.float32 if array.dtype.type is np.float32 else np.float64, copy=False)
    peak = max(array.max(), -array.min())
    if not math.isfinite(peak):
        raise InputError(f"{name} holds NaN or infinity; remove or replace those values")
    exponent = math.frexp(peak)[1]
    return rescale(array, -exponent), exponent


def rescale(array: Floats, exponent: int, *, out: Floats | None = None) -> Floats:
    """Multiply by 2**exponent."""
    if abs(exponent) < 126:  # the factor fits a float32, and a product is much quicker than ldexp
        return np.multiply(array, 2.0**exponent, out=out)
    return np.ldexp(array, exponent, out=out)


def iterate_vmd(
    power: Floats, k: int, alpha: float, max_iter: int, tol: float
) -> tuple[Floats, Floats, int]:
    """Gains, centres and the number of iterations, with the modes in their starting order."""
    bins = power.size + -power.size % lib.LS_BIN_MULTIPLE
    table = _aligned((k + 2) * bins, power.dtype).reshape(k + 2, bins)
    padded, remainder, gains, centres = table[0], table[1], table[2:], np.empty(k)
    padded[: power.size], padded[power.size :] = power, 0
    run = lib.ls_vmd_f32 if power.dtype == np.float32 else lib.ls_vmd_f64
    outputs = _c(gains), _c(remainder), _c(centres)
    iterations = run(_c(padded), bins, 0.5 / power.size, k, alpha, max_iter, tol, *outputs)
    _check(iterations)
    return gains[:, : power.size], centres, iterations


def continue_vmd(
    weights: Floats, frequency: Floats, gains: Floats, centres: Floats, max_iter: int, tol: float
) -> tuple[Floats, Floats, int, bool]:
    """New gains and centres, the number of iterations, and whether they have converged.

    All is float64, and frequencies are multiplied by sqrt(alpha). Each row of `gains` has the
    shape of `weights`, and the last is the remainder that the modes leave.
    """
    table = _aligned(gains.size + 2 * weights.size, np.float64).reshape(-1, *weights.shape)
    table[0], table[1], table[2:] = weights, frequency, gains
    modes, centres, change = table[2:-1], centres.reshape(len(table) - 3).copy(), np.empty(1)
    outputs = _c(modes), _c(table[-1]), _c(centres), _c(change)
    iterations = lib.ls_vmd_nodes(
        _c(table[0]), _c(table[1]), weights.size, len(modes), max_iter, tol, *outputs
    )
    _check(iterations)
    return table[2:], centres, iterations, bool(change[0] < tol)


def hankel_gram(x: Floats, rows: int) -> Floats:
    """H @ H.T in float64, for the Hankel matrix H[i, j] = x[i + j]."""
    gram = np.empty((rows, rows))
    _check(lib.ls_hankel_gram(_c(x.astype(np.float64, copy=False)), x.size, rows, _c(gram)))
    return gram


def hankel_project(x: Floats, basis: Floats) -> Floats:
    """The means of the anti-diagonals of basis @ basis.T @ H."""
    rows = len(basis)
    projector = (basis @ basis.T).astype(x.dtype, copy=False)
    taps, kept = np.empty(2 * rows - 1, x.dtype), np.empty_like(x)
    run = lib.ls_hankel_project_f32 if x.dtype == np.float32 else lib.ls_hankel_project_f64
    _check(run(_c(x), x.size, rows, _c(projector), _c(taps), _c(kept)))
    return kept


def extrema(x: Floats) -> Positions:
    """Where float64 `x` turns: maxima and minima by turns. A plateau counts once, at its middle."""
    at = np.empty(x.size, np.int32)
    count = lib.ls_extrema(_c(x), x.size, _c(at))
    _check(count)
    return at[:count]


def pchip(x: Floats, at: Positions) -> Floats:
    """The shape-preserving cubic through float64 x[at], at every position of `x`."""
    at, curve = np.ascontiguousarray(at), np.empty(x.size)
    _check(lib.ls_pchip(_c(x), x.size, _c(at), at.size, _c(curve)))
    return curve


def spline_fit(x: Floats, knots: Positions) -> Floats:
    """The periodic spline of degree 25 on these knots that is nearest to float64 `x`."""
    scratch = _aligned(lib.ls_spline_scratch(x.size, knots.size), np.float64)
    fit = np.empty(x.size)
    _check(lib.ls_spline_fit(_c(x), x.size, _c(knots), knots.size, _c(scratch), _c(fit)))
    return fit


def correlate(x: Floats, taps: Floats) -> Floats:
    """As numpy.correlate, in float32."""
    out = np.empty(max(x.size - taps.size + 1, 0), np.float32)
    _check(lib.ls_correlate(_single(x), x.size, _single(taps), taps.size, _c(out)))
    return out


def resampled(x: Floats, drifts: Floats, *, taper: Floats, size: int) -> Floats:
    """Rows × drifts × `size`: `x` read evenly in shaft angle, tapered, and padded with zeros."""
    out = np.zeros((*x.shape[:-1], *drifts.shape, size), np.float32)
    rows, n = math.prod(x.shape[:-1]), x.shape[-1]
    inputs = _single(x), rows, n, _single(taper.reshape(n)), _single(drifts), drifts.size
    _check(lib.ls_resample(*inputs, size, _c(out)))
    return out


def _single(array: Floats) -> "_Buffer":
    return _c(np.ascontiguousarray(array, np.float32))


def _aligned(size: int, dtype: DTypeLike) -> Floats:
    """Not cleared. NumPy aligns to 16 bytes, which would split wide vectors across cache lines."""
    spare: Floats = np.empty(size + _CACHE_LINE_BYTES, dtype)
    start = -spare.ctypes.data % _CACHE_LINE_BYTES // spare.itemsize
    return spare[start : start + size]


def _c(array: Floats | Positions) -> "_Buffer":
    """cffi refuses an array with gaps, and one whose type is not the parameter's."""
    return ffi.from_buffer(_C_TYPES[array.dtype.type], array)


def _check(status: int) -> None:
    if status == lib.LS_REFUSED:
        raise ValueError("the kernel refused a size or setting outside its range")
