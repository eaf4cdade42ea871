"""Files that are spoilt, touched or unfit. tests/rig/test_monitor.py has the running monitor."""

import numpy as np
import pytest

import listenstick
from analysers import block_of
from listenstick.config import parse_config
from listenstick.diagnosis.model import model_content
from listenstick.errors import InputError
from listenstick.machine.catalogue import look_up
from listenstick.monitor import reload
from listenstick.sources.simulator import Scene, render
from servers import until

GOOD = model_content(None)[0]
NEWER = GOOD + b"\x32\x03new"  # ONNX's doc_string field


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setattr(reload, "_POLL_S", 0.02)
    started = []

    def end():
        for reloader in started:
            reloader.end()
            reloader.join()
            assert not reloader.error

    def start(model="m.onnx", array="", sound=()):
        end()
        config = parse_config(
            f'model = "{model}"\n[[array]]\n{array}\n[[bearing]]\nrpm = 1800', tmp_path
        )
        started.append(
            reload.Reloader(
                config, tmp_path, lambda loaded: None, lambda array: next(iter(sound), None)
            )
        )
        started[-1].start()
        return started[-1]

    yield start
    end()


def test_the_model_that_last_worked_outlasts_a_restart_until_the_file_is_mended(start, tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(GOOD)
    running = start()
    first = running.loaded.model_name
    path.write_bytes(NEWER)
    newer = until(lambda: running.loaded.model_name != first and running.loaded.model_name)
    for spoil in (lambda: path.write_bytes(GOOD[:5000]), path.unlink):
        until(lambda: [copy.read_bytes() for copy in tmp_path.glob("*/m.onnx")] == [NEWER])
        spoil()
        running = start()
        assert running.loaded.model_name == newer
        assert "last worked" in running.problem
        assert str(path) in running.problem
    path.write_bytes(GOOD)
    until(lambda: running.loaded.model_name == first and not running.problem)


def test_a_file_that_never_worked_stops_the_start(start, tmp_path):
    (tmp_path / "m.onnx").write_bytes(GOOD)
    start()
    until(lambda: list(tmp_path.glob("*/m.onnx")))
    with pytest.raises(InputError, match="typo"):
        start("typo/m.onnx")


def test_a_file_that_is_only_touched_costs_no_window(start, tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(GOOD)
    running = start()
    first = running.loaded
    path.unlink()
    until(lambda: running.problem)
    path.write_bytes(GOOD)
    until(lambda: not running.problem)
    assert running.loaded is first


def test_a_baseline_of_another_layout_replaces_neither_the_good_one_nor_its_copy(start, tmp_path):
    (tmp_path / "m.onnx").write_bytes(GOOD)
    scene, path, contents = Scene(1772, look_up("6205").orders), tmp_path / "b.json", []
    pair = np.array([render(scene, seconds=12, seed=seed) for seed in range(2)])
    for samples, layout in ((pair, {"channel": 1}), (pair[0], {"channel": 0})):
        listenstick.learn(samples, 16000, rpm=1800, output=path, force=True, **layout)
        contents.append(path.read_bytes())
    wrong, good = contents
    array, heard = 'channel = 0\nbaseline = "b.json"', [block_of(pair[0])]

    def copies():
        return [copy.read_bytes() for copy in tmp_path.glob("*/b.json")]

    running = start(array=array, sound=heard)
    digest = running.loaded.baselines
    until(lambda: copies() == [good])
    path.write_bytes(wrong)
    assert "levels differ" in until(lambda: running.problem)
    assert (running.loaded.baselines, copies()) == (digest, [good])

    running = start(array=array, sound=(later := []))
    assert running.loaded.baselines != digest  # no sound has shown it to be wrong yet
    later += heard
    assert "last worked" in until(lambda: running.problem)
    assert (running.loaded.baselines, copies()) == (digest, [good])
