"""How each paper puts a signal together again from its components, with the fault brought out."""

import numpy as np

from listenstick.arrays import Floats
from listenstick.dsp.entropy import envelope_entropy
from listenstick.dsp.indicators import kurtosis, standard_scores
from listenstick.dsp.modes import Decomposition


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
