"""Whether two speeds are the same, as far as is known."""

from enum import Enum

from listenstick.machine.bearing import Bearing


class Within(Enum):
    """The ratio under which two speeds count as one."""

    HEARING = 1.05  # a faint fault may be quiet at a speed that is only a little different
    REGIME = 1.1  # flow noise grows by 2 dB over this
    FIXED_SPEED = 1.3  # two estimates of a speed that is said to be fixed differ by less


def same_speed(rpm: float | None, other_rpm: float | None, within: Within = Within.REGIME) -> bool:
    return not (rpm and other_rpm) or 1 / within.value < rpm / other_rpm < within.value


def same_regime(bearing: Bearing, rpm: float | None, other_rpm: float | None) -> bool:
    return same_speed(rpm, other_rpm, Within.REGIME if bearing.top_rpm else Within.FIXED_SPEED)


def speed_of(bearing: Bearing, measured_rpm: float | None) -> float | None:
    """In rpm: as measured, or else as stated, unless that is a range."""
    return measured_rpm or (None if bearing.top_rpm else bearing.rpm)
