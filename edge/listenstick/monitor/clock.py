"""The time of day, on a computer that may boot without knowing it."""

import ctypes
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

_JUMP_S = 2.0
_TIME_ERROR = 5  # adjtimex(2): no time server has set the clock


@dataclass(frozen=True)
class Jump:
    seconds: float
    confirmed: bool  # a time server has now set the clock


def is_set() -> bool:
    """Whether a time server has set the computer's clock."""
    if sys.platform != "linux":
        return True  # a workstation, with a battery
    state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512))  # all zeros: only reads
    if state < 0:  # a sandbox forbids the call
        return Path("/run/systemd/timesync/synchronized").exists()
    return bool(state != _TIME_ERROR)


class MonitorClock:
    """Runs steadily, and jumps only in `follow`, so that what it stamped can be moved with it."""

    def __init__(
        self,
        *,
        steady: Callable[[], float] = time.monotonic,
        wall: Callable[[], float] = time.time,
        is_set: Callable[[], bool] = is_set,
    ) -> None:
        self._steady, self._wall, self._is_set = steady, wall, is_set
        self._zero_s = steady()
        self.began = self._wall_began = wall()
        self.confirmed = is_set()

    def uptime_s(self) -> float:
        return self._steady() - self._zero_s

    def now(self) -> float:
        return self.began + self.uptime_s()

    def not_before(self, known: float) -> None:
        """A Pi boots in the past. Until it learns better, it goes on from its last entry."""
        if not self.confirmed:
            self.began += max(0.0, known - self.now())

    def follow(self) -> Jump | None:
        """Catch up with the computer's clock, if that has jumped or has just been set."""
        confirmed = self.confirmed or self._is_set()
        wall_began = self._wall() - self.uptime_s()
        if confirmed == self.confirmed and abs(wall_began - self._wall_began) < _JUMP_S:
            return None
        jump = Jump(wall_began - self.began, confirmed)
        self.began = self._wall_began = wall_began
        self.confirmed = confirmed
        return jump


class SoundClock(MonitorClock):
    """For recordings: it starts now, and runs as their sound is heard."""

    def __init__(self) -> None:
        self.heard_s = 0.0
        super().__init__(steady=lambda: self.heard_s, is_set=lambda: False)

    def follow(self) -> None:
        return None


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
