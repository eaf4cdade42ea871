"""Healthy sound on its way into a baseline, and the conditions that it makes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from listenstick import messages
from listenstick.diagnosis.baseline.file import FEWEST_BANDS, Condition
from listenstick.diagnosis.baseline.fitting import steady_condition
from listenstick.diagnosis.baseline.lines import lines_hz
from listenstick.diagnosis.baseline.regimes import at_work
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.signature import Signature, bands_at
from listenstick.errors import InputError
from listenstick.machine.bearing import Bearing
from listenstick.machine.speeds import speed_of
from listenstick.results import Verdict

LEAST_S = 2.0
FEWEST_SNAPSHOTS = 6
MINOR_SHARE = 0.25  # of the longest condition; a sound heard for less is a stray

_TOO_SHORT = "It is too short to measure."
_MOST_PIECES = 128  # windows kept of one take or condition; their spectra take 0.2 MB each
_UNSTEADY_DB = 5.0  # with this spread in most bands, no fault would stand out


class HealthyTake:
    """One recording, or one live stretch or window, in bounded memory."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.remarks: dict[str, None] = {}  # on the signal, in order and once each
        self.pieces: list[Signature] = []
        self.seconds = 0.0  # of usable sound
        self.verdicts: list[tuple[Bearing, Verdict]] = []  # on the whole take, without a baseline
        self.defects: Counter[str] = Counter()
        self._count, self._every = 0, 1

    def add(self, heard: Measurement) -> None:
        screened, rate_hz = heard.screened, heard.rate_hz
        if bands_at(rate_hz) < FEWEST_BANDS:
            raise InputError(f"{self.name}: {rate_hz:g} Hz is too slow; record at 1 kHz or more")
        if heard.signature is None:
            fault = screened.fault
            self.defects[" ".join(messages.doubt_text(fault)) if fault else _TOO_SHORT] += 1
            return
        self.remarks |= dict.fromkeys(
            messages.signal_remarks(screened.doubts, screened.bad_channels)
        )
        self.seconds += heard.seconds
        if self._count % self._every == 0:
            self.pieces.append(heard.signature)
        self._count += 1
        if len(self.pieces) > _MOST_PIECES:
            self.thin()

    def thin(self) -> None:
        """Keep every other piece, of those so far and those to come."""
        self.pieces, self._every = self.pieces[::2], 2 * self._every

    @property
    def rpm(self) -> float | None:
        """As measured at the first bearing."""
        return self.verdicts[0][1].rpm if self.verdicts else None


@dataclass(frozen=True)
class Fitted:
    condition: Condition
    stray_share: float  # of the sound, which was left out
    steady: bool  # enough for a fault to stand out


def is_enough(takes: Sequence[HealthyTake]) -> bool:
    return seconds_of(takes) >= LEAST_S or len(takes) >= FEWEST_SNAPSHOTS


def fitted(takes: Sequence[HealthyTake]) -> list[Fitted]:
    """One for takes that sound alike. A machine that rattles may have two: empty, and at work."""
    found = []
    for pieces, share, fed in _regimes(takes):
        condition, stray_share = steady_condition(
            pieces, share * seconds_of(takes), _speeds(takes), _found_hz(takes), fed=fed
        )
        steady = fed or bool(np.median(condition.levels_spread_db) <= _UNSTEADY_DB)
        found.append(Fitted(condition, stray_share, steady))
    return found


def _regimes(takes: Sequence[HealthyTake]) -> list[tuple[list[Signature], float, bool]]:
    """The pieces of each, their share of the sound, and whether it is of a machine that is fed."""
    pieces, types = pieces_of(takes), [bearing.machine_type for bearing, _ in takes[0].verdicts]
    if not any(each.rattles for each in types):
        return [(pieces, 1.0, False)]
    parts = {busy: [each for each in pieces if at_work(each) == busy] for busy in (False, True)}
    return [
        (part, len(part) / len(pieces), busy and any(each.fed for each in types))
        for busy, part in parts.items()
        if len(part) >= MINOR_SHARE * max(map(len, parts.values()))
    ]


def _speeds(takes: Sequence[HealthyTake]) -> list[float]:
    """Of each bearing whose speed was known."""
    speeds = [[speed_of(b, v.rpm) or np.nan for b, v in take.verdicts] for take in takes]
    return [rpm for rpm in np.median(speeds, axis=0) if rpm > 0]


def _found_hz(takes: Sequence[HealthyTake]) -> list[float]:
    """The lines that the diagnosis found, unless it did so in only a few of the takes."""
    each = [
        [hz for _, v in take.verdicts for f in v.findings for hz in lines_hz(f)] for take in takes
    ]
    return max(each, key=len) if 2 * sum(map(bool, each)) >= len(each) else []


def seconds_of(takes: Sequence[HealthyTake]) -> float:
    return sum(take.seconds for take in takes)


def pieces_of(takes: Sequence[HealthyTake]) -> list[Signature]:
    pieces = [piece for take in takes for piece in take.pieces]
    return pieces[:: len(pieces) // _MOST_PIECES + 1]
