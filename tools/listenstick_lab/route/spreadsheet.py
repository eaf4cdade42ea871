"""A plant's folders and configs, made from its list of machines, points, speeds and bearings."""

import unicodedata
from pathlib import Path

import tomlkit

from listenstick.config import BearingConfig, load_config
from listenstick.config.flags import parse_rpm
from listenstick.config.loading import parse_config
from listenstick.errors import InputError
from listenstick.sources.table import MISSING, TableForm, as_typed, read_table
from listenstick.storing import write_whole
from listenstick_lab.route.folders import CONFIG_NAME, folder_name, make_folder, plain

_FORM = TableForm(
    kind="list of points",
    columns=("machine", "point", "rpm", "bearing"),
    required=("machine", "point"),
    least="machine, point, rpm and bearing",
    aliases=dict.fromkeys(("asset", "equipment", "machine_name"), "machine")
    | dict.fromkeys(("position", "location", "measurement_point"), "point")
    | dict.fromkeys(("speed", "speed_rpm", "shaft_speed"), "rpm")
    | dict.fromkeys(("designation", "bearing_number", "bearing_no", "bearing_no."), "bearing"),
    most_bytes=5_000_000,
)
_LONGEST_NAME = 60


def make_plant(sheet: Path, folder: Path) -> tuple[int, list[str]]:
    """Adds the points that are new, and changes none. Gives their count, and the bad rows."""
    table = read_table(sheet, _FORM)
    if absent := [column for column in _FORM.columns if column not in table.columns]:
        raise InputError(f"{sheet}: has no {absent[0]} column; add one, even if it stays empty")
    make_folder(folder)
    machines = {plain(path.name): path for path in folder.iterdir() if path.is_dir()}
    added, problems, machine = 0, [], ""
    for line, cells in table.records:
        row = dict.fromkeys(_FORM.columns, "") | dict(zip(table.columns, cells, strict=False))
        machine = row["machine"] or machine  # a merged cell is saved only in its first row
        try:
            table.check_width(cells)
            bearing = _described(_name("point", row["point"]), row["rpm"], row["bearing"])
            name = _name("machine", machine)
            place = machines.setdefault(plain(name), folder / folder_name(name))
            added += _add(place, name, bearing)
        except InputError as error:
            problems.append(f"{sheet}, line {line}: {error}")
    return added, problems


def _name(column: str, cell: str) -> str:
    name = " ".join(cell.split())
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
        raise InputError(f"the {column}'s name is not plain UTF-8 text; save the list as CSV UTF-8")
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"the {column} needs a name, of at most {_LONGEST_NAME} characters")
    return name


def _described(name: str, rpm: str, designation: str) -> BearingConfig:
    try:
        speed = None if rpm.lower() in MISSING else parse_rpm(rpm)
    except InputError as error:
        raise InputError(str(error).replace("--rpm", "the speed")) from None
    number = None if designation.lower() in MISSING else as_typed(designation)
    return BearingConfig(name=name, rpm=speed, designation=number)


def _add(folder: Path, machine: str, bearing: BearingConfig) -> bool:
    path = folder / CONFIG_NAME
    text, known = tomlkit.dumps({"machine": machine}), []
    if path.exists():
        known = [
            each for each in load_config(path).bearings if plain(each.name) == plain(bearing.name)
        ]
        text = path.read_text("utf-8-sig").rstrip() + "\n"
    if known and (known[0].rpm, str(known[0].designation)) != (
        bearing.rpm,
        str(bearing.designation),
    ):
        raise InputError(f"{path} describes {known[0].name!r} otherwise, and was left as it is")
    if not known:
        entry = {"name": bearing.name, "rpm": bearing.rpm, "designation": bearing.designation}
        text += "\n" + tomlkit.dumps({"bearing": [{k: v for k, v in entry.items() if v}]})
        parse_config(text, folder)
        make_folder(folder)
        write_whole(path, text.encode())
    if not any(plain(each.name) == plain(bearing.name) for each in folder.iterdir()):
        make_folder(folder / folder_name(bearing.name))
    return not known
