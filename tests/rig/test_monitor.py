"""The real `listenstick monitor` process on the rig: what it shows, and what it survives."""

import json
import resource
import select
import shutil
import signal
import socket
import sys
import time
from importlib import resources
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick.hardware.ring import AMBER, BLUE, DARK, GREEN, OFF, RED
from listenstick.monitor.control import ask
from listenstick.monitor.history import open_history
from monitor_parts import GPIO, PIN_TABLE, PINS
from rig import BEARING, bearing, until

# Three windows raise or clear an alarm, which is the least there is.
QUICK = "[alarm]\nwarning_after_s = 1\ndamage_after_s = 1\nclear_after_s = 1\nlatch = false\n"
PACE = 4


def config(rig, *tables, top=""):
    text = "\n".join([f'state_dir = "state"\n{top}', BEARING, *tables])
    return rig.write("config.toml", text)


def start(rig, *tables, top="", running=True, **options):
    path = config(rig, GPIO + "unknown_after_s = 6\n", *tables, top=top)
    return rig.start("monitor", path, inputs={PINS["running"]: not running}, **options)


def status(rig):
    return until(lambda: ask(rig.home / "state"))


def problems(rig):
    return " ".join(status(rig)["instrument"]["problems"])


def state(rig):
    return status(rig)["bearings"][0]["state"]


def command(rig, *words):
    """In this process, which spares a start."""
    result = CliRunner().invoke(app, [*map(str, words), "--config", str(rig.home / "config.toml")])
    assert result.exit_code == 0, result.output
    return result.stdout


def await_pins(monitor, situation):
    """Until the pins are as that row of the manual's table."""
    row = PIN_TABLE[situation]
    levels = {"on": True, "off": False, "open": None}
    steady = {name: levels[word] for name, word in row.items() if word != "beats"}
    until(lambda: {name: monitor.pin(PINS[name]) for name in steady} == steady)


def await_frame(array, shape, colour):
    since_s = time.monotonic()
    frame = tuple(colour if led == "O" else OFF for led in shape)
    until(lambda: frame in array.frames_since(since_s))


def press(monitor):
    monitor.drive(PINS["acknowledge"], False)
    until(lambda: not monitor.pin(PINS["horn"]))
    monitor.drive(PINS["acknowledge"], True)


def test_a_healthy_bearing_then_a_faulty_one_then_sigterm(rig):
    array = rig.plug(pace=PACE)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(rig.folder / "notify"))
        systemd.settimeout(60)
        layout = "[[array]]\nfirst_led_deg = 90\nleds_clockwise = true\n"
        monitor = start(rig, layout, env={"NOTIFY_SOCKET": str(rig.folder / "notify")})
        assert systemd.recv(200) == b"READY=1"
        assert systemd.recv(200).startswith(b"WATCHDOG=1\nSTATUS='drive end' ")
        assert systemd.recv(200).startswith(b"WATCHDOG=1")
    await_pins(monitor, "ok")
    await_frame(array, "O" * 12, GREEN)
    await_frame(array, "." * 12, OFF)
    assert all(monitor.pin_changes(PINS[name])[0][1] is False for name in PIN_TABLE["ok"])

    array.play(bearing("outer", azimuth_deg=60))
    await_pins(monitor, "warning")
    until(lambda: any(AMBER in frame for frame in array.frames))
    await_pins(monitor, "damage")
    # The store's LEDs 0, 1 and 2 face 90, 60 and 30 degrees, and the half ring starts at 0.
    await_frame(array, "OOO.........", RED)
    await_frame(array, "OOOO......OO", RED)
    assert len(monitor.pin_changes(PINS["heartbeat"])) > 6
    assert [level for _, level in monitor.pin_changes(PINS["relay"])] == [False, True]

    press(monitor)
    await_pins(monitor, "damage, acknowledged")
    command(rig, "alarm", "shelve", "--for", "8h", "--by", "night shift")
    await_pins(monitor, "damage, shelved")
    said = command(rig, "status")
    assert "drive end: DAMAGE (outer), acknowledged, shelved until" in said
    assert "The monitor: OK" in said
    command(rig, "alarm", "unshelve")
    await_pins(monitor, "damage, acknowledged")

    assert monitor.stop().returncode == 0
    assert array.frames[-1] == DARK
    for name in PIN_TABLE["Ended"]:
        assert [level for _, level in monitor.pin_changes(PINS[name])[-2:]] == [False, None]
    with open_history(rig.home / "state") as history:
        events = history.events(alarms_only=True)
        assert [(event.kind, event.by) for event in events[:4]] == [
            ("raised", ""),
            ("raised", ""),
            ("acknowledged", "button"),
            ("shelved", "night shift"),
        ]
        assert history.evidence(events[1]).clip.samples.shape == (4, 48000)
    assert "DAMAGE (outer)" in monitor.stdout


