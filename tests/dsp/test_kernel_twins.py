"""Correlation, resampling and the quicker forms of NumPy functions, each against plain NumPy."""

import numpy as np
import pytest

from listenstick.dsp import kernel
from listenstick.dsp.beams import cross_spectra, loaded_inverse
from listenstick.dsp.levelling import fade, median, prewhitened, without_blows


@pytest.fixture(params=range(6))
def rng(request):
    return np.random.default_rng(request.param)


def test_correlation(rng):
    x, taps = rng.standard_normal(rng.integers(17, 999)), rng.standard_normal(17)
    assert kernel.correlate(x, taps) == pytest.approx(np.correlate(x, taps), abs=1e-5)


def test_resampling_in_shaft_angle(rng):
    x = rng.exponential(size=(3, rng.integers(200, 900))).astype("f4")
    drifts = rng.uniform(-0.6, 0.6, 4)
    count = x.shape[-1]
    taper, angle = np.hanning(count), np.linspace(-0.5, 0.5, count)
    time = 2 * angle / (1 + np.sqrt(1 + 2 * drifts[:, None] * angle))  # angle = t + drift·t²/2
    places = np.minimum((time + 0.5) * (count - 1), count - 2)
    expected = [np.interp(places, np.arange(count), row) * taper for row in x]
    found = kernel.resampled(x, drifts, taper=taper, size=count + 9)
    assert found == pytest.approx(np.pad(expected, [(0, 0), (0, 0), (0, 9)]), abs=2e-3)


def test_the_quicker_forms_of_numpy_functions(rng):
    x = rng.standard_normal(rng.integers(300, 400))
    heard = x[:288].reshape(-1, 4, 6).view(complex)
    covariance = cross_spectra(heard, heard)
    noise = 0.03 * np.einsum("bii->b", covariance).real[:, None, None] / 4 * np.eye(4)
    assert loaded_inverse(covariance, 0.03) == pytest.approx(np.linalg.inv(covariance + noise))
    assert median(x) == pytest.approx(np.median(x))
    ramps = np.minimum(10 - np.abs(np.linspace(-10, 10, x.size)), 1)
    assert fade(x.size) == pytest.approx(ramps, abs=1e-6)
    assert without_blows(x, frame=50) == pytest.approx(x)
    count = x.size // 21
    medians = np.median(np.abs(x[: 21 * count]).reshape(count, 21), axis=1)
    floor = np.interp(np.arange(x.size), 21 * np.arange(count) + 10, medians)
    assert prewhitened(x + 0j, width=21, ceiling=np.inf) == pytest.approx(x / floor)


def test_sizes_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="refused"):
        kernel.correlate(np.ones(3), np.ones(4))
    with pytest.raises(ValueError, match="refused"):
        kernel.resampled(np.ones(9), np.zeros(1), taper=np.ones(9), size=8)
    with pytest.raises(ValueError, match="reshape"):
        kernel.resampled(np.ones(9), np.zeros(1), taper=np.ones(8), size=9)
