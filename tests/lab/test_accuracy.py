"""The parts of the accuracy page that could go wrong without anyone seeing."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from listenstick.results import State, Verdict
from listenstick_lab.cli import app
from listenstick_lab.datasets import trials
from listenstick_lab.experiments import ACCURACY, scoring, stages
from listenstick_lab.experiments.study import Study, marked_tables


@pytest.mark.parametrize("stage", [stage for stage in scoring.WITHOUT if stage != "nothing"])
def test_each_switch_really_changes_the_diagnosis(stage):
    (trial,) = trials.shafts(1, rpms=(1500, 1501), seconds=3.2, drift_per_s=0.02)
    # In noise, or the scores would all round to nearly one.
    (trial,) = trials.drowned([trial], trials.plain_noise(1), 3)
    whole, without = (scoring.ours(None, each, trial) for each in ("nothing", stage))
    assert whole.scores != without.scores
    assert scoring.ours(None, "nothing", trial) == whole


def test_noise_is_mixed_in_at_its_level():
    signal, noise = trials.plain_noise(6)[::5]
    tone = replace(signal, made=lambda: (np.sin(2 * np.pi * np.arange(32000) / 8), 16000))
    (mixed,) = trials.drowned([tone], [noise], 6)
    power = np.abs(np.fft.rfft(mixed.sound()[0])) ** 2
    assert (power[2001:11000].sum() - power[4000]) / power[4000] == pytest.approx(4, rel=0.05)


def test_the_counts_follow_the_scoring_rules():
    inner, outer, ball = trials.shafts(3, rpms=(900, 901), seconds=1)
    (healthy,) = trials.shafts(1, rpms=(900, 901), seconds=1, faulty=False)
    said = [("inner", "ball"), ("inner",), ("cage",), ()]
    verdicts = [Verdict("", State.WARNING, "", faults) for faults in said]
    results = scoring.Results(list(zip([inner, outer, ball, healthy], verdicts, strict=True)))
    columns = ("Clear faults right", "Right", "Wrong", "Extra", "Flagged", "False alarms")
    assert results.cells(*columns) == ["", "1 of 3", "1 of 3", "1 of 3", "3 of 3", "1 of 1"]


PAGE = "Before\n<!-- stages -->\nold\n<!-- end -->\n<!-- peer -->\nold\n<!-- end -->\nAfter\n"


@pytest.fixture
def refill(tmp_path):
    def run(*flags, data=tmp_path):
        (page := tmp_path / "page.md").write_text(PAGE)
        words = ["accuracy", str(page), str(data), "--jobs", "1", *flags]
        return CliRunner().invoke(app, words, catch_exceptions=False), page.read_text()

    return run


def test_only_what_is_marked_is_refilled_and_a_missing_peer_stops_nothing(refill, monkeypatch):
    monkeypatch.setattr(stages, "stages", lambda _: "new")
    monkeypatch.setitem(sys.modules, "predictive_maintenance_mcp", None)
    result, page = refill()
    assert (result.exit_code, page) == (0, PAGE.replace("old", "new", 1))
    assert "the peer is not installed" in result.stderr
    assert refill("--table", "peer")[1] == refill("--quick")[1] == PAGE
    assert "choose from by_rig" in refill("--table", "rigs")[0].stderr


def test_the_page_marks_every_table():
    page = Path(__file__).parents[2] / "docs/accuracy.md"
    assert sorted(marked_tables(page)) == sorted(ACCURACY.functions)


def test_the_further_rigs_are_scored(refill, data):
    result, _ = refill("--quick", "--table", "more_rigs", data=data)
    rows = [line.split(" | ") for line in result.stdout.splitlines() if line.startswith("| ")]
    recio = dict(zip(rows[0], rows[3], strict=True))
    assert recio["Right"] == ""  # no part is stated
    assert recio["Flagged"].endswith(" of 4")


def test_a_sound_is_made_once_and_a_trial_runs_once():
    (trial,), made = trials.shafts(1, rpms=(1500, 1501), seconds=3.2), []
    counted = replace(trial, made=lambda: made.append(1) or trial.made())
    study, groups = Study(jobs=1), ([counted], [counted.telling(orders=None)])
    told, alone = scoring.results_of(study, *groups)
    assert (told.cells("Right"), alone.cells("Right")) == (["1 of 1"], ["0 of 1"])
    assert scoring.results_of(study, [counted])[0].pairs[0][1] is told.pairs[0][1]
    assert made == [1]
