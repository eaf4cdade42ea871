"""Fits the catalogue's rules to published geometries, and cross-validates them.

python -m listenstick_lab.bearing_rules geometries.csv > edge/listenstick/machine/rules.csv
"""

import csv
import math
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine.bearing import Orders, orders_from_geometry
from listenstick.machine.catalogue import Entry, by_number, designs_of, series_of, standards
from listenstick.machine.rules import USUAL_OUTSIDE_MM, Rule, Rules, section
from listenstick.machine.stamps import Stamp, parse_stamp

_FEWEST_IN_SERIES = 6
# Most rows are one maker's, and makers differ by more than one maker's sizes do.
_BETWEEN_MAKERS = 0.035
# A rule with few rows is drawn towards this deviation, as if by so many more rows.
_USUAL_DEVIATION, _USUAL_ROWS = 0.05, 3
_SLOPE_RIDGE = 1.0  # a few rows of much the same size show no trend
_SLOTTED_FILL = 0.7  # more balls than this cannot go in without a filling slot


@dataclass(frozen=True)
class Published:
    """One maker's bearing."""

    stamp: Stamp
    maker: str
    elements: int
    ratio: float  # element over pitch diameter
    orders: Orders | None  # unless the maker gives no pitch diameter or angle

    @property
    def type(self) -> str:
        return standards()[self.stamp.number].type

    @property
    def text(self) -> str:
        return f"{self.stamp.designation} {self.stamp.suffix}".strip()

    @property
    def fill(self) -> float:
        return self.elements * math.asin(self.ratio) / math.pi

    @property
    def design(self) -> str:
        if self.type == "double_row_angular":
            return "double_row_slotted" if self.fill > _SLOTTED_FILL else "double_row"
        return designs_of(self.stamp)[0].name


def read_published(path: Path) -> list[Published]:
    """The rows that have a standard size. A maker's own number gives way to the standard one."""
    by_size: dict[tuple[str, float, float], str] = {}
    for number, standard in standards().items():
        by_size.setdefault((standard.type, standard.bore_mm, standard.outside_mm), number)
    found = []
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            size = row["type"], float(row["bore_mm"] or 0), float(row["outside_mm"] or 0)
            if size not in by_size:
                continue
            stamp = parse_stamp(row["designation"], standards())
            if stamp is None or astuple(standards()[stamp.number])[:3] != size:
                stamp = Stamp(by_size[size], by_size[size], "")
            found.append(_published(row, stamp))
    return found


def _published(row: dict[str, str], stamp: Stamp) -> Published:
    elements, standard = int(row["elements"]), standards()[stamp.number]
    angle_deg = float(row["angle_deg"] or standard.angle_deg or 0)
    if row["element_mm"]:
        pitch_mm = float(row["pitch_mm"] or (standard.bore_mm + standard.outside_mm) / 2)
        ratio = float(row["element_mm"]) / pitch_mm
    else:
        g = (float(row["bpfi"]) - float(row["bpfo"])) / elements
        ratio = g / math.cos(math.radians(angle_deg))
    orders = orders_from_geometry(elements, ratio, 1, angle_deg) if row["bpfo"] else None
    return Published(stamp, row["maker"], elements, ratio, orders)


def fit_rules(bearings: Sequence[Published]) -> Rules:
    groups = defaultdict(list)
    for bearing in bearings:
        for series in ("", series_of(bearing.stamp.number)):
            groups[bearing.design, series].append(bearing)
    return {
        key: _rule(group)
        for key, group in sorted(groups.items())
        if not key[1] or len(group) >= _FEWEST_IN_SERIES
    }


def _rule(group: Sequence[Published]) -> Rule:
    sizes = [standards()[bearing.stamp.number] for bearing in group]
    room = np.log([section(size.bore_mm, size.outside_mm) for size in sizes])
    outside = np.log([size.outside_mm / USUAL_OUTSIDE_MM for size in sizes])
    counts = np.log([bearing.elements for bearing in group]) + room
    centred = outside - outside.mean()
    slope = float(centred @ counts / (centred @ centred + _SLOPE_RIDGE))
    count, count_deviation = _spread(counts - slope * outside)
    return Rule(
        count,
        round(slope, 3),
        count_deviation,
        *_spread(np.log([bearing.ratio for bearing in group]) - room),
        *_spread(np.log([bearing.fill for bearing in group])),
    )


def _spread(logs: Floats) -> tuple[float, float]:
    squares = logs.size * logs.var() + _USUAL_ROWS * _USUAL_DEVIATION**2
    deviation = math.hypot(math.sqrt(squares / (logs.size - 1 + _USUAL_ROWS)), _BETWEEN_MAKERS)
    return round(math.exp(logs.mean()), 3), round(deviation, 3)


def by_outside(bearing: Published) -> int:
    """Ten folds. Bearings of one size share insides across makers and widths, and so a fold."""
    standard = standards()[bearing.stamp.number]
    return zlib.crc32(f"{standard.bore_mm}x{standard.outside_mm}".encode()) % 10


def by_maker(bearing: Published) -> str:
    return bearing.maker


def cross_validated(
    bearings: Sequence[Published], fold_of: Callable[[Published], Hashable] = by_outside
) -> list[tuple[Published, Entry]]:
    """Each bearing that has orders, with its entry by rules fitted without its fold.

    One whose design has no row outside its fold cannot be estimated, and is left out.
    """
    folds = {fold_of(bearing) for bearing in bearings}
    rules = {fold: fit_rules([b for b in bearings if fold_of(b) != fold]) for fold in folds}
    return [
        (bearing, by_number(bearing.stamp, fitted))
        for bearing in bearings
        for fitted in [rules[fold_of(bearing)]]
        if bearing.orders and all((d.name, "") in fitted for d in designs_of(bearing.stamp))
    ]


if __name__ == "__main__":
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["design", "series", *(field.name for field in fields(Rule))])
    for key, rule in fit_rules(read_published(Path(sys.argv[1]))).items():
        writer.writerow([*key, *astuple(rule)])
