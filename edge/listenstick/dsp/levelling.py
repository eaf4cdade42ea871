"""Evening out a signal in time and in frequency, so that the loud does not hide the regular."""

import numpy as np

from listenstick.arrays import Complexes, Floats

_HEADROOM = 1.5  # a frame may be this much louder than the median one


def without_blows(x: Floats, *, frame: int) -> Floats:
    """Turn down the frames that are much louder than most, such as those of a hammer blow."""
    count = x.size // frame
    if count < 3:
        return x
    treble = np.ediff1d(x, to_begin=0)  # rumble would hide a blow
    levels = np.sqrt(np.square(treble[: count * frame]).reshape(count, frame).mean(axis=1))
    gains = np.minimum(1, _HEADROOM * median(levels) / np.maximum(levels, 1e-30))
    # The gain at a border is the lower of its two frames', so no part of a blow slips through.
    borders = np.minimum(np.append(gains[0], gains), np.append(gains, gains[-1]))
    levelled: Floats = x * _joined(borders, first=0, step=frame, size=x.size)
    return levelled


def prewhitened(spectrum: Complexes, *, width: int, ceiling: float) -> Complexes:
    """Level the noise floor, taken over `width` bins, and cut tones down to `ceiling` times it.

    A few tones then beat too weakly to be heard. Impacts survive, even perfectly regular ones,
    which are nothing but tones: theirs are many and in step.
    """
    magnitude = np.abs(spectrum)
    count = max(magnitude.size // width, 1)
    width = min(width, magnitude.size)
    medians = np.sort(magnitude[: count * width].reshape(count, width))[:, width // 2]
    floor = _joined(medians, first=width // 2, step=width, size=magnitude.size)
    flat: Complexes = spectrum * (1 / np.maximum(np.maximum(floor, magnitude / ceiling), 1e-30))
    return flat


def median(values: Floats) -> float:
    """As numpy.median, in a fifth of its time on a few thousand values."""
    ordered = np.sort(values)
    return float(ordered[(ordered.size - 1) // 2] + ordered[ordered.size // 2]) / 2


def fade(size: int) -> Floats:
    """Gains that rise from zero over the first twentieth, and fall again over the last."""
    rise = np.arange(size, dtype=np.float32) * np.float32(20 / max(size - 1, 1))
    gains: Floats = np.minimum(np.minimum(rise, rise[::-1]), 1)
    return gains


def _joined(values: Floats, *, first: int, step: int, size: int) -> Floats:
    """Straight lines through evenly spaced values, level at both ends. numpy.interp is slower."""
    curve = np.full(size, values[-1])
    curve[:first] = values[0]
    between = curve[first : first + step * (values.size - 1)].reshape(-1, step)
    np.multiply(np.diff(values)[:, None], np.arange(step, dtype=values.dtype) / step, out=between)
    between += values[:-1, None]
    return curve
