"""How a text export is laid out: its separator, where its numbers begin, and its column names."""

import csv
import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.sources.files.contents import check_width, is_rate

MEASURED = ("number", "stamp")
_MISSING = {"", "-", "--", "na", "n/a", "#n/a", "null", "none"}
# A spreadsheet's errors start with the mark of a comment: #DIV/0!, #NAME?, #WERT!, #N/A.
_SHEET_ERROR = re.compile(r"#(N/?[AVD]|[^\s,;#a-z]+[!?])(?=$|[\s,;|])")
_STAMP = re.compile(r"(?<![\d:])(?:(\d\d?):)?(\d\d?):(\d\d(?:[.,]\d+)?)")
_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_UNIT = re.compile(r"[(\[].*[)\]]|[mnuµμ]?s|sec(ond)?s?|m?[gV]|volts?|Pa|m?m/s.{0,2}|rpm|-|", re.I)
_STATED_RATE = re.compile(
    r"\b(?:fs|sampl(?:e|ing)[ _]?(?:rate|freq\w*))(?P<before>[^\d\n]{1,12})"
    r"(?P<value>\d+(?:[.,]\d+)?(?:e\+?\d+)?)(?! ?\d)(?P<after>[^\w\n]*k(?:hz|s|\b))?",
    re.IGNORECASE,
)
_FULL_SCALE = re.compile(r" ?(m?V|m?g|k?Pa|m?m/s|dB)(?![a-z])")  # FS stands for that too


@dataclass(frozen=True)
class Layout:
    delimiter: str | None  # None for runs of blanks
    kinds: tuple[str, ...]  # of each column: "number", "stamp", "text" or "empty"
    start: int  # lines before the first sample
    names: tuple[str, ...]
    titles: frozenset[str]  # the lines above the samples, which paged exports repeat
    rate_hz: float | None


def split(line: str, delimiter: str | None) -> list[str]:
    if '"' in line:
        cells = next(
            csv.reader([line.strip("\n")], delimiter=delimiter or " ", skipinitialspace=True)
        )
    else:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def is_comment(line: str) -> bool:
    return line.startswith("#") and not _SHEET_ERROR.match(line)


