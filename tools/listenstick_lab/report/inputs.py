"""What the command was given, and where its report may go."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from listenstick.errors import InputError
from listenstick.sources import files
from listenstick_lab.report.pages import SIGNATURE

InputKind = Literal["recordings", "models", "histories"]

MOST_FILES = 200  # each adds up to a megabyte, and a browser must open the lot


def sort_inputs(arguments: Iterable[str]) -> tuple[InputKind, list[Path]]:
    """The files meant, all of one kind. A folder that holds histories stands for those."""
    paths: list[Path] = []
    for argument in arguments:
        folder = Path(argument)
        inside = sorted(folder.rglob("*.sqlite")) if os.path.isdir(folder) else []  # noqa: PTH112
        inside = [path for path in inside if "-damaged-" not in path.name]  # set aside, so past
        paths += inside or files.expand([argument])
    paths = list({os.path.realpath(path): path for path in paths}.values())
    if len(paths) > MOST_FILES:
        raise InputError(
            f"{len(paths)} files are too many for one report; give at most {MOST_FILES}, "
            "or list them all with listenstick diagnose"
        )
    kinds = {_kind(path): path for path in paths if os.path.isfile(path)}  # noqa: PTH113
    if len(kinds) > 1:
        mixed = " and ".join(f"{kind} ({path})" for kind, path in kinds.items())
        raise InputError(f"{mixed} make different reports; give one kind, and a model by --model")
    kind = next(iter(kinds), _kind(paths[0]))
    if kind == "models" and len(paths) > 1:
        raise InputError("a training report is on one model; give one file")
    return kind, paths


def _kind(path: Path) -> InputKind:
    suffix = path.suffix.lower()
    if suffix == ".sqlite" or _start(path).startswith(b"SQLite format 3\0"):
        return "histories"
    return "models" if suffix == ".onnx" else "recordings"


def target(output: Path | None, paths: list[Path]) -> Path:
    """The file to write. It replaces an earlier report, and nothing else."""
    output = output or Path(f"{paths[0].stem}-report.html")
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"-o {output} would not open in a browser; end the name with .html")
    if not output.parent.is_dir():
        raise InputError(f"-o {output}: there is no such folder; make it first")
    if output.exists() and SIGNATURE.encode() not in _start(output):
        raise InputError(f"{output} exists and is not a report; give another name with -o")
    return output


def _start(path: Path) -> bytes:
    try:
        if not path.is_file():  # a pipe would lose what is read here
            return b""
        with path.open("rb") as file:
            return file.read(512)
    except OSError:
        return b""  # whoever reads it in earnest says why it cannot be read
