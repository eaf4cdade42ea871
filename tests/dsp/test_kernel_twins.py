"""The kernel's loops over spectra and lines, each against its twin in plain NumPy."""

import numpy as np
import pytest

from listenstick.dsp import kernel
from listenstick.dsp.beams import cross_spectra, loaded_inverse
from listenstick.dsp.envelope import STEADY, over_floor
from listenstick.dsp.levelling import fade, median, prewhitened, without_blows


@pytest.fixture(params=range(6))
def rng(request):
    return np.random.default_rng(request.param)


def periodograms(rng, rows=3):
    return rng.exponential(size=(rows, rng.integers(200, 900))).astype("f4")


def at(spectrum, positions):
    index = np.rint(positions).astype(int)
    inside = (index > 0) & (index < spectrum.shape[-1])
    return spectrum.take(index, axis=-1, mode="clip") * inside


def db_over(ratio, gate):
    return 10 * np.log10(np.maximum(ratio / gate, 1))


def nearest(positions, speeds):
    harmonics = np.maximum(np.rint(positions / speeds[:, None]), 1)
    return harmonics, positions - harmonics * speeds[:, None]


def lines_near_a_series(rng, count):
    positions = 50 * rng.integers(1, 40, count) + rng.normal(0, 0.6, count)
    positions[::3] = rng.uniform(1, 2000, len(positions[::3]))
    return positions, rng.uniform(0.5, 2, count), rng.uniform(0, 1, count)


def test_correlation(rng):
    x, taps = rng.standard_normal(rng.integers(17, 999)), rng.standard_normal(17)
    assert kernel.correlate(x, taps) == pytest.approx(np.correlate(x, taps), abs=1e-5)


def test_resampling_in_shaft_angle(rng):
    x, drifts = periodograms(rng), rng.uniform(-0.6, 0.6, 4)
    count = x.shape[-1]
    taper, angle = np.hanning(count), np.linspace(-0.5, 0.5, count)
    time = 2 * angle / (1 + np.sqrt(1 + 2 * drifts[:, None] * angle))  # angle = t + drift·t²/2
    places = np.minimum((time + 0.5) * (count - 1), count - 2)
    expected = [np.interp(places, np.arange(count), row) * taper for row in x]
    found = kernel.resampled(x, drifts, taper=taper, size=count + 9)
    assert found == pytest.approx(np.pad(expected, [(0, 0), (0, 0), (0, 9)]), abs=2e-3)


@pytest.mark.parametrize("share", [0, 0.4, 0.999])
def test_quantiles_are_exact_among_ties_zeros_and_any_scale(rng, share):
    x = periodograms(rng, rows=4)
    x[1], x[2], x[3] = x[1].round(), 0, x[3] * 10 ** rng.uniform(-40, 36, x.shape[1])
    stretches = np.array([rng.integers(0, 100, 9), [1, 2, *rng.integers(1, 100, 7)]], np.int32)
    expected = [np.sort(x[:, a : a + width])[:, int(share * width)] for a, width in stretches.T]
    assert np.array_equal(kernel.quantiles(x, stretches, share), np.transpose(expected))


@pytest.mark.parametrize("bins", [1, 23, 25, 1000])
def test_the_floor(bins):
    power = np.random.default_rng(bins).exponential(size=(2, 3, bins)) / (1 + np.arange(bins))
    centres, floors, start = [], [], 0
    while not centres or start + 24 < bins:
        width = min(max(start, 24), 100)
        stretch = np.sort(power[..., start : start + width])
        floors.append(np.log(stretch[..., int(0.4 * stretch.shape[-1])]))
        centres.append(start + stretch.shape[-1] / 2)
        start += width // 2
    floor = np.apply_along_axis(lambda f: np.interp(range(bins), centres, f), 0, floors)
    expected = STEADY * power / np.exp(np.moveaxis(floor, 0, -1))
    assert over_floor(power, narrowest=24, widest=100) == pytest.approx(expected, rel=1e-5)


def test_cube_roots_and_decibels(rng):
    x = np.append(10 ** rng.uniform(-30, 30, 999), 0).astype("f4")
    assert kernel.cube_roots(x) == pytest.approx(np.cbrt(x), rel=4e-7, abs=0)
    assert kernel.db_over(x, 4.9) == pytest.approx(db_over(x, 4.9), abs=1e-4)


def test_humps(rng):
    excess = periodograms(rng) - 0.8
    bins = np.arange(excess.shape[1])
    free, reach, scale = rng.random(bins.size) < 0.8, 6 + bins / 70, rng.random(bins.size)
    sums = np.cumsum(excess * free, axis=1)

    def up_to(offset):
        return sums.take((bins + offset).astype(int), axis=1, mode="clip")

    shoulder = np.minimum(up_to(-2) - up_to(-reach), up_to(reach) - up_to(2))
    expected = db_over((1 + scale * shoulder) ** 3, 2) * free
    found = kernel.humps_db(excess, free, gap=2, reach=reach, scale=scale, gate=2)
    assert expected.any()
    assert found == pytest.approx(expected, abs=1e-3)


