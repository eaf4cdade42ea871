"""The trend as a table, for a spreadsheet."""

import csv
import io
from typing import IO

from listenstick.monitor.clock import iso
from listenstick.monitor.history.reading import History
from listenstick.spreadsheet import ENCODING, inert

_COLUMNS = (
    "time",
    "machine",
    "bearing",
    "state",
    "rpm",
    "health_db",
    "velocity_mm_s",
    "changes",
    "level_db",
    "urgency",
)


def write_trend(history: History, file: IO[bytes]) -> None:
    """Every measurement that the history still holds, as CSV."""
    text = io.TextIOWrapper(file, ENCODING, newline="")
    writer, machine = csv.writer(text), history.machine
    writer.writerow(_COLUMNS)
    for each in history.every_measurement():
        numbers = (n and round(n, 2) for n in (each.rpm, each.health_db, each.velocity_mm_s))
        cells = iso(each.time), machine, each.bearing, each.state, *numbers, "; ".join(each.changes)
        writer.writerow(map(inert, (*cells, each.level_db, each.urgency)))
    text.detach()  # which flushes it, and leaves the file open
