"""The thread that holds one array's USB connection and drives its ring."""

import time
from collections.abc import Callable
from contextlib import suppress

from listenstick.config import ArrayConfig
from listenstick.hardware import errors, respeaker
from listenstick.hardware.respeaker import Plugged, ReSpeaker
from listenstick.hardware.ring import DARK, Frame, Layout
from listenstick.monitor.live.worker import Worker, sentence
from listenstick.monitor.patterns import TICK_S, ring_frame
from listenstick.monitor.snapshot import Snapshot

RETRY_S = 1.0
_REPEAT_S = 1.0  # an unplugging is noticed only by sending something


class Ring(Worker):
    def __init__(self, array: ArrayConfig, snapshot: Callable[[], Snapshot]) -> None:
        """Raises Held if another monitor has the array. Any other failure is waited out."""
        super().__init__(f"ring of {array.name}")
        self._array, self._snapshot = array, snapshot
        self._usb: ReSpeaker | None = None
        self._found: Plugged | errors.DeviceError
        self._connect()
        if isinstance(self._found, errors.Held):
            raise self._found

    def plugged(self) -> Plugged:
        """The array whose sound may be opened, or the DeviceError that says why there is none."""
        if isinstance(found := self._found, errors.DeviceError):
            raise type(found)(*found.args)  # raised anew each time, or its traceback would grow
        return found

    def work(self) -> None:
        try:
            while self.rest(0 if self._usb else RETRY_S):
                if self._usb:
                    self._drive(self._usb)
                else:
                    self._connect()
        finally:
            self.close()

    def close(self) -> None:
        """A dark ring means that nothing is monitoring."""
        if self._usb:
            with suppress(errors.DeviceError):
                self._usb.show(DARK)
        self._disconnect()

    def _connect(self) -> None:
        array = self._array
        try:
            self._usb = ReSpeaker(array.port, Layout(array.first_led_deg, array.leds_clockwise))
        except errors.DeviceError as error:
            self._lose(error)
            return
        self._found, self.problem = self._usb.plugged, None
        if refused := ", ".join(self._usb.refused_settings):
            self.problem = f"The array {array.name!r} did not take the settings {refused}."

    def _drive(self, usb: ReSpeaker) -> None:
        shown: Frame | None = None
        sent_s = 0.0
        try:
            # Half a tick off the beat, where a late or early waking cannot skip a step.
            while self.rest(TICK_S - (time.monotonic() - TICK_S / 2) % TICK_S if shown else 0):
                now_s = time.monotonic()
                statuses = [view.status for view in self._snapshot().bearings]
                frame = ring_frame(statuses, now_s, self._array.name)
                if frame != shown or now_s - sent_s >= _REPEAT_S:
                    usb.show(frame)
                    shown, sent_s = frame, now_s
        except errors.DeviceError as error:
            self._disconnect()
            self._lose(error)

    def _lose(self, error: errors.DeviceError) -> None:
        self.problem = sentence(error)
        if not isinstance(error, errors.NoAnswer | errors.Forbidden):
            self._found = error
            return
        try:  # the sound needs none of our requests, and the pins can still show it
            self._found = respeaker.find(self._array.port)
        except errors.DeviceError as absent:
            self._found = absent

    def _disconnect(self) -> None:
        usb, self._usb = self._usb, None
        if usb:
            with suppress(errors.DeviceError, OSError):
                usb.close()


def darken(array: ArrayConfig) -> None:
    with suppress(errors.Absent), ReSpeaker(array.port) as usb:
        usb.show(DARK)
