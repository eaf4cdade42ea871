"""The parts of the accuracy page that could go wrong without anyone seeing."""

from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from listenstick.results import State, Verdict
from listenstick_lab.cli import app
from listenstick_lab.datasets import trials
from listenstick_lab.experiments import accuracy


@pytest.mark.parametrize("stage", [stage for stage in accuracy.WITHOUT if stage != "nothing"])
def test_each_switch_really_changes_the_diagnosis(stage):
    (trial,) = trials.shafts(1, rpms=(1500, 1501), seconds=3.2, drift_per_s=0.02)
    whole, without = (accuracy.ours(None, each, trial) for each in ("nothing", stage))
    assert whole.scores != without.scores
    assert accuracy.ours(None, "nothing", trial) == whole


def test_noise_is_mixed_in_at_its_level():
    signal, noise = trials.plain_noise(6)[::5]
    tone = replace(signal, sound=lambda: (np.sin(2 * np.pi * np.arange(32000) / 8), 16000))
    (mixed,) = trials.drowned([tone], [noise], 6)
    power = np.abs(np.fft.rfft(mixed.sound()[0])) ** 2
    assert (power[2001:11000].sum() - power[4000]) / power[4000] == pytest.approx(4, rel=0.05)


def test_the_counts_follow_the_scoring_rules():
    inner, outer, ball = trials.shafts(3, rpms=(900, 901), seconds=1)
    (healthy,) = trials.shafts(1, rpms=(900, 901), seconds=1, faulty=False)
    said = [("inner", "ball"), ("inner",), ("cage",), ()]
    verdicts = [Verdict("", State.WARNING, "", faults) for faults in said]
    results = accuracy.Results(list(zip([inner, outer, ball, healthy], verdicts, strict=True)))
    assert results.score() == ["0 of 0", "1 of 3", 1, 1, "3 of 3", "1 of 1"]


def test_only_what_is_marked_is_refilled(tmp_path, monkeypatch):
    monkeypatch.setattr(accuracy, "stages", lambda _: "new")
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- stages -->\nold\n<!-- end -->\nAfter\n")
    assert CliRunner().invoke(app, ["accuracy", str(page), str(tmp_path)]).exit_code == 0
    assert page.read_text() == "Before\n<!-- stages -->\nnew\n<!-- end -->\nAfter\n"
