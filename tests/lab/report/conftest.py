import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render
from listenstick_lab.cli import app
from reports import Written
from servers import chromium


@pytest.fixture(scope="session")
def takes(tmp_path_factory):
    """Simulated recordings of a 6205 at 1770 rpm."""
    folder, orders = tmp_path_factory.mktemp("takes"), look_up("6205").orders
    for name, faults in {"sound": {}, "inner": {"inner": 0.0}}.items():
        samples = render(Scene(1770, orders, faults, build=2), seconds=9)
        soundfile.write(folder / f"{name}.wav", samples, 16000)
    soundfile.write(folder / "silent.wav", 0 * samples, 16000)
    return folder


@pytest.fixture(scope="module")
def browser(lacking):
    with chromium(lacking) as opened:
        yield opened


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, output="report.html"):
        words = ["report", *map(str, arguments), *(["-o", output] if output else [])]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        return Written(result, tmp_path / (output or result.stdout.strip()))

    return run
