"""The evidence for each fault, once rival explanations have taken their lines.

The shaft and the mains take theirs first. Then the strongest fault takes its harmonics and
sidebands, and the next is judged on what is left, so that one line never names two faults.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import combs
from listenstick.diagnosis.bearing import FAULTS, Orders
from listenstick.diagnosis.field import Field
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.diagnosis.speed import Speed
from listenstick.diagnosis.stranger import SLOWEST_ORDER, Stranger, strongest_stranger
from listenstick.diagnosis.verdict import Line

_WORTH_CLAIMING_DB = 2.5  # mean over a comb's lines; below it there is nothing to explain
_SIDEBANDS_CLAIMED = {"inner": 5, "outer": 2, "ball": 3, "cage": 0}
_CAGE_DRAG = 0.12  # the share by which a damaged cage or ball may hold the cage back
_FRACTIONS = np.tril(np.arange(1, 8) / np.arange(2, 9)[:, None])  # 1/2; 1/3, 2/3; and so on
_RACES = {"inner", "outer"}
_VISIBLE_DB = 1.0
_SOFT_DB = 7.5  # even a jittery click's first eight harmonics average within this of the tallest
RUBBING = "rubbing"  # a rough ball, heard at the rate at which the cage carries it round
_KINDS = (*FAULTS, RUBBING)

FEATURES = (
    "first_db", "second_db", "higher_db", "flat_db", "bands", "smeared_db",
    "sidebands_db", "cage_db", "spin_db", "slip", "hidden",
    "lattice_db", "parent_db", "stranger_db", "rival_db", "standing",
    "speed_margin", "noise", "resolution",
    "energy_entropy", "singular_value_entropy", "power_spectrum_entropy",
    *(f"is_{kind}" for kind in _KINDS),
)  # fmt: skip


@dataclass(frozen=True)
class Evidence:
    fault: str
    rate_hz: float
    lines: tuple[Line, ...]
    features: dict[str, float]
    kind: str  # the fault again, or RUBBING

    def bears_out(self, faults: Collection[str]) -> bool:
        """Whether a bearing with these faults would rightly give this evidence."""
        at_cage_rate = self.kind in ("cage", RUBBING)
        return self.fault in faults or (at_cage_rate and ("ball" in faults or "cage" in faults))


@dataclass(frozen=True)
class _Fit:
    fault: str
    expected: float
    fundamental: float
    spacing: float
    mean_db: float  # of its lines, with credit for sidebands, less the cost of its slip


def gather(spectra: Spectra, speed: Speed | None) -> tuple[list[Evidence], Stranger]:
    """The evidence for each fault, strongest first, and the comb to report if none is named."""
    field = Field(spectra, speed.shaft_hz / spectra.bin_hz if speed else 0.0)
    grid = combs.search_grid(max(SLOWEST_ORDER * field.shaft, 6 * PADDING), field.bins.size / 3)
    stranger = strongest_stranger(field, grid)
    if speed is None or (orders := speed.orders) is None:
        return [], stranger
    found: list[Evidence] = []
    claimed: set[str] = set()
    cage = _fit(field, "cage", orders)
    fits = {fault: _fit(field, fault, orders, cage) for fault in ("inner", "outer", "ball")}
    fits["cage"] = cage
    while fits:
        # Every fault modulates at the cage's rate a little, so the cage comes last.
        fit = max(fits.values(), key=lambda fit: (fit.fault != "cage", fit.mean_db))
        del fits[fit.fault]
        evidence = _evidence(field, fit)
        rubbing = fit.fault == "cage" and _is_soft(field, fit)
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
            field.claim(_family(fit, field.bins.size))
            fits = {fault: _fit(field, fault, orders, cage) for fault in fits}

    if rubbing:
        found = _as_rough_ball(found)
    left = field.sharp_db[field.views :].max(axis=0)
    strangers = combs.comb(left, grid) / combs.WEIGHTS.sum()
    for evidence in found:
        rate = evidence.rate_hz / spectra.bin_hz
        rival_db = max(other.features["flat_db"] for other in found if other is not evidence)
        evidence.features.update(
            stranger_db=float(strangers[(grid > rate / 3) & (grid < 2 * rate)].max(initial=0)),
            # A worn or rough bearing ticks a little at every rate, and a flaw at its own.
            rival_db=rival_db,
            standing=min((evidence.features["flat_db"] + 1) / (rival_db + 1), 1),
            speed_margin=speed.margin,
            noise=spectra.windows**-0.5,
            resolution=PADDING / field.shaft,
            energy_entropy=spectra.entropies[0],
            singular_value_entropy=spectra.entropies[1],
            power_spectrum_entropy=spectra.entropies[2],
            **{f"is_{kind}": float(kind == evidence.kind) for kind in _KINDS},
        )
    return found, stranger


def _is_soft(field: Field, fit: _Fit) -> bool:
    """Whether a comb is that of a swell, which has few harmonics, and not of a click."""
    bins = fit.fundamental * np.arange(1, 9)
    heights = combs.at(field.db[field.views :], bins).max(axis=0)
    return bool(heights.sum() < combs.at(field.free, bins).sum() * (heights.max() - _SOFT_DB))


def _as_rough_ball(found: list[Evidence]) -> list[Evidence]:
    """A broken cage clicks. What swells at its rate is a ball that it carries through the load."""
    *others, swell = found
    ball = next(evidence for evidence in others if evidence.fault == "ball")
    if swell.features["flat_db"] <= 2 * ball.features["flat_db"]:
        return others
    swell.features["spin_db"] = ball.features["first_db"]  # a neighbour's swell has no such trace
    lines = tuple(replace(line, fault="ball") for line in swell.lines)
    swell = replace(swell, fault="ball", lines=lines, kind=RUBBING)
    return [*(evidence for evidence in others if evidence is not ball), swell]


def _fit(field: Field, fault: str, orders: Orders, cage: _Fit | None = None) -> _Fit:
    """Where, within the slip allowed, this fault's lines fit best."""
    expected = orders.strike_order(fault) * field.shaft
    reach = 3 * combs.SLIP[fault]
    slowest = 1 - (_CAGE_DRAG if fault == "cage" else reach)
    grid = combs.search_grid(slowest * expected, (1 + reach) * expected)
    cost = np.minimum(((grid / expected - 1) / combs.SLIP[fault]) ** 2, 16) / 2
    harmonics = combs.CENTRE_WEIGHT[fault] * combs.comb(field.db, grid)
    if cage and cage.mean_db > _WORTH_CLAIMING_DB:
        orders = replace(orders, ftf=cage.fundamental / field.shaft)
    fits = []
    for order in combs.sideband_orders(fault, orders):
        spacing = order * field.shaft
        sidebands = combs.at(field.db, combs.sideband_bins(grid, np.array(spacing))).sum(axis=-1)
        scores = field.best(harmonics + combs.SIDEBAND_WEIGHT[fault] * sidebands) - cost
        mean_db = float(scores.max() / combs.WEIGHTS.sum())
        fits.append(_Fit(fault, expected, float(grid[scores.argmax()]), spacing, mean_db))
    return max(fits, key=lambda fit: fit.mean_db)


