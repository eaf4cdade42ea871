import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile

from listenstick.results import State, Verdict
from listenstick_lab.report import dates
from listenstick_lab.report.series import (
    DatedBy,
    Visit,
    alarm_progress,
    date_of,
    series_among,
    summarise,
)
from listenstick_lab.report.trend import TrendPoint, trend_chart

MACHINE = ("--rpm", "1800", "--bearing", "6205")


@pytest.mark.parametrize(
    ("name", "moment"),
    [
        ("2024-03-14", (2024, 3, 14)),
        ("pump7_2024_3_4 take 2", (2024, 3, 4)),
        ("2004.02.12.10.32.39", (2004, 2, 12, 10, 32, 39)),
        ("t1-b1-2003.10.22.12.06.24", (2003, 10, 22, 12, 6, 24)),
        ("REC_20240314_101502", (2024, 3, 14, 10, 15, 2)),
        ("20240314101502", (2024, 3, 14, 10, 15, 2)),
        ("PXL_20240314_101502123", (2024, 3, 14, 10, 15, 2)),
        ("Voice 001_240314_101502", (2024, 3, 14, 10, 15, 2)),
        ("WhatsApp Audio 2024-03-14 at 3.15.02 PM", (2024, 3, 14, 15, 15, 2)),
        ("2024-03-14/take", (2024, 3, 14)),
        ("04.03.2024", (2024, 3, 4)),
        ("14-03-2024", (2024, 3, 14)),
        ("03-14-2024", (2024, 3, 14)),
        ("4 Sept 2024", (2024, 9, 4)),
        ("Mar 4, 2024", (2024, 3, 4)),
        ("March 2024", (2024, 3, 1)),
        ("2024-03", (2024, 3, 1)),
        ("2024-03-14 1480rpm", (2024, 3, 14)),
        ("2024-03-14 1450 rpm", (2024, 3, 14)),
    ],
)
def test_a_name_gives_its_date_in_local_time(name, moment):
    assert dates.date_in(name) == datetime(*moment).timestamp()


def test_a_name_may_state_its_zone():
    noon = datetime(2024, 3, 14, 12, tzinfo=UTC).timestamp()
    assert dates.date_in("20240314T120000Z") == dates.date_in("2024-03-14T14-00-00+0200") == noon


@pytest.mark.parametrize("name", ["take 12", "6205_1800", "acc_00001", "IR2_2000", "12345678"])
def test_other_numbers_are_no_date(name):
    assert dates.date_in(name) is None


def test_the_name_outranks_the_metadata_and_that_the_files_time():
    stamp, modified_s = datetime(2024, 5, 1, tzinfo=UTC), 1.75e9
    assert date_of("2024-03-14", stamp, modified_s)[1:] == ("name", "")
    assert date_of("take", stamp, modified_s) == (stamp.timestamp(), "metadata", "")
    unset = datetime(1970, 1, 2, tzinfo=UTC)
    assert date_of("take", unset, modified_s) == (modified_s, "file time", "")
    assert date_of("take", None, 0)[:2] == (None, "nothing")
    for name, words in {
        "03-04-2024": "day or the month first",
        "2024-02-30": "is no date",
        "2094-01-01": "cannot have been recorded",
    }.items():
        assert words in date_of(name, None, modified_s)[2]


@pytest.mark.parametrize(
    ("heard", "state", "onset"),
    [
        ("oowwd", "damage", 2),
        ("owuus", "warning", 1),  # not hearing it ends nothing
        ("owo", "ok", None),
        ("odo", "damage", 1),
        ("odww", "damage", 1),
        ("odoo", "ok", None),
        ("owoww", "warning", 1),
        ("owooww", "warning", 4),
        ("oou", "unknown", None),
    ],
)
def test_an_alarm_has_one_onset_and_ends_only_on_a_sound_bearing(heard, state, onset):
    states = {each[0]: each for each in State}
    visits = [
        Visit(str(n), 86_400 * n, DatedBy.NAME, Verdict("b", states[letter], ""))
        for n, letter in enumerate(heard)
    ]
    summary = summarise(visits)
    assert summary.verdict.state == state
    assert (int(summary.alarm[0].name) if summary.alarm else None) == onset


