"""The config's tables: the machine, its arrays, its bearings and its alarms."""

import math
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from listenstick.config.outputs import (
    GpioConfig,
    ModbusConfig,
    MqttConfig,
    NotifyConfig,
    PageConfig,
)
from listenstick.config.table import Name, Seconds, Table
from listenstick.config.train import BeltConfig, GearConfig, MotorConfig
from listenstick.errors import InputError
from listenstick.machine import catalogue
from listenstick.machine.bearing import Bearing, checked_geometry, checked_orders, checked_rpm
from listenstick.machine.rows import FrequencyRow, gear_mesh, pole_buzz, vane_pass
from listenstick.machine.severity import Group, Mounting
from listenstick.machine.train import Link, shaft_ratios, train_rows
from listenstick.machine.types import MachineType, machine_type_named
from listenstick.machine.units import vibration_unit_named
from listenstick.sources.bearing_table import BearingTable

_WIDEST_RANGE = 12


class BearingConfig(Table, frozen=True, kw_only=True):
    """One bearing as the user described it, in the file or in flags."""

    name: Name = "bearing"
    rpm: float | tuple[float, float] | None = None  # one speed, or a drive's range
    rpm_measured: bool = False  # while recording; for recordings only
    designation: int | str | None = None
    geometry: tuple[float, ...] | None = None
    orders: tuple[float, ...] | None = None
    outer_ring_turns: bool = False  # as in an idler or a wheel; `rpm` is then that ring's
    bearing_table: BearingTable | None = None  # the config's, unless it names its own
    vanes: int | None = None  # or blades, on this bearing's shaft
    teeth: int | None = None  # of a gear on it, whose mate is not known
    ratio: Annotated[float, Meta(gt=0)] = 1.0  # this shaft's turns for each that `rpm` counts
    shaft: Name | None = None  # that a gear or belt leads to, from which the ratio follows
    # The config's, unless it has its own.
    gears: tuple[GearConfig, ...] = msgspec.field(default=(), name="gear")
    belts: tuple[BeltConfig, ...] = msgspec.field(default=(), name="belt")
    motor: MotorConfig | None = None
    machine_type: str | None = None
    # Azimuth, or azimuth and elevation, in degrees; by array name where there are several.
    direction: float | tuple[float, float] | dict[str, float | tuple[float, float]] | None = None

    def entry(self) -> catalogue.Entry | None:
        """What its designation stands for, in the user's table or else in the catalogue."""
        if self.designation is None:
            return None
        text = str(self.designation)
        return (self.bearing_table and self.bearing_table.look_up(text)) or catalogue.look_up(text)

    def catalogue_number(self) -> str | None:
        """Its designation, if that is a number which means the same without the user's table."""
        entry, text = self.entry(), str(self.designation)
        own = self.bearing_table and self.bearing_table.look_up(text)
        return text if entry and entry.designation and not own else None

    def resolve(self) -> Bearing:
        """The bearing that the diagnosis takes, or an InputError."""
        if sum(x is not None for x in (self.designation, self.geometry, self.orders)) > 1:
            raise InputError(
                "the bearing is described twice; give only one of its designation, "
                "its geometry and its orders"
            )
        orders, estimate = None, None
        if entry := self.entry():
            orders, estimate = entry.orders, entry.estimate
        elif self.geometry is not None:
            _count(self.geometry, (3, 4), "the geometry", "N,d,D or N,d,D,angle")
            orders = checked_geometry(*self.geometry)
        elif self.orders is not None:
            _count(self.orders, (4,), "the list of orders", "BPFO,BPFI,BSF,FTF")
            orders = checked_orders(*self.orders)
        rpm, top_rpm = self._speeds()
        if self.rpm_measured and (rpm is None or top_rpm is not None):
            raise InputError(
                "a measured speed is one speed; give it as --rpm, or leave out --rpm-measured"
            )
        ratio = self.shaft_ratio()
        bearing = Bearing(
            self.name,
            rpm,
            orders,
            top_rpm,
            estimate,
            self.rpm_measured,
            ratio,
            self._components(ratio),
            geared=self._geared(ratio),
            supply_hz=self.motor.supply_hz if self.motor else None,
            machine_type=machine_type_named(self.machine_type or MachineType.ROTATING),
        )
        turning = self.outer_ring_turns or (orders and orders.outer_ring_turns)
        return bearing.with_outer_ring_turning() if turning else bearing

    def to_examine(self) -> Bearing:
        """Resolved, once the flags can add no more to it."""
        bearing = self.resolve()
        if bearing.machine_type.knocks and not bearing.rpm:
            raise InputError(
                f"{self.name!r} is on a reciprocating machine and needs its speed, which tells the "
                "crank's knocks from a fault's impacts; give --rpm, or rpm in the config"
            )
        return bearing

    def shaft_ratio(self) -> float:
        """Its shaft's turns for each that `rpm` counts."""
        ratios = shaft_ratios(self._links())
        if self.shaft is None:
            return self.ratio
        if self.ratio != 1:
            raise InputError("its ratio follows from its shaft; give only one of the two")
        if self.shaft not in ratios:
            known = " or ".join(map(repr, ratios))
            raise InputError(f"no gear or belt leads to the shaft {self.shaft!r}; give {known}")
        return ratios[self.shaft]

    def _links(self) -> list[Link]:
        return [*(gear.link() for gear in self.gears), *(belt.link() for belt in self.belts)]

    def _components(self, ratio: float) -> tuple[FrequencyRow, ...]:
        rows = train_rows(links, ratio) if (links := self._links()) else []
        if self.vanes is not None:
            rows.append(vane_pass(self.vanes))
        if self.teeth is not None:
            rows.append(gear_mesh(self.teeth))
        if self.motor and self.motor.poles is not None:
            rows.append(pole_buzz(self.motor.poles, ratio))
        return tuple(rows)

    def _geared(self, ratio: float) -> bool:
        ratios = shaft_ratios(self._links())
        shafts = (shaft for gear in self.gears for shaft in (gear.driving, gear.driven))
        return self.teeth is not None or any(math.isclose(ratios[s], ratio) for s in shafts)

    def _speeds(self) -> tuple[float | None, float | None]:
        if self.rpm is None:
            return None, None
        if not isinstance(self.rpm, tuple):
            return checked_rpm(self.rpm * self.shaft_ratio()), None
        low, high = sorted(checked_rpm(rpm * self.shaft_ratio()) for rpm in self.rpm)
        if high > _WIDEST_RANGE * low:
            raise InputError(
                f"a range from {low:g} to {high:g} rpm is too wide to search; give the speeds at "
                f"which the machine works, the top at most {_WIDEST_RANGE} times the bottom"
            )
        return low, high if high > low else None


