"""Paper A's experiments on signals: SSVD, the search for K and α, and the vibrating screen."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from scipy import fft

from listenstick.arrays import Floats
from listenstick.dsp import ssvd, vmd
from listenstick.dsp.enhancement import denoised, impulsive_modes
from listenstick.dsp.hankel import RANK_RULES
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render
from listenstick_lab.optimisers import Optimum
from listenstick_lab.papers.modes import ITERATIONS, search_modes
from listenstick_lab.parallel import each
from listenstick_lab.reproduce.envelopes import CLEAR_DB, EnvelopeSpectrum, envelope_spectrum
from listenstick_lab.reproduce.study import CWRU_RPM, Outcome, Study, Table

SEARCH_SAMPLES = 1200
SCREEN_RPM, SCREEN_RATE_HZ = 910, 20_000

_TONES_HZ, _AMPLITUDES = [64, 43, 110], np.array([1, 0.5, 0.3])
_SETTLED = 0.001  # of entropy, from a search's final value


def three_tones(study: Study, figure: Figure) -> Outcome:
    clean = _AMPLITUDES @ np.cos(2 * np.pi * np.outer(_TONES_HZ, np.arange(500) / 500))
    noise = np.random.default_rng(study.seed).standard_normal((study.size(200, 3), clean.size))
    draws = clean + noise * clean.std() * 10 ** (-1 / 20)
    noisy, *panels = figure.subplots(2, 3, sharex=True, sharey=True).flat
    noisy.plot(np.abs(fft.rfft(draws[0])) / 250)
    noisy.set(title="With noise", ylabel="Amplitude")
    rows = []
    for rule, axes in zip(RANK_RULES, panels, strict=True):
        splits = [ssvd(x, rank=rule) for x in draws]
        kept = np.array([split.kept for split in splits])
        spectra = np.abs(fft.rfft(kept)) / 250
        survive = (spectra[:, _TONES_HZ] > _AMPLITUDES / 2).all(axis=1)
        snr_db = 10 * np.log10(clean.var() / np.mean((kept - clean) ** 2, axis=1))
        rows.append((rule, np.median([s.rank for s in splits]), survive.mean(), snr_db.mean()))
        axes.plot(spectra[0])
        axes.set(title=rule, xlabel="Hz")
    columns = {"Rule": "", "Median rank": "g", "All three kept": ".1%", "SNR after, dB": ".1f"}
    return Outcome(
        title="Paper A: three tones through SSVD",
        reported="SSVD keeps six values and all three tones; the difference spectrum keeps two.",
        method=f"{len(draws)} draws of noise 1 dB below the tones. A tone is kept above half its "
        "amplitude. `literal` is both the paper's printed rule and the difference spectrum.",
        tables=[Table(columns, rows)],
    )


def enhanced(x: Floats, found: Optimum, *, above: float = 0) -> Floats:
    """The sum of the modes that paper A would choose, at the K and α that a search found."""
    modes = vmd(x, k=round(found.point[0]), alpha=found.point[1])
    total: Floats = modes.modes[impulsive_modes(modes, above=above)].sum(axis=0)
    return total


def _search(x: Floats, iterations: int, run: tuple[str, int]) -> Optimum:
    return search_modes([x], method=run[0], seed=run[1], iterations=iterations)


def mode_search(study: Study, figure: Figure) -> Outcome:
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
    return Outcome(
        title="Paper A: K and α for an inner-race fault",
        reported="GA (5, 622), 6.85, generation 19; WOA (5, 673), 6.84, 18; RWOA (4, 926), 6.81, "
        "15. The envelope shows 162.19 Hz and its harmonics.",
        method=f"{machine.name}, the first {SEARCH_SAMPLES} samples, {len(finals)} runs of each "
        f"search. A search has settled within {_SETTLED} of its final value. The lines are from "
        "the first second, in dB over the envelope spectrum's floor.",
        tables=[Table(searches, rows), Table(heights, lines)],
        credits=[machine.credit] if machine.credit else [],
    )


def screen_sound(fault: str | None, *, build: int, seconds: float = 1) -> Floats:
    """Paper A's screen: a fault as strong as the noise, and an exciter 20 times both together."""
    scene = Scene(
        SCREEN_RPM,
        look_up("1308").orders,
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
    return look_up("1308").orders.strike_order(fault) * SCREEN_RPM / 60


def _screen(iterations: int, case: tuple[str | None, int]) -> dict[str, EnvelopeSpectrum]:
    return screen_spectra(screen_sound(case[0], build=case[1]), iterations=iterations)


def screen(study: Study, figure: Figure) -> Outcome:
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
    return Outcome(
        title="Paper A: a vibrating screen",
        reported="VMD alone shows only twice the inner-race frequency. After SSVD, modes 2 and 3 "
        "of (4, 948) show the fault's frequency and harmonics.",
        method=f"{len(seeds)} screens with a 1308 at {SCREEN_RPM} rpm, with an inner fault, an "
        "outer fault and none. The fault is as strong as the noise, and the exciter's RMS is 20 "
        f"times that of both. A fault is found where its line stands {CLEAR_DB:g} dB over the "
        "envelope spectrum's floor. Modes below five times the shaft's rate are left out.",
        tables=[Table(columns, rows)],
    )
