"""A stream that plays one buffer again and again.

A machine repeats too, but the noise between its impacts and its tones never does.

A copy is one in every band, so a narrow band in the treble is tried first, where nearly all sound
fails.
"""

from functools import lru_cache

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.dsp import fourier
from listenstick.dsp.levelling import fade

_SMOOTH_HZ = 200.0  # wider than the spacing of a short buffer's lines
_FRAME = 32  # complex samples; too many for two noises to be alike by chance
_NARROW_FRAMES = 6  # compared in the narrow band, so that one may differ
_FILTER_STEPS = 6  # output samples; a Hann² window so long passes a band as wide as their rate
_ALIKE = 0.99  # the correlation of a frame with its copy, which rounding keeps under one
_ALIKE_SHARE = 0.8  # of the frames; filters spoil those at the ends


def repeats(x: Floats, rate_hz: float, *, band_hz: float, last: int) -> bool:
    """Whether the `last` samples are a copy of earlier ones, at any gain and any lag."""
    top = 0.9 * band_hz / rate_hz  # cycles per sample, under any roll-off
    # A copy is one in every band. Nearly all sound fails in a narrow one, at little cost.
    step = last // (_NARROW_FRAMES * _FRAME)
    if top * step >= 1 and not _ends_in_a_copy(_narrow_band(x, top, step), last // step):
        return False
    x = x[-fourier.prev_fast_len(x.size) :]
    width = max(round(_SMOOTH_HZ * x.size / rate_hz), 16)
    whole = _whitened(fourier.rfft(x, bins=int(top * x.size)), width)
    return _ends_in_a_copy(whole, last * whole.size // x.size)


def _narrow_band(x: Floats, top: float, step: int) -> Complexes:
    """A band just under `top`, where tones are fewest, at every `step`th sample (polyphase)."""
    blocks = x[x.size % step :].reshape(-1, step).astype(np.float32, copy=False)
    parts = (blocks @ _band_pass(int(top * step), step)).view(np.complex64)
    count = len(blocks) - _FILTER_STEPS + 1
    band: Complexes = np.sum([parts[n : n + count, n] for n in range(_FILTER_STEPS)], axis=0)
    return band


@lru_cache(maxsize=8)
def _band_pass(band: int, step: int) -> Floats:
    """Passes (band - 1) / step to band / step cycles per sample. A pair of columns is one step."""
    at = np.arange(_FILTER_STEPS * step)
    taps = np.hanning(at.size) ** 2 * np.exp(-2j * np.pi * (band - 0.5) / step * at)
    return np.ascontiguousarray(taps.reshape(-1, step).T, np.complex64).view(np.float32)


def _whitened(spectrum: Complexes, width: int) -> Complexes:
    """The analytic signal, at two samples for each bin, of the spectrum levelled over `width`."""
    stretches = spectrum[spectrum.size % width :].reshape(-1, width)
    levels = np.sqrt(np.square(np.abs(stretches)).mean(axis=1, keepdims=True)) + 1e-30
    flat = (stretches * (1 / levels)).ravel()
    # Square edges would spread each impact over the quiet that follows it.
    return fourier.ifft(flat * fade(flat.size), fourier.fast_size(max(2 * flat.size, 1)))


def _ends_in_a_copy(z: Complexes, last: int) -> bool:
    """Of a signal whose spectrum lies between zero and one cycle per sample."""
    count = last // _FRAME * _FRAME
    if count < 4 * _FRAME:
        return False
    # The lag is sought by phase alone, so that no loud blow outweighs the copy.
    phases, size = z * (1 / (np.abs(z) + 1e-30)), fourier.fast_size(z.size)
    cross = fourier.fft(phases, size) * fourier.fft(phases[-count:], size).conj()
    # Only lags of `count` or more are tried. A shorter buffer has multiples among them.
    at = int(np.abs(fourier.ifft(cross)[: z.size - 2 * count]).argmax())
    end, around = z[-count:], z.take(np.arange(at - _FRAME, at + count + _FRAME), mode="wrap")
    # The lag is no whole number of these samples.
    match = np.correlate(around[_FRAME - 1 : 1 - _FRAME], end)
    before, peak, after = np.log(np.abs(match) + 1e-30).tolist()
    part = min(max((after - before) / (2 * max(2 * peak - before - after, 1e-9)), -1), 1)
    shift = np.exp(np.arange(around.size) * (2j * np.pi * part / around.size))
    copy = fourier.ifft(fourier.fft(around) * shift)[_FRAME:-_FRAME]
    one, other = end.reshape(-1, _FRAME), copy.reshape(-1, _FRAME)
    norms = np.sqrt(np.vecdot(one, one).real * np.vecdot(other, other).real)
    alike = np.abs(np.vecdot(one, other)) > _ALIKE * norms
    return bool(np.count_nonzero(alike) >= _ALIKE_SHARE * alike.size)
