"""A bearing's geometry, and the rates at which its faults strike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from listenstick.errors import InputError
from listenstick.machine.rows import SUPPLIES_HZ, FrequencyRow
from listenstick.machine.types import MachineType

FAULTS = ("inner", "outer", "ball", "cage")
RACES = FAULTS[:2]
HEALTHY = "healthy"  # the label of a recording with no fault

# The usual deviation of each rate from theory, as a share. Three times as much is searched.
SLIP = {"inner": 0.006, "outer": 0.008, "ball": 0.009, "cage": 0.009}
SAME_RATE = 0.02  # the share by which slip and the speed's error move one family between hearings
DEFECT_ORDERS = (1.8, 20.0)  # between which any bearing's races and elements strike
SLOWEST_RACE = 2.5  # orders; hardly any race strikes so seldom
CAGE_ORDERS = (0.33, 0.47)  # of any usual bearing whose inner ring turns
MAX_ELEMENTS = 1000  # a large slewing ring has a few hundred
SLOWEST, FASTEST = 0.87, 1.14  # of the stated speed: beyond these it was misstated
TYPICAL_RPM = 1500.0  # stands in where no speed is given
MIN_RPM, MAX_RPM = 1.0, 100_000.0

# Element over pitch diameter. The heaviest ball bearings reach about 0.35.
_MAX_RATIO = 0.4
# The share of the pitch circle that the elements cover. A full complement covers all of it, and
# seems to cover more once its diameters are rounded.
_MIN_FILL, _MAX_FILL = 0.12, 1.08
# Standard bores and outside diameters in mm, of the sizes so thick that they pass for d and D.
_BORE_AND_OUTSIDE = {
    *((3, 10), (4, 13), (4, 16), (5, 14), (5, 16), (5, 19), (6, 17), (6, 19), (6, 22), (7, 19)),
    *((7, 22), (7, 26), (8, 22), (8, 24), (8, 28), (9, 24), (9, 26), (9, 30), (10, 26), (10, 30)),
    *((10, 35), (12, 32), (12, 37), (15, 42), (17, 47), (17, 62), (20, 52), (20, 72), (25, 80)),
    *((30, 90), (35, 100), (40, 110), (45, 120), (50, 130), (55, 140), (60, 150)),
}


@dataclass(frozen=True)
class Orders:
    """Fault frequencies as multiples of shaft speed."""

    bpfo: float
    bpfi: float
    bsf: float
    ftf: float

    @property
    def elements(self) -> int:
        """The balls or rollers in one row."""
        return round(self.bpfo + self.bpfi)

    @property
    def outer_ring_turns(self) -> bool:
        """The cage then makes more than half a turn for each of the ring's."""
        return self.ftf > 0.5

    @property
    def moving_race(self) -> str:
        """The race that carries its flaw through a fixed load once a turn."""
        return "outer" if self.outer_ring_turns else "inner"

    @property
    def fixed_race(self) -> str:
        return "inner" if self.outer_ring_turns else "outer"

    def with_outer_ring_turning(self) -> "Orders":
        """The rings turn against each other as fast as before, so only the cage's rate changes."""
        return replace(self, ftf=max(self.ftf, 1 - self.ftf))

    @property
    def highest(self) -> float:
        """The order of the fault that strikes most often."""
        return max(self.bpfi, 2 * self.bsf)

    def row(self, fault: str, *, load_turns: bool = False) -> FrequencyRow:
        """A flaw has sidebands at the rate at which it passes through a fixed or turning load."""
        passing, loaded = (self.moving_race, self.fixed_race)[:: -1 if load_turns else 1]
        races = {passing: "inner", loaded: "outer"}
        return FrequencyRow(
            fault,
            order=self.strike_order(fault),
            tolerance=SLIP[fault],
            sidebands=(self.ftf, 1 - self.ftf) if fault == "ball" else (1.0,),
            pattern=races.get(fault, fault),
        )

    def strike_order(self, fault: str) -> float:
        """Impacts per shaft turn. A ball's flaw meets both races, so it strikes at twice bsf."""
        return {"inner": self.bpfi, "outer": self.bpfo, "ball": 2 * self.bsf, "cage": self.ftf}[
            fault
        ]


