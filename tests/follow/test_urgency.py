"""How soon to act, on bearings that were run to failure, and in a monitor and a route alike."""

import csv
import os
import random
import re
import shutil
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from analysers import block_of
from listenstick.cli import app
from listenstick.config import AlarmConfig, parse_config
from listenstick.follow.alarm import Alarm
from listenstick.follow.persistence import in_seconds
from listenstick.monitor.replay import replaying
from listenstick.results import Finding, Line, Sound, State, Urgency, Verdict
from listenstick_lab.report.dating import DatedBy, TakeDate
from listenstick_lab.report.series import Visit, summarise

LIVES = {
    "ims": (2000, "orders = [7.0921, 8.9079, 4.1975, 0.4433]"),
    "xjtu": (2100, "orders = [3.0831, 4.9169, 2.0666, 0.3854]"),
}
ONSETS = {"ims": 57, "xjtu": 26}  # the first flagged snapshot, counted from one


def life(data, name):
    return [soundfile.read(path) for path in sorted((data / name / "life").iterdir())]


def rises_to_urgent(urgencies):
    standing = [Urgency(each).rank for each in urgencies if each]
    assert all(urgencies[-len(standing) :])
    assert standing == sorted(standing)
    assert standing[0] < Urgency.URGENT.rank == standing[-2]


@pytest.mark.parametrize("name", LIVES)
def test_a_replayed_life_turns_urgent_with_no_baseline(watched, data, name):
    monitor, takes = watched(rpm=LIVES[name][0], bearing=LIVES[name][1]), life(data, name)
    monitor.hear(*(x for x, _ in takes), rate_hz=takes[0][1])
    rises_to_urgent([report.status.shown.urgency for report in monitor.reports])
    assert "as soon as you can" in monitor.status.shown.advice


def test_a_monitor_that_is_fitted_late_in_a_life_still_turns_urgent(watched, data):
    """From here on the impacts' swing grows only in the higher bands, which hold little of it."""
    monitor, takes = watched(rpm=2100, bearing=LIVES["xjtu"][1]), life(data, "xjtu")[37:]
    monitor.hear(*(x for x, _ in takes), rate_hz=takes[0][1])
    assert monitor.status.shown.urgency == "urgent"


def test_the_monitors_text_and_its_trend_give_the_urgency(tmp_path, sounds):
    def run(*words):
        words = [*map(str, words), "--state-dir", str(tmp_path / "state")]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    (config := tmp_path / "c.toml").write_text(
        "[[bearing]]\nname = 'de'\nrpm = 1800\ndesignation = 6205\n[history]\nmeasure_every_s = 12"
    )
    stages = (24, {}), (48, {"outer": 0}), (36, {"outer": 14})
    x = np.concatenate([sounds.machine(*each, gain=0.002) for each in stages])
    soundfile.write(wav := tmp_path / "life.wav", x, 16000, "FLOAT")
    said = re.findall(r"Urgency: (\w+)", run("monitor", config, "--replay", wav))
    assert list(dict.fromkeys(said)) == ["watch", "plan", "urgent"]
    kept = [row["urgency"] for row in csv.DictReader(run("trend").splitlines())]
    assert list(dict.fromkeys(kept)) == ["", "watch", "plan", "urgent"]


@pytest.mark.parametrize("step_days", [1, 30])
@pytest.mark.parametrize("name", LIVES)
def test_a_route_over_a_life_turns_urgent_and_is_not_called_steady(route, data, name, step_days):
    point = route("rpm = {}\n{}".format(*LIVES[name]), step_days=step_days)
    takes = life(data, name)
    point.visit(*(x for x, _ in takes), rate_hz=takes[0][1])
    listed = point.listed()
    assert listed["since"][:10] <= str(point.day(ONSETS[name] - 1))
    rises_to_urgent([visit["urgency"] for visit in listed["visits"]])
    assert (listed["urgency"], listed["course"]) == ("urgent", "growing")
    assert min(listed["rise_db"], listed["doubling_s"]) > 3
    assert "one recording" not in listed["advice"]


