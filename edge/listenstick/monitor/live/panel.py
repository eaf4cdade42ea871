"""The thread that drives the output pins and reads the two contacts."""

from collections.abc import Callable

from listenstick.hardware.errors import DeviceError
from listenstick.hardware.gpio import Pins
from listenstick.monitor.live.worker import Worker, sentence
from listenstick.monitor.pins import pin_levels
from listenstick.monitor.snapshot import Snapshot

_POLL_S = 0.04  # a level counts once two polls agree, which outlasts a contact's bounce


class Panel(Worker):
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
