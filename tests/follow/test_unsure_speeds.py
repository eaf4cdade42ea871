"""A drive whose faint shaft is missed, or measured at a multiple of its speed."""

import math

import pytest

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
        pytest.param("hit-spectraquest/Normal_600", "hit-spectraquest/Normal_1200", "", id="lost"),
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


def test_a_route_doubts_another_speed_too(route, recorded):
    point = route(f"rpm = {WIDE}")
    point.visit(*[recorded(adi(600))] * 3, recorded(adi(1800)))
    assert point.listed()["state"] == "unknown"
