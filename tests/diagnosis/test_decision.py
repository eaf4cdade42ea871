"""The table that turns an examination into a state."""

from dataclasses import replace

import pytest

from listenstick.diagnosis.decision import SETTLED_BY_BASELINE, decide
from listenstick.examination import Departure, Doubt, Examination, Extent, Speed
from listenstick.machine.bearing import Bearing, Orders
from listenstick.results import Attribution, Cause, Finding, Rival, State

STRONG = Finding("outer", 90.0, strong=True)
ON_VANES = replace(STRONG, rivals=(Rival("shaft", 3),))
TWINS = replace(STRONG, rivals=(Rival("outer", bearing="other"),))
UNHEARD = (Doubt(Cause.NOT_HEARD_RUNNING),)


def state(*findings, doubts=(), extent=None):
    departure = extent and Departure(extent, 0, (), 0, False, 0, 7000, False)
    return decide(Examination(Bearing(), findings, doubts, departure=departure)).state


def test_the_table():
    assert state() == "ok"
    assert state(STRONG) == state(STRONG, doubts=UNHEARD) == "damage"
    assert state(ON_VANES) == state(TWINS) == state(Finding(None)) == "warning"
    assert state(doubts=UNHEARD) == "unknown"
    assert state(doubts=UNHEARD, extent=Extent.WITHIN) == "ok"
    assert state(extent=Extent.SMALL) == "warning"
    assert state(ON_VANES, extent=Extent.LARGE) == "damage"
    assert state(extent=Extent.AT_REST) == "stopped"


@pytest.mark.parametrize(
    ("finding", "expected"), [(ON_VANES, "ok"), (TWINS, "warning"), (STRONG, "damage")]
)
def test_a_baseline_settles_a_strong_family_only_if_it_may_be_normal(finding, expected):
    assert state(replace(finding, in_baseline=True), extent=Extent.WITHIN) == expected


def test_what_was_always_there_hides_no_new_fault_that_no_bearing_claims():
    unclaimed = replace(STRONG, attribution=Attribution(own=False))
    old = replace(unclaimed, fault="inner", in_baseline=True)
    for usual in (Finding(None, 30.0, in_baseline=True), old):
        assert state(usual, extent=Extent.WITHIN) == "ok"
        assert state(usual, unclaimed, extent=Extent.WITHIN) == "warning"


@pytest.mark.parametrize(("rate_hz", "expected"), [(106.0, "warning"), (118.0, "ok")])
def test_unnamed_impacts_that_no_bearing_claims_count_only_at_a_parts_rate(rate_hz, expected):
    orders = Orders(bpfo=3.585, bpfi=5.415, bsf=2.357, ftf=0.398)
    examination = Examination(
        Bearing("de", 1800, orders),
        (Finding(None, rate_hz, attribution=Attribution(own=False)),),
        speed=Speed(29.8, True, orders),
        scores={"outer": 0.4},
    )
    assert decide(examination).state == expected


@pytest.mark.parametrize("cause", Cause)
@pytest.mark.parametrize("extent", [None, *Extent])
def test_no_doubt_is_green_unless_a_matching_baseline_settles_it(cause, extent):
    settled = extent is Extent.WITHIN and cause in SETTLED_BY_BASELINE
    assert (state(doubts=(Doubt(cause, in_baseline=True),), extent=extent) is State.OK) == settled


@pytest.mark.parametrize("cause", [Cause.STRAY_IMPACTS, Cause.FAINT_FAMILY, Cause.UNDER_MAINS])
def test_a_baseline_settles_no_doubt_about_impacts_that_it_does_not_hold(cause):
    assert state(doubts=(Doubt(cause),), extent=Extent.WITHIN) is State.UNKNOWN