def test_it_says_unknown_after_each_loss_and_recovers(rig):
    monitor = start(rig)
    until(lambda: "no respeaker array is plugged in" in problems(rig).lower())
    await_pins(monitor, "Started, nothing heard yet")
    array = rig.plug(card=2, pace=PACE)

    def lose(how, says):
        await_pins(monitor, "ok")
        array.pace = 1
        how()
        until(lambda: not monitor.pin(PINS["ok_lamp"]))
        until(lambda: says in status(rig)["bearings"][0]["reason"])
        assert state(rig) == "unknown"
        array.pace = PACE

    def overrun_often():
        while monitor.pin(PINS["ok_lamp"]):
            array.overrun()
            time.sleep(0.5)

    lose(array.unplug, "plugged")
    await_pins(monitor, "unknown for a minute")
    array.plug(card=5)

    lose(lambda: setattr(array, "stalled", True), "stalled")
    since_s = time.monotonic()
    until(lambda: len({frame for frame in array.frames_since(since_s) if BLUE in frame}) > 2)
    array.stalled = False

    lose(lambda: setattr(array, "dead", {0, 1, 2, 3}), "silence")
    array.dead = set()

    lose(overrun_often, "breaking off")
    await_pins(monitor, "ok")
    assert status(rig)["instrument"]["arrays"][0]["gaps"] >= 2
    await_frame(array, "O" * 12, GREEN)
    assert monitor.returncode is None


def test_a_sound_level_meters_reading_is_no_running_level(rig):
    done = start(rig, "[[array]]\nrunning_dbfs = 78").wait()
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "setup --listen" in done.stderr


def test_all_zero_audio_is_noticed_long_before_a_slow_shafts_window_ends(rig):
    microphone = rig.plug_microphone(bearing()[0], card=7, pace=8)
    slow = BEARING.replace("1800", "120") + '[[array]]\ndevice = "hw:7"\n'
    monitor = rig.start(
        "monitor", rig.write("config.toml", 'state_dir = "state"\n' + slow), "--json"
    )
    until(lambda: monitor.records)
    assert microphone.played_s > 8
    microphone.pace, microphone.dead, before_s = 1, {0}, microphone.played_s
    until(lambda: "silence" in monitor.records[-1]["reason"])
    assert microphone.played_s - before_s < 10  # of sound; the window is 40 s


def test_it_goes_on_hearing_with_wrong_firmware_mended_a_dead_microphone_and_usb_timeouts(rig):
    array = rig.plug(pace=PACE, channels=1)
    monitor = start(rig, QUICK)
    until(lambda: "6_channels_firmware.bin" in status(rig)["bearings"][0]["reason"])
    until(lambda: any(BLUE in frame for frame in array.frames))
    array.unplug()
    array.firmware["channels"], array.dead = 6, {2}
    array.plug(card=3)
    until(lambda: "Microphone 3" in problems(rig))
    await_pins(monitor, "ok")

    array.time_out()
    until(lambda: "does not answer" in problems(rig))
    array.play(bearing("inner"))
    await_pins(monitor, "damage")
    array.time_out(False)
    await_frame(array, "OOOO..OOOO..", RED)
    array.dead = set()
    until(lambda: "Microphone" not in problems(rig) and "answer" not in problems(rig))


