"""The one matcher: it gives each harmonic family to the rows of the machine that could own it.

The machine's normal voice takes its lines first. Then the defect that fits best takes its harmonics
and sidebands, and the next is fitted to what is left, so that one line never names two faults.
But the shaft and the mains only borrow theirs: a defect whose family lies under them is fitted
there too, and that match has both for owners.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.harmonics import ResidualSpectrum
from listenstick.diagnosis.shaft import CONFIRMING
from listenstick.diagnosis.spectra import PADDING, Spectra
from listenstick.diagnosis.voices import Voice, voices_of
from listenstick.examination import Speed
from listenstick.machine.bearing import Bearing
from listenstick.machine.estimate import defect_rows
from listenstick.machine.rows import BELT, HUM, OTHER_SHAFT, SHAFT, FrequencyRow
from listenstick.results import SLOWER, Rival

WORTH_CLAIMING_DB = 2.5  # mean over a family's lines; below it there is nothing to explain
_SIDEBANDS_CLAIMED = {"inner": 5, "outer": 2, "ball": 3, "cage": 0}
_CAGE_DRAG = 0.12  # the share by which a damaged cage or ball may hold the cage back
_AS_GOOD_DB = 0.5  # another bearing's fit that is within this is as good
_BESIDE = 0.03  # a rate within this share of a shaft harmonic
_PLAIN_MARGIN = 4.0  # in the speed search's points; one plain line is worth about seven


@dataclass(frozen=True)
class Match:
    """One defect row's best fit. Positions are in bins."""

    bearing: int  # its place among those given
    row: FrequencyRow
    shaft: float
    residual: ResidualSpectrum  # what was left for it
    theory: float  # its order before any fitting, which alone is shown as the expected one
    under: Voice | None = None  # the row whose lines were opened to it
    fundamental: float = 0.0
    spacing: float = 0.0  # of its sidebands
    mean_db: float = 0.0  # of its lines, with credit for sidebands, less the cost of its slip
    cage_db: float = 0.0  # the same of the cage's family, before any defect took its lines
    rivals: tuple[Rival, ...] = ()  # the other rows that could own the family

    @property
    def expected(self) -> float:
        return self.row.order * self.shaft

    @property
    def under_mains(self) -> bool:
        return self.under is not None and self.under.row.label == HUM

    @property
    def on_mains(self) -> bool:
        """Under its lines, and not to be told from them even by the higher harmonics."""
        return self.under_mains and any(rival.label == HUM for rival in self.rivals)

    @property
    def beside_shaft(self) -> bool:
        order = self.fundamental / self.shaft
        return abs(order - round(order)) < min(_BESIDE * order, 0.15)


@dataclass(frozen=True)
class Matching:
    matches: list[Match]  # strongest first, the cages last
    voices: list[Voice]
    unvoiced: ResidualSpectrum  # less the machine's normal sound
    left: ResidualSpectrum  # less the defects' families too


def match_families(
    spectra: Spectra, bearings: Sequence[Bearing], speeds: Sequence[Speed | None]
) -> Matching:
    voices = voices_of(spectra, bearings, speeds)
    pending = []
    residual = ResidualSpectrum(spectra)
    for number, (bearing, speed) in enumerate(zip(bearings, speeds, strict=True)):
        if speed:
            shaft = speed.shaft_hz / spectra.bin_hz
            if orders := speed.orders:
                theory = (speed.unfitted or orders).strike_order
                pending += [
                    Match(number, row, shaft, residual, theory(row.label))
                    for row in defect_rows(bearing, orders)
                ]
    unvoiced = residual = residual.claimed(
        {voice: voice.lines(residual.bins.size) for voice in voices}
    )
    pending += [
        replace(match, under=voice) for match in pending for voice in voices if _lends(voice, match)
    ]
    cages = {
        m.bearing: _fitted(m, residual) for m in pending if m.row.pattern == "cage" and not m.under
    }
    pending = [_fitted(_with_cage(match, cages[match.bearing]), residual) for match in pending]

    matches = []
    while pending:
        # Every fault modulates at the cage's rate a little, so the cages come last.
        best = max(pending, key=lambda match: (match.row.pattern != "cage", match.mean_db))
        owners = {best.bearing: best}
        for match in sorted(pending, key=lambda match: -match.mean_db):
            if _same_family(match, best) and match.mean_db > best.mean_db - _AS_GOOD_DB:
                owners.setdefault(match.bearing, match)
        for owner in owners.values():
            speed = speeds[owner.bearing]
            assert speed
            rivals = _voice_rivals(owner, voices, _loose(owner, speed))
            if harmonics.slower_knock(
                unvoiced.whitened_db, np.array(owner.fundamental), owner.shaft
            ):
                rivals.append(Rival(SLOWER))
            rivals += [
                Rival(other.row.label, bearing=bearings[other.bearing].name)
                for other in owners.values()
                if other is not owner
            ]
            matches.append(replace(owner, rivals=tuple(rivals)))
            pending = [match for match in pending if not _spent(match, owner)]
        if best.mean_db > WORTH_CLAIMING_DB:
            residual = residual.claimed({len(matches): _lines(best)})
            pending = [_fitted(match, residual) for match in pending]
    return Matching(matches, voices, unvoiced, residual)


