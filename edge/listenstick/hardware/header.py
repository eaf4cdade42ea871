"""gpiozero's lgpio driver, mended for a Pi's 40-pin header. Importing this needs both libraries."""

import os
from collections import defaultdict
from pathlib import Path

import lgpio
from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin
from gpiozero.pins.local import LocalPiFactory

from listenstick.hardware.errors import Absent, Forbidden

_DRIVERS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # a Pi 5, a Pi 4, and the rest


class HeaderFactory(LGPIOFactory):  # type: ignore[misc]
    """gpiozero guesses chip 0 or 4, and in 2.0.1 ignores the one that it is given."""

    def __init__(self) -> None:
        self._chip, self._handle = _open_header()
        LocalPiFactory.__init__(self)
        # gpiozero shares these between factories, and keeps there a claim that has failed.
        self.pins: dict[object, object] = {}
        self._reservations: dict[object, list[object]] = defaultdict(list)
        self.pin_class = _HeaderPin


class _HeaderPin(LGPIOPin):  # type: ignore[misc]
    def output_with_state(self, state: bool) -> None:
        """In one step. gpiozero drives it low first, which switches an active-low load on."""
        lgpio.gpio_claim_output(self.factory._handle, self._number, int(state))


def _open_header() -> tuple[int, int]:
    """The chip's number and handle. Its number depends on the kernel; its driver does not."""
    forbidden = False
    for node in Path("/dev").glob("gpiochip[0-9]*"):
        number = int(node.name.removeprefix("gpiochip"))
        try:
            handle = lgpio.gpiochip_open(number)
        except lgpio.error:
            forbidden |= not os.access(node, os.R_OK | os.W_OK)
            continue
        *_, driver = lgpio.gpio_get_chip_info(handle)
        if driver in _DRIVERS:
            return number, handle
        lgpio.gpiochip_close(handle)
    if forbidden:
        raise Forbidden("this user may not use the pins; join the group gpio, and log in again")
    raise Absent(
        "no GPIO chip of a Raspberry Pi's header can be opened; "
        "on another computer, remove [gpio] from the config"
    )
