import os
import random
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from listenstick.config import AlarmConfig
from listenstick.results import State, Verdict
from listenstick_lab.report import dates
from listenstick_lab.report.dating import date_takes
from listenstick_lab.report.series import Visit, in_order, last_heard_s, summarise


def start_s(name):
    (period,) = dates.periods_in(name)
    return period.start_s


def at(text):
    return datetime.fromisoformat(text).astimezone()


@pytest.fixture
def dated(tmp_path):
    """Each take is a name, or a name with its metadata's time, and then its file's."""

    def date(*takes, **options):
        given = []
        for number, take in enumerate(takes):
            name, stamp, modified = (*([take] if isinstance(take, str) else take), None, None)[:3]
            (path := tmp_path / str(number)).touch()
            if modified:
                os.utime(path, (at(modified).timestamp(),) * 2)
            given.append((path, name, stamp and at(stamp)))
        return date_takes(given, **options)

    return date


def standing(found, heard):
    states = {each[0]: each for each in State}
    takes = [
        Visit(str(n), date, Verdict("b", states[letter], ""))
        for n, (date, letter) in enumerate(zip(found, heard, strict=True))
    ]
    return summarise(in_order(takes), AlarmConfig(latch=False)).verdict.state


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
        ("28th December 2024", (2024, 12, 28)),
        ("2nd of May 2024", (2024, 5, 2)),
        ("December 3rd, 2024", (2024, 12, 3)),
        ("2024-Mar-14", (2024, 3, 14)),
        ("P-2001-01 2024-03-14", (2024, 3, 14)),
        ("P-2001-01-02 DE 14.03.2024", (2024, 3, 14)),
        ("March 2024", (2024, 3, 1)),
        ("2024-03", (2024, 3, 1)),
        ("2024-03-14 1480rpm", (2024, 3, 14)),
        ("2024-03-14 1450 rpm", (2024, 3, 14)),
    ],
)
def test_a_name_gives_its_date_in_local_time(name, moment):
    assert start_s(name) == datetime(*moment).timestamp()


def test_a_name_may_state_its_zone():
    noon = datetime(2024, 3, 14, 12, tzinfo=UTC).timestamp()
    assert start_s("20240314T120000Z") == start_s("2024-03-14T14-00-00+0200") == noon


@pytest.mark.parametrize(
    "name",
    [
        "take 12",
        "6205_1800",
        "acc_00001",
        "IR2_2000",
        "12345678",
        "P-2001-01 DE",
        "K2024-03",
        "10-P-2025-11",
    ],
)
def test_other_numbers_are_no_date(name):
    assert dates.periods_in(name) == []


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_a_day_is_written_as_it_was_named_in_any_zone(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "JST-9")
        time.tzset()
        day_s = start_s("2024-03-14")
        seen = dates.written(day_s), dates.iso(day_s), dates.zone_name()
    time.tzset()
    assert seen == ("14 Mar 2024", "2024-03-14T00:00:00+09:00", "JST")


@pytest.mark.parametrize(
    ("take", "moment", "dated_by"),
    [
        (("2024-03-14", "2024-03-14 10:00"), "2024-03-14", "name"),
        (("2024-03-14 23.30", "2024-03-15 08:30"), "2024-03-14 23:30", "name"),  # another zone
        (("take", "2024-05-02 10:00", "2025-01-05"), "2024-05-02 10:00", "metadata"),
        (("take", None, "2025-01-05"), "2025-01-05", "file time"),
        ("2024-03/2024-03-14", "2024-03-14", "name"),
        ("March 2024/14.03.2024", "2024-03-14", "name"),
        (("2024-03/take", "2024-03-14 10:00"), "2024-03-14 10:00", "metadata"),
        ("2024/03/14/take", "2024-03-14", "name"),
        (("P-2001-01 DE", "2024-03-14 10:00"), "2024-03-14 10:00", "metadata"),
    ],
)
def test_of_dates_that_agree_the_most_exact_counts(dated, take, moment, dated_by):
    (date,) = dated(take)
    assert (date.time_s, date.dated_by, date.doubt) == (at(moment).timestamp(), dated_by, "")


