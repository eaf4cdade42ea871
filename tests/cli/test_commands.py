"""The commands from end to end, through the real reader, analyser and starter model."""

import csv
import itertools
import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick.machine.catalogue import look_up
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
    assert "Urgency   plan" in text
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
        (("monitor",), "--replay"),
        (("diagnose", "sound.wav", "--rpm", "1,480"), "thousands"),
        (("diagnose", "sound.wav", "--rpm", "1.480"), "thousands"),
        (("diagnose", "sound.wav", "--rpm", "0-1800"), "0 rpm"),
        (("diagnose", "sound.wav", "--rpm", "60-1800"), "too wide"),
        (("diagnose", "sound.wav", "--bearing", "52x25"), "bore first"),
        (("diagnose", "sound.wav", "--bearing", "25x52/30"), "one row"),
        (("diagnose", "sound.wav", "--direction", "90"), "--array"),
        (("learn", "sound.wav", "-o", "b.json", "--direction", "90"), "--array"),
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


def test_a_fault_raises_outlasts_silence_and_unlatched_clears_after_the_repair(run, tmp_path):
    (config := tmp_path / "c.toml").write_text("[alarm]\nlatch = false")
    files = ["sound.wav", *["outer.wav"] * 3, "silent.wav", *["sound.wav"] * 3]
    heard = records(run("monitor", config, "--replay", *files, *MACHINE, "--json"))
    changes = [(record["time"], record["state"]) for record in heard if record["changed"]]
    assert changes == [(3, "ok"), (15, "unknown"), (27, "warning"), (42, "damage"), (84, "ok")]
    deaf = [record for record in heard if record["file"] == "silent.wav"]
    assert [(r["state"], r["faults"], r["window"]["state"]) for r in deaf] == [
        ("damage", ["outer"], "unknown")
    ] * 2


def test_an_alarm_for_a_reader_has_names_and_evidence(run):
    text = run("monitor", "two.toml", "--replay", "outer.wav", "outer.wav").stdout
    # The idler's lines lie beside shaft harmonics, so the windows that both share are longer.
    assert "0:00:17  [red]Fan[/] 3, motor  WARNING (outer)" in text
    assert "found Hz" in text


def test_results_as_a_spreadsheet(run, takes, tmp_path):
    (tmp_path / "=1+1.wav").write_bytes((takes / "outer.wav").read_bytes())
    (tmp_path / "empty.wav").touch()
    (tmp_path / "pump.toml").write_text('machine = "=HYPERLINK(\\"x\\"), Süd"', "utf-8")
    sheet = tmp_path / "results.csv"
    for _ in range(2):  # the second time, the results lie among the recordings
        result = run(
            "diagnose", tmp_path, *MACHINE, "--csv", sheet, "--config", tmp_path / "pump.toml"
        )
        assert result.exit_code == 1
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            outer, empty = csv.DictReader(file)
        assert (outer["state"], outer["faults"]) == ("damage", "outer")
        assert outer["machine"] == '\'=HYPERLINK("x"), Süd'
        assert (empty["state"], empty["reason"][:8]) == ("unknown", "Not read")


def test_results_never_replace_a_recording(run, tmp_path):
    (tmp_path / "take.csv").write_text("1\n2\n")
    result = run("diagnose", "sound.wav", "--csv", tmp_path / "take.csv")
    assert (result.exit_code, result.stdout) == (1, "")
    assert (tmp_path / "take.csv").read_text() == "1\n2\n"


def test_earlier_results_outlast_a_slip_and_keep_their_remarks(run, tmp_path):
    sheet = tmp_path / "results.csv"
    assert run("diagnose", "silent.wav", "--csv", sheet).exit_code == 0
    earlier = sheet.read_bytes()
    for slip in (sheet, "none.wav"):
        assert run("diagnose", slip, "--csv", sheet).exit_code == 1
        assert sheet.read_bytes() == earlier
    sheet.write_bytes(remarked := earlier.replace(b"\r\n", b",greased\r\n"))
    assert run("diagnose", "silent.wav", "--csv", sheet).exit_code == 1
    assert sheet.read_bytes() == remarked


@pytest.mark.parametrize("size", ["25x52", "25 x 52 x 15 mm", "25,0×52,0/9"])
def test_a_size_stands_for_an_unlisted_bearing(run, size):
    (verdict,) = records(run("diagnose", "outer.wav", "--rpm", 1800, "--bearing", size, "--json"))
    assert verdict["faults"] == ["outer"]
    assert "estimated" in verdict["reason"]


@pytest.mark.parametrize("speeds", ["600-3000", "3000:600", "600 to 3000 rpm"])
def test_a_range_stands_for_a_speed(run, speeds):
    (verdict,) = records(run("diagnose", "outer.wav", "--rpm", speeds, "--bearing", 6205, "--json"))
    assert verdict["faults"] == ["outer"]
    assert verdict["rpm"] == pytest.approx(1770, rel=0.003)


def test_a_direction_needs_an_array_in_a_replay_but_not_before_a_live_start(run, monkeypatch):
    started = []
    monkeypatch.setattr("listenstick.cli.monitor_runs.live", lambda c, *_, **__: started.append(c))
    assert run("monitor", *MACHINE, "--direction", 90).exit_code == 0
    assert started[0].bearings[0].direction == 90
    assert "--array" in run("monitor", "--replay", "sound.wav", "--direction", 90).stderr
