import json

import pytest
from typer.testing import CliRunner

from listenstick.diagnosis.manifest import Row, read_manifest
from listenstick.diagnosis.verdict import State, Verdict
from listenstick_lab.cli import app
from listenstick_lab.scoring import outcome


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_a_model_trained_on_one_simulation_works_on_another(tmp_path):
    model = tmp_path / "m.onnx"
    assert run("simulate", tmp_path / "a", "--count", 90, "--seed", 1).exit_code == 0
    assert run("simulate", tmp_path / "b", "--count", 30, "--seed", 2).exit_code == 0
    assert len(read_manifest(tmp_path / "a/manifest.csv")) == 90
    assert run("train", tmp_path / "a/manifest.csv", "-o", model).exit_code == 0
    score = json.loads(
        run("evaluate", tmp_path / "b/manifest.csv", "--model", model, "--json").stdout
    )
    assert score["faults"]["right"] > score["faults"]["total"] / 3
    assert score["healthy"]["ok"] > 0.7 * score["healthy"]["total"]


def test_simulate_overwrites_nothing(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    assert "not empty" in run("simulate", tmp_path, "--count", 1).stderr
    assert (tmp_path / "manifest.csv").read_text() == "mine"


def test_a_failed_training_leaves_the_old_model(tmp_path):
    run("simulate", tmp_path / "a", "--count", 3, "--jobs", 1)
    (tmp_path / "m.onnx").write_text("old")
    result = run("train", tmp_path / "a/manifest.csv", "-o", tmp_path / "m.onnx", "--jobs", 1)
    assert (result.exit_code, (tmp_path / "m.onnx").read_text()) == (1, "old")
    assert "too few" in result.stderr


@pytest.mark.parametrize(
    ("label", "state", "faults", "expected"),
    [
        ("inner+outer", "damage", ("outer", "cage"), "right"),
        ("inner", "damage", ("outer", "inner"), "wrong"),
        ("inner", "warning", (), "missed"),
        ("ball", "damage", ("cage",), "missed"),
        ("outer", "damage", ("cage",), "wrong"),
        ("healthy", "warning", (), "false alarm"),
        ("healthy", "unknown", (), "not judged"),
        ("looseness", "ok", (), "not scored"),
    ],
)
def test_scoring(tmp_path, label, state, faults, expected):
    assert (
        outcome(Row(file=tmp_path, label=label), Verdict("", State(state), "", faults)) == expected
    )
