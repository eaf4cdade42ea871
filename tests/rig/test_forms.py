"""What the page's requests do to the real monitor on the rig, and what they must not."""

import csv
import io
import resource
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from flask import Flask
from scipy import signal
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick.config import load_config
from listenstick.hardware.ring import BLUE, GREEN, LEDS, OFF, WHITE
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render
from listenstick.system.password import new_password
from phones import Client
from receivers import webhook
from rig import BEARING, bearing, from_azimuth, until
from servers import accepts, free_port

FROZEN = Path(__file__).parents[1] / "frozen"
QUICK = "[alarm]\nwarning_after_s = 1\ndamage_after_s = 1\nclear_after_s = 1\n"
PASSWORD, HASH = new_password()
RELAY = 23


def start(rig, *tables, name="config.toml", logged_in=True):
    port = free_port()
    page = f'[page]\nport = {port}\npassword_hash = "{HASH}"\n'
    text = "\n".join([f'# A remark.\nstate_dir = "{name}.state"', *tables, page])
    monitor = rig.start("monitor", rig.write(name, text).name)
    until(lambda: accepts(port))
    client = Client(f"http://127.0.0.1:{port}/")
    if logged_in:
        client.do("login", password=PASSWORD)
    return monitor, client


def damaged(rig, *tables):
    array = rig.plug(sound=bearing("outer"), pace=4)
    monitor, client = start(rig, BEARING, QUICK, *tables)
    until(lambda: client.bearing()["state"] == "damage")
    return array, monitor, client


def every_rule():
    from listenstick.web import aiming, alarms, facts, sound, steps, tools

    views, service = Flask("rules"), type("Service", (), {"folder": Path()})
    for made in (aiming.aiming_views, facts.fact_views, steps.step_views, tools.tool_views):
        views.register_blueprint(made(service, None))
    views.register_blueprint(alarms.alarm_views(service))
    views.register_blueprint(sound.sound_views(service))
    return [rule for rule in views.url_map.iter_rules() if rule.endpoint != "static"]


def test_without_the_login_or_from_another_site_nothing_is_changed_or_heard(rig):
    _, _, own = damaged(rig)
    before, stranger, left = (
        (rig.home / "config.toml").read_bytes(),
        Client(own.url),
        Client(own.url),
    )
    left.do("login", password=PASSWORD)
    cookies = left.session.cookies.copy()
    left.do("logout")
    left.session.cookies = cookies
    fields = {"machine": "x", "machine_type": "mill", "bearing": "drive end", "sure": "yes"}
    fields |= {"action": "replaced", "by": "x", "azimuth": "9", "label": "x", "seconds": "1"}
    rules = every_rule()
    assert len(rules) > 20
    for rule in rules:
        path = rule.rule[1:]
        for client in (stranger, left):
            asked = client.post if "POST" in rule.methods else client.get
            assert asked(path, **fields).status_code == 401, path
        if "POST" in rule.methods:  # as a form on another site would send it, with the cookie
            assert own.session.post(own.url + path, fields).status_code == 403, path
    allowed = own.session.options(own.url + "alarm", headers={"Origin": "http://other.example"})
    assert "Access-Control-Allow-Origin" not in allowed.headers
    status = stranger.get("status.json").json()
    assert {event["kind"] for event in status["alarms"]} <= {"raised", "changed"}
    assert (rig.home / "config.toml").read_bytes() == before
    assert not (rig.home / "config.toml.state/takes").exists()

    cookie = stranger.post("login", password=PASSWORD).headers["Set-Cookie"]
    assert ("HttpOnly" in cookie, "SameSite=Strict" in cookie) == (True, True)
    tries = [left.post("login", password=text).status_code for text in (*"abcde", PASSWORD)]
    assert tries == [400] * 5 + [429]


