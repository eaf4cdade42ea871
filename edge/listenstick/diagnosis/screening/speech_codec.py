"""Whether samples have been through a voice message's codec, though their file no longer says so.

Opus codes speech as pulses that excite an all-pole filter, on a grid of 16,000 places a second.
Undo the filter, and what is left is spikier on the grid than between its places. Sound in air knows
of no grid, and a codec with bits to spare leaves none.

MP3, AAC and Opus's mode for music are not found. MP3 leaves holes in the spectrum, but so does a
beeper.
"""

import numpy as np
import soxr

from listenstick.arrays import Floats
from listenstick.dsp import fourier

NAME = "speech"
SURE = 16.0  # the log odds, over successive windows, that chance never reaches

_GRID_HZ, _POLES = 16_000, 16  # the codec's own
_FRAME = 1024  # samples; each frame has one say, so that a single blow decides nothing
_FRAMES = range(24, 49)  # fewer cannot tell, and more would only take time
_PHASES = 3  # at which the sound is sampled again, within one step of the grid
_TALLEST = 4.0  # deviations; a taller spike is a tick of the machine, and counts for no more
_CHANCE = 7.0  # the log odds that each window must pay; a codec gives 20, and chance 1
_IMPULSIVE = 5.0  # a kurtosis; the codec's pulses stay under it, and sampled impacts may not


def log_odds(x: Floats, rate_hz: float) -> float:
    """That this window of one channel was coded as speech."""
    frames = min(int(x.size * _GRID_HZ / rate_hz) // _FRAME, _FRAMES[-1])
    if rate_hz < _GRID_HZ or frames not in _FRAMES:
        return -_CHANCE
    x = x[: round((frames + 1) * _FRAME * rate_hz / _GRID_HZ)]
    x = x if rate_hz == _GRID_HZ else soxr.resample(x, rate_hz, _GRID_HZ)
    power = np.square(_excitation(x[: frames * _FRAME].reshape(frames, _FRAME)))
    power /= power.mean(axis=1, keepdims=True) + 1e-30
    # Frames × phases. The sum over a whole turn of phases keeps only what differs between them.
    spikes = np.square(np.minimum(power, _TALLEST**2)).reshape(frames, _FRAME, _PHASES)
    kurtosis = np.full(_FRAME, 1 / _FRAME, np.float32) @ spikes
    turn = np.exp(2j * np.pi * np.arange(_PHASES) / _PHASES)
    swings = kurtosis @ turn / (kurtosis.sum(axis=1) + 1e-30)
    found = frames * abs(swings.mean()) ** 2 / (swings.var() + 1e-30)
    return float(found * (np.square(power).mean() < _IMPULSIVE)) - _CHANCE


def _excitation(frames: Floats) -> Floats:
    """What linear prediction leaves of each frame, at `_PHASES` times the rate."""
    taper = np.sin(np.linspace(0, np.pi, _FRAME, dtype=np.float32)).clip(max=0.3)
    spectra = fourier.rfft(frames * taper)
    power = np.square(np.abs(spectra), dtype=np.float64).mean(axis=0)
    lags, poles = fourier.irfft(power + 1e-6 * power.mean() + 1e-30, _FRAME), np.arange(_POLES)
    predictor = np.linalg.solve(lags[np.abs(poles - poles[:, None])], lags[poles + 1])
    spectra *= fourier.rfft(np.append(1, -predictor), _FRAME)
    return fourier.irfft(spectra, _PHASES * _FRAME)
