"""Whose each family is, and what the classifier is told of it, on spectra with known answers."""

from dataclasses import replace

import numpy as np
import pytest

from analysers import starter
from listenstick.config import BearingConfig
from listenstick.diagnosis.decision import verdict_on
from listenstick.diagnosis.measure.impulsiveness import Impulsiveness
from listenstick.diagnosis.score.findings import evidence_in, examine
from listenstick.machine.bearing import FAULTS, Bearing, orders_from_geometry
from listenstick.machine.estimate import candidates_of
from listenstick.machine.rows import pole_buzz, vane_pass
from listenstick.machine.types import MachineType
from listenstick.results import Cause, Rival
from spectra import BIN_HZ, family, with_lines

SHAFT_HZ = 24.37
NINE_BALLS = Bearing("6205", 1462, orders_from_geometry(9, 7.94, 39.04))
EIGHT_BALLS = Bearing("6309", 1462, orders_from_geometry(8, 17.46, 72.5))
GATE_DB = 10 * np.log10(
    np.log(2) * (1 + 3 * 0.363) ** 3
)  # over the mean of one periodogram's noise


def running(lines, shaft_hz=SHAFT_HZ, seed=0):
    return with_lines(lines, family(shaft_hz, 30, harmonics=12), seed=seed)


def examined(lines, *bearings, **how):
    return examine(running(lines, **how), bearings, starter(), reported=len(bearings))


def owners(lines, *bearings, **how):
    return {
        (each.bearing.name, finding.fault): finding.rivals
        for each in examined(lines, *bearings, **how)
        for finding in each.findings
        if finding.fault
    }


def defect(bearing, fault, db=25, slip=0.0, **more):
    return family(bearing.orders.strike_order(fault) * SHAFT_HZ * (1 - slip), db, **more)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("slip", [-0.01, 0, 0.012])
def test_a_family_goes_to_its_row_alone(fault, slip):
    lines = defect(NINE_BALLS, fault, slip=slip, harmonics=8)
    assert owners(lines, NINE_BALLS) == {("6205", fault): ()}


@pytest.mark.parametrize("seed", range(40))
def test_any_bearings_race_is_named_at_any_speed_and_a_sound_one_is_ok(seed):
    rng = np.random.default_rng(seed)
    orders = orders_from_geometry(int(rng.integers(7, 13)), rng.uniform(15, 25), 100)
    shaft_hz, fault = rng.uniform(20, 30), ("inner", "outer")[seed % 2]
    bearing = Bearing("b", 60 * shaft_hz * rng.uniform(0.97, 1.03), orders)
    rate_hz = orders.strike_order(fault) * shaft_hz * rng.uniform(0.994, 1.006)
    lines = family(rate_hz, 28, sidebands_hz=shaft_hz if fault == "inner" else None)
    sound, faulty = (
        verdict_on(*examined(each, bearing, shaft_hz=shaft_hz, seed=seed)) for each in ({}, lines)
    )
    assert (sound.state, sound.rpm) == ("ok", pytest.approx(60 * shaft_hz, rel=1e-3))
    assert faulty.state.flagged
    on_a_harmonic = abs(rate_hz / shaft_hz - round(rate_hz / shaft_hz)) < 0.01
    assert faulty.faults == (fault,) or (on_a_harmonic and not faulty.faults)


def test_an_inner_races_sidebands_name_no_second_part():
    lines = defect(NINE_BALLS, "inner", 35, sidebands_hz=SHAFT_HZ)
    assert owners(lines, NINE_BALLS) == {("6205", "inner"): ()}


def test_two_flaws_are_both_named():
    lines = defect(NINE_BALLS, "inner", sidebands_hz=SHAFT_HZ) | defect(NINE_BALLS, "outer")
    assert owners(lines, NINE_BALLS) == {("6205", "inner"): (), ("6205", "outer"): ()}


def test_the_shafts_even_row_of_harmonics_is_no_defect():
    assert owners(family(SHAFT_HZ, 25, harmonics=30), EIGHT_BALLS) == {}


def test_a_family_beside_a_shaft_harmonic_is_told_by_its_higher_harmonics():
    lines = family(SHAFT_HZ, 15, harmonics=30) | family(3.02 * SHAFT_HZ, 28)
    assert owners(lines, EIGHT_BALLS) == {("6309", "outer"): ()}


