"""Lines and harmonic families in a spectrum. Positions are in bins, and may be fractional."""

import math
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.machine.bearing import Orders

HARMONICS = np.arange(1.0, 6)
WEIGHTS = np.array([1.0, 0.8, 0.6, 0.5, 0.4])  # higher harmonics fade and smear

# How much harmonics and sidebands speak for each fault. Where two faults share a rate, a bare
# family is the fixed flaw's, and one with sidebands the moving flaw's.
CENTRE_WEIGHT = {"inner": 0.85, "outer": 1.0, "ball": 0.8, "cage": 1.0}
SIDEBAND_WEIGHT = {"inner": 0.4, "outer": 0.2, "ball": 0.4, "cage": 0.0}

_SIDEBAND_HARMONICS, _SIDEBAND_SIDES = np.repeat([1, 2], 4), np.tile([-2, -1, 1, 2], 2)
_MAINS_HZ = (50.0, 60.0)


def noise_gate(windows: int) -> float:
    """The height over the floor that noise passes in about one bin in a hundred."""
    return float((1 + 0.7 / np.sqrt(windows)) ** 3)


def strength_db(ratio: Floats, windows: int) -> Floats:
    """The height of each bin over what noise reaches, or zero."""
    db: Floats = 10 * np.log10(np.maximum(ratio / np.float32(noise_gate(windows)), 1))
    return db


def at(spectrum: Floats | Flags, bins: Floats) -> Floats:
    """The last axis read at `bins`; zero off either end."""
    index = np.rint(bins).astype(np.intp)
    inside = (index > 0) & (index < spectrum.shape[-1])
    values: Floats = spectrum.take(index, axis=-1, mode="clip") * inside
    return values


def harmonic_sum(spectrum: Floats, bins: Floats) -> Floats:
    """The weighted sum over the harmonics of each of `bins`."""
    return np.asarray(at(spectrum, np.multiply.outer(bins, HARMONICS)) @ WEIGHTS.astype(np.float32))


def search_grid(low: float, high: float) -> Floats:
    """Fundamentals so close that the last harmonic misses no bin."""
    return np.arange(low, high, 1 / HARMONICS[-1])


def highest_peaks(values: Floats, count: int) -> list[int]:
    """The indices of the highest positive local maxima, highest first."""
    inner = values[1:-1]
    peaks = 1 + np.flatnonzero((inner > 0) & (inner >= values[:-2]) & (inner > values[2:]))
    return [int(peak) for peak in peaks[np.argsort(-values[peaks], kind="stable")[:count]]]


def sideband_orders(fault: str, orders: Orders) -> tuple[float, ...]:
    """The rates at which a flaw may pass through the load: a fixed load, or one that turns."""
    return (orders.ftf, 1 - orders.ftf) if fault == "ball" else (1.0,)


def sideband_bins(fundamental: Floats, spacing: Floats) -> Floats:
    """Two pairs of sidebands around each of the first two harmonics, on a new last axis."""
    centres = np.multiply.outer(fundamental, _SIDEBAND_HARMONICS)
    return np.asarray(centres + np.multiply.outer(spacing, _SIDEBAND_SIDES))


def paired(sidebands: Floats) -> Floats:
    """The mean height of what was read at `sideband_bins`. A lone one may be any other line."""
    pairs = sidebands.reshape(*sidebands.shape[:-1], 2, 4)
    height: Floats = np.sqrt(pairs[..., :2] * pairs[..., :1:-1]).mean(axis=(-2, -1))
    return height


def line_width(bins: Floats) -> Floats:
    """How far a steady line spreads each way: the taper's lobe, and the speed's unsteadiness."""
    return 1.5 * PADDING + 0.001 * bins


def near_multiple(bins: Floats, spacing: Floats | float) -> Flags:
    near: Flags = np.abs(bins - spacing * np.rint(bins / spacing)) < line_width(bins)
    return near


def mains_bins(size: int, bin_hz: float, *, multiple: int) -> Flags:
    """The bins at harmonics of `multiple` times the frequency of either supply."""
    bins = np.arange(size, dtype=np.float64)
    fifty, sixty = (near_multiple(bins, multiple * hz / bin_hz) for hz in _MAINS_HZ)
    either: Flags = fifty | sixty
    return either


_SMEAR = 0.012  # a wandering line spreads by up to this share of its frequency, each way


