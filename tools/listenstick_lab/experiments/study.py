"""What every experiment is given, and the table that it may give back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import soxr

from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.machine.bearing import HEALTHY
from listenstick.machine.catalogue import look_up
from listenstick.sources.manifest import Row, read_manifest
from listenstick.sources.simulator import Scene, render
from listenstick.storing import write_whole
from listenstick_lab.datasets.recordings import row_windows
from listenstick_lab.experiments.bench import Sound
from listenstick_lab.plan import Plan, Search

Size = TypeVar("Size")

CREDITS = {
    "cwru": "Case Western Reserve University Bearing Data Center",
    "fstf": "A. Ait Ben Ahmed, doi:10.17632/n9y9c7xrz3.1, CC BY 4.0",
    "hit-spectraquest": "Harbin Institute of Technology, doi:10.1088/1361-6501/ac7941",
}
STATES = (HEALTHY, "inner", "outer", "ball")
CWRU_RPM = 1797
# One recording for each of STATES, all near 1,800 rpm, and the rate at which they are compared.
_MACHINES = {
    "cwru": (12_000, ("97", "105", "130", "118")),
    "fstf-stethoscope": (16_000, ("healthy_1812", "inner_1812", "outer_1809", "ball_1812")),
}
_MARKED = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
_SECONDS = 5  # what the shortest of them lasts


@dataclass(frozen=True)
class ResultTable:
    columns: dict[str, str]  # each heading, with the format of its numbers
    rows: Sequence[Sequence[object]]

    def lines(self) -> list[str]:
        formats = self.columns.values()
        cells = [
            [v if isinstance(v, str) else format(v, f) for v, f in zip(row, formats, strict=True)]
            for row in self.rows
        ]
        head, *body = (f"| {' | '.join(row)} |" for row in [list(self.columns), *cells])
        return [head, "|---" * len(self.columns) + "|", *body]


@dataclass(frozen=True, eq=False)
class MachineSounds:
    """One machine in each of STATES."""

    name: str
    rate_hz: int
    sounds: dict[str, Floats]
    credit: str | None


@dataclass(frozen=True, eq=False)
class Study:
    data: Path | None = None  # the folder of public recordings
    quick: bool = False
    seed: int = 0
    jobs: int | None = None
    model_file: Path | None = None  # None for the starter
    sound: Sound | None = None  # for the benchmarks

    @cached_property
    def rows(self) -> list[Row]:
        return read_manifest(self.data / "manifest.csv") if self.data else []

    @property
    def samples(self) -> Floats:
        assert self.sound
        return self.sound.samples

    def effort(self, seed: int) -> Plan:
        """For one run of a paper's search for C and g."""
        return Plan(seed=seed, search=self.size(Search(), Search(population=4, iterations=2)))

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    def seeds(self, full: int) -> range:
        return range(self.seed, self.seed + self.size(full, 1))

    def machines(self) -> list[MachineSounds]:
        """Those whose recordings the manifest lists, CWRU's first; else a simulated one."""
        listed = {(row.file.parent.name, row.file.stem): row for row in self.rows}
        real = []
        for name, (rate_hz, stems) in _MACHINES.items():
            if all((name, stem) in listed for stem in stems):
                rows = [listed[name, stem] for stem in stems]
                sounds = {s: _start(row, rate_hz) for s, row in zip(STATES, rows, strict=True)}
                real.append(MachineSounds(name, rate_hz, sounds, credits(rows)[0]))
        return self.size(real, real[:1]) or [self._simulated()]

    def _simulated(self) -> MachineSounds:
        rate_hz, sounds = _MACHINES["cwru"][0], {}
        for take, state in enumerate(STATES):
            faults = {} if state == HEALTHY else {state: 5.0}
            scene = Scene(CWRU_RPM, look_up("6205").orders, faults, build=self.seed)
            sounds[state] = render(scene, seconds=_SECONDS, rate_hz=rate_hz, seed=take)
        return MachineSounds("simulated 6205", rate_hz, sounds, None)


def credits(rows: Sequence[Row]) -> list[str]:
    return [CREDITS.get(rig, rig) for rig in sorted({row.rig or "an unnamed rig" for row in rows})]


def _start(row: Row, rate_hz: int) -> Floats:
    window = next(row_windows(row, _SECONDS))
    samples: Floats = window.samples[0].astype(np.float64)
    if window.rate_hz != rate_hz:
        samples = soxr.resample(samples, window.rate_hz, rate_hz)
    return samples[: _SECONDS * rate_hz]


def marked_tables(page: Path) -> list[str]:
    """The names of the tables that a page, and then its README, hold between marks."""
    try:
        names = [_MARKED.findall(each.read_text("utf-8")) for each in _with_readme(page)]
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{page} cannot be read ({error}); give docs/accuracy.md") from error
    if not names[0]:
        raise InputError(f"{page} marks no table to refill; give docs/accuracy.md")
    return [name for marked in names for name in marked]


def refill(page: Path, name: str, table: str) -> None:
    def filled(mark: re.Match[str]) -> str:
        return f"<!-- {name} -->\n{table}\n<!-- end -->" if mark[1] == name else mark[0]

    for each in _with_readme(page):
        if name in _MARKED.findall(text := each.read_text("utf-8")):
            write_whole(each, _MARKED.sub(filled, text).encode())


def _with_readme(page: Path) -> list[Path]:
    """The README beside docs/ repeats the headline figures, so one run refills both."""
    folder = page.resolve().parent
    readme = folder.parent / "README.md"
    return [page, readme] if folder.name == "docs" and readme.is_file() else [page]
