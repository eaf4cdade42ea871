"""Paper A's experiments: SSVD, the search for K and α, the screen, the entropies and the SVM.

The three tones have white noise 1 dB below them, and count as kept above half their amplitude. A
screen's exciter has 20 times the RMS of fault and noise together, and a fault is found where its
envelope line stands 15 dB over the floor. The SVMs train on 150 windows and are tested on 30, in 5
splits.
"""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from msgspec.structs import replace
from scipy import fft
from sklearn.metrics import silhouette_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, minmax_scale
from sklearn.svm import SVC

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.recipes import paper_a
from listenstick.dsp import ssvd, vmd
from listenstick.dsp.enhancement import denoised, impulsive_modes
from listenstick.dsp.hankel import RANK_RULES
from listenstick.machine.bearing import orders_from_geometry
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render
from listenstick_lab.experiments.reproduction import (
    CLEAR_DB,
    EnvelopeSpectrum,
    Reproduction,
    envelope_spectrum,
    illustrated,
)
from listenstick_lab.experiments.study import CWRU_RPM, STATES, MachineSounds, ResultTable, Study
from listenstick_lab.optimisers import Optimum
from listenstick_lab.papers import learn_a
from listenstick_lab.papers.learn_a import ITERATIONS, search_modes
from listenstick_lab.parallel import each
from listenstick_lab.plan import Plan
from listenstick_lab.report.charts import MARKERS
from listenstick_lab.training.search import paper_svm
from listenstick_lab.training.splits import Indices

SEARCH_SAMPLES = 1200
SCREEN_RPM, SCREEN_RATE_HZ = 910, 20_000
# The paper's own figures for its 1308. A real one's contact angle is about 9 degrees.
SCREEN_ORDERS = orders_from_geometry(15, 12.5, 65.0, 30)

_TONES_HZ, _AMPLITUDES = [64, 43, 110], np.array([1, 0.5, 0.3])
_STATES = STATES[:3]
_METHODS = ("cuckoo", "seagull", "aquila", "random")
_SETTLED = 0.001  # of entropy, from a search's final value


@illustrated
def three_tones(study: Study, figure: Figure) -> Reproduction:
    clean = _AMPLITUDES @ np.cos(2 * np.pi * np.outer(_TONES_HZ, np.arange(500) / 500))
    noise = np.random.default_rng(study.seed).standard_normal((study.size(200, 3), clean.size))
    draws = clean + noise * clean.std() * 10 ** (-1 / 20)
    noisy, *subplots = figure.subplots(2, 3, sharex=True, sharey=True).flat
    noisy.plot(np.abs(fft.rfft(draws[0])) / 250)
    noisy.set(title="With noise", ylabel="Amplitude")
    rows = []
    for rule, axes in zip(RANK_RULES, subplots, strict=True):
        splits = [ssvd(x, rank=rule) for x in draws]
        kept = np.array([split.kept for split in splits])
        spectra = np.abs(fft.rfft(kept)) / 250
        survive = (spectra[:, _TONES_HZ] > _AMPLITUDES / 2).all(axis=1)
        snr_db = 10 * np.log10(clean.var() / np.mean((kept - clean) ** 2, axis=1))
        rows.append((rule, np.median([s.rank for s in splits]), survive.mean(), snr_db.mean()))
        axes.plot(spectra[0])
        axes.set(title=rule, xlabel="Hz")
    columns = {"Rule": "", "Median rank": "g", "All three kept": ".1%", "SNR after, dB": ".1f"}
    return Reproduction(
        title="Paper A: three tones through SSVD",
        reported="SSVD keeps six values and all three tones; the difference spectrum keeps two.",
        method=f"{len(draws)} draws of noise 1 dB below the tones. A tone is kept above half its "
        "amplitude. `literal` is both the paper's printed rule and the difference spectrum.",
        tables=[ResultTable(columns, rows)],
    )


def enhanced(x: Floats, found: Optimum, *, above: float = 0) -> Floats:
    """The sum of the modes that paper A would choose, at the K and α that a search found."""
    modes = vmd(x, k=round(found.point[0]), alpha=found.point[1])
    total: Floats = modes.modes[impulsive_modes(modes, above=above)].sum(axis=0)
    return total


def _search(x: Floats, iterations: int, run: tuple[str, int]) -> Optimum:
    return search_modes([x], method=run[0], seed=run[1], iterations=iterations)


