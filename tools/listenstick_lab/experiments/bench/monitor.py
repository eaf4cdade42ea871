"""The real monitor process with its history on: a healthy day, a fault, and a storm of alarms.

The day is one simulated microphone, and lasts LISTENSTICK_BENCH_HOURS (24 unless set). Its sound
is made just ahead of the monitor and deleted behind it. Each hour is another machine, and each
ten minutes loops one take. There is no neighbour, and no baseline is learned. The storm is a
simulated array. A whole day takes about 20 minutes. Linux only.
"""

import json
import math
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import soundfile

from listenstick.errors import InputError
from listenstick.monitor.history import open_history
from listenstick_lab.datasets import day
from listenstick_lab.experiments.bench import RATE_HZ, Measurement, bench_hours, memory_mb
from listenstick_lab.experiments.bench.pipeline import COMMAND
from listenstick_lab.experiments.study import Study

_BEARING = f'[[bearing]]\nrpm = {day.RATED_RPM}\ndesignation = "{day.DESIGNATION}"\n'
_CAP_MB = 3.5
_FAULT_S = 90
_STORM_ALARMS = 30


class _MonitorProcess:
    """Runs `listenstick monitor`, and reads its memory and its folder's size at each record."""

    def __init__(self, folder: Path, config: str) -> None:
        self.state, self._config = folder / "state", folder / "config.toml"
        self._config.write_text(f"{_BEARING}[history]\nmax_mb = {_CAP_MB}\n{config}")
        self.resident_mb: list[float] = []
        self.peak_mb = self.stored_mb = 0.0

    def records(self, paths: list[Path]) -> Iterator[dict[str, Any]]:
        command = [COMMAND, "monitor", str(self._config), "--state-dir", str(self.state), "--json"]
        with subprocess.Popen([*command, "--replay", *paths], stdout=subprocess.PIPE) as process:
            for line in process.stdout or ():
                self._measure(process.pid)
                yield json.loads(line)
        if process.returncode:
            raise InputError("the monitor failed; see its message above")

    def _measure(self, pid: int) -> None:
        if sizes := memory_mb(pid):
            self.resident_mb.append(sizes["VmRSS"])
            self.peak_mb = sizes["VmHWM"]
        with suppress(FileNotFoundError):  # the journal comes and goes
            stored = sum(path.stat().st_size for path in self.state.iterdir())
            self.stored_mb = max(self.stored_mb, stored / 1e6)


def run(study: Study) -> Iterator[Measurement]:
    if sys.platform != "linux":
        return
    spells = max(round(bench_hours(24) * 6), 1)
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        yield from _day(Path(one), spells)
        yield from _storm(Path(other))


def _day(folder: Path, spells: int) -> Iterator[Measurement]:
    paths = [folder / f"{number}.wav" for number in range(spells + 1)]

    def make(number: int) -> None:
        if number < spells:
            soundfile.write(paths[number], day.healthy_spell(number), RATE_HZ)

    soundfile.write(paths[-1], day.faulty_spell(spells - 1, _FAULT_S), RATE_HZ)
    make(0)
    make(1)
    # Each hour is another machine, which a baseline of the first would rightly tell.
    replay = _MonitorProcess(
        folder, f"[[array]]\nlearn = false\nrunning_dbfs = {day.RUNNING_DBFS}\n"
    )
    states: Counter[str] = Counter()
    alarms, raised_s, flagged, spell = [], math.inf, False, 0
    healthy_s = spells * day.SPELL_S
    # While this makes a spell, the monitor fills the pipe and waits, well short of that spell.
    for record in replay.records(paths):
        if (number := int(Path(record["file"]).stem)) > spell:
            paths[spell].unlink()
            make((spell := number) + 1)
        was, flagged = flagged, record["state"] in ("warning", "damage")
        if number < spells:
            states[record["state"]] += 1
            alarms += [f"{record['time']:.0f} s"] * (flagged and not was)
        elif flagged and "outer" in record["faults"]:
            raised_s = min(raised_s, record["time"] - healthy_s)

    hours = f"{healthy_s / 3600:g} h"
    shares = ", ".join(f"{state} {n / states.total():.1%}" for state, n in states.most_common())
    detail = f"{shares}; at {', '.join(alarms[:10])}" if alarms else shares
    yield Measurement(
        f"alarms in {hours} of healthy running", len(alarms), at_most=0, detail=detail
    )
    yield Measurement("then a clear fault raises one in", min(raised_s, _FAULT_S), "s", at_most=60)
    yield Measurement(f"monitor over {hours}, resident", replay.peak_mb, "MB", at_most=150)
    tenths = np.array_split(replay.resident_mb, 10)
    early, late = median(tenths[1]), median(tenths[-1])
    detail = f"{early:.1f} MB to {late:.1f} MB"
    yield Measurement(
        "its growth, second tenth to last", late - early, "MB", at_most=5, detail=detail
    )
    yield Measurement("its state folder", replay.stored_mb, "MB", at_most=_CAP_MB)


def _storm(folder: Path) -> Iterator[Measurement]:
    rng = np.random.default_rng(0)
    takes = {"faulty": day.faulty_spell(0, 12), "healthy": day.healthy_spell(0)[: 12 * RATE_HZ]}
    for name, x in takes.items():
        microphones = x[:, None] + rng.normal(0, 0.05 * x.std(), (x.size, 4))  # from straight above
        soundfile.write(folder / f"{name}.wav", microphones, RATE_HZ)
    quick = "warning_after_s = 1\ndamage_after_s = 1\nclear_after_s = 1\nlatch = false\n"
    replay = _MonitorProcess(folder, f'[[array]]\ntype = "respeaker"\n[alarm]\n{quick}')
    for _ in replay.records([folder / f"{name}.wav" for name in takes] * _STORM_ALARMS):
        pass
    with open_history(replay.state) as history:
        raised = [event for event in history.events() if event.kind == "raised"]
        clips = sum(history.evidence(event).clip is not None for event in raised)
    yield Measurement("alarms kept from a storm", len(raised), at_least=_STORM_ALARMS)
    detail = f"the last {clips} clips are left"
    yield Measurement("its state folder", replay.stored_mb, "MB", at_most=_CAP_MB, detail=detail)
    yield Measurement("monitor with an array, resident", replay.peak_mb, "MB", at_most=150)
