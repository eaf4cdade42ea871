"""Saving a take: unbroken, usable, under a new name, and for its owner and group only."""

import itertools
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import soundfile

from listenstick.cli.program import warn
from listenstick.diagnosis import quality
from listenstick.errors import InputError
from listenstick.hardware.errors import DeviceError
from listenstick.machine.bearing import HEALTHY
from listenstick.sources.blocks import Block
from listenstick.sources.manifest import normalise_label

_SHORTEST_S = 1.0


def checked_label(typed: str) -> str:
    label = normalise_label(typed)
    parts = label.split("+")
    if "" in parts or (HEALTHY in parts and len(parts) > 1) or not label.isprintable():
        raise InputError(f"the label {typed!r} will not do; give healthy, or faults joined by +")
    return label


def check_manifest(path: Path) -> None:
    """Before recording, since the machine may not be in this state again."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt") or path.is_dir():
        raise InputError(f"{path} is no manifest; give a file such as {path / 'manifest.csv'}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path.parent}: {error.strerror}; give another --manifest") from error


def save_take(blocks: Iterable[Block], folder: Path, label: str) -> tuple[Path, float]:
    """The new file and its length. What came before a failure, a gap or Ctrl-C is kept."""
    blocks = iter(blocks)
    first = next(blocks)  # so that no file is made where there is no sound
    try:
        with ExitStack() as undo:
            path = _new_file(folder, label)
            undo.callback(path.unlink)
            kept_s = _write(path, first, blocks)
            undo.pop_all()
    except (OSError, soundfile.SoundFileError) as error:
        raise InputError(
            f"{folder}: cannot take the recording ({error}); make room, or give another --manifest"
        ) from error
    return path, kept_s


def _new_file(folder: Path, label: str) -> Path:
    stem = re.sub(r"\W+", "-", label).strip("-")[:40] or "take"
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for number in itertools.count(1):  # a Pi with no clock repeats its times
        path = folder / f"{stem}-{stamp}{f'-{number}' if number > 1 else ''}.wav"
        if not os.path.lexists(path):
            break
    path.touch(0o640, exist_ok=False)
    return path


def _write(path: Path, first: Block, rest: Iterator[Block]) -> float:
    rate_hz, usable = round(first.rate_hz), 0
    with soundfile.SoundFile(path, "w", rate_hz, len(first.samples), "PCM_24") as file:
        try:
            for block in itertools.chain([first], rest):
                if block.gap and file.frames:
                    raise DeviceError("some sound was lost; close other programs, and try again")
                file.write(block.samples.T)
                if not all(map(quality.defect, block.samples)):
                    usable += block.samples.shape[-1]
        except (DeviceError, KeyboardInterrupt) as error:
            if file.frames < _SHORTEST_S * rate_hz:
                raise
            warn(f"note: the take ends early: {str(error) or 'interrupted'}")
        if usable < file.frames / 2:
            raise DeviceError(
                "the take is silence or clipping, and was not kept; see `listenstick doctor`"
            )
        return float(file.frames / rate_hz)
