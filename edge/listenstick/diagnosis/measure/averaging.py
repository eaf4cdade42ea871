"""The mean of several windows' spectra, in which a faint line stands clearer of the noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.measure.peaks import CLEAR, speed_ratio
from listenstick.diagnosis.measure.spectra import Spectra

MOST_WINDOWS = 16  # in one average; the classifier has been shown no more
LARGEST_SHIFT = 0.1  # of the speed, from one window to another


def averaged_spectra(windows: Sequence[Spectra]) -> Spectra:
    """Of windows on one axis, each stretched to the speed of the last.

    Averaging cube roots costs little sensitivity, and keeps one loud window from speaking for all.
    """
    last = windows[-1]
    if len(windows) == 1:
        return last
    total, stretch, speeds = last.roots.copy(), 1.0, [*last.speeds]
    landmarks = _landmarks(last)
    for window, later in zip(windows[-2::-1], windows[:0:-1], strict=True):
        reach = LARGEST_SHIFT + abs(later.drift)
        # Against the last, or the small steps that are passed over would add up.
        at, worth = _landmarks(window)
        stretch *= speed_ratio((at / stretch, worth), landmarks, reach)
        total += stretched(window, 1 / stretch)
        speeds += [stretch * speed for speed in window.speeds]
    return replace(
        last,
        roots=total / len(windows),
        entropies=np.mean([window.entropies for window in windows], axis=0),
        speeds=(min(speeds), max(speeds)),
        windows=len(windows),
        impulsiveness=sorted(window.impulsiveness for window in windows)[(len(windows) - 1) // 2],
    )


def stretched(window: Spectra, faster: float) -> Floats:
    """Its roots, had the shaft turned so many times as fast."""
    if faster == 1:
        return window.roots
    bins = window.roots.shape[1]
    source = np.rint(np.arange(bins) / faster).astype(np.intp)
    roots: Floats = window.roots.take(source, axis=1, mode="clip")
    roots[:, source >= bins] = window.peaks.noise.median[:, None]
    return roots


def same_axis(one: Spectra, other: Spectra) -> bool:
    return (one.bin_hz, one.roots.shape) == (other.bin_hz, other.roots.shape)


def _landmarks(window: Spectra) -> tuple[Floats, Floats]:
    peaks = window.peaks
    chosen = np.argsort(-peaks.significance)[:40]
    chosen = chosen[peaks.significance[chosen] > CLEAR]
    return peaks.at[chosen], np.sqrt(3 * np.log(peaks.significance[chosen] / CLEAR))
