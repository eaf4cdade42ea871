"""Running the device's own diagnosis over a manifest."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from functools import lru_cache, partial
from pathlib import Path

from listenstick.api import diagnose_source
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.model import model_content, parse_model
from listenstick.machine.bearing import Bearing
from listenstick.results import Verdict
from listenstick.sources.blocks import Block, windows
from listenstick.sources.files import open_recording
from listenstick.sources.manifest import Row
from listenstick_lab.parallel import each

_parsed = lru_cache(maxsize=2)(parse_model)


def row_bearing(row: Row) -> Bearing:
    return Bearing(rpm=row.rpm, orders=row.orders)


def row_windows(row: Row, window_s: float) -> Iterator[Block]:
    recording = open_recording(row.file, rate_hz=row.rate_hz, channel=row.channel, array=row.array)
    return windows(recording.blocks(), window_s=window_s)


def diagnose_rows(rows: list[Row], model_file: Path | None, *, jobs: int | None) -> list[Verdict]:
    content, name = model_content(model_file)
    parse_model(content, name)  # a bad model is refused before any work
    return each(partial(diagnose_row, content), rows, doing="Diagnosing", jobs=jobs)


def diagnose_row(model: bytes, row: Row) -> Verdict:
    """What `listenstick diagnose` would say, given the row's facts as flags."""
    known = astuple(row.orders) if row.orders else None
    config = Config(bearings=(BearingConfig(rpm=row.rpm, orders=known),))
    array = ArrayConfig(
        type="respeaker" if row.array else None, rate_hz=row.rate_hz, channel=row.channel
    )
    (verdict,) = diagnose_source(row.file, config, array, _parsed(model, "the model"))
    return replace(verdict, spectrum=None)
