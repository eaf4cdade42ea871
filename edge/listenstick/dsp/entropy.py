"""Entropies of a signal and of its modes, in nats."""

import math
from collections.abc import Iterator

import numpy as np

from listenstick.arrays import Floats
from listenstick.dsp import fourier
from listenstick.dsp.envelope import envelope

_TOLERANCE = 0.2  # in standard deviations, for sample and fuzzy entropy
_TEMPLATES_AT_ONCE = 32  # keeps the table of pairs in the cache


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
    power = np.square(np.abs(fourier.rfft(x)), dtype=np.float64)
    power[1 : (x.size + 1) // 2] *= 2  # these bins have a twin at the negative frequency
    return entropy(power)


def permutation_entropy(x: Floats) -> float:
    """Of the orders in which three neighbours stand, from 0 to 1. Of equals, the first is less."""
    a, b, c = x[:-2], x[1:-1], x[2:]
    counts = np.bincount(4 * (a <= b) + 2 * (a <= c) + (b <= c))
    return entropy(counts.astype(np.float64)) / math.log(6)


def sample_entropy(x: Floats) -> float:
    """-ln of the chance that two stretches alike for two samples are alike for a third.

    Where none are, ln of the number of pairs. Time grows as the square of the length.
    """
    pairs = twos = threes = 0
    for a, b, c in _template_differences(x):
        alike = np.maximum(np.abs(a), np.abs(b)) < _TOLERANCE
        pairs += a.size
        twos += int(np.count_nonzero(alike))
        threes += int(np.count_nonzero(np.abs(c[alike]) < _TOLERANCE))
    return math.log(twos / threes if threes else pairs)


def fuzzy_entropy(x: Floats) -> float:
    """As `sample_entropy`, with likeness a Gaussian of the distance, and local means removed."""
    twos = threes = float(np.finfo(float).tiny)
    for a, b, c in _template_differences(x):
        mean = (a + b + c) / 3
        farthest = np.maximum(np.maximum(np.abs(a - mean), np.abs(b - mean)), np.abs(c - mean))
        twos += np.exp(-(((a - b) / 2) ** 2) / _TOLERANCE).sum()
        threes += np.exp(-(farthest**2) / _TOLERANCE).sum()
    return math.log(twos) - math.log(threes)


def _template_differences(x: Floats) -> Iterator[list[Floats]]:
    """For batches of pairs of three-sample stretches, how each sample differs, in deviations."""
    x = x.astype(np.float64)
    x /= x.std() or 1
    count = x.size - 2
    for start in range(0, count, _TEMPLATES_AT_ONCE):
        stop = min(start + _TEMPLATES_AT_ONCE, count)
        later = np.arange(start, stop)[:, None] < np.arange(start, count)
        table = x[start : stop + 2, None] - x[start:]
        yield [table[n : n + stop - start, n : n + count - start][later] for n in range(3)]
