"""SSVD: splitting a signal by the singular values of its Hankel matrix.

H is never formed. C builds H H' in float64 from one correlation and a recurrence along its
diagonals, LAPACK solves that small eigenproblem, and C applies the truncation as a filter of 2 *
rows - 1 taps. Time grows as N * rows + rows**3. Squaring costs range: singular values under
sqrt(rows * eps) of the largest are returned as zero.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from listenstick.arrays import Floats, Ints
from listenstick.dsp import fourier, kernel
from listenstick.errors import InputError

# The eigenproblem grows with the cube of the rows.
DEFAULT_ROWS = 256
# Gavish and Donoho's threshold for a square matrix in white noise of unknown level.
NOISE_MEDIANS = 2.858


@dataclass(frozen=True, eq=False)
class Split:
    """A signal as its leading singular terms and the rest. The two add up to the signal."""

    kept: Floats
    rest: Floats
    rank: int
    singular_values: Floats  # all of them, largest first, in float64


def _excess_gaps(values: Floats) -> Floats:
    """By how much each gap between neighbouring singular values exceeds the mean gap."""
    gaps = -np.diff(values)
    excess: Floats = gaps - gaps.mean()
    return excess


def _literal(values: Floats) -> int:
    """Cut at the widest gap."""
    return int(_excess_gaps(values).argmax()) + 1


def _first_rise(values: Floats) -> int:
    """Cut at the last gap that is as wide as the mean."""
    return int(np.flatnonzero(_excess_gaps(values) >= 0).max(initial=0)) + 1


def _cumulative(values: Floats) -> int:
    """Cut where the values lie farthest below the straight line from the first to the last."""
    return int(_excess_gaps(values).cumsum().argmax()) + 1


def _record(values: Floats) -> int:
    """Cut at the gap in the upper half that is the greatest multiple of every later one."""
    gaps = -np.diff(values) / values[0]
    widest_later = np.append(np.maximum.accumulate(gaps[::-1])[::-1][1:], [0])
    ratios = gaps / np.maximum(widest_later, np.finfo(float).eps)
    return int(ratios[: values.size // 2].argmax()) + 1


def _median(values: Floats) -> int:
    """Keep the values that stand clear of the noise."""
    return max(1, int(np.count_nonzero(values > NOISE_MEDIANS * np.median(values))))


RANK_RULES: dict[str, Callable[[Floats], int]] = {
    "cumulative": _cumulative,
    "first-rise": _first_rise,
    "literal": _literal,
    "median": _median,
    "record": _record,
}


def _eigen(gram: Floats) -> tuple[Floats, Callable[[int], Floats]]:
    """The eigenvalues, ascending, and a function that gives the last so many eigenvectors.

    For a large matrix the steps of numpy.linalg.eigh are taken one by one, because the last,
    which turns the tridiagonal form's vectors into the matrix's, is needed only for those kept.
    """
    rows = len(gram)
    if rows <= 100:  # the device's size, where that is not worth SciPy's 7 MB of memory
        small = np.linalg.eigh(gram)
        return small.eigenvalues, lambda count: small.eigenvectors[:, rows - count :]

    from scipy.linalg import eigh_tridiagonal, lapack

    reflectors, diagonal, beside, tau, _ = lapack.dsytrd(
        gram.T, lower=True, lwork=8 * rows, overwrite_a=True
    )
    values, vectors = eigh_tridiagonal(diagonal, beside, check_finite=False)

    def leading(count: int) -> Floats:
        basis: Floats = vectors[:, -count:].copy(order="F")
        basis[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], tau, basis[1:], 32 * rows)[0]
        return basis

    return values, leading


def ssvd(x: ArrayLike, *, rows: int | None = None, rank: str | int = "cumulative") -> Split:
    """Keep the leading singular terms of the Hankel matrix H[i, j] = x[i + j] of one channel.

    rows defaults to half the samples, up to 256. rank is the number of terms (a steady tone takes
    two) or the name of one of RANK_RULES. Time and memory are linear in the samples. float32 stays
    float32; any other real type becomes float64.
    """
    scaled, exponent = kernel.normalise("x", x)
    values, basis = _leading(scaled, rows, rank)
    kept = kernel.hankel_project(scaled, basis)
    scaled -= kept
    return Split(
        kept=kernel.rescale(kept, exponent, out=kept),
        rest=kernel.rescale(scaled, exponent, out=scaled),
        rank=basis.shape[1],
        singular_values=kernel.rescale(values, exponent),
    )


def rest_gains(x: Floats, *, rows: int, rank: str | int, size: int) -> Floats:
    """What `ssvd` leaves of each frequency, in the bins of a real transform of `size` points.

    Away from the ends it is a filter, so a caller that has the spectrum is spared a second one.
    """
    _, basis = _leading(kernel.normalise("x", x)[0], rows, rank)
    taps = np.bincount(_lags(len(basis)), (basis @ basis.T).ravel()) / len(basis)
    return 1 - fourier.rfft(taps.astype(np.float32), size).real


@lru_cache(maxsize=2)
def _lags(rows: int) -> Ints:
    """How far each entry of a square matrix lies from its diagonal."""
    lags: Ints = np.abs(np.arange(rows) - np.arange(rows)[:, None]).ravel()
    return lags


def _leading(scaled: Floats, rows: int | None, rank: str | int) -> tuple[Floats, Floats]:
    """All singular values, and the left vectors of those that are kept."""
    if rows is None:
        rows = min(max(scaled.size // 2, 1), DEFAULT_ROWS)
    rows = kernel.whole_number("rows", rows, min(scaled.size, kernel.MAX_ROWS))
    rows = min(rows, scaled.size - rows + 1)  # the transposed matrix gives the same result
    if not isinstance(rank, str):
        rank = kernel.whole_number("rank", rank, rows)
    elif rank not in RANK_RULES:
        raise InputError(f"rank is {rank!r}; give a number or one of {', '.join(RANK_RULES)}")

    energies, leading_vectors = _eigen(kernel.hankel_gram(scaled, rows))
    # Below this an eigenvalue is rounding error, which the rules would read as structure.
    energies[energies < energies[-1] * rows * np.finfo(float).eps] = 0
    values = np.sqrt(energies[::-1])
    if isinstance(rank, str):
        rank = RANK_RULES[rank](values) if rows > 1 and values[0] > 0 else 1
    return values, leading_vectors(rank)
