"""Sounds set about a room, as the four microphones of a ReSpeaker hear them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from listenstick.arrays import Floats
from listenstick.diagnosis.array.geometry import MICROPHONES_M, unit_vectors
from listenstick.dsp.beams import SOUND_M_PER_S, diffuse_coherence

_FIRST_ECHO_S = 0.005


@dataclass(frozen=True)
class Placed:
    """One channel of sound, such as `render` gives, at its level one metre from its source."""

    sound: Floats
    azimuth_deg: float
    elevation_deg: float = 20.0
    distance_m: float = 0.5


@dataclass(frozen=True)
class Room:
    reverberation_s: float = 0.5
    critical_m: float = 0.8  # the distance at which a source's echoes are as loud as it is
    mismatch_db: float = 3.0  # each microphone's gain is off by up to this much
    self_noise_db: float = -35.0  # against all the sound together
    build: int = 0  # seeds the echoes and the gains


def render_array(
    sources: Sequence[Placed], room: Room, *, rate_hz: float = 16000, seed: int = 0
) -> Floats:
    """Four channels of float32, from sounds of one length. `seed` draws only the self-noise."""
    length = sources[0].sound.size
    tail = round(room.reverberation_s * rate_hz)
    size = fft.next_fast_len(length + tail, real=True)
    spectra = np.zeros((len(MICROPHONES_M), size // 2 + 1), np.complex64)
    for number, source in enumerate(sources):
        rng = np.random.default_rng([room.build, 1, number])
        response = _direct(source, tail, rate_hz) + _echoes(room, tail, rate_hz, rng)
        spectra += fft.rfft(source.sound, size) * fft.rfft(response.astype(np.float32), size)
    heard = fft.irfft(spectra, size)[:, :length]
    own = np.random.default_rng([room.build, 2, seed]).standard_normal(heard.shape, np.float32)
    heard += own * heard.std() * 10 ** (room.self_noise_db / 20)
    gains_db = room.mismatch_db * np.random.default_rng([room.build, 3]).uniform(-1, 1, len(heard))
    samples: Floats = (heard * 10 ** (gains_db[:, None] / 20)).astype(np.float32)
    return samples


def _direct(source: Placed, size: int, rate_hz: float) -> Floats:
    """A spherical wave, which reaches the array's centre half-way to the first echo."""
    position_m = source.distance_m * unit_vectors(source.azimuth_deg, source.elevation_deg)
    path_m = np.linalg.norm(position_m - MICROPHONES_M, axis=1, keepdims=True)
    delay_s = (path_m - source.distance_m) / SOUND_M_PER_S + _FIRST_ECHO_S / 2
    response: Floats = np.sinc(np.arange(size) - delay_s * rate_hz) / path_m
    return response


def _echoes(room: Room, size: int, rate_hz: float, rng: np.random.Generator) -> Floats:
    """Noise that comes evenly from all sides, and dies away."""
    coherence = diffuse_coherence(MICROPHONES_M, fft.rfftfreq(size, 1 / rate_hz))
    mixing = np.linalg.cholesky(coherence + 1e-6 * np.eye(len(MICROPHONES_M)))
    noise = fft.rfft(rng.standard_normal((len(MICROPHONES_M), size)))
    time_s = np.arange(size) / rate_hz
    tail: Floats = fft.irfft(np.einsum("fmn,nf->mf", mixing, noise), size)
    tail *= 10 ** (-3 * time_s / room.reverberation_s) * (time_s >= _FIRST_ECHO_S)
    tail /= room.critical_m * np.linalg.norm(tail) / np.sqrt(len(tail))
    return tail
