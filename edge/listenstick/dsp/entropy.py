"""Shannon entropies of a signal and of its modes, in nats."""

import numpy as np
from scipy import fft

from listenstick.arrays import Floats
from listenstick.dsp.envelope import envelope


def entropy(weights: Floats) -> float:
    """-Σ p·ln(p), where p is each weight's share of their sum. Zero if all are zero."""
    positive = weights[weights > 0].astype(np.float64)
    shares = positive / positive.sum()
    return float(-(shares * np.log(shares)).sum())


def envelope_entropy(x: Floats) -> float:
    """Low where the signal is impulsive. Gaussian noise gives ln(N) - 0.139."""
    return entropy(envelope(x))


def energy_entropy(modes: Floats) -> float:
    """Of the energies of the rows of `modes`."""
    return entropy(np.square(modes, dtype=np.float64).sum(axis=-1))


def singular_value_entropy(modes: Floats) -> float:
    """Of the singular values of the k × N matrix `modes`."""
    rows = modes.astype(np.float64)
    return entropy(np.sqrt(np.maximum(np.linalg.eigvalsh(rows @ rows.T), 0)))


def power_spectrum_entropy(x: Floats) -> float:
    """Of the one-sided periodogram."""
    power = np.square(np.abs(fft.rfft(x)), dtype=np.float64)
    power[1 : (x.size + 1) // 2] *= 2  # these bins have a twin at the negative frequency
    return entropy(power)
