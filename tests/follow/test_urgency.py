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

from listenstick.cli import app
from listenstick.config import AlarmConfig
from listenstick.follow.alarm import Alarm
from listenstick.follow.persistence import in_seconds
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


def test_a_route_begun_late_in_a_life_is_not_steady_at_its_louder_end(route, data):
    point = route("rpm = {}\nrpm_measured = true\n{}".format(*LIVES["ims"]))
    takes = life(data, "ims")[-9:]
    point.visit(*(x for x, _ in takes), rate_hz=takes[0][1])
    listed = point.listed()
    assert (listed["state"], listed["course"]) == ("damage", None)
