"""The types of machine, and what is normal for each."""

from enum import StrEnum, auto

from listenstick.errors import InputError


class MachineType(StrEnum):
    ROTATING = auto()
    SCREEN = auto()
    CRUSHER = auto()
    MILL = auto()
    RECIPROCATING = auto()

    @property
    def fed(self) -> bool:
        """Its feed makes irregular impacts, which may swell once a turn, and comes and goes."""
        return self in (MachineType.SCREEN, MachineType.CRUSHER, MachineType.MILL)

    @property
    def knocks(self) -> bool:
        """Its pistons and valves knock in step with the shaft."""
        return self is MachineType.RECIPROCATING

    @property
    def rattles(self) -> bool:
        """Either way its work is loud, and ISO 20816-3 does not cover it."""
        return self.fed or self.knocks

    @property
    def has_exciter(self) -> bool:
        """Its bearings carry weights, whose pull turns with the shaft."""
        return self is MachineType.SCREEN


def machine_type_named(text: object) -> MachineType:
    """As a user typed it."""
    try:
        return MachineType(str(text).strip().casefold())
    except ValueError:
        *others, last = MachineType
        raise InputError(
            f"the machine type {text!r} is unknown; give {', '.join(others)} or {last}"
        ) from None