@dataclass(frozen=True)
class Inside:
    """One way in which a maker may have filled a bearing."""

    orders: Orders
    probability: float
    deviation: float = 0.0  # of the element's diameter, as a share; zero for a published geometry


@dataclass(frozen=True)
class Estimate:
    """What a bearing's outside says of its inside."""

    insides: tuple[Inside, ...]  # likeliest first
    element_name: str = "elements"  # or "balls" or "rollers", where the type is known

    def is_published(self, orders: Orders) -> bool:
        return any(inside.orders == orders and not inside.deviation for inside in self.insides)

    def with_outer_ring_turning(self) -> "Estimate":
        insides = (replace(i, orders=i.orders.with_outer_ring_turning()) for i in self.insides)
        return replace(self, insides=tuple(insides))


@dataclass(frozen=True)
class Bearing:
    """What the user knows of one bearing. With less, the verdict says what it still can."""

    name: str = "bearing"
    rpm: float | None = None  # nominal, and may be 12% off; or the bottom of a range
    orders: Orders | None = None
    top_rpm: float | None = None  # of a variable-speed drive's range
    estimate: Estimate | None = None  # where `orders` are only the likeliest
    rpm_measured: bool = False  # while recording, so that the machine is known to run at `rpm`
    ratio: float = 1.0  # its shaft's turns for each turn of the drive
    components: tuple[FrequencyRow, ...] = ()  # the rest of the machine, in orders of its shaft
    outer_ring_turns: bool = False
    geared: bool = False  # its shaft carries a gear
    supply_hz: float | None = None  # of the mains
    machine_type: MachineType = MachineType.ROTATING

    def tied_to(self, other: "Bearing") -> bool:
        """Whether both are on one drive train: the same speed was given, whatever their ratios."""
        speeds = (self.rpm, other.rpm), (self.top_rpm, other.top_rpm)
        return all(math.isclose((a or 0) / self.ratio, (b or 0) / other.ratio) for a, b in speeds)

    def with_outer_ring_turning(self) -> "Bearing":
        return replace(
            self,
            outer_ring_turns=True,
            orders=self.orders and self.orders.with_outer_ring_turning(),
            estimate=self.estimate and self.estimate.with_outer_ring_turning(),
        )


def supplies_of(bearings: Sequence[Bearing]) -> tuple[float, ...]:
    """The mains' frequency where the user has given it, and else both that it may have."""
    return tuple({bearing.supply_hz for bearing in bearings if bearing.supply_hz}) or SUPPLIES_HZ


def orders_from_geometry(
    elements: int, element_mm: float, pitch_mm: float, angle_deg: float = 0.0
) -> Orders:
    """The orders of a bearing whose inner ring turns and whose elements roll without slip."""
    g = element_mm / pitch_mm * math.cos(math.radians(angle_deg))
    return Orders(
        bpfo=elements * (1 - g) / 2,
        bpfi=elements * (1 + g) / 2,
        bsf=pitch_mm / (2 * element_mm) * (1 - g * g),
        ftf=(1 - g) / 2,
    )


def checked_rpm(rpm: float) -> float:
    """A shaft speed that a user typed."""
    if not MIN_RPM <= rpm <= MAX_RPM:
        raise InputError(
            f"a speed of {rpm:g} rpm cannot be used; give the shaft's turns per minute, "
            f"from {MIN_RPM:g} to {MAX_RPM:g}"
        )
    return rpm


