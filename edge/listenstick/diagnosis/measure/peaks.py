"""The peaks of the envelope spectrum and of the sound's own. Positions are in bins."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from listenstick.arrays import Flags, Floats, Ints

PADDING = 2  # bins in each cell of resolution, 1 / (the window's length)
ENVELOPE, SOUND = 0, 1  # the two spectra in which a peak may stand
PERIODOGRAM_SPREAD = 0.363  # the deviation of the cube root of an exponential, over its mean
CLEAR = 5.0  # deviations; noise makes no such line
FAINTEST = 2.8  # deviations of the noise; it passes this in one bin of 400

_MOST = (60, 25)  # peaks of each spectrum; further ones say what these have said
_WANDER = 3e-4  # the share by which a steady shaft's speed varies within a window
_SMEAR = 0.012  # the share of its frequency, each way, over which a poorly timed line spreads
_HUMP = 4.0  # deviations; no bin counts for more in a hump, and a hump must reach as many


@dataclass(frozen=True)
class Noise:
    """Of each row of a window's cube roots: how its noise lies, and the humps that stand in it."""

    median: Floats
    spread: Floats  # the standard deviation, as a share of the median
    hump_bins: Floats
    humps: Floats  # the envelopes' rows × hump_bins, each in deviations


@dataclass(frozen=True)
class Peaks:
    at: Floats
    db: Floats  # over the floor
    significance: Floats  # in deviations of the noise
    deviation: Floats  # of the position
    view: Ints  # ENVELOPE or SOUND
    envelope_db: Floats  # in every bin: the tallest of it and its neighbours, in any band
    noise: Noise
    bin_hz: float

    @property
    def bins(self) -> int:
        return self.envelope_db.size

    @cached_property
    def boldness(self) -> Floats:
        """From one for a peak that noise could make, to ten for the tallest."""
        boldness: Floats = np.clip(self.significance / _HUMP, 1, 10)
        return boldness

    @cached_property
    def clutter(self) -> Floats:
        """How many peaks as tall chance would put in one bin: other sounds' lines, and noise.

        The first are judged by the peaks that are taller, so a crowded spectrum proves less.
        """
        z = self.significance
        taller = ((z > z[:, None]) & (self.view == self.view[:, None])).sum(axis=1)
        lines = 1.5 * (taller + 3) / self.bins * self.boldness**-0.75
        rows = np.where(self.view == ENVELOPE, len(self.noise.humps), 1)
        clutter: Floats = (lines + rows / 2 * np.exp(-0.38 * z * z)).astype(np.float32)
        return clutter

    def only(self, kept: Flags) -> "Peaks":
        names = ("at", "db", "significance", "deviation", "view")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})


