"""The manifest: a table of labelled recordings, which people also edit in spreadsheets."""

import csv
import hashlib
import io
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import msgspec

from listenstick.errors import InputError
from listenstick.machine.bearing import HEALTHY, Orders, checked_orders, checked_rpm
from listenstick.machine.catalogue import look_up
from listenstick.machine.types import MachineType, machine_type_named
from listenstick.machine.units import split_speed
from listenstick.sources.bearing_table import BearingTable
from listenstick.sources.table import (
    MISSING,
    TableForm,
    UserTable,
    as_typed,
    positive_number,
    read_table,
)
from listenstick.storing import path_from, write_whole

ORDERS = ("bpfo", "bpfi", "bsf", "ftf")
_USUAL = ("file", "channel", "rate", "rpm", *ORDERS, "label", "unit", "rig", "clear")
COLUMNS = (*_USUAL, "array", "rpm_measured", "bearing", "outer_ring_turns", "machine_type")
MAX_BYTES = 50 * 10**6
# The trade's other names for each part, which may be followed by a word such as "fault".
_PART_NAMES = {
    "inner": r"inner( ?(race|raceway|ring))?|irf?|bpfi",
    "outer": r"outer( ?(race|raceway|ring))?|orf?|bpfo",
    "ball": r"balls?|rollers?|rolling ?elements?|bsf",
    "cage": r"cage|retainer|ftf",
}
_ALIASES = {"sample_rate": "rate", "filename": "file", "file_name": "file"}
_ALIASES |= {"designation": "bearing", "bearing_number": "bearing"}
_FORM = TableForm("manifest", COLUMNS, ("file", "label"), "file and label", _ALIASES, MAX_BYTES)
_YES, _NO = ("1", "1.0", "true", "yes", "y", "x"), ("", "0", "0.0", "false", "no", "n")
# "1,797" or "12.000" is taken as thousands or as a decimal only if the other reading is absurd.
_LIKELY = {"rpm": (10, 100_000), "rate": (100, 2_000_000)}
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class Row(msgspec.Struct, frozen=True, kw_only=True):
    """One labelled recording."""

    file: Path
    label: str  # healthy, a fault, faults joined by +, or the user's own word
    line: int = 0  # in the manifest that it was read from
    channel: str | None = None
    rate_hz: float | None = None
    rpm: float | None = None
    rpm_measured: bool = False  # while recording, and not read off a plate
    orders: Orders | None = None
    bearing: str | None = None  # its number or size, of which `orders` are the likeliest
    bearing_table: BearingTable | None = None  # the user's, if `bearing` is in it
    unit: str | None = None  # the physical bearing
    rig: str | None = None
    clear: bool = False  # the fault is known to be visible in this recording
    array: str | None = None
    machine_type: MachineType = MachineType.ROTATING

    @property
    def faults(self) -> tuple[str, ...]:
        return () if self.label == HEALTHY else tuple(self.label.split("+"))

    @property
    def outer_ring_turns(self) -> bool:
        return bool(self.orders and self.orders.outer_ring_turns)


class ManifestError(InputError):
    """Every bad row of a manifest, one to a line."""

    def __init__(self, path: Path, problems: list[tuple[int, str]]) -> None:
        super().__init__(path, problems)
        self.path, self.problems = path, problems

    def lines(self) -> list[str]:
        return [f"{self.path}, line {line}: {cause}" for line, cause in self.problems]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def read_manifest(path: Path) -> list[Row]:
    """All the rows, or an InputError that lists every bad one with its line."""
    rows, problems = sift_manifest(path)
    if problems:
        raise ManifestError(path, problems)
    return rows


def sift_manifest(
    path: Path, table: BearingTable | None = None
) -> tuple[list[Row], list[tuple[int, str]]]:
    """The good rows, and the line and cause of each problem with the others."""
    sheet = read_table(path, _FORM)
    rows: list[Row] = []
    problems: list[tuple[int, str]] = []
    seen: dict[tuple[object, str | None], Row] = {}
    spellings: dict[frozenset[str], str] = {}
    for line, cells in sheet.records:
        row, causes = _parse(sheet, line, cells, path.parent, table)
        # "outer+inner" and "inner+outer" are one class.
        label = spellings.setdefault(frozenset(row.faults), row.label)
        row = msgspec.structs.replace(row, label=label)
        first = row if causes else seen.setdefault((_identity(row.file), row.channel), row)
        if first is not row:
            clash = f" as {first.label!r}, not {label!r}" if first.label != label else ""
            causes.append(f"line {first.line} lists the same recording{clash}; delete one of them")
        problems += [(line, cause) for cause in causes]
        if not causes:
            rows.append(row)
    if not sheet.records:
        raise InputError(f"{path}: lists no recordings; add a row for each, below the header")
    return rows, problems


