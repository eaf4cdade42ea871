import io
import sqlite3
import zipfile
import zlib
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from listenstick.diagnosis.metadata import Settings
from listenstick.monitor import routine
from listenstick.monitor.events import Event, EventKind, RoutineSpectrum, TrendSample
from listenstick.monitor.history import FILE_NAME, open_history
from listenstick.monitor.history import routine as stored_routine
from listenstick.monitor.history.export import write_trend
from listenstick.monitor.history.forms import verdict_from, verdict_json
from listenstick.monitor.history.routine import routine_row
from listenstick.monitor.history.writing import Batch, HistoryWriter
from listenstick.results import Rival, RunnerUp, Spectrum, State, Verdict
from listenstick.sources.blocks import Block
from listenstick.system.backup import write_backup
from listenstick.traces import Traces, packed, traces_of
from monitor_parts import NOON, WINDOW, FedMonitor

HOUR_S, DAY_S = 3600, 86_400
SOUND = Verdict("de", State.OK, "Quiet.")


def hear(fed, script, **details):
    """With the work of the thread that makes the spectra."""
    shown = fed.hear(script, **details)
    fed.monitor.routine.make()
    fed.monitor.post()
    return shown


def kept(folder, bearing="de", most=1000):
    with open_history(folder) as history:
        return history.routine_spectra(bearing, most=most)


def times(folder, **which):
    return [each.time - NOON for each in kept(folder, **which)]


def row(seconds, traces=None, *, first=False, **verdict):
    spectrum = RoutineSpectrum(NOON + seconds, replace(SOUND, **verdict), traces or Traces())
    return routine_row(spectrum, first=first)


def write(folder, rows, max_bytes=1e8):
    with closing(HistoryWriter(folder / FILE_NAME, max_bytes)) as store:
        for each in rows:
            (batch := Batch(None)).spectra.append(each)
            store._db.execute("PRAGMA synchronous = OFF")
            store.write(batch)
            store.prune()


def change(folder, statement, *values):
    with closing(sqlite3.connect(folder / FILE_NAME)) as db, db:
        return db.execute(statement, values).fetchall()


def test_one_is_kept_for_each_hour_in_which_the_machine_runs(tmp_path):
    with FedMonitor(tmp_path) as fed:
        hear(fed, "o" * 12 + "s" * 12 + "o" * 5, seconds=300)
    assert times(tmp_path) == [300, HOUR_S, 2 * HOUR_S + 300]


def test_it_has_its_own_windows_verdict_and_curves(tmp_path):
    second = RunnerUp(Rival("inner", 2, "fan"), 1770.0, 4.5)
    with FedMonitor(tmp_path) as fed:
        assert hear(fed, "ood", runner_up=second) == "oou"
    ((verdict, traces),) = ((each.verdict, each.traces) for each in kept(tmp_path))
    assert (verdict.state, verdict.rpm, verdict.runner_up) == ("damage", 1790, second)
    assert verdict.lines[0].found_hz == 107.25
    assert traces.envelope.db[80] == pytest.approx(10)
    expected = traces_of(WINDOW, None, Settings()).spectrum
    assert traces.spectrum.db == pytest.approx(expected.db, abs=0.051)


def test_neither_a_brief_start_nor_a_lost_sensor_gives_one(tmp_path):
    with FedMonitor(tmp_path) as fed:
        hear(fed, "oos" * 10)
        hear(fed, "u" * 40, lost=True)
    assert kept(tmp_path) == []


def test_a_window_with_no_verdict_will_do_but_not_as_the_first(tmp_path):
    with FedMonitor(tmp_path) as fed:
        hear(fed, "u" * 30 + "o" * 30)
    assert [(each.time - NOON, each.verdict.state) for each in kept(tmp_path)] == [
        (60, "unknown"),
        (93, "ok"),
    ]


