import numpy as np
import pytest

from listenstick.messages import progress_text, with_progress
from listenstick.progress import DAY_S, Course, Progress, progress_of
from listenstick.results import State, Urgency, Verdict


def series(days, level_db, step_days=1 / 24, seed=0, scatter_db=0.3):
    times = np.arange(0, days + 1e-9, step_days)
    levels = level_db(times) + np.random.default_rng(seed).normal(0, scatter_db, times.size)
    return list(zip(times * DAY_S, levels, strict=True))


def test_one_point_is_new_and_has_no_rate():
    progress = progress_of([(5 * DAY_S, 20.0)], since=3 * DAY_S)
    assert (progress.course, progress.age_s, progress.db_per_day) == ("new", 2 * DAY_S, None)


@pytest.mark.parametrize(
    ("days", "course"), [(0.1, "new"), (6, "new"), (8, "steady"), (200, "steady")]
)
def test_a_flat_level_is_steady_once_it_has_been_followed_for_a_week(days, course):
    assert progress_of(series(days, lambda day: 20 + 0 * day)).course == course


@pytest.mark.parametrize(("db_per_day", "step_days"), [(0.2, 1 / 24), (2, 1 / 24), (0.2, 30)])
def test_a_ramp_grows_at_its_own_rate(db_per_day, step_days):
    progress = progress_of(series(90, lambda day: db_per_day * day, step_days))
    assert progress.course == "growing"
    assert progress.db_per_day == pytest.approx(db_per_day, rel=0.2)


@pytest.mark.parametrize(("ago", "course"), [(0.2, "growing"), (5, "growing"), (60, "steady")])
def test_a_fault_that_doubled_after_steady_months_is_growing_for_a_time(ago, course):
    assert progress_of(series(200, lambda day: 6.0 * (day > 200 - ago))).course == course


@pytest.mark.parametrize("seed", range(3))
def test_neither_the_days_loads_nor_one_odd_hour_nor_a_fall_is_growth(seed):
    points = series(12, lambda day: 3 * np.sign(np.sin(2 * np.pi * day)), seed=seed)
    assert {progress_of(points[:n]).course for n in range(8 * 24, len(points))} == {"steady"}
    assert progress_of([*series(12, np.zeros_like), (12.04 * DAY_S, 20)]).course == "steady"
    assert progress_of(series(12, np.negative, seed=seed)).course == "steady"


@pytest.mark.parametrize(
    ("levels", "course"),
    [
        ((20, 21), "steady"),
        ((20, 26), "growing"),
        ((20, 22, 24), "growing"),
        ((9, 20, 20, 21), "steady"),
    ],
)
def test_monthly_visits_in_any_order(levels, course):
    points = [(31 * DAY_S * n, db) for n, db in enumerate(levels)]
    assert progress_of(points[::-1]).course == course


def test_the_urgency_chooses_the_advice_and_a_doubling_time_needs_a_day():
    growing = Progress(Course.GROWING, 9 * DAY_S, 12.0, 8 * DAY_S)
    alarms = (Verdict("b", State.DAMAGE, "Strong.", urgency=each) for each in Urgency)
    assert len({with_progress(alarm, growing).advice for alarm in alarms}) == 3
    assert "up 12 dB in 8 days, doubling in 4 days" in progress_text(growing)
    assert "doubling" not in progress_text(Progress(Course.GROWING, 900, 12.0, 600))
