"""The matcher, the features and the averaging, on spectra with known answers."""

from dataclasses import replace

import numpy as np
import pytest

from listenstick.diagnosis.features import gather
from listenstick.diagnosis.matching import WORTH_CLAIMING_DB, match_families
from listenstick.diagnosis.spectra import averaged_spectra, speed_ratio
from listenstick.examination import Speed
from listenstick.machine.bearing import SLIP, Bearing, orders_from_geometry
from listenstick.machine.rows import vane_pass
from listenstick.results import Rival
from spectra import BIN_HZ, family, with_lines

SHAFT_HZ = 24.37
NINE_BALLS = Bearing("6205", 1462, orders_from_geometry(9, 7.94, 39.04))
EIGHT_BALLS = Bearing("6309", 1462, orders_from_geometry(8, 17.46, 72.5))
GATE_DB = 30 * np.log10(1.7)  # what one periodogram's noise passes once in a hundred


def matched(lines, *bearings, shaft_hz=SHAFT_HZ, support=50):
    speeds = [Speed(shaft_hz, support > 0, support / 5, each.orders, support) for each in bearings]
    return match_families(with_lines(lines), bearings, speeds), speeds


def owners(lines, *bearings, **how):
    matches = matched(lines, *bearings, **how)[0].matches
    return {
        (bearings[match.bearing].name, match.row.label): match.rivals
        for match in matches
        if match.mean_db > 2 * WORTH_CLAIMING_DB
    }


def defect(bearing, fault, db=25, slip=0.0, **more):
    return family(bearing.orders.strike_order(fault) * SHAFT_HZ * (1 - slip), db, **more)


@pytest.mark.parametrize("fault", ["inner", "outer", "ball", "cage"])
@pytest.mark.parametrize("slip", [-0.01, 0, 0.012])
def test_a_family_goes_to_its_row_alone(fault, slip):
    assert owners(defect(NINE_BALLS, fault, slip=slip), NINE_BALLS) == {("6205", fault): ()}


def test_an_inner_races_sidebands_name_no_second_part():
    lines = defect(NINE_BALLS, "inner", 35, sidebands_hz=SHAFT_HZ)
    assert owners(lines, NINE_BALLS) == {("6205", "inner"): ()}


def test_the_shafts_even_row_of_harmonics_is_no_defect():
    assert owners(family(SHAFT_HZ, 25, harmonics=30), EIGHT_BALLS) == {}


def test_a_family_beside_a_shaft_harmonic_is_told_by_its_higher_harmonics():
    lines = family(SHAFT_HZ, 15, harmonics=30) | family(3.02 * SHAFT_HZ, 28)
    assert owners(lines, EIGHT_BALLS) == {("6309", "outer"): ()}


def test_a_family_on_a_shaft_harmonic_has_two_owners_until_the_vanes_are_declared():
    lines = family(3 * SHAFT_HZ, 28)
    assert owners(lines, EIGHT_BALLS) == {("6309", "outer"): (Rival("shaft", 3),)}
    assert owners(lines, replace(EIGHT_BALLS, components=(vane_pass(3),))) == {}


def test_declared_vanes_do_not_hide_a_race_beside_them():
    pump = replace(EIGHT_BALLS, components=(vane_pass(3),))
    lines = family(3 * SHAFT_HZ, 28) | defect(EIGHT_BALLS, "outer")
    assert owners(lines, pump) == {("6309", "outer"): ()}


def test_where_another_speed_would_do_as_well_the_shaft_is_a_rival():
    found = owners(defect(NINE_BALLS, "outer"), NINE_BALLS, support=0)
    assert found == {("6205", "outer"): (Rival("shaft", 4),)}


def test_a_family_on_the_mains_has_two_owners():
    found = owners(family(100, 28), NINE_BALLS, shaft_hz=100 / NINE_BALLS.orders.bpfo)
    assert found == {("6205", "outer"): (Rival("mains"),)}