def number(cell: str) -> float:
    """A cell's value: NaN if it is empty, and a ValueError if it is text."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        if cell.lower() in _MISSING:
            return math.nan
        plain = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
        return float(plain.replace(",", ".").lstrip("'"))


def stamp_s(cell: str) -> float:
    """The time of day in a stamp such as 2024-05-01 13:05:09.25, however its date is spelled."""
    if match := _STAMP.search(cell):
        return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))
    return number(cell)


def stamps_s(cells: NDArray[np.bytes_]) -> Floats:
    """`stamp_s` of many cells at once, or a ValueError unless their hh:mm:ss all line up."""
    match = re.search(rb"\d\d:\d\d:\d\d", cells[0])
    if not match or match.start() + 18 > cells.itemsize:
        raise ValueError
    marks = np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), -1)
    digits = marks[:, match.start() : match.start() + 18] - ord("0")  # all else wraps to over 9
    whole = digits[:, [0, 1, 3, 4, 6, 7]]
    if np.any(whole > 9) or np.any(digits[:, [2, 5]] != ord(":") - ord("0")):
        raise ValueError
    in_fraction = digits[:, 9:] <= 9
    in_fraction[:, 0] &= np.isin(marks[:, match.end()], list(b".,"))
    fraction = digits[:, 9:] * np.logical_and.accumulate(in_fraction, axis=1)
    nanoseconds = fraction @ 10.0 ** np.arange(8, -1, -1)
    return np.asarray(whole @ [36_000.0, 3600, 600, 60, 10, 1] + nanoseconds / 1e9)


def find_layout(lines: list[str]) -> Layout:
    """Judge by the last of these first lines, which lie below any title."""
    filled = [i for i, line in enumerate(lines) if line.strip(' \t\n,;"') and not is_comment(line)]
    body = filled[len(filled) // 2 :][-400:]
    delimiter = _delimiter([lines[i].strip("\n") for i in body])
    check_width(max((len(lines[i].split(delimiter)) for i in body), default=0))
    rows = [split(lines[i], delimiter) for i in body]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    kinds = tuple(_column_kind(column) for column in columns)
    if "number" not in kinds:
        raise InputError(
            "holds no column of numbers; save plain numbers, one sample a row, "
            "with no units or thousands separators"
        )

    start = filled[_first_sample([split(lines[i], delimiter) for i in filled], kinds)]
    above = [line for line in lines[:start] if line.strip(' \t\n,;"')]
    names = _names(above, delimiter, kinds)
    for position, column in enumerate(columns):
        _refuse_grouping(position, column)
    titles = frozenset(line.strip() for line in above)
    return Layout(delimiter, kinds, start, names, titles, _stated_rate(above))


def _first_sample(rows: list[list[str]], kinds: tuple[str, ...]) -> int:
    def fits(cells: list[str]) -> list[bool]:
        padded = zip([*cells, *["absent"] * len(kinds)], kinds, strict=False)
        return [_kind(cell) in (kind, "empty") for cell, kind in padded if kind in MEASURED]

    # A title may be a number too, but the rows below it do not all start like samples.
    starts = (n for n, row in enumerate(rows) if all(fits(row)) and "number" in map(_kind, row))
    at = next((n for n in starts if all(fits(row)[0] for row in rows[n : n + 3])), 0)
    # A first row may lack its values like any other. A dash alone is a row of units.
    while at and len(rows[at - 1]) == len(kinds) and _lacks_values(rows[at - 1], kinds):
        at -= 1
    # Faulty rows between the header and the first good one are samples, to be refused by line.
    top = at
    while top and any(_kind(cell) in MEASURED for cell in rows[top - 1][:1]):
        top -= 1
    if top and len(rows[top - 1]) == len(rows[top]) > 1 and not any(fits(rows[top - 1])):
        return top
    # pandas heads unnamed columns with 0, 1, 2, after a blank for its index.
    counted = rows[at][1:] if rows[at][0] == "" else rows[at]
    return at + (
        len(kinds) > 1 and len(rows) > at + 1 and counted == list(map(str, range(len(counted))))
    )


def _lacks_values(cells: list[str], kinds: tuple[str, ...]) -> bool:
    measured = [cell for cell, kind in zip(cells, kinds, strict=True) if kind in MEASURED]
    if any(map(_SHEET_ERROR.match, measured)):
        return True
    return all(cell.lower() in _MISSING for cell in measured) and any(
        c.strip("-") for c in measured
    )


def _delimiter(lines: list[str]) -> str | None:
    bare = [re.sub(r'"[^"]*"', "0", line) for line in lines]
    for mark in "\t;|,":
        if 2 * sum(mark in line.lstrip(" \t") for line in bare) > len(bare):
            break
    else:
        return None
    words = [line.split() for line in bare]
    numeric = [row for row in words if all(map(_COMMA_NUMBER.fullmatch, row))]
    # Is "12,345" one number or two? No whole number is written 012 or -0, or left without its pair.
    if mark == "," and len(numeric) > 0.95 * len(words):
        for row in numeric:
            if len(row) > 1 or re.search(r",0\d|^-0,|[eE]|^[^,]*$", row[0]):
                return None
    return mark


def _kind(cell: str) -> str:
    try:
        number(cell)
    except ValueError:
        return "stamp" if _STAMP.search(cell) else "text"
    return "empty" if cell.lower() in _MISSING else "number"


def _column_kind(cells: tuple[str, ...]) -> str:
    kinds = Counter(kind for kind in map(_kind, cells) if kind != "empty")
    kinds["number"] *= 4  # so that odd numbers, such as (1.5) for -1.5, are refused by their line
    return kinds.most_common(1)[0][0] if kinds.total() else "empty"


def _refuse_grouping(position: int, cells: tuple[str, ...]) -> None:
    """Among whole numbers, 1,234 or 1.234 is over a thousand; read as a decimal it is near one."""
    grouped = [cell for cell in cells if re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+", cell)]
    whole = [cell for cell in cells if re.fullmatch(r"-?\d{1,3}", cell)]
    if grouped and len(grouped + whole) == len(cells) and any(len(c) > 2 for c in whole):
        raise InputError(
            f"column {position} seems to have thousands separators, as in {grouped[0]!r}; "
            "save it without them"
        )


def _names(above: list[str], delimiter: str | None, kinds: tuple[str, ...]) -> tuple[str, ...]:
    """From the nearest line that has a cell for each column, with a row of units joined on."""
    last = max(i for i, kind in enumerate(kinds) if kind in MEASURED)
    rows = []
    for line in above[-3:]:
        line = line.lstrip("#%").strip("\n")
        if delimiter is None and '"' not in line:
            cells = re.split(r"\s+(?![(\[])", line.strip()) if len(kinds) > 1 else [line.strip()]
            if len(cells) != len(kinds):
                cells = line.split()
        else:
            cells = split(line, delimiter)
        fits = len(cells) == len(kinds) if delimiter is None else len(cells) > last
        # A row with nothing above the samples is a title or an empty row, and names none of them.
        if fits and any(c for c, kind in zip(cells, kinds, strict=False) if kind in MEASURED):
            rows.append((cells + [""] * len(kinds))[: len(kinds)])
    rows = [row for row in rows if set(MEASURED).isdisjoint(map(_kind, row))] or rows
    if len(rows) > 1 and all(map(_UNIT.fullmatch, rows[-1])):
        units = [unit.strip("()[]") for unit in rows[-1]]
        return tuple(f"{n} ({u})" if u else n for n, u in zip(rows[-2], units, strict=True))
    return tuple(rows[-1]) if rows else ("",) * len(kinds)


def _stated_rate(above: list[str]) -> float | None:
    rates = set()
    for match in _STATED_RATE.finditer("\n".join(above)):
        if _FULL_SCALE.match(match.string, match.end("value")):
            continue
        kilo = match["after"] or "k" in match["before"].lower()
        if not kilo and re.fullmatch(r"\d{1,3}[.,]\d{3}", match["value"]):
            return None  # 192,000 and 500.000 may each be a thousand times the other reading
        rates.add(number(match["value"]) * (1000 if kilo else 1))
    return rates.pop() if len(rates) == 1 and all(map(is_rate, rates)) else None
