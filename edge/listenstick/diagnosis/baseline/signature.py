"""What a window sounds like: its band levels, impulsiveness and envelope spectrum.

Every band is fixed in Hz and every length in seconds, so neither the sample rate nor the window
matters. Stored baselines hold these quantities: a change to one needs a new format version.
"""

import math
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis import quality
from listenstick.diagnosis.baseline.direction import cross_spectra
from listenstick.diagnosis.baseline.ends import PASSBAND, Ends, measure_ends
from listenstick.diagnosis.baseline.families import CyclicSpectrum, cyclic_spectrum
from listenstick.dsp import fourier
from listenstick.dsp.envelope import band_envelopes, over_floor
from listenstick.dsp.levelling import prewhitened, without_blows

# Third octaves from 100 Hz to 6.3 kHz: all that the array hears above the rumble.
EDGES_HZ = 1000 * 2 ** (np.arange(-10.5, 9) / 3)
# Where impacts ring. These are wide, since a narrow band blurs one impact into the next.
RINGING_EDGES_HZ = EDGES_HZ[[8, 14, 17, 19]]
# The edges are also tried up to 5% lower and higher, for a tone that the speed carries over one.
SHIFTS = 1.0125 ** np.array([0, -1, 1, -2, 2, -3, 3, -4, 4])
FRAME_S = 0.1
SEGMENT_S = 1.0
LINE_BIN_HZ = 0.5
HIGHEST_LINE_HZ = 800.0
LINE_BINS = round(HIGHEST_LINE_HZ / LINE_BIN_HZ)

_SHORTEST_FRAME_S = 0.04  # still has a bin in the lowest band
# The machine is in every frame, a voice or a blow only in some: the quieter ones are its own.
_OWN_SHARE = 0.3
_LINE_CHANNELS = 2  # an array's microphones hear much the same envelope


@dataclass(frozen=True)
class Impacts:
    impulsiveness_db: Floats  # by ringing band; zero for Gaussian noise
    envelope: Floats  # ringing bands × LINE_BINS; power over the floor
    lasting: Floats  # LINE_BINS; what most segments reach, in any band
    segments: int
    cyclic: CyclicSpectrum | None


@dataclass(frozen=True)
class Signature:
    seconds: float
    levels_db: Floats  # SHIFTS × bands; mean square, over one unit of the samples
    impacts: Impacts | None  # None in less than a segment, where one knock passes for many
    cross_spectra: Floats | None = None  # of an array
    ends: Ends | None = None


def bands_at(rate_hz: float, edges_hz: Floats = EDGES_HZ) -> int:
    """How many of the bands a recording at this rate holds."""
    return int(np.count_nonzero(edges_hz[1:] <= PASSBAND * rate_hz))


def measure(samples: Floats, rate_hz: float, *, array: bool = False) -> Signature | None:
    """The signature of channels × samples, or None if no channel can be measured."""
    seconds = samples.shape[-1] / rate_hz
    if seconds < _SHORTEST_FRAME_S:
        return None
    x = samples[[quality.defect(channel) is None for channel in samples]].astype(np.float64)
    if not x.size:
        return None
    x -= x.mean(axis=1, keepdims=True)
    scale = float(x.std())
    x = (x / scale).astype(np.float32)  # so that no unit overflows a fourth power

    frames = _pieces(x, min(round(FRAME_S * rate_hz), x.shape[-1]))
    # Cut off square, a loud tone would click at a frame's ends. The rest of it counts in full.
    fade = np.sin(np.pi / 2 * np.minimum(5 - np.abs(np.linspace(-5, 5, frames.shape[-1])), 1)) ** 2
    spectra = fourier.rfft(frames * fade.astype(np.float32))
    levels_db = _levels_db(spectra, fade, rate_hz) + 20 * math.log10(scale)
    ends = measure_ends(x, rate_hz, scale_db=20 * math.log10(scale), frames=spectra)
    size = round(SEGMENT_S * rate_hz)
    if x.shape[-1] < size or not bands_at(rate_hz, RINGING_EDGES_HZ):
        return Signature(seconds, levels_db, None, ends=ends)
    levelled = np.stack([without_blows(each, frame=fade.size) for each in x[:_LINE_CHANNELS]])
    segments = _pieces(levelled, size)
    envelopes = np.stack([_envelope_spectra(each, rate_hz) for each in segments])
    by_segment = averaged(envelopes) / math.gamma(4 / 3) ** 3  # so that noise stays near one
    impacts = Impacts(
        impulsiveness_db=_impulsiveness_db(spectra[:_LINE_CHANNELS], fade, rate_hz),
        envelope=averaged(by_segment),
        lasting=np.sort(by_segment.max(axis=1), axis=0)[int(_OWN_SHARE * len(by_segment))],
        segments=len(by_segment),
        cyclic=cyclic_spectrum(levelled[0], rate_hz),
    )
    spatial = cross_spectra(spectra, rate_hz / fade.size) if array else None
    if spatial is not None:
        spatial *= (scale / fade.size) ** 2
    return Signature(seconds, levels_db, impacts, cross_spectra=spatial, ends=ends)


def averaged(spectra: Floats) -> Floats:
    """The mean along the first axis, by cube roots, so that no one spectrum speaks for all."""
    mean: Floats = np.cbrt(spectra).mean(axis=0) ** 3
    return mean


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
    levels_db: Floats = 10 * np.log10(np.maximum(np.quantile(bands, _OWN_SHARE, axis=0), 1e-14))
    return levels_db


def _ringing_bands(size: int, rate_hz: float) -> list[slice]:
    edges_hz = RINGING_EDGES_HZ[: bands_at(rate_hz, RINGING_EDGES_HZ) + 1]
    edges = np.rint(edges_hz * size / rate_hz).astype(np.intp)
    return [slice(edges[band], edges[band + 1]) for band in range(edges.size - 1)]


def _impulsiveness_db(spectra: Complexes, fade: Floats, rate_hz: float) -> Floats:
    """The kurtosis of each band's envelope, over that of Gaussian noise."""
    of_noise = 2 * np.mean(fade**4) / np.mean(fade**2) ** 2
    kurtoses = []
    for band in _ringing_bands(fade.size, rate_hz):
        count = fourier.next_fast_len(2 * (band.stop - band.start))
        power = np.abs(fourier.ifft(spectra[..., band], count)).astype(np.float64) ** 2 + 1e-30
        each = np.square(power).mean(axis=-1) / np.square(power.mean(axis=-1))
        kurtoses.append(np.quantile(each, _OWN_SHARE))
    impulsiveness_db: Floats = 10 * np.log10(np.array(kurtoses) / of_noise)
    return impulsiveness_db


def _envelope_spectra(segments: Floats, rate_hz: float) -> Floats:
    """Segments × ringing bands × LINE_BINS. Flattened first, so that tones do not beat."""
    bands = _ringing_bands(segments.shape[-1], rate_hz)
    spectra = fourier.rfft(segments)[:, : bands[-1].stop]
    flat = np.stack([prewhitened(spectrum, width=50, ceiling=5.0) for spectrum in spectra])
    size = round(2 * HIGHEST_LINE_HZ * SEGMENT_S)
    envelopes = np.stack([band_envelopes(flat[:, band], size=size) for band in bands], axis=1)
    tapered = (envelopes - 1) * np.hanning(size).astype(np.float32)
    power = np.abs(fourier.rfft(tapered, 2 * LINE_BINS)[..., :LINE_BINS]) ** 2
    return over_floor(power, narrowest=80, widest=200)
