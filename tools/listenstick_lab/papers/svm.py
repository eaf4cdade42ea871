"""An SVM's C and g by a population search: AO-SVM, and its rivals by another optimiser's name."""

from functools import cache

import numpy as np
from sklearn import config_context
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from listenstick.arrays import Floats
from listenstick_lab.fitting import Folds, Indices
from listenstick_lab.optimisers import Optimum, Point, Range, minimise
from listenstick_lab.papers.sampling import balanced_error

BOUNDS = (0.01, 100.0)
POPULATION, ITERATIONS = 20, 50


def search_svm(
    features: Floats,
    classes: Indices,
    folds: Folds,
    *,
    method: str,
    seed: int,
    c: tuple[float, float] = BOUNDS,
    gamma: tuple[float, float] = BOUNDS,
    population: int = POPULATION,
    iterations: int = ITERATIONS,
) -> Optimum:
    """The (C, g) of least balanced error over the folds, for features scaled from 0 to 1."""
    scaled = minmax_scale(features.astype(np.float64))
    truth = np.concatenate([classes[test] for _, test in folds])

    @cache
    def error(c: float, gamma: float) -> float:
        answers = [
            SVC(C=c, gamma=gamma).fit(scaled[fit], classes[fit]).predict(scaled[test])
            for fit, test in folds
        ]
        return balanced_error(truth, np.concatenate(answers))

    def rounded(point: Point) -> Point:
        """To ten steps a decade. The error changes no faster, and most points then recur."""
        stepped = 10 ** (np.round(10 * np.log10(point)) / 10)
        return tuple(stepped.clip(*np.transpose([c, gamma])).tolist())

    with config_context(assume_finite=True, skip_parameter_validation=True):
        found = minimise(
            lambda point: error(*rounded(point)),
            [Range(*c), Range(*gamma)],
            method=method,
            seed=seed,
            population=population,
            iterations=iterations,
            enough=0,
        )
    return Optimum(rounded(found.point), found.value, found.history, error.cache_info().currsize)
