"""Small tables with a header row, as people save them from a spreadsheet: CSV or a workbook."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from listenstick.errors import InputError
from listenstick.machine.units import plain_symbols
from listenstick.sources import confined, workbook
from listenstick.sources.decoding import CODE_PAGE, as_text
from listenstick.storing import read_whole

MAX_LINES = 500_000
MISSING = ("", "-", "na", "n/a", "#n/a", "nan", "null")
_MAX_LINE_CHARACTERS = 1 << 16
_HEADER_WITHIN = 100  # rows
_LONGEST_TITLE = 200

_Records = Iterator[tuple[int, int, list[str]]]  # each row after its first line and its last


@dataclass(frozen=True)
class TableForm:
    """The columns of one kind of table. Any others are the user's own."""

    kind: str
    columns: tuple[str, ...]
    required: tuple[str, ...]
    least: str  # the columns that it needs, in words
    aliases: Mapping[str, str]
    most_bytes: int

    def column(self, title: str) -> tuple[str, str]:
        """Its name and its unit, from a title such as "Speed (Hz)" or "speed_hz"."""
        words, *rest = re.split(r"[(\[]", plain_symbols(title[:_LONGEST_TITLE]).lower())
        name = "_".join(re.sub(r"(?<=\w)-(?=\w)", " ", words).split())
        if hertz := re.fullmatch(r"(.+?)(?:_in)?[_/,]+(k?hz)", name):
            column = self.aliases.get(hertz[1], hertz[1])
            if column in ("rpm", "rate"):
                return column, hertz[2]
        return self.aliases.get(name, name), re.sub(r"[)\]]", "", " ".join(rest)).strip()


@dataclass(frozen=True)
class UserTable:
    columns: list[str]
    units: dict[str, str]  # by column; empty where its title states none
    header_line: int
    records: list[tuple[int, list[str]]]  # below the header, each with its first line
    # A workbook has none of these three.
    text: str = ""
    encoding: str = ""
    delimiter: str = ""

    def spelling_doubt(self, name: str) -> str:
        """What to say of a name whose letters may have been saved in another code page."""
        if name.isascii() or self.encoding != CODE_PAGE:
            return ""
        return (
            f"{name!r} was read as Western European text; if it is spelt otherwise, "
            "save the table as .xlsx or CSV UTF-8"
        )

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


def read_table(path: Path, form: TableForm) -> UserTable:
    raw = read_whole(path, most_bytes=form.most_bytes, kind=form.kind, remedy="check the name")
    table = _from_workbook(path, form) if workbook.is_workbook(raw) else _from_csv(path, form, raw)
    if table is None:
        raise InputError(f"{path}: has no header row with the columns {form.least}; add one")
    return table


def _from_workbook(path: Path, form: TableForm) -> UserTable | None:
    try:
        sheets = confined.call(workbook.read_sheets, path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    tables = {
        name: table
        for name, rows in sheets.items()
        if (table := _headed(path, form, ((n, n, c) for n, c in enumerate(rows, 1) if any(c))))
    }
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {' and '.join(map(repr, list(tables)[:2]))} could each be the "
            f"{form.kind}; join them, or hide all but one"
        )
    return next(iter(tables.values()), None)


def _from_csv(path: Path, form: TableForm, raw: bytes) -> UserTable | None:
    # Every byte survives, so that adding a row spoils no cell of another code page.
    file = as_text(io.BytesIO(raw), head_bytes=len(raw) + 1, errors="surrogateescape", newline="")
    try:
        text = file.read()
    except UnicodeError:
        raise InputError(f"{path}: is cut short in the middle of a letter; copy it again") from None
    if "\0" in text:
        raise InputError(f"{path}: is no text and no workbook; save it as CSV or .xlsx")
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise InputError(
            f"{path}: has over {MAX_LINES:,} lines; delete the empty ones, or split it"
        )
    if max(map(len, text.splitlines()), default=0) > _MAX_LINE_CHARACTERS:
        raise InputError(
            f"{path}: has a line of over {_MAX_LINE_CHARACTERS:,} characters; check the name"
        )
    for delimiter in ",;\t|":
        if table := _headed(path, form, _records(path, text, delimiter)):
            _refuse_open_quote(path, table.records, delimiter, len(table.columns))
            return replace(table, text=text, encoding=file.encoding, delimiter=delimiter)
    return None


def _headed(path: Path, form: TableForm, records: _Records) -> UserTable | None:
    """The table below the first row that is a header of this form."""
    for _, last_line, cells in itertools.islice(records, _HEADER_WITHIN):
        titles = [form.column(cell) for cell in cells]
        columns = [name for name, _ in titles]
        known = set(columns) & set(form.columns)
        if len(known) > 1 and set(form.required) <= known:  # one alone may be a title
            if twice := [c for c in form.columns if columns.count(c) > 1]:
                raise InputError(f"{path}: has two {twice[0]} columns; rename or delete one")
            below = [(n, c) for n, _, c in records if c != cells]
            units = dict(titles)
            first = dict(zip(columns, below[0][1], strict=False)) if below else {}
            if first and _is_row_of_units(first, form):
                stated = {
                    c: plain_symbols(cell).lower().strip("()[]-") for c, cell in first.items()
                }
                units, below = {c: stated.get(c) or unit for c, unit in units.items()}, below[1:]
            return UserTable(columns, units, last_line, below)
    return None


def _is_row_of_units(row: dict[str, str], form: TableForm) -> bool:
    nameless = all(row.get(column, "").lower() in MISSING for column in form.required)
    return nameless and not any(re.match(r"(?!1/)\d", cell) for cell in row.values())


def _records(path: Path, text: str, delimiter: str) -> _Records:
    """Each row that is not empty."""
    source = io.StringIO(text, newline="")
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
