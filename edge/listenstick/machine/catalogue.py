"""Bearings by their standard number, or by their size.

A number fixes only the type, bore, outside diameter and width (dimensions.csv). Makers fit
different numbers of elements into that space, so the inside is estimated.
"""

import csv
import difflib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files

from listenstick.errors import InputError
from listenstick.machine.bearing import Estimate, Inside, Orders, orders_from_geometry
from listenstick.machine.rules import Design, Rules, likely_insides
from listenstick.machine.stamps import Stamp, parse_stamp, tidy

# Each type's name, and the designs that are sold as it.
TYPES = {
    "deep_groove": ("deep groove ball", [Design("deep_groove")]),
    "insert": ("insert ball", [Design("insert")]),
    "angular_contact": (
        "angular contact ball",
        [
            Design("angular_contact", angle, share)
            for angle, share in ((15, 0.2), (30, 0.4), (40, 0.4))
        ],
    ),
    "double_row_angular": (
        "double row angular contact ball",
        [Design("double_row", 30, 0.5), Design("double_row_slotted", 30, 0.5)],
    ),
    "self_aligning": ("self-aligning ball", [Design("self_aligning", 12)]),
    "cylindrical_roller": (
        "cylindrical roller",
        [Design("cylindrical", 0, 0.4), Design("cylindrical_e", 0, 0.6)],
    ),
    "spherical_roller": ("spherical roller", [Design("spherical", 11)]),
    "tapered_roller": ("tapered roller", [Design("tapered", 15)]),
}
# The first suffix, where it names the design or the contact angle. C3 and CN are clearances, and
# DB, DF and DT are pairs.
_SUFFIXES = {
    "angular_contact": {
        "B": Design("angular_contact", 40),
        "AC|A5": Design("angular_contact", 25),
        "A": Design("angular_contact", 30),
        r"C(?![\dN])": Design("angular_contact", 15),
    },
    "double_row_angular": {"A": Design("double_row", 30), "B": Design("double_row", 25)},
    "cylindrical_roller": {"E": Design("cylindrical_e")},
    "tapered_roller": {"B": Design("tapered", 20), "D(?![BFT])": Design("tapered", 29)},
}
_SLOTTED_52 = 0.1  # the share of 52xx and 53xx that have filling slots, and so more balls
_OTHER_TYPES = 0.03  # the odds of each against a deep groove bearing, where only a size is given

_CWRU = "SKF's, as published by the Case Western Reserve University Bearing Data Center"
# Elements, their diameter and the pitch diameter. Most makers' bearings of these numbers agree.
_PUBLISHED = {
    "6004": ((9, 6.35, 31.0), "maker not stated; from A. Ait Ben Ahmed's FSTF data set"),
    "6203": ((8, 6.75, 28.50), _CWRU),
    "6205": ((9, 7.94, 39.04), _CWRU),
}
_PUBLISHED_PROBABILITY = 0.7

_THINNEST, _THICKEST = 1.1, 5.0  # outside diameter over bore
_LONGEST_TEXT = 100
_NUMBER = r"\d{1,5}(?:\.\d+)?"
# As printed on the box, with the type before or after. The width tells us nothing.
_SIZE = re.compile(
    rf"(?P<before>[a-z]*)(?P<bore>{_NUMBER})[x×*](?P<outside>{_NUMBER})"
    rf"(?:[x×*](?P<width>{_NUMBER}))?(?:mm)?(?:/(?P<elements>\d{{1,4}}))?\.?(?P<after>[a-z]*)"
)
# The first of these that a type's words hold decides.
_TYPE_WORDS = {
    "spherical": ["spherical_roller"],
    "taper": ["tapered_roller"],
    "cylindrical": ["cylindrical_roller"],
    "doublerow": ["double_row_angular"],
    "selfaligning": ["self_aligning"],
    "angular": ["angular_contact"],
    "insert": ["insert"],
    "deepgroove": ["deep_groove"],
    "roller": [kind for kind in TYPES if kind.endswith("roller")],
    "ball": [kind for kind in TYPES if not kind.endswith("roller")],
}
_ONLY_TYPE_WORDS = re.compile(rf"(?:{'|'.join(_TYPE_WORDS)}|ed|contact|singlerow|bearing|s)+")


