"""Sound for a person's ears: one bearing's beam, whole or filtered to where its impacts ring."""

import io

import numpy as np
import soundfile

from listenstick.arrays import Floats
from listenstick.diagnosis.array.geometry import MICROPHONES_M, Aim
from listenstick.diagnosis.array.sound_field import Beam, field_of
from listenstick.diagnosis.measure.impulsiveness import kurtosis_db
from listenstick.diagnosis.metadata import USABLE_BAND
from listenstick.dsp import fourier
from listenstick.results import Verdict

Band = tuple[float, float]  # in Hz

_ELEVATION_DEG = 25.0  # where none is given; so small an array hardly tells them apart
_BAND_HZ = 1500.0  # a narrower one would blur the impacts into a whistle
_LOWEST_HZ, _HIGHEST_HZ = 500.0, 10_000.0  # between which housings ring, and ears are keen
_SKIRT_HZ = 200.0
_SLIP = 0.02  # the share by which a fault's rate may have moved since it was measured
_RMS = 0.08  # of full scale, which leaves 22 dB for the impacts


def one_channel(samples: Floats, rate_hz: float, aim: Aim | None) -> tuple[Floats, float]:
    """The beam of an array that is aimed, and else the liveliest channel; and its rate."""
    if aim and len(samples) == len(MICROPHONES_M) and (field := field_of(samples, rate_hz)):
        # A broad beam cancels none of its own target, and changes little from moment to moment.
        beam = Beam(aim.azimuth_deg, aim.elevation_deg or _ELEVATION_DEG, broad=True)
        return field.steered(beam)[0], field.rate_hz
    return samples[samples.std(axis=1).argmax()], rate_hz


def impacts_hz(verdict: Verdict) -> float | None:
    """The rate of the first fault, or of impacts that no part explains."""
    return next((line.found_hz / line.harmonic for line in verdict.lines), verdict.impacts_hz)


def ringing_band(x: Floats, rate_hz: float, strikes_hz: float | None) -> Band:
    """Where impacts at this rate stand out most or, with no rate, where any do."""
    top_hz, seconds = min(USABLE_BAND * rate_hz, _HIGHEST_HZ), x.size / rate_hz
    if top_hz <= _LOWEST_HZ + _BAND_HZ:
        return 0.0, top_hz
    lows_hz = np.arange(_LOWEST_HZ, top_hz - _BAND_HZ, _BAND_HZ / 3)
    width, spectrum = round(_BAND_HZ * seconds), fourier.rfft(x)
    bands = np.array([spectrum[round(hz * seconds) :][:width] for hz in lows_hz])
    powers = np.square(np.abs(fourier.ifft(bands, fourier.fast_size(2 * width))))
    scores = kurtosis_db(powers)
    if strikes_hz and strikes_hz < _BAND_HZ / 2:
        lines = np.abs(fourier.rfft(powers))
        near = np.abs(np.arange(lines.shape[1]) / seconds - strikes_hz) <= _SLIP * strikes_hz + 1
        scores = lines[:, near].max(axis=1) / (lines[:, 0] + 1e-30)
    low_hz = float(lows_hz[scores.argmax()])
    return low_hz, low_hz + _BAND_HZ


def for_ears(x: Floats, rate_hz: float, band: Band | None = None) -> Floats:
    """At a comfortable level, however loud it was, and with nothing outside the band."""
    x = x - x.mean()
    if band:
        hz = np.fft.rfftfreq(x.size, 1 / rate_hz)
        gains = np.clip(1 + np.minimum(hz - band[0], band[1] - hz) / _SKIRT_HZ, 0, 1)
        x = fourier.irfft(fourier.rfft(x) * gains, x.size)
    audible: Floats = np.clip(x * (_RMS / (x.std() + 1e-20)), -1, 1).astype(np.float32)
    return audible


def as_wav(x: Floats, rate_hz: float) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, x, round(rate_hz), "PCM_16", format="WAV")
    return file.getvalue()
