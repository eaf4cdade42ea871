"""The Python API: the manual's examples, bad input, and agreement with the command."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import soundfile
from typer.testing import CliRunner

import listenstick
from listenstick.cli import app
from listenstick.machine.bearing import FAULTS, orders_from_geometry
from listenstick.sources.simulator import Scene, render

GEOMETRY = (9, 7.94, 39.04)
MACHINE = {"rpm": 1500, "geometry": GEOMETRY}


def sound(faults, seconds=3.3, **more):
    return render(Scene(1480, orders_from_geometry(*GEOMETRY), faults, **more), seconds=seconds)


def test_the_manuals_examples(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) == 5
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})


def test_the_import_is_cheap():
    program = "import sys, listenstick; print('numpy' in sys.modules, listenstick.__version__)"
    loaded, version = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert loaded == "False"
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)


def test_a_path_an_array_and_the_command_agree(tmp_path):
    path = tmp_path / "take.wav"
    soundfile.write(path, sound({"outer": 0}), 16000, subtype="PCM_16")
    flags = ["--rpm", "1500", "--geometry", "9,7.94,39.04", "--json"]
    printed = json.loads(CliRunner().invoke(app, ["diagnose", str(path), *flags]).stdout)
    verdict = listenstick.diagnose(path, **MACHINE)
    assert verdict.to_dict() == printed
    assert verdict.faults == ("outer",)
    counts, rate_hz = soundfile.read(path, dtype="int16")
    for samples in (counts, counts[None], counts[:, None]):
        from_array = listenstick.diagnose(samples, rate_hz, **MACHINE)
        assert from_array == verdict
        assert from_array.to_dict().keys() == printed.keys()


def test_a_real_inner_race(data):
    x = scipy.io.loadmat(data / "fstf-air/inner_600.mat")["x"].ravel()
    assert listenstick.diagnose(x, 44100, rpm=600, bearing="6004").faults == ("inner",)


def test_a_stream_does_not_keep_the_callers_buffer():
    x, buffer = sound({"inner": 0}), np.empty(1600, np.float32)
    analyser = listenstick.Analyser(16000, **MACHINE)
    verdicts = []
    for block in x.reshape(-1, 1600):
        buffer[:] = block
        verdicts += analyser.push(buffer)
    assert [verdict.faults for verdict in verdicts] == [("inner",)]
    with pytest.raises(listenstick.InputError, match="had 1 channels"):
        analyser.push(np.ones((2, 100)))


@pytest.mark.parametrize("seed", range(6))
def test_neither_gain_nor_the_order_of_channels_changes_a_fault(seed):
    rng = np.random.default_rng(seed)
    fault = FAULTS[seed % 3]
    x = np.stack([sound({fault: 3}, build=build) for build in rng.integers(1000, size=3)])
    changed = rng.permutation(x) * 10 ** rng.uniform(-6, 6, (3, 1)) * rng.choice([-1, 1], (3, 1))
    before, after = (listenstick.diagnose(each, 16000, **MACHINE) for each in (x, changed))
    assert before.faults == after.faults == (fault,)
    assert before.state == after.state


@pytest.mark.parametrize(
    ("source", "rate_hz", "flags", "says"),
    [
        (np.ones(99), None, {}, "give rate_hz"),
        (np.ones(99), -1, {}, "impossible"),
        (np.ones(99), float("nan"), {}, "impossible"),
        (np.ones(99), "16k", {}, "impossible"),
        (np.ones((9999, 2)), 16000, {}, "transpose"),
        (np.ones((2, 2, 99)), 16000, {}, r"shape \(2, 2, 99\)"),
        (3.0, 16000, {}, "shape"),
        ([], 16000, {}, "no samples"),
        ([[1, 2], [3]], 16000, {}, "differ in length"),
        (np.ones(99, complex), 16000, {}, "real numbers"),
        (np.ones(99), 16000, {"rpm": -5}, "-5 rpm"),
        (np.ones(99), 16000, {"rpm": float("nan")}, "nan rpm"),
        (np.ones(99), 16000, {"rpm": (1, 2, 3)}, "3 numbers"),
        (np.ones(99), 16000, {"geometry": (9, 40, 8)}, "as large as the bearing"),
        (np.ones(99), 16000, {"channel": 1}, "no channel 1"),
        (np.ones(99), 16000, {"array": "respeaker"}, "4 or 6 channels"),
        ("absent.wav", None, {}, "no such file"),
    ],
)
def test_what_cannot_be_used_is_named(source, rate_hz, flags, says):
    with pytest.raises(ValueError, match=says):
        listenstick.diagnose(source, rate_hz, **flags)


def test_a_misspelt_keyword_is_not_passed_over():
    with pytest.raises(TypeError, match="baering"):
        listenstick.diagnose(np.ones(99), 16000, baering="6205")
