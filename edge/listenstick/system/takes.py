"""Saving a take: unbroken, usable, under a new name, and for its owner and group only."""

import itertools
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import soundfile
from msgspec.structs import replace

from listenstick.config import BearingConfig, Config
from listenstick.config.flags import Flags, choose_array, choose_bearings
from listenstick.descriptions import subject
from listenstick.diagnosis import quality
from listenstick.errors import InputError
from listenstick.hardware.errors import DeviceError
from listenstick.machine.bearing import HEALTHY
from listenstick.monitor.capture import Hear, as_live
from listenstick.sources.blocks import Block
from listenstick.sources.manifest import Row, append_row, normalise_label

_SHORTEST_S = 1.0
_RESERVE_BYTES = 2**18  # held back while recording, so that a full disk has room for the manifest


def record_take(
    label: str,
    manifest: Path,
    config: Config,
    flags: Flags,
    warn: Callable[[str], None],
    *,
    hear: Hear,
    seconds: float,
    name: str | None,
    unit: str | None,
    array: str | None,
) -> tuple[Path, str, float]:
    """The new file, its label as the manifest has it, and its length."""
    if not 1 <= seconds <= 600:
        raise InputError(f"--seconds {seconds:g} is out of range; give 1 to 600")
    label = checked_label(label)
    described = described_for_take(config, name, flags)
    bearing = described.resolve()
    source = as_live(choose_array(config, array=array))
    _check_manifest(manifest)

    warn(f"Recording {seconds:g} s...")
    file, kept_s = save_take(hear(source, seconds), manifest.parent, label, warn)
    number = described.catalogue_number() if bearing.estimate else None
    row = Row(
        file=file,
        label=label,
        rpm=bearing.rpm,
        rpm_measured=bearing.rpm_measured,
        orders=bearing.orders if number or not bearing.estimate else None,
        bearing=number,
        # Takes of one bearing must share a unit, or training would be scored on what it has heard.
        unit=unit or subject(config.machine, bearing.name),
        rig=config.machine,
        array=source.type,
        machine_type=bearing.machine_type,
    )
    try:
        append_row(manifest, row)
    except InputError as error:
        raise InputError(f"{error}. The take is saved as {file}") from error
    return file, label, kept_s


def described_for_take(config: Config, name: str | None, flags: Flags) -> BearingConfig:
    named = tuple(bearing for bearing in config.bearings if name in (None, bearing.name))
    if len(named) > 1 or (name is not None and not named):
        names = " or ".join(bearing.name for bearing in config.bearings) or "a bearing in --config"
        raise InputError(f"say which bearing the label is for, with --name {names}")
    described = choose_bearings(replace(config, bearings=named), flags)[0]
    if described.resolve().top_rpm:
        raise InputError("a take has one speed, and not a range; give its shaft's speed as --rpm")
    return described


def checked_label(typed: str) -> str:
    label = normalise_label(typed)
    parts = label.split("+")
    if "" in parts or (HEALTHY in parts and len(parts) > 1) or not label.isprintable():
        raise InputError(f"the label {typed!r} will not do; give healthy, or faults joined by +")
    return label


def _check_manifest(path: Path) -> None:
    """Before recording, since the machine may not be in this state again."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt") or path.is_dir():
        raise InputError(f"{path} is no manifest; give a file such as {path / 'manifest.csv'}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path.parent}: {error.strerror}; give another --manifest") from error


def save_take(
    blocks: Iterable[Block], folder: Path, label: str, warn: Callable[[str], None]
) -> tuple[Path, float]:
    """The new file and its length. What came before a gap, a full disk or Ctrl-C is kept."""
    blocks = iter(blocks)
    first = next(blocks)  # so that no file is made where there is no sound
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as reserve, ExitStack() as undo:
            reserve.write(os.urandom(_RESERVE_BYTES))  # zeros take no room on some disks
            path = _new_file(folder, label)
            undo.callback(path.unlink)
            kept_s = _write(path, first, blocks, warn)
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


def _write(path: Path, first: Block, rest: Iterator[Block], warn: Callable[[str], None]) -> float:
    rate_hz, channels = round(first.rate_hz), len(first.samples)
    frames = usable = 0
    with soundfile.SoundFile(path, "w", rate_hz, channels, "PCM_24") as file:
        try:
            for block in itertools.chain([first], rest):
                if block.gap and frames:
                    raise DeviceError("some sound was lost; close other programs, and try again")
                _append(file, block)
                frames += block.samples.shape[-1]
                if not all(map(quality.defect, block.samples)):
                    usable += block.samples.shape[-1]
        except (DeviceError, InputError, KeyboardInterrupt) as error:
            if frames < _SHORTEST_S * rate_hz:
                raise
            warn(f"note: the take ends early: {str(error) or 'interrupted'}")
    if usable < frames / 2:
        raise DeviceError(
            "the take is silence or clipping, and was not kept; see `listenstick doctor`"
        )
    return frames / rate_hz


def _append(file: soundfile.SoundFile, block: Block) -> None:
    try:
        file.write(block.samples.T)
    except (soundfile.SoundFileError, AssertionError) as error:  # it asserts against a short write
        raise InputError(
            f"the disk of {Path(file.name).parent} is full or failing; "
            "make room, or give another --manifest"
        ) from error
