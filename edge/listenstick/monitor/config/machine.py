"""The config's top level, and its [[array]], [alarm] and [history] tables."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from listenstick.monitor.config.bearings import BearingConfig
from listenstick.monitor.config.outputs import ModbusConfig, MqttConfig, PageConfig
from listenstick.monitor.config.pins import GpioConfig
from listenstick.monitor.config.table import Name, Seconds, Table

Axis = Literal["+x", "-x", "+y", "-y", "+z", "-z"] | tuple[float, float, float]


class ArrayConfig(Table, frozen=True, kw_only=True):
    """One source of sound: an array, a microphone or an accelerometer."""

    name: Name = "array"
    type: Literal["respeaker"] | None = None
    channel: int | str | None = None
    rate_hz: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    baseline: Path | None = None
    port: Annotated[str, Meta(pattern=r"^\d+-\d+(\.\d+)*$")] | None = None  # USB, as 1-1.2
    device: Name | None = None  # ALSA's name for a plain microphone or accelerometer
    first_led_deg: Annotated[float, Meta(ge=0, le=360)] = 0.0
    leds_clockwise: bool = False
    running_dbfs: Annotated[float, Meta(ge=-200, le=200)] | None = None  # the machine's usual level
    # Where the array is, and which way its LED side and its USB socket point. See docs/array.md.
    position_m: tuple[float, float, float] | None = None
    face: Axis = "+z"
    socket: Axis = "-y"


class AlarmConfig(Table, frozen=True, kw_only=True):
    """How long a finding must last, in seconds of sound."""

    # Longer than a burst of hammering or a passing truck, and short against any bearing's decline.
    warning_after_s: Seconds = 15.0
    damage_after_s: Seconds = 30.0
    clear_after_s: Seconds = 30.0
    latch: bool = False  # an alarm stands until it is acknowledged


class HistoryConfig(Table, frozen=True, kw_only=True):
    max_mb: Annotated[float, Meta(ge=1, le=100_000)] = 200.0
    measure_every_s: Annotated[float, Meta(ge=10, le=86_400)] = 60.0
    clip_s: Annotated[float, Meta(ge=0, le=60)] = 10.0  # at most; 0 keeps no sound


class Config(Table, frozen=True, kw_only=True):
    format: Annotated[int, Meta(ge=1)] = 1  # a file without the key is format 1 in every release
    machine: Name | None = None
    model: Path | None = None
    state_dir: Path | None = None
    arrays: tuple[ArrayConfig, ...] = msgspec.field(default=(), name="array")
    bearings: tuple[BearingConfig, ...] = msgspec.field(default=(), name="bearing")
    alarm: AlarmConfig = AlarmConfig()
    history: HistoryConfig = HistoryConfig()
    gpio: GpioConfig = GpioConfig()
    mqtt: MqttConfig | None = None
    modbus: ModbusConfig | None = None
    page: PageConfig | None = None
