import json
from importlib import resources
from pathlib import Path

import numpy as np
import pytest
import soundfile
import typer
from typer.testing import CliRunner

from listenstick.cli import app as device
from listenstick.diagnosis.model import load_model
from listenstick.machine.catalogue import look_up
from listenstick.results import State, Verdict
from listenstick.sources.manifest import Row, read_manifest, write_manifest
from listenstick.sources.simulator import Scene, render
from listenstick_lab.cli import app
from listenstick_lab.datasets.recordings import row_bearing
from listenstick_lab.evaluation import against_starter, count_outcomes, outcome, score_model
from listenstick_lab.experiments.bench import kernel
from listenstick_lab.plan import Plan


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_starters_plan_trains_on_a_simulation(tmp_path):
    starter = (Path(__file__).parents[2] / "models/starter.toml").read_text()
    plan = tmp_path / "plan.toml"
    plan.write_text("folds = 2\n" + starter)
    flags = ["--config", plan, "--jobs", 1]
    assert run("simulate", tmp_path / "a", "--count", 60, *flags).exit_code == 0
    assert len(read_manifest(tmp_path / "a/manifest.csv")) == 60
    assert (
        run("train", tmp_path / "a/manifest.csv", "-o", tmp_path / "m.onnx", *flags).exit_code == 0
    )
    training = load_model(tmp_path / "m.onnx").metadata.training
    assert training["assessment"]["split"] == "bearing"
    assert training["assessment"]["counts"]["faults"]["right"] > 0
    assert 0.001 <= training["chosen"]["gamma"] <= 0.004


@pytest.fixture
def manifest(tmp_path):
    soundfile.write(
        tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, (32_000, 4)), 16_000
    )
    (tmp_path / "m.csv").write_text("file,label,channel\na.wav,healthy,0\n")
    return tmp_path / "m.csv"


@pytest.mark.parametrize("program", [app, device], ids=["lab", "device"])
def test_every_command_takes_a_config(program):
    for name in typer.main.get_command(program).commands:
        assert "--config" in CliRunner().invoke(program, [name, "--help"]).stdout, name


def test_evaluate_takes_the_model_of_a_machines_config(manifest, tmp_path):
    (tmp_path / "fan.toml").write_text('model = "fan.onnx"\n[[bearing]]\nrpm = 1480\n')
    words = ("evaluate", manifest, "--config", tmp_path / "fan.toml", "--jobs", 1)
    assert "fan.onnx: No such file" in run(*words).stderr
    starter = resources.files("listenstick") / "models/starter.onnx"
    (tmp_path / "fan.onnx").write_bytes(starter.read_bytes())
    result = run(*words)
    assert result.exit_code == 0
    assert "come from the manifest" in result.stderr


def test_evaluate_and_train_take_the_bearing_table_of_a_machines_config(tmp_path):
    (tmp_path / "own.csv").write_text("designation,bore,outside,type\nKiln 1,25,52,deep groove")
    (config := tmp_path / "site.toml").write_text("bearing_table = 'own.csv'")
    samples = render(Scene(1800, look_up("6205").orders, {"outer": 0}), seconds=4)
    soundfile.write(tmp_path / "a.wav", samples, 16_000, "FLOAT")
    (manifest := tmp_path / "m.csv").write_text("file,label,rpm,bearing\na.wav,outer,1800,Kiln 1")
    assert "not in the catalogue" in run("evaluate", manifest, "--jobs", 1).stderr
    result = run("evaluate", manifest, "--config", config, "--jobs", 2, "--json")
    assert json.loads(result.stdout)["recordings"][0]["faults"] == ["outer"]
    result = run("train", manifest, "--config", config, "-o", tmp_path / "m.onnx", "--jobs", 1)
    assert "healthy" in result.stderr  # it gets as far as asking for a sound bearing too
    assert "not in the catalogue" not in result.stderr


def test_evaluate_takes_a_plans_recipe_as_the_flag(manifest, tmp_path):
    (tmp_path / "plan.toml").write_text('recipe = "paper-a"')
    result = run("evaluate", manifest, "--config", tmp_path / "plan.toml", "--jobs", 1)
    assert "every recording is healthy" in result.stderr  # which only training minds


def test_a_study_says_that_it_uses_no_config(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel, "run", lambda sound: [])
    assert run("bench", "kernel", "--config", tmp_path / "a.toml").exit_code == 1
    (tmp_path / "a.toml").write_text("seed = 1")
    result = run("bench", "kernel", "--config", tmp_path / "a.toml")
    assert (result.exit_code, "is not used" in result.stderr) == (0, True)


def test_a_manifests_remedies_name_columns_and_not_flags(manifest):
    manifest.write_text("file,label,channel,rate\na.wav,healthy,,\na.wav,healthy,1,8000\n")
    errors = run("evaluate", manifest, "--jobs", 1).stderr
    assert "--" not in errors
    assert all(f"the {column} column" in errors for column in ("channel", "array", "rate"))


