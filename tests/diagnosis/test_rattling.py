"""Screens, crushers, mills and compressors: their work raises nothing, and hides no plain fault."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

import listenstick
from listenstick.config import BearingConfig, parse_config
from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.model import load_model
from listenstick.diagnosis.score.findings import evidence_in
from listenstick.diagnosis.score.rows import rows_of
from listenstick.dsp.envelope import in_the_lulls
from listenstick.errors import InputError
from listenstick.machine.bearing import orders_from_geometry
from listenstick.machine.catalogue import look_up
from listenstick.machine.types import MachineType
from listenstick.results import Cause
from listenstick.sources.manifest import read_manifest, write_manifest
from listenstick.sources.simulator import Scene, render
from listenstick_lab.datasets import quarry, trials
from listenstick_lab.datasets.recordings import row_bearing
from listenstick_lab.experiments import scoring
from listenstick_lab.route.spreadsheet import make_plant

RATE_HZ = 16000
ORDERS = look_up("22320").orders
RPMS = {"screen": 900, "crusher": 300, "mill": 330, "reciprocating": 740}


def scene(machine_type, faults=None, **traits):
    traits = {"work_db": 20, "sounds": {"shaft": 5}, "build": 3} | traits
    kind = MachineType(machine_type)
    return Scene(RPMS[kind], ORDERS, faults or {}, machine_type=kind, **traits)


def sound(machine_type, faults=None, seconds=16, seed=0, **traits):
    return render(scene(machine_type, faults, **traits), seconds=seconds, seed=seed)


def diagnosed(x, kind, **flags):
    flags = {"rpm": RPMS[kind], "bearing": 22320, "machine_type": kind} | flags
    return listenstick.diagnose(x, RATE_HZ, **flags)


@pytest.mark.parametrize("kind", RPMS)
def test_work_raises_nothing_and_a_race_under_it_is_named(kind):
    # A mill does not swell once a turn, so its shaft is not heard through its charge.
    assert diagnosed(sound(kind), kind, rpm_measured=kind == "mill").state == "ok"
    for race in ("inner", "outer"):
        assert diagnosed(sound(kind, {race: 10}), kind).faults == (race,)


@pytest.mark.parametrize("kind", ["screen", "crusher", "reciprocating"])
def test_with_no_type_the_advice_names_the_setting(kind, tmp_path):
    x = sound(kind, feed_per_s=100)
    verdict = diagnosed(x, kind, machine_type=None)
    assert (verdict.state == "ok", "--machine-type" in verdict.advice) == (False, True)
    if verdict.state.flagged:
        with pytest.raises(InputError, match="--machine-type"):
            listenstick.learn(x, RATE_HZ, rpm=RPMS[kind], bearing=22320, output=tmp_path / "b.json")


def test_an_exciters_outer_race_has_the_sidebands_and_its_cage_lags():
    def races(kind):
        told = BearingConfig(rpm=900, geometry=(14, 30, 160), machine_type=kind).resolve()
        return {row.label: row for row in rows_of((told,)) if row.defect}

    usual, exciter = races("rotating"), races("screen")
    assert usual["inner"].sidebands > usual["outer"].sidebands
    assert exciter["inner"].sidebands < exciter["outer"].sidebands
    assert exciter["outer"].order < usual["outer"].order
    assert exciter["outer"].order + exciter["inner"].order == pytest.approx(14)


@pytest.mark.parametrize("race", ["inner", "outer"])
def test_great_slip_an_enormous_first_order_and_a_second_shaft_hide_no_race(race):
    shafts = {"shaft": 5, "second_shaft": 3}
    x = sound("screen", {race: 10}, slip=0.035, exciter_db=45, sounds=shafts)
    told = {"bearing": None, "orders": [*vars(ORDERS).values()]}
    assert diagnosed(x, "screen", **told).faults == (race,)


def test_a_hard_knock_is_no_swell_of_the_feed():
    x = sound("screen", work_db=5, sounds={"shaft": 5, "looseness": 15}, build=0)
    assert diagnosed(x, "screen").conditions == ("looseness",)


def test_irregular_impacts_are_no_work_of_a_compressor():
    x = sound("mill", feed_per_s=100, seconds=10)
    assert diagnosed(x, "mill", machine_type="reciprocating").state != "ok"


def test_a_compressor_with_no_speed_is_neither_diagnosed_nor_learned(tmp_path):
    x, path = sound("reciprocating", {"outer": 26}), tmp_path / "b.json"
    with pytest.raises(listenstick.InputError, match="needs its speed"):
        diagnosed(x, "reciprocating", rpm=None, bearing=None)
    with pytest.raises(listenstick.InputError, match="needs its speed"):
        listenstick.learn(x, RATE_HZ, machine_type="reciprocating", output=path)
    assert not path.exists()


def test_the_mains_between_the_stones_is_no_race():
    """Heard only in the lulls, any buzz has sidebands."""
    for build in range(4):
        machine = scene("screen", sounds={"shaft": 5, "mains": 3}, build=build, feed_per_s=40)
        x = render(replace(machine, rpm=865), seconds=12)  # its inner race is at 120 Hz
        assert not diagnosed(x, "screen", rpm=865).state.flagged


def test_a_race_of_a_rare_make_on_the_mains_lines_is_not_ok():
    faults = ["healthy"] * 60 + ["outer", "inner"] * 2
    trial = trials.rattling(MachineType.SCREEN, faults, under_db=12, seed=41, feed_per_s=40)[-1]
    assert scoring.ours(None, "nothing", trial).cause is Cause.UNDER_MAINS


def test_a_race_among_as_tall_harmonics_of_the_shaft_is_not_ok():
    faults = ["healthy"] * 60 + ["outer", "inner"] * 19
    screens = trials.rattling(MachineType.SCREEN, faults, under_db=12, seed=1501, feed_per_s=1500)
    verdict = scoring.ours(None, "nothing", screens[96])  # its outer race is at order 5.99
    assert verdict.cause is Cause.FAINT_FAMILY


def test_a_feeds_slow_surge_is_no_rubbing_ball():
    mills = trials.rattling(MachineType.MILL, ["healthy"] * 27, under_db=12, seed=1)
    assert not any(scoring.ours(None, "nothing", mills[n]).state.flagged for n in (1, 7, 26))


def test_no_chance_defect_is_kept_beside_one_that_pays():
    """It would bar its part from the family that the other has."""
    for trial in trials.rattling(MachineType.SCREEN, ["outer", "inner"] * 20, under_db=12, seed=5):
        bearing = row_bearing(trial.row)
        spectra = measure(trial.sound()[0][None, : 6 * RATE_HZ], RATE_HZ, Setup([bearing])).spectra
        (shaft,), _ = evidence_in(spectra, [bearing])
        log_odds = [each.log_odds for each in shaft.faulty.families if each.row.defect]
        assert len(log_odds) == 1 or min(log_odds) > 0


def test_a_race_on_a_cranks_harmonic_is_said_to_be_unchecked():
    verdict = diagnosed(sound("reciprocating"), "reciprocating", bearing=None, geometry=(8, 24, 98))
    assert (verdict.state, set(verdict.unchecked)) == ("ok", {"inner", "outer"})


def test_a_screens_velocity_has_no_zone():
    x = 300 * sound("screen", exciter_db=20)
    assert diagnosed(x, "screen", signal_unit="g", machine_type=None).iso_zone == "D"
    verdict = diagnosed(x, "screen", signal_unit="g")
    assert (verdict.state, verdict.iso_zone, verdict.velocity_mm_s > 100) == ("ok", None, True)


def test_quick_changes_are_weighted_by_one_over_the_power():
    at = np.arange(8000) / 8000
    slow, quick = np.cos(2 * np.pi * 2 * at), 0.01 * np.cos(2 * np.pi * 1000 * at)
    weights = np.exp(-slow) / np.exp(-slow).mean()
    found = in_the_lulls(np.array([slow + quick], "f4"), cycles=200)
    np.testing.assert_allclose(found[0], slow + quick * weights, atol=5e-4)


@pytest.mark.parametrize("kind", ["screen", "reciprocating"])
def test_one_take_teaches_both_regimes_and_excuses_no_race(kind, tmp_path):
    def take(faults=None, *, seed, **traits):
        return sound(kind, faults, 27, seed, gain=0.001, **traits)

    empty, fed = take(seed=1, work_db=None), take(seed=2)
    told = {"rpm": RPMS[kind], "bearing": 22320, "machine_type": kind}
    lesson = listenstick.learn(np.r_[empty, fed], RATE_HZ, output=tmp_path / "b.json", **told)
    assert len(lesson.conditions) == 2
    heard = [take(seed=3, work_db=None), take(seed=4), take({"outer": 10}, seed=5)]
    verdicts = [diagnosed(x, kind, baseline=tmp_path / "b.json") for x in heard]
    assert [v.faults or v.state for v in verdicts] == ["ok", "ok", ("outer",)]


@pytest.mark.parametrize(("deck_deg", "under_db"), [(100, 22), (0, 10)])
def test_an_array_hears_past_the_deck_and_never_points_at_it_falsely(deck_deg, under_db):
    machine = scene("screen", {"outer": 28 - under_db}, work_db=28, feed_per_s=1500)
    x = quarry.beside_array(machine, deck_deg=deck_deg, seconds=11)
    verdict = diagnosed(x, "screen", array="respeaker", direction=5)
    assert verdict.faults == ("outer",)
    assert not (verdict.direction and 25 < verdict.direction.azimuth_deg < 335)
    assert bool(diagnosed(x[0], "screen").faults) == (deck_deg == 0)


def test_a_screen_of_unknown_speed_may_be_fed_otherwise_than_it_was_taught(tmp_path):
    taught, fed = (sound("screen", None, 9, gain=0.001, work_db=db) for db in (20, 28))
    listenstick.learn(taught, RATE_HZ, machine_type="screen", output=(path := tmp_path / "b.json"))
    verdict = listenstick.diagnose(fed, RATE_HZ, machine_type="screen", baseline=path)
    assert not verdict.state.flagged
    assert Cause.UNLEARNED_LOAD not in verdict.causes


def test_a_screen_whose_feed_buried_its_tones_is_known_empty_but_not_from_a_snapshot(tmp_path):
    told, path = {"rpm": 1500, "bearing": 6205, "machine_type": "screen"}, tmp_path / "b.json"
    fed = replace(scene("screen", work_db=32, gain=0.001, build=1), rpm=1490)
    fed = replace(fed, orders=look_up("6205").orders)
    listenstick.learn(render(fed, seconds=9), RATE_HZ, output=path, **told)
    empty = render(replace(fed, work_db=None), seconds=6, seed=1)
    whole, snapshot = (
        listenstick.diagnose(x, RATE_HZ, baseline=path, **told) for x in (empty, empty[:14400])
    )
    assert (whole.state, snapshot.state, snapshot.cause) == ("ok", "unknown", "too_faint")


def test_a_compressors_louder_snapshot_is_judged_by_its_levels(tmp_path):
    x, path = sound("reciprocating", None, 9, work_db=None), tmp_path / "b.json"
    told = {"rpm": 740, "bearing": 22320, "machine_type": "reciprocating"}
    listenstick.learn(x, RATE_HZ, output=path, **told)
    snapshots = (gain * x[:8000] for gain in (1, 3))
    assert [diagnosed(x, "reciprocating", baseline=path).state for x in snapshots] == [
        "ok",
        "warning",
    ]


def test_the_type_is_read_as_typed_wherever_it_can_be_given(tmp_path):
    config = parse_config('machine_type = " Screen"\n[[bearing]]\nrpm = 900', tmp_path)
    assert config.bearings[0].resolve().machine_type is MachineType.SCREEN

    soundfile.write(tmp_path / "a.wav", np.ones(9), RATE_HZ)
    (manifest := tmp_path / "m.csv").write_text("File,Label,Machine-type\na.wav,healthy,MILL\n")
    write_manifest(manifest, read_manifest(manifest))
    assert read_manifest(manifest)[0].machine_type is MachineType.MILL

    rows = ["machine,point,rpm,bearing,Machine Type", "S1,a,900,22320,screen", ",b,,22320,"]
    (sheet := tmp_path / "p.csv").write_text("\n".join([*rows, "F,a,1480,6205,", "G,a,9,6205,jaw"]))
    reading = make_plant(sheet, tmp_path / "plant")
    (note,) = (each for each in reading.notes if "jaw" in each)
    assert (reading.problems, "machine.toml" in note) == ([], True)
    assert "line 5: the machine type 'jaw' is unknown; give rotating, screen" in note
    for name, wanted in (("S1", ["screen", "screen"]), ("F", ["rotating"]), ("G", ["rotating"])):
        config = parse_config((tmp_path / "plant" / name / "machine.toml").read_text(), tmp_path)
        assert [each.resolve().machine_type for each in config.bearings] == wanted


def test_the_flag_holds_for_all_of_a_configs_bearings(tmp_path):
    bearings = (f'[[bearing]]\nname = "{n}"\nrpm = 900\ndesignation = 22320\n' for n in "ab")
    (config := tmp_path / "c.toml").write_text("".join(bearings))
    x = sound("screen", seconds=8)
    verdicts = listenstick.diagnose_bearings(x, RATE_HZ, config=config, machine_type="screen")
    assert [verdict.state for verdict in verdicts] == ["ok", "ok"]
    with pytest.raises(InputError, match="'sieve' is unknown"):
        listenstick.diagnose(x, RATE_HZ, machine_type="sieve")


@pytest.mark.parametrize("kind", ["screen", "crusher"])
def test_only_work_that_fills_the_lulls_lowers_the_bar(kind):
    """A sound bearing's ticks make an empty machine rough, yet nothing then buries them."""

    def heard(x):
        told = BearingConfig(rpm=RPMS[kind], designation="22320", machine_type=kind).resolve()
        spectra = measure(x[None], RATE_HZ, Setup([told], load_model().metadata.settings)).spectra
        lowered = {each.features["rattle"] for each in evidence_in(spectra, [told])[1]}
        return spectra.impulsiveness.rough, lowered

    assert heard(sound(kind, {"outer": -8}, seconds=8, work_db=None)) == (True, {False})
    assert heard(sound(kind, {"outer": 10}, seconds=8)) == (True, {True})


@pytest.mark.parametrize("kind", ["screen", "crusher", "reciprocating"])
def test_a_loud_race_exactly_on_a_harmonic_is_not_the_work(kind):
    on_the_sixth = orders_from_geometry(15, 1, 5)
    for build in range(3):
        made = replace(scene(kind, {"outer": 26}, slip=0, build=build), orders=on_the_sixth)
        assert diagnosed(render(made, seconds=16), kind).state != "ok"


def test_a_guessed_buzz_does_not_keep_a_family_that_a_race_explains_better():
    # Its outer race strikes 6.06 times a turn, as the iron of a motor with six poles would buzz.
    faults = ["healthy"] * 118 + ["outer"]
    trial = trials.rattling(MachineType.SCREEN, faults, under_db=12, seed=1501, feed_per_s=1500)[-1]
    assert scoring.ours(None, "nothing", trial).faults == ("outer",)
