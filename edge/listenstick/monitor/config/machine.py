"""The config's top level, and its [[array]] and [alarm] tables."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from listenstick.monitor.config.bearings import BearingConfig
from listenstick.monitor.config.table import Name, Seconds, Table


class ArrayConfig(Table, frozen=True, kw_only=True):
    """One source of sound: an array, a microphone or an accelerometer."""

    name: Name = "array"
    type: Literal["respeaker"] | None = None
    channel: int | str | None = None
    rate_hz: Annotated[float, Meta(gt=0)] | None = None
    baseline: Path | None = None


class AlarmConfig(Table, frozen=True, kw_only=True):
    """How long a finding must last, in seconds of sound."""

    # Longer than a burst of hammering or a passing truck, and short against any bearing's decline.
    warning_after_s: Seconds = 15.0
    damage_after_s: Seconds = 30.0
    clear_after_s: Seconds = 30.0


class Config(Table, frozen=True, kw_only=True):
    format: Annotated[int, Meta(ge=1)] = 1  # a file without the key is format 1 in every release
    machine: Name | None = None
    model: Path | None = None
    arrays: tuple[ArrayConfig, ...] = msgspec.field(default=(), name="array")
    bearings: tuple[BearingConfig, ...] = msgspec.field(default=(), name="bearing")
    alarm: AlarmConfig = AlarmConfig()
