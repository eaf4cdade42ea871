from dataclasses import replace

import numpy as np
import pytest

from listenstick.machine.bearing import Bearing, Orders
from listenstick.machine.rows import vane_pass
from listenstick.results import Line, Spectrum, State, Verdict
from listenstick.web.rates import families_of, rates_of

BEARING = Bearing(rpm=1700, orders=Orders(3.6, 5.4, 2.4, 0.4), components=(vane_pass(7),))


def sidebands(verdict, db):
    (family,) = families_of(verdict, Spectrum(1.0, db), BEARING)
    return [mark.bin for mark in family.marks if mark.harmonic is None]


def test_every_part_has_its_rate_from_theory_alone():
    rates = {rate.part: rate.hz for rate in rates_of(BEARING, 30)}
    wanted = {"shaft": 30, "outer": 108, "inner": 162, "ball": 144, "cage": 12, "vane pass": 210}
    assert rates == pytest.approx(wanted)


def test_only_sidebands_that_stand_in_the_spectrum_are_marked():
    db = np.zeros(2000)
    db[[130, 160, 190, 320, 380]] = 15  # 160 Hz, beside a shaft at 30 Hz
    db[100] = 4  # noise
    lines = (Line("inner", 1, 162, 160, 15), Line("inner", 2, 324, 320, 15))
    verdict = Verdict("b", State.WARNING, "", ("inner",), 1800, lines)
    assert sidebands(verdict, db) == [130, 190, 380]
    db[[148, 172]] = 15  # a ball's are a cage's turn away
    ball = replace(verdict, faults=("ball",), lines=(replace(lines[0], fault="ball"),))
    assert sidebands(ball, db) == [148, 172]


def test_a_rough_ball_is_marked_at_the_cages_rate_and_has_no_sidebands():
    db = np.zeros(2000)
    db[[12, 24, 36, 48]] = 15
    lines = tuple(Line("ball", n, 12 * n, 12 * n, 15) for n in (1, 2, 3))
    verdict = Verdict("b", State.WARNING, "", ("ball",), 1800, lines)
    (heard,) = families_of(verdict, Spectrum(1.0, db), BEARING)
    assert (heard.hz, sidebands(verdict, db)) == (12, [])
    assert "rate of the cage" in heard.text