def _span(match: Match, under: Voice | None) -> tuple[float, float]:
    """Where its fundamental may lie, given the slip allowed."""
    reach = 3 * match.row.tolerance
    slowest = 1 - (_CAGE_DRAG if match.row.pattern == "cage" else reach)
    low, high = slowest * match.expected, (1 + reach) * match.expected
    if under is None:
        return low, high
    line = under.nearest_line(match.expected)
    width = 1.5 * float(harmonics.line_width(np.array(line)))
    return max(low, line - width), min(high, line + width)


def _lends(voice: Voice, match: Match) -> bool:
    """Whether a row that the user has not declared lies where this defect may."""
    low, high = _span(match, voice)
    if voice.row.label in (BELT, OTHER_SHAFT):
        # Their first lines are theirs, if surely placed. The rest are too dense to settle anything.
        return low < high and not (voice.certain and _among_first(voice, match))
    # Almost any machine swells once or twice a turn, and no race is struck so seldom.
    usual = voice.row is SHAFT and _among_first(voice, match)
    return not (voice.row.declared or usual or match.row.pattern == "cage") and low < high


def _among_first(voice: Voice, match: Match) -> bool:
    return match.expected < 2.5 * voice.fundamental


def _with_cage(match: Match, cage: Match) -> Match:
    """A ball's sidebands follow the cage as it is heard, which may drag."""
    match = replace(match, cage_db=cage.mean_db)
    if match.row.pattern != "ball" or cage.mean_db <= WORTH_CLAIMING_DB:
        return match
    order = cage.fundamental / cage.shaft
    return replace(match, row=replace(match.row, sidebands=(order, 1 - order)))


def _fitted(match: Match, residual: ResidualSpectrum) -> Match:
    """Where this row's lines fit best in what is left."""
    row, pattern = match.row, str(match.row.pattern)
    if voice := match.under:
        # A shaft or a belt keeps as much of each line as it has in its neighbouring harmonics.
        keeps = not (match.under_mains or _among_first(voice, match))
        residual = residual.opened(voice, spacing=voice.fundamental if keeps else None)
    grid = harmonics.search_grid(*_span(match, match.under))
    cost = np.minimum(((grid / match.expected - 1) / row.tolerance) ** 2, 16) / 2
    fits = []
    for order in row.sidebands:
        sums = harmonics.family_sum(residual.db, grid, spacing=order * match.shaft, pattern=pattern)
        scores = residual.best(sums) - cost
        fits.append((float(scores.max()), float(grid[scores.argmax()]), order * match.shaft))
    score, fundamental, spacing = max(fits, key=lambda fit: fit[0])
    mean_db = score / float(harmonics.WEIGHTS.sum())
    return replace(
        match, residual=residual, fundamental=fundamental, spacing=spacing, mean_db=mean_db
    )


def _same_family(one: Match, other: Match) -> bool:
    return abs(one.fundamental - other.fundamental) < PADDING


def _spent(match: Match, taken: Match) -> bool:
    """A row is fitted a second time only to another family that is worth it."""
    same_row = (match.bearing, match.row.label) == (taken.bearing, taken.row.label)
    return same_row and (_same_family(match, taken) or match.mean_db <= WORTH_CLAIMING_DB)


def _lines(match: Match) -> Floats:
    size, fundamental = match.residual.bins.size, match.fundamental
    centres = fundamental * np.arange(1, min(size / fundamental + 1, 12))
    reach = _SIDEBANDS_CLAIMED[str(match.row.pattern)]
    # Sidebands that pass zero fold back.
    return np.ravel(np.abs(np.add.outer(centres, match.spacing * np.arange(-reach, reach + 1))))


def _loose(match: Match, speed: Speed) -> bool:
    """Whether another speed would do as well, at which the family is a harmonic of the shaft."""
    unsure = speed.support < CONFIRMING and speed.margin < _PLAIN_MARGIN
    return unsure and match.row.pattern != "cage"


def _voice_rivals(match: Match, voices: Sequence[Voice], loose: bool) -> list[Rival]:
    """The rows of the normal sound from whose lines the family cannot be told."""
    rivals = []
    for voice in voices:
        line = voice.nearest_line(match.fundamental)
        near = abs(match.fundamental - line) < PADDING / 2 + 0.001 * line
        if near or (loose and voice == Voice(SHAFT, match.shaft)):
            rivals.append(Rival(voice.row.label, harmonic=round(line / voice.fundamental)))
    return rivals
