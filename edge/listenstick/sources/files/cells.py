"""The cells of a text export: numbers, times of day and text."""

import csv
import math
import re
import sys
import unicodedata

import numpy as np
from numpy.typing import NDArray

from listenstick.arrays import Floats

OVER_RANGE = sys.float_info.max  # stands for the ∞ that an oscilloscope writes beyond its range
MEASURED = ("number", "stamp")
MISSING = {"", "-", "--", "na", "n/a", "#n/a", "null", "none"}
# A spreadsheet's errors start with the mark of a comment: #DIV/0!, #NAME?, #WERT!, #N/A.
SHEET_ERROR = re.compile(r"#(N/?[AVD]|[^\s,;#a-z]+[!?])(?=$|[\s,;|])")
STAMP = re.compile(r"(?<![\d:])(?:(\d\d?):)?(\d\d?):(\d\d(?:[.,]\d+)?)")


def split(line: str, delimiter: str | None) -> list[str]:
    if '"' in line:
        cells = next(
            csv.reader([line.strip("\n")], delimiter=delimiter or " ", skipinitialspace=True)
        )
    else:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def is_comment(line: str) -> bool:
    return line.startswith("#") and not SHEET_ERROR.match(line)


def number(cell: str) -> float:
    """A cell's value: NaN if it is empty, and a ValueError if it is text."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        if cell.lower() in MISSING:
            return math.nan
        plain = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
        if plain.lstrip("+-") == "∞":
            return -OVER_RANGE if plain[0] == "-" else OVER_RANGE
        return float(plain.replace(",", ".").lstrip("'"))


def stamp_s(cell: str) -> float:
    """The time of day in a stamp such as 2024-05-01 13:05:09.25, however its date is spelled."""
    if match := STAMP.search(cell):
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


def kind_of(cell: str) -> str:
    try:
        number(cell)
    except ValueError:
        return "stamp" if STAMP.search(cell) else "text"
    return "empty" if cell.lower() in MISSING else "number"
