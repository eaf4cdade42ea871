"""What the page is given to draw, from a real monitor and its history."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from listenstick.monitor.events import TrendSample
from listenstick.monitor.trend import TrendBuffer
from listenstick.results import Line, Spectrum, State, Verdict
from listenstick.stream import WindowVerdict
from listenstick.web.status import status_record
from monitor_parts import NOON, WINDOW, FedMonitor


def hear(fed, windows, hz=None):
    """Each with a spectrum of its own, which has a line at `hz` if there is a fault."""
    for _ in range(windows):
        db = np.zeros(400, np.float32)
        verdict = Verdict("de", State.OK, "Quiet.", spectrum=Spectrum(1.0, db))
        if hz:
            db[hz] = 20
            found = {"lines": (Line("outer", 1, hz, hz, 20),), "spectrum": verdict.spectrum}
            verdict = Verdict("de", State.DAMAGE, "Strong.", ("outer",), **found)
        fed.steady += 3
        fed.monitor.take(WindowVerdict("array", verdict, 3.0, window=WINDOW))
        fed.monitor.post()


def shown(fed):
    """What the spectrum is of, its age, its peaks and its marks."""
    spectrum = status_record(fed.store.snapshot())["bearings"][0]["spectrum"]
    marks = [line["found_hz"] for line in spectrum["lines"]]
    return spectrum["of"], spectrum["age_s"], np.flatnonzero(spectrum["db"]).tolist(), marks


def test_marks_stand_only_on_the_spectrum_that_they_were_found_in(tmp_path):
    with FedMonitor(tmp_path) as fed:
        hear(fed, 20, hz=100)
        raised_at = fed.store.snapshot().alarms[-1].time
        hear(fed, 5, hz=120)  # the drive has sped up
        assert shown(fed) == ("window", 0, [120], [120])
        hear(fed, 2)
        fed.offset += 5000  # setting the clock ages nothing
        fed.monitor.post()
        assert shown(fed) == ("alarm", 6, [120], [120])
    with FedMonitor(tmp_path, wall=raised_at + 86_400) as fed:
        hear(fed, 1)
        assert shown(fed) == ("raising", 86_403, [100], [100])


@pytest.mark.parametrize("loss", ["DELETE FROM evidence", "UPDATE evidence SET spectrum = x'01'"])
def test_an_alarm_whose_spectrum_is_lost_stands_and_marks_no_other(tmp_path, loss):
    with FedMonitor(tmp_path) as fed:
        hear(fed, 20, hz=100)
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as db, db:
        db.execute(loss)
    with FedMonitor(tmp_path, wall=NOON + 1000) as fed:
        hear(fed, 1)
        assert fed.view().status.shown.state is State.DAMAGE
        assert shown(fed) == ("window", 0, [], [])


def trend_of(minutes, levels):
    samples = zip(NOON + 60 * np.asarray(minutes), levels, strict=True)
    return TrendBuffer(TrendSample(at, "de", State.OK, health_db=db) for at, db in samples).trend


def test_a_weeks_trend_ends_on_the_first_minute_of_a_rise():
    trend = trend_of(range(10_080), [0.0] * 10_079 + [20.0])
    (points,) = trend.segments
    assert points[-1] == trend.points[-1] == (NOON + 60 * 10_079, 20)
    assert {db for _, db in points[:-1]} == {0}
    assert trend.slope_db_per_day == 0


@pytest.mark.parametrize("seed", range(10))
def test_the_trend_breaks_at_each_long_stop_and_stays_small(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 700, 7), rng.integers(40, 700, 7)  # of runs and stops, in minutes
    starts = np.cumsum(sum(lengths)) - sum(lengths)
    runs = [np.arange(start, start + n) for start, n in zip(starts, lengths[0], strict=True)]
    minutes = np.concatenate(runs)
    segments = trend_of(minutes, rng.normal(0, 1, minutes.size)).segments
    ends = [[(points[n][0] - NOON) / 60 for n in (0, -1)] for points in segments]
    assert ends == [[run[0], run[-1]] for run in runs]
    assert sum(map(len, segments)) < 200
