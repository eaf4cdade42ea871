"""How long each thing must last, in seconds of sound or in visits."""

from dataclasses import dataclass
from typing import Literal

from listenstick.config import AlarmConfig
from listenstick.results import Sound

# A neighbour, a shower or a batch of feed is mostly over within this.
_ANYONES_S = 3600.0
# With a direction or a mounted sensor: longer than a compressor's run or a wash-down.
_VOUCHED_S = 240.0


@dataclass(frozen=True)
class Persistence:
    warning: float
    damage: float
    anyones: float  # for a sound that any source nearby could make
    vouched: float  # the same, where something says that it is the machine's
    clear: float  # without its fault, to end a warning
    clear_damage: float
    latch: bool | Literal["damage"]
    windows: int  # the fewest on which anything changes
    by_hand: bool = False  # a person chose each moment and spot, and the sensor's gain varies

    @property
    def latest(self) -> int:
        """The windows that are kept, of which the fewest are a majority."""
        return 2 * self.windows - 1

    def wait(self, sound: Sound) -> float:
        """For what is anyone's in this sound. No passer-by is in snapshots taken far apart."""
        return 0.0 if sound.snapshot else self.vouched if sound.vouched else self.anyones


def in_seconds(alarm: AlarmConfig) -> Persistence:
    """One blow can straddle two windows, so nothing changes on fewer than three."""
    given_s = alarm.departure_after_s
    return Persistence(
        warning=alarm.warning_after_s,
        damage=alarm.damage_after_s,
        anyones=_ANYONES_S if given_s is None else given_s,
        vouched=_VOUCHED_S if given_s is None else given_s,
        clear=alarm.clear_after_s,
        clear_damage=alarm.clear_after_s,
        latch=alarm.latch,
        windows=3,
    )


def in_visits(alarm: AlarmConfig) -> Persistence:
    """Nobody acknowledges a route's warning, so only its damage is latched."""
    latch: bool | Literal["damage"] = "damage" if alarm.latch else False
    return Persistence(1, 1, 0, 0, clear=1, clear_damage=2, latch=latch, windows=1, by_hand=True)
