"""The commands from end to end, through the real reader, listener and starter model."""

import itertools
import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app, demo_show
from listenstick.diagnosis.catalogue import look_up
from listenstick.sources.simulator import Scene, render

MACHINE = ("--rpm", "1800", "--bearing", "6205")
TWO_BEARINGS = """
machine = "[red]Fan[/] 3"
[[bearing]]
name = "motor"
rpm = 1800
designation = 6205
[[bearing]]
name = "idler"
rpm = 1800
geometry = [14, 6, 40]
"""


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    orders = look_up("6205").orders
    sound = render(Scene(1770, orders), seconds=12)
    struck = sound.copy()
    time_s = np.arange(8000) / 16000
    struck[95_900:103_900] += 0.8 * np.exp(-time_s / 0.03) * np.sin(2 * np.pi * 1900 * time_s)
    for name, samples in {
        "sound": sound,
        "struck": struck,
        "outer": render(Scene(1770, orders, {"outer": -2}), seconds=12),
        "silent": np.zeros(6 * 16000),
    }.items():
        soundfile.write(folder / f"{name}.wav", samples, 16000)
    (folder / "empty.wav").touch()
    (folder / "two.toml").write_text(TWO_BEARINGS)
    return folder


@pytest.fixture
def run(takes, monkeypatch):
    monkeypatch.chdir(takes)
    return lambda *args, **env: CliRunner().invoke(
        app, list(map(str, args)), env=env, catch_exceptions=False
    )


def records(result):
    return [json.loads(line, parse_constant=pytest.fail) for line in result.stdout.splitlines()]


def runs(values):
    return [value for value, _ in itertools.groupby(values)]


def test_diagnose_json(run):
    result = run("diagnose", "outer.wav", "sound.wav", "silent.wav", *MACHINE, "--json")
    outer, sound, silent = records(result)
    assert result.exit_code == 0
    assert [outer["state"], sound["state"], silent["state"]] == ["damage", "ok", "unknown"]
    assert (outer["file"], outer["bearing"], outer["faults"]) == ("outer.wav", "6205", ["outer"])
    assert (outer["rate_hz"], outer["length_s"]) == (16000, 12)
    assert outer["rpm"] == pytest.approx(1770, rel=0.01)
    line = outer["lines"][0]
    assert set(line) >= {"fault", "harmonic", "expected_hz", "found_hz", "db"}
    assert line["found_hz"] == pytest.approx(line["harmonic"] * 3.585 * 1770 / 60, rel=0.01)


def test_diagnose_for_a_reader(run):
    text = run("diagnose", "outer.wav", *MACHINE).stdout
    assert text.startswith("outer.wav: 6205: DAMAGE (outer)\n")
    for part in ("Advice", "found Hz", "rpm measured (1800 stated)", "SKF", "16000 Hz, 12.0 s"):
        assert part in text


@pytest.mark.parametrize("flags", [(), MACHINE[:2], MACHINE[2:]])
def test_a_faulty_bearing_is_not_ok_for_want_of_facts(run, flags):
    (verdict,) = records(run("diagnose", "outer.wav", *flags, "--json"))
    assert verdict["state"] != "ok"


@pytest.mark.parametrize("command", [("diagnose",), ("monitor", "--replay")])
def test_bad_files_cost_one_line_each_and_the_rest_are_heard(run, command):
    result = run(*command, "none.wav", "empty.wav", "*.flac", "sound.wav", *MACHINE, "--json")
    assert result.exit_code == 1
    assert {record["file"] for record in records(result)} == {"sound.wav"}
    errors = result.stderr.splitlines()
    for name, line in zip(("none.wav", "empty.wav", "*.flac"), errors, strict=True):
        assert name in line


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (("diagnose", "sound.wav", "--geometry", "9,25,52"), "bore and outside"),
        (("diagnose", "sound.wav", "--orders", "3.585,5.415,4.714,0.398"), "doubled"),
        (("diagnose", "sound.wav", "--model", "sound.wav"), "sound.wav"),
        (("demo", "--config", "none.toml"), "none.toml"),
        (("monitor", "two.toml"), "--replay"),
    ],
)
def test_bad_settings_stop_the_command_with_one_line(run, args, says):
    result = run(*args)
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert says in line


