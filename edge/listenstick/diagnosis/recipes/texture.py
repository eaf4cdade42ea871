"""The default recipe without geometry: what a sound is like, whatever its speed and loudness.

A change of speed moves every tone and every line of the envelope, and changes the level. It leaves
the machine's resonances where they are, and impacts as impacts. So the features are the shape of
the noise floor, how peaky each band is, and the pattern of the envelope's lines without their
frequencies. Each is a ratio.
"""

import numpy as np
from scipy import fft

from listenstick.arrays import Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.metadata import USABLE_BAND, Settings
from listenstick.diagnosis.recipes.voting import frames
from listenstick.diagnosis.spectra import Spectra, measure
from listenstick.dsp.entropy import entropy

# As shares of the band. Below the first edge lie the shaft's tones and the mains' hum.
_FLOOR_EDGES = np.array([0.04, 0.08, 0.14, 0.22, 0.32, 0.43, 0.55, 0.69, 0.84, 1.0])
_PEAK_EDGES = np.array([0.08, 0.32, 0.62, 1.0])
_ENVELOPE_HZ = 700.0  # holds a few harmonics of a fault up to 3,600 rpm
_SLOWEST_HZ = 8.0  # the slowest shaft whose turn is not taken for a blow

FEATURES = (
    *(f"floor_{n}" for n in range(1, _FLOOR_EDGES.size)),
    *(f"peakiness_{n}" for n in range(1, _PEAK_EDGES.size)),
    "tallest_line", "line_energy", "line_spread", "off_comb", "below_comb",
    "energy_entropy", "singular_value_entropy",
)  # fmt: skip


def frame_features(channels: Floats, settings: Settings) -> Floats:
    band_hz = settings.band_hz or USABLE_BAND * settings.rate_hz
    return np.array([_features(x, settings, band_hz) for x in frames(channels, settings)])


def _features(x: Floats, settings: Settings, band_hz: float) -> list[float]:
    x = x - x.mean()
    x = x / max(x.std(), 1e-30)
    band = round(band_hz * x.size / settings.rate_hz)
    top_hz = min(_ENVELOPE_HZ, band_hz / 2)
    spectra = measure(x, settings, shaft_hz=_SLOWEST_HZ, top_hz=top_hz, band_hz=band_hz)
    return [*_floor(x, band), *_peakiness(x, band), *_lines(spectra), *spectra.entropies[:2]]


def _floor(x: Floats, band: int) -> list[float]:
    """The level between the tones in each band, in dB about a straight line."""
    power = np.abs(fft.rfft(x * np.hanning(x.size))) ** 2
    parts = np.split(power, np.rint(band * _FLOOR_EDGES).astype(np.intp))[1:-1]
    db = 10 * np.log10(np.array([np.median(part) for part in parts]) + 1e-12)
    # Faster impacts are shorter, which tilts the whole spectrum and leaves its ripples.
    at = np.linspace(-0.5, 0.5, db.size)
    slope, level = np.polyfit(at, db, 1)
    return list(db - level - slope * at)


def _peakiness(x: Floats, band: int) -> list[float]:
    """For each band, the mean power of its envelope over the median, in dB."""
    parts = np.split(fft.rfft(x), np.rint(band * _PEAK_EDGES).astype(np.intp))[1:-1]
    powers = [np.abs(fft.ifft(part, fft.next_fast_len(part.size))) ** 2 + 1e-20 for part in parts]
    return [10 * np.log10(power.mean() / np.median(power)) for power in powers]


def _lines(spectra: Spectra) -> list[float]:
    """A fixed flaw makes one bare family. One that turns adds sidebands, and lines below it."""
    db = harmonics.strength_db(spectra.whitened, 1).mean(axis=0)
    bins = np.arange(db.size, dtype=np.float64)
    grid = harmonics.search_grid(_SLOWEST_HZ / spectra.bin_hz, db.size / 2)
    family = grid[harmonics.harmonic_sum(db, grid).argmax()]
    on_comb = harmonics.near_multiple(bins, family) & (bins > family / 2)
    weights = db**2 * (bins < 5.5 * family)
    total = weights.sum() + 20  # so that the shares of mere noise are near zero
    return [
        db.max(),
        float(np.log1p(weights.sum() / 20)),
        entropy(weights),
        np.sqrt(weights[~on_comb].sum() / total),
        np.sqrt(weights[~on_comb & (bins < family)].sum() / total),
    ]
