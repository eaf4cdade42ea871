"""What each column of a text export holds, told from a few hundred of its cells."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from listenstick.errors import InputError
from listenstick.sources.files.cells import STAMP, kind_of

_AFFIXED = re.compile(
    r"(?P<before>[^\W\d][\w ()\[\]/]*[:=]|\D*?)\s*"
    r"(?P<number>[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?)\s*(?P<after>[^-\d.,:/].*|)"
)
_AXIS_NAME = re.compile(r"axis|ch|chan|channel|(axis|channel|sensor|node)[ _]?(id|no|name)", re.I)
_AXIS_WORD = re.compile(r"sensor|signal|variable|direction|name|tag|unit", re.IGNORECASE)
_AXIS_CELL = re.compile(r"(a|acc[a-z]*)?[ _]?[xyz]", re.IGNORECASE)


@dataclass(frozen=True)
class Affixes:
    """The text that every number of a column carries, as in "X:28" or "0.03 g"."""

    before: str
    after: str

    def strip(self, cell: str) -> str:
        affixes, number = _parted(cell)
        return number if affixes == self else cell


def find_affixes(cells: Sequence[str]) -> Affixes | None:
    parted = [_parted(cell) for cell in cells]
    affixes, count = Counter(affixes for affixes, _ in parted).most_common(1)[0]
    if affixes is None or count < 0.9 * len(cells):
        return None
    # "run 3" in every row is a label. "Z:0" and "0.00 g" are signals that happen to be still.
    measured = affixes.before.endswith((":", "=")) or (
        not affixes.before and re.fullmatch(r"m?[gV]|m?m/s.*|in/s", affixes.after)
    )
    return affixes if measured or _keeps_changing([number for _, number in parted]) else None


def column_kind(cells: Sequence[str]) -> str:
    kinds = Counter(kind for kind in map(kind_of, cells) if kind != "empty")
    kinds["number"] *= 4  # so that odd numbers, such as (1.5) for -1.5, are refused by their line
    return kinds.most_common(1)[0][0] if kinds.total() else "empty"


def hides_numbers(cells: Sequence[str]) -> bool:
    """Whether a column of text or times also holds changing numbers, which may be the signal."""
    if list(cells) == sorted(cells) and not STAMP.search(cells[0]):
        return False  # a stamp or a count, in a form that is not read
    rests = [re.sub(rf"{STAMP.pattern}([.:]\d+)?", "", cell) for cell in cells]
    return _keeps_changing(["".join(filter(str.isdigit, rest)) for rest in rests])


def is_axis(name: str, kind: str, cells: Sequence[str]) -> bool:
    """Whether the column tells which of several signals each row belongs to."""
    counts = Counter(cells)
    if kind == "number":
        cycles = 2 <= len(counts) <= 6 and cells[len(counts) :] == cells[: -len(counts)]
        named = _AXIS_NAME.fullmatch(name) and len(counts) <= 16
        return all(re.fullmatch(r"\d\d?", cell) for cell in counts) and bool(cycles or named)
    # A status flag is mostly one word. Signals take turns.
    turns = len(list(itertools.groupby(cells))) > len(counts) and 2 <= len(counts) <= 16
    return kind == "text" and bool(
        (turns and "" not in counts and max(counts.values()) <= 2 / 3 * len(cells))
        or _AXIS_NAME.fullmatch(name)
        or _AXIS_WORD.fullmatch(name)
        or all(map(_AXIS_CELL.fullmatch, counts))
    )


def refuse_grouping(position: int, cells: Sequence[str]) -> None:
    """Among whole numbers, 1,234 or 1.234 is over a thousand; read as a decimal it is near one."""
    grouped = [cell for cell in cells if re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+", cell)]
    whole = [cell for cell in cells if re.fullmatch(r"-?\d{1,3}", cell)]
    if grouped and len(grouped + whole) == len(cells) and any(len(c) > 2 for c in whole):
        raise InputError(
            f"column {position} seems to have thousands separators, as in {grouped[0]!r}; "
            "save it without them"
        )


def _parted(cell: str) -> tuple[Affixes | None, str]:
    # A serial terminal puts its own time before each line: "10:00:00.000 -> 28".
    if stamp := STAMP.search(cell):
        cell = cell[stamp.end() :]
        cell = "" if cell.startswith((".", ":")) else cell.lstrip("] ").removeprefix("->")
    if len(cell) < 100 and (match := _AFFIXED.fullmatch(cell.strip())):
        return Affixes(match["before"], match["after"]), match["number"]
    return None, cell


def _keeps_changing(cells: Sequence[str]) -> bool:
    return sum(a != b for a, b in itertools.pairwise(cells)) > len(cells) / 10
