import csv
import os
import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile
from distributed import LocalCluster
from typer.testing import CliRunner

import listenstick
from listenstick import api
from listenstick.cli import app as device
from listenstick.config import load_config
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render
from listenstick_lab.route.names import folder_name, plain
from listenstick_lab.route.visits import CACHE_NAME
from phones import each, phone
from servers import chromium


def states(points):
    return {name: point["state"] for name, point in points.items()}


def recordings(plant):
    found = plant.folder.rglob("*.wav")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in found}


@pytest.fixture
def diagnosed(monkeypatch):
    """The names of the files that are diagnosed, each time that they are."""
    names, diagnose = [], api.diagnose_source

    def counted(source, *arguments, **options):
        names.append(Path(source).name)
        return diagnose(source, *arguments, **options)

    monkeypatch.setattr(api, "diagnose_source", counted)
    return names


def test_one_command_gives_the_work_list_in_every_form(plant, lacking):
    plant.add("fan/steady", [None, 0, 0, 0, 0])
    plant.add("fan/sound", [None, None])
    plant.add("=pump <b>/new", [None, None, 0])
    plant.add("=pump <b>/late", [None], last=2)
    plant.add("=pump <b>/unvisited", [])
    before = recordings(plant)
    points = plant.points("-o", "route.html", "--csv", "list.csv")
    order = ["=pump <b>/new", "fan/steady", "=pump <b>/late", "=pump <b>/unvisited", "fan/sound"]
    assert list(points) == order
    assert list(states(points).values()) == ["damage", "damage", "unknown", "unknown", "ok"]
    new, steady, late, unvisited, sound = points.values()
    assert datetime.fromisoformat(new["since"]).date() == plant.day(5)
    assert datetime.fromisoformat(steady["since"]).date() == plant.day(2)
    assert (new["course"], new["change"], new["faults"]) == ("new", "was ok", ["inner"])
    assert (steady["course"], steady["change"]) == ("steady", "")
    assert (sound["since"], sound["overdue"], late["overdue"]) == (None, False, True)
    alone = listenstick.diagnose(new["file"], rpm=1800, bearing="6205").to_dict()
    assert alone.keys() <= new.keys() == unvisited.keys()
    assert alone["lines"] == new["lines"]

    with open("list.csv", encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    assert [row["trend"] for row in rows] == ["..|D", ".|DDDD", ".", "", ".."]
    assert rows[0]["machine"] == "'=pump <b>"

    page = plant.route()
    assert "DAMAGE (inner)  =pump <b>, new" in page.output.splitlines()[1]
    assert "dated by name" in page.output
    day = f"{plant.day(5).day} {plant.day(5):%b %Y}"
    assert f"at the latest round (1) =pump &lt;b&gt;, new : damage, was ok, {day}" in page.text
    assert "Overdue (1)" in page.text
    assert page.trends[1]["marks"][0][1] == f"onset {plant.day(2).day} {plant.day(2):%b %Y}"
    assert not any(take["sound"] for viewer in page.viewers for take in viewer["takes"])
    assert str(plant.folder.parent) not in page.html
    with chromium(lacking) as browser:
        assert page.cut_on_a_phone(browser) == []
    assert recordings(plant) == before


def test_changed_holds_only_the_latest_round(plant):
    plant.add("fan/skipped", [None, None, 0], last=4)
    plant.add("fan/worse", [None, None, 0])
    plant.add("fan/first", [0])
    plant.add("fan/sound", [None])
    points = plant.points("-o", "route.html")
    changed = {name: point["changed"][:10] for name, point in points.items() if point["changed"]}
    assert changed == dict.fromkeys(("fan/worse", "fan/first"), str(plant.day(5)))
    assert points["fan/skipped"]["change"] == "was ok"  # at its own latest visit
    page = plant.route()
    assert "latest round (2)" in page.text
    assert page.output.count("was ok") == 1


def test_the_first_job_is_on_a_phones_first_screen_among_any_problems(plant, lacking):
    for n in range(12):
        plant.add(f"fan {n}/end", [None, None], last=2)
        (plant.folder / f"fan {n}/end/{plant.day(0)}.wav").write_text("no sound")
    plant.add("pump/end", [None, 0])
    page = plant.route("-o", "route.html")
    assert "To put right (12)" in page.text
    with phone(lacking) as browser:
        browser.get(page.path.as_uri())
        assert "pump, end" in each(browser, ".job")[0]
        assert each(browser, ".job", "node.getBoundingClientRect().bottom")[0] < 600


def test_the_evidence_comes_back_when_its_cache_has_gone(plant, diagnosed):
    plant.add("fan/end", [None, None, 0])
    (before,) = plant.route("-o", "route.html").viewers
    assert len(diagnosed) == 3
    assert [take["label"].endswith("baseline") for take in before["takes"]] == [True, True, False]
    assert (before["shown"], before["compared"]) == (2, 0)
    (traces,) = (plant.folder / CACHE_NAME).glob("*.traces")
    traces.unlink()
    assert plant.route("-o", "route.html").viewers == [before]


def test_a_growing_fault_comes_before_a_steady_one_that_is_stronger(plant):
    plant.add("fan/steady", [6, 6, 6])
    plant.add("fan/growing", [-6, -3, 3])
    growing, steady = plant.points().values()
    assert (growing["bearing"], growing["course"]) == ("growing", "growing")
    assert (steady["course"], steady["state"]) == ("steady", growing["state"])
    assert steady["advice"] != growing["advice"]


def test_loudness_alone_is_no_departure_and_no_stop(plant):
    plant.add("fan/end", [None], last=2)
    for visit, gain_db in ((3, 24), (4, -30), (5, 12)):
        plant.record(f"fan/end/{plant.day(visit)}.wav", seed=visit, gain_db=gain_db)
    _, *later = plant.points()["fan/end"]["visits"]
    assert [visit["state"] for visit in later] == ["ok"] * 3
    assert all(abs(visit["health_db"]) < 3 for visit in later)


def test_the_baseline_is_learned_only_from_sound_recordings_unless_one_is_given(plant):
    plant.add("fan/faulty first", [0, 0])
    plant.add("fan/own", [None])
    healthy = plant.record("../healthy.wav", seed=9)
    listenstick.learn(healthy, output=plant.folder / "fan/own/baseline.json", rpm=1800)
    points = plant.points()
    assert [visit["health_db"] for visit in points["fan/faulty first"]["visits"]] == [None, None]
    assert points["fan/own"]["health_db"] is not None


def test_noise_does_not_become_ok_by_sounding_like_earlier_noise(plant):
    plant.add("fan/end", [])
    for visit in range(3, 6):
        noise = 0.01 * np.random.default_rng(visit - 3).standard_normal(48_000)
        soundfile.write(plant.record(f"fan/end/{plant.day(visit)}.wav"), noise, 16000)
    assert {visit["state"] for visit in plant.points()["fan/end"]["visits"]} == {"unknown"}
    assert plant.points("--running")["fan/end"]["state"] == "ok"


def test_the_word_that_it_ran_settles_no_other_doubt(plant):
    plant.add("fan/end", [])
    for visit in (4, 5):  # too narrow a band to show that there is no fault
        noise = 0.01 * np.random.default_rng(visit - 4).standard_normal(24_000)
        soundfile.write(plant.record(f"fan/end/{plant.day(visit)}.wav"), noise, 8000)
    assert plant.points("--running")["fan/end"]["state"] == "unknown"


def test_a_new_visit_costs_only_its_own_file(plant, diagnosed):
    plant.add("fan/end", [None, None], last=4)
    first = plant.points()
    assert len(diagnosed) == 2
    assert plant.points() == first
    assert len(diagnosed) == 2
    path = plant.record(f"fan/end/{plant.day(5)}.wav", seed=5)
    cached = plant.points()
    assert diagnosed[2:] == [path.name]

    for file in (plant.folder / CACHE_NAME).iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert plant.points() == cached
    plant.record(path, 0)
    assert plant.points()["fan/end"]["state"] == "damage"
    config = plant.folder / "fan/machine.toml"
    config.write_text(config.read_text().replace("designation = 6205", ""))
    assert plant.points()["fan/end"]["faults"] == []


def test_a_dask_cluster_gives_the_same_list(plant):
    plant.add("fan/end", [None, 0])
    alone = plant.points()
    shutil.rmtree(plant.folder / CACHE_NAME)
    here = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **here) as cluster:
        assert plant.points("--scheduler", cluster.scheduler_address, "--jobs", 2) == alone
        assert cluster.workers[0].state.executed_count