@illustrated
def mode_search(study: Study, figure: Figure) -> Reproduction:
    machine = study.machines()[0]
    x = machine.sounds["inner"][: machine.rate_hz]
    search = partial(_search, x[:SEARCH_SAMPLES], study.size(ITERATIONS, 2))
    above, below = figure.subplots(2)
    rows, best = [], {}
    for method in ("ga", "woa", "rwoa", "random"):
        runs = each(search, [(method, s) for s in study.seeds(30)], doing=method, jobs=study.jobs)
        histories = np.array([run.history for run in runs])
        finals = histories[:, -1]
        settled = (histories <= finals[:, None] + _SETTLED).argmax(axis=1).mean()
        best[method] = min(runs, key=lambda run: run.value)
        points = np.mean([run.evaluations for run in runs])
        rows.append((method, *best[method].point, finals.mean(), finals.std(), settled, points))
        above.plot(histories.mean(axis=0), label=method)
    above.set(xlabel="Generation", ylabel="Least envelope entropy")
    above.legend()

    inner_hz = look_up("6205").orders.bpfi * CWRU_RPM / 60
    spectrum = envelope_spectrum(enhanced(x, best["rwoa"]), machine.rate_hz)
    spectrum.draw(below, "The modes that RWOA-VMD chose", inner_hz)
    lines = [(n, n * inner_hz, *spectrum.line(n * inner_hz, 2 * n)) for n in (1, 2, 3)]
    searches = {"Search": "", "Best K": "g", "Best α": "g", "Mean entropy": ".4f"}
    searches |= {"Deviation": ".4f", "Settles at generation": ".1f", "Points tried": ".0f"}
    heights = {"Harmonic": "d", "Expected, Hz": ".2f", "Found, Hz": ".2f", "dB": ".0f"}
    return Reproduction(
        title="Paper A: K and α for an inner-race fault",
        reported="GA (5, 622), 6.85, generation 19; WOA (5, 673), 6.84, 18; RWOA (4, 926), 6.81, "
        "15. The envelope shows 162.19 Hz and its harmonics.",
        method=f"{machine.name}, the first {SEARCH_SAMPLES} samples, {len(finals)} runs of each "
        f"search. A search has settled within {_SETTLED} of its final value. The lines are from "
        "the first second, in dB over the envelope spectrum's floor.",
        tables=[ResultTable(searches, rows), ResultTable(heights, lines)],
        credits=[machine.credit] if machine.credit else [],
    )


def screen_sound(fault: str | None, *, build: int, seconds: float = 1) -> Floats:
    """Paper A's screen: a fault as strong as the noise, and an exciter 20 times both together."""
    scene = Scene(
        SCREEN_RPM,
        SCREEN_ORDERS,
        {fault: 0.0} if fault else {},
        sounds={},
        exciter_db=20 * np.log10(20),
        slip=0,
        tilt_db=0,
        build=build,
    )
    return render(scene, seconds=seconds, rate_hz=SCREEN_RATE_HZ)


def screen_spectra(x: Floats, *, iterations: int) -> dict[str, EnvelopeSpectrum]:
    """The envelope after each of the ways to treat the sound."""
    above = 5 * SCREEN_RPM / 60 / SCREEN_RATE_HZ
    routes = {"Untreated": x}
    for name, y in {
        "RWOA-VMD alone": x,
        "SSVD once, RWOA-VMD": denoised(x),
        "SSVD past the exciter, RWOA-VMD": denoised(x, above=above),
    }.items():
        found = search_modes([y[:4096]], seed=0, alpha_step=100, iterations=iterations)
        routes[name] = enhanced(y, found, above=above)
    return {name: envelope_spectrum(y, SCREEN_RATE_HZ) for name, y in routes.items()}


def screen_hz(fault: str) -> float:
    return SCREEN_ORDERS.strike_order(fault) * SCREEN_RPM / 60


def _screen(iterations: int, case: tuple[str | None, int]) -> dict[str, EnvelopeSpectrum]:
    return screen_spectra(screen_sound(case[0], build=case[1]), iterations=iterations)


