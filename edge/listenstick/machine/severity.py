"""The zones of ISO 20816-3, by which a machine's vibration velocity is rated."""

from dataclasses import dataclass
from typing import Literal

Group = Literal["medium", "large"]  # the standard's groups 2 and 1, which meet at 300 kW
Mounting = Literal["rigid", "flexible"]

# Where zones B, C and D begin, in mm/s RMS.
_BOUNDARIES_MM_S = {
    ("medium", "rigid"): (1.4, 2.8, 4.5),
    ("medium", "flexible"): (2.3, 4.5, 7.1),
    ("large", "rigid"): (2.3, 4.5, 7.1),
    ("large", "flexible"): (3.5, 7.1, 11.0),
}
ZONES = "ABCD"
BAND_HZ = (10.0, 1000.0)
# The band starts lower for shafts near 600 rpm or under it, whose 1× would fall outside. Near is
# taken as within a fifth, which covers a motor's slip and a roughly stated speed.
SLOW_BAND_FROM_HZ, SLOW_UNDER_RPM = 2.0, 720.0


@dataclass(frozen=True)
class MachineClass:
    """As the user gave it. What is left out is taken at its strictest."""

    group: Group | None = None
    mounting: Mounting | None = None
    rattles: bool = False  # it shakes by design, and the standard does not cover it

    @property
    def taken_as(self) -> tuple[Group, Mounting]:
        return self.group or "medium", self.mounting or "rigid"

    def zone(self, mm_s: float) -> str:
        return ZONES[sum(mm_s > boundary for boundary in _BOUNDARIES_MM_S[self.taken_as])]

    def start_mm_s(self, zone: str) -> float:
        return (0.0, *_BOUNDARIES_MM_S[self.taken_as])[ZONES.index(zone)]
