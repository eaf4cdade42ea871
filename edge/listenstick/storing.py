"""Writing a file so that a crash or a power cut leaves the old one or the new one, whole."""

import os
import shutil
from pathlib import Path

from listenstick.errors import InputError


def write_whole(path: Path, content: bytes) -> None:
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}); close it in other programs, "
            "and check the folder"
        ) from error
    finally:
        if os.path.lexists(draft):
            draft.unlink()