def find_peaks(roots: Floats, bin_hz: float, windows: int = 1) -> Peaks:
    """In the rows of `Spectra.roots`. The noise is measured, however many windows were averaged."""
    ordered = np.sort(roots[:, 2 * PADDING :: max(roots.shape[1] // 1000, 1)]) + 1e-20
    # Lines raise only the upper half. A sixth of a normal variable lies a deviation under its mean.
    low, median = ordered[:, [ordered.shape[1] // 6, ordered.shape[1] // 2]].T
    least = PERIODOGRAM_SPREAD / max(6, 1.5 * windows**0.5)
    spread = np.maximum((1 - low / median) / 0.967, least)
    roots = roots * (1 / median[:, None])
    z = (roots - 1) * (1 / spread[:, None])
    noise = Noise(median, spread, *_humps(z[:-1]))

    tallest, envelope_spread = roots[:-1].max(axis=0), float(spread[:-1].mean())
    lines = _sharp(z[:-1].max(axis=0), tallest, _MOST[ENVELOPE])
    lines = _with_humps(lines, noise.hump_bins, noise.humps.max(axis=0), envelope_spread)
    tones = _sharp(z[-1], roots[-1], _MOST[SOUND])
    at, root, significance, deviation = np.hstack([lines, tones], dtype=np.float32)
    view = np.repeat([ENVELOPE, SOUND], [lines.shape[1], tones.shape[1]])
    db = 30 * np.log10(np.maximum(tallest, 1 + FAINTEST * envelope_spread))
    db[1:-1] = np.maximum(np.maximum(db[:-2], db[2:]), db[1:-1])
    return Peaks(at, 30 * np.log10(root), significance, deviation, view, db, noise, bin_hz)


def _maxima(values: Floats, least: float) -> Ints:
    at = 1 + np.flatnonzero(values[1:-1] > least)
    maxima: Ints = at[(values[at] > values[at - 1]) & (values[at] >= values[at + 1])]
    return maxima


def _sharp(z: Floats, roots: Floats, most: int) -> Floats:
    """The rows of positions, cube roots, significances and deviations, tallest first."""
    at = _maxima(z, FAINTEST)
    at = at[at > 2 * PADDING]
    at = at[np.argsort(-z[at])[: 3 * most // 2]]
    apart, over = np.abs(at - at[:, None]).astype(np.float32), roots[at] / roots[at, None]
    # A tall line has the taper's side lobes beside it, and one that wanders is split in several.
    lobe = over**3 > 15 * np.square(np.square(np.maximum(apart / (3 * PADDING), 1)))
    at = at[~(lobe | ((over > 1) & (apart < _SMEAR / 6 * at))).any(axis=1)][:most]
    before, top, after = np.log(np.maximum(z[np.add.outer([-1, 0, 1], at)] + 3, 0.1))
    exact = at + (before - after) / (2 * (before - 2 * top + after) - 1e-9)
    return np.array([exact, roots[at], z[at], np.hypot(0.12 + 1.65 / z[at], _WANDER * at)])


def _humps(z: Floats) -> tuple[Floats, Floats]:
    """A hump has two shoulders. A sharp line, however tall, lifts only one."""
    middles, edges, scale = _shoulders(z.shape[1])
    sums = np.minimum(z, _HUMP).cumsum(axis=1).take(edges, axis=1)
    lower = np.minimum(sums[:, 1] - sums[:, 0], sums[:, 3] - sums[:, 2])
    return middles, np.maximum(lower, 0) * scale


def _reach(at: Floats) -> Floats:
    reach: Floats = np.maximum(_SMEAR * at, 3 * PADDING)
    return reach


@lru_cache(maxsize=8)
def _shoulders(bins: int) -> tuple[Floats, Ints, Floats]:
    """Where humps are sought, their shoulders' edges, and what turns a sum into deviations."""
    sought = [6.0 * PADDING]
    while sought[-1] < bins:
        sought.append(sought[-1] + max(_SMEAR * sought[-1] / 3, PADDING))
    middles = np.array(sought)
    reach, gap = _reach(middles), np.full(middles.size, PADDING)
    edges = np.rint(middles + np.array([-reach, -gap, gap, reach])).astype(np.intp)
    return middles, edges.clip(0, bins - 1), ((PADDING * (reach - gap)) ** -0.5).astype(np.float32)


def _with_humps(lines: Floats, middles: Floats, z: Floats, spread: float) -> Floats:
    """A hump that is more significant than any sharp line within it takes their place."""
    found = _maxima(z, _HUMP)
    at, z = middles[found], z[found]
    within = np.abs(lines[0, :, None] - at) < _reach(at)
    kept = z > (within * lines[2, :, None]).max(axis=0, initial=0)
    humps = np.array([at, 1 + z * spread, z, 0.4 * _reach(at)])
    return np.hstack([lines[:, ~within[:, kept].any(axis=1)], humps[:, kept]])


def speed_ratio(now: tuple[Floats, Floats], then: tuple[Floats, Floats], reach: float) -> float:
    """By what the lines have moved, within this share; one unless they plainly say otherwise.

    Each set has its positions, and what it is worth to find each again, where a clear line is one.
    """
    ratios = now[0][:, None] / then[0]
    i, j = np.nonzero(np.abs(ratios - 1) < reach)
    pairs, worth, at = ratios[i, j], np.minimum(now[1][i], then[1][j]), now[0][i]
    # The higher a line, the more exactly it gives the ratio.
    tried = np.append([1], pairs[np.argsort(-worth * at**0.25)[: _MOST[ENVELOPE]]])
    off = (tried[:, None] / pairs - 1) * (at / np.hypot(0.7, _WANDER * at))
    match = np.exp(-0.5 * np.minimum(off * off, 50)) @ worth
    return float(tried[match.argmax()]) if match.max() > 1.1 * match[0] + 2 else 1.0
