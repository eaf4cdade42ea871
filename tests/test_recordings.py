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
    assert sum(verdict["state"] != "ok" for verdict in verdicts) <= 4


def test_an_outer_faults_cage_harmonics_are_not_taken_for_a_faster_shaft(data):
    """Three times the cage's rate is 1.195 times the shaft's: in reach of a speed stated high."""
    row = next(r for r in read_manifest(data / "manifest.csv") if r.file.stem == "OR8_1200")
    flags = ("--channel", row.channel, "--rate", row.rate_hz, "--rpm", 1260, "--bearing", 6205)
    (verdict,) = run(app, "diagnose", row.file, *flags)
    assert verdict["faults"] == ["outer"]
