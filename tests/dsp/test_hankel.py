import tracemalloc

import numpy as np
import pytest
import scipy.io

import reference
from listenstick.dsp import ssvd
from listenstick.dsp.hankel import RANK_RULES, rest_gains
from listenstick.errors import InputError

TONES_HZ, AMPLITUDES = np.array([64, 43, 110]), np.array([1, 0.5, 0.3])
THREE_TONES = AMPLITUDES @ np.cos(2 * np.pi * np.outer(TONES_HZ, np.arange(500) / 500))


def noisy_tones(seed):
    """One second at 500 Hz, with white noise 1 dB below the tones."""
    deviation = THREE_TONES.std() * 10 ** (-1 / 20)
    return THREE_TONES + np.random.default_rng(seed).normal(0, deviation, 500)


def tones_kept(x):
    return 2 * np.abs(np.fft.rfft(x)[TONES_HZ]) / x.size > AMPLITUDES / 2


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-10), (np.float32, 1e-5)])
@pytest.mark.parametrize("seed", range(40))
def test_matches_a_dense_svd(dtype, error, seed):
    rng = np.random.default_rng(seed)
    n = seed + 1 if seed < 10 else rng.integers(10, 400)
    rows = rng.integers(n) + 1
    rank = rng.integers(min(rows, n - rows + 1)) + 1
    x = rng.normal(size=n).astype(dtype)
    found = ssvd(x, rows=rows, rank=rank)
    kept, values = reference.ssvd(x, rows=rows, rank=rank)
    assert found.rank == rank
    assert found.kept.dtype == found.rest.dtype == dtype
    np.testing.assert_allclose(found.kept, kept, rtol=0, atol=error)
    np.testing.assert_allclose(found.rest, x - kept, rtol=0, atol=error)
    np.testing.assert_allclose(found.singular_values, values, rtol=1e-8)


def test_matches_a_dense_svd_on_a_real_bearing(data):
    x = scipy.io.loadmat(data / "cwru/105.mat")["X105_DE_time"][:4001, 0]
    found = ssvd(x)
    kept, values = reference.ssvd(x, rows=256, rank=found.rank)
    assert found.rank == reference.rank(values, "cumulative")
    np.testing.assert_allclose(found.kept, kept, rtol=0, atol=1e-10)


@pytest.mark.parametrize("rule", RANK_RULES)
def test_rank_rules_follow_their_formulas(rule):
    for seed in range(10):
        x = noisy_tones(seed)
        values = reference.ssvd(x, rows=60 + seed, rank=1)[1]
        assert ssvd(x, rows=60 + seed, rank=rule).rank == reference.rank(values, rule)


def test_the_default_rule_keeps_three_tones_in_noise():
    assert sum(tones_kept(ssvd(noisy_tones(seed)).kept).all() for seed in range(200)) >= 190


def test_the_literal_rule_keeps_only_the_loudest_tone():
    assert tones_kept(ssvd(noisy_tones(0), rank="literal").kept).tolist() == [True, False, False]


@pytest.mark.parametrize("rule", ["cumulative", "first-rise", "median", "record"])
def test_three_clean_tones_have_rank_six(rule):
    found = ssvd(THREE_TONES, rank=rule)
    assert found.rank == 6
    np.testing.assert_allclose(found.kept, THREE_TONES, atol=1e-10)


def test_float32_leaves_what_lies_80_db_under_an_exciter():
    faint = 1e-4 * np.random.default_rng(0).normal(size=20_000)
    x = (np.cos(0.006 * np.arange(faint.size)) + faint).astype(np.float32)
    expected = x - reference.ssvd(x, rows=64, rank=2)[0]
    np.testing.assert_allclose(ssvd(x, rows=64, rank=2).rest, expected, rtol=0, atol=2e-6)


@pytest.mark.parametrize("rule", RANK_RULES)
@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 100])
@pytest.mark.parametrize("level", [0, -2.5])
def test_silence_and_a_constant_are_kept_whole(rule, n, level):
    found = ssvd(np.full(n, level), rank=rule)
    assert found.rank == 1
    np.testing.assert_allclose(found.kept, level)


def test_full_rank_keeps_an_impulse_whose_singular_values_all_tie():
    x = np.eye(201)[100]
    np.testing.assert_allclose(ssvd(x, rows=50, rank=50).kept, x, atol=1e-14)


def test_the_hankel_matrix_is_never_formed():
    x = np.random.default_rng(0).normal(size=500_000).astype(np.float32)
    tracemalloc.start()
    ssvd(x, rows=64)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * x.nbytes


@pytest.mark.parametrize(
    ("name", "value"),
    [("rows", value) for value in (0, -1, 51, 2**70, 2.5, "9")]
    + [("rank", value) for value in (0, -1, 26, 2**70, 2.5, True, None, "best")],
)
def test_refuses_a_bad_setting(name, value):
    with pytest.raises(InputError, match=f"^{name} is "):
        ssvd(np.ones(50), **{name: value})


def test_refuses_an_eigenproblem_that_would_take_minutes():
    with pytest.raises(InputError, match="from 1 to 4096"):
        ssvd(np.ones(100_000), rows=50_000)


def test_the_gains_are_those_of_the_rest_away_from_its_ends():
    t = np.arange(16384)
    x = np.random.default_rng(0).standard_normal(t.size) + 30 * np.sin(0.4 * t)
    taper = np.hanning(t.size)
    gains = rest_gains(x, rows=64, rank=2, size=t.size)
    expected = np.fft.rfft(taper * ssvd(x, rows=64, rank=2).rest)
    # The noise's bins are about 78 high.
    np.testing.assert_allclose(gains * np.fft.rfft(taper * x), expected, atol=4)
    assert abs(gains[round(0.4 * t.size / (2 * np.pi))]) < 1e-3
