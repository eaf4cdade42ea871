"""The pattern of a frame's envelope lines, without their frequencies, for the texture recipe.

A texture model recognises its machine by these features' values, so their envelope is part of what
their names mean: the magnitude in each of VMD's bands, and not the diagnosis's logarithm.
"""

import math

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.measure.peaks import PADDING
from listenstick.diagnosis.measure.spectra import modes_of, passed
from listenstick.diagnosis.metadata import Settings
from listenstick.dsp import fourier
from listenstick.dsp.entropy import entropy
from listenstick.dsp.envelope import STEADY, band_envelopes, beats, over_floor
from listenstick.dsp.frft import focused_power
from listenstick.dsp.levelling import prewhitened, without_blows

_ENVELOPE_HZ = 700.0  # holds a few harmonics of a fault up to 3,600 rpm
_SLOWEST_HZ = 8.0  # the slowest shaft whose turn is not taken for a blow


def line_features(x: Floats, settings: Settings, band_hz: float) -> list[float]:
    """A fixed flaw makes one bare family. One that turns adds sidebands, and lines below it."""
    x = x[: fourier.prev_fast_len(x.size)]
    seconds = x.size / settings.rate_hz
    db, entropies = _heights_db(x, settings, band_hz)
    bins = np.arange(db.size, dtype=np.float64)
    rates = np.arange(_SLOWEST_HZ * seconds * PADDING, db.size / 2, 0.2)
    harmonics = np.append(db, [0]).take(
        np.rint(np.outer(rates, range(1, 6))).astype(int), mode="clip"
    )
    family = rates[(harmonics @ [1.0, 0.8, 0.6, 0.5, 0.4]).argmax()]
    off = np.abs(bins - family * np.rint(bins / family))
    on_harmonic = (off < 1.5 * PADDING + 0.001 * bins) & (bins > family / 2)
    weights = db**2 * (bins < 5.5 * family)
    total = weights.sum() + 20  # so that the shares of mere noise are near zero
    return [
        db.max(),
        float(np.log1p(weights.sum() / 20)),
        entropy(weights),
        np.sqrt(weights[~on_harmonic].sum() / total),
        np.sqrt(weights[~on_harmonic & (bins < family)].sum() / total),
        *entropies[:2],
    ]


def _heights_db(x: Floats, settings: Settings, band_hz: float) -> tuple[Floats, Floats]:
    """Over what noise reaches, and over what the tones would give by merely beating."""
    seconds = x.size / settings.rate_hz
    bins = math.ceil(min(_ENVELOPE_HZ, band_hz / 2) * seconds * PADDING)
    size = fourier.next_fast_len(2 * bins, real=True)
    x = without_blows(x, frame=round(settings.rate_hz / _SLOWEST_HZ))
    spectrum = fourier.rfft(x, bins=round(band_hz * seconds))
    gains, entropies = modes_of(x, spectrum, settings)
    cells = np.arange(spectrum.size) * gains.shape[1] // spectrum.size
    gains = np.vstack([np.ones(spectrum.size, np.float32), gains[:, cells]]) * passed(spectrum.size)
    bands = prewhitened(spectrum, width=round(50 * seconds), ceiling=8.0) * gains
    power = focused_power(band_envelopes(bands, size=size), drift=0, size=PADDING * size)[:, :bins]
    ratios = over_floor(power, narrowest=24 * PADDING, widest=80 * PADDING)
    beating = over_floor(beats(np.abs(bands), bins=size // 4 + 1), narrowest=24, widest=80) / STEADY
    ratios /= np.maximum(beating / 1.05, 1).repeat(PADDING, axis=1)[:, :bins]
    return 10 * np.log10(np.maximum(ratios / 1.7**3, 1)).mean(axis=0), entropies
