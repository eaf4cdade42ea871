"""A machine as rows of frequencies. Each component yields its own, and they compete for lines."""

from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.errors import InputError

MOST_VANES = 200
FEWEST_TEETH, MOST_TEETH = 5, 1000
MOST_POLES = 48
SUPPLIES_HZ = (50.0, 60.0)
MAINS_ERROR = 0.001  # the share by which a grid's frequency strays
MESH, BELT, OTHER_SHAFT, HUM = "gear mesh", "belt", "other shaft", "mains"  # labels

_IN_STEP = 0.01  # of an order; two like motors often differ by more
_MOTOR_SLIP = 0.054  # the most by which an induction motor's field runs ahead of its shaft


@dataclass(frozen=True)
class FrequencyRow:
    """One harmonic family that a machine may sound."""

    label: str
    order: float = 0.0  # of its shaft's speed
    tolerance: float = 0.0  # the usual deviation from theory, as a share
    sidebands: tuple[float, ...] = ()  # the spacings that they may have, as orders
    # For a defect, the part whose flaw sounds so where the inner ring turns. None for the
    # machine's normal sound.
    pattern: str | None = None
    geared: bool = False  # of another shaft, that it carries a gear


SHAFT = FrequencyRow("shaft", order=1.0)


def in_step(order: float) -> bool:
    """Whether a line is one of the shaft's harmonics, as nearly as can be measured."""
    return order > 0.5 and abs(order - round(order)) < _IN_STEP


def on_mains(hz: Floats, *, multiple: int = 1, error_hz: float = 0.0) -> Flags:
    """Whether each frequency is a harmonic of a multiple of either supply's."""
    steps = multiple * np.array(SUPPLIES_HZ)[:, None]
    off_hz = np.abs(hz - steps * np.rint(hz / steps)).min(axis=0)
    return np.asarray(off_hz < error_hz + 1.5 * MAINS_ERROR * hz)


def pole_buzz(poles: int, ratio: float = 1.0) -> FrequencyRow:
    """Iron hums at twice the frequency supplied. For a shaft at `ratio` times the motor's."""
    if not (2 <= poles <= MOST_POLES and poles % 2 == 0):
        raise InputError(
            f"a motor cannot have {poles} poles; give an even number from 2 to {MOST_POLES}, "
            "as 4 for about 1480 rpm at 50 Hz"
        )
    order = poles * (1 + _MOTOR_SLIP / 2) / ratio
    return FrequencyRow(HUM, order=order, tolerance=_MOTOR_SLIP / 6)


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
