"""VMD against vmdpy and SSVD against a dense SVD: whole calls, and how far the results differ."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations

import numpy as np
import vmdpy
from numpy.lib.stride_tricks import sliding_window_view

from listenstick.arrays import Floats
from listenstick.dsp import ssvd, vmd
from listenstick_lab.experiments.bench import Measurement, cpu_seconds, ratio
from listenstick_lab.experiments.study import Study

SAMPLES, K, ALPHA, ROWS = 16_000, 4, 1000, 256


def run(study: Study) -> Iterator[Measurement]:
    x = study.samples[:SAMPLES].astype(np.float64)
    yield from _vmd(x)
    yield from _ssvd(x)
    yield from _scaling(study.samples)
    yield from _denormals(x)


def _vmd(x: Floats) -> Iterator[Measurement]:
    peer = partial(vmdpy.VMD, x, alpha=ALPHA, tau=0, K=K, DC=0, init=1, tol=0)
    ours = partial(vmd, k=K, alpha=ALPHA, tol=0)
    single = x.astype(np.float32)
    peer_s, double_s, single_s = cpu_seconds(peer, lambda: ours(x), lambda: ours(single), rounds=3)
    yield ratio("VMD float64: speed over vmdpy", peer_s, double_s, at_least=800)
    yield ratio("VMD float32: speed over vmdpy", peer_s, single_s, at_least=800)
    tone = np.sin(0.7 * np.arange(x.size // 6 * 2))  # vmdpy drops an odd last sample
    cases = {
        "": [(x, ALPHA)],
        ", pure tone": [(tone[:n], alpha) for n in (200, tone.size) for alpha in (ALPHA, 50_000)],
        ", short": [(x[:n], ALPHA) for n in (64, 500)],
        ", α 50,000": [(x[: tone.size], 50_000)],
    }
    for case, inputs in cases.items():
        nyquist = case != ", short"
        worst = np.max([_vmd_differences(*each, nyquist=nyquist) for each in inputs], axis=0)
        detail = "of peak" if nyquist else "of peak, without vmdpy's term at half the rate"
        for precision, difference in zip(("float64", "float32"), worst, strict=True):
            name = f"VMD {precision}{case}: difference"
            yield Measurement(name, float(difference), at_most=1e-3, detail=detail)


def _vmd_differences(x: Floats, alpha: float, *, nyquist: bool) -> list[float]:
    modes, _, centres = vmdpy.VMD(x, alpha=alpha, tau=0, K=K, DC=0, init=1, tol=0)
    # vmdpy returns an earlier iterate than its last.
    ours = partial(vmd, k=K, alpha=alpha, max_iter=len(centres) - 1, tol=0)
    found = [ours(x).modes, ours(x.astype(np.float32)).modes]
    if not nyquist:
        # A mirrored signal has nothing at half the rate, where vmdpy puts a copy of the last bin.
        sign = (-1.0) ** np.arange(x.size)
        modes, *found = (each - np.outer(each @ sign / x.size, sign) for each in (modes, *found))
    # Modes that meet on one tone have no order.
    orders = [list(order) for order in permutations(range(K))]
    return [min(_difference(each, modes[order]) for order in orders) for each in found]


def _ssvd(x: Floats) -> Iterator[Measurement]:
    split = ssvd(x, rows=ROWS)
    peer = partial(_dense_ssvd, x, split.rank)
    peer_s, ours_s = cpu_seconds(peer, lambda: ssvd(x, rows=ROWS))
    yield ratio("SSVD: speed over a dense SVD", peer_s, ours_s, at_least=60)
    difference = _difference(split.kept, peer())
    yield Measurement(
        "SSVD: difference", difference, at_most=1e-8, detail=f"of peak, rank {split.rank}"
    )


def _dense_ssvd(x: Floats, rank: int) -> Floats:
    # Transposed, because LAPACK is about twice as quick on the tall matrix.
    v, values, ut = np.linalg.svd(sliding_window_view(x, ROWS), full_matrices=False)
    truncated = (ut[:rank].T * values[:rank]) @ v[:, :rank].T
    sums, counts = np.zeros(x.size), np.zeros(x.size)
    for start, row in enumerate(truncated):
        sums[start : start + row.size] += row
        counts[start : start + row.size] += 1
    return sums / counts


def _scaling(samples: Floats) -> Iterator[Measurement]:
    """The sizes that the default recipe uses."""
    short, long = (partial(ssvd, np.resize(samples, n), rows=64) for n in (50_000, 500_000))
    yield ratio("SSVD: time for ten times the samples", *cpu_seconds(long, short))


def _denormals(x: Floats) -> Iterator[Measurement]:
    """No scaling can lift the denormals of a sound that also has a loud part."""
    loud = (x / np.abs(x).max()).astype(np.float32)
    dying = loud.copy()
    dying[SAMPLES // 10 :] *= 1e-39
    methods: dict[str, Callable[[Floats], object]] = {
        "VMD": partial(vmd, k=K, alpha=ALPHA, tol=0),
        "SSVD": partial(ssvd, rows=64),
    }
    for name, method in methods.items():
        seconds = cpu_seconds(partial(method, dying), partial(method, loud))
        yield ratio(f"{name}: time on denormals", *seconds, at_most=1.5)


def _difference(found: Floats, expected: Floats) -> float:
    """The largest error of any row, as a share of that row's peak."""
    return float((np.abs(found - expected).max(axis=-1) / np.abs(expected).max(axis=-1)).max())
