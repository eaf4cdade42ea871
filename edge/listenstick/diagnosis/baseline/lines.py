"""The envelope lines that were always there, and those that are new or have grown.

A line's power grows with the window's length, and the floor's does not. So a line is known by its
strength: its power above the floor, over the floor's, for each second of the window.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.baseline.file import Envelope
from listenstick.diagnosis.measure.averaging import LARGEST_SHIFT, averaged_spectra
from listenstick.diagnosis.measure.peaks import ENVELOPE, PADDING, Peaks, speed_ratio
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.machine.bearing import SAME_RATE
from listenstick.machine.rows import on_mains
from listenstick.results import Finding

GROWN_DB = 5.0  # a sound bearing's lines vary by less, from one minute to the next
POOLED = 4  # windows in which a faint line is sought; more would delay it, and let it linger

_LOWEST_HZ = 3.0  # under it are gusts and syllables
_SLIP = 0.01  # the share by which the same line may move, once the speed is allowed for
_SURE = 4.0  # deviations; noise passes it a few times in a whole spectrum
# Deviations: the median that makes a line in many spectra, and what one alone must add to that.
# A peak of noise that is learned hides little, and a sound bearing's family that is not can alarm.
_RECURRENT, _CHANCE = 3.3, 0.5
# Of the faintest strength that the baseline would have found: a peak under it may always have been
# there. At one, a baseline of a few seconds would hide most of the faults that it can show.
_MISSED = 0.5
_CROWD = 50  # peaks; a spectrum lists few more, so a line under so many may be left out
_SEEDS = 8  # spectra whose peaks are tried; they miss one in 250 of the lines that half have
_MOST_LINES = 200  # of one condition; the strongest are kept


@dataclass(frozen=True)
class LineChanges:
    """One window's peaks against the known lines."""

    known_hz: Floats  # at the present speed
    learned_hz: Floats  # where the mains' and a neighbour's stay
    grown_hz: Floats
    resolution_hz: float
    risen: tuple[tuple[float, float], ...]  # Hz and dB of each line that stands out, tallest first
    still_there: bool | None  # the known lines can be heard; None if they are too faint to tell
    tallest_db: float  # the change in the strength of the tallest lines together

    @property
    def rise_db(self) -> float:
        """That of the second line, since impacts make several and chance makes one."""
        return self.risen[1][1] if len(self.risen) > 1 else 0.0

    def was_there(self, finding: Finding) -> bool:
        """Whether it was heard while learning, and is no taller now."""
        hz = np.array(lines_hz(finding))
        known_hz = self.known_hz if finding.fault else np.append(self.known_hz, self.learned_hz)
        there, grown = (
            np.asarray(_near(hz, others_hz, _SLIP, self.resolution_hz).any(axis=1))
            for others_hz in (known_hz, self.grown_hz)
        )
        # Which line of a family that nothing owns passes for its first is partly chance.
        enough = there[0] and there.mean() >= 0.5 if finding.fault and hz.size else there[:2].any()
        return bool(enough and not grown.any())


def lines_hz(finding: Finding) -> list[float]:
    """The lines on which a finding rests, the weightiest first."""
    if finding.rate_hz and not finding.fault:
        return [harmonic * finding.rate_hz for harmonic in (1, 2, 3)]
    return [line.found_hz for line in sorted(finding.lines, key=lambda line: -line.db)]


def lasting_lines(windows: Sequence[Spectra], found_hz: Iterable[float]) -> Envelope:
    """Those that recur in these windows, and those that the diagnosis found.

    They are sought as they will be heard: in single windows, and in pools of a few. One average of
    all the windows would smear a bearing's lines away, since its slip changes over the minutes.
    """
    axes = [(window.bin_hz, window.roots.shape) for window in windows]
    ((usual, _),) = Counter(axes).most_common(1)
    windows = [window for window, axis in zip(windows, axes, strict=True) if axis == usual]
    size = min(POOLED, len(windows))
    starts = np.linspace(0, len(windows) - size, round(len(windows) / size)).astype(np.intp)
    pools = [averaged_spectra(windows[at : at + size]).peaks for at in starts]
    resolution_hz = PADDING * pools[0].bin_hz
    faintest = float(np.median([_faintest(each, len(pools)) for each in pools]))

    found = _recurring(pools) + _recurring([window.peaks for window in windows])
    lines: dict[float, float] = {}
    for hz, strength in sorted(found, key=lambda line: -line[1]):
        if not _near(np.array([hz]), np.array([*lines]), _SLIP / 2, resolution_hz).any():
            lines[hz] = strength
    lines = dict.fromkeys(found_hz, faintest) | dict([*lines.items()][:_MOST_LINES])
    return _envelope(lines, faintest, pools[0])