def test_a_change_keeps_the_alarm_and_the_relay_and_a_bad_one_changes_nothing(rig):
    _, monitor, client = damaged(rig, f"[gpio]\nrelay = {RELAY}")
    until(lambda: monitor.pin(RELAY))
    path, changes = rig.home / "config.toml", monitor.pin_changes(RELAY)
    before, facts = path.read_text(), {"bearing": "drive end", "name": "de", "rpm": "1800"}
    wrong = {"name": "", "rpm": "3", "designation": "banana", "geometry": "9,x", "vanes": "2.5"}
    for field, text in (wrong | {"ratio": "1:3", "orders": "1;2", "machine_type": "fan"}).items():
        assert client.post("setup/bearing", **facts | {field: text}).json()["field"] == field
    assert client.post("setup/bearing", name="Drive  End", rpm="900").json()["field"] == "name"
    assert client.post("aim/direction", azimuth="nan").json()["field"] == "azimuth"
    assert path.read_text() == before

    client.do("setup/machine", machine="=Pump", machine_type="rotating", model="/x", state_dir="/x")
    client.do("setup/bearing", **facts, designation="6205", ratio="0,99")
    config = load_config(path)
    assert (config.machine, config.model, config.bearings[0].ratio) == ("=Pump", None, 0.99)
    assert path.read_text().startswith("# A remark.")
    until(lambda: len(client.get("status.json").json()["bearings"]) == 2)
    assert (client.bearing(1)["bearing"], client.bearing(1)["state"]) == ("drive end", "damage")
    assert monitor.pin_changes(RELAY) == changes

    stale = client.post("setup/bearing", **facts | {"bearing": "de", "seen": "0"}).json()
    assert "changed this bearing meanwhile" in stale["error"]

    path.write_text(path.read_text().replace("=Pump", "By hand"))
    assert "restart it" in client.post("aim/direction", azimuth="60").json()["error"]


def test_each_command_takes_a_name_and_those_that_end_an_alarm_ask_first(rig):
    array, _, client = damaged(rig)
    who = {"bearing": "drive end", "by": "Day shift", "note": "Seen."}
    assert client.post("alarm", action="acknowledge", by=" ").json()["field"] == "by"
    assert client.post("alarm", action="shelve", hours="999", **who).json()["field"] == "hours"
    assert "Note: Seen." in client.do("alarm", action="acknowledge", **who)["done"]
    assert "90 min" in client.do("alarm", action="shelve", hours="1,5", **who)["done"]
    client.do("alarm", action="unshelve", **who)
    array.play(bearing())
    until(lambda: client.bearing()["latched"])
    for action in ("acknowledge", "false", "replaced"):
        assert "question" in client.post("alarm", action=action, **who).json()
    assert client.bearing()["state"] == "damage"
    client.do("alarm", action="false", sure="yes", **who)
    until(lambda: client.bearing()["taught"])
    client.do("alarm", action="forget", **who)
    until(lambda: not client.bearing()["taught"])
    assert client.bearing()["state"] != "damage"


def test_the_live_beam_is_unbroken_and_its_filter_finds_the_ringing(rig):
    time_s, rng = np.arange(20 * 16000) / 16000, np.random.default_rng(0)
    blows = signal.lfilter(*signal.iirpeak(4200, 8, fs=16000), np.arange(time_s.size) % 149 == 0)
    near = 0.01 * np.sin(2 * np.pi * 1000 * time_s) + 0.2 * blows
    far = 0.05 * signal.lfilter(
        *signal.butter(4, (2000, 3000), "band", fs=16000), rng.normal(size=time_s.size)
    )
    rig.plug(sound=from_azimuth(near, 60) + from_azimuth(far, 240), pace=1)
    _, client = start(rig, BEARING + "direction = [60, 0]")

    def heard(**wanted):
        until(lambda: client.get("sound/live").status_code == 200)
        pieces = []
        while sum(map(len, pieces)) < 2 * 24000:
            answer = client.get("sound/live", **wanted)
            wanted |= {"after": answer.headers["X-After"], "band": answer.headers["X-Band"]}
            pieces.append(np.frombuffer(answer.content, "<i2").astype(float))
        return np.concatenate(pieces), wanted["band"]

    def share(x, low_hz, high_hz, rate_hz=24000):
        power, hz = np.abs(np.fft.rfft(x)) ** 2, np.fft.rfftfreq(x.size, 1 / rate_hz)
        return power[(hz >= low_hz) & (hz <= high_hz)].sum() / power.sum()

    x, _ = heard()
    assert share(x, 2000, 3000) < share(near + far, 2000, 3000, 16000) / 10
    assert share(x, 999, 1001) > 0.9 * share(x, 980, 1020)  # a break would spread the tone
    x, band = heard(filtered="yes")
    low_hz, high_hz = map(float, band.split("-"))
    assert low_hz < 4200 < high_hz
    assert share(x, low_hz - 200, high_hz + 200) > 0.99