def write_manifest(path: Path, rows: Iterable[Row]) -> None:
    """Write a new manifest. An old one stays whole until the new one is complete."""
    records = [_cells(row, path.parent, decimal=".") for row in rows]
    columns = [c for c in COLUMNS if c in _USUAL or any(record[c] for record in records)]
    table = [columns, *([record[c] for c in columns] for record in records)]
    text = _render(table, ",", "\n")
    # Excel takes a file for UTF-8 only if it starts with the mark.
    write_whole(path, _encoded(path, text, "utf-8" if text.isascii() else "utf-8-sig"))


def append_row(path: Path, row: Row) -> None:
    """Add a row in the manifest's own columns and dialect, adding a column only if it needs one."""
    if not path.exists() or not path.stat().st_size:
        write_manifest(path, [row])
        return
    sheet = read_table(path, _FORM)
    if not sheet.delimiter:
        raise InputError(f"{path}: no row can be added to a workbook; save it as CSV")
    numbers = [
        cell
        for _, cells in sheet.records
        for column, cell in zip(sheet.columns, cells, strict=False)
        if column in ("rate", "rpm", *ORDERS) and re.search("[.,]", cell)
    ]
    comma = "," in numbers[0] if numbers else sheet.delimiter == ";"
    record = _cells(row, path.parent, decimal="," if comma else ".")
    # A cell's own unit outranks its column's.
    if record["rpm"] and sheet.units.get("rpm", "") not in ("", "rpm"):
        record["rpm"] += " rpm"
    if record["rate"] and sheet.units.get("rate") == "khz":
        record["rate"] += " Hz"
    lines = io.StringIO(sheet.text, newline="").readlines()
    ending = lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
    columns = sheet.columns
    if "clear" not in columns and not row.clear:
        del record["clear"]
    if new := [c for c in COLUMNS if record.get(c) and c not in columns]:
        # New columns go beyond any remark that was typed to the right of the table.
        spare = max((len(cells) for _, cells in sheet.records), default=0) - len(columns)
        new = [""] * spare + new
        header = lines[sheet.header_line - 1].rstrip("\r\n")
        lines[sheet.header_line - 1] = sheet.delimiter.join([header, *new]) + ending
        columns = columns + new
    if not lines[-1].endswith(("\r", "\n")):
        lines[-1] += ending
    added = _render([[record.get(column, "") for column in columns]], sheet.delimiter, ending)
    write_whole(path, _encoded(path, "".join(lines) + added, sheet.encoding))


def normalise_label(label: str) -> str:
    """In lower case, and with each part of a bearing under its one name."""
    parts = unicodedata.normalize("NFKC", label).lower().split("+")
    return "+".join(dict.fromkeys(_part(" ".join(part.split())) for part in parts))


def _part(words: str) -> str:
    bare = re.sub(r" ?(fault|defect|damage)s?$", "", re.sub(r"[_-]", " ", words))
    return next((part for part, names in _PART_NAMES.items() if re.fullmatch(names, bare)), words)


def _identity(file: Path) -> object:
    """The same for a recording and its copies, which could fall on both sides of a split."""
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest() if file.stat().st_size else file
    except OSError:  # reported with its remedy when the recording is opened
        return file


