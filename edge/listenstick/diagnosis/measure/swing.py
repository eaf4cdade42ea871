"""How much of a sound's power comes and goes at one rate. Other sound adds nothing to that."""

import math
from collections.abc import Iterable
from statistics import median_high

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.measure.levels import RINGING_HZ
from listenstick.diagnosis.measure.spectra import NARROWEST_HZ
from listenstick.dsp import fourier
from listenstick.dsp.envelope import narrow_powers

# In each band from the lowest, the lines of the squared envelope, unwhitened. They follow the
# impacts' power, give or take a constant. Zero is where noise hides them.
Swings = tuple[float, ...]

_HARMONICS = 3  # higher ones smear, and lie beyond a narrow band's envelope
_ON, _BESIDE = 0.01, 0.15  # of a line's frequency: what is the line, and what its floor
_DEVIATIONS = 4.0  # of the floor, by which a band's lines must stand over it


def swings_of(x: Floats, rate_hz: float, impacts_hz: float, band_hz: float) -> Swings:
    """Of one channel, up to `band_hz`."""
    x = x[: fourier.prev_fast_len(x.size)]
    seconds, peak = x.size / rate_hz, float(np.abs(x).max())
    spectrum = fourier.rfft((x / peak).astype(np.float32), bins=round(band_hz * seconds)) / x.size
    # As narrow as will do, so that a loud noise in one band leaves the others clear.
    width = round(max(NARROWEST_HZ, 3 * impacts_hz) * seconds)
    centres = np.arange(round(RINGING_HZ * seconds) + width // 4, spectrum.size, 3 * width // 4)
    size = fourier.fast_size(3 * width // 2)
    envelopes = size**2 * narrow_powers(spectrum, centres, width=width, size=size)
    power = np.square(np.abs(fourier.rfft(envelopes, bins=width // 2) / size), dtype=np.float64)

    lines = variance = np.zeros(centres.size)
    for at in impacts_hz * seconds * np.arange(1, _HARMONICS + 1):
        if at < 0.4 * width:
            off = np.abs(np.arange(1, power.shape[1]) - at)
            # A slow rate's line still fills three bins, and its floor needs some twenty.
            on, near = off <= max(_ON * at, 1.5), off <= max(_BESIDE * at, 12)
            floor = np.median(power[:, 1:][:, near & ~on], axis=1) / math.log(2)  # as a mean
            lines = lines + power[:, 1:][:, on].sum(axis=1) - on.sum() * floor
            variance = variance + on.sum() * floor**2
    lines[lines <= _DEVIATIONS * np.sqrt(variance)] = 0
    return tuple((np.sqrt(lines) * peak**2).tolist())


def swing_rise_db(now: Swings, before: Swings) -> float | None:
    """Of those bands together that show both, so that noise at either time changes nothing."""
    pairs = _shown(now, before)
    return 10 * math.log10(sum(a for a, _ in pairs) / sum(b for _, b in pairs)) if pairs else None


def most_rise_db(now: Swings, before: Swings) -> float:
    """In any one band. Another defect may be no louder, but it rings in others."""
    return max((10 * math.log10(a / b) for a, b in _shown(now, before)), default=-math.inf)


def most_change_db(now: Swings, before: Swings, *, less_db: float) -> float:
    """Either way, in any one band. It is infinite where no band shows both."""
    changes_db = (10 * math.log10(a / b) - less_db for a, b in _shown(now, before))
    return max(map(abs, changes_db), default=math.inf)


def _shown(now: Swings, before: Swings) -> list[tuple[float, float]]:
    return [(a, b) for a, b in zip(now, before, strict=False) if a and b]


def typical_swings(each: Iterable[Swings]) -> Swings:
    return tuple(map(median_high, zip(*each, strict=False)))
