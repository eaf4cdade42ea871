"""The config's tables on the rest of the machine: its gears, its belts and its motor."""

from typing import Literal

import msgspec

from listenstick.config.table import Name, Table
from listenstick.machine.train import DRIVE, Link, belt_drive, gear_pair


class GearConfig(Table, frozen=True, kw_only=True):
    """One pair of gears."""

    teeth: tuple[int, int]  # the driving gear's, and the driven one's
    driving: Name = msgspec.field(default=DRIVE, name="from")
    driven: Name = msgspec.field(default="driven", name="to")

    def link(self) -> Link:
        return gear_pair(self.driving, self.driven, self.teeth)


class BeltConfig(Table, frozen=True, kw_only=True):
    pulleys_mm: tuple[float, float]  # pitch diameters; the driving pulley's first
    length_mm: float
    driving: Name = msgspec.field(default=DRIVE, name="from")
    driven: Name = msgspec.field(default="driven", name="to")

    def link(self) -> Link:
        return belt_drive(self.driving, self.driven, self.pulleys_mm, self.length_mm)


class MotorConfig(Table, frozen=True, kw_only=True):
    """The motor that turns the drive's shaft."""

    poles: int | None = None
    supply_hz: Literal[50, 60] | None = None  # of the mains, also where an inverter feeds it
