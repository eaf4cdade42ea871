"""A machine as rows of frequencies. Each component yields its own, and they compete for lines."""

from dataclasses import dataclass

from listenstick.errors import InputError

MOST_VANES = 200
FEWEST_TEETH, MOST_TEETH = 5, 1000
MOST_POLES = 48
SUPPLIES_HZ = (50.0, 60.0)
MESH, BELT, OTHER_SHAFT, HUM = "gear mesh", "belt", "other shaft", "mains"  # labels

_MOTOR_SLIP = 0.054  # the most by which an induction motor's field runs ahead of its shaft


@dataclass(frozen=True)
class FrequencyRow:
    """One harmonic family that a machine may sound."""

    label: str
    order: float = 0.0  # of its shaft's speed
    hz: float = 0.0  # in place of an order, for what no shaft drives
    tolerance: float = 0.0  # the usual deviation from theory, as a share
    sidebands: tuple[float, ...] = ()  # the spacings that they may have, as orders
    # For a defect, the part whose flaw sounds so where the inner ring turns. None for the
    # machine's normal voice.
    pattern: str | None = None
    declared: bool = True  # known to be in this machine, as against in any machine
    geared: bool = False  # of another shaft, that it carries a gear

    @property
    def apart(self) -> bool:
        """Whether its lines lie apart from its shaft's own, and so must be sought."""
        return bool(self.tolerance) or self.label == OTHER_SHAFT


SHAFT = FrequencyRow("shaft", order=1.0, declared=False)


def mains(supply_hz: float) -> FrequencyRow:
    """Iron hums at twice the supply's frequency. To name the supply is not to say that it does."""
    return FrequencyRow(HUM, hz=2 * supply_hz, declared=False)


def pole_buzz(poles: int, ratio: float = 1.0) -> FrequencyRow:
    """The same hum, of whatever an inverter supplies; for a shaft at `ratio` times the motor's."""
    if not (2 <= poles <= MOST_POLES and poles % 2 == 0):
        raise InputError(
            f"a motor cannot have {poles} poles; give an even number from 2 to {MOST_POLES}, "
            "as 4 for about 1480 rpm at 50 Hz"
        )
    order = poles * (1 + _MOTOR_SLIP / 2) / ratio
    return FrequencyRow(HUM, order=order, tolerance=_MOTOR_SLIP / 6, declared=False)


def gear_mesh(teeth: float) -> FrequencyRow:
    if not (FEWEST_TEETH <= teeth <= MOST_TEETH and teeth == round(teeth)):
        raise InputError(
            f"a gear cannot have {teeth:g} teeth; give the whole number of its teeth, "
            f"from {FEWEST_TEETH} to {MOST_TEETH}"
        )
    return FrequencyRow(MESH, order=teeth)


def vane_pass(vanes: float) -> FrequencyRow:
    """Of a pump's vanes, a fan's blades or a compressor's lobes."""
    if not (2 <= vanes <= MOST_VANES and vanes == round(vanes)):
        raise InputError(
            f"an impeller cannot have {vanes:g} vanes; give the whole number of its vanes or "
            f"blades, from 2 to {MOST_VANES}"
        )
    return FrequencyRow("vane pass", order=vanes)
