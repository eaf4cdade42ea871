"""Against a real Mosquitto."""

import logging
import math
import random
import re
import signal
import subprocess
from dataclasses import replace
from urllib.parse import unquote

import jinja2
import pytest
from rich.pretty import pretty_repr

from listenstick.config import Config
from listenstick.config.outputs import MqttConfig
from listenstick.errors import InputError
from listenstick.monitor.outputs import broker, mqtt
from listenstick.monitor.outputs.mqtt import Topics
from listenstick.monitor.status import StatusStore
from listenstick.results import ConditionReport, Urgency
from servers import accepts, free_port, program, until
from snapshots import MARKUP, damaged, raised, snapshot, sound, view

ROOT = "listenstick/Pump%207"
SECRET = "s3cret wörd"


def plain(mosquitto, **keys):
    return MqttConfig(host="127.0.0.1", port=mosquitto.port, **keys)


def problem(store, words):
    return until(lambda: words in store.problems().get("mqtt", "") and store.problems()["mqtt"])


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_late_reader_gets_each_bearing_and_a_stop_leaves_nothing_ok(
    mosquitto, store, serve, protocol
):
    mosquitto.start()
    early = mosquitto.reader()
    serve(store, mqtt=plain(mosquitto, protocol=protocol))
    until(lambda: early.on(f"{ROOT}/availability"))
    late = mosquitto.reader()
    fan = until(lambda: late.on(f"{ROOT}/bearing/fan"))[0]
    assert (fan["machine"], fan["state"], fan["faults"]) == ("Pump 7", "damage", ["outer", "cage"])
    assert until(lambda: late.on(f"{ROOT}/bearing/drive"))[0]["state"] == "ok"
    assert until(lambda: late.on(f"{ROOT}/availability")) == ["online"]

    serve.stop()
    until(lambda: late.on(f"{ROOT}/availability")[-1] == "offline")
    assert late.on(f"{ROOT}/bearing/drive")[-1]["state"] == "unknown"
    assert late.on(f"{ROOT}/bearing/fan")[-1]["state"] == "damage"
    assert not late.on(f"{ROOT}/instrument")[-1]["ok"]


def test_the_ended_alarm_of_a_bearing_that_left_the_config_is_not_retained(mosquitto, store, serve):
    mosquitto.start()
    reader = mosquitto.reader()
    serve(store, mqtt=plain(mosquitto, discovery=False))
    until(lambda: reader.on(f"{ROOT}/bearing/fan"))
    store.post(snapshot(view(sound("drive"))))
    until(lambda: reader.on(f"{ROOT}/bearing/fan")[-1] == "")


def test_a_hung_monitor_goes_offline(mosquitto, serve):
    mosquitto.start()
    reader = mosquitto.reader()
    store = StatusStore(snapshot(view(sound("drive"))), stale_s=0.5)
    serve(store, mqtt=plain(mosquitto))
    until(lambda: store.post(snapshot(view(sound("drive")))) or reader.on(f"{ROOT}/availability"))
    until(lambda: reader.on(f"{ROOT}/availability")[-1] == "offline")
    assert reader.on(f"{ROOT}/bearing/drive")[-1]["state"] == "unknown"


def test_a_retained_ok_lapses_and_an_alarm_does_not(mosquitto, store, serve, monkeypatch):
    monkeypatch.setattr(mqtt, "EXPIRY_S", 1)
    monkeypatch.setattr(mqtt, "REFRESH_S", math.inf)
    mosquitto.start()
    first = mosquitto.reader()
    serve(store, mqtt=plain(mosquitto, discovery=False))
    until(lambda: first.on(f"{ROOT}/bearing/drive"))

    def retained():
        reader = mosquitto.reader()
        reader.client.publish("end", "mark", qos=1)  # it comes after all that is retained
        until(lambda: reader.on("end"))
        return reader.topics(f"{ROOT}/bearing")

    until(lambda: retained() == {f"{ROOT}/bearing/fan"}, pause_s=0.7)


