"""From the folders and patterns on a command line to files."""

import glob
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from listenstick.sources.files.formats import FORMAT_OF_SUFFIX

_PAPERS = {"manifest", "readme", "license", "licence", "notes"}
_MOST_NAMED = 20


def expand(
    arguments: Iterable[str | Path], note: Callable[[str], object] | None = None
) -> list[Path]:
    """The files meant by each argument. One that matches nothing stays, to get its own error.

    `note` is given one line for each folder in which files were passed over.
    """
    return [path for argument in arguments for path in _files(str(argument), note)]


def _files(argument: str, note: Callable[[str], object] | None) -> list[Path]:
    # Windows shells leave patterns to the program. A name such as "pump [2].wav" means itself.
    name = os.path.expanduser(argument)  # noqa: PTH111 (Path's own raises on "~typo")
    names = [name] if os.path.lexists(name) else glob.glob(name, recursive=True)  # noqa: PTH207
    found = set()
    for match in map(Path, names):
        is_folder = os.path.isdir(match)  # noqa: PTH112 (Path's own raises on a name too long)
        recordings, others = _search(match) if is_folder else ([match], [])
        found.update(recordings)
        if others and note:
            note(_passed_over(match, others))
    return sorted(found, key=_natural) or [Path(name)]


def _search(folder: Path) -> tuple[list[Path], list[Path]]:
    """The recordings in a folder and its subfolders, and all else that is not hidden."""
    recordings: list[Path] = []
    others: list[Path] = []
    # A subfolder that cannot be listed stays among the recordings, to get its own error.
    for parent, subfolders, names in os.walk(
        folder, onerror=lambda error: recordings.append(Path(error.filename))
    ):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        # A link to a folder is not followed, since it may lead in a circle.
        others += [path for name in subfolders if (path := Path(parent, name)).is_symlink()]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            (recordings if _is_recording(path) else others).append(path)
    return recordings, others


def _is_recording(path: Path) -> bool:
    # Loggers often name a file by its time or number alone: 2026.01.05.10.00.00, or run.001.
    no_suffix = not any(map(str.isalpha, path.suffix))
    known = no_suffix or path.suffix.lower() in FORMAT_OF_SUFFIX
    return known and path.stem.lower() not in _PAPERS


def _passed_over(folder: Path, others: list[Path]) -> str:
    names = [path.relative_to(folder).as_posix() for path in sorted(others, key=_natural)]
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return f"{folder}: passed over {', '.join(names[:_MOST_NAMED])}{more}; name one to have it read"


def _natural(path: Path) -> tuple[list[int | str], str]:
    """Sorts take2 before take10, since file order is often time order."""
    pieces = re.split(r"(\d+)", str(path).casefold())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], str(path)
