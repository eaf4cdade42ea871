import sqlite3
import stat
import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from listenstick.errors import InputError
from listenstick.monitor.events import TrendSample
from listenstick.monitor.folder import recording_in
from listenstick.monitor.history import FILE_NAME, AlarmEvidence, open_history
from listenstick.monitor.history.evidence import evidence_from, evidence_row
from listenstick.monitor.history.forms import (
    saved_state_from,
    saved_state_json,
    verdict_from,
    verdict_json,
)
from listenstick.monitor.history.writing import Batch, HistoryWriter
from listenstick.monitor.trend import TrendBuffer
from listenstick.results import Finding, Line, State, Verdict
from listenstick.sources.blocks import Block
from monitor_parts import NOON, WINDOW, FedMonitor

DAMAGE = "d" * 10


def stored(folder, **which):
    with open_history(folder) as history:
        return history.events(**which)


def test_all_that_was_told_is_kept_with_its_evidence(tmp_path):
    with FedMonitor(tmp_path, "machine = \"Fan '3'; DROP TABLE events\"") as fed:
        fed.hear("o" * 20 + "s" + DAMAGE, health_db=2.5, changes=("treble",))
    with open_history(tmp_path) as history:
        assert history.machine == "Fan '3'; DROP TABLE events"
        assert history.events()[:-1] == fed.events
        evidence = history.evidence(fed.events[-1])
        first, last = history.measurements("de")
    assert np.array_equal(evidence.clip.samples, WINDOW.samples)
    assert evidence.spectrum.db[80] == 10
    assert first == TrendSample(NOON + 60, "de", "ok", None, 2.5, ("treble",), level_db=-36.0)
    assert (last.state, last.rpm) == ("damage", 1790)


@pytest.mark.parametrize(("scale", "rate_hz"), [(1e-6, 25600), (1, 97656), (981, 500_001)])
def test_a_clip_keeps_its_level_in_any_unit_and_at_any_rate(scale, rate_hz):
    samples = np.random.default_rng(0).normal(0, 0.1 * scale, (1, 4000))
    back = evidence_from(*evidence_row(AlarmEvidence(Block(samples, rate_hz)))).clip
    assert back.rate_hz == pytest.approx(rate_hz, rel=1e-4)
    assert np.abs(back.samples - samples).max() < 1e-4 * scale


def test_no_sound_is_kept_if_none_is_wanted(tmp_path):
    with FedMonitor(tmp_path, "[history]\nclip_s = 0") as fed:
        fed.hear(DAMAGE)
    with open_history(tmp_path) as history:
        assert history.evidence(fed.events[-1]).clip is None


def test_only_user_and_group_may_read_it(tmp_path):
    with recording_in(tmp_path / "state", 1):
        pass
    assert stat.S_IMODE((tmp_path / "state").stat().st_mode) == 0o2770
    assert stat.S_IMODE((tmp_path / "state" / FILE_NAME).stat().st_mode) == 0o660


def test_an_hour_of_changing_states_takes_few_writes(tmp_path):
    with FedMonitor(tmp_path) as fed:
        fed.hear("oossooooss" * 120)
    commits = int.from_bytes((tmp_path / FILE_NAME).read_bytes()[24:28])  # SQLite's own count
    assert commits <= 12 + 6
    assert len(stored(tmp_path, bearing="de")) == 4 * 120


def test_an_alarm_is_stored_before_it_is_shown(tmp_path, monkeypatch):
    write, seen = HistoryWriter.write, []
    with FedMonitor(tmp_path) as fed:

        def slowly(store, batch):
            time.sleep(0.05)
            write(store, batch)
            seen.append(fed.view().status.shown.state)

        monkeypatch.setattr(HistoryWriter, "write", slowly)
        fed.hear(DAMAGE)
        assert seen == ["unknown", "warning"]


def test_a_disk_that_hangs_is_waited_for_once_and_loses_nothing(tmp_path, monkeypatch):
    write, mended = HistoryWriter.write, threading.Event()
    monkeypatch.setattr(HistoryWriter, "write", lambda *both: mended.wait() and write(*both))
    with FedMonitor(tmp_path, patience_s=0.05) as fed:
        monkeypatch.setattr(fed.recorder, "_patience_s", None)  # a second wait would never end
        assert fed.hear(DAMAGE)[-1] == "d"
        assert "does not answer" in fed.store.snapshot().instrument.problems[0]
        mended.set()
    assert len(stored(tmp_path, alarms_only=True)) == 2


def test_a_nearly_full_disk_takes_the_alarm_without_its_clip(tmp_path):
    with FedMonitor(tmp_path) as fed:
        fed.recorder._writer._db.execute("PRAGMA max_page_count = 14")
        fed.hear(DAMAGE)
        assert fed.store.snapshot().instrument.storing
    with open_history(tmp_path) as history:
        assert [history.evidence(e).clip for e in history.events(alarms_only=True)] == [None, None]


