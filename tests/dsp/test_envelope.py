import numpy as np
import pytest
import scipy.signal
import scipy.stats

from listenstick.dsp import entropy
from listenstick.dsp.envelope import analytic, band_envelopes, beats, over_floor
from listenstick.dsp.levelling import prewhitened, without_blows


@pytest.mark.parametrize("size", [101, 256])
def test_the_analytic_signal_and_the_entropies_agree_with_scipy(size):
    modes = np.random.default_rng(size).standard_normal((4, size)) * [[1], [2], [3], [9]]
    x = modes[0]
    np.testing.assert_allclose(analytic(x), scipy.signal.hilbert(x), atol=1e-12)
    for ours, weights in [
        (entropy.energy_entropy(modes), (modes**2).sum(axis=1)),
        (entropy.singular_value_entropy(modes), np.linalg.svd(modes, compute_uv=False)),
        (entropy.power_spectrum_entropy(x), scipy.signal.periodogram(x, detrend=False)[1]),
    ]:
        assert ours == pytest.approx(scipy.stats.entropy(weights))


def test_envelope_entropy_of_noise_and_of_silence():
    x = np.random.default_rng(0).standard_normal(50_000)
    assert entropy.envelope_entropy(x) == pytest.approx(np.log(x.size) - 0.139, abs=0.005)
    assert entropy.envelope_entropy(np.zeros(8)) == 0


def test_a_band_envelope_is_the_modulation():
    def modulation(size):
        return 1 + 0.5 * np.cos(2 * np.pi * 7 * np.arange(size) / size)

    x = 40 * modulation(4000) * np.cos(2 * np.pi * 900 * np.arange(4000) / 4000)
    found = band_envelopes(np.fft.rfft(x)[None], size=200)
    np.testing.assert_allclose(found[0], modulation(200), atol=1e-6)


def test_coloured_noise_comes_out_level_and_a_line_keeps_its_height():
    floor = 1 / (1 + np.arange(4000) / 100)
    power = floor * np.random.default_rng(1).exponential(size=(40, 4000))
    power[:, 2500] = 100 * floor[2500]
    ratio = over_floor(power, narrowest=50, widest=300).mean(axis=0)
    assert ratio[2500] == pytest.approx(100, rel=0.1)
    for part in (ratio[50:400], ratio[3000:]):
        assert part.mean() == pytest.approx(1, rel=0.1)


def test_a_blow_is_turned_down_and_the_rest_is_left():
    x = np.random.default_rng(2).standard_normal(16_000)
    x[8100:8700] *= 100
    levelled = without_blows(x, frame=500)
    assert levelled[8100:8700].std() < 2.5
    np.testing.assert_array_equal(levelled[:7400], x[:7400])


def test_flattening_levels_the_noise_cuts_a_tone_and_keeps_the_phase():
    spectrum = np.fft.rfft(np.random.default_rng(3).standard_normal(20_000))
    spectrum *= np.geomspace(1, 1e-3, spectrum.size)
    spectrum[7000] *= 1000
    flat = prewhitened(spectrum, width=200, ceiling=2)
    np.testing.assert_allclose(np.angle(flat), np.angle(spectrum), atol=1e-9)
    assert abs(flat[7000]) == pytest.approx(2)
    for part in (flat[:2000], flat[-2000:]):
        assert np.median(abs(part)) == pytest.approx(1, rel=0.05)
    assert not prewhitened(np.zeros(3, complex), width=9, ceiling=2).any()


def test_beats_are_the_mean_envelope_spectrum_over_random_phases():
    magnitude = np.full(300, 0.05)
    magnitude[[40, 90, 140, 163]] = [1, 2, 3, 4]
    phases = np.exp(2j * np.pi * np.random.default_rng(4).random((3000, 300)))
    squared = np.abs(np.fft.ifft(magnitude * phases, 1024, norm="forward")) ** 2
    mean = (np.abs(np.fft.rfft(squared, norm="forward")) ** 2).mean(axis=0)
    lags = [23, 50, 73, 100]
    np.testing.assert_allclose(beats(magnitude + 0j, bins=110)[lags], mean[lags], rtol=0.05)
