"""Lines and harmonic families in a spectrum. Positions are in bins, and may be fractional."""

import copy
import math
from collections.abc import Hashable, Mapping
from functools import lru_cache

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.dsp import kernel
from listenstick.machine.rows import SUPPLIES_HZ

HARMONICS = np.arange(1.0, 6)
WEIGHTS = np.array([1.0, 0.8, 0.6, 0.5, 0.4])  # higher harmonics fade and smear

# How much harmonics and sidebands speak for each fault. Where two faults share a rate, a bare
# family is the fixed flaw's, and one with sidebands the moving flaw's.
CENTRE_WEIGHT = {"inner": 0.85, "outer": 1.0, "ball": 0.8, "cage": 1.0}
SIDEBAND_WEIGHT = {"inner": 0.4, "outer": 0.2, "ball": 0.4, "cage": 0.0}

SIDEBAND_HARMONICS, SIDEBAND_SIDES = np.repeat([1.0, 2], 4), np.tile([-2.0, -1, 1, 2], 2)
LINE_WIDTH = (1.5 * PADDING, 0.001)  # in bins, and as a share of its frequency

SLOWEST_ORDER = 0.28  # no bearing strikes less often in a turn
# The lines of a family n times as slow that are no lines of any faster one.
_BETWEEN = {
    n: np.array([m / n for m in range(1, 5 * n) if math.gcd(m, n) == 1]) for n in range(8, 1, -1)
}
_SMEAR = 0.012  # a wandering line spreads by up to this share of its frequency, each way


def noise_gate(windows: int) -> float:
    """The height over the floor that noise passes in about one bin in a hundred."""
    return (1 + 0.7 / math.sqrt(windows)) ** 3


def gate_db(windows: int) -> float:
    return 10 * math.log10(noise_gate(windows))


def strength_db(ratio: Floats, windows: int) -> Floats:
    """The height of each bin over what noise reaches, or zero."""
    return kernel.db_over(ratio, noise_gate(windows))


def at(spectrum: Floats | Flags, bins: Floats) -> Floats:
    """The last axis read at `bins`; zero off either end."""
    index = np.rint(bins).astype(np.intp)
    inside = (index > 0) & (index < spectrum.shape[-1])
    values: Floats = spectrum.take(index, axis=-1, mode="clip") * inside
    return values


def harmonic_sum(
    spectrum: Floats, bins: Floats, multiples: Floats = HARMONICS, weights: Floats = WEIGHTS
) -> Floats:
    """The weighted sum over the harmonics of each of `bins`."""
    return kernel.line_sums(spectrum, bins, multiples, np.zeros(multiples.size), weights)


def family_sum(spectrum: Floats, bins: Floats, *, spacing: float, pattern: str) -> Floats:
    """The sum over the harmonics of each of `bins` and their sidebands, as a fault weighs them."""
    return kernel.line_sums(
        spectrum,
        bins,
        np.concatenate([HARMONICS, SIDEBAND_HARMONICS]),
        np.concatenate([0 * HARMONICS, spacing * SIDEBAND_SIDES]),
        np.concatenate([CENTRE_WEIGHT[pattern] * WEIGHTS, np.full(8, SIDEBAND_WEIGHT[pattern])]),
    )


def unshared_sum(
    spectrum: Floats,
    families: Floats,
    shafts: Floats,
    lines: tuple[Floats, Floats, Floats],
    *,
    clear_of_family: bool = False,
    clear_of_shaft: bool = False,
) -> Floats:
    """The weighted sum of those lines that are not `near_multiple` of the family or the shaft.

    `lines` holds the multiples of the family and of the shaft that add up to each, and its weight.
    """
    clear_of = clear_of_family, clear_of_shaft
    return kernel.unshared_sums(
        spectrum, families, shafts, lines, clear_of=clear_of, width=LINE_WIDTH
    )


def is_overtone_of(spectrum: Floats, fundamental: float, slower: float) -> bool:
    """Whether the family's lines are a slower one's, and hardly taller than its others nearby."""
    count = round(fundamental / slower)
    if count < 3 or abs(fundamental / count - slower) > PADDING / 2:
        return False
    beside = np.add.outer([-1 / count, 1 / count], HARMONICS)
    others = (at(spectrum, fundamental * beside) @ WEIGHTS).mean()
    return bool(others > 0.8 * harmonic_sum(spectrum, np.array(fundamental)))


def search_grid(low: float, high: float) -> Floats:
    """Fundamentals so close that the last harmonic misses no bin."""
    return np.arange(low, high, 1 / HARMONICS[-1])


def highest_peaks(values: Floats, count: int) -> list[int]:
    """The indices of the highest positive local maxima, highest first."""
    inner = values[1:-1]
    peaks = 1 + np.flatnonzero((inner > 0) & (inner >= values[:-2]) & (inner > values[2:]))
    highest: list[int] = peaks[np.argsort(-values[peaks], kind="stable")[:count]].tolist()
    return highest


def sideband_bins(fundamental: Floats, spacing: Floats) -> Floats:
    """Two pairs of sidebands around each of the first two harmonics, on a new last axis."""
    centres = np.multiply.outer(fundamental, SIDEBAND_HARMONICS)
    return np.asarray(centres + np.multiply.outer(spacing, SIDEBAND_SIDES))


def paired(sidebands: Floats) -> Floats:
    """The mean height of what was read at `sideband_bins`. A lone one may be any other line."""
    pairs = sidebands.reshape(*sidebands.shape[:-1], 2, 4)
    height: Floats = np.sqrt(pairs[..., :2] * pairs[..., :1:-1]).mean(axis=(-2, -1))
    return height


