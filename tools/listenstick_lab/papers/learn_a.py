"""Training paper A: K and α by RWOA on envelope entropy, then C and g by the Aquila optimizer."""

from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.recipes.paper_a import kept
from listenstick_lab.fitting import Fitted, Folds, Indices
from listenstick_lab.papers import modes, svm
from listenstick_lab.papers.sampling import balanced, thinned
from listenstick_lab.plan import Plan
from listenstick_lab.record import Searched

SECONDS = 4.0
# The paper's frame. Half the usual rows of SSVD take a quarter of the time, which a Pi needs.
SETTINGS: dict[str, Any] = {
    "frame": 1000,
    "ssvd_rows": 128,
    "shortest_window_s": 2.0,
    "lowest_mode_hz": 100.0,
}

_ALPHA_STEPS = 15  # the envelope entropy changes by about 0.001 from one to the next
_SEARCH_ROWS = 150  # in a fold, as in the paper
_FINAL_ROWS_PER_CLASS = 400


def search_settings(clips: list[Floats], plan: Plan) -> tuple[Settings, list[Searched]]:
    settings, search = plan.settings, plan.search
    low, high = search.bounds("alpha", modes.ALPHA)
    middles = [clip[max(clip.size - settings.frame, 0) // 2 :][: settings.frame] for clip in clips]
    found = modes.search_modes(
        [kept(frame, settings) for frame in middles],
        seed=plan.seed,
        k=search.bounds("k", modes.K),
        alpha=(low, high),
        alpha_step=(high - low) / _ALPHA_STEPS,
        population=search.population or modes.POPULATION,
        iterations=search.iterations or modes.ITERATIONS,
    )
    k, alpha = round(found.point[0]), found.point[1]
    searched = Searched(
        optimiser="rwoa",
        goal="least envelope entropy of a mode",
        chosen={"k": k, "alpha": alpha},
        history=list(found.history),
    )
    return replace(settings, k=k, alpha=alpha), [searched]


def fit(features: Floats, classes: Indices, folds: Folds, plan: Plan) -> Fitted:
    search = plan.search
    found = svm.search_svm(
        features,
        classes,
        thinned(folds, classes, most=max(_SEARCH_ROWS // np.unique(classes).size, 10)),
        method="aquila",
        seed=plan.seed,
        c=search.bounds("c", svm.BOUNDS),
        gamma=search.bounds("gamma", svm.BOUNDS),
        population=search.population or svm.POPULATION,
        iterations=search.iterations or svm.ITERATIONS,
    )
    c, gamma = found.point
    rows = balanced(classes, most=_FINAL_ROWS_PER_CLASS)
    # Calibration only turns margins into scores that the model file can hold. It is done on the
    # rows that were fitted, and with equal weight for each class, so that it overrules few labels.
    everything = np.arange(rows.size)
    calibrated = CalibratedClassifierCV(
        SVC(C=c, gamma=gamma), cv=[(everything, everything)], ensemble=False
    )
    classifier = make_pipeline(MinMaxScaler(), calibrated).fit(
        features[rows],
        classes[rows],
        calibratedclassifiercv__sample_weight=_class_weights(classes[rows]),
    )
    chosen = {"c": c, "gamma": gamma}
    searched = Searched(
        optimiser="aquila",
        goal="cross-validated error, with classes weighted equally",
        chosen=chosen,
        history=list(found.history),
    )
    return Fitted(classifier, chosen, [searched])


def _class_weights(classes: Indices) -> Floats:
    counts = np.bincount(classes)[classes]
    weights: Floats = 1 / counts / np.mean(1 / counts)
    return weights
