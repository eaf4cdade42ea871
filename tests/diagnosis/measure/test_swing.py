import numpy as np
import pytest

from listenstick.diagnosis.measure.swing import most_rise_db, swing_rise_db, swings_of

RATE_HZ = 16000
TIME_S = np.arange(3 * RATE_HZ) / RATE_HZ


def swings(x, impacts_hz, band_hz=7500):
    return swings_of(x, RATE_HZ, impacts_hz, band_hz)


def noise(seed, low_hz=0, high_hz=8000):
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(TIME_S.size))
    hz = np.fft.rfftfreq(TIME_S.size, 1 / RATE_HZ)
    x = np.fft.irfft(spectrum * (hz > low_hz) * (hz < high_hz))
    return x / x.std()


def swelling(seed, depth, rate_hz):
    """Of unit power, whose line in the squared envelope is as tall as its `depth`."""
    return noise(seed, 3000, 6000) * np.sqrt(1 + depth * np.cos(2 * np.pi * rate_hz * TIME_S))


@pytest.mark.parametrize("rate_hz", [11.3, 107.2, 410.0])
@pytest.mark.parametrize("seed", range(3))
def test_it_follows_the_power_that_swings_whatever_else_is_heard(seed, rate_hz):
    x = swelling(seed, 1, rate_hz)
    for other, rise_db in (
        (1e6 * x, 120),
        (2 * swelling(seed, 0.5, rate_hz), 3),
        (x + 10 * noise(9, 500, 1500), 0),
        (x + noise(9), 0),
        (x + 10 * noise(9, 2000, 3500), 0),
    ):
        db = swing_rise_db(swings(other, rate_hz), swings(x, rate_hz))
        assert db == pytest.approx(rise_db, abs=1)


@pytest.mark.parametrize(
    ("impacts_hz", "band_hz"), [(107, 400), (107, 1100), (3000, 7500), (0.4, 7500)]
)
def test_a_band_or_a_rate_that_leaves_nothing_to_read_gives_none(impacts_hz, band_hz):
    assert not any(swings(noise(1), impacts_hz, band_hz))


def test_noise_alone_seldom_has_one():
    found = [any(swings(noise(seed), 107.2)) for seed in range(40)]
    assert found.count(False) >= 37


def test_only_what_swells_at_the_rate_raises_a_band():
    swell = np.sqrt(1 + np.cos(2 * np.pi * 107.2 * TIME_S))
    x, low = swelling(0, 1, 107.2) + 0.1 * noise(1) * swell, 0.2 * noise(2, 500, 1500)
    assert most_rise_db(swings(x + low, 107.2), swings(x, 107.2)) < 3
    assert most_rise_db(swings(x + low * swell, 107.2), swings(x, 107.2)) > 10
