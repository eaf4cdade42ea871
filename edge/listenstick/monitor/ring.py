"""What the ring shows, and the thread that holds an array's USB connection to drive it.

Rhythm tells the state and shape the fault; colour only repeats them. An urgent fault's shape goes
round. Where its direction is known, the shape takes turns with a pointer, in the same rhythm.

The ring keeps its last colours when the process dies, so every pattern moves: a still ring is
never a verdict.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from listenstick.config import ArrayConfig
from listenstick.follow.alarm import AlarmStatus
from listenstick.hardware import errors, respeaker
from listenstick.hardware.respeaker import Plugged, ReSpeaker
from listenstick.hardware.ring import (
    AMBER,
    BLUE,
    DARK,
    GREEN,
    LEDS,
    OFF,
    RED,
    WHITE,
    Colour,
    Frame,
    LedLayout,
    led_facing,
)
from listenstick.monitor.status import Snapshot
from listenstick.monitor.worker import Worker, sentence
from listenstick.results import State, Urgency

# Patterns change only on this beat, which keeps USB traffic low and flashes under 3 Hz.
TICK_S = 0.25

_SHAPES = {
    "outer": "######......",
    "inner": "####..####..",
    "ball": "##..##..##..",
    "cage": "#..#..#..#..",
}
_UNNAMED = "#.#.#.#.#.#."
# Each rhythm has one character a tick.
_PULSE = "##......"
_SLOW_BLINK = "######.."
_FLASH = "#."
_TICKS_PER_FAULT = 16
_POINTER_DEG = 45.0  # to each side; a vaguer direction is not shown


def ring_frame(statuses: Iterable[AlarmStatus], time_s: float, array: str | None = None) -> Frame:
    """The colours at `time_s` on any steady clock, for the ring of the named array or the only one.

    Of several bearings the worst is shown. Equally bad ones take turns, as do their faults.
    """
    ranked = sorted(statuses, key=_rank)
    worst = [status for status in ranked if _rank(status) == _rank(ranked[0])]
    state, tick = worst[0].shown.state, int(time_s / TICK_S)
    if state is State.OK:
        return _blink("#" * LEDS, GREEN, _PULSE, tick)
    if state is State.STOPPED:
        return _blink("#.....#.....", WHITE, _PULSE, tick)
    if state is State.UNKNOWN:
        return _with_dot(DARK, tick)
    turns = [(status, fault) for status in worst for fault in status.shown.faults or ("",)]
    turn, within = divmod(tick, _TICKS_PER_FAULT)
    status, fault = turns[turn % len(turns)]
    shape = _SHAPES.get(fault, _UNNAMED)
    if status.shown.urgency is Urgency.URGENT:
        steps = tick // len(_FLASH) % LEDS  # one for each flash, or the six dots would stand still
        shape = shape[-steps:] + shape[:-steps]
    facing = [way for way in status.directions if array in (None, way.array)]
    if facing and facing[0].uncertainty_deg <= _POINTER_DEG and within < _TICKS_PER_FAULT // 2:
        shape = _pointer(facing[0].azimuth_deg)
    colour, rhythm = (RED, _FLASH) if state is State.DAMAGE else (AMBER, _SLOW_BLINK)
    if status.shelved:
        colour, rhythm = WHITE, _PULSE
    frame = _blink(shape, colour, rhythm, tick)
    return _with_dot(frame, tick) if status.heard.state is State.UNKNOWN else frame


def _pointer(azimuth_deg: float) -> str:
    middle = led_facing(azimuth_deg)
    return "".join("#" if (led - middle + 1) % LEDS < 3 else "." for led in range(LEDS))


def _rank(status: AlarmStatus) -> tuple[int, bool]:
    """A shelved alarm comes just after `unknown`."""
    shelved = status.shelved and status.shown.state.flagged
    return -(State.UNKNOWN if shelved else status.shown.state).severity, shelved


def _blink(shape: str, colour: Colour, rhythm: str, tick: int) -> Frame:
    if rhythm[tick % len(rhythm)] != "#":
        return DARK
    return tuple(colour if led == "#" else OFF for led in shape)


def _with_dot(frame: Frame, tick: int) -> Frame:
    return tuple(BLUE if led == tick % LEDS else colour for led, colour in enumerate(frame))


RETRY_S = 1.0
_REPEAT_S = 1.0  # an unplugging is noticed only by sending something
_INSTEAD_S = 10.0  # long enough to look up from a phone


def layout_of(array: ArrayConfig) -> LedLayout:
    return LedLayout(array.first_led_deg, array.leds_clockwise)


class RingThread(Worker):
    def __init__(self, array: ArrayConfig, snapshot: Callable[[], Snapshot]) -> None:
        """Raises Held if another monitor has the array. Any other failure is waited out."""
        super().__init__(f"ring of {array.name}")
        self._array, self._snapshot = array, snapshot
        self.layout = layout_of(array)
        self._instead: tuple[Frame, float] = DARK, 0.0  # in the board's order, and until when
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

    def point(self, azimuth_deg: float) -> None:
        """Show a fitter a direction for a while, in white, which is no verdict's pointer."""
        self.light(self.layout.wired(_blink(_pointer(azimuth_deg), WHITE, "#", 0)))

    def light(self, wired: Frame) -> None:
        """Blink these LEDs, as the board counts them, for a while in place of the verdict."""
        if not self._usb:
            raise errors.DeviceError(self.problem or "the ring does not answer")
        self._instead = wired, time.monotonic() + _INSTEAD_S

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
            self._usb = ReSpeaker(array.port)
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
                frame = self._frame(now_s)
                if frame != shown or now_s - sent_s >= _REPEAT_S:
                    usb.show(frame)
                    shown, sent_s = frame, now_s
        except errors.DeviceError as error:
            self._disconnect()
            self._lose(error)

    def _frame(self, now_s: float) -> Frame:
        instead, until_s = self._instead
        if now_s < until_s:
            return instead if _SLOW_BLINK[int(now_s / TICK_S) % len(_SLOW_BLINK)] == "#" else DARK
        statuses = [view.status for view in self._snapshot().bearings]
        return self.layout.wired(ring_frame(statuses, now_s, self._array.name))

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


def darken_all() -> None:
    """Every ring that no monitor drives."""
    with suppress(errors.Absent):
        for plugged in respeaker.plugged_in():
            with suppress(errors.Held):
                darken(ArrayConfig(port=plugged.port))
