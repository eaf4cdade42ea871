"""Merges the MACHINE and INPUT flags into the config, and opens what they name."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from listenstick.cli.program import Failures
from listenstick.diagnosis import catalogue
from listenstick.diagnosis.bearing import checked_geometry
from listenstick.diagnosis.suspects import estimate_from
from listenstick.errors import InputError
from listenstick.monitor.config import ArrayConfig, BearingConfig, Config, load_config
from listenstick.sources import files


def read_config(path: Path | None, *, model: Path | None = None) -> Config:
    config = load_config(path) if path else Config()
    return replace(config, model=model or config.model)


def choose_bearings(
    config: Config,
    *,
    rpm: str | None = None,
    designation: str | None = None,
    geometry: str | None = None,
    orders: str | None = None,
    direction: str | None = None,
) -> tuple[BearingConfig, ...]:
    """The bearings to listen to, checked: at least one, however little is known of it."""
    described = any(flag is not None for flag in (designation, geometry, orders))
    if len(config.bearings) > 1:
        if described or rpm is not None or direction is not None:
            raise InputError(
                f"the config has {len(config.bearings)} bearings, so --rpm, --bearing, --geometry, "
                "--orders and --direction are ambiguous; change the config instead"
            )
        return config.bearings
    if config.bearings:
        bearing = config.bearings[0]
    elif designation is not None and estimate_from(designation) is None:
        bearing = BearingConfig(name=catalogue.look_up(designation).designation)
    else:
        bearing = BearingConfig()
    if rpm is not None:
        bearing = replace(bearing, rpm=parse_rpm(rpm), ratio=1.0)
    if direction is not None:
        bearing = replace(bearing, direction=_direction(direction))
    if described:
        bearing = replace(
            bearing,
            designation=designation,
            geometry=None if geometry is None else _geometry(geometry),
            orders=None if orders is None else _numbers("--orders", orders),
        )
    bearing.resolve()
    return (bearing,)


def choose_array(
    config: Config,
    *,
    rate_hz: float | None = None,
    channel: str | None = None,
    array: str | None = None,
    baseline: Path | None = None,
    direction: str | None = None,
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
    chosen = replace(chosen, baseline=baseline or chosen.baseline)
    if array is not None and array not in named:
        chosen = replace(chosen, type="respeaker", channel=channel)
    elif channel is not None:
        chosen = replace(chosen, type=None, channel=channel)
    if direction is not None and chosen.type is None:
        raise InputError("--direction steers an array; add --array respeaker, or leave it out")
    return _with_rate(chosen, rate_hz)


def each_path(arguments: Iterable[str], failures: Failures) -> Iterator[Path]:
    """The files that the arguments name. One that names none does not stop the rest."""
    for argument in arguments:
        paths: list[Path] = []
        with failures.noted():
            paths = files.expand([argument])
        yield from paths


def open_recording(path: Path, array: ArrayConfig) -> files.Recording:
    channel = None if array.channel is None else str(array.channel)
    return files.open_recording(path, rate_hz=array.rate_hz, channel=channel, array=array.type)


def parse_rpm(text: str) -> float | tuple[float, float]:
    """One speed, or the two ends of a range."""
    ends = re.split(r"(?<=\d)\s*(?:[-–:]|\.\.|to)\s*", text.lower().removesuffix("rpm").strip())
    try:
        if len(ends) > 2 or any(re.fullmatch(r"[1-9]\d?[.,]\d{3}", end) for end in ends):
            raise ValueError  # 1,480 and 1.480 may each be a thousand times the other
        low, *high = (float(re.sub(r",(?=\d\d?$)", ".", end)) for end in ends)
    except ValueError:
        raise InputError(
            f"--rpm {text!r} is not clear; give turns a minute with no thousands mark, as 1480, "
            "or a range, as 600-1800"
        ) from None
    return (low, high[0]) if high else low


def _direction(text: str) -> float | tuple[float, float]:
    match _numbers("--direction", text):
        case (azimuth_deg,):
            return azimuth_deg
        case (azimuth_deg, elevation_deg):
            return azimuth_deg, elevation_deg
    raise InputError(f"--direction {text!r} is not an azimuth and elevation; give them as 90,20")


def _with_rate(array: ArrayConfig, rate_hz: float | None) -> ArrayConfig:
    if rate_hz is None:
        return array
    if not 0 < rate_hz < math.inf:
        raise InputError(f"--rate {rate_hz:g} is impossible; give the samples a second, as 48000")
    return replace(array, rate_hz=rate_hz)


def _numbers(flag: str, text: str) -> tuple[float, ...]:
    # Those who write decimal commas put semicolons between numbers.
    parts = text.replace(",", ".").split(";") if ";" in text else text.replace(",", " ").split()
    try:
        return tuple(float(part) for part in parts)
    except ValueError:
        raise InputError(
            f"{flag} {text!r} is not a list of numbers; give them without units, between commas"
        ) from None


def _geometry(text: str) -> tuple[float, ...]:
    numbers = _numbers("--geometry", text)
    if len(numbers) == 4 and text.replace(",", "").isdecimal():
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
