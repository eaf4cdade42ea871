from importlib import resources

import pytest
from typer.testing import CliRunner

from listenstick.diagnosis.manifest import Row, read_manifest
from listenstick.diagnosis.model import load_model
from listenstick.diagnosis.verdict import State, Verdict
from listenstick_lab.cli import app
from listenstick_lab.scoring import outcome


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_starters_plan_trains_on_a_simulation(tmp_path):
    starter = (resources.files("listenstick") / "models/starter.toml").read_text()
    plan = tmp_path / "plan.toml"
    quick = starter.replace("k = [3, 6]", "k = 4").replace("alpha = [100, 800]", "alpha = 200")
    plan.write_text("folds = 2\n" + quick)
    flags = ["--config", plan, "--jobs", 1]
    assert run("simulate", tmp_path / "a", "--count", 18, *flags).exit_code == 0
    assert len(read_manifest(tmp_path / "a/manifest.csv")) == 18
    assert (
        run("train", tmp_path / "a/manifest.csv", "-o", tmp_path / "m.onnx", *flags).exit_code == 0
    )
    training = load_model(tmp_path / "m.onnx").metadata.training
    assert training["assessment"]["split"] == "bearing"
    assert training["assessment"]["counts"]["faults"]["right"] > 0
    assert 0.001 <= training["chosen"]["gamma"] <= 0.004


def test_simulate_overwrites_nothing(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    assert "not empty" in run("simulate", tmp_path, "--count", 1).stderr
    assert (tmp_path / "manifest.csv").read_text() == "mine"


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
