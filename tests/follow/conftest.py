import itertools
import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from typer.testing import CliRunner

import listenstick
from analysers import block_of, starter
from listenstick.config import parse_config
from listenstick.machine.catalogue import look_up
from listenstick.monitor.commands import Command
from listenstick.monitor.replay import Replay
from listenstick.sources.manifest import read_manifest
from listenstick.sources.simulator import Scene, render
from listenstick.stream import analyser_for
from listenstick_lab.cli import app as lab
from listenstick_lab.datasets import trials

RATE_HZ = 16000


class Sounds:
    """Fresh simulated sound, and noise, at 16 kHz."""

    def __init__(self):
        self._seeds = itertools.count()

    def machine(self, seconds, faults=None, *, rpm=1772, db=0, **scene):
        scene = Scene(rpm, look_up("6205").orders, faults or {}, **scene)
        return 10 ** (db / 20) * render(scene, seconds=seconds, seed=next(self._seeds))

    def noise(self, like, db, *, slope=0, band_hz=(0, RATE_HZ)):
        """As long as `like`, and so many decibels louder. A `slope` of 1 makes it pink."""
        spectrum = np.fft.rfft(np.random.default_rng(next(self._seeds)).standard_normal(like.size))
        hz = np.fft.rfftfreq(like.size, 1 / RATE_HZ)
        spectrum *= np.maximum(hz, 20) ** (-slope / 2) * ((hz > band_hz[0]) & (hz < band_hz[1]))
        noise = np.fft.irfft(spectrum, like.size)
        return noise * like.std() / noise.std() * 10 ** (db / 20)


class Watched:
    """A monitor on recordings, with default settings but for those given."""

    def __init__(self, toml="", *, rpm=1800, taught=None, bearing="designation = 6205"):
        toml = f'[[bearing]]\nname = "de"\nrpm = {rpm}\n{bearing}\n{toml}'
        if taught is not None:
            Path("taught.toml").write_text(toml)
            listenstick.learn(taught, RATE_HZ, config="taught.toml", output="b.json", force=True)
            toml += '\n[[array]]\nbaseline = "b.json"'
        config = parse_config(toml if "[[array]]" in toml else f"{toml}\n[[array]]", Path.cwd())
        self.replay = Replay(config, analyser_for(config, config.arrays[0], starter(), live=True))
        self.reports = []

    def hear(self, *sounds, rate_hz=RATE_HZ):
        """The first letter of the state shown after each window."""
        self.reports = [r for x in sounds for r in self.replay.hear([block_of(x, rate_hz)])]
        return "".join(report.status.shown.state[0] for report in self.reports)

    def command(self, action):
        self.replay.monitor.obey(Command(action, "a fitter"))

    @property
    def status(self):
        return self.reports[-1].status


class Route:
    """One point, whose visits end before today."""

    def __init__(self, toml="rpm = 1800\ndesignation = 6205", *, folder="plant", step_days=30):
        self.plant, self.step_days, self.visits = Path(folder), step_days, 0
        (self.plant / "fan/de").mkdir(parents=True)
        (self.plant / "fan/machine.toml").write_text(f'[[bearing]]\nname = "de"\n{toml}')

    def day(self, visit):
        return date.today() - timedelta(days=self.step_days * (100 - visit))

    def visit(self, *sounds, rate_hz=RATE_HZ):
        for x in sounds:
            path = self.plant / f"fan/de/{self.day(self.visits)}.wav"
            soundfile.write(path, x, int(rate_hz), "FLOAT")
            self.visits += 1

    def listed(self, *flags, exit_code=0):
        words = ["route", self.plant, "--jobs", 1, "--overdue-days", 9999, "--json", *flags]
        done = CliRunner().invoke(lab, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == exit_code, done.stderr
        self.notes = done.stderr
        return json.loads(done.stdout.splitlines()[0])


@pytest.fixture
def sounds():
    return Sounds()


@pytest.fixture
def watched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Watched


@pytest.fixture
def route(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Route


@pytest.fixture(scope="session")
def recorded(data):
    """A public recording at 16 kHz, by its path with no suffix."""
    rows = [
        row for name in ("manifest", "adi", "more") for row in read_manifest(data / f"{name}.csv")
    ]
    by_name = {row.file.relative_to(data).with_suffix("").as_posix(): row for row in rows}

    def read(name):
        x, rate_hz = trials.recorded([by_name[name]])[0].sound()
        return soxr.resample(np.ravel(x), rate_hz, RATE_HZ)

    return read
