"""Labelled recordings of random machines, written to a folder."""

from functools import partial
from pathlib import Path

import soundfile

from listenstick.errors import InputError
from listenstick.machine.bearing import HEALTHY
from listenstick.sources.manifest import Row, write_manifest
from listenstick_lab.parallel import each
from listenstick_lab.scenes import random_case


def write_recordings(folder: Path, *, count: int, seed: int, jobs: int | None) -> Path:
    """Returns the manifest's path."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; give a new folder, so that nothing is lost")
        rows = each(partial(_write, folder, seed), range(count), doing="Simulating", jobs=jobs)
    except (OSError, soundfile.LibsndfileError) as error:
        raise InputError(f"{folder}: cannot be written ({error}); give another folder") from error
    write_manifest(folder / "manifest.csv", rows)
    return folder / "manifest.csv"


def _write(folder: Path, seed: int, number: int) -> Row:
    case = random_case(seed, number)
    label = "+".join(case.faults) or HEALTHY
    file = folder / f"{number:05}-{label}.wav"
    # Under a screen's exciter, 16 bits would lose the fault.
    soundfile.write(file, case.samples(), case.rate_hz, "PCM_24")
    return Row(
        file=file,
        label=label,
        rpm=case.stated_rpm,
        orders=case.scene.orders,
        unit=f"simulated-{seed}-{number}",
        rig="simulated",
    )
