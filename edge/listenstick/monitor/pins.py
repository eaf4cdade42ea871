"""What the pins show, and their thread. The tests hold it to the table in docs/ring.md."""

from collections.abc import Callable

from listenstick.config import GpioConfig
from listenstick.config.outputs import INPUTS, OUTPUTS
from listenstick.hardware.errors import DeviceError
from listenstick.hardware.gpio import Pins
from listenstick.monitor.status import Snapshot
from listenstick.monitor.worker import Worker, sentence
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


_POLL_S = 0.04  # a level counts once two polls agree, which outlasts a contact's bounce


class GpioThread(Worker):
    """Apart from the main loop, so that the pins drop if that hangs."""

    def __init__(
        self, pins: Pins, snapshot: Callable[[], Snapshot], on_press: Callable[[], None]
    ) -> None:
        super().__init__("pins")
        self._pins, self._snapshot, self._on_press = pins, snapshot, on_press
        self._last = self._settled = pins.read()  # so a button that is stuck is never a press

    @property
    def running(self) -> bool | None:
        """What the machine's contact says, if there is one."""
        return self._settled.get("running")

    def work(self) -> None:
        while self.rest(_POLL_S):
            try:
                self._pins.set(pin_levels(self._snapshot()))
                self._sense(self._pins.read())
                self.problem = None
            except DeviceError as error:
                self.problem = sentence(error)

    def _sense(self, levels: dict[str, bool]) -> None:
        if levels == self._last:
            if levels.get("acknowledge") and not self._settled["acknowledge"]:
                self._on_press()
            self._settled = levels
        self._last = levels
