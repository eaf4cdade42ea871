"""Piecewise Chebyshev interpolation over the bins of a power spectrum, and sums weighted by it."""

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.typing import NDArray

from listenstick.arrays import Floats

NODES = 32  # in each segment
_FEWEST_SEGMENTS = 8  # which keeps a segment's interpolation matrix near the size of the result
_POINTS = chebpts1(NODES)
_TO_COEFFICIENTS = np.linalg.inv(chebvander(_POINTS, NODES - 1))
_LARGEST_KEPT = 4096  # 2 MB for all sizes up to it
_kept: dict[int, Floats] = {NODES: np.eye(NODES)}


class ChebyshevGrid:
    """Segments of 2**n bins that cover a spectrum, in no order, each with a row of `nodes`.

    A smooth function is known in every bin from its values at the nodes. Its sum over the bins,
    weighted by their power, is the sum of those values times `weights`.
    """

    def __init__(self, power: Floats, *, widest: float) -> None:
        size = 1 << int(np.log2(max(min(widest, power.size / _FEWEST_SEGMENTS), NODES)))
        self._bins, self._dtype = power.size, power.dtype
        self._power = np.zeros(power.size + -power.size % size)
        self._power[: power.size] = power
        self._starts = np.arange(0, power.size, size)
        self._sizes = np.full_like(self._starts, size)
        self._place_nodes()

    def error(self, values: Floats) -> Floats:
        """For each segment, the size of the last terms of the series through `values`."""
        last: Floats = np.abs(_TO_COEFFICIENTS[-2:] @ values.reshape(-1, NODES).T).sum(axis=0)
        return last.reshape(values.shape[:-1])

    def halve(self, chosen: NDArray[np.bool_], values: Floats) -> Floats:
        """Split the chosen segments, and return `values` (rows × segments × nodes) to match."""
        starts, half = self._starts[chosen], self._sizes[chosen] // 2
        split = values[:, chosen]
        halves = np.where(
            (half == NODES)[:, None], split @ _TO_EXACT_HALVES.T, split @ _TO_HALVES.T
        )
        self._starts = np.concatenate([self._starts[~chosen], starts, starts + half])
        self._sizes = np.concatenate([self._sizes[~chosen], half, half])
        self._place_nodes()
        return np.hstack([values[:, ~chosen], halves[..., :NODES], halves[..., NODES:]])

    def interpolate(self, values: Floats) -> Floats:
        """From rows × segments × nodes to rows × bins, in the spectrum's own precision."""
        rows = np.empty((len(values), self._power.size), self._dtype)
        for size in set(self._sizes.tolist()):
            these = self._sizes == size
            by_segment = rows.reshape(len(values), -1, size)
            by_segment[:, self._starts[these] // size] = values[:, these] @ _to_bins(size).T
        return rows[:, : self._bins]

    def _place_nodes(self) -> None:
        self.exact = self._sizes == NODES  # whose nodes are the bins themselves
        spread = (_POINTS + 1) / 2 * self._sizes[:, None] - 0.5
        self.nodes = self._starts[:, None] + np.where(self.exact[:, None], np.arange(NODES), spread)
        self.weights = np.empty(self.nodes.shape)
        for size in set(self._sizes.tolist()):
            these = self._sizes == size
            power = self._power.reshape(-1, size)[self._starts[these] // size]
            self.weights[these] = power @ _to_bins(size)


def _to_points(points: Floats) -> Floats:
    """The matrix from values at a segment's nodes to values at these points, from -1 to 1."""
    return chebvander(points, NODES - 1) @ _TO_COEFFICIENTS


def _to_bins(size: int) -> Floats:
    if (matrix := _kept.get(size)) is None:
        matrix = _to_points((2 * np.arange(size) + 1) / size - 1)
        if size <= _LARGEST_KEPT:
            _kept[size] = matrix
    return matrix


_TO_HALVES = _to_points(np.concatenate([_POINTS - 1, _POINTS + 1]) / 2)
_TO_EXACT_HALVES = _to_bins(2 * NODES)
