"""A plant's folder and its list as people really keep them."""

import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import av
import openpyxl
import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app as device
from listenstick.config import load_config


def recoded(take, suffix, container, codec="alac", **tags):
    samples, rate_hz = soundfile.read(take, dtype="float32", always_2d=True)
    take.unlink()
    with av.open(path := take.with_suffix(suffix), "w", format=container) as media:
        media.metadata.update(tags)
        track = media.add_stream(codec, rate_hz, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples.T.copy(), "flt", "mono")
        frame.rate, frame.pts = rate_hz, 0
        media.mux([*track.encode(frame), *track.encode(None)])
    return path


def described(plant, machine):
    config = load_config(plant.folder / machine / "machine.toml")
    return [(each.name, each.rpm, each.designation) for each in config.bearings]


def test_a_misleading_date_hides_no_damage(plant):
    for point in ("tag", "ordinal", "reset"):
        plant.add(f"pump/{point}", [None, None], last=4)
    day = plant.day(5)
    take = plant.record("pump/tag/P-2001-01 DE.wav", 0)
    recoded(take, ".m4a", "ipod", creation_time=f"{day}T12:00:00")
    plant.record(f"pump/ordinal/{day.day}th {day:%B %Y}.wav", 0)
    take = plant.record("pump/reset/REC0001.wav", 0)
    recoded(take, ".m4a", "ipod", creation_time="2000-01-01T00:03:00Z")
    points = plant.points("-o", "route.html", status=1)
    assert [point["state"] for point in points.values()] == ["damage"] * 3
    for point in ("tag", "ordinal"):
        assert datetime.fromisoformat(points[f"pump/{point}"]["since"]).date() == day
    assert "2000-01-01" in points["pump/reset"]["visits"][-1]["date_doubt"]
    assert "2000-01-01, which is doubtful" in Path("route.html").read_text("utf-8")


def test_an_undated_or_unreadable_take_clears_no_overdue(plant):
    for point in ("undated", "unreadable"):
        plant.add(f"fan/{point}", [None], last=1)
    plant.add("fan/never", [])
    for point in ("undated", "never"):
        plant.record(f"fan/{point}/take.wav")
    (plant.folder / f"fan/unreadable/{plant.day(5)}.wav").write_bytes(b"RIFF")
    points = plant.points("-o", "route.html", status=1)
    assert [point["overdue"] for point in points.values()] == [True] * 3
    for point in ("undated", "unreadable"):
        assert datetime.fromisoformat(points[f"fan/{point}"]["last_visit"]).date() == plant.day(1)
    never = points["fan/never"]
    assert (never["last_visit"], never["visits"][0]["time"]) == (None, None)
    assert "no recording of it is both dated and readable" in plant.route().text


def test_a_take_that_may_be_of_the_old_bearing_does_not_clear_the_new_one(plant):
    plant.add("fan/end", [0], last=4)
    plant.record("fan/end/03-04-2024.wav")
    points = plant.points("--replaced", "fan/end", "--on", plant.day(5), status=1)
    assert points["fan/end"]["state"] == "unknown"


def test_a_replacement_parts_the_takes_of_one_morning(plant):
    plant.add("fan/end", [])
    plant.record(f"fan/end/{plant.day(5)} 08.00.wav", 0)
    plant.record(f"fan/end/{plant.day(5)} 10.00.wav")
    assert plant.points()["fan/end"]["state"] == "damage"
    points = plant.points("--replaced", "fan/end", "--on", f"{plant.day(5)}T09:00")
    assert points["fan/end"]["state"] == "ok"


@pytest.mark.parametrize(
    ("suffix", "container", "codec"),
    [(".qta", "mov", "alac"), (".memo", "mov", "alac"), (".nut", "nut", "flac")],
)
def test_whatever_ffmpeg_can_open_is_a_take(plant, suffix, container, codec):
    plant.add("fan/end", [None], last=4)
    recoded(plant.record(f"fan/end/{plant.day(5)}.wav", 0), suffix, container, codec)
    assert plant.points()["fan/end"]["faults"] == ["inner"]


