"""A run of `train`: repeatable, resumable, and harmless when it fails."""

import itertools
import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import astuple

import numpy as np
import pytest
import soundfile
from distributed import Client
from msgspec.structs import replace
from typer.testing import CliRunner

from listenstick.arrays import Floats
from listenstick.cli import app as device
from listenstick.diagnosis.model import load_model, model_content
from listenstick.diagnosis.recipes import voting
from listenstick_lab import parallel
from listenstick_lab.evaluation import diagnose_row
from listenstick_lab.training import by_votes, work


def test_a_dask_cluster_gives_the_same_bytes(lab, own_words, own_model, tmp_path):
    def start(*words):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *words, *common, "--scheduler-file", card]
        process = running.enter_context(subprocess.Popen(command, cwd=tmp_path))
        running.callback(process.kill)

    card = tmp_path / "scheduler.json"
    with ExitStack() as running:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        deadline = time.monotonic() + 120
        while not card.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        client = running.enter_context(Client(scheduler_file=card, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        flags = ["-o", tmp_path / "m.onnx", "--scheduler", client.scheduler.address]
        result = lab(*own_words, *flags, jobs=None)
        assert result.exit_code == 0, result.stderr
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2
    assert all(done.values())
    assert (tmp_path / "m.onnx").read_bytes() == own_model.read_bytes()


def test_an_absent_scheduler_gets_one_line(lab, own_words, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_CONNECT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = lab(*own_words, "-o", tmp_path / "m.onnx", "--scheduler", address)
    assert result.stderr.startswith("error: no Dask scheduler answers")


def test_an_interrupted_run_resumes_to_the_same_bytes_in_another_folder(
    lab, site, own_words, own_model, tmp_path, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    shutil.copytree(site.folder, tmp_path / "moved")
    (tmp_path / "out").mkdir()
    model = tmp_path / "out/m.onnx"
    model.write_text("old")
    words = ["train", tmp_path / "moved/own.csv", *own_words[2:], "-o", model]
    with monkeypatch.context() as patch:
        patch.setattr(by_votes, "_familiar", interrupt)
        first = lab(*words)
    assert first.exit_code != 0
    assert model.read_text() == "old"
    second = lab(*words)
    assert first.stderr.count("Measuring") > 1
    assert "Measuring" not in second.stderr.partition("Fitting")[0]
    assert model.read_bytes() == own_model.read_bytes()
    assert list(model.parent.iterdir()) == [model]


def test_no_model_is_written_if_the_device_disagrees(lab, site, own_words, tmp_path, monkeypatch):
    pair = site.manifest("pair", [site.row("healthy", 1200), site.row("outer", 1200)])
    ballots = voting.ballots
    monkeypatch.setattr(voting, "ballots", lambda *given: np.roll(ballots(*given), 1))
    (tmp_path / "m.onnx").write_text("old")
    result = lab("train", pair, *own_words[2:], "-o", tmp_path / "m.onnx")
    assert (result.exit_code, (tmp_path / "m.onnx").read_text()) == (1, "old")
    assert "does not reproduce the labels" in result.stderr


READINGS = itertools.count()


def read(path) -> Floats:
    return np.array([float(path.read_text()), next(READINGS)])


def test_kept_work_is_void_once_the_code_or_a_recording_changes(tmp_path, monkeypatch):
    (file := tmp_path / "number").write_text("1")
    with work.open_work(None, jobs=1) as kept:

        def result():
            return kept.each(read, [(file,)], doing="Reading")[0].tolist()

        first = result()
        assert result() == first
        monkeypatch.setattr(work, "code_version", lambda: "newer")
        assert result() != first
        file.write_text("22")
        assert result()[0] == 22


@pytest.mark.parametrize("output", ["absent/m.onnx", ".", "own.csv"])
def test_a_bad_output_is_refused_before_any_work(lab, site, own_words, output):
    result = lab(*own_words, "-o", site.folder / output)
    (line,) = result.stderr.splitlines()
    assert line.startswith("error:")
    assert "-o" in line


def test_every_bad_row_is_listed_at_once(lab, site, tmp_path):
    sound, other = site.row("healthy", 1200).file, site.row("outer", 1200).file
    soundfile.write(tmp_path / "excerpt.wav", soundfile.read(sound)[0][9000:] / 4, 16000, "FLOAT")
    soundfile.write(tmp_path / "copy.aiff", soundfile.read(other)[0], 16000, "FLOAT")
    soundfile.write(tmp_path / "silent.wav", np.zeros(48000), 16000)
    (tmp_path / "torn.wav").write_bytes(b"RIFF")
    rows = [f"{sound},healthy", f"{other},outer", "absent.wav,outer", "excerpt.wav,outer"]
    rows += ["copy.aiff,outer", "silent.wav,healthy", "torn.wav,outer"]
    (tmp_path / "m.csv").write_text("\n".join(["file,label", *rows]))
    result = lab("train", tmp_path / "m.csv", "-o", tmp_path / "m.onnx")
    errors = [line for line in result.stderr.splitlines() if line.startswith("error")]
    causes = ["no file", "same audio as 'healthy'", "both sides", "silence", "torn.wav"]
    for line, (error, cause) in enumerate(zip(errors, causes, strict=True), start=4):
        assert f"line {line}: " in error
        assert cause in error


@pytest.mark.parametrize(
    ("sounds", "geometry", "recipe", "cause"),
    [
        (["healthy"], [False], "default", "every recording is healthy"),
        (["healthy"], [True], "paper-a", "every recording is healthy"),
        (["inner", "outer"], [False, False], "default", "--healthy LABEL"),
        (["healthy", "outer"], [True, False], "default", "line 3: lacks rpm"),
        (["healthy", "outer"], [False, False], "paper-c", "choose from"),
    ],
)
def test_a_set_unfit_for_the_recipe_is_refused(
    lab, site, tmp_path, sounds, geometry, recipe, cause
):
    rows = [site.row(s, 1200, geometry=known) for s, known in zip(sounds, geometry, strict=True)]
    manifest = site.manifest("unfit", rows)
    result = lab("train", manifest, "-o", tmp_path / "m.onnx", "--recipe", recipe)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_one_recording_of_each_label_trains_but_is_not_scored(lab, site, own_words, tmp_path):
    rows = [site.row("healthy", 1200, label="quiet"), site.row("outer", 1200)]
    flags = [*own_words[2:], "-o", tmp_path / "m.onnx", "--healthy", "Quiet"]
    assert "Not scored" in lab("train", site.manifest("pair", rows), *flags).stdout


def test_a_score_on_training_recordings_says_so(lab, own_words, own_model):
    score = json.loads(lab("evaluate", own_words[1], "--model", own_model, "--json").stdout)
    assert score["split"] == "trained on"
    assert "trained on 9 of these 9" in score["method"]
    assert score["confusion"]["counts"] == [[3, 0, 0], [0, 3, 0], [0, 0, 3]]


def test_evaluate_cross_validates_as_train_did(lab, own_words, own_model):
    score = json.loads(lab("evaluate", *own_words[1:], "--recipe", "default", "--json").stdout)
    from_train = load_model(own_model).metadata.training["assessment"]
    assert score["split"] == "recording"
    assert (score["confusion"], score["rates"]) == (from_train["confusion"], from_train["rates"])


def test_an_array_row_is_heard_as_diagnose_hears_it(site, tmp_path):
    row = replace(site.row("outer", 1500, geometry=True), array="respeaker")
    x = soundfile.read(row.file)[0]
    noise = np.random.default_rng(0).normal(0, x.std(), (x.size, 4))
    soundfile.write(file := tmp_path / "array.wav", x[:, None] + noise, 16000)
    verdict = diagnose_row(model_content(None)[0], replace(row, file=file))
    orders = ",".join(map(str, astuple(row.orders)))
    flags = ["--array", "respeaker", "--rpm", "1500", "--orders", orders, "--json"]
    printed = json.loads(CliRunner().invoke(device, ["diagnose", str(file), *flags]).stdout)
    assert (list(verdict.faults), verdict.reason) == (printed["faults"], printed["reason"])
    assert verdict.scores == printed["scores"] != {}
