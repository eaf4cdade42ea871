import csv
import math
import random
from dataclasses import astuple

import pytest

from listenstick.errors import InputError
from listenstick.machine.bearing import (
    checked_geometry,
    checked_orders,
    checked_rpm,
    orders_from_geometry,
)
from listenstick.machine.catalogue import look_up

# Element over pitch diameter, the share of the pitch circle filled, and the contact angle.
KINDS = {
    "deep groove": ((0.08, 0.34), (0.4, 0.68), (0, 0)),
    "angular contact": ((0.1, 0.26), (0.7, 0.92), (15, 40)),
    "tapered": ((0.06, 0.2), (0.75, 0.92), (8, 30)),
    "spherical": ((0.06, 0.2), (0.7, 0.92), (7, 18)),
    "needle": ((0.02, 0.15), (0.45, 1.0), (0, 0)),
    "spherical thrust": ((0.1, 0.2), (0.75, 0.92), (45, 55)),
    "thrust": ((0.02, 0.25), (0.4, 0.92), (60, 90)),
}


def geometries(kind):
    rng = random.Random(kind)
    for _ in range(300):
        ratio, fill, angle_deg = (rng.uniform(*span) for span in KINDS[kind])
        pitch_mm = rng.uniform(20, 400)
        yield max(5, int(fill * math.pi / math.asin(ratio))), ratio * pitch_mm, pitch_mm, angle_deg


def test_orders_match_those_that_cwru_publishes():
    assert astuple(look_up("6205").orders) == pytest.approx((3.5848, 5.4152, 2.3567, 0.3983), 3e-4)
    assert astuple(look_up("6203").orders) == pytest.approx((3.0530, 4.9469, 1.9937, 0.3817), 1e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", [".1f", ".2f", ".3f", ".3g", ".17g"])
def test_real_bearings_pass_however_a_table_rounds_them(kind, form):
    for geometry in geometries(kind):
        printed = [float(format(order, form)) for order in astuple(checked_geometry(*geometry))]
        assert astuple(checked_orders(*printed)) == tuple(printed)


@pytest.mark.parametrize("kind", list(KINDS)[:5])
def test_slips_are_caught_on_every_radial_kind(kind):
    for geometry in geometries(kind):
        bpfo, bpfi, bsf, ftf = (round(x, 3) for x in astuple(orders_from_geometry(*geometry)))
        for cause, orders in {
            "doubled": (bpfo, bpfi, 2 * bsf, ftf),
            "swapped": (bpfi, bpfo, bsf, ftf),
            "whole number": (bpfo, bpfi + 0.3, bsf, ftf),
            "hertz": (25 * bpfo, 25 * bpfi, 25 * bsf, 25 * ftf),
            "sequence": (ftf, bsf, bpfo, bpfi),
        }.items():
            with pytest.raises(InputError, match=cause):
                checked_orders(*orders)


def test_the_cage_order_of_a_turning_outer_ring_passes():
    assert checked_orders(3.585, 5.415, 2.357, 0.602).ftf == 0.602


def test_the_orders_of_the_real_recordings_pass(data):
    with (data / "manifest.csv").open() as file:
        for row in csv.DictReader(file):
            orders = tuple(float(row[key]) for key in ("bpfo", "bpfi", "bsf", "ftf"))
            assert astuple(checked_orders(*orders)) == orders


@pytest.mark.parametrize(
    ("orders", "cause"),
    [
        ((3.585, 5.415, 1.178, 0.398), "no bearing with 9 elements"),
        ((3.585, 5.415, 2.357, 0.48), "FTF would be 0.398"),
        ((3.585, math.nan, 2.357, 0.398), "above zero"),
        ((3.585, 5.415, 0, 0.398), "above zero"),
        ((1e308, 1e308, 2, 0.4), "whole number"),
    ],
)
def test_other_impossible_orders(orders, cause):
    with pytest.raises(InputError, match=cause):
        checked_orders(*orders)


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [
        ((9, 25, 52), "bore and outside"),
        ((7, 25, 62), "bore and outside"),
        ((7, 17, 47), "bore and outside"),
        ((6, 10, 35), "bore and outside"),
        ((9, 1, 2.047), "bore and outside"),
        ((18, 7.94, 39.04), "cannot fit"),
        ((9, 39.04, 7.94), "diameter first"),
        ((9, 0.3126, 39.04), "same unit"),
        ((7.94, 39.04, 9), "whole number"),
        ((math.inf, 8, 39), "whole number"),
        ((9, math.nan, 39), "above zero"),
        ((9, 7.94, 39.04, 120), "angle"),
    ],
)
def test_impossible_geometry(geometry, cause):
    with pytest.raises(InputError, match=cause):
        checked_geometry(*geometry)


def test_inches_do_as_well_as_millimetres():
    assert checked_geometry(9, 0.3126, 1.537).bpfo == pytest.approx(3.5848, abs=1e-4)


@pytest.mark.parametrize("rpm", [0, -1500, math.nan, math.inf, 1e7])
def test_impossible_speed(rpm):
    with pytest.raises(InputError, match="turns per minute"):
        checked_rpm(rpm)