def _count(numbers: tuple[float, ...], allowed: tuple[int, ...], what: str, form: str) -> None:
    if len(numbers) not in allowed:
        raise InputError(f"{what} has {len(numbers)} numbers; give {form}, with decimal points")


Axis = Literal["+x", "-x", "+y", "-y", "+z", "-z"] | tuple[float, float, float]


class ArrayConfig(Table, frozen=True, kw_only=True):
    """One source of sound: an array, a microphone or an accelerometer."""

    name: Name = "array"
    type: Literal["respeaker"] | None = None
    channel: int | str | None = None
    rate_hz: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    baseline: Path | None = None
    learn: bool = True  # with no baseline given, a monitor learns one
    port: Annotated[str, Meta(pattern=r"^\d+-\d+(\.\d+)*$")] | None = None  # USB, as 1-1.2
    device: Name | None = None  # ALSA's name for a plain microphone or accelerometer
    first_led_deg: Annotated[float, Meta(ge=0, le=360)] = 0.0
    leds_clockwise: bool = False
    running_dbfs: Annotated[float, Meta(ge=-200, le=200)] | None = None  # the machine's usual level
    # Where the array is, and which way its LED side and its USB socket point. See docs/array.md.
    position_m: tuple[float, float, float] | None = None
    face: Axis = "+z"
    socket: Axis = "-y"
    # An accelerometer's: the samples' unit, or else its sensitivity and the volts of a sample of 1.
    signal_unit: str | None = None
    sensitivity_mv_per_g: Annotated[float, Meta(ge=0.01, le=100_000)] | None = None
    full_scale_v: Annotated[float, Meta(ge=1e-9, le=1000)] | None = None

    def unit(self) -> str | None:
        """Its `signal_unit` as the diagnosis names it, or an InputError."""
        if self.signal_unit is None:
            return None
        if unit := vibration_unit_named(str(self.signal_unit).replace(" ", "")):
            return unit
        raise InputError(
            f"the signal unit {self.signal_unit!r} is unknown; give g, m/s2, mm/s or in/s. For "
            "volts, put sensitivity_mv_per_g in the config; a microphone has no velocity"
        )

    def g_per_sample(self) -> float | None:
        if self.sensitivity_mv_per_g and self.full_scale_v:
            return 1000 * self.full_scale_v / self.sensitivity_mv_per_g
        return None

    def check_calibration(self) -> None:
        scaled = self.sensitivity_mv_per_g or self.full_scale_v
        if (self.unit() or scaled) and (self.type or self.port):
            raise InputError(
                "a ReSpeaker is of microphones, which have no velocity; leave out the signal unit "
                "and the sensitivity"
            )
        if self.signal_unit and scaled:
            raise InputError("signal_unit and a sensitivity both scale the samples; keep one")
        if scaled and not self.g_per_sample():
            raise InputError(
                "sensitivity_mv_per_g and full_scale_v go together; give both, with "
                "full_scale_v = 1 if the samples are volts"
            )