@pytest.mark.parametrize(("supply_hz", "rivals"), [(60, ()), (50, (Rival("mains"),))])
def test_a_declared_supply_leaves_only_that_mains(supply_hz, rivals):
    bearing = replace(NINE_BALLS, supply_hz=supply_hz)
    found = owners(family(100, 28), bearing, shaft_hz=100 / bearing.orders.bpfo)
    assert found == {("6205", "outer"): rivals}


def test_one_bearings_family_is_not_anothers_unless_they_are_alike():
    lines = defect(NINE_BALLS, "inner", sidebands_hz=SHAFT_HZ)
    assert owners(lines, EIGHT_BALLS, NINE_BALLS) == {("6205", "inner"): ()}
    assert owners(lines, NINE_BALLS, replace(NINE_BALLS, name="twin")) == {
        ("6205", "inner"): (Rival("inner", bearing="twin"),),
        ("twin", "inner"): (Rival("inner", bearing="6205"),),
    }


def test_the_features_are_the_heights_and_the_slip_that_were_put_there():
    lines = defect(NINE_BALLS, "inner", 30, slip=0.009, sidebands_hz=SHAFT_HZ)
    first = gather(*matched(lines, NINE_BALLS))[0]
    features = first.features
    assert (first.fault, features["is_inner"], features["is_outer"]) == ("inner", 1, 0)
    for name in ("first_db", "second_db", "higher_db", "flat_db"):
        assert features[name] == pytest.approx(30 - GATE_DB, abs=0.7)
    assert features["sidebands_db"] == pytest.approx(25 - GATE_DB, abs=0.7)
    assert features["slip"] == pytest.approx(0.009 / SLIP["inner"], abs=0.1)
    assert features["resolution"] == pytest.approx(2 * BIN_HZ / SHAFT_HZ)
    assert (features["bands"], features["standing"], features["shaft_db"]) == (1, 1, 0)
    rate_hz = NINE_BALLS.orders.bpfi * SHAFT_HZ
    assert [line.expected_hz for line in first.lines] == pytest.approx(
        rate_hz * np.arange(1, 6), abs=0.01
    )
    assert [line.found_hz / line.harmonic for line in first.lines] == pytest.approx(
        [0.991 * rate_hz] * 5, abs=0.1
    )


def test_every_third_line_of_a_slower_family_is_seen_to_be_so():
    lines = family(NINE_BALLS.orders.bpfo * SHAFT_HZ / 3, 25, harmonics=15)
    outer = next(each for each in gather(*matched(lines, NINE_BALLS)) if each.fault == "outer")
    assert outer.features["parent_db"] == pytest.approx(25 - GATE_DB, abs=1)


def test_averaging_keeps_noise_at_one_and_narrows_it():
    average = averaged_spectra([with_lines(seed=seed) for seed in range(16)])
    assert average.windows == 16
    assert np.mean(np.cbrt(average.whitened)) == pytest.approx(1, abs=0.01)
    # The cube root of an exponential variable deviates by 0.363 of its mean.
    assert np.std(np.cbrt(average.whitened)) == pytest.approx(0.363 / 4, rel=0.05)


def test_averaging_lines_windows_up_at_the_speed_of_the_last():
    windows = [with_lines(family(hz, 25), seed=n) for n, hz in enumerate((86.0, 88.0, 90.0))]
    assert speed_ratio(windows[0], windows[2]) == pytest.approx(86 / 90, abs=5e-4)
    average = averaged_spectra(windows)
    heights_db = 10 * np.log10(
        average.whitened[0, np.rint(np.array([90, 270, 86]) / BIN_HZ).astype(int)]
    )
    assert heights_db[:2] == pytest.approx(26, abs=1.5)
    assert heights_db[2] < 8
    assert average.speeds == pytest.approx((86 / 90, 1), abs=1e-3)


def test_one_loud_window_does_not_speak_for_all():
    windows = [with_lines({90: 30} if n == 3 else {}, seed=n) for n in range(16)]
    assert 10 * np.log10(averaged_spectra(windows).whitened[:, 600].max()) < 9
