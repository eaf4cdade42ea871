import re

import pytest

from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.config.flags import choose_array, choose_bearings
from listenstick.errors import InputError

ONE = Config(bearings=(BearingConfig(name="de", rpm=1480, designation="6203"),))
TWO = Config(
    arrays=(ArrayConfig(name="axial", type="respeaker"), ArrayConfig(name="probe", channel=2)),
    bearings=(BearingConfig(name="de"), BearingConfig(name="nde")),
)


@pytest.mark.parametrize(
    "flags",
    [
        {"bearing": "skf 6205-2z/c3"},
        {"geometry": "9,7.94,39.04"},
        {"geometry": " 9, 7.94, 39.04, 0"},
        {"geometry": "9 7.94 39.04"},
        {"geometry": "9;7,94;39,04"},
        {"orders": "3.585,5.415,2.357,0.398"},
    ],
)
def test_flags_override_the_bearing_and_keep_the_rest(flags):
    bearing = choose_bearings(ONE, flags)[0].resolve()
    assert (bearing.name, bearing.rpm) == ("de", 1480)
    assert bearing.orders.bpfi == pytest.approx(5.415, abs=1e-3)


def test_a_speed_overrides_only_the_speed():
    (bearing,) = choose_bearings(ONE, {"rpm": "990"})
    assert (bearing.rpm, bearing.designation) == (990, "6203")


@pytest.mark.parametrize("geometry", ["12,8,50,40", "20,16,120,12", "9,6,35,31.0"])
def test_whole_numbers_with_an_angle(geometry):
    assert len(choose_bearings(Config(), {"geometry": geometry})[0].geometry) == 4


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ({"geometry": "9,6,35,31"}, "write 9,6.35,31"),
        ({"geometry": "9,8,38,5"}, "write 9,8,38.5"),
        ({"geometry": "9,7,94,39,04"}, "decimal points"),
        ({"geometry": "9,8mm,39mm"}, "without units"),
        ({"geometry": ""}, "0 numbers"),
        ({"bearing": "6205", "orders": "3.585,5.415,2.357,0.398"}, "only one"),
        ({"rpm": "0"}, "turns per minute"),
    ],
)
def test_bad_machine_flags(flags, says):
    with pytest.raises(InputError, match=re.escape(says)):
        choose_bearings(Config(), flags)


def test_flags_are_not_spread_over_several_bearings():
    assert choose_bearings(TWO, {}) == TWO.bearings
    with pytest.raises(InputError, match="ambiguous"):
        choose_bearings(TWO, {"rpm": 1500})


def test_one_of_several_arrays_must_be_named():
    assert choose_array(TWO, array="probe", rate_hz=8000) == ArrayConfig(
        name="probe", channel=2, rate_hz=8000
    )
    with pytest.raises(InputError, match="axial or probe"):
        choose_array(TWO)


def test_input_flags_override_the_config():
    assert choose_array(TWO, array="axial", channel="1") == ArrayConfig(name="axial", channel="1")
    probe = Config(arrays=(ArrayConfig(channel=2),))
    assert choose_array(probe, array="ReSpeaker") == ArrayConfig(type="respeaker")


@pytest.mark.parametrize("flags", [{"array": "x"}, {"rate_hz": 0}, {"rate_hz": float("nan")}])
def test_bad_input_flags(flags):
    with pytest.raises(InputError):
        choose_array(Config(), **flags)
