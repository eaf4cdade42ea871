"""The monitor as a service. `service.serve` is its main loop; the rest are its threads."""

from msgspec.structs import replace

from listenstick.config import ArrayConfig


def as_live(array: ArrayConfig) -> ArrayConfig:
    """Live sound with no ALSA device named is a ReSpeaker's four microphones."""
    return array if array.device else replace(array, type="respeaker", channel=None, rate_hz=None)
