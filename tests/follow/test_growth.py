"""What counts as a fault's growth, and what is only a neighbour, a load or a phone's gain."""

import numpy as np
import pytest
import soundfile

from analysers import block_of
from listenstick.config import parse_config
from listenstick.monitor.replay import replaying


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


def test_a_fault_that_only_a_first_visits_average_showed_turns_urgent_as_it_grows(route, sounds):
    point, own = route(), {"sounds": {"shaft": 0}, "gain": 0.01}
    point.visit(sounds.machine(24, {"outer": -12}, **own), sounds.machine(12, {"outer": 2}, **own))
    listed = point.listed()
    assert [visit["state"] for visit in listed["visits"]] == ["warning", "damage"]
    assert listed["urgency"] == "urgent"
