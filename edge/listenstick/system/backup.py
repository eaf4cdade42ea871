"""A monitor's config, baselines, model and history as one ZIP file, and the way back.

A backup gives a monitor the facts of a machine. It never gives it a path, a device, a pin or an
address: those stay the device's own, and the files that it brings are kept in the state folder.
"""

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import msgspec
import tomlkit

from listenstick.config.loading import FORMAT as CONFIG_FORMAT
from listenstick.config.loading import parse_toml
from listenstick.diagnosis.baseline import file as baseline_file
from listenstick.errors import InputError
from listenstick.monitor.history import FILE_NAME, open_history
from listenstick.monitor.history.reading import past_of
from listenstick.monitor.history.salvage import copy_history
from listenstick.monitor.history.schema import files_of
from listenstick.monitor.service import Service
from listenstick.storing import format_version_of, write_whole
from listenstick.system import models
from listenstick.system.draft import Draft
from listenstick.system.settings import Settings

FORMAT = 1
MOST_BYTES = 250_000_000  # packed; a history at its default cap fits even if it packs badly

_ABOUT, _CONFIG = "backup.json", "config.toml"
_LEARNED = re.compile(r"learned-[0-9a-f]{8}(-averages)?\.json")
_BEFORE = "history-before-restore.sqlite"
_MOST_MEMBERS = 200
_NEWER = "the backup is from a newer listenstick; upgrade this one first"
_FILE_KEYS = ("model", "bearing_table", "baseline")
_SECRETS = {"mqtt": "password", "page": "password_hash", "notify": "urls"}
_OF_THE_MACHINE = (
    *("machine", "machine_type", "machine_group", "mounting", "model", "bearing_table"),
    *("gear", "belt", "motor", "bearing", "alarm", "history"),
)
_OF_AN_ARRAY = (
    *("baseline", "learn", "running_dbfs", "position_m", "face", "socket"),
    *("first_led_deg", "leds_clockwise", "signal_unit", "sensitivity_mv_per_g", "full_scale_v"),
)


def write_backup(config_file: Path | None, folder: Path, file: IO[bytes]) -> None:
    """Without any password or notification address. Each file that the config names is in it."""
    if config_file is None:
        raise InputError("this monitor was started with no settings file, so it has none to keep")
    config: Any = tomlkit.parse(config_file.read_text("utf-8-sig"))
    for table, key in _SECRETS.items():
        config.get(table, {}).pop(key, None)
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        TemporaryDirectory(dir=folder) as scratch,
    ):
        for number, (table, key) in enumerate(_named_files(config)):
            path = config_file.parent / Path(table[key]).expanduser()
            table[key] = f"files/{number}/{path.name}"
            archive.writestr(str(table[key]), path.read_bytes())
        archive.writestr(_ABOUT, msgspec.json.encode({"format_version": FORMAT}))
        archive.writestr(_CONFIG, tomlkit.dumps(config))
        for path in _learned_in(folder):
            archive.writestr(path.name, path.read_bytes())
        with open_history(folder) as history:
            history.copy_to(copy := Path(scratch, FILE_NAME))
        with copy.open("rb") as source, archive.open(FILE_NAME, "w", force_zip64=True) as member:
            shutil.copyfileobj(source, member)


def restore(file: IO[bytes], service: Service, settings: Settings) -> None:
    """Everything is checked before anything is replaced."""
    folder = service.folder
    with TemporaryDirectory(dir=folder) as name:
        with _readable(file) as archive:
            config = _unpacked(archive, scratch := Path(name), folder)

        def replace_files() -> None:
            _check_no_alarm(folder)
            with suppress(FileNotFoundError):
                copy_history(folder / FILE_NAME, folder / _BEFORE)
            for journal in files_of(folder / FILE_NAME)[1:]:
                journal.unlink(missing_ok=True)
            (scratch / FILE_NAME).replace(folder / FILE_NAME)
            for path in _learned_in(folder):
                path.replace(path.with_suffix(".old"))
            for path in _learned_in(scratch):
                path.replace(folder / path.name)

        _check_no_alarm(folder)
        with settings.changing("A backup was restored.", replace_files) as draft:
            _fill(draft, config, [array.name for array in service.config.arrays])


@contextmanager
def _readable(file: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except InputError:
        raise
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),  # of the archive
        *(KeyError, ValueError, TypeError, AttributeError),  # of what is in it, or is missing
    ) as error:
        raise InputError(
            "the file is damaged, or is no backup of a monitor; download the backup again"
        ) from error


def _unpacked(archive: zipfile.ZipFile, scratch: Path, folder: Path) -> dict[str, Any]:
    """Its config, naming files that are kept. The history and learned baselines go to `scratch`."""

    def read(name: str) -> bytes:
        if archive.getinfo(name).file_size > models.MOST_BYTES:
            raise InputError(f"{name!r} in the backup is too large for what it should be")
        return archive.read(name)

    members = archive.infolist()
    room = shutil.disk_usage(folder).free // 2  # the present history is kept too
    if len(members) > _MOST_MEMBERS or sum(each.file_size for each in members) > room:
        raise InputError("the backup holds more than the card has room for; delete the takes")
    if format_version_of(read(_ABOUT).decode()) > FORMAT:
        raise InputError(_NEWER)
    with archive.open(FILE_NAME) as member, (scratch / FILE_NAME).open("wb") as copy:
        shutil.copyfileobj(member, copy)
        copy.flush()
        os.fsync(copy.fileno())
    try:
        with open_history(scratch) as history:
            past_of(history)
        for name in filter(_LEARNED.fullmatch, archive.namelist()):
            write_whole(scratch / name, read(name))
            baseline_file.load(scratch / name)
    except InputError as error:
        raise InputError(
            "the backup's history or a baseline is damaged, or from a newer listenstick"
        ) from error
    config = parse_toml(read(_CONFIG).decode("utf-8-sig"))
    if config.get("format", 1) > CONFIG_FORMAT:
        raise InputError(_NEWER)
    for table, key in _named_files(config):
        content = read(table[key])
        if key == "model":
            models.check_model(content, folder)
        table[key] = str(models.kept_file(folder, Path(table[key]).name, content))
    return config


def _fill(draft: Draft, config: dict[str, Any], own_arrays: list[str]) -> None:
    arrays = {table.get("name", "array"): table for table in config.get("array") or [{}]}
    if set(arrays) != set(own_arrays):
        raise InputError(f"the backup is of other sensors: {', '.join(map(repr, arrays))}")
    draft.set(**{key: config.get(key) for key in _OF_THE_MACHINE})
    for name, table in arrays.items():
        draft.set_in("array", name, **{key: table.get(key) for key in _OF_AN_ARRAY})


def _named_files(config: Any) -> list[tuple[Any, str]]:
    tables = [config, *config.get("array", ()), *config.get("bearing", ())]
    return [(table, key) for table in tables for key in _FILE_KEYS if key in table]


def _learned_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if _LEARNED.fullmatch(path.name)]


def _check_no_alarm(folder: Path) -> None:
    with open_history(folder) as history:
        if any(saved.alarm for saved in history.saved_states().values()):
            raise InputError("an alarm stands, which the backup would wipe out; deal with it first")
