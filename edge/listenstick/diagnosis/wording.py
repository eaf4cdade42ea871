"""The sentences of a verdict. Each function gives the reason and the advice."""

from listenstick.diagnosis.bearing import Bearing
from listenstick.diagnosis.evidence import RUBBING, Evidence
from listenstick.diagnosis.speed import Speed
from listenstick.diagnosis.stranger import Stranger

PARTS = {"inner": "inner race", "outer": "outer race", "ball": "rolling element", "cage": "cage"}
_SAME_RATE = 0.015  # two rates this close, as a share, are within slip of each other
_HINTS = {
    "inner": "They swell once a turn, which suggests an inner race or a load that turns.",
    "outer": "They hardly swell or fade, which suggests an outer race.",
    "ball": "They swell at about a cage's rate, which suggests a rolling element.",
    "cage": "That is about a cage's rate, which suggests a cage or a rolling element.",
}


def faults_heard(
    faults: list[Evidence], speed: Speed, bearing: Bearing, *, strong: bool
) -> tuple[str, str]:
    assert speed.orders
    parts = " and ".join(f"the {PARTS[f.fault]} ({f.rate_hz:.1f} Hz)" for f in faults)
    size, rate = "Strong" if strong else "Weak", "estimated rate" if bearing.estimate else "rate"
    reason = f"{size} impacts repeat at the {rate} of {parts}; {_speed(speed, bearing)}."
    if faults[0].kind == RUBBING:
        reason = (
            f"The sound swells at the cage's {rate} ({faults[0].rate_hz:.1f} Hz), as when a rough "
            f"rolling element rides through the load; {_speed(speed, bearing)}. A rubbing cage "
            "sounds the same."
        )
    order = speed.orders.strike_order
    for twin in PARTS:
        same = abs(order(twin) / order(faults[0].fault) - 1) < _SAME_RATE
        if same and all(twin != fault.fault for fault in faults):
            reason += f" The {PARTS[twin]} has the same rate, and only sidebands tell them apart."
    if bearing.estimate:
        reason += " The orders were estimated from the bearing's size, so the part may be another."
    if strong:
        return reason, "Inspect the bearing, and plan to replace it at the next stop."
    return reason, "Check the lubrication, and listen again within a few days."


def stranger_heard(stranger: Stranger, speed: Speed | None, bearing: Bearing) -> tuple[str, str]:
    reason = f"Regular impacts at {stranger.rate_hz:.1f} Hz"
    if speed is None:
        return f"{reason}; {_speed(speed, bearing)}.", _ask(bearing)
    reason += f" ({stranger.rate_hz / speed.shaft_hz:.2f} a turn) match no known part"
    reason = f"{reason}; {_speed(speed, bearing)}. {_HINTS.get(stranger.suggests or '', '')}"
    advice = "Check the bearing type and speed given, then look for a belt, gear or other bearing."
    return reason.rstrip(), _ask(bearing) or advice


def speedless(rate_hz: float, bearing: Bearing) -> tuple[str, str]:
    return (
        f"Regular impacts at {rate_hz:.1f} Hz; {_speed(None, bearing)}, so no part can be named.",
        "Read the speed off the drive, and diagnose a recording with that one speed.",
    )


def runaway(drift_per_s: float) -> tuple[str, str]:
    return (
        f"Speed unstable: it {'rises' if drift_per_s > 0 else 'falls'} too fast to follow.",
        "Listen while the machine holds its speed.",
    )


def nothing_heard(
    speed: Speed | None, bearing: Bearing, hidden: tuple[str, ...]
) -> tuple[str, str]:
    if speed and bearing.orders:
        rates = "estimated rates" if bearing.estimate else "rates"
        checked = f"No fault heard at the inner race, outer race, rolling element or cage {rates}"
    else:
        checked = "No strong regular impacts heard, but no part's own rate could be checked"
    reason = f"{checked}; {_speed(speed, bearing)}."
    if hidden and not bearing.estimate:
        reason += (
            f" The lines of the {' and '.join(PARTS[fault] for fault in hidden)} cannot be told "
            "apart from shaft or mains harmonics here, so a fault there could be missed."
        )
    return reason, _ask(bearing)


def _speed(speed: Speed | None, bearing: Bearing) -> str:
    if bearing.top_rpm and not (speed and speed.measured):
        return f"speed assumed to lie between {bearing.rpm:.0f} and {bearing.top_rpm:.0f} rpm"
    if speed is None:
        return "no speed was given"
    return f"speed {'measured' if speed.measured else 'assumed'} at {60 * speed.shaft_hz:.0f} rpm"


def _ask(bearing: Bearing) -> str:
    facts = (("shaft speed", bearing.rpm), ("bearing type or size", bearing.orders))
    missing = " and the ".join(name for name, value in facts if value is None)
    return missing and f"Give the {missing} to have each part of the bearing checked."
