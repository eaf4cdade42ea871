"""Where TVF-EMD's filter should cut, from moment to moment. Frequencies are in cycles a sample."""

from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Complexes, Flags, Floats
from listenstick.dsp.envelope import analytic
from listenstick.dsp.kernel import Positions, extrema, pchip

NARROW = 0.1  # a bandwidth below this share of the frequency is one component
_JUMP = 0.25  # a cut-off that changes by this share within a period marks an intermittent part
_NO_CUT, _LEAST_CUT, _HIGHEST_CUT = 1e-12, 1e-9, 0.45


@dataclass(frozen=True)
class Padding:
    """Half a signal's length reflected onto each of its ends."""

    size: int

    @property
    def side(self) -> int:
        return self.at(0.5)

    def at(self, share: float) -> int:
        return round(share * self.size)

    def share(self, start: float, end: float) -> slice:
        """Part of the unpadded signal."""
        return slice(self.at(start) - 1, self.at(end))

    def pad(self, x: Floats) -> Floats:
        return np.concatenate([x[self.side : 0 : -1], x, x[-2 : -2 - self.side : -1]])

    def crop(self, padded: Floats) -> Floats:
        return padded[self.side : self.side + self.size]


@dataclass(frozen=True, eq=False)
class Bands:
    """A signal seen at each sample as two tones."""

    amplitude: Floats  # its envelope
    cutoff: Floats  # half-way between the tones
    width: Floats  # its bandwidth over its frequency, up to 1
    peaks: Positions  # the signal's maxima


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def local_bands(y: Floats) -> Bands | None:
    """None where the envelope hardly beats.

    Where two tones beat, the envelope's maxima and minima are the sum and the difference of their
    amplitudes, and the frequency at those points gives both of theirs.
    """
    signal = analytic(y)
    amplitude = _ends_copied(np.sqrt(signal.real**2 + signal.imag**2))
    tops, dips = _maxima(amplitude), _maxima(-amplitude)
    if min(tops.size, dips.size) < 2:
        return None
    upper, lower = pchip(amplitude, tops), pchip(amplitude, dips)
    weighted = _frequency(signal) * amplitude**2
    in_step, opposed = pchip(weighted, tops), pchip(weighted, dips)
    strong, weak = (upper + lower) / 2, (upper - lower) / 2
    power, product = strong**2 + weak**2, strong * weak

    cutoff: Floats = (in_step - opposed) / (4 * product)
    if (clearest := _maxima(weak)).size > 3:
        cutoff = pchip(cutoff, clearest)
    cutoff = cutoff.clip(0, 0.5)

    beat = (amplitude**2 - power) / (2 * product)
    beat = np.where(np.abs(beat) <= 1.2, beat, np.copysign(1, beat))
    spread = (_slope(strong) ** 2 + _slope(weak) ** 2) / power
    spread += (product * _frequency(analytic(beat)) / power) ** 2
    mean_frequency = (in_step + opposed) / (2 * power)
    width = np.fmin(1, np.sqrt(spread) / np.abs(mean_frequency))

    peaks = _maxima(y)
    faint = _span_means(amplitude, peaks) < 0.05 * np.abs(y).max()
    width[faint | (weak / strong < 0.005) | (mean_frequency < 1e-7)] = 0
    width = _span_means(width, extrema(y)[::2])
    cutoff[(width < NARROW) | ~(cutoff > 0)] = _NO_CUT
    return Bands(amplitude, cutoff, width, peaks)


def realigned(cutoff: Floats, peaks: Positions, padding: Padding) -> Floats:
    """Bridge the stretches where the cut-off drops because a faster component pauses."""
    if peaks.size < 3:
        return cutoff
    steady = cutoff.copy()
    lowest, highest = _span_ranges(steady, peaks)
    jumps = _jumps(np.minimum(lowest[:-1], lowest[1:]), np.maximum(highest[:-1], highest[1:]))
    _clear(steady, peaks, _either(jumps, jumps))

    jumps = _jumps(*_span_ranges(steady, peaks))
    events = peaks[:-1][jumps]
    if events.size > 2:
        slopes = np.diff(steady[peaks])[jumps][1:-1]
        _clear(steady, events, _either(slopes > 0, slopes < 0))

    cuts = np.flatnonzero(steady >= _LEAST_CUT)
    # As in the authors' code, the curve is left a tenth of the signal earlier than it was.
    kept = padding.pad(padding.crop(steady)[padding.at(0.1) : padding.at(0.9) - 1])
    kept[kept < _LEAST_CUT] = 0
    kept[[0, -1]] = steady[cuts[[0, -1]] if kept.any() else [0, -1]]
    known = _positions(kept > 0)
    if known.size < 2:
        return cutoff
    curve = pchip(np.concatenate([kept, np.zeros(cutoff.size - kept.size)]), known)

    inner = padding.share(0.1, 0.9)
    start, stop = padding.side + inner.start, padding.side + inner.stop
    if not (((events >= start) & (events < stop)).any() and kept[start:stop].any()):
        whole = cutoff.copy()
        whole[[0, -1]] = curve[[0, -1]]
        usable = whole >= _LEAST_CUT
        usable[[0, -1]] = True
        curve = pchip(whole, _positions(usable))
    return curve.clip(0, _HIGHEST_CUT)


def _maxima(x: Floats) -> Positions:
    turns = extrema(x)
    return turns[int(turns.size and x[turns[0]] < x[0]) :: 2]


def _positions(flags: Flags) -> Positions:
    return np.flatnonzero(flags).astype(np.int32)


def _ends_copied(x: Floats) -> Floats:
    x[0], x[-1] = x[1], x[-2]
    return x


def _slope(x: Floats) -> Floats:
    slope = np.empty_like(x)
    slope[1:-1] = (x[2:] - x[:-2]) / 2
    return _ends_copied(slope)


def _frequency(signal: Complexes) -> Floats:
    steps = np.diff(np.arctan2(signal.imag.copy(), signal.real.copy())) / (2 * np.pi)
    steps -= np.rint(steps)
    frequency = np.empty(signal.size)
    frequency[1:-1] = np.maximum(steps[1:] + steps[:-1], 0) / 2
    return _ends_copied(frequency)


# A span runs from one edge to the next and includes both.


def _span_means(x: Floats, edges: Positions) -> Floats:
    """Each span replaced by its mean."""
    if edges.size < 2:
        return x
    lengths = np.diff(edges)
    means = (np.add.reduceat(x, edges)[:-1] + x[edges[1:]]) / (lengths + 1)
    lengths[-1] += 1
    return np.concatenate([x[: edges[0]], means.repeat(lengths), x[edges[-1] + 1 :]])


def _span_ranges(x: Floats, edges: Positions) -> tuple[Floats, Floats]:
    ends = x[edges[1:]]
    lowest, highest = (f(f.reduceat(x, edges)[:-1], ends) for f in (np.minimum, np.maximum))
    return lowest, highest


def _jumps(lowest: Floats, highest: Floats) -> Flags:
    jumps: Flags = highest - lowest > _JUMP * lowest
    return jumps


def _either(before: Flags, after: Flags) -> Flags:
    """From marks on the inner edges, for the span before and the span after, to marks on spans."""
    spans: Flags = np.concatenate([before, [False]]) | np.concatenate([[False], after])
    return spans


def _clear(x: Floats, edges: Positions, chosen: Flags) -> None:
    x[edges[0] : edges[-1]][chosen.repeat(np.diff(edges))] = 0
    x[edges[1:][chosen]] = 0
