"""Paper B's experiment on four states: IDE, and EigenClass against four rivals."""

import time
import warnings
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
from listenstick.dsp.enhancement import weighted_sum
from listenstick.dsp.indicators import INDICATORS, indicators
from listenstick.dsp.narrowband import strongest_line
from listenstick_lab.fitting import Indices
from listenstick_lab.papers import svm
from listenstick_lab.papers.classifiers import PNN, EigenClass, VariableDistances
from listenstick_lab.papers.ide import IDE
from listenstick_lab.parallel import each
from listenstick_lab.reproduce.study import STATES, Outcome, Study, Table

CLASSIFIERS = ("EigenClass", "PSO-SVM", "BP", "PNN", "Variable distances")
_SEGMENTS = 20  # in each second
_CHOICES = ("IDE's four", "Four at random")


def fitted(name: str, rows: Floats, labels: Indices, *, seed: int, effort: tuple[int, int]) -> Any:
    """One of CLASSIFIERS, with whatever search it needs. `effort` is the swarm's size and steps."""
    match name:
        case "EigenClass":
            model = EigenClass()
        case "PSO-SVM":
            folds = list(StratifiedKFold(5).split(rows, labels))
            c, gamma = svm.search_svm(
                rows,
                labels,
                folds,
                method="pso",
                seed=seed,
                population=effort[0],
                iterations=effort[1],
            ).point
            model = make_pipeline(MinMaxScaler(), SVC(C=c, gamma=gamma))
        case "BP":
            network = MLPClassifier((10,), "tanh", solver="lbfgs", random_state=seed)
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


def _contest(features: Floats, classes: Indices, effort: tuple[int, int], seed: int) -> Floats:
    """Choices × classifiers × (accuracy, CPU seconds), on one split."""
    known, unknown, labels, truth = train_test_split(
        features, classes, test_size=0.2, stratify=classes, random_state=seed
    )
    best = np.argsort(-IDE().fit(known, labels).scores_, kind="stable")[:4]
    results = []
    for columns in best, np.random.default_rng(seed).choice(len(INDICATORS), 4, replace=False):
        for name in CLASSIFIERS:
            start = time.process_time()
            model = fitted(name, known[:, columns], labels, seed=seed, effort=effort)
            results.append((model.score(unknown[:, columns], truth), time.process_time() - start))
    return np.reshape(results, (len(_CHOICES), len(CLASSIFIERS), 2))


def classifiers(study: Study, figure: Figure) -> Outcome:
    machines, seeds = study.machines(), study.seeds(10)
    effort = study.size((svm.POPULATION, svm.ITERATIONS), (4, 2))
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
            contest = partial(_contest, features, classes, effort)
            runs = np.array(each(contest, seeds, doing=route, jobs=study.jobs))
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
    return Outcome(
        title="Paper B: five classifiers",
        reported="EigenClass 96.25%, the most accurate, steadiest and fastest. IDE keeps features "
        "12, 13, 15 and 17, which beat four random ones in all five classifiers.",
        method=f"The paper's protocol: {len(classes)} segments of four denoised recordings, four "
        "fifths to train and the rest to test, so this says nothing of other bearings. Accuracy in "
        f"per cent, with its deviation over {len(seeds)} splits. Times include each one's search.",
        tables=[
            Table(dict.fromkeys(("Machine", "Route", "Features", *CLASSIFIERS), ""), accuracies),
            Table(
                {"": ""} | dict.fromkeys(CLASSIFIERS, ".0f"),
                [("CPU to fit and test, ms", *1e3 * np.mean(seconds, axis=0))],
            ),
            Table(dict.fromkeys(("Machine", "Route", "IDE keeps at 0.6"), ""), selections),
        ],
        credits=[machine.credit for machine in machines if machine.credit],
    )
