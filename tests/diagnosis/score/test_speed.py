"""The speed that the likelihood finds, on spectra with known answers."""

from dataclasses import replace

import numpy as np
import pytest

from analysers import starter
from listenstick.diagnosis.score.findings import examine
from listenstick.diagnosis.score.shafts import still_heard
from listenstick.machine.bearing import Bearing, orders_from_geometry
from listenstick.machine.rows import vane_pass
from spectra import family, with_lines

ORDERS = orders_from_geometry(9, 7.94, 39.04)
SHAFT_HZ = 24.37
BEARING = Bearing(rpm=1500, orders=ORDERS)
SHAFT = family(SHAFT_HZ, 30, harmonics=12)


def find_speeds(spectra, bearings):
    return [each.speed for each in examine(spectra, bearings, starter(), reported=len(bearings))]


def speed_in(spectra, **facts):
    return find_speeds(spectra, [replace(BEARING, **facts)])[0]


@pytest.mark.parametrize("stated", [0.9, 0.97, 1, 1.04, 1.12])
def test_the_shafts_lines_give_its_speed(stated):
    speed = speed_in(with_lines(tones=SHAFT), rpm=60 * SHAFT_HZ * stated)
    assert (speed.measured, speed.misstated) == (True, False)
    assert speed.shaft_hz == pytest.approx(SHAFT_HZ, rel=3e-4)


@pytest.mark.parametrize("stated", [0.5, 0.67, 0.83, 1.2, 1.5, 2])
def test_a_misstated_speed_gives_way_to_the_one_that_is_heard(stated):
    speed = speed_in(with_lines(SHAFT, SHAFT), rpm=60 * SHAFT_HZ * stated)
    assert (speed.measured, speed.misstated) == (True, True)
    assert speed.shaft_hz == pytest.approx(SHAFT_HZ, rel=3e-4)


def test_one_tall_tone_is_enough_only_close_to_the_stated_speed():
    spectra = with_lines(tones={SHAFT_HZ: 35})
    assert speed_in(spectra, rpm=1490).measured
    assert not speed_in(spectra, rpm=1600).measured


@pytest.mark.parametrize("seed", range(20))
def test_noise_confirms_no_speed(seed):
    assert not speed_in(with_lines(seed=seed), rpm=700 + 50 * seed).measured


@pytest.mark.parametrize(("supply_hz", "rpm"), [(50, 1500), (50, 3000), (60, 1800), (60, 1200)])
def test_hum_confirms_no_speed(supply_hz, rpm):
    spectra = with_lines(family(2 * supply_hz, 25), family(supply_hz, 35, harmonics=12))
    assert not speed_in(spectra, rpm=rpm).measured


@pytest.mark.parametrize("rpm", [2940, 2985, 2992])
def test_a_two_pole_motors_shaft_is_told_from_the_mains_beside_it(rpm):
    tones = family(50, 30, harmonics=12) | family(rpm / 60, 25, harmonics=12)
    speed = speed_in(with_lines(family(100, 25) | family(rpm / 60, 18), tones), rpm=3000)
    assert speed.measured
    assert 60 * speed.shaft_hz == pytest.approx(rpm, rel=3e-4)


def test_a_louder_shaft_far_from_the_stated_speed_does_not_take_its_place():
    tones = family(0.89 * 25, 35, harmonics=3) | family(25.1, 20, harmonics=10)
    assert speed_in(with_lines(tones=tones)).shaft_hz == pytest.approx(25.1, rel=3e-4)


def test_every_fifth_harmonic_confirms_a_speed_only_if_the_vanes_are_declared():
    spectra = with_lines(tones=family(5 * SHAFT_HZ, 30))
    assert not speed_in(spectra).measured
    declared = speed_in(spectra, components=(vane_pass(5),))
    assert declared.measured
    assert declared.shaft_hz == pytest.approx(SHAFT_HZ, rel=2e-3)


def test_an_outer_race_alone_confirms_no_speed_and_an_inners_sidebands_do():
    assert not speed_in(with_lines(family(ORDERS.bpfo * SHAFT_HZ, 25))).measured
    inner = speed_in(with_lines(family(ORDERS.bpfi * SHAFT_HZ, 25, sidebands_hz=SHAFT_HZ)))
    assert inner.measured
    assert inner.shaft_hz == pytest.approx(SHAFT_HZ, rel=3e-3)


def test_a_measured_speed_is_kept_whatever_else_is_heard():
    speed = speed_in(with_lines(tones=SHAFT), rpm=1000, rpm_measured=True)
    assert (speed.measured, speed.misstated) == (True, False)
    assert 60 * speed.shaft_hz == pytest.approx(1000, rel=0.016)


def test_a_shaft_that_is_not_heard_follows_its_ratio():
    fan = replace(BEARING, name="fan", rpm=1500 * 0.7, ratio=0.7)
    motor, driven = find_speeds(with_lines(tones=SHAFT), [BEARING, fan])
    assert driven.shaft_hz == pytest.approx(0.7 * motor.shaft_hz, rel=0.01)


def test_another_bearings_shaft_is_no_misstated_speed():
    other = replace(BEARING, name="other", rpm=900)
    _, unheard = find_speeds(with_lines(SHAFT, SHAFT), [BEARING, other])
    assert (unheard.measured, unheard.misstated) == (False, False)


def test_a_known_speed_is_followed_on_fewer_lines_and_lost_in_noise():
    faint = with_lines(tones={SHAFT_HZ: 16})
    assert not speed_in(faint).measured
    assert still_heard(faint.peaks, SHAFT_HZ)
    assert np.sum([still_heard(with_lines(seed=seed).peaks, SHAFT_HZ) for seed in range(40)]) <= 1
