"""Paper B's experiments: the NU1004's line, the choice of components, IDE and the classifiers.

The classifiers train on 320 segments and are tested on 80, in 10 splits. The segments are
twentieths of five denoised seconds of each state.
"""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from listenstick.arrays import Floats
from listenstick.diagnosis.recipes.paper_b import ROUTES
from listenstick.dsp import tvfemd
from listenstick.dsp.enhancement import correlation_kurtosis, weighted_sum
from listenstick.dsp.envelope import analytic, envelope
from listenstick.dsp.frft import frft
from listenstick.dsp.indicators import INDICATORS, indicators, kurtosis
from listenstick.dsp.narrowband import strongest_line
from listenstick.machine.bearing import orders_from_geometry
from listenstick.sources.simulator import Scene, render
from listenstick_lab.experiments.reproduction import (
    CLEAR_DB,
    Reproduction,
    envelope_spectrum,
    illustrated,
)
from listenstick_lab.experiments.study import STATES, ResultTable, Study
from listenstick_lab.papers.classifiers import PNN, EigenClass, VariableDistances
from listenstick_lab.papers.ide import IDE
from listenstick_lab.parallel import each
from listenstick_lab.plan import Plan
from listenstick_lab.training.search import paper_svm
from listenstick_lab.training.splits import Indices

RATE_HZ = 16_000  # the most that the paper's array gives
# The paper's table is not available. Twelve rollers of this size give its 64.48 Hz.
NU1004 = Scene(
    780, orders_from_geometry(12, 5.2, 30), {"outer": -3.0}, sounds={"shaft": -8.0}, direct_db=6
)
OUTER_HZ = NU1004.orders.bpfo * NU1004.rpm / 60

CLASSIFIERS = ("EigenClass", "PSO-SVM", "BP", "PNN", "Variable distances")
_SEGMENTS = 20  # in each second
_CHOICES = ("IDE's four", "Four at random")
_SENSITIVE = 0.7  # of the largest correlation kurtosis


def nu1004_sound(build: int, *, clicks_db: float | None = None) -> Floats:
    """A second of an outer-race fault, heard through the air, with or without random blows."""
    sounds = NU1004.sounds | ({} if clicks_db is None else {"impacts": clicks_db})
    return render(replace(NU1004, build=build, slip=0, sounds=sounds), seconds=1, rate_hz=RATE_HZ)


def _decomposed(build: int) -> Floats:
    return tvfemd(nu1004_sound(build))


def _decomposed_with_clicks(build: int) -> Floats:
    return tvfemd(nu1004_sound(build, clicks_db=-10))


@illustrated
def nu1004(study: Study, figure: Figure) -> Reproduction:
    runs = each(_decomposed, study.seeds(20), doing="Decomposing", jobs=study.jobs)
    routes = {
        "Weighted TVF-EMD, FRFT": [weighted_sum(components) for components in runs],
        "FRFT alone": [components.sum(axis=0) for components in runs],
    }
    rows = []
    for route, signals in routes.items():
        lines = [strongest_line(x, rate_hz=RATE_HZ) for x in signals]
        # The shaft's fifth harmonic is only 0.52 Hz from the fault's line.
        others = [x.hz for x in lines if abs(math.remainder(x.hz, NU1004.rpm / 60)) > 0.15]
        hits, shaft = sum(abs(hz - OUTER_HZ) <= 0.5 for hz in others), len(lines) - len(others)
        medians = np.median([(line.hz, line.order, line.prominence_db) for line in lines], axis=0)
        rows.append((route, f"{hits} of {len(lines)}", shaft, *medians))

    weighted = routes["Weighted TVF-EMD, FRFT"]
    losses = np.median([_peak(x, 1) / _peak(x, 1.01) for x in weighted])
    weights = [correlation_kurtosis(components) for components in runs]
    sensitive = np.median([np.sum(w > _SENSITIVE * w.max()) for w in weights])
    facts = [(np.median([len(w) for w in weights]), sensitive, 20 * np.log10(losses))]

    subplots = figure.subplots(2, 2).flat
    subplots[0].bar(1 + np.arange(len(weights[0])), weights[0] / weights[0].max())
    subplots[0].axhline(_SENSITIVE, linestyle=":")
    subplots[0].set(title="Correlation kurtosis", xlabel="Component")
    orders = np.linspace(0.995, 1.015, 81)
    subplots[1].plot(orders, [_peak(weighted[0], order) for order in orders])
    subplots[1].set(title="The envelope's FRFT at the fault's frequency", xlabel="Order", yticks=[])
    subplots[1].set_xticks([1, 1.01])
    envelope_spectrum(weighted[0], RATE_HZ).draw(subplots[2], "After weighting", OUTER_HZ)
    line = strongest_line(weighted[0], rate_hz=RATE_HZ)
    subplots[3].plot(np.arange(400) / line.rate_hz, line.filtered[:400])
    subplots[3].set(title=f"After the 1 Hz filter: {line.hz:.2f} Hz", xlabel="Seconds", yticks=[])

    columns = {"Route": "", "Within 0.5 Hz": "", "A shaft harmonic instead": "d"}
    columns |= {"Hz": ".2f", "Order": ".5f", "dB": ".1f"}
    more = {"Components": "g", f"Above {_SENSITIVE}": "g", "Lost at order 1.01, dB": ".0f"}
    return Reproduction(
        title="Paper B: an NU1004's outer race",
        reported="64.66 Hz against 64.48 Hz in theory, at order 1.01; 15 components, of which 6, "
        "7, 12 and 13 exceed 0.7.",
        method=f"{len(runs)} machines at 780 rpm for 1 s, the fault 3 dB below the noise. The "
        "strongest line from 10 to 500 Hz is taken, in dB over the median. Figures are medians.",
        tables=[ResultTable(columns, rows), ResultTable(more, facts)],
    )


