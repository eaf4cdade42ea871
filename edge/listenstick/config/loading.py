"""Reading and checking the config file."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from listenstick.config.directions import check_directions
from listenstick.config.schema import ArrayConfig, BearingConfig, Config
from listenstick.errors import InputError
from listenstick.sources.bearing_table import BearingTable

FORMAT = 1
MAX_BYTES = 1_000_000
# tomllib's memory grows with the count of tables and the square of a dotted key's length. A config
# of a hundred bearings stays far under both limits.
_MOST_MARKS, _MOST_DOTS_IN_A_LINE = 20_000, 100
_RPM_FORMS = "write rpm = 1480, or a range as rpm = [600, 1800]"
_TOO_DEEP = "is nested too deeply, or too long, to be a config; check its brackets and dotted keys"
# An address may hold a password, so an error that would quote one gives this instead.
_STRAY_ADDRESS = 'an address is out of place; list it under [notify], as urls = ["..."]'
_FORMS = {
    "teeth": "write whole numbers: teeth = [23, 71] for a [[gear]], teeth = 23 for a [[bearing]]",
    "pulleys_mm": "write both diameters, as pulleys_mm = [125, 250]",
    "supply_hz": "write the mains' frequency, 50 or 60, also where an inverter feeds the motor",
    "machine_group": 'write "medium" (group 2, up to 300 kW) or "large" (group 1)',
    "mounting": 'write "rigid" or "flexible"',
    "urls": 'write a list of addresses, each in quotes, as urls = ["...", "..."]',
    "password_hash": "set the password with `sudo listenstick setup --page`",
}


def load_config(path: Path) -> Config:
    """Read and check a whole file. Paths in it count from the file's own folder."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)  # a device or a pipe states no size
        if len(content) > MAX_BYTES:
            raise InputError("is over 1 MB, too large for a config; give the TOML file")
        return parse_config(content.decode("utf-8-sig"), path.parent)
    except OSError as error:
        problem = f"cannot be read ({error.strerror}); check the config's path"
    except UnicodeDecodeError:
        problem = "is not UTF-8 text; give the config file, saved as UTF-8"
    except InputError as error:
        problem = str(error)
    raise InputError(f"{path}: {problem}")


def parse_config(text: str, folder: Path) -> Config:
    """A checked config whose paths count from `folder`, or an InputError."""
    try:
        return _checked(parse_toml(text), folder)
    except tomllib.TOMLDecodeError as error:
        problem = f"is not valid TOML: {error}; put text in quotes, and use decimal points"
        if re.search(r"^\s*rpm\s*=\s*\d+\s*-", text, re.MULTILINE):
            problem = f"is not valid TOML: {error}; {_RPM_FORMS}"
        if "://" in problem:
            problem = f"is not valid TOML (at {str(error).rpartition('(at ')[2]}: {_STRAY_ADDRESS}"
    except msgspec.ValidationError as error:
        problem = _STRAY_ADDRESS if "://" in str(error) else _explain(str(error))
    raise InputError(problem)


def parse_toml(text: str) -> dict[str, Any]:
    """As `tomllib.loads`, which has no limits of its own on nesting or on a number's size."""
    bare = re.sub(r"\.{2,}|={2,}", "", text)  # rules drawn in comments
    dots = max(line.count(".") for line in bare.split("\n"))
    if dots > _MOST_DOTS_IN_A_LINE or sum(map(bare.count, ".=[{")) > _MOST_MARKS:
        raise InputError(_TOO_DEEP)
    try:
        values = tomllib.loads(text)
        fits = _fits_64_bits(values)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:  # Python refuses to read thousands of digits
        fits = False
    if not fits:
        raise InputError("has a whole number of over 18 digits; correct it, or put it in quotes")
    return values


