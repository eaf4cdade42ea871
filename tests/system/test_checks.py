import numpy as np
import pytest

from listenstick.machine.bearing import Bearing
from listenstick.results import Cause, State, Verdict
from listenstick.system import checks
from listenstick.system.checks import CheckResult


def test_level_and_headroom_of_a_sine_with_one_knock():
    x = 0.1 * np.sin(0.3217 * np.arange(160_000)) + np.random.default_rng(0).normal(
        0, 1e-5, 160_000
    )
    x[5000:5005] = 1
    (check,) = checks.microphones(x[np.newaxis], 16000)
    assert (check.outcome, check.text) == (CheckResult.PASS, "-23 dBFS, 20 dB of headroom")


@pytest.mark.parametrize(
    ("gains_db", "failing"),
    [((3, -3, -3, -3), []), ((0, 0, 0, -12), [4]), ((0, -200, -200, 0), [2, 3])],
)
def test_only_a_microphone_beyond_the_makers_tolerance_fails(gains_db, failing):
    x = np.random.default_rng(0).normal(0, 0.01, (4, 16000)) * 10 ** (np.c_[list(gains_db)] / 20)
    found = checks.microphones(np.round(x * 2**15) / 2**15, 16000)
    assert [n for n, each in enumerate(found, 1) if each.outcome is CheckResult.FAIL] == failing


@pytest.mark.parametrize(
    ("speeds", "outcome"),
    [((1480, None, 1482), CheckResult.PASS), ((None, 1480, None), CheckResult.FAIL)],
)
def test_the_speed_is_locked_when_most_windows_measure_it(speeds, outcome):
    verdicts = [Verdict("b", State.OK, "", rpm=rpm) for rpm in speeds]
    assert checks.speed_lock(Bearing("b", 1500), verdicts).outcome is outcome


@pytest.mark.parametrize(
    ("cause", "rpm"), [(Cause.SPEED_MISSTATED, 2960), (Cause.NOT_HEARD_RUNNING, None)]
)
def test_a_speed_that_is_not_borne_out_fails(cause, rpm):
    verdicts = [Verdict("b", State.UNKNOWN, "", rpm=rpm, cause=cause)] * 3
    check = checks.speed_lock(Bearing("b", 1500), verdicts)
    assert check.outcome is CheckResult.FAIL
    assert "tachometer" in check.text


def test_a_pace_with_no_room_to_spare_fails():
    assert [checks.pace(load).outcome for load in (0.3, 0.9)] == [
        CheckResult.PASS,
        CheckResult.FAIL,
    ]