def averaged_lines(average: Spectra) -> Envelope:
    """Those of a long average. Slip smears them over the hours, so each counts by its area."""
    peaks, lines = average.peaks, {}
    roots = average.roots[:-1] / peaks.noise.median[:-1, None]
    # Less a deviation, or the noise all round would add to it.
    excess = np.maximum(roots - peaks.noise.spread[:-1, None], 1) ** 3 - 1
    sums = excess.cumsum(axis=1) * peaks.bin_hz / 1.5  # under a Hann taper
    for at, strength in np.c_[peaks.at, _strengths(peaks)][peaks.view == ENVELOPE].tolist():
        reach = max(_SLIP / 2 * at, PADDING)
        low, high = sums.take([round(at - reach), round(at + reach)], axis=1, mode="clip").T
        lines[at * peaks.bin_hz] = max(strength, float((high - low).max()))
    return _envelope(lines, _faintest(peaks, 1), peaks)


def _envelope(lines: dict[float, float], faintest: float, peaks: Peaks) -> Envelope:
    return Envelope(
        lines=tuple((round(hz, 2), float(f"{lines[hz]:.3g}")) for hz in sorted(lines)),
        faintest=float(f"{faintest:.3g}"),
        resolution_hz=float(f"{PADDING * peaks.bin_hz:.3g}"),
        top_hz=round(peaks.bins * peaks.bin_hz, 1),
    )


