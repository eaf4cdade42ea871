"""Small CSV tables with a header row, as people save them from a spreadsheet."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from listenstick.errors import InputError
from listenstick.storing import read_whole

MAX_LINES = 500_000
MISSING = ("", "-", "na", "n/a", "#n/a", "nan", "null")
_MAX_LINE_BYTES = 1 << 16
_HEADER_WITHIN = 100  # rows


@dataclass(frozen=True)
class TableForm:
    """The columns of one kind of table. Any others are the user's own."""

    kind: str
    columns: tuple[str, ...]
    required: tuple[str, ...]
    least: str  # the columns that it needs, in words
    aliases: Mapping[str, str]
    most_bytes: int

    def column(self, title: str) -> str:
        name = "_".join(re.sub(r"[(\[].*", "", title.lower()).split())
        return self.aliases.get(name, name)


@dataclass(frozen=True)
class CsvTable:
    text: str
    delimiter: str
    columns: list[str]
    header_line: int
    records: list[tuple[int, list[str]]]  # below the header, each with its first line

    def check_width(self, cells: list[str]) -> None:
        if self.delimiter == "," and any(cells[len(self.columns) :]):
            raise InputError(
                "has more cells than the header; put quotes round a cell that has a comma"
            )


def as_typed(cell: str) -> str:
    """pandas writes 4.0 in a column of whole numbers that has blanks."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell)


def positive_number(cell: str) -> float:
    """With a decimal point or comma. A ValueError says what to write in its place."""
    try:
        value = float(re.sub(r"[\s']", "", unicodedata.normalize("NFKC", cell)).replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ValueError("is not a number above zero; give it with no unit or thousands separator")
    return value


def read_table(path: Path, form: TableForm) -> CsvTable:
    raw = read_whole(path, most_bytes=form.most_bytes, kind=form.kind, remedy="check the name")
    if b"\0" in raw:
        raise InputError(f"{path}: is a workbook or UTF-16 text; save it as CSV UTF-8")
    if max(raw.count(b"\n"), raw.count(b"\r")) > MAX_LINES:
        raise InputError(
            f"{path}: has over {MAX_LINES:,} lines; delete the empty ones, or split it"
        )
    if max(map(len, raw.splitlines()), default=0) > _MAX_LINE_BYTES:
        raise InputError(f"{path}: has a line of over {_MAX_LINE_BYTES:,} bytes; check the name")
    # Bytes that are not UTF-8 survive, so a user's own columns may be in any code page.
    text = raw.decode(errors="surrogateescape")
    for delimiter in ",;\t|":
        records = _records(path, text, delimiter)
        for _, last_line, cells in itertools.islice(records, _HEADER_WITHIN):
            columns = [form.column(cell) for cell in cells]
            known = set(columns) & set(form.columns)
            if len(known) > 1 and set(form.required) <= known:  # one alone may be a title
                if twice := [c for c in form.columns if columns.count(c) > 1]:
                    raise InputError(f"{path}: has two {twice[0]} columns; rename or delete one")
                below = [(n, c) for n, _, c in records if c != cells]
                _refuse_open_quote(path, below, delimiter, len(columns))
                return CsvTable(text, delimiter, columns, last_line, below)
    raise InputError(f"{path}: has no header row with the columns {form.least}; add one")


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each row that is not empty, after its first line and its last."""
    source = io.StringIO(text.removeprefix("\ufeff"), newline="")
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=False)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, reader.line_num, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; look for a stray quote") from error


def _refuse_open_quote(
    path: Path, records: list[tuple[int, list[str]]], delimiter: str, width: int
) -> None:
    """A quote that never closes would swallow the rows below it into one cell."""
    for line, cells in records:
        swallowed = [row for cell in cells for row in cell.splitlines()[1:]]
        if any(row.count(delimiter) >= width - 1 and "." in row for row in swallowed):
            raise InputError(
                f"{path}, line {line}: a quote opens and takes in later rows; close it"
            )
