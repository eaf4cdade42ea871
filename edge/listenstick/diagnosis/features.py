"""The evidence for each fault, as the classifier's features, once rivals have taken their lines.

The shaft and the mains take theirs first. Then the strongest fault takes its harmonics and
sidebands, and the next is measured on what is left, so that one line never names two faults.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.harmonics import (
    SLOWEST_ORDER,
    ResidualSpectrum,
    UnidentifiedFamily,
    strongest_unidentified,
)
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.examination import Speed
from listenstick.machine.bearing import FAULTS, SLIP, Orders
from listenstick.results import Line

_WORTH_CLAIMING_DB = 2.5  # mean over a family's lines; below it there is nothing to explain
_SIDEBANDS_CLAIMED = {"inner": 5, "outer": 2, "ball": 3, "cage": 0}
_CAGE_DRAG = 0.12  # the share by which a damaged cage or ball may hold the cage back
_FRACTIONS = np.tril(np.arange(1, 8) / np.arange(2, 9)[:, None])  # 1/2; 1/3, 2/3; and so on
_RACES = {"inner", "outer"}
_VISIBLE_DB = 1.0
_SOFT_DB = 7.5  # even a jittery click's first eight harmonics average within this of the tallest
CAGE_MODULATION = "rubbing"  # a rough ball, heard at the rate at which the cage carries it round
_KINDS = (*FAULTS, CAGE_MODULATION)

# Past these the evidence is as good as it gets. An RBF kernel knows nothing outside its
# training data, so a fault louder than any simulated one must not land there.
_LIMITS = {"resolution": (0, 0.06), "slip": (0, 5), "speed_margin": (-6, 20)}
_DB_LIMIT = 22.0

FEATURES = (
    "first_db", "second_db", "higher_db", "flat_db", "bands", "smeared_db",
    "sidebands_db", "cage_db", "spin_db", "slip", "hidden",
    "lattice_db", "parent_db", "stranger_db", "rival_db", "standing",
    "speed_margin", "noise", "resolution",
    "energy_entropy", "singular_value_entropy", "power_spectrum_entropy",
    *(f"is_{kind}" for kind in _KINDS),
)  # fmt: skip


@dataclass(frozen=True)
class FaultEvidence:
    fault: str
    rate_hz: float
    lines: tuple[Line, ...]
    features: dict[str, float]
    kind: str  # the fault again, or CAGE_MODULATION

    def bears_out(self, faults: Collection[str]) -> bool:
        """Whether a bearing with these faults would rightly give this evidence."""
        at_cage_rate = self.kind in ("cage", CAGE_MODULATION)
        return self.fault in faults or (at_cage_rate and ("ball" in faults or "cage" in faults))


@dataclass(frozen=True)
class _FamilyFit:
    fault: str
    expected: float
    fundamental: float
    spacing: float
    mean_db: float  # of its lines, with credit for sidebands, less the cost of its slip


def gather(spectra: Spectra, speed: Speed | None) -> tuple[list[FaultEvidence], UnidentifiedFamily]:
    """The evidence for each fault, strongest first, and the family to report if none is named."""
    residual = ResidualSpectrum(spectra, speed.shaft_hz / spectra.bin_hz if speed else 0.0)
    grid = harmonics.search_grid(
        max(SLOWEST_ORDER * residual.shaft, 6 * PADDING), residual.bins.size / 3
    )
    unidentified = strongest_unidentified(residual, grid)
    if speed is None or (orders := speed.orders) is None:
        return [], unidentified
    found: list[FaultEvidence] = []
    claimed: set[str] = set()
    cage = _fit(residual, "cage", orders)
    fits = {fault: _fit(residual, fault, orders, cage) for fault in ("inner", "outer", "ball")}
    fits["cage"] = cage
    while fits:
        # Every fault modulates at the cage's rate a little, so the cage comes last.
        fit = max(fits.values(), key=lambda fit: (fit.fault != "cage", fit.mean_db))
        del fits[fit.fault]
        evidence = _evidence(residual, fit)
        rubbing = fit.fault == "cage" and _is_soft(residual, fit)
        # A damaged ball rides round with the cage, and may show most at the cage's rate.
        evidence.features["cage_db"] = cage.mean_db if fit.fault == "ball" else 0.0
        # The two races' orders add up to a whole number, so far sidebands of one fall on the
        # other's line and on its sidebands. After the one, those speak against the other.
        echo = fit.fault in _RACES and bool(claimed & _RACES)
        evidence.features["lattice_db"] = evidence.features["sidebands_db"] * echo
        evidence.features["sidebands_db"] *= not echo
        found.append(evidence)
        if fit.mean_db > _WORTH_CLAIMING_DB:
            claimed.add(fit.fault)
            residual.claim(_family(fit, residual.bins.size))
            fits = {fault: _fit(residual, fault, orders, cage) for fault in fits}

    if rubbing:
        found = _as_rough_ball(found)
    left = residual.sharp_db[residual.raw_rows :].max(axis=0)
    unidentified_db = harmonics.harmonic_sum(left, grid) / harmonics.WEIGHTS.sum()
    for evidence in found:
        rate = evidence.rate_hz / spectra.bin_hz
        rival_db = max(other.features["flat_db"] for other in found if other is not evidence)
        evidence.features.update(
            stranger_db=float(
                unidentified_db[(grid > rate / 3) & (grid < 2 * rate)].max(initial=0)
            ),
            # A worn or rough bearing ticks a little at every rate, and a flaw at its own.
            rival_db=rival_db,
            standing=min((evidence.features["flat_db"] + 1) / (rival_db + 1), 1),
            speed_margin=speed.margin,
            noise=spectra.windows**-0.5,
            resolution=PADDING / residual.shaft,
            energy_entropy=spectra.entropies[0],
            singular_value_entropy=spectra.entropies[1],
            power_spectrum_entropy=spectra.entropies[2],
            **{f"is_{kind}": float(kind == evidence.kind) for kind in _KINDS},
        )
    return found, unidentified


def feature_row(evidence: FaultEvidence, names: Sequence[str] = FEATURES) -> Floats:
    """The classifier's input. A decibel matters less the higher a line already stands."""
    row = []
    for name in names:
        value = evidence.features[name]
        low, high = _LIMITS.get(name, (0, _DB_LIMIT))
        value = min(max(value, low), high)
        row.append(math.log1p(value / 3) if name.endswith("_db") else value)
    return np.array(row, np.float32)