def test_alarms_wait_for_the_broker_and_keep_their_order(mosquitto, store, serve):
    mosquitto.start()
    reader = mosquitto.reader()
    mosquitto.stop()

    def alarms(numbers):
        for number in numbers:
            store.post(store.snapshot(), [raised(number)])

    def received():  # at least once, so a message may come twice
        return list(dict.fromkeys(event["id"] for event in reader.on(f"{ROOT}/event")))

    serve(store, mqtt=plain(mosquitto))
    alarms(range(1, 31))
    problem(store, "cannot be reached")
    mosquitto.start()
    until(lambda: len(received()) == 30)
    mosquitto.stop()
    alarms(range(31, 61))
    mosquitto.start()
    alarms(range(61, 71))
    until(lambda: len(received()) == 70)
    assert received() == list(range(1, 71))
    until(lambda: not store.problems())


def test_a_frozen_broker_holds_up_nothing_and_gets_no_stale_state(
    mosquitto, store, serve, monkeypatch
):
    mosquitto.start()
    reader = mosquitto.reader()
    serve(store, mqtt=plain(mosquitto, discovery=False))
    until(lambda: reader.on(f"{ROOT}/availability"))
    mosquitto.process.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr(broker, "_PATIENCE_S", 0.3)
        for number in range(1, 201):  # these calls return although nothing is being sent
            store.post(snapshot(view(damaged("drive"))), [raised(number)])
        problem(store, "does not answer")
    mosquitto.process.send_signal(signal.SIGCONT)
    until(lambda: [event["id"] for event in reader.on(f"{ROOT}/event")][-1:] == [200])
    assert list(dict.fromkeys(e["id"] for e in reader.on(f"{ROOT}/event"))) == list(range(1, 201))
    assert reader.on(f"{ROOT}/bearing/drive")[-1]["state"] == "damage"


def test_a_refused_alarm_is_kept_and_refused_discovery_blocks_nothing(
    mosquitto, store, serve, monkeypatch
):
    monkeypatch.setattr(mqtt, "REFRESH_S", 0.3)
    acl = mosquitto.folder / "acl"
    acl.write_text(f"topic readwrite listenstick/#\ntopic deny {ROOT}/event\n")
    mosquitto.start(f"acl_file {acl}")
    reader = mosquitto.reader()
    serve(store, mqtt=plain(mosquitto))
    store.post(store.snapshot(), [raised(1)])
    problem(store, f"refuses messages on {ROOT}/event")
    acl.write_text("topic readwrite listenstick/#\n")
    mosquitto.process.send_signal(signal.SIGHUP)
    assert until(lambda: reader.on(f"{ROOT}/event"))[0]["id"] == 1
    problem(store, "refuses messages on homeassistant/")


def test_home_assistant_finds_entities_whose_templates_read_the_states(mosquitto, serve):
    mosquitto.start()
    reader = mosquitto.reader()
    loose = (ConditionReport("looseness", True, "", ""),)
    rough = replace(damaged(MARKUP), condition_details=loose, velocity_mm_s=7.2, iso_zone="D")
    rough = replace(rough, urgency=Urgency.PLAN)
    store = StatusStore(snapshot(view(sound("drive")), view(rough)), stale_s=math.inf)
    serve(store, mqtt=plain(mosquitto))
    until(lambda: len(reader.topics("homeassistant/")) == 17)
    topics = reader.topics("homeassistant/")
    pattern = r"homeassistant/(binary_)?sensor/[\w-]+/[\w-]+/config"
    assert all(re.fullmatch(pattern, topic, re.ASCII) for topic in topics)
    entities = [reader.on(topic)[0] for topic in topics]
    assert len({entity["unique_id"] for entity in entities}) == 17

    def values():
        return {
            entity["name"]: jinja2.Template(
                entity["value_template"], undefined=jinja2.StrictUndefined
            ).render(value_json=reader.on(entity["state_topic"])[-1])
            for entity in entities
        }

    assert values() == {
        "Monitor problem": "OFF",
        **{"drive urgency": "no alarm", f"{MARKUP} urgency": "plan"},
        **{"drive state": "ok", "drive alarm": "OFF", "drive fault": "no fault named"},
        **{"drive health index": "-1.26", "drive speed": "1772.4"},
        **{f"{MARKUP} state": "damage", f"{MARKUP} alarm": "ON", f"{MARKUP} fault": "outer, cage"},
        **{f"{MARKUP} health index": "12.34", f"{MARKUP} speed": "1760.0"},
        **{"drive condition": "no condition named", "drive velocity": "None"},
        **{f"{MARKUP} condition": "looseness", f"{MARKUP} velocity": "7.2"},
    }
    serve.stop()
    until(lambda: reader.on(entities[0]["availability_topic"])[-1] == "offline")
    after = values()
    assert (after["drive state"], after["drive alarm"]) == ("None", "None")
    assert after["Monitor problem"] == "ON"


