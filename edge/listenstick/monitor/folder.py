"""The state folder: one monitor's history, and the socket on which it answers."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from listenstick.errors import InputError
from listenstick.monitor.config import Config

SYSTEM_CONFIG = Path("/etc/listenstick/config.toml")
SYSTEM_FOLDER = Path("/var/lib/listenstick")
_PATIENCE_S = 1.0  # an operator's command holds the folder for a moment too


class FolderHeldError(InputError):
    pass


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
    except OSError as error:
        raise InputError(
            f"{folder}: {error.strerror}; give a state folder that this user may use"
        ) from None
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


def is_held(folder: Path) -> bool:
    """Whether a monitor is running on this folder. It is an InputError if that may not be seen."""
    if not folder.exists():
        return False
    try:
        with held(folder, patience_s=0.1):
            return False
    except FolderHeldError:
        return True