def _fits_64_bits(value: object) -> bool:
    if isinstance(value, dict | list):
        return all(map(_fits_64_bits, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, int) or value.bit_length() < 64


def _checked(raw: dict[str, Any], folder: Path) -> Config:
    # Before the keys, since a newer file has keys that would look mistyped.
    if isinstance(raw.get("format"), int) and raw["format"] > FORMAT:
        raise InputError(
            f"has format {raw['format']}, and this release reads {FORMAT}; upgrade listenstick"
        )

    def beside_config(kind: type, value: str) -> Path | BearingTable:
        if not isinstance(value, str):
            raise TypeError("Expected a path in quotes")
        if not value or "\0" in value:
            raise ValueError("Expected a path, with nothing odd in it")
        try:
            path = folder / Path(value).expanduser()
        except RuntimeError:
            raise ValueError("~ names no user's home here") from None
        return BearingTable(path) if kind is BearingTable else path

    config = msgspec.convert(raw, Config, dec_hook=beside_config)
    config.completed(BearingConfig()).resolve()  # so that a gear's slip is blamed on no bearing
    config = replace(config, bearings=tuple(map(config.completed, config.bearings)))
    _distinct("array", [array.name for array in config.arrays])
    _distinct("bearing", [bearing.name for bearing in config.bearings])
    _check_sources(config.arrays)
    for bearing in config.bearings:
        try:
            bearing.resolve()
        except InputError as error:
            raise InputError(f"[[bearing]] {bearing.name!r}: {error}") from None
    check_directions(config)
    if config.alarm.damage_after_s < config.alarm.warning_after_s:
        raise InputError("[alarm] damage_after_s is below warning_after_s; raise it")
    for table in (config.gpio, config.mqtt, config.modbus, config.page, config.notify):
        if table:
            table.check()
    return config


def _explain(message: str) -> str:
    """msgspec's message in the file's own terms, with a remedy."""
    problem, _, at = message.partition(" - at `$.")
    at = at.rstrip("`")
    where = re.sub(r"^(\w+)\[(\d+)\]", lambda m: f"[[{m[1]}]] number {int(m[2]) + 1}", at)
    where = where.removesuffix("[...]").replace(".", ", key ")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        keys = list(_fields(at))
        close = difflib.get_close_matches(unknown[1].lower(), keys, n=1)
        remedy = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(keys)}"
        return f"unknown key {unknown[1]!r} {f'in {where}' if at else 'at the top'}; {remedy}"
    if at in ("array", "bearing", "gear", "belt"):
        return f"{at!r} must be a list of tables; head each one [[{at}]], in double brackets"
    if "matching regex" in problem and at.endswith(".port"):
        return f'{where}: give a USB port such as "1-1.2"; `listenstick doctor` lists them'
    if at.startswith("gpio.") and re.match("Expected `int` [<>]", problem):
        return f"{where}: give the pin's GPIO (BCM) number, 2 to 27, not its place on the header"
    problem = problem.replace(" | null", "")  # TOML has no null
    if forms := _FORMS.get(at.rpartition(".")[2].partition("[")[0]):
        return f"{where}: {problem}; {forms}"
    if at.endswith(".rpm"):
        return f"{where}: {problem}; {_RPM_FORMS}"
    return f"{where}: {problem}; correct the value (text goes in quotes, numbers do not)"


def _fields(at: str) -> dict[str, Any]:
    """The keys, with their types, of the table at a place such as `bearing[1]`."""
    kinds: list[Any] = [Config]
    for step in [*re.findall(r"(\w+)(?:\[\d+\])?", at), None]:
        while not (isinstance(kinds[0], type) and issubclass(kinds[0], msgspec.Struct)):
            kinds = [*get_args(kinds[0]), *kinds[1:]]  # look inside lists and unions
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(kinds[0])}
        kinds = [fields.get(step or "")]
    return fields


def _check_sources(arrays: tuple[ArrayConfig, ...]) -> None:
    users: dict[tuple[str | None, str | None], str] = {}
    for array in arrays:
        try:
            array.check_calibration()
        except InputError as error:
            raise InputError(f"[[array]] {array.name!r}: {error}") from None
        if array.device and (array.port or array.type):
            raise InputError(
                f"[[array]] {array.name!r} has a device, which is a plain microphone, "
                "and a port or type, which is a ReSpeaker; keep one"
            )
        source = array.port or array.device
        if source and users.setdefault((array.port, array.device), array.name) != array.name:
            raise InputError(
                f"[[array]] {users[array.port, array.device]!r} and {array.name!r} "
                f"both use {source!r}; give each its own port or device"
            )


def _distinct(table: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"two [[{table}]] tables are named {name!r}; give each its own name")
