import time
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace

from listenstick.config import parse_config
from listenstick.diagnosis.baseline import file
from listenstick.diagnosis.model import load_model
from listenstick.monitor.history import open_history
from listenstick.monitor.learning import Learning
from listenstick.monitor.service import Service
from listenstick.sources.blocks import Block
from listenstick.traces import traces_of
from monitor_parts import WINDOW, FedMonitor

FROZEN = Path(__file__).parents[1] / "frozen"
CONFIG = """
state_dir = "."
[[array]]
device = "simulated"
{}
[[bearing]]
name = "de"
rpm = 1800
designation = "6205"
"""


class Recording:
    """The frozen healthy machine as live sound, in ever new noise so that it does not repeat."""

    device, overruns = "simulated", 0

    def __init__(self):
        samples, self._rate_hz = soundfile.read(FROZEN / "healthy.flac", dtype="float32")
        self._parts = cycle(np.split(samples[: 3 * self._rate_hz], 6))
        self._rng = np.random.default_rng(0)

    @contextmanager
    def stream(self):
        yield self

    def read(self):
        time.sleep(0.1)
        part = next(self._parts)
        noise = self._rng.normal(0, part.std() / 10, part.size).astype(np.float32)
        return Block((part + noise)[None], self._rate_hz)


@pytest.mark.parametrize("baseline", ["none", "taught", "self-learned"])
def test_a_live_monitor_gives_its_window_and_keeps_its_spectrum(tmp_path, baseline):
    learned = file.load(FROZEN / "baseline.json")
    (usual,) = learned.conditions
    louder = replace(usual, levels_db=tuple(db + 20 for db in usual.levels_db))
    learned = replace(learned, conditions=(louder, usual))
    if baseline == "self-learned":
        path = Learning((), tmp_path)._path("array")
        file.write(replace(learned, first=learned.conditions), path)
    file.write(learned, tmp_path / "taught.json")
    config = parse_config(
        CONFIG.format('baseline = "taught.json"' * (baseline == "taught")), tmp_path
    )
    with ExitStack() as opened:
        service = Service(config, lambda *_: None, opened, Recording().stream)
        assert service.present("de") is None
        deadline_s, kept = time.monotonic() + 60, []
        while not kept and time.monotonic() < deadline_s:
            service.step()
            service.flush()
            with open_history(tmp_path) as history:
                kept = history.routine_spectra("de", most=1)
        present = service.present("de")
        assert service.present("another") is None
    assert service.present("de") is None
    assert present.settings == load_model().metadata.settings
    assert present.condition == (None if baseline == "none" else usual)
    traces = traces_of(present.window, present.verdict.spectrum, present.settings)
    assert traces.bands_hz
    assert traces.waveform.rms == pytest.approx(kept[0].traces.waveform.rms, rel=0.05)
    assert kept[0].verdict.rpm == pytest.approx(1800, rel=0.02)


def test_the_window_is_the_monitors_own_and_goes_with_its_sensor():
    fed = FedMonitor()
    assert fed.hear("ood") == "oou"
    latest = fed.monitor.examined("de")
    assert (latest.window is WINDOW, latest.verdict.state) == (True, "damage")
    fed.hear("u", lost=True)
    assert fed.monitor.examined("de") is None