def test_restarts_add_none_within_the_hour(tmp_path):
    for start_s in (0, 600, 1200, 1800, HOUR_S + 600):
        with FedMonitor(tmp_path, wall=NOON + start_s) as fed:
            hear(fed, "o" * 5)
    assert times(tmp_path) == [9, HOUR_S + 609]


def test_a_new_bearing_or_baseline_gets_its_first_at_once(tmp_path):
    with FedMonitor(tmp_path) as fed:
        hear(fed, "o" * 10)
        fed.command("replaced")
        hear(fed, "o" * 10)
        fed.monitor.use("a model", "another baseline")
        hear(fed, "o" * 10)
        fed.command("replaced")
    with FedMonitor(tmp_path, wall=NOON + 100) as fed:
        hear(fed, "o" * 10)
    assert times(tmp_path) == [9, 39, 69, 109]


def test_they_follow_a_new_name_and_a_clock_that_is_set(tmp_path):
    with FedMonitor(tmp_path, wall=0, is_set=False) as fed:
        hear(fed, "o" * 13, seconds=300)  # one is stored, and one waits to be
        fed.hear("o", seconds=HOUR_S)  # and one waits to be made
        fed.offset, fed.is_set = NOON, True
        hear(fed, "oo")
    with FedMonitor(tmp_path, names=("DE",), wall=NOON + 7600) as fed:
        hear(fed, "o" * 5, bearing="DE")
    assert times(tmp_path, bearing="DE") == [300, HOUR_S, 7500]
    assert {each.verdict.bearing for each in kept(tmp_path, "DE")} == {"DE"}
    assert change(tmp_path, "SELECT DISTINCT unsure_run FROM routine_spectra") == [(None,)]


def test_making_one_neither_delays_nor_stops_the_monitor(tmp_path, monkeypatch):
    calls = []
    with FedMonitor(tmp_path) as fed:
        with monkeypatch.context() as patch:
            patch.setattr(routine, "traces_of", lambda *given: calls.append(given) or 1 / 0)
            assert (fed.hear("d" * 10)[-1], calls) == ("d", [])
            assert hear(fed, "d") == "d"
        (problem,) = fed.store.snapshot().instrument.problems
        hear(fed, "d", seconds=HOUR_S)
        assert fed.store.snapshot().instrument.problems == ()
    assert "routine spectrum could not be made" in problem
    assert len(kept(tmp_path)) == 1


def test_they_wait_for_an_alarm_and_for_room_on_the_disk(tmp_path):
    with closing(HistoryWriter(tmp_path / FILE_NAME, 1e8)) as store:
        (batch := Batch(None)).spectra.append(row(0, traces_of(WINDOW, None, Settings())))
        batch.add(Event(1, NOON, EventKind.RAISED, "de", "Strong."), None, {})
        store.write(batch)
        store._db.execute("PRAGMA max_page_count = 1")
        batch.add(Event(2, NOON, EventKind.INSTRUMENT, "", "Started."), None, {})
        store.write(batch)
        assert (len(store.history.events()), kept(tmp_path)) == (2, [])
        store._db.execute("PRAGMA max_page_count = 1000")
        store.write(batch)
        store.write(batch)
    assert times(tmp_path) == [0]


def test_no_sound_is_in_a_row(tmp_path):
    rows = []
    for folder, seconds in ((tmp_path / "short", 3), (tmp_path / "long", 12)):
        folder.mkdir()
        samples = np.random.default_rng(0).normal(0, 0.01, (1, seconds * 16000))
        with FedMonitor(folder) as fed:
            hear(fed, "ooo", window=Block(samples.astype(np.float32), 16000))
        ((content,),) = change(folder, "SELECT traces FROM routine_spectra")
        (spectrum,) = kept(folder)
        rows.append(zlib.decompress(content))
        assert rows[-1] == packed(spectrum.traces)  # it holds nothing besides
        assert spectrum.traces.waveform.outline.size / seconds < 300  # values a second
        assert change(folder, "SELECT * FROM evidence") == []
    assert len(rows[0]) == len(rows[1]) < 20_000


