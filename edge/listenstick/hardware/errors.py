"""The ways in which an array or a microphone fails. Each message gives the cause and the remedy."""

import sys

from listenstick.errors import ListenstickError


class DeviceError(ListenstickError):
    """Close the device; opening it again later may work."""


class Absent(DeviceError):
    """It is not plugged in, or not where the config says."""


class Unplugged(DeviceError):
    """It went away while open."""


class Stalled(DeviceError):
    """It is there, and sends no sound."""


class NoAnswer(DeviceError):
    """A USB request timed out or was rejected."""


class WrongFirmware(DeviceError):
    """The array does not offer its raw microphones."""


class Forbidden(DeviceError):
    """This user may not open it."""


class Busy(DeviceError):
    """Another program records from it."""


class Held(Busy):
    """Another listenstick process has the array."""


def require_linux(what: str = "live sound") -> None:
    if sys.platform != "linux":
        raise DeviceError(
            f"{what} needs Linux; run this on the Pi. "
            "Here, give recordings to `diagnose`, `learn`, `locate` or `monitor --replay`"
        )
