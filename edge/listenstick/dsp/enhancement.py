"""How each paper brings a fault out of a signal: what it keeps, and with what weight."""

import numpy as np

from listenstick.arrays import Floats
from listenstick.dsp.entropy import envelope_entropy
from listenstick.dsp.hankel import ssvd
from listenstick.dsp.indicators import kurtosis, standard_scores
from listenstick.dsp.modes import Decomposition

_MOST_PASSES = 3


def denoised(
    x: Floats, *, rows: int | None = None, rank: str | int = "cumulative", above: float = 0
) -> Floats:
    """What SSVD keeps, in float64 and without the mean, which would take a singular value.

    An exciter dwarfs every other gap between the singular values, so that it alone is kept. Where
    what is kept is slower than `above` cycles per sample, it is therefore dropped and SSVD is asked
    again. With `above` at zero this is paper A's step as published.
    """
    rest = x.astype(np.float64) - x.mean(dtype=np.float64)
    for _ in range(_MOST_PASSES):
        split = ssvd(rest, rows=rows, rank=rank)
        rest = split.rest
        if np.diff(split.kept).std() >= 2 * np.pi * above * split.kept.std():
            break
    return split.kept


def impulsive_modes(found: Decomposition, *, above: float = 0) -> list[int]:
    """Paper A's choice: the two modes of least envelope entropy, in the order of their centres.

    Modes centred below `above` cycles per sample are left out, but the highest mode never is.
    """
    allowed = np.flatnonzero(found.centres >= min(above, found.centres[-1])).tolist()
    return sorted(sorted(allowed, key=lambda n: envelope_entropy(found.modes[n]))[:2])


def correlation_kurtosis(components: Floats) -> Floats:
    """Each row's kurtosis times the size of its correlation with the sum of the rows."""
    whole = standard_scores(components.sum(axis=0))
    product: Floats = kurtosis(components) * np.abs(standard_scores(components) @ whole)
    return product / whole.size


def weighted_sum(components: Floats) -> Floats:
    """Paper B's reconstruction: every row, weighted by its correlation kurtosis over their mean."""
    weights = correlation_kurtosis(components)
    total: Floats = (weights / (weights.mean() or 1)) @ components
    return total
