"""Equal numbers of each class, as both papers have, from recordings that seldom do."""

import numpy as np

from listenstick_lab.fitting import Folds, Indices


def balanced(classes: Indices, *, most: int) -> Indices:
    """Up to `most` rows of each class, spread evenly over its rows and so over its recordings."""
    members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
    picks = [m[np.linspace(0, m.size - 1, min(m.size, most)).astype(np.intp)] for m in members]
    return np.sort(np.concatenate(picks))


def thinned(folds: Folds, classes: Indices, *, most: int) -> Folds:
    """The folds with up to `most` rows of each class on either side."""
    return [
        (fit[balanced(classes[fit], most=most)], test[balanced(classes[test], most=most)])
        for fit, test in folds
        if test.size
    ]


def balanced_error(truth: Indices, answers: Indices) -> float:
    """The mean over the classes of the share that is wrong."""
    return float(np.mean([np.mean(answers[truth == each] != each) for each in np.unique(truth)]))
