import numpy as np
import pytest
import scipy.signal
import scipy.stats

from listenstick.dsp import entropy
from listenstick.dsp.envelope import (
    STEADY,
    analytic,
    band_envelopes,
    band_shape,
    beats,
    narrow_powers,
    over_floor,
)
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


@pytest.mark.parametrize("width", [2, 64, 250])
def test_bands_half_a_width_apart_pass_all_frequencies_alike(width):
    shape = band_shape(width)
    np.testing.assert_allclose(shape, scipy.signal.windows.cosine(width), atol=1e-6)
    np.testing.assert_allclose(shape**2 + np.roll(shape, width // 2) ** 2, 1, atol=1e-6)


@pytest.mark.parametrize("width", [45, 60])
@pytest.mark.parametrize(("real", "complex_"), [("f4", "c8"), ("f8", "c16")])
def test_narrow_powers_are_the_squared_hilbert_envelopes_of_the_bands(width, real, complex_):
    step = 8
    size = 2 * width * step
    spectrum = np.fft.rfft(np.random.default_rng(width).standard_normal(size))
    spectrum[[0, -1]] = 0  # the two bins that an analytic signal does not double
    centres = np.array([0, 7, 200, spectrum.size - 1])  # all but one band hang over an end
    places = np.arange(spectrum.size) - centres[:, None] + width // 2
    gains = np.sin(np.pi * np.clip((places + 0.5) / width, 0, 1))
    envelopes = np.abs(scipy.signal.hilbert(np.fft.irfft(spectrum * gains)))
    expected = (envelopes[:, ::step] * step / 2) ** 2
    found = narrow_powers(spectrum.astype(complex_), centres, width=width, size=2 * width)
    assert found.dtype == real
    np.testing.assert_allclose(found, expected, atol=1e-5 * expected.max())


def test_tones_at_the_edges_of_a_band_beat_without_folding():
    width, spectrum = 32, np.zeros(200, complex)
    spectrum[[83, 84, 115, 116]] = 2 * width / np.sin(np.pi / (2 * width))  # two lie just outside
    (found,) = narrow_powers(spectrum, np.array([100]), width=width, size=2 * width)
    beat = np.cos(np.pi * (width - 1) * np.arange(2 * width) / width)
    np.testing.assert_allclose(found, 2 + 2 * beat, atol=1e-4)


@pytest.mark.parametrize("bins", [1, 23, 25, 1000])
def test_a_level_spectrum_is_steady_at_any_scale_and_silence_is_zero(bins):
    levels = np.array([[1e-20, 1], [1e20, 0]])[..., None]
    ratio = over_floor(levels * np.ones(bins), narrowest=24, widest=100)
    assert ratio.dtype == np.float32
    expected = scipy.stats.expon.ppf(0.4) * (levels > 0) * np.ones(bins)
    np.testing.assert_allclose(ratio, expected, rtol=1e-5)


def test_the_floor_joins_the_quantiles_of_overlapping_stretches_geometrically():
    power = np.random.default_rng(5).exponential(size=(3, 401)) / (1 + np.arange(401))
    stretches = np.lib.stride_tricks.sliding_window_view(power, 40, axis=-1)[:, ::20]
    quantiles = np.quantile(stretches, 0.4, axis=-1, method="higher")
    floors = [np.interp(range(401), range(20, 400, 20), row) for row in np.log(quantiles)]
    ratio = over_floor(power, narrowest=40, widest=40)
    np.testing.assert_allclose(ratio, STEADY * power / np.exp(floors), rtol=1e-5)


def test_the_stretches_grow_from_the_narrowest_to_the_widest():
    # On a geometric rise, the quantile lies a tenth of the stretch's width under its middle.
    slope = 0.01
    ratio = over_floor(np.exp(slope * np.arange(3000)), narrowest=20, widest=400)
    widths = 10 * np.log(ratio / STEADY) / slope
    np.testing.assert_allclose(widths[10:30], 20, atol=1)
    assert widths[300] == pytest.approx(200, rel=0.1)
    # Only 128 of a stretch's bins are sampled, so the quantile may lie two or three bins off.
    np.testing.assert_allclose(widths[800:2600], 400, atol=30)


def test_lines_in_a_third_of_the_bins_leave_the_floor_alone():
    power = np.where(np.arange(3000) % 3 == 1, 1e4, 1)
    ratio = over_floor(power, narrowest=24, widest=300)
    np.testing.assert_allclose(ratio, STEADY * power, rtol=1e-5)


def test_lines_in_every_fourth_bin_are_not_taken_for_the_floor():
    power = np.where(np.arange(3000) % 4 == 2, 1e4, 1)
    assert over_floor(power, narrowest=24, widest=512)[2::4].min() > 1e3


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
