"""Beamforming on the spectrum of a whole window, cut into bands of neighbouring bins.

Spectra here are bands × microphones × bins.
"""

import numpy as np

from listenstick.arrays import Complexes, Floats

SOUND_M_PER_S = 343.0


def steering(microphones_m: Floats, towards: Floats, hz: Floats) -> Complexes:
    """What each microphone hears of a plane wave: frequencies × directions × microphones."""
    lead_s = towards @ microphones_m.T / SOUND_M_PER_S
    phase = (2 * np.pi * np.multiply.outer(hz, lead_s)).astype(np.float32)
    waves: Complexes = np.cos(phase) + 1j * np.sin(phase)
    return waves


def diffuse_coherence(microphones_m: Floats, hz: Floats) -> Floats:
    """The covariance of sound that comes evenly from all sides, at each frequency."""
    spacing_m = np.linalg.norm(microphones_m[:, None] - microphones_m, axis=-1)
    coherence: Floats = np.sinc(2 * np.multiply.outer(hz, spacing_m) / SOUND_M_PER_S)
    return coherence


def cross_spectra(one: Complexes, other: Complexes) -> Complexes:
    """The mean of x yᴴ over each band's bins."""
    matrices: Complexes = one @ other.conj().mT * np.float32(1 / one.shape[-1])
    return matrices


def loaded_inverse(covariance: Complexes, loading: float) -> Complexes:
    """The inverse, after adding white noise of `loading` times the microphones' mean power.

    That noise stands for all that the steering vectors get wrong. Without it a beam takes a
    loud source that is slightly off its aim for noise, and cancels it.
    """
    size = covariance.shape[-1]
    power = np.einsum("bii->b", covariance).real / size
    noise = (loading * power + 1e-20).astype(np.float32)
    loaded = covariance + noise[:, None, None] * np.eye(size, dtype="f4")
    # Gauss and Jordan's, on all bands at once. A positive definite matrix needs no pivoting.
    table = np.moveaxis(loaded, 0, -1).copy()
    for n in range(size):
        column = table[:, n].copy()
        table[:, n] = np.eye(size)[:, n, None]
        row = table[n] * (1 / column[n].real)
        table -= column[:, None] * row
        table[n] = row
    inverse: Complexes = np.moveaxis(table, -1, 0).copy()
    return inverse


def mvdr(inverse: Complexes, waves: Complexes) -> Complexes:
    """The weights that pass each wave unchanged and as little else as can be (Capon, 1969).

    They are bands × directions × microphones, and `weights @ spectra` are the beams.
    """
    weights = waves.conj() @ inverse
    passed: Complexes = weights * (1 / np.einsum("bdm,bdm->bd", weights, waves).real[..., None])
    return passed
