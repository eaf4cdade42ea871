import math
import random
from dataclasses import astuple

import pytest

from listenstick.errors import InputError
from listenstick.machine.bearing import Bearing, checked_orders, orders_from_geometry
from listenstick.machine.catalogue import look_up, standards
from listenstick.machine.estimate import candidates_of, order_ranges


def told(text):
    entry = look_up(text)
    return Bearing(orders=entry.orders, estimate=entry.estimate)


def counts(text):
    return {inside.orders.elements for inside in look_up(text).estimate.insides}


def angle_deg(text):
    orders = look_up(text).orders
    g = 1 - 2 * orders.ftf
    return math.degrees(math.acos(min(2 * orders.bsf * g / (1 - g * g), 1)))


@pytest.mark.parametrize(
    ("stamp", "kind", "size"),
    [
        ("6309-2Z/C3", "deep_groove", (45, 100)),
        ("6312 C3", "deep_groove", (60, 130)),
        ("SKF 6208 2RS1", "deep_groove", (40, 80)),
        ("6316", "deep_groove", (80, 170)),
        ("NU 216 ECP", "cylindrical_roller", (80, 140)),
        ("NJ2210", "cylindrical_roller", (50, 90)),
        ("22220 E", "spherical_roller", (100, 180)),
        ("22324 CCJA/W33VA405", "spherical_roller", (120, 260)),
        ("7310 BECBM", "angular_contact", (50, 110)),
        ("3308", "double_row_angular", (40, 90)),
        ("32210", "tapered_roller", (50, 90)),
        ("UC208", "insert", (40, 80)),
        ("608ZZ", "deep_groove", (8, 22)),
        ("6206DDU", "deep_groove", (30, 62)),
        ("6082RS", "deep_groove", (8, 22)),
        ("6202RS", "deep_groove", (15, 35)),
        ("6805", "deep_groove", (25, 37)),
        ("61905-2RZ", "deep_groove", (25, 42)),
        ("688ZZ", "deep_groove", (8, 16)),
        ("618/8", "deep_groove", (8, 16)),
        ("5206", "double_row_angular", (30, 62)),
        ("2210", "self_aligning", (50, 90)),
        ("n 310", "cylindrical_roller", (50, 110)),
        ("FAG NUP2210-E-XL-TVP2", "cylindrical_roller", (50, 90)),
        ("HR32210J", "tapered_roller", (50, 90)),
        ("NTN 4T-30205", "tapered_roller", (25, 52)),
        ("22220 EK + H 2320", "spherical_roller", (100, 180)),
        ("UCFL 205-16", "insert", (25.4, 52)),
    ],
)
def test_numbers_as_people_type_them(stamp, kind, size):
    entry = look_up(stamp)
    assert (entry.type, (entry.bore_mm, entry.outside_mm)) == (kind, size)


@pytest.mark.parametrize(
    "stamp",
    [
        *(" 6205 ", "6205-2Z/C3", "6205zz", "6205 2RS", "62052RS", "SKF 6205-2RSH", "6205.2ZR"),
        *("6205\u20132Z", "6205\u00a0C3", "\uff16\uff12\uff10\uff15", "6205 (SKF)", "6205 NSK"),
    ],
)
def test_seals_clearances_and_makers_change_nothing(stamp):
    assert look_up(stamp) == look_up("6205")