def test_snapshots_are_learned_together_however_the_visits_fall(plant):
    plant.add("fan/end", [])
    for visit in range(4):
        path = plant.record(f"fan/end/{plant.day(visit)}.wav", seed=visit)
        soundfile.write(path, soundfile.read(path, 20_000)[0], 16000)
        by_steps = plant.points()
    assert by_steps["fan/end"]["health_db"] is not None
    shutil.rmtree(plant.folder / CACHE_NAME)
    assert plant.points() == by_steps


def test_a_replaced_bearing_ends_the_alarm_and_is_learned_afresh(plant):
    plant.add("Fan 1/drive end", [None, 0], last=3)
    point = plant.points("--replaced", "fan 1/Drive end", "--on", plant.day(4))["Fan 1/drive end"]
    assert (point["state"], point["since"], point["change"]) == ("unknown", None, "replaced")
    plant.record(f"Fan 1/drive end/{plant.day(5)}.wav")
    point = plant.points()["Fan 1/drive end"]
    assert (point["state"], point["health_db"], len(point["visits"])) == ("ok", None, 3)
    assert "'Fan 1/drive end'" in plant.route("--replaced", "Fan 1/drive").errors


def test_each_recording_says_how_it_was_dated(plant):
    plant.add("fan/end", [None], last=3)
    samples, _ = soundfile.read(plant.record("../take.wav", seed=4))
    with soundfile.SoundFile(plant.folder / "fan/end/tagged.flac", "w", 16000, 1) as file:
        file.date = f"{plant.day(4)}T10:00:00"
        file.write(samples)
    plant.record("fan/end/plain.wav", seed=5)
    visits = plant.points()["fan/end"]["visits"]
    assert [visit["dated_by"] for visit in visits] == ["name", "metadata", "file time"]


