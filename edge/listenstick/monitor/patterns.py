"""What the ring shows. Rhythm tells the state and shape the fault; colour only repeats them.

Where the fault's direction is known, its shape takes turns with a pointer, in the same rhythm.

The ring keeps its last colours when the process dies, so every pattern moves: a still ring is
never a verdict.
"""

from collections.abc import Iterable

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
    led_facing,
)
from listenstick.monitor.states import WORST_FIRST, Status
from listenstick.results import State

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


def ring_frame(statuses: Iterable[Status], time_s: float, array: str | None = None) -> Frame:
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
    facing = [way for way in status.directions if array in (None, way.array)]
    if facing and facing[0].uncertainty_deg <= _POINTER_DEG and within < _TICKS_PER_FAULT // 2:
        middle = led_facing(facing[0].azimuth_deg)
        shape = "".join("#" if (led - middle + 1) % LEDS < 3 else "." for led in range(LEDS))
    colour, rhythm = (RED, _FLASH) if state is State.DAMAGE else (AMBER, _SLOW_BLINK)
    if status.shelved:
        colour, rhythm = WHITE, _PULSE
    frame = _blink(shape, colour, rhythm, tick)
    return _with_dot(frame, tick) if status.heard.state is State.UNKNOWN else frame


def _rank(status: Status) -> tuple[int, bool]:
    """A shelved alarm comes just after `unknown`."""
    shelved = status.shelved and status.shown.state.flagged
    return WORST_FIRST.index(State.UNKNOWN if shelved else status.shown.state), shelved


def _blink(shape: str, colour: Colour, rhythm: str, tick: int) -> Frame:
    if rhythm[tick % len(rhythm)] != "#":
        return DARK
    return tuple(colour if led == "#" else OFF for led in shape)


def _with_dot(frame: Frame, tick: int) -> Frame:
    return tuple(BLUE if led == tick % LEDS else colour for led, colour in enumerate(frame))