@pytest.mark.parametrize(
    ("most", "hours"),
    [(0, []), (1, [40]), (2, [0, 40]), (3, [0, 20, 40]), (5, [0, 10, 20, 30, 40])],
)
def test_a_few_are_spread_over_the_time_and_no_others_are_read(tmp_path, monkeypatch, most, hours):
    write(tmp_path, (row(hour * HOUR_S) for hour in (0, 10, 20, *range(30, 41))))
    read, unpacked = [], stored_routine.unpacked
    monkeypatch.setattr(stored_routine, "unpacked", lambda b: read.append(b) or unpacked(b))
    assert times(tmp_path, most=most) == [hour * HOUR_S for hour in hours]
    assert len(read) == most


@pytest.mark.parametrize(
    "damage",
    [
        "traces = substr(traces, 1, 100)",
        "traces = CAST(substr(traces, 1, 99) || x'0102' || substr(traces, 102) AS BLOB)",
        "traces = 7",
        "verdict = CAST(x'ff00' AS TEXT)",
        "bearing = CAST(x'ff00' AS TEXT)",
        "time = 'noon'",
        "time = 1e300",
    ],
)
def test_a_damaged_one_is_passed_over_and_costs_nothing_else(tmp_path, damage):
    with FedMonitor(tmp_path) as fed:
        hear(fed, "ddd", seconds=HOUR_S)
        hear(fed, "d" * 10)
    change(tmp_path, f"UPDATE routine_spectra SET {damage} WHERE id = 1")
    with FedMonitor(tmp_path, wall=NOON + 4 * HOUR_S) as fed:
        assert hear(fed, "ooo") == "ddd"
        assert fed.store.snapshot().instrument.problems == ()
    assert times(tmp_path, most=2) == [2 * HOUR_S, 4 * HOUR_S + 9]
    assert [path.name for path in tmp_path.iterdir()] == [FILE_NAME]


def test_with_age_one_a_day_is_left_then_one_a_week_and_every_first(tmp_path):
    hours, firsts = range(0, 150 * 24, 4), (0, 100)
    write(tmp_path, (row(hour * HOUR_S, first=hour in firsts) for hour in hours))
    left = np.array(times(tmp_path)) / HOUR_S
    assert set(firsts) <= set(left)
    assert left[-48:].tolist() == list(hours[-48:])
    assert set(np.diff(left[(left > 92 * 24) & (left < 140 * 24)])) == {24}
    assert set(np.diff(left[(left > 7 * 24) & (left < 88 * 24)])) == {7 * 24}


def test_a_day_is_remembered_by_a_window_with_a_verdict(tmp_path):
    states = (State.OK if hour % 24 == 5 else State.UNKNOWN for hour in range(10 * 24))
    write(tmp_path, (row(hour * HOUR_S, state=state) for hour, state in enumerate(states)))
    assert [each.verdict.state for each in kept(tmp_path)[1:9]] == ["ok"] * 8


