"""Real recordings in rooms of pyroomacoustics. `listenstick-lab bench directions` has many more."""

import numpy as np
import pytest

from listenstick.diagnosis.array.geometry import apart_deg
from listenstick_lab.datasets import rooms
from listenstick_lab.experiments.bench import directions


@pytest.fixture(scope="module", params=[2001, 2010], ids=["1800 rpm, a fan", "600 rpm, a pump"])
def trial(request, data):
    return rooms.RoomTrial(data, request.param)


def test_a_real_array_finds_its_sources(data):
    rows = list(directions.real_array(data))
    assert len(rows) == 6
    assert [str(row) for row in rows if not row.met] == []


def test_a_fault_is_named_and_found_under_a_machine_too_loud_for_one_microphone(trial):
    samples = rooms.recorded(trial.room, (trial.bearing("inner"), 0), (trial.machine(), 16))
    assert trial.heard_by_one(samples).faults == ()
    true_deg = trial.room.bearing.azimuth_deg
    for aim_deg in (None, true_deg - 10):
        (verdict,) = trial.heard(samples, aim_deg)
        assert verdict.faults[0] == "inner"
        assert apart_deg(verdict.direction.azimuth_deg, true_deg) < 8


def test_a_healthy_bearing_under_a_machine_raises_nothing(trial):
    samples = rooms.recorded(trial.room, (trial.bearing("healthy"), 0), (trial.machine(), 10))
    (verdict,) = trial.heard(samples, None)
    assert verdict.direction is None
    assert verdict.state == "ok" or verdict.cause == "not_heard_running"


@pytest.mark.parametrize("own_noise", [0, 1e-4, 0.3], ids=["silent", "hissing", "roaring"])
def test_a_broken_microphone_is_left_out_and_named(trial, own_noise):
    samples = rooms.recorded(trial.room, (trial.bearing("inner"), 0), (trial.machine(), 10))
    samples[0] = own_noise * np.random.default_rng(0).standard_normal(samples.shape[1])
    (verdict,) = trial.heard(samples, None)
    assert verdict.faults[0] == "inner"
    assert apart_deg(verdict.direction.azimuth_deg, trial.room.bearing.azimuth_deg) < 8
    assert "Left out MIC1," in verdict.reason


@pytest.mark.parametrize("level_db", [0, -20])
def test_a_healthy_twin_is_not_blamed(trial, level_db):
    samples = rooms.recorded(
        trial.room, (trial.bearing("inner"), 0), (trial.twin("healthy"), level_db)
    )
    faulty, healthy = trial.heard(samples, *trial.aims_deg())
    assert (faulty.state, faulty.faults[0]) == ("damage", "inner")
    assert (healthy.state, healthy.faults, healthy.lines) == ("ok", (), ())


def test_faulty_twins_are_both_named_and_found(trial):
    samples = rooms.recorded(trial.room, (trial.bearing("inner"), 0), (trial.twin("inner"), 0))
    verdicts = trial.heard(samples, *trial.aims_deg())
    for verdict, spot in zip(verdicts, (trial.room.bearing, trial.room.twin), strict=True):
        assert verdict.faults[0] == "inner"
        assert apart_deg(verdict.direction.azimuth_deg, spot.azimuth_deg) < 8


def test_impacts_from_all_sides_are_named_but_get_no_direction(trial):
    noise = rooms.diffuse(trial.room, rooms.machine_sound(trial.data, 1))
    cycles = 5.4218 * trial.rpm / 60 * np.arange(noise.shape[1]) / rooms.RATE_HZ
    samples = rooms.recorded(trial.room, (noise * np.exp(2 * np.cos(2 * np.pi * cycles)), 0))
    (verdict,) = trial.heard(samples, None)
    assert verdict.state.flagged
    assert verdict.direction is None