def test_covered_bins(rng):
    lines, widths = rng.uniform(-20, 320, 15).round(), rng.choice([0, 2, 3.5], 15)
    expected = (np.abs(np.arange(300)[:, None] - lines) <= widths).any(axis=1)
    assert np.array_equal(kernel.covered(300, lines, widths), expected)


def test_line_sums(rng):
    spectra, fundamentals = periodograms(rng), rng.uniform(0, 300, (4, 50))
    multiples, offsets, weights = rng.uniform(0, 5, 9), rng.normal(0, 80, 9), rng.random(9)
    expected = at(spectra, fundamentals[..., None] * multiples + offsets) @ weights
    found = kernel.line_sums(spectra, fundamentals, multiples, offsets, weights)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("clear_of", [(False, False), (True, False), (False, True), (True, True)])
def test_unshared_sums(rng, clear_of):
    spectrum = np.maximum(periodograms(rng)[0] - 1, 0)
    families, shafts = rng.uniform(10, 150, (2, 200))
    a, b, weights = rng.uniform(0, 3, 8), rng.uniform(-2, 2, 8), rng.random(8)
    positions = np.outer(families, a) + np.outer(shafts, b)
    heights = at(spectrum, positions)
    for asked, spacing in zip(clear_of, (families[:, None], shafts[:, None]), strict=True):
        off = np.abs(positions - spacing * np.rint(positions / spacing))
        heights[asked & (off < 3 + 0.01 * positions)] = 0
    found = kernel.unshared_sums(
        spectrum, families, shafts, (a, b, weights), clear_of=clear_of, width=(3, 0.01)
    )
    assert found == pytest.approx(heights @ weights)


@pytest.mark.parametrize("count", [0, 5, 120])
def test_refined_speeds(rng, count):
    lines = positions, deviations, weights = lines_near_a_series(rng, count)
    speeds = rng.uniform(49, 51, 30)
    harmonics, off = nearest(positions, speeds)
    near = (np.abs(off) < 2 * deviations + 0.1 * harmonics) & (harmonics <= 8)
    shifts = (near * harmonics * off) @ weights / ((near * harmonics**2) @ weights + 1e-9)
    found = kernel.refined_speeds(speeds, lines, highest=8, slack=0.1)
    assert found == pytest.approx(speeds + shifts)


@pytest.mark.parametrize("divisors", [(0,), (2, 3, 5, 7, 11)])
@pytest.mark.parametrize("count", [0, 5, 400])
def test_series_support(rng, count, divisors):
    positions, deviations, realities = lines_near_a_series(rng, count)
    points, speeds = rng.random(count), np.append(rng.uniform(20, 200, 30), [25, 50, 100])
    shares = (0.04, 0.15, 0.5)
    harmonics, off = nearest(positions, speeds)
    density = speeds[:, None] * np.exp(-0.5 * (off / deviations) ** 2) / (2.507 * deviations)
    share = np.multiply.outer(shares, realities / (1 + (harmonics / 25) ** 2))
    odds = np.log1p(share * (density - 1)) + (np.abs(off) < 2 * deviations) * points / harmonics
    left = [(odds * (harmonics % d > 0 if d else 1)).sum(axis=-1).max(axis=0) for d in divisors]
    lines = positions, deviations, realities, points
    found = kernel.series_support(speeds, lines, shares=shares, half_at=25, divisors=divisors)
    assert found == pytest.approx(np.min(left, axis=0))


def test_mixture_likelihood(rng):
    densities, weights, shares = rng.exponential(size=(4, 50)) ** 3, rng.random(50), np.ones(4) / 4
    for _ in range(8):
        shares = shares * (densities / (shares @ densities) @ weights) + 0.1
        shares /= shares.sum()
    found = kernel.mixture_likelihood(densities, weights, rounds=8, least=0.1)
    assert found == pytest.approx(np.log(shares @ densities) @ weights)


def test_the_quicker_forms_of_numpy_functions(rng):
    x = rng.standard_normal(rng.integers(300, 400))
    heard = x[:288].reshape(-1, 4, 6).view(complex)
    covariance = cross_spectra(heard, heard)
    noise = 0.03 * np.einsum("bii->b", covariance).real[:, None, None] / 4 * np.eye(4)
    assert loaded_inverse(covariance, 0.03) == pytest.approx(np.linalg.inv(covariance + noise))
    assert median(x) == pytest.approx(np.median(x))
    ramps = np.minimum(10 - np.abs(np.linspace(-10, 10, x.size)), 1)
    assert fade(x.size) == pytest.approx(ramps, abs=1e-6)
    assert without_blows(x, frame=50) == pytest.approx(x)
    count = x.size // 21
    medians = np.median(np.abs(x[: 21 * count]).reshape(count, 21), axis=1)
    floor = np.interp(np.arange(x.size), 21 * np.arange(count) + 10, medians)
    assert prewhitened(x + 0j, width=21, ceiling=np.inf) == pytest.approx(x / floor)


def test_tables_of_unequal_rows_never_reach_the_kernel():
    with pytest.raises(ValueError, match="inhomogeneous"):
        kernel.covered(9, np.ones(3), np.ones(2))
    with pytest.raises(ValueError, match="refused"):
        kernel.quantiles(np.ones(9), np.array([[5], [5]], np.int32), 0.5)
