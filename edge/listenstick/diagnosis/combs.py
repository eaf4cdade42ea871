"""Lines and families of lines in a spectrum. Positions are in bins, and may be fractional."""

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.bearing import Orders
from listenstick.diagnosis.spectra import PADDING

HARMONICS = np.arange(1.0, 6)
WEIGHTS = np.array([1.0, 0.8, 0.6, 0.5, 0.4])  # higher harmonics fade and smear

# The usual deviation of each rate from theory, as a share. Three times as much is searched.
SLIP = {"inner": 0.006, "outer": 0.008, "ball": 0.009, "cage": 0.009}
# How much harmonics and sidebands speak for each fault. Where two faults share a rate, a bare
# comb is the fixed flaw's, and one with sidebands the moving flaw's.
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


def comb(spectrum: Floats, bins: Floats) -> Floats:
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
