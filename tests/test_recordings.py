"""The starter model on real recordings, through the commands."""

import json

import numpy as np
import pytest
import scipy.io
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick.sources.manifest import read_manifest
from listenstick_lab.cli import app as lab


def run(program, *arguments):
    result = CliRunner().invoke(program, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("file", "flags", "rpm"),
    [
        ("fstf-air/inner_600.mat", "--rate 44100 --rpm 600 --bearing 6004", 649),
        ("cwru/105.mat", "--channel X105_DE_time --rate 12000 --rpm 1797 --bearing 6205", 1797),
    ],
)
def test_an_inner_race_fault_is_named(data, file, flags, rpm):
    (verdict,) = run(app, "diagnose", data / file, *flags.split())
    assert verdict["faults"] == ["inner"]
    assert verdict["rpm"] == pytest.approx(rpm, rel=0.005)


def test_every_form_and_scale_of_one_recording_agrees(data, tmp_path):
    x = scipy.io.loadmat(data / "fstf-air/inner_600.mat")["x"].ravel()[: 44100 * 8]
    x = np.rint(x / np.abs(x).max() * 32000) / 32768
    for name in ("a.wav", "a.flac", "b.mp3", "b.ogg"):
        soundfile.write(tmp_path / name, x, 44100)
    np.savetxt(tmp_path / "a.csv", x)
    np.save(tmp_path / "a.npy", x)
    for scale in (1e-3, 1e3):
        scipy.io.savemat(tmp_path / f"a{scale}.mat", {"x": scale * x})
    verdicts = run(app, "diagnose", tmp_path, "--rate", 44100, "--rpm", 600, "--bearing", 6004)
    assert [verdict["faults"] for verdict in verdicts] == [["inner"]] * 8
    assert len({(v["state"], v["reason"], v["rpm"]) for v in verdicts[:6]}) == 1


def test_the_starter_models_score(data):
    (score,) = run(lab, "evaluate", data / "manifest.csv")
    assert score["clear_faults"]["right"] >= 46
    assert score["faults"]["right"] >= 50
    assert score["faults"]["wrong"] <= 1
    assert score["faults"]["extra"] <= 3
    assert score["healthy"]["ok"] == 8
    rows = score["recordings"]
    assert sum({"inner", "outer"} <= set(r["faults"]) for r in rows if "+" in r["label"]) >= 2
    balls = [r["state"] for r in rows if r["label"] == "ball" and "fstf" in r["file"]]
    assert len(balls) == 4
    assert set(balls) <= {"warning", "damage"}


def test_machines_that_run_normally_raise_next_to_nothing(data):
    verdicts = [
        verdict
        for rpm in (900, 1200, 1500, 1800)
        for verdict in run(
            app, "diagnose", data / "machine-noise", "--channel", 0, "--rpm", rpm, "--bearing", 6205
        )
    ]
    assert len(verdicts) == 32
    assert sum(bool(verdict["faults"]) for verdict in verdicts) <= 1
    assert sum(verdict["state"] in ("warning", "damage") for verdict in verdicts) <= 1


def test_an_outer_faults_cage_harmonics_are_not_taken_for_a_faster_shaft(data):
    """Three times the cage's rate is 1.195 times the shaft's: in reach of a speed stated high."""
    row = next(r for r in read_manifest(data / "manifest.csv") if r.file.stem == "OR8_1200")
    flags = ("--channel", row.channel, "--rate", row.rate_hz, "--rpm", 1260, "--bearing", 6205)
    (verdict,) = run(app, "diagnose", row.file, *flags)
    assert verdict["faults"] == ["outer"]


def test_rigs_whose_lines_lie_beside_the_shafts_or_that_only_knock(data):
    (score,) = run(lab, "evaluate", data / "more.csv")
    clear = {str(row.file) for row in read_manifest(data / "more.csv") if row.clear}
    rows = score["recordings"]
    states = [row["state"] for row in rows if row["file"] in clear]
    assert len(states) == 27
    assert "ok" not in states
    assert sum(state in ("warning", "damage") for state in states) >= 26
    assert sum(row["faults"][:1] == ["outer"] for row in rows if row["label"] == "outer") >= 20
    healthy = [row["state"] for row in rows if row["label"] == "healthy"]
    assert healthy.count("ok") >= 31
    assert set(healthy) <= {"ok", "unknown"}


def test_sounds_that_are_no_machine_are_unknown(data):
    verdicts = run(app, "diagnose", data / "everyday", "--rpm", 1480, "--bearing", 6205)
    assert [verdict["state"] for verdict in verdicts] == ["unknown"] * 24


def test_a_speed_stated_a_third_low_is_corrected(data):
    flags = ("--channel", "X130_DE_time", "--rate", 12000, "--rpm", 1180, "--bearing", 6205)
    (verdict,) = run(app, "diagnose", data / "cwru/130.mat", *flags)
    assert verdict["faults"] == ["outer"]
    assert verdict["rpm"] == pytest.approx(1796, rel=0.003)


def test_a_second_bearing_on_the_shaft_is_not_blamed(data, tmp_path):
    tables = (f'[[bearing]]\nname = "{n}"\nrpm = 1797\ndesignation = {n}' for n in (6205, 6203))
    (tmp_path / "motor.toml").write_text("\n".join(tables))
    flags = ("--channel", "X105_DE_time", "--rate", 12000, "--config", tmp_path / "motor.toml")
    verdicts = run(app, "diagnose", data / "cwru/105.mat", *flags)
    assert [(v["state"], v["faults"]) for v in verdicts] == [("damage", ["inner"]), ("ok", [])]


def test_learn_refuses_a_knock(data, tmp_path):
    arguments = ["learn", str(data / "recio/severe_900.flac"), "--rpm", "900"]
    result = CliRunner().invoke(app, [*arguments, "-o", str(tmp_path / "b.json")])
    assert result.exit_code == 1
    assert "in step with the shaft" in result.stderr


def test_no_window_of_a_healthy_rig_that_runs_a_tenth_fast_is_flagged(data):
    # Its motor swells twice a turn, and the shaft has too few lines for its speed to be measured.
    flags = ["--rate", "44100", "--rpm", "600", "--orders", "3.5782,5.4218,2.3385,0.3976"]
    records = run(app, "monitor", "--replay", data / "fstf-air/healthy_600.mat", *flags)
    assert {record["window"]["state"] for record in records} <= {"ok", "unknown"}
    assert len(records) > 1
