"""The parts of the accuracy page that could go wrong without anyone seeing."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from listenstick.results import State, Verdict
from listenstick_lab.cli import app
from listenstick_lab.datasets import trials
from listenstick_lab.experiments import ACCURACY, accuracy, scoring, stages
from listenstick_lab.experiments.study import Study, marked_tables

ROOT = Path(__file__).parents[2]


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


def test_the_data_may_be_given_by_a_relative_path(refill, monkeypatch, tmp_path):
    monkeypatch.setattr(stages, "stages", lambda study: str(study.data))
    monkeypatch.chdir(tmp_path)
    assert str(tmp_path.resolve()) in refill("--table", "stages", data=".")[1]


def test_only_what_is_marked_is_refilled_and_a_missing_peer_stops_nothing(refill, monkeypatch):
    monkeypatch.setattr(stages, "stages", lambda _: "new")
    monkeypatch.setitem(sys.modules, "predictive_maintenance_mcp", None)
    result, page = refill()
    assert (result.exit_code, page) == (0, PAGE.replace("old", "new", 1))
    assert "the peer is not installed" in result.stderr
    assert refill("--table", "peer")[1] == refill("--quick")[1] == PAGE
    assert "choose from by_rig" in refill("--table", "rigs")[0].stderr


def test_the_page_and_the_readme_mark_every_table():
    assert sorted(marked_tables(ROOT / "docs/accuracy.md")) == sorted(ACCURACY.functions)


def test_one_run_refills_the_page_and_the_readme(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "stages", lambda _: "stage")
    monkeypatch.setattr(accuracy, "peer", lambda _: "rival")
    monkeypatch.setattr(accuracy, "headline", lambda _: "summary")
    text = "Top\n<!-- headline -->\nold\n<!-- end -->\n"
    (readme := tmp_path / "README.md").write_text(text)
    for folder, summary in (("drafts", "old"), ("docs", "summary")):
        (page := tmp_path / folder / "accuracy.md").parent.mkdir()
        page.write_text(PAGE)
        CliRunner().invoke(app, ["accuracy", str(page), str(tmp_path)], catch_exceptions=False)
        assert page.read_text() == PAGE.replace("old", "stage", 1).replace("old", "rival")
        assert readme.read_text() == text.replace("old", summary)


def totals(text, column, row=""):
    """The sums of a column's counts and of their totals, over the rows whose names hold `row`."""
    found = []
    for table in re.findall(r"(?m)(?:^\|.*\n?)+", text):
        heads, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
        for cells in (cells for cells in rows if row in cells[0]):
            for head, cell in zip(heads, cells, strict=True):
                title, _, total = head.partition(", of ")
                if title == column and cell:
                    found.append([int(n) for n in [*cell.split(" of "), total][:2]])
    assert found
    return np.sum(found, axis=0).tolist()


def test_the_readmes_bad_figures_are_those_of_the_page():
    """Refilling one table alone must not leave the README behind."""
    readme = (ROOT / "README.md").read_text("utf-8")
    page = (ROOT / "docs/accuracy.md").read_text("utf-8")
    tables = dict(re.findall(r"(?s)<!-- (\w+) -->\n(.*?)<!-- end -->", page))
    faulty = "\n".join(tables[name] for name in ("by_rig", "more_rigs", "on_the_mains", "pumps"))
    assert totals(readme, "Faults called `ok`") == totals(faulty, "False greens")
    assert totals(readme, "Wrong part") == totals(faulty, "Wrong")
    for ours, theirs in (
        ("Noise", totals(tables["no_fault"], "Flagged")),
        ("FSTF", totals(faulty, "False alarms", "FSTF")),
        ("vanes not declared", totals(faulty, "False alarms", "undeclared")),
    ):
        assert totals(readme, "False alarms", ours) == theirs


def test_the_headline_counts_the_verdicts_of_the_other_tables(data, monkeypatch):
    monkeypatch.setattr(scoring, "ours", lambda *_: Verdict("", State.WARNING, "", ("inner",)))
    study = Study(data, jobs=1)
    *_, (_, pumps) = ACCURACY.run(
        ["by_rig", "more_rigs", "on_the_mains", "no_fault", "pumps"], study
    )
    monkeypatch.setattr(scoring, "ours", lambda *_: pytest.fail("a trial was diagnosed again"))
    alarms = totals(accuracy.headline(study), "False alarms", "vanes not declared")
    assert alarms == totals(pumps, "False alarms", "undeclared") == [96, 96]


def test_only_a_total_that_a_whole_column_shares_goes_to_its_heading():
    rows = [["a", "1 of 8", "1 of 8", "1 of 8"], ["b", "2 of 8", "2 of 9", ""]]
    assert scoring.table(["Rig", "Same", "Other", "Gap"], rows).splitlines()[::2] == [
        "| Rig | Same, of 8 | Other | Gap |",
        "| a | 1 | 1 of 8 | 1 of 8 |",
    ]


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
