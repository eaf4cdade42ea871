"""A start that finds its model spoilt. tests/rig/test_monitor.py has the running monitor."""

import pytest

from listenstick.config import parse_config
from listenstick.diagnosis.model import model_content
from listenstick.errors import InputError
from listenstick.monitor import reload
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

    def start(model="m.onnx"):
        end()
        config = parse_config(f'model = "{model}"\n[[array]]\n[[bearing]]\nrpm = 1800', tmp_path)
        started.append(reload.Reloader(config, tmp_path, lambda loaded: None))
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
