"""A drive whose faint shaft is missed, or measured at a multiple of its speed."""

import math
from itertools import permutations

import numpy as np
import pytest

from listenstick.diagnosis.baseline.comparison import Comparison
from listenstick.diagnosis.baseline.log import ComparisonLog
from listenstick.examination import Departure, Extent

ADI = "orders = [3.052, 4.948, 1.992, 0.382]"
SOON = "[alarm]\ndeparture_after_s = 15"
WIDE = [500, 3100]


def adi(rpm, kind="GoB_GS_BaLo", load="00"):
    return f"adi/{rpm:04}_{kind}_WA_{load}lb"


@pytest.fixture
def shown(watched, recorded):
    """The states over half a minute of one recording, and the last verdict, taught another."""

    def hear(taught, heard, bearing=""):
        monitor = watched(SOON, rpm=WIDE, bearing=bearing, taught=recorded(taught))
        x = recorded(heard)
        return monitor.hear(*[x] * math.ceil(30 * 16000 / x.size)), monitor.status.heard

    return hear


@pytest.mark.parametrize(
    ("taught", "heard", "bearing"),
    [
        pytest.param(adi(600), adi(1800), "", id="missed while learning"),
        pytest.param(adi(600, load="11"), adi(3000), ADI, id="learned at five times"),
        pytest.param("recio/original_600", "recio/original_1500", "", id="no tone known"),
    ],
)
def test_a_sound_machine_at_another_speed_is_a_doubt(shown, taught, heard, bearing):
    states, verdict = shown(taught, heard, bearing)
    assert (set(states), verdict.cause) == ({"u"}, "unlearned_speed")


@pytest.mark.parametrize(
    ("taught", "heard"),
    [
        pytest.param(adi(600), adi(600, "GoB_GS_VHIL"), id="the tone stays"),
        pytest.param(adi(1800), adi(1800, "HOR_GS_BaLo"), id="it stays, and the speed is lost"),
        pytest.param("fstf-air/healthy_600", "fstf-air/combined_600", id="the shaft is buried"),
    ],
)
def test_a_fault_at_the_learned_speed_still_alarms(shown, taught, heard):
    assert shown(taught, heard)[0][-1] == "w"


def test_a_sound_machine_whose_speed_is_mistaken_raises_no_alarm(shown):
    assert set(shown("hit-spectraquest/Normal_600", "hit-spectraquest/Normal_1200")[0]) == {"u"}


def test_a_roar_that_buries_the_shaft_is_not_taken_for_another_speed(watched, sounds):
    def drive(seconds, rpm, roar_db=None):
        x = sounds.machine(seconds, rpm=rpm, sounds={"shaft": -12.0}, gain=0.01)
        return x if roar_db is None else x + sounds.noise(x, roar_db, slope=1)

    monitor = watched(SOON, rpm=[1200, 2000])
    assert "o" in monitor.hear(*(drive(300, 1400) for _ in range(3)))[-20:]
    monitor.hear(drive(120, 1400, 7))
    assert {report.status.heard.state for report in monitor.reports[-20:]} == {"warning"}
    assert set(monitor.hear(drive(120, 1900, 7))) == {"w"}


def test_a_route_doubts_another_speed_too(route, recorded):
    point = route(f"rpm = {WIDE}")
    point.visit(*[recorded(adi(600))] * 3, recorded(adi(1800)))
    assert point.listed()["state"] == "unknown"


@pytest.mark.parametrize("doubt", ["unlearned_speed", "unlearned_load"])
def test_a_minute_in_doubt_outranks_a_neighbours_and_not_a_departure(doubt):
    def minute(extent, health_db, *, elsewhere=False, **doubted):
        departure = Departure(extent, health_db, (), 0, False, 0, 7000, False, elsewhere=elsewhere)
        return Comparison(departure, None, None, 0, np.zeros(0), True, **doubted)

    def worst(minutes):
        log = ComparisonLog(3.0)
        for each in np.repeat(minutes, 20):
            log.add(each, None, 3.0)
        return log.worst

    doubted, own = minute(Extent.WITHIN, 3, **{doubt: True}), minute(Extent.SMALL, 2)
    neighbours = minute(Extent.LARGE, 20, elsewhere=True)
    for minutes in permutations([doubted, neighbours, minute(Extent.WITHIN, 4)]):
        assert worst(minutes) is doubted
        assert worst([*minutes, own]) is own


def test_a_baseline_is_used_where_its_tones_stand_though_its_speed_was_mistaken(
    watched, recorded, sounds
):
    x = recorded("recio/new_600")[:144000]  # measured at 1,485 rpm, and with the hiss at 598
    monitor = watched(SOON, rpm=[500, 1900], taught=x)
    assert monitor.hear(*[x + sounds.noise(x, -3, band_hz=(4500, 7800))] * 4)[-1] == "w"


def test_a_neighbours_steady_tones_do_not_make_another_speed_the_learned_one(watched, sounds):
    def drive(rpm, db):
        x = sounds.machine(30, rpm=rpm, sounds={"knocks": -8.0}, gain=0.01, db=db)
        return x + np.cos(2 * np.pi * np.outer([273, 546], np.arange(x.size) / 16000)).sum(0) / 200

    monitor = watched(SOON, rpm=[1000, 2000], taught=drive(1150, 0))
    assert not set(monitor.hear(drive(1900, 9), drive(1900, 9))) & set("wd")


def test_half_the_learned_speed_is_another_though_it_has_all_the_tones(watched, sounds):
    scene = {"gain": 0.003, "build": 2, "sounds": {"shaft": 0.0, "knocks": -10.0}}
    monitor = watched(SOON, rpm=[800, 2000], taught=sounds.machine(120, rpm=1800, **scene))
    assert set(monitor.hear(sounds.machine(60, rpm=900, db=-4.5, **scene))) == {"o"}


def test_a_route_doubts_a_slower_shaft_that_it_cannot_measure(route, recorded):
    point = route(f"rpm = {WIDE}")
    fast, slow = (recorded(f"recio/original_{rpm}")[:160000] for rpm in (1200, 600))
    point.visit(fast, fast, fast, slow, slow)
    assert point.listed()["state"] == "unknown"


def test_a_machine_whose_speed_is_ambiguous_is_learned_and_its_hiss_alarms(watched, sounds):
    scene = {"gain": 0.01, "build": 1, "sounds": {"knocks": -3.0, "shaft": -12.0}}
    monitor, x = watched(SOON, rpm=[900, 3000]), sounds.machine(120, rpm=1000, **scene)
    assert set(monitor.hear(*[x] * 6)) == {"u"}
    assert monitor.hear(x + sounds.noise(x, 6, band_hz=(4500, 7800)))[-1] == "w"
