"""The units that people and instruments write beside a name or a number."""

import re

_SECONDS = {
    r"s|secs?|seconds?": 1.0,
    r"ms|msecs?|millis|milliseconds?": 1e-3,
    r"[uµμ]s|usecs?|micros|microseconds?": 1e-6,
    r"ns|nanoseconds?": 1e-9,
    r"mins?|minutes?": 60.0,
    r"h|hrs?|hours?": 3600.0,
}
TIME_UNITS_S = tuple(_SECONDS.values())
_VIBRATION = {
    "g": r"gn?|g's",
    "m/s2": r"m[/_]s(ec)?(\^?2|²|\*\*2|/s(ec)?)|m[ .·]?s(\^?-2|⁻²)|ms2|mps2",
    "mm/s": r"mm[/_]s(ec)?",
    "in/s": r"in(ch)?[/_]s(ec)?|ips",
}


def seconds_in(unit: str) -> float | None:
    return next((s for form, s in _SECONDS.items() if re.fullmatch(form, unit, re.I)), None)


def vibration_unit(name: str) -> str | None:
    """The unit that ends a name such as "Y (g)", "accel_g" or "Velocity in mm/s"."""
    for unit, form in _VIBRATION.items():
        # Without brackets only lower case counts: "Point G" is a place. "mV/g" is a sensitivity.
        if re.search(rf"[(\[]\s*(?i:{form})\s*[)\]]$|(_| in |\w )({form})$", name):
            return unit
    return None


def with_unit(name: str, unit: str) -> str:
    unit = unit.strip(" ()[]")
    return f"{name} ({unit})".lstrip() if unit and unit != "NONE" else name
