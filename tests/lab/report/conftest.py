import base64
import re
from xml.etree import ElementTree

import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render
from listenstick_lab.cli import app


@pytest.fixture(scope="session")
def takes(tmp_path_factory):
    """Simulated recordings of a 6205 at 1770 rpm."""
    folder, orders = tmp_path_factory.mktemp("takes"), look_up("6205").orders
    for name, faults in {"sound": {}, "inner": {"inner": 0.0}}.items():
        samples = render(Scene(1770, orders, faults, build=3), seconds=9)
        soundfile.write(folder / f"{name}.wav", samples, 16000)
    soundfile.write(folder / "silent.wav", 0 * samples, 16000)
    return folder


class Written:
    def __init__(self, result, path):
        self.status, self.errors, self.path = result.exit_code, result.stderr, path
        self.html = path.read_text(encoding="utf-8") if path.exists() else ""
        self.text = " ".join(re.sub(r"(?s)<style>.*?</style>|<.*?>", " ", self.html).split())
        self.states = re.findall(r'class="verdict (\w+)"', self.html)
        pictures = re.findall(r'alt="(.*?)" src="data:image/svg\+xml;base64,(.*?)"', self.html)
        # The words in each chart, by its title.
        self.charts = {
            title: [text.strip() for text in ElementTree.XML(base64.b64decode(svg)).itertext()]
            for title, svg in pictures
        }


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, output="report.html"):
        words = ["report", *map(str, arguments), "-o", output]
        return Written(CliRunner().invoke(app, words, catch_exceptions=False), tmp_path / output)

    return run
