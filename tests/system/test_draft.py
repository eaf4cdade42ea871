"""The config as `setup` and the page edit it."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from listenstick.config import load_config
from listenstick.errors import InputError
from listenstick.storing import write_whole
from listenstick.system.draft import Draft

as_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root")
SERVICE = 987  # as user and group
TWO = """\
[[bearing]]
rpm = 1480  # on the plate

[[array]]

[[bearing]]
name = "fan"
rpm = 990
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "config.toml").write_text(TWO)
    return tmp_path / "config.toml"


def test_a_bearing_is_renamed_and_removed(path):
    draft = Draft(path)
    draft.set_in("bearing", "bearing", name="motor")
    draft.remove("bearing", "fan")
    draft.save()
    assert [(each.name, each.rpm) for each in load_config(path).bearings] == [("motor", 1480)]
    assert "# on the plate" in path.read_text()
    with pytest.raises(InputError, match="no bearing named 'fan'"):
        draft.remove("bearing", "fan")
    draft.remove("bearing", "motor")
    draft.set_in("bearing", "pump", rpm=2950)
    assert [each.name for each in draft.config.bearings] == ["pump"]


def save(path, machine):
    draft = Draft(path)
    draft.set(machine=machine)
    return draft.save()


def test_only_the_latest_ten_copies_stay_and_no_number_comes_twice(path):
    own = path.with_name("config.toml.20270102")
    own.write_text("the user's")
    kept = [save(path, f"Fan {n}") for n in range(13)]
    assert [each.suffix for each in kept] == [f".{n}" for n in range(1, 14)]
    assert set(path.parent.iterdir()) == {path, own, *kept[3:]}
    assert load_config(kept[-1]).machine == "Fan 11"


def test_two_threads_leave_one_whole_file(path):
    contents = [bytes([n]) * 100_000 for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda content: write_whole(path, content), contents))
    assert path.read_bytes() in contents
    assert list(path.parent.iterdir()) == [path]


@pytest.fixture
def other(tmp_path):
    """A file that would pass for a config."""
    (tmp_path / "other").write_text("# Root's own\n")
    return tmp_path / "other"


def test_nothing_is_written_through_a_link_at_a_new_files_name(path, other, monkeypatch):
    path.with_name("config.toml.1").symlink_to(other)
    monkeypatch.setattr(Draft, "_copies", lambda _: [])  # as if it came after the listing
    assert save(path, "Fan 3").name == "config.toml.2"
    path.with_name(".config.toml.00000000").symlink_to(other)
    monkeypatch.setattr(os, "urandom", bytes)
    with pytest.raises(InputError, match="cannot be written"):
        write_whole(path, b"new")
    assert other.read_text() == "# Root's own\n"


@as_root
def test_root_follows_its_own_link_and_not_the_services(path, other):
    draft = Draft(path)
    draft.set(machine="Fan 3")
    path.unlink()
    path.symlink_to(other)
    os.lchown(path, SERVICE, SERVICE)
    for attempt in (draft.save, lambda: Draft(path), lambda: write_whole(path, b"new")):
        with pytest.raises(InputError, match="another user's link"):
            attempt()
    assert set(path.parent.iterdir()) == {path, other}
    assert other.read_text() == "# Root's own\n"
    os.lchown(path, 0, 0)
    save(path, "Fan 3")
    assert path.is_symlink()
    assert load_config(other).machine == "Fan 3"


@as_root
def test_what_root_saves_stays_the_services_to_read_and_is_never_set_uid(path):
    os.chown(path, SERVICE, SERVICE)
    path.chmod(0o4640)
    for found in (save(path, "Fan 3").stat(), path.stat()):
        assert (found.st_uid, found.st_gid, found.st_mode & 0o7777) == (SERVICE, SERVICE, 0o640)