def _peak(x: Floats, order: float) -> float:
    """Of the FRFT of a second's envelope, in the two bins about the fault's frequency."""
    x_envelope = envelope(x)
    at = x.size // 2 + int(OUTER_HZ)
    return float(
        np.abs(frft(analytic(x_envelope - x_envelope.mean()), order=order))[at : at + 2].max()
    )


@illustrated
def component_choice(study: Study, figure: Figure) -> Reproduction:
    runs = each(_decomposed_with_clicks, study.seeds(20), doing="Decomposing", jobs=study.jobs)
    ways: dict[str, Callable[[Floats], Floats]] = {
        "The component of highest kurtosis": lambda c: c[kurtosis(c).argmax()],
        "That of highest correlation kurtosis": lambda c: c[correlation_kurtosis(c).argmax()],
        "All, weighted": weighted_sum,
        "The untreated sound": lambda c: c.sum(axis=0),
    }
    rows = []
    for (name, way), axes in zip(ways.items(), figure.subplots(2, 2).flat, strict=True):
        spectra = [envelope_spectrum(way(components), RATE_HZ) for components in runs]
        heights = np.array([spectrum.line(OUTER_HZ)[1] for spectrum in spectra])
        rows.append((name, f"{np.sum(heights >= CLEAR_DB)} of {len(runs)}", np.median(heights)))
        spectra[0].draw(axes, name, OUTER_HZ)
    return Reproduction(
        title="Paper B: choosing components among random blows",
        reported="Kurtosis picks a component of impulse noise; correlation kurtosis does not.",
        method="NU1004s with random blows 7 dB below the fault. The fault is found where "
        f"its line stands {CLEAR_DB:g} dB over the envelope spectrum's floor.",
        tables=[ResultTable({"Signal": "", "Fault found": "", "Median line, dB": ".1f"}, rows)],
    )


def fitted(name: str, rows: Floats, labels: Indices, plan: Plan) -> Any:
    """One of CLASSIFIERS, with whatever search it needs."""
    match name:
        case "EigenClass":
            model = EigenClass()
        case "PSO-SVM":
            folds = list(StratifiedKFold(5).split(rows, labels))
            c, gamma = paper_svm(rows, labels, folds, plan, method="pso").chosen.values()
            model = make_pipeline(MinMaxScaler(), SVC(C=c, gamma=gamma))
        case "BP":
            network = MLPClassifier((10,), "tanh", solver="lbfgs", random_state=plan.seed)
            model = make_pipeline(StandardScaler(), network)
        case "PNN":
            widths = GridSearchCV(PNN(), {"sigma": np.geomspace(0.03, 3, 7)})
            model = make_pipeline(StandardScaler(), widths)
        case _:
            model = VariableDistances()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(rows, labels)