@dataclass(frozen=True)
class Entry:
    """What is known of a bearing from its number or size."""

    designation: str | None  # None for a size
    orders: Orders  # the likeliest
    estimate: Estimate | None = None  # where other insides are possible
    type: str | None = None  # a key of TYPES
    bore_mm: float | None = None
    outside_mm: float | None = None
    width_mm: float | None = None
    source: str | None = None  # of `orders`, or of the size that they were estimated from

    @property
    def estimated(self) -> bool:
        """Whether the likeliest orders come from the rules, and not from a known geometry."""
        return bool(self.estimate and self.estimate.insides[0].deviation)


@dataclass(frozen=True)
class Standard:
    """A row of dimensions.csv."""

    type: str
    bore_mm: float
    outside_mm: float
    width_mm: float
    angle_deg: float | None  # where the number fixes it


@cache
def standards() -> Mapping[str, Standard]:
    text = files(__package__).joinpath("dimensions.csv").read_text("utf-8")
    _, *rows = csv.reader(text.splitlines())
    return {
        # The load factor e is 1.5 tan(angle).
        number: Standard(
            kind,
            float(bore),
            float(outside),
            float(width),
            math.degrees(math.atan(float(e) / 1.5)) if e else None,
        )
        for number, kind, bore, outside, width, e in rows
    }


def series_of(number: str) -> str:
    """A listed number without its bore code: 62 for a 6205. Miniatures are one series, 6."""
    return "6" if "/" in number else number[:-2]


@lru_cache(maxsize=256)
def look_up(text: str) -> Entry:
    """The entry for a number as it is stamped, such as 6205-2Z/C3, or for a size."""
    if len(text) > _LONGEST_TEXT:
        raise InputError(f"a bearing's number has at most {_LONGEST_TEXT} characters; give only it")
    if size := _SIZE.fullmatch(re.sub(r"[\s_-]", "", text.lower().replace(",", "."))):
        entry = by_size(
            float(size["bore"]),
            float(size["outside"]),
            size["before"] + size["after"],
            int(size["elements"]) if size["elements"] else None,
        )
        return replace(entry, width_mm=float(size["width"]) if size["width"] else None)
    stamp = parse_stamp(text, standards())
    if stamp is None:
        nearest = _nearest(text)
        raise InputError(
            f"bearing {text!r} is not in the catalogue"
            + (f" (the nearest are {', '.join(nearest)})" if nearest else "")
            + "; give its bore, outside diameter and type, as '25x52 deep groove', its geometry "
            "(N,d,D) or orders (BPFO,BPFI,BSF,FTF) from the maker, or list it in the config's "
            "bearing_table"
        )
    entry = by_number(stamp)
    if stamp.number not in _PUBLISHED:
        return entry
    assert entry.estimate
    geometry, source = _PUBLISHED[stamp.number]
    orders, rest = orders_from_geometry(*geometry), 1 - _PUBLISHED_PROBABILITY
    others = (replace(i, probability=rest * i.probability) for i in entry.estimate.insides)
    estimate = replace(entry.estimate, insides=(Inside(orders, _PUBLISHED_PROBABILITY), *others))
    return replace(entry, orders=orders, estimate=estimate, source=source)