def heard(state, line_db=20.0, db=0.0, fault="outer"):
    lines = (Line(fault, 1, 107.0, 107.0, line_db),)
    sound = Sound(octaves_db=(-40.0,) * 3 + (db - 40,) * 4)
    if not state.flagged:
        return Verdict("b", state, "", sound=sound)
    findings = (Finding(fault, 107.0, state is State.DAMAGE, lines),)
    return Verdict("b", state, "", (fault,), lines=lines, sound=sound, findings=findings)


def test_a_rise_in_urgency_must_be_acknowledged_and_noise_or_sunk_lines_do_not_move_it():
    alarm = Alarm("b", in_seconds(AlarmConfig()))

    def after(windows, verdict, day):
        for _ in range(windows):
            status = alarm.update(verdict, 3, age_s=86_400 * day)
        seen = status.shown.urgency, status.acknowledged
        alarm.acknowledge()
        return seen

    assert after(10, heard(State.WARNING), 0) == ("watch", False)
    assert after(600, heard(State.WARNING, 10, db=25), 1) == ("watch", True)
    assert after(10, heard(State.WARNING, 24, db=5), 30) == ("plan", False)
    assert after(10, heard(State.WARNING, 12), 31) == ("plan", True)
    assert after(10, heard(State.WARNING, 28, db=9), 60) == ("urgent", False)


@pytest.mark.parametrize("latch", ["damage", False])
@pytest.mark.parametrize("seed", range(30))
def test_one_sequence_of_events_gives_a_monitor_and_a_route_the_same_alarms(seed, latch):
    rng, config = random.Random(seed), AlarmConfig(latch=latch)
    events = {
        "sound": heard(State.OK),
        "masked": heard(State.OK, db=15),
        "weak": heard(State.WARNING, db=2),
        "other part": heard(State.WARNING, db=2, fault="inner"),
        "strong": heard(State.DAMAGE, 26, db=3),
        "worse": heard(State.DAMAGE, 30, db=14),
        "unheard": heard(State.UNKNOWN),
        "stopped": heard(State.STOPPED),
    }
    monitor, visits, day = Alarm("b", in_seconds(config)), [], 0
    for event in rng.choices([*events, "sound", "replaced"], k=14):
        if event == "replaced":
            monitor.reset("")
            visits = []
            continue
        for _ in range(2):
            day += 30
            at_s = 86_400.0 * day
            when = TakeDate(at_s, DatedBy.NAME, at_s, at_s + 1)
            visits.append(Visit(str(day), when, replace(events[event], reason=str(day))))
            for _ in range(20):
                shown = monitor.update(events[event], 3, age_s=at_s).shown
        listed = summarise(visits, config).verdict
        assert (listed.state, listed.faults[:1]) == (shown.state, shown.faults[:1])
        assert (listed.urgency is None) == (shown.urgency is None)


def test_a_route_ends_damage_only_by_a_person_and_learns_a_false_alarm(route, sounds):
    point = route()
    point.visit(sounds.machine(4, {"outer": 0}), *(sounds.machine(4) for _ in range(3)))
    listed = point.listed()
    assert (listed["state"], listed["urgency"]) == ("damage", "plan")
    assert "was the bearing replaced?" in listed["reason"]
    listed = point.listed("--false", "fan/de", "--on", point.day(3) + timedelta(days=1))
    assert (listed["state"], listed["urgency"], listed["change"]) == (
        "unknown",
        None,
        "marked false",
    )
    point.visit(sounds.machine(4, {"outer": 0}))
    assert point.listed()["state"] == "ok"
    point.visit(sounds.machine(4, {"inner": 0}))
    assert point.listed()["faults"] == ["inner"]


@pytest.mark.parametrize("on", [(), ("--on", date.today())])
@pytest.mark.parametrize(("faults", "state"), [({}, "ok"), ({"inner": 0}, "damage")])
def test_takes_of_a_replacements_own_day_come_in_the_order_of_filing(
    route, sounds, on, faults, state
):
    point = route()
    folder = point.plant / "fan/de"
    soundfile.write(folder / f"{date.today()} a.wav", sounds.machine(4, {"outer": 0}), 16000)
    listed = point.listed("--replaced", "fan/de", *on)
    assert listed["state"] == "unknown"
    assert "was it recorded before or after?" in listed["advice"]
    soundfile.write(folder / f"{date.today()} b.wav", sounds.machine(4, faults), 16000)
    listed = point.listed()
    assert (listed["state"], listed["faults"]) == (state, [*faults])
    assert "b.wav is of the same day" in point.notes


