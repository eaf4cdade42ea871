"""How loud a window is, in all and in each octave, and how loud a finding is in any noise."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from listenstick.arrays import Floats
from listenstick.dsp import fourier
from listenstick.results import Finding

Octaves = tuple[float, ...]  # dB of the samples' own unit, for the bands that the rate can hold
Levels = Sequence[float] | Floats  # dB in any bands, from the lowest

BASS, TREBLE = slice(3), slice(3, None)  # they meet at RINGING_HZ
RINGING_HZ = 500.0  # impacts make a housing ring above this
_EDGES_HZ = np.append([20, 125, 250], RINGING_HZ * 2 ** (np.arange(13) / 3))  # thirds in the treble
_OCTAVE_EDGES = np.array([0, 1, 2, 3, 6, 9, 12, 15])  # among those
# Load moves a machine's level by a few decibels, and a failing bearing only adds to it.
STOPPED_BELOW_DB = 10.0
SAME_LEVEL_DB = 3.0  # one speed and load stays within this; twice the speed moves most bands more
FADED_DB = 6.0  # a band's fall; load moves it by less, and other sound can only add to it
FRAME_S = 0.1  # a voice or a blow fills only some frames this short
OWN_SHARE = 0.3  # of the frames, the quietest: the machine is in all, a voice or a blow in some
_ALIKE_DB = 2.0  # the deviation of the bands' rises, where only the load or the gain has changed
_FILLED = 0.8  # of an octave's upper edge; a recorder's filter takes no more
_FLOOR = 1e-30


class BandLevels(NamedTuple):
    octaves: Octaves = ()
    thirds: Octaves = ()  # of the treble's octaves; each defect rings the housing in its own way


def band_levels_db(samples: Floats, rate_hz: float, filled_hz: float | None = None) -> BandLevels:
    """Of channels × samples. It is the median channel's, so that a dead one changes nothing.

    An octave is left out if the sound is `filled_hz` only part of the way through it.
    """
    size = fourier.prev_fast_len(samples.shape[-1])
    samples = samples[..., :size]
    if not math.isfinite(peak := float(np.abs(samples).max())):
        return band_levels_db(np.nan_to_num(samples, posinf=0, neginf=0), rate_hz, filled_hz)
    peak = peak or 1.0
    top_hz = min(rate_hz / 2, (filled_hz or rate_hz) / _FILLED)
    whole = _OCTAVE_EDGES[top_hz >= _EDGES_HZ[_OCTAVE_EDGES]]
    edges = np.ceil(_EDGES_HZ[: whole.max(initial=0) + 1] * size / rate_hz).astype(int)
    power = np.square(np.abs(fourier.rfft((samples / peak).astype(np.float32, copy=False))))
    sums = np.array([power[:, a:b].sum(axis=1) for a, b in pairwise(edges)], np.float64)
    squares = 2 * quantile(sums.reshape(-1, len(samples)), 0.5) * (peak / size) ** 2
    octaves = np.array([squares[a:b].sum() for a, b in pairwise(whole)])
    return BandLevels(_rounded_db(octaves), _rounded_db(squares[TREBLE]))


def _rounded_db(squares: Floats) -> Octaves:
    return tuple(round(db, 1) for db in (10 * np.log10(squares + _FLOOR)).tolist())


def quantile(values: Floats, share: float) -> Floats:
    """NumPy's, along the last axis. A sort costs a fraction as much on so few values."""
    ordered, (at, part) = np.sort(values), divmod(share * (values.shape[-1] - 1), 1)
    below, above = ordered[..., int(at)], ordered[..., int(at) + (part > 0)]
    between: Floats = below + part * (above - below)
    return between


def level_dbfs(samples: Floats, rate_hz: float) -> float:
    """The steady RMS level of channels × samples, where a full-scale square wave is 0 dB.

    It is a median over time and microphones, so a shout or a dead microphone does not move it.
    """
    size = min(round(FRAME_S * rate_hz), samples.shape[-1])
    frames = samples[:, : samples.shape[-1] // size * size].reshape(len(samples), -1, size)
    powers = np.sort(np.median(frames.var(axis=-1), axis=-1))
    return float(10 * np.log10(max(powers[len(powers) // 2], 1e-20)))


def shared_bands(now: Levels, before: Levels) -> tuple[Floats, Floats]:
    """Of two recordings, the one at the lower rate lacks the top bands."""
    bands = min(len(now), len(before))
    return np.asarray(now[:bands]), np.asarray(before[:bands])


def rises_db(now: Levels, before: Levels) -> Floats:
    """In each band that both have."""
    rises: Floats = np.subtract(*shared_bands(now, before))
    return rises


def distance_db(now: Levels, before: Levels) -> float:
    """The root mean square of the rises."""
    return float(np.sqrt(np.mean(np.square(rises_db(now, before)))))


def gain_db(now: Levels, before: Levels) -> float:
    """The rise of most bands. A gain, a distance or a load moves them all, and a fault a few."""
    return float(np.median(rises_db(now, before)))


def common_gain_db(now: Levels, before: Levels) -> float | None:
    """The gain, if all bands have risen alike."""
    rises = rises_db(now, before)
    return gain_db(now, before) if rises.size and rises.std() < _ALIKE_DB else None


def typical_octaves(each: Iterable[Octaves]) -> Octaves:
    """The median of each octave that all have."""
    return tuple(round(median(levels), 1) for levels in zip(*each, strict=False))


def typical_bands(each: Collection[BandLevels]) -> BandLevels:
    return BandLevels(*map(typical_octaves, zip(*each, strict=True)))


def finding_level_db(finding: Finding | None, octaves: Octaves) -> float:
    """It follows the impacts' power, give or take a constant.

    An envelope line stands over its noise as the square of the impacts' share of the sound. So its
    height alone would level off as they come to fill the band, and sink as other noise rose.
    """
    treble = sum(10 ** (db / 10) for db in octaves[TREBLE])
    tallest_db = max((line.db for line in finding.lines), default=0.0) if finding else 0.0
    return round(10 * float(np.log10(treble + _FLOOR)) + float(tallest_db) / 2, 1)