def test_a_family_on_a_shaft_harmonic_has_two_owners_until_the_vanes_are_declared():
    lines = family(3 * SHAFT_HZ, 28)
    bearing = replace(EIGHT_BALLS, orders=orders_from_geometry(8, 25, 100))
    (found,) = examined(lines, bearing)
    verdict = verdict_on(found)
    assert verdict.state == "warning"
    assert Rival("shaft", 3) in found.findings[0].rivals
    assert "outer race" in verdict.reason
    pump = verdict_on(*examined(lines, replace(bearing, components=(vane_pass(3),))))
    assert (pump.state, pump.unchecked) == ("ok", ("outer",))
    assert "outer race was not checked" in pump.reason


def test_declared_vanes_do_not_hide_a_race_beside_them():
    pump = replace(EIGHT_BALLS, components=(vane_pass(3),))
    lines = family(3 * SHAFT_HZ, 28) | defect(EIGHT_BALLS, "outer")
    assert owners(lines, pump) == {("6309", "outer"): ()}


@pytest.mark.parametrize(
    ("supply_hz", "state"), [(None, "unknown"), (50, "unknown"), (60, "damage")]
)
def test_a_family_on_the_mains_is_neither_cleared_nor_condemned(supply_hz, state):
    shaft_hz = 100 / NINE_BALLS.orders.bpfo
    bearing = replace(NINE_BALLS, rpm=60 * shaft_hz, supply_hz=supply_hz)
    verdict = verdict_on(*examined(family(100, 28), bearing, shaft_hz=shaft_hz))
    assert verdict.state in ({state} if supply_hz == 60 else {state, "warning"})
    assert ("mains" in verdict.reason) == (supply_hz != 60)


@pytest.mark.parametrize("kind", ["rotating", "screen"])
@pytest.mark.parametrize("fault", ["inner", "outer"])
@pytest.mark.parametrize("db", [14, 16, 22])
def test_a_neighbours_grave_fault_does_not_clear_a_lesser_one(kind, fault, db):
    thirteen = Bearing("b", 1462, orders_from_geometry(13, 8, 50))  # its outer is the other's inner
    grave, lesser = (replace(b, machine_type=MachineType(kind)) for b in (NINE_BALLS, thirteen))
    lines = defect(lesser, fault, db, sidebands_hz=SHAFT_HZ if fault == "inner" else None)
    assert verdict_on(examined(lines, grave, lesser)[1]).state.flagged
    first, second = map(verdict_on, examined(lines | defect(grave, "outer", 35), grave, lesser))
    assert (first.faults[0], second.state == "ok") == ("outer", False)
    assert verdict_on(examined(defect(grave, "outer", 35), grave, lesser)[1]).state == "ok"


def test_a_neighbours_fault_does_not_account_for_a_family_that_nothing_owns():
    lines = defect(NINE_BALLS, "outer") | family(8.3 * SHAFT_HZ, 28)
    _, other = examined(lines, NINE_BALLS, Bearing("b", 1462))
    assert verdict_on(other).cause is Cause.UNDER_ANOTHERS_FAULT


@pytest.mark.parametrize("db", [24, 30])
def test_in_a_rattle_a_strong_race_of_any_make_beside_the_mains_is_not_ok(db):
    told = BearingConfig(rpm=900, designation="22320", machine_type="screen").resolve()
    for race in (each for each in candidates_of(told) if each.fault == "outer"):
        shaft_hz = 100.5 / race.order
        lines, bearing = family(100.5, db, sidebands_hz=shaft_hz), replace(told, rpm=60 * shaft_hz)
        assert verdict_on(*examined(lines, bearing, shaft_hz=shaft_hz)).state != "ok"


@pytest.mark.parametrize("order", [4.0, 4.05, 4.07, 6.1, 8.15])
def test_with_the_speed_alone_no_guess_at_vanes_or_a_motor_clears_a_strong_family(order):
    lines, blind = family(order * SHAFT_HZ, 28), Bearing("b", 1462)
    assert verdict_on(*examined(lines, blind)).state != "ok"
    component = vane_pass(4) if order == 4 else pole_buzz(round(order))
    assert verdict_on(*examined(lines, replace(blind, components=(component,)))).state == "ok"


