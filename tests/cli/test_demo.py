import itertools

from typer.testing import CliRunner

from listenstick.cli import app, demo_show
from listenstick.monitor.demo import CHAPTERS


def demo(**env):
    return CliRunner().invoke(app, ["demo"], env=env, catch_exceptions=False).stdout


def test_in_a_pipe_the_ring_points_at_the_failing_bearing_alone():
    text = demo()
    rows = [line.split() for line in text.splitlines() if line.startswith("  [")]
    states = [state for state, _ in itertools.groupby(row[3] for row in rows)]
    assert (states[0], states[-2:]) == ("OK", ["WARNING", "DAMAGE"])
    assert {tuple(row[-2:]) for row in rows} == {("fan-end", "OK")}
    assert rows[-1][0] == "[....OOO.....]"  # 120, 150 and 180 degrees
    assert "WARNING" not in text.partition("A pit opens")[0]
    assert "last word: DAMAGE (inner) at the drive-end" in text
    assert "\x1b" not in text


def test_in_a_terminal_it_ends_on_a_red_pointer(monkeypatch):
    monkeypatch.setattr(demo_show, "_SHOW_S", 0)
    monkeypatch.setattr("listenstick.monitor.demo.CHAPTERS", CHAPTERS[-1:])
    text = demo(FORCE_COLOR="1", NO_COLOR=None, TERM="xterm", COLORTERM="truecolor")
    assert text.rpartition("A simulated")[2].count("38;2;255;0;0m●") == 3
