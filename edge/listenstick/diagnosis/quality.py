"""Whether samples can be examined at all."""

import math

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.clipping import clipped_share
from listenstick.dsp import fourier
from listenstick.examination import Doubt
from listenstick.results import Cause

_FRAME = 256  # samples; no live input holds one value for so long
_STILL_SHARE = 0.25  # of the frames; a silent start is less
_FEWEST_VALUES = 8  # a dead input still flickers in its last bit or two
_NO_TREBLE = 5e-6  # of the range; what float32 rounding leaves in a fourth difference
_HUM_BINS = 40  # bins; the main lobes of ten tones
_HUM_SHARE = 0.9  # of the power; sound in a narrow band spreads it wider
_CLIPPED_SHARE = 0.03  # of the samples, at both limits together; chance gives less
# Where samples are looked at, as shares of their length: unevenly, so that no period is in step.
_SPOTS = np.sqrt(np.arange(2000) / 2000)


def defect(x: Floats) -> Doubt | None:
    """What is wrong with one channel's samples, if anything. No test depends on their scale."""
    low, high = float(x.min()), float(x.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        return Doubt(Cause.NOT_NUMBERS)
    if low == high:
        return Doubt(Cause.SILENCE if low == 0 else Cause.CONSTANT)
    frames = x[: x.size // _FRAME * _FRAME].reshape(-1, _FRAME)
    level = frames[frames[:, 0] == frames[:, -1]]  # few, in sound
    if (still := np.count_nonzero(np.ptp(level, axis=1) == 0)) > _STILL_SHARE * len(frames):
        return Doubt(Cause.MOSTLY_SILENT, {"share": still / len(frames)})
    starts = (_SPOTS * (x.size - 4)).astype(np.intp)
    if values := _few_values(x.take(starts), _FEWEST_VALUES):
        return Doubt(Cause.FEW_VALUES, {"values": values})
    # Four differences remove any hum. Of rounding alone they leave 17 values at most.
    treble = np.array([1.0, -4, 6, -4, 1]) @ x.take(starts + np.arange(5)[:, None])
    dull = np.ptp(treble) < _NO_TREBLE * (high - low) or _few_values(treble, 17)
    if dull and _is_tonal(x):  # else it is sound in a narrow band, saved at a high rate
        return Doubt(Cause.HUM_ONLY)
    if (clipped := clipped_share(x)) > _CLIPPED_SHARE:
        return Doubt(Cause.CLIPPING, {"share": clipped})
    return None


def _few_values(values: Floats, most: int) -> int:
    """How many distinct ones there are, or 0 if over `most`. In sound, a sparse look settles it."""
    for step in (64, 1):
        if (count := len(set(values[::step].tolist()))) > most:
            return 0
    return count


def _is_tonal(x: Floats) -> bool:
    scaled = (x - x.mean()) / np.ptp(x)
    power = np.sort(np.abs(fourier.rfft(scaled * np.hanning(x.size))) ** 2)
    return bool(power[-_HUM_BINS:].sum() >= _HUM_SHARE * power.sum())
