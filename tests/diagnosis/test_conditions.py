"""The machine's own conditions, on simulated machines and on a real rotor."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import listenstick
from listenstick.cli import app
from listenstick.machine.catalogue import look_up
from listenstick.monitor.history import open_history
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.train import Part

SOUND = Scene(1470, look_up("6205").orders, sounds={"shaft": 0, "knocks": -14}, gain=0.01, build=1)
TOLD = {"rpm": 1480, "bearing": "6205"}
MATE, LAP = 23 / 71, np.pi * 125 / 1400
GEARS = "[[gear]]\nteeth = [23, 71]", Part("hum", 8, 23, (1, MATE)), Part("hum", -5, MATE)
BELT = (
    "[[belt]]\npulleys_mm = [125, 200]\nlength_mm = 1430",
    Part("belt", -5, LAP),
    Part("hum", -5, 0.618),
)
MOTOR = "[motor]\npoles = 6", Part("magnetic", 6, 3.07)


def heard(*parts, rate_hz=16000, seconds=6, seed=1, **traits):
    scene = replace(SOUND, parts=parts, **traits)
    return render(scene, seconds=seconds, rate_hz=rate_hz, seed=seed)


@pytest.fixture
def declared(tmp_path):
    def diagnose(drive, *parts, **traits):
        (config := tmp_path / "c.toml").write_text(drive[0])
        x = heard(*drive[1:], *parts, **traits)
        return listenstick.diagnose(x, 16000, config=config, **TOLD)

    return diagnose


@pytest.mark.parametrize("drive", [GEARS, BELT, MOTOR])
def test_a_components_own_sound_raises_nothing_and_hides_no_fault(declared, drive):
    assert declared(drive).state == "ok"
    faulty = declared(drive, faults={"outer": 3})
    assert (faulty.faults, faulty.conditions) == (("outer",), ())


@pytest.mark.parametrize(
    ("drive", "part", "name"),
    [
        (GEARS, Part("tooth", 5), "gear_tooth"),
        (GEARS, Part("tooth", 5, MATE), "gear_tooth"),
        (BELT, Part("slap", 5, LAP), "belt_slap"),
        (BELT, Part("tooth", 5), "looseness"),
    ],
)
def test_knocks_are_named_by_what_they_keep_time_with(declared, drive, part, name):
    verdict = declared(drive, part)
    assert (verdict.state, verdict.faults, verdict.conditions) == ("warning", (), (name,))
    assert verdict.impacts_hz == pytest.approx(part.order * 24.5, rel=0.005)
    (report,) = verdict.condition_details
    assert report.likely
    assert report.evidence in verdict.reason
    assert report.advice in verdict.advice


def test_a_shaft_that_is_not_heard_takes_its_speed_from_its_gears_mate(declared):
    verdict = declared(GEARS, Part("tooth", 5, MATE), Part("tone", 0, MATE), sounds={})
    assert (verdict.rpm, verdict.conditions) == (pytest.approx(1470, abs=3), ("gear_tooth",))


def test_the_flag_declares_a_gear():
    x = heard(*GEARS[1:], Part("tooth", 5))
    assert listenstick.diagnose(x, 16000, teeth=23, **TOLD).conditions == ("gear_tooth",)


def test_a_slapping_belt_and_a_race_are_both_named(declared):
    verdict = declared(BELT, Part("slap", 3, LAP), faults={"outer": 5})
    assert (verdict.faults, verdict.conditions) == (("outer",), ("belt_slap",))


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    path = tmp_path_factory.mktemp("baseline") / "b.json"
    listenstick.learn(heard(rate_hz=48000, seed=0), 48000, output=path, **TOLD)
    return path


@pytest.mark.parametrize(
    ("parts", "names"),
    [
        ([], ()),
        ([Part("tone", 15)], ("imbalance",)),
        ([Part("tone", 15, 2)], ("misalignment",)),
        ([Part("tone", 15, order) for order in (1, 2, 3, 4)], ("looseness",)),
        ([Part("friction", 15)], ("friction",)),
    ],
)
def test_what_has_grown_names_the_condition(baseline, parts, names):
    x = heard(*parts, rate_hz=48000, seconds=3)
    verdict = listenstick.diagnose(x, 48000, baseline=baseline, **TOLD)
    assert (verdict.conditions, verdict.state.flagged) == (names, bool(names))


def test_gain_alone_is_no_condition_and_impacts_are_no_friction(baseline):
    louder = 5 * heard(rate_hz=48000, seconds=3)
    assert listenstick.diagnose(louder, 48000, baseline=baseline, **TOLD).conditions == ()
    struck = heard(Part("friction", 15), rate_hz=48000, seconds=3, faults={"outer": 12})
    verdict = listenstick.diagnose(struck, 48000, baseline=baseline, **TOLD)
    assert (verdict.faults, verdict.conditions) == (("outer",), ())


def test_the_growth_is_the_tones_own(tmp_path):
    def take(amplitude, seed):
        noise = np.random.default_rng(seed).normal(0, 1, 6 * 2560)
        return noise + amplitude * np.sin(2 * np.pi * 20.6 * np.arange(noise.size) / 2560)

    listenstick.learn(take(2, 0), 2560, rpm=1200, output=(path := tmp_path / "b.json"))
    verdict = listenstick.diagnose(take(20, 1), 2560, rpm=1200, baseline=path)
    assert verdict.conditions == ("imbalance",)
    assert verdict.rpm == pytest.approx(1236, abs=1)  # and not that of a side lobe
    assert "1× (20.6 Hz) up 20 dB" in verdict.reason


def test_where_the_rate_is_too_low_to_seek_the_speed_the_tallest_tone_gives_it(tmp_path):
    def take(amplitude, seed):
        noise = np.random.default_rng(seed).normal(0, 1, 6 * 1280)
        return noise + amplitude * np.sin(2 * np.pi * 48.7 * np.arange(noise.size) / 1280)

    told = {"rpm": 3000, "bearing": "6205"}
    listenstick.learn(take(2, 0), 1280, output=(path := tmp_path / "b.json"), **told)
    verdict = listenstick.diagnose(take(20, 1), 1280, baseline=path, **told)
    assert (verdict.conditions, verdict.rpm) == (("imbalance",), None)
    assert "1× (48.7 Hz)" in verdict.reason


def test_a_real_rotors_large_weight(data, tmp_path):
    rig, path = data / "unbalance", tmp_path / "b.json"
    listenstick.learn(sorted(rig.glob("balanced_[012].wav")), rpm=1200, output=path)
    files = [*sorted(rig.glob("large_*")), rig / "balanced_3.wav"]
    found = [listenstick.diagnose(file, rpm=1200, baseline=path).conditions for file in files]
    assert found == [("imbalance",)] * 4 + [()]


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_they_reach_the_terminal_and_replace_a_sheet_of_the_first_release(tmp_path):
    soundfile.write(take := tmp_path / "a.wav", heard(Part("tooth", 5)), 16000)
    (sheet := tmp_path / "out.csv").write_text(
        "file,machine,bearing,state,faults,rpm,impacts_hz,health_db,azimuth_deg,reason,advice,"
        "channel,rate_hz,length_s,notes\n",
        "utf-8-sig",
    )
    said = run(
        "diagnose", take, "--rpm", 1480, "--teeth", 23, "--signal-unit", "in/s", "--csv", sheet
    )
    (row,) = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    assert (row["conditions"], row["iso_zone"]) == ("gear_tooth", "A")
    assert "WARNING (gear_tooth)" in said
    assert f"Velocity  {float(row['velocity_mm_s']):.3g} mm/s" in said


def test_a_monitor_raises_them_and_keeps_them(tmp_path):
    soundfile.write(take := tmp_path / "a.wav", heard(Part("tooth", 5), seconds=21), 16000)
    (config := tmp_path / "c.toml").write_text(
        "[[array]]\nsignal_unit = 'g'\n[[bearing]]\nname = 'de'\nrpm = 1480"
    )
    said = run("monitor", config, "--replay", take, "--json", "--state-dir", tmp_path / "state")
    last = json.loads(said.splitlines()[-1])
    assert (last["state"], last["conditions"]) == ("warning", ["looseness"])
    with open_history(tmp_path / "state") as history:
        alarm, (sample,) = history.saved_states()["de"].alarm, history.measurements("de")
    assert alarm.to_dict()["condition_details"] == last["condition_details"]
    assert sample.velocity_mm_s == pytest.approx(last["velocity_mm_s"], rel=0.1)
