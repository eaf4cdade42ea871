"""`setup --page` and `--notify`, under another root."""

import os
import re
import shutil
import stat
import subprocess
import sys
from unittest.mock import Mock
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick.config import load_config
from listenstick.errors import ListenstickError
from listenstick.monitor.reload import load
from listenstick.system.label import Label
from listenstick.system.password import matches

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets up a Linux service")

ADDRESS = "http://fan3.local:8080/"
SECRET = "json://127.0.0.1:9/s3cret"
TERMINAL = Mock()  # whose streams all say that they are one


@pytest.fixture
def config(tmp_path):
    (tmp_path / "etc/listenstick").mkdir(0o750, parents=True)
    (tmp_path / "etc/hostname").write_text("# Set at the bench.\nfan3\n")
    return tmp_path / "etc/listenstick/config.toml"


@pytest.fixture
def setup(tmp_path, config, monkeypatch):
    monkeypatch.setattr("listenstick.hardware.respeaker.plugged_in", list)
    monkeypatch.setattr("listenstick.system.setup.live_blocks", None)  # nothing may listen

    def setup(*flags, status=0):
        arguments = ["setup", "--root", str(tmp_path), *flags]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return setup


def password_in(result):
    (password,) = re.findall(r"Password: (\S+)", result.output)
    return password


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_bench_needs_no_fact_no_answer_and_no_sound(setup, config, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules["listenstick.cli.setup"], "sys", TERMINAL)
    result = setup("--page")
    written, password = load_config(config), password_in(result)
    assert (written.page.listen, written.arrays[0].running_dbfs) == ("0.0.0.0", None)
    assert load(written).analysers
    assert matches(password, written.page.password_hash)
    assert ADDRESS in result.stdout
    assert "Wrote" not in result.stdout
    assert "WARNING" not in result.output
    assert "The rest is done on the page" in result.stderr
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if password[:9] in path.read_text()]


def test_only_page_makes_a_new_password(setup, config):
    first = password_in(setup("--page"))
    assert "Password" not in setup("--rpm", "1480", "--no-listen").output
    assert matches(first, load_config(config).page.password_hash)
    second = password_in(setup("--page"))
    assert not matches(first, load_config(config).page.password_hash)
    assert matches(second, load_config(config).page.password_hash)


def test_the_label_is_printed_even_if_a_later_step_fails(setup, config, monkeypatch):
    def fail(_):
        raise ListenstickError("no")

    monkeypatch.setattr("listenstick.system.service.Installation.enable", fail)
    assert matches(password_in(setup("--page", status=1)), load_config(config).page.password_hash)


@pytest.mark.parametrize(
    ("keys", "address", "announced"),
    [
        ("port = 80", "http://fan3.local/", ("ipv4", "80")),
        ('listen = "192.0.2.7"', "http://192.0.2.7:8080/", ("ipv4", "8080")),
        ('listen = "2001:db8::7"', "http://[2001:db8::7]:8080/", ("ipv6", "8080")),
        ('listen = "127.0.0.1"', "http://127.0.0.1:8080/", None),
    ],
)
def test_the_pages_own_keys_stay_and_are_announced(setup, config, keys, address, announced):
    before = f'[page]\nnames = ["fan.plant.example"]\n{keys}\n'
    config.write_text(before)
    result = setup("--page")
    assert before in config.read_text()
    assert f" {address}\n" in result.stdout
    assert ("no phone can reach" in result.stderr) == (not announced)
    file = config.parents[1] / "avahi/services/listenstick.service"
    assert file.exists() == bool(announced)
    if announced:
        service = ElementTree.parse(file).find("service")
        assert service.findtext("type") == "_http._tcp"
        assert (service.get("protocol"), service.findtext("port")) == announced


def test_a_system_with_no_name_of_its_own_is_told(setup, tmp_path):
    (tmp_path / "etc/hostname").unlink()
    result = setup("--page")
    assert "http://raspberrypi.local:8080/" in result.stdout
    assert "give each monitor its own" in result.stderr