@illustrated
def screen(study: Study, figure: Figure) -> Reproduction:
    seeds = study.seeds(10)
    work = partial(_screen, study.size(ITERATIONS, 2))
    runs = {
        fault: each(work, [(fault, s) for s in seeds], doing="Screens", jobs=study.jobs)
        for fault in ("inner", "outer", None)
    }

    def heights(state: str | None, route: str, fault: str) -> Floats:
        return np.array([run[route].line(screen_hz(fault))[1] for run in runs[state]])

    rows = []
    examples = runs["inner"][0].items()
    for (route, spectrum), axes in zip(examples, figure.subplots(2, 2).flat, strict=True):
        spectrum.draw(axes, route, screen_hz("inner"))
        real = np.concatenate([heights(fault, route, fault) for fault in ("inner", "outer")])
        false = np.maximum(heights(None, route, "inner"), heights(None, route, "outer"))
        found, invented = (f"{np.sum(db >= CLEAR_DB)} of {db.size}" for db in (real, false))
        rows.append((route, found, np.median(real), invented))
    columns = {"Route": "", "Faults found": "", "Median line, dB": ".0f", "In healthy ones": ""}
    return Reproduction(
        title="Paper A: a vibrating screen",
        reported="VMD alone shows only twice the inner-race frequency. After SSVD, modes 2 and 3 "
        "of (4, 948) show the fault's frequency and harmonics.",
        method=f"{len(seeds)} screens with a 1308 at {SCREEN_RPM} rpm, with an inner fault, an "
        "outer fault and none. The fault is as strong as the noise, and the exciter's RMS is 20 "
        f"times that of both. A fault is found where its line stands {CLEAR_DB:g} dB over the "
        "envelope spectrum's floor. Modes below five times the shaft's rate are left out.",
        tables=[ResultTable(columns, rows)],
    )


def _measured(study: Study, machine: MachineSounds) -> tuple[Floats, Indices, Settings]:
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


@illustrated
def entropies(study: Study, figure: Figure) -> Reproduction:
    machines, rows = study.machines(), []
    names = [name.replace("_", " ").capitalize() for name in paper_a.FEATURES]
    grid = figure.subplots(len(machines), len(names), squeeze=False)
    for machine, subplots in zip(machines, grid, strict=True):
        features, classes, settings = _measured(study, machine)
        for name, column, axes in zip(names, features.T, subplots, strict=True):
            for index, state in enumerate(_STATES):
                axes.plot(column[classes == index], MARKERS[index], markersize=2.5, label=state)
            axes.set(title=name, xlabel=f"Window, {machine.name}")
        scaled = minmax_scale(features)
        apart = [silhouette_score(scaled[:, c], classes) for c in ([0], [1], [2], [0, 1, 2])]
        rows.append((machine.name, settings.k, settings.alpha, *apart))
    grid[0, 0].legend()
    columns = {"Machine": "", "K": "d", "α": "g"} | dict.fromkeys([*names, "All three"], ".2f")
    return Reproduction(
        title="Paper A: the three entropies by state",
        reported="Each entropy clusters by state (its figure 10).",
        method="Windows of 1,000 samples from one healthy, one inner and one outer recording. The "
        "figures are silhouettes: 1 for tight, separate clusters, and 0 for none.",
        tables=[ResultTable(columns, rows)],
        credits=[machine.credit for machine in machines if machine.credit],
    )


def _accuracy(features: Floats, classes: Indices, run: tuple[str, Plan]) -> float:
    method, plan = run
    known, unknown, labels, truth = train_test_split(
        features, classes, test_size=1 / 6, stratify=classes, random_state=plan.seed
    )
    folds = list(StratifiedKFold(5).split(known, labels))
    c, gamma = paper_svm(known, labels, folds, plan, method=method).chosen.values()
    model = make_pipeline(MinMaxScaler(), SVC(C=c, gamma=gamma)).fit(known, labels)
    return float(model.score(unknown, truth))


@illustrated
def svm_search(study: Study, figure: Figure) -> Reproduction:
    machines, seeds, rows = study.machines(), study.seeds(5), []
    subplots = figure.subplots(1, len(machines), squeeze=False, sharey=True)[0]
    for machine, axes in zip(machines, subplots, strict=True):
        features, classes, _ = _measured(study, machine)
        work = partial(_accuracy, features, classes)
        runs = [(method, study.effort(seed)) for method in _METHODS for seed in seeds]
        scores = np.reshape(each(work, runs, doing=machine.name, jobs=study.jobs), (-1, len(seeds)))
        rows.append((machine.name, *scores.mean(axis=1)))
        axes.plot(_METHODS, scores, "o-", alpha=0.6)
        axes.set(title=machine.name, ylabel="Accuracy of each split")
    return Reproduction(
        title="Paper A: searches for the SVM's C and g",
        reported="Cuckoo search 90%, seagull 93.33%, Aquila 96.67%: 27, 28 and 29 windows of 30.",
        method="The paper's protocol: 50 windows of each state to train and 10 to test, from the "
        f"same recordings, so this says nothing of other bearings. Means of {len(seeds)} splits.",
        tables=[ResultTable({"Machine": ""} | dict.fromkeys(_METHODS, ".1%"), rows)],
        credits=[machine.credit for machine in machines if machine.credit],
    )
