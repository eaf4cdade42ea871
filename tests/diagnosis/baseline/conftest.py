import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from listenstick.cli import app


class Desk:
    """The real commands, in a folder of their own."""

    def write(self, name, samples, rate_hz=16000):
        soundfile.write(name, np.transpose(samples), int(rate_hz), subtype="FLOAT")
        return name

    def run(self, *args):
        return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)

    def learn(self, *args):
        result = self.run("learn", *args, "-o", "B.json")
        assert result.exit_code == 0, result.stderr
        return result

    def records(self, *args):
        result = self.run(*args, "--baseline", "B.json", "--json")
        assert result.exit_code == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    def states(self, *args):
        return [record["state"] for record in self.records("diagnose", *args)]

    def refusal(self, *args):
        result = self.run(*args)
        assert result.exit_code == 1
        return result.stderr


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Desk()
