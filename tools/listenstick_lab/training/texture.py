"""The classifier of the default recipe without geometry: a multi-class SVM."""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from listenstick.arrays import Floats
from listenstick_lab.fitting import Fitted, Folds, Indices
from listenstick_lab.plan import Plan
from listenstick_lab.training.splits import INNER_FOLDS
from listenstick_lab.training.svm import smoothest_svm

SECONDS = 18.0
SHORTEST_FRAME_S = 0.5
FRAMES = 3  # in a window, so that their vote is no tie

_C, _GAMMA = (1.0, 100.0), (0.01, 0.1)


def error(
    features: Floats, classes: Indices, folds: Folds, c: float = 10, gamma: float = 0.03
) -> float:
    """The share of a class's frames that are misjudged when unseen, averaged over the classes."""
    wrong = np.zeros(classes.size)
    for fit_on, test_on in folds:
        svm = make_pipeline(StandardScaler(), SVC(C=c, gamma=gamma, class_weight="balanced"))
        svm.fit(features[fit_on], classes[fit_on])
        wrong[test_on] = svm.predict(features[test_on]) != classes[test_on]
    return float(np.mean(np.bincount(classes, wrong) / np.bincount(classes)))


def fit(features: Floats, classes: Indices, folds: Folds, plan: Plan) -> Fitted:
    found = smoothest_svm(
        lambda c, gamma: error(features, classes, folds, c, gamma),
        plan,
        c=_C,
        gamma=_GAMMA,
        goal="the balanced error, in unseen recordings",
    )
    svm = SVC(C=found.chosen["c"], gamma=found.chosen["gamma"], class_weight="balanced")
    # The scores only pick each frame's vote. Calibrated on the two or three recordings of a small
    # class, they could overrule the SVM; on shuffled frames they follow it.
    shuffled = StratifiedKFold(INNER_FOLDS, shuffle=True, random_state=plan.seed)
    calibrated = CalibratedClassifierCV(svm, cv=shuffled, ensemble=False)
    classifier = make_pipeline(StandardScaler(), calibrated).fit(features, classes)
    return Fitted(classifier, dict(found.chosen), [found])
