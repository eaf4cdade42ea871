"""How loud a window is in each octave, and how loud a finding is, whatever the noise around it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from listenstick.arrays import Floats
from listenstick.results import Finding

Octaves = tuple[float, ...]  # dB of the samples' own unit, for the bands that the rate can hold

_EDGES_HZ = np.array([20.0, 125, 250, 500, 1000, 2000, 4000, 8000])
BASS, TREBLE = slice(3), slice(3, None)  # they meet at 500 Hz, above which impacts ring
_FLOOR = 1e-30


def octave_levels_db(samples: Floats, rate_hz: float) -> Octaves:
    """Of channels × samples. It is the median channel's, so that a dead one changes nothing."""
    size = samples.shape[-1]
    power = np.abs(np.fft.rfft(np.nan_to_num(samples.astype(float), posinf=0, neginf=0))) ** 2
    edges = np.ceil(_EDGES_HZ[rate_hz / 2 >= _EDGES_HZ] * size / rate_hz).astype(int)
    squares = [2 * np.median(power[:, a:b].sum(axis=1)) / size**2 for a, b in pairwise(edges)]
    return tuple(round(10 * float(np.log10(square + _FLOOR)), 1) for square in squares)


def rises_db(now: Sequence[float], before: Sequence[float]) -> Floats:
    """In each octave that both have."""
    shared = min(len(now), len(before))
    return np.subtract(now[:shared], before[:shared])


def finding_level_db(finding: Finding | None, octaves: Octaves) -> float:
    """It follows the impacts' power, give or take a constant.

    An envelope line stands over its noise as the square of the impacts' share of the sound. So its
    height alone would level off as they come to fill the band, and sink as other noise rose.
    """
    treble = sum(10 ** (db / 10) for db in octaves[TREBLE])
    tallest_db = max((line.db for line in finding.lines), default=0.0) if finding else 0.0
    return round(10 * float(np.log10(treble + _FLOOR)) + float(tallest_db) / 2, 1)
