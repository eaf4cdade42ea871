import shutil
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
import soundfile

from listenstick.config import AlarmConfig
from listenstick.results import Sound, State, Verdict
from listenstick_lab.report.dating import DatedBy, TakeDate
from listenstick_lab.report.series import Visit, summarise
from listenstick_lab.report.trend import TrendPoint, trend_chart

MACHINE = ("--rpm", "1800", "--bearing", "6205")


def visit(day, verdict):
    dated = TakeDate(86_400 * day, DatedBy.NAME, 86_400 * day, 86_400 * (day + 1))
    return Visit(str(day), dated, verdict)


@pytest.mark.parametrize(
    ("heard", "state", "onset"),
    [
        ("oowwd", "damage", 2),
        ("owuus", "warning", 1),  # not hearing it ends nothing
        ("owo", "ok", None),
        ("odo", "damage", 1),
        ("odww", "damage", 1),
        ("odooo", "damage", 1),
        ("owoww", "warning", 1),
        ("owooww", "warning", 4),
        ("oou", "unknown", None),
    ],
)
def test_an_alarm_has_one_onset_and_ends_only_on_a_sound_bearing(heard, state, onset):
    states = {each[0]: each for each in State}
    visits = [visit(n, Verdict("b", states[letter], "")) for n, letter in enumerate(heard)]
    summary = summarise(visits, AlarmConfig())
    assert summary.verdict.state == state
    assert (summary.onset and int(summary.onset.name)) == onset


@pytest.mark.parametrize(
    ("raised_by", "sound"),
    [
        ({"health_db": 9.0}, {"health_db": 0.0, "sound": Sound(as_learned=True)}),
        ({"velocity_mm_s": 6.0, "iso_zone": "C"}, {"velocity_mm_s": 1.0, "iso_zone": "A"}),
    ],
)
def test_a_visit_that_lacks_the_measure_of_an_alarm_does_not_end_it(raised_by, sound):
    def after(**measured):
        verdicts = (
            Verdict("b", State.WARNING, "", **raised_by),
            Verdict("b", State.OK, "", **measured),
        )
        visits = [visit(n, each) for n, each in enumerate(verdicts)]
        return summarise(visits, AlarmConfig()).verdict.state

    assert (after(), after(**sound)) == ("warning", "ok")


@pytest.mark.parametrize(
    ("heard", "health_db", "course"),
    [
        ("w", [None], "new"),
        ("www", [8, 7, 8], "steady"),
        ("www", [8, 8, 14], "growing"),
        ("www", [12, 12, 4], None),
        ("ddw", [8, 8, 8], "steady"),
        ("www", [None] * 3, "new"),  # with nothing to measure it by, it is not called steady
    ],
)
def test_an_alarm_is_new_growing_or_steady(heard, health_db, course):
    states = {each[0]: each for each in State}
    alarm = [
        visit(30 * n, Verdict("b", states[letter], "", health_db=db))
        for n, (letter, db) in enumerate(zip(heard, health_db, strict=True))
    ]
    assert getattr(summarise(alarm, AlarmConfig()).progress, "course", None) == course


def test_a_series_is_one_finding_with_its_onset(report, takes, tmp_path):
    (tmp_path / "pump").mkdir()
    for month, take in {"Jan": "sound", "Feb": "sound", "Mar": "inner", "Apr": "inner"}.items():
        shutil.copy(takes / f"{take}.wav", tmp_path / "pump" / f"14 {month} 2024.wav")
    page = report(tmp_path / "pump", *MACHINE, "--series")
    assert (page.status, page.states) == (0, ["damage"])
    assert "Since 14 Mar 2024" in page.text
    (trend,) = page.trends
    assert [words for _, words in trend["marks"]] == ["onset 14 Mar 2024"]
    days = [datetime.fromtimestamp(at, UTC) for at in trend["plots"][0]["curves"][0]["times"]]
    assert [(day.month, day.day, day.hour) for day in days] == [(n, 14, 0) for n in (1, 2, 3, 4)]
    (viewer,) = page.viewers
    assert (len(viewer["takes"]), viewer["shown"], viewer["compared"]) == (4, 3, 0)
    assert page.text.index("pump, bearing 6205") < page.text.index("DAMAGE")


@pytest.mark.parametrize(
    ("name", "rpm", "orders", "onset"),
    [
        ("ims", 2000, "7.0921,8.9079,4.1975,0.4433", 57),
        ("xjtu", 2100, "3.0831,4.9169,2.0666,0.3854", 33),
    ],
)
def test_a_series_of_a_life_is_not_urgent_at_its_onset_and_is_before_its_end(
    report, data, tmp_path, name, rpm, orders, onset
):
    takes = sorted((data / name / "life").iterdir())
    days = [date(2020, 1, 1) + timedelta(n) for n in range(len(takes))]
    files = [
        shutil.copy(take, tmp_path / f"{day}.wav") for take, day in zip(takes, days, strict=True)
    ]
    flags = "--series", "--no-clips", "--rpm", rpm, "--orders", orders
    first, late = report(*files[:onset], *flags), report(*files[:-1], *flags)
    assert (first.states, late.states) == (["warning"], ["damage"])
    assert "urgent" not in first.text
    assert "urgent growing" in late.text
    assert f"Since {days[onset - 1]:%-d %b %Y}" in late.text


def test_an_old_series_is_not_green(report, takes, tmp_path):
    for name, ages in {"old": (100, 46), "recent": (100, 44)}.items():
        (tmp_path / name).mkdir()
        for age in ages:
            shutil.copy(takes / "sound.wav", f"{name}/{date.today() - timedelta(age)}.wav")
    old = report("old", *MACHINE, "--series")
    assert (old.states, report("recent", *MACHINE, "--series").states) == (["unknown"], ["ok"])
    assert "sound when last heard" in old.text


@pytest.mark.parametrize("name", ["pump{}.wav", "REC_20240314_10{:02}00.wav", "2024-03-{:02}.wav"])
def test_files_are_of_one_bearing_only_if_the_user_says_so(report, takes, tmp_path, name):
    (tmp_path / "all").mkdir()
    for n in range(1, 11):
        x, rate_hz = soundfile.read(takes / ("inner.wav" if n in (2, 4) else "sound.wav"), 48000)
        soundfile.write(tmp_path / "all" / name.format(n), x, rate_hz)
    (tmp_path / "all/plate.jpg").touch()
    page = report("all", *MACHINE, "--no-clips")
    assert page.states == ["damage"] * 2 + ["ok"] * 8
    assert "passed over plate.jpg" in page.text
    page = report("all", *MACHINE, "--series")
    assert page.states == ["damage"]
    assert ("was the bearing replaced" in page.text) != name.startswith("REC")  # one visit
    assert "Flagged 2 of 10" in page.text


def test_a_long_trend_stays_small_and_ends_at_its_last_value():
    minutes = np.delete(np.arange(50_000), np.s_[10_000:20_000])
    points = [TrendPoint(1.7e9 + 60 * n, State.OK, None, n / 9999, {"own": n % 2}) for n in minutes]
    points.append(TrendPoint(points[-1].time_s + 60, State.DAMAGE, None, 20.0))
    chart = trend_chart(points, "")
    assert len(repr(chart)) < 30_000
    (line,) = chart.plots[0].curves
    assert line.values.count(None) == 1  # broken at the gap
    assert (line.times[-1], line.values[-1]) == (points[-1].time_s, 20)
    assert [state for state, _, _ in chart.bars] == ["ok", "ok", "damage"]
    assert chart.bars[-1][1:] == (points[-1].time_s, chart.span[1])