def checked_geometry(
    elements: float, element_mm: float, pitch_mm: float, angle_deg: float = 0.0
) -> Orders:
    """The orders of a geometry that a user typed, or an InputError that names the likely slip."""
    if not (3 <= elements <= MAX_ELEMENTS and elements == round(elements)):
        raise InputError(
            f"a bearing cannot have {elements:g} elements; N comes first, and is the whole number "
            f"of balls or rollers in one row, from 3 to {MAX_ELEMENTS}"
        )
    sizes = f"d = {element_mm:g} and D = {pitch_mm:g}"
    if not (0 < element_mm < math.inf and 0 < pitch_mm < math.inf):
        raise InputError(f"{sizes} are not both diameters; give two sizes above zero")
    if not 0 <= angle_deg <= 90:
        raise InputError(
            f"a contact angle of {angle_deg:g} is impossible; give degrees, "
            "from 0 for a radial bearing to 90 for a thrust bearing"
        )
    if element_mm >= pitch_mm:
        raise InputError(
            f"{sizes} make an element as large as the bearing; "
            "give the ball or roller's diameter first, then the pitch diameter"
        )
    ratio = element_mm / pitch_mm
    if ratio > _MAX_RATIO or (element_mm, pitch_mm) in _BORE_AND_OUTSIDE:
        raise InputError(
            f"{sizes} look like the bore and outside diameter; give the diameter of one ball or "
            "roller for d, and of the circle through their centres for D"
        )
    if _fill(elements, ratio) > _MAX_FILL:
        raise InputError(
            f"{elements:g} elements with {sizes} cannot fit on the pitch circle; count one row "
            "only, and give the element and pitch diameters, not the bore and outside diameter"
        )
    if _fill(elements, ratio) < _MIN_FILL:
        raise InputError(
            f"{elements:g} elements with {sizes} leave the pitch circle almost empty; "
            "give both diameters in the same unit"
        )
    return orders_from_geometry(round(elements), element_mm, pitch_mm, angle_deg)


def checked_orders(bpfo: float, bpfi: float, bsf: float, ftf: float) -> Orders:
    """Orders that a user typed, or an InputError that names the likely slip.

    Four orders follow from three facts (the number of elements, their size and the contact
    angle), so they check one another. Each is allowed the rounding of its last printed digit.
    """
    typed = f"orders {bpfo:g},{bpfi:g},{bsf:g},{ftf:g}"
    if not all(0 < order < math.inf for order in (bpfo, bpfi, bsf, ftf)):
        raise InputError(f"{typed} are not all above zero; give BPFO,BPFI,BSF,FTF")
    if ftf > min(bpfo, bpfi, bsf):
        raise InputError(
            f"{typed} are out of sequence, as the cage's is always the smallest; "
            "give BPFO,BPFI,BSF,FTF"
        )
    # A cage turns at a little under half the shaft's speed; over half if the outer ring turns.
    if not 0.28 <= ftf <= 0.72:
        raise InputError(
            f"{typed} look like hertz or cycles per minute, as FTF should be near 0.4; "
            "divide each by the shaft speed that they were worked out for"
        )
    rounding = _rounding(bpfo) + _rounding(bpfi) + 0.02
    if bpfo > bpfi + rounding:
        raise InputError(
            f"{typed} have the races swapped, as BPFO is never above BPFI; give BPFO,BPFI,BSF,FTF"
        )
    total = bpfo + bpfi
    if not 2.5 < total <= MAX_ELEMENTS or abs(total - round(total)) > rounding:
        raise InputError(
            f"{typed} do not add up: BPFO + BPFI is {total:g}, and must be the whole number of "
            "elements; check them against the maker's table"
        )
    elements = round(total)
    if min(abs(ftf - race / total) for race in (bpfo, bpfi)) > _rounding(ftf) + 0.015:
        raise InputError(
            f"{typed} disagree: with {elements} elements FTF would be {bpfo / total:.3f}; "
            "check them against the maker's table"
        )
    # The races fix g = d/D cos(angle), and no angle spins an element faster than zero does.
    # From about 55 degrees up, a doubled BSF is also the true BSF of a possible bearing.
    g = (bpfi - bpfo - rounding) / total
    if g > 0 and bsf - _rounding(bsf) > 1.1 * (1 - g * g) / (2 * g):
        raise InputError(
            f"{typed} have too high a BSF, probably doubled, as many tables list the rate at "
            f"which a flawed element strikes; if so, give half of it, {bsf / 2:g}"
        )
    g = (bpfi - bpfo) / total
    ratio = (1 - g * g) / (2 * (bsf + _rounding(bsf)))
    if ratio >= 1 or not _MIN_FILL <= _fill(elements, ratio) <= _MAX_FILL:
        raise InputError(
            f"{typed} disagree: no bearing with {elements} elements has a BSF of {bsf:g}; "
            "check it against the maker's table"
        )
    return Orders(bpfo, bpfi, bsf, ftf)


def _fill(elements: float, ratio: float) -> float:
    return elements * math.asin(ratio) / math.pi


def _rounding(order: float) -> float:
    """Half a unit of the last decimal. A whole number counts as printed with one decimal."""
    decimals = next((n for n in (1, 2, 3) if round(order, n) == order), 4)
    return 0.5 / 10.0**decimals
