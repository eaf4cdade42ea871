"""TVF-EMD against pytvfemd, RWOA-VMD against the same on vmdpy, and the recipes' pace."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pytvfemd
import vmdpy
from msgspec.structs import replace

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import RecipeName, Settings
from listenstick.diagnosis.recipes.voting import window_features
from listenstick.dsp import tvfemd
from listenstick_lab.experiments.bench import Measurement, cpu_seconds, ratio
from listenstick_lab.experiments.study import Study
from listenstick_lab.optimisers import Optimum
from listenstick_lab.papers import learn_a, learn_b
from listenstick_lab.papers.learn_a import search_modes

SAMPLES, COMPONENTS = 4096, 15
SEARCH_SAMPLES = 1200


def run(study: Study) -> Iterator[Measurement]:
    x = study.samples.astype(np.float64)
    yield from _tvfemd(x[:SAMPLES])
    yield from _search(x[:SEARCH_SAMPLES])
    yield from _pace(study.samples)


def _tvfemd(x: Floats) -> Iterator[Measurement]:
    theirs: list[Floats] = []
    (peer_s,) = cpu_seconds(
        lambda: theirs.append(pytvfemd.tvfemd(x.copy(), max_imf=COMPONENTS).T), rounds=1
    )
    (ours_s,) = cpu_seconds(partial(tvfemd, x, components=COMPONENTS), rounds=3)
    yield ratio("TVF-EMD: speed over pytvfemd", peer_s, ours_s, at_least=50)
    # Later components of a noisy signal depend on its last digits, in either program.
    expected = theirs[0][:3]
    difference = np.abs(tvfemd(x)[: len(expected)] - expected).max() / np.abs(x).max()
    yield Measurement(
        "TVF-EMD: difference", float(difference), at_most=1e-5, detail="of peak, first three"
    )


def _vmdpy_modes(x: Floats, k: int, alpha: float) -> Floats:
    modes: Floats = vmdpy.VMD(x, alpha=alpha, tau=0, K=k, DC=0, init=1, tol=1e-7)[0]
    return modes


def _search(x: Floats) -> Iterator[Measurement]:
    """Both have the same seed, cache and fitness, and each stops by its own rule at 1e-7."""
    # vmdpy's rule depends on the level. At this one it makes about as many iterations as ours.
    search = partial(search_modes, [x / x.std()], seed=0)
    theirs: list[Optimum] = []
    (peer_s,) = cpu_seconds(lambda: theirs.append(search(decompose=_vmdpy_modes)), rounds=1)
    (ours_s,) = cpu_seconds(search, rounds=3)
    peer, ours = theirs[0], search()
    yield ratio("RWOA-VMD: speed over vmdpy", peer_s, ours_s, at_least=50)
    points = f"{peer.evaluations} points against our {ours.evaluations}"
    yield Measurement(
        "RWOA-VMD: entropy difference", abs(ours.value - peer.value), at_most=0.01, detail=points
    )


def _pace(samples: Floats) -> Iterator[Measurement]:
    """The features of one window, which are nearly all of a recipe's work."""
    a, b = Settings(**learn_a.SETTINGS), Settings(**learn_b.SETTINGS)
    cases: list[tuple[str, RecipeName, Settings, float | None]] = [
        ("paper-a", "paper-a", a, 1),
        ("paper-b, monitor", "paper-b", replace(b, most_frames=b.most_live_frames), 1),
        ("paper-b, diagnose", "paper-b", b, None),
    ]
    for name, recipe, settings, target in cases:
        window = np.resize(samples, (1, round(settings.shortest_window_s * settings.rate_hz)))
        measure = partial(window_features, recipe, window, settings)
        share = len(measure()) * settings.frame / window.size
        pace = settings.shortest_window_s / cpu_seconds(measure, rounds=2)[0]
        yield Measurement(
            f"{name}: times real time", pace, "x", target, detail=f"examines {share:.0%}"
        )
