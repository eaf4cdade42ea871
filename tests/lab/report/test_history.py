"""On histories that the real monitor wrote."""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from typer.testing import CliRunner

from listenstick.cli import app as device

BEARING = '[[bearing]]\nname = "it\'s; --"\nrpm = 1800\ndesignation = 6205\n'


@pytest.fixture(scope="module")
def originals(takes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plant")
    for machine, names in {
        "a-fan": ["sound"],
        "b-deaf": ["sound", "silent"],
        "c-pump": ["sound"] + ["inner"] * 4,
    }.items():
        config = folder / "config.toml"
        config.write_text(f"machine = '<{machine}>'\n{BEARING}[history]\nmeasure_every_s = 10")
        words = [config, "--state-dir", folder / machine, "--replay"]
        words += [takes / f"{name}.wav" for name in names]
        assert CliRunner().invoke(device, ["monitor", *map(str, words)]).exit_code == 0
    return folder


@pytest.fixture
def copies(originals, tmp_path):
    for path in originals.rglob("history.sqlite"):
        (tmp_path / "copies" / path.parent.name).mkdir(parents=True)
        shutil.copy(path, tmp_path / "copies" / path.parent.name)
    return tmp_path / "copies"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_worst_machine_comes_first_with_its_evidence(report, copies):
    (copies / "a-fan" / "history-damaged-1.sqlite").write_text("set aside")
    page = report(copies)
    assert (page.status, page.states) == (0, ["damage", "unknown", "ok"])
    order = ["&lt;c-pump&gt;", "&lt;b-deaf&gt;", "&lt;a-fan&gt;"]
    assert sorted(order, key=page.text.index) == order
    alarm, (family, *_) = page.takes[0], page.takes[0]["families"]
    assert alarm["label"] == "When the alarm was raised"
    assert {1, None} <= {mark["harmonic"] for mark in family["marks"]}  # None is a sideband
    assert "BPFO" in [rate["short"] for rate in alarm["rates"]]
    assert page.trends[0]["bars"][-1][0] == "damage"
    assert "inner race" in [curve["name"] for curve in page.trends[0]["plots"][-1]["curves"]]
    assert page.trends[0]["plots"][0]["title"] == "Overall level, dB"
    assert "silence" in page.text
    assert page.takes[-1]["label"] == "Routine"  # so a sound bearing has its evidence too
    assert page.takes[-1]["rates"]
    assert not any(take["sound"] for viewer in page.viewers for take in viewer["takes"])
    (viewer,) = report(copies / "c-pump", "--clips").viewers
    assert [take["label"] for take in viewer["takes"] if take["sound"]] == [alarm["label"]]


def test_a_copy_made_in_mid_write_is_read_and_left_as_it_is(report, copies, tmp_path):
    with closing(sqlite3.connect(copies / "c-pump" / "history.sqlite")) as db:
        db.execute("PRAGMA cache_size = 1")  # so that the unfinished write reaches the file
        db.execute("DELETE FROM bearings")
        db.execute("UPDATE evidence SET clip = zeroblob(900000)")
        shutil.copytree(copies / "c-pump", tmp_path / "torn")
    before = contents(tmp_path / "torn")
    assert len(before) == 2
    assert report("torn").states == ["damage"]
    assert contents(tmp_path / "torn") == before


def test_old_good_news_is_not_green_and_an_old_alarm_stands(report, copies):
    for path in copies.rglob("*.sqlite"):
        with closing(sqlite3.connect(path)) as db, db:
            for table in ("events", "measurements"):
                db.execute(f"UPDATE {table} SET time = time - 8 * 86400")
    assert report(copies).states == ["damage", "unknown", "unknown"]


def test_a_damaged_history_is_named_and_the_rest_are_reported(report, copies):
    damaged = copies / "c-pump" / "history.sqlite"
    damaged.write_bytes(damaged.read_bytes()[:5000])
    page = report(copies)
    assert (page.status, page.states) == (1, ["unknown", "ok"])
    assert "copies/c-pump/history.sqlite is damaged" in page.errors
    assert page.rows[1].startswith("UNKNOWN c-pump/history.sqlite Not read")
    assert "is damaged" in page.text
    assert "copies/" not in page.html


def test_a_history_that_is_cut_short_still_shows_its_alarm(report, copies):
    cut = copies / "c-pump" / "history.sqlite"
    cut.write_bytes(cut.read_bytes()[:30_000])
    page = report(copies)
    assert page.states == ["damage", "unknown", "ok"]
    assert "The history is damaged" in page.text


def test_an_alarm_that_rises_counts_once_and_dates_from_its_first_warning(report, copies):
    path = copies / "c-pump" / "history.sqlite"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(
            "UPDATE events SET time = 1710410400 WHERE kind = 'raised' AND state = 'warning'"
        )
    page = report(copies)
    assert "alarms raised: 1;" in page.text
    assert "raised WARNING" in page.text
    assert "raised DAMAGE" in page.text
    assert f"{datetime.fromtimestamp(1710410400):%d %b %Y %H:%M}" in page.rows[0]
    assert all("replay" in row for row in page.rows)


def test_after_a_replacement_the_advice_is_to_listen(report, copies, originals):
    words = ["alarm", "replaced", "--config", originals / "config.toml"]
    done = CliRunner().invoke(device, [*map(str, words), "--state-dir", str(copies / "c-pump")])
    assert done.exit_code == 0
    page = report(copies / "c-pump")
    assert page.states == ["unknown"]
    assert "once the new bearing is heard" in page.text


def test_recordings_beside_a_history_are_reported_too(report, copies, takes):
    shutil.copy(takes / "inner.wav", copies / "a-fan")
    assert report(copies / "a-fan", "--rpm", "1800", "--bearing", "6205").states == ["damage", "ok"]


def test_a_report_replaces_by_default_only_one_on_the_same_inputs(report, copies, tmp_path):
    shutil.copytree(copies / "b-deaf", tmp_path / "other" / "a-fan")
    folders = copies / "a-fan", copies / "b-deaf", tmp_path / "other" / "a-fan", copies / "a-fan"
    names = [report(folder, output=None).path.stem for folder in folders]
    assert names == ["a-fan-report", "b-deaf-report", "a-fan-report-2", "a-fan-report"]


def test_nothing_is_cut_on_a_phone(report, copies, takes, browser):
    page = report(copies, takes / "inner.wav", "gone.wav", "--rpm", "1800", "--bearing", "6205")
    assert page.cut_on_a_phone(browser) == []
    page.path.write_text(page.html.replace("max-width: 40rem", "max-width: 1rem"), "utf-8")
    assert page.cut_on_a_phone(browser)
