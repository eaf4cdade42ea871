"""Ways in which a plant can make a faulty or absent machine pass for a sound one."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal
from typer.testing import CliRunner

import listenstick
from listenstick.cli import app
from listenstick.config import AlarmConfig
from listenstick.diagnosis.array.combining import combine
from listenstick.follow import learner
from listenstick.follow.alarm import Alarm
from listenstick.follow.hearing import Hearing
from listenstick.follow.persistence import in_seconds
from listenstick.machine.catalogue import look_up
from listenstick.results import Cause, Sound, State, Verdict
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.room import Placed, Room, render_array

UNLATCHED = "[alarm]\nlatch = false"
SOON = "[alarm]\ndeparture_after_s = 20"
ADI = "orders = [3.052, 4.948, 1.992, 0.382]"
FAULT = {"outer": 2}


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(learner, "USABLE_S", 15.0)


@pytest.mark.parametrize("taught", [True, False])
@pytest.mark.parametrize("slope", [0, 1])
def test_noise_in_place_of_the_machine_is_unknown_and_points_at_the_sensor(
    watched, recorded, sounds, quick, taught, slope
):
    healthy = recorded("fstf-air/healthy_1800")
    monitor = watched(SOON, bearing="designation = 6004", taught=healthy if taught else None)
    assert monitor.hear(healthy, healthy)[-1] == "o"
    assert monitor.status.heard.health_db is not None
    for db in (0, -3, -6, -9):
        assert set(monitor.hear(sounds.noise(np.tile(healthy, 3), db, slope=slope))) <= set("us")
        assert {report.status.heard.health_db for report in monitor.reports} == {None}
        assert "sensor" in monitor.status.shown.advice
    assert monitor.hear(recorded("fstf-air/inner_1800"))[-1] == "w"
    assert set(monitor.hear(sounds.noise(np.tile(healthy, 5), -3, slope=slope))) == {"w"}


@pytest.mark.parametrize("take", ["00lb", "11lb"])
@pytest.mark.parametrize("rpm", [600, 1800, 3000])
def test_a_healthy_baseline_turns_no_heavy_ball_fault_green(watched, recorded, rpm, take):
    healthy, ball = (recorded(f"adi/{rpm:04}_{each}_GS_BaLo_WA_{take}") for each in ("GoB", "HBF"))
    watched(rpm=rpm, bearing=ADI, taught=healthy)
    alone = listenstick.diagnose(ball, 16000, config="taught.toml")
    compared = listenstick.diagnose(ball, 16000, config="taught.toml", baseline="b.json")
    assert compared.state.severity >= alone.state.severity > State.OK.severity


@pytest.mark.parametrize("toml", ["", UNLATCHED])
@pytest.mark.parametrize("taught", [True, False])
def test_a_quieter_motor_at_its_speed_ends_no_damage(watched, sounds, toml, taught):
    monitor = watched(toml, taught=sounds.machine(15) if taught else None)
    assert monitor.hear(sounds.machine(6), sounds.machine(33, FAULT))[-1] == "d"
    monitor.command("acknowledge")
    assert set(monitor.hear(sounds.machine(45, rpm=1775, db=-15, build=7))) == {"d"}
    assert not monitor.status.latched


@pytest.mark.parametrize("healthy_s", [0, 6])
def test_a_cover_or_a_narrow_band_takes_nothing_from_an_unlatched_alarm(watched, sounds, healthy_s):
    monitor = watched(UNLATCHED)
    monitor.hear(*[sounds.machine(healthy_s)] if healthy_s else [], sounds.machine(33, FAULT))
    x = sounds.machine(45, FAULT)
    covered = signal.sosfilt(signal.butter(4, 500, fs=16000, output="sos"), x)
    narrow = soxr.resample(soxr.resample(x, 16000, 3000), 3000, 16000)
    for each in (covered + sounds.noise(x, -35), narrow + sounds.noise(x, -60)):
        assert set(monitor.hear(each)) == {"d"}
    assert monitor.hear(sounds.machine(36))[-1] == "o"


def test_masking_noise_does_not_end_the_alarm_that_the_first_release_stored(sounds, tmp_path):
    frozen = Path(__file__).parents[1] / "frozen"
    shutil.copy(frozen / "history.sqlite", tmp_path)
    (tmp_path / "c.toml").write_text(
        f'[[bearing]]\nname = "drive end"\nrpm = 1800\ndesignation = 6205\n{UNLATCHED}'
    )

    def after(x):
        soundfile.write(tmp_path / "x.wav", x, 16000, "FLOAT")
        words = [tmp_path / "c.toml", "--state-dir", tmp_path, "--json", "--replay"]
        done = CliRunner().invoke(app, ["monitor", *map(str, words + [tmp_path / "x.wav"] * 14)])
        last = json.loads(done.stdout.splitlines()[-1])
        return last["state"], last["window"]["state"]

    healthy = soundfile.read(frozen / "healthy.flac")[0]
    assert after(healthy + sounds.noise(healthy, 12, band_hz=(1000, 8000))) == ("damage", "ok")
    assert after(healthy) == ("ok", "ok")


@pytest.mark.parametrize("toml", ["", UNLATCHED])
def test_a_route_holds_a_fault_that_noise_covers(route, recorded, sounds, toml):
    fault, point = recorded("cwru/144"), route(f"rpm = 1797\ndesignation = 6205\n{toml}")
    point.visit(fault, *(fault + sounds.noise(fault, 12, band_hz=(900, 6000)) for _ in range(2)))
    listed = point.listed()
    assert [visit["state"] for visit in listed["visits"]] == ["damage", "ok", "ok"]
    assert listed["state"] == "damage"


@pytest.mark.parametrize(
    ("cause", "state"),
    [
        (Cause.CLIPPING, State.UNKNOWN),
        (Cause.FAINT_FAMILY, State.UNKNOWN),
        (Cause.SENSOR_LOST, State.OK),
        (Cause.NOT_HEARD_RUNNING, State.OK),
    ],
)
def test_the_doubt_of_an_array_that_hears_the_bearing_outranks_anothers_ok(cause, state):
    doubt = Verdict("de", State.UNKNOWN, "", cause=cause)
    assert combine({"a": Verdict("de", State.OK, ""), "b": doubt}, {}).state is state


def test_one_bearings_damage_does_not_end_its_neighbours_friction_or_enter_its_trend(
    watched, sounds
):
    other = '[[bearing]]\nname = "fan"\nrpm = 1800\norders = [4.6, 6.4, 2.9, 0.42]\n'
    monitor = watched(other + SOON, taught=sounds.machine(15))
    x = sounds.machine(30)
    assert monitor.hear(x + sounds.noise(x, 3, band_hz=(4500, 7800)))[-2:] == "ww"
    assert monitor.status.shown.conditions == ("friction",)
    x = sounds.machine(48, FAULT)
    assert monitor.hear(x + sounds.noise(x, -3, band_hz=(4500, 7800)))[-2:] == "dw"
    assert monitor.status.heard.health_db is None


def test_hiss_that_is_flagged_at_one_speed_is_not_learned_at_the_next(watched, sounds, quick):
    def hissing(rpm, seconds):
        x = sounds.machine(seconds, rpm=rpm)
        return x + sounds.noise(x, 3, band_hz=(4500, 7800))

    monitor = watched("[alarm]\ndeparture_after_s = 60", rpm=[1200, 2000])
    assert monitor.hear(sounds.machine(28, rpm=1772))[-1] == "o"
    assert set(monitor.hear(hissing(1772, 12))) == {"u"}
    shown = monitor.hear(hissing(1400, 60))
    assert (set(shown), shown[-1]) == ({"u", "w"}, "w")
    assert len(monitor.replay.monitor.learning.learners["array"].baseline.conditions) == 1


def test_a_hiss_does_not_end_at_a_speed_at_which_it_was_never_heard(watched, sounds):
    x = sounds.machine(40, rpm=1772)
    hissing = x + sounds.noise(x, 3, band_hz=(4500, 7800))
    monitor = watched(SOON, rpm=[1100, 2000], taught=sounds.machine(20, rpm=1200))
    listenstick.learn(
        sounds.machine(20, rpm=1500), 16000, config="taught.toml", output="b.json", add=True
    )
    monitor = watched(f'{SOON}\n[[array]]\nbaseline = "b.json"', rpm=[1100, 2000])
    y = sounds.machine(12, rpm=1500)
    assert monitor.hear(y + sounds.noise(y, 3, band_hz=(4500, 7800)), hissing)[-1] == "w"
    assert set(monitor.hear(sounds.machine(60, rpm=1200))) == {"w"}
    assert monitor.hear(sounds.machine(60, rpm=1500))[-1] == "o"


def test_a_race_fault_under_an_acknowledged_noise_alarm_must_be_acknowledged(watched, sounds):
    monitor = watched(SOON, taught=sounds.machine(15))
    assert monitor.hear(sounds.machine(30, db=10))[-1] == "w"
    monitor.command("acknowledge")
    monitor.hear(sounds.machine(15, db=10))
    assert monitor.status.acknowledged
    assert monitor.hear(sounds.machine(15, {"outer": -10}, db=10))[-1] == "w"
    assert (monitor.status.shown.faults, monitor.status.acknowledged) == (("outer",), False)


def test_a_louder_sound_of_another_shape_is_a_departure_and_no_lost_sensor(watched, recorded):
    monitor = watched(SOON, taught=recorded("fstf-stethoscope/healthy_1812"))
    monitor.hear(*[recorded("fstf-stethoscope/looseness_1800")] * 2)
    assert all(report.status.heard.state.flagged for report in monitor.reports)


def test_a_noise_as_loud_in_the_machines_stead_points_at_the_sensor(watched, recorded, sounds):
    x = recorded("fstf-stethoscope/healthy_1812")
    monitor = watched(SOON, taught=x)
    assert monitor.hear(*[sounds.noise(x, 0)] * 3)[-1] == "w"
    assert monitor.status.shown.conditions == ()
    assert "check the sensor" in monitor.status.shown.advice


@pytest.mark.parametrize("taught", [False, True])
def test_one_usual_window_does_not_lose_a_hiss_on_the_way_to_the_next_speed(
    watched, sounds, quick, taught
):
    def hissing(rpm, seconds):
        x = sounds.machine(seconds, rpm=rpm)
        return x + sounds.noise(x, 3, band_hz=(4500, 7800))

    monitor = watched(rpm=[1200, 2000], taught=sounds.machine(16) if taught else None)
    monitor.hear(sounds.machine(28), hissing(1772, 12), sounds.machine(4))
    monitor.hear(hissing(1400, 40))
    assert all(report.status.heard.state.flagged for report in monitor.reports)


@pytest.mark.parametrize("latch", ['"damage"', "false"])
def test_a_baseline_lets_no_quieter_machine_of_the_same_make_end_damage(watched, recorded, latch):
    healthy = recorded("fstf-air/healthy_1800")
    monitor = watched(f"[alarm]\nlatch = {latch}", taught=healthy, bearing="designation = 6004")
    assert monitor.hear(healthy, *[recorded("fstf-air/inner_1800")] * 2)[-1] == "d"
    monitor.hear(*[healthy * 10 ** (-15 / 20)] * 6)
    monitor.command("acknowledge")
    assert monitor.hear(healthy)[-1] == "d"
    monitor.hear(*[healthy] * 4)
    assert monitor.status.latched or monitor.status.shown.state == "ok"


@pytest.mark.parametrize("build", [0, 1, 2])
def test_a_little_noise_ends_no_warning_of_a_faint_race(watched, sounds, build):
    monitor, faint = watched(), sounds.machine(45, {"outer": -10}, build=build)
    assert monitor.hear(faint)[-1] == "w"
    for db in (-6, -4.5, -3):
        assert set(monitor.hear(faint + sounds.noise(faint, db))) == {"w"}


def test_a_race_is_not_judged_against_the_noise_that_raised_its_alarm(watched, sounds):
    usual, faint = sounds.machine(15), sounds.machine(45, {"outer": -11})
    monitor = watched(SOON, taught=usual)
    assert monitor.hear(*[usual + sounds.noise(usual, 10)] * 2)[-1] == "w"
    monitor.hear(faint)
    assert monitor.status.shown.faults == ("outer",)
    for db in (-6, -3, 0):
        assert set(monitor.hear(faint + sounds.noise(faint, db))) == {"w"}


def test_a_rooms_tones_do_not_pass_for_a_machine_that_has_stopped(watched, recorded, data):
    running = recorded("hit-spectraquest/Normal_1200")
    monitor = watched(rpm=1200, taught=running)
    room, rate_hz = soundfile.read(data / "machine-noise/fan_2.wav", always_2d=True)
    monitor.hear(0.8 * room[:, 0] * running.std() / room[:, 0].std(), rate_hz=rate_hz)
    assert {report.status.heard.cause for report in monitor.reports} == {Cause.NOT_THE_MACHINE}


def test_a_motor_that_the_baseline_does_not_know_latches_no_damage(watched, recorded, sounds):
    fault, monitor = recorded("cwru/105"), watched(rpm=1797, taught=recorded("cwru/97"))
    assert monitor.hear(*[fault] * 4)[-1] == "d"
    other = sounds.machine(39, rpm=1805, build=11)
    monitor.hear(other * fault.std() / other.std() / 8)
    assert not monitor.status.latched


@pytest.mark.parametrize("sound_visits", [0, 3])
def test_a_twin_that_masks_a_fault_is_not_taken_for_a_phones_gain(route, sounds, sound_visits):
    point, faint = route(), sounds.machine(6, {"outer": -10})
    point.visit(*(sounds.machine(6) for _ in range(sound_visits)), faint)
    point.visit(faint + sounds.machine(6, rpm=1780, db=8))
    listed = point.listed()
    assert ([visit["state"] for visit in listed["visits"]][-1], listed["state"]) == (
        "ok",
        "warning",
    )
    assert "could have missed it" in listed["reason"]
    point.visit(sounds.machine(6))
    assert point.listed()["state"] == "ok"


@pytest.mark.parametrize("race_first", [False, True])
@pytest.mark.parametrize("mic_first", [False, True])
def test_a_race_and_a_velocity_are_each_ended_by_the_sensor_that_heard_it(race_first, mic_first):
    def heard(state, *faults, zone=None):
        sound = Sound((-40.0,) * 7, own_state=state)
        return Verdict("de", state, "", faults, rpm=1480.0, iso_zone=zone, sound=sound)

    def hear(**verdicts):
        hearings = [Hearing(*each) for each in verdicts.items()]
        worst = max(verdicts.values(), key=lambda each: (bool(each.faults), each.state.severity))
        return [alarm.update(worst, 3, hearings) for _ in range(20)][-1].shown.state

    alarm, quiet = Alarm("de", in_seconds(AlarmConfig())), heard(State.OK, zone="A")
    race, shaking = heard(State.WARNING, "outer"), heard(State.WARNING, zone="C")
    hear(mic=race, mounted=quiet) if race_first else hear(mic=heard(State.OK), mounted=shaking)
    assert hear(mic=race, mounted=shaking) == "warning"
    alone = [{"mic": heard(State.OK)}, {"mounted": quiet}][:: 1 if mic_first else -1]
    assert [hear(**each) for each in alone] == ["warning", "ok"]


def hissing(sounds, hiss_db, /, **scene):
    x = sounds.machine(4, gain=0.003, **scene)
    return x + sounds.noise(x, hiss_db, band_hz=(4500, 8000))


def test_a_route_does_not_learn_the_hiss_that_a_false_alarm_excuses(route, sounds):
    point = route()
    point.visit(sounds.machine(4, gain=0.003), hissing(sounds, 6))
    point.listed("--false", "fan/de", "--on", point.day(1) + timedelta(days=1))
    point.visit(hissing(sounds, 6), hissing(sounds, 11))
    states = [visit["state"] for visit in point.listed()["visits"]]
    assert states == ["ok", "warning", "ok", "warning"]


@pytest.mark.parametrize(
    ("name", "rpm", "bearing"),
    [
        ("recio/new_900", 900, ""),
        ("fstf-air/healthy_600", 660, "designation = 6004"),
        ("fstf-stethoscope/healthy_636", 636, "designation = 6004"),
    ],
)
def test_a_fan_in_the_machines_stead_is_no_imbalance(watched, recorded, data, name, rpm, bearing):
    motor, fan = recorded(name), soundfile.read(data / "machine-noise/fan_1.wav")[0]
    monitor = watched(SOON, rpm=rpm, bearing=bearing, taught=motor)
    assert monitor.hear(*[0.7 * fan[:, 0] * motor.std() / fan[:, 0].std()] * 4)[-1] == "w"
    assert monitor.status.shown.conditions == ()
    assert "check the sensor" in monitor.status.shown.advice


def test_a_route_settles_no_suspicion_of_a_part_that_its_first_visits_lacked(route, data):
    """This sound bearing has a line at its outer race's rate. Its fault begins under that line."""
    point = route("rpm = 2000\nrpm_measured = true\norders = [7.0921, 8.9079, 4.1975, 0.4433]")
    paths = sorted((data / "ims/life").iterdir())
    point.visit(*(soundfile.read(path)[0] for path in [*paths[:8], *paths[55:57]]), rate_hz=20480)
    states = [visit["state"] for visit in point.listed()["visits"]]
    assert states == ["ok"] * 8 + ["unknown", "warning"]


