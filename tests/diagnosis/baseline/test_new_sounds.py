"""New harmonic families, and the direction of a new sound, on signals whose answer is known."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import listenstick
from analysers import Unscreened
from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.array.direct import source_of_blows
from listenstick.diagnosis.array.geometry import Aim
from listenstick.diagnosis.array.sound_field import field_of
from listenstick.diagnosis.baseline.direction import comes_from_elsewhere, has_fallen_silent
from listenstick.diagnosis.baseline.file import Baseline, Layout
from listenstick.diagnosis.baseline.learning import conditions_of
from listenstick.diagnosis.baseline.lines import POOLED
from listenstick.diagnosis.baseline.takes import HealthyTake
from listenstick.diagnosis.baseline.tracking import BaselineStage, Followed
from listenstick.diagnosis.measure import Measurement, Setup, measure
from listenstick.examination import Examination, Speed
from listenstick.machine.bearing import Bearing
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.room import Placed, Room, render_array

ORDERS = look_up("6205").orders
OUTER_HZ = 30 * ORDERS.bpfo
BEARING = Bearing("b", 1800, ORDERS)


def struck(seed, rate_hz=1.0, height=0.0, sample_hz=16000):
    """3 s of white noise, with a click of this height at a steady rate."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(3 * sample_hz)
    at = (np.arange(0, 2.99, 1 / rate_hz) * sample_hz).astype(int)
    x[at] += height * rng.choice([-1, 1], at.size)  # a bearing's blows are not in phase
    # The screening would take the taller clicks for glitches.
    return Measurement(Unscreened().check(x[None], sample_hz), sample_hz, Setup([BEARING]))


def learned(windows):
    take = HealthyTake("take")
    for window in windows:
        take.add(window)
    return conditions_of([take])[0][0]


@cache
def noise(sample_hz=16000):
    return learned(struck(100 + seed, sample_hz=sample_hz) for seed in range(8))


def named(*windows, usual=None):
    """The part that is new in each window, where the diagnosis itself has found nothing."""
    baseline = Baseline(layout=Layout(), conditions=(usual or noise(windows[0].rate_hz),))
    stage = BaselineStage(baseline, array=None, channel=None)
    stage.follow(Followed([BearingPosition(BEARING)], 3.0))
    unheard = [Examination(BEARING, speed=Speed(30, False, ORDERS))]
    return [next((f.fault for f in stage.compare(unheard, w)[0].findings), None) for w in windows]


def test_noise_has_no_family():
    assert [named(struck(seed))[0] for seed in range(40)] == [None] * 40
    assert named(*map(struck, range(40))) == [None] * 40


@pytest.mark.parametrize("sample_hz", [12000, 16000, 44100])
@pytest.mark.parametrize("fault", ["inner", "outer", "ball"])
def test_clicks_at_a_parts_rate_name_it(fault, sample_hz):
    height = 3.2 * np.sqrt(sample_hz / 16000)
    assert named(struck(0, 30.2 * ORDERS.strike_order(fault), height, sample_hz)) == [fault]


def test_a_line_that_was_learned_counts_only_when_it_has_grown():
    usual = learned(struck(seed, OUTER_HZ, 3.2) for seed in range(6))
    assert named(struck(9, OUTER_HZ, 3.4)) == ["outer"]
    assert named(struck(9, OUTER_HZ, 3.4), usual=usual) == [None]
    assert named(struck(9, OUTER_HZ, 6), usual=usual) == ["outer"]


def test_a_family_that_wanders_over_the_minutes_is_learned():
    rates_hz = OUTER_HZ * np.linspace(0.994, 1.006, 12).repeat(4)
    usual = learned(struck(seed, hz, 2.6) for seed, hz in enumerate(rates_hz))
    later = [struck(seed, OUTER_HZ, 2.6) for seed in range(60, 64)]
    assert named(*later)[-1] == "outer"
    assert named(*later, usual=usual) == [None] * 4


@pytest.mark.parametrize("rate_hz", [OUTER_HZ / 3, OUTER_HZ / 7, OUTER_HZ / 20, 30, 100, 120])
def test_a_slower_knock_the_shaft_and_the_mains_name_no_part(rate_hz):
    assert named(struck(1, rate_hz, 5 * np.sqrt(OUTER_HZ / rate_hz))) == [None]