def test_recordings_that_cannot_be_put_in_order_hide_no_fault(plant):
    plant.add("fan/copied", [])
    for name, fault_db in (("a", 0), ("b", None), ("c", None)):
        os.utime(plant.record(f"fan/copied/{name}.wav", fault_db), (1.7e9, 1.7e9))
    plant.add("fan/unset", [0])
    os.utime(plant.record("fan/unset/old.wav"), (0, 0))
    assert set(states(plant.points(status=1)).values()) == {"damage"}
    assert "b.wav is undated" in plant.errors
    assert "old.wav is undated" in plant.errors


def test_bad_input_is_named_and_never_ok_and_the_rest_is_reported(plant):
    plant.add("fan/sound", [None])
    plant.add("fan/cut off", [None], last=4)
    (plant.folder / f"fan/cut off/{plant.day(5)}.wav").write_bytes(b"RIFF")
    (plant.folder / "fan/sound/plate.jpg").write_bytes(b"")
    plant.add("fan/drive end", [])
    plant.record(f"fan/drive ned/{plant.day(5)}.wav")
    plant.record("fan/stray.wav")
    plant.record(f"no config/end/{plant.day(5)}.wav")
    plant.add("bad config/end", [None])
    (plant.folder / "bad config/machine.toml").write_text("rmp = 1800")
    plant.add("no model/end", [None])
    config = plant.folder / "no model/machine.toml"
    config.write_text(f"model = '{plant.folder.parent}/gone.onnx'\n{config.read_text()}")

    found = states(plant.points("-o", "route.html", status=1))
    assert found.pop("fan/sound") == "ok"
    assert list(found.values()) == ["unknown"] * 6
    page = plant.route()
    for words in (f"{plant.day(5)}.wav", "did you mean", "stray.wav", "rmp", "gone.onnx"):
        assert words in page.errors
        assert words in page.text
    assert "passed over plate.jpg" in page.errors
    assert "passed over plate.jpg" in page.text
    assert str(plant.folder.parent) not in page.html


def test_a_devices_history_joins_the_list(plant):
    plant.add("pump/end", [None])
    plant.add("fan/end", [None])
    takes = [plant.record(f"../{seed}.wav", 0, seed=seed) for seed in range(6)]
    words = [plant.folder / "pump/machine.toml", "--state-dir", plant.folder / "pump/device"]
    CliRunner().invoke(device, ["monitor", *map(str, words), "--replay", *map(str, takes)])
    (plant.folder / "mill").mkdir()
    (plant.folder / "mill/history.sqlite").write_text("cut off")
    pump, mill, fan = plant.points(status=1).values()
    assert (pump["source"], pump["faults"], pump["machine"]) == ("history", ["inner"], "pump")
    assert pump["since"]
    assert (mill["state"], fan["state"]) == ("unknown", "ok")


