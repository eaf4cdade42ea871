"""Long files: an array's WAV through the real command, and a logger's CSV through the reader.

The WAV lasts LISTENSTICK_BENCH_HOURS, and one hour at most or if that is not set. The CSV has ten
million rows for that hour. Each file is deleted as soon as it has been measured.
"""

import csv
import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from listenstick.machine.catalogue import look_up
from listenstick.sources.files import open_recording
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.room import Placed, Room, render_array
from listenstick_lab.experiments.bench import RATE_HZ, Measurement, bench_hours
from listenstick_lab.experiments.bench.pipeline import peak_megabytes
from listenstick_lab.experiments.study import Study

_LOOP_S = 12
_ROWS_AN_HOUR = 10_000_000
_ROWS_A_WRITE = 10_000


def run(study: Study) -> Iterator[Measurement]:
    hours = min(bench_hours(1), 1)
    if sys.platform != "win32":
        with TemporaryDirectory() as folder:
            rows = _array_wav(Path(folder), loops=math.ceil(hours * 3600 / _LOOP_S))
        yield from rows
    with TemporaryDirectory() as folder:
        rows = _logger_csv(Path(folder), study, math.ceil(hours * _ROWS_AN_HOUR / _ROWS_A_WRITE))
    yield from rows


def _array_wav(folder: Path, *, loops: int) -> list[Measurement]:
    fault = render(Scene(1800, look_up("6205").orders, {"outer": -2.0}), seconds=_LOOP_S)
    raw = render_array([Placed(fault, 90)], Room())
    six = np.vstack([raw.mean(axis=0), raw, np.zeros_like(raw[0])]) * 0.5 / np.abs(raw).max()
    wav, sheet = folder / "array.wav", folder / "results.csv"
    with soundfile.SoundFile(wav, "w", RATE_HZ, len(six), "PCM_16") as file:
        for _ in range(loops):
            file.write(six.T)

    machine = ("--array", "respeaker", "--rpm", "1800", "--bearing", "6205")
    start = time.perf_counter()
    peak = peak_megabytes("diagnose", str(wav), *machine, "--csv", str(sheet))
    detail = f"{wav.stat().st_size / 1e6:.0f} MB, simulated, in {time.perf_counter() - start:.0f} s"
    (result,) = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    seconds = loops * _LOOP_S
    right = result["faults"] == "outer" and float(result["length_s"]) == seconds
    return [
        Measurement(
            f"6 channels for {seconds / 60:g} min, resident", peak, "MB", None, 250, detail
        ),
        Measurement("heard whole, and its fault named", right, at_least=1, detail=result["faults"]),
    ]


def _logger_csv(folder: Path, study: Study, writes: int) -> list[Measurement]:
    path, count = folder / "logger.csv", writes * _ROWS_A_WRITE
    values = [f",{value:.6g}\n" for value in study.samples[:_ROWS_A_WRITE].tolist()]
    with path.open("w") as file:
        file.write("Time (s),Acceleration (g)\n")
        for first in range(0, count, _ROWS_A_WRITE):
            file.write("".join(f"{i / RATE_HZ:.7f}{cell}" for i, cell in enumerate(values, first)))

    start = time.perf_counter()
    recording = open_recording(path)
    read = sum(block.samples.shape[-1] for block in recording.blocks())
    seconds = time.perf_counter() - start
    right = (read, recording.rate_hz, recording.notes) == (count, RATE_HZ, ())
    size, found = f"{path.stat().st_size / 1e6:.0f} MB", f"{read:,} at {recording.rate_hz:g} Hz"
    return [
        Measurement(f"CSV of {count:,} rows, read in", seconds, "s", at_most=15, detail=size),
        Measurement("read whole, at its own rate", right, at_least=1, detail=found),
    ]