@pytest.mark.parametrize("again", ["--refresh", "--no-listen"])
def test_the_service_may_write_its_config_only_while_there_is_a_login(setup, config, again):
    def granted():
        unit = (config.parents[1] / "systemd/system/listenstick.service").read_text()
        folders = (config.parents[1] / "tmpfiles.d/listenstick.conf").read_text()
        return (
            '"/etc/listenstick"' in re.search("ReadWritePaths=.*", unit)[0],
            "d /etc/listenstick 2770" in folders,
            (config.parents[1] / "avahi/services/listenstick.service").exists(),
        )

    setup("--page")
    assert granted() == (True, True, True)
    whole = config.read_text()
    for text, expected in [
        (re.sub("password_hash.*", "", whole), (False, False, True)),
        (whole.partition("[page]")[0], (False, False, False)),
        (whole, (True, True, True)),
    ]:
        config.write_text(text)
        setup(again)
        assert granted() == expected


def test_no_other_folder_is_made_writable(setup, config, tmp_path):
    assert "may write in /etc;" in setup("--page", "--config", "/etc/fan.toml").stderr
    assert " 2770 " not in (tmp_path / "etc/tmpfiles.d/listenstick.conf").read_text()
    config.write_text('state_dir = "/etc/systemd/system/ssh.service.d"\n')
    assert "the system's own files" in setup("--page", status=1).stderr
    config.parent.chmod(0o2770)  # as when the service has taken the password out
    assert "the system's own files" in setup("--no-listen", status=1).stderr


def test_addresses_are_replaced_kept_private_and_never_said(setup, config):
    config.write_text("")
    config.chmod(0o644)
    results = [setup("--notify", f"{SECRET}1", "--notify", f"{SECRET}2")]
    assert load_config(config).notify.urls == (f"{SECRET}1", f"{SECRET}2")
    results += [setup("--notify", SECRET), setup("--notify", f"{SECRET}\0", "--refresh", status=1)]
    assert load_config(config).notify.urls == (SECRET,)
    results += [setup("--notify", "jsno://127.0.0.1/s3cret")]
    assert "address 1 is not understood" in results[-1].stderr
    assert "WARNING: Notif" not in results[0].stderr
    assert not [result for result in results if "s3cret" in result.output]
    setup("--notify", "")
    assert load_config(config).notify is None
    assert {mode(path) for path in config.parent.iterdir()} == {0o640}


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="changes files' owners")
def test_the_first_boot_hands_the_config_to_the_service(setup, config, tmp_path, lacking):
    if not shutil.which("systemd-tmpfiles"):
        lacking("install systemd")

    def boot():
        subprocess.run(["systemd-sysusers", "--root", tmp_path], check=True)
        subprocess.run(["systemd-tmpfiles", "--root", tmp_path, "--create"], check=True)

    umask = os.umask(0o077)
    try:
        setup("--page")
        setup("--page")
    finally:
        os.umask(umask)
    assert mode(tmp_path / "etc/avahi/services/listenstick.service") == 0o644
    boot()
    group = int(re.search(r"^listenstick:x:(\d+)", (tmp_path / "etc/group").read_text(), re.M)[1])
    assert mode(config.parent) == 0o2770
    assert [(mode(file), file.stat().st_gid) for file in config.parent.iterdir()] == [
        (0o640, group)
    ] * 2
    config.write_text(re.sub("password_hash.*", "", config.read_text()))
    setup("--refresh")
    boot()
    assert mode(config.parent) == 0o2750


@pytest.mark.parametrize(("terminal", "paper"), [(True, 0), (True, 255), (False, 255)])
def test_the_code_scans_as_the_address_alone(tmp_path, lacking, terminal, paper):
    """On a dark terminal, on a light one, and on paper."""
    if not shutil.which("zbarimg"):
        lacking("install zbar-tools")
    text = Label(ADDRESS, "abcd-efgh").text(terminal=terminal)
    assert ("\x1b" in text) == terminal
    picture = np.full((60, 60), paper, np.uint8)
    for row, line in enumerate(text.splitlines()):
        coloured = re.fullmatch(r"\x1b\[38;5;16;48;5;231m(.*)\x1b\[0m", line)
        ink, ground = (0, 255) if coloured else (255 - paper, paper)
        for column, sign in enumerate(coloured[1] if coloured else line):
            picture[2 * row, column] = ink if sign in "▀█" else ground
            picture[2 * row + 1, column] = ink if sign in "▄█" else ground
    file = tmp_path / "label.pgm"
    file.write_bytes(b"P5 360 360 255\n" + picture.repeat(6, 0).repeat(6, 1).tobytes())
    done = subprocess.run(["zbarimg", "--quiet", "--raw", file], capture_output=True, text=True)
    assert done.stdout == f"{ADDRESS}\n"
