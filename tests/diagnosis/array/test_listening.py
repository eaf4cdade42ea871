"""Whose fault a sound is, in the simulator's room."""

from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
import soxr

from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.array.geometry import apart_deg
from listenstick.diagnosis.array.loudest import SourceFinder
from listenstick.diagnosis.array.sound_field import field_of
from listenstick.diagnosis.model import load_model
from listenstick.diagnosis.recipes import default
from listenstick.machine.catalogue import look_up
from listenstick.sources.blocks import Block
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.room import Placed, Room, render_array
from listenstick.stream import analyser_for

model = cache(load_model)


@cache
def sound(fault=None, build=0, rpm=1780, seconds=6):
    faults = {fault: 6.0} if fault else {}
    return render(Scene(rpm, look_up("6205").orders, faults, build=build), seconds=seconds)


def room(*sources):
    return render_array([Placed(*source) for source in sources], Room())


def heard(samples, *directions, rate_hz=16_000, rpms=(1800, 1800)):
    bearings = tuple(
        BearingConfig(name=name, rpm=rpm, designation="6205", direction=direction)
        for name, direction, rpm in zip("AB", directions, rpms, strict=False)
    )
    config = Config(bearings=bearings)
    analyser = analyser_for(config, ArrayConfig(type="respeaker"), model(), live=True)
    verdicts = analyser.summary([Block(samples, rate_hz)])
    assert analyser.summary() == verdicts
    return verdicts


def test_each_twin_gets_its_own_fault():
    samples = room((sound("inner"), 100), (sound("outer", 1) / 2, 160))
    assert [verdict.faults for verdict in heard(samples, 100, 160)] == [("inner",), ("outer",)]


def test_a_neighbour_at_another_speed_raises_no_warning():
    samples = room((sound("outer"), 100), (sound(None, 1, 1100) / 10, 200))
    faulty, healthy = heard(samples, 100, 200, rpms=(1800, 1100))
    assert (faulty.faults, healthy.state) == (("outer",), "ok")


@pytest.mark.parametrize("directions", [(100, 115), (None, None), (100, None)])
def test_twins_that_cannot_be_told_apart_both_say_so(directions):
    first, second = heard(room((sound("inner"), 100)), *directions)
    assert first.faults == second.faults == ("inner",)
    assert "cannot tell this bearing from B" in first.reason
    assert "cannot tell this bearing from A" in second.reason


def test_bearings_with_no_direction_share_the_microphones_examination(monkeypatch):
    examine = Mock(wraps=default.examine)
    monkeypatch.setattr(default, "examine", examine)
    verdicts = heard(room((sound(seconds=3), 100)), None, None)
    assert [verdict.state for verdict in verdicts] == ["ok", "ok"]
    assert examine.call_count == 1


def test_twins_of_one_azimuth_are_told_apart_by_elevation():
    low, high = heard(room((sound("inner"), 100, 75)), (100, 10), (100, 75))
    assert (low.state, high.faults) == ("ok", ("inner",))


def test_a_fault_from_where_no_bearing_is_stays_a_warning():
    (verdict,) = heard(room((sound("inner"), 100)), 250)
    assert (verdict.state, verdict.faults) == ("warning", ())
    assert verdict.impacts_hz == pytest.approx(5.415 * 1780 / 60, rel=0.01)
    assert "where no bearing is configured" in verdict.reason
    assert apart_deg(verdict.direction.azimuth_deg, 100) < 5


@pytest.mark.parametrize("direction", [None, 0, (0, 90)])
def test_a_bearing_straight_ahead_is_named_and_has_no_azimuth(direction):
    (verdict,) = heard(room((sound("inner"), 200, 89)), direction)
    assert verdict.faults == ("inner",)
    assert verdict.direction.elevation_deg > 80
    assert "no clear azimuth" in verdict.reason


def test_a_fault_early_in_a_recording_stays_with_its_bearing():
    early, late = (room((sound(fault, seconds=12), 100)) for fault in ("inner", None))
    first, second = heard(np.hstack([early, late]), 100, 160)
    assert (first.faults, second.state) == (("inner",), "ok")
    assert apart_deg(first.direction.azimuth_deg, 100) < 5


@pytest.mark.parametrize("rate_hz", [11_025, 44_100])
def test_other_rates_and_scales_give_the_same(rate_hz):
    samples = 1e-9 * soxr.resample(room((sound("inner"), 100)).T, 16_000, rate_hz).T
    (verdict,) = heard(samples, None, rate_hz=rate_hz)
    assert verdict.faults == ("inner",)
    assert apart_deg(verdict.direction.azimuth_deg, 100) < 5


@pytest.mark.parametrize("working", [1, 2])
@pytest.mark.parametrize("direction", [None, 100])
def test_too_few_microphones_name_the_fault_and_give_no_direction(working, direction):
    samples = room((sound("inner"), 100))
    samples[working:] = np.nan
    (verdict,) = heard(samples, direction)
    assert (verdict.faults, verdict.direction) == (("inner",), None)


@pytest.mark.parametrize(
    ("samples", "rate_hz", "says"),
    [
        (np.zeros((4, 48_000)), 16_000, "silence"),
        *(
            (np.random.default_rng(0).standard_normal((4, size)), 16_000, "Too short")
            for size in (1, 100, 2500, 6000)
        ),
        (np.random.default_rng(0).standard_normal((4, 1500)), 500, "cannot be followed"),
    ],
)
def test_what_cannot_be_judged_is_unknown(samples, rate_hz, says):
    (verdict,) = heard(samples, 0, rate_hz=rate_hz)
    assert verdict.state == "unknown"
    assert says in verdict.reason


@pytest.mark.parametrize("azimuths_deg", [(50,), (0, 45), (30, 160), (40, 220), (10, 130, 250)])
def test_steady_sources_that_sound_together_are_each_found(azimuths_deg):
    rng = np.random.default_rng(0)
    sources = [(rng.standard_normal(48_000, np.float32), azimuth) for azimuth in azimuths_deg]
    tally = SourceFinder()
    tally.add(field_of(room(*sources), 16_000))
    found_deg = [loud.direction.azimuth_deg for loud in tally.sources()]
    assert len(found_deg) == len(azimuths_deg)
    assert all(min(apart_deg(true, found) for found in found_deg) < 7 for true in azimuths_deg)
