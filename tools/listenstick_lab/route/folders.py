"""What a plant's folder holds: FOLDER/MACHINE/machine.toml, and FOLDER/MACHINE/BEARING/*."""

import difflib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from listenstick.config import ArrayConfig, BearingConfig, Config, load_config
from listenstick.config.flags import choose_array
from listenstick.config.outputs import NotifyConfig
from listenstick.errors import InputError, ListenstickError
from listenstick.sources.files.formats import FORMAT_OF_SUFFIX, holds_recording
from listenstick.sources.files.paths import is_litter, passed_over, search
from listenstick_lab.report.history import histories_in, history_sections
from listenstick_lab.route.devices import WORD_NAME, Device, address_of, last_word
from listenstick_lab.route.marks import Kind, Mark, is_mark, mark_path, read_mark, write_mark
from listenstick_lab.route.names import folder_name, plain
from listenstick_lab.route.visits import RoutePoint

CONFIG_NAME = "machine.toml"
BASELINE_NAME = "baseline.json"
# Outside a point's folder, text is likelier to be a list or a note.
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}
_RECORDING_SUFFIXES = FORMAT_OF_SUFFIX.keys() - _TEXT_SUFFIXES


@dataclass
class Plant:
    folder: Path
    points: list[RoutePoint] = field(default_factory=list)
    histories: list[tuple[str, Path]] = field(default_factory=list)  # with each one's machine
    devices: list[Device] = field(default_factory=list)
    notify: dict[Path, NotifyConfig] = field(default_factory=dict)  # by machine, its own
    # The machines whose config names no bearing, and describes every folder.
    unnamed: set[Path] = field(default_factory=set)
    marks: dict[tuple[Path, str], list[Mark]] = field(default_factory=dict)  # by machine and point
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def machine_folder(self, path: Path) -> Path:
        return self.folder / path.relative_to(self.folder).parts[0]


def read_plant(
    folder: Path, default_config: Path | None = None, *, may_be_empty: bool = False
) -> Plant:
    if (folder / CONFIG_NAME).exists():
        raise InputError(f"{folder} is one machine's folder; give the folder above it")
    plant = Plant(folder)
    machines = _subfolders(folder)
    taken = {plain(machine.name) for machine in machines}
    for machine in machines:
        try:
            _read_machine(plant, machine, default_config, taken)
        except ListenstickError as error:
            plant.problems.append(str(error))
            plant.points.append(RoutePoint(machine.name, "", machine, problem=str(error)))
    if not (plant.points or plant.histories or plant.devices or may_be_empty):
        raise InputError(
            f"{folder} holds no machine; make a folder for each, or give --from PLANT.csv"
        )
    _name_strays(plant, folder)
    return plant


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in _listed(folder) if path.is_dir()]


