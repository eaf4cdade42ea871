"""New harmonic families, and the direction of a new sound, on signals whose answer is known."""

import numpy as np
import pytest

import listenstick
from listenstick.diagnosis.array.direct import source_of_blows
from listenstick.diagnosis.array.geometry import Aim
from listenstick.diagnosis.array.sound_field import field_of
from listenstick.diagnosis.baseline import families
from listenstick.diagnosis.baseline.direction import comes_from_elsewhere, has_fallen_silent
from listenstick.diagnosis.baseline.signature import measure
from listenstick.machine.catalogue import look_up
from listenstick.sources.simulator import Scene, render
from listenstick.sources.simulator.room import Placed, Room, render_array

ORDERS = look_up("6205").orders
OUTER_HZ = 30 * ORDERS.bpfo


def struck(seed, rate_hz=1.0, height=0.0, sample_hz=16000):
    """3 s of white noise, with a click of this height at a steady rate."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(3 * sample_hz)
    at = (np.arange(0, 2.99, 1 / rate_hz) * sample_hz).astype(int)
    x[at] += height * rng.choice([-1, 1], at.size)  # a bearing's blows are not in phase
    return families.cyclic_spectrum(x.astype(np.float32), sample_hz)


def named(heard, known=()):
    heights = families.unknown_part(heard, known, speed_ratio=1)
    family = families.new_family(heights, ORDERS, [30], tolerance=0.015)
    return family and family.fault


def test_noise_has_no_family():
    assert [named(struck(seed)) for seed in range(40)] == [None] * 40


@pytest.mark.parametrize("sample_hz", [12000, 16000, 44100])
@pytest.mark.parametrize("fault", ["inner", "outer", "ball"])
def test_clicks_at_a_parts_rate_name_it(fault, sample_hz):
    height = 3.2 * np.sqrt(sample_hz / 16000)
    assert named(struck(0, 30.2 * ORDERS.strike_order(fault), height, sample_hz)) == fault


def test_a_line_that_was_learned_counts_only_when_it_has_grown():
    known = families.known_lines([struck(seed, OUTER_HZ, 2.6) for seed in range(6)])
    assert named(struck(9, OUTER_HZ, 2.8)) == "outer"
    assert named(struck(9, OUTER_HZ, 2.8), known) is None
    assert named(struck(9, OUTER_HZ, 6), known) == "outer"


@pytest.mark.parametrize("rate_hz", [OUTER_HZ / 3, OUTER_HZ / 7, OUTER_HZ / 20, 30, 100, 120])
def test_a_slower_knock_the_shaft_and_the_mains_name_no_part(rate_hz):
    assert named(struck(1, rate_hz, 5 * np.sqrt(OUTER_HZ / rate_hz))) is None


def test_one_odd_window_does_not_echo():
    windows = [struck(0, OUTER_HZ, 20), *map(struck, (1, 2, 3))]
    heights = families.pooled([each.heights for each in windows])
    assert families.new_family(heights, ORDERS, [30], tolerance=0.015) is None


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
    return measure(render_array(placed, Room(), seed=seed), 16000, array=True).cross_spectra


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
