"""Stored baselines hold these quantities, so each is pinned to a closed form."""

import math

import numpy as np
import pytest
import soxr

from listenstick.diagnosis.baseline.lines import lasting_lines
from listenstick.diagnosis.measure import measure
from listenstick.diagnosis.measure.signature import EDGES_HZ


def signature(x, rate_hz):
    return measure(x, rate_hz).signature


def noise(seconds=3, rate_hz=16000, seed=0):
    return np.random.default_rng(seed).standard_normal((1, round(seconds * rate_hz)))


@pytest.mark.parametrize("rate_hz", [16000, 25600, 44100])
def test_a_tone_has_its_mean_square_in_its_own_band(rate_hz):
    tone = 0.2 * np.sin(2 * np.pi * 1003 * np.arange(3 * rate_hz) / rate_hz)
    levels_db = signature(tone + 1e-4 * noise(rate_hz=rate_hz), rate_hz).levels_db[0]
    assert levels_db.size == 19
    assert levels_db[10] == pytest.approx(10 * np.log10(0.2**2 / 2), abs=0.05)
    assert np.delete(levels_db, 10).max() < levels_db[10] - 35


def test_white_noise_has_its_share_in_each_band_and_is_not_impulsive():
    heard = signature(noise(20), 16000)
    shares_db = 10 * np.log10(np.diff(EDGES_HZ) / 8000)
    assert heard.levels_db[0, 10:] == pytest.approx(shares_db[10:] - 0.3, abs=0.5)
    assert heard.impulsiveness_db == pytest.approx(-0.15, abs=0.2)
    assert np.mean(heard.spectra.roots[:-1] ** 3) == pytest.approx(1, abs=0.15)


def test_noise_that_sounds_a_quarter_of_the_time_has_four_times_the_kurtosis():
    gate = np.arange(48000) % 320 < 80
    heard = signature(noise() * (gate + 0.01), 16000)
    assert heard.impulsiveness_db == pytest.approx(10 * np.log10(4), abs=0.8)
    assert heard.spectra.roots[:-1].argmax(axis=1) * heard.spectra.bin_hz == pytest.approx(50)


def strength(x, rate_hz, hz):
    """That with which a baseline would hold this line."""
    lines = lasting_lines([signature(x, rate_hz).spectra], ()).lines
    return max(strength for at, strength in lines if abs(at - hz) < 0.2)


@pytest.mark.parametrize("seconds", [3, 10])
def test_a_lines_strength_follows_from_its_depth_in_a_window_of_any_length(seconds):
    modulation = 1 + 0.2 * np.cos(2 * np.pi * 73 * np.arange(seconds * 16000) / 16000)
    # A power that swells by twice the depth, against that of noise in 6.5 kHz under a Hann taper.
    # Heights are over the median, and the logarithm costs a tenth.
    expected = 0.9 * 0.2**2 * 6500 / 1.5 / math.log(2)
    assert strength(noise(seconds) * modulation, 16000, 73) == pytest.approx(expected, rel=0.25)


def test_neither_the_rate_nor_the_unit_matters():
    x = noise() * (1 + 0.5 * np.cos(2 * np.pi * 37 * np.arange(48000) / 16000))
    y = 1e12 * soxr.resample(x.T, 16000, 51200).T
    one, other = signature(x, 16000), signature(y, 51200)
    assert other.levels_db[0] - 240 == pytest.approx(one.levels_db[0], abs=0.05)
    assert other.impulsiveness_db == pytest.approx(one.impulsiveness_db, abs=0.05)
    assert strength(y, 51200, 37) == pytest.approx(strength(x, 16000, 37), rel=0.1)


def test_a_dead_microphone_is_left_out():
    x = noise()
    both = signature(np.vstack([0 * x, x]), 16000)
    assert both.levels_db == pytest.approx(signature(x, 16000).levels_db)
    assert signature(0 * x, 16000) is None
