"""The phrases that sentences on any subject share."""

from collections.abc import Iterable

from listenstick.examination import (
    Examination,
)
from listenstick.machine.bearing import Bearing
from listenstick.results import Direction

PARTS = {"inner": "inner race", "outer": "outer race", "ball": "rolling element", "cage": "cage"}
CONDITIONS = {
    "imbalance": "imbalance",
    "misalignment": "misalignment",
    "looseness": "looseness or a rub",
    "gear_tooth": "a damaged gear tooth",
    "belt_slap": "belt slap",
    "friction": "friction that wants lubricant",
}
_VAGUEST_DEG = 45.0  # an azimuth less certain than this is not worth giving


def direction_text(direction: Direction) -> str:
    height = "elevation {} to {}".format(*direction.elevation_range_deg)
    if direction.uncertainty_deg > _VAGUEST_DEG:
        return f"{height} degrees, with no clear azimuth"
    azimuth = f"{round(direction.azimuth_deg) % 360} +/- {direction.uncertainty_deg:.0f}"
    return f"azimuth {azimuth} degrees, {height}"


def joined(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def speed_text(examination: Examination) -> str:
    bearing, speed = examination.bearing, examination.speed
    if examination.speed_lost:
        return f"speed assumed to lie between {bearing.rpm:.0f} and {bearing.top_rpm:.0f} rpm"
    if speed is None:
        return "no speed was given"
    return f"speed {'measured' if speed.measured else 'assumed'} at {60 * speed.shaft_hz:.0f} rpm"


def missing_facts(bearing: Bearing) -> str:
    facts = (("shaft speed", bearing.rpm), ("bearing type or size", bearing.orders))
    missing = " and the ".join(name for name, value in facts if value is None)
    return missing and f"Give the {missing} to have each part of the bearing checked."


def spoken(seconds: float) -> str:
    """A length of time, roughly."""
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if abs(seconds) >= 2 * size:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds:.0f} s"


def if_it_rattles(bearing: Bearing) -> str:
    """For impacts that some machines make in their work."""
    if bearing.machine_type.rattles:
        return ""
    return (
        "If this is a screen, a crusher, a mill or a reciprocating machine, say so with "
        "--machine-type, or machine_type in the config."
    )