@pytest.mark.parametrize(("max_mb", "fewest"), [(1, 4), (10, 40)])
def test_a_year_stays_under_the_cap_with_its_alarms_and_old_and_new_spectra(
    tmp_path, max_mb, fewest
):
    envelope = Spectrum(1 / 3, np.random.default_rng(0).normal(0, 5, 3000))
    usual, sizes = row(0, traces_of(WINDOW, envelope, Settings())), []
    with closing(HistoryWriter(tmp_path / FILE_NAME, max_mb * 1e6)) as store:
        store._db.execute("PRAGMA synchronous = OFF")
        store._db.execute("PRAGMA journal_mode = PERSIST")  # it stays at its largest
        batch, hours = Batch(None), range(0, 365 * 24, 6)
        for hour in hours:
            now = NOON + hour * HOUR_S
            if hour % (10 * 24) == 0:
                batch.add(Event(hour + 1, now, EventKind.RAISED, "de", "Strong.", SOUND), None, {})
                store.write(batch)
            for name in ("de", "fan"):
                batch.spectra.append(replace(usual, time=now, bearing=name, first=hour == 0))
                minutes = (now + 60 * minute for minute in range(20))
                batch.measurements += (TrendSample(t, name, "ok", level_db=-30) for t in minutes)
            store.write(batch)
            store.prune()
            sizes.append(sum(path.stat().st_size for path in tmp_path.iterdir()))
        assert len(store.history.events(alarms_only=True)) == 37
        assert store.history.measurements("de", last=1)[0].level_db == -30
    assert max(sizes) <= max_mb * 1e6
    for name in ("de", "fan"):
        days = np.array(times(tmp_path, bearing=name)) / DAY_S
        assert (days[0], days[-1]) == (0, hours[-1] / 24)
        assert len(days) >= fewest
        assert ((days > 30) & (days < 360)).sum() >= fewest // 4
    assert change(tmp_path, "SELECT count(*) FROM levels") == change(
        tmp_path, "SELECT count(*) FROM measurements"
    )


def test_every_spectrum_goes_before_any_alarm(tmp_path):
    traces = traces_of(WINDOW, None, Settings())
    write(tmp_path, (row(hour * HOUR_S, traces, first=not hour) for hour in range(20)), 1e6)
    seen = []
    with closing(HistoryWriter(tmp_path / FILE_NAME, 1e6)) as store:
        batch = Batch(None)
        for number in range(1, 801):
            batch.add(Event(number, NOON, EventKind.RAISED, "de", "x" * 900), None, {})
            if number % 20 == 0:
                store.write(batch)
                store.prune()
                seen.append((len(store.history.events()) == number, bool(kept(tmp_path))))
    assert (seen[0], seen[-1]) == ((True, True), (False, False))
    assert (False, True) not in seen


def test_the_level_has_a_trend_with_no_baseline_also_after_a_restart_and_as_csv(tmp_path):
    louder = replace(WINDOW, samples=WINDOW.samples * 10)
    with FedMonitor(tmp_path) as fed:
        fed.hear("o" * 20)
        fed.hear("o" * 20, window=louder)
        trend = fed.view().trend
    assert trend.level_segments == (((NOON + 60, -36), (NOON + 120, -16)),)
    assert (trend.health_db, trend.segments) == (None, ())
    with FedMonitor(tmp_path, wall=NOON + 200) as fed:
        assert fed.view().trend == trend
    with open_history(tmp_path) as history:
        write_trend(history, table := io.BytesIO())
    lines = table.getvalue().decode().splitlines()
    assert [line.split(",")[8] for line in lines] == ["level_db", "-36.0", "-16.0"]


def test_a_backup_holds_them(tmp_path):
    write(tmp_path, [row(0), row(HOUR_S)])
    (config := tmp_path / "config.toml").write_text("")
    write_backup(config, tmp_path, backup := io.BytesIO())
    zipfile.ZipFile(backup).extract(FILE_NAME, tmp_path / "unpacked")
    assert times(tmp_path / "unpacked") == [0, HOUR_S]


def test_a_runner_up_that_json_cannot_hold_costs_no_verdict():
    verdict = replace(SOUND, runner_up=RunnerUp(Rival("inner"), 1770.0, np.inf))
    assert verdict_from(verdict_json(verdict)) == SOUND


def test_of_two_sensors_they_are_all_of_one_whichever_says_more(tmp_path):
    with FedMonitor(tmp_path) as fed:
        for left, right in ("oo", "od", "do", "od"):
            for _ in range(3):
                hear(fed, right, array="right", seconds=0, health_db=2.0)
                hear(fed, left, array="left", seconds=1200, health_db=1.0)
    health_db = [each.verdict.health_db for each in kept(tmp_path)]
    assert len(health_db) > 3
    assert set(health_db[1:]) == {1.0}
