"""`setup`, `doctor` and `record` as processes, with an array."""

import errno
import signal
import stat
from importlib.util import find_spec

import numpy as np
import pytest
import soundfile

from listenstick.config import load_config
from listenstick.hardware.ring import DARK, WHITE, LedLayout, led_facing
from listenstick.sources.manifest import read_manifest
from rig import BEARING, bearing, from_azimuth, until

PACE = 10
BEARING_DBFS = 20 * np.log10(bearing().std())
CONFIG = f'machine = "Fan 3"\nstate_dir = "state"\n{BEARING}'
PINS = "[gpio]\nrelay = 23\nrunning = 6\n"


def setup(rig, *flags, **options):
    facts = ("--machine", "Fan 3", "--rpm", "1800", "--ratio", "1", "--bearing", "6205")
    done = rig.run("setup", "--root", rig.home, *facts, *flags, **options)
    path = rig.home / "etc/listenstick/config.toml"
    return done, load_config(path).arrays if path.exists() else None


def doctor(rig, config=CONFIG, **options):
    """The failures' texts by check, and all findings by check."""
    done = rig.run("doctor", "--config", rig.write("config.toml", config), "--json", **options)
    failures = {each["check"]: each["text"] for each in done.records if each["outcome"] == "fail"}
    assert done.returncode == bool(failures)
    return failures, {each["check"]: each for each in done.records}


def record(rig, label, *flags):
    return rig.start("record", label, "--config", rig.write("config.toml", CONFIG), *flags)


def takes(rig):
    return sorted((rig.home / "recordings").glob("*.wav"))


def test_setup_records_the_level_and_learns_which_led_is_which(rig):
    array = rig.plug(pace=PACE)
    # This board's LED 0 is at 12 o'clock and counts clockwise. The first reading is a slip.
    done, (written,) = setup(rig, "--ask", typed="\ny\ny\n12\n4\nnoon\n12\n3\n")
    assert done.returncode == 0
    assert written.running_dbfs == pytest.approx(BEARING_DBFS, abs=1)
    assert [frame.index(WHITE) for frame in array.frames[:-1]] == [0, 3, 0, 3]
    assert array.frames[-1] == DARK
    wired = LedLayout(written.first_led_deg, written.leds_clockwise).wired(range(12))
    hours = {90: 0, 0: 3, 270: 6, 150: 10}
    assert {azimuth: wired.index(led_facing(azimuth)) for azimuth in hours} == hours


def test_setup_gives_two_arrays_their_ports_and_levels(rig):
    rig.plug("1-1.2", pace=PACE)
    rig.plug("1-1.3", pace=PACE, sound=bearing() / 10)
    _, arrays = setup(rig)
    assert [array.port for array in arrays] == ["1-1.2", "1-1.3"]
    assert arrays[0].running_dbfs - arrays[1].running_dbfs == pytest.approx(20, abs=0.5)


def test_setup_takes_no_level_from_silence(rig):
    rig.plug(pace=PACE, sound=np.zeros((4, 100)))
    done, arrays = setup(rig, "--listen")
    assert (done.returncode, arrays) == (1, None)
    done, (written,) = setup(rig)
    assert (done.returncode, written.running_dbfs) == (0, None)
    assert "silence" in done.stderr


def test_doctor_passes_a_sound_installation_and_switches_no_output_on(rig):
    array = rig.plug(pace=PACE, direction_deg=123)
    config = f"{CONFIG}{PINS}[[array]]\nrunning_dbfs = {BEARING_DBFS}\n"
    done = rig.run("doctor", "--config", rig.write("config.toml", config), inputs={6: False})
    assert done.returncode == 0
    passed = {line[6:21].strip() for line in done.stdout.splitlines() if line.startswith("PASS")}
    assert passed == {
        *("array", "firmware", "control", "ring", "permissions", "sound", "running level"),
        *("speed", "pace", "pins", *(f"microphone {n}" for n in (1, 2, 3, 4))),
    }
    for fact in ("123 degrees", "running is closed", "-34 dBFS", "(1800 given)"):
        assert fact in done.stdout
    assert [frame.index(WHITE) for frame in array.frames[:-1]] == list(range(12))
    assert array.frames[-1] == DARK
    assert [level for _, level in done.pin_changes(23)] == [False, None]


def test_doctor_names_each_bad_microphone_and_whatever_else_fails(rig):
    noise = from_azimuth(np.random.default_rng(1).normal(0, 0.02, 160_000), 0)
    rig.plug(pace=PACE, sound=noise * [[1], [0], [0.1], [40]], stuck=[(18, 27)])
    config = f"{CONFIG}{PINS}[[array]]\nrunning_dbfs = -10\n"
    failures, _ = doctor(rig, config, env={"GPIOZERO_PIN_FACTORY": "lgpio"})
    remedies = {
        "control": "HPFONOFF",
        "microphone 2": "silence",
        "microphone 3": "clear the holes",
        "microphone 4": "further from the machine",
        "running level": "start the machine",
        "speed": "tachometer",
        "pins": "no GPIO chip" if find_spec("lgpio") else "install python3-lgpio",
    }
    assert failures.keys() == remedies.keys()
    assert all(remedy in failures[check] for check, remedy in remedies.items())


