"""Checking a manifest and its audio whole, before any work."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.machine.bearing import HEALTHY
from listenstick.sources.manifest import ManifestError, Row, normalise_label, sift_manifest
from listenstick_lab.evaluate import row_windows
from listenstick_lab.fingerprints import Marks, marks
from listenstick_lab.parallel import each
from listenstick_lab.plan import Plan

Problems = list[tuple[int, str]]
Objection = Callable[[Row], str | None]

_WINDOW_S, _MOST_WINDOWS = 20.0, 30
_SAME_AUDIO = 0.25  # of the shorter recording's marks


@dataclass(frozen=True)
class Recording:
    """A row of a manifest, and what a first reading showed."""

    row: Row
    seconds: float  # of its longest stretch without a gap, up to one window of the survey
    rate_hz: float
    level_db: float
    marks: Marks


def read_rows(manifest: Path, plan: Plan) -> tuple[list[Row], Problems]:
    """The manifest's good rows, with the plan's names for a sound bearing made `healthy`."""
    rows, problems = sift_manifest(manifest)
    healthy = set(map(normalise_label, plan.healthy))
    return [replace(r, label=HEALTHY) if r.label in healthy else r for r in rows], problems


def survey(
    manifest: Path,
    rows: list[Row],
    problems: Problems,
    *,
    objection: Objection | None = None,
    to_split: bool = True,
    jobs: int | None,
) -> list[Recording]:
    """Every row's recording, or one error that lists `problems` and all that the audio adds."""
    found = each(partial(_read, objection), rows, doing="Checking recordings", jobs=jobs)
    recordings = [one for one in found if isinstance(one, Recording)]
    unusable = [
        (row.line, one) for row, one in zip(rows, found, strict=True) if isinstance(one, str)
    ]
    if everything := problems + unusable + _repeats(recordings, to_split):
        raise ManifestError(manifest, sorted(everything))
    return recordings


def _read(objection: Objection | None, row: Row) -> Recording | str:
    own: list[Marks] = []
    levels: list[float] = []
    seconds = 0.0
    try:
        for window in islice(row_windows(row, _WINDOW_S), _MOST_WINDOWS):
            samples: Floats = np.nan_to_num(window.samples, posinf=0, neginf=0)
            own += [marks(x) for x in samples]
            levels.append(float(samples.var(axis=1, dtype=np.float64).mean()))
            seconds = max(seconds, samples.shape[-1] / window.rate_hz)
        if not own:
            return "holds no samples; delete the row"
        if objection and (cause := objection(row)):
            return cause
    except InputError as error:
        return _in_columns(str(error))
    level_db = float(10 * np.log10(np.median(levels) + 1e-30))
    return Recording(row, seconds, window.rate_hz, level_db, np.unique(np.concatenate(own)))


def _in_columns(message: str) -> str:
    """A reader's remedy names a flag, for which a manifest has a column."""
    message = message.replace("--array respeaker", "respeaker in the array column")
    message = re.sub(r"(?<= )--rate (?=\d)", "the rate ", message)
    return re.sub(r"(?<= )--(rate|channel|array)( HZ)?\b", r"the \1 column", message)


def _repeats(recordings: list[Recording], to_split: bool) -> Problems:
    """Rows whose audio, or part of it, an earlier row holds too."""
    problems = []
    first: dict[int, int] = {}
    for index, this in enumerate(recordings):
        owners = Counter(first.setdefault(mark, index) for mark in this.marks.tolist())
        del owners[index]
        for owner, shared in owners.most_common(1):
            other = recordings[owner]
            same = shared >= _SAME_AUDIO * min(this.marks.size, other.marks.size)
            if same and (to_split or other.row.label != this.row.label):
                clash = f" as {other.row.label!r}, not {this.row.label!r}"
                if other.row.label == this.row.label:
                    clash = ", which could fall on both sides of a split"
                cause = f"line {other.row.line} holds the same audio{clash}; delete one of them"
                problems.append((this.row.line, cause))
    return problems