@pytest.mark.parametrize("described", [True, False])
def test_a_replacement_ends_a_devices_alarm_and_the_newer_history_leads(route, sounds, described):
    point = route()
    config = shutil.copy(point.plant / "fan/machine.toml", "device.toml")
    if not described:
        shutil.rmtree(point.plant / "fan")

    def history(name, faults, gain=1):
        soundfile.write("x.wav", gain * sounds.machine(36, faults), 16000)
        words = ["monitor", config, "--state-dir", point.plant / "fan" / name, "--replay", "x.wav"]
        assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
        return point.plant / "fan" / name / "history.sqlite"

    old = history("old", {"outer": 0})
    assert (point.listed()["state"], point.listed()["urgency"]) == ("damage", "plan")
    os.utime(old, (old.stat().st_mtime - 60,) * 2)
    history("deaf", {}, gain=0)
    assert point.listed()["state"] == "damage"
    shutil.rmtree(point.plant / "fan/deaf")
    listed = point.listed("--replaced", "fan/de")
    assert (listed["state"], listed["since"]) == ("unknown", None)
    assert "alarm replaced" in listed["advice"]
    assert "same day" not in listed["advice"]
    shutil.rmtree(point.plant / "fan/de")
    day = date.fromtimestamp(old.stat().st_mtime)
    assert "before or after?" in point.listed("--replaced", "fan/de", "--on", day)["advice"]
    shutil.rmtree(point.plant / "fan/de")
    history("new", {})
    assert point.listed()["state"] == "ok"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("band_hz", [(90, 130), (90, 700), (100, 7000)])
def test_a_background_in_one_visit_is_no_growth(route, recorded, sounds, order, band_hz):
    fault, point = recorded("cwru/130"), route("rpm = 1797\ndesignation = 6205")
    point.visit(*[fault, 0.6 * (fault + sounds.noise(fault, 3, band_hz=band_hz))][::order])
    assert point.listed()["urgency"] == "plan"


@pytest.mark.parametrize("band_hz", [(500, 1500), (1000, 3000), (5000, 7900)])
@pytest.mark.parametrize(
    ("names", "rpm"),
    [
        (("cwru/97", "cwru/105"), 1797),
        (("hit-spectraquest/Normal_1200", "hit-spectraquest/OR5_1200"), 1200),
    ],
)
def test_a_loud_noise_beside_a_faults_ringing_is_no_growth_and_hides_none(
    watched, route, recorded, sounds, names, rpm, band_hz
):
    machine, impacts = (recorded(name)[:80_000] for name in names)
    impacts *= machine.std() / impacts.std()
    fault, monitor = machine + impacts, watched(rpm=rpm)
    noise = sounds.noise(fault, 12, band_hz=band_hz)
    monitor.hear(*[fault] * 8, *[fault + noise] * 8)
    point = route(f"rpm = {rpm}\ndesignation = 6205")
    point.visit(fault, fault + noise, fault)
    assert (monitor.status.shown.urgency, point.listed()["urgency"]) == ("plan", "plan")
    monitor.hear(*[machine + 4 * impacts + noise] * 8)
    assert monitor.status.shown.urgency == "urgent"


@pytest.mark.parametrize(
    ("names", "rpm"),
    [(("cwru/97", "cwru/130"), 1797), (("fstf-air/healthy_1800", "fstf-air/inner_1800"), 1800)],
)
def test_with_the_speed_alone_impacts_that_grow_are_followed(watched, route, recorded, names, rpm):
    machine, impacts = (recorded(name)[:80_000] for name in names)
    takes = [machine + k * impacts * machine.std() / impacts.std() for k in (1.5, 2.2, 3.3, 5)]
    monitor, point = watched(rpm=rpm, bearing=""), route(f"rpm = {rpm}")
    monitor.hear(*(x for x in takes for _ in range(8)))
    point.visit(*takes)
    assert monitor.status.shown.urgency in ("plan", "urgent")
    assert point.listed()["course"] == "growing"


@pytest.mark.parametrize("db", [0, 10])
@pytest.mark.parametrize("slope", [0, 1])
def test_noise_at_the_onset_that_has_gone_is_no_growth(route, recorded, sounds, db, slope):
    fault, point = recorded("cwru/130"), route("rpm = 1797\ndesignation = 6205")
    point.visit(fault + sounds.noise(fault, db, slope=slope), fault, fault)
    assert point.listed()["urgency"] == "plan"