def test_each_bearing_gets_a_verdict_and_names_stay_text(run):
    motor, idler = records(run("diagnose", "outer.wav", "--config", "two.toml", "--json"))
    assert (motor["bearing"], motor["faults"], idler["bearing"]) == ("motor", ["outer"], "idler")
    assert "[red]Fan[/] 3, idler" in run("diagnose", "outer.wav", "--config", "two.toml").stdout


@pytest.mark.parametrize(
    "args",
    [
        ("two.toml", "--replay", "silent.wav", "sound.wav"),
        ("--replay", "silent.wav", "sound.wav", "two.toml"),
        ("--replay=silent.wav", "sound.wav", "--config", "two.toml"),
        ("--replay", "silent.wav", "--config", "two.toml", "--replay", "sound.wav"),
    ],
)
def test_replay_takes_its_files_in_order(run, args):
    heard = records(run("monitor", *args, "--json"))
    assert runs(record["file"] for record in heard) == ["silent.wav", "sound.wav"]
    assert {record["bearing"] for record in heard} == {"motor", "idler"}


def test_a_hammer_blow_raises_nothing(run):
    heard = records(run("monitor", "--replay", "struck.wav", *MACHINE, "--json"))
    assert [record["time"] for record in heard] == [3, 6, 9, 12]
    assert {record["state"] for record in heard} <= {"ok", "unknown"}
    assert heard[-1]["state"] == "ok"


@pytest.mark.parametrize("level_db", [10, -6])
def test_three_odd_seconds_do_not_echo_into_an_alarm(run, tmp_path, level_db):
    orders = look_up("6205").orders
    samples = render(Scene(1770, orders), seconds=24)
    odd = render(Scene(1770, orders, {"inner": level_db}), seconds=24)
    samples[72_000:120_000] = odd[72_000:120_000]  # across the second and third windows
    soundfile.write(tmp_path / "odd.wav", samples, 16000)
    heard = records(run("monitor", "--replay", tmp_path / "odd.wav", *MACHINE, "--json"))
    assert runs(record["state"] for record in heard) == ["ok", "unknown", "ok"]
    assert {record["window"]["state"] for record in heard[3:]} == {"ok"}


def test_a_fault_raises_outlasts_silence_and_clears_after_the_repair(run):
    files = ["sound.wav", *["outer.wav"] * 3, "silent.wav", *["sound.wav"] * 3]
    heard = records(run("monitor", "--replay", *files, *MACHINE, "--json"))
    changes = [(record["time"], record["state"]) for record in heard if record["changed"]]
    assert changes == [(3, "ok"), (15, "unknown"), (27, "warning"), (42, "damage"), (84, "ok")]
    deaf = [record for record in heard if record["file"] == "silent.wav"]
    assert [(r["state"], r["faults"], r["window"]["state"]) for r in deaf] == [
        ("damage", ["outer"], "unknown")
    ] * 2


def test_an_alarm_for_a_reader_has_names_and_evidence(run):
    text = run("monitor", "two.toml", "--replay", "outer.wav", "outer.wav").stdout
    assert "0:00:15  [red]Fan[/] 3, motor  WARNING (outer)" in text
    assert "found Hz" in text


def test_demo_in_a_pipe(run):
    text = run("demo").stdout
    states = runs(line.split()[3] for line in text.splitlines() if line.startswith("  ["))
    assert (states[0], states[-2:]) == ("OK", ["WARNING", "DAMAGE"])
    assert "WARNING" not in text.partition("A pit opens")[0]
    assert "last word: DAMAGE (inner)" in text
    assert "\x1b" not in text


def test_demo_in_a_terminal_ends_on_a_red_ring(run, monkeypatch):
    monkeypatch.setattr(demo_show, "_SHOW_S", 0)
    result = run("demo", FORCE_COLOR="1", NO_COLOR=None, TERM="xterm", COLORTERM="truecolor")
    assert result.stdout.rpartition("A simulated")[2].count("38;2;255;0;0m●") == 8


@pytest.mark.parametrize(
    "line",
    [
        "fstf-air/inner_600.mat --rate 44100 --rpm 600 --bearing 6004",
        "cwru/105.mat --channel X105_DE_time --rate 12000 --rpm 1797 --bearing 6205",
    ],
)
def test_real_inner_race_faults(run, data, line):
    file, *flags = line.split()
    (verdict,) = records(run("diagnose", data / file, *flags, "--json"))
    assert verdict["faults"][0] == "inner"