def test_many_alarms_stay_under_the_cap_and_the_newest_keep_their_clips(tmp_path, monkeypatch):
    opened, sizes = HistoryWriter.__init__, []

    def keeping_the_journal(store, *values):  # at its largest, which is what the disk must hold
        opened(store, *values)
        store._db.execute("PRAGMA journal_mode = PERSIST")
        store._db.set_trace_callback(
            lambda _: sizes.append(sum(path.stat().st_size for path in tmp_path.iterdir()))
        )

    monkeypatch.setattr(HistoryWriter, "__init__", keeping_the_journal)
    with FedMonitor(tmp_path, "[history]\nmax_mb = 1") as fed:
        for _ in range(25):
            fed.hear(DAMAGE + "o" * 10)
    assert 0.7e6 < max(sizes) <= 1e6
    with open_history(tmp_path) as history:
        raised = [event for event in history.events() if event.kind == "raised"]
        clips = [history.evidence(event).clip is not None for event in raised]
    assert len(clips) == 50
    assert clips == sorted(clips)
    assert 2 <= sum(clips) < 20


def test_weeks_of_measurements_are_thinned_before_any_is_forgotten(tmp_path):
    with closing(HistoryWriter(tmp_path / FILE_NAME, 1e6)) as store:
        batch, minutes = Batch(None), 16 * 1440
        for minute in range(minutes):
            batch.measurements.append(TrendSample(NOON + 60 * minute, "de", "ok", 1790.5, 0.25))
            if minute % 1440 == 1439:
                store.write(batch)
                assert store.size() <= 1e6
                store.prune()
        times = [each.time for each in store.history.measurements("de")]
    assert (times[0], times[-1]) == (NOON, NOON + 60 * (minutes - 1))
    assert set(np.diff(times)[:100]) == {3600}
    assert set(np.diff(times)[-1440:]) == {60}


def test_times_from_a_wrong_clock_keep_their_order_and_are_put_right(tmp_path):
    with FedMonitor(tmp_path) as fed:
        fed.hear("o" * 20, health_db=0.0)
    with FedMonitor(tmp_path, wall=0, is_set=False) as fed:  # a boot in 1970
        fed.hear(DAMAGE + "d" * 10 + "s", health_db=1.0)
        assert [(e.time, e.clock_set) for e in stored(tmp_path, alarms_only=True)] == [
            (NOON + 60 + 15, False),
            (NOON + 60 + 30, False),
        ]
        fed.offset, fed.is_set = NOON + 5000, True
        fed.hear("s")
        recent = fed.store.snapshot().alarms
        assert [time for time, _ in fed.view().trend.points] == [NOON + 60, NOON + 5060]
    assert list(recent) == stored(tmp_path, alarms_only=True)
    assert [(e.time, e.clock_set) for e in recent] == [(NOON + 5015, True), (NOON + 5030, True)]
    with open_history(tmp_path) as history:
        assert [each.time for each in history.measurements("de")] == [NOON + 60, NOON + 5060]


def test_confirmed_times_stay_when_the_clock_jumps(tmp_path):
    with FedMonitor(tmp_path) as fed:
        fed.hear(DAMAGE)
        fed.offset -= 10**6
        fed.hear("o" * 10)
    times = [event.time - NOON for event in stored(tmp_path, alarms_only=True)]
    assert times == [15, 30, 60 - 10**6]


def spoil(content, how):
    if how == "a page of clips":
        return content[:-8192] + b"\xff" * 8192
    return {"cut short": content[:9000], "noise": b"x" * 5000}.get(how) or content.replace(
        b'"state":"warning"', b'"state":"warnin!"'
    )


@pytest.mark.parametrize("how", ["cut short", "noise", "a page of clips", "one letter"])
def test_a_damaged_history_is_set_aside_whole_and_monitoring_goes_on(tmp_path, how):
    with FedMonitor(tmp_path) as fed:
        fed.hear(DAMAGE)
    spoilt = spoil((tmp_path / FILE_NAME).read_bytes(), how)
    for _ in range(2):
        (tmp_path / FILE_NAME).write_bytes(spoilt)
        with FedMonitor(tmp_path) as fed:
            assert "history-damaged-" in fed.store.snapshot().instrument.problems[0]
            # Where the alarm can still be read, it stands.
            assert fed.hear("o") == ("u" if how in ("cut short", "noise") else "d")
        assert stored(tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("*damaged*")] == [spoilt] * 2


def test_a_history_that_is_deleted_under_the_monitor_is_made_again(tmp_path):
    with FedMonitor(tmp_path) as fed:
        (tmp_path / FILE_NAME).unlink()
        fed.hear(DAMAGE)
    assert len(stored(tmp_path, alarms_only=True)) == 2


