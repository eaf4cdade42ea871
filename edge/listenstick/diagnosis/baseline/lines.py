"""The envelope lines that were always there, and those that are new or have grown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.baseline.file import KnownLine
from listenstick.diagnosis.baseline.signature import (
    LINE_BIN_HZ,
    LINE_BINS,
    Impacts,
    averaged,
)
from listenstick.diagnosis.harmonics import highest_peaks, mains_bins
from listenstick.results import Finding

GROWN_DB = 5.0

_LOWEST_BIN = round(3 / LINE_BIN_HZ)  # under it are gusts and syllables
_MOST_LINES = 200
_FAINTEST_DB = 3.0  # the floor itself ripples by less
_SAME_LINE = 0.01  # of its frequency, once the speed is allowed for: a bearing's slip
_WANDER = 0.025  # a line may stray so far before it counts as a new one
_SPEEDS = np.geomspace(1 / 1.1, 1.1, 201)
_SPEEDS = _SPEEDS[np.argsort(np.abs(_SPEEDS - 1))]  # of equals, the first is the least change


@dataclass(frozen=True)
class LineChanges:
    """One envelope spectrum against the known lines."""

    known: Flags  # by bin
    grown: Flags
    fresh: Flags  # over the noise, however little, and not known
    risen: tuple[tuple[float, float], ...]  # Hz and dB of each line that stands out, tallest first
    still_there: bool | None  # the known lines can be heard; None if they are too faint to tell

    @property
    def rise_db(self) -> float:
        """That of the second line, since impacts make several and chance makes one."""
        return self.risen[1][1] if len(self.risen) > 1 else 0.0


def noise_db(segments: float) -> float:
    """The height over the floor that noise reaches about once in a whole envelope spectrum."""
    return float(30 * np.log10(1 + 1.35 / np.sqrt(segments)))


def lines_hz(finding: Finding) -> list[float]:
    """The lines on which a finding rests."""
    if finding.rate_hz and not finding.fault:
        return [harmonic * finding.rate_hz for harmonic in (1, 2, 3)]
    return [line.found_hz for line in finding.lines]


def was_there(finding: Finding, *, known: Flags, grown: Flags, fresh: Flags) -> bool:
    """Whether it was heard while learning, and is no taller now."""
    if grown[_bins(lines_hz(finding))].any():
        return False
    if finding.rate_hz and not finding.fault:
        # Which line of a family passes for its first is partly chance.
        there = known[_bins(finding.rate_hz * np.array([1, 2, 3, 0.5]))]
        octave = there[1] and not fresh[_bins(lines_hz(finding))].any()
        return bool(there[0] or there.sum() >= 2 or octave)
    there = known[_bins(line.found_hz for line in sorted(finding.lines, key=lambda x: -x.db))]
    return bool(there.size and there[0] and there.mean() >= 0.5)


def lasting_lines(
    envelopes: Floats, *, segments: float, found_hz: Iterable[float]
) -> tuple[KnownLine, ...]:
    """The lines in most of windows × bands × bins, and those that the diagnosis found there."""
    nearby_db = np.stack([_db(_widened(envelope, _SAME_LINE)) for envelope in envelopes])
    # A faint line shows when the windows are averaged; one that moves with the speed, in each.
    means, faintest_db = averaged(envelopes), max(noise_db(segments * len(envelopes)), _FAINTEST_DB)
    in_average = (_db(means) > faintest_db) & (_db(np.median(envelopes, axis=0)) > faintest_db - 1)
    in_each = np.median(nearby_db, axis=0) > noise_db(segments)
    mean = means.max(axis=0)
    lasting = (in_average | in_each).any(axis=0) & (mean >= _widened(mean, _SAME_LINE))
    lasting[:_LOWEST_BIN] = False
    bins = {*highest_peaks(mean * lasting, _MOST_LINES), *_bins(found_hz).tolist()} - {
        0,
        LINE_BINS - 1,
    }
    return tuple(
        KnownLine(
            hz=at * LINE_BIN_HZ,
            db=tuple(round(float(db), 1) for db in np.quantile(nearby_db[..., at], 0.75, axis=0)),
        )
        for at in sorted(bins)
    )


def line_changes(lines: Sequence[KnownLine], heard: Impacts) -> LineChanges:
    bands = min([len(heard.envelope), *(len(line.db) for line in lines[:1])])
    heard_db, gate_db = _db(heard.envelope[:bands]), noise_db(heard.segments)
    hz = np.array([line.hz for line in lines])
    # Sound leaks between bands as the microphone moves, so a line's height counts for all.
    heights_db = np.array([max(line.db[:bands]) for line in lines])
    tallest_db = heard_db.max(axis=0)

    # What each speed would find again of the lines that stood clear of the noise.
    again_db = np.minimum(tallest_db[_bins(np.outer(_SPEEDS, hz))], heights_db)
    matches = np.maximum(again_db - gate_db / 2, 0).sum(axis=1)
    clear = np.maximum(heights_db - gate_db / 2, 0).sum()
    best = int(matches.argmax()) if matches.max() > 1.2 * matches[0] + gate_db / 2 else 0
    usual_db = np.zeros(LINE_BINS)
    np.maximum.at(usual_db, _bins(hz * _SPEEDS[best]), np.maximum(heights_db, gate_db))

    rise_db = tallest_db - np.maximum(_widened(usual_db, _WANDER), gate_db)
    grown = _widened(rise_db, _SAME_LINE) >= GROWN_DB
    rise_db[:_LOWEST_BIN] = 0
    rise_db[_db(heard.lasting) < gate_db + GROWN_DB / 2] = 0  # a voice's pitch does not hold
    rise_db[mains_bins(LINE_BINS, LINE_BIN_HZ, multiple=2)] = 0  # any motor or lamp may start
    rise_db[tallest_db < _widened(tallest_db, _WANDER)] = 0
    known = _widened(usual_db, _SAME_LINE) > 0
    known[-1] = grown[-1] = False  # the last bin stands for all that lies beyond it
    return LineChanges(
        known=known,
        grown=grown,
        fresh=(_widened(tallest_db, _SAME_LINE) > gate_db) & ~known,
        risen=tuple((at * LINE_BIN_HZ, float(rise_db[at])) for at in highest_peaks(rise_db, 3)),
        still_there=bool(matches[best] > clear / 2) if clear > 3 * gate_db else None,
    )


def _db(ratio: Floats) -> Floats:
    db: Floats = 10 * np.log10(np.maximum(ratio, 1e-3))
    return db


def _bins(hz: Iterable[float] | Floats) -> NDArray[np.intp]:
    bins = np.minimum(np.rint(np.array(list(hz)) / LINE_BIN_HZ), LINE_BINS - 1)
    return np.asarray(bins, np.intp)


def _widened(values: Floats, share: float) -> Floats:
    """Each bin's highest neighbour within `share` of its frequency, or within a line's width."""
    out = values.copy()
    for step in range(1, round(share * LINE_BINS) + 2):
        start = max(round((step - 1.5) / share), 0)
        np.maximum(out[..., start:-step], values[..., start + step :], out=out[..., start:-step])
        np.maximum(out[..., start + step :], values[..., start:-step], out=out[..., start + step :])
    return out
