"""The two ends of the spectrum: the shaft's low orders under the band levels, and the treble.

Stored baselines hold these quantities: a change to one needs a new format version.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis.measure.impulsiveness import kurtosis_db
from listenstick.diagnosis.measure.levels import OWN_SHARE, quantile
from listenstick.dsp import fourier
from listenstick.dsp.envelope import over_floor

# Twelfths of an octave from 2 Hz to 1 kHz. They are fixed in Hz, so learning needs no speed.
TONE_EDGES_HZ = 2 * 2 ** (np.arange(109) / 12)
# Third octaves from 4.5 to 22.6 kHz, where a dry bearing hisses.
TREBLE_EDGES_HZ = 1000 * 2 ** (np.arange(6.5, 14) / 3)
PASSBAND = 0.45  # of a sample rate; recorders differ above it
SNAPSHOT_S = 1.0  # less gives only levels: tones blur, and one knock passes for many

_PADDING = 4  # so that a tone loses no height between two bins
_PLAIN = 20.0  # over the floor; noise reaches it in no spectrum


@dataclass(frozen=True)
class Ends:
    """Levels are mean squares, over one unit of the samples."""

    tones_db: Floats  # the most that a tone in each band can have
    plain_hz: Floats  # the tones that stand clear of the noise
    plain_db: Floats
    treble_db: Floats  # the noise between the tones, per hertz
    treble_sharpness_db: float  # its envelope's kurtosis, over that of Gaussian noise


def measure_ends(x: Floats, rate_hz: float, *, scale_db: float, frames: Complexes) -> Ends | None:
    """Of channels × samples, given also the spectra of their tapered frames."""
    if x.shape[-1] < SNAPSHOT_S * rate_hz:
        return None
    tones_db, plain_hz, plain_db = _tones(x, rate_hz)
    treble_db, sharpness_db = _treble(frames, rate_hz)
    return Ends(
        tones_db + scale_db, plain_hz, plain_db + scale_db, treble_db + scale_db, sharpness_db
    )


def _tones(x: Floats, rate_hz: float) -> tuple[Floats, Floats, Floats]:
    size = fourier.prev_fast_len(x.shape[-1])
    edges_hz = TONE_EDGES_HZ[PASSBAND * rate_hz >= TONE_EDGES_HZ]
    # The bass alone is tapered and padded, which costs a fraction of doing so at the full rate.
    bins = fourier.next_fast_len(round(1.1 * edges_hz[-1] * size / rate_hz), real=True)
    bass = fourier.irfft(fourier.rfft(x[:, :size], bins=bins), 2 * bins) * (2 * bins / size)
    taper = _taper(2 * bins)
    spectra = fourier.rfft(bass * taper, _PADDING * 2 * bins)
    power = 2 * (np.abs(spectra) ** 2).mean(axis=0) / taper.sum() ** 2 + 1e-20
    bin_hz = rate_hz / size / _PADDING
    edges = np.rint(edges_hz / bin_hz).astype(np.intp)
    power = power[: edges[-1] + 1]
    ratio = over_floor(power, narrowest=24 * _PADDING, widest=120 * _PADDING)
    inner = power[1:-1]
    peaks = 1 + np.flatnonzero((inner >= power[:-2]) & (inner > power[2:]) & (ratio[1:-1] > _PLAIN))
    db = 10 * np.log10(power)
    return np.maximum.reduceat(db, edges[:-1]), peaks * bin_hz, db[peaks]


@lru_cache(maxsize=2)
def _taper(size: int) -> Floats:
    return np.hanning(size).astype(np.float32)


def _treble(frames: Complexes, rate_hz: float) -> tuple[Floats, float]:
    edges_hz = TREBLE_EDGES_HZ[PASSBAND * rate_hz >= TREBLE_EDGES_HZ]
    if edges_hz.size < 2:
        return np.zeros(0), 0.0
    size = 2 * (frames.shape[-1] - 1)
    edges = np.rint(edges_hz * size / rate_hz).astype(np.intp)
    power = (np.abs(frames[..., edges[0] : edges[-1]]) ** 2).mean(axis=0)
    bands = np.split(power, edges[1:-1] - edges[0], axis=-1)
    levels = quantile(np.array([quantile(band, 0.5) for band in bands]), OWN_SHARE)
    treble_db = 10 * np.log10(2 * levels / (size * rate_hz) + 1e-20)
    evened = frames[0, :, edges[0] : edges[-1]] / np.sqrt(levels + 1e-20).repeat(np.diff(edges))
    envelope = np.abs(fourier.ifft(evened)) ** 2
    middle = envelope[:, envelope.shape[-1] // 10 : -envelope.shape[-1] // 10] + 1e-20  # untapered
    return treble_db, float(quantile(kurtosis_db(middle), 0.5))
