"""Merges the shared flags, from a command line or as keywords, into the config."""

import math
import os
import re
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from msgspec.structs import replace

from listenstick.config import ArrayConfig, BearingConfig, Config, load_config
from listenstick.config.directions import steerable
from listenstick.errors import InputError
from listenstick.machine.bearing import checked_geometry
from listenstick.machine.types import machine_type_named
from listenstick.machine.units import split_speed

_Path: TypeAlias = str | os.PathLike[str]
_Numbers: TypeAlias = str | float | Sequence[float]


class Flags(TypedDict, total=False):
    """Each takes the text of the command's flag of that name, or its numbers."""

    machine_type: str | None
    rpm: _Numbers | None  # one speed, or a drive's range
    rpm_measured: bool | None
    bearing: str | int | None
    geometry: _Numbers | None
    orders: _Numbers | None
    outer_ring_turns: bool | None
    vanes: int | None
    teeth: int | None
    direction: _Numbers | None
    channel: str | int | None
    array: str | None
    signal_unit: str | None
    model: _Path | None
    baseline: _Path | None
    config: _Path | None


_MACHINE = ("rpm", "bearing", "geometry", "orders", "direction")


def configure(
    flags: Flags, *, rate_hz: float | None = None, live: bool = False
) -> tuple[Config, ArrayConfig]:
    """The config with the flags merged in, and the sensor that they choose."""
    config = configure_machine(flags)
    array = choose_array(
        config,
        rate_hz=rate_hz,
        channel=flags.get("channel"),
        array=flags.get("array"),
        baseline=flags.get("baseline"),
    )
    if (unit := flags.get("signal_unit")) is not None:
        if live and not array.device:
            raise InputError(
                "--signal-unit is an accelerometer's, and live sound is a ReSpeaker's unless the "
                "config names a device; add device to its [[array]]"
            )
        array = replace(array, signal_unit=unit, sensitivity_mv_per_g=None, full_scale_v=None)
    array.check_calibration()
    # A live source is known to be an array only once it is open.
    if flags.get("direction") is not None and array.type is None and not live:
        raise InputError("--direction steers an array; add --array respeaker, or leave it out")
    return config, array


def configure_machine(flags: Flags) -> Config:
    """The config with the flags' model and bearing merged in."""
    if unknown := set(flags) - set(Flags.__annotations__):
        known = ", ".join(Flags.__annotations__)
        raise TypeError(f"unexpected keyword {unknown.pop()!r}; the keywords are {known}")
    config = read_config(flags.get("config"), model=flags.get("model"))
    return replace(config, bearings=choose_bearings(config, flags))


def configure_arrays(
    flags: Flags, *, rate_hz: float | None = None
) -> tuple[Config, list[ArrayConfig]]:
    """For finding directions: every array that can be steered, and only bearings that are given."""
    config, named = configure_machine(flags), flags.get("array")
    if all(flags.get(name) is None for name in _MACHINE):
        config = replace(config, bearings=read_config(flags.get("config")).bearings)
    names = [each.name for each in config.arrays if steerable(each)] if named is None else []
    chosen: list[str | None] = [*names] or [named]
    arrays = [choose_array(config, rate_hz=rate_hz, array=name) for name in chosen]
    if not all(steerable(each) for each in arrays):
        raise InputError("one microphone hears no direction; give --array respeaker")
    return config, [replace(each, type="respeaker") for each in arrays]


def read_config(path: _Path | None, *, model: _Path | None = None) -> Config:
    config = load_config(Path(path)) if path else Config()
    return replace(config, model=Path(model) if model else config.model)


def choose_bearings(config: Config, flags: Flags) -> tuple[BearingConfig, ...]:
    """The bearings to listen to, checked: at least one, however little is known of it."""
    rpm, geometry, orders = flags.get("rpm"), flags.get("geometry"), flags.get("orders")
    designation = None if flags.get("bearing") is None else str(flags["bearing"])
    direction = flags.get("direction")
    described = any(flag is not None for flag in (designation, geometry, orders))
    if len(config.bearings) > 1:
        if (
            described
            or rpm is not None
            or direction is not None
            or flags.get("outer_ring_turns")
            or flags.get("vanes") is not None
            or flags.get("teeth") is not None
        ):
            raise InputError(
                f"the config has {len(config.bearings)} bearings, so --rpm, --bearing, --geometry, "
                "--orders, --outer-ring-turns, --vanes, --teeth and --direction are ambiguous; "
                "change the config"
            )
        return tuple(_checked(bearing, flags) for bearing in config.bearings)
    if config.bearings:
        bearing = config.bearings[0]
    else:
        bearing = config.completed(BearingConfig(designation=designation))
        if (entry := bearing.entry()) and entry.designation:
            bearing = replace(bearing, name=entry.designation)
    if flags.get("outer_ring_turns"):
        bearing = replace(bearing, outer_ring_turns=True)
    if rpm is not None:
        bearing = _turning_at(bearing, parse_rpm(rpm))
    if direction is not None:
        bearing = replace(bearing, direction=_direction(direction))
    if described:
        bearing = replace(
            bearing,
            designation=designation,
            geometry=None if geometry is None else _geometry(geometry),
            orders=None if orders is None else _numbers("--orders", orders),
        )
    if flags.get("vanes") is not None:
        bearing = replace(bearing, vanes=flags["vanes"])
    if flags.get("teeth") is not None:
        bearing = replace(bearing, teeth=flags["teeth"])
    return (_checked(bearing, flags),)


