"""A departure that is carried to a speed which the baseline lacks."""

from datetime import timedelta

import numpy as np
import pytest

DRIVE = "rpm = [1200, 2000]\ndesignation = 6205"
ADI = "rpm = [500, 3100]\norders = [3.052, 4.948, 1.992, 0.382]"
SOON = "[alarm]\ndeparture_after_s = 15"


@pytest.fixture
def take(sounds):
    def made(rpm, hiss_db=-99, *, seconds=4, db=0):
        x = sounds.machine(seconds, gain=0.003, rpm=rpm, db=db)
        return x + sounds.noise(x, hiss_db, band_hz=(4500, 8000))

    return made


def covered(x, db=15):
    octaves = np.log2(np.maximum(np.fft.rfftfreq(x.size, 1 / 16000), 1000) / 1000)
    return np.fft.irfft(np.fft.rfft(x) * 10 ** (-np.minimum(7.5 * octaves, db) / 20), x.size)


def unbalanced(x, rpm):
    return x + 4 * x.std() * np.cos(2 * np.pi * rpm / 60 * np.arange(x.size) / 16000)


def states(listed):
    return "".join(visit["state"][0] for visit in listed["visits"])


@pytest.mark.parametrize("rpm", [1300, 1950])
def test_a_route_carries_a_hiss_to_a_new_speed_and_hears_it_go_there(route, take, rpm):
    point = route(DRIVE)
    point.visit(take(1600), take(1600), take(1600), take(1600, 6), take(rpm, 6))
    listed = point.listed()
    assert (states(listed), listed["conditions"]) == ("oooww", ["friction"])
    assert "used at its other speeds" in listed["reason"]
    assert "sensor" not in listed["advice"]
    point.visit(take(rpm))
    assert point.listed()["state"] == "ok"


def test_a_hiss_that_has_grown_since_it_was_marked_false_is_carried_too(route, take):
    point = route(DRIVE)
    point.visit(take(1600), take(1600), take(1600), take(1600, 6))
    point.listed("--false", "fan/de", "--on", point.day(3) + timedelta(days=1))
    point.visit(take(1300, 12))
    assert point.listed()["state"] == "warning"


def test_a_taught_monitor_ends_a_carried_hiss_but_not_for_a_quieter_twin(watched, take):
    monitor = watched(SOON, rpm=[1200, 2000], taught=take(1600, seconds=16))
    monitor.hear(take(1600, seconds=8))
    assert monitor.hear(take(1600, 3, seconds=8), take(1950, 3, seconds=36))[-1] == "w"
    assert set(monitor.hear(take(1950, seconds=48, db=-15))) == {"w"}
    assert monitor.hear(take(1950, seconds=48))[-1] == "o"


@pytest.mark.parametrize("heard_sound", [True, False])
def test_a_cover_ends_no_carried_hiss(watched, take, heard_sound):
    monitor = watched(SOON, rpm=[1200, 2000], taught=take(1400, seconds=16))
    if heard_sound:
        monitor.hear(take(1400, seconds=20))
    monitor.hear(take(1400, 2, seconds=9), take(1950, 2, seconds=27, db=7))
    assert set(monitor.hear(covered(take(1950, 2, seconds=60, db=7)))) == {"w"}


@pytest.mark.parametrize("rpm", [1300, 1950])
@pytest.mark.parametrize("added", ["imbalance", "roar"])
def test_a_fixed_sensor_carries_what_a_phones_margins_would_lose(watched, take, sounds, added, rpm):
    def machine(rpm, seconds, *, faulty=True):
        x = take(rpm, seconds=seconds)
        turns = rpm / 60 * np.arange(x.size) / 16000
        tone = 0.0075 * (rpm / 1600) ** 2 * np.cos(2 * np.pi * turns)
        if added == "roar":
            return x + faulty * sounds.noise(x, 6, band_hz=(900, 2000))
        return x + tone * (4.5 if faulty else 1)

    monitor = watched(SOON, rpm=[1200, 2000], taught=machine(1600, 16, faulty=False))
    assert set(monitor.hear(machine(1600, 9))) == {"u"}
    assert monitor.hear(machine(rpm, 30))[-1] == "w"


def test_another_speeds_tones_and_lines_blame_no_rotor_and_no_race(route, recorded, sounds):
    def adi(rpm, kind="GoB_GS_BaLo", load="00"):
        return recorded(f"adi/{rpm:04}_{kind}_WA_{load}lb")

    point = route(ADI)
    point.visit(adi(600), adi(600, load="11"), adi(600), adi(600, "GoB_GS_VHIL"))
    point.visit(adi(1800), adi(1800, load="11"))
    assert [visit["faults"] for visit in point.listed()["visits"]] == [[]] * 6

    slow, fast = (np.array_split(recorded(f"recio/new_{rpm}"), 3) for rpm in (900, 1800))
    point = route("rpm = [500, 1900]", folder="recio")
    hissing = (x + sounds.noise(x, -3, band_hz=(4500, 7800)) for x in (slow[0], fast[0]))
    point.visit(*slow, *hissing, *fast)
    assert states(point.listed())[4:] == "wooo"


def test_a_fault_that_another_speed_barely_shows_does_not_end_there(route, recorded):
    point = route("rpm = [500, 1900]")
    point.visit(*np.array_split(recorded("recio/new_1500"), 3))
    point.visit(recorded("recio/notrolling_1500")[:64000])
    point.visit(*np.array_split(recorded("recio/notrolling_600"), 3))
    listed = point.listed()
    assert (states(listed), listed["state"]) == ("ooowwoo", "warning")


