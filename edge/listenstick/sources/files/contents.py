"""What a reader finds in a file, and the limits that hold for every format."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from listenstick.arrays import Floats
from listenstick.errors import InputError

MAX_BYTES = 64 * 10**9
MAX_CHANNELS = 256
MIN_RATE_HZ = 100.0
MAX_RATE_HZ = 2e6
BLOCK_SAMPLES = 65_536

Chunks: TypeAlias = Generator[Floats, None, None]  # each is channels × samples


@dataclass(frozen=True)
class Channel:
    name: str = ""  # empty where the file gives only a position
    rate_hz: float | None = None  # as the file states it
    length: int | None = None  # a time vector belongs to the signals of its own length
    times: Floats | None = None  # the first values, if it holds time stamps or a count
    signal: bool = True


@dataclass(frozen=True)
class Contents:
    channels: Sequence[Channel]
    read: Callable[[list[int]], Chunks]  # the channels at these positions, from the start
    noun: str = "channel"
    sound: bool = False  # two channels are then a stereo pair, not a choice
    # By kind, so that reading the file twice says nothing twice.
    notes: dict[str, str] = field(default_factory=dict)


def is_rate(rate_hz: float) -> bool:
    return MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ


def check_width(count: int) -> None:
    if count > MAX_CHANNELS:
        raise InputError(
            f"has {count:,} channels, and the limit is {MAX_CHANNELS}; "
            "save the signal alone, as one column with a sample in each row"
        )
