"""Paper A's experiments on three states: its entropies, and the searches for the SVM."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from msgspec.structs import replace
from sklearn.metrics import silhouette_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, minmax_scale
from sklearn.svm import SVC

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.recipes import paper_a
from listenstick_lab.fitting import Indices
from listenstick_lab.papers import learn_a, svm
from listenstick_lab.papers.modes import search_modes
from listenstick_lab.parallel import each
from listenstick_lab.report.canvas import MARKERS
from listenstick_lab.reproduce.study import STATES, Machine, Outcome, Study, Table

_STATES = STATES[:3]
_METHODS = ("cuckoo", "seagull", "aquila", "random")


def _measured(study: Study, machine: Machine) -> tuple[Floats, Indices, Settings]:
    """The paper's 60 windows of each state, with its 256 rows of SSVD."""
    count = study.size(60, 12)
    settings = replace(
        Settings(**learn_a.SETTINGS), rate_hz=machine.rate_hz, ssvd_rows=256, most_frames=count
    )
    firsts = [paper_a.kept(machine.sounds[s][: settings.frame], settings) for s in _STATES]
    k, alpha = search_modes(firsts, seed=study.seed, alpha_step=study.size(10, 1500)).point
    settings = replace(settings, k=round(k), alpha=alpha)
    features = [paper_a.frame_features(machine.sounds[s][None], settings) for s in _STATES]
    return np.vstack(features), np.arange(len(_STATES)).repeat(count), settings


def entropies(study: Study, figure: Figure) -> Outcome:
    machines, rows = study.machines(), []
    names = [name.replace("_", " ").capitalize() for name in paper_a.FEATURES]
    grid = figure.subplots(len(machines), len(names), squeeze=False)
    for machine, panels in zip(machines, grid, strict=True):
        features, classes, settings = _measured(study, machine)
        for name, column, axes in zip(names, features.T, panels, strict=True):
            for index, state in enumerate(_STATES):
                axes.plot(column[classes == index], MARKERS[index], markersize=2.5, label=state)
            axes.set(title=name, xlabel=f"Window, {machine.name}")
        scaled = minmax_scale(features)
        apart = [silhouette_score(scaled[:, c], classes) for c in ([0], [1], [2], [0, 1, 2])]
        rows.append((machine.name, settings.k, settings.alpha, *apart))
    grid[0, 0].legend()
    columns = {"Machine": "", "K": "d", "α": "g"} | dict.fromkeys([*names, "All three"], ".2f")
    return Outcome(
        title="Paper A: the three entropies by state",
        reported="Each entropy clusters by state (its figure 10).",
        method="Windows of 1,000 samples from one healthy, one inner and one outer recording. The "
        "figures are silhouettes: 1 for tight, separate clusters, and 0 for none.",
        tables=[Table(columns, rows)],
        credits=[machine.credit for machine in machines if machine.credit],
    )


def _accuracy(
    features: Floats, classes: Indices, effort: tuple[int, int], run: tuple[str, int]
) -> float:
    method, seed = run
    known, unknown, labels, truth = train_test_split(
        features, classes, test_size=1 / 6, stratify=classes, random_state=seed
    )
    folds = list(StratifiedKFold(5).split(known, labels))
    c, gamma = svm.search_svm(
        known, labels, folds, method=method, seed=seed, population=effort[0], iterations=effort[1]
    ).point
    model = make_pipeline(MinMaxScaler(), SVC(C=c, gamma=gamma)).fit(known, labels)
    return float(model.score(unknown, truth))


def svm_search(study: Study, figure: Figure) -> Outcome:
    machines, seeds, rows = study.machines(), study.seeds(5), []
    panels = figure.subplots(1, len(machines), squeeze=False, sharey=True)[0]
    for machine, axes in zip(machines, panels, strict=True):
        features, classes, _ = _measured(study, machine)
        work = partial(
            _accuracy, features, classes, study.size((svm.POPULATION, svm.ITERATIONS), (4, 2))
        )
        runs = [(method, seed) for method in _METHODS for seed in seeds]
        scores = np.reshape(each(work, runs, doing=machine.name, jobs=study.jobs), (-1, len(seeds)))
        rows.append((machine.name, *scores.mean(axis=1)))
        axes.plot(_METHODS, scores, "o-", alpha=0.6)
        axes.set(title=machine.name, ylabel="Accuracy of each split")
    return Outcome(
        title="Paper A: searches for the SVM's C and g",
        reported="Cuckoo search 90%, seagull 93.33%, Aquila 96.67%: 27, 28 and 29 windows of 30.",
        method="The paper's protocol: 50 windows of each state to train and 10 to test, from the "
        f"same recordings, so this says nothing of other bearings. Means of {len(seeds)} splits.",
        tables=[Table({"Machine": ""} | dict.fromkeys(_METHODS, ".1%"), rows)],
        credits=[machine.credit for machine in machines if machine.credit],
    )
