"""The colours of a ring of LEDs, and which LED faces where.

Look at the array's LEDs with its USB socket towards you. Azimuth 0 is to the right and 90 is away
from you. LED number i of a frame faces azimuth 30 i, however the board is wired.
"""

from dataclasses import dataclass
from typing import TypeAlias

LEDS = 12
LED_STEP_DEG = 360 // LEDS

Colour: TypeAlias = tuple[int, int, int]  # red, green and blue, 0 to 255
Frame: TypeAlias = tuple[Colour, ...]  # one colour for each LED, in order round the ring

OFF: Colour = (0, 0, 0)
GREEN: Colour = (0, 200, 60)
AMBER: Colour = (255, 160, 0)
RED: Colour = (255, 0, 0)
BLUE: Colour = (40, 110, 255)
WHITE: Colour = (200, 200, 200)

DARK: Frame = (OFF,) * LEDS


def led_facing(azimuth_deg: float) -> int:
    """The LED of a frame that is nearest to this azimuth."""
    return round(azimuth_deg / LED_STEP_DEG) % LEDS


@dataclass(frozen=True)
class LedLayout:
    """How the board counts its LEDs. Its maker does not say, so `setup` asks."""

    first_deg: float = 0.0  # the azimuth of the board's LED 0
    clockwise: bool = False

    def wired(self, frame: Frame) -> Frame:
        """The frame's colours in the board's order."""
        first, step = led_facing(self.first_deg), -1 if self.clockwise else 1
        return tuple(frame[(first + step * led) % LEDS] for led in range(LEDS))
