"""The band that samples really fill, whatever rate they were saved at."""

from functools import lru_cache

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import USABLE_BAND
from listenstick.dsp import fourier

STEP_HZ = 100.0  # the resolution of the band, coarse so that it is steady from window to window

_BINS = 12  # in a step, so that its median lies between the tones
_MOST_FRAMES = 8  # enough for a floor that is good to a few dB
_LOWEST_HZ = 300.0  # under it, hum and rumble stand as high over the rest as any pass band
_BASS_HZ = 800.0  # under it, a machine's own spectrum falls more steeply
# A machine's own spectrum can fall 35 dB in an octave, past a resonance. Only a filter does more.
_CLIFF_DB = 45.0
_BASS_CLIFF_DB = 60.0  # in an octave under `_BASS_HZ`
_EDGE_DB = 20.0  # under the pass band; a filter has plainly begun to cut there
_ROUNDING_DB = 6.0  # over the noise of rounding, which dither raises by up to 5 dB
_OWN_ROLL_OFF = 0.9  # of the nominal band; above it lies the recorder's own anti-alias filter


def filled_hz(samples: Floats, rate_hz: float, *, top_hz: float = np.inf) -> float:
    """Where the widest of channels × samples ends, up to `top_hz` and what the rate can hold."""
    nominal_hz = min(USABLE_BAND * rate_hz, top_hz)
    widest_hz = 0.0
    for x in samples:
        widest_hz = max(widest_hz, _end_hz(x, rate_hz))
        if widest_hz >= _OWN_ROLL_OFF * nominal_hz:
            return nominal_hz
    return widest_hz


def _end_hz(x: Floats, rate_hz: float) -> float:
    size = fourier.next_fast_len(round(_BINS * rate_hz / STEP_HZ), real=True)
    steps = int(USABLE_BAND * size / _BINS)
    step_hz = _BINS * rate_hz / size
    if x.size < size or steps * step_hz < 2 * _LOWEST_HZ:
        return np.inf
    level_db = _floor_db(x, size, steps)
    above_db = np.maximum.accumulate(level_db[::-1])[::-1]  # the most from each step upwards
    if level_db.max() - above_db[-1] < _CLIFF_DB:
        return np.inf
    # A pass band's level is what most of an octave reaches, so that one resonance is none.
    ends = np.arange(round(_LOWEST_HZ / step_hz), steps - 1)
    octaves = np.linspace(ends // 2, ends - 1, 5, axis=1).round().astype(np.intp)
    passed_db = np.sort(level_db[octaves], axis=1)[:, 1]
    drop_db = passed_db - above_db[np.minimum(2 * ends, steps - 2)]
    cliffs = drop_db >= np.where(ends * step_hz < _BASS_HZ, _BASS_CLIFF_DB, _CLIFF_DB)
    # Of the octaves before a cliff, the last that has not begun to fall gives the level.
    cliffs &= above_db[ends] < passed_db - _EDGE_DB
    edges = ends[cliffs][:1]
    # A gentler filter leaves a band empty once the sound has sunk into the samples' last bit.
    if (empty_db := passed_db.max() - _CLIFF_DB) > above_db[-1]:
        values = np.unique(x[:4096]).astype(np.float64)
        rounding_db = 10 * np.log10(np.diff(values).min(initial=np.ptp(x)) ** 2 / 12 + 1e-300)
        sunk = above_db[ends] < min(empty_db, rounding_db + _ROUNDING_DB)
        edges = np.append(edges, ends[sunk][:1])
    return float(STEP_HZ * (edges.min() * step_hz // STEP_HZ)) if edges.size else np.inf


@lru_cache(maxsize=4)
def _taper(size: int) -> Floats:
    """Its leakage falls 30 dB an octave."""
    return np.hanning(size) ** 2


def _floor_db(x: Floats, size: int, steps: int) -> Floats:
    """The level between the tones in each step, as the variance of white noise that has it."""
    starts = np.linspace(0, x.size - size, min(2 * x.size // size - 1, _MOST_FRAMES))
    frames = np.array([x[at : at + size] for at in starts.astype(np.intp)], np.float64)
    frames -= frames.mean(axis=1, keepdims=True)
    taper = _taper(size)
    spectra = fourier.rfft(frames * taper, bins=steps * _BINS)
    # The median over frames passes over the click where two recordings were joined.
    power = np.sort(spectra.real**2 + spectra.imag**2, axis=0)[len(frames) // 2] / (taper @ taper)
    floor_db: Floats = 10 * np.log10(np.sort(power.reshape(steps, _BINS))[:, _BINS // 2] + 1e-300)
    return floor_db
