"""The colours of a ring of LEDs."""

from typing import TypeAlias

LEDS = 12

Colour: TypeAlias = tuple[int, int, int]  # red, green and blue, 0 to 255
Frame: TypeAlias = tuple[Colour, ...]  # one colour for each LED, in order round the ring

OFF: Colour = (0, 0, 0)
GREEN: Colour = (0, 200, 60)
AMBER: Colour = (255, 160, 0)
RED: Colour = (255, 0, 0)
BLUE: Colour = (40, 110, 255)
WHITE: Colour = (200, 200, 200)

DARK: Frame = (OFF,) * LEDS