def _recurring(spectra: Sequence[Peaks]) -> list[tuple[float, float]]:
    """The Hz and strength of each line that most of them have, at the speed of the middle one."""
    middle, resolution_hz = spectra[len(spectra) // 2], PADDING * spectra[0].bin_hz
    each = [_lines_at_speed(peaks, middle) for peaks in spectra]
    tried_hz = np.concatenate([lines[0] for lines in each[:: math.ceil(len(each) / _SEEDS)]])
    met = np.zeros((3, len(each), tried_hz.size))
    for n, lines in enumerate(each):
        lines = np.c_[np.zeros(3), lines]
        near = _near(tried_hz, lines[0], _SLIP, resolution_hz)
        met[:, n] = lines[:, (near * lines[2]).argmax(axis=1)]
    met = met[..., np.median(met[2], axis=0) > _recurrent(len(each))]
    hz = np.nanmedian(np.where(met[0] > 0, met[0], np.nan), axis=0)
    return list(zip(hz.tolist(), np.median(met[1], axis=0).tolist(), strict=True))


def _lines_at_speed(peaks: Peaks, other: Peaks) -> Floats:
    """The rows of Hz, strengths and significances, at another spectrum's speed."""
    ratio = speed_ratio(_landmarks(other), _landmarks(peaks), LARGEST_SHIFT)
    hz = peaks.at * peaks.bin_hz
    hz = np.where(on_mains(hz, multiple=2, error_hz=peaks.bin_hz), hz, ratio * hz)
    return np.array([hz, _strengths(peaks), peaks.significance])[:, peaks.view == ENVELOPE]


def _recurrent(spectra: int) -> float:
    """The median significance that makes a line. The more spectra, the less noise agrees."""
    return _RECURRENT + _CHANCE / math.sqrt(spectra)


def _faintest(peaks: Peaks, spectra: int) -> float:
    """The least strength of a recurring line, in so many spectra like this."""
    crowding = np.sort(peaks.significance[peaks.view == ENVELOPE])[:-_CROWD]
    least = float(crowding.max(initial=_recurrent(spectra)))
    return _strength_at(least, peaks)


def line_changes(usual: Envelope, peaks: Peaks) -> LineChanges:
    known_hz, known, beside = _known(usual, peaks)
    hz, sure = peaks.at * peaks.bin_hz, _strength_at(_SURE, peaks)
    strengths = _strengths(peaks)
    rises_db = 10 * np.log10(strengths / np.maximum(beside + sure / 4, sure))
    heard = (peaks.view == ENVELOPE) & (hz < usual.top_hz)
    # A voice's pitch does not hold, and makes a hump. Any motor or lamp may start to buzz.
    steady = heard & (hz > _LOWEST_HZ) & (peaks.deviation < PADDING + _SLIP / 7 * peaks.at)
    steady &= ~on_mains(hz, multiple=2, error_hz=PADDING * peaks.bin_hz) & (rises_db > 0)
    risen: list[tuple[float, float]] = []
    for at in sorted(np.flatnonzero(steady).tolist(), key=lambda at: -rises_db[at]):
        if len(risen) < 3 and all(abs(hz[at] / other - 1) > SAME_RATE for other, _ in risen):
            risen.append((round(float(hz[at]), 1), float(rises_db[at])))
    clear_hz = known_hz[(known > 2 * sure) & (known_hz < peaks.bins * peaks.bin_hz)]
    present_hz = hz[heard & (peaks.significance > _SURE)]
    again = _near(clear_hz, present_hz, _SLIP, usual.resolution_hz).any(axis=1)
    return LineChanges(
        known_hz,
        learned_hz=np.array([hz for hz, _ in usual.lines]),
        grown_hz=hz[heard & (rises_db >= GROWN_DB)],
        resolution_hz=usual.resolution_hz,
        risen=tuple(risen),
        still_there=bool(again.mean() > 1 / 3) if again.size > 2 else None,
        tallest_db=_tallest_db(strengths[heard]) - _tallest_db(known),
    )


def _tallest_db(strengths: Floats) -> float:
    return float(10 * np.log10(np.sort(strengths)[-_CROWD // 2 :].sum() + 1e-9))


def known_peaks(
    usual: Envelope,
    peaks: Peaks,
    *,
    quieter_db: float,
    missed: float = _MISSED,
    faster: float = 0,
    slip: float = 0,
) -> Flags:
    """Those that the baseline holds, or that it was learned too briefly or in too much noise to.

    A line stands over its floor as the square of its impacts' share of the sound. The shaft
    turns `faster` by this ratio than it did, where that is known. The lines may `slip` by this
    share more than most do.
    """
    assert usual.faintest is not None
    known = 10 ** (GROWN_DB / 10) * _known(usual, peaks, faster, slip)[2]
    limits = np.maximum(known, missed * usual.faintest) * 10 ** (quieter_db / 5)
    compared = (peaks.view == ENVELOPE) & (peaks.at * peaks.bin_hz < usual.top_hz)
    aside: Flags = ~compared | (_strengths(peaks) < limits)
    return aside


def tallest_near(window: Spectra, hz: float) -> float:
    """The cube root of the envelope's power over its floor, in whichever band it is greatest."""
    bins_hz = window.bin_hz * np.arange(window.roots.shape[1])
    (near,) = _near(np.array([hz]), bins_hz, _SLIP, PADDING * window.bin_hz)
    return float((window.roots[:-1, near] / window.peaks.noise.median[:-1, None]).max(initial=1))


def _known(
    usual: Envelope, peaks: Peaks, faster: float = 0, slip: float = 0
) -> tuple[Floats, Floats, Floats]:
    """The known lines' Hz at the speed heard, their strengths, and the strongest beside each peak.

    A line also counts where it was learned, since the mains' do not move with the speed.
    """
    hz, strengths = np.array(usual.lines).reshape(-1, 2).T
    bin_hz = max(usual.resolution_hz / PADDING, peaks.bin_hz)  # of the coarser of the two
    at, worth = _landmarks(peaks)
    then = hz / bin_hz, _worth(strengths, peaks)
    now = at * peaks.bin_hz / bin_hz, worth
    moved_hz = hz * (faster or speed_ratio(now, then, LARGEST_SHIFT))
    near = _near(
        peaks.at * peaks.bin_hz, np.append(hz, moved_hz), SAME_RATE + slip, PADDING * bin_hz
    )
    return moved_hz, strengths, (near * np.tile(strengths, 2)).max(axis=1, initial=0)


def _landmarks(peaks: Peaks) -> tuple[Floats, Floats]:
    """The places of the envelope's lines, and what it is worth to find each again."""
    worth = _worth(_strengths(peaks), peaks) * (peaks.view == ENVELOPE)
    return peaks.at[worth > 0], worth[worth > 0]


def _worth(strengths: Floats, peaks: Peaks) -> Floats:
    worth: Floats = np.log(np.maximum(strengths / _strength_at(_SURE, peaks), 1))
    return worth


def _near(hz: Floats, others_hz: Floats, share: float, resolution_hz: float) -> Flags:
    near: Flags = np.abs(hz[:, None] - others_hz) < np.maximum(share * hz[:, None], resolution_hz)
    return near


def _strengths(peaks: Peaks) -> Floats:
    return np.maximum(10 ** (peaks.db / 10) - 1, 1e-3) * (peaks.bin_hz * PADDING)


def heights_db(envelope: Envelope, bin_hz: float) -> list[tuple[float, float]]:
    """Each line's Hz, and how far over the floor it would stand in a spectrum with these bins."""
    return [(hz, 10 * math.log10(1 + each / (bin_hz * PADDING))) for hz, each in envelope.lines]


def _strength_at(deviations: float, peaks: Peaks) -> float:
    root = 1 + deviations * float(peaks.noise.spread[:-1].mean())
    return (root**3 - 1) * peaks.bin_hz * PADDING
