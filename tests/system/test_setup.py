"""`setup` under another root, with no hardware. tests/rig/test_commands.py has it with an array."""

import errno
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick.config import Config, load_config
from listenstick.errors import ListenstickError
from listenstick.system.service import Installation

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets up a Linux service")

CONFIG, UNIT = "etc/listenstick/config.toml", "etc/systemd/system/listenstick.service"
MACHINE = ("--rpm", "1480", "--bearing", "6205")
EDITED = """\
# Checked with a tachometer.
machine = "Fan 3"

[[bearing]]
name = "motor"
rpm = 1480  # on the plate
designation = 6205

[[array]]
baseline = "healthy.json"
running_dbfs = -31.0

[alarm]
latch = true
"""


@pytest.fixture
def setup(tmp_path, monkeypatch):
    monkeypatch.setattr("listenstick.hardware.respeaker.plugged_in", list)

    def setup(*flags, typed=None, status=0):
        arguments = ["setup", "--root", str(tmp_path), "--no-listen", *flags]
        result = CliRunner().invoke(app, arguments, input=typed, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return setup


@pytest.fixture
def edited(tmp_path):
    path = tmp_path / CONFIG
    path.parent.mkdir(parents=True)
    path.write_text(EDITED)
    return path


@pytest.fixture
def systemd(lacking):
    def run(*command):
        if not shutil.which(command[0]):
            lacking("install systemd")
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_flags_become_a_config_that_the_monitor_reads(setup, tmp_path):
    output = setup("--machine", "Fan 3", *MACHINE, "--ratio", "120/300", "--pins")
    assert "Fan 3, bearing: its shaft turns at 592 rpm" in output
    config = load_config(tmp_path / CONFIG)
    (bearing,), (array,) = config.bearings, config.arrays
    assert (bearing.rpm, bearing.ratio, bearing.designation) == (1480, 0.4, "6205")
    assert (array.type, array.port, config.gpio.relay) == ("respeaker", None, 23)
    assert config.gpio.running is None
    assert stat.S_IMODE((tmp_path / CONFIG).parent.stat().st_mode) & 0o007 == 0
    assert 'ATTR{idVendor}=="2886", ATTR{idProduct}=="0018", MODE="0660", GROUP="plugdev"' in (
        (tmp_path / "etc/udev/rules.d/70-listenstick.rules").read_text()
    )


def test_questions_are_asked_again_until_the_answer_can_be_used(setup, tmp_path):
    answers = [
        "Pump 7",
        "fan",
        "Mill",
        "1,480",
        "600-1800",
        "3:1",
        "0,5",
        "9999",
        "",
        "9,7.94,39.04",
    ]
    output = setup("--ask", typed="\n".join(answers) + "\n")
    assert "thousands" in output
    assert "either way" in output
    assert "give rotating, screen, crusher, mill or reciprocating" in output
    config = load_config(tmp_path / CONFIG)
    (bearing,) = config.bearings
    assert (config.machine, bearing.rpm, bearing.ratio) == ("Pump 7", (600, 1800), 0.5)
    assert (bearing.geometry, config.machine_type) == ((9, 7.94, 39.04), "mill")

    before = (tmp_path / CONFIG).read_bytes()
    setup("--ask", typed="\n" * 7)
    assert (tmp_path / CONFIG).read_bytes() == before
    assert not list((tmp_path / CONFIG).parent.glob("*.toml.*"))


@pytest.mark.parametrize("saved", [EDITED, "\ufeff" + EDITED.replace("\n", "\r\n")])
def test_an_existing_config_keeps_all_else_and_every_earlier_version(setup, edited, saved):
    edited.write_bytes(saved.encode())
    edited.chmod(0o600)
    setup("--rpm", "990")
    assert edited.read_text() == EDITED.replace("1480 ", "990.0 ")
    setup("--name", "fan", "--rpm", "990", "--ratio", "2", "--orders", "3.58,5.42,2.36,0.398")
    config = load_config(edited)
    assert [(each.name, each.resolve().rpm) for each in config.bearings] == [
        ("motor", 990),
        ("fan", 1980),
    ]
    assert config.alarm.latch
    assert config.arrays[0].running_dbfs == -31
    first, second = sorted(edited.parent.glob("config.toml.*"))
    assert first.read_bytes() == saved.encode()
    assert load_config(second).bearings[0].rpm == 990
    assert {stat.S_IMODE(path.stat().st_mode) for path in (edited, first)} == {0o600}
    assert "--name motor or fan" in setup("--rpm", "1000", status=1)


def test_a_key_is_added_after_a_last_line_with_no_line_break(setup, edited):
    edited.write_text("[[array]]\n[[bearing]]\nrpm = 1480")
    setup("--ratio", "2", "--config", str(edited))
    assert load_config(edited).bearings[0].resolve().rpm == 2960


def test_another_sensor_loses_the_old_ones_level_and_two_arrays_need_ports(setup, edited):
    assert "each needs its port" in setup("--array", "radial", "--port", "1-1.3", status=1)
    setup("--device", "hw:CARD=Sensor", "--channel", "1")
    (array,) = load_config(edited).arrays
    assert (array.device, array.channel, array.running_dbfs) == ("hw:CARD=Sensor", 1, None)
    setup("--array", "radial", "--port", "1-1.3")
    assert [array.port for array in load_config(edited).arrays] == [None, "1-1.3"]


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["--rpm", "fast"], "give turns a minute"),
        (["--ratio", "1/0"], "above zero"),
        (["--ratio", "nan"], "above zero"),
        (["--bearing", "6205", "--geometry", "9,7.94,39"], "give only one"),
        (["--port", "left"], "USB port such as"),
        (["--port", "1-1", "--device", "hw:1"], "give one"),
        (["--channel", "1"], "--device too"),
        (["--machine", "a\n[Service]\nUser=root"], "one line"),
        (["--config", "/home/pi/config.toml"], "keep it in /etc/listenstick"),
        (["--config", "/etc/a\nUser=root"], "control character"),
    ],
)
def test_bad_facts_write_nothing(setup, tmp_path, edited, flags, remedy):
    before = set(tmp_path.rglob("*"))
    assert remedy in setup(*flags, status=1)
    assert set(tmp_path.rglob("*")) == before
    assert edited.read_text() == EDITED


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("[[bearing]]\nrmp = 1480\n", "did you mean 'rpm'"),
        ("format = 99\n", "upgrade"),
        ("[[array]]\nrunning_dbfs = 78\n", "setup --listen"),
        ('model = "/home/pi/m.onnx"\n', "move it to /etc/listenstick"),
        ('[mqtt]\nhost = "::1"\nca_file = "/home/pi/ca.pem"\n', "move it to /etc/listenstick"),
    ],
)
def test_a_config_that_the_service_could_not_use_is_left_alone(setup, edited, text, remedy):
    edited.write_text(text)
    assert remedy in setup(*MACHINE, status=1)
    assert edited.read_text() == text


