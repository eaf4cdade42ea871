"""How the shaft's speed changes across a window: slowly enough to follow, or too fast.

A drift is the change from the first sample to the last, as a share of the speed in the middle. It
shifts all lines alike on a logarithmic frequency axis, so correlating the spectra of the window's
parts proposes one. The FRFT confirms it if the lines grow sharper.
"""

from functools import lru_cache

import numpy as np

from listenstick.arrays import Floats, Ints
from listenstick.dsp import fourier
from listenstick.dsp.envelope import over_floor
from listenstick.dsp.frft import focused_power

# The shares that are followed: 3% a second and 30% a window, with room for a proposal's error.
_FASTEST_PER_S, _LARGEST_DRIFT = 0.039, 0.39
_ORDERS = 16  # of the shaft; enough to tell a drift by, and so few need few samples
_PARTS = 7  # quarters of the window, overlapping by half; shorter ones lose faint lines
_GAPS = range(3, _PARTS)  # between parts that are compared; nearer ones could share a syllable
_SIGNIFICANT = 4.0  # a correlation; the best that noise reaches is about 1.5
_NOISE = 6.0  # times the floor, which noise passes in one bin of 400
_FOCUSED = 2.0  # times its power at no drift, which a line on a fast ramp passes in half a window
_ARTEFACTS = 1e-4  # of a tone's power, which resampling may scatter far from it


def drifts_of(
    signals: Floats, *, expected_per_s: float, seconds: float, turns: float
) -> tuple[float, float]:
    """The drift to follow, and the drift each second if it is too fast to follow or else zero.

    The rows of `signals` are the envelope and the bass of the sound itself.
    """
    expected = min(max(expected_per_s * seconds, -_LARGEST_DRIFT), _LARGEST_DRIFT)
    reach = min(_FASTEST_PER_S * seconds, _LARGEST_DRIFT)
    bins = min(round(_ORDERS * turns), signals.shape[-1] // 4)
    drifts, (envelope, moving) = _correlations(signals, bins)
    proposed = []
    if moving.max() > _SIGNIFICANT:
        drift = float(drifts[moving.argmax()])
        if abs(drift) > reach and _ramps(signals, drift, bins):
            return expected, drift / seconds
        if abs(drift - expected) <= reach:
            proposed.append(drift)
    # A small drift leaves its lines almost steady, so only the whole envelope shows it.
    best = np.where(np.abs(drifts - expected) <= reach, envelope, 0).argmax()
    if envelope[best] > max(_SIGNIFICANT, np.interp(expected, drifts, envelope) + 1):
        proposed.append(float(drifts[best]))
    if not proposed:
        return expected, 0.0
    step = 1 / (8 * turns)  # half of it smears the sixteenth order by one bin
    tries = np.unique(np.rint(np.divide(proposed, step))[:, None] + np.arange(-3, 4)) * step
    power, ratios = _focused(signals[0], np.append(expected, tries), bins)
    ratios = power * (ratios[0] / power[0])  # one floor for all, or its errors would choose
    sharpness = np.square(np.maximum(ratios - _NOISE, 0)).sum(axis=-1)
    # Among several tries, noise alone gains a little.
    sharper = sharpness.max() > 1.1 * sharpness[0] + 200
    return float(tries[sharpness.argmax() - 1]) if sharper else expected, 0.0


def _ramps(signals: Floats, drift: float, bins: int) -> bool:
    """Whether, in both halves, this drift lifts some line far over anything near it at none."""
    halves = signals[:, : signals.shape[-1] // 2 * 2].reshape(len(signals), 2, -1)
    _, ratios = _focused(halves, drift / 2 * np.array([0, 0.85, 1, 1.15]), bins // 2)
    edges = (np.geomspace(1, 2 * _ORDERS, 16, endpoint=False) - 1) * bins / (4 * _ORDERS)
    tallest = np.maximum.reduceat(ratios, edges.astype(np.intp), axis=-1)
    steady = np.maximum(tallest[:, :, :1], _NOISE + _ARTEFACTS * tallest.max())
    rivals = np.max([np.roll(steady, band, axis=-1) for band in (-1, 0, 1)], axis=0)
    return bool((tallest > _FOCUSED * rivals).any(axis=(0, 2, 3)).all())


def _focused(x: Floats, drifts: Floats, bins: int) -> tuple[Floats, Floats]:
    """The power at each drift from half an order up to `bins`, and the same over its floor."""
    short = fourier.irfft(fourier.rfft(x, bins=bins), fourier.fast_size(3 * bins))
    power = focused_power(short, drift=drifts, size=short.shape[-1])
    power = power[..., bins // (2 * _ORDERS) : bins] + np.float32(1e-30)
    return power, over_floor(power, narrowest=24, widest=max(bins // 8, 80))


def _correlations(signals: Floats, bins: int) -> tuple[Floats, Floats]:
    """Drifts, and how well each aligns the envelope's parts, and the moving lines of both rows."""
    hop = fourier.prev_fast_len(signals.shape[-1] // (_PARTS + 1))
    parts = np.lib.stride_tricks.sliding_window_view(signals, 2 * hop, axis=-1)[:, ::hop]
    share = hop / signals.shape[-1]
    top = round(4 * share * bins)
    power = focused_power(parts[:, :_PARTS], drift=0, size=4 * hop)[..., :top]
    # The logarithm lets several faint lines outvote a tall one.
    levels = np.log(2 + over_floor(power, narrowest=32, widest=max(top // 4, 32)))
    levels -= levels.mean(axis=-1, keepdims=True)
    rows = np.concatenate([levels[:1], levels - levels.mean(axis=1, keepdims=True)])
    samples, weights, drifts, lags = _log_axis(top, share)
    size = fourier.fast_size(samples.size + top)
    spectra = fourier.rfft(rows.take(samples, axis=-1) * weights, size)
    earlier = spectra.conj()
    cross = np.stack([(spectra[:, n:] * earlier[:, :-n]).sum(axis=1) for n in _GAPS], 1)
    cross[1] += cross[2]
    by_gap = fourier.irfft(cross[:2], size)
    return drifts, by_gap[:, np.arange(len(_GAPS))[:, None], lags].sum(axis=1)


@lru_cache(maxsize=8)
def _log_axis(top: int, share: float) -> tuple[Ints, Floats, Floats, Ints]:
    """Bins evenly spaced in log frequency, their weights, the drifts, and each drift's lags.

    The weights make each bin count once, however often it is sampled. The lags have a row for each
    gap between two parts, whose starts are `share` of the window apart.
    """
    places = (top - 1) * np.exp(-np.arange(0, np.log(2 * _ORDERS), 1 / top))[::-1]
    weights = np.sqrt(places / top**1.5).astype(np.float32)
    drifts = np.linspace(-1, 1, 2 * top + 1)
    lags = 2 * top * np.arctanh(np.outer(_GAPS, drifts) * share / 2)
    return np.rint(places).astype(np.intp), weights, drifts, np.rint(lags).astype(np.intp)
