"""Verdicts as a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from listenstick.errors import InputError
from listenstick.spreadsheet import ENCODING, inert
from listenstick.storing import write_whole

_COLUMNS = (
    "file", "machine", "bearing", "state", "faults", "rpm", "impacts_hz", "health_db",
    "azimuth_deg", "reason", "advice", "channel", "rate_hz", "length_s", "notes",
    "conditions", "velocity_mm_s", "iso_zone", "urgency",
)  # fmt: skip


def check_replaceable(path: Path, columns: Sequence[str] = _COLUMNS) -> None:
    """Earlier results may be written over, unless someone has added a column of their own."""
    # Releases add columns at the end: these came with 0.2.0, and after it.
    earlier = [columns[: columns.index(each)] for each in ("conditions", "urgency")]
    headers = [",".join(each).encode(ENCODING) for each in (columns, *earlier)]
    if not path.parent.is_dir():
        raise InputError(f"{path}: its folder does not exist; give --csv another path")
    try:
        with path.open("rb") as file:
            first = file.readline(len(headers[0]) + 2)
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give --csv another path") from error
    if first and first not in [header + end for header in headers for end in (b"\r\n", b"\n")]:
        raise InputError(f"{path} exists and holds other columns; give --csv a new name")


def write_results(
    path: Path, records: Iterable[dict[str, Any]], columns: Sequence[str] = _COLUMNS
) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for record in records:
        cells = record | (record.get("direction") or {})
        cells["faults"] = "+".join(record.get("faults", ()))
        cells["conditions"] = "+".join(record.get("conditions", ()))
        cells["notes"] = "; ".join(record.get("notes", ()))
        writer.writerow(inert(cells.get(column)) for column in columns)
    write_whole(path, text.getvalue().encode(ENCODING, errors="backslashreplace"))
