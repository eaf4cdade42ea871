"""A plant's folders and configs, made from its list of machines, points, speeds and bearings."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import tomlkit

from listenstick.config import BearingConfig, load_config
from listenstick.config.flags import parse_rpm
from listenstick.config.loading import parse_config
from listenstick.errors import InputError
from listenstick.machine.types import machine_type_named
from listenstick.sources.bearing_table import BearingTable
from listenstick.sources.files.cells import SHEET_ERROR
from listenstick.sources.files.paths import is_litter
from listenstick.sources.table import MISSING, TableForm, as_typed, read_table
from listenstick.storing import path_from, write_whole
from listenstick_lab.route.folders import CONFIG_NAME, make_folder
from listenstick_lab.route.names import folder_name, plain

_FORM = TableForm(
    kind="list of points",
    columns=("machine", "point", "rpm", "bearing", "machine_type"),
    required=("machine", "point"),
    least="machine, point, rpm and bearing",
    aliases=dict.fromkeys(("asset", "equipment", "machine_name"), "machine")
    | dict.fromkeys(("position", "location", "measurement_point"), "point")
    | dict.fromkeys(("speed", "speed_rpm", "shaft_speed", "running_speed"), "rpm")
    | dict.fromkeys(("designation", "bearing_number", "bearing_no", "bearing_no."), "bearing"),
    most_bytes=5_000_000,
)
_NEEDED = _FORM.columns[:-1]
_LONGEST_NAME = 60
_HERTZ_LIKE_RPM = 61  # few shafts are so slow, and most motors' speeds in hertz are under it


@dataclass
class ListReading:
    added: int = 0
    problems: list[str] = field(default_factory=list)  # a line for each row that was rejected
    notes: list[str] = field(default_factory=list)


def make_plant(sheet: Path, folder: Path, bearings: BearingTable | None = None) -> ListReading:
    """Adds the points that are new, and changes none. `bearings` serves machines with no table."""
    table = read_table(sheet, _FORM)
    if absent := [column for column in _NEEDED if column not in table.columns]:
        raise InputError(f"{sheet}: has no {absent[0]} column; add one, even if it stays empty")
    make_folder(folder)
    machines = _machines_in(folder)
    reading, above = ListReading(), dict.fromkeys(_FORM.columns, "")
    types: dict[str, str | None] = {}  # by what was typed
    for line, cells in table.records:
        row = dict.fromkeys(_FORM.columns, "") | dict(zip(table.columns, cells, strict=False))
        # CSV holds a merged cell only in its first row.
        row["machine"] = row["machine"] or above["machine"]
        same = plain(row["machine"]) == plain(above["machine"])
        row["machine_type"] = row["machine_type"] or above["machine_type"] * same
        if (typed := row["machine_type"]) not in types:
            try:
                types[typed] = None if typed.lower() in MISSING else machine_type_named(typed).value
            except InputError as error:  # an asset list has its own words, such as "Fan"
                types[typed] = None
                reading.notes.append(
                    f"{sheet}, line {line}: {error}. It was taken as rotating; if it is not, "
                    f"write its machine_type in its {CONFIG_NAME}"
                )
        carried = same and not row["rpm"]
        above = row = row | {"rpm": above["rpm"]} if carried else row
        try:
            table.check_width(cells)
            name, point = (checked_name(column, row[column]) for column in ("machine", "point"))
            kind = types[row["machine_type"]]
            bearing = described(point, row["rpm"], table.units["rpm"], row["bearing"], kind)
            place = machines.setdefault(plain(name), folder / folder_name(name))
            if not add_point(place, name, bearing, bearings, own_speed=not carried):
                continue
        except InputError as error:
            reading.problems.append(f"{sheet}, line {line}: {error}")
            continue
        reading.added += 1
        notes = [table.spelling_doubt(f"{row['machine']}, {row['point']}")]
        if row["rpm"][-1:].isdigit() and np.max(bearing.rpm or np.inf) < _HERTZ_LIKE_RPM:
            notes += [
                f"{row['rpm']} was read as rpm; if it is in hertz, correct {place / CONFIG_NAME}"
            ]
        if carried and bearing.rpm:
            notes += [f"{point!r} was given the speed above it, {row['rpm']}; write - for none"]
        reading.notes += [f"{sheet}, line {line}: {note}" for note in notes if note]
    return reading


def folder_of(machine: str, plant: Path) -> Path:
    """The one that it has, or would get."""
    return _machines_in(plant).get(plain(machine), plant / folder_name(machine))


def _machines_in(plant: Path) -> dict[str, Path]:
    folders = (path for path in plant.iterdir() if path.is_dir() and not is_litter(path.name))
    return {plain(path.name): path for path in folders}


def checked_name(column: str, cell: str) -> str:
    # A byte of another code page may be no letter of the Western one, and is then spelt out.
    name = " ".join(cell.encode(errors="surrogateescape").decode(errors="backslashreplace").split())
    if SHEET_ERROR.fullmatch(name):
        raise InputError(f"the {column}'s name is the spreadsheet's error {name}; mend that cell")
    if any(unicodedata.category(char) == "Cc" for char in name):
        raise InputError(f"the {column}'s name has a control character; type it again")
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"the {column} needs a name, of at most {_LONGEST_NAME} characters")
    return name


def described(
    name: str, rpm: str, rpm_unit: str, designation: str, machine_type: str | None
) -> BearingConfig:
    try:
        speed = None if rpm.lower() in MISSING else parse_rpm(rpm, rpm_unit)
    except InputError as error:
        raise InputError(str(error).replace("--rpm", "the speed")) from None
    number = None if designation.lower() in MISSING else as_typed(designation)
    return BearingConfig(name=name, rpm=speed, designation=number, machine_type=machine_type)


def add_point(
    folder: Path,
    machine: str,
    bearing: BearingConfig,
    bearings: BearingTable | None,
    *,
    own_speed: bool = True,
) -> bool:
    """Whether it is new. One that is there already must be described alike."""
    path = folder / CONFIG_NAME
    text, known = tomlkit.dumps({"machine": machine}), []
    if path.exists():
        config = load_config(path)
        known = [each for each in config.bearings if plain(each.name) == plain(bearing.name)]
        text = path.read_text("utf-8-sig").rstrip() + "\n"
        bearings = None if config.bearing_table else bearings
    if known and (
        (own_speed and known[0].rpm != bearing.rpm)
        or str(known[0].designation) != str(bearing.designation)
        or bearing.machine_type not in (None, known[0].resolve().machine_type)
    ):
        raise InputError(f"{path} describes {known[0].name!r} otherwise, and was left as it is")
    if not known:
        entry = {"name": bearing.name, "rpm": bearing.rpm, "designation": bearing.designation}
        entry["machine_type"] = bearing.machine_type
        if bearings and bearing.designation:
            entry["bearing_table"] = path_from(folder, Path(bearings))
        text += "\n" + tomlkit.dumps({"bearing": [{k: v for k, v in entry.items() if v}]})
        make_folder(folder)  # a path in the config may lead through it
        try:
            parse_config(text, folder)
        except InputError:
            with suppress(OSError):  # unless it holds something
                folder.rmdir()
            raise
        write_whole(path, text.encode())
    if not any(plain(each.name) == plain(bearing.name) for each in folder.iterdir()):
        make_folder(folder / folder_name(bearing.name))
    return not known


def set_device(folder: Path, machine: str, address: str) -> None:
    """The rest of the machine's config stays as it was written."""
    document = tomlkit.parse(tomlkit.dumps({"machine": machine}))
    if (path := folder / CONFIG_NAME).exists():
        load_config(path)
        document = tomlkit.parse(path.read_text("utf-8-sig"))
    document["device"] = address
    make_folder(folder)
    write_whole(path, tomlkit.dumps(document).encode())
