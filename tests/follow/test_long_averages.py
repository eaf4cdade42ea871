"""Faults too faint for a minute, with the averages shortened to keep the tests quick."""

from pathlib import Path

import numpy as np
import pytest

import listenstick
from analysers import block_of
from listenstick.config import parse_config
from listenstick.diagnosis import analyser
from listenstick.follow import long_averages
from listenstick.follow.long_averages import MOST_REGIMES
from listenstick.machine.types import MachineType
from listenstick.monitor.commands import Command
from listenstick.monitor.replay import replaying

FAINT = {"outer": -15}
CONFIG = "[[bearing]]\nrpm = 1800\ndesignation = 6205\n[[array]]"


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(long_averages, "SPANS_S", (60.0, 240.0))
    monkeypatch.setattr(analyser, "STRETCH_S", 6.0)


@pytest.fixture
def minutes(sounds):
    def heard(count, faults=None, **traits):
        for n in range(2 * count):  # the speed differs from take to take, as with a load
            rpm = 1772 + 9 * (n % 3)
            yield sounds.machine(30, faults, rpm=rpm, sounds={"shaft": 0}, gain=0.01, **traits)

    return heard


def shown(replay, takes):
    return [r.status.shown for x in takes for r in replay.hear([block_of(x, 16000)])]


def test_a_faint_new_fault_is_found_and_outlasts_a_restart(minutes, tmp_path):
    config = parse_config(CONFIG, Path.cwd())
    with replaying(config, tmp_path, print) as replay:
        assert {verdict.state for verdict in shown(replay, minutes(4))} == {"ok"}
        last = shown(replay, minutes(2, FAINT))[-1]
        assert (last.state, last.faults) == ("warning", ("outer",))
        assert "only in an average of" in last.reason
    with replaying(config, tmp_path, print) as replay:
        # No one window shows it, so none may end its alarm.
        assert {verdict.state for verdict in shown(replay, minutes(2, FAINT))} == {"warning"}
        assert shown(replay, minutes(2))[-1].state == "ok"
        replay.monitor.obey(Command("replaced", "a fitter"))
        replay.monitor.learning.store()
    assert not list(tmp_path.glob("learned-*.json"))


def test_a_line_that_was_always_there_is_no_alarm_however_long_it_is_averaged(minutes, watched):
    monitor = watched()
    slipping = minutes(1, FAINT, slip=0.006)
    assert not set(monitor.hear(*minutes(9, FAINT), *slipping)) & set("wd")
    assert monitor.status.heard.sound.averaged_s == 240


def test_a_passer_by_does_not_echo_in_the_average(minutes, watched, sounds):
    monitor = watched()
    monitor.hear(*minutes(4))
    passing = sounds.machine(6, {"outer": -9}, sounds={"shaft": 0}, gain=0.01)
    assert not set(monitor.hear(passing, *minutes(2))) & set("wd")


def test_ever_new_sounds_take_no_more_memory(watched, sounds):
    monitor = watched()
    monitor.hear(*(sounds.machine(4, db=-10 * n) for n in range(2 * MOST_REGIMES)))
    assert len(monitor.replay.analyser.pipeline.averages._regimes) == MOST_REGIMES


def test_a_short_first_recording_does_not_stop_the_averages(minutes, watched, sounds):
    monitor = watched()
    monitor.hear(sounds.machine(3, sounds={"shaft": 0}, gain=0.01), *minutes(3))
    assert monitor.status.heard.sound.averaged_s == 60


def test_an_average_taken_in_noise_does_not_vouch_for_the_quiet_after(minutes, watched, sounds):
    monitor = watched()
    monitor.hear(*minutes(3), *(1.8 * x for x in minutes(1)))
    assert monitor.status.heard.sound.averaged_s == 60  # the longer one is mostly of the quiet
    monitor.hear(sounds.machine(10, sounds={"shaft": 0}, gain=0.01))
    assert monitor.status.heard.sound.averaged_s == 0


def test_snapshots_that_are_too_short_to_average_are_judged_all_the_same(watched, sounds):
    monitor = watched(bearing="designation = 6205\nrpm_measured = true")
    snapshots = (sounds.machine(0.9, rpm=1800, sounds={"shaft": 0}) for _ in range(3))
    assert monitor.hear(*snapshots) == "ooo"


def test_what_another_load_showed_before_a_faint_fault_does_not_end_its_alarm(minutes, watched):
    monitor = watched("[alarm]\nclear_after_s = 9")
    monitor.hear(*(0.4 * x for x in minutes(3)), *minutes(3))
    assert monitor.hear(*minutes(2, FAINT))[-1] == "w"
    assert set(monitor.hear(*(0.4 * x for x in minutes(2, FAINT)))) == {"w"}


def test_a_newly_taught_baseline_starts_the_references_afresh(minutes, tmp_path):
    with replaying(parse_config(CONFIG, tmp_path), tmp_path, print) as replay:
        shown(replay, minutes(3))
        assert replay.monitor.learning.averages["array"].references
        replay.monitor.learning.store()
    ticking = next(minutes(1, FAINT))
    listenstick.learn(ticking, 16000, rpm=1800, bearing=6205, output=tmp_path / "b.json")
    with replaying(
        parse_config(CONFIG + '\nbaseline = "b.json"', tmp_path), tmp_path, print
    ) as replay:
        assert not any(verdict.state.flagged for verdict in shown(replay, minutes(2, FAINT)))


def test_an_exciters_old_line_is_no_alarm_when_its_slip_changes(watched, sounds):
    def screen(minutes, slip):
        traits = {"machine_type": MachineType.SCREEN, "sounds": {"shaft": 5}, "gain": 0.001}
        return (
            sounds.machine(60, {"outer": -15}, rpm=900, slip=slip, **traits) for _ in range(minutes)
        )

    monitor = watched(rpm=900, bearing='designation = 6205\nmachine_type = "screen"')
    assert not set(monitor.hear(*screen(4, 0.002), *screen(3, 0.028))) & set("wd")


def test_an_average_taken_under_a_cover_ends_no_alarm_afterwards(minutes, watched):
    def covered(x):
        treble = np.fft.rfftfreq(x.size, 1 / 16000) > 1400
        return np.fft.irfft(np.fft.rfft(x) * np.where(treble, 0.4, 1), x.size)

    monitor = watched("[alarm]\nclear_after_s = 9")
    assert monitor.hear(*minutes(3), *minutes(2, FAINT))[-1] == "w"
    assert set(monitor.hear(*map(covered, minutes(1, FAINT)), *minutes(1, FAINT))) == {"w"}


def test_a_weak_family_that_was_taught_stops_no_average(minutes, watched):
    ticking = {"inner": -12}
    monitor = watched(taught=next(minutes(1, ticking)))
    assert not set(monitor.hear(*minutes(3, ticking))) & set("wd")
    ticks = [r.status.heard for r in monitor.reports[-10:] if r.status.heard.findings]
    assert {verdict.sound.averaged_s for verdict in ticks} == {60}
