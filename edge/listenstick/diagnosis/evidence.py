"""The evidence for each fault, once rival explanations have taken their lines.

The shaft and the mains take theirs first. Then the strongest fault takes its harmonics and
sidebands, and the next is judged on what is left, so that one line never names two faults.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis import combs
from listenstick.diagnosis.bearing import FAULTS, Orders
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.diagnosis.speed import Speed
from listenstick.diagnosis.verdict import Line

_SMEAR = 0.012  # a wandering line spreads by up to this share of its frequency, each way
_WORTH_CLAIMING_DB = 2.5  # mean over a comb's lines; below it there is nothing to explain
_SIDEBANDS_CLAIMED = {"inner": 5, "outer": 2, "ball": 3, "cage": 0}
_CAGE_DRAG = 0.12  # the share by which a damaged cage or ball may hold the cage back
_POLES, _MOTOR_SLIP = np.array([1, 2, 4, 6, 8]), 0.05
_CAGE_ORDERS = (0.33, 0.47)  # of any usual bearing
_FEWEST_STRIKES = 2.2  # in a turn, of any race or element
_RACES = {"inner", "outer"}
_VISIBLE_DB = 1.0

FEATURES = (
    "first_db", "second_db", "higher_db", "flat_db", "bands", "smeared_db",
    "sidebands_db", "cage_db", "slip", "hidden",
    "lattice_db", "parent_db", "stranger_db", "rival_db", "speed_margin", "noise", "resolution",
    "energy_entropy", "singular_value_entropy", "power_spectrum_entropy",
    *(f"is_{fault}" for fault in FAULTS),
)  # fmt: skip


@dataclass(frozen=True)
class Evidence:
    fault: str
    rate_hz: float
    lines: tuple[Line, ...]
    features: dict[str, float]


@dataclass(frozen=True)
class Stranger:
    """The strongest comb of impacts that neither the shaft nor a motor explains."""

    rate_hz: float
    harmonics_db: Floats  # over what noise reaches, in the flat views
    suggests: str | None  # the part whose flaw would make such sidebands, or none at all


class _Field:
    """The lines that are still unexplained, in every view."""

    def __init__(self, spectra: Spectra, shaft: float) -> None:
        self.spectra = spectra
        self.shaft = shaft
        self.ratio = np.vstack([spectra.natural, spectra.flat])
        self.views = len(spectra.natural)
        self.bins = np.arange(self.ratio.shape[1], dtype=np.float64)
        self.all_db = combs.strength_db(self.ratio, spectra.windows)
        lasting = spectra.flat.max(axis=0) if spectra.lasting is None else spectra.lasting
        self.lasting_db = combs.strength_db(lasting, 1)
        self.free: Flags = ~combs.mains_bins(self.bins.size, spectra.bin_hz, multiple=2)
        self.claim(shaft * np.arange(self.bins.size / shaft) if shaft else np.zeros(1))

    def claim(self, lines: Floats) -> None:
        lines = lines[(lines >= 0) & (lines < self.bins.size)]
        # A tall line has a wide foot.
        widths = combs.line_width(lines) * (1 + combs.at(self.all_db.max(axis=0), lines) / 40)
        edges = np.zeros(self.bins.size + 1)
        for ends, step in ((np.ceil(lines - widths), 1), (np.floor(lines + widths) + 1, -1)):
            np.add.at(edges, np.clip(ends, 0, self.bins.size).astype(np.intp), step)
        self.free &= np.cumsum(edges)[:-1] == 0
        self.sharp_db = self.all_db * self.free
        self.smeared_db = self._smeared() * self.free
        self.db = np.maximum(self.sharp_db, self.smeared_db)

    def _smeared(self) -> Floats:
        """Humps, each as the sharp line that would be as unlikely in noise."""
        windows = self.spectra.windows
        noise = math.gamma(4 / 3) if windows == 1 else 1.0  # the mean of its cube root
        sums = np.cumsum((np.cbrt(self.ratio) - np.float32(noise)) * self.free, axis=1)
        reach = np.maximum(_SMEAR * self.bins, 3 * PADDING)

        def up_to(offset: Floats | float) -> Floats:
            return sums.take((self.bins + offset).astype(np.intp), axis=1, mode="clip")

        # A hump has two shoulders. A sharp line, however tall, lifts only one.
        shoulder = np.minimum(up_to(-PADDING) - up_to(-reach), up_to(reach) - up_to(PADDING))
        scale = np.sqrt(1.6 / (PADDING * (reach - PADDING))).astype(np.float32)
        return combs.strength_db((1 + shoulder * scale) ** 3, windows)

    def best(self, by_view: Floats) -> Floats:
        """The mean of the best natural and the best flat view."""
        natural, flat = by_view[: self.views].max(axis=0), by_view[self.views :].max(axis=0)
        # What stands far higher in a natural view than in any flat one is a beat between tones.
        mean: Floats = (np.minimum(natural, 2 * flat + 2) + flat) / 2
        return mean


@dataclass(frozen=True)
class _Fit:
    fault: str
    expected: float
    fundamental: float
    spacing: float
    mean_db: float  # of its lines, with credit for sidebands, less the cost of its slip


def gather(spectra: Spectra, speed: Speed | None) -> tuple[list[Evidence], Stranger]:
    """The evidence for each fault, strongest first, and the comb to report if none is named."""
    field = _Field(spectra, speed.shaft_hz / spectra.bin_hz if speed else 0.0)
    grid = combs.search_grid(max(0.15 * field.shaft, 6 * PADDING), field.bins.size / 3)
    stranger = _stranger(field, grid)
    if speed is None or (orders := speed.orders) is None:
        return [], stranger
    found: list[Evidence] = []
    claimed: set[str] = set()
    cage = _fit(field, "cage", orders)
    # Every fault modulates at the cage's rate a little, so the cage comes last.
    for waiting in (["inner", "outer", "ball"], ["cage"]):
        while waiting:
            fit = max(
                (_fit(field, fault, orders, cage) for fault in waiting), key=lambda f: f.mean_db
            )
            waiting.remove(fit.fault)
            evidence = _evidence(field, fit)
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

    left = field.sharp_db[field.views :].max(axis=0)
    strangers = combs.comb(left, grid) / combs.WEIGHTS.sum()
    for evidence in found:
        rate = evidence.rate_hz / spectra.bin_hz
        evidence.features.update(
            stranger_db=float(strangers[(grid > rate / 3) & (grid < 2 * rate)].max(initial=0)),
            # A worn or rough bearing ticks a little at every rate, and a flaw at its own.
            rival_db=max(other.features["flat_db"] for other in found if other is not evidence),
            speed_margin=speed.margin,
            noise=spectra.windows**-0.5,
            resolution=PADDING / field.shaft,
            energy_entropy=spectra.entropies[0],
            singular_value_entropy=spectra.entropies[1],
            power_spectrum_entropy=spectra.entropies[2],
            **{f"is_{fault}": float(fault == evidence.fault) for fault in FAULTS},
        )
    return found, stranger


def _fit(field: _Field, fault: str, orders: Orders, cage: _Fit | None = None) -> _Fit:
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


def _evidence(field: _Field, fit: _Fit) -> Evidence:
    spectra = field.spectra
    bins = fit.fundamental * combs.HARMONICS
    weights = combs.WEIGHTS / combs.WEIGHTS.sum()
    heights = combs.at(field.db, bins)  # views × harmonics
    by_view = heights @ weights
    each = field.best(heights)
    sidebands = combs.sideband_bins(np.array(fit.fundamental), np.array(fit.spacing))
    paired = combs.paired(combs.at(field.db, sidebands))
    sharp = field.sharp_db[field.views :].max(axis=0)
    features = {
        "first_db": each[0],
        "second_db": each[1],
        "higher_db": each[2:].mean(),
        "flat_db": by_view[field.views :].max(),
        "smeared_db": field.best(combs.at(field.smeared_db, bins) @ weights),
        "sidebands_db": paired[field.views :].max(),
        "lasting_db": combs.at(field.lasting_db * field.free, bins) @ weights,
        "bands": np.minimum(by_view / 3, 1).mean(),
        "slip": abs(fit.fundamental / fit.expected - 1) / combs.SLIP[fit.fault],
        "hidden": 1
        - combs.at(field.free.astype(np.float32), fit.expected * combs.HARMONICS) @ weights,
        # The comb may be every n-th line of a slower one.
        "parent_db": max(
            combs.at(sharp, fit.fundamental * np.arange(1, n) / n).mean() for n in range(2, 9)
        ),
    }
    lines = tuple(
        _line(field, fit, harmonic)
        for harmonic, height in enumerate(heights.max(axis=0), start=1)
        if height > _VISIBLE_DB
    )
    rate_hz = fit.fundamental * spectra.bin_hz
    return Evidence(fit.fault, rate_hz, lines, {name: float(v) for name, v in features.items()})


def _line(field: _Field, fit: _Fit, harmonic: int) -> Line:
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


def _stranger(field: _Field, grid: Floats) -> Stranger:
    flat = field.sharp_db[field.views :].max(axis=0)
    scores = combs.comb(flat, grid)
    if field.shaft:
        # A motor's field runs a little ahead of its shaft, and buzzes once for each pole.
        ahead = grid[:, None] / (field.shaft * _POLES) - 1
        scores[((ahead > -0.002) & (ahead < _MOTOR_SLIP)).any(axis=1)] = 0
    fundamental = np.array(grid[scores.argmax()])
    return Stranger(
        rate_hz=float(fundamental * field.spectra.bin_hz),
        harmonics_db=combs.at(flat, fundamental * combs.HARMONICS),
        suggests=_suggestion(flat, fundamental, field.shaft) if field.shaft else None,
    )


def _suggestion(heights_db: Floats, fundamental: Floats, shaft: float) -> str | None:
    """A flaw that moves through the load leaves sidebands at the rate at which it does so."""
    order = fundamental / shaft
    if order < _FEWEST_STRIKES:
        return "cage" if _CAGE_ORDERS[0] <= order <= _CAGE_ORDERS[1] else None

    def paired_db(spacing: Floats) -> Floats:
        return combs.paired(combs.at(heights_db, combs.sideband_bins(fundamental, spacing)))

    cages = combs.search_grid(_CAGE_ORDERS[0] * shaft, _CAGE_ORDERS[1] * shaft)
    moving = {"inner": float(paired_db(np.array(shaft))), "ball": float(paired_db(cages).max())}
    # A fixed flaw has weak sidebands too, from unbalance and unequal elements.
    moving["outer"] = 0.35 * float(combs.at(heights_db, fundamental * combs.HARMONICS[:2]).mean())
    return max(moving, key=lambda fault: moving[fault])