def test_one_odd_window_does_not_echo():
    assert named(struck(0, OUTER_HZ, 20), *map(struck, (1, 2, 3)))[2:] == [None, None]


@pytest.mark.parametrize("quiet", range(4, 8))
def test_a_fault_that_begins_late_is_named_within_two_pools_and_then_in_each_window(quiet):
    windows = [struck(seed, OUTER_HZ, 3.2 * (seed >= quiet)) for seed in range(quiet + 10)]
    assert named(*windows)[quiet + 2 * POOLED - 2 :] == ["outer"] * 4


def test_a_baseline_names_a_fault_that_is_too_faint_without_one(tmp_path):
    told, path = {"rpm": 1800, "bearing": 6205}, tmp_path / "b.json"
    listenstick.learn(render(Scene(1790, ORDERS), seconds=12), 16000, output=path, **told)
    gained = 0
    for db in (-12, -15, -18):
        x = render(Scene(1790, ORDERS, {"outer": db}), seconds=6, seed=1)
        verdict = listenstick.diagnose(x, 16000, baseline=path, **told)
        assert verdict.faults in ((), ("outer",))
        if verdict.faults and verdict.findings[0].since_baseline:
            assert listenstick.diagnose(x, 16000, **told).faults == ()
            assert verdict.state == "warning"
            assert "not there when the baseline was learned" in verdict.reason
            gained += 1
    assert gained
    healthy = render(Scene(1790, ORDERS), seconds=6, seed=1)
    assert listenstick.diagnose(healthy, 16000, baseline=path, **told).state == "ok"


def field(*sources, seed):
    """The cross-spectra of white noises, each with its level, azimuth and distance."""
    rng = np.random.default_rng(seed)
    placed = [
        Placed(10 ** (db / 20) * rng.standard_normal(24000), azimuth_deg, distance_m=distance_m)
        for db, azimuth_deg, distance_m in sources
    ]
    heard = measure(render_array(placed, Room(), seed=seed), 16000, array=True)
    return heard.signature.cross_spectra


MACHINE = (0, 90, 0.5)


@pytest.mark.parametrize(
    ("now", "aims", "elsewhere"),
    [
        ([(12, 90, 0.5)], [], False),
        ([MACHINE, (8, 105, 0.5)], [], False),
        ([MACHINE, (8, 200, 0.7)], [], True),
        ([MACHINE, (8, 200, 0.7)], [Aim(90)], True),
        ([MACHINE, (8, 200, 0.7)], [Aim(90), Aim(210)], False),
        ([MACHINE, (8, 100, 0.5)], [Aim(270)], False),  # a mistyped direction
        ([MACHINE, (20, 300, 8.0)], [Aim(90)], True),  # nearly all echoes
    ],
)
def test_where_an_added_sound_comes_from(now, aims, elsewhere):
    assert comes_from_elsewhere(field(*now, seed=1), field(MACHINE, seed=0), aims) is elsewhere


@pytest.mark.parametrize(
    ("now", "silent"),
    [([(-15, 90, 0.5)], False), ([MACHINE, (25, 200, 1)], False), ([(-3, 200, 1)], True)],
)
def test_a_stop_beside_a_neighbour_is_not_a_fainter_machine(now, silent):
    assert has_fallen_silent(field(*now, seed=1), field(MACHINE, seed=0), [Aim(90)]) is silent


@pytest.mark.parametrize(
    ("db", "direction", "state", "cause"),
    [
        (6, 90, "ok", None),
        (6, None, "unknown", "new_sound_elsewhere"),
        (25, 90, "unknown", "drowned"),
    ],
)
def test_the_verdict_beside_a_neighbour(tmp_path, db, direction, state, cause):
    told = {"rpm": 1800, "rpm_measured": True, "bearing": 6205, "array": "respeaker"}
    own = render(Scene(1800, ORDERS), seconds=9)
    path = tmp_path / "b.json"
    listenstick.learn(render_array([Placed(own[:96000], 90)], Room()), 16000, output=path, **told)
    hiss = 10 ** (db / 20) * own.std() * np.random.default_rng(0).standard_normal(48000)
    x = render_array([Placed(own[96000:], 90), Placed(hiss, 220, distance_m=1)], Room())
    verdict = listenstick.diagnose(x, 16000, baseline=path, direction=direction, **told)
    assert (verdict.state, verdict.cause, verdict.health_db) == (state, cause, None)