def test_the_folders_are_made_from_a_spreadsheet_and_never_overwritten(plant):
    Path("plant.csv").write_text(
        "Route 1\nMachine;Point;Speed (rpm);Bearing\n"
        'Pump "7";drive end;1480,5;6205\n;non-drive end;600-1800;\n'
        "../Fan A/B;end;990;6004\nMill;end;1.480;6205\nMill;other;990;nonsense\n",
        "utf-8-sig",
    )
    points = plant.points("--from", "plant.csv", "-o", "route.html", status=1)
    assert "line 7: " in Path("route.html").read_text("utf-8")
    assert set(points) == {'Pump "7"/drive end', 'Pump "7"/non-drive end', "../Fan A/B/end"}
    assert "line 6: the speed '1.480' is not clear" in plant.errors
    assert "line 7" in plant.errors
    assert (plant.folder / "-Fan A-B" / "end").is_dir()
    config = plant.folder / "Pump -7-" / "machine.toml"
    assert [each.rpm for each in load_config(config).bearings] == [1480.5, (600, 1800)]

    config.write_text(mine := config.read_text().replace("1480.5", "1475") + "# mine\n")
    Path("plant.csv").write_text(
        'machine,point,rpm,bearing\n"Pump ""7""",Drive end,1480,6205\n"pump ""7""",fan,740,6205'
    )
    assert len(plant.points("--from", "plant.csv", status=1)) == 4
    assert config.read_text().startswith(mine)
    assert "left as it is" in plant.errors


def test_a_folder_goes_with_its_name_however_that_is_typed():
    assert plain("Non-Drive End") == plain("non_drive end") == plain("nondriveend")
    assert plain('P 1/2 "A"') == plain(folder_name('P 1/2 "A"'))
    assert len({plain(name) for name in ("P-1-1", "P-11", "A+", "A-")}) == 4


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--csv", "mine.csv"], "holds other columns"),
        (["-o", "mine.csv"], "end the name with .html"),
        (["--on", "2024-01-01"], "add --replaced"),
        (["--replaced", "fan/end", "--on", "soon"], "no date in the past"),
        (["--from", "mine.csv"], "no header row"),
    ],
)
def test_a_refusal_is_one_line(plant, flags, words):
    plant.add("fan/end", [])
    Path("mine.csv").write_text("mine")
    done = plant.route(*flags)
    assert (done.status, done.errors.count("\n"), Path("mine.csv").read_text()) == (1, 1, "mine")
    assert words in done.errors


def test_a_condition_and_a_velocity_reach_the_list_the_sheet_and_the_report(plant):
    plant.add("Fan/de", [None])
    config = plant.folder / "Fan" / "machine.toml"
    config.write_text(f"{config.read_text()}[[array]]\nsignal_unit = 'g'\n")
    loose = Scene(1770, look_up("6205").orders, sounds={"shaft": 0, "looseness": 8}, build=1)
    soundfile.write(plant.folder / f"Fan/de/{plant.day(5)}.wav", render(loose, seconds=3), 16000)
    (point,) = plant.points("--csv", "out.csv", "-o", "route.html").values()
    assert point["conditions"] == point["visits"][0]["conditions"] == ["looseness"]
    folder = plant.folder.parent
    assert f"looseness,{point['velocity_mm_s']}," in (folder / "out.csv").read_text("utf-8-sig")
    page = (folder / "route.html").read_text("utf-8")
    assert "<span>Likely looseness or a rub <em" in page
    assert f"{point['velocity_mm_s']:.3g} mm/s RMS, ISO 20816-3 zone {point['iso_zone']}." in page


def test_one_config_serves_the_machines_that_have_none(plant, tmp_path):
    plant.add("Pump 1/drive end", [6])
    plant.record(f"Pump 2/fan end/{plant.day(5)}.wav", 6)
    (tmp_path / "pumps.toml").write_text("[[bearing]]\nrpm = 1800\ndesignation = 6205")
    points = plant.points("--config", tmp_path / "pumps.toml")
    assert {name: point["faults"] for name, point in points.items()} == {
        "Pump 1/drive end": ["inner"],
        "Pump 2/fan end": ["inner"],
    }
