"""The likelihood itself, against closed forms and an exhaustive search."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import norm

from listenstick.diagnosis.score import lines
from listenstick.diagnosis.score.claims import Search, SpeedPrior, claims_of
from listenstick.diagnosis.score.likelihood import explain
from listenstick.diagnosis.score.rows import rows_of
from listenstick.machine.bearing import Bearing, orders_from_geometry
from spectra import BIN_HZ, family, with_lines

ORDERS = orders_from_geometry(9, 7.94, 39.04)
ROWS = rows_of((Bearing(rpm=1500, orders=ORDERS),))
STATED = SpeedPrior(25 / BIN_HZ, 25 / BIN_HZ)
CHANCES = np.array([0.9, 0.25])


def series(peaks, *rates_hz):
    return lines.harmonics(peaks, np.array(rates_hz) / BIN_HZ, CHANCES, exact=True)


def explained(peaks, prior=STATED):
    return explain(Search(peaks), ROWS, prior, np.ones_like(peaks.at))


def test_a_bump_is_a_normal_density_over_the_clutter():
    peaks = with_lines({90: 30}).peaks
    at, deviation = peaks.at[0], peaks.deviation[0]
    offs = np.array([0, 0.5, 1, 2])
    bumps = series(peaks, *(at + offs * deviation) * BIN_HZ).bumps[:, 0]
    assert bumps / bumps[0] == pytest.approx(norm.pdf(offs) / norm.pdf(0), rel=0.03)


def test_a_row_with_no_lines_only_pays():
    peaks = with_lines().peaks
    found = series(peaks, *np.linspace(20, 200, 500))
    log_odds = found.log_odds(np.ones_like(peaks.at))
    assert (found.cost > 0).all()
    assert np.median(log_odds) < 0
    assert log_odds.max() < 2


@pytest.mark.parametrize("harmonics", [3, 5, 8])
def test_a_family_outscores_its_overtones_and_its_fractions(harmonics):
    peaks = with_lines(family(61.3, 25, harmonics)).peaks
    log_odds = series(peaks, *61.3 * np.array([1, 2, 3, 1 / 2, 1 / 3, 2 / 3])).log_odds(
        np.ones_like(peaks.at)
    )
    assert log_odds[0] > log_odds[1:].max() + 0.3 * harmonics


def test_a_peak_that_is_owned_already_counts_for_little():
    peaks = with_lines(family(61.3, 25, 8)).peaks
    first, second = series(peaks, 61.3), series(peaks, 2 * 61.3)
    alone = second.log_odds(np.ones_like(peaks.at))[0]
    assert alone > 5
    assert second.log_odds(1 + first.bumps[0])[0] < alone / 8


def test_a_rate_is_refined_as_weighted_least_squares_would():
    rng = np.random.default_rng(0)
    numbers, deviation = np.arange(1.0, 9), rng.uniform(0.3, 0.6, 8)
    at = 200.37 * numbers + deviation * rng.uniform(-0.5, 0.5, 8)
    (expected,), *_ = np.linalg.lstsq((numbers / deviation)[:, None], at / deviation)
    assert lines.refined(at, deviation, np.array([200.3]), 8) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_the_search_does_as_well_as_trying_every_few_claims(seed):
    rng = np.random.default_rng(seed)
    shaft_hz = rng.uniform(24, 26)
    envelope = family(ORDERS.bpfi * shaft_hz, rng.uniform(12, 25), 3, sidebands_hz=shaft_hz)
    envelope |= family(rng.uniform(30, 200), rng.uniform(10, 25))
    peaks = with_lines(envelope, family(shaft_hz, 25, 6), seed=seed).peaks
    background = np.ones_like(peaks.at)
    speeds, claims = claims_of(Search(peaks), ROWS, STATED, background)
    totals = []
    for speed, prior in enumerate(STATED.log_odds(speeds)):
        for count in (1, 2, 3):
            for chosen in map(list, combinations(np.flatnonzero(claims.speed == speed), count)):
                if len(set(claims.rate[chosen])) == count:
                    rates = background + claims.bumps[chosen].sum(axis=0)
                    totals.append(lines.log_likelihood(rates) - claims.cost[chosen].sum() + prior)
    faulty, sound = explained(peaks)
    assert max(faulty.log_odds, sound.log_odds) > max(totals) - 0.01
    assert faulty.speed * BIN_HZ == pytest.approx(shaft_hz, rel=1e-3)
    assert {"shaft", "inner"} <= {each.row.label for each in faulty.families}


def test_a_strong_outer_race_does_not_pass_for_every_third_harmonic_of_a_misstated_speed():
    rate_hz = ORDERS.bpfo * 25
    faulty, sound = explained(with_lines(family(rate_hz, 35, 8)).peaks)
    assert faulty.log_odds > sound.log_odds + 2
    assert STATED.within(np.array(sound.speed))


def test_the_stated_speed_is_the_likeliest_and_a_far_one_impossible():
    log_odds = STATED.log_odds(STATED.low * np.array([1, 1.02, 1.1, 1.5, 2, 3]))
    assert log_odds[0] == 0
    assert (np.diff(log_odds[:4]) < 0).all()
    assert log_odds[3] == log_odds[4] > log_odds[5] == -np.inf
