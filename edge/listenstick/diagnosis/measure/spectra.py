"""From a window of samples to its envelope spectra.

The pre-whitened sound is cut into overlapping bands. Each band's power is compressed by a
logarithm, so that a few hard blows cannot rule it (Borghesani and Antoni, 2017). SSVD and VMD then
say which bands to add together, and the FRFT focuses the lines of a shaft that changes speed.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from listenstick.arrays import Complexes, Floats, Ints
from listenstick.diagnosis.measure.drift import drifts_of
from listenstick.diagnosis.measure.impulsiveness import Impulsiveness, impulsiveness
from listenstick.diagnosis.measure.peaks import PADDING, PERIODOGRAM_SPREAD, Peaks, find_peaks
from listenstick.diagnosis.metadata import Settings, Stage
from listenstick.dsp import entropy, fourier
from listenstick.dsp.envelope import in_the_lulls, narrow_powers, over_floor
from listenstick.dsp.frft import focused_power
from listenstick.dsp.hankel import rest_gains
from listenstick.dsp.levelling import prewhitened
from listenstick.dsp.modes import vmd_gains
from listenstick.machine.bearing import SLOWEST_RACE
from listenstick.results import Spectrum

_CELLS = 512  # VMD's modes are broad, so a coarse spectrum places them as well as a fine one
_SSVD_STEPS = 64  # frequencies at which its filter is taken, within each of its notches
_FLOOR_HZ = 50.0  # narrow enough to follow a resonance
_TONE_CEILING = 6.0  # times the floor; higher lets tones beat, and lower erases regular impacts
NARROWEST_HZ = 1400.0  # of a band; a narrower one blurs one impact into the next
_KNEE = 3.0  # times a band's lower quartile, which is about its mean in steady noise
_KNEE_IN_FEED = 1.0  # the lulls between stones lie far under the mean, and are where a fault shows


@dataclass(frozen=True)
class Spectra:
    """Cube roots of powers over the local noise floor. Those of noise are nearly normal."""

    # Rows × bins from 0 Hz: the envelope of all bands, that of each mode, and the sound itself.
    # A fed machine has the envelopes twice, first as heard in the lulls.
    roots: Floats
    bin_hz: float
    entropies: Floats  # of the modes' energies, singular values and power spectrum
    drift: float = 0.0  # that was followed, across the window
    speeds: tuple[float, float] = (1.0, 1.0)  # the slowest and fastest heard, over the axis's own
    fast_drift_per_s: float = 0.0  # a drift too fast to follow
    windows: int = 1  # averaged into these
    impulsiveness: Impulsiveness = field(default_factory=Impulsiveness)
    knocks_share: float = 0.0  # of the envelope's power, in a crank's lines that were taken out

    @cached_property
    def peaks(self) -> Peaks:
        return find_peaks(self.roots, self.bin_hz, self.windows)


def spectra_of(
    x: Floats,
    settings: Settings,
    *,
    shafts_hz: tuple[float, float],
    top_hz: float,
    band_hz: float,
    fed: bool = False,
    rattles: bool = False,
    skipped: Collection[Stage] = (),
) -> Spectra:
    """Up to `top_hz`, of one channel that is at the model's rate and empty over `band_hz`.

    `shafts_hz` are the slowest and the fastest speed that were stated. A `fed` machine is heard
    best between its stones.
    """
    x = x[: fourier.prev_fast_len(x.size)]
    seconds = x.size / settings.rate_hz
    spectrum = fourier.rfft(x, bins=round(band_hz * seconds))
    whitened = spectrum
    if "pre-whitening" not in skipped:
        whitened = prewhitened(spectrum, width=round(_FLOOR_HZ * seconds), ceiling=_TONE_CEILING)
    gains, entropies = modes_of(x, spectrum, settings, skipped)

    width = math.ceil(max(top_hz, NARROWEST_HZ) * seconds)
    # A band's power is twice as wide as the band. With so many samples, it folds only over the top.
    size = fourier.fast_size(width + math.ceil(top_hz * seconds))
    centres, weights = _bands(spectrum.size, width)
    envelopes = narrow_powers(whitened * passed(spectrum.size), centres, width=width, size=size)
    sampled = np.sort(envelopes[:, :: width // 128 | 1])
    envelopes += (_KNEE_IN_FEED if fed else _KNEE) * sampled[:, sampled.shape[1] // 4, None] + 1e-30
    np.log(envelopes, out=envelopes)
    signals = np.empty((settings.k + 2, size), np.float32)
    np.matmul(np.vstack([weights.sum(axis=0), gains @ weights]), envelopes, out=signals[:-1])
    signals[-1] = fourier.irfft(spectrum[: size // 2], size)

    turns = math.sqrt(math.prod(shafts_hz)) * seconds
    if fed:  # both ways, since a race may be loaded only while the stones land
        signals[0] /= weights.sum()
        # The feed's loudness is followed as closely as it can be without taking a race away.
        lulls = in_the_lulls(signals[:-1], cycles=SLOWEST_RACE * turns)
        signals = np.vstack([lulls, signals])
    drift, fast_per_s = drifts_of(
        signals[[0, -1]], expected_per_s=settings.drift_per_s, seconds=seconds, turns=turns
    )
    drift *= "FRFT" not in skipped
    power = focused_power(signals, drift=drift, size=PADDING * size)
    ratios = over_floor(
        power[:, : math.ceil(top_hz * seconds * PADDING)],
        narrowest=24 * PADDING,
        widest=PADDING * max(round(2 * turns), 80),
    )
    return Spectra(
        roots=np.exp(np.log(ratios + 1e-30) / 3),  # NumPy's cube root takes three times as long
        bin_hz=1 / (seconds * PADDING),
        entropies=entropies,
        drift=drift,
        speeds=(1 - abs(drift) / 2, 1 + abs(drift) / 2),
        fast_drift_per_s=fast_per_s,
        impulsiveness=impulsiveness(
            whitened, seconds=seconds, shaft_hz=shafts_hz[0], rattles=rattles
        ),
    )


def spectrum_of(spectra: Spectra) -> Spectrum:
    """The envelope spectrum as it is shown: in each bin, the band where it stands tallest."""
    noise = spectra.peaks.noise
    roots = (spectra.roots[:-1] / noise.median[:-1, None]).max(axis=0)
    windows = max(round(float(PERIODOGRAM_SPREAD / noise.spread[:-1].mean()) ** 2), 1)
    return Spectrum(spectra.bin_hz, 30 * np.log10(np.maximum(roots, 0.5)), windows)


def modes_of(
    x: Floats, spectrum: Complexes, settings: Settings, skipped: Collection[Stage] = ()
) -> tuple[Floats, Floats]:
    """The gains of VMD's modes on what SSVD leaves, in even cells of the band, and entropies."""
    power = np.square(np.abs(spectrum)) * passed(spectrum.size)
    if "SSVD" not in skipped:
        size = _SSVD_STEPS * settings.ssvd_rows
        left = rest_gains(x, rows=settings.ssvd_rows, rank=settings.ssvd_rank, size=size)
        ends = np.minimum((np.arange(left.size) + 0.5) * (x.size / size), power.size).astype(
            np.intp
        )
        power *= np.square(left, dtype=np.float32).repeat(np.diff(ends, prepend=0))
    edges = np.arange(_CELLS) * spectrum.size // _CELLS
    gains = np.eye(settings.k, dtype=np.float32)[:, np.arange(_CELLS) * settings.k // _CELLS]
    if "VMD" not in skipped:
        # The square root keeps the loud low end from drawing every mode to itself.
        coarse = np.sqrt(np.add.reduceat(power, edges))
        gains = vmd_gains(coarse, k=settings.k, alpha=settings.alpha, max_iter=200, tol=1e-6)[0]
    # By Parseval's theorem, the modes' magnitudes have the modes' energies and singular values.
    power *= passed(spectrum.size)
    modes = gains * np.sqrt(np.add.reduceat(power, edges))
    power *= np.square(gains.sum(axis=0)).repeat(np.diff(edges, append=power.size))
    entropies = [
        entropy.energy_entropy(modes) / math.log(settings.k),
        entropy.singular_value_entropy(modes) / math.log(settings.k),
        entropy.entropy(power) / math.log(power.size),
    ]
    return gains, np.array(entropies)


def demodulation_bands(
    x: Floats, settings: Settings, band_hz: float
) -> tuple[tuple[float, float], ...]:
    """In hertz, where each of VMD's modes has the most gain. `x` is as for `spectra_of`."""
    x = x[: fourier.prev_fast_len(x.size)]
    spectrum = fourier.rfft(x, bins=round(band_hz * x.size / settings.rate_hz))
    (cells,) = np.nonzero(passed(_CELLS))
    leading = modes_of(x, spectrum, settings)[0].argmax(axis=0)[cells]
    edges = [*cells[np.diff(leading, prepend=-1) != 0].tolist(), _CELLS]
    return tuple(pairwise(float(round(edge * band_hz / _CELLS)) for edge in edges))


@lru_cache(maxsize=2)
def passed(bins: int) -> Floats:
    """Shaft tones, hum and rumble live in the lowest tenth of the band. Bearings ring higher."""
    return np.clip(np.linspace(0, 20, bins, dtype=np.float32) - 1, 0, 1)


@lru_cache(maxsize=4)
def _bands(bins: int, width: int) -> tuple[Ints, Floats]:
    """The narrow bands' middles, half a width apart, and each cell's share in each band."""
    first, last = min(bins // 20 + width // 4, bins // 2), max(bins - width // 4, bins // 2)
    centres = np.linspace(first, last, round(2 * (last - first) / width) + 1).astype(np.intp)
    off = ((np.arange(_CELLS)[:, None] + 0.5) * bins / _CELLS - centres) / width
    return centres, (np.cos(np.pi * off) ** 2 * (np.abs(off) < 0.5)).astype(np.float32)
