"""Whether samples can be judged at all. No test here depends on their scale."""

import numpy as np

from listenstick.arrays import Floats

NOT_NUMBERS = "The samples include values that are not numbers (NaN or infinity)."

_FRAME = 256
_STILL_SHARE = 0.25
_FEWEST_VALUES = 8  # a dead input still flickers in its last bit or two
_NO_TREBLE = 5e-6  # of the range
_CLIPPED_SHARE = 0.03


def defect(x: Floats) -> str | None:
    """What is wrong with one channel's samples, as a sentence, or None."""
    if not np.isfinite(x).all():
        return NOT_NUMBERS
    low, high = float(x.min()), float(x.max())
    if low == high:
        return "The input is silence." if low == 0 else "The input is a constant, like silence."
    frames = x[: x.size // _FRAME * _FRAME].reshape(-1, _FRAME)
    if frames.size and (still := np.mean(frames.min(axis=1) == frames.max(axis=1))) > _STILL_SHARE:
        return f"The input is silence or a constant for {still:.0%} of the time."
    values = np.unique(x[:: max(x.size // 2000, 1) | 1]).size
    if values <= _FEWEST_VALUES:
        return f"The input takes only about {values} values: silence, or total clipping."
    # Four differences remove any hum. Of rounding alone they leave 17 values at most.
    starts = np.arange(0, x.size - 4, max(x.size // 2000, 1) | 1)
    treble = x[starts[:, None] + np.arange(5)] @ np.array([1.0, -4, 6, -4, 1])
    if np.ptp(treble) < _NO_TREBLE * (high - low) or np.unique(treble).size <= 17:
        return "The input holds a hum and nothing else, like silence."
    clipped = np.mean((x == low) | (x == high))
    if clipped > _CLIPPED_SHARE:
        return f"Heavy clipping: {clipped:.0%} of the samples are at the input's limit."
    return None
