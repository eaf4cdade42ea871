"""Runs real `listenstick` processes on real libusb and libasound, against simulated hardware.

    def test_it(rig):                                # the fixture in this folder's conftest.py
        array = rig.plug(sound=bearing(), pace=8)    # eight times real time
        monitor = rig.start("monitor", rig.write("config.toml", BEARING))
        until(lambda: array.frames)
        array.play(bearing("outer"))
        until(lambda: monitor.pin(17))

    bench.py      the rig, and the processes that run on it
    devices.py    an array or a plain microphone as a test sees it, with its faults
    card.py       a sound card, which feeds pcm_rig.c, an ALSA plugin in place of `hw`
    bus.py        the USB bus, on umockdev, with firmware.py answering the requests
    pins.py       gpiozero's mock pin, seen and driven from outside the process
    header.py     a Pi's GPIO chips in place of those mocks, for real lgpio, through gpio_rig.c
    sounds.py     what to play

It shows how the product treats the libraries and our model of the array, and nothing about real
firmware, USB timing or a Pi's kernel.
"""

from rig.bench import Process, Rig
from rig.sounds import BEARING, bearing, from_azimuth
from servers import until

__all__ = ["BEARING", "Process", "Rig", "bearing", "from_azimuth", "until"]