def test_names_and_paths_stay_text_and_systemd_accepts_the_unit(setup, tmp_path, systemd):
    name, config = 'Lüfter "3" %h $HOME \\ # ]]', '/srv/a "b" %h $HOME\\/c.toml'
    setup("--machine", name, "--name", name, *MACHINE, "--config", config)
    written = load_config(tmp_path / config[1:])
    assert written.machine == written.bearings[0].name == name
    unit = tmp_path / UNIT
    assert "Lüfter" not in unit.read_text()
    assert r'monitor "/srv/a \"b\" %%h $$HOME\\/c.toml"' + "\n" in unit.read_text()
    assert "listenstick" not in systemd("systemd-analyze", "verify", "--man=no", unit)


def test_the_unit_is_hardened_enabled_and_watched(setup, tmp_path, systemd):
    setup(*MACHINE)
    unit = tmp_path / UNIT
    assert {"Type=notify", "WatchdogSec=30", "Restart=always"} <= set(unit.read_text().split("\n"))
    assert "listenstick" not in systemd("systemd-analyze", "verify", "--man=no", unit)
    systemd("systemd-analyze", "security", "--offline=yes", "--threshold=25", unit)
    assert systemd("systemctl", "--root", tmp_path, "is-enabled", unit.name) == "enabled\n"


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="changes files' owners")
def test_systemds_own_tools_make_the_user_and_its_folders(setup, tmp_path, systemd):
    setup(*MACHINE)
    systemd("systemd-sysusers", "--root", tmp_path)
    systemd("systemd-tmpfiles", "--root", tmp_path, "--create")
    rows = [line.split(":") for line in (tmp_path / "etc/group").read_text().splitlines()]
    assert {row[0] for row in rows if row[3] == "listenstick"} == {"audio", "plugdev", "gpio"}
    (group,) = (int(row[2]) for row in rows if row[0] == "listenstick")
    for folder, mode in {"etc/listenstick": 0o2750, "var/lib/listenstick": 0o2770}.items():
        found = (tmp_path / folder).stat()
        assert (stat.S_IMODE(found.st_mode), found.st_gid) == (mode, group)


