"""Training paper B: the FRFT's order, then the route, IDE's features and EigenClass's k."""

from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline

import listenstick_lab.papers.conversion  # noqa: F401
from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.recipes.paper_b import DRIFT_REACH_PER_S, FEATURES, ROUTES
from listenstick.dsp.narrowband import strongest_line
from listenstick_lab.papers.classifiers import EigenClass
from listenstick_lab.papers.ide import IDE
from listenstick_lab.plan import Plan
from listenstick_lab.training.record import Fitted, Searched
from listenstick_lab.training.search import balanced_error
from listenstick_lab.training.splits import Folds, Indices, balanced, thinned

SECONDS = 5.0
# A band of 1 Hz takes a frame of a second, and a Pi takes most of a window to decompose one.
SETTINGS: dict[str, Any] = {
    "frame": 16000,
    "shortest_window_s": 5.0,
    "most_frames": 5,
    "most_live_frames": 1,
}

_DRIFTS_PER_S = (-0.03, 0.03)
_SEARCH_S = 2.0  # resolves the drift of a 50 Hz line to a quarter of what the device searches
_NEIGHBOURS = (3, 1, 5, 9)  # the author's choice first, since the first of equals wins
_ROWS_PER_CLASS = 400  # the model holds them all


def search_settings(clips: list[Floats], plan: Plan) -> tuple[Settings, list[Searched]]:
    """The median drift of the clips' strongest lines, to the nearest that the device needs.

    The drift is the shaft's, so the clips need no decomposition to show it.
    """
    rate_hz = plan.settings.rate_hz
    low, high = plan.search.bounds("drift_per_s", _DRIFTS_PER_S)
    lines = [
        strongest_line(
            clip[: round(_SEARCH_S * rate_hz)], rate_hz=rate_hz, drifts_per_s=(low, high)
        )
        for clip in clips
    ]
    median = float(np.median([line.chirp_hz_per_s / line.hz for line in lines]))
    drift = min(max(round(median / DRIFT_REACH_PER_S) * DRIFT_REACH_PER_S, low), high)
    searched = Searched(
        optimiser="grid",
        goal="the envelope's noise floor over its strongest FRFT peak, in dB",
        chosen={"drift_per_s": drift},
        history=[-float(np.median([line.prominence_db for line in lines]))],
    )
    return replace(plan.settings, drift_per_s=drift), [searched]


def fit(features: Floats, classes: Indices, folds: Folds, plan: Plan) -> Fitted:
    folds = thinned(folds, classes, most=_ROWS_PER_CLASS)
    errors = {
        (route, k): balanced_error(pipeline(route, k), features, classes, folds)
        for route in ROUTES
        for k in _NEIGHBOURS
    }
    route, k = min(errors, key=errors.__getitem__)
    rows = balanced(classes, most=_ROWS_PER_CLASS)
    classifier = pipeline(route, k).fit(features[rows], classes[rows])
    kept = np.array(route_columns(route))[classifier["ide"].get_support()]
    chosen = {
        "route": route,
        "k": k,
        "features": [FEATURES[column] for column in kept],
        "errors": {each: round(min(errors[each, n] for n in _NEIGHBOURS), 4) for each in ROUTES},
    }
    return Fitted(classifier, chosen)


def route_columns(route: str) -> list[int]:
    return [column for column, name in enumerate(FEATURES) if name.startswith(route)]


def pipeline(route: str, k: int) -> Pipeline:
    columns = ColumnTransformer([(route, "passthrough", route_columns(route))])
    return make_pipeline(columns, IDE(), EigenClass(k))
