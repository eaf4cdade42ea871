"""Spectra whose answers are known, because each line was put there by hand."""

import numpy as np

from listenstick.diagnosis.measure.peaks import PADDING
from listenstick.diagnosis.measure.spectra import Spectra

BIN_HZ = 0.15
BINS = 5600


def family(rate_hz, db, harmonics=5, sidebands_hz=None):
    """Lines as {Hz: dB over the floor}, with two pairs of sidebands 5 dB lower if asked."""
    lines = {}
    for n in range(1, harmonics + 1):
        lines[n * rate_hz] = db
        for side in (-2, -1, 1, 2) if sidebands_hz else ():
            lines[n * rate_hz + side * sidebands_hz] = db - 5
    return lines


def with_lines(envelope=None, tones=None, *, seed=0, **fields):
    """Each line has the lobe of a Hann taper, and stands in the noise of one periodogram."""
    rng = np.random.default_rng(seed)

    def rows(count, lines):
        noise = rng.standard_normal((count, BINS)) * np.hanning(BINS) * (3 * BINS / 8) ** -0.5
        ratio = np.abs(np.fft.rfft(noise, PADDING * BINS)[:, :BINS]) ** 2
        for hz, db in (lines or {}).items():
            cells = (np.arange(BINS) - hz / BIN_HZ) / PADDING
            lobe = np.sinc(cells) + (np.sinc(cells - 1) + np.sinc(cells + 1)) / 2
            ratio += 10 ** (db / 10) * lobe**2
        return ratio.astype(np.float32)

    roots = np.cbrt(np.vstack([rows(5, envelope), rows(1, tones)]))
    return Spectra(roots, BIN_HZ, np.array([0.9, 0.95, 0.9]), **fields)
