"""Monitors in the work list: their real page, over a status that the test sets."""

import json
import math
import shutil
import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest
from typer.testing import CliRunner

from listenstick.cli import app as device
from listenstick.config.outputs import PageConfig
from listenstick.errors import InputError
from listenstick.monitor.events import EventKind
from listenstick.monitor.outputs import running
from listenstick.monitor.status import StatusStore
from listenstick.results import State, Verdict
from listenstick.web.device import replays_page
from listenstick_lab.route import devices, notices
from listenstick_lab.route.live import LivePlant
from receivers import SECRET, webhook
from servers import accepts, free_port, until
from snapshots import damaged, raised, snapshot, sound, view

FROZEN = Path(__file__).parents[2] / "frozen"


@contextmanager
def monitor(port, *views, machine="pump"):
    store = StatusStore(snapshot(*views, machine=machine), stale_s=math.inf)
    server = replays_page(PageConfig(port=port), store.snapshot, bearings=())
    with running({"page": server}, store.complain):
        until(lambda: accepts(port))
        yield store


def configure(plant, text, machine="pump"):
    (plant.folder / machine).mkdir(parents=True, exist_ok=True)
    path = plant.folder / machine / "machine.toml"
    path.write_text(f"{text}\n{path.read_text() if path.exists() else ''}")
    return path


@pytest.fixture
def port(plant):
    configure(plant, f'device = "http://127.0.0.1:{(port := free_port())}"')
    return port


def states(plant, *flags, status=0):
    return {name: each["state"] for name, each in plant.points(*flags, status=status).items()}


def test_its_bearings_join_with_its_own_dates_and_its_alarm_outlasts_it(plant, port):
    alarm = replace(view(damaged("fan")), since=1_700_000_000, age_s=600)
    with monitor(port, view(sound("drive")), alarm):
        points = plant.points("-o", "route.html")
    fan, drive = points.values()
    assert (fan["state"], fan["faults"], fan["source"]) == ("damage", ["outer", "cage"], "device")
    assert datetime.fromisoformat(fan["since"]).timestamp() == 1_700_000_000
    heard_s = datetime.fromisoformat(fan["last_visit"]).timestamp()
    assert (heard_s, drive["state"]) == (pytest.approx(time.time() - 600, abs=60), "ok")

    page = plant.route()
    assert page.takes[0]["families"][0]["part"] == "outer"  # its own evidence, from when it ran
    assert (page.status, page.output.count("no answer")) == (1, 2)
    shutil.rmtree(plant.folder / ".listenstick-cache", ignore_errors=True)
    after = plant.points(status=1)
    assert [each["state"] for each in after.values()] == ["damage", "unknown"]
    assert (after["pump/fan"]["since"], after["pump/fan"]["changed"]) == (fan["since"], None)
    assert "does not answer" in after["pump/drive"]["reason"]

    configure(plant, "a slip")
    assert states(plant, status=1)["pump/fan"] == "damage"


def test_another_machine_at_its_address_ends_no_alarm(plant, port):
    with monitor(port, view(damaged("fan"))):
        assert states(plant) == {"pump/fan": "damage"}
    with monitor(port, view(sound("fan")), machine="mill"):
        assert states(plant, status=1) == {"pump/fan": "damage"}
        assert "that of 'mill' does" in plant.errors
    with monitor(port, view(sound("fan")), machine=None):
        assert states(plant, status=1) == {"pump/fan": "damage"}
    with monitor(port, view(sound("fan"))):
        assert states(plant) == {"pump/fan": "ok"}


def test_a_replacement_ends_the_alarm_only_of_a_monitor_that_has_been_silent_since(plant, port):
    with monitor(port, view(damaged("fan"))):
        plant.points()
    assert states(plant, "--replaced", "pump/fan", status=1) == {"pump/fan": "unknown"}
    for latched in (False, True):
        with monitor(port, replace(view(damaged("fan"), latched=latched), since=1_700_000_000)):
            assert states(plant) == {"pump/fan": "damage"}