def line_width(bins: Floats) -> Floats:
    """How far a steady line spreads each way: the taper's lobe, and the speed's unsteadiness."""
    return LINE_WIDTH[0] + LINE_WIDTH[1] * bins


def near_multiple(bins: Floats, spacing: Floats | float) -> Flags:
    near: Flags = np.abs(bins - spacing * np.rint(bins / spacing)) < line_width(bins)
    return near


@lru_cache(maxsize=8)
def mains_bins(
    size: int, bin_hz: float, *, multiple: int, supplies_hz: tuple[float, ...] = SUPPLIES_HZ
) -> Flags:
    """The bins at harmonics of `multiple` times the frequency of either supply."""
    bins = np.arange(size, dtype=np.float64)
    either: Flags = np.any([near_multiple(bins, multiple * hz / bin_hz) for hz in supplies_hz], 0)
    either.flags.writeable = False
    return either


def slower_knock(heights_db: Floats, fundamental: Floats, shaft: float) -> float | None:
    """The rate, slower than any cage, of a valve or belt whose harmonics this family is."""

    def mean_db(multiples: Floats) -> Floats:
        weights = np.full(multiples.size, 1 / multiples.size)
        return harmonic_sum(heights_db, fundamental, multiples, weights)

    own_db = mean_db(HARMONICS)
    for n, between in _BETWEEN.items():
        slower = float(fundamental) / n
        if slower < SLOWEST_ORDER * shaft and mean_db(between) > 0.6 * own_db:
            return slower
    return None


class ResidualSpectrum:
    """The lines that no owner has claimed, in every band's raw and whitened spectrum."""

    def __init__(self, spectra: Spectra) -> None:
        self.spectra = spectra
        self.ratio = np.vstack([spectra.raw, spectra.whitened])
        self.raw_rows = len(spectra.raw)
        self.bins = np.arange(self.ratio.shape[1], dtype=np.float64)
        self.all_db = strength_db(self.ratio, spectra.windows)
        noise = math.gamma(4 / 3) if spectra.windows == 1 else 1.0  # the mean of its cube root
        self._excess = kernel.cube_roots(self.ratio) - np.float32(noise)
        self._tallest_db = self.all_db.max(axis=0)
        self._reach = np.maximum(_SMEAR * self.bins, 3 * PADDING)
        self._scale = np.sqrt(1.6 / (PADDING * (self._reach - PADDING))).astype(np.float32)
        self.claims: dict[Hashable, Flags] = {}
        self.free: Flags = np.ones(self.bins.size, bool)
        self.db = self.sharp_db = self.all_db
        self.smeared_db: Floats = np.zeros(self.all_db.shape, np.float32)

    @property
    def whitened_db(self) -> Floats:
        """The tallest of the whitened spectra's sharp lines."""
        tallest: Floats = self.sharp_db[self.raw_rows :].max(axis=0)
        return tallest

    def claimed(self, lines: Mapping[Hashable, Floats]) -> "ResidualSpectrum":
        """Without each owner's lines."""
        new = copy.copy(self)
        new.claims, new.free = self.claims.copy(), self.free.copy()
        for owner, bins in lines.items():
            # A tall line has a wide foot.
            widths = line_width(bins) * (1 + at(self._tallest_db, bins) / 40)
            new.claims[owner] = kernel.covered(self.bins.size, bins, widths)
            new.free &= ~new.claims[owner]
        new.sharp_db = self.all_db * new.free.astype(np.float32)
        new.smeared_db = new._smeared()
        new.db = np.maximum(new.sharp_db, new.smeared_db)
        return new

    def opened(self, owner: Hashable, *, spacing: float | None) -> "ResidualSpectrum":
        """With one owner's lines again. Given their `spacing`, each is less its neighbours."""
        new = copy.copy(self)
        others = [claim for other, claim in self.claims.items() if other != owner]
        (bins,) = np.nonzero(self.claims[owner] & ~np.any(others, axis=0))
        heights = self.all_db[:, bins]
        if spacing:
            numbers = np.rint(bins / spacing)
            neighbours = at(self.all_db, spacing * np.add.outer([-2, -1, 1, 2], numbers))
            two_below, below, above, two_above = neighbours.swapaxes(0, 1)
            # The nearer pair may be the sidebands of a flaw that turns.
            usual = np.minimum(below + above, two_below + two_above) / 2
            heights = np.maximum(heights - usual, 0) * (numbers > 2)
        new.sharp_db, new.db = self.sharp_db.copy(), self.db.copy()
        new.sharp_db[:, bins] = new.db[:, bins] = heights
        return new

    def _smeared(self) -> Floats:
        """Humps, each as the sharp line that would be as unlikely in noise."""
        # A hump has two shoulders. A sharp line, however tall, lifts only one.
        gate = noise_gate(self.spectra.windows)
        return kernel.humps_db(
            self._excess, self.free, gap=PADDING, reach=self._reach, scale=self._scale, gate=gate
        )

    def best(self, by_band: Floats) -> Floats:
        """The mean of the best raw and the best whitened spectrum."""
        raw, whitened = by_band[: self.raw_rows].max(axis=0), by_band[self.raw_rows :].max(axis=0)
        # What stands far higher in a raw one than in any whitened one is a beat between tones.
        mean: Floats = (np.minimum(raw, 2 * whitened + 2) + whitened) / 2
        return mean
