"""Stored baselines hold these quantities, so each is pinned to a closed form."""

import math

import numpy as np
import pytest
import soxr

from listenstick.diagnosis.baseline.signature import EDGES_HZ, LINE_BIN_HZ, measure


def noise(seconds=3, rate_hz=16000, seed=0):
    return np.random.default_rng(seed).standard_normal((1, round(seconds * rate_hz)))


@pytest.mark.parametrize("rate_hz", [16000, 25600, 44100])
def test_a_tone_has_its_mean_square_in_its_own_band(rate_hz):
    tone = 0.2 * np.sin(2 * np.pi * 1003 * np.arange(3 * rate_hz) / rate_hz)
    levels_db = measure(tone + 1e-4 * noise(rate_hz=rate_hz), rate_hz).levels_db[0]
    assert levels_db.size == 19
    assert levels_db[10] == pytest.approx(10 * np.log10(0.2**2 / 2), abs=0.05)
    assert np.delete(levels_db, 10).max() < levels_db[10] - 35


def test_white_noise_has_its_share_in_each_band_and_is_not_impulsive():
    heard = measure(noise(20), 16000)
    shares_db = 10 * np.log10(np.diff(EDGES_HZ) / 8000)
    assert heard.levels_db[0, 10:] == pytest.approx(shares_db[10:] - 0.3, abs=0.5)
    assert heard.impacts.impulsiveness_db == pytest.approx(-0.15, abs=0.2)
    assert np.median(heard.impacts.envelope) == pytest.approx(1, abs=0.15)


def test_noise_that_sounds_a_quarter_of_the_time_has_four_times_the_kurtosis():
    gate = np.arange(48000) % 320 < 80
    heard = measure(noise() * (gate + 0.01), 16000)
    assert heard.impacts.impulsiveness_db == pytest.approx(10 * np.log10(4), abs=0.8)
    assert (heard.impacts.envelope.argmax(axis=1) * LINE_BIN_HZ).tolist() == [50, 50, 50]


def test_a_lines_height_follows_from_its_depth():
    modulation = 1 + 0.3 * np.cos(2 * np.pi * 73 * np.arange(10 * 16000) / 16000)
    heard = measure(noise(10) * modulation, 16000)
    # A Rayleigh envelope's variance, spread over the band, in the 1.5 Hz of a Hann taper.
    floor = (4 / np.pi - 1) * 1.5 / (4490 - 2245)
    expected = (0.3 / 2) ** 2 / floor / math.gamma(4 / 3) ** 3
    assert heard.impacts.envelope[1, 146] == pytest.approx(expected, rel=0.2)


def test_neither_the_rate_nor_the_unit_matters():
    x = noise() * (1 + 0.5 * np.cos(2 * np.pi * 37 * np.arange(48000) / 16000))
    one, other = measure(x, 16000), measure(1e12 * soxr.resample(x.T, 16000, 51200).T, 51200)
    assert other.levels_db[0] - 240 == pytest.approx(one.levels_db[0], abs=0.05)
    assert other.impacts.impulsiveness_db == pytest.approx(one.impacts.impulsiveness_db, abs=0.05)
    assert other.impacts.envelope[:, 74] == pytest.approx(one.impacts.envelope[:, 74], rel=0.1)


def test_a_dead_microphone_is_left_out():
    x = noise()
    both = measure(np.vstack([0 * x, x]), 16000)
    assert both.levels_db == pytest.approx(measure(x, 16000).levels_db)
    assert measure(0 * x, 16000) is None