def test_doctor_says_what_keeps_it_from_hearing(rig):
    assert "USB data cable" in doctor(rig)[0]["array"]
    array = rig.plug(channels=1)
    assert "6_channels_firmware.bin" in doctor(rig)[0]["firmware"]
    array.unplug()
    array.firmware["channels"], array.refusal = 6, errno.EACCES
    array.plug(card=3)
    assert "group audio" in doctor(rig)[0]["permissions"]
    array.node.chmod(0o444)
    assert "plugdev" in doctor(rig, privileged=False)[0]["permissions"]


def test_record_adds_takes_that_hold_what_was_played_and_overwrites_none(rig):
    rig.plug(pace=PACE)
    assert record(rig, "Healthy", "--seconds", "2").wait().returncode == 0
    (first,) = takes(rig)
    content = first.read_bytes()
    assert record(rig, "../=outer", "--seconds", "1.5", "--unit", "spare").wait().returncode == 0
    assert first.read_bytes() == content
    assert stat.S_IMODE(first.stat().st_mode) & 0o007 == 0

    rows = read_manifest(rig.home / "recordings/manifest.csv")
    assert [row.file for row in rows] == takes(rig)
    assert [(row.label, row.unit, row.rig, row.rpm, row.array) for row in rows] == [
        ("healthy", "Fan 3, drive end", "Fan 3", 1800, "respeaker"),
        ("../=outer", "spare", "Fan 3", 1800, "respeaker"),
    ]
    assert rows[0].orders.bpfo == pytest.approx(3.585, abs=0.001)
    heard, rate_hz = soundfile.read(first)
    assert (heard.shape, rate_hz) == ((32000, 4), 16000)
    played = np.round(bearing().T * 2**15) / 2**15
    start = np.flatnonzero((played == heard[0]).all(axis=1))[0]
    assert np.array_equal(heard, played[start : start + 32000])


@pytest.mark.parametrize("mishap", ["overrun", "unplug", "interrupt"])
def test_record_keeps_the_unbroken_start_of_a_take_that_is_cut_short(rig, mishap):
    array = rig.plug(pace=4)
    process = record(rig, "inner", "--seconds", "600")
    until(lambda: takes(rig) and takes(rig)[0].stat().st_size > 400_000)
    if mishap == "interrupt":
        process.stop(signal.SIGINT)
    else:
        getattr(array, mishap)()
    assert process.wait().returncode == 0
    assert "ends early" in process.stderr
    (row,) = read_manifest(rig.home / "recordings/manifest.csv")
    assert 2 < soundfile.info(row.file).duration < 600


def test_record_keeps_no_silence(rig):
    rig.plug(pace=PACE).dead = {0, 1, 2, 3}
    done = record(rig, "healthy", "--seconds", "2").wait()
    assert done.returncode == 1
    assert "silence" in done.stderr
    assert not list((rig.home / "recordings").iterdir())


def test_commands_hear_through_a_monitor_that_holds_the_array(rig):
    array = rig.plug(pace=2)
    monitor = rig.start("monitor", rig.write("monitor.toml", CONFIG + PINS), inputs={6: False})
    until(lambda: array.played_s > 1)
    assert record(rig, "healthy", "--seconds", "2").wait().returncode == 0
    assert soundfile.info(takes(rig)[0]).frames == 32000
    assert [sent["index"] for sent in array.requests].count(18) == 2  # one connection in all
    assert "give the monitor's --config" in rig.run("record", "healthy").stderr

    assert doctor(rig, CONFIG + PINS)[1]["speed"]["outcome"] == "pass"

    array.time_out()
    until(lambda: "does not answer" in monitor.stdout + monitor.stderr)
    failures, _ = doctor(rig, CONFIG + PINS)
    # Between its tries the monitor lets go of the array, so the doctor may meet the fault too.
    assert failures.keys() - {"control"} == {"monitor"}
    assert any("does not answer" in text for text in failures.values())
    assert monitor.returncode is None


def test_a_drives_range_a_ratio_and_a_size_go_from_setup_to_doctor_record_and_status(rig):
    array = rig.plug(pace=PACE, sound=bearing() / 5)  # as at its slowest
    facts = ("--rpm", "2400-4000", "--ratio", "1/2", "--bearing", "25x52")
    assert "slowest" in rig.run("setup", "--root", rig.home, *facts).stderr
    config = 'state_dir = "state"\n' + (rig.home / "etc/listenstick/config.toml").read_text()
    array.play(bearing())
    failures, findings = doctor(rig, config)
    assert failures.keys() <= {"pace"}
    assert "(1200 to 2000 given)" in findings["speed"]["text"]

    flags = ("--config", "config.toml")
    assert rig.run("record", "healthy", "--seconds", 1, "--rpm", 1800, *flags).returncode == 0
    (row,) = read_manifest(rig.home / "recordings/manifest.csv")
    assert (row.rpm, row.orders) == (1800, None)  # an estimate is no fact to train on

    array.play(bearing("outer"))
    monitor = rig.start("monitor", *flags)
    until(lambda: "WARNING (outer)" in monitor.stdout or "DAMAGE (outer)" in monitor.stdout)
    assert "estimated" in rig.run("status", *flags).stdout
