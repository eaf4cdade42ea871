"""Running the device's own diagnosis over a manifest."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from listenstick.diagnosis.bearing import Bearing
from listenstick.diagnosis.listener import Listener
from listenstick.diagnosis.manifest import Row
from listenstick.diagnosis.model import load_model
from listenstick.diagnosis.verdict import Verdict
from listenstick.sources.blocks import Block, windows
from listenstick.sources.files import open_recording
from listenstick_lab.parallel import each


def row_bearing(row: Row) -> Bearing:
    return Bearing(rpm=row.rpm, orders=row.orders)


def row_windows(row: Row, window_s: float) -> Iterator[Block]:
    recording = open_recording(row.file, rate_hz=row.rate_hz, channel=row.channel, array=row.array)
    return windows(recording.blocks(), window_s=window_s)


def diagnose_rows(rows: list[Row], model_file: Path | None, *, jobs: int | None) -> list[Verdict]:
    load_model(model_file)  # a bad model is refused before any work
    return each(partial(_diagnose, model_file), rows, doing="Diagnosing", jobs=jobs)


def _diagnose(model_file: Path | None, row: Row) -> Verdict:
    listener = Listener(row_bearing(row), load_model(model_file))
    for window in row_windows(row, listener.window_s):
        listener.add(window.samples, window.rate_hz)
    return listener.summary()