def test_any_name_is_one_level_of_its_own():
    rng = random.Random(0)
    names = {"".join(rng.choices("aA /+#$%2F_-.\0\né", k=rng.randint(1, 4))) for _ in range(3000)}
    config = MqttConfig(host="localhost")
    for name in names:
        levels = Topics(config, name).bearing(name).split("/")
        assert [unquote(level) for level in levels] == ["listenstick", name, "bearing", name]
        assert re.fullmatch(r"[\w%.~-]+", levels[1], re.ASCII)
    assert len({Topics(config, name).client_id for name in names}) == len(names)
    with pytest.raises(InputError, match="machine = "):
        Topics(config, None)


@pytest.fixture
def guarded(mosquitto, lacking):
    """Settings for a second listener, which wants TLS, a client's certificate and a password."""
    folder, port = mosquitto.folder, free_port()
    for name in ("server", "client"):
        arguments = (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            f"-subj /CN={name} "
            f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        )
        command = [program("openssl", lacking), *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    command = [program("mosquitto_passwd", lacking), "-b", "-c", "users", "pi", SECRET]
    subprocess.run(command, cwd=folder, check=True)
    mosquitto.start(
        *(f"listener {port} 127.0.0.1", f"password_file {folder}/users"),
        *(f"certfile {folder}/server.pem", f"keyfile {folder}/server.key"),
        *(f"cafile {folder}/client.pem", "require_certificate true"),
        apart=True,
    )
    until(lambda: accepts(port))
    # As Notepad saves it.
    (folder / "password").write_bytes(f"{SECRET}\r\n".encode("utf-8-sig"))
    return {
        **{"host": "127.0.0.1", "port": port, "ca_file": folder / "server.pem"},
        **{"cert_file": folder / "client.pem", "key_file": folder / "client.key"},
        **{"username": "pi", "password_file": folder / "password"},
    }


def test_tls_and_a_password(mosquitto, guarded, store, serve):
    reader = mosquitto.reader()
    serve(store, mqtt=MqttConfig(**guarded))
    assert until(lambda: reader.on(f"{ROOT}/availability")) == ["online"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"username": "other"}, "check username, password"),
        ({"ca_file": None}, "not trusted"),
        ({"host": "localhost"}, "not trusted"),
        ({"ca_file": None, "cert_file": None, "key_file": None}, "tls"),
    ],
)
def test_a_failure_is_explained_without_the_password(guarded, store, serve, caplog, change, words):
    caplog.set_level(logging.DEBUG)
    config = MqttConfig(**guarded | {"password_file": None, "password": SECRET} | change)
    serve(store, mqtt=config)
    whole = Config(mqtt=config)
    assert "s3cret" not in problem(store, words) + caplog.text + repr(whole) + pretty_repr(whole)


@pytest.mark.parametrize("key", ["password_file", "ca_file", "cert_file"])
@pytest.mark.parametrize("content", [None, b"", SECRET.encode("utf-16")])
def test_an_unusable_file_stops_the_start(store, serve, tmp_path, key, content):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    config = MqttConfig(host="127.0.0.1", port=free_port(), **{key: tmp_path / "file"})
    with pytest.raises(InputError, match=f"{key}.*cannot be used"):
        serve(store, mqtt=config)
