"""Evening out a signal in time and in frequency, so that the loud does not hide the regular."""

import numpy as np

from listenstick.arrays import Complexes, Floats

_HEADROOM = 1.5  # a frame may be this much louder than the median one


def without_blows(x: Floats, *, frame: int) -> Floats:
    """Turn down the frames that are much louder than most, such as those of a hammer blow."""
    count = x.size // frame
    if count < 3:
        return x
    treble = np.diff(x, prepend=x[0])  # rumble would hide a blow
    levels = np.sqrt(np.square(treble[: count * frame]).reshape(count, frame).mean(axis=1))
    gains = np.minimum(1, _HEADROOM * np.median(levels) / np.maximum(levels, 1e-30))
    # The gain at a border is the lower of its two frames', so no part of a blow slips through.
    borders = np.minimum(np.append(gains[0], gains), np.append(gains, gains[-1]))
    gains = np.interp(np.arange(x.size), frame * np.arange(count + 1), borders)
    levelled: Floats = x * gains.astype(x.dtype)
    return levelled


def prewhitened(spectrum: Complexes, *, width: int, ceiling: float) -> Complexes:
    """Level the noise floor, taken over `width` bins, and cut tones down to `ceiling` times it.

    A few tones then beat too weakly to be heard. Impacts survive, even perfectly regular ones,
    which are nothing but tones: theirs are many and in step.
    """
    magnitude = np.abs(spectrum)
    count = max(magnitude.size // width, 1)
    stretches = magnitude[: count * width].reshape(count, -1)
    middle = stretches.shape[1] // 2
    medians = np.partition(stretches, middle)[:, middle]
    floor = np.interp(np.arange(magnitude.size), width * np.arange(count) + middle, medians)
    limit = np.maximum(floor.astype(magnitude.dtype), magnitude / ceiling)
    flat: Complexes = spectrum / np.maximum(limit, 1e-30)
    return flat
