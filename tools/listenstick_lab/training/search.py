"""The searches for the SVM's C and g, and for the settings that the features depend on."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn import config_context
from sklearn.metrics import recall_score
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from listenstick.arrays import Floats
from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.measure.windows import window_seconds
from listenstick.diagnosis.metadata import Settings
from listenstick.sources.manifest import Row
from listenstick_lab.datasets.recordings import row_bearing, row_windows
from listenstick_lab.optimisers import Point, Range, minimise
from listenstick_lab.plan import Plan
from listenstick_lab.training.record import Searched
from listenstick_lab.training.splits import Folds, Indices, spread
from listenstick_lab.training.work import Work

PAPER_BOUNDS = (0.01, 100.0)  # of C and of g

# Aquila steps by about one unit and favours the origin. So where the smoothest model is wanted, a
# decade is this many units, and the origin is the smoothest model allowed.
_UNITS = 20
_STEP = 4  # a factor of 1.6: finer steps change no label
_TIE = 0.02  # of the loss: what a rougher model must gain for each decade of C or g

_K, _ALPHA, _DRIFT_PER_S = (4, 8), (200.0, 3200.0), (-0.03, 0.03)
_DRIFT_STEP = 0.002  # the device refines it for each window
# A loss from n recordings is uncertain by about this over the root of n. Each step of K, and each
# octave of α, away from the usual values must gain more.
_UNCERTAINTY = 0.25


def search_svm(
    loss: Callable[[float, float], float],
    plan: Plan,
    *,
    goal: str,
    c: tuple[float, float] = PAPER_BOUNDS,
    gamma: tuple[float, float] = PAPER_BOUNDS,
    method: str = "aquila",
    smoothest: bool = False,
) -> Searched:
    """The C and g with the least `loss`, within the plan's bounds or else within those given.

    The papers search both on linear axes. With `smoothest` the axes are logarithmic, the search is
    short, and ties go to the smoother model.
    """
    bounds = [plan.search.bounds("c", c), plan.search.bounds("gamma", gamma)]
    lows, highs = np.transpose(bounds)
    spans = _STEP * np.ceil(_UNITS * np.log10(highs / lows) / _STEP)
    loss = cache(loss)

    def values(point: Point) -> list[float]:
        if smoothest:
            return [
                float(f"{min(low * 10 ** (at / _UNITS), high):.3g}") if low < high else low
                for (low, high), at in zip(bounds, point, strict=True)
            ]
        # To ten steps a decade. The error changes no faster, and most points then recur.
        return list(map(float, (10 ** (np.round(10 * np.log10(point)) / 10)).clip(lows, highs)))

    def fitness(point: Point) -> float:
        error = loss(*values(point))
        # The floor breaks ties between models that make no error at all.
        return (error + 0.01) * (1 + _TIE * sum(point) / _UNITS) if smoothest else error

    if not spans.any():
        fixed = {"c": bounds[0][0], "gamma": bounds[1][0]}
        return Searched(optimiser="fixed", goal=goal, chosen=fixed, history=[])
    found = minimise(
        fitness,
        [Range(0, s, step=_STEP) for s in spans] if smoothest else [Range(*b) for b in bounds],
        method=method,
        seed=plan.seed,
        population=plan.search.population or (8 if smoothest else 20),
        iterations=plan.search.iterations or (6 if smoothest else 50),
        enough=0,
    )
    chosen = dict(zip(("c", "gamma"), values(found.point), strict=True))
    history = [round(float(value), 4) for value in found.history]
    return Searched(optimiser=method, goal=goal, chosen=chosen, history=history)


def paper_svm(
    features: Floats, classes: Indices, folds: Folds, plan: Plan, *, method: str = "aquila"
) -> Searched:
    """AO-SVM, or a rival by another optimiser's name, for features scaled from 0 to 1."""
    scaled = minmax_scale(features.astype(np.float64))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return search_svm(
            lambda c, gamma: balanced_error(SVC(C=c, gamma=gamma), scaled, classes, folds),
            plan,
            goal="cross-validated error, with classes weighted equally",
            method=method,
        )


def balanced_error(model: Any, features: Floats, classes: Indices, folds: Folds) -> float:
    """The share of a class's rows that are misjudged when unseen, averaged over the classes."""
    truth = np.concatenate([classes[test] for _, test in folds])
    answers = [
        model.fit(features[fit], classes[fit]).predict(features[test]) for fit, test in folds
    ]
    right = recall_score(truth, np.concatenate(answers), labels=np.unique(truth), average="macro")
    return round(1 - float(right), 12)  # so that equal errors tie


def search_settings(
    loss: Callable[[Settings], float], rows: Sequence[Row], plan: Plan, work: Work, *, goal: str
) -> tuple[Settings, list[Searched]]:
    """The drift that these recordings show; then the K and α with the least `loss`."""
    drift = _search_drift(rows, plan, work)
    usual = replace(plan.settings, drift_per_s=drift.chosen["drift_per_s"])
    (fewest, most), (low, high) = plan.search.bounds("k", _K), plan.search.bounds("alpha", _ALPHA)
    ranges = [Range(fewest, most, step=1), Range(0, math.ceil(math.log2(high / low)), step=1)]
    wanted = (usual.k, math.log2(usual.alpha / low))
    home = tuple(r.snapped(min(max(x, r.low), r.high)) for r, x in zip(ranges, wanted, strict=True))

    def settings(point: Point) -> Settings:
        return replace(usual, k=round(point[0]), alpha=float(min(low * 2 ** point[1], high)))

    @cache
    def fitness(point: Point) -> float:
        steps = float(np.abs(np.subtract(point, home)).sum())
        cost = steps * _UNCERTAINTY / math.sqrt(plan.search.recordings)
        if steps and cost >= fitness(home):  # it would lose even with no loss, so spare the work
            return fitness(home) + cost
        return loss(settings(point)) + cost

    best, optimiser, history = home, "fixed", []
    if any(r.low < r.high for r in ranges):
        found = minimise(
            fitness,
            ranges,
            method="rwoa",
            seed=plan.seed,
            population=plan.search.population or 6,
            iterations=plan.search.iterations or 4,
        )
        best, optimiser = min(home, found.point, key=fitness), "rwoa"
        history = [round(min(value, fitness(home)), 4) for value in found.history]
    chosen = settings(best)
    values = {"k": chosen.k, "alpha": chosen.alpha}
    return chosen, [drift, Searched(optimiser=optimiser, goal=goal, chosen=values, history=history)]


def _search_drift(rows: Sequence[Row], plan: Plan, work: Work) -> Searched:
    low, high = plan.search.bounds("drift_per_s", _DRIFT_PER_S)
    drift = low
    if low < high:
        calls = [
            (rows[at], plan.settings) for at in spread(rows, plan.search.recordings, plan.seed)
        ]
        median = np.median(work.each(_drift, calls, doing="Searching the FRFT order"))
        drift = min(max(round(round(median / _DRIFT_STEP) * _DRIFT_STEP, 6), low), high)
    return Searched(
        optimiser="grid" if low < high else "fixed",
        goal="the blur of the envelope's lines; the median over the recordings is kept",
        chosen={"drift_per_s": drift},
        history=[],
    )


def _drift(row: Row, settings: Settings) -> float:
    """The drift at which the FRFT focuses this recording's first window best."""
    bearing = row_bearing(row)
    window = next(row_windows(row, window_seconds([bearing], settings)))
    heard = measure(window.samples, window.rate_hz, Setup([bearing], settings))
    return 0.0 if heard.unfit(votes=False) else heard.spectra.drift / heard.seconds
