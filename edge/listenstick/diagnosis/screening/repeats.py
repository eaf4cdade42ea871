"""A stream that plays one buffer again and again.

A machine repeats too, but the noise between its impacts and its tones never does.
"""

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.dsp import fourier
from listenstick.dsp.levelling import fade

_FIRST_HZ = 1000.0  # of band, tried first: nearly all sound fails there, at little cost
_SMOOTH_HZ = 200.0  # wider than the spacing of a short buffer's lines
_FRAME = 32  # of the analytic signal, which has two samples for each Hz of band and second
_ALIKE = 0.99  # the correlation of a frame with its copy
_ALIKE_SHARE = 0.8


def repeats(x: Floats, rate_hz: float, *, band_hz: float, last: int) -> bool:
    """Whether the `last` samples are a copy of earlier ones, at any gain and any lag."""
    x = x[-fourier.prev_fast_len(x.size) :]
    seconds = x.size / rate_hz
    spectrum = fourier.rfft(x, bins=int(0.9 * band_hz * seconds))
    width = max(round(_SMOOTH_HZ * seconds), 16)
    return all(
        _ends_in_a_copy(_whitened(band, width), last / x.size)
        for band in (spectrum[-round(_FIRST_HZ * seconds) :], spectrum)
    )


def _whitened(spectrum: Complexes, width: int) -> Complexes:
    stretches = spectrum[spectrum.size % width :].reshape(-1, width)
    levels = np.sqrt(np.square(np.abs(stretches)).mean(axis=1, keepdims=True)) + 1e-30
    flat = (stretches * (1 / levels)).ravel()
    # Square edges would spread each impact over the quiet that follows it.
    faded: Complexes = flat * fade(flat.size)
    return faded


def _ends_in_a_copy(spectrum: Complexes, share: float) -> bool:
    size = fourier.fast_size(2 * spectrum.size)
    count = int(share * size) // _FRAME * _FRAME
    if count < 4 * _FRAME:
        return False
    start = size - count
    end = fourier.ifft(spectrum, size)[start:]
    match = np.abs(fourier.ifft(spectrum * fourier.fft(end, size)[: spectrum.size].conj(), size))
    # Only lags of `count` or more are tried. A shorter buffer has multiples among them.
    at = int(match[: start - count].argmax())
    before, peak, after = np.log(match[[at - 1, at, at + 1]] + 1e-30)
    # After resampling, the lag is no whole number of samples.
    part = np.clip((after - before) / (2 * max(2 * peak - before - after, 1e-9)), -0.5, 0.5)
    angles = np.arange(spectrum.size, dtype=np.float32) * np.float32(2 * np.pi * part / size)
    shift = np.cos(angles) + 1j * np.sin(angles)
    copy = fourier.ifft(spectrum * shift, size)[at : at + count]
    one, other = end.reshape(-1, _FRAME), copy.reshape(-1, _FRAME)
    norms = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
    alike = np.abs((one * other.conj()).sum(axis=1)) > _ALIKE * norms
    return bool(alike.mean() >= _ALIKE_SHARE)
