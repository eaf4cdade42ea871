"""What the tests of the monitor share: the manual's pin table, and a monitor fed by hand."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from listenstick.config import parse_config
from listenstick.diagnosis.measure.levels import band_levels_db
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.commands import Command
from listenstick.monitor.core import Monitor
from listenstick.monitor.history.recorder import Recorder
from listenstick.results import Line, Spectrum, State, Verdict
from listenstick.sources.blocks import Block
from listenstick.stream import WindowVerdict

_MANUAL = (Path(__file__).parents[1] / "docs" / "ring.md").read_text("utf-8")
GPIO = re.search(r"```toml\n(.*?)```", _MANUAL, re.DOTALL)[1]
PINS = {name: int(pin) for name, pin in re.findall(r"(\w+) = (\d+)", GPIO)}
_HEAD, _, *_ROWS = (
    [cell.strip() for cell in line.replace("`", "").strip("|").split("|")]
    for line in re.search(r"\| Situation.*?\n\n", _MANUAL, re.DOTALL)[0].strip().splitlines()
)
PIN_TABLE = {row[0]: dict(zip(_HEAD[1:], row[1:], strict=True)) for row in _ROWS}

UNLATCHED = "[alarm]\nlatch = false"
NOON = 1_800_000_000.0
WINDOW = Block(np.random.default_rng(0).integers(-900, 900, (4, 16000)) / np.float32(2**15), 16000)
_LINE = Line("outer", 1, 107.5, 107.25, 20.0)
_SPECTRUM = Spectrum(0.5, np.arange(200, dtype=np.float32) / 8)
_VERDICTS = {
    "o": (State.OK, "Quiet."),
    "w": (State.WARNING, "Weak.", ("outer",), 1790.0, (_LINE,)),
    "d": (State.DAMAGE, "Strong.", ("outer",), 1790.0, (_LINE,)),
    "i": (State.DAMAGE, "Strong.", ("inner",)),
    "k": (State.WARNING, "Knocks."),
    "u": (State.UNKNOWN, "Silence."),
    "s": (State.STOPPED, "Stopped."),
}


class FedMonitor:
    """A monitor with a clock of the test's, and a history if it is given a folder.

    Nothing latches unless the config has an [alarm] table.
    """

    def __init__(self, folder=None, toml="", *, names=("de",), wall=NOON, is_set=True, **options):
        self.steady, self.offset, self.is_set = 0.0, wall, is_set
        config = parse_config(toml if "[alarm]" in toml else f"{toml}\n{UNLATCHED}", Path())
        clock = MonitorClock(
            steady=lambda: self.steady,
            wall=lambda: self.offset + self.steady,
            is_set=lambda: self.is_set,
        )
        options = {"max_mb": config.history.max_mb, "patience_s": None} | options
        self.recorder = Recorder(folder, **options) if folder else None
        self.monitor = Monitor(config, names, clock, self.recorder)
        self.store = self.monitor.store
        self.monitor.start()
        self.events = self.monitor.post()

    def hear(
        self, script, bearing="de", array="array", seconds=3.0, lost=False, window=WINDOW, **details
    ):
        """A window for each letter. Returns the first letter of each state shown."""
        shown = ""
        heard = {} if lost else {"window": window}
        octaves = () if lost else band_levels_db(window.samples, window.rate_hz).octaves
        for letter in script:
            self.steady += seconds
            verdict = Verdict(bearing, *_VERDICTS[letter], spectrum=_SPECTRUM, **details)
            learned = verdict.health_db is not None
            sound = replace(verdict.sound, octaves_db=octaves, as_learned=learned)
            verdict = replace(verdict, sound=sound)
            self.monitor.take(WindowVerdict(array, verdict, seconds, **heard))
            self.events += self.monitor.post()
            shown += self.view(bearing).status.shown.state[0]
        return shown

    def command(self, action, bearing=None, **details):
        self.monitor.obey(Command(action, "a fitter", bearing, **details))
        self.events += self.monitor.post()

    def view(self, bearing="de"):
        return next(view for view in self.store.snapshot().bearings if view.name == bearing)

    @property
    def kinds(self):
        return [event.kind for event in self.events if event.kind.of_alarm]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.monitor.finish()
        if self.recorder:
            self.recorder.close()