def _segments(rate_hz: int, second: Floats) -> Floats:
    """Routes × segments × indicators."""
    weighted = weighted_sum(tvfemd(second))
    routes = weighted, strongest_line(weighted, rate_hz=rate_hz).filtered
    return np.array([[indicators(part) for part in np.array_split(x, _SEGMENTS)] for x in routes])


def _contest(features: Floats, classes: Indices, plan: Plan) -> Floats:
    """Choices × classifiers × (accuracy, CPU seconds), on one split."""
    known, unknown, labels, truth = train_test_split(
        features, classes, test_size=0.2, stratify=classes, random_state=plan.seed
    )
    best = np.argsort(-IDE().fit(known, labels).scores_, kind="stable")[:4]
    results = []
    for columns in best, np.random.default_rng(plan.seed).choice(len(INDICATORS), 4, replace=False):
        for name in CLASSIFIERS:
            start = time.process_time()
            model = fitted(name, known[:, columns], labels, plan)
            results.append((model.score(unknown[:, columns], truth), time.process_time() - start))
    return np.reshape(results, (len(_CHOICES), len(CLASSIFIERS), 2))


@illustrated
def classifiers(study: Study, figure: Figure) -> Reproduction:
    machines, seeds = study.machines(), study.seeds(10)
    plans = [study.effort(seed) for seed in seeds]
    accuracies, selections, seconds = [], [], []
    grid = figure.subplots(len(machines), 2, squeeze=False)
    for machine, (left, right) in zip(machines, grid, strict=True):
        size, count = machine.rate_hz // study.size(1, 4), study.size(5, 1)
        frames = [machine.sounds[s][n * size :][:size] for s in STATES for n in range(count)]
        parts = each(
            partial(_segments, machine.rate_hz), frames, doing=machine.name, jobs=study.jobs
        )
        classes = np.arange(len(STATES)).repeat(count * _SEGMENTS)
        for route, features in zip(ROUTES, np.concatenate(parts, axis=1), strict=True):
            ide = IDE().fit(features, classes)
            selections.append(
                (machine.name, route, ", ".join(ide.get_feature_names_out(INDICATORS)))
            )
            contest = partial(_contest, features, classes)
            runs = np.array(each(contest, plans, doing=route, jobs=study.jobs))
            for choice, scores in zip(_CHOICES, runs[..., 0].swapaxes(0, 1), strict=True):
                cells = [f"{100 * s.mean():.1f} ± {100 * s.std():.1f}" for s in scores.T]
                accuracies.append((machine.name, route, choice, *cells))
            seconds.append(runs[..., 1].mean(axis=(0, 1)))
            left.plot(1 + np.arange(len(INDICATORS)), ide.scores_, "o-", label=route)
            right.plot(runs[:, 0, :, 0].mean(axis=0), CLASSIFIERS, "o")
        left.axhline(IDE().threshold, linestyle=":")
        left.set(title=f"IDE's scores, {machine.name}", xlabel="Feature", xticks=range(1, 19))
        right.set(title=machine.name, xlabel="Accuracy with IDE's four")
    grid[0, 0].legend()
    return Reproduction(
        title="Paper B: five classifiers",
        reported="EigenClass 96.25%, the most accurate, steadiest and fastest. IDE keeps features "
        "12, 13, 15 and 17, which beat four random ones in all five classifiers.",
        method=f"The paper's protocol: {len(classes)} segments of four denoised recordings, four "
        "fifths to train and the rest to test, so this says nothing of other bearings. Accuracy in "
        f"per cent, with its deviation over {len(seeds)} splits. Times include each one's search.",
        tables=[
            ResultTable(
                dict.fromkeys(("Machine", "Route", "Features", *CLASSIFIERS), ""), accuracies
            ),
            ResultTable(
                {"": ""} | dict.fromkeys(CLASSIFIERS, ".0f"),
                [("CPU to fit and test, ms", *1e3 * np.mean(seconds, axis=0))],
            ),
            ResultTable(dict.fromkeys(("Machine", "Route", "IDE keeps at 0.6"), ""), selections),
        ],
        credits=[machine.credit for machine in machines if machine.credit],
    )
