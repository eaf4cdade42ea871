"""What the pins show. docs/ring.md has this as a table, which the tests hold it to."""

from listenstick.config import GpioConfig
from listenstick.config.outputs import INPUTS, OUTPUTS
from listenstick.hardware.gpio import Pins
from listenstick.monitor.snapshot import Snapshot
from listenstick.results import State


def open_pins(gpio: GpioConfig) -> Pins:
    return Pins(gpio.pins(OUTPUTS), gpio.pins(INPUTS), active_low=gpio.active_low)


def pin_levels(snapshot: Snapshot) -> dict[str, bool]:
    """Whether each output is on."""
    if not snapshot.instrument.running:
        return dict.fromkeys(OUTPUTS, False)
    statuses = [view.status for view in snapshot.bearings]
    states = {status.shown.state for status in statuses}
    alarms = [each for each in statuses if each.shown.state.flagged and not each.shelved]
    alarming = {alarm.shown.state for alarm in alarms}
    return {
        "ok_lamp": states - {State.STOPPED} == {State.OK},
        "warning_lamp": alarming == {State.WARNING},
        "damage_lamp": State.DAMAGE in alarming,
        "relay": State.DAMAGE in alarming,
        "horn": any(not alarm.acknowledged for alarm in alarms),
        "heartbeat": int(snapshot.instrument.uptime_s) % 2 == 0,
        "monitor_ok": snapshot.instrument.ok,
    }
