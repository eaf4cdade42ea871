import numpy as np
import pytest
import pytvfemd
from scipy.interpolate import BSpline, PchipInterpolator
from scipy.io import loadmat

from listenstick.dsp import kernel, tvfemd
from listenstick.dsp.sifting import MAX_SAMPLES
from listenstick.errors import InputError

TIME = np.arange(600) / 1000
FAST, SLOW = np.cos(2 * np.pi * 100 * TIME), 0.6 * np.cos(2 * np.pi * 31 * TIME + 1)
NOISE = np.random.default_rng(0).standard_normal(335)

pytestmark = pytest.mark.filterwarnings("error:::listenstick", "ignore:::pytvfemd")


def assert_agrees(x, components):
    expected = pytvfemd.tvfemd(x.copy(), max_imf=components).T
    np.testing.assert_allclose(tvfemd(x, components=components), expected, atol=1e-6 * np.ptp(x))


@pytest.mark.parametrize(
    "x",
    [
        FAST + SLOW,
        np.cos(2 * np.pi * 60 * (TIME + TIME**2)) + np.cos(2 * np.pi * (15 + 10 * TIME) * TIME),
        SLOW + FAST * (np.abs(TIME - 0.3) < 0.1),
        NOISE,
        NOISE[:301],
        np.round(2 * NOISE),
    ],
    ids=["tones", "chirps", "burst", "noise", "another padding", "plateaus"],
)
def test_the_first_three_components_are_pytvfemds(x):
    assert_agrees(x, 4)


def test_so_they_are_on_a_real_bearing(data):
    assert_agrees(loadmat(data / "cwru" / "105.mat")["X105_DE_time"][:600, 0], 4)


@pytest.mark.parametrize("seed", range(8))
def test_one_extraction_from_an_intermittent_tone_is_pytvfemds(seed):
    rng = np.random.default_rng(seed)
    n = np.arange(rng.integers(100, 400))
    slow, fast, gate = (np.cos(rng.uniform(*r) * n) for r in ((0.05, 0.3), (0.6, 2), (0.01, 0.1)))
    assert_agrees(slow + rng.uniform(0.2, 1) * fast * (gate > rng.uniform(-0.5, 0.8)), 2)


def test_two_tones_come_apart():
    found = tvfemd(FAST + SLOW)
    np.testing.assert_allclose(found[:2, 100:-100], [FAST[100:-100], SLOW[100:-100]], atol=0.05)


@pytest.mark.parametrize("seed", range(60))
def test_any_signal_gives_finite_components_that_sum_to_it(seed):
    rng = np.random.default_rng(seed)
    n = seed + 1 if seed < 24 else rng.integers(24, 400)
    x = rng.standard_normal(n)
    x = [x, np.sign(x), x * (rng.random(n) < 0.05), np.cumsum(x), x**9, np.arange(n) % 2][seed % 6]
    found = tvfemd(x, components=6)
    assert 1 <= len(found) <= 6
    np.testing.assert_allclose(found.sum(axis=0), x, atol=1e-9 * np.abs(x).max())


@pytest.mark.parametrize("level", [2.0**-900, 2.0**900])
def test_the_level_changes_nothing(level):
    np.testing.assert_array_equal(tvfemd(NOISE * level) / level, tvfemd(NOISE))


def test_what_cannot_be_decomposed_is_refused():
    with pytest.raises(InputError, match="NaN"):
        tvfemd([1, np.nan])
    with pytest.raises(InputError, match="components is 0"):
        tvfemd(NOISE, components=0)
    with pytest.raises(InputError, match="split it"):
        tvfemd(np.zeros(MAX_SAMPLES + 1))


def test_a_plateau_counts_once_at_its_middle_and_the_ends_never():
    x = np.array([5.0, 5, 1, 1, 1, 2, 2, 3, 3, 0, 4, 4])
    assert kernel.extrema(x).tolist() == [3, 8, 9]


def chosen(rng, n, count):
    return np.sort(rng.choice(n, count, replace=False)).astype(np.int32)


@pytest.mark.parametrize("count", [2, 3, 4, 5, 9, 30, 60])
def test_pchip_is_scipys(count):
    rng = np.random.default_rng(count)
    for _ in range(20):
        x, at = rng.integers(-3, 4, 60).astype(float), chosen(rng, 60, count)
        expected = PchipInterpolator(at, x[at])(np.arange(60))
        np.testing.assert_allclose(kernel.pchip(x, at), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("count", [2, 3, 8, 26, 27, 51, 52, 53, 140])
def test_the_spline_is_dense_least_squares_on_scipys_basis(count):
    rng = np.random.default_rng(count)
    x, knots = rng.standard_normal(500), chosen(rng, 450, count) + 20
    turns, within = np.divmod(np.arange(-25, count + 25), count - 1)
    period = np.ptp(knots)
    wrapped = knots[0] + (np.arange(x.size) - knots[0]) % period
    basis = BSpline.design_matrix(wrapped, knots[within] + period * turns, 25).toarray()
    folded = basis @ (np.arange(basis.shape[1])[:, None] % (count - 1) == np.arange(count - 1))
    expected = folded @ np.linalg.lstsq(folded, x)[0]
    np.testing.assert_allclose(kernel.spline_fit(x, knots), expected, atol=1e-5)


@pytest.mark.parametrize("method", [kernel.pchip, kernel.spline_fit])
@pytest.mark.parametrize("at", [[], [3], [-1, 3], [3, 3], [4, 3], [0, 9]])
def test_the_binding_refuses_positions_that_are_not_in_the_signal_in_order(method, at):
    with pytest.raises(ValueError, match="refused"):
        method(np.ones(9), np.array(at, np.int32))
