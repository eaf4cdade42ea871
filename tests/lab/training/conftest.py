import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.machine.bearing import orders_from_geometry
from listenstick.sources.manifest import Row, write_manifest
from listenstick.sources.simulator import Scene, render
from listenstick_lab.cli import app

ORDERS = orders_from_geometry(9, 7.94, 39.04)
SOUNDS = {
    "healthy": {},
    "inner": {"faults": {"inner": 8.0}},
    "outer": {"faults": {"outer": 8.0}},
    "whine": {"sounds": {"shaft": -8.0, "knocks": 15.0, "whine": 10.0}, "tilt_db": 2.0},
}
QUICK = "folds = 2\n[search]\nk = [4, 5]\nalpha = 200\npopulation = 4\niterations = 2\n"


class Site:
    """One simulated machine, recorded into a folder."""

    def __init__(self, folder):
        self.folder = folder

    def row(self, sound, rpm, *, label=None, geometry=False, rate_hz=16000, gain=1.0, **more):
        file = self.folder / f"{sound}-{rpm}-{rate_hz}-{gain}.wav"
        if not file.exists():
            scene = Scene(rpm=rpm, orders=ORDERS, build=1, **SOUNDS[sound])
            seed = rpm + list(SOUNDS).index(sound)
            x = render(scene, seconds=3.1, rate_hz=rate_hz, seed=seed)
            soundfile.write(file, gain * x, rate_hz, "FLOAT")
        facts = {"rpm": rpm, "orders": ORDERS} if geometry else {}
        return Row(file=file, label=label or sound, **facts, **more)

    def manifest(self, name, rows):
        write_manifest(self.folder / f"{name}.csv", rows)
        return self.folder / f"{name}.csv"

    def plan(self, name, text):
        (self.folder / f"{name}.toml").write_text(text)
        return self.folder / f"{name}.toml"


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="session")
def lab():
    def run(*arguments, jobs=1):
        words = [*map(str, arguments), *(["--jobs", str(jobs)] if jobs else [])]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    return run


@pytest.fixture(scope="session")
def own_words(site):
    """Arguments that train without geometry on the user's own labels, at three speeds."""
    words = {"healthy": "Good", "inner": "rumble", "outer": "Tick Tock"}
    rows = [site.row(s, rpm, label=w) for s, w in words.items() for rpm in (1200, 1500, 1800)]
    return "train", site.manifest("own", rows), "--config", site.plan("quick", QUICK)


@pytest.fixture(scope="session")
def own_model(site, lab, own_words):
    result = lab(*own_words, "-o", site.folder / "own.onnx")
    assert result.exit_code == 0, result.stderr
    return site.folder / "own.onnx"
