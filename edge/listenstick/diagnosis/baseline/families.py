"""Harmonic families at a bearing's orders that are new since the baseline.

Sound bearings show faint lines at their own orders, so without a baseline a faint line is no fault.
With one, a line that was not there is, and it can be sought several dB deeper in the noise.

Impacts at a rate α tie each frequency f of the whitened spectrum to f + α. That correlation is
taken in narrow bands, and added up over whichever run of bands shows it best, since a bearing rings
in some bands and the noise fills others. Heights are in standard deviations of the noise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.harmonics import highest_peaks, mains_bins
from listenstick.dsp import fourier
from listenstick.dsp.levelling import prewhitened
from listenstick.machine.bearing import Orders

SEGMENT_S = 3.0
HIGHEST_HZ = 800.0
BINS = round(HIGHEST_HZ * SEGMENT_S)
POOLED = 4  # windows

_BAND_HZ = 250.0
_EDGES_HZ = (500.0, 7000.0)
_SHORTEST_RUN = 8  # bands; in fewer, two tones that beat pass for impacts
_LOWEST_BIN = round(5 * SEGMENT_S)
_MAD_TO_DEVIATION = 1.4826

_MOST_LINES = 100
_TALLEST = 200.0
_KNOWN_IN_EACH, _KNOWN_IN_ALL, _FAINTEST = 3.5, 3.5, 0.6
_GROWN = 3.0  # times its learned height, which is 5 dB
_WANDER = 0.02

_FAULTS = ("inner", "outer", "ball")  # a cage's rate is also that of valves and belts
_WEIGHTS = np.array([1.0, 0.8, 0.6]) / math.sqrt(2)  # of the harmonics; noise stays at one
_NAMED = 6.5  # noise reaches about 5, at the best of all the rates that are tried
_LINE = 3.0
_OTHER_LINE, _OTHER_SHARE = 4.5, 0.7

Known = Sequence[tuple[float, float]]  # each line's Hz, and its height in one segment


@dataclass(frozen=True)
class CyclicSpectrum:
    heights: Floats  # BINS, from 0 Hz up
    segments: float


@dataclass(frozen=True)
class NewFamily:
    fault: str
    rate_hz: float
    harmonics: tuple[int, ...]  # those that stand out
    height: float


def cyclic_spectrum(x: Floats, rate_hz: float) -> CyclicSpectrum | None:
    """Of one channel, or None if its band is too narrow."""
    bands = int((min(_EDGES_HZ[1], 0.45 * rate_hz) - _EDGES_HZ[0]) / _BAND_HZ) // 2 * 2
    if bands < _SHORTEST_RUN:
        return None
    size = round(SEGMENT_S * rate_hz)
    starts = np.linspace(0, max(x.size - size, 0), max(round(x.size / size), 1)).astype(np.intp)
    power = sum(_correlations(x[at : at + size], size, bands) for at in starts)
    pairs = np.reshape(power, (-1, 2, BINS))
    pairs = (pairs / (pairs[..., _LOWEST_BIN:].mean(axis=-1, keepdims=True) + 1e-30)).mean(axis=1)
    sums = np.vstack([np.zeros_like(pairs[:1]), pairs.cumsum(axis=0)])
    # The cube root of a mean of n noise powers is nearly normal (Wilson and Hilferty, 1931).
    runs = [
        (np.cbrt((sums[run:] - sums[:-run]).max(axis=0) / run) - 1) * math.sqrt(run)
        for run in range(_SHORTEST_RUN // 2, len(sums))
    ]
    return CyclicSpectrum(_standardised(np.max(runs, axis=0)), x.size / size)


def _correlations(x: Floats, size: int, bands: int) -> Floats:
    """Bands × BINS: the power of each band's correlation with the spectrum above it."""
    width, first = round(_BAND_HZ * SEGMENT_S), round(_EDGES_HZ[0] * SEGMENT_S)
    last = first + bands * width + BINS
    spectrum = fourier.rfft(x, size)[first : min(last, int(0.47 * size))]
    flat = prewhitened(spectrum, width=width // 5, ceiling=3.0)
    flat = np.pad(flat, (0, last - first - flat.size))
    above = np.lib.stride_tricks.sliding_window_view(flat, width + BINS)[::width]
    count = fourier.next_fast_len(width + BINS)
    products = fourier.fft(above, count) * fourier.fft(above[:, :width], count).conj()
    power: Floats = np.square(np.abs(fourier.ifft(products)[:, :BINS]))
    return power


def _standardised(values: Floats) -> Floats:
    centred = values - np.median(values)
    centred[:_LOWEST_BIN] = 0
    heights: Floats = centred / (_MAD_TO_DEVIATION * np.median(np.abs(centred)) + 1e-12)
    return heights.astype(np.float32)


def known_lines(healthy: Sequence[CyclicSpectrum]) -> tuple[tuple[float, float], ...]:
    """A faint line shows when the windows are averaged; one that moves with the speed, in each."""
    each = np.stack([one.heights / math.sqrt(max(one.segments, 1)) for one in healthy])
    mean = each.mean(axis=0)
    mean[(mean < _FAINTEST) | (mean < _KNOWN_IN_ALL / math.sqrt(len(each)))] = 0
    moving = np.median([_nearby_maxima(row, _WANDER / 2) for row in each], axis=0)
    heights = np.where((moving > _KNOWN_IN_EACH) & (mean > 0), moving, mean)
    return tuple(
        (round(at / SEGMENT_S, 2), round(min(float(heights[at]), _TALLEST), 1))
        for at in sorted(highest_peaks(mean, _MOST_LINES))
    )


def unknown_part(heard: CyclicSpectrum, known: Known, *, speed_ratio: float) -> Floats:
    """The spectrum with the known lines taken out, as learned and as the speed has moved them."""
    usual = np.zeros(BINS, np.float32)
    for ratio in (1, speed_ratio):
        for hz, height in known:
            near = _near(hz * ratio, _WANDER)
            usual[near] = np.maximum(usual[near], _GROWN * height)
    usual *= math.sqrt(max(heard.segments, 1))
    return np.where(heard.heights > 0, np.maximum(heard.heights - usual, 0), heard.heights)


def pooled(windows: Sequence[Floats]) -> Floats:
    """Of three or more the highest is left out, so that one odd window does not echo."""
    if len(windows) < 2:
        return windows[0]
    total = np.sum(windows, axis=0) - np.max(windows, axis=0) * (len(windows) > 2)
    total -= np.median(total)
    # Where known lines were taken out, only the half below the median is still plain noise.
    deviation = _MAD_TO_DEVIATION * -np.median(total[total < 0]) if total.min() < 0 else 1
    heights: Floats = total / max(deviation, math.sqrt(len(windows) - 1) * 0.8)
    return heights


def new_family(
    heights: Floats, orders: Orders, shafts_hz: Sequence[float], *, tolerance: float
) -> NewFamily | None:
    """The plainest, if it is plain enough and no other new sound is its equal.

    The shaft turns at one of `shafts_hz`, to within the share `tolerance`.
    """
    heights = np.where(_MAINS, 0, np.maximum(heights, 0))  # any motor or lamp may start
    found = [
        (family, shaft_hz)
        for shaft_hz in shafts_hz
        for fault in _FAULTS
        if (family := _best_fit(heights, fault, orders.strike_order(fault), shaft_hz, tolerance))
    ]
    if not found:
        return None
    family, shaft_hz = max(found, key=lambda each: each[0].height)
    return None if _outdone(heights, family, orders, shaft_hz, tolerance) else family


def _best_fit(
    heights: Floats, fault: str, order: float, shaft_hz: float, tolerance: float
) -> NewFamily | None:
    reach = tolerance + 0.01  # slip
    orders = order * np.linspace(1 - reach, 1 + reach, round(20 * reach * order * shaft_hz) + 3)
    orders = orders[np.abs(orders / np.maximum(np.rint(orders), 1) - 1) > tolerance]
    bins = np.rint(np.outer(orders * shaft_hz * SEGMENT_S, [1, 2, 3])).astype(np.intp)
    lines = heights.take(bins, mode="clip") * (bins < BINS)
    sums = (lines @ _WEIGHTS) * (lines[:, 0] >= _LINE)
    if not sums.size or sums.max() < _NAMED:
        return None
    best = int(sums.argmax())
    harmonics = tuple(int(n) + 1 for n in np.flatnonzero(lines[best] >= _LINE))
    return NewFamily(fault, float(orders[best] * shaft_hz), harmonics, float(sums[best]))


def _outdone(
    heights: Floats, family: NewFamily, orders: Orders, shaft_hz: float, tolerance: float
) -> bool:
    """Whether it is only some of the lines of something else, such as a neighbour's slow knock."""
    rest, rate_hz = heights.copy(), family.rate_hz
    tallest = max(heights[_near(n * rate_hz, 0)].max() for n in family.harmonics)
    spacing_hz = shaft_hz * (orders.ftf if family.fault == "ball" else 1)
    for harmonic in range(int(HIGHEST_HZ / rate_hz) + 2):
        for side in range(-3, 4):
            if (hz := harmonic * rate_hz + side * spacing_hz) > 0:
                rest[_near(hz, (0.003 * hz + abs(side) * tolerance * spacing_hz) / hz)] = 0
    others = highest_peaks(rest, 2)
    return len(others) > 1 and bool(rest[others[1]] > max(_OTHER_LINE, _OTHER_SHARE * tallest))


def _near(hz: float, share: float) -> slice:
    at = hz * SEGMENT_S
    return slice(max(round(at * (1 - share)) - 1, 0), round(at * (1 + share)) + 2)


def _nearby_maxima(values: Floats, share: float) -> Floats:
    bins = np.arange(BINS)
    edges = np.column_stack([bins * (1 - share), np.minimum(bins * (1 + share) + 2, BINS - 1)])
    maxima: Floats = np.maximum.reduceat(values, edges.astype(np.intp).ravel())[::2]
    return maxima


_MAINS: Flags = mains_bins(BINS, 1 / SEGMENT_S, multiple=2)
