"""What the ring shows. Rhythm tells the state and shape the fault; colour only repeats them.

The ring keeps its last colours when the process dies, so every pattern moves: a still ring is
never a verdict.
"""

from collections.abc import Iterable

from listenstick.diagnosis.verdict import State
from listenstick.hardware.ring import AMBER, BLUE, DARK, GREEN, LEDS, OFF, RED, WHITE, Colour, Frame
from listenstick.monitor.states import Status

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
_WORST_FIRST = (State.DAMAGE, State.WARNING, State.UNKNOWN, State.STOPPED, State.OK)


def ring_frame(statuses: Iterable[Status], time_s: float) -> Frame:
    """The colours at `time_s` on any steady clock. Of several bearings, the worst is shown."""
    status = min(statuses, key=lambda status: _WORST_FIRST.index(status.shown.state))
    state, faults = status.shown.state, status.shown.faults
    tick = int(time_s / TICK_S)
    if state is State.OK:
        return _blink("#" * LEDS, GREEN, _PULSE, tick)
    if state is State.STOPPED:
        return _blink("#.....#.....", WHITE, _PULSE, tick)
    if state is State.UNKNOWN:
        return _with_dot(DARK, tick)
    fault = faults[tick // _TICKS_PER_FAULT % len(faults)] if faults else ""
    colour, rhythm = (RED, _FLASH) if state is State.DAMAGE else (AMBER, _SLOW_BLINK)
    frame = _blink(_SHAPES.get(fault, _UNNAMED), colour, rhythm, tick)
    return _with_dot(frame, tick) if status.heard.state is State.UNKNOWN else frame


def _blink(shape: str, colour: Colour, rhythm: str, tick: int) -> Frame:
    if rhythm[tick % len(rhythm)] != "#":
        return DARK
    return tuple(colour if led == "#" else OFF for led in shape)


def _with_dot(frame: Frame, tick: int) -> Frame:
    return tuple(BLUE if led == tick % LEDS else colour for led, colour in enumerate(frame))
