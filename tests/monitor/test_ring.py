import itertools
from dataclasses import replace

import pytest

from listenstick.follow.alarm import AlarmStatus
from listenstick.hardware.ring import BLUE, GREEN, LEDS, OFF
from listenstick.machine.bearing import FAULTS
from listenstick.monitor.ring import TICK_S, ring_frame
from listenstick.results import Direction, State, Urgency, Verdict


def status(state, *faults, heard=None):
    return AlarmStatus(
        Verdict("de", State(state), "", faults), Verdict("de", State(heard or state), "")
    )


def film(*statuses, seconds=24):
    return [ring_frame(statuses, tick * TICK_S) for tick in range(round(seconds / TICK_S))]


def lit(frame):
    return tuple(colour != OFF for colour in frame)


def arcs(frame):
    on = lit(frame)
    return sum(on[led] and not on[led - 1] for led in range(LEDS))


EVERY = [status("ok"), status("unknown"), status("stopped")] + [
    status(state, *faults, heard=heard)
    for state in ("warning", "damage")
    for faults in [(), *((fault,) for fault in FAULTS)]
    for heard in (None, "unknown")
]
EVERY += [replace(each, shelved=True) for each in EVERY if each.shown.state == "damage"]


@pytest.mark.parametrize("state", ["warning", "damage"])
@pytest.mark.parametrize("faults", [(), *((fault,) for fault in FAULTS)])
def test_an_urgent_alarms_shape_goes_round_in_its_states_rhythm(state, faults):
    calm = status(state, *faults)
    urgent = replace(calm, shown=replace(calm.shown, urgency=Urgency.URGENT))
    for still, going in zip(film(calm), film(urgent), strict=True):
        assert going in {still[turn:] + still[:turn] for turn in range(LEDS)}
    assert len({*film(urgent, seconds=1)}) > len({*film(calm, seconds=1)})


def test_patterns_differ_without_colour_however_the_ring_is_turned_and_whenever_one_looks():
    def views(status):
        frames = [lit(frame) for frame in film(status, seconds=6)]
        return {
            tuple(frame[turn:] + frame[:turn] for frame in frames[start:] + frames[:start])
            for turn in range(LEDS)
            for start in range(len(frames))
        }

    for one, other in itertools.combinations(map(views, EVERY), 2):
        assert not one & other


@pytest.mark.parametrize("each", EVERY)
def test_every_pattern_moves_and_only_ok_is_green(each):
    frames = film(each, seconds=2)
    assert {len(frame) for frame in frames} == {LEDS}
    assert len({lit(frame) for frame in frames}) > 1
    assert any(GREEN in frame for frame in frames) == (each.shown.state is State.OK)


def test_the_number_of_arcs_names_the_fault():
    names = ("outer", "inner", "ball", "cage", "looseness")
    assert [arcs(film(status("damage", name))[0]) for name in names] == [1, 2, 3, 4, 6]


def test_several_faults_take_turns():
    assert {arcs(frame) for frame in film(status("warning", "inner", "ball"))} == {0, 2, 3}


def test_an_alarm_shows_when_it_cannot_hear():
    assert all(BLUE in frame for frame in film(status("damage", "outer", heard="unknown")))


def test_the_worst_bearing_is_shown():
    ranked = [status(state) for state in ("ok", "stopped", "unknown", "warning", "damage")]
    for better, worse in itertools.combinations(ranked, 2):
        assert film(better, worse) == film(worse, better) == film(worse)


def facing(each, **azimuths_deg):
    ways = tuple(Direction(deg, 10.0, 3.0, array) for array, deg in azimuths_deg.items())
    return replace(each, directions=ways)


def leds(frames):
    return {tuple(led for led in range(LEDS) if frame[led] != OFF) for frame in frames} - {()}


@pytest.mark.parametrize("state", ["warning", "damage"])
def test_a_pointer_takes_turns_with_the_shape_and_keeps_the_rhythm(state):
    plain = film(status(state, "cage"))
    pointing = film(facing(status(state, "cage"), array=350))
    assert leds(pointing) == {(0, 1, 11), (0, 3, 6, 9)}
    assert [any(lit(frame)) for frame in pointing] == [any(lit(frame)) for frame in plain]


def test_each_ring_points_only_where_its_own_array_heard_the_fault():
    both = [facing(status("damage", "cage"), a=90, b=180)]
    seen = [leds([ring_frame(both, 0, array)]) for array in "abc"]
    assert seen == [{(2, 3, 4)}, {(5, 6, 7)}, {(0, 3, 6, 9)}]


def test_a_vague_direction_is_not_shown():
    vague = replace(status("damage", "cage"), directions=(Direction(90, 85, 120),))
    assert film(vague) == film(status("damage", "cage"))


def test_equally_bad_bearings_take_turns_and_a_shelved_one_yields():
    one, other = (facing(status("damage", "cage"), array=deg) for deg in (90, 180))
    assert leds(film(one, other)) == {(2, 3, 4), (5, 6, 7), (0, 3, 6, 9)}
    assert film(replace(one, shelved=True), other) == film(other)
    assert film(replace(one, shelved=True), status("ok")) == film(replace(one, shelved=True))
