"""Every row of the manual's pin table, on gpiozero's mock pins."""

import time
from pathlib import Path

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPin
from msgspec.structs import replace

from listenstick.config import parse_config
from listenstick.hardware.errors import DeviceError
from listenstick.monitor.pins import GpioThread, open_pins, pin_levels
from listenstick.monitor.service import switch_off
from listenstick.monitor.status import StatusStore
from monitor_parts import GPIO, PIN_TABLE, PINS, FedMonitor

CONFIG = parse_config(GPIO, Path())
DAMAGE = "d" * 10
MINUTE = "u" * 21
# What is heard, and then what an operator does.
RUNNING = {
    "Started, nothing heard yet": ("", None),
    "ok": ("o", None),
    "stopped": ("s" * 100, None),
    "unknown": ("o" + "u" * 18, None),
    "unknown for a minute": ("o" + MINUTE, None),
    "warning": ("w" * 100, None),
    "warning, acknowledged": ("w" * 5, "acknowledge"),
    "damage": (DAMAGE, None),
    "damage, acknowledged": (DAMAGE, "acknowledge"),
    "damage, latched and no longer heard": (DAMAGE + "o" * 100, None),
    "damage, machine stopped": (DAMAGE + "s" * 100, None),
    "damage, nothing heard for a minute": (DAMAGE + MINUTE, None),
    "damage, shelved": (DAMAGE, "shelve"),
}
OTHERS = {
    "No power",
    "Booting",
    "Started with damage from before",
    "Main loop hung for 4 s",
    "Ended",
    "Killed, then monitor --off",
}


@pytest.fixture(autouse=True)
def factory(monkeypatch, tmp_path):
    monkeypatch.setattr("listenstick.monitor.pins._claim_folders", lambda: [tmp_path])
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    yield Device.pin_factory
    Device.pin_factory.reset()


def levels(factory):
    pins = {name: factory.pin(PINS[name]) for name in PIN_TABLE["ok"]}
    return {
        name: "open" if pin.function == "input" else "on" if pin.state else "off"
        for name, pin in pins.items()
    }


def row(factory, fed, store=None):
    """The pins over two seconds."""
    seen = []
    with open_pins(CONFIG.gpio) as pins:
        for _ in range(2):
            fed.steady += 1
            fed.monitor.post()
            pins.set(pin_levels((store or fed.store).snapshot()))
            seen.append(levels(factory))
    return {name: level if level == seen[1][name] else "beats" for name, level in seen[0].items()}


def test_no_row_goes_untested():
    assert set(PIN_TABLE) == set(RUNNING) | OTHERS


@pytest.mark.parametrize("situation", RUNNING)
def test_while_it_runs(factory, situation):
    script, action = RUNNING[situation]
    fed = FedMonitor(toml="[alarm]\nlatch = true")
    fed.hear(script)
    if action:
        fed.command(action, seconds=60)
    assert row(factory, fed) == PIN_TABLE[situation]


def test_after_a_restart_and_when_it_hangs(factory, tmp_path):
    with FedMonitor(tmp_path) as fed:
        fed.hear(DAMAGE)
    with FedMonitor(tmp_path) as fed:
        assert row(factory, fed) == PIN_TABLE["Started with damage from before"]
    fed = FedMonitor()
    fed.hear("o")
    stale = StatusStore(fed.store.snapshot(), stale_s=-1)
    assert row(factory, fed, stale) == PIN_TABLE["Main loop hung for 4 s"]


def test_before_it_starts_and_after_it_ends(factory, tmp_path):
    assert levels(factory) == PIN_TABLE["Booting"] == PIN_TABLE["No power"]
    with open_pins(CONFIG.gpio) as pins:
        assert not any(s.state for name in PIN_TABLE["ok"] for s in factory.pin(PINS[name]).states)
        pins.set(dict.fromkeys(PINS, True))
    assert levels(factory) == PIN_TABLE["Ended"]
    for name in PIN_TABLE["ok"]:  # as a kernel may leave them
        factory.pin(PINS[name]).output_with_state(True)
    switch_off(lambda: replace(CONFIG, state_dir=tmp_path))
    assert levels(factory) == PIN_TABLE["Killed, then monitor --off"]