@pytest.mark.parametrize("disk", ["full", "read-only"])
def test_a_bad_disk_stops_no_alarm_and_the_history_catches_up(rig, disk):
    microphone = rig.plug_microphone(bearing("outer")[0], card=7, pace=PACE)
    folder = rig.home / "state"
    folder.mkdir(0o500 if disk == "read-only" else 0o700)
    monitor = start(rig, QUICK, '[[array]]\ndevice = "hw:7"', running=False, privileged=False)
    await_pins(monitor, "stopped")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    if disk == "full":  # no file grows past this, and the history needs more
        resource.prlimit(monitor.pid, resource.RLIMIT_FSIZE, (8000, limits[1]))
    monitor.drive(PINS["running"], False)
    await_pins(monitor, "damage")
    until(lambda: "cannot be written" in monitor.stderr)
    microphone.stalled = True

    resource.prlimit(monitor.pid, resource.RLIMIT_FSIZE, limits)
    folder.chmod(0o700)
    until(lambda: status(rig)["instrument"]["storing"])
    with open_history(folder) as history:
        assert [event.kind for event in history.events(alarms_only=True)] == ["raised"]


def test_a_latched_alarm_outlasts_a_kill_and_a_second_monitor_is_refused(rig):
    array = rig.plug(sound=bearing("outer"), pace=PACE)
    monitor = start(rig, QUICK.replace("false", '"damage"'))
    await_pins(monitor, "damage")
    second = rig.run("monitor", "config.toml")
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    assert "another monitor is using" in second.stderr
    assert second.pin_changes(PINS["relay"]) == []
    second = rig.run("monitor", "config.toml", "--state-dir", "other")
    assert second.returncode == 1
    assert "holds the array" in second.stderr

    array.play(bearing())
    until(lambda: status(rig)["bearings"][0]["latched"])
    await_pins(monitor, "damage, latched and no longer heard")
    until(lambda: RED in array.frames[-1])
    monitor.stop(signal.SIGKILL)
    since_s = time.monotonic()
    off = rig.run("monitor", "config.toml", "--off")
    assert array.frames_since(since_s)[-1] == DARK
    assert [level for _, level in off.pin_changes(PINS["monitor_ok"])] == [False, None]

    array.stalled = True
    monitor = start(rig, QUICK.replace("false", '"damage"'))
    await_pins(monitor, "Started with damage from before")
    array.stalled = False
    until(lambda: status(rig)["bearings"][0]["latched"])
    press(monitor)
    await_pins(monitor, "ok")


def test_new_models_and_baselines_are_taken_up_and_a_contact_that_lies_is_doubted(rig):
    sound = bearing()[0]
    microphone = rig.plug_microphone(sound, card=7, pace=8)
    array = f'[[array]]\ndevice = "hw:7"\nrunning_dbfs = {20 * np.log10(sound.std())}\n'
    config(rig, array)
    for name, gain in (("b", 0.5), ("new", 1)):
        soundfile.write(rig.home / "take.wav", gain * sound, 16000)
        command(rig, "learn", rig.home / "take.wav", "-o", rig.home / f"{name}.json")
    good = (resources.files("listenstick") / "models" / "starter.onnx").read_bytes()
    (model := rig.home / "m.onnx").write_bytes(good)
    tables = array + 'baseline = "b.json"', "[history]\nmeasure_every_s = 10"
    monitor = start(rig, *tables, top='model = "m.onnx"')

    def health_db():
        return status(rig)["bearings"][0]["trend"]["health_db"]

    assert until(health_db) > 3
    first = status(rig)["instrument"]["model"]
    model.write_bytes(good[:5000])
    (rig.home / "new.json").replace(rig.home / "b.json")
    until(lambda: "The old model runs on" in problems(rig))
    until(lambda: (now := health_db()) is not None and now < 2)
    assert status(rig)["instrument"]["model"] == first

    model.write_bytes(good + b"\x32\x03new")  # ONNX's doc_string field
    until(lambda: status(rig)["instrument"]["model"] != first and "model" not in problems(rig))
    microphone.play(np.random.default_rng(0).normal(0, 0.1 * sound.std(), sound.shape))
    until(lambda: "The contact says" in status(rig)["bearings"][0]["window"]["reason"])
    microphone.play(sound)
    await_pins(monitor, "ok")

    monitor.stop(signal.SIGKILL)
    (rig.home / "b.json").write_text("{")
    monitor = start(rig, *tables, top='model = "m.onnx"')
    await_pins(monitor, "ok")
    assert "that last worked" in problems(rig)
    assert status(rig)["bearings"][0]["window"]["health_db"] < 2


