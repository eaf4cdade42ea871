"""Adding up the spectra of successive windows, so that a weak but lasting line stands out."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.spectra import Spectra

_LARGEST_SHIFT = 0.1  # of the speed, from one window to the next
_LANDMARK = 16.0  # a line this far over the floor is no accident of noise


def pooled(windows: Sequence[Spectra]) -> Spectra:
    """The mean of windows of one length, each stretched to the speed of the last.

    Averaging cube roots costs little sensitivity, and keeps one loud window from speaking for all.
    """
    last = windows[-1]
    if len(windows) == 1:
        return last
    total = np.zeros((len(last.natural) + len(last.flat) + 1, last.tones.size), np.float32)
    bins = np.arange(last.tones.size)
    stretch, speeds = 1.0, []
    for window, later in zip(windows[::-1], [None, *windows[:0:-1]], strict=True):
        if later is not None:
            stretch *= speed_ratio(window, later)
        source = np.rint(bins * stretch).astype(np.intp)
        rows = np.vstack([window.natural, window.flat, window.tones])
        rows = np.where(source < bins.size, rows.take(source, axis=1, mode="clip"), 0.7)
        total += np.cbrt(rows)
        speeds += [stretch * speed for speed in window.speeds]
    mean = (total / (len(windows) * math.gamma(4 / 3))) ** 3  # so that noise stays near one
    views = len(last.natural)
    return replace(
        last,
        natural=mean[:views],
        flat=mean[views:-1],
        tones=mean[-1],
        entropies=np.mean([window.entropies for window in windows], axis=0),
        speeds=(min(speeds), max(speeds)),
        windows=len(windows),
    )


def same_axis(one: Spectra, other: Spectra) -> bool:
    return (one.bin_hz, one.tones.size) == (other.bin_hz, other.tones.size)


def speed_ratio(window: Spectra, later: Spectra) -> float:
    """The speed in `window` over that in `later`; one unless their lines plainly say otherwise."""
    marks, heights = _landmarks(later), _landmarks(window)
    rows, at = np.nonzero(
        (marks > 0) & (marks >= np.roll(marks, 1, 1)) & (marks > np.roll(marks, -1, 1))
    )
    if not at.size:
        return 1.0
    weights = marks[rows, at]
    top = np.argsort(weights)[-40:]
    rows, at, weights = rows[top], at[top], weights[top]
    reach = int((_LARGEST_SHIFT + abs(later.glide)) * at.max()) + 1
    ratios = 1 + np.arange(-reach, reach + 1) / max(at.max(), 1)
    found = heights[
        rows, np.minimum(np.rint(np.outer(ratios, at)).astype(np.intp), heights.shape[1] - 1)
    ]
    match = np.sqrt(found * weights).sum(axis=1)
    return float(ratios[match.argmax()]) if match.max() > 1.1 * match[reach] + 2 else 1.0


def _landmarks(spectra: Spectra) -> Floats:
    envelope = np.maximum(spectra.natural.max(axis=0), spectra.flat.max(axis=0))
    return np.log(np.maximum(np.stack([envelope, spectra.tones]) / _LANDMARK, 1))