def test_a_named_file_that_is_missing_or_links_to_a_home_folder(setup, edited):
    assert "names /etc/listenstick/healthy.json, which is not there" in setup()
    edited.with_name("healthy.json").symlink_to("/home/pi/healthy.json")
    assert "would miss /home/pi/healthy.json" in setup(status=1)


@pytest.mark.parametrize(
    ("flags", "lacking"),
    [
        ((), "speed and geometry"),
        (MACHINE[:2], "geometry"),
        (MACHINE[2:], "speed"),
        (MACHINE, None),
    ],
)
def test_a_config_that_could_never_name_a_fault_gets_the_last_word(setup, flags, lacking):
    last = setup(*flags).splitlines()[-1]
    assert last.startswith("WARNING: no failing part") == bool(lacking)
    assert not lacking or f"without its {lacking};" in last


def test_a_compressor_with_no_speed_is_refused_and_the_config_is_kept(setup, edited):
    setup(*MACHINE)
    before = edited.read_text()
    said = setup("--name", "compressor", "--machine-type", "reciprocating", status=1)
    assert "'compressor' is on a reciprocating machine and needs its speed" in said
    assert edited.read_text() == before


def test_a_model_that_needs_no_speed_is_not_warned_of_and_a_damaged_one_is_refused(setup, edited):
    edited.write_text('model = "m.onnx"\n')
    model = shutil.copy(Path(__file__).parents[1] / "frozen/texture.onnx", edited.parent / "m.onnx")
    assert "WARNING" not in setup()
    model.write_bytes(model.read_bytes()[:1000])
    assert "is damaged" in setup(*MACHINE, status=1)


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (b"arm_64bit=1", True),
        (b"#dtparam=strict_gpiod\r\n", True),
        (b"[pi4]\ndtparam=strict_gpiod\n", True),
        (b"dtparam=strict_gpiod\ndtparam=strict_gpiod=off\n", True),
        (b"[cm4]\notg_mode=1\n[all]\r\ndtparam=audio=on,strict_gpiod=on\r\n", False),
    ],
)
def test_output_pins_bring_strict_gpiod_once_for_every_model(setup, tmp_path, before, added):
    boot = tmp_path / "boot/firmware/config.txt"
    boot.parent.mkdir(parents=True)
    boot.write_bytes(before)
    setup(*MACHINE)
    assert boot.read_bytes() == before
    assert ("reboot" in setup("--pins")) == added
    assert "reboot" not in setup()
    assert boot.read_bytes().startswith(before)
    lines = [line for line in boot.read_bytes()[len(before) :].split(b"\n") if b"#" not in line]
    assert lines == ([b"", b"[all]", b"dtparam=strict_gpiod", b""] if added else [b""])


def test_with_no_boot_config_to_change_it_says_what_is_missing(setup):
    assert "stay on without dtparam=strict_gpiod" in setup(*MACHINE, "--pins")