def test_a_closed_contact_vouches_for_a_machine_whose_shaft_cannot_be_heard(rig):
    rig.plug_microphone(np.random.default_rng(0).normal(0, 0.02, 480_000), card=7, pace=8)
    monitor = start(rig, '[[array]]\ndevice = "hw:7"')
    await_pins(monitor, "ok")
    assert status(rig)["bearings"][0]["rpm"] is None


HANGING = """
import pathlib, time
from listenstick.cli import main
from listenstick import stream
from listenstick.monitor import capture, service
capture._SLOW_S, service._HUNG_S, push = 0, 5, stream.SensorAnalyser.push
def hang(*both):
    while pathlib.Path("hang").exists():
        time.sleep(0.1)
    return push(*both)
stream.SensorAnalyser.push = hang
main()
"""


def test_an_analysis_that_hangs_is_not_green_starves_the_watchdog_and_drops_sound(rig):
    rig.plug_microphone(bearing()[0], card=7, pace=PACE)
    path = config(rig, GPIO.replace("running = 6", ""), '[[array]]\ndevice = "hw:7"')
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(rig.folder / "notify"))
        env = {"NOTIFY_SOCKET": str(rig.folder / "notify")}
        monitor = rig.launch(sys.executable, "-c", HANGING, "monitor", path, env=env)
        await_pins(monitor, "ok")
        rig.write("hang", "")
        until(lambda: "does not keep up" in status(rig)["bearings"][0]["reason"])
        await_pins(monitor, "unknown")
        until(lambda: not select.select([systemd], [], [], 2.5)[0] or not systemd.recv(200))
        until(lambda: status(rig)["instrument"]["dropped_s"] >= 8)
        (rig.home / "hang").unlink()
        systemd.settimeout(60)
        assert systemd.recv(200).startswith(b"WATCHDOG=1")
    await_pins(monitor, "ok")


def test_two_arrays_point_each_its_own_way_and_one_is_enough(rig):
    one = rig.plug("1-1.1", sound=bearing("outer", azimuth_deg=60), pace=2)
    two = rig.plug("1-1.2", sound=bearing("outer", azimuth_deg=240), pace=2)
    tables = [f'[[array]]\nname = "a{n}"\nport = "1-1.{n}"' for n in (1, 2)]
    monitor = start(rig, QUICK, *tables)
    await_pins(monitor, "damage")
    await_frame(one, ".OOO........", RED)
    await_frame(two, ".......OOO..", RED)
    one.unplug()
    two.play(bearing())
    await_pins(monitor, "ok")
    assert [array["hearing"] for array in status(rig)["instrument"]["arrays"]] == [False, True]


def test_fifty_random_kills_and_some_aimed_at_writes_lose_no_alarm_that_was_shown(rig):
    runs = 50 + 17
    for card, (name, fault) in enumerate({"faulty": "outer", "healthy": None}.items(), 7):
        rig.plug_microphone(bearing(fault)[0], card=card, pace=20)
        path = config(rig, QUICK, f'[[array]]\ndevice = "hw:{card}"', "[history]\nmax_mb = 1")
        path.rename(path.with_stem(name))
    killer = rig.launch(
        sys.executable, shutil.copy(Path(__file__).with_name("killer.py"), rig.home), runs
    )
    until(lambda: killer.returncode is not None, seconds=600)
    assert killer.returncode == 0

    torn = len(list(rig.home.glob("[0-9]*/*-journal")))
    rank = {"warning": 1, "damage": 2}
    stored, saved, total = [], None, 0
    for run in range(runs):
        shown = []
        for line in (rig.home / f"{run}.out").read_text().split("\n")[:-1]:
            now = json.loads(line)["state"]
            shown += [now] * (rank.get(now, 0) > rank.get(saved, 0))
            saved = now
        files = list((rig.home / str(run)).iterdir())
        assert not [path for path in files if "damaged" in path.name]
        if not (total or shown):
            continue  # there may be no history yet
        with open_history(rig.home / str(run)) as history:
            raised = [event for event in history.events() if event.kind == "raised"]
            alarm = history.saved_states()["drive end"].alarm
        assert raised[: len(stored)] == stored
        assert [event.verdict.state for event in raised[len(stored) :]][: len(shown)] == shown
        stored, saved, total = raised, alarm and alarm.state, total + len(shown)
    print(f"{total} alarms were shown, and {torn} kills cut a write short")
    assert total >= 5
