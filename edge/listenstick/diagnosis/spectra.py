"""From a window of samples to envelope spectra, one for each view of it.

SSVD splits the window, and VMD cuts what it leaves into bands. The natural views are the kept
part and those bands. The flat views are the same bands, and their sum, with the spectrum's
magnitude flattened: they hear impacts but not the beating of tones.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis.metadata import Settings
from listenstick.diagnosis.ramps import best_glide, runaway_per_s
from listenstick.dsp import entropy, ssvd
from listenstick.dsp.envelope import STEADY, band_envelopes, beats, over_floor
from listenstick.dsp.frft import focused_power
from listenstick.dsp.levelling import flattened, without_blows
from listenstick.dsp.modes import vmd_gains

PADDING = 2  # bins in each cell of resolution, 1 / (the window's length)
_VMD_BINS = 512  # the modes are broad, so a coarse spectrum places them as well as a fine one
_FLOOR_HZ = 50.0  # narrow enough to follow a resonance
_TONE_CEILING = 8.0
_BEAT_MARGIN = 1.05  # the beats of plain noise ripple by less
_BATCHED_BINS = 60_000


@dataclass(frozen=True)
class Spectra:
    """Powers over the local noise floor, on one frequency axis that starts at zero."""

    natural: Floats  # views × bins
    flat: Floats  # views × bins
    tones: Floats  # bins; the spectrum of the samples themselves
    bin_hz: float
    entropies: Floats  # of the modes' energies, singular values and power spectrum
    glide: float = 0.0  # that was followed, across the window
    speeds: tuple[float, float] = (1.0, 1.0)  # the slowest and fastest heard, over the axis's own
    runaway_per_s: float = 0.0  # a drift too fast to follow
    windows: int = 1  # pooled into these


def measure(
    x: Floats, settings: Settings, *, shaft_hz: float, top_hz: float, band_hz: float
) -> Spectra:
    """The spectra up to `top_hz` of `x`, which is at the model's rate and empty over `band_hz`."""
    x = x[: fft.prev_fast_len(x.size, real=True)]
    seconds = x.size / settings.rate_hz
    bins = math.ceil(top_hz * seconds * PADDING)
    size = fft.next_fast_len(2 * bins, real=True)  # four samples to the fastest cycle

    x = without_blows(x, frame=round(settings.rate_hz * max(1 / shaft_hz, 0.03)))
    envelopes, beating, entropies = _views(x, settings, band=round(band_hz * seconds), size=size)
    turns, flat = shaft_hz * seconds, envelopes[settings.k + 1 : -1].mean(axis=0)
    glide = best_glide(flat, expected_per_s=settings.drift_per_s, seconds=seconds, turns=turns)
    power = focused_power(envelopes, glide=glide, size=PADDING * size)[:, :bins]
    two_orders = round(2 * turns * PADDING)
    ratios = over_floor(power, narrowest=24 * PADDING, widest=max(two_orders, 80 * PADDING))
    # Flat views are measured against their own beats where those rise above the floor.
    beating = over_floor(beating, narrowest=24, widest=max(two_orders // PADDING, 80)) / STEADY
    beating = np.maximum(beating / _BEAT_MARGIN, 1).repeat(PADDING, axis=1)[:, :bins]
    return Spectra(
        natural=ratios[: settings.k + 1],
        flat=ratios[settings.k + 1 : -1] / beating,
        tones=ratios[-1],
        bin_hz=1 / (seconds * PADDING),
        entropies=entropies,
        glide=glide,
        speeds=(1 - abs(glide) / 2, 1 + abs(glide) / 2),
        runaway_per_s=runaway_per_s(np.stack([flat, envelopes[-1]]), seconds=seconds, turns=turns),
    )


def _views(x: Floats, settings: Settings, *, band: int, size: int) -> tuple[Floats, Floats, Floats]:
    """Envelopes of `size` samples (natural, flat, the bass), the flat views' beats, entropies."""
    split = ssvd(x, rows=settings.ssvd_rows, rank=settings.ssvd_rank)
    kept, rest = fft.rfft(split.kept)[:band], fft.rfft(split.rest)[:band]
    del split
    whole = kept + rest
    flat = flattened(
        whole, width=round(_FLOOR_HZ * x.size / settings.rate_hz), ceiling=_TONE_CEILING
    )
    whole_band, gains = passed(band), mode_gains(rest, settings)
    natural = [(kept, whole_band), *((rest, gain) for gain in gains)]
    flats = [(flat, gain) for gain in (whole_band, *gains)]
    envelopes = [band_envelopes(batch, size=size) for batch in _batches(natural + flats)]
    beating = np.vstack([beats(batch, bins=size // 4 + 1) for batch in _batches(flats)])
    # By Parseval's theorem, the modes' magnitudes have the modes' energies and singular values.
    modes = gains * np.abs(rest)
    entropies = [
        entropy.energy_entropy(modes) / math.log(settings.k),
        entropy.singular_value_entropy(modes) / math.log(settings.k),
        entropy.entropy(modes.sum(axis=0) ** 2) / math.log(band),
    ]
    bass = fft.irfft(whole[: size // 2], size)
    return np.vstack([*envelopes, bass]), beating, np.array(entropies)


def _batches(views: list[tuple[Complexes, Floats]]) -> Iterator[Complexes]:
    """Four transforms at a time fill a vector register, but a long window's go one by one."""
    count = 4 if views[0][0].size < _BATCHED_BINS else 1
    for at in range(0, len(views), count):
        yield np.stack([spectrum * gain for spectrum, gain in views[at : at + count]])


def passed(bins: int) -> Floats:
    """Shaft tones, hum and rumble live in the lowest tenth of the band. Bearings ring higher."""
    return np.clip(np.linspace(0, 20, bins, dtype=np.float32) - 1, 0, 1)


def mode_gains(rest: Complexes, settings: Settings) -> Floats:
    """Each mode's share of each bin of the spectrum that SSVD leaves."""
    power = np.abs(rest) ** 2 * passed(rest.size)
    edges = np.linspace(0, power.size, _VMD_BINS, endpoint=False).astype(np.intp)
    # The square root keeps the loud low end from drawing every mode to itself.
    coarse = np.sqrt(np.add.reduceat(power, edges))
    gains, _, _ = vmd_gains(coarse, k=settings.k, alpha=settings.alpha, max_iter=200, tol=1e-6)
    fine = np.repeat(gains, np.diff(edges, append=power.size), axis=1)
    return fine.astype(np.float32) * passed(rest.size)
