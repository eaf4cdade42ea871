import re

import pytest
from typer.testing import CliRunner

from listenstick_lab.cli import app
from listenstick_lab.experiments import PAPERS

ALWAYS_SIMULATED = {"three-tones", "screen", "nu1004", "component-choice"}


def reproduce(*arguments, status=0):
    words = ["reproduce", "--quick", "--jobs", "1", *map(str, arguments)]
    env = {"LISTENSTICK_DATA": None}
    done = CliRunner().invoke(app, words, env=env, catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done.stderr if status else done.stdout


@pytest.mark.parametrize("name", PAPERS.functions)
def test_each_experiment_writes_a_table_and_a_figure_and_says_on_what(data, tmp_path, name):
    printed = reproduce(name, "--data", data, "-o", tmp_path / "new")
    page = (tmp_path / "new" / f"{name}.md").read_text("utf-8")
    assert page.startswith(printed)
    assert ("Simulated." if name in ALWAYS_SIMULATED else "Real recordings: ") in page
    assert "A quick run" in page
    assert re.search(r"^\|---.*\n\| .*\d", page, re.MULTILINE)
    assert not re.search(r"\b(nan|inf)\b", page)
    assert (tmp_path / "new" / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_without_recordings_it_simulates_and_says_so(tmp_path):
    printed = reproduce("mode-search", "unseen-paper-a", "-o", tmp_path)
    assert printed.count("Simulated.") == 2
    assert "Real recordings" not in printed


def test_bad_arguments_are_refused_before_any_work(tmp_path):
    assert "choose from three-tones" in reproduce("screen", "paper-c", "-o", tmp_path, status=1)
    assert "manifest.csv" in reproduce("screen", "--data", tmp_path, "-o", tmp_path, status=1)
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    assert "name another folder" in reproduce("screen", "-o", tmp_path / "file", status=1)
