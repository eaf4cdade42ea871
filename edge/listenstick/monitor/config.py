"""The settings file: one machine, its arrays and its bearings."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from listenstick.diagnosis import catalogue
from listenstick.diagnosis.bearing import Bearing, checked_geometry, checked_orders, checked_rpm
from listenstick.errors import InputError

FORMAT = 1
MAX_BYTES = 1_000_000

Name = Annotated[str, Meta(min_length=1, max_length=100)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]


class _Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class ArrayConfig(_Table, frozen=True, kw_only=True):
    """One source of sound: an array, a microphone or an accelerometer."""

    name: Name = "array"
    type: Literal["respeaker"] | None = None
    channel: int | str | None = None
    rate_hz: Annotated[float, Meta(gt=0)] | None = None


class BearingConfig(_Table, frozen=True, kw_only=True):
    """One bearing as the user described it, in the file or in flags."""

    name: Name = "bearing"
    rpm: float | None = None
    designation: int | str | None = None
    geometry: tuple[float, ...] | None = None
    orders: tuple[float, ...] | None = None

    def resolve(self) -> Bearing:
        """The bearing that the diagnosis takes, or an InputError."""
        if sum(x is not None for x in (self.designation, self.geometry, self.orders)) > 1:
            raise InputError(
                "the bearing is described twice; give only one of its designation, "
                "its geometry and its orders"
            )
        orders = None
        if self.designation is not None:
            orders = catalogue.look_up(str(self.designation)).orders
        elif self.geometry is not None:
            _count(self.geometry, (3, 4), "the geometry", "N,d,D or N,d,D,angle")
            orders = checked_geometry(*self.geometry)
        elif self.orders is not None:
            _count(self.orders, (4,), "the list of orders", "BPFO,BPFI,BSF,FTF")
            orders = checked_orders(*self.orders)
        return Bearing(self.name, None if self.rpm is None else checked_rpm(self.rpm), orders)


class AlarmConfig(_Table, frozen=True, kw_only=True):
    """How long a finding must last, in seconds of sound."""

    # Longer than a burst of hammering or a passing truck, and short against any bearing's decline.
    warning_after_s: Seconds = 15.0
    damage_after_s: Seconds = 30.0
    clear_after_s: Seconds = 30.0


class Config(_Table, frozen=True, kw_only=True):
    format: Annotated[int, Meta(ge=1)] = 1  # a file without the key is format 1 in every release
    machine: Name | None = None
    model: Path | None = None
    arrays: tuple[ArrayConfig, ...] = msgspec.field(default=(), name="array")
    bearings: tuple[BearingConfig, ...] = msgspec.field(default=(), name="bearing")
    alarm: AlarmConfig = AlarmConfig()


_TABLES: dict[str, type[_Table]] = {
    "": Config,
    "array": ArrayConfig,
    "bearing": BearingConfig,
    "alarm": AlarmConfig,
}


def load_config(path: Path) -> Config:
    """Read and check a whole file. Paths in it count from the file's own folder."""
    try:
        return _load(path)
    except OSError as error:
        problem = f"cannot be read ({error.strerror}); check the config's path"
    except UnicodeDecodeError:
        problem = "is not UTF-8 text; give the config file, saved as UTF-8"
    except tomllib.TOMLDecodeError as error:
        problem = f"is not valid TOML: {error}; put text in quotes, and use decimal points"
    except msgspec.ValidationError as error:
        problem = _explain(str(error))
    except InputError as error:
        problem = str(error)
    raise InputError(f"{path}: {problem}")


def _load(path: Path) -> Config:
    if path.stat().st_size > MAX_BYTES:
        raise InputError("is over 1 MB, too large for a config; give the TOML file")
    raw = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    # Before the keys, since a newer file has keys that would look mistyped.
    if isinstance(raw.get("format"), int) and raw["format"] > FORMAT:
        raise InputError(
            f"has format {raw['format']}, and this release reads {FORMAT}; upgrade listenstick"
        )

    def beside_config(kind: type, value: str) -> Path:
        if not isinstance(value, str):
            raise TypeError("Expected a path in quotes")
        return path.parent / Path(value).expanduser()

    config = msgspec.convert(raw, Config, dec_hook=beside_config)
    _distinct("array", [array.name for array in config.arrays])
    _distinct("bearing", [bearing.name for bearing in config.bearings])
    for bearing in config.bearings:
        try:
            bearing.resolve()
        except InputError as error:
            raise InputError(f"[[bearing]] {bearing.name!r}: {error}") from None
    if config.alarm.damage_after_s < config.alarm.warning_after_s:
        raise InputError("[alarm] damage_after_s is below warning_after_s; raise it")
    return config


def _explain(message: str) -> str:
    """msgspec's message in the file's own terms, with a remedy."""
    problem, _, at = message.partition(" - at `$.")
    at = at.rstrip("`")
    where = re.sub(r"^(\w+)\[(\d+)\]", lambda m: f"[[{m[1]}]] number {int(m[2]) + 1}", at)
    where = where.replace(".", ", key ")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        table = _TABLES[at.partition("[")[0]]
        keys = [field.encode_name for field in msgspec.structs.fields(table)]
        close = difflib.get_close_matches(unknown[1].lower(), keys, n=1)
        remedy = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(keys)}"
        return f"unknown key {unknown[1]!r} {f'in {where}' if at else 'at the top'}; {remedy}"
    if at in ("array", "bearing"):
        return f"{at!r} must be a list of tables; head each one [[{at}]], in double brackets"
    problem = problem.replace(" | null", "")  # TOML has no null
    return f"{where}: {problem}; correct the value (text goes in quotes, numbers do not)"


def _distinct(table: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"two [[{table}]] tables are named {name!r}; give each its own name")


def _count(numbers: tuple[float, ...], allowed: tuple[int, ...], what: str, form: str) -> None:
    if len(numbers) not in allowed:
        raise InputError(f"{what} has {len(numbers)} numbers; give {form}, with decimal points")
