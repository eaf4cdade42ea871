"""From components to a fault's line: mode choice, weighting and the FRFT filter."""

import numpy as np
import pytest
from scipy import stats

from listenstick.dsp.enhancement import correlation_kurtosis, impulsive_modes, weighted_sum
from listenstick.dsp.modes import Decomposition
from listenstick.dsp.narrowband import strongest_line
from listenstick.errors import InputError

RATE_HZ = 4000


def test_the_two_most_impulsive_modes_above_the_limit_are_chosen():
    n = np.arange(1000)
    centres, depths = np.array([0.02, 0.1, 0.2, 0.3]), np.array([1, 0.1, 0.9, 0.5])
    modes = np.cos(2 * np.pi * np.outer(centres, n)) * (
        1 + np.outer(depths, np.cos(np.pi * n / 100))
    )
    found = Decomposition(modes, centres, 0 * n, 1)
    assert impulsive_modes(found) == [0, 2]
    assert impulsive_modes(found, above=0.05) == [2, 3]
    assert impulsive_modes(found, above=0.4) == [3]


def test_components_are_weighted_by_kurtosis_times_correlation():
    rows = np.random.default_rng(0).standard_normal((3, 500)) ** [[1], [3], [2]]
    x = rows.sum(axis=0)
    weights = [stats.kurtosis(u, fisher=False) * abs(stats.pearsonr(u, x)[0]) for u in rows]
    np.testing.assert_allclose(weighted_sum(rows), weights / np.mean(weights) @ rows)
    with_constant = np.vstack([rows, np.full(500, 0.1)])
    np.testing.assert_allclose(correlation_kurtosis(with_constant), [*weights, 0])


def modulated(line_hz, chirp_hz_per_s, seconds):
    """A carrier in noise, and the part of its envelope that the filter should find."""
    time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ - seconds / 2
    wave = 0.5 * np.cos(2 * np.pi * (line_hz + chirp_hz_per_s * time_s / 2) * time_s)
    other = 0.2 * np.cos(2 * np.pi * 31 * time_s)
    noise = 0.1 * np.random.default_rng(0).standard_normal(time_s.size)
    return (1 + wave + other) * np.cos(2 * np.pi * 1200 * time_s) + noise, wave


@pytest.mark.parametrize("chirp_hz_per_s", [0, 3, -3])
def test_a_drifting_line_is_found_and_cut_out(chirp_hz_per_s):
    x, wave = modulated(120, chirp_hz_per_s, 2)
    line = strongest_line(x, rate_hz=RATE_HZ, drifts_per_s=(-0.03, 0.03))
    assert (line.hz, line.chirp_hz_per_s) == pytest.approx((120, chirp_hz_per_s), abs=0.02)
    assert -(RATE_HZ**2) / x.size / np.tan(line.order * np.pi / 2) == pytest.approx(
        chirp_hz_per_s, abs=1e-6
    )
    assert line.prominence_db > 40
    np.testing.assert_allclose(line.filtered, wave[:: round(RATE_HZ / line.rate_hz)], atol=0.02)


@pytest.mark.parametrize("seconds", [0.3, 1, 1.37])
def test_a_line_between_bins_is_measured(seconds):
    line = strongest_line(modulated(64.48, 0, seconds)[0], rate_hz=RATE_HZ)
    assert line.hz == pytest.approx(64.48, abs=0.05 / seconds)
    assert line.filtered.std() > 0.2


def test_only_the_given_band_and_drifts_are_searched():
    x, _ = modulated(120, 3, 2)
    assert strongest_line(x, rate_hz=RATE_HZ, band_hz=(10, 100)).hz == pytest.approx(31, abs=0.05)
    line = strongest_line(x, rate_hz=RATE_HZ, drifts_per_s=(0.01, 0.02))
    assert line.chirp_hz_per_s / line.hz == pytest.approx(0.02, abs=0.001)
    with pytest.raises(InputError, match="a band that the signal holds"):
        strongest_line(x, rate_hz=900)


def test_noise_also_comes_out_as_a_sine_and_only_its_prominence_tells():
    line = strongest_line(np.random.default_rng(1).standard_normal(RATE_HZ), rate_hz=RATE_HZ)
    assert stats.kurtosis(line.filtered, fisher=False) < 2
    assert line.prominence_db < 14


@pytest.mark.filterwarnings("error")
def test_silence_gives_silence():
    line = strongest_line(weighted_sum(np.zeros((1, RATE_HZ))), rate_hz=RATE_HZ)
    assert (line.prominence_db, line.order, line.filtered.any()) == (0, 1, False)