class AlarmConfig(Table, frozen=True, kw_only=True):
    """How long a finding must last, in seconds of sound."""

    # Longer than a burst of hammering or a passing truck, and short against any bearing's decline.
    warning_after_s: Seconds = 15.0
    damage_after_s: Seconds = 30.0
    # For a sound that could be anyone's. By default that depends on what vouches for the sound.
    departure_after_s: Seconds | None = None
    clear_after_s: Seconds = 30.0
    # Which alarms stand until they are acknowledged. A spall wears smooth and goes quiet.
    latch: bool | Literal["damage"] = "damage"


class HistoryConfig(Table, frozen=True, kw_only=True):
    max_mb: Annotated[float, Meta(ge=1, le=100_000)] = 200.0
    measure_every_s: Annotated[float, Meta(ge=10, le=86_400)] = 60.0
    clip_s: Annotated[float, Meta(ge=0, le=60)] = 10.0  # at most; 0 keeps no sound


class Config(Table, frozen=True, kw_only=True):
    format: Annotated[int, Meta(ge=1)] = 1  # a file without the key is format 1 in every release
    machine: Name | None = None
    machine_type: str | None = None
    device: str | None = None  # on a route, the address of the monitor that hears this machine
    model: Path | None = None
    state_dir: Path | None = None
    bearing_table: BearingTable | None = None
    machine_group: Group | None = None  # for the zones of ISO 20816-3
    mounting: Mounting | None = None
    gears: tuple[GearConfig, ...] = msgspec.field(default=(), name="gear")
    belts: tuple[BeltConfig, ...] = msgspec.field(default=(), name="belt")
    motor: MotorConfig | None = None
    arrays: tuple[ArrayConfig, ...] = msgspec.field(default=(), name="array")
    bearings: tuple[BearingConfig, ...] = msgspec.field(default=(), name="bearing")
    alarm: AlarmConfig = AlarmConfig()
    history: HistoryConfig = HistoryConfig()
    gpio: GpioConfig = GpioConfig()
    mqtt: MqttConfig | None = None
    modbus: ModbusConfig | None = None
    page: PageConfig | None = None
    notify: NotifyConfig | None = None

    def named_files(self) -> list[Path]:
        """The model, tables, baselines, certificates and password file, as far as it has them."""
        named: list[Path] = []
        # The hook is called with every path.
        without_folder = msgspec.structs.replace(self, state_dir=None)
        msgspec.to_builtins(without_folder, enc_hook=lambda path: named.append(Path(path)))
        return named

    def completed(self, bearing: BearingConfig) -> BearingConfig:
        """With what is said of the whole machine, where the bearing says nothing of its own."""
        shared = ("bearing_table", "gears", "belts", "motor", "machine_type")
        facts = {name: getattr(bearing, name) or getattr(self, name) for name in shared}
        return msgspec.structs.replace(bearing, **facts)


def speed_varies(config: Config) -> bool:
    """Whether a drive's range is given. The running level must then be its slowest speed's."""
    return any(bearing.resolve().top_rpm for bearing in config.bearings)
