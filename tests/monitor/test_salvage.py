"""A damaged history gives up its alarm, or else nothing is `ok` until a person has been told."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from listenstick.errors import InputError
from listenstick.monitor.history import FILE_NAME, open_history, recorder
from listenstick.monitor.outputs.modbus import registers
from listenstick.monitor.pins import pin_levels
from listenstick.monitor.status import snapshot_record
from listenstick_lab.report.history import history_sections
from monitor_parts import FedMonitor

CONFIG = "machine = 'pump'\n[alarm]\nlatch = 'damage'\n[history]\nclip_s = 0.1"
PAGE_BYTES = 4096
BEARINGS_END = 4 * PAGE_BYTES  # the table of bearings is the fourth page
LOST = "Alarms may have been lost"


def history_after(folder, script, names=("de",)):
    with FedMonitor(folder, CONFIG, names=names) as fed:
        fed.hear(script)
    return (folder / FILE_NAME).read_bytes()


@pytest.fixture(scope="module")
def latched(tmp_path_factory):
    """With a `damage` that is no longer heard."""
    return history_after(tmp_path_factory.mktemp("latched"), "o" * 30 + "d" * 10 + "o" * 30)


def zeroed(content, start, end):
    return content[:start] + bytes(len(content[start:end])) + content[end:]


def placed(content, folder):
    folder.mkdir(exist_ok=True)
    (folder / FILE_NAME).write_bytes(content)
    return folder


def told(fed):
    return any(LOST in problem for problem in fed.store.snapshot().instrument.problems)


def shown(folder):
    """The state's letter at a start on a quiet machine. An `unknown` must give the reason."""
    with FedMonitor(folder, CONFIG) as fed:
        state = fed.hear("o")
        assert state != "u" or told(fed)
    return state


def reported(folder):
    try:
        return history_sections(folder / FILE_NAME, "a copy", clips=False)[0].verdict.state[0]
    except InputError:
        return "u"


def test_no_cut_is_ok_and_the_alarm_stands_wherever_its_row_is_left(latched, tmp_path):
    edges = [n + off for n in range(PAGE_BYTES, len(latched), PAGE_BYTES) for off in (-1, 0)]
    drawn = np.random.default_rng(0).integers(len(latched), size=30)
    for size in {0, 1, 99, 100, len(latched) - 1, *edges, *drawn}:
        folder = placed(latched[:size], tmp_path / str(size))
        expected = "d" if size >= BEARINGS_END else "u"
        assert [reported(folder), shown(folder), shown(folder)] == [expected] * 3, size


def test_the_alarm_outlives_the_loss_of_the_header_or_of_any_one_page(latched, tmp_path):
    pages = [(n, n + PAGE_BYTES) for n in range(0, len(latched), PAGE_BYTES)]
    for start, end in [(0, 16), (0, 100), (68, 72), (100, 108), *pages]:
        folder = placed(zeroed(latched, start, end), tmp_path / f"{start}-{end}")
        assert [reported(folder), shown(folder), shown(folder)] == ["d"] * 3, start


def test_an_alarm_whose_key_is_misspelt_is_found_in_the_events(latched, tmp_path):
    assert shown(placed(latched.replace(b'"alarm":', b'"alarn":'), tmp_path)) == "d"


def test_an_alarm_that_had_ended_does_not_come_back(tmp_path):
    content = history_after(tmp_path, "w" * 10 + "o" * 20)
    placed(zeroed(content, BEARINGS_END - PAGE_BYTES, BEARINGS_END), tmp_path)
    assert shown(tmp_path) == "u"


def test_damage_that_can_have_cost_no_alarm_needs_no_person(tmp_path):
    placed(zeroed(history_after(tmp_path, "o" * 30), 0, 100), tmp_path)
    assert shown(tmp_path) == "o"


@pytest.mark.parametrize("how", ["button", "command", "command with the name"])
def test_no_output_is_ok_over_restarts_until_a_person_acknowledges(tmp_path, how):
    placed(b"", tmp_path)
    for _ in range(2):
        with FedMonitor(tmp_path, CONFIG) as fed:
            fed.command("replaced")
            assert fed.hear("o" * 25) == "u" * 25
            snapshot = fed.store.snapshot()
        assert not any(pin_levels(snapshot)[pin] for pin in ("ok_lamp", "monitor_ok"))
        assert [registers(snapshot)[n] for n in (2, 3, 10)] == [0, 0, 0]
        record = snapshot_record(snapshot)
        assert record["bearings"][0]["cause"] == "alarms_lost"
        assert ': "ok"' not in json.dumps(record)
        assert LOST in history_sections(tmp_path / FILE_NAME, "", clips=False)[0].notes[0]
        assert reported(tmp_path) == "u"
    with FedMonitor(tmp_path, CONFIG) as fed:
        fed.hear("o")
        if how == "button":
            fed.monitor.press()
            fed.monitor.post()
        else:
            fed.command("acknowledge", "de" if "name" in how else None)
        assert (fed.view().status.shown.state, told(fed)) == ("ok", False)
    assert shown(tmp_path) == "o"