@pytest.mark.parametrize(
    "stamp",
    [
        *("", "62050", "16205", "NU6205", "6203/12", "62052", "62205-2RS", "6205.5", "62/22"),
        *("623 0", "623O", "2222 0 E", "NN3016", "NJG2310", "S6205C", "51205", "618/80", "UC"),
    ],
)
def test_an_unknown_number_is_not_read_as_another(stamp):
    with pytest.raises(InputError, match=r"not in the catalogue.*geometry.*bearing_table"):
        look_up(stamp)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("6223", "nearest are .*6222"),
        ("NJ 223", "nearest are .*NU2"),
        ("6252RS", "625-2RS or 6252-RS"),
        ("62202RS", "6220-2RS or 62202-RS"),
        ("6309-2Z/6209-2Z", "two numbers"),
        ("6316 C3 / NU 316, 6314", "two numbers"),
        ("52x25", "bore first"),
        ("25x52/30", "one row"),
        ("25x52/16 deep groove", "one row"),
        ("25x52 needle", "type 'needle'"),
        ("100x210 spherical roller thrust", "is not known"),
        ("6" * 5000, "at most 100"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(text, says):
    with pytest.raises(InputError, match=says):
        look_up(text)


def test_any_text_is_a_bearing_or_is_refused():
    rng = random.Random(0)
    pieces = [*"0123456789 -/.x+", "62", "05", "NU", "UC", "2RS", "E", "SKF", "ball", "\u0662"]
    for _ in range(150):
        try:
            assert look_up("".join(rng.choices(pieces, k=rng.randint(1, 6)))).orders.bpfo > 1
        except InputError:
            continue


def test_every_listed_number_has_the_bore_of_its_code_and_possible_orders():
    for number, standard in standards().items():
        if len(number) > 3 and "/" not in number:
            code = int(number[-2:])
            small = (12, 12, 15, 17) if number.startswith("UC") else (10, 12, 15, 17)
            assert standard.bore_mm == (small[code] if code < 4 else 5 * code), number
        entry = look_up(number)
        assert entry.bore_mm == standard.bore_mm
        assert checked_orders(*astuple(entry.orders)) == entry.orders


def test_a_bare_number_covers_all_makers():
    assert look_up("6203").orders.elements == 8
    assert {7, 8} <= counts("6203")
    low, high = order_ranges(told("6203"))["bpfo"]
    assert low < orders_from_geometry(7, 7.14, 28.5).bpfo < 3.053 < high
    assert {8, 14} <= counts("3308")


def test_suffixes_that_change_the_inside_count():
    assert look_up("NU216 ECP").orders.bsf < look_up("NU216").orders.bsf
    assert max(counts("3308 A-2RS1")) < 12
    angles = {"7310 BECBM": 40, "7310-C": 15, "7310 ACD": 25, "30306D": 29, "31306": 29}
    assert {text: round(angle_deg(text)) for text in angles} == angles
    assert look_up("7310 C3") == look_up("7310 DB") == look_up("7310")


def test_a_1308_has_the_small_angle_of_its_load_factor():
    assert angle_deg("1308") == pytest.approx(9, abs=0.5)
    assert 15 in counts("1308")


def test_the_smallest_inserts_have_the_inside_of_a_uc204():
    assert look_up("UC201").estimate == look_up("UC204").estimate


@pytest.mark.parametrize(
    "text",
    ["100x180 spherical", "Spherical roller bearing 100 x 180 x 46 mm", "100x180, spherical"],
)
def test_a_size_with_its_type(text):
    entry = look_up(text)
    assert entry.type == "spherical_roller"
    assert entry.orders.bpfo == pytest.approx(look_up("22220").orders.bpfo, rel=0.06)
    assert entry.orders.bpfo > 1.7 * look_up("100x180").orders.bpfo


@pytest.mark.parametrize("turning", [False, True])
@pytest.mark.parametrize(
    ("text", "geometry"), [("7310B", (12, 19.05, 80, 40)), ("NU205E", (13, 7.5, 39, 0))]
)
def test_one_true_rate_gives_back_the_whole_geometry(text, geometry, turning):
    bearing, true = told(text), orders_from_geometry(*geometry)
    if turning:
        bearing, true = bearing.with_outer_ring_turning(), true.with_outer_ring_turning()
    found = [c for c in candidates_of(bearing) if c.orders.elements == true.elements]
    assert {"inner", "outer"} <= {candidate.fault for candidate in found}
    for candidate in found:
        order = true.strike_order(candidate.fault)
        assert abs(order / candidate.order - 1) < 3 * candidate.deviation
        assert astuple(candidate.fitted(order)) == pytest.approx(astuple(true))


def test_a_published_inside_is_searched_first_and_as_narrowly_as_known_orders():
    candidates = candidates_of(told("6205"))
    assert candidates[:4] == candidates_of(Bearing(orders=orders_from_geometry(9, 7.94, 39.04)))
    assert all(candidate.estimated and candidate.cost > 1 for candidate in candidates[4:])
    assert candidates[0].fitted(5.4) == candidates[0].orders


def test_a_turning_outer_ring_drives_the_cage_faster():
    # The cage moves at the mean of the two raceways' surface speeds.
    element, pitch = 7.94, 39.04
    orders = orders_from_geometry(9, element, pitch).with_outer_ring_turning()
    assert orders.ftf == pytest.approx((pitch + element) / 2 / pitch)
    assert (orders.bpfi, orders.bpfo) == pytest.approx((9 * orders.ftf, 9 * (1 - orders.ftf)))
    assert orders.with_outer_ring_turning() == orders