def test_with_the_speed_alone_two_harmonics_of_a_fast_race_are_a_doubt():
    lines = {6.87 * SHAFT_HZ: 24, 2 * 6.87 * SHAFT_HZ: 15}
    verdict = verdict_on(*examined(lines, Bearing("b", 1462)))
    assert (verdict.cause, "6.87 times a turn" in verdict.reason) == (Cause.UNDECLARED_FAMILY, True)
    known, blind = map(verdict_on, examined(lines, NINE_BALLS, Bearing("b", 1462)))
    assert (known.state, blind.state) == ("ok", "unknown")


def test_an_inner_race_that_has_slipped_on_to_a_whole_order_is_not_cleared():
    rollers = Bearing("b", 1462, orders_from_geometry(19, 13, 100))  # at order 10.73
    lines = family(11 * SHAFT_HZ, 30, harmonics=3, sidebands_hz=SHAFT_HZ)
    assert verdict_on(*examined(lines, rollers)).state != "ok"


@pytest.mark.parametrize("fault", ["outer", "inner", "ball"])
def test_a_smooth_swell_at_a_parts_rate_is_a_doubt_and_sharp_impacts_there_a_fault(fault):
    rate_hz = NINE_BALLS.orders.strike_order(fault) * SHAFT_HZ
    smooth = running({rate_hz: 32, 2 * rate_hz: 22})
    sharp = replace(smooth, impulsiveness=Impulsiveness(3, 3, 3))
    swell, struck = (
        verdict_on(*examine(each, [NINE_BALLS], starter(), reported=1)) for each in (smooth, sharp)
    )
    assert (swell.cause, struck.faults) == (Cause.UNDECLARED_FAMILY, (fault,))
    # Noise takes a fault's sharpness and its higher harmonics, but lowers its first line too.
    drowned = {rate_hz: 23, 2 * rate_hz: 16, 3 * rate_hz: 8}
    assert verdict_on(*examined(drowned, NINE_BALLS)).faults == (fault,)


def on_a_screen(lines, tones):
    spectra = with_lines(lines, family(SHAFT_HZ, 30, harmonics=12) | tones)
    spectra = replace(spectra, impulsiveness=Impulsiveness(lulls_spread_db=1.0))
    told = replace(NINE_BALLS, machine_type=MachineType.SCREEN)
    return verdict_on(*examine(spectra, [told], starter(), reported=1))


def test_a_faint_family_at_the_cages_rate_counts_on_a_screen():
    assert on_a_screen(defect(NINE_BALLS, "cage", 15, harmonics=1), {}).state != "ok"


@pytest.mark.parametrize("ahead", [-0.012, 0.007, 0.015])
def test_a_screens_second_shaft_is_no_cage_and_hides_no_race(ahead):
    tones = family(SHAFT_HZ * (1 + ahead), 28, harmonics=12)
    assert on_a_screen({}, tones).state == "ok"
    assert on_a_screen(defect(NINE_BALLS, "inner", 20), tones).faults == ("inner",)


@pytest.mark.parametrize("off", [-0.03, 0.01])
def test_a_tall_line_near_a_race_is_a_doubt_beside_a_neighbours_fault_too(off):
    other = Bearing("b", 1462, orders_from_geometry(10, 9, 50))
    own = defect(other, "outer", 27, slip=off, harmonics=2)
    for lines in (own, own | defect(NINE_BALLS, "outer", 35)):
        assert verdict_on(examined(lines, NINE_BALLS, other)[1]).state == "unknown"


def test_one_bearings_family_is_not_anothers_unless_they_are_alike():
    lines = defect(NINE_BALLS, "inner", sidebands_hz=SHAFT_HZ)
    assert owners(lines, EIGHT_BALLS, NINE_BALLS) == {("6205", "inner"): ()}
    assert owners(lines, NINE_BALLS, replace(NINE_BALLS, name="twin")) == {
        ("6205", "inner"): (Rival("inner", bearing="twin"),),
        ("twin", "inner"): (Rival("inner", bearing="6205"),),
    }


@pytest.mark.parametrize("order", [2.13, 8.3, 11.6])
@pytest.mark.parametrize("orders", [None, NINE_BALLS.orders])
def test_a_strong_family_that_nothing_owns_is_flagged(order, orders):
    lines = family(order * SHAFT_HZ, 28)
    verdict = verdict_on(*examined(lines, replace(NINE_BALLS, orders=orders)))
    assert (verdict.state, verdict.faults) == ("warning", ())
    assert verdict.impacts_hz == pytest.approx(order * SHAFT_HZ, abs=0.05)


