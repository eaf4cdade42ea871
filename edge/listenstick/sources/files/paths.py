"""From the folders and patterns on a command line to files."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

SOUND_SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".caf"),
    *(".flac", ".mp3", ".ogg", ".oga", ".opus"),
}
AAC_SUFFIXES = {".m4a", ".aac", ".mp4", ".mov", ".3gp"}
TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".asc", ".lvm"}
SUFFIXES = {*SOUND_SUFFIXES, *AAC_SUFFIXES, *TEXT_SUFFIXES, ".mat", ".npy"}
_PAPERS = {"manifest", "readme", "license", "licence"}


def expand(arguments: Iterable[str | Path]) -> list[Path]:
    """The files meant by each argument. One that matches nothing stays, to get its own error."""
    return [path for argument in arguments for path in _files(str(argument))]


def _files(argument: str) -> list[Path]:
    # Windows shells leave patterns to the program. A name such as "pump [2].wav" means itself.
    name = os.path.expanduser(argument)  # noqa: PTH111 (Path's own raises on "~typo")
    names = [name] if os.path.lexists(name) else glob.glob(name, recursive=True)  # noqa: PTH207
    found = {file for match in map(Path, names) for file in _within(match)}
    return sorted(found, key=_natural) or [Path(name)]


def _within(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and file.stem.lower() not in _PAPERS
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not file.is_dir()
    ]


def _natural(path: Path) -> tuple[list[int | str], str]:
    """Sorts take2 before take10, since file order is often time order."""
    pieces = re.split(r"(\d+)", str(path).casefold())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], str(path)
