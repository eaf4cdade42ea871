"""The bearings whose insides we have a source for.

A designation fixes only the bore, outside diameter and width. Makers fit different numbers of
balls into that space, so each entry says whose bearing it describes.
"""

import re
from dataclasses import dataclass

from listenstick.errors import InputError
from listenstick.machine.bearing import Orders, orders_from_geometry


@dataclass(frozen=True)
class Entry:
    designation: str
    whose: str
    elements: int
    element_mm: float
    pitch_mm: float
    angle_deg: float = 0.0

    @property
    def orders(self) -> Orders:
        return orders_from_geometry(self.elements, self.element_mm, self.pitch_mm, self.angle_deg)

    def __str__(self) -> str:
        return f"{self.designation} with {self.elements} balls ({self.whose})"


_CWRU = "SKF's, as published by the Case Western Reserve University Bearing Data Center"
_SCREEN = (
    "maker not stated; from the paper Fault Feature Enhanced Extraction and Fault Diagnosis "
    "Method of Vibrating Screen Bearings, whose printed frequencies disagree with it"
)
CATALOGUE = {
    entry.designation: entry
    for entry in (
        Entry("1308", _SCREEN, 15, 12.5, 65.0, 30),
        Entry("6004", "maker not stated; from A. Ait Ben Ahmed's FSTF data set", 9, 6.35, 31.0),
        Entry("6203", _CWRU, 8, 6.75, 28.50),
        Entry("6205", _CWRU, 9, 7.94, 39.04),
    )
}

# A maker's name, the number, then suffixes for seals, clearance and cage. Letters just before the
# number, or a slash and a size just after it, mean another design or bore and must not match.
_STAMP = re.compile(
    r"(?:(?:SKF|FAG|NSK|NTN|INA|SNR|NKE|ZKL|KOYO|JTEKT|NACHI|TIMKEN)[\s-]*)?"
    r"(?P<number>\d+)(?!/\d|\.\d+(?![\dA-Z]))(?:[\s./-]*[A-Z]|[\s./-]+\d|$).*"
)
# Shields and seals are also stamped straight after the number: 62052RS is a 6205 2RS.
_RUN_ON_SEALS = re.compile(r"(?<=\d{4})(?=2(?:Z|RS|RZ))")


def look_up(stamp: str) -> Entry:
    """The entry for a designation as it is stamped on the ring, such as 6205-2Z/C3."""
    text = re.sub("[\u2010-\u2015]", "-", stamp.strip().upper())
    match = _STAMP.fullmatch(_RUN_ON_SEALS.sub("-", text))
    if not match or match["number"] not in CATALOGUE:
        raise InputError(
            f"bearing {stamp!r} is not in the catalogue ({', '.join(CATALOGUE)}); "
            "give its geometry (N,d,D) or its orders (BPFO,BPFI,BSF,FTF) from the maker's table, "
            "or in place of the number its bore and outside diameter, as 25x52"
        )
    return CATALOGUE[match["number"]]