def test_a_light_cover_ends_no_hiss_at_a_speed_with_more_treble(route, recorded, sounds):
    def hissing(x):
        return x + sounds.noise(x, -12, band_hz=(4500, 8000))

    slow, fast = (np.array_split(recorded(f"recio/new_{rpm}")[:192000], 3) for rpm in (1200, 1800))
    point = route("rpm = [500, 1900]")
    point.visit(*slow, hissing(slow[0]), hissing(fast[0]), covered(hissing(fast[1]), 10))
    assert point.listed()["state"] == "warning"


def test_a_spell_under_a_cover_does_not_stop_a_hiss_from_being_carried(
    watched, route, recorded, sounds
):
    slow, fast = (recorded(f"recio/new_{rpm}")[:144000] for rpm in (600, 1200))
    hissing = [x + sounds.noise(x, -3, band_hz=(4500, 7800)) for x in (slow, fast)]
    point = route("rpm = [500, 1900]")
    point.visit(*np.array_split(slow, 3), hissing[0], covered(hissing[0]), hissing[1])
    assert states(point.listed())[3:] == "wow"

    monitor = watched(SOON, rpm=[500, 1900], taught=slow)
    monitor.hear(*[hissing[0]] * 4, *[covered(hissing[0])] * 5, *[hissing[1]] * 3)
    assert monitor.status.heard.state == "warning"


def test_another_noise_under_the_cover_does_not_displace_the_hiss(route, recorded, sounds):
    slow, fast = (recorded(f"recio/new_{rpm}") for rpm in (600, 1200))
    hissing = [x + sounds.noise(x, -3, band_hz=(4500, 7800)) for x in (slow, fast)]
    dull = covered(hissing[0])
    point = route("rpm = [500, 1900]")
    point.visit(*np.array_split(slow, 3), hissing[0])
    point.visit(dull + sounds.noise(dull, 6, band_hz=(300, 800)), hissing[1])
    assert states(point.listed())[3:] == "www"


def test_a_passing_noise_is_forgotten_where_a_harmless_doubt_stays(watched, recorded, sounds):
    x, slower = (recorded(f"hit-spectraquest/Normal_{rpm}") for rpm in (1200, 900))
    monitor = watched(SOON, rpm=[500, 3100])
    assert monitor.hear(*[x] * 65, x + sounds.noise(x, 3, band_hz=(900, 2000)), *[x] * 8)[-1] == "u"
    resonant = slower + sounds.noise(slower, 0, band_hz=(900, 2000))
    assert monitor.hear(*[resonant] * 8)[-1] == "o"


def test_a_route_with_a_hiss_is_not_diagnosed_twice(route, take, monkeypatch):
    point = route(DRIVE)
    point.visit(take(1600), take(1600), take(1600), take(1600, 6), take(1950, 6))
    listed = point.listed()
    monkeypatch.delattr("listenstick.api.diagnose_source")
    assert point.listed() == listed


def test_a_route_carries_nothing_once_the_alarm_has_ended(route, recorded, sounds):
    slow, fast = np.array_split(recorded("recio/new_600"), 3), recorded("recio/new_1500")
    roaring, resonant = (x + sounds.noise(x, 3, band_hz=(900, 2000)) for x in (slow[0], fast))
    point = route("rpm = [500, 1900]")
    point.visit(*slow, roaring, slow[1], resonant)
    listed = point.listed()
    assert (states(listed)[3:], listed["visits"][-1]["health_db"]) == ("woo", None)


@pytest.mark.parametrize(("unbalanced_still", "state"), [(False, "o"), (True, "w")])
def test_a_sound_rotor_may_pull_harder_at_a_higher_speed(route, recorded, unbalanced_still, state):
    slow, fast = np.array_split(recorded("recio/new_600"), 3), recorded("recio/new_1200")
    point = route("rpm = [500, 1900]")
    point.visit(*slow, unbalanced(slow[0], 600))
    point.visit(unbalanced(fast, 1200) if unbalanced_still else fast)
    assert states(point.listed())[3:] == "w" + state


def test_a_taught_monitor_carries_nothing_past_a_replacement(watched, recorded):
    slow = recorded("recio/new_600")
    monitor = watched(SOON, rpm=[500, 1900], bearing="", taught=slow)
    assert monitor.hear(*[unbalanced(slow, 600)] * 4)[-1] == "w"
    monitor.command("replaced")
    assert set(monitor.hear(*[recorded("recio/new_900")] * 2)) == {"o"}


@pytest.mark.parametrize("onset_s", [12, 13, 14, 15, 15.5])
def test_a_carried_hiss_ends_wherever_in_a_window_it_began(watched, take, onset_s):
    monitor = watched(SOON, rpm=[1200, 2000], taught=take(1600, seconds=16))
    monitor.hear(np.append(take(1600, seconds=onset_s), take(1600, 3, seconds=24 - onset_s)))
    assert monitor.hear(take(1950, 3, seconds=24))[-1] == "w"
    assert monitor.hear(take(1950, seconds=48))[-1] == "o"


def test_a_geared_bearings_carried_alarm_ends_at_its_own_first_speed(watched, take):
    slow = '[[bearing]]\nname = "slow"\nrpm = [1200, 2000]\nratio = 0.5\ndesignation = 6204\n'
    monitor = watched(slow + SOON, rpm=[1200, 2000], taught=take(1600, seconds=32))
    monitor.hear(take(1600, seconds=24), take(1600, 3, seconds=16))
    assert monitor.hear(take(1950, 3, seconds=80))[-2:] == "ww"
    assert monitor.hear(take(1600, seconds=80))[-2:] == "oo"
