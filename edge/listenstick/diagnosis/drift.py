"""How the shaft's speed changes across a window: slowly enough to follow, or too fast.

A drift is the change from the first sample to the last, as a share of the speed in the middle.
"""

import math
from functools import lru_cache

import numpy as np

from listenstick.arrays import Floats, Ints
from listenstick.dsp import fourier
from listenstick.dsp.envelope import over_floor
from listenstick.dsp.frft import focused_power

_FASTEST_DRIFT_PER_S = 0.03
_LARGEST_DRIFT = 0.3
_ORDERS = 16  # enough to tell a drift by, and so few need few samples
_MOST_AT_ONCE = 250_000  # samples
_PARTS = 3
_WILDEST_DRIFT = 0.3  # across one part
_ARTEFACTS = 1e-4  # of a tone's power, which resampling may scatter far from it
_PLAIN_GAIN = 0.4  # a sum of natural logarithms


def best_drift(envelope: Floats, *, expected_per_s: float, seconds: float, turns: float) -> float:
    """The drift at which the envelope's lines are sharpest."""
    short, bins = _low_orders(envelope, turns)
    steady = focused_power(short, drift=0, size=short.size)[:bins] + 1e-30
    floor = steady / over_floor(steady, narrowest=24, widest=max(round(2 * turns), 80))

    def sharpness(drifts: Floats) -> Floats:
        # A fast shaft has both more drifts to try and more samples.
        if drifts.size > 1 and drifts.size * short.size > _MOST_AT_ONCE:
            return np.concatenate([sharpness(half) for half in np.array_split(drifts, 2)])
        ratio = focused_power(short, drift=drifts, size=short.size)[:, :bins] / floor
        total: Floats = np.square(np.maximum(ratio[:, round(turns / 2) :] - 6, 0)).sum(axis=1)
        return total

    expected = min(max(expected_per_s * seconds, -_LARGEST_DRIFT), _LARGEST_DRIFT)
    step = 0.8 / turns  # half of it smears the fifth order by two cells
    reach = math.ceil(_followed(seconds) / step)
    coarse = expected + step * np.arange(-reach, reach + 1)
    first = sharpness(coarse)
    fine = coarse[first.argmax()] + step * np.arange(-3, 4) / 6
    second = sharpness(fine)
    # Among so many tries, noise alone gains a little.
    return float(fine[second.argmax()]) if second.max() > 1.2 * first[reach] + 200 else expected


def fast_drift_per_s(signals: Floats, *, seconds: float, turns: float) -> float:
    """The drift, if the lines of these rows plainly drift too fast to follow; otherwise zero.

    Under the right drift a line stands taller than anything near it does under none. Most of the
    window must agree on that drift, which a voice does not.
    """
    short, bins = _low_orders(signals, turns)
    size, bins = fourier.prev_fast_len(short.shape[-1] // _PARTS), bins // _PARTS
    parts = short[:, : _PARTS * size].reshape(len(short), _PARTS, size)
    drifts, edges = _fast_search(turns, bins)
    power = focused_power(parts, drift=drifts, size=size)[..., :bins] + np.float32(1e-30)
    floor = power[:, :, 0] / over_floor(power[:, :, 0], narrowest=24, widest=96)
    # A drift also shifts the taper, which may then fall more squarely on some blow.
    level = (power / floor[:, :, None])[..., 4:].mean(axis=-1, keepdims=True)
    power /= np.maximum(level / level[:, :, :1], 1)
    tallest = np.maximum.reduceat(power, edges, axis=-1)
    steady = np.maximum(tallest[:, :, 0], 8 * np.maximum.reduceat(floor, edges, axis=-1))
    steady = np.maximum(steady, _ARTEFACTS * steady.max(axis=-1, keepdims=True))
    rival = steady.copy()
    rival[..., 1:] = np.maximum(rival[..., 1:], steady[..., :-1])
    rival[..., :-1] = np.maximum(rival[..., :-1], steady[..., 1:])
    gain = np.log(np.maximum(tallest / (1.3 * rival[:, :, None]), 1)).sum(axis=(0, -1))
    agreed = np.sort(gain, axis=0)[_PARTS // 2]
    drift = float(drifts[agreed.argmax()]) * _PARTS
    # The search is coarse, so it is given the benefit of one step.
    too_fast = agreed.max() > _PLAIN_GAIN and abs(drift) > 1.3 * _followed(seconds)
    return drift / seconds if too_fast else 0.0


@lru_cache(maxsize=8)
def _fast_search(turns: float, bins: int) -> tuple[Floats, Ints]:
    """The drifts to try, and bands so wide that none moves a line further than into the next."""
    steps = np.geomspace(0.4 * _PARTS / max(turns, 20), _WILDEST_DRIFT, 10)
    edges = np.unique(np.geomspace(4, max(bins, 5), 16, endpoint=False).astype(np.intp))
    return np.concatenate([[0], steps, -steps]), edges


def _followed(seconds: float) -> float:
    return min(_FASTEST_DRIFT_PER_S * seconds, _LARGEST_DRIFT)


def _low_orders(x: Floats, turns: float) -> tuple[Floats, int]:
    """The low end of `x` in fewer samples, and how many bins it fills."""
    bins = min(round(_ORDERS * turns), x.shape[-1] // 4)
    return fourier.irfft(
        fourier.rfft(x, bins=bins), fourier.next_fast_len(3 * bins, real=True)
    ), bins