def unheard_for_three_visits(route, sounds):
    point, silent_shaft = route(), {"shaft": -60, "knocks": -60}
    point.visit(*(sounds.machine(4, gain=0.003, sounds=silent_shaft) for _ in range(3)))
    assert point.listed()["cause"] in ("no_speed", "not_heard_running")
    return point


def test_a_fault_that_first_lets_the_shaft_be_heard_is_not_learned_for_that(route, sounds):
    point, shaft = unheard_for_three_visits(route, sounds), {"shaft": -14, "knocks": -60}
    point.visit(*(hissing(sounds, db, sounds=shaft) for db in (-2, 2, 2)))
    states = [visit["state"] for visit in point.listed()["visits"]]
    assert states[3:] == ["ok", "warning", "warning"]


def test_three_visits_that_agree_are_not_taken_for_a_stopped_machine(route, sounds):
    point = unheard_for_three_visits(route, sounds)
    point.visit(hissing(sounds, 6, db=10))
    assert point.listed()["state"] == "warning"


def test_a_false_alarms_hiss_does_not_replace_three_visits_that_agree(route, sounds):
    point = unheard_for_three_visits(route, sounds)
    point.visit(hissing(sounds, 6))
    point.listed("--false", "fan/de", "--on", point.day(3) + timedelta(days=1))
    point.visit(hissing(sounds, 6), hissing(sounds, 11))
    assert [visit["state"] for visit in point.listed()["visits"]][4:] == ["ok", "warning"]


