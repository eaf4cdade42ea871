"""A caller's array of samples, checked and read as a recording is."""

import numpy as np
from numpy.typing import ArrayLike

from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.sources.files.choice import refuse_copies
from listenstick.sources.files.contents import MAX_RATE_HZ, MIN_RATE_HZ, is_rate

MOST_CHANNELS = 64


def checked_rate(rate_hz: float | None) -> float:
    if rate_hz is None:
        raise InputError("an array does not state its sample rate; give rate_hz")
    if not is_rate(rate_hz):
        raise InputError(
            f"a sample rate of {rate_hz:g} Hz is impossible; give rate_hz in samples a second, "
            f"from {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g}"
        )
    return float(rate_hz)


def channels_of(samples: ArrayLike, *, channel: int | str | None, array: str | None) -> Floats:
    """Channels × samples as float32: all of them, one by its number, or an array's microphones."""
    x = _two_dimensional(samples)
    if x.dtype in (np.int16, np.int32):  # at the scale of the sound file that held them
        x = x / 2.0 ** (8 * x.itemsize - 1)
    if array is not None:
        if len(x) not in (4, 6):
            raise InputError(f"a ReSpeaker gives 4 or 6 channels, and this has {len(x)}")
        # Of six, the first is processed for speech and the last is the playback.
        x = x if len(x) == 4 else x[1:5]
        refuse_copies(x)
    elif channel is not None:
        if not (str(channel).isdecimal() and int(channel) < len(x)):
            raise InputError(f"there is no channel {channel!r}; give 0 to {len(x) - 1}")
        x = x[int(channel)][None]
    with np.errstate(over="ignore"):  # infinity is the diagnosis's to report
        return np.array(x, np.float32, order="C")  # a copy, as a caller may reuse its buffer


def _two_dimensional(samples: ArrayLike) -> Floats:
    try:
        x = np.asarray(samples)
    except ValueError:
        raise InputError("the channels differ in length; give an array of one shape") from None
    if x.dtype.kind not in "fiu":
        raise InputError(f"the samples are of type {x.dtype}; give real numbers, or a path")
    if x.ndim == 1 or (x.ndim == 2 and x.shape[1] == 1 and len(x) > MOST_CHANNELS):
        return x.reshape(1, -1)
    if x.ndim != 2 or not 1 <= len(x) <= MOST_CHANNELS:
        turned = x.ndim == 2 and 1 <= x.shape[1] <= MOST_CHANNELS
        raise InputError(
            f"the samples have the shape {x.shape}; give one channel, or up to {MOST_CHANNELS} as "
            f"channels × samples{' (transpose them with .T)' * turned}"
        )
    return x