def test_refresh_rewrites_the_services_files_and_nothing_else(setup, tmp_path):
    def refresh():
        return CliRunner().invoke(app, ["setup", "--root", str(tmp_path), "--refresh"])

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    assert "nothing to refresh" in refresh().output
    assert not contents()
    setup(*MACHINE, "--config", '/srv/a "b" %%h $HOME\\/c.toml')
    (enabled,) = tmp_path.rglob("*.wants/*")
    enabled.unlink()
    before, unit = contents(), tmp_path / UNIT
    unit.write_text(unit.read_text().replace("ConditionFileIsExecutable=/", "#"))
    (tmp_path / "etc/udev/rules.d/70-listenstick.rules").unlink()
    assert contents() != before
    assert refresh().exit_code == 0
    assert contents() == before
    assert not enabled.is_symlink()
    assert "changes no config" in setup("--refresh", *MACHINE, status=1)


def test_a_read_only_disk_is_refused_in_one_line_before_any_question(setup, edited, monkeypatch):
    monkeypatch.setattr("os.statvfs", lambda _: SimpleNamespace(f_flag=os.ST_RDONLY))
    (line,) = setup("--ask", status=1).splitlines()
    assert "read-only disk; remount it" in line


def test_a_disk_that_turns_read_only_meanwhile_loses_nothing(setup, edited, monkeypatch):
    def refuse(path, flags, *mode, real=os.open):
        if flags & os.O_CREAT:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))
        return real(path, flags, *mode)

    monkeypatch.setattr(os, "open", refuse)
    assert "remount it" in setup("--rpm", "990", status=1).splitlines()[-1]
    assert edited.read_text() == EDITED


@pytest.fixture
def start(tmp_path, monkeypatch):
    """With stand-ins for the system's tools, which fail on one word. Gives the error and calls."""

    def start(config, failing):
        log = tmp_path / "log"
        script = f'#!/bin/sh\necho "${{0##*/}}" "$@" >> "{log}"\n'
        script += f'case "$*" in *{failing}*) echo no >&2; exit 1; esac\n'
        tools = "systemd-sysusers systemd-tmpfiles usermod udevadm systemctl runuser"
        for tool in tools.split():
            (tmp_path / tool).write_text(script)
            (tmp_path / tool).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setenv("SUDO_USER", "pi")
        with pytest.raises(ListenstickError) as caught:
            Installation(tmp_path, None, Path("/usr/bin/listenstick")).start(config)
        return str(caught.value), log.read_text().splitlines()

    return start


def test_starting_makes_the_user_before_the_service_and_reports_a_failure(start):
    error, calls = start(Config(), "restart")
    assert "restart listenstick.service` failed (no)" in error
    assert calls[0] == "systemd-sysusers /etc/sysusers.d/listenstick.conf"
    assert "usermod --append --groups listenstick,audio,plugdev,gpio -- pi" in calls
    assert calls[-3:] == [
        "systemctl daemon-reload",
        "runuser --user listenstick -- test -r /etc/listenstick/config.toml",
        "systemctl restart listenstick.service",
    ]


def test_a_password_that_the_service_may_not_read_leaves_the_running_one_alone(start, edited):
    edited.write_text('[mqtt]\nhost = "::1"\nusername = "pi"\npassword_file = "secret"\n')
    error, calls = start(load_config(edited), "secret")
    assert "sudo chgrp listenstick /etc/listenstick/secret" in error
    assert not [call for call in calls if "restart" in call]


def test_a_type_given_with_one_of_several_bearings_is_its_own(setup, tmp_path):
    setup("--machine-type", "screen", "--name", "exciter", "--rpm", "900", "--bearing", "22320")
    setup("--machine-type", "rotating", "--name", "motor", "--rpm", "1480", "--bearing", "6205")
    setup("--name", "second", "--rpm", "900", "--bearing", "22320")
    types = [each.resolve().machine_type for each in load_config(tmp_path / CONFIG).bearings]
    assert types == ["screen", "rotating", "screen"]
