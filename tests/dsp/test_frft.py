import numpy as np
import pytest

from listenstick.dsp.frft import focused_power, frft, inverse_frft, order_for_chirp


@pytest.mark.parametrize("size", [255, 256])
@pytest.mark.parametrize("order", [0.4, 1, 1.01, 1.7])
def test_it_keeps_energy_and_inverts(size, order):
    x = np.random.default_rng(size).standard_normal(size)
    focused = frft(x, order=order)
    assert np.linalg.norm(focused) == pytest.approx(np.linalg.norm(x))
    np.testing.assert_allclose(inverse_frft(focused, order=order), x, atol=1e-10)


def test_order_one_is_the_fourier_transform():
    x = np.random.default_rng(0).standard_normal(64)
    fourier = np.fft.fftshift(np.fft.fft(np.fft.ifftshift(x), norm="ortho"))
    np.testing.assert_allclose(frft(x, order=1), fourier, atol=1e-12)


def test_the_right_order_puts_a_chirp_in_one_bin():
    time_s = (np.arange(2000) - 1000) / 1000
    chirp = np.exp(2j * np.pi * (100 * time_s + 3 * time_s**2 / 2))
    power = np.abs(frft(chirp, order=order_for_chirp(3, size=2000, rate_hz=1000))) ** 2
    assert power[1000 + 200] / power.sum() == pytest.approx(1)


@pytest.mark.parametrize("order", [0, 2])
def test_the_undefined_orders_are_refused(order):
    with pytest.raises(ValueError, match="between 0 and 2"):
        frft(np.ones(8), order=order)


def test_one_resampling_equals_the_frft_of_each_line_at_its_own_order():
    size, rate_hz, drift_per_s = 8000, 4000, 0.02
    time_s = (np.arange(size) - size // 2) / rate_hz
    lines_hz = (60, 150, 310)
    x = sum(np.cos(2 * np.pi * hz * (time_s + drift_per_s * time_s**2 / 2)) for hz in lines_hz)
    power = focused_power(x, drift=drift_per_s * 2, size=size)
    blurred = focused_power(x, drift=0, size=size)
    for hz in lines_hz:
        order = order_for_chirp(drift_per_s * hz, size=size, rate_hz=rate_hz)
        alone = size * np.abs(frft(x * np.hanning(size), order=order)[size // 2 + 2 * hz]) ** 2
        assert power[2 * hz] == pytest.approx(alone, rel=0.05)
    assert blurred[2 * 310] < power[2 * 310] / 5
