"""The pins through real gpiozero and lgpio, on chips that keep a dead process's levels."""

import json
import signal

import pytest

from listenstick.hardware.ring import DARK, GREEN
from rig import BEARING, until
from rig.console import Console, Raised
from rig.header import PI_4, PI_5
from servers import accepts, free_port

OK_LAMP, MONITOR_OK, RELAY = 17, 16, 23
CONFIG = f"""state_dir = "state"
{BEARING}
[gpio]
ok_lamp = {OK_LAMP}
monitor_ok = {MONITOR_OK}
relay = {RELAY}
heartbeat = 25
active_low = ["relay"]
"""
OPEN = "Pins({'ok_lamp': 17, 'relay': 23}, {'running': 6}, active_low=['relay'])"


def problems(rig):
    status = rig.run("status", "--config", "config.toml", "--json")
    return " ".join(json.loads(status.stdout)["instrument"]["problems"])


@pytest.mark.parametrize("board", [PI_5, PI_4])
def test_the_header_is_found_by_its_driver_and_active_low_is_never_pulsed(rig, fit_header, board):
    header = fit_header(board)
    python = Console(rig, env=header.env)
    assert python(f"(pins := {OPEN}).read()") == {"running": False}
    python("pins.set({'ok_lamp': True, 'relay': False}), pins.close()")
    assert (header.levels(OK_LAMP), header.levels(RELAY)) == ("010i", "1i")
    assert not header.other_chips_touched


def test_each_failure_has_its_own_remedy(rig, fit_header):
    header = fit_header(PI_5)
    python = Console(rig, env=header.env, privileged=False)
    with header.taken(OK_LAMP), pytest.raises(Raised, match=r"pin 17 \(ok_lamp\).*busy.*gpioinfo"):
        python(OPEN)
    assert header.levels(RELAY) == "1i"
    (rig.root / "dev/gpiochip15").chmod(0)
    with pytest.raises(Raised, match="join the group gpio"):
        python(OPEN)
    (rig.root / "dev/gpiochip15").unlink()
    with pytest.raises(Raised, match="no GPIO chip of a Raspberry Pi"):
        python(OPEN)


def test_doctor_reads_the_setting_of_the_boards_own_driver(rig, fit_header):
    header = fit_header(PI_5)

    def outcome():
        done = rig.run("doctor", "--config", rig.write("c.toml", CONFIG), "--json", env=header.env)
        outcomes = {each["check"]: each["outcome"] for each in done.records}
        return outcomes["pins"], outcomes["released pins"]

    header.set_persistence(pinctrl_rp1="Y", pinctrl_bcm2835="N")
    assert outcome() == ("pass", "fail")
    header.set_persistence(pinctrl_rp1="N", pinctrl_bcm2835="Y")
    assert outcome() == ("pass", "pass")


def test_failing_pins_stop_nothing_else_and_off_needs_no_config(rig, fit_header):
    header, array, port = fit_header(PI_5), rig.plug(pace=4), free_port()
    config = rig.write("config.toml", f"{CONFIG}[modbus]\nport = {port}\n")
    with header.taken(RELAY):
        monitor = rig.start("monitor", config, env=header.env)
        until(lambda: any(GREEN in frame for frame in array.frames) and accepts(port))
        assert "Pin 23 (relay) cannot be used" in problems(rig)
        assert "1" not in header.levels(MONITOR_OK)
    until(lambda: header.is_high(OK_LAMP) and header.is_high(MONITOR_OK))
    with header.broken():
        until(lambda: header.levels(MONITOR_OK).endswith("i"))
    until(lambda: header.is_high(OK_LAMP) and header.is_high(MONITOR_OK))
    assert "pin" not in problems(rig).lower()

    config.write_text("[gpio\n")
    assert rig.run("monitor", config, "--off", env=header.env).returncode == 1
    assert header.is_high(MONITOR_OK)  # a monitor that lives keeps its pins
    monitor.stop(signal.SIGKILL)
    assert header.is_high(MONITOR_OK)
    off = rig.run("monitor", config, "--off", env=header.env)
    assert (off.returncode, "will not start" in off.stderr) == (0, True)
    assert header.levels(MONITOR_OK)[-1] == header.levels(OK_LAMP)[-1] == "i"
    assert "0" not in header.levels(RELAY)
    assert array.frames[-1] == DARK
    assert not list(rig.home.rglob("pins-*.json"))