def test_an_active_low_relay_is_never_low_without_damage(factory):
    gpio = parse_config('[gpio]\nrelay = 4\nactive_low = ["relay"]', Path()).gpio
    fed = FedMonitor()
    with open_pins(gpio) as pins:
        for letter in "ouwwwwwws" + DAMAGE:
            shown = fed.hear(letter)
            pins.set(pin_levels(fed.store.snapshot()))
            assert factory.pin(4).state == (shown != "d")
    assert factory.pin(4).state


def test_of_several_bearings_the_worst_that_is_not_shelved_counts():
    fed = FedMonitor(names=("de", "fan"))

    def on():
        return {name for name, on in pin_levels(fed.store.snapshot()).items() if on} - {"heartbeat"}

    fed.hear("o")
    assert on() == set()
    fed.hear("s", "fan")
    assert on() == {"ok_lamp", "monitor_ok"}
    fed.hear("w" * 5, "fan")
    fed.hear(DAMAGE)
    assert on() == {"damage_lamp", "relay", "horn", "monitor_ok"}
    fed.command("shelve", "de", seconds=60)
    assert on() == {"warning_lamp", "horn", "monitor_ok"}


def test_the_urgent_lamp_stays_on_until_its_alarm_is_shelved_or_ends(factory):
    fed = FedMonitor(toml="[alarm]")

    def lamp():
        pins.set(pin_levels(fed.store.snapshot()))
        return factory.pin(PINS["urgent_lamp"]).state

    with open_pins(CONFIG.gpio) as pins:
        fed.hear(DAMAGE)
        assert not lamp()
        fed.hear(DAMAGE, velocity_mm_s=19.0, iso_zone="D")
        fed.command("acknowledge")
        assert lamp()
        fed.command("shelve", seconds=60)
        assert not lamp()


def test_a_stuck_button_is_no_press_and_a_held_one_is_one(factory, tmp_path):
    presses, polls = [], []
    store = FedMonitor().store

    def settle():
        count = len(polls)
        while len(polls) < count + 4:
            time.sleep(0.01)

    class HeldFromTheStart(MockPin):
        def _set_pull(self, value):
            super()._set_pull(value)
            self.drive_low()

    button = factory.pin(PINS["acknowledge"], pin_class=HeldFromTheStart)
    thread = GpioThread(
        CONFIG.gpio,
        tmp_path,
        lambda: polls.append(1) or store.snapshot(),
        lambda: presses.append(1),
    )
    thread.start()
    for move, count in ((button.drive_low, 0), (button.drive_high, 0), (button.drive_low, 1)):
        move()
        settle()
        assert len(presses) == count
    thread.end()
    thread.join()


@pytest.mark.parametrize("rebooted", [False, True])
def test_a_start_clears_the_pins_of_a_killed_run_that_its_config_has_lost(
    factory, tmp_path, monkeypatch, rebooted
):
    def run(gpio, snapshot):
        thread = GpioThread(gpio, tmp_path, snapshot, print)
        thread.start()
        thread.join()

    run(CONFIG.gpio, lambda: 1 / 0)  # no orderly end
    lamp = factory.pin(PINS["ok_lamp"])
    lamp.output_with_state(True)
    if rebooted:  # so that something else must have switched it on
        monkeypatch.setattr("listenstick.monitor.pins._boot", lambda: "another")
    run(parse_config("[gpio]\nok_lamp = 12", Path()).gpio, lambda: 1 / 0)
    assert (lamp.function == "output") == rebooted


def test_a_pin_in_use_is_named_and_the_others_are_let_go(factory):
    with open_pins(parse_config("[gpio]\nhorn = 23", Path()).gpio):
        with pytest.raises(DeviceError, match=r"pin 23 \(relay\) cannot be used"):
            open_pins(CONFIG.gpio)
        assert levels(factory)["ok_lamp"] == "open"