def test_a_hiss_keeps_its_name_after_a_learned_neighbour_has_stopped(watched, recorded, sounds):
    x = recorded("cwru/97")[:160000]
    taught = x + sounds.noise(x, 3, band_hz=(300, 500))
    monitor = watched(SOON, rpm=1796, bearing="", taught=taught)
    monitor.hear(*[x + sounds.noise(x, 0, band_hz=(4500, 8000))] * 8)
    assert monitor.status.shown.conditions == ("friction",)


def test_a_knock_at_a_lighter_load_ends_no_alarm_and_is_not_learned(watched, sounds, monkeypatch):
    monkeypatch.setattr("listenstick.follow.learner.USABLE_S", 15.0)
    monitor, own = watched(SOON), {"gain": 0.01, "build": 24}
    knocking = own | {"sounds": {"shaft": 5, "looseness": -3}}
    monitor.hear(sounds.machine(24, sounds={"shaft": 5}, **own))
    assert set(monitor.hear(sounds.machine(30, db=-6, **knocking))) == {"u"}
    assert len(monitor.replay.analyser.pipeline.learner.baseline.conditions) == 1
    assert monitor.hear(sounds.machine(24, **knocking))[-1] == "w"
    assert set(monitor.hear(sounds.machine(48, db=-6, **knocking))) == {"w"}


