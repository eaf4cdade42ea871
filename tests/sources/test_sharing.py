import socket
import stat
import sys
from contextlib import closing

import numpy as np
import pytest

from listenstick.hardware import errors
from listenstick.sources import sharing
from listenstick.sources.blocks import Block

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="live sound needs Linux")


def numbered(number, gap=False):
    return Block(np.arange(6400, dtype=np.float32).reshape(4, -1) + number, 16000.0, gap)


@pytest.fixture
def sharer(tmp_path):
    with sharing.Sharer(tmp_path, "hw:2,0") as sharer:
        yield sharer


def test_each_listener_gets_the_blocks_as_they_were_from_when_it_joins(sharer, tmp_path):
    first, second = (sharing.tap(tmp_path, "hw:2,0") for _ in range(2))
    for number in range(4):
        sharer.offer(numbered(number, gap=number == 2))
    for tap, gaps in ((first, [True, False, True, False]), (second, [True, True, False])):
        with closing(tap):
            heard = [tap.read() for _ in gaps]
        assert [block.gap for block in heard] == gaps
        assert np.array_equal(heard[-1].samples, numbered(3).samples)
        assert heard[-1].rate_hz == 16000


def test_a_listener_that_falls_behind_holds_nothing_up_and_is_told_of_the_gap(sharer, tmp_path):
    with closing(sharing.tap(tmp_path, "hw:2,0")) as tap:
        for number in range(1000):  # would hang here if offering waited
            sharer.offer(numbered(number))
        heard = []
        for number in range(1000, 1100):
            heard.append(tap.read())
            sharer.offer(numbered(number))
    jumps = np.diff([block.samples[0, 0] for block in heard]) != 1
    assert jumps.any()
    assert [block.gap for block in heard[1:]] == list(jumps)


def test_listeners_that_leave_make_room_for_more(sharer, tmp_path):
    for number in range(3 * sharing.MAX_LISTENERS):
        with closing(sharing.tap(tmp_path, "hw:2,0")) as tap:
            sharer.offer(numbered(number))
            assert tap.read().samples[0, 0] == number


def test_only_the_owner_and_group_may_listen_and_only_to_that_device(sharer, tmp_path):
    (path,) = tmp_path.iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o660
    assert sharing.tap(tmp_path, "hw:3,0") is None
    assert sharing.tap(tmp_path, "hw:2,0", channel=1) is None


def test_a_monitor_that_stops_ends_the_sound_and_leaves_no_socket(sharer, tmp_path):
    with closing(sharing.tap(tmp_path, "hw:2,0")) as tap:
        sharer.offer(numbered(0))
        sharer.close()
        tap.read()
        with pytest.raises(errors.Unplugged, match="monitor has stopped"):
            tap.read()
    assert not list(tmp_path.iterdir())


def test_a_killed_monitors_socket_is_passed_over_and_replaced(tmp_path, monkeypatch):
    folder = tmp_path / ("longer than a socket's address" * 5)
    folder.mkdir()
    monkeypatch.chdir(folder)
    with sharing.Sharer(folder, "hw:2,0"):
        (path,) = folder.iterdir()
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(path.name)
    assert sharing.tap(folder, "hw:2,0") is None
    with sharing.Sharer(folder, "hw:2,0") as sharer, closing(sharing.tap(folder, "hw:2,0")) as tap:
        sharer.offer(numbered(7))
        assert tap.read().samples[0, 0] == 7
