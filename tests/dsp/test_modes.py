import numpy as np
import pytest
import scipy.io
import scipy.optimize
import vmdpy

import reference
from listenstick.dsp import kernel, vmd
from listenstick.dsp.modes import vmd_gains
from listenstick.errors import InputError


def tones_in_noise(n, seed=0):
    tones = np.cos(2 * np.pi * np.outer([0.03, 0.21, 0.37], np.arange(n)))
    return [1, 0.6, 0.4] @ tones + 0.2 * np.random.default_rng(seed).normal(size=n)


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-11), (np.float32, 1e-4)])
@pytest.mark.parametrize("n", [1, 9, 16, 17, 255, 1024, 2049, 5001])
@pytest.mark.parametrize("k", [1, 3, 5])
def test_matches_the_mathematics(dtype, error, n, k):
    x = tones_in_noise(n).astype(dtype)
    found = vmd(x, k=k, alpha=800, max_iter=15, tol=0)
    modes, centres, _ = reference.vmd(x, k=k, alpha=800, max_iter=15, tol=0)
    assert found.iterations == 15
    assert found.modes.dtype == found.residual.dtype == found.centres.dtype == dtype
    np.testing.assert_allclose(found.modes, modes, rtol=0, atol=error)
    np.testing.assert_allclose(found.residual, x - modes.sum(axis=0), rtol=0, atol=error)
    if n > 17:  # with fewer bins some modes are empty, and rounding decides their centres
        np.testing.assert_allclose(found.centres, centres, rtol=0, atol=error)


@pytest.mark.parametrize("tol", [1e-3, 1e-7, 1e-12])
@pytest.mark.parametrize("n", [1500, 4500])
def test_stops_where_the_mathematics_does(tol, n):
    x = tones_in_noise(n)
    expected = reference.vmd(x, k=4, alpha=1000, tol=tol)[2]
    assert vmd(x, k=4, alpha=1000, tol=tol).iterations == expected < 500


def test_iterations_on_nodes_match_their_twin():
    rng = np.random.default_rng(0)
    weights, frequency = rng.uniform(-0.1, 1, 1200), rng.uniform(0, 15, 1200)
    gains, centres = rng.dirichlet(np.ones(4), 1200).T, np.array([1.0, 9.0, 4.0])
    expected = reference.vmd_on_nodes(weights, frequency, gains[:-1], centres, iterations=9)
    gains, centres, *ending = kernel.continue_vmd(weights, frequency, gains, centres, 9, 0)
    assert ending == [9, False]
    np.testing.assert_allclose(gains[:-1], expected[0], rtol=0, atol=1e-12)
    np.testing.assert_allclose(gains.sum(axis=0), 1, rtol=0, atol=1e-12)
    np.testing.assert_allclose(centres, expected[1], rtol=0, atol=1e-12)


def mode_errors(found, expected):
    """As shares of each mode's peak. Modes that meet on one tone may come in any order."""
    errors = np.abs(found[:, None] - expected).max(axis=-1)
    rows, columns = scipy.optimize.linear_sum_assignment(errors)
    return errors[rows, columns] / np.abs(expected).max(axis=-1)[columns]


SHARP = {
    "tone": lambda t: np.sin(0.7 * t + 1),
    "tone in one bin": lambda t: np.cos(np.pi * 900 * (t + 0.5) / t.size),
    "close tones": lambda t: np.sin(0.7 * t) + np.sin(0.705 * t),
    "tones 80 dB apart": lambda t: np.sin(0.3 * t) * np.hanning(t.size) + 1e-4 * np.sin(2.5 * t),
}


@pytest.mark.parametrize("alpha", [20, 1000, 50_000])
@pytest.mark.parametrize("name", SHARP)
def test_the_grid_follows_gains_that_sharpen_where_modes_meet(name, alpha):
    x = SHARP[name](np.arange(4200))
    expected, centres, _ = reference.vmd(x, k=4, alpha=alpha, max_iter=300, tol=0)
    found = vmd(x, k=4, alpha=alpha, max_iter=300, tol=0)
    assert found.iterations == 300
    assert mode_errors(found.modes, expected).max() < 1e-6
    np.testing.assert_allclose(found.centres, centres, rtol=0, atol=1e-8)


@pytest.mark.parametrize("seed", range(20))
def test_the_grid_gives_the_gains_of_every_bin(seed):
    rng = np.random.default_rng(seed)
    n, k, alpha = rng.integers(4097, 20_000), int(rng.integers(1, 9)), 10 ** rng.uniform(-1, 9)
    power = rng.exponential(size=n) * 10 ** rng.uniform(-9, -2)
    power[rng.integers(0, n, 3)] = rng.uniform(0.5, 1, 3)
    expected, centres, iterations = kernel.iterate_vmd(power, k, alpha, 100, 1e-9)
    found = vmd_gains(power, k=k, alpha=alpha, max_iter=100, tol=1e-9)
    assert found[2] == iterations
    assert mode_errors(found[0], expected).max() < 1e-6
    np.testing.assert_allclose(found[1], np.sort(centres), rtol=0, atol=1e-9)