def test_the_clip_holds_the_fault(rig):
    _, _, client = damaged(rig)
    for filtered in ("", "yes"):
        wav = client.get("sound/clip.wav", bearing="drive end", filtered=filtered).content
        x, rate_hz = soundfile.read(io.BytesIO(wav))
        hz, power = signal.periodogram(np.abs(signal.hilbert(x)), rate_hz)
        assert hz[hz > 50][power[hz > 50].argmax()] == pytest.approx(30 * 3.585, rel=0.01)


def test_the_ring_learns_which_led_is_which(rig):
    array = rig.plug(pace=4)
    _, client = start(rig, BEARING)
    client.do("aim/leds")
    until(lambda: (WHITE, OFF, OFF, BLUE, *[OFF] * 8) in array.frames)
    assert client.post("aim/layout", white="12", blue="2").json()["field"] == "blue"
    client.do("aim/layout", white="12", blue="3")
    client.do("aim/point", azimuth="0")  # 3 o'clock, where LED 3 was seen
    until(lambda: tuple(WHITE if led in (2, 3, 4) else OFF for led in range(LEDS)) in array.frames)


def rezipped(content, **members):
    old, file = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            change = members.get(name.partition(".")[0], lambda same: same)
            new.writestr(name, change(old.read(name)))
    return file.getvalue()


