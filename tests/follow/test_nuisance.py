"""Weather, neighbours and load raise no alarm, and the lamp does not flicker."""

import re

import numpy as np
import pytest
import soundfile
import soxr

from listenstick.config import AlarmConfig
from listenstick.diagnosis.decision import verdict_on
from listenstick.examination import Change, Departure, Examination, Extent, Quantity, Speed
from listenstick.follow import learner, loads
from listenstick.follow.alarm import Alarm
from listenstick.follow.persistence import in_seconds
from listenstick.machine.bearing import Bearing
from listenstick.machine.catalogue import look_up
from listenstick.results import Finding, MachineCondition, Sound, State, Verdict
from listenstick.sources.simulator import Scene, render

OK = Verdict("de", State.OK, "")


def anyones(*marks, state=State.DAMAGE, **more):
    return Verdict("de", state, "", sound=Sound(anyones=frozenset(marks), **more))


def shown(windows, **config):
    alarm = Alarm("de", in_seconds(AlarmConfig(**config)))
    return "".join(alarm.update(heard, 3.0).shown.state[0] for heard in windows)


@pytest.mark.parametrize(
    ("sound", "config", "after_s", "last"),
    [
        ({}, {}, 3600, "w"),
        ({"vouched": State.DAMAGE}, {}, 240, "d"),
        ({"snapshot": True}, {}, 15, "d"),
        ({}, {"departure_after_s": 60}, 60, "w"),
        ({"own_state": State.WARNING}, {}, 15, "w"),
    ],
)
def test_what_could_be_anyones_must_last_and_is_not_green(sound, config, after_s, last):
    states = shown([anyones("hiss", **sound)] * 1300, **config)
    assert (states[: after_s // 3], states[-1]) == ("u" * (after_s // 3 - 1) + "w", last)


def test_sounds_that_follow_one_another_or_pause_do_not_add_up():
    in_turn = [anyones(str(band), str(band + 1)) for band in range(10) for _ in range(500)]
    pausing = ([anyones("hiss")] * 1100 + [OK] * 10) * 4
    fitful = [anyones("impacts"), OK] * 3000
    assert [set(shown(each)) & set("wd") for each in (in_turn, pausing, fitful)] == [set()] * 3


def test_a_machines_own_sound_adds_up_over_its_runs_and_its_odd_quiet_windows():
    run = ([anyones("hiss")] * 19 + [OK]) * 10
    assert shown((run + [Verdict("de", State.STOPPED, "")] * 500) * 8)[-1] == "w"


def test_real_backgrounds_come_and_go_and_raise_nothing(watched, sounds, data, monkeypatch):
    monkeypatch.setattr(learner, "USABLE_S", 15.0)
    monitor = watched()
    monitor.hear(sounds.machine(24))
    monkeypatch.setattr(learner, "USABLE_S", 300.0)
    files = sorted((data / "everyday").iterdir())[::3]
    for path in [*files, *sorted((data / "machine-noise").glob("*_1.wav"))]:
        noise, rate_hz = soundfile.read(path, always_2d=True)
        x, noise = sounds.machine(36), soxr.resample(noise[:, 0], rate_hz, 16000)
        states = monitor.hear(x + np.resize(noise, x.size) * 2 * x.std() / noise.std())
        assert set(states) <= set("ou"), path.name
        assert not any("friction" in each.status.shown.reason for each in monitor.reports)
    assert monitor.hear(sounds.machine(33))[-1] == "o"


def test_a_step_in_the_load_becomes_a_regime_and_a_feed_is_never_damage(
    watched, sounds, monkeypatch
):
    monkeypatch.setattr(learner, "USABLE_S", 15.0)
    monitor = watched("[alarm]\ndeparture_after_s = 60")
    monitor.hear(sounds.machine(24))
    assert re.fullmatch("u{5,7}o+", monitor.hear(sounds.machine(36, db=10)))
    assert set(monitor.hear(sounds.machine(9), sounds.machine(9, db=10))) == {"o"}
    x = sounds.machine(105)
    assert re.fullmatch("u{19}w+", monitor.hear(x + sounds.noise(x, 24, band_hz=(900, 4000))))


def test_the_lamp_does_not_flicker(watched, recorded):
    states = watched(rpm=1797).hear(*[recorded("cwru/222")] * 12)
    assert len(re.findall("o[^o]", states)) <= 2


def test_a_doubt_that_comes_and_goes_is_named_between_times(watched, recorded):
    monitor = watched(rpm=1797)
    monitor.hear(*[recorded("cwru/222")] * 6)
    between = [r.status.shown for r in monitor.reports[-12:] if r.status.heard.state is State.OK]
    assert {(each.state, each.cause) for each in between} == {("unknown", "intermittent_impacts")}


def test_green_that_is_lost_twice_returns_after_half_a_minute():
    doubt = anyones("impacts")
    assert shown([OK, doubt, OK, doubt, *[OK] * 11]) == "ouou" + "u" * 9 + "oo"


def test_a_slow_shafts_smooth_swell_is_flagged_in_no_window(watched, recorded):
    """One such window in each few would keep the monitor from ever learning this machine."""
    monitor = watched(rpm=600, bearing="orders = [3.5782, 5.4218, 2.3385, 0.3976]")
    monitor.hear(recorded("fstf-air/healthy_600"))
    assert {report.status.heard.state.flagged for report in monitor.reports} == {False}


def test_a_load_that_comes_in_two_steps_becomes_a_regime(watched, sounds, monkeypatch):
    monkeypatch.setattr(learner, "USABLE_S", 15.0)
    monkeypatch.setattr(loads, "_STEP_S", 30.0)
    monitor = watched()
    assert monitor.hear(sounds.machine(36), sounds.machine(45, db=5.5))[-1] == "o"
    assert re.fullmatch("u+o+", monitor.hear(sounds.machine(36, db=8)))


@pytest.mark.parametrize("measured", [False, True])
def test_only_a_shaft_that_is_heard_vouches_for_a_tone_at_its_speed(measured):
    order = Change(Quantity.ORDER, 20.0, (30.0,), order=1, condition=MachineCondition.IMBALANCE)
    departure = Departure(Extent.LARGE, 20.0, (order,), 16.0, False, 0.0, 8000.0, False)
    examination = Examination(
        Bearing("de", 1800), speed=Speed(30, measured, None), departure=departure
    )
    assert shown([verdict_on(examination)] * 100)[-1] == "uw"[measured]


@pytest.mark.parametrize("band_hz", [(900, 4000), (3000, 7000)])
def test_a_loud_hump_in_one_visit_is_neither_a_phones_gain_nor_damage(route, sounds, band_hz):
    point, x = route(), sounds.machine(10)
    point.visit(*(sounds.machine(10) for _ in range(3)), x + sounds.noise(x, 20, band_hz=band_hz))
    assert point.listed()["state"] == "warning"


def test_a_hiss_that_was_carried_to_a_higher_speed_is_a_warning_that_can_end(
    watched, recorded, sounds
):
    slow, fast = (recorded(f"recio/new_{rpm}") for rpm in (1200, 1800))
    hissing = [x + sounds.noise(x, 0, band_hz=(4500, 7800)) for x in (slow, fast)]
    monitor = watched("[alarm]\ndeparture_after_s = 30", rpm=[1000, 1900], taught=slow, bearing="")
    assert monitor.hear(slow, hissing[0], *[hissing[1]] * 8)[-1] == "w"
    assert monitor.hear(*[hissing[0]] * 5)[-1] == "w"
    assert monitor.hear(*[slow] * 5)[-1] == "o"


def test_a_load_that_reshapes_a_taught_sound_leaves_it_the_machines(watched, recorded):
    empty, loaded = (recorded(f"adi/3000_GoB_GS_BaLo_WA_{load}lb") for load in ("00", "11"))
    monitor = watched(rpm=3000, bearing="orders = [3.052, 4.948, 1.992, 0.382]", taught=empty)
    assert set(monitor.hear(loaded)) == {"o"}


def test_two_parts_that_were_named_at_two_speeds_are_each_cleared_at_their_own(watched, sounds):
    monitor = watched("[alarm]\nlatch = false", rpm=[1200, 2000])
    monitor.hear(sounds.machine(40, {"outer": -4}), sounds.machine(40, {"inner": -4}, rpm=1300))
    assert monitor.hear(sounds.machine(72))[-1] in "wd"
    assert monitor.hear(sounds.machine(72, rpm=1300))[-1] == "o"


@pytest.mark.parametrize(("order", "after_a_minute"), [(2.002, "w"), (2.015, "u")])
def test_a_like_motors_knock_is_anyones(order, after_a_minute):
    told, knock = Bearing("de", 1800, look_up("6205").orders), Finding(None, 30 * order)
    examination = Examination(told, (knock,), speed=Speed(30, True, told.orders))
    assert shown([verdict_on(examination)] * 20)[-1] == after_a_minute


@pytest.mark.parametrize("room", ["everyday/sea-waves_1-91359-A.ogg", "machine-noise/fan_1.wav"])
def test_a_first_visit_to_a_stopped_machine_makes_no_alarm_of_its_running(
    route, sounds, data, room
):
    noise, rate_hz = soundfile.read(data / room, always_2d=True)
    x, noise = sounds.machine(4), soxr.resample(noise[:, 0], rate_hz, 16000)
    point = route()
    point.visit(np.resize(noise, x.size) * 0.1 * x.std() / noise.std(), x, sounds.machine(4))
    listed = point.listed()
    assert (listed["state"], listed["cause"]) == ("unknown", "baseline_at_rest")
    assert point.listed("--running")["state"] == "warning"
    (point.plant / f"fan/de/{point.day(0)}.wav").unlink()
    assert point.listed()["state"] == "ok"


@pytest.mark.parametrize(("rpm", "background"), [(900, "fan_1"), (600, "slider_2")])
def test_a_background_that_hides_the_shaft_makes_no_alarm_of_its_harmonics(
    watched, recorded, data, rpm, background
):
    healthy = recorded(f"hit-spectraquest/Normal_{rpm}")
    (path,) = (data / "machine-noise").glob(f"{background}.*")
    noise, rate_hz = soundfile.read(path, always_2d=True)
    noise = np.resize(soxr.resample(noise[:, 0], rate_hz, 16000), healthy.size)
    monitor = watched(rpm=rpm)
    assert set(monitor.hear(*[healthy + noise * healthy.std() / noise.std()] * 10)) == {"u"}
    assert monitor.status.heard.state.flagged


def test_plain_impacts_at_a_harmonic_of_an_assumed_speed_still_warn_at_once(watched):
    """The bearing's number is wrong, so that its outer race is no part's."""
    scene = Scene(1772, look_up("6309").orders, {"outer": 6}, sounds={}, build=2)
    assert watched().hear(render(scene, seconds=90, seed=2)[: 18 * 16000])[-1] == "w"


def test_knocks_that_a_learned_neighbour_covered_raise_nothing_when_it_stops(
    watched, sounds, monkeypatch
):
    monkeypatch.setattr(learner, "USABLE_S", 15.0)
    monitor = watched("[alarm]\ndeparture_after_s = 15")
    own = {"sounds": {"shaft": 0, "knocks": 0}, "gain": 0.01, "build": 3}
    monitor.hear(sounds.machine(24, **own) + sounds.machine(24, sounds={}, gain=0.025, build=3))
    assert monitor.replay.analyser.pipeline.learner.baseline
    assert set(monitor.hear(sounds.machine(30, **own))) == {"u"}
    assert monitor.status.shown.cause == "uncovered_impacts"
    hissing = (x := sounds.machine(24, **own)) + sounds.noise(x, 6, band_hz=(4500, 7800))
    assert monitor.hear(hissing)[-1] == "w"


@pytest.mark.parametrize(("unit", "last"), [("", "u"), ('signal_unit = "m/s2"', "w")])
def test_new_impacts_that_only_a_baseline_shows_warn_at_once_on_an_accelerometer(
    watched, sounds, monkeypatch, unit, last
):
    monkeypatch.setattr(learner, "USABLE_S", 15.0)
    monitor, own = watched(f"[[array]]\n{unit}"), {"gain": 0.01, "build": 7}
    monitor.hear(sounds.machine(24, sounds={"shaft": 0}, **own))
    assert monitor.hear(sounds.machine(18, sounds={"shaft": 0, "knocks": 0}, **own))[-1] == last
    assert not any(report.status.heard.findings for report in monitor.reports)