def _parse(
    sheet: UserTable, line: int, cells: list[str], folder: Path, table: BearingTable | None
) -> tuple[Row, list[str]]:
    causes = []
    given = dict.fromkeys(COLUMNS, "")
    for column, cell in zip(sheet.columns, cells, strict=False):
        if column in given:
            given[column] = cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
    try:
        sheet.check_width(cells)
    except InputError as error:
        causes.append(str(error))

    def positive(column: str) -> float | None:
        try:
            return _number(given[column], column, sheet.units.get(column, ""))
        except InputError as error:
            causes.append(str(error))
        except ValueError as error:
            causes.append(f"{column} {given[column]!r} {error}")
        return None

    name = os.path.expanduser(given["file"])  # noqa: PTH111 (Path's own raises on "~typo")
    file = _file_named(folder, name.replace("\\", "/"))
    if not name:
        causes.append("names no file; fill it in, or delete the row")
    elif not os.path.isfile(file):  # noqa: PTH113 (Path's own raises on a name too long)
        remedy = sheet.spelling_doubt(given["file"]) or "give its path from the manifest's folder"
        causes.append(f"no file {given['file']!r}; {remedy}")
    label = normalise_label(given["label"])
    if "" in label.split("+") or (HEALTHY in label.split("+") and label != HEALTHY):
        causes.append(f"label {given['label']!r} will not do; give healthy, or faults joined by +")
    rate_hz, rpm, orders, bearing, own = positive("rate"), positive("rpm"), None, None, None
    try:
        rpm = rpm and checked_rpm(rpm)
    except InputError as error:
        causes.append(str(error))
    typed = [order for order in map(positive, ORDERS) if order is not None]
    if len(typed) == len(ORDERS):
        try:
            orders = checked_orders(*typed)
        except InputError as error:
            causes.append(str(error))
    elif 0 < sum(given[order].lower() not in MISSING for order in ORDERS) < len(ORDERS):
        causes.append("has only some of bpfo, bpfi, bsf and ftf; give all four or none")
    elif given["bearing"].lower() not in MISSING:
        bearing = as_typed(given["bearing"])
        try:
            own = table.look_up(bearing) if table else None
            orders = (own or look_up(bearing)).orders
        except InputError as error:
            causes.append(str(error))
    for column in ("clear", "rpm_measured", "outer_ring_turns"):
        if given[column].lower() not in _YES + _NO:
            causes.append(f"{column} {given[column]!r} is neither 1 nor 0; give one of them")
    if orders and given["outer_ring_turns"].lower() in _YES:
        orders = orders.with_outer_ring_turning()
    rpm_measured = given["rpm_measured"].lower() in _YES
    if rpm_measured and given["rpm"].lower() in MISSING:
        causes.append("has rpm_measured but no rpm; give the speed that was measured")
    if given["array"].lower() not in ("", "respeaker"):
        causes.append(f"array {given['array']!r} is not known; give respeaker, or leave it empty")
    machine_type = MachineType.ROTATING
    try:
        if given["machine_type"].lower() not in MISSING:
            machine_type = machine_type_named(given["machine_type"])
    except InputError as error:
        causes.append(str(error))
    row = Row(
        line=line,
        file=file,
        label=label,
        channel=as_typed(given["channel"]) or None,
        rate_hz=rate_hz,
        rpm=rpm,
        rpm_measured=rpm_measured,
        orders=orders,
        bearing=bearing,
        bearing_table=table if own else None,
        unit=given["unit"] or None,
        rig=given["rig"] or None,
        clear=given["clear"].lower() in _YES,
        array=given["array"].lower() or None,
        machine_type=machine_type,
    )
    return row, causes


def _file_named(folder: Path, name: str) -> Path:
    """macOS saves an accent apart from its letter, and other systems join the two."""
    for spelling in (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))):
        if os.path.lexists(folder / spelling):
            return Path(os.path.realpath(folder / spelling))
    return folder / name


def _number(cell: str, column: str, heading_unit: str) -> float | None:
    if cell.lower() in MISSING:
        return None
    cell, scale = unicodedata.normalize("NFKC", cell), 1.0
    if column == "rpm":
        cell, scale = split_speed(cell, heading_unit)
    elif column == "rate" and (rate := re.fullmatch(r"(?i)(.*?) ?(k?hz)?", cell)):
        cell, scale = rate[1], 1000.0 if (rate[2] or heading_unit).lower() == "khz" else 1.0
    if column in _LIKELY and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell):
        low, high = _LIKELY[column]
        whole = int(re.sub("[.,]", "", cell))
        readings = [value for value in (whole, whole / 1000) if low <= scale * value <= high]
        if len(readings) != 1:
            raise ValueError(f"could be in thousands or a decimal; write {whole} or {cell}0")
        return scale * readings[0]
    return scale * positive_number(cell)


def _cells(row: Row, folder: Path, *, decimal: str) -> dict[str, str]:
    file = path_from(folder, row.file)
    words = {"file": file, "label": normalise_label(row.label), "channel": row.channel}
    words |= {"unit": row.unit, "rig": row.rig, "array": row.array, "bearing": row.bearing}
    numbers = {"rate": row.rate_hz, "rpm": row.rpm}
    known = None if row.bearing else row.orders  # an estimate is not written as a fact
    numbers |= {order: getattr(known, order, None) for order in ORDERS}
    cells = {"clear": str(int(row.clear)), "rpm_measured": "1" * row.rpm_measured}
    cells["outer_ring_turns"] = "1" * bool(row.bearing and row.outer_ring_turns)
    cells["machine_type"] = row.machine_type * row.machine_type.rattles
    for column, word in words.items():
        cells[column] = "'" + word if word and _FORMULA.match(word) else word or ""
    for column, value in numbers.items():
        text = "" if value is None else repr(float(value)).removesuffix(".0")
        # A fourth decimal keeps 600.125 from looking like six hundred thousand.
        text += "0" * (column not in ORDERS and text[-4:-3] == ".")
        cells[column] = text.replace(".", decimal)
    return cells


def _render(table: list[list[str]], delimiter: str, ending: str) -> str:
    lines = []
    for cells in table:
        # The writer quotes a line break only if it is part of its own line ending.
        csv.writer(out := io.StringIO(), delimiter=delimiter).writerow(cells)
        lines.append(out.getvalue().removesuffix("\r\n") + ending)
    return "".join(lines)


def _encoded(path: Path, text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding, errors="surrogateescape")
    except UnicodeEncodeError as error:
        letters = error.object[error.start : error.end]
        raise InputError(
            f"{path}: its code page has no {letters!r}; save it as CSV UTF-8"
        ) from None