def _turning_at(bearing: BearingConfig, rpm: float | tuple[float, float]) -> BearingConfig:
    """The flag gives the bearing's own speed. Its place in a drive train stays as it is."""
    if not (bearing.gears or bearing.belts or bearing.motor):
        return replace(bearing, rpm=rpm, ratio=1.0)
    ratio = bearing.shaft_ratio()
    drive_rpm = (rpm[0] / ratio, rpm[1] / ratio) if isinstance(rpm, tuple) else rpm / ratio
    return replace(bearing, rpm=drive_rpm)


def _checked(bearing: BearingConfig, flags: Flags) -> BearingConfig:
    """With the flags that hold for all of a machine's bearings."""
    bearing = replace(bearing, rpm_measured=bearing.rpm_measured or bool(flags.get("rpm_measured")))
    if (machine_type := flags.get("machine_type")) is not None:
        bearing = replace(bearing, machine_type=machine_type_named(machine_type).value)
    bearing.resolve()
    return bearing


def choose_array(
    config: Config,
    *,
    rate_hz: float | None = None,
    channel: str | int | None = None,
    array: str | None = None,
    baseline: _Path | None = None,
) -> ArrayConfig:
    """How to read the files of this call."""
    named = {each.name: each for each in config.arrays}
    if array in named:
        chosen = named[array]
    elif array is not None and array.lower() != "respeaker":
        raise InputError(f"--array {array!r} is unknown; give {' or '.join(['respeaker', *named])}")
    elif len(named) > 1:
        raise InputError(
            f"the config has {len(named)} arrays; say which made the recordings "
            f"with --array {' or '.join(named)}"
        )
    else:
        chosen = config.arrays[0] if named else ArrayConfig()
    chosen = replace(chosen, baseline=Path(baseline) if baseline else chosen.baseline)
    if array is not None and array not in named:
        chosen = replace(chosen, type="respeaker", channel=channel)
    elif channel is not None:
        chosen = replace(chosen, type=None, channel=channel)
    return _with_rate(chosen, rate_hz)


def parse_rpm(text: _Numbers, heading_unit: str = "") -> float | tuple[float, float]:
    """One speed, or the two ends of a range. Text may state its unit, or stand under one."""
    if not isinstance(text, str):
        speeds = _numbers("rpm", text)
        if len(speeds) not in (1, 2):
            raise InputError(f"rpm has {len(speeds)} numbers; give one, or a range's two ends")
        return (speeds[0], speeds[1]) if len(speeds) == 2 else speeds[0]
    numbers, rpm_each = split_speed(text, heading_unit)
    numbers = re.sub(r"(?<=\d)[ '\u2019](?=\d{3}\b)", "", numbers)  # 1 480 and 1'480
    ends = re.split(r"(?<=\d)\s*(?:[-–:~]|\.{2,3}|to)\s*", numbers)
    try:
        if len(ends) > 2 or any(re.fullmatch(r"[1-9]\d?[.,]\d{3}", end) for end in ends):
            raise ValueError  # 1,480 and 1.480 may each be a thousand times the other
        low, *high = (
            round(rpm_each * float(re.sub(r",(?=\d\d?$|\d{4,}$)", ".", end)), 6) for end in ends
        )
    except ValueError:
        raise InputError(
            f"--rpm {text!r} is not clear; give turns a minute with no thousands mark, as 1480, "
            "or a range, as 600-1800"
        ) from None
    return (low, high[0]) if high else low


def _direction(text: _Numbers) -> float | tuple[float, float]:
    match _numbers("--direction", text):
        case (azimuth_deg,):
            return azimuth_deg
        case (azimuth_deg, elevation_deg):
            return azimuth_deg, elevation_deg
    raise InputError(f"--direction {text!r} is not an azimuth and elevation; give them as 90,20")


def _with_rate(array: ArrayConfig, rate_hz: float | None) -> ArrayConfig:
    if rate_hz is None:
        return array
    if not (isinstance(rate_hz, Real) and 0 < float(rate_hz) < math.inf):
        raise InputError(f"a rate of {rate_hz} is impossible; give the samples a second, as 48000")
    return replace(array, rate_hz=rate_hz)


def _numbers(flag: str, text: _Numbers) -> tuple[float, ...]:
    parts: Any = [text] if isinstance(text, Real) else text
    if isinstance(text, str):
        # Those who write decimal commas put semicolons between numbers.
        parts = text.replace(",", ".").split(";") if ";" in text else text.replace(",", " ").split()
    try:
        return tuple(float(part) for part in parts)
    except (ValueError, TypeError):
        raise InputError(
            f"{flag} {text!r} is not a list of numbers; give them without units, between commas"
        ) from None


def _geometry(text: _Numbers) -> tuple[float, ...]:
    numbers = _numbers("--geometry", text)
    if len(numbers) == 4 and isinstance(text, str) and text.replace(",", "").isdecimal():
        # 9,6,35,31 is a possible bearing as it stands, but is far likelier to mean 9,6.35,31.
        n, a, b, c = text.split(",")
        usual_angle = numbers[3] % 5 == 0 and numbers[3] != 5
        guesses = [] if usual_angle else [f"{n},{a}.{b},{c}"]
        if 0 < numbers[3] <= 5:
            guesses.append(f"{n},{a},{b}.{c}")
        for guess in guesses:
            try:
                checked_geometry(*_numbers("--geometry", guess))
            except InputError:
                continue
            raise InputError(
                f"--geometry {text} may hold a decimal comma; write {guess}, "
                f"or {text}.0 if the contact angle really is {c} degrees"
            )
    return numbers