def test_an_alarm_outlasts_its_bearings_name(plant, port):
    with monitor(port, view(damaged("fan"))):
        plant.points()
    with monitor(port, view(sound("fan end"))):
        for _ in range(2):
            assert states(plant) == {"pump/fan": "damage", "pump/fan end": "ok"}
        assert states(plant, "--replaced", "pump/fan") == {"pump/fan end": "ok"}


def test_a_monitor_that_has_forgotten_its_alarm_ends_it_only_by_hearing_or_a_person(plant, port):
    nothing = view(Verdict("fan", State.UNKNOWN, "Not heard yet.", health_db=0))
    replaced = replace(raised(1, "fan"), kind=EventKind.REPLACED)
    with monitor(port, view(damaged("fan"))) as store:
        for after, wanted in (
            (snapshot(nothing, machine="pump"), "damage"),
            (
                snapshot(view(Verdict("fan", State.STOPPED, "", health_db=0)), machine="pump"),
                "damage",
            ),
            (snapshot(view(sound("fan")), machine="pump"), "ok"),
            (snapshot(view(damaged("fan")), machine="pump"), "damage"),
            (snapshot(nothing, machine="pump", alarms=(replaced,)), "unknown"),
        ):
            plant.points()
            store.post(after)
            time.sleep(0.6)  # for which the page repeats its last answer
            assert states(plant) == {"pump/fan": wanted}


def test_a_newer_copy_of_its_history_does_not_cover_a_silent_monitor(plant, port):
    with monitor(port, view(sound("fan"))):
        plant.points()
    Path("c.toml").write_text('[[bearing]]\nname = "fan"\nrpm = 1800\ndesignation = 6205')
    takes = [plant.record(f"../{seed}.wav", seed=seed) for seed in range(3)]
    words = ["monitor", "c.toml", "--state-dir", plant.folder / "pump/copy", "--replay", *takes]
    CliRunner().invoke(device, [*map(str, words)])
    assert states(plant, status=1) == {"pump/fan": "unknown"}
    (plant.folder / "pump/machine.toml").write_text("")
    assert states(plant) == {"pump/fan": "ok"}


def test_a_copied_folder_brings_no_alarm(plant, port):
    with monitor(port, view(damaged("fan"))):
        plant.points()
    shutil.copytree(plant.folder / "pump", plant.folder / "mill")
    assert states(plant, status=1) == {"pump/fan": "damage", "mill/": "unknown"}
    assert "is of 'pump', and was not used" in plant.errors


def test_a_sound_monitor_does_not_cover_recordings_that_are_not_examined(plant, port):
    plant.add("pump/fan", [None, 0])
    with monitor(port, view(sound("fan"))):
        live = LivePlant(plant.folder, None, overdue_days=45, running=False, jobs=1)
        live.watch()
        assert [item.verdict.state for item in live.listed.items] == ["unknown"]
        live.examine()
        assert [item.verdict.state for item in live.listed.items] == ["damage"]
        (plant.folder / "pump/fan/baseline.json").write_text("{")
        assert states(plant, status=1) == {"pump/fan": "unknown"}


def test_a_sound_visit_does_not_cover_a_silent_monitor_and_a_faulty_one_leads(plant, port):
    plant.add("pump/Drive end", [None])
    plant.add("pump/fan", [0])
    with monitor(port, view(sound("drive-end")), view(sound("fan"))):
        assert [*states(plant).values()] == ["damage", "ok"]
    assert [*states(plant, status=1).values()] == ["damage", "unknown"]


