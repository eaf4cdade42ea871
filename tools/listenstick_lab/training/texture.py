"""The classifier of the default recipe without geometry: a multi-class SVM."""

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from listenstick.arrays import Floats
from listenstick.diagnosis.recipes.texture import CLASSIFIED
from listenstick_lab.plan import Plan
from listenstick_lab.training.record import Fitted
from listenstick_lab.training.search import balanced_error, search_svm
from listenstick_lab.training.splits import INNER_FOLDS, Folds, Indices

SECONDS = 18.0
SHORTEST_FRAME_S = 0.5
FRAMES = 3  # in a window, so that their vote is no tie

_COLUMNS = list(range(len(CLASSIFIED)))
_C, _GAMMA = (1.0, 100.0), (0.01, 0.1)


def error(
    features: Floats, classes: Indices, folds: Folds, c: float = 10, gamma: float = 0.03
) -> float:
    svm = make_pipeline(StandardScaler(), SVC(C=c, gamma=gamma, class_weight="balanced"))
    return balanced_error(svm, features[:, _COLUMNS], classes, folds)


def fit(features: Floats, classes: Indices, folds: Folds, plan: Plan) -> Fitted:
    found = search_svm(
        lambda c, gamma: error(features, classes, folds, c, gamma),
        plan,
        c=_C,
        gamma=_GAMMA,
        smoothest=True,
        goal="the balanced error, in unseen recordings",
    )
    svm = SVC(C=found.chosen["c"], gamma=found.chosen["gamma"], class_weight="balanced")
    # The scores only pick each frame's vote. Calibrated on the two or three recordings of a small
    # class, they could overrule the SVM; on shuffled frames they follow it.
    shuffled = StratifiedKFold(INNER_FOLDS, shuffle=True, random_state=plan.seed)
    calibrated = CalibratedClassifierCV(svm, cv=shuffled, ensemble=False)
    classifier = make_pipeline(
        ColumnTransformer([("scaled", StandardScaler(), _COLUMNS)]), calibrated
    ).fit(features, classes)
    return Fitted(classifier, dict(found.chosen), [found])
