"""Training paper A: K and α by RWOA on envelope entropy, then C and g by the Aquila optimizer.

RWOA minimises the least envelope entropy of a mode, averaged over a frame of a few training
recordings. Aquila minimises the error on left-out recordings, with the classes weighted equally and
the features scaled from 0 to 1.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.recipes.paper_a import kept
from listenstick.dsp import vmd
from listenstick.dsp.entropy import entropy
from listenstick.dsp.envelope import envelope
from listenstick_lab.optimisers import Optimum, Point, Range, minimise
from listenstick_lab.plan import Plan
from listenstick_lab.training.record import Fitted, Searched
from listenstick_lab.training.search import paper_svm
from listenstick_lab.training.splits import Folds, Indices, balanced, thinned

SECONDS = 4.0
# The paper's frame. Half the usual rows of SSVD take a quarter of the time, which a Pi needs.
SETTINGS: dict[str, Any] = {
    "frame": 1000,
    "ssvd_rows": 128,
    "k": 4,
    "alpha": 200.0,
    "shortest_window_s": 2.0,
    "lowest_mode_hz": 100.0,
}

_ALPHA_STEPS = 15  # the envelope entropy changes by about 0.001 from one to the next
_SEARCH_ROWS = 150  # in a fold, as in the paper
_FINAL_ROWS_PER_CLASS = 400
K, ALPHA = (3, 8), (500.0, 2000.0)
POPULATION, ITERATIONS = 20, 30


def modes_of(x: Floats, k: int, alpha: float) -> Floats:
    """In float32, which is twice as quick and moves an entropy by about a millionth."""
    return vmd(x.astype(np.float32), k=k, alpha=alpha).modes


def search_modes(
    frames: Sequence[Floats],
    *,
    seed: int,
    method: str = "rwoa",
    k: tuple[float, float] = K,
    alpha: tuple[float, float] = ALPHA,
    alpha_step: float = 1,
    population: int = POPULATION,
    iterations: int = ITERATIONS,
    decompose: Callable[[Floats, int, float], Floats] = modes_of,
) -> Optimum:
    """The best (K, α), by the mean over the frames. The defaults are paper A's."""

    def fitness(point: Point) -> float:
        each = (decompose(frame, round(point[0]), point[1]) for frame in frames)
        return float(np.mean([min(map(entropy, envelope(modes))) for modes in each]))

    return minimise(
        fitness,
        [Range(*k, step=1), Range(*alpha, step=alpha_step)],
        method=method,
        seed=seed,
        population=population,
        iterations=iterations,
    )


def search_settings(clips: list[Floats], plan: Plan) -> tuple[Settings, list[Searched]]:
    settings, search = plan.settings, plan.search
    low, high = search.bounds("alpha", ALPHA)
    middles = [clip[max(clip.size - settings.frame, 0) // 2 :][: settings.frame] for clip in clips]
    found = search_modes(
        [kept(frame, settings) for frame in middles],
        seed=plan.seed,
        k=search.bounds("k", K),
        alpha=(low, high),
        alpha_step=(high - low) / _ALPHA_STEPS,
        population=search.population or POPULATION,
        iterations=search.iterations or ITERATIONS,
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
    few = thinned(folds, classes, most=max(_SEARCH_ROWS // np.unique(classes).size, 10))
    found = paper_svm(features, classes, few, plan)
    c, gamma = found.chosen["c"], found.chosen["gamma"]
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
        calibratedclassifiercv__sample_weight=compute_sample_weight("balanced", classes[rows]),
    )
    return Fitted(classifier, dict(found.chosen), [found])