def _is_soft(residual: ResidualSpectrum, fit: _FamilyFit) -> bool:
    """Whether a family is that of a swell, which has few harmonics, and not of a click."""
    bins = fit.fundamental * np.arange(1, 9)
    heights = harmonics.at(residual.db[residual.raw_rows :], bins).max(axis=0)
    return bool(
        heights.sum() < harmonics.at(residual.free, bins).sum() * (heights.max() - _SOFT_DB)
    )


def _as_rough_ball(found: list[FaultEvidence]) -> list[FaultEvidence]:
    """A broken cage clicks. What swells at its rate is a ball that it carries through the load."""
    *others, swell = found
    ball = next(evidence for evidence in others if evidence.fault == "ball")
    if swell.features["flat_db"] <= 2 * ball.features["flat_db"]:
        return others
    swell.features["spin_db"] = ball.features["first_db"]  # a neighbour's swell has no such trace
    lines = tuple(replace(line, fault="ball") for line in swell.lines)
    swell = replace(swell, fault="ball", lines=lines, kind=CAGE_MODULATION)
    return [*(evidence for evidence in others if evidence is not ball), swell]


def _fit(
    residual: ResidualSpectrum, fault: str, orders: Orders, cage: _FamilyFit | None = None
) -> _FamilyFit:
    """Where, within the slip allowed, this fault's lines fit best."""
    expected = orders.strike_order(fault) * residual.shaft
    reach = 3 * SLIP[fault]
    slowest = 1 - (_CAGE_DRAG if fault == "cage" else reach)
    grid = harmonics.search_grid(slowest * expected, (1 + reach) * expected)
    cost = np.minimum(((grid / expected - 1) / SLIP[fault]) ** 2, 16) / 2
    centres = harmonics.CENTRE_WEIGHT[fault] * harmonics.harmonic_sum(residual.db, grid)
    if cage and cage.mean_db > _WORTH_CLAIMING_DB:
        orders = replace(orders, ftf=cage.fundamental / residual.shaft)
    fits = []
    for order in harmonics.sideband_orders(fault, orders):
        spacing = order * residual.shaft
        sidebands = harmonics.at(residual.db, harmonics.sideband_bins(grid, np.array(spacing))).sum(
            axis=-1
        )
        scores = residual.best(centres + harmonics.SIDEBAND_WEIGHT[fault] * sidebands) - cost
        mean_db = float(scores.max() / harmonics.WEIGHTS.sum())
        fits.append(_FamilyFit(fault, expected, float(grid[scores.argmax()]), spacing, mean_db))
    return max(fits, key=lambda fit: fit.mean_db)