def test_a_visit_whose_sound_swings_widely_is_no_baseline(route, sounds):
    point, x = route(), sounds.machine(18, sounds={"shaft": 0})
    swinging = x * 10 ** (np.repeat([-12, 0, 12, -6, 6, 0], 3 * 16000) / 20)
    point.visit(swinging, *(sounds.machine(6, sounds={"shaft": 0}) for _ in range(2)))
    visits = point.listed()["visits"]
    assert [visit["state"] for visit in visits] == ["ok"] * 3
    assert [visit["health_db"] is None for visit in visits] == [True, True, False]


def test_a_snapshot_is_not_vouched_for_by_the_shaft_that_was_heard_just_before(watched, sounds):
    monitor, x = watched(), sounds.machine(3, sounds={"shaft": -12}, build=1)
    assert monitor.hear(x, x[:14400]) == "ou"
    assert monitor.status.heard.cause == "not_heard_running"


def test_a_file_too_short_to_compare_takes_nothing_from_a_hiss_alarm(watched, sounds):
    monitor, x = watched(SOON, taught=sounds.machine(9)), sounds.machine(24)
    assert monitor.hear(x + sounds.noise(x, 0, band_hz=(4500, 7800)), x[:400])[-2:] == "ww"
    assert monitor.status.heard.cause == "too_short"


