"""Loaded by gpiozero inside the process under test, as its mock factory's pin class.

Every change of an output is added to the file `log` in the folder RIG_PINS. An input follows the
file there that bears its GPIO number.
"""

import os
import threading
import time
from pathlib import Path

from gpiozero.pins.mock import MockPin

FOLDER = Path(os.environ["RIG_PINS"])


class RigPin(MockPin):
    def __init__(self, factory, info):
        super().__init__(factory, info)
        self._gpio = info.name.removeprefix("GPIO")
        threading.Thread(target=self._watch, daemon=True).start()

    def _set_function(self, value):
        super()._set_function(value)
        if value == "input":
            self._note("released")

    def _set_state(self, value):
        super()._set_state(value)
        self._note("high" if value else "low")

    def _set_pull(self, value):
        super()._set_pull(value)
        self._follow()

    def _note(self, level):
        with (FOLDER / "log").open("a") as log:
            print(time.monotonic(), self._gpio, level, file=log)

    def _watch(self):
        while True:
            time.sleep(0.02)
            self._follow()

    def _follow(self):
        wire = FOLDER / self._gpio
        if self._function == "input" and wire.exists():
            (self.drive_high if wire.read_text() == "high" else self.drive_low)()
