"""The features of both papers, against oracles and closed forms."""

import math

import numpy as np
import pytest
from scipy import signal, stats

from listenstick.dsp import entropy
from listenstick.dsp.indicators import INDICATORS, indicators

RNG = np.random.default_rng(0)
SIGNALS = [
    RNG.standard_normal(301),
    5 + 1e-3 * np.cumsum(RNG.standard_normal(258)),
    np.sin(0.3 * np.arange(400)) + 0.1 * RNG.standard_normal(400),
]


@pytest.fixture(scope="module")
def antropy():
    """Uncompiled, since Numba would spend a minute of CI on functions that we do not call."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_DISABLE_JIT", "1")
        import antropy
    return antropy


@pytest.mark.parametrize("x", SIGNALS)
def test_the_entropies_are_antropys(antropy, x):
    assert entropy.sample_entropy(x) == pytest.approx(antropy.sample_entropy(x), abs=1e-12)
    expected = antropy.perm_entropy(x, normalize=True)
    assert entropy.permutation_entropy(x) == pytest.approx(expected, abs=1e-12)
    bits = antropy.spectral_entropy(x, sf=1)
    assert entropy.power_spectrum_entropy(x - x.mean()) == pytest.approx(bits * math.log(2))


@pytest.mark.parametrize("x", SIGNALS)
def test_the_entropies_are_entropyhubs(x):
    import EntropyHub

    expected = EntropyHub.FuzzEn(x / x.std(), m=2, r=(0.2, 2))[0][-1]
    assert entropy.fuzzy_entropy(x) == pytest.approx(expected, abs=1e-12)
    assert entropy.sample_entropy(x) == pytest.approx(EntropyHub.SampEn(x, m=2)[0][-1], abs=1e-12)


def test_ties_break_by_position_and_no_match_gives_the_number_of_pairs():
    assert entropy.permutation_entropy(np.array([1.0, 1, 1, 2, 2, 3])) == 0
    assert entropy.sample_entropy(np.arange(6.0)) == pytest.approx(math.log(6))


def test_the_entropies_of_modes_are_those_of_their_definitions():
    modes = RNG.standard_normal((4, 200)) * [[1], [2], [3], [0]]
    values = np.linalg.svd(modes, compute_uv=False)
    assert entropy.singular_value_entropy(modes) == pytest.approx(stats.entropy(values), abs=1e-6)
    assert entropy.energy_entropy(modes) == pytest.approx(stats.entropy((modes**2).sum(axis=1)))
    expected = stats.entropy(np.abs(signal.hilbert(modes[0])))
    assert entropy.envelope_entropy(modes[0]) == pytest.approx(expected)


def test_the_indicators_of_a_sine_are_its_closed_forms():
    found = indicators(2 * np.sin(2 * np.pi * np.arange(40_000) / 40_000))
    root = 2 * (math.gamma(0.75) / math.gamma(1.25)) ** 2 / math.pi
    expected = [2, -2, 0, 4, 4 / math.pi, 2, 2**0.5, 2**0.5, root, 0, 1.5]
    expected += [math.pi / 8**0.5, 2**0.5, math.pi / 2, 2 / root]
    np.testing.assert_allclose(found[:15], expected, atol=1e-5)


def test_each_indicator_stands_under_its_name():
    x = RNG.exponential(size=500)
    found = dict(zip(INDICATORS, indicators(x), strict=True))
    assert found["skewness"] == pytest.approx(stats.skew(x))
    assert found["kurtosis"] == pytest.approx(stats.kurtosis(x, fisher=False))
    assert found["rms"] ** 2 == pytest.approx(found["variance"] + found["mean"] ** 2)
    for name in INDICATORS[-3:]:
        assert found[name] == getattr(entropy, name)(x)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("x", [np.zeros(50), np.full(50, 0.1), np.eye(1, 3000)[0], np.arange(4.0)])
def test_degenerate_signals_give_numbers(x):
    assert np.isfinite(indicators(x)).all()
