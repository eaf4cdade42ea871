"""A manifest's recordings: reading them, checking them before any work, and knowing them again."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from listenstick.arrays import Floats
from listenstick.config import BearingConfig
from listenstick.errors import InputError
from listenstick.machine.bearing import HEALTHY, Bearing
from listenstick.sources.bearing_table import BearingTable
from listenstick.sources.blocks import Block, windows
from listenstick.sources.files import open_recording
from listenstick.sources.manifest import ManifestError, Row, normalise_label, sift_manifest
from listenstick_lab.parallel import each
from listenstick_lab.plan import Plan

Marks: TypeAlias = NDArray[np.uint64]

_SPAN = 1024  # samples under one mark
_RARITY = 2048  # about one place in this many is marked
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_IN_A_MODEL = 4000  # marks in all, but at least one for each recording


def marks(x: Floats) -> Marks:
    """Hashes of the pattern of rises and falls, lowest first.

    The pattern itself decides which places are marked, so an excerpt has the marks of the whole.
    """
    rises = np.diff(x) > 0
    if rises.size < _SPAN:
        return np.zeros(0, np.uint64)
    hashes, width = rises.astype(np.uint64), 1
    while width < _SPAN:
        hashes = (hashes[:-width] * _MIXER + hashes[width:] + np.uint64(width)) * _MIXER
        hashes ^= hashes >> np.uint64(29)
        width *= 2
    (at,) = np.nonzero(hashes < np.uint64(2**64 // _RARITY))
    # Silence, hum and a ramp look alike in every recording.
    turns = np.cumsum(np.diff(rises, prepend=rises[0]))
    lively = at[turns[at + _SPAN - 1] - turns[at] > _SPAN // 32]
    found, counts = np.unique(hashes[lively], return_counts=True)
    single: Marks = found[counts == 1]  # so does a pure tone, whose marks recur
    return single


def bearing_mark(row: Row) -> int | None:
    if row.unit is None:
        return None
    return int.from_bytes(hashlib.sha256(f"{row.rig}\n{row.unit}".encode()).digest()[:8])


def remembered(rows: Iterable[Row], each: Sequence[Marks]) -> bytes:
    """What a model keeps of its training recordings. No sound or name can be had from it."""
    count = max(_IN_A_MODEL // len(each), 1)
    sounds = {int(mark) for own in each for mark in own[:count]}
    bearings = {mark for row in rows if (mark := bearing_mark(row)) is not None}
    return np.array(sorted(sounds | bearings), "<u8").tobytes()


def recalled(heard: bytes) -> set[int]:
    return set(np.frombuffer(heard, "<u8", len(heard) // 8).tolist())


Problems = list[tuple[int, str]]
Objection = Callable[[Row], str | None]

_WINDOW_S, _MOST_WINDOWS = 20.0, 30
_SAME_AUDIO = 0.25  # of the shorter recording's marks


@dataclass(frozen=True)
class CheckedRow:
    """A row of a manifest, and what a first reading showed."""

    row: Row
    seconds: float  # of its longest stretch without a gap, up to one window of the survey
    rate_hz: float
    level_db: float
    marks: Marks


def row_config(row: Row) -> BearingConfig:
    """The row's facts, as the flags would give them."""
    orders = astuple(row.orders) if row.orders and not row.bearing else None
    return BearingConfig(
        rpm=row.rpm,
        rpm_measured=row.rpm_measured,
        designation=row.bearing,
        bearing_table=row.bearing_table,
        orders=orders,
        outer_ring_turns=row.outer_ring_turns,
        machine_type=row.machine_type.value,
    )


def row_bearing(row: Row) -> Bearing:
    return row_config(row).resolve()


def row_windows(row: Row, window_s: float) -> Iterator[Block]:
    recording = open_recording(row.file, rate_hz=row.rate_hz, channel=row.channel, array=row.array)
    return windows(recording.blocks(), window_s=window_s)


def read_rows(manifest: Path, plan: Plan, table: BearingTable | None) -> tuple[list[Row], Problems]:
    """The manifest's good rows, with the plan's names for a sound bearing made `healthy`."""
    rows, problems = sift_manifest(manifest, table)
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
) -> list[CheckedRow]:
    """Every row's recording, or one error that lists `problems` and all that the audio adds."""
    found = each(partial(_read, objection), rows, doing="Checking recordings", jobs=jobs)
    recordings = [one for one in found if isinstance(one, CheckedRow)]
    unusable = [
        (row.line, one) for row, one in zip(rows, found, strict=True) if isinstance(one, str)
    ]
    if everything := problems + unusable + _repeats(recordings, to_split):
        raise ManifestError(manifest, sorted(everything))
    return recordings


def _read(objection: Objection | None, row: Row) -> CheckedRow | str:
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
    return CheckedRow(row, seconds, window.rate_hz, level_db, np.unique(np.concatenate(own)))


def _in_columns(message: str) -> str:
    """A reader's remedy names a flag, for which a manifest has a column."""
    message = message.replace("--array respeaker", "respeaker in the array column")
    message = re.sub(r"(?<= )--rate (?=\d)", "the rate ", message)
    return re.sub(r"(?<= )--(rate|channel|array)( HZ)?\b", r"the \1 column", message)


def _repeats(recordings: list[CheckedRow], to_split: bool) -> Problems:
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
