"""The kernel's mathematics in plain NumPy, with none of its short cuts."""

import numpy as np


def vmd(x, *, k, alpha, max_iter=500, tol=1e-7):
    """Modes, centres and iterations, from complex spectra of the mirrored signal."""
    n, half = len(x), len(x) // 2
    mirrored = np.concatenate([x[:half][::-1], x, x[half:][::-1]]).astype(float)
    spectrum = np.fft.rfft(mirrored)[:n]
    frequency = np.arange(n) / (2 * n)
    spectra = np.zeros((k, n), complex)
    centres = np.arange(k) / (2 * k)
    iterations, change = 0, np.inf
    while iterations < max_iter and change >= tol:
        iterations, change = iterations + 1, 0
        for i in range(k):
            others = np.delete(spectra, i, axis=0).sum(axis=0)
            new = (spectrum - others) / (1 + alpha * (frequency - centres[i]) ** 2)
            power = np.abs(new) ** 2
            if power.sum() > 0:
                centres[i] = frequency @ power / power.sum()
                change += np.sum(np.abs(new - spectra[i]) ** 2) / power.sum()
            spectra[i] = new
    order = np.argsort(centres)
    modes = np.fft.irfft(spectra[order], 2 * n)[:, half : half + n]
    return modes, centres[order], iterations


def vmd_on_nodes(weights, frequency, gains, centres, *, iterations):
    """Gains and centres after further iterations. Frequencies are multiplied by sqrt(alpha)."""
    gains, centres = gains.copy(), centres.copy()
    for _ in range(iterations):
        for i in range(len(gains)):
            others = np.delete(gains, i, axis=0).sum(axis=0)
            gains[i] = (1 - others) / (1 + (frequency - centres[i]) ** 2)
            centres[i] = np.average(frequency, weights=weights * gains[i] ** 2)
    return gains, centres


def ssvd(x, *, rows, rank):
    """The kept signal and the singular values, from a dense SVD."""
    index = np.add.outer(np.arange(rows), np.arange(len(x) - rows + 1))
    u, values, vt = np.linalg.svd(np.asarray(x, float)[index], full_matrices=False)
    truncated = u[:, :rank] * values[:rank] @ vt[:rank]
    return np.bincount(index.ravel(), truncated.ravel()) / np.bincount(index.ravel()), values


def rank(values, rule):
    """A rank rule on descending singular values, counting from 1 as the formulas do."""
    r = len(values)
    gap = {k: values[k - 1] - values[k] for k in range(1, r)}
    excess = {k: gap[k] - (values[0] - values[-1]) / (r - 1) for k in gap}
    match rule:
        case "literal":
            return max(gap, key=excess.get)
        case "first-rise":
            return max(k for k in gap if excess[k] >= 0)
        case "cumulative":
            return max(gap, key=lambda k: sum(excess[j] for j in range(1, k + 1)))
        case "record":
            upper = range(1, r // 2 + 1)
            return max(upper, key=lambda k: gap[k] / max(gap[j] for j in range(k + 1, r)))
        case "median":
            return max(1, sum(values > 2.858 * np.median(values)))
    raise ValueError(rule)