def test_a_new_alarm_is_raised_meanwhile_and_answers_for_no_other_bearing(tmp_path):
    with FedMonitor(placed(b"", tmp_path), CONFIG, names=("de", "fan")) as fed:
        assert fed.hear("d" * 10)[-1] == "d"
        fed.command("acknowledge", "de")
        assert fed.hear("o", "fan") == "u"


def test_a_second_damage_does_not_pass_for_an_acknowledgement(tmp_path):
    content = history_after(placed(b"", tmp_path), "o")
    for start in range(0, BEARINGS_END, PAGE_BYTES):
        folder = placed(zeroed(content, start, start + PAGE_BYTES), tmp_path / str(start))
        assert shown(folder) == "u", start


def test_a_history_that_is_emptied_under_the_monitor_is_written_again_from_memory(tmp_path):
    with FedMonitor(tmp_path, CONFIG) as fed:
        fed.hear("d" * 10)
        os.truncate(tmp_path / FILE_NAME, 0)
    with FedMonitor(tmp_path, CONFIG) as fed:
        assert (fed.hear("o"), told(fed)) == ("d", False)


def test_a_disk_too_full_for_a_new_history_hides_no_alarm(latched, tmp_path, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(recorder, "create_history", full)
    assert shown(placed(latched[:BEARINGS_END], tmp_path / "cut")) == "d"
    assert shown(placed(b"", tmp_path / "empty")) == "u"


def test_a_journal_without_its_history_is_no_first_start(tmp_path):
    (tmp_path / f"{FILE_NAME}-journal").write_bytes(bytes(512))
    assert shown(tmp_path) == "u"


@pytest.mark.parametrize("kept", [0, 0.5, 1])
def test_a_write_that_was_broken_off_loses_no_alarm_with_its_journal(latched, tmp_path, kept):
    with closing(sqlite3.connect(placed(latched, tmp_path / "live") / FILE_NAME)) as db:
        db.execute("PRAGMA cache_size = 1")  # so that the unfinished write reaches the file
        db.execute("DELETE FROM bearings")
        db.execute("UPDATE evidence SET clip = zeroblob(900000)")
        torn = shutil.copytree(tmp_path / "live", tmp_path / "torn")
    journal = torn / f"{FILE_NAME}-journal"
    os.truncate(journal, int(kept * journal.stat().st_size))
    assert [reported(torn), shown(torn)] == ["d", "d"]


@pytest.mark.parametrize(("kept", "state"), [(0, "u"), (0.01, "u"), (1, "d")])
def test_another_programs_write_ahead_log_is_not_trusted_to_be_whole(tmp_path, kept, state):
    with FedMonitor(placed(history_after(tmp_path, "o" * 30), tmp_path / "live"), CONFIG) as fed:
        # In the recorder's own thread, which may be pruning after its last write.
        fed.recorder.change(lambda _: fed.recorder._writer._db.execute("PRAGMA journal_mode = WAL"))
        fed.hear("d" * 10)
        copy = shutil.copytree(tmp_path / "live", tmp_path / "copy")
    log = copy / f"{FILE_NAME}-wal"
    os.truncate(log, int(kept * log.stat().st_size))
    assert [reported(copy), shown(copy), shown(copy)] == [state] * 3
    with open_history(copy) as history:
        assert not history.has_write_ahead_log()


KILLED = """
import os, pathlib, sys
from listenstick.monitor.history.recorder import Recorder

def run(folder, left):
    def die(event, values):
        nonlocal left
        changes = event.startswith(("os.", "sqlite3.connect", "open"))
        if changes and str(folder) in str(values) and (left := left - 1) < 0:
            os._exit(9)
    sys.addaudithook(die)
    Recorder(folder, max_mb=1, patience_s=None).close()
    os._exit(0)

for step, folder in enumerate(sys.argv[1:]):
    if not os.fork():
        run(pathlib.Path(folder), step)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.parametrize(("size", "state"), [(0, "u"), (BEARINGS_END, "d")])
def test_a_kill_at_any_step_of_the_recovery_changes_nothing(latched, tmp_path, size, state):
    folders = [placed(latched[:size], tmp_path / str(step)) for step in range(22)]
    done = subprocess.run([sys.executable, "-c", KILLED, *folders], capture_output=True, text=True)
    endings = done.stdout.split()
    assert endings.count("9") > 10
    assert endings[-1] == "0"
    for folder in folders:
        assert shown(folder) == state, folder.name
        assert latched[:size] in [path.read_bytes() for path in folder.glob("*damaged*.sqlite")]
