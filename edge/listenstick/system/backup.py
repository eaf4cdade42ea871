"""A monitor's config, baselines, model and history as one ZIP file, and the way back.

A backup gives a monitor the facts of a machine. It never gives it a path, a device, a pin or an
address: those stay the device's own, and the files that it brings are kept in the state folder.
"""

import os
import shutil
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, mkdtemp
from typing import IO, Any

import msgspec
import tomlkit

from listenstick.config.loading import FORMAT as CONFIG_FORMAT
from listenstick.config.loading import parse_toml
from listenstick.diagnosis.baseline import file as baseline_file
from listenstick.errors import InputError
from listenstick.monitor.clock import iso
from listenstick.monitor.history import FILE_NAME, open_history
from listenstick.monitor.history.reading import past_of
from listenstick.monitor.history.salvage import link_or_copy
from listenstick.monitor.history.writing import empty_outboxes
from listenstick.monitor.learning import LEARNED_FILE
from listenstick.monitor.reload import last_good_copy
from listenstick.monitor.service import Service
from listenstick.storing import format_version_of, read_whole, write_whole
from listenstick.system import models
from listenstick.system.draft import Draft
from listenstick.system.settings import Settings

FORMAT = 1
MOST_BYTES = 250_000_000  # packed; a history at its default cap fits even if it packs badly

_ABOUT, _CONFIG = "backup.json", "config.toml"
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
    config = parse_toml(config_file.read_text("utf-8-sig"))  # a comment may hold an old password
    for table, key in _SECRETS.items():
        config.get(table, {}).pop(key, None)
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        TemporaryDirectory(dir=folder) as scratch,
    ):
        for number, (table, key) in enumerate(_named_files(config)):
            path = config_file.parent / Path(table[key]).expanduser()
            table[key] = f"files/{number}/{path.name}"
            path = path if path.exists() else last_good_copy(folder, path)
            remedy = "put the file back, or upload a model"
            content = read_whole(
                path, most_bytes=models.MOST_BYTES, kind="such file", remedy=remedy
            )
            archive.writestr(table[key], content)
        archive.writestr(_ABOUT, msgspec.json.encode({"format_version": FORMAT}))
        archive.writestr(_CONFIG, tomlkit.dumps(config))
        for path in _learned_in(folder):
            archive.writestr(path.name, path.read_bytes())
        with open_history(folder) as history:
            history.copy_to(copy := Path(scratch, FILE_NAME))
        with copy.open("rb") as source, archive.open(FILE_NAME, "w", force_zip64=True) as member:
            shutil.copyfileobj(source, member)


def restore(
    file: IO[bytes], service: Service, settings: Settings, ask: Callable[[str], None]
) -> None:
    """Everything is checked before anything is replaced. `ask` raises unless the answer is yes."""
    folder = service.folder
    _check_no_alarm(folder)
    with TemporaryDirectory(dir=folder) as name:
        with _readable(file) as archive:
            config = _unpacked(archive, scratch := Path(name), folder)
        with settings.changing("A backup was restored.", _swapped(scratch, folder)) as draft:
            _fill(draft, config, [array.name for array in service.config.arrays])
            settings.check(draft)
            ask(_question(scratch))


def _question(scratch: Path) -> str:
    with open_history(scratch) as history:
        machine, last, states = history.machine, history.last_time(), history.saved_states()
    text = (
        "Replace this monitor's settings, baselines and history with those of "
        f"{machine or 'an unnamed machine'!r}, from {iso(last)[:10]}?"
    )
    for name, saved in states.items():
        text += f" The alarm that {name!r} then had comes back." * bool(saved.alarm)
        text += f" {name!r} is shelved again." * ((saved.shelved_until or 0) > time.time())
    return text


@contextmanager
def _swapped(scratch: Path, folder: Path) -> Iterator[None]:
    """What is replaced is kept in a new folder. At no moment is there no history."""
    _check_no_alarm(folder)  # again, now that none can be raised
    aside = Path(mkdtemp(prefix=time.strftime("before-restore-%Y%m%d-%H%M%S-"), dir=folder))
    shutil.copymode(folder, aside)
    link_or_copy(folder / FILE_NAME, aside / FILE_NAME)
    for path in _learned_in(folder):
        link_or_copy(path, aside / path.name)
    try:
        _move_in(scratch, folder)
        yield
    except BaseException:
        _move_in(aside, folder)
        shutil.rmtree(aside, ignore_errors=True)
        raise


def _move_in(source: Path, folder: Path) -> None:
    (source / FILE_NAME).replace(folder / FILE_NAME)
    for path in _learned_in(folder):
        path.unlink()
    for path in _learned_in(source):
        path.replace(folder / path.name)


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
    # A browser may unpack a download, and packing it again puts it in a folder.
    paths = [PurePosixPath(each.filename) for each in archive.infolist()]
    root = min(path.parent for path in paths if path.name == _ABOUT)

    def read(name: str) -> bytes:
        if archive.getinfo(str(root / name)).file_size > models.MOST_BYTES:
            raise InputError(f"{name!r} in the backup is too large for what it should be")
        return archive.read(str(root / name))

    members = archive.infolist()
    room = shutil.disk_usage(folder).free // 2  # the present history is kept too
    if len(members) > _MOST_MEMBERS or sum(each.file_size for each in members) > room:
        raise InputError("the backup holds more than the card has room for; delete the takes")
    if format_version_of(read(_ABOUT).decode()) > FORMAT:
        raise InputError(_NEWER)
    with archive.open(str(root / FILE_NAME)) as member, (scratch / FILE_NAME).open("wb") as copy:
        shutil.copyfileobj(member, copy)
        copy.flush()
        os.fsync(copy.fileno())
    try:
        with open_history(scratch) as history:
            past_of(history)
        empty_outboxes(scratch / FILE_NAME)
        for name in filter(LEARNED_FILE.fullmatch, (path.name for path in paths)):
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
    return [path for path in folder.iterdir() if LEARNED_FILE.fullmatch(path.name)]


def _check_no_alarm(folder: Path) -> None:
    with open_history(folder) as history:
        if any(saved.alarm for saved in history.saved_states().values()):
            raise InputError("an alarm stands, which the backup would wipe out; deal with it first")
        if history.alarms_lost():
            raise InputError(
                "alarms may have been lost, which the backup would hide; see the status"
            )