class ResidualSpectrum:
    """The lines that are still unexplained, in every view."""

    def __init__(self, spectra: Spectra, shaft: float) -> None:
        self.spectra = spectra
        self.shaft = shaft
        self.ratio = np.vstack([spectra.raw, spectra.whitened])
        self.raw_rows = len(spectra.raw)
        self.bins = np.arange(self.ratio.shape[1], dtype=np.float64)
        self.all_db = strength_db(self.ratio, spectra.windows)
        noise = math.gamma(4 / 3) if spectra.windows == 1 else 1.0  # the mean of its cube root
        self._excess = np.cbrt(self.ratio) - np.float32(noise)
        self.free: Flags = ~mains_bins(self.bins.size, spectra.bin_hz, multiple=2)
        self.claim(shaft * np.arange(self.bins.size / shaft) if shaft else np.zeros(1))

    def claim(self, lines: Floats) -> None:
        lines = lines[(lines >= 0) & (lines < self.bins.size)]
        # A tall line has a wide foot.
        widths = line_width(lines) * (1 + at(self.all_db.max(axis=0), lines) / 40)
        edges = np.zeros(self.bins.size + 1)
        for ends, step in ((np.ceil(lines - widths), 1), (np.floor(lines + widths) + 1, -1)):
            np.add.at(edges, np.clip(ends, 0, self.bins.size).astype(np.intp), step)
        self.free &= np.cumsum(edges)[:-1] == 0
        self.sharp_db = self.all_db * self.free
        self.smeared_db = self._smeared() * self.free
        self.db = np.maximum(self.sharp_db, self.smeared_db)

    def _smeared(self) -> Floats:
        """Humps, each as the sharp line that would be as unlikely in noise."""
        sums = np.cumsum(self._excess * self.free, axis=1)
        reach = np.maximum(_SMEAR * self.bins, 3 * PADDING)

        def up_to(offset: Floats | float) -> Floats:
            return sums.take((self.bins + offset).astype(np.intp), axis=1, mode="clip")

        # A hump has two shoulders. A sharp line, however tall, lifts only one.
        shoulder = np.minimum(up_to(-PADDING) - up_to(-reach), up_to(reach) - up_to(PADDING))
        root = 1 + shoulder * np.sqrt(1.6 / (PADDING * (reach - PADDING))).astype(np.float32)
        return strength_db(root * root * root, self.spectra.windows)

    def best(self, by_view: Floats) -> Floats:
        """The mean of the best raw and the best whitened view."""
        raw, whitened = by_view[: self.raw_rows].max(axis=0), by_view[self.raw_rows :].max(axis=0)
        # What stands far higher in a raw view than in any whitened one is a beat between tones.
        mean: Floats = (np.minimum(raw, 2 * whitened + 2) + whitened) / 2
        return mean


SLOWEST_ORDER = 0.28  # no bearing strikes less often in a turn
_POLES, _MOTOR_SLIP = np.array([1, 2, 4, 6, 8]), 0.05
_CAGE_ORDERS = (0.33, 0.47)  # of any usual bearing
_FEWEST_STRIKES = 2.2  # in a turn, of any race or element


@dataclass(frozen=True)
class UnidentifiedFamily:
    """The strongest family of impacts that neither the shaft nor a motor explains."""

    rate_hz: float
    harmonics_db: Floats  # over what noise reaches, in the whitened views
    suggests: str | None  # the part whose flaw would make such sidebands, or none at all


def strongest_unidentified(residual: ResidualSpectrum, grid: Floats) -> UnidentifiedFamily:
    whitened = residual.sharp_db[residual.raw_rows :].max(axis=0)
    scores = harmonic_sum(whitened, grid)
    if residual.shaft:
        # A motor's field runs a little ahead of its shaft, and buzzes once for each pole.
        for buzz in residual.shaft * _POLES:
            low, high = np.searchsorted(grid, [0.998 * buzz, (1 + _MOTOR_SLIP) * buzz])
            scores[low:high] = 0
    fundamental = np.array(grid[scores.argmax()])
    if (slow := _slower_knock(whitened, fundamental, residual.shaft)) is not None:
        scores[near_multiple(grid, slow)] = 0
        fundamental = np.array(grid[scores.argmax()])
    return UnidentifiedFamily(
        rate_hz=float(fundamental * residual.spectra.bin_hz),
        harmonics_db=at(whitened, fundamental * HARMONICS),
        suggests=_suggestion(whitened, fundamental, residual.shaft) if residual.shaft else None,
    )


def _slower_knock(heights_db: Floats, fundamental: Floats, shaft: float) -> float | None:
    """The rate, slower than any cage, of a valve or belt whose harmonics this family is."""
    own_db = at(heights_db, fundamental * HARMONICS).mean()
    for n in range(8, 1, -1):
        between = fundamental * np.array([m / n for m in range(1, 3 * n) if math.gcd(m, n) == 1])
        slower = float(fundamental / n)
        if slower < SLOWEST_ORDER * shaft and at(heights_db, between).mean() > 0.6 * own_db:
            return slower
    return None


def _suggestion(heights_db: Floats, fundamental: Floats, shaft: float) -> str | None:
    """A flaw that moves through the load leaves sidebands at the rate at which it does so."""
    order = fundamental / shaft
    if order < _FEWEST_STRIKES:
        return "cage" if _CAGE_ORDERS[0] <= order <= _CAGE_ORDERS[1] else None

    def paired_db(spacing: Floats) -> Floats:
        return paired(at(heights_db, sideband_bins(fundamental, spacing)))

    cages = search_grid(_CAGE_ORDERS[0] * shaft, _CAGE_ORDERS[1] * shaft)
    moving = {"inner": float(paired_db(np.array(shaft))), "ball": float(paired_db(cages).max())}
    # A fixed flaw has weak sidebands too, from unbalance and unequal elements.
    moving["outer"] = 0.55 * float(at(heights_db, fundamental * HARMONICS[:2]).mean())
    return max(moving, key=lambda fault: moving[fault])
