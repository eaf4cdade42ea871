"""Whether the sound that was added since the baseline comes from the machine, as an array hears it.

Sources add their cross-spectra. So the present ones less the learned ones are those of the new
sound alone, however loud the machine is beside it, and can be steered.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis.array import geometry
from listenstick.diagnosis.array.attribution import REACH_DEG
from listenstick.diagnosis.array.geometry import MICROPHONES_M, Aim, unit_vectors
from listenstick.dsp import beams

EDGES_HZ = np.arange(250.0, 7001, 250)
ENTRIES = len(MICROPHONES_M) ** 2

_PAIRS = np.triu_indices(len(MICROPHONES_M), 1)
_REACH = 2 * np.sin(np.radians(REACH_DEG) / 2)  # in the grid's x and y
_LEAST_NEW = 0.2  # of a band's power; less is within the chance of one window
_FEWEST_BANDS = 2
_LEAST_DIRECT = 0.15  # of a sound, or it comes from all sides
_OWN_SHARE = 0.6  # of the best direction's direct share
_FAR_SHARE = 0.3  # of the machine's own direct share; a new sound with less comes from far off


def cross_spectra(spectra: Complexes, bin_hz: float) -> Floats | None:
    """Bands × ENTRIES, from microphones × frames × bins; None unless all four reach all bands.

    A matrix's real part is symmetric and its imaginary part is not, so their sum holds both.
    """
    edges = np.rint(EDGES_HZ / bin_hz).astype(np.intp)
    if len(spectra) != len(MICROPHONES_M) or edges[-1] > spectra.shape[-1]:
        return None
    cells = spectra[..., edges[0] : edges[-1]].transpose(2, 0, 1)
    matrices = np.add.reduceat(beams.cross_spectra(cells, cells), edges[:-1] - edges[0])
    packed: Floats = (matrices.real + matrices.imag).reshape(-1, ENTRIES).astype(np.float64)
    return packed


def comes_from_elsewhere(now: Floats, learned: Floats, aims: Sequence[Aim]) -> bool:
    """Whether it is plain that the new sound is from no bearing, nor from where the old one was."""
    present, usual = _unpacked(now), _unpacked(learned)
    powers = np.einsum("bii->bi", usual).real + 1e-300
    gains = np.median(powers / powers.mean(axis=1, keepdims=True), axis=0) ** -0.5
    present, usual = (each * np.outer(gains, gains) for each in (present, usual))
    # A change of load scales the machine's own sound, and is no new source.
    added = present - np.quantile(_power(present) / _power(usual), 0.15) * usual
    new = _power(added) / _power(present)
    new[new < _LEAST_NEW] = 0
    if np.count_nonzero(new) < _FEWEST_BANDS:
        return False
    before = _direct_shares(usual, np.ones_like(new))
    near = np.any([_within_reach(aim) for aim in aims], axis=0) | np.zeros(len(before), bool)
    if before.max() >= _LEAST_DIRECT:  # a mistyped direction must not hide the machine
        near |= geometry.distances(geometry.GRID[before.argmax()]) <= _REACH
    if not near.any():
        return False
    shares = _direct_shares(added, new)
    own, machine = shares[near].max(), _direct_shares(usual, new)[near].max()
    another = shares.max() >= _LEAST_DIRECT and own < _OWN_SHARE * shares.max()
    return bool(another or (machine >= _LEAST_DIRECT and own < _FAR_SHARE * machine))


def _unpacked(packed: Floats) -> Complexes:
    sums = packed.reshape(-1, len(MICROPHONES_M), len(MICROPHONES_M))
    matrices: Complexes = (sums + sums.mT) / 2 + 0.5j * (sums - sums.mT)
    return matrices


def _power(matrices: Complexes) -> Floats:
    power: Floats = np.maximum(np.einsum("bii->b", matrices).real / len(MICROPHONES_M), 1e-300)
    return power


def _within_reach(aim: Aim) -> Floats:
    elevations_deg = [0, 20, 40, 60] if aim.elevation_deg is None else [aim.elevation_deg]
    flats = unit_vectors(aim.azimuth_deg, elevations_deg)
    near: Floats = np.min([geometry.distances(flat) for flat in flats], axis=0) <= _REACH
    return near


def _direct_shares(matrices: Complexes, weights: Floats) -> Floats:
    """For each direction of the grid, the share of the sound that a plane wave from it explains."""
    used, waves = weights > 0, _waves()
    coherence = matrices[used][:, *_PAIRS] / _power(matrices)[used, None]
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
