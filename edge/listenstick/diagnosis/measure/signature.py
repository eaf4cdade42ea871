"""What a baseline compares: a window's band levels, impulsiveness, tones, treble and lines.

The levels are of the channels as recorded, in bands that are fixed in Hz, so neither the sample
rate nor the model matters. Stored baselines hold them: a change needs a new format version.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis.array import direct
from listenstick.diagnosis.array.geometry import MICROPHONES_M
from listenstick.diagnosis.measure.ends import PASSBAND, Ends, measure_ends
from listenstick.diagnosis.measure.impulsiveness import kurtosis_db
from listenstick.diagnosis.measure.levels import FRAME_S, OWN_SHARE, quantile
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.dsp import beams, fourier

# Third octaves from 100 Hz to 6.3 kHz: all that the array hears above the rumble.
EDGES_HZ = 1000 * 2 ** (np.arange(-10.5, 9) / 3)
# Where impacts ring. These are wide, since a narrow band blurs one impact into the next.
RINGING_EDGES_HZ = EDGES_HZ[[8, 14, 17, 19]]
# The edges are also tried up to 5% lower and higher, for a tone that the speed carries over one.
SHIFTS = 1.0125 ** np.array([0, -1, 1, -2, 2, -3, 3, -4, 4])

_SHORTEST_FRAME_S = 0.04  # still has a bin in the lowest band


@dataclass(frozen=True)
class Signature:
    seconds: float
    levels_db: Floats  # SHIFTS × bands; mean square, over one unit of the samples
    # A snapshot has neither of these two.
    impulsiveness_db: Floats | None = None  # by ringing band; zero for Gaussian noise
    spectra: Spectra | None = None
    cross_spectra: Floats | None = None  # of an array
    ends: Ends | None = None


def bands_at(rate_hz: float, edges_hz: Floats = EDGES_HZ) -> int:
    """How many of the bands a recording at this rate holds."""
    return int(np.count_nonzero(edges_hz[1:] <= PASSBAND * rate_hz))


def signature_of(
    samples: Floats, rate_hz: float, spectra: Spectra | None, *, array: bool
) -> Signature | None:
    """Of usable channels × samples, or None if they are too few."""
    seconds = samples.shape[-1] / rate_hz
    if seconds < _SHORTEST_FRAME_S:
        return None
    x = samples.astype(np.float64)
    x -= x.mean(axis=1, keepdims=True)
    scale = math.sqrt(np.vdot(x, x) / x.size)
    x = (x / scale).astype(np.float32)  # so that no unit overflows a fourth power

    frames = _pieces(x, min(round(FRAME_S * rate_hz), x.shape[-1]))
    fade = _fade(frames.shape[-1])
    cells = fourier.rfft(frames * fade)
    levels_db = _levels_db(cells, fade, rate_hz) + 20 * math.log10(scale)
    ends = measure_ends(x, rate_hz, scale_db=20 * math.log10(scale), frames=cells)
    if not (spectra and bands_at(rate_hz, RINGING_EDGES_HZ)):
        return Signature(seconds, levels_db, ends=ends)
    spatial = _cross_spectra(cells, rate_hz / fade.size) if array else None
    if spatial is not None:
        spatial *= (scale / fade.size) ** 2
    # An array's microphones hear much the same envelope.
    impulsiveness_db = _impulsiveness_db(cells[:2], fade, rate_hz)
    return Signature(seconds, levels_db, impulsiveness_db, spectra, spatial, ends)


@lru_cache(maxsize=2)
def _fade(size: int) -> Floats:
    """Cut off square, a loud tone would click at a frame's ends. The rest of it counts in full."""
    ramps = np.minimum(5 - np.abs(np.linspace(-5, 5, size, dtype=np.float32)), 1)
    fade: Floats = np.square(np.sin(np.pi / 2 * ramps))
    return fade


def _cross_spectra(spectra: Complexes, bin_hz: float) -> Floats | None:
    """Bands × entries, from microphones × frames × bins; None unless all four reach all bands.

    A matrix's real part is symmetric and its imaginary part is not, so their sum holds both.
    """
    edges = np.rint(direct.EDGES_HZ / bin_hz).astype(np.intp)
    if len(spectra) != len(MICROPHONES_M) or edges[-1] > spectra.shape[-1]:
        return None
    cells = spectra[..., edges[0] : edges[-1]].transpose(2, 0, 1)
    matrices = np.add.reduceat(beams.cross_spectra(cells, cells), edges[:-1] - edges[0])
    packed: Floats = (
        (matrices.real + matrices.imag).reshape(-1, len(spectra) ** 2).astype(np.float64)
    )
    return packed


def _pieces(x: Floats, size: int) -> Floats:
    """Channels × pieces × samples, spread evenly from the first sample to the last."""
    starts = np.linspace(0, x.shape[-1] - size, round(x.shape[-1] / size)).astype(np.intp)
    pieces: Floats = np.lib.stride_tricks.sliding_window_view(x, size, axis=-1)[:, starts]
    return pieces


def _levels_db(spectra: Complexes, fade: Floats, rate_hz: float) -> Floats:
    size = fade.size
    power = (np.abs(spectra) ** 2).mean(axis=0, dtype=np.float64)
    below = np.cumsum(power * 2 / (size * np.square(fade).sum()), axis=-1)
    edges = np.outer(SHIFTS, EDGES_HZ[: bands_at(rate_hz) + 1]) * size / rate_hz - 0.5
    # A bin that straddles an edge is shared out.
    at, part = edges.astype(np.intp), edges % 1
    bands = np.diff(below[:, at] * (1 - part) + below[:, at + 1] * part)
    return 10 * np.log10(np.maximum(quantile(bands.transpose(1, 2, 0), OWN_SHARE), 1e-14))


def _impulsiveness_db(spectra: Complexes, fade: Floats, rate_hz: float) -> Floats:
    """In each ringing band. Unlike the diagnosis's, it is of the sound unwhitened."""
    edges_hz = RINGING_EDGES_HZ[: bands_at(rate_hz, RINGING_EDGES_HZ) + 1]
    found_db = []
    for low, high in pairwise(np.rint(edges_hz * fade.size / rate_hz).astype(int).tolist()):
        band = fourier.ifft(spectra[..., low:high], fourier.next_fast_len(2 * (high - low)))
        found_db.append(quantile(kurtosis_db(np.square(np.abs(band))).ravel(), OWN_SHARE))
    of_fade_db: float = 10 * np.log10(np.mean(fade**4) / np.mean(fade**2) ** 2)
    return np.array(found_db, np.float64) - of_fade_db
