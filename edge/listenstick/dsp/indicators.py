"""Paper B's eighteen features. Its table is not available; this is the customary list."""

import numpy as np

from listenstick.arrays import Floats
from listenstick.dsp.entropy import fuzzy_entropy, permutation_entropy, sample_entropy

INDICATORS = (
    "maximum",
    "minimum",
    "mean",
    "peak_to_peak",
    "mean_magnitude",
    "variance",
    "deviation",
    "rms",
    "root_amplitude",
    "skewness",
    "kurtosis",
    "shape_factor",
    "crest_factor",
    "impulse_factor",
    "clearance_factor",
    "sample_entropy",
    "permutation_entropy",
    "fuzzy_entropy",
)
# Sample and fuzzy entropy compare all pairs, so they see only this much, from the middle.
PAIRED_SAMPLES = 1024


def standard_scores(x: Floats) -> Floats:
    """Each row less its mean, over its deviation. A constant row gives zeros."""
    centred = x - x.mean(axis=-1, keepdims=True)
    varies = np.ptp(x, axis=-1, keepdims=True) > 0
    scores: Floats = centred / np.where(varies, centred.std(axis=-1, keepdims=True), np.inf)
    return scores


def kurtosis(x: Floats) -> Floats:
    """Of each row: 3 for Gaussian noise, more for impacts, and 0 for a constant."""
    fourth: Floats = np.square(np.square(standard_scores(x))).mean(axis=-1)
    return fourth


def indicators(x: Floats) -> Floats:
    """The INDICATORS of four samples or more. Ratios that silence leaves undefined are 0."""
    x = x.astype(np.float64)
    magnitude = np.abs(x)
    peak, mean_magnitude = magnitude.max(), magnitude.mean()
    rms, root = np.sqrt(np.mean(x * x)), np.sqrt(magnitude).mean() ** 2
    scores = standard_scores(x)
    ratios = (rms, mean_magnitude), (peak, rms), (peak, mean_magnitude), (peak, root)
    middle = x[max(x.size - PAIRED_SAMPLES, 0) // 2 :][:PAIRED_SAMPLES]
    return np.array(
        [
            *(x.max(), x.min(), x.mean(), np.ptp(x), mean_magnitude, x.var(), x.std(), rms, root),
            *(np.mean(scores * scores * scores), kurtosis(x)),
            *(above / below if below else 0 for above, below in ratios),
            *(sample_entropy(middle), permutation_entropy(x), fuzzy_entropy(middle)),
        ]
    )
