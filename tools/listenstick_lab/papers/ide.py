"""Improved distance evaluation (Lei et al., 2008): keep the features that part the classes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from listenstick.arrays import Flags, Floats

_FLOOR = 1e-12  # of a feature's range, for every denominator


class IDE(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Selects the features whose `scores_` reach `threshold`. The best scores 1, a constant 0.

    A score is the distance between the classes over that within them, reduced where either varies
    much from class to class.
    """

    def __init__(self, threshold: float = 0.6) -> None:
        self.threshold = threshold

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold is {self.threshold}; give a number from 0 to 1")
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        classes, counts = np.unique(labels, return_counts=True)
        if classes.size < 2 or counts.max() < 2:
            raise ValueError("IDE needs more than one class, and two samples of one of them")
        self.scores_ = np.zeros(rows.shape[1])
        varies = np.ptp(rows, axis=0) > 0
        if varies.any():
            scaled = rows[:, varies] / np.ptp(rows[:, varies], axis=0)
            self.scores_[varies] = _scores([scaled[labels == label] for label in classes])
        return self

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.scores_ >= min(self.threshold, self.scores_.max())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _scores(classes: list[Floats]) -> Floats:
    # A class of one sample has a mean, but no spread.
    within = np.array([_mean_difference(rows) for rows in classes if len(rows) > 1])
    means = np.array([rows.mean(axis=0) for rows in classes])
    one, other = np.triu_indices(len(means), 1)
    between = np.abs(means[one] - means[other])
    penalty = _unevenness(within) + _unevenness(between)
    scores: Floats = between.mean(axis=0) / np.maximum(within.mean(axis=0), _FLOOR) / penalty
    scores /= scores.max() or 1
    return scores


def _mean_difference(rows: Floats) -> Floats:
    """Over all pairs. A gap between sorted neighbours counts for each pair that it parts."""
    below = np.arange(1, len(rows))
    parted = below * below[::-1] / (len(rows) * (len(rows) - 1) / 2)
    mean: Floats = parted @ np.diff(np.sort(rows, axis=0), axis=0)
    return mean


def _unevenness(distances: Floats) -> Floats:
    floored = np.maximum(distances, _FLOOR)
    ratios: Floats = floored.max(axis=0) / floored.min(axis=0)
    ratios /= ratios.max()
    return ratios