DOUBTFUL = [
    ("03-04-2024", "day or the month first"),
    ("2024-02-30", "is no date"),
    ("2094-01-01", "in the future"),
    ("2014-09-01", "long before"),
    ("2023-01-01_001", "long before"),
    (("REC0001", "2023-01-01 09:30"), "long before"),
    (("REC0001", "2000-01-01 00:03"), "2000-01-01, which is doubtful"),
    (("REC0001", "2015-02-17 09:00"), "2015-02-17, which is doubtful"),
    (("REC0001", "2024-01-01 00:03"), "a clock that was reset"),
    ("REC_20240101_000312", "a clock that was reset"),
    (("2024-01-09", "2024-09-01 10:00"), "its name says 2024-01-09 and its metadata says 2024-09"),
    (("2024-09-01", "2024-01-09 10:00"), "its name says 2024-09-01 and its metadata says 2024-01"),
    ("2024-09/2023-09-12", "its folder says 2024-09"),
    (("2024-09-01", "2000-01-01 00:03"), "2000-01-01, which is doubtful"),
    ("take", "its arrival"),
    (("take", None, "1980-01-05"), "1980-01-05, which is doubtful"),
]


@pytest.mark.parametrize(("take", "words"), DOUBTFUL)
def test_a_take_of_doubtful_date_is_named_and_raises_an_alarm_and_ends_none(dated, take, words):
    found = dated("2024-04-02", "2024-05-02", "2024-06-02", take)
    assert [date.doubt for date in found[:3]] == [""] * 3
    assert words in found[3].doubt
    assert standing(found, "ooow") == standing(found, "oowo") == "warning"
    assert standing(found, "oooo") == "ok"
    assert (found[3].heard_s or 0) < at("2024-09-02").timestamp()


def test_a_takes_alarm_is_ended_by_what_is_later_than_all_its_dates(dated):
    found = dated(("2024-01-09", "2024-03-01 10:00"), "2024-02-02", "2024-04-02")
    assert (standing(found[:2], "wo"), standing(found, "woo")) == ("warning", "ok")
    found = dated("2024-03/take", "2024-03-20", "2024-04-02")
    assert (standing(found[:2], "wo"), standing(found, "woo")) == ("warning", "ok")


def test_a_take_that_may_be_of_the_new_bearing_counts_for_it(dated):
    replaced_s = at("2024-06-01").timestamp()
    (date,) = dated("2024-09/2023-09-12", replaced_s=[replaced_s])
    assert date.time_s > replaced_s


def test_a_files_time_ends_no_alarm_of_a_better_dated_take(dated):
    assert standing(dated("2024-03-14", ("take", None, "2024-05-01")), "wo") == "warning"
    found = dated(("a", None, "2024-04-01"), ("b", None, "2024-05-01"))
    assert standing(found, "wo") == "ok"


def test_takes_within_hours_are_one_visit(dated):
    found = dated("2024-03-14 09.00", "2024-04-14 09.00", "2024-04-14 11.00", "2024-04-15 09.00")
    assert (standing(found[:3], "doo"), standing(found, "dooo")) == ("damage", "ok")
    assert standing(found[1:3], "wo") == "warning"
    assert standing(dated("2024-03-14", "2024-04-14", "2024-04-14 09.30"), "doo") == "damage"


def test_takes_that_were_in_the_folder_before_a_finding_do_not_end_it(dated):
    mistyped, *sound = dated("2023-12-28", "2024-10-01", "2024-11-01", "2025-02-01", "2025-03-01")
    assert mistyped.filed_s == pytest.approx(time.time(), abs=600)
    sound[:2] = (replace(date, filed_s=date.time_s) for date in sound[:2])
    assert standing([mistyped, *sound[:2]], "doo") == "damage"
    assert standing([mistyped, *sound], "doooo") == "ok"


def test_a_sound_take_of_no_date_covers_no_doubt(dated):
    found = dated("2024-03-14", "03-04-2024")
    assert standing(found, "uo") == "unknown"
    takes = [Visit("", date, Verdict("b", State.OK, "")) for date in found]
    assert last_heard_s(takes) == at("2024-03-14").timestamp()


@pytest.mark.parametrize("seed", range(40))
def test_one_wrong_source_of_its_date_never_hides_the_latest_finding(dated, seed):
    rng = random.Random(seed)
    days = [datetime(2024, 2, 3, 10) + timedelta(days=30 * n) for n in range(rng.randint(2, 8))]
    said = dict.fromkeys(("folder", "name", "metadata"), days[-1])
    said[rng.choice(list(said))] += timedelta(days=rng.randint(-9000, 400))
    last = f"{said['folder']:%Y-%m}/{said['name']:%Y-%m-%d}.wav", str(said["metadata"])
    found = dated(*(f"{day:%Y-%m-%d}" for day in days[:-1]), last)
    assert standing(found, "o" * (len(days) - 1) + "w") == "warning"
