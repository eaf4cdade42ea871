"""A bearing's geometry, and the rates at which its faults strike."""

import math
from dataclasses import dataclass

FAULTS = ("inner", "outer", "ball", "cage")


@dataclass(frozen=True)
class Orders:
    """Fault frequencies as multiples of shaft speed."""

    bpfo: float
    bpfi: float
    bsf: float
    ftf: float

    def strike_order(self, fault: str) -> float:
        """Impacts per shaft turn. A ball's flaw meets both races, so it strikes at twice bsf."""
        return {"inner": self.bpfi, "outer": self.bpfo, "ball": 2 * self.bsf, "cage": self.ftf}[
            fault
        ]


@dataclass(frozen=True)
class Bearing:
    """What the user knows of one bearing. With less, the verdict says what it still can."""

    name: str = "bearing"
    rpm: float | None = None  # nominal; may be 12% off
    orders: Orders | None = None


def orders_from_geometry(
    elements: int, element_mm: float, pitch_mm: float, angle_deg: float = 0.0
) -> Orders:
    """The orders of a bearing whose inner ring turns and whose elements roll without slip."""
    g = element_mm / pitch_mm * math.cos(math.radians(angle_deg))
    return Orders(
        bpfo=elements * (1 - g) / 2,
        bpfi=elements * (1 + g) / 2,
        bsf=pitch_mm / (2 * element_mm) * (1 - g * g),
        ftf=(1 - g) / 2,
    )
