"""Paper B's filter: the strongest line of an envelope, found and cut out by the FRFT.

It works on the envelope, since 1 Hz of the sound itself holds no fault line.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy import fft

from listenstick.arrays import Complexes, Floats
from listenstick.dsp.envelope import envelope
from listenstick.dsp.fourier import next_fast_len
from listenstick.dsp.frft import frft, inverse_frft, order_for_chirp
from listenstick.errors import InputError

BAND_HZ = (10.0, 500.0)
_HALF_WIDTH_HZ = 0.5
_SEARCH_PADDING, _FINAL_PADDING = 4, 32  # points of the spectrum for each bin


@dataclass(frozen=True, eq=False)
class ChirpLine:
    """A line of the envelope, which may drift."""

    hz: float  # in the middle of the window
    chirp_hz_per_s: float
    order: float  # of the FRFT that focuses it, at the input's length and rate
    prominence_db: float  # over the band's median, before filtering; noise alone gives about 10
    filtered: Floats  # the envelope within 0.5 Hz of it, nearly a sine even where there is no fault
    rate_hz: float  # of `filtered`: four times the top of the band


def strongest_line(
    x: Floats,
    *,
    rate_hz: float,
    drifts_per_s: tuple[float, float] = (-0.01, 0.01),
    band_hz: tuple[float, float] = BAND_HZ,
) -> ChirpLine:
    """Search the envelope of `x` over frequency and FRFT order, and filter out the highest peak.

    The orders tried are those of a shaft whose speed changes by a share within `drifts_per_s`
    each second. The filter is never narrower than one bin, so `x` should last a second or more.
    """
    seconds = x.size / rate_hz
    first, last = math.ceil(band_hz[0] * seconds), math.floor(band_hz[1] * seconds)
    if not (0 < first <= last < x.size / 2 and drifts_per_s[0] <= drifts_per_s[1]):
        raise InputError(
            f"cannot search {band_hz} Hz and drifts of {drifts_per_s} in {seconds:.3g} s at "
            f"{rate_hz:g} Hz; give the lower bounds first, and a band that the signal holds"
        )
    size = next_fast_len(4 * last)
    spectrum = 2 * fft.rfft(envelope(x.astype(np.float64)), norm="forward")[: size // 2]
    spectrum[0] = 0
    z = fft.ifft(spectrum, size, norm="forward")

    # Half a step of this size smears a line by an eighth of a bin at either end of the window.
    step = 0.5 / seconds**2
    corners = np.outer(drifts_per_s, band_hz)
    steps = range(round(corners.min() / step), round(corners.max() / step) + 1)

    def peak(chirp: float, padding: int) -> tuple[float, float, Floats]:
        hz = np.arange(padding * first, padding * last + 1) / (padding * seconds)
        power = _dechirped_power(z, chirp * seconds**2, padding)[padding * first :][: hz.size]
        beyond = np.maximum(drifts_per_s[0] * hz - chirp, chirp - drifts_per_s[1] * hz)
        allowed = np.where(beyond <= step / 2, power, -1)
        return float(allowed.max()), float(hz[allowed.argmax()]), power

    chirp = step * max(sorted(steps, key=abs), key=lambda n: peak(step * n, _SEARCH_PADDING)[0])
    height, line_hz, power = peak(chirp, _FINAL_PADDING)
    floor = float(np.median(power))

    order = order_for_chirp(chirp, size=size, rate_hz=size / seconds)
    offsets_hz = np.abs((np.arange(size) - size // 2) / seconds - line_hz)
    focused = frft(z, order=order) * (offsets_hz <= max(_HALF_WIDTH_HZ, offsets_hz.min()))
    return ChirpLine(
        hz=line_hz,
        chirp_hz_per_s=chirp,
        order=order_for_chirp(chirp, size=x.size, rate_hz=rate_hz),
        prominence_db=10 * math.log10(height / floor) if min(height, floor) > 0 else 0,
        filtered=inverse_frft(focused, order=order).real,
        rate_hz=size / seconds,
    )


def _dechirped_power(z: Complexes, sweep_bins: float, padding: int) -> Floats:
    """The squared size of the FRFT that focuses this sweep, between its bins as well."""
    time = (np.arange(z.size) - z.size // 2) / z.size
    steadied = (z * np.exp(-1j * np.pi * sweep_bins * time**2)).astype(np.complex64)
    power: Floats = np.square(np.abs(fft.fft(steadied, padding * z.size)), dtype=np.float64)
    return power
