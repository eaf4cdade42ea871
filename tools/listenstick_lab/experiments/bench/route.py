"""A plant's year of monthly visits through the real command, and then one visit more.

It has LISTENSTICK_BENCH_POINTS points, 500 if that is not set. Their recordings are links to those
of ten simulated machines, one of which fails; the command cannot tell, and diagnoses every one.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import soundfile

from listenstick.errors import InputError, ListenstickError
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render
from listenstick_lab.experiments.bench import RATE_HZ, Measurement
from listenstick_lab.experiments.study import Study

PROGRAM = sys.executable, "-c", "from listenstick_lab.cli import main; main()"
VISITS = 12

_POINTS, _SECONDS, _JOBS = 500, 10, 2
_MACHINES, _ONSET = 10, 8
_CONFIG = "[[bearing]]\nrpm = 1480\ndesignation = 6205\n"


@dataclass(frozen=True)
class _Cost:
    wall_s: float
    cpu_s: float
    megabytes: float  # the peak of all its processes together


def point_count() -> int:
    text = os.environ.get("LISTENSTICK_BENCH_POINTS", str(_POINTS))
    if not text.isdecimal() or not (points := int(text)):
        raise InputError("LISTENSTICK_BENCH_POINTS is no count; give one, as 20")
    return points


def run(study: Study) -> Iterator[Measurement]:
    points = point_count()
    with TemporaryDirectory() as name:
        folder = Path(name)
        for visit in range(VISITS):
            add_visit(folder, points, visit)
        first = run_command(folder)
        add_visit(folder, points, VISITS)
        second = run_command(folder)
        size = (folder / "route.html").stat().st_size / 1e6
        listed = list(map(json.loads, (folder / "list.json").read_text().splitlines()))

    detail = f"by the clock, {_JOBS} processes"
    yield Measurement(f"{points} points, {VISITS} visits", first.wall_s, "s", None, 600, detail)
    each_s = first.cpu_s / points / VISITS
    yield Measurement("CPU for each recording", each_s, "s", detail="start-up and report included")
    yield Measurement("resident, all processes", first.megabytes, "MB", at_most=500)
    share, detail = second.cpu_s / first.cpu_s, f"of the CPU; {second.wall_s:.0f} s by the clock"
    yield Measurement(
        "one visit more", share, "x", None, 0.125 if points >= _POINTS else None, detail
    )
    yield Measurement("the report", size, "MB", at_most=10)
    right = sum(
        (each["since"] or "")[:10] == (str(_day(_ONSET)) if _fails(int(each["machine"])) else "")
        for each in listed
    )
    yield Measurement("points with the right onset, or none", right, at_least=points)


def _fails(point: int) -> bool:
    return point % _MACHINES == 0


def _day(visit: int) -> date:
    return date.today() - timedelta(days=30 * (VISITS - visit))


def add_visit(folder: Path, points: int, visit: int) -> None:
    for point in range(points):
        sound = folder / f"{point % _MACHINES}-{visit}.wav"
        if not sound.exists():
            faults = {"inner": visit - _ONSET - 2.0} if _fails(point) and visit >= _ONSET else {}
            scene = Scene(1470, look_up("6205").orders, faults, build=point)
            samples = render(scene, seconds=_SECONDS, seed=visit)
            soundfile.write(sound, 0.5 * samples / abs(samples).max(), RATE_HZ)
        place = folder / "plant" / str(point) / "drive end"
        place.mkdir(parents=True, exist_ok=True)
        (place.parent / "machine.toml").write_text(_CONFIG)
        (place / f"{_day(visit)}.wav").hardlink_to(sound)


def run_command(folder: Path) -> _Cost:
    words = ["route", "plant", "-o", "route.html", "--json", "--jobs", str(_JOBS)]
    start, peak = time.perf_counter(), 0
    cpu_s: dict[int, float] = {}
    with (folder / "list.json").open("w") as listing:
        command = psutil.Popen([*PROGRAM, *words], cwd=folder, stdout=listing)
        while command.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [command, *command.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                cpu_s |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            time.sleep(0.1)
    if command.returncode:
        raise ListenstickError("the route failed; its errors are above")
    return _Cost(time.perf_counter() - start, sum(cpu_s.values()), peak / 1e6)
