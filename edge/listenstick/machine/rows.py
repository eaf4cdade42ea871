"""A machine as rows of frequencies. Each component yields its own, and they compete for lines."""

from dataclasses import dataclass

from listenstick.errors import InputError

MOST_VANES = 200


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


SHAFT = FrequencyRow("shaft", order=1.0, declared=False)
# Iron hums at twice the supply's frequency, and the supply may be either.
MAINS = tuple(FrequencyRow("mains", hz=2 * hz, declared=False) for hz in (50.0, 60.0))


def vane_pass(vanes: float) -> FrequencyRow:
    """Of a pump's vanes, a fan's blades or a compressor's lobes."""
    if not (2 <= vanes <= MOST_VANES and vanes == round(vanes)):
        raise InputError(
            f"an impeller cannot have {vanes:g} vanes; give the whole number of its vanes or "
            f"blades, from 2 to {MOST_VANES}"
        )
    return FrequencyRow("vane pass", order=vanes)
