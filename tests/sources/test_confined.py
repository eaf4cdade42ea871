import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import pytest

import misbehaving
from listenstick.errors import InputError
from listenstick.sources import confined

FILE = Path(__file__)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize("job", [misbehaving.crashing, misbehaving.spinning, misbehaving.hoarding])
def test_a_job_that_goes_wrong_is_an_error_and_its_process_is_not_used_again(job):
    before = confined.call(misbehaving.process_id, FILE)
    with pytest.raises(InputError, match="far more memory or time"):
        confined.call(job, FILE)
    assert confined.call(misbehaving.process_id, FILE) not in (before, os.getpid())


def test_one_process_serves_a_batch_though_jobs_are_left_unfinished():
    first = confined.call(misbehaving.process_id, FILE)
    for _ in range(3):
        items = confined.iterate(misbehaving.counting, FILE)
        assert list(islice(items, 3)) == [0, 1, 2]
        items.close()
    assert confined.call(misbehaving.process_id, FILE) == first


def test_jobs_at_one_time_do_not_mix():
    def count(_):
        return list(islice(confined.iterate(misbehaving.counting, FILE), 200))

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(count, range(6))) == [list(range(200))] * 6


@pytest.mark.skipif(sys.platform != "linux", reason="it waits for the process as Linux allows")
def test_a_process_that_was_killed_while_idle_costs_no_file():
    idle = confined.call(misbehaving.process_id, FILE)
    os.kill(idle, signal.SIGKILL)
    os.waitid(os.P_PID, idle, os.WEXITED | os.WNOWAIT)
    assert confined.call(misbehaving.process_id, FILE) != idle


def test_no_module_is_imported_from_the_folder_of_the_users_files(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(confined, "_idle", {})
    assert confined.call(misbehaving.process_id, FILE)
    confined.stop_idle()