def _listed(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not is_litter(path.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; check the folder") from error


def _machine_name(plant: Plant, folder: Path, named: str | None, taken: set[str]) -> str:
    """A config that was copied from another machine must not put this one's faults on that.

    `taken` holds the plain names of all the folders, and gains each other name that is given out.
    """
    if not named or plain(named) == plain(folder.name):
        return named or folder.name
    said = f"{folder / CONFIG_NAME} names the machine {named!r}"
    if plain(named) in taken:
        plant.problems.append(
            f"{said}, which is another's; it is listed as {folder.name!r}. Correct the name, and "
            "check the speeds and bearings"
        )
        return folder.name
    plant.notes.append(f"{said}, and not {folder.name!r}; if it was copied, correct it")
    taken.add(plain(named))
    return named


def _read_machine(plant: Plant, folder: Path, default_config: Path | None, taken: set[str]) -> None:
    subfolders, histories = _subfolders(folder), histories_in(folder)
    config, problem = None, ""
    try:
        if default_config and not (folder / CONFIG_NAME).exists():
            shared = load_config(default_config)
            config = replace(shared, machine=folder.name, device=None, notify=None)
            plant.unnamed.add(folder)
        else:
            config = load_config(folder / CONFIG_NAME)
    except ListenstickError as error:
        problem = str(error)
    machine = _machine_name(plant, folder, config.machine if config else None, taken)
    plant.histories += [(machine, path) for path in histories]
    monitored = _read_device(plant, folder, machine, config) or bool(histories)
    if config and config.notify:
        plant.notify[folder] = config.notify
    found = {each: held for each in subfolders if (held := _contents(plant, each, histories))}
    for each, (recordings, marks) in [*found.items()]:
        plant.marks.setdefault((folder, plain(each.name)), []).extend(marks)
        if marks and monitored and not recordings:  # they may be of a device's bearing alone
            del found[each]
    _name_strays(plant, folder)
    # Text beside the config may be a signal that was meant for a point.
    own = [Path(b.bearing_table) for b in (config or Config()).bearings if b.bearing_table]
    if texts := [p for p in _listed(folder) if p.suffix.lower() in _TEXT_SUFFIXES and p not in own]:
        plant.notes.append(f"{passed_over(folder, texts)}, outside any point's folder")
    if config is None:
        if found or not histories or (folder / CONFIG_NAME).exists():
            plant.problems.append(problem)
            for each in found or [folder]:
                name = each.name if found else ""
                plant.points.append(RoutePoint(machine, name, each, problem=problem))
        return

    # A config that names no bearing describes every point of its machine.
    unnamed = [each.name for each in config.bearings] in ([], [BearingConfig().name])
    bearings = {plain(each.name): each for each in config.bearings}
    if len(bearings) < len(config.bearings):
        raise InputError(
            f"{folder / CONFIG_NAME}: two bearings' names would go with one folder; rename one"
        )
    if unnamed and (found or not monitored):
        plant.unnamed.update(folder for each in found if plain(each.name) not in bearings)
        described = config.bearings[0] if config.bearings else BearingConfig()
        names = [each.name for each in found] or [described.name]
        bearings = {plain(name): replace(described, name=name) for name in names}
    places: dict[str, list[Path]] = {key: [] for key in bearings}
    for each, (recordings, _) in found.items():
        if plain(each.name) in places:
            places[plain(each.name)].append(each)
        elif recordings or not _listed(each):
            problem = _misspelt(each, (bearing.name for bearing in bearings.values()))
            plant.problems.append(problem)
            plant.points.append(RoutePoint(machine, each.name, each, problem=problem))
    for number, (key, bearing) in enumerate(bearings.items()):
        place = places[key][0] if places[key] else folder / folder_name(bearing.name)
        recordings = [path for each in places[key] for path in found[each][0]]
        array = choose_array(config) if recordings else ArrayConfig()
        if (place / BASELINE_NAME).exists():
            array = replace(array, baseline=place / BASELINE_NAME)
        settings = replace(config, machine=machine, bearings=(bearing,)), array
        marks = plant.marks.get((folder, key), [])
        plant.points.append(
            RoutePoint(machine, bearing.name, place, settings, (*recordings,), (*marks,), number)
        )


def _read_device(plant: Plant, folder: Path, machine: str, config: Config | None) -> bool:
    """Whether it has one. A slip in the config must not take a monitor's alarm off the list."""
    address = ""
    if config and config.device:
        try:
            address = address_of(config.device)
        except InputError as error:
            plant.problems.append(f"{folder / CONFIG_NAME}: {error}")
    elif config or not (folder / WORD_NAME).exists():
        return False
    plant.devices.append(Device(machine, folder, address))
    return True


def _contents(
    plant: Plant, folder: Path, histories: list[Path]
) -> tuple[list[Path], list[Mark]] | None:
    """A point's recordings, and its marks.

    None for a device's state folder, whose history describes the machine by itself.
    """
    found, others = search(folder)
    recordings = [path for path in found if not is_mark(path)]
    if not recordings and any(path.is_relative_to(folder) for path in histories):
        return None
    if others := [path for path in others if path not in (folder / BASELINE_NAME, *histories)]:
        plant.notes.append(passed_over(folder, others))
    marks = []
    for path in filter(is_mark, found):
        try:
            marks.append(read_mark(path))
        except InputError as error:
            plant.problems.append(str(error))
    return recordings, marks


def _misspelt(folder: Path, names: Iterable[str]) -> str:
    known = {plain(name): name for name in names}
    close = difflib.get_close_matches(plain(folder.name), known, n=1)
    remedy = f"did you mean {known[close[0]]!r}?" if close else "add it there, or rename the folder"
    return f"{folder} is no bearing of {CONFIG_NAME} ({', '.join(known.values())}); {remedy}"


def _name_strays(plant: Plant, folder: Path) -> None:
    for path in _listed(folder):
        suffix = path.suffix.lower()
        if path.is_file() and (suffix in _RECORDING_SUFFIXES or holds_recording(path)):
            plant.problems.append(f"{path} is in no point's folder, so was not read; move it")


def record_mark(plant: Plant, kind: Kind, wanted: str, on: str | None) -> Path:
    """At the point that `wanted` names, as MACHINE/BEARING."""
    known = {f"{p.machine}/{p.bearing}": p.folder for p in plant.points if p.settings}
    monitored: list[tuple[str, Path, str]] = []
    for machine, path in plant.histories:
        with suppress(ListenstickError):  # the work list names it
            sections = history_sections(path, "", clips=False)
            monitored += [
                (machine, plant.machine_folder(path), s.verdict.bearing) for s in sections
            ]
    for device in plant.devices:
        with suppress(InputError):  # likewise
            standings = word.standings() if (word := last_word(device.folder)) else []
            monitored += [(device.machine, device.folder, v.bearing) for v, _ in standings]
    for machine, folder, name in monitored:
        if plain(f"{machine}/{name}") not in map(plain, known):
            known[f"{machine}/{name}"] = folder / folder_name(name)
    chosen = [
        folder
        for name, folder in known.items()
        if plain(wanted) in (plain(name), plain("/".join(folder.parts[-2:])))
    ]
    if len(chosen) != 1:
        close = difflib.get_close_matches(wanted, known, n=1, cutoff=0)
        raise InputError(
            f"--{kind} {wanted!r} names no one point; give MACHINE/BEARING"
            + "".join(f", as {name!r}" for name in close)
        )
    return leave_mark(chosen[0], kind, on)


def leave_mark(folder: Path, kind: Kind, on: str | None) -> Path:
    """A file in the point's folder, which anyone can see, make or delete by hand."""
    path = mark_path(folder, kind, on)
    make_folder(path.parent)
    write_mark(path, kind)
    return path


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made ({error.strerror}); check its parent") from error
    except UnicodeError as error:
        raise InputError(f"{folder} cannot be named in this locale; set a UTF-8 one") from error
