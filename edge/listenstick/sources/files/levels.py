"""From a file's numbers to float32 samples, without losing the signal on the way."""

import numpy as np

from listenstick.arrays import Floats


def wrapping_bits(samples: Floats) -> int | None:
    """The width of signed counts that were saved as unsigned, so that -1 reads 65535.

    Such counts leap from one end of their range to the other whenever they cross zero.
    """
    counts = samples[np.isfinite(samples)]
    if not counts.size or counts.min() < 0 or np.any(counts % 1):
        return None
    bits = int(counts.max()).bit_length()
    # Heavy clipping leaps as well, but rests at the very ends.
    if not 8 <= bits <= 32 or np.mean((counts == 0) | (counts == 2**bits - 1)) > 0.5:
        return None
    leaps, signed_leaps = (
        np.count_nonzero(np.abs(np.diff(x)) > 0.75 * 2**bits)
        for x in (samples, as_signed(samples, bits))
    )
    return bits if leaps > 10 * signed_leaps + 1 else None


def as_signed(samples: Floats, bits: int) -> Floats:
    return np.where(samples >= 2 ** (bits - 1), samples - 2**bits, samples)


def large_offsets(samples: Floats) -> Floats:
    """Each channel's DC level where it is so large that float32 would blur the signal, else 0."""
    offsets = np.zeros((len(samples), 1))
    for i, row in enumerate(samples):
        row = row[np.isfinite(row)]
        if len(row) and np.ptp(row) > 0:
            level = np.median(row)
            if abs(level) > 100 * np.median(np.abs(row - level)):
                offsets[i] = level
    return offsets