def test_a_twin_from_another_direction_does_not_pass_for_a_machine_that_has_stopped(tmp_path):
    told = {"rpm": 1800, "bearing": 6205, "array": "respeaker", "direction": 90}
    own, path = render(Scene(1790, ORDERS, sounds={"shaft": 0}), seconds=12), tmp_path / "b.json"
    listenstick.learn(render_array([Placed(own[:96000], 90)], Room()), 16000, output=path, **told)
    fainter, twin = (
        listenstick.diagnose(x, 16000, baseline=path, **told)
        for x in (render_array([Placed(0.4 * own[96000:], deg)], Room()) for deg in (90, 220))
    )
    assert (fainter.state, twin.state, twin.cause) == ("ok", "unknown", "silent_direction")


def test_a_faint_new_family_goes_to_the_bearing_that_it_comes_from_or_else_to_all(desk):
    def heard(faults, seed):
        scene = Scene(1790, ORDERS, faults, sounds={"shaft": 0}, gain=0.01)
        return render_array([Placed(render(scene, seconds=9, seed=seed), 90)], Room(), seed=seed)

    bearing = '[[bearing]]\nname = "{0}"\nrpm = 1800\ndesignation = 6205\ndirection = {0}\n'.format
    Path("c.toml").write_text(f'{bearing(90)}{bearing(220)}[[array]]\ntype = "respeaker"')
    desk.learn(desk.write("healthy.wav", heard({}, 2)), "--config", "c.toml")
    faint = desk.write("faint.wav", heard({"outer": -13}, 3))
    near, far = desk.records("diagnose", faint, "--config", "c.toml")
    assert (near["faults"], far["state"]) == (["outer"], "ok")
    assert "not there when the baseline was learned" in near["reason"]
    Path("c.toml").write_text(f'{bearing(220)}[[array]]\ntype = "respeaker"')
    (mistyped,) = desk.records("diagnose", faint, "--config", "c.toml")
    assert (mistyped["state"], mistyped["faults"]) == ("warning", [])


def test_new_impacts_from_no_clear_direction_are_the_machines(tmp_path):
    told = {"rpm": 1800, "bearing": 6205, "array": "respeaker", "direction": 90}
    sound = Scene(1790, ORDERS, sounds={"shaft": 0}, gain=0.01, build=1)
    knocking, path = replace(sound, sounds={"shaft": 0, "knocks": 0}), tmp_path / "b.json"
    room = Room(reverberation_s=0.03, critical_m=0.05)
    healthy, x = (
        render_array([Placed(render(scene, seconds=6, seed=seed), 90)], room)
        for seed, scene in enumerate((sound, knocking))
    )
    listenstick.learn(healthy, 16000, output=path, **told)
    verdict = listenstick.diagnose(x, 16000, baseline=path, **told)
    assert (verdict.state, verdict.direction) == ("warning", None)


@pytest.mark.parametrize(("azimuth_deg", "state"), [(95, "warning"), (250, "unknown")])
def test_blows_that_keep_no_rate_count_only_from_the_bearing(tmp_path, azimuth_deg, state):
    told = {"rpm": 1800, "rpm_measured": True, "bearing": 6205, "array": "respeaker"}
    own, path = render(Scene(1800, ORDERS), seconds=9), tmp_path / "b.json"
    room, rng = Room(reverberation_s=0.2, critical_m=2), np.random.default_rng(0)
    listenstick.learn(render_array([Placed(own[:96000], 90)], room), 16000, output=path, **told)
    blows = np.bincount(rng.integers(0, 48000, 90), minlength=48000) * 12 * own.std()
    blows = np.convolve(blows, rng.standard_normal(160) * np.exp(-np.arange(160) / 30))[:48000]
    x = render_array([Placed(own[96000:], 90), Placed(blows, azimuth_deg)], room)
    verdict = listenstick.diagnose(x, 16000, baseline=path, direction=90, **told)
    assert (verdict.state, verdict.cause) == (state, "drowned" if state == "unknown" else None)
    (source,) = source_of_blows(field_of(x, 16000))
    assert source.direction.azimuth_deg == pytest.approx(azimuth_deg, abs=10)