def _family(fit: _Fit, size: int) -> Floats:
    harmonics = fit.fundamental * np.arange(1, min(size / fit.fundamental + 1, 12))
    reach = _SIDEBANDS_CLAIMED[fit.fault]
    # Sidebands that pass zero fold back.
    return np.ravel(np.abs(np.add.outer(harmonics, fit.spacing * np.arange(-reach, reach + 1))))


def _evidence(field: Field, fit: _Fit) -> Evidence:
    spectra = field.spectra
    bins = fit.fundamental * combs.HARMONICS
    weights = combs.WEIGHTS / combs.WEIGHTS.sum()
    heights = combs.at(field.db, bins)  # views × harmonics
    by_view = heights @ weights
    each = field.best(heights)
    sidebands = combs.sideband_bins(np.array(fit.fundamental), np.array(fit.spacing))
    paired = combs.paired(combs.at(field.db, sidebands))
    parents = combs.at(field.sharp_db[field.views :], fit.fundamental * _FRACTIONS).max(axis=0)
    features = {
        "first_db": each[0],
        "second_db": each[1],
        "higher_db": each[2:].mean(),
        "flat_db": by_view[field.views :].max(),
        "smeared_db": field.best(combs.at(field.smeared_db, bins) @ weights),
        "sidebands_db": paired[field.views :].max(),
        "spin_db": 0.0,
        "order": fit.fundamental / field.shaft,  # for the vetoes only
        "bands": np.minimum(by_view / 3, 1).mean(),
        "slip": abs(fit.fundamental / fit.expected - 1) / combs.SLIP[fit.fault],
        "hidden": 1 - combs.at(field.free, fit.expected * combs.HARMONICS) @ weights,
        # The comb may be every n-th line of a slower one.
        "parent_db": (parents.sum(axis=1) / np.count_nonzero(_FRACTIONS, axis=1)).max(),
    }
    lines = tuple(
        _line(field, fit, harmonic)
        for harmonic, height in enumerate(heights.max(axis=0), start=1)
        if height > _VISIBLE_DB
    )
    rate_hz = fit.fundamental * spectra.bin_hz
    values = {name: float(value) for name, value in features.items()}
    return Evidence(fit.fault, rate_hz, lines, values, fit.fault)


def _line(field: Field, fit: _Fit, harmonic: int) -> Line:
    centre = round(harmonic * fit.fundamental)
    low = max(centre - PADDING, 0)
    heights = field.ratio[:, low : centre + PADDING + 1].max(axis=0)
    return Line(
        fault=fit.fault,
        harmonic=harmonic,
        expected_hz=round(harmonic * fit.expected * field.spectra.bin_hz, 2),
        found_hz=round((low + int(heights.argmax())) * field.spectra.bin_hz, 2),
        db=round(10 * float(np.log10(heights.max())), 1),
    )
