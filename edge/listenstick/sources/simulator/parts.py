"""The building blocks of a simulated sound: strikes, tones, noise and what rings after them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from listenstick.arrays import Floats

_TABLE = 2**17
_REVERBERATION_S = 0.4


@dataclass(frozen=True)
class Span:
    """One stretch of simulated time."""

    rate_hz: float
    time_s: Floats
    turns: Floats  # of the shaft, since the start
    build: np.random.Generator  # draws what stays the same from take to take of one machine
    chance: np.random.Generator  # draws the rest

    @property
    def shaft_hz(self) -> float:
        return float(self.turns[-1] - self.turns[0]) / float(self.time_s[-1])

    def noise(self) -> Floats:
        return self.chance.standard_normal(self.time_s.size, dtype=np.float32)

    def wander(self, every_s: float) -> Floats:
        """A random curve of about unit deviation that changes course every `every_s`."""
        knots_s = every_s * np.arange(-1, self.time_s[-1] / every_s + 2)
        knots_s += self.chance.uniform(0, every_s)
        return 1.2 * np.interp(self.time_s, knots_s, self.chance.standard_normal(knots_s.size))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def at_level(x: Floats, level_db: float) -> Floats:
    """Scale to a power of `level_db` over one. Silence stays silence."""
    scaled: Floats = x * np.float32(10 ** (level_db / 20) / max(float(np.std(x)), 1e-30))
    return scaled


def cosine(cycles: Floats) -> Floats:
    # Whole cycles are dropped first, so that the fast float32 cosine loses nothing.
    wave: Floats = np.cos(2 * np.pi * (cycles - np.floor(cycles)).astype(np.float32))
    return wave


def strikes(span: Span, cycles: Floats, *, jitter: float = 0.0, scatter: float = 0.0) -> Floats:
    """An impulse each time that `cycles` passes a whole number.

    `jitter` is the timing's deviation in cycles, and `scatter` that of the log of the force.
    """
    rising = np.maximum.accumulate(cycles)
    whole = np.arange(np.ceil(rising[0]), rising[-1])
    at = np.interp(whole + span.chance.normal(0, jitter, whole.size), rising, span.time_s)
    force = span.chance.lognormal(0, scatter, whole.size)
    index = np.rint(at * span.rate_hz).astype(np.intp)
    return np.bincount(index, force, span.time_s.size).astype(np.float32)


def tones(span: Span, cycles: Floats, multiples: ArrayLike) -> Floats:
    """Tones at whole multiples of a rate, of uneven strength."""
    multiples = np.asarray(multiples, np.intp)
    gains = span.build.lognormal(0, 1, multiples.size)
    phases = np.exp(2j * np.pi * span.build.random(multiples.size))
    audible = multiples * (cycles[-1] - cycles[0]) / span.time_s[-1] < 0.48 * span.rate_hz
    # One cycle is built once and then looked up, so many tones cost no more than one.
    spectrum = np.zeros(_TABLE // 2 + 1, np.complex64)
    spectrum[multiples[audible]] = (gains * phases)[audible]
    table: Floats = fft.irfft(spectrum, norm="forward")
    wave: Floats = table[(cycles * _TABLE).astype(np.int64) & (_TABLE - 1)]
    return wave


def pulsing(span: Span, cycles: Floats, sharpness: float) -> Floats:
    """Noise that swells once in each cycle: gently at a sharpness of 0.3, briefly at 10."""
    return ringing(span, np.exp(np.float32(sharpness) * (cosine(cycles) - 1)) * span.noise())


def convolved(x: Floats, response: Floats) -> Floats:
    size = fft.next_fast_len(x.size + response.size, real=True)
    out: Floats = fft.irfft(fft.rfft(x, size) * fft.rfft(response.astype(np.float32), size), size)
    return out[: x.size]


def ringing(span: Span, x: Floats) -> Floats:
    """Pass through a structure with a few resonances of its own."""
    time_s = np.arange(round(0.06 * span.rate_hz)) / span.rate_hz
    response = np.zeros(time_s.size)
    for _ in range(span.build.integers(1, 7)):
        ring_hz = span.build.uniform(600, min(7200, 0.45 * span.rate_hz))
        decay_s = log_uniform(span.build, 2e-4, 3e-3)
        wave = np.sin(2 * np.pi * ring_hz * time_s + span.build.uniform(0, 2 * np.pi))
        response += span.build.lognormal(0, 0.5) / decay_s**0.5 * wave * np.exp(-time_s / decay_s)
    return convolved(x, response)


def reverberant(span: Span, x: Floats, direct_db: float) -> Floats:
    """Add a room's diffuse tail, `direct_db` below the direct sound."""
    time_s = np.arange(round(_REVERBERATION_S * span.rate_hz)) / span.rate_hz
    response = span.build.standard_normal(time_s.size) * 10 ** (-3 * time_s / _REVERBERATION_S)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return convolved(x, response)


def coloured(span: Span, x: Floats, *, tilt_db: float, ripple_db: float) -> Floats:
    """Shape the spectrum with a slope in dB per octave, and hills and valleys along it."""
    size = fft.next_fast_len(x.size, real=True)
    octaves = np.log2(1 + fft.rfftfreq(size, 1 / span.rate_hz) / 200)
    knots = np.sort(np.log2(1 + span.build.uniform(0, 8000, 24) / 200))
    gain_db = tilt_db * octaves + np.interp(octaves, knots, span.build.normal(0, ripple_db, 24))
    out: Floats = fft.irfft(fft.rfft(x, size) * (10 ** (gain_db / 20)).astype(np.float32), size)
    return out[: x.size]