def test_a_backup_sets_up_another_card_and_a_damaged_one_changes_nothing(rig):
    array = rig.plug(pace=4)
    top = f'machine = "=Pump"\nmodel = "{FROZEN / "starter.onnx"}"'
    notify = '[notify]\n# Before: s3cret\nurls = ["json://127.0.0.1:9/s3cret"]'
    monitor, client = start(rig, top, BEARING, "[history]\nmeasure_every_s = 10", notify)
    until(lambda: len(client.get("trend.csv").content.splitlines()) > 1, pause_s=0.5)
    client.do("alarm", action="replaced", by="Day shift", sure="yes")
    trend, backup = client.get("trend.csv").content, client.get("backup.zip").content
    (row, *_) = csv.DictReader(io.StringIO(trend.decode("utf-8-sig")))
    assert (row["machine"], row["state"], round(float(row["rpm"]))) == ("'=Pump", "ok", 1800)
    printed = CliRunner().invoke(app, ["trend", str(rig.home / "config.toml")]).stdout_bytes
    assert printed.startswith(trend)
    kept = zipfile.ZipFile(io.BytesIO(backup)).read("config.toml").decode()
    assert not any(secret in kept for secret in ("s3cret", HASH))
    monitor.stop()

    _, client = start(rig, QUICK, name="new.toml")
    before = (path := rig.home / "new.toml").read_bytes()
    for damaged in (
        b"",
        backup[: len(backup) // 2],
        backup[:999] + bytes(9) + backup[1008:],
        rezipped(backup, history=lambda content: content[:-4096]),
        rezipped(backup, config=lambda text: text.replace(b"6205", b"banana")),
        rezipped(backup, config=lambda text: text.replace(b"files/0", b"/etc")),
        rezipped(backup, backup=lambda _: b'{"format_version": 99}'),
    ):
        assert client.post("restore", ("b.zip", damaged), sure="yes").json()["field"] == "file"
        assert path.read_bytes() == before
    assert not client.get("status.json").json()["alarms"]

    assert "those of '=Pump', from" in client.post("restore", ("b.zip", backup)).json()["question"]
    assert not list(rig.home.glob("new.toml.state/uploads/*"))

    devices = b'\n[[array]]\ndevice = "other"\n[mqtt]\nhost = "127.0.0.1"\n'
    client.do(
        "restore", ("b.zip", rezipped(backup, config=lambda text: text + devices)), sure="yes"
    )
    config = load_config(path)
    assert (config.machine, config.mqtt, config.arrays[0].device) == ("=Pump", None, None)
    assert config.model.read_bytes() == (FROZEN / "starter.onnx").read_bytes()
    assert config.model.is_relative_to(rig.home / "new.toml.state")
    assert until(lambda: client.get("status.json").json()["alarms"])[0]["by"] == "Day shift"
    assert "Go back to the starter model" in client.get("tools").text
    client.do("restore", ("b.zip", backup), sure="yes")
    assert len([*rig.home.glob("new.toml.state/before-restore-*/history.sqlite")]) == 2
    until(lambda: (GREEN,) * LEDS in array.frames[-3:])

    array.play(bearing("outer"))
    until(lambda: client.bearing()["faults"])
    assert "alarm stands" in client.post("restore", ("b.zip", backup)).json()["error"]


def test_no_change_is_made_while_an_alarm_is_only_in_memory(rig):
    array = rig.plug(pace=4)
    monitor, client = start(rig, BEARING, QUICK)
    until(lambda: client.bearing()["state"] == "ok")
    resource.prlimit(monitor.pid, resource.RLIMIT_FSIZE, (3000, -1))  # a config still fits
    array.play(bearing("outer"))
    until(lambda: client.bearing()["state"] == "damage")
    before = (rig.home / "config.toml").read_text()
    refusal = client.post("setup/machine", machine="Pump", machine_type="rotating").json()
    assert "would lose any alarm" in refusal["error"]
    assert (client.bearing()["state"], (rig.home / "config.toml").read_text()) == ("damage", before)


def test_an_output_that_would_not_start_refuses_a_change_and_ends_nothing(rig):
    rig.plug(pace=4)
    secret = rig.write("secret", "word")
    mqtt = f'[mqtt]\nhost = "127.0.0.1"\nport = {free_port()}\n'
    mqtt += 'username = "u"\npassword_file = "secret"'
    monitor, client = start(rig, 'machine = "Pump"', BEARING, mqtt)
    client.do("alarm", action="replaced", by="Day shift", sure="yes")
    unnamed = (FROZEN / "backup.zip").read_bytes()
    unnamed = rezipped(unnamed, config=lambda text: text.replace(b'machine = "Fan 3"', b""))
    assert "needs a name" in client.post("restore", ("b.zip", unnamed), sure="yes").json()["error"]
    secret.unlink()
    assert client.post("setup/machine", machine="Fan", machine_type="rotating").status_code == 400
    status = client.get("status.json").json()
    assert (monitor.returncode, status["machine"]) == (None, "Pump")
    assert [event["bearing"] for event in status["alarms"]] == ["drive end"]


def test_a_restored_alarm_is_announced_first_and_sent_to_nobody_again(rig):
    with webhook() as hook:
        # Only under the machine's later name: the first sending may still be on its way by then.
        hook.takes = lambda text: text.startswith("Pump")
        array, _, client = damaged(rig, f'[notify]\nurls = ["{hook.url}"]')
        backup = ("b.zip", client.get("backup.zip").content)
        array.play(bearing())
        until(lambda: client.bearing()["window"]["state"] == "ok")
        client.do("alarm", action="replaced", by="Day shift", sure="yes")
        assert (
            "'drive end' then had comes back" in client.post("restore", backup).json()["question"]
        )
        client.do("restore", backup, sure="yes")
        until(lambda: client.bearing()["state"] == "damage")
        client.do("setup/machine", machine="Pump", machine_type="rotating")  # which tries again
        client.do("notify/test")
        client.do("notify/test")
        assert ["outer" in text for text in hook.received] == [False, False]


def test_the_level_of_a_machine_that_is_not_heard_is_asked_about(rig):
    rig.plug(sound=np.random.default_rng(0).normal(0, 0.01, (4, 160_000)), pace=4)
    _, client = start(rig, BEARING)
    assert "Is it running now?" in client.post("setup/level").json()["question"]


def test_a_restore_does_not_answer_a_loss_of_alarms(rig):
    rig.plug(pace=4)
    (state := rig.home / "config.toml.state").mkdir()
    (state / "history.sqlite").touch()
    _, client = start(rig, BEARING)
    until(lambda: client.bearing()["cause"] == "alarms_lost")
    backup = "b.zip", (FROZEN / "backup.zip").read_bytes()
    assert "may have been lost" in client.post("restore", backup, sure="yes").json()["error"]
    assert client.bearing()["cause"] == "alarms_lost"


def test_a_warning_that_a_wrong_direction_hides_stands_until_a_person_ends_it(rig):
    faint = render(Scene(1800, look_up("6205").orders, {"outer": -10.0}), seconds=30)
    rig.plug(sound=from_azimuth(faint, 60), pace=5)
    _, client = start(rig, BEARING, "[alarm]\nclear_after_s = 1")
    until(lambda: client.bearing()["state"] == "warning")
    client.do("aim/direction", azimuth="240")
    until(lambda: client.bearing()["latched"] or client.bearing()["state"] != "warning")
    assert (client.bearing()["state"], client.bearing()["faults"]) == ("warning", ["outer"])
    assert "question" in client.post("alarm", action="acknowledge", by="Day shift").json()
    client.do("alarm", action="acknowledge", by="Day shift", sure="yes")
    until(lambda: client.bearing()["state"] != "warning")
