"""The state folder: one monitor's history, and the socket on which it answers."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from listenstick.config import Config, load_config
from listenstick.config.flags import Flags
from listenstick.errors import InputError

if TYPE_CHECKING:
    from listenstick.monitor.history.recorder import Recorder

SYSTEM_CONFIG = Path("/etc/listenstick/config.toml")
SYSTEM_FOLDER = Path("/var/lib/listenstick")
_PATIENCE_S = 1.0  # an operator's command holds the folder for a moment too


class FolderHeldError(InputError):
    pass


def with_system_config(flags: Flags) -> Flags:
    """With the config that was given, or else the one that `setup` installed, if any."""
    try:
        path = flags.get("config") or (SYSTEM_CONFIG if SYSTEM_CONFIG.exists() else None)
    except PermissionError:
        raise InputError(
            f"this user may not read {SYSTEM_CONFIG}; join the group listenstick and log in again, "
            "or use sudo"
        ) from None
    return {**flags, "config": path}


def folder_of(config_file: Path | None) -> Path:
    """The state folder of the monitor that runs on this config, or on the installed one."""
    given = with_system_config({"config": config_file})["config"]
    return state_folder(load_config(Path(given)) if given else Config())


def state_folder(config: Config) -> Path:
    if config.state_dir:
        return config.state_dir
    if SYSTEM_FOLDER.is_dir():
        return SYSTEM_FOLDER
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "listenstick"


@contextmanager
def held(folder: Path, *, patience_s: float = _PATIENCE_S) -> Iterator[None]:
    """Keep other monitors out. The lock needs no write, and ends with its process."""
    try:
        import fcntl
    except ImportError:
        raise InputError("a state folder needs Linux or macOS; leave out --state-dir") from None
    try:
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except PermissionError:
        raise InputError(
            f"{folder} may not be read; use sudo, or join the monitor's group"
        ) from None
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; give a monitor's state folder") from None
    try:
        deadline = time.monotonic() + patience_s
        while True:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise FolderHeldError(
                        f"another monitor is using {folder}; stop it (the service: "
                        "sudo systemctl stop listenstick), or give another --state-dir"
                    ) from None
                time.sleep(0.05)
        yield
    finally:
        os.close(handle)


@contextmanager
def recording_in(folder: Path, max_mb: float, *, patient: bool = False) -> Iterator["Recorder"]:
    """Make and hold the folder, and keep its history. A failing disk is no reason to refuse.

    Where nobody waits for an alarm to show, be `patient`: every write is then waited for.
    """
    from listenstick.monitor.history.recorder import PATIENCE_S, Recorder

    with ExitStack() as opened:
        if _made(folder):
            opened.enter_context(held(folder))
        patience_s = None if patient else PATIENCE_S
        yield opened.enter_context(Recorder(folder, max_mb=max_mb, patience_s=patience_s))


def _made(folder: Path) -> bool:
    try:
        if not folder.is_dir():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(PermissionError):  # a FAT stick has no modes
                folder.chmod(0o770 | stat.S_ISGID)  # what an operator writes stays the group's
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO):
            return False
        raise InputError(
            f"the state folder {folder} cannot be made ({error.strerror}); "
            "give another as --state-dir, or as the config's state_dir"
        ) from None
    return True


def is_held(folder: Path) -> bool:
    """Whether a monitor is running on this folder. It is an InputError if that may not be seen."""
    with suppress(PermissionError):
        if not folder.exists():
            return False
    try:
        with held(folder, patience_s=0.1):
            return False
    except FolderHeldError:
        return True