@pytest.mark.parametrize(
    ("raised_by", "sound"),
    [
        ({"health_db": 9.0}, {"health_db": 0.0}),
        ({"velocity_mm_s": 6.0, "iso_zone": "C"}, {"velocity_mm_s": 1.0, "iso_zone": "A"}),
    ],
)
def test_a_visit_that_lacks_the_measure_of_an_alarm_does_not_end_it(raised_by, sound):
    def after(**measured):
        verdicts = (
            Verdict("b", State.WARNING, "", **raised_by),
            Verdict("b", State.OK, "", **measured),
        )
        visits = [Visit(str(n), 86_400 * n, DatedBy.NAME, each) for n, each in enumerate(verdicts)]
        return summarise(visits).verdict.state

    assert (after(), after(**sound)) == ("warning", "ok")


@pytest.mark.parametrize(
    ("heard", "health_db", "course"),
    [
        ("w", [None], "new"),
        ("www", [8, 7, 8], "steady"),
        ("www", [8, 8, 14], "growing"),
        ("wwd", [8, 8, 9], "new"),  # as damage
        ("www", [12, 12, 4], None),
        ("ddw", [8, 8, 8], None),
        ("www", [None] * 3, None),  # with nothing to measure it by, it is not called steady
    ],
)
def test_an_alarm_is_new_growing_or_steady(heard, health_db, course):
    states = {each[0]: each for each in State}
    alarm = [
        Visit("", 30 * 86_400 * n, DatedBy.NAME, Verdict("b", states[letter], "", health_db=db))
        for n, (letter, db) in enumerate(zip(heard, health_db, strict=True))
    ]
    assert getattr(alarm_progress(alarm), "course", None) == course


@pytest.mark.parametrize(("after_s", "dated_by"), [(1e6, DatedBy.FILE_TIME), (60, DatedBy.NAME)])
def test_an_old_copy_or_a_second_take_ends_no_alarm(after_s, dated_by):
    flagged = Visit("2024-03-14", 1, DatedBy.NAME, Verdict("b", State.WARNING, ""))
    sound = Visit("other", after_s, dated_by, Verdict("b", State.OK, ""))
    assert summarise([flagged, sound]).verdict.state == "warning"


def test_names_show_which_recordings_are_of_one_point():
    names = [f"pump{n} 2024-0{month}-01.wav" for n in (1, 2) for month in (1, 2, 3)]
    names += [f"life/acc_{n:03}.csv" for n in range(10)] + ["fan1.wav", "fan2.wav", "fan3.wav"]
    assert [len(each) for each in series_among(map(Path, names))] == [3, 3, 10, 1, 1, 1]


def test_a_series_is_one_finding_with_its_onset(report, takes, tmp_path):
    (tmp_path / "pump").mkdir()
    for month, take in {"Jan": "sound", "Feb": "sound", "Mar": "inner", "Apr": "inner"}.items():
        shutil.copy(takes / f"{take}.wav", tmp_path / "pump" / f"14 {month} 2024.wav")
    page = report(tmp_path / "pump", *MACHINE)
    assert (page.status, page.states) == (0, ["damage"])
    assert "Since 14 Mar 2024" in page.text
    (trend,) = page.trends
    assert "onset 14 Mar 2024" in trend
    assert "14 Jan 2024 14 Apr 2024" in trend


def test_numbered_files_may_be_of_several_machines_so_none_hides_a_fault(report, takes, tmp_path):
    (tmp_path / "all").mkdir()
    for n in range(10):
        x, rate_hz = soundfile.read(takes / ("inner.wav" if n == 4 else "sound.wav"), 48000)
        soundfile.write(tmp_path / "all" / f"{n}.wav", x, rate_hz)
    page = report("all", *MACHINE)
    assert page.states == ["damage"]
    assert "Flagged 1 of 10 Shown 4.wav" in page.text
    assert report("all", *MACHINE, "--series").states == ["ok"]


def test_a_long_trend_stays_small_and_ends_at_its_last_value():
    minutes = np.delete(np.arange(50_000), np.s_[10_000:20_000])
    points = [TrendPoint(1.7e9 + 60 * n, State.OK, n / 9999, {"own": n % 2}) for n in minutes]
    points.append(TrendPoint(points[-1].time_s + 60, State.DAMAGE, 20.0))
    chart = trend_chart(points, dates.written, "")
    assert len(repr(chart)) < 30_000
    _, line, _ = chart.plots[0].curves[0]
    assert line.count("M") == 2  # broken at the gap
    assert line.endswith("L100 0")
    assert chart.bars[-1] == ("damage", 99.4, 0.6)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_a_day_is_written_as_it_was_named_in_any_zone(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "JST-9")
        time.tzset()
        day_s = dates.date_in("2024-03-14")
        seen = dates.written(day_s), dates.iso(day_s), dates.zone_name()
    time.tzset()
    assert seen == ("14 Mar 2024", "2024-03-14T00:00:00+09:00", "JST")
