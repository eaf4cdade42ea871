"""Where each row of the machine's normal sound lies in one set of spectra, in bins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import harmonics
from listenstick.diagnosis.spectra import Spectra
from listenstick.dsp import kernel
from listenstick.examination import Speed
from listenstick.machine.bearing import Bearing, supplies_of
from listenstick.machine.rows import BELT, SHAFT, FrequencyRow, mains

_HEARD_DB = 8.0  # summed over a family's lines; noise has nothing like it in so narrow a span
_LEAST_TOLERANCE = 0.0005  # the error of a measured speed
_RUN = 6  # harmonics in a row that may be lacking before a family is taken to have ended


@dataclass(frozen=True)
class Voice:
    """A row of the machine's normal sound, and its fundamental."""

    row: FrequencyRow
    fundamental: float
    highest: float = math.inf  # of its harmonics
    certain: bool = True  # its rate is known, or borne out by its tones in the sound itself

    def lines(self, size: int) -> Floats:
        return np.arange(0, min(size, (self.highest + 0.5) * self.fundamental), self.fundamental)

    def nearest_line(self, bins: float) -> float:
        return min(max(round(bins / self.fundamental), 1), self.highest) * self.fundamental


def voices_of(
    spectra: Spectra, bearings: Sequence[Bearing], speeds: Sequence[Speed | None]
) -> list[Voice]:
    """A row whose lines are dense, or whose rate is inexact, has a voice only if it is heard."""
    voices = [Voice(mains(hz), 2 * hz / spectra.bin_hz) for hz in supplies_of(bearings)]
    sought = []
    for bearing, speed in zip(bearings, speeds, strict=True):
        for row in (SHAFT, *bearing.components) if speed else ():
            assert speed
            voice = Voice(row, row.order * speed.shaft_hz / spectra.bin_hz)
            if row.apart:
                sought.append(voice)
            elif voice not in voices:
                voices.append(voice)
    # A belt's many lines would take some of a shaft's for their own, so it comes last.
    for voice in sorted(sought, key=lambda each: each.row.label == BELT):
        if heard := _heard(spectra, voice, voices):
            voices.append(heard)
    return voices


def _heard(spectra: Spectra, voice: Voice, others: Sequence[Voice]) -> Voice | None:
    size, row = spectra.tones.size, voice.row
    taken = np.concatenate([other.lines(size) for other in others])
    free = ~kernel.covered(size, taken, harmonics.line_width(taken))
    tones, raw, whitened = (
        harmonics.strength_db(ratio, spectra.windows) * free
        for ratio in (spectra.tones, *spectra.tallest)
    )
    envelope = (raw + whitened) / 2
    reach = 3 * max(row.tolerance, _LEAST_TOLERANCE) * voice.fundamental
    grid = np.linspace(-reach, reach, 2 * math.ceil(20 * reach) + 1) + voice.fundamental
    # A bearing's flaw beside it may stand higher in the envelope, but seldom in the sound itself.
    scores = harmonics.harmonic_sum(tones, grid)
    if not (by_tones := scores.max() >= _HEARD_DB):
        scores = harmonics.harmonic_sum(tones + envelope, grid)
    if scores.max() < _HEARD_DB:
        return None
    # The higher harmonics, of which a knock has many, place it more finely.
    near = grid[np.abs(grid - grid[scores.argmax()]) < 0.6]
    numbers = np.arange(1, min(size / near[-1], 60))
    fine = harmonics.at(tones + envelope, np.outer(near, numbers)).sum(axis=1)
    fundamental = float(near[fine == fine.max()].mean())
    heights = harmonics.at(envelope, fundamental * np.arange(1, size / fundamental + _RUN + 1))
    runs = np.lib.stride_tricks.sliding_window_view(heights, _RUN)
    highest = max(int((np.sort(runs)[:, -2] < 1).argmax()) + 1, _RUN)
    return Voice(row, fundamental, highest, certain=bool(by_tones or not row.tolerance))
