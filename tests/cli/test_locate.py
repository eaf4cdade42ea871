"""`locate`, and `diagnose` with an array, from end to end."""

import json

import numpy as np
import pyroomacoustics
import pytest
import soundfile
from scipy import signal
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick.diagnosis.array.geometry import MICROPHONES_M, apart_deg
from listenstick_lab.datasets import rooms

ARRAY = ("--array", "respeaker")
MACHINE = ("--rpm", "1800", "--geometry", "9,6.35,31")
TWO_ARRAYS = """
[[array]]
name = "axial"
position_m = [1.7, 2.0, 1.0]
face = "+x"
socket = "-z"
[[array]]
name = "radial"
position_m = [2.1, 2.2, 0.7]
[[bearing]]
rpm = 1800
geometry = [9, 6.35, 31]
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *args: CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


@pytest.fixture(scope="module")
def trial(data):
    return rooms.RoomTrial(data, 2002)


def records(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line, parse_constant=pytest.fail) for line in result.stdout.splitlines()]


def test_the_fault_comes_first_and_then_the_louder_machine(run, trial):
    four = rooms.recorded(trial.room, (trial.bearing("inner"), 0), (trial.machine(), 10))
    soundfile.write("six.wav", np.vstack([four.mean(axis=0), four, 0 * four[0]]).T, 16_000)
    fault, sound, *_ = records(run("locate", "six.wav", *ARRAY, *MACHINE, "--json"))
    assert (fault["kind"], fault["fault"], sound["kind"]) == ("fault", "inner", "sound")
    for record, spot in ((fault, trial.room.bearing), (sound, trial.room.machine)):
        assert apart_deg(record["azimuth_deg"], spot.azimuth_deg) < record["uncertainty_deg"] < 12
    low, high = fault["elevation_range_deg"]
    assert low <= trial.room.bearing.elevation_deg <= high
    (verdict,) = records(run("diagnose", "six.wav", *ARRAY, *MACHINE, "--json"))
    assert verdict["direction"]["azimuth_deg"] == fault["azimuth_deg"]


def test_a_real_array_in_words(run, data):
    text = run("locate", data / "respeaker" / "az180_50cm.wav", *ARRAY).stdout
    assert text.count("Sound") == 1
    assert "azimuth 180 +/- " in text
    assert "cannot tell above its board from below" in text


def test_an_axial_and_a_radial_array_cross_at_the_bearing(run, data, tmp_path):
    bearing_m = (2.0, 2.05, 1.0)
    standing, lying = MICROPHONES_M[:, [2, 0, 1]], MICROPHONES_M
    box = pyroomacoustics.ShoeBox(
        [6, 5, 3], fs=16_000, materials=pyroomacoustics.Material(0.25), max_order=20
    )
    box.add_source(bearing_m)
    box.add_microphone_array(
        np.vstack([np.add(standing, (1.7, 2, 1)), np.add(lying, (2.1, 2.2, 0.7))]).T
    )
    box.compute_rir()
    sound = rooms.bearing_sound(data, "inner_1800")
    # The arrays share no clock, and here not even a moment.
    for name, responses, at in (("a.wav", box.rir[:4], 0), ("r.wav", box.rir[4:], 100_000)):
        heard = [signal.fftconvolve(sound[at:], each[0])[:96_000] for each in responses]
        soundfile.write(name, np.transpose(heard) / np.abs(heard).max(), 16_000)
    (tmp_path / "two.toml").write_text(TWO_ARRAYS)
    found = records(run("locate", "a.wav", "r.wav", "--config", "two.toml", "--json"))
    faults = [record for record in found if record["fault"] == "inner"]
    assert [record["array"] for record in faults] == ["axial", "radial"]
    assert faults[0]["position_m"] == pytest.approx(bearing_m, abs=0.04)
    assert "a recording from each" in run("locate", "a.wav", "--config", "two.toml").stderr


@pytest.mark.parametrize("machine", range(8))
def test_diffuse_noise_gives_no_direction(run, trial, machine):
    room = rooms.draw_room(2000 + machine)
    noise = rooms.diffuse(room, rooms.machine_sound(trial.data, machine))
    soundfile.write("all.wav", rooms.recorded(room, (noise, 0)).T[: 16_000 * (machine + 1)], 16_000)
    result = run("locate", "all.wav", *ARRAY, "--json")
    assert records(result) == []
    assert "from all sides" in result.stderr


@pytest.mark.parametrize("working", [0, 2])
def test_too_few_microphones_give_no_direction(run, data, working):
    samples, _ = soundfile.read(data / "respeaker" / "az180_50cm.wav")
    samples[:, working:] = 0
    soundfile.write("few.wav", samples, 16_000)
    result = run("locate", "few.wav", *ARRAY, "--json")
    assert records(result) == []
    assert "three or more working microphones" in result.stderr


@pytest.mark.parametrize("command", ["locate", "diagnose"])
@pytest.mark.parametrize(
    ("columns", "says"), [([0, 1], "has 2"), ([0, 1, 2, 3, 4], "has 5"), ([0, 0, 0, 0], "copies")]
)
def test_what_no_array_recorded_is_refused(run, command, columns, says):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (16_000, 5))
    soundfile.write("bad.wav", noise[:, columns], 16_000)
    result = run(command, "bad.wav", *ARRAY)
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert says in line