def test_a_newer_history_is_refused_untouched(tmp_path):
    with FedMonitor(tmp_path):
        pass
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 2")
    content = (tmp_path / FILE_NAME).read_bytes()
    for attempt in (FedMonitor, stored):
        with pytest.raises(InputError, match="upgrade listenstick"):
            attempt(tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_format_1_is_read_in_full_by_every_release():
    """Never change this text: devices hold it."""
    saved = saved_state_from(
        '{"rpm":1800.0,"orders":[3.585,5.415,2.357,0.398],"alarm":{"bearing":"de","state":"damage",'
        '"reason":"Strong.","faults":["outer"],"rpm":1790.0,"lines":[{"fault":"outer","harmonic":1,'
        '"expected_hz":107.5,"found_hz":107.25,"db":20.0}],"advice":"Replace it.",'
        '"scores":{"outer":0.9},"impacts_hz":null,"direction":{"azimuth_deg":60.0,'
        '"elevation_deg":10.0,"uncertainty_deg":3.0,"array":"a"},"position_m":[1.0,2.0,0.0],'
        '"health_db":6.5,"changes":["hiss"],"spectrum":null},"acknowledged":false,"latched":true,'
        '"since":1800000030.0,"shelved_until":null,"last_alarm":4,"trend_since":0.0}',
        lambda event: None,
    )
    alarm = saved.alarm
    assert (saved.standing.latched, saved.last_alarm, saved.orders[0]) == (True, 4, 3.585)
    assert (alarm.lines[0].found_hz, alarm.direction.azimuth_deg) == (107.25, 60)
    assert (alarm.advice, alarm.health_db, alarm.position_m) == ("Replace it.", 6.5, (1, 2, 0))


def test_what_release_0_2_added_to_format_1_is_read_by_every_later_one():
    """Never change this text either."""
    taught = (
        '{"array":"a","octaves":[-40.0],"level_db":-20.5,"fault":"outer","rate_hz":107.5,'
        '"rpm":1790.0,"health_db":6.5,"alarm_id":4}'
    )
    saved = saved_state_from(
        '{"alarm":{"bearing":"de","state":"warning","reason":"Weak."},'
        '"saved_at":1800000030.0,"raised":[{"evidence":{"bearing":"de","state":"warning",'
        '"reason":"Weak."},"conditions":{"a":{"fault":"outer","rpm":1790.0,"octaves":[-40.0],'
        '"when_ok":[-42.0],"departure_only":false}}}],"levels":{"a/outer lines/54":[[60.0,-20.5]]},'
        f'"teachable":[{taught}],"exemptions":[{taught}]}}',
        lambda event: None,
    )
    assert (saved.saved_at, saved.standing.severity.points) == (1800000030, ((60, 0),))
    assert saved.standing.raised[0].conditions["a"][0].when_ok == (-42,)
    assert saved.teachable == saved.exemptions
    assert (saved.exemptions[0].level_db, saved.exemptions[0].alarm_id) == (-20.5, 4)
    assert saved_state_from(saved_state_json(saved), None) == saved


def test_what_the_schema_does_not_list_and_what_json_cannot_hold_cost_no_alarm():
    lines = (Line("outer", 1, 107.5, 107.25, 20.0), Line("outer", 2, 215.0, 214.5, np.nan))
    verdict = Verdict("de", State.DAMAGE, "Strong.", ("outer",), np.float32(1790), lines)
    text = verdict_json(replace(verdict, findings=(Finding("outer"),)))
    assert "findings" not in text
    later = text.replace('"cause":null', '"cause":"of_a_later_release","more":[1]')
    assert later != text
    assert verdict_from(later) == replace(verdict, lines=lines[:1])


def test_no_flipped_bytes_make_reading_end_in_a_traceback(tmp_path):
    with FedMonitor(tmp_path, "[history]\nclip_s = 0.01") as fed:
        fed.hear(DAMAGE * 8, health_db=1.0)
    content = np.frombuffer((tmp_path / FILE_NAME).read_bytes(), np.uint8)
    rng, refused = np.random.default_rng(0), 0
    for n in range(90):
        spoilt = content.copy()
        spoilt[rng.choice(np.flatnonzero(content), 3)] = rng.integers(0, 256, 3)
        (folder := tmp_path / str(n)).mkdir()
        (folder / FILE_NAME).write_bytes(spoilt.tobytes())
        try:
            with open_history(folder) as history:
                history.trend("de")
                [history.evidence(event) for event in history.events()]
        except InputError:
            refused += 1
        if n % 3 == 0:
            with FedMonitor(folder) as fed:
                fed.hear("o" * 21, health_db=1.0)
    assert refused > 5


def test_the_slope_is_that_of_the_last_week_whatever_a_few_noisy_hours_do():
    rng = np.random.default_rng(0)
    days = np.arange(14 * 144) / 144
    levels = np.where(days > 7, 0.5 * (days - 7), 0) + rng.normal(0, 0.3, days.size)
    levels[-60:-10] += 15
    trend = TrendBuffer(
        [TrendSample(d * 86_400, "de", "ok", None, db) for d, db in zip(days, levels, strict=True)]
    ).trend
    assert trend.slope_db_per_day == pytest.approx(0.5, abs=0.05)
    assert trend.health_db == levels[-1]
    assert len(trend.points) == 168
