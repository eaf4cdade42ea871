"""The ring, drawn in characters. Lit and dark LEDs differ in shape as well as in colour."""

import math

from rich.text import Text

from listenstick.hardware.ring import OFF, Colour, Frame

_RADIUS = 4  # in rows; a character is about twice as tall as it is wide


def draw_ring(frame: Frame, *, ascii_only: bool = False) -> Text:
    """The ring as seen with the USB socket at the bottom: azimuth 0 right, and 90 on top."""
    rows = [[Text(" ")] * (4 * _RADIUS + 1) for _ in range(2 * _RADIUS + 1)]
    for led, colour in enumerate(frame):
        angle = 2 * math.pi * led / len(frame)
        row = _RADIUS - round(_RADIUS * math.sin(angle))
        column = 2 * _RADIUS + round(2 * _RADIUS * math.cos(angle))
        rows[row][column] = _led(colour, ascii_only)
    return Text("\n").join(Text().join(row) for row in rows)


def draw_strip(frame: Frame) -> str:
    """The ring unrolled on one line of plain text, for logs."""
    return "".join(_led(colour, ascii_only=True).plain for colour in frame)


def _led(colour: Colour, ascii_only: bool) -> Text:
    lit, dark = "O." if ascii_only else "●·"
    if colour == OFF:
        return Text(dark, "dim")
    return Text(lit, "rgb({},{},{})".format(*colour))
