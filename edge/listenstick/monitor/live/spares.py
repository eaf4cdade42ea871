"""Copies of the model and the baselines that last worked, for a start that finds one spoilt."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from listenstick.config import Config
from listenstick.errors import InputError
from listenstick.storing import write_whole

Stamp = tuple[int, int, int] | None


def stamp_of(path: Path | None) -> Stamp:
    """It changes whenever the file does."""
    with suppress(OSError):
        if path:
            found = path.stat()
            return found.st_ino, found.st_size, found.st_ctime_ns
    return None


def keep_spare(folder: Path, path: Path, loaded: Stamp) -> None:
    """Copy the file, if it is still the one that was loaded. The history reports a bad disk."""
    with suppress(OSError, InputError):
        spare, content = _spare(folder, path), path.read_bytes()
        if stamp_of(path) == loaded and not (spare.exists() and spare.read_bytes() == content):
            spare.parent.mkdir(exist_ok=True)
            write_whole(spare, content)


def with_spares(config: Config, folder: Path) -> Config:
    """The config, with each file that has a spare replaced by it."""

    def stand_in(path: Path | None) -> Path | None:
        return spare if path and os.access(spare := _spare(folder, path), os.R_OK) else path

    arrays = tuple(replace(array, baseline=stand_in(array.baseline)) for array in config.arrays)
    return replace(config, model=stand_in(config.model), arrays=arrays)


def _spare(folder: Path, path: Path) -> Path:
    """Named for the whole path, so that no spare covers up a slip in the config."""
    digest = hashlib.sha256(os.fsencode(path.absolute())).hexdigest()[:8]
    return folder / f"spare-{digest}" / path.name