def _family(fit: _FamilyFit, size: int) -> Floats:
    centres = fit.fundamental * np.arange(1, min(size / fit.fundamental + 1, 12))
    reach = _SIDEBANDS_CLAIMED[fit.fault]
    # Sidebands that pass zero fold back.
    return np.ravel(np.abs(np.add.outer(centres, fit.spacing * np.arange(-reach, reach + 1))))


def _evidence(residual: ResidualSpectrum, fit: _FamilyFit) -> FaultEvidence:
    spectra = residual.spectra
    bins = fit.fundamental * harmonics.HARMONICS
    weights = harmonics.WEIGHTS / harmonics.WEIGHTS.sum()
    heights = harmonics.at(residual.db, bins)  # views × harmonics
    by_view = heights @ weights
    each = residual.best(heights)
    sidebands = harmonics.sideband_bins(np.array(fit.fundamental), np.array(fit.spacing))
    paired = harmonics.paired(harmonics.at(residual.db, sidebands))
    parents = harmonics.at(
        residual.sharp_db[residual.raw_rows :], fit.fundamental * _FRACTIONS
    ).max(axis=0)
    features = {
        "first_db": each[0],
        "second_db": each[1],
        "higher_db": each[2:].mean(),
        "flat_db": by_view[residual.raw_rows :].max(),
        "smeared_db": residual.best(harmonics.at(residual.smeared_db, bins) @ weights),
        "sidebands_db": paired[residual.raw_rows :].max(),
        "spin_db": 0.0,
        "order": fit.fundamental / residual.shaft,  # for the vetoes only
        "bands": np.minimum(by_view / 3, 1).mean(),
        "slip": abs(fit.fundamental / fit.expected - 1) / SLIP[fit.fault],
        "hidden": 1 - harmonics.at(residual.free, fit.expected * harmonics.HARMONICS) @ weights,
        # The family may be every n-th line of a slower one.
        "parent_db": (parents.sum(axis=1) / np.count_nonzero(_FRACTIONS, axis=1)).max(),
    }
    lines = tuple(
        _line(residual, fit, harmonic)
        for harmonic, height in enumerate(heights.max(axis=0), start=1)
        if height > _VISIBLE_DB
    )
    rate_hz = fit.fundamental * spectra.bin_hz
    values = {name: float(value) for name, value in features.items()}
    return FaultEvidence(fit.fault, rate_hz, lines, values, fit.fault)


def _line(residual: ResidualSpectrum, fit: _FamilyFit, harmonic: int) -> Line:
    centre = round(harmonic * fit.fundamental)
    low = max(centre - PADDING, 0)
    heights = residual.ratio[:, low : centre + PADDING + 1].max(axis=0)
    return Line(
        fault=fit.fault,
        harmonic=harmonic,
        expected_hz=round(harmonic * fit.expected * residual.spectra.bin_hz, 2),
        found_hz=round((low + int(heights.argmax())) * residual.spectra.bin_hz, 2),
        db=round(10 * float(np.log10(heights.max())), 1),
    )


_PEER = 0.6  # of the tallest family's height in dB, which another must reach to be its equal
_BESIDE = 0.03  # a rate within this share of a shaft harmonic
_PLAIN_MARGIN = 4.0  # in the speed search's points; one plain line is worth about seven


def may_be_vanes(candidate: FaultEvidence) -> bool:
    """Whether a speed slightly different would do as well, and make the family a shaft harmonic."""
    return _beside_shaft(candidate) and candidate.features["speed_margin"] < _PLAIN_MARGIN


def is_overtone(candidate: FaultEvidence) -> bool:
    """Whether a family is only some of the lines of a slower one, such as a valve's."""
    if _beside_shaft(candidate):  # its own sidebands then look like that slower family
        return False
    # The cage's harmonics may lie between a race's lines, and a ball brings them along.
    share = {"inner": 1, "outer": 1, "ball": 2}.get(candidate.kind, _PEER)
    return candidate.features["parent_db"] > share * candidate.features["flat_db"]


def is_spurious(second: FaultEvidence) -> bool:
    """A strong fault leaves lesser lines, and unequal elements make it swell."""
    features = second.features
    echo = features["lattice_db"] > features["flat_db"]
    return features["standing"] <= _PEER or echo or second.kind == CAGE_MODULATION


def _beside_shaft(candidate: FaultEvidence) -> bool:
    order = candidate.features["order"]
    return abs(order - round(order)) < min(_BESIDE * order, 0.15)
