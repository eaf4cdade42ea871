"""What the command was given, the sections on it, and where its report may go."""

import hashlib
import itertools
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from listenstick.config import ArrayConfig, Config
from listenstick.errors import InputError, ListenstickError
from listenstick.monitor.history import FILE_NAME
from listenstick.sources import files
from listenstick_lab.report import pages
from listenstick_lab.report.history import histories_in, history_sections
from listenstick_lab.report.recording import RecordingReporter
from listenstick_lab.report.sections import Section, unread_section
from listenstick_lab.report.series import worst_first

MOST_SUBJECTS = 200  # each adds up to a megabyte, and a browser must open the lot
MOST_RECORDINGS = 5000
_STARTER = "starter"  # names the model that comes with listenstick, unless a file has that name


@dataclass(frozen=True)
class ReportInputs:
    paths: list[Path]
    recordings: list[list[Path]]  # one list for each series, or each lone recording
    histories: list[Path]
    of_model: bool
    model: Path | None  # None for the starter, as everywhere
    notes: list[str]  # on what its folders held besides
    mark: str  # the same whenever the same files or folders are named, and tells nothing of them


def sort_inputs(arguments: Iterable[str], *, series: bool) -> ReportInputs:
    """A folder stands for the recordings and the histories in it."""
    paths: list[Path] = []
    notes: list[str] = []
    starter: Path | None = None
    digest = hashlib.sha256()
    for argument in arguments:
        if argument == _STARTER and not os.path.lexists(argument):
            paths.append(starter := Path(argument))
            digest.update(argument.encode())
            continue
        if argument == _STARTER:
            notes.append(
                f"{argument} is taken to mean ./{argument}; for the starter model, run this in "
                "another folder"
            )
        digest.update(os.fsencode(os.path.realpath(argument)))
        histories = histories_in(Path(argument))
        found = files.expand([argument], notes.append, known=histories)
        paths += histories + [path for path in found if not histories or path != Path(argument)]
    paths = list({os.path.realpath(path): path for path in paths}.values())
    models = [path for path in paths if path.suffix.lower() == ".onnx" or path == starter]
    if models and len(paths) > 1:
        raise InputError(
            f"a model ({models[0]}) and other files make different reports; give one model alone, "
            "or one for recordings by --model"
        )
    histories = [path for path in paths if _is_history(path)]
    takes = [path for path in paths if path not in histories and not models]
    recordings = [takes] * bool(takes) if series else [[path] for path in takes]
    if len(recordings) + len(histories) > MOST_SUBJECTS or len(takes) > MOST_RECORDINGS:
        raise InputError(
            f"{len(paths)} files are too many for one report; give at most {MOST_SUBJECTS}, or "
            f"{MOST_RECORDINGS} of one point with --series, or use listenstick-lab route"
        )
    model = models[0] if models and not starter else None
    return ReportInputs(
        paths, recordings, histories, bool(models), model, notes, digest.hexdigest()[:16]
    )


def _is_history(path: Path) -> bool:
    return path.suffix.lower() == ".sqlite" or pages.start_of(path).startswith(b"SQLite format 3\0")


def sections_on(
    inputs: ReportInputs,
    settings: tuple[Config, ArrayConfig] | None,
    *,
    clips: bool | None,
) -> tuple[list[Section], list[ListenstickError]]:
    """Worst first, with a machine's bearings together; and the errors of what was not read."""
    used = [settings[0].model, settings[1].baseline] if settings else []
    names = pages.short_names([*inputs.paths, *filter(None, used)])
    groups: list[list[Section]] = []
    errors: dict[Path, ListenstickError] = {}
    if settings:
        reporter = RecordingReporter(*settings, names, clips=clips is not False)
        for paths in inputs.recordings:
            groups += [[section] for section in reporter.sections(paths)]
        errors |= reporter.errors
    for path in inputs.histories:
        try:
            # A device records with nobody there to know what is said near it.
            groups.append(history_sections(path, names[path], clips=bool(clips)))
        except ListenstickError as error:
            errors[path] = error
    for path, cause in errors.items():
        groups.append([unread_section(names[path], pages.without_paths(str(cause), names))])
    groups.sort(key=lambda sections: worst_first(sections[0].verdict))
    return [section for group in groups for section in group], list(errors.values())


def target(output: Path | None, inputs: ReportInputs) -> Path:
    """The file to write. Unless it is named, it replaces only a report on the same inputs."""
    if output is None:
        first = inputs.paths[0]
        stem = first.resolve().parent.name if first.name == FILE_NAME else first.stem
        numbers = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
        names = (Path(f"{stem}-report{number}.html") for number in numbers)
        mark = inputs.mark.encode()
        output = next(p for p in names if not os.path.lexists(p) or mark in pages.start_of(p))
    pages.check_replaceable(output)
    return output
