"""The default recipe's searches for the settings that its features depend on."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace

from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.preparing import UnusableError, prepare, window_seconds
from listenstick.diagnosis.recipes import default
from listenstick.sources.manifest import Row
from listenstick_lab.evaluate import row_bearing, row_windows
from listenstick_lab.optimisers import Point, Range, minimise
from listenstick_lab.plan import Plan
from listenstick_lab.record import Searched
from listenstick_lab.training.splits import spread
from listenstick_lab.training.work import Work

_K, _ALPHA, _DRIFT_PER_S = (3, 6), (100.0, 800.0), (-0.03, 0.03)
_DRIFT_STEP = 0.002  # the device refines it for each window
# A loss from n recordings is uncertain by about this over the root of n. Each step of K, and each
# octave of α, away from the usual values must gain more.
_UNCERTAINTY = 0.25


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
    window = next(row_windows(row, window_seconds(bearing, settings)))
    try:
        channels, band_hz = prepare(window.samples, window.rate_hz, bearing, settings)
    except UnusableError:
        return 0.0
    spectra = default.window_spectra(channels[:1], bearing, settings, band_hz=band_hz)
    return float(spectra.drift * settings.rate_hz / channels.shape[-1])