def test_growth_that_a_lower_gain_may_hide_is_not_called_steady(route, recorded):
    healthy, fault = (recorded(f"cwru/{n}")[:80_000] for n in (97, 209))
    point, fault = route("rpm = 1797\ndesignation = 6205"), fault * healthy.std() / fault.std()
    for fault_db, gain_db in ((-6, 0), (-1, -12), (4, -12), (9, -12)):
        point.visit(10 ** (gain_db / 20) * (healthy + 10 ** (fault_db / 20) * fault))
    listed = point.listed()
    assert (listed["state"], listed["course"]) == ("damage", None)


def test_a_fault_that_rules_the_sound_and_grows_like_a_gain_is_not_called_steady(route, sounds):
    point = route()
    point.visit(*(sounds.machine(8, {"outer": db}, gain=0.0005) for db in (16, 22, 30)))
    listed = point.listed()
    assert listed["course"] != "steady"
    assert "was taken for the phone's gain" in listed["reason"]


@pytest.fixture
def beside(recorded, data):
    """A fault, and the same under a neighbour that is so many times as loud."""

    def mixed(name, times):
        x = recorded("cwru/130")[:80000]
        noise = soundfile.read(data / f"machine-noise/{name}.wav")[0][: x.size, 0]
        return x, x + times * noise * x.std() / noise.std()

    return mixed


@pytest.mark.parametrize("name", ["slider_1", "pump_1"])
def test_a_neighbour_that_stays_beside_unchanged_impacts_is_no_growth(watched, route, beside, name):
    x, noisy = beside(name, 2)
    monitor = watched("[alarm]\ndeparture_after_s = 30", rpm=1796)
    monitor.hear(*[x] * 8, *[noisy] * 12)
    assert monitor.status.shown.urgency == "plan"

    point = route("rpm = 1796\ndesignation = 6205")
    point.visit(x, x, noisy, noisy)
    listed = point.listed()
    assert (listed["urgency"], listed["course"]) == ("plan", None)


def test_a_spell_of_load_is_no_growth(watched, sounds):
    monitor = watched()
    monitor.hear(sounds.machine(90, {"outer": -3}), sounds.machine(45, {"outer": -3}, db=8))
    assert monitor.status.shown.urgency == "plan"
    monitor.hear(sounds.machine(21, {"outer": 10}, db=6))
    assert monitor.status.shown.urgency == "urgent"


def test_a_false_alarm_on_a_route_is_known_again_at_another_gain(route, sounds):
    point = route()
    point.visit(sounds.machine(4, {"outer": 0}))
    point.listed("--false", "fan/de", "--on", point.day(0) + timedelta(days=1))
    point.visit(*(sounds.machine(4, {"outer": 0}, db=db) for db in (6, -6)))
    assert [visit["state"] for visit in point.listed()["visits"]] == ["damage", "ok", "ok"]


def test_zone_d_is_urgent_from_the_start_and_names_itself():
    alarm = Alarm("b", in_seconds(AlarmConfig()))
    for _ in range(10):
        shown = alarm.update(
            Verdict("b", State.DAMAGE, "", velocity_mm_s=19, iso_zone="D"), 3
        ).shown
    assert (shown.urgency, shown.named) == ("urgent", ("velocity",))


@pytest.mark.parametrize(("name", "step"), [("xjtu", 5), ("ims", 7)])
def test_a_route_that_hears_only_a_few_takes_of_a_life_ends_urgent(route, data, name, step):
    point, takes = route("rpm = {}\n{}".format(*LIVES[name])), life(data, name)[::-step][::-1]
    point.visit(*(x for x, _ in takes), rate_hz=takes[0][1])
    assert (point.listed()["urgency"], point.listed()["course"]) == ("urgent", "growing")