@pytest.mark.parametrize("other", [{"rpm": 1475}, {"rpm": 1000, "top_rpm": 2000}])
def test_bearings_said_to_turn_alike_share_the_shafts_lines(other):
    both = examined({}, NINE_BALLS, replace(EIGHT_BALLS, **other))
    assert [verdict_on(each).state for each in both] == ["ok", "ok"]
    assert [each.rpm for each in both] == pytest.approx([60 * SHAFT_HZ] * 2, rel=0.002)


def test_one_shafts_lines_do_not_show_that_a_slower_one_runs():
    _, slower = examined({}, NINE_BALLS, replace(EIGHT_BALLS, rpm=1380))
    assert (slower.rpm, verdict_on(slower).state) == (None, "unknown")


@pytest.mark.parametrize(("hz", "state"), [(SHAFT_HZ, "unknown"), (87.3, "warning")])
def test_with_no_speed_a_smooth_family_may_be_the_shafts(hz, state):
    (only,) = examine(with_lines(family(hz, 25)), [Bearing()], starter(), reported=1)
    assert verdict_on(only).state == state


def test_with_the_speed_alone_no_part_is_cleared():
    verdict = verdict_on(*examined({}, Bearing(rpm=1462)))
    assert (verdict.state, set(verdict.unchecked)) == ("ok", set(FAULTS))
    assert "not checked" in verdict.reason
    assert verdict_on(*examined({}, NINE_BALLS)).unchecked == ()


def test_a_faint_defects_lines_alone_do_not_show_that_the_machine_runs():
    spectra = with_lines(defect(NINE_BALLS, "inner", 14, harmonics=3, sidebands_hz=SHAFT_HZ))
    assert verdict_on(*examine(spectra, [NINE_BALLS], starter(), reported=1)).state != "ok"


def test_the_runner_up_trails_further_as_the_evidence_grows():
    bare, modulated = (
        examined(defect(NINE_BALLS, "inner", sidebands_hz=hz), NINE_BALLS)[0].runner_up
        for hz in (None, SHAFT_HZ)
    )
    assert bare.owner == Rival("unidentified")
    assert 0 < bare.log_odds < modulated.log_odds - 5
    assert bare.rpm == pytest.approx(60 * SHAFT_HZ, abs=1)


def test_the_features_are_the_heights_and_the_slip_that_were_put_there():
    lines = defect(NINE_BALLS, "inner", 30, slip=0.009, sidebands_hz=SHAFT_HZ)
    first = evidence_in(running(lines), [NINE_BALLS])[1][0]
    features = first.features
    assert (first.fault, features["is_inner"], features["is_outer"]) == ("inner", 1, 0)
    for name in ("first_db", "second_db", "higher_db", "flat_db"):
        assert features[name] == pytest.approx(30 - GATE_DB, abs=1)
    assert features["sidebands_db"] == pytest.approx(25 - GATE_DB, abs=1)
    (inner,) = (each for each in candidates_of(NINE_BALLS) if each.fault == "inner")
    assert features["slip"] == pytest.approx(0.009 / inner.deviation, abs=0.1)
    assert features["resolution"] == pytest.approx(2 * BIN_HZ / SHAFT_HZ, rel=1e-3)
    assert (features["bands"], features["standing"], features["shaft_db"]) == (1, 1, 0)
    rate_hz = NINE_BALLS.orders.bpfi * SHAFT_HZ
    assert [line.expected_hz for line in first.lines] == pytest.approx(
        rate_hz * np.arange(1, 6), rel=2e-4
    )
    assert [line.found_hz / line.harmonic for line in first.lines] == pytest.approx(
        [0.991 * rate_hz] * 5, abs=0.1
    )


@pytest.mark.parametrize("every", [2, 3, 5])
def test_some_lines_of_a_slower_family_are_no_certain_fault(every):
    lines = family(NINE_BALLS.orders.bpfo * SHAFT_HZ / every, 25, harmonics=5 * every)
    assert verdict_on(*examined(lines, NINE_BALLS)).state == "warning"


@pytest.mark.parametrize("slip", [0.025, 0.027])
def test_a_compressors_skidding_race_is_not_passed_as_a_motors_buzz(slip):
    orders = orders_from_geometry(19, 14.5, 112, 8.5)  # it then lies where eight poles would buzz
    compressor = Bearing("b", 1462, orders, machine_type=MachineType.RECIPROCATING)
    lines = defect(compressor, "outer", 28, slip=slip, harmonics=4)
    assert verdict_on(*examined(lines, compressor)).state != "ok"


