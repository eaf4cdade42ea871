"""What the desk and the device need of anything that listens to one bearing."""

from typing import Protocol

from listenstick.arrays import Floats
from listenstick.diagnosis.verdict import Verdict


class Hearing(Protocol):
    """A `Listener`, or something built around one. Samples are a window, channels × samples."""

    @property
    def window_s(self) -> float: ...

    def add(self, samples: Floats, rate_hz: float) -> Verdict:
        """The verdict on this window alone."""

    def hear(self, samples: Floats, rate_hz: float) -> Verdict:
        """The monitor's verdict on this window, which may draw on those before it."""

    def reset(self) -> None:
        """Start afresh after a gap."""

    def summary(self) -> Verdict:
        """The verdict on everything heard."""
