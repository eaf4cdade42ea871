"""Faults of simulated bearings that are known only by their number."""

import pytest

import listenstick
from listenstick.machine.bearing import orders_from_geometry
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render

RPM = 1470


def verdict_on(orders, fault, /, *, build=0, **flags):
    sound = render(Scene(RPM, orders, {fault: 4.0} if fault else {}, build=build), seconds=6)
    return listenstick.diagnose(sound, 16000, rpm=1500, **flags)


@pytest.mark.parametrize("fault", ["inner", "outer"])
@pytest.mark.parametrize(
    ("number", "geometry", "fits", "estimated"),
    [
        ("6203", (8, 6.75, 28.5), "fits 8 balls", False),
        ("6203", (7, 7.1, 28.5), "fits 7 balls", True),
        ("3308", (14, 12.7, 65, 30), "fits 14 balls", True),
        ("22220 E", (19, 20.5, 142, 9), "fits 19 rollers", True),
    ],
)
def test_the_verdict_says_which_inside_fitted(fault, number, geometry, fits, estimated):
    verdict = verdict_on(orders_from_geometry(*geometry), fault, bearing=number)
    assert verdict.faults == (fault,)
    assert fits in verdict.reason
    assert ("estimated" in verdict.reason) == estimated


def test_the_expected_frequency_is_the_estimate_and_not_the_fit():
    true, estimate = orders_from_geometry(8, 18.4, 72.5), look_up("6309").orders
    line = verdict_on(true, "outer", bearing="6309").lines[0]
    assert line.expected_hz == pytest.approx(estimate.bpfo * RPM / 60, rel=0.002)
    assert line.found_hz == pytest.approx(true.bpfo * RPM / 60, rel=0.006)
    assert line.expected_hz > 1.015 * line.found_hz


SLOTTED_3303 = orders_from_geometry(12, 7.1, 32, 30)  # the likeliest has 7 larger balls


@pytest.mark.parametrize("build", [2, 3])
def test_a_cage_that_is_not_the_likeliest_is_named_and_counts_no_elements(build):
    verdict = verdict_on(SLOTTED_3303, "cage", build=build, bearing="3303")
    assert verdict.faults == ("cage",)
    assert "fits" not in verdict.reason


@pytest.mark.parametrize("build", [0, 1])  # a faint swell; clicks that a race's guess half hides
def test_such_a_cage_is_not_green_where_it_cannot_be_named(build):
    assert verdict_on(SLOTTED_3303, "cage", build=build, bearing="3303").state != "ok"


@pytest.mark.parametrize("fault", ["inner", "outer", "cage", None])
def test_an_idler(fault):
    orders = orders_from_geometry(9, 9.5, 46).with_outer_ring_turning()
    verdict = verdict_on(orders, fault, build=1, bearing="6206", outer_ring_turns=True)
    assert verdict.faults == ((fault,) if fault else ())
    assert verdict.state.flagged if fault else verdict.state == "ok"
