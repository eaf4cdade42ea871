"""What raises, keeps and ends an alarm, on simulated sound through the whole pipeline."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import listenstick
from analysers import block_of, starter
from listenstick.cli import app
from listenstick.config import parse_config
from listenstick.diagnosis.measure.levels import level_dbfs
from listenstick.machine.catalogue import look_up
from listenstick.monitor import replay as replay_module
from listenstick.monitor.commands import Command
from listenstick.monitor.replay import Replay
from listenstick.results import State, Verdict
from listenstick.sources.simulator import Scene, render
from listenstick.stream import WindowVerdict, analyser_for
from servers import free_port

BEARING = '[[bearing]]\nname = "de"\nrpm = 1800\ndesignation = 6205\n'
QUICK = "[alarm]\nwarning_after_s = 1\ndamage_after_s = 1\nclear_after_s = 1\nlatch = false\n"


@pytest.fixture
def sound():
    seeds = itertools.count()

    def sound(faults=None, seconds=12, rpm=1772.0, db=0.0, **scene):
        scene = Scene(rpm, look_up("6205").orders, faults or {}, **scene)
        return 10 ** (db / 20) * render(scene, seconds=seconds, seed=next(seeds))

    return sound


def hiss(db, seconds=12):
    """Against the level of a simulated machine."""
    return np.random.default_rng(0).normal(0, 0.02 * 10 ** (db / 20), seconds * 16000)


def replay_of(array="", alarm=QUICK, folder=Path()):
    config = parse_config(f"{BEARING}[[array]]\n{array}\n{alarm}", folder)
    return Replay(config, analyser_for(config, config.arrays[0], starter(), live=True))


def shown(replay, samples):
    return "".join(report.status.shown.state[0] for report in replay.hear([block_of(samples)]))


def test_damage_stands_through_a_stop_beside_a_fan_faint_hiss_and_loud_noise(sound):
    replay = replay_of()
    assert shown(replay, sound({"outer": 2}))[-1] == "d"
    fan = {"build": 3, "blades": 7, "blades_db": 0.0}
    for samples in (
        sound(rpm=1775.0, db=-12, **fan),
        sound(rpm=1775.0, **fan),
        sound(rpm=1470.0, **fan),
        hiss(-25),
        sound({"outer": 2}) + hiss(20),
        sound({"outer": 2}) + hiss(10),
    ):
        assert shown(replay, samples) == "dddd"
    assert shown(replay, sound())[-1] == "o"


def test_damage_stands_through_a_stop_beside_real_machines(sound, data):
    replay = replay_of()
    assert shown(replay, sound({"outer": 2}))[-1] == "d"
    for path in sorted((data / "machine-noise").glob("*_1.wav")):
        noise = soundfile.read(path)[0][:, 0]
        for level in (0.02, 0.005):  # that of the machine, and 12 dB less
            assert shown(replay, level * noise / noise.std()) == "dddd", path.name


def test_a_quiet_machine_that_is_heard_turning_is_not_stopped(sound):
    replay = replay_of(f"running_dbfs = {level_dbfs(sound()[None], 16000)}")
    quiet = [sound(seconds=3, db=-14), sound(seconds=3, db=-30), hiss(-14, 3)]
    assert [shown(replay, samples) for samples in quiet] == ["o", "u", "s"]
    faulty_then_at_rest = np.concatenate([sound({"outer": 2}, db=-14), hiss(-14, 6)])
    heard = [report.status.heard.state for report in replay.hear([block_of(faulty_then_at_rest)])]
    assert heard == ["damage"] * 4 + ["stopped"] * 2


def test_a_machine_that_runs_for_10_s_at_a_time_raises_its_alarm(sound):
    replay, states = replay_of(alarm=""), ""
    at_rest = Verdict("de", State.STOPPED, "At rest.")
    for _ in range(4):
        states += shown(replay, sound({"outer": 2}, 10))[-1]
        replay.monitor.take(WindowVerdict(replay.analyser.array, at_rest, 590))
    assert states == "uwdd"


def test_one_recording_leaves_the_size_unknown_and_an_alarm_advises_by_its_course(sound):
    samples = sound({"outer": 2})
    advice = listenstick.diagnose(samples, 16000, rpm=1800, bearing="6205").advice
    assert "size" in advice
    assert "listen again within two days" in advice
    *_, last = replay_of().hear([block_of(samples)])
    assert "listen again" not in last.status.shown.advice
    assert "daily" in last.status.shown.advice
    assert not listenstick.diagnose(sound(seconds=4), 16000, rpm=1800, bearing="6205").advice


@pytest.mark.parametrize("with_baseline", [False, True])
def test_a_false_alarm_teaches_its_family_up_to_its_level(sound, tmp_path, with_baseline):
    if with_baseline:
        healthy = sound(seconds=60)
        listenstick.learn(healthy, 16000, rpm=1800, bearing="6205", output=tmp_path / "b.json")
    replay = replay_of('baseline = "b.json"' * with_baseline, folder=tmp_path)
    assert shown(replay, sound({"outer": -4}, 15))[-1] == "d"
    (event,) = replay.monitor.obey(Command("false", "a fitter"))
    assert "impacts at 105." in event.text
    assert shown(replay, sound({"outer": -4}, 15)) == "ooooo"
    assert shown(replay, sound({"outer": 4}))[-1] == "d"
    assert shown(replay, sound({"outer": -4}))[-1] == "o"
    assert shown(replay, sound({"inner": -4}))[-1] in "wd"
    replay.monitor.obey(Command("replaced", "a fitter"))
    assert shown(replay, sound({"outer": -4}))[-1] == "d"


def test_what_was_taught_is_listed_outlasts_a_restart_and_can_be_undone(sound, tmp_path):
    (config := tmp_path / "c.toml").write_text(BEARING + QUICK)
    soundfile.write(wav := tmp_path / "a.wav", sound({"outer": 0}), 16000)

    def run(*words):
        words = [*map(str, words), "--state-dir", str(tmp_path / "state")]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    def last_state():
        lines = run("monitor", config, "--replay", wav, "--json").stdout.splitlines()
        return json.loads(lines[-1])["state"]

    assert last_state() == "damage"
    assert run("alarm", "false").exit_code == 0
    assert last_state() == "ok"
    (taught,) = json.loads(run("status", "--json").stdout)["bearings"][0]["taught"]
    assert "outer race" in taught["text"]
    assert f"{taught['text']} (false alarm {taught['id']})" in run("status").stdout
    assert run("alarm", "forget", "--id", taught["id"] + 1).exit_code == 1
    assert "can again be raised" in run("alarm", "forget", "--id", taught["id"]).stdout
    assert last_state() == "damage"


def test_a_replay_can_keep_the_sounds_pace_and_gives_the_pages_address(
    sound, tmp_path, monkeypatch
):
    class FakeTime:
        now_s = 100.0

        def monotonic(self):
            return self.now_s

        def sleep(self, seconds):
            self.now_s += seconds

    monkeypatch.setattr(replay_module, "time", fake := FakeTime())
    port = free_port()
    (tmp_path / "c.toml").write_text(f'state_dir = "live"\n{BEARING}[page]\nport = {port}')
    soundfile.write(wav := tmp_path / "a.wav", sound(seconds=6), 16000)
    words = ["monitor", str(tmp_path / "c.toml"), "--replay", str(wav), str(wav)]
    assert f"http://127.0.0.1:{port}/" in CliRunner().invoke(app, words).stderr
    assert fake.now_s == 100
    assert CliRunner().invoke(app, [*words, "--real-time"]).exit_code == 0
    assert fake.now_s == pytest.approx(112)
