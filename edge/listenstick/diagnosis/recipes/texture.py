"""The default recipe without geometry: what a sound is like, whatever its speed and loudness.

A change of speed moves every tone and every line of the envelope, and changes the level. It leaves
the machine's resonances where they are, and impacts as impacts. So the features are the shape of
the noise floor, how peaky each band is, and the pattern of the envelope's lines without their
frequencies. Each is a ratio.

The floor's finer ripples follow the resonances of one machine as one sensor hears it. They name no
label, and serve to recognise the machine.
"""

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.metadata import USABLE_BAND, Settings
from listenstick.diagnosis.recipes.texture_lines import line_features
from listenstick.diagnosis.recipes.voting import RIPPLE, frames
from listenstick.dsp import fourier

# As shares of the band. Below the first edge lie the shaft's tones and the mains' hum.
_FLOOR_EDGES = np.array([0.04, 0.08, 0.14, 0.22, 0.32, 0.43, 0.55, 0.69, 0.84, 1.0])
_PEAK_EDGES = np.array([0.08, 0.32, 0.62, 1.0])
_RIPPLE_EDGES = np.linspace(0.04, 1.0, 49)  # 150 Hz apart, about the width of a resonance
_RIPPLE_TREND = 4  # the degree of the smooth curve about which they are taken
_FLAT_DB = 1.0  # ripples smaller than this are chance, and are not magnified

# Models store these names. The "comb" in two of them is the strongest harmonic family.
CLASSIFIED = (
    *(f"floor_{n}" for n in range(1, _FLOOR_EDGES.size)),
    *(f"peakiness_{n}" for n in range(1, _PEAK_EDGES.size)),
    "tallest_line", "line_energy", "line_spread", "off_comb", "below_comb",
    "energy_entropy", "singular_value_entropy",
)  # fmt: skip
FEATURES = (*CLASSIFIED, *(f"{RIPPLE}{n}" for n in range(1, _RIPPLE_EDGES.size)))


def frame_features(channels: Floats, settings: Settings) -> Floats:
    band_hz = settings.band_hz or USABLE_BAND * settings.rate_hz
    return np.array([_features(x, settings, band_hz) for x in frames(channels, settings)])


def _features(x: Floats, settings: Settings, band_hz: float) -> list[float]:
    x = x - x.mean()
    x = x / max(x.std(), 1e-30)
    band = round(band_hz * x.size / settings.rate_hz)
    power = np.abs(fourier.rfft(x * np.hanning(x.size))) ** 2
    # Faster impacts are shorter, which tilts the whole spectrum and leaves its ripples.
    floor_db = _floor(power, band * _FLOOR_EDGES, 1)
    ripples_db = _floor(power, band * _RIPPLE_EDGES, _RIPPLE_TREND)
    ripples = ripples_db / max(ripples_db.std(), _FLAT_DB)
    return [*floor_db, *_peakiness(x, band), *line_features(x, settings, band_hz), *ripples]


def _floor(power: Floats, edges: Floats, degree: int) -> Floats:
    """The level between the tones in each band, in dB about a polynomial."""
    parts = np.split(power, np.rint(edges).astype(np.intp))[1:-1]
    db = 10 * np.log10(np.array([np.median(part) for part in parts]) + 1e-12)
    at = np.linspace(-0.5, 0.5, db.size)
    ripples_db: Floats = db - np.polyval(np.polyfit(at, db, degree), at)
    return ripples_db


def _peakiness(x: Floats, band: int) -> list[float]:
    """For each band, the mean power of its envelope over the median, in dB."""
    parts = np.split(fourier.rfft(x), np.rint(band * _PEAK_EDGES).astype(np.intp))[1:-1]
    powers = [
        np.abs(fourier.ifft(part, fourier.next_fast_len(part.size))) ** 2 + 1e-20 for part in parts
    ]
    return [10 * np.log10(power.mean() / np.median(power)) for power in powers]
