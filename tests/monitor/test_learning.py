"""A monitor that was given no baseline, with its first five minutes cut to 9 s."""

import itertools

import pytest

from analysers import block_of
from listenstick.config import parse_config
from listenstick.follow import learner
from listenstick.machine.catalogue import look_up
from listenstick.monitor.commands import Command
from listenstick.monitor.control import send, status_of
from listenstick.monitor.learning import Learning, LearningWriter
from listenstick.monitor.outputs.modbus import registers
from listenstick.monitor.replay import replaying
from listenstick.monitor.status import snapshot_record
from listenstick.results import State
from listenstick.sources.simulator import Scene, render

BEARING = '[[bearing]]\nname = "de"\nrpm = 1800\ndesignation = 6205\n'
SEEDS = itertools.count()


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(learner, "USABLE_S", 9.0)


def monitor(folder, array=""):
    config = parse_config(f"{BEARING}[[array]]\n{array}\n[alarm]\nwarning_after_s = 1", folder)
    return replaying(config, folder, lambda note: None)


def hear(replay, seconds, faults=None, db=0):
    scene = Scene(1772, look_up("6205").orders, faults or {})
    x = 10 ** (db / 20) * render(scene, seconds=seconds, seed=next(SEEDS))
    return list(replay.hear([block_of(x)]))[-1].status


def baseline_of(replay):
    snapshot = replay.monitor.store.snapshot()
    return snapshot_record(snapshot)["bearings"][0]["baseline"]["state"], registers(snapshot)[18]


def stored(folder):
    return status_of(folder)["bearings"][0]["baseline"]["state"]


def test_it_learns_says_so_and_keeps_it_until_the_bearing_is_replaced(tmp_path):
    with monitor(tmp_path) as replay:
        assert hear(replay, 6).heard.health_db is None
        assert baseline_of(replay) == ("learning", 1)
        assert hear(replay, 6).heard.health_db == pytest.approx(0, abs=1.5)
        assert baseline_of(replay) == ("refining", 2)
    assert stored(tmp_path) == "refining"
    with monitor(tmp_path) as replay:
        louder = hear(replay, 3, db=10)
        assert (louder.heard.state, louder.shown.state) == (State.WARNING, State.UNKNOWN)

    send(tmp_path, Command("replaced", by="fitter"))
    assert stored(tmp_path) == "learning"
    assert [path.suffix for path in tmp_path.glob("learned-*")] == [".old"]
    with monitor(tmp_path) as replay:
        assert hear(replay, 12, {"outer": 0}).alarm  # the new bearing is faulty too
        assert baseline_of(replay) == ("learning", 1)
        replay.monitor.obey(Command("replaced", by="fitter"))
        assert hear(replay, 12, db=10).heard.health_db == pytest.approx(0, abs=1.5)


def test_it_can_be_switched_off(tmp_path):
    with monitor(tmp_path, "learn = false") as replay:
        assert hear(replay, 12).heard.health_db is None
        assert baseline_of(replay) == ("none", 0)
    assert (stored(tmp_path), list(tmp_path.glob("learned-*"))) == ("none", [])


def test_a_damaged_file_is_kept_and_a_bad_disk_is_a_problem(tmp_path):
    with monitor(tmp_path) as replay:
        hear(replay, 9)
        learned = replay.monitor.learning.learners["array"].baseline
    (path,) = tmp_path.glob("learned-*")
    path.write_text("{")
    folder = tmp_path / "gone"
    arrays = parse_config("[[array]]", tmp_path).arrays
    damaged, homeless = Learning(arrays, tmp_path), Learning(arrays, folder)
    assert damaged.status().state == "learning"
    assert "learned afresh" in damaged.news()[0]
    for learning in (damaged, homeless):
        learning.learners["array"].baseline = learned
        learning.store()
    assert path.with_suffix(".old").read_text() == "{"
    assert "a restart would lose it" in homeless.problem

    folder.mkdir()
    writer = LearningWriter(homeless)
    writer.start()
    writer.end()
    writer.join()
    assert homeless.problem is None
    assert Learning(arrays, folder).learners["array"].baseline == learned