def test_the_nodes_follow_alpha_and_not_the_length(monkeypatch):
    counts, iterate = [], kernel.continue_vmd
    monkeypatch.setattr(
        kernel, "continue_vmd", lambda *given: counts.append(given[0].size) or iterate(*given)
    )

    def nodes(n, alpha):
        vmd(tones_in_noise(n), k=3, alpha=alpha, tol=0)
        return counts[-1]

    assert nodes(2**14, 1000) == nodes(2**18, 1000) <= 1024
    assert nodes(2**14, 16_000) == 4 * nodes(2**14, 1000)


def assert_matches_vmdpy(x, dtype):
    modes, _, history = vmdpy.VMD(x, 1000, 0, 4, 0, 1, 0)
    # vmdpy returns the iterate before its last, unsorted.
    found = vmd(x.astype(dtype), k=4, alpha=1000, max_iter=len(history) - 1, tol=0)
    order = np.argsort(history[-1])
    np.testing.assert_allclose(found.centres, history[-1][order], rtol=0, atol=1e-5)
    np.testing.assert_allclose(found.modes, modes[order], rtol=0, atol=2e-4 * np.abs(x).max())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [2000, 4200])
def test_matches_vmdpy(dtype, n):
    assert_matches_vmdpy(tones_in_noise(n), dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matches_vmdpy_on_a_real_bearing(data, dtype):
    assert_matches_vmdpy(scipy.io.loadmat(data / "cwru/105.mat")["X105_DE_time"][:2000, 0], dtype)


def test_finds_tones_and_sorts_them():
    # The modes start at 0, 1/6 and 1/3, and cross on their way to these tones.
    tones = np.cos(2 * np.pi * np.outer([0.3, 0.4, 0.45], np.arange(4000)))
    found = vmd([0.3, 0.5, 1] @ tones, k=3, alpha=2000)
    np.testing.assert_allclose(found.centres, [0.3, 0.4, 0.45], atol=1e-3)
    expected = np.diag([0.3, 0.5, 1]) @ tones
    np.testing.assert_allclose(found.modes[:, 300:-300], expected[:, 300:-300], atol=0.01)


def test_float32_does_not_drift_over_many_bins_or_iterations():
    for n, max_iter in [(500_000, 20), (500, 100_000)]:
        x = tones_in_noise(n)
        single, double = (
            vmd(x.astype(dtype), k=3, alpha=1000, max_iter=max_iter, tol=0) for dtype in "fd"
        )
        np.testing.assert_allclose(single.modes, double.modes, rtol=0, atol=1e-4)


@pytest.mark.parametrize("alpha", [1e-6, 1e12])
@pytest.mark.parametrize("n", [500, 5000])
def test_float32_holds_at_the_limits_of_alpha(alpha, n):
    x = tones_in_noise(n).astype(np.float32)
    found = vmd(x, k=3, alpha=alpha)
    np.testing.assert_allclose(found.modes.sum(axis=0) + found.residual, x, atol=1e-5)


@pytest.mark.parametrize("n", [100, 10_000])
def test_silence_keeps_the_starting_centres(n):
    found = vmd(np.zeros(n), k=4, alpha=1000)
    assert not found.modes.any()
    assert found.iterations == 1
    np.testing.assert_allclose(found.centres, [0, 0.125, 0.25, 0.375])


@pytest.mark.parametrize("n", [101, 10_001])
def test_a_constant_is_the_first_mode(n):
    found = vmd(np.full(n, 3, np.float32), k=3, alpha=1000)
    np.testing.assert_allclose(found.modes, np.outer([3, 0, 0], np.ones(n)), atol=1e-5)


def test_one_gain_on_one_line_has_a_closed_form():
    power = np.zeros(1001)
    power[400] = 7
    gains, centres, _ = vmd_gains(power, k=1, alpha=500)
    frequency = np.arange(1001) / 2002
    np.testing.assert_allclose(centres, frequency[400])
    np.testing.assert_allclose(gains, [1 / (1 + 500 * (frequency - frequency[400]) ** 2)])


def test_gains_refuse_decibels():
    with pytest.raises(InputError, match="negative"):
        vmd_gains([3.0, -20.0], k=2, alpha=1000)


@pytest.mark.parametrize(
    ("name", "value"),
    [("k", value) for value in (0, -1, 65, 2**70, 2.5, True, None)]
    + [("alpha", value) for value in (0, -1, np.nan, np.inf, 1e40)]
    + [("max_iter", value) for value in (0, -1, 2**31, 1.5)]
    + [("tol", value) for value in (-1, np.nan)],
)
def test_refuses_a_bad_setting(name, value):
    with pytest.raises(InputError, match=f"^{name} is "):
        vmd(np.ones(50), **{"k": 2, "alpha": 1000, name: value})
