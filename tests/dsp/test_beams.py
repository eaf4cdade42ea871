import numpy as np
import pytest

from listenstick.diagnosis.array.geometry import MICROPHONES_M, unit_vectors
from listenstick.dsp import beams

HZ = np.array([500.0, 2000.0, 6000.0])


def test_the_nearer_microphone_leads_by_the_path_between_them():
    waves = beams.steering(MICROPHONES_M, unit_vectors([45], 0), np.array([1000.0]))[0, 0]
    diagonal_s = 0.0457 * 2**0.5 / 343
    assert np.angle(waves[0] / waves[2]) == pytest.approx(2 * np.pi * 1000 * diagonal_s, rel=1e-5)
    assert waves[1] == pytest.approx(waves[3], abs=1e-6)


def test_diffuse_coherence_is_the_mean_over_all_directions():
    towards = np.random.default_rng(0).standard_normal((20_000, 3))
    towards /= np.linalg.norm(towards, axis=1, keepdims=True)
    waves = beams.steering(MICROPHONES_M, towards, HZ).swapaxes(1, 2)
    expected = beams.cross_spectra(waves, waves)
    np.testing.assert_allclose(beams.diffuse_coherence(MICROPHONES_M, HZ), expected, atol=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_no_other_beam_that_passes_the_wave_lets_less_through(seed):
    rng = np.random.default_rng(seed)
    spectra = rng.standard_normal((3, 4, 6, 2)) @ [1, 1j]
    covariance = beams.cross_spectra(spectra, spectra)
    waves = beams.steering(MICROPHONES_M, unit_vectors([rng.uniform(0, 360)], 30), HZ)
    weights = beams.mvdr(beams.loaded_inverse(covariance, 0), waves)
    np.testing.assert_allclose((weights * waves).sum(axis=-1), 1, atol=1e-5)
    rivals = weights + 0.1 * rng.standard_normal((3, 50, 4, 2)) @ [1, 1j]
    rivals /= (rivals * waves).sum(axis=-1, keepdims=True)
    passed, by_rivals = (np.square(np.abs(w @ spectra)).sum(axis=-1) for w in (weights, rivals))
    assert (by_rivals > passed).all()
