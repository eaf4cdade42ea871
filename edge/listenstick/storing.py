"""Small files, read and written whole."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path

import msgspec

from listenstick.errors import InputError

_MOST_LINKS = 40  # as on Linux


class _Versioned(msgspec.Struct):
    format_version: int


def format_version_of(json_text: str) -> int:
    """Read before the rest, so that a newer release's file is not taken for a damaged one."""
    return msgspec.json.decode(json_text, type=_Versioned).format_version


def read_whole(path: Path, *, most_bytes: int, kind: str, remedy: str) -> bytes:
    """A file's content. One too large to be of its `kind` is refused before it fills the memory."""
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {remedy}") from error
    if len(content) > most_bytes:
        raise InputError(f"{path} is over {most_bytes:,} bytes, so it is no {kind}; {remedy}")
    return content


def path_from(folder: Path, path: Path) -> str:
    """As a file in `folder` should name it, so that the two can be moved together."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return path.resolve().as_posix()


def write_whole(path: Path, content: bytes, *, mode: int | None = None) -> None:
    """A crash or a power cut leaves the old file or the new one, never a part.

    The file keeps its owner and group where this user may give them, and by default its mode.
    """
    try:
        target = followed(path)
        draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
        create(draft, content, like=_status(target), mode=mode)
        try:
            draft.replace(target)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}); close it in other programs, "
            "and check the folder"
        ) from error


def create(path: Path, content: bytes, *, like: os.stat_result | None, mode: int | None) -> None:
    """Write a new file. Whatever has that name already, even a link, is a FileExistsError."""
    if like and not stat.S_ISREG(like.st_mode):
        like = None
    if like and mode is None:
        mode = like.st_mode & 0o777
    first_mode = 0o666 if mode is None else mode & 0o700  # private until it has its group
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, first_mode)) as file:
        try:
            if os.name == "posix":
                _hand_over(file.fileno(), like, mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            with suppress(OSError):  # Windows removes no open file
                file.close()
            path.unlink(missing_ok=True)
            raise


def followed(path: Path) -> Path:
    """Where the path leads. Root follows only its own links, since a service could plant one."""
    if os.name != "posix" or os.geteuid() != 0:
        return Path(os.path.realpath(path))
    for _ in range(_MOST_LINKS):
        link = _status(path)
        if not (link and stat.S_ISLNK(link.st_mode)):
            return path.absolute()
        target = path.readlink()
        # The second look catches a link that was swapped while it was read.
        if link.st_uid != 0 or not os.path.samestat(link, path.lstat()):
            raise InputError(
                f"{path} is another user's link, which root does not follow; "
                "put the file itself in its place"
            )
        path = path.parent / target
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except FileNotFoundError:
        return None


def _hand_over(handle: int, like: os.stat_result | None, mode: int | None) -> None:
    if like:
        with suppress(OSError):  # only root gives a file away, and some disks have no owners
            os.fchown(handle, like.st_uid if os.geteuid() == 0 else -1, like.st_gid)
    if mode is not None:
        with suppress(PermissionError):  # a FAT disk has no modes
            os.fchmod(handle, mode)
