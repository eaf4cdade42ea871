"""The sentences of a verdict."""

from listenstick.diagnosis.bearing import Bearing
from listenstick.diagnosis.evidence import Evidence, Stranger
from listenstick.diagnosis.speed import Speed

PARTS = {"inner": "inner race", "outer": "outer race", "ball": "rolling element", "cage": "cage"}
_SIDEBANDS_DB = 3.0
_SAME_RATE = 0.015  # two rates this close, as a share, are within slip of each other


def faults_heard(
    faults: list[Evidence], speed: Speed | None, bearing: Bearing, *, strong: bool
) -> tuple[str, str]:
    """The reason and the advice."""
    assert bearing.orders
    parts = " and ".join(f"the {PARTS[f.fault]} ({f.rate_hz:.1f} Hz)" for f in faults)
    size = "Strong" if strong else "Weak"
    reason = f"{size} impacts repeat at the rate of {parts}; {_speed(speed)}."
    order = bearing.orders.strike_order
    for twin in PARTS.keys() - {f.fault for f in faults}:
        if abs(order(twin) / order(faults[0].fault) - 1) < _SAME_RATE:
            reason += f" The {PARTS[twin]} has the same rate, and only sidebands tell them apart."
    if strong:
        return reason, "Inspect the bearing, and plan to replace it at the next stop."
    return reason, "Check the lubrication, and listen again within a few days."


def stranger_heard(stranger: Stranger, speed: Speed | None, bearing: Bearing) -> tuple[str, str]:
    """The reason and the advice."""
    reason = f"Regular impacts at {stranger.rate_hz:.1f} Hz"
    if speed is None:
        return f"{reason}; {_speed(speed)}.", _ask(bearing)
    reason += f" ({stranger.rate_hz / speed.shaft_hz:.2f} a turn) match no known part"
    if stranger.sidebands_db > _SIDEBANDS_DB:
        reason += ", and swell once a turn, as those of a flaw that turns with the shaft do"
    advice = "Check the bearing type and speed given, then look for a belt, gear or other bearing."
    return f"{reason}; {_speed(speed)}.", _ask(bearing) or advice


def nothing_heard(
    speed: Speed | None, bearing: Bearing, hidden: tuple[str, ...]
) -> tuple[str, str]:
    """The reason and the advice."""
    if speed and bearing.orders:
        checked = "No fault heard at the inner race, outer race, rolling element or cage rates"
    else:
        checked = "No strong regular impacts heard, but no part's own rate could be checked"
    reason = f"{checked}; {_speed(speed)}."
    if hidden:
        reason += (
            f" The lines of the {' and '.join(PARTS[fault] for fault in hidden)} cannot be told "
            "apart from shaft or mains harmonics here, so a fault there could be missed."
        )
    return reason, _ask(bearing)


def _speed(speed: Speed | None) -> str:
    if speed is None:
        return "no speed was given"
    return f"speed {'measured' if speed.measured else 'assumed'} at {60 * speed.shaft_hz:.0f} rpm"


def _ask(bearing: Bearing) -> str:
    facts = (("shaft speed", bearing.rpm), ("bearing type or geometry", bearing.orders))
    missing = " and the ".join(name for name, value in facts if value is None)
    return missing and f"Give the {missing} to have each part of the bearing checked."
