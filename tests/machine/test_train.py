"""Gears, belts and motors in the config, against sums done by hand."""

import math
import re
from pathlib import Path

import pytest

from listenstick.config.flags import choose_bearings, configure
from listenstick.config.loading import parse_config
from listenstick.errors import InputError
from listenstick.machine.bearing import supplies_of

MANUAL = (Path(__file__).parents[2] / "docs/machine.md").read_text("utf-8")
CONVEYOR = parse_config(re.search(r"(?s)```toml\n(.*?)```", MANUAL)[1], Path())


def rates_hz(bearing):
    return [(row.label, round(row.order * bearing.rpm / 60, 2)) for row in bearing.components]


def test_the_manuals_drive_train():
    drum = CONVEYOR.bearings[0].resolve()
    assert drum.rpm == pytest.approx(1480 * 125 / 250 * 23 / 71)
    assert rates_hz(drum)[:4] == [
        ("gear mesh", round(23 * 740 / 60, 2)),
        ("belt", round(math.pi * 125 / 1400 * 1480 / 60, 2)),
        ("other shaft", 24.67),
        ("other shaft", 12.33),
    ]
    # The belt creeps, and the gears do not.
    assert [bool(row.tolerance) for row in drum.components[:4]] == [False, True, True, False]
    assert drum.geared
    assert supplies_of([drum]) == (50,)


def test_the_flag_gives_the_bearings_own_speed_and_the_train_follows():
    drum = choose_bearings(CONVEYOR, {"rpm": 230})[0].resolve()
    assert drum.rpm == pytest.approx(230)
    assert rates_hz(drum)[0] == ("gear mesh", round(71 * 230 / 60, 2))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[gear]]\nteeth = [23, 0]", "23 and 0 teeth"),
        ("[[gear]]\nteeth = [23, 7100]", "7100 teeth"),
        ("[[gear]]\nteeth = 23", r"teeth = \[23, 71\]"),
        ("[[gear]]\nteeth = [23.5, 71]", "whole numbers"),
        ("[gear]\nteeth = [23, 71]", "double brackets"),
        ("[[gear]]\nteeth = [23, 71]\nfrom = 'motor'", "nothing drives the shaft 'motor'"),
        ("[[gear]]\nteeth = [23, 71]\n[[gear]]\nteeth = [20, 41]", "'driven' is driven twice"),
        ("[[belt]]\npulleys_mm = [100, 100]\nlength_mm = 500", "take 514 mm"),  # 2d + πd
        ("[[belt]]\npulleys_mm = [125, 250]\nlength_mm = nan", "belt of nan mm"),
        ("[[belt]]\npulleys_mm = [0.125, 0.25]\nlength_mm = 1.4", "in millimetres"),
        ("[[belt]]\npulleys_mm = [125, nan]\nlength_mm = 1400", "pulleys of 125 and nan"),
        ("[[belt]]\npulleys_mm = [125, 250]", "length_mm"),
        ("[motor]\npoles = 3", "3 poles"),
        ("[motor]\nsupply_hz = 400", "50 or 60"),
        ("[[bearing]]\nshaft = 'fan'", "shaft 'fan'; give 'drive'"),
        ("[[gear]]\nteeth = [23, 71]\n[[bearing]]\nshaft = 'driven'\nratio = 2", "only one"),
        ("mounting = 'soft'", '"rigid" or "flexible"'),
        ("[[array]]\nsignal_unit = 'Pa'", "unit 'Pa' is unknown"),
        ("[[array]]\nsignal_unit = 'g'\ntype = 'respeaker'", "microphones"),
        ("[[array]]\nsensitivity_mv_per_g = 100", "full_scale_v"),
    ],
)
def test_what_is_impossible_is_refused_by_name(text, said):
    with pytest.raises(InputError, match=said):
        parse_config(text, Path())


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"teeth": 0}, "0 teeth"),
        ({"teeth": 22.5}, "22.5 teeth"),
        ({"signal_unit": "dB"}, "'dB' is unknown"),
        ({"signal_unit": "g", "array": "respeaker"}, "microphones"),
    ],
)
def test_and_so_in_flags(flags, said):
    with pytest.raises(InputError, match=said):
        configure(flags)


def test_a_live_array_takes_no_unit():
    with pytest.raises(InputError, match="add device"):
        configure({"signal_unit": "g"}, live=True)
