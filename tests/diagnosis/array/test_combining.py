import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from listenstick.api import combined
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.config.directions import check_directions, pose_of
from listenstick.diagnosis.array.combining import Pose, crossing
from listenstick.errors import InputError
from listenstick.results import Direction, Line, State, Verdict

LEFT = ArrayConfig(name="left", position_m=(0, 0, 0))
RIGHT = ArrayConfig(name="right", position_m=(1, 0, 0))
CONFIG = Config(arrays=(LEFT, RIGHT))
LOST = Verdict("b", State.UNKNOWN, "No audio.")
OK = Verdict("b", State.OK, "No fault.", rpm=1790.0)


def fault(name, azimuth_deg, state=State.DAMAGE):
    lines = (Line(name, 1, 100.0, 100.0, 20.0),)
    direction = Direction(azimuth_deg, 30.0, 4.0)
    return Verdict("b", state, "Impacts.", (name,), lines=lines, direction=direction)


def sighting(pose, point):
    x, y, z = pose.axes @ (point - pose.position_m)
    angles = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return pose, Direction(angles[0] % 360, angles[1], 3.5 / np.cos(np.radians(angles[1])))


@pytest.mark.parametrize("seed", range(10))
def test_directions_cross_at_their_source_however_the_arrays_are_turned(seed):
    rng = np.random.default_rng(seed)
    point, turn = rng.uniform(-3, 3, 3), Rotation.random(random_state=rng).as_matrix()
    poses = []
    for away in turn[:2]:
        facing = Rotation.align_vectors([-away], [[0, 0, 1]])[0]
        axes = (facing * Rotation.from_rotvec(rng.uniform(-0.7, 0.7, 3))).as_matrix().T
        poses.append(Pose(point + rng.uniform(0.2, 0.8) * away, axes))
    found = crossing([sighting(pose, point) for pose in poses])
    assert np.linalg.norm(found - point) < 0.04


@pytest.mark.parametrize("azimuths_deg", [(90, 90), (135, 45), (45, 225), (0, 180.5)])
def test_directions_that_do_not_meet_give_no_position(azimuths_deg):
    directions = [Direction(azimuth_deg, 0.0, 4.0) for azimuth_deg in azimuths_deg]
    assert crossing(list(zip(map(pose_of, CONFIG.arrays), directions, strict=True))) is None


def test_the_graver_verdict_stands_and_the_directions_cross():
    verdicts = {"left": fault("inner", 45, State.WARNING), "right": fault("inner", 135)}
    both = combined(CONFIG, verdicts)
    assert (both.state, both.direction.azimuth_deg) == ("damage", 135)
    assert both.position_m == pytest.approx((0.5, 0.5, 0.41), abs=0.06)
    assert "Heard by right and left." in both.reason


def test_different_faults_are_both_named_and_not_crossed():
    both = combined(CONFIG, {"left": fault("inner", 45), "right": fault("outer", 135)})
    assert both.faults == tuple(line.fault for line in both.lines) == ("inner", "outer")
    assert both.position_m is None


@pytest.mark.parametrize("kept", [OK, fault("inner", 45)])
def test_losing_one_array_leaves_the_other_working(kept):
    assert combined(CONFIG, {"left": kept}) == kept
    both = combined(CONFIG, {"right": LOST, "left": kept})
    assert (both.state, both.faults, both.direction) == (kept.state, kept.faults, kept.direction)
    assert "No verdict from right: No audio." in both.reason


def test_one_array_is_enough_for_an_alarm():
    both = combined(CONFIG, {"left": OK, "right": fault("ball", 90)})
    assert (both.state, both.faults, both.rpm) == ("damage", ("ball",), 1790)


def test_a_standing_array_has_its_socket_down_and_azimuth_90_up():
    pose = pose_of(ArrayConfig(position_m=(0, 0, 0), face="+x", socket="-z"))
    np.testing.assert_allclose(pose.axes, [[0, 1, 0], [0, 0, 1], [1, 0, 0]])


@pytest.mark.parametrize(
    ("arrays", "direction", "says"),
    [
        ((), 400.0, "impossible"),
        ((), float("nan"), "impossible"),
        ((), (20.0, 120.0), "impossible"),
        ((LEFT, RIGHT), 90.0, "one direction for 2 arrays"),
        ((LEFT, RIGHT), {"lef": 90.0}, "the arrays are left, right"),
        ((ArrayConfig(face="+y"),), None, "right angle"),
        ((ArrayConfig(face=(0, 0, 0)),), None, "points nowhere"),
        ((LEFT, ArrayConfig(position_m=(400, 0, 0))), None, "in metres"),
        ((ArrayConfig(position_m=(float("inf"), 0, 0)),), None, "three numbers"),
    ],
)
def test_what_cannot_be_meant_is_refused(arrays, direction, says):
    with pytest.raises(InputError, match=says):
        check_directions(Config(arrays=arrays, bearings=(BearingConfig(direction=direction),)))
