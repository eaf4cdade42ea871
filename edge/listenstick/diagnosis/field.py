"""The lines of the envelope spectra, as one explanation after another claims its own."""

import math

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis import combs
from listenstick.diagnosis.spectra import PADDING, Spectra

_SMEAR = 0.012  # a wandering line spreads by up to this share of its frequency, each way


class Field:
    """The lines that are still unexplained, in every view."""

    def __init__(self, spectra: Spectra, shaft: float) -> None:
        self.spectra = spectra
        self.shaft = shaft
        self.ratio = np.vstack([spectra.natural, spectra.flat])
        self.views = len(spectra.natural)
        self.bins = np.arange(self.ratio.shape[1], dtype=np.float64)
        self.all_db = combs.strength_db(self.ratio, spectra.windows)
        noise = math.gamma(4 / 3) if spectra.windows == 1 else 1.0  # the mean of its cube root
        self._excess = np.cbrt(self.ratio) - np.float32(noise)
        self.free: Flags = ~combs.mains_bins(self.bins.size, spectra.bin_hz, multiple=2)
        self.claim(shaft * np.arange(self.bins.size / shaft) if shaft else np.zeros(1))

    def claim(self, lines: Floats) -> None:
        lines = lines[(lines >= 0) & (lines < self.bins.size)]
        # A tall line has a wide foot.
        widths = combs.line_width(lines) * (1 + combs.at(self.all_db.max(axis=0), lines) / 40)
        edges = np.zeros(self.bins.size + 1)
        for ends, step in ((np.ceil(lines - widths), 1), (np.floor(lines + widths) + 1, -1)):
            np.add.at(edges, np.clip(ends, 0, self.bins.size).astype(np.intp), step)
        self.free &= np.cumsum(edges)[:-1] == 0
        self.sharp_db = self.all_db * self.free
        self.smeared_db = self._smeared() * self.free
        self.db = np.maximum(self.sharp_db, self.smeared_db)

    def _smeared(self) -> Floats:
        """Humps, each as the sharp line that would be as unlikely in noise."""
        sums = np.cumsum(self._excess * self.free, axis=1)
        reach = np.maximum(_SMEAR * self.bins, 3 * PADDING)

        def up_to(offset: Floats | float) -> Floats:
            return sums.take((self.bins + offset).astype(np.intp), axis=1, mode="clip")

        # A hump has two shoulders. A sharp line, however tall, lifts only one.
        shoulder = np.minimum(up_to(-PADDING) - up_to(-reach), up_to(reach) - up_to(PADDING))
        root = 1 + shoulder * np.sqrt(1.6 / (PADDING * (reach - PADDING))).astype(np.float32)
        return combs.strength_db(root * root * root, self.spectra.windows)

    def best(self, by_view: Floats) -> Floats:
        """The mean of the best natural and the best flat view."""
        natural, flat = by_view[: self.views].max(axis=0), by_view[self.views :].max(axis=0)
        # What stands far higher in a natural view than in any flat one is a beat between tones.
        mean: Floats = (np.minimum(natural, 2 * flat + 2) + flat) / 2
        return mean
