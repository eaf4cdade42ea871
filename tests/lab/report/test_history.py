"""On histories that the real monitor wrote."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

from listenstick.cli import app as device
from listenstick.results import State
from listenstick_lab.report.trend import TrendPoint, trend_chart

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
    (spectrum,) = [words for title, words in page.charts.items() if "alarm was raised" in title]
    assert {"1×", "sidebands", "outer race"} <= set(spectrum)
    assert {"damage", "inner race"} <= set(page.charts["Trend"])
    assert "silence" in page.text
    assert page.html.count("<audio") == 1
    assert "<audio" not in report(copies / "c-pump", "--no-clips").html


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
    page = report("copies")
    assert (page.status, page.states) == (1, ["unknown", "ok"])
    assert "copies/c-pump/history.sqlite is damaged" in page.errors
    assert "is damaged" in page.text


def test_a_long_trend_stays_small():
    minutes = np.delete(np.arange(50_000), np.s_[10_000:20_000])
    points = [TrendPoint(1.7e9 + 60 * n, State.OK, n / 9999, {"$own_": n % 2}) for n in minutes]
    assert len(trend_chart(points, dated=True).uri) < 300_000
    assert trend_chart([TrendPoint(5.0, State.OK, None, {})] * 3, dated=True)
