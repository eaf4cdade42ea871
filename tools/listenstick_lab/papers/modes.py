"""RWOA-VMD: the K and α whose most impulsive mode has the least envelope entropy."""

from collections.abc import Callable, Sequence

import numpy as np

from listenstick.arrays import Floats
from listenstick.dsp import vmd
from listenstick.dsp.entropy import entropy
from listenstick.dsp.envelope import envelope
from listenstick_lab.optimisers import Optimum, Point, Range, minimise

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