def test_litter_is_neither_read_nor_named(plant):
    plant.add("fan/end", [None])
    plant.add("Recycler/Icon", [None])
    for folder in ("$RECYCLE.BIN", "fan/@eaDir", "fan/end/#recycle", "fan/end/__MACOSX"):
        plant.record(f"{folder}/old/{plant.day(5)}.wav", 0)
        (plant.folder / folder / "history.sqlite").write_text("old")
    for name in ("Thumbs.db", "desktop.ini", "Icon\r", "a.wav:Zone.Identifier", "~$list.xlsx"):
        (plant.folder / "fan/end" / name).write_text("litter")
    assert [point["state"] for point in plant.points().values()] == ["ok", "ok"]
    assert "note" not in plant.errors
    (plant.folder / f"fan/{plant.day(5)}.csv").touch()
    assert f"passed over {plant.day(5)}.csv, outside" in plant.route().errors


def test_a_copied_config_puts_no_fault_on_the_machine_that_it_names(plant):
    plant.add("Pump 7/end", [None])
    config = plant.folder / "Pump 7/machine.toml"
    config.write_text(f"machine = 'Pump 7'\n{config.read_text()}")
    plant.record(f"Pump 8/end/{plant.day(5)}.wav", 0)
    shutil.copy(config, plant.folder / "Pump 8")
    points = plant.points("-o", "route.html", status=1)
    assert (points["Pump 7/end"]["state"], points["Pump 8/end"]["state"]) == ("ok", "damage")
    assert "names the machine 'Pump 7'" in plant.errors
    shutil.rmtree(plant.folder / "Pump 7")
    plant.points("-o", "route.html")
    assert "if it was copied" in plant.route().text


def test_another_machines_history_is_named_and_vouches_for_nothing(plant):
    plant.add("fan/end", [None], last=1)
    config = Path("mill.toml")
    config.write_text(f"machine = 'Mill'\n{(plant.folder / 'fan/machine.toml').read_text()}")
    words = [config, "--state-dir", plant.folder / "fan/device", "--replay"]
    takes = [plant.record(f"../{seed}.wav", seed=seed) for seed in range(3)]
    CliRunner().invoke(device, ["monitor", *map(str, [*words, *takes])])
    points = plant.points(status=1)
    assert (points["fan/end"]["overdue"], points["Mill/end"]["source"]) == (True, "history")
    assert "is the history of 'Mill', in the folder of 'fan'" in plant.errors


