import json
from datetime import date, timedelta
from functools import cache

import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render
from listenstick_lab.cli import app
from reports import Written

BEARING = '[[bearing]]\nname = "{}"\nrpm = 1800\ndesignation = 6205\n'


@cache
def _sound(fault_db, seed):
    faults = {} if fault_db is None else {"inner": fault_db}
    samples = render(Scene(1770, look_up("6205").orders, faults, build=2), seconds=3, seed=seed)
    return 0.05 * samples / abs(samples).max()


class SimulatedPlant:
    """Simulated 6205s, visited every 30 days. The last of six visits was yesterday."""

    def __init__(self, folder):
        self.folder = folder

    def day(self, visit):
        return date.today() - timedelta(days=1 + 30 * (5 - visit))

    def record(self, name, fault_db=None, *, seed=0, gain_db=0):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, _sound(fault_db, seed) * 10 ** (gain_db / 20), 16000, "PCM_24")
        return path

    def add(self, point, faults_db, *, last=5):
        machine, bearing = point.split("/")
        (self.folder / machine).mkdir(parents=True, exist_ok=True)
        with (self.folder / machine / "machine.toml").open("a") as config:
            config.write(BEARING.format(bearing))
        for visit, fault_db in enumerate(faults_db, last + 1 - len(faults_db)):
            self.record(f"{point}/{self.day(visit)}.wav", fault_db, seed=visit)

    def route(self, *flags):
        words = ["route", str(self.folder), "--jobs", "1", *map(str, flags)]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        return Written(result, self.folder.parent / "route.html")

    def points(self, *flags, status=0):
        done = self.route("--json", *flags)
        assert done.status == status, done.errors
        self.errors = done.errors
        records = map(json.loads, done.output.splitlines())
        return {f"{each['machine']}/{each['bearing']}": each for each in records}


@pytest.fixture
def plant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return SimulatedPlant(tmp_path / "works")
