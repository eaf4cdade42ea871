"""Drifts of closed-form chirps, in noise."""

import numpy as np
import pytest

from listenstick.diagnosis.measure.drift import drifts_of
from listenstick.dsp.frft import focused_power

SIZE, TURNS = 6400, 80
TIME = np.linspace(-0.5, 0.5, SIZE)  # in windows
FAULT = 3.1 * np.arange(1, 6)  # orders


def chirps(orders, drift=0.0):
    angle = 2 * np.pi * TURNS * (TIME + drift * TIME**2 / 2)
    return np.cos(np.outer(orders, angle)).sum(axis=0)


def found(envelope=0.0, bass=0.0, *, seconds=3.0, expected_per_s=0.0, seed=0):
    signals = np.random.default_rng(seed).standard_normal((2, SIZE), np.float32)
    signals[0] += envelope
    signals[1] += bass
    return drifts_of(signals, expected_per_s=expected_per_s, seconds=seconds, turns=TURNS)


@pytest.mark.parametrize("hum", [0, 0.3])
@pytest.mark.parametrize("drift", [-0.3, -0.09, -0.01, 0.004, 0.03, 0.15, 0.3])
def test_a_followed_drift_leaves_the_fifth_harmonic_sharp(drift, hum):
    mains = chirps([2, 4, 6])
    followed, fast = found(0.4 * chirps(FAULT, drift) + hum * chirps([4]), 9 * mains, seconds=10)
    fifth = chirps(FAULT[-1:], drift)
    power = focused_power(fifth, drift=np.array([followed, drift]), size=4 * SIZE).max(axis=-1)
    assert fast == 0
    assert power[0] > 0.8 * power[1]


@pytest.mark.parametrize("level", [0, 0.1, 1, 1000])
def test_steady_lines_and_noise_do_not_drift(level):
    for seed in range(20):
        assert found(level * chirps(FAULT), level * chirps([1, 2, 3]), seed=seed) == (0, 0)


def test_the_expected_drift_stands_until_another_is_heard():
    assert found(expected_per_s=0.01) == (0.03, 0)
    assert found(chirps(FAULT), expected_per_s=0.01) == pytest.approx((0, 0), abs=0.002)


@pytest.mark.parametrize("drift_per_s", [-0.15, -0.08, 0.08, 0.15])
def test_a_fast_ramp_is_heard_in_either_row(drift_per_s):
    shaft, fault = (chirps(orders, 3 * drift_per_s) for orders in ([1, 2, 3], FAULT))
    for rows in ((fault, 0), (0, shaft), (0, shaft + 3 * chirps([4, 12]))):
        assert found(*rows)[1] == pytest.approx(drift_per_s, rel=0.1)


def test_a_short_glide_is_no_ramp():
    syllable = np.exp(-np.square(TIME / 0.08))
    assert found(3 * syllable * chirps([4, 8, 12], 0.4)) == (0, 0)


@pytest.mark.parametrize(("size", "turns"), [(6400, 80), (1000, 15), (600, 3000)])
def test_silence_does_not_drift(size, turns):
    silence = np.zeros((2, size), np.float32)
    assert drifts_of(silence, expected_per_s=0, seconds=3, turns=turns) == (0, 0)