def test_an_outer_race_within_reach_of_a_declared_motors_buzz_is_not_cleared():
    orders = orders_from_geometry(10, 17.2, 100)  # 4.14 a turn
    motor = Bearing("b", 1462, orders, components=(pole_buzz(4),))
    verdict = verdict_on(*examined(defect(motor, "outer"), motor))
    assert (verdict.state, verdict.cause) == ("unknown", "under_mains")


@pytest.mark.parametrize("geometry", [(10, 6, 30), (8, 6.75, 28.5)], ids=["exactly", "by slip"])
def test_an_inner_race_on_a_whole_order_is_not_cleared(geometry):
    bearing = Bearing("b", 1462, orders_from_geometry(*geometry))
    lines = family(round(bearing.orders.bpfi) * SHAFT_HZ, 30, sidebands_hz=SHAFT_HZ)
    lines |= {hz: 16 for hz in lines if abs(hz / SHAFT_HZ - round(bearing.orders.bpfi)) > 1.5}
    lines |= family(round(bearing.orders.bpfi) * SHAFT_HZ, 30) | {SHAFT_HZ: 27}
    verdict = verdict_on(*examined(lines, bearing))
    assert verdict.state == "warning"
    assert "inner race" in verdict.reason


@pytest.mark.parametrize("rpms", [(1462, None), (600, 3000), (900, 6000)])
def test_a_long_regular_family_is_no_faster_shaft(rpms):
    bearing = replace(NINE_BALLS, rpm=rpms[0], top_rpm=rpms[1])
    spectra = with_lines(defect(bearing, "outer", 28, harmonics=9), family(SHAFT_HZ, 40, 2))
    verdict = verdict_on(*examine(spectra, [bearing], starter(), reported=1))
    assert (verdict.faults, verdict.rpm) == (("outer",), pytest.approx(60 * SHAFT_HZ, rel=1e-3))


@pytest.mark.parametrize("fault", ["inner", "ball"])
def test_a_strong_family_needs_no_sidebands_to_be_named(fault):
    assert owners(defect(NINE_BALLS, fault, 30), NINE_BALLS) == {("6205", fault): ()}


@pytest.mark.parametrize(("hz", "rpm"), [(50, 3000), (50.02, 2980), (60, 3600)])
@pytest.mark.parametrize("harmonics", [1, 3])
def test_hum_alone_does_not_show_that_a_two_pole_motor_runs(hz, rpm, harmonics):
    spectra = with_lines(tones=family(hz, 38, harmonics))
    (found,) = examine(spectra, [replace(NINE_BALLS, rpm=rpm)], starter(), reported=1)
    assert verdict_on(found).cause == "not_heard_running"


@pytest.mark.parametrize("off", [-0.002, 0.002])
def test_the_buzz_of_a_grid_that_has_strayed_is_known_by_its_hum(off):
    shaft_hz = 101 / NINE_BALLS.orders.bpfo
    told = replace(NINE_BALLS, rpm=60 * shaft_hz)
    buzz, shaft = family(100 * (1 + off), 28), family(shaft_hz, 30, harmonics=12)
    humming, silent = (
        verdict_on(*examine(with_lines(buzz, tones), [told], starter(), reported=1))
        for tones in (shaft | family(100 * (1 + off), 25, harmonics=3), shaft)
    )
    assert (humming.cause, silent.faults) == (Cause.UNDER_MAINS, ("outer",))


@pytest.mark.parametrize(("race_db", "state"), [(14, "ok"), (28, "unknown")])
def test_a_race_on_a_cranks_harmonic_shows_in_the_band_where_it_rings(race_db, state):
    told = Bearing(
        "b", 1462, orders_from_geometry(15, 1, 5), machine_type=MachineType.RECIPROCATING
    )
    knocks = running(family(SHAFT_HZ, 32, harmonics=30))
    ringing = running(family(SHAFT_HZ, 14, harmonics=30) | family(6 * SHAFT_HZ, race_db))
    spectra = replace(knocks, roots=np.vstack([knocks.roots[:4], ringing.roots[4:]]))
    assert verdict_on(*examine(spectra, [told], starter(), reported=1)).state == state
