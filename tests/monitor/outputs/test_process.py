"""The real command as a process: what it opens, and what is left when it is killed."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app
from listenstick.config.outputs import MqttConfig
from listenstick.machine.catalogue import look_up
from listenstick.monitor.folder import held
from listenstick.sources.simulator import Scene, render
from servers import free_port, program, until

COMMAND = Path(sys.executable).with_name("listenstick")
MACHINE = """machine = 'pump'
state_dir = 'live'
[[bearing]]
name = 'drive'
rpm = 1800
designation = 6205
"""


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder, orders = tmp_path_factory.mktemp("takes"), look_up("6205").orders
    for name, faults in {"sound": {}, "outer": {"outer": 0.0}}.items():
        soundfile.write(
            folder / f"{name}.wav", render(Scene(1770, orders, faults), seconds=18), 16000
        )
    return folder


@pytest.fixture
def traced(lacking, tmp_path):
    """Runs a command, and gives its calls on the network, those of native libraries included."""
    strace, log, home = program("strace", lacking), tmp_path / "calls", tmp_path / "home"
    home.mkdir()

    def run(*command, sealed=False):
        tracing = [strace, "-f", "--seccomp-bpf", "-e", "trace=socket,connect,bind", "-o", log]
        if sealed:  # should the test ever fail, nothing has left the computer
            tracing += ["-e", "inject=socket:error=ENETDOWN"]
        # Nothing is inherited, since this process has already opted out of telemetry.
        environment = {"HOME": str(home), "PYTHONPROFILEIMPORTTIME": "1"}
        done = subprocess.run([*tracing, *command], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        return [line for line in log.read_text().splitlines() if "AF_INET" in line], done.stderr

    run.home = home
    return run


def test_unless_configured_no_network_is_opened_and_no_output_imported(traced, takes, tmp_path):
    (config := tmp_path / "c.toml").write_text(MACHINE)
    take = takes / "outer.wav"
    for words in (
        ["monitor", config, "--replay", take, "--state-dir", tmp_path / "state"],
        ["diagnose", take, "--config", config],
    ):
        calls, imports = traced(COMMAND, *words, sealed=True)
        assert not calls
        assert "onnxruntime" in imports
        assert not re.search(r"\| +(paho|pymodbus|http\.server)", imports)
    # Nor is a device's identifier or a queue of events left behind.
    assert not list(traced.home.iterdir())


@pytest.mark.parametrize(
    "module", ["listenstick.diagnosis.model", "listenstick_lab.training.export"]
)
def test_telemetry_is_switched_off_before_onnxruntime_is_loaded(module):
    script = f"""
import os, sys
def watch(event, about):
    if event == "import" and about[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"], flush=True)
        os._exit(0)
sys.addaudithook(watch)
import {module}
"""
    environment = {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"1\n"


def test_a_replay_tells_the_broker_and_opens_only_what_is_configured(
    traced, mosquitto, takes, tmp_path
):
    mosquitto.start()
    reader, ports = mosquitto.reader(), (free_port(), free_port())
    (config := tmp_path / "c.toml").write_text(
        f"{MACHINE}[mqtt]\nhost = '127.0.0.1'\nport = {mosquitto.port}\n"
        f"[modbus]\nport = {ports[0]}\n[page]\nport = {ports[1]}\n"
    )
    calls, _ = traced(COMMAND, "monitor", config, "--replay", takes / "outer.wav")
    places = re.findall(r'(connect|bind)\(.*htons\(([1-9]\d*)\).*?"(.*?)"', "\n".join(calls))
    assert {address for _, _, address in places} == {"127.0.0.1"}
    assert {int(port) for call, port, _ in places if call == "bind"} == set(ports)
    others = [port for call, port, _ in places if call == "connect" and int(port) != mosquitto.port]
    # paho wakes itself through a connection to a loopback port of its own.
    assert len(others) == sum('htons(0), sin_addr=inet_addr("127.' in call for call in calls)
    event = until(lambda: reader.on("listenstick/pump/event"))[0]
    assert (event["kind"], event["bearing"], event["faults"]) == ("raised", "drive", ["outer"])


def test_an_alarm_outlasts_a_restart_and_a_kill_sends_the_will(mosquitto, takes, tmp_path):
    (config := tmp_path / "c.toml").write_text(
        f"{MACHINE}[mqtt]\nhost = '127.0.0.1'\nport = {mosquitto.port}\n"
    )
    command = [COMMAND, "monitor", config, "--state-dir", tmp_path / "state", "--json", "--replay"]
    printed = subprocess.check_output([*command, takes / "outer.wav"], text=True)
    assert json.loads(printed.splitlines()[-1])["state"] == "warning"

    mosquitto.start()
    reader = mosquitto.reader()
    # Nobody reads the pipe, so the replay stands still before it can end.
    with subprocess.Popen([*command, *[takes / "sound.wav"] * 99], stdout=subprocess.PIPE) as again:
        try:
            assert until(lambda: reader.on("listenstick/pump/event"))[0]["kind"] == "raised"
            assert reader.on("listenstick/pump/availability")[-1] == "online"
        finally:
            again.kill()
    until(lambda: reader.on("listenstick/pump/availability")[-1] == "offline")


@pytest.fixture
def replay(mosquitto, takes, tmp_path):
    def replay(keys=""):
        mqtt = f"[mqtt]\nhost = '127.0.0.1'\nport = {mosquitto.port}\n{keys}"
        (config := tmp_path / "c.toml").write_text(MACHINE + mqtt)
        words = ["monitor", str(config), "--replay", str(takes / "outer.wav")]
        done = CliRunner().invoke(app, words)
        assert done.exit_code == 0
        assert "WARNING (outer)" in done.stdout
        return done.stderr

    return replay


def caught_up(reader):
    reader.client.publish("end", "mark", qos=1)
    until(lambda: reader.on("end"))
    return reader


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_replay_is_marked_and_leaves_no_alarm_retained(mosquitto, replay, protocol):
    mosquitto.start()
    reader = mosquitto.reader()
    assert replay(f"protocol = '{protocol}'") == ""
    until(lambda: reader.on("listenstick/pump/availability")[-1:] == ["offline"])
    states, events = (reader.on(f"listenstick/pump/{end}") for end in ("bearing/drive", "event"))
    assert [each["state"] for each in states[-2:] + events] == ["warning", "unknown", "warning"]
    assert all(each["replay"] for each in states + events)
    (left,) = caught_up(mosquitto.reader()).on("listenstick/pump/bearing/drive")
    assert (left["state"], left["faults"], left["replay"]) == ("unknown", [], True)


def test_a_replay_gives_way_to_a_live_monitor_here_or_elsewhere(
    mosquitto, replay, serve, store, tmp_path
):
    assert "cannot be reached" in replay()
    mosquitto.start()
    reader = mosquitto.reader()
    (tmp_path / "live").mkdir()
    with held(tmp_path / "live"):
        assert "stay off" in replay()
    assert not reader.messages

    serve(store, mqtt=MqttConfig(host="127.0.0.1", port=mosquitto.port, topic="listenstick/pump"))
    until(lambda: reader.on("listenstick/pump/availability"))
    assert "a monitor is online" in replay()
    assert set(caught_up(reader).on("listenstick/pump/availability")) == {"online"}
    assert not reader.on("listenstick/pump/event")
    assert not any(each["replay"] for each in reader.on("listenstick/pump/bearing/drive"))
