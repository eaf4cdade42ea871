"""Paper B's EigenClass, and those of its rivals that scikit-learn lacks."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from listenstick.arrays import Floats

ZERO_STAND_IN = 1e-4  # EigenClass divides by the features
NEAREST, FARTHEST = 1e-12, 1e24  # distances are held between these, so that float32 can invert them
_BATCH = 128


class _Nearest(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps each class's rows, and gives a query the nearest class; the first, if two tie."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        self.members_ = [rows[labels == label] for label in self.classes_]
        return self

    def distances(self, X: ArrayLike) -> Floats:
        """Queries × classes."""
        check_is_fitted(self)
        queries = validate_data(self, X, dtype=np.float64, reset=False)
        return np.vstack(
            [
                np.column_stack([self._distance(queries[batch], rows) for rows in self.members_])
                for batch in gen_batches(len(queries), _BATCH)
            ]
        )

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        nearest = self.distances(X).argmin(axis=1)
        labels: NDArray[Any] = self.classes_[nearest]
        return labels

    def _distance(self, queries: Floats, members: Floats) -> Floats:
        raise NotImplementedError


class EigenClass(_Nearest):
    """Erkan's classifier. A class is as far as the mean of its k nearest rows, or of all it has.

    The generalised eigenvalues of diag(row) against diag(query) are row / query, and the distance
    is the sum of |1 - eigenvalue|. So it needs no scaling, and features must not be centred.
    """

    def __init__(self, k: int = 3) -> None:
        self.k = k

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if not isinstance(self.k, Integral) or self.k < 1:
            raise ValueError(f"k is {self.k!r}; give a whole number from 1")
        super().fit(X, y)
        self.members_ = [_without_zeros(rows) for rows in self.members_]
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the inverse distances: a ranking, not a calibrated chance."""
        nearness = 1 / self.distances(X)
        shares: Floats = nearness / nearness.sum(axis=1, keepdims=True)
        return shares

    def _distance(self, queries: Floats, members: Floats) -> Floats:
        queries = _without_zeros(queries)[:, None]
        each = np.abs((queries - members) / queries).sum(axis=2)
        nearest: Floats = np.sort(each, axis=1)[:, : self.k].mean(axis=1)
        return nearest.clip(NEAREST, FARTHEST)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on centred features, which the checks use
        return tags


class VariableDistances(_Nearest):
    """Standardized variable distances (Elen and Avuçlu), with the Euclidean metric.

    The distance to a class's mean, times the sum of the features' standard scores in that class.
    """

    def _distance(self, queries: Floats, members: Floats) -> Floats:
        offsets = np.abs(queries - members.mean(axis=0))
        deviations = members.std(axis=0, ddof=min(len(members) - 1, 1)) + np.finfo(float).eps
        distance: Floats = np.linalg.norm(offsets, axis=1) * (offsets / deviations).sum(axis=1)
        return distance


class PNN(_Nearest):
    """A probabilistic neural network: the class whose Gaussians of width sigma add up highest."""

    def __init__(self, sigma: float = 0.5) -> None:
        self.sigma = sigma

    def _distance(self, queries: Floats, members: Floats) -> Floats:
        exponents = -cdist(queries, members, "sqeuclidean") / (2 * self.sigma**2)
        distance: Floats = -logsumexp(exponents, axis=1)
        return distance


def _without_zeros(rows: Floats) -> Floats:
    return np.where(rows == 0, ZERO_STAND_IN, rows)