@pytest.mark.parametrize(("name", "step"), [("xjtu", 5), ("xjtu", 8), ("ims", 5), ("ims", 7)])
def test_a_leap_at_the_last_visit_of_a_life_is_not_left_to_the_next_round(route, data, name, step):
    point, takes = route(f"rpm = {LIVES[name][0]}"), life(data, name)[::-step][::-1]
    point.visit(*(x for x, _ in takes), rate_hz=takes[0][1])
    listed = point.listed()
    assert "had leapt by" in listed["reason"]
    assert listed["advice"].endswith("listen again within two days.")
    assert re.match("leapt|now plan", listed["change"])


@pytest.mark.parametrize(("name", "step"), [("xjtu", 5), ("xjtu", 7), ("ims", 7)])
def test_growth_that_is_partly_taken_for_gain_still_has_the_repair_planned(route, data, name, step):
    point, takes = route(f"rpm = {LIVES[name][0]}"), life(data, name)[::-step][::-1]
    point.visit(*(x for x, _ in takes), rate_hz=takes[0][1])
    assert point.listed()["urgency"] == "plan"


def test_wind_is_no_leap_and_a_poorly_heard_visit_withdraws_none(route, recorded, sounds):
    fault, point = recorded("cwru/130"), route("rpm = 1797\ndesignation = 6205")
    point.visit(fault, fault + sounds.noise(fault, 6, slope=2, band_hz=(20, 300)))
    assert "two days" not in point.listed()["advice"]
    point.visit(2 * fault, 100 * recorded("cwru/97"))
    listed = point.listed()
    assert (listed["visits"][-1]["state"], "two days" in listed["advice"]) == ("ok", True)


def test_a_leap_of_the_phones_gain_asks_for_one_more_visit_and_raises_nothing(route, recorded):
    fault, point = recorded("cwru/130"), route("rpm = 1797\ndesignation = 6205")
    asked = []
    for takes in ((fault, 1.2 * fault), (2 * fault,), (2 * fault,)):
        point.visit(*takes)
        listed = point.listed()
        asked.append((listed["urgency"], "within two days" in listed["advice"]))
    assert asked == [("plan", False), ("plan", True), ("plan", False)]


def test_a_fault_that_is_never_heard_twice_at_one_speed_is_not_called_steady(route, sounds):
    point = route("rpm = [900, 2100]\ndesignation = 6205")
    for rpm, db in ((1100, 2), (1700, 8), (1350, 14)):
        point.visit(sounds.machine(10, {"outer": db}, rpm=rpm))
    assert point.listed()["course"] is None


def test_a_velocity_that_stays_in_zone_a_is_no_growth():
    alarm = Alarm("b", in_seconds(AlarmConfig()))
    for mm_s in [0.4] * 20 + [1.3] * 40:
        status = alarm.update(replace(heard(State.DAMAGE), velocity_mm_s=mm_s, iso_zone="A"), 3)
    assert status.shown.urgency == "plan"


@pytest.mark.parametrize("gain_db", [-16, -8, 0])
def test_a_warning_of_the_first_visit_ends_at_a_lower_gain(route, sounds, gain_db):
    point = route()
    point.visit(sounds.machine(6, {"outer": -10}))
    assert point.listed()["state"] == "warning"
    point.visit(sounds.machine(6, db=gain_db))
    assert point.listed()["state"] == "ok"


@pytest.mark.parametrize("gain_db", [-6, 4])
def test_a_neighbour_is_no_growth_though_the_phones_gain_changes(route, beside, gain_db):
    x, noisy = beside("slider_1", 2)
    point = route("rpm = 1796\ndesignation = 6205")
    point.visit(x, x, *[10 ** (gain_db / 20) * noisy] * 2)
    assert point.listed()["urgency"] == "plan"


def test_a_neighbour_is_no_growth_of_the_health_index(watched, recorded, beside):
    x, noisy = beside("slider_1", 4)
    healthy = recorded("cwru/97")[:80000]
    monitor = watched("[alarm]\ndeparture_after_s = 30", rpm=1796, bearing="", taught=healthy)
    monitor.hear(*[x] * 8, *[noisy] * 12)
    assert monitor.status.shown.urgency == "watch"


@pytest.fixture
def knocking(recorded):
    """A sound motor, the same with a knock, and a tone of its shaft."""
    healthy, knock = recorded("cwru/97")[:80000], recorded("cwru/130")[:80000]
    tone = healthy.std() * np.cos(2 * np.pi * 1796 / 60 * np.arange(healthy.size) / 16000)
    return healthy, healthy + 1.4 * knock * healthy.std() / knock.std(), tone


