"""What is drawn on an envelope spectrum: each part's rate in theory, and the lines that were heard.

A mark is only a bin. Its height is read from the curve, so it cannot lie anywhere else.
"""

import msgspec
import numpy as np

from listenstick.diagnosis.score.features import HARMONICS, gate_db
from listenstick.machine.bearing import Bearing
from listenstick.machine.speeds import speed_of
from listenstick.messages import PARTS
from listenstick.results import Spectrum, Verdict

_SYMBOLS = {"outer": "BPFO", "inner": "BPFI", "ball": "2 BSF", "cage": "FTF"}
_CLEAR_DB = 3.0  # over what noise reaches: a lower peak is not marked
_REACH_BINS = 2
_UNEXPLAINED = "unexplained impacts"


class Rate(msgspec.Struct):
    part: str
    short: str  # for the margin of a chart
    text: str
    hz: float


class Mark(msgspec.Struct):
    bin: int
    harmonic: int | None = None  # None for a sideband


class Family(msgspec.Struct):
    part: str
    text: str
    hz: float
    marks: list[Mark]


def rates_of(bearing: Bearing, shaft_hz: float) -> list[Rate]:
    """From the geometry and the speed alone, whatever was heard."""
    rates = [Rate("shaft", "shaft", "Shaft", shaft_hz)]
    if orders := bearing.orders:
        for part, symbol in _SYMBOLS.items():
            text = f"{PARTS[part].capitalize()} ({symbol})"
            rates.append(Rate(part, symbol, text, orders.strike_order(part) * shaft_hz))
    for label, order in dict.fromkeys((row.label, row.order) for row in bearing.components):
        rates.append(Rate(label, label.split()[0], label.capitalize(), order * shaft_hz))
    return [rate for rate in rates if rate.hz > 0]


def families_of(verdict: Verdict, spectrum: Spectrum, bearing: Bearing) -> list[Family]:
    """What was heard, likeliest first."""
    shaft_hz = (speed_of(bearing, verdict.rpm) or 0) / 60
    families = []
    for fault in dict.fromkeys(line.fault for line in verdict.lines):
        lines = [line for line in verdict.lines if line.fault == fault]
        hz = sum(line.found_hz for line in lines) / sum(line.harmonic for line in lines)
        marks = [Mark(round(n.found_hz / spectrum.bin_hz), int(n.harmonic)) for n in lines]
        marks = [mark for mark in marks if mark.bin < spectrum.db.size]
        text = f"{PARTS.get(fault, fault)}, found at {hz:.1f} Hz"
        # A rough element is heard at the rate of the cage, which is slower than the shaft.
        if fault == "ball" and hz < (shaft_hz or (bearing.rpm or 0) / 60):
            text += ", the rate of the cage that carries it"
        elif bearing.orders and shaft_hz and fault in ("inner", "outer", "ball"):
            spacings_hz = [order * shaft_hz for order in bearing.orders.row(fault).sidebands]
            marks += _sidebands(spectrum, marks, spacings_hz)
        families.append(Family(fault, text, float(hz), marks))
    if hz := float(verdict.impacts_hz or 0):
        marks = [Mark(at, int(n)) for n in HARMONICS if (at := _peak(spectrum, n * hz))]
        families.append(Family(_UNEXPLAINED, f"{_UNEXPLAINED} at {hz:.1f} Hz", hz, marks))
    return families


def telling_hz(rates: list[Rate], families: list[Family]) -> float | None:
    """How much of the spectrum to show at first: what was heard, or three lines of every part."""
    fastest_hz = max((rate.hz for rate in rates if rate.part in _SYMBOLS), default=0.0)
    reaches_hz = [
        (max([3, *(mark.harmonic or 0 for mark in family.marks)]) + 0.6) * family.hz
        for family in families
    ]
    return max([*reaches_hz, (1.2 if families else 3.3) * fastest_hz]) or None


def _sidebands(spectrum: Spectrum, harmonics: list[Mark], spacings_hz: list[float]) -> list[Mark]:
    """The peaks that stand beside the harmonics, at whichever spacing finds most."""
    centres = np.array([mark.bin for mark in harmonics])
    tries = [
        [
            at
            for centre in centres
            for side in (-2, -1, 1, 2)
            if (at := _peak(spectrum, centre * spectrum.bin_hz + side * spacing_hz))
            and np.abs(centres - at).min() > 2 * _REACH_BINS
        ]
        for spacing_hz in spacings_hz
    ]
    return [*map(Mark, max(tries, key=lambda bins: float(spectrum.db[bins].sum()), default=[]))]


def _peak(spectrum: Spectrum, hz: float) -> int | None:
    low = round(hz / spectrum.bin_hz) - _REACH_BINS
    near = spectrum.db[low : low + 2 * _REACH_BINS + 1]
    if low < 1 or not near.size or near.max() < gate_db(spectrum.windows**-0.5) + _CLEAR_DB:
        return None
    return low + int(near.argmax())