def test_monitors_that_hang_are_waited_for_together(plant, monkeypatch):
    together, fetch = threading.Barrier(20), devices._fetch

    def once_all_are_asked(url):
        together.wait(30)
        return fetch(url)

    monkeypatch.setattr(devices, "_fetch", once_all_are_asked)
    monkeypatch.setattr(devices, "PATIENCE_S", 0.3)
    with ExitStack() as stack:
        for n in range(20):
            mute = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            configure(plant, f'device = "127.0.0.1:{mute.getsockname()[1]}"', f"pump {n}")
        assert [*states(plant, status=1).values()] == ["unknown"] * 20
    assert not together.broken


@pytest.mark.parametrize(
    "answer",
    [
        b"<html>A router</html>",
        b"[]",
        b'{"machine": null, "time": "2026-01-01T00:00:00Z", "bearings": [], "instrument": {}}',
        b'{"machine": null, "time": "2026-01-01T00:00:00Z", "bearings": [{}], "instrument": {}}',
    ],
)
def test_what_is_no_status_is_no_answer(plant, port, monkeypatch, answer):
    monkeypatch.setattr(devices, "_fetch", lambda url: answer)
    assert states(plant, status=1) == {"pump/": "unknown"}
    assert "with a monitor's status" in plant.errors


def test_an_address_is_taken_as_people_copy_it():
    for typed in ("pump7.local:8080", " HTTP://pump7.local:8080/ ", "pump7.local:8080/status.json"):
        assert devices.address_of(typed) == "http://pump7.local:8080/"
    assert devices.address_of("https://[::1]/pump/") == "https://[::1]/pump/"
    for typed in (
        "file:///etc/passwd",
        "javascript:alert(1)",
        "http://me:secret@pump",
        "a b",
        "a:99999",
    ):
        with pytest.raises(InputError, match="no address") as refusal:
            devices.address_of(typed)
        assert "secret" not in str(refusal.value)


def test_a_stored_word_opens_and_a_damaged_one_is_named(plant, port):
    shutil.copy(FROZEN / "device.json", plant.folder / "pump")
    assert states(plant, status=1) == {"pump/fan": "damage", "pump/drive": "unknown"}
    (plant.folder / "pump/device.json").write_text("{")
    assert states(plant, status=1) == {"pump/": "unknown"}
    assert "device.json is damaged; an alarm may be missing" in plant.errors


def test_what_got_worse_is_told_once(plant, tmp_path):
    plant.add("fan/end", [None, None, -11], last=3)
    plant.add("mill/end", [None])
    with webhook() as everything, webhook() as millers:
        (tmp_path / "plant.toml").write_text(f"[notify]\nurls = [{json.dumps(everything.url)}]")
        with (plant.folder / "mill/machine.toml").open("a") as config:
            config.write(f"[notify]\nurls = [{json.dumps(millers.url)}]\n")
        for _ in range(2):
            plant.points("--config", "plant.toml")
        (message,) = everything.received
        assert message.startswith("fan, end: warning\n")
        assert "inner race" in message

        everything.takes = lambda text: False
        plant.record(f"fan/end/{plant.day(5)}.wav", 9, seed=5)
        plant.points("--config", "plant.toml", status=1)
        assert "address 1 (webhook) cannot be reached" in plant.errors
        everything.takes = lambda text: True
        plant.points("--config", "plant.toml")
        assert len(everything.received) == 2
        plant.points("--config", "plant.toml", "--replaced", "fan/end")
        assert (len(everything.received), millers.received) == (2, [])
    assert SECRET not in plant.errors + (plant.folder / notices.TOLD_NAME).read_text()


def test_a_monitor_that_stays_silent_is_told_of(plant, port):
    with webhook() as hook:
        with (plant.folder / "pump/machine.toml").open("a") as config:
            config.write(f"[notify]\nurls = [{json.dumps(hook.url)}]\nunheard_after_s = 0.01\n")
        with monitor(port, view(sound("fan"))):
            plant.points()
        assert not hook.received
        for _ in range(2):
            plant.points(status=1)
        (message,) = hook.received
        assert "does not answer" in message
