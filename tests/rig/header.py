"""A Pi's GPIO chips, for real lgpio and gpiozero. gpio_rig.c answers for the kernel."""

import fcntl
from contextlib import contextmanager

# The board's revision and processor, and its chips by number.
PI_5 = (0xC04170, "bcm2712", {0: "gpio-brcmstb", 11: "gpio-brcmstb", 15: "pinctrl-rp1"})
PI_4 = (0xC03114, "bcm2711", {0: "pinctrl-bcm2711", 1: "raspberrypi-exp-gpio"})


class Header:
    """Give a process `env`, and it finds these chips in place of gpiozero's mock pins."""

    def __init__(self, rig, library, board):
        revision, processor, chips = board
        self._root, self._lines = rig.root, rig.folder / "chip"
        self._lines.mkdir()
        self._put("proc/device-tree/system/linux,revision", revision.to_bytes(4, "big"))
        self._put("proc/device-tree/compatible", f"raspberrypi\0brcm,{processor}\0".encode())
        for number, driver in chips.items():
            self._put(f"dev/gpiochip{number}", driver.encode())
        self.env = {
            "GPIOZERO_PIN_FACTORY": "lgpio",
            "LD_PRELOAD": f"{library} libumockdev-preload.so.0",
            "RIG_CHIP": str(self._lines),
        }

    def levels(self, gpio):
        """All that the pin has been, whoever held it: 0, 1, and i for an input."""
        line = self._lines / f"line{gpio}"
        return line.read_text() if line.exists() else ""

    def is_high(self, gpio):
        return self.levels(gpio).endswith("1")

    @property
    def other_chips_touched(self):
        return any(self._lines.glob("other*"))

    def set_persistence(self, **drivers):
        for driver, word in drivers.items():
            self._put(f"sys/module/{driver}/parameters/persist_gpio_outputs", f"{word}\n".encode())

    @contextmanager
    def taken(self, gpio):
        """By another program."""
        with (self._lines / f"line{gpio}").open("a") as line:
            fcntl.flock(line, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield

    @contextmanager
    def broken(self):
        (self._lines / "broken").touch()
        yield
        (self._lines / "broken").unlink()

    def _put(self, path, content):
        (self._root / path).parent.mkdir(parents=True, exist_ok=True)
        (self._root / path).write_bytes(content)
