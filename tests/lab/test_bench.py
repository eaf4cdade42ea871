import json
import math

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.errors import InputError
from listenstick_lab.cli import app
from listenstick_lab.experiments import bench
from listenstick_lab.experiments.bench import Measurement, kernel, load_sound


@pytest.fixture
def invoke(monkeypatch):
    monkeypatch.delenv("LISTENSTICK_DATA", raising=False)
    return lambda *arguments: CliRunner().invoke(app, ["bench", *arguments])


@pytest.mark.parametrize(
    ("value", "met"), [(0.9, False), (1, True), (2, True), (2.1, False), (math.nan, False)]
)
def test_a_row_is_judged_by_its_bounds(value, met):
    row = Measurement("figure", value, at_least=1, at_most=2)
    assert row.met is met
    assert ("MISSED" in str(row)) is not met


@pytest.mark.parametrize(("value", "status"), [(1, 1), (3, 0)])
def test_a_missed_target_sets_the_status(invoke, monkeypatch, value, status):
    monkeypatch.setattr(kernel, "run", lambda sound: [Measurement("speed", value, at_least=2)])
    assert invoke("kernel").exit_code == status


def test_the_kernel_agrees_with_its_peers_on_a_short_simulation(invoke, monkeypatch):
    monkeypatch.setattr(kernel, "SAMPLES", 1000)
    monkeypatch.setattr(bench, "_BATCH_S", 1e-3)
    rows = [json.loads(line) for line in invoke("kernel", "--json").stdout.splitlines()]
    assert {row["sound"] for row in rows} == {"simulated"}
    assert [row["met"] for row in rows if "difference" in row["name"]] == [True] * 9


def test_an_unknown_suite_lists_the_known(invoke):
    assert "choose from kernel" in invoke("kernal").stderr


def test_a_recording_is_resampled(tmp_path):
    soundfile.write(
        tmp_path / "a.wav", np.sin(2 * np.pi * 500 * np.arange(96_000) / 48_000), 48_000
    )
    samples = load_sound(tmp_path / "a.wav").samples
    assert samples.size == 32_000
    assert np.abs(np.fft.rfft(samples)).argmax() == 1000


@pytest.mark.parametrize(("size", "cause"), [(8000, "shorter"), (32_000, "silence")])
def test_refuses_a_recording_with_nothing_to_time(tmp_path, size, cause):
    soundfile.write(tmp_path / "a.wav", np.zeros(size), 16_000)
    with pytest.raises(InputError, match=cause):
        load_sound(tmp_path / "a.wav")