def by_number(stamp: Stamp, rules: Rules | None = None) -> Entry:
    """From the rules alone."""
    standard = standards()[stamp.number]
    # The smallest inserts are a UC204 with a thicker inner ring.
    raceways = standards()["UC204"] if stamp.number in ("UC201", "UC202", "UC203") else standard
    insides = likely_insides(
        raceways.bore_mm,
        raceways.outside_mm,
        designs_of(stamp),
        series=series_of(stamp.number),
        rules=rules,
    )
    sixteenths = re.match(r"\d\d?(?![\dA-Z/])", stamp.suffix) if standard.type == "insert" else None
    return Entry(
        stamp.designation,
        insides[0].orders,
        Estimate(insides, _element_name([standard.type])),
        standard.type,
        round(int(sixteenths[0]) * 25.4 / 16, 3) if sixteenths else standard.bore_mm,
        standard.outside_mm,
        standard.width_mm,
    )


def designs_of(stamp: Stamp) -> list[Design]:
    standard = standards()[stamp.number]
    for pattern, design in _SUFFIXES.get(standard.type, {}).items():
        if re.match(pattern, stamp.suffix):
            return [design]
    designs = TYPES[standard.type][1]
    if stamp.designation.startswith("5"):
        shares = (1 - _SLOTTED_52, _SLOTTED_52)
        return [replace(d, probability=share) for d, share in zip(designs, shares, strict=True)]
    return [replace(d, angle_deg=standard.angle_deg or d.angle_deg) for d in designs]


def by_size(
    bore: float, outside: float, type_words: str = "", elements: int | None = None
) -> Entry:
    """With no type, every type is allowed, and a deep groove ball bearing is the likeliest."""
    if not (bore > 0 and _THINNEST <= outside / bore <= _THICKEST):
        raise InputError(
            f"no usual bearing has a bore of {bore:g} and an outside diameter of {outside:g}; "
            "give the bore first, and both in one unit"
        )
    kinds = _types_named(type_words) if type_words else list(TYPES)
    if not kinds:
        raise InputError(
            f"the bearing type {type_words!r} is not known; give deep groove, insert, angular "
            "contact, double row, self-aligning, cylindrical, spherical or tapered, or its orders"
        )
    designs = [
        replace(design, probability=design.probability * odds)
        for kind in kinds
        for odds in [1 if kind == "deep_groove" else _OTHER_TYPES]
        for design in TYPES[kind][1]
    ]
    insides = likely_insides(bore, outside, designs, elements=elements)
    if not insides:
        raise InputError(
            f"a bearing of {bore:g} by {outside:g} is unlikely to hold {elements} elements; "
            "count the balls or rollers in one row, or leave the count out"
        )
    estimate = Estimate(insides, _element_name(kinds))
    return Entry(None, insides[0].orders, estimate, type_named(type_words), bore, outside)


def type_named(words: str) -> str | None:
    """The one key of TYPES that the words mean, if there is one."""
    kinds = _types_named(words)
    return kinds[0] if len(kinds) == 1 else None


def _types_named(words: str) -> list[str]:
    letters = re.sub(r"[\s_-]", "", words.lower())
    if not _ONLY_TYPE_WORDS.fullmatch(letters):
        return []
    return next((kinds for word, kinds in _TYPE_WORDS.items() if word in letters), [])


def _element_name(kinds: Sequence[str]) -> str:
    names = {"rollers" if kind.endswith("roller") else "balls" for kind in kinds}
    return names.pop() if len(names) == 1 else "elements"


def _nearest(text: str) -> list[str]:
    """The listed numbers that look most like it; then the commonest type, then the closest."""
    typed = re.search(r"([A-Z]*)[\s-]*(\d+)", tidy(text))
    if typed is None:
        return []
    letters = "NU" if typed[1].startswith("N") else typed[1]
    matcher = difflib.SequenceMatcher(b=letters + typed[2])

    def likeness(number: str) -> tuple[float, bool, int]:
        matcher.set_seq1(number)
        distance = abs(int(re.sub(r"\D", "", number)) - int(typed[2]))
        return matcher.ratio(), standards()[number].type == "deep_groove", -distance

    return sorted(standards(), key=likeness, reverse=True)[:4]