@pytest.mark.parametrize(("hours_ago", "state"), [(82, "damage"), (24, "unknown")])
def test_a_mark_ends_a_historys_latched_alarm_only_after_its_last_hearing(plant, hours_ago, state):
    plant.add("fan/end", [])
    config = Path("fan.toml")
    settings = "[alarm]\nclear_after_s = 3\n[history]\nmeasure_every_s = 10\n"
    config.write_text((plant.folder / "fan/machine.toml").read_text() + settings)
    takes = [
        plant.record(f"../{n}.wav", 6 if n < 12 else None, seed=n, gain_db=-6 * (n >= 12))
        for n in range(36)
    ]
    words = [config, "--state-dir", plant.folder / "fan/device", "--replay", *takes]
    CliRunner().invoke(device, ["monitor", *map(str, words)])
    # Each second becomes an hour, so the fault is heard from 108 to 72 hours ago.
    with closing(sqlite3.connect(plant.folder / "fan/device/history.sqlite")) as db, db:
        ((end_s,),) = db.execute("SELECT max(time) FROM measurements")
        moved = f"{time.time()} + 3600 * ({{}} - {end_s})"
        for table in ("events", "measurements"):
            db.execute(f"UPDATE {table} SET time = {moved.format('time')}")
        since = moved.format("standing ->> 'since'")
        assert db.execute("SELECT standing ->> 'latched' FROM bearings").fetchone() == (1,)
        db.execute(f"UPDATE bearings SET standing = json_set(standing, '$.since', {since})")
    on = f"{datetime.now() - timedelta(hours=hours_ago):%Y-%m-%d %H:%M}"
    assert plant.points("--replaced", "fan/end", "--on", on)["fan/end"]["state"] == state


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_a_list_as_plates_and_spreadsheets_have_it(plant, encoding):
    rows = [
        "Machine;Point;Speed (Hz);Bearing",
        "Lüfter;a;24,7;45BC03JPP3",
        ";b;;180205",
        ";c;-;6205",
        "Lüfter;d;1480 U/min;",
        "Mill;a;;6205",
    ]
    Path("plant.csv").write_text("\r\n".join(rows), encoding)
    plant.points("--from", "plant.csv")
    assert described(plant, "Lüfter") == [
        ("a", 1482, "45BC03JPP3"),
        ("b", 1482, "180205"),
        ("c", None, "6205"),
        ("d", 1480, None),
    ]
    assert described(plant, "Mill") == [("a", None, "6205")]
    assert "line 3: 'b' was given the speed above it" in plant.errors
    assert ("Western European" in plant.errors) == (encoding == "cp1252")


def test_a_list_in_a_workbook_with_merged_cells(plant):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Points")
    for row in (
        ["Route 1"],
        ["machine", "point", "rpm", "bearing"],
        ["Дробилка", 1, 600.125, 6205],
    ):
        sheet.append(row)
    sheet.append([None, 2])
    for cells in ("A3:A4", "C3:C4", "D3:D4"):
        sheet.merge_cells(cells)
    book.save("plant.xlsx")
    plant.points("--from", "plant.xlsx")
    assert described(plant, "Дробилка") == [("1", 600.125, "6205"), ("2", 600.125, "6205")]
    book.copy_worksheet(sheet)
    book.save("plant.xlsx")
    assert "could each be the list" in plant.route("--from", "plant.xlsx").errors


def test_what_a_list_leaves_in_doubt_is_named(plant):
    text = "machine,point,rpm,bearing\nŤažný,a,24.7,6205\n"
    Path("plant.csv").write_text(text, "cp1250")
    assert len(plant.points("--from", "plant.csv")) == 1
    assert "24.7 was read as rpm" in plant.errors
    assert "Western European" in plant.errors
    book = openpyxl.Workbook()
    for row in (["machine", "point", "rpm", "bearing"], ["Fan", "a", 900], ["#REF!", "b", 900]):
        book.active.append(row)
    book.save("plant.xlsx")
    assert len(plant.points("--from", "plant.xlsx", status=1)) == 2
    assert "line 3: the machine's name is the spreadsheet's error #REF!" in plant.errors


def test_a_list_may_name_the_bearings_of_the_configs_table(plant):
    Path("own.csv").write_text("designation,elements,element_mm,pitch_mm\nKiln 1,9,7.94,39.04\n")
    Path("site.toml").write_text("bearing_table = 'own.csv'")
    Path("plant.csv").write_text("machine,point,rpm,bearing\nKiln,end,1800,Kiln 1\nMill,a,900,X\n")
    plant.points("--from", "plant.csv", "--config", "site.toml", status=1)
    plant.record(f"Kiln/end/{plant.day(5)}.wav", 0)
    assert [point["faults"] for point in plant.points().values()] == [["inner"]]


def test_a_file_that_crashes_its_library_costs_only_its_own_visit(plant, nested_mat):
    plant.add("fan/crash", [None], last=4)
    plant.add("fan/other", [0])
    shutil.copy(nested_mat, plant.folder / f"fan/crash/{plant.day(5)}.mat")
    assert [point["state"] for point in plant.points(status=1).values()] == ["damage", "unknown"]
