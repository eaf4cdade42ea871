"""Changes from the page, on the simulated machine."""

import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from listenstick.config import load_config
from listenstick.monitor.history import open_history
from phones import Client
from servers import PATIENCE_S, accepts, free_port, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="runs a live monitor")

FROZEN = Path(__file__).parents[1] / "frozen"


def test_a_kill_at_any_step_of_a_change_leaves_a_config_that_starts_and_the_alarm(tmp_path):
    (tmp_path / "state").mkdir()
    shutil.copy(FROZEN / "history.sqlite", tmp_path / "state")

    def alarms():
        with open_history(tmp_path / "state") as history:
            return {name for name, saved in history.saved_states().items() if saved.alarm}

    before = alarms()
    (path := tmp_path / "config.toml").write_text(
        'machine = "old"\nstate_dir = "state"\n[[bearing]]\nname = "drive end"\nrpm = 999\n'
    )
    command = [sys.executable, Path(__file__).with_name("kill_a_change.py")]
    found = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=3 * PATIENCE_S)
    names = found.splitlines()
    assert (names[:3], len(names) > 6) == (["old"] * 3, True)
    config = load_config(path)
    assert config.machine == f"run {config.bearings[0].rpm - 1000:.0f}"
    assert alarms() == before != set()


@pytest.fixture
def demo(tmp_path):
    port = free_port()
    (tmp_path / "c.toml").write_text(f"[page]\nport = {port}\n[alarm]\nwarning_after_s = 1")
    command = [
        Path(sys.executable).with_name("listenstick"),
        "demo",
        "--page",
        "--config",
        "c.toml",
    ]
    with ExitStack() as opened:
        process = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        opened.enter_context(process)
        opened.callback(process.terminate)
        url, password = (process.stdout.readline().split()[-1] for _ in range(2))
        until(lambda: accepts(port))
        (client := Client(url)).do("login", password=password)
        yield client
    assert process.returncode == 0


def test_the_demo_is_green_until_it_is_damaged(demo):
    until(lambda: demo.bearing()["state"] == "ok", pause_s=0.3)
    demo.do("demo", damaged="yes")
    until(lambda: demo.bearing()["faults"] == ["inner"], pause_s=0.3)
    assert not demo.bearing(1)["faults"]


@pytest.mark.parametrize("packed_again", [False, True])
def test_a_backup_of_the_first_format_is_restored(demo, tmp_path, packed_again):
    path = FROZEN / "backup.zip"
    if packed_again:
        shutil.unpack_archive(path, tmp_path / "Fan 3")
        path = Path(shutil.make_archive(tmp_path / "again", "zip", tmp_path, "Fan 3"))
    demo.do("restore", ("backup.zip", path.read_bytes()), sure="yes")
    status = until(lambda: (s := demo.get("status.json").json())["machine"] == "Fan 3" and s)
    assert [each["bearing"] for each in status["bearings"]] == ["drive-end", "fan-end"]
    assert [(each["kind"], each["by"]) for each in status["alarms"]] == [("replaced", "Day shift")]
    assert status["bearings"][0]["baseline"]["state"] == "refining"
