"""How much of a sound comes straight from each direction, and where blows come from."""

from functools import cache

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis.array import geometry
from listenstick.diagnosis.array.cyclic import Source
from listenstick.diagnosis.array.geometry import MICROPHONES_M
from listenstick.diagnosis.array.sound_field import RATE_HZ, SoundField
from listenstick.dsp import beams, fourier

EDGES_HZ = np.arange(250.0, 7001, 250)

_PAIRS = np.triu_indices(len(MICROPHONES_M), 1)
_FRAME = 128  # 8 ms, and two bins in a band
_ONSETS = 0.02  # of the frames
_LEAST_DIRECT = 0.25  # of the blows' sound
_ERROR = 0.03  # in x and y, of blows with no echo


def source_of_blows(field: SoundField) -> list[Source]:
    """One, if it is plain. A blow's first milliseconds come before its echoes, at any rate."""
    if len(field.microphones) < len(MICROPHONES_M) or field.rate_hz != RATE_HZ:
        return []
    frames = np.lib.stride_tricks.sliding_window_view(field.channels(), _FRAME, axis=1)
    cells = fourier.rfft(frames[:, :: _FRAME // 2] * np.hanning(_FRAME).astype(np.float32))
    first, last = np.rint(EDGES_HZ[[0, -1]] * _FRAME / RATE_HZ).astype(int)
    cells = cells[..., first:last].transpose(2, 0, 1)  # bins × microphones × frames
    power = np.square(np.abs(cells)).mean(axis=1)
    loudness = (power / (np.median(power, axis=1, keepdims=True) + 1e-30)).mean(axis=0)
    rises = loudness[2:] - loudness[:-2]
    onsets = cells[..., 2 + np.argsort(rises)[-round(_ONSETS * rises.size) - 1 :]]
    struck, usual = (
        beams.cross_spectra(x, x).astype(np.complex128).reshape(-1, 2, 4, 4).sum(axis=1)
        for x in (onsets, cells)
    )
    weights = np.maximum(1 - 2 * band_power(usual) / band_power(struck), 0)
    if np.count_nonzero(weights) < 2:
        return []
    shares = direct_shares(struck - usual, weights)
    if shares.max() < _LEAST_DIRECT:
        return []
    flat = geometry.summit(shares, int(shares.argmax()))
    return [Source(geometry.direction(flat, _ERROR / shares.max()), flat)]


def band_power(matrices: Complexes) -> Floats:
    power: Floats = np.maximum(np.einsum("bii->b", matrices).real / len(MICROPHONES_M), 1e-300)
    return power


def direct_shares(matrices: Complexes, weights: Floats) -> Floats:
    """For each direction of the grid, the share of the sound that a plane wave from it explains."""
    used, waves = weights > 0, _waves()
    coherence = matrices[used][:, *_PAIRS] / band_power(matrices)[used, None]
    fits = (waves[used].conj() @ coherence[..., None]).real[..., 0]
    norms = weights[used] @ np.square(np.abs(waves[used])).sum(axis=-1)
    # From straight above, a long wave is hardly to be told from echoes.
    shares: Floats = weights[used] @ fits / np.maximum(norms, np.median(norms) / 2)
    return shares


@cache
def _waves() -> Complexes:
    """Bands × directions × pairs of microphones, less what echoes could explain."""
    hz = (EDGES_HZ[1:] + EDGES_HZ[:-1]) / 2
    steering = beams.steering(MICROPHONES_M, geometry.GRID, hz)
    waves = steering[..., _PAIRS[0]] * steering[..., _PAIRS[1]].conj()
    echoes = beams.diffuse_coherence(MICROPHONES_M, hz)[:, None, *_PAIRS]
    echoes = echoes / np.linalg.norm(echoes, axis=-1, keepdims=True)
    apart: Complexes = waves - echoes * (echoes * waves.real).sum(axis=-1, keepdims=True)
    return apart
