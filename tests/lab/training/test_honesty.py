"""Splits, intervals, fingerprints and the loudness warning."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from listenstick.errors import InputError
from listenstick.sources.manifest import Row
from listenstick_lab.datasets.recordings import CheckedRow, marks
from listenstick_lab.evaluation import loudness_warnings, rate
from listenstick_lab.plan import Plan, read_plan
from listenstick_lab.training.splits import inner_folds
from listenstick_lab.training.train import design


def rows_of(bearings, takes):
    """`bearings` says how many there are of each label."""
    units = [(label, f"{label}{n}") for label, count in bearings.items() for n in range(count)]
    return [
        Row(file=Path(f"{line}.wav"), label=label, unit=unit, line=line)
        for line, (label, unit) in enumerate(units * takes)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_no_fold_trains_or_searches_on_a_bearing_that_it_is_scored_on(seed):
    rng = np.random.default_rng(seed)
    bearings = {label: rng.integers(2, 6 if seed % 2 else 200) for label in ("healthy", "a", "b")}
    rows = rows_of(bearings, rng.integers(1, 4))
    layout = design(rows, Plan(seed=seed, geometry=False))
    assert layout.split == "bearing"
    for job, test in zip(layout.jobs, layout.tests, strict=True):
        assert not {row.unit for row in test} & {row.unit for row in job.rows + job.tuning}
        assert {row.label for row in job.rows} == set(bearings)
    scored = [row for test in layout.tests for row in test]
    assert len(set(scored)) == len(scored) >= min(len(rows) / 2, 1000)


def test_a_class_with_one_bearing_makes_it_a_split_by_recording():
    layout = design(rows_of({"healthy": 1, "a": 4}, 3), Plan(geometry=False))
    assert layout.split == "recording"
    assert "only one bearing labelled healthy" in layout.method


def test_a_large_set_is_searched_once():
    layout = design(rows_of({"healthy": 300, "a": 300}, 1), Plan(geometry=False))
    assert all(job.tuning == layout.whole.tuning != job.rows for job in layout.jobs)
    assert "not scored" in layout.method


@pytest.mark.parametrize("seed", range(10))
def test_inner_folds_keep_recordings_whole_and_fit_on_every_class(seed):
    rng = np.random.default_rng(seed)
    class_of = np.repeat([0, 1, 2], [1, *rng.integers(2, 6, 2)])
    groups = np.arange(class_of.size).repeat(rng.integers(2, 9, class_of.size))
    for fit, test in inner_folds(groups, class_of[groups], seed):
        assert set(class_of[groups[fit]]) == {0, 1, 2}
        assert set(groups[fit]) & set(groups[test]) <= {0}  # the only recording of its class


@pytest.mark.parametrize(("count", "total"), [(0, 8), (6, 7), (48, 48), (300, 1000)])
def test_intervals_are_wilsons(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert (rate(count, total).low, rate(count, total).high) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(("gap_db", "warned"), [(0, False), (15, True)])
def test_loudness_is_warned_of_when_it_follows_the_label(gap_db, warned):
    rng = np.random.default_rng(0)
    recordings = [
        CheckedRow(row, 3, 16000, rng.normal(gap_db * bool(row.faults), 3), marks(np.zeros(1)))
        for row in rows_of({"healthy": 10, "a": 10}, 1)
    ]
    assert bool(loudness_warnings(recordings)) == warned


def test_marks_know_an_excerpt_but_not_another_take_or_a_shared_hum():
    one, other = np.random.default_rng(0).normal(size=(2, 100_000))
    hum = np.r_[np.zeros(9000), np.sin(np.arange(50_000) / 50.1)]
    assert set() < set(marks(3 * one[33_333:70_000] + 1)) <= set(marks(one))
    assert not set(marks(np.r_[hum, one])) & set(marks(np.r_[hum, other]))


@pytest.mark.parametrize(
    ("text", "bounds"),
    [("", (1, 9)), ("[search]\nk = [6, 3]", (3, 6)), ("[settings]\nk = 5", (5, 5))],
)
def test_a_plan_bounds_or_fixes_a_search(tmp_path, text, bounds):
    (tmp_path / "p.toml").write_text(text)
    assert read_plan(tmp_path / "p.toml").search.bounds("k", (1, 9)) == bounds


@pytest.mark.parametrize(
    "text", ["sead = 1", "[search]\nk = [1, 2, 3]", "[search]\nk = 4\n[settings]\nk = 5", "="]
)
def test_a_bad_plan_is_refused(tmp_path, text):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match=r"p\.toml"):
        read_plan(tmp_path / "p.toml")
