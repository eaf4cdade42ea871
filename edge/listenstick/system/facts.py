"""A machine's facts as a fitter gives them. `setup` and the page's forms share these."""

import math
from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from msgspec.structs import asdict, replace

from listenstick.config import BearingConfig, Config
from listenstick.config.flags import Flags, choose_bearings, parse_rpm
from listenstick.diagnosis import quality
from listenstick.diagnosis.measure.levels import level_dbfs
from listenstick.errors import InputError
from listenstick.hardware.errors import DeviceError
from listenstick.hardware.ring import LED_STEP_DEG, LEDS, LedLayout
from listenstick.messages import doubt_reason
from listenstick.sources.blocks import Block
from listenstick.system.draft import Draft

QUARTER = LEDS // 4  # the LED that is lit after number 0, to find the ring's layout
_LONGEST_NAME = 100


def checked_name(text: str) -> str:
    if not (0 < len(text.strip()) <= _LONGEST_NAME and text.isprintable()):
        raise InputError(
            f"{text!r} cannot be a name; give one line of 1 to {_LONGEST_NAME} characters"
        )
    return text.strip()


def parse_ratio(text: str) -> float:
    if ":" in text:
        raise InputError(
            f"the ratio {text} could be read either way; "
            "write 1/3 for a shaft at a third of the motor's speed, or 3 for three times"
        )
    top, slash, bottom = text.partition("/")
    return _positive(top) / (_positive(bottom) if slash else 1)


def _positive(text: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f"the ratio cannot hold {text!r}; give a number above zero, or A/B")
    return number


def changed_bearing(
    bearing: BearingConfig, /, ratio: str | None = None, **flags: Any
) -> BearingConfig:
    """Here `rpm` is the motor's speed, so unlike other commands' it leaves the ratio in place."""
    if (rpm := flags.pop("rpm", None)) is not None:
        bearing = replace(bearing, rpm=parse_rpm(rpm))
    if ratio is not None:
        bearing = replace(bearing, ratio=parse_ratio(ratio))
    return choose_bearings(Config(bearings=(bearing,)), cast(Flags, flags))[0]


def save_bearing(draft: Draft, old: BearingConfig, new: BearingConfig) -> None:
    """Put in the draft only what differs, so that defaults stay out of the file."""
    changes = {key: value for key, value in asdict(new).items() if value != getattr(old, key)}
    draft.set_in("bearing", old.name, **changes)


def span_text(*speeds: float | None) -> str:
    return "-".join(f"{rpm:g}" for rpm in speeds if rpm)


def parse_hour(text: str) -> int:
    if text not in map(str, range(1, 13)):
        raise InputError("give a whole hour, from 1 to 12")
    return int(text)


def layout_from(first_hour: int, second_hour: int) -> LedLayout:
    """From where LEDs 0 and `QUARTER` lie on a clock that has the USB socket at 6.

    The second gives the sense of counting, and catches a misreading of the first.
    """
    step = (second_hour - first_hour) % LEDS
    if step not in (QUARTER, LEDS - QUARTER):
        raise InputError("those two LEDs are three hours apart; look again")
    return LedLayout((90 - LED_STEP_DEG * first_hour) % 360, clockwise=step == QUARTER)


def running_dbfs(blocks: Iterable[Block]) -> float:
    """The level of this sound, unless no microphone gave any that can be used."""
    if not (heard := list(blocks)):
        raise DeviceError("No sound arrived. See `listenstick doctor`")
    samples = np.concatenate([block.samples for block in heard], axis=-1)
    if all(defects := [quality.defect(x) for x in samples]) and defects[0]:
        raise DeviceError(f"{doubt_reason(defects[0])} See `listenstick doctor`")
    return round(level_dbfs(samples, heard[0].rate_hz), 1)