def test_a_neighbour_that_stops_makes_no_imbalance_grow(watched, route, knocking, data):
    healthy, x, tone = knocking
    fan = soundfile.read(data / "machine-noise/fan_1.wav")[0][: x.size, 0]
    x, fan = x + 2 * tone, fan * x.std() / fan.std()
    point = route("rpm = 1796\ndesignation = 6205")
    point.visit(*[healthy] * 3, x + fan, x, x)
    assert (point.listed()["urgency"], point.listed()["course"]) == ("plan", "steady")

    monitor = watched("[alarm]\ndeparture_after_s = 15", rpm=1796, taught=healthy)
    monitor.hear(*[x + fan] * 8, *[x] * 8)
    assert monitor.status.shown.urgency == "plan"


@pytest.mark.parametrize("wind_db", [0, 12])
def test_wind_at_the_onset_hides_no_growth_of_an_imbalance(route, sounds, wind_db):
    def take(tone_db, wind_db=-99):
        x = sounds.machine(6, sounds={"shaft": 0}, gain=0.003)
        tone = x.std() * np.cos(2 * np.pi * 1772 / 60 * np.arange(x.size) / 16000)
        return (
            x + 10 ** (tone_db / 20) * tone + sounds.noise(x, wind_db, slope=2, band_hz=(60, 250))
        )

    point = route()
    point.visit(*map(take, [-99] * 3), take(12, wind_db), *map(take, (12, 18, 27, 27)))
    assert point.listed()["urgency"] == "urgent"


def test_a_hiss_that_comes_to_lead_a_lesser_departure_is_growth(route, sounds):
    def take(roar_db, hiss_db=-99):
        x = sounds.machine(6, sounds={"shaft": 0}, gain=0.003)
        roar = sounds.noise(x, roar_db, band_hz=(900, 2000))
        return x + roar + sounds.noise(x, hiss_db, band_hz=(4500, 7800))

    point = route()
    point.visit(*map(take, (-99, -99, -99, 6, 6)), take(6, 18), take(6, 18))
    assert point.listed()["urgency"] == "urgent"


def test_a_neighbour_that_stops_over_a_restart_is_no_growth(watched, knocking, data, tmp_path):
    healthy, x, tone = knocking
    fan = soundfile.read(data / "machine-noise/fan_1.wav")[0][: x.size, 0]
    x, fan = x + 2 * tone, fan * x.std() / fan.std()
    watched(rpm=1796, taught=healthy)
    toml = "[[bearing]]\nrpm = 1796\ndesignation = 6205\n[alarm]\ndeparture_after_s = 15\n"
    config = parse_config(f'{toml}[[array]]\nbaseline = "b.json"', tmp_path)
    for sound in (x + fan, x):
        with replaying(config, tmp_path / "state", print) as replay:
            reports = [each for _ in range(10) for each in replay.hear([block_of(sound, 16000)])]
        assert reports[-1].status.shown.urgency == "plan"


def test_an_imbalance_does_not_make_damage_of_a_neighbours_hiss(route, knocking, sounds):
    healthy, x, tone = knocking
    point = route("rpm = 1796")
    point.visit(*[healthy] * 3, x + 4 * tone + sounds.noise(x, 6, band_hz=(5500, 8000)))
    assert (point.listed()["visits"][-1]["state"], point.listed()["state"]) == ("damage", "warning")


@pytest.mark.parametrize("geometry", ["", "designation = 6205"])
def test_an_imbalance_that_grows_beside_a_steady_knock_turns_urgent(route, knocking, geometry):
    healthy, x, tone = knocking
    point = route(f"rpm = 1796\n{geometry}")
    point.visit(*[healthy] * 3, *(x + 10 ** (db / 20) * tone for db in (0, 0, 12, 24, 24)))
    assert point.listed()["urgency"] == "urgent"


def test_a_route_begun_late_in_a_life_is_not_steady_at_its_louder_end(route, data):
    point = route("rpm = {}\nrpm_measured = true\n{}".format(*LIVES["ims"]))
    takes = life(data, "ims")[-9:]
    point.visit(*(x for x, _ in takes), rate_hz=takes[0][1])
    listed = point.listed()
    assert (listed["state"], listed["course"]) == ("damage", None)