def test_another_bearings_fault_ends_no_faint_alarm(watched, sounds):
    own = {"sounds": {"shaft": 0}, "gain": 0.01}
    faulty, sound = (
        render(Scene(1772, look_up("6203").orders, faults, **own), seconds=90)
        for faults in ({"inner": -3}, {})
    )
    other = '[[bearing]]\nname = "nde"\nrpm = 1800\ndesignation = 6203'
    monitor = watched(f"{other}\n[alarm]\nclear_after_s = 9")
    assert monitor.hear(sounds.machine(60, {"outer": -11}, **own))[-2] == "w"
    both = sounds.machine(90, {"outer": -11}, **own) + faulty - sound
    assert set(monitor.hear(both)[::2]) == {"w"}
    assert "ok" in {report.status.heard.state for report in monitor.reports}


def test_a_mistyped_direction_is_pointed_at_while_its_impacts_have_not_lasted(watched):
    scene = Scene(1790, look_up("6205").orders, {"outer": 3}, sounds={"shaft": 0}, gain=0.01)
    x = render_array([Placed(render(scene, seconds=9, seed=3), 90)], Room(), seed=3)
    monitor = watched('direction = 250\n[[array]]\ntype = "respeaker"')
    assert set(monitor.hear(x)) == {"u"}
    assert "where no bearing is configured" in monitor.status.shown.reason
    assert "Check the direction" in monitor.status.shown.advice


def test_a_weak_family_that_was_taught_hides_no_fainter_new_one(watched, sounds):
    own, ticking = {"sounds": {"shaft": 0}, "gain": 0.01}, {"inner": -12}
    monitor = watched(taught=sounds.machine(60, ticking, **own))
    assert set(monitor.hear(sounds.machine(30, ticking, **own))) == {"o"}
    both = sounds.machine(45, ticking | {"outer": -12}, **own)
    assert monitor.hear(both)[-1] == "w"
    assert monitor.status.shown.faults[0] == "outer"
    verdict = listenstick.diagnose(both, 16000, rpm=1800, bearing=6205, baseline="b.json")
    assert (verdict.state, verdict.faults[:1]) == ("warning", ("outer",))