def test_train_replaces_only_a_model(manifest, tmp_path):
    (tmp_path / "plan.toml").write_text("seed = 1")
    assert "-o another name" in run("train", manifest, "-o", tmp_path / "plan.toml").stderr
    assert (tmp_path / "plan.toml").read_text() == "seed = 1"


def test_the_files_benchmark_reads_all_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("LISTENSTICK_BENCH_HOURS", "0.003")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    lines = run("bench", "files").stdout.splitlines()
    assert ["MISSED" in line for line in lines if " whole" in line] == [False, False]
    assert not list(tmp_path.iterdir())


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
        ("damaged", "warning", ("cage",), "flagged"),
        ("damaged", "unknown", (), "not flagged"),
        ("imbalance", "ok", (), "not flagged"),
    ],
)
def test_scoring(tmp_path, label, state, faults, expected):
    assert (
        outcome(Row(file=tmp_path, label=label), Verdict("", State(state), "", faults)) == expected
    )


def counted(*said):
    """From a label, a state and the faults named, for each recording. A * marks a clear one."""
    words = [each.split() for each in said]
    rows = [Row(file=None, label=w[0].strip("*"), clear="*" in w[0]) for w in words]
    return count_outcomes(rows, [Verdict("", State(w[1]), "", tuple(w[2:])) for w in words])


def test_a_false_green_is_counted_apart_from_an_honest_miss():
    counts = counted(
        *("inner* ok", "outer unknown", "ball warning", "damaged* ok", "damaged* damage outer"),
        *("imbalance warning inner", "imbalance ok", "looseness ok", "healthy stopped"),
    )
    assert counts["faults"] == {"total": 3, "right": 0, "wrong": 0, "missed": 3, "extra": 0}
    assert counts["damaged"] == {"total": 5, "flagged": 2, "false_green": 2, "not_judged": 1}
    assert counts["clear_damaged"] == {"total": 3, "flagged": 1, "false_green": 2, "not_judged": 0}
    assert (counts["imbalance"]["total"], counts["imbalance"]["blamed_on_a_part"]) == (2, 1)
    assert counts["healthy"] == {"total": 1, "ok": 0, "false_alarm": 0, "not_judged": 1}


@pytest.mark.parametrize(
    ("own", "starter", "advice"),
    [
        (("inner ok", "healthy ok"), ("inner warning inner", "healthy ok"), "better on these"),
        (("inner damage inner", "healthy warning"), ("inner warning", "healthy ok"), "better on"),
        (
            ("inner damage inner", "inner ok", "healthy ok"),
            ("inner warning", "inner warning inner", "healthy ok"),
            "at telling",
        ),
        (("inner warning", "healthy warning"), ("inner warning", "healthy warning"), "neither"),
        (("inner warning inner", "healthy warning"), ("inner ok", "healthy unknown"), "more false"),
        (("inner damage inner", "healthy ok"), ("inner warning", "healthy ok"), "at least as well"),
    ],
)
def test_the_starter_is_recommended_only_where_it_does_better(own, starter, advice):
    assert advice in against_starter(counted(*own), counted(*starter))[-1]


def test_a_measured_speed_reaches_the_diagnosis_and_survives_writing(manifest):
    manifest.write_text("file,label,channel,rpm,rpm_measured\na.wav,IR007,0,1500,yes\n")
    (row,) = read_manifest(manifest)
    assert row_bearing(row).rpm_measured
    write_manifest(manifest, [row])
    assert read_manifest(manifest) == [row]
    printed = run("evaluate", manifest, "--jobs", 1).stdout
    assert "Not scored: ir007, since the model knows only ball, cage, inner, outer." in printed


@pytest.mark.parametrize(("cells", "cause"), [("1500,1480", "neither 1 nor 0"), (",1", "no rpm")])
def test_a_doubtful_rpm_measured_is_refused(manifest, cells, cause):
    manifest.write_text(f"file,label,rpm,rpm_measured\na.wav,healthy,{cells}\n")
    assert cause in run("evaluate", manifest).stderr


def test_imbalance_is_scored_against_the_same_units_healthy_recordings(tmp_path):
    def row(name, label, amplitude, unit):
        x = np.random.default_rng(len(name)).normal(0, 0.01, 6 * 2560)
        x += amplitude * np.sin(2 * np.pi * 20.3 * np.arange(x.size) / 2560)
        soundfile.write(tmp_path / f"{name}.wav", x, 2560)
        return f"{name}.wav,{label},1200,{unit}\n"

    rows = [("a", "healthy", 0.01, 1), ("bb", "imbalance", 0.1, 1), ("ccc", "imbalance", 0.1, 2)]
    (path := tmp_path / "m.csv").write_text(
        "file,label,rpm,unit\n" + "".join(row(*r) for r in rows)
    )
    result = score_model(path, None, Plan(), jobs=1)
    assert [verdict.conditions for verdict in result.verdicts] == [(), ("imbalance",), ()]
    assert result.assessment.counts["imbalance"]["named"] == 1
    assert "1 of the 2 with imbalance had a baseline" in result.assessment.method
