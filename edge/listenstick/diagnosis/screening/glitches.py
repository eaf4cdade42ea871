"""Drop-outs, clicks and crackle: steps in the samples that no structure made.

What strikes a machine rings on afterwards. A glitch is over at once, and looks the same whether
the samples are read forwards or backwards.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from listenstick.arrays import Floats, Ints
from listenstick.dsp import kernel
from listenstick.dsp.levelling import fade, median

FEWEST = 3  # glitches in a window; one or two make no pattern, and hide none

_SHORTEST_GAP = 10  # samples; a shorter one is found by its edges
_STILL = 0.04  # of the usual step between samples; resampling leaves a gap not quite flat
_CLIPPED = 0.75  # of the peak, which resampling makes overshoot
_BLUR = 64  # samples over which resampling spreads the edge of a gap
_ORDER = 16  # taps of the linear predictor, enough for eight resonances
_FITTED = 8192  # samples; more make the predictor no better
_OUTLIER = 3.8  # deviations; Gaussian noise passes it about twice a second
_TALL = 8.0  # deviations; Gaussian noise never reaches it
_REACH = 16  # samples on each side of a transient, as far as it disturbs the predictor
_CORE = 3  # those of them that a glitch may fill
_MOST_MEASURED = 200  # transients, which bounds the cost
_RINGING = 0.02  # the most of a glitch's energy that comes after its core
_SPREAD = 0.2  # and the share on both sides; in a burst of noise it is more
_GROWTH = 1.3  # the power after a transient, over that before; more is ringing
_SHORTEST_PERIOD = 48  # samples; on a finer grid too many transients lie by chance
_LATEST = 10  # samples from a join to the peak of its error
_RISEN = 0.3  # of that peak; the error first passes it at the join
_CLEAR = 4.6  # deviations; of fainter transients, the noise hides the ringing
_MOST_SPANNED = 4  # periods between the joins that show; faint ones are missed
_OFF_GRID = 2.0  # samples by which noise and resampling move a join
_SURPRISE = 30.0  # minus the log of the chance; high, since each period is fitted
_GRID_SHARE = 0.25  # of the transients; fewer may be a bearing's that keep time for a while


def gaps(x: Floats) -> int:
    """How often the sound breaks off into zeros or a held value."""
    # Resampling leaves a gap ringing at the top of the band.
    x = kernel.correlate(x, np.array([1.0, 4, 6, 4, 1]))
    steps = np.diff(x)
    np.abs(steps, out=steps)
    every = steps.size // 1000 | 1
    usual = median(steps[::every])
    bend = median(np.abs(x[2::every] - 2 * x[1:-1:every] + x[:-2:every])) + 1e-30
    still = steps <= _STILL * usual
    # Coarse samples stand still by chance, and a dull sound at a crest. Their gaps must be longer.
    chance = min(max(np.count_nonzero(still) / still.size, 1e-3), 0.999)
    shortest = max(_SHORTEST_GAP, np.log(1e-12) / np.log(chance), 4 * usual / bend)
    # So long a gap holds two neighbours among samples half as far apart.
    spaced = still[:: int(min(shortest, still.size)) // 2 or 1]
    if not (spaced[1:] & spaced[:-1]).any():
        return 0
    starts, ends = np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2).T
    long = (ends - starts >= shortest) & (starts >= _BLUR) & (ends <= steps.size - _BLUR)
    starts, ends = starts[long], ends[long]
    if not starts.size:
        return 0
    starts = starts[starts - np.append(-_BLUR, ends[:-1]) > _REACH]  # a flicker splits no gap
    clipped = (x[starts] < _CLIPPED * x.min()) | (x[starts] > _CLIPPED * x.max())
    # A sound that dies away has not broken off.
    abrupt = steps[starts[:, None] - np.arange(1, _BLUR)].mean(axis=1) > steps.mean() / 4
    return int(np.count_nonzero(abrupt & ~clipped))


@dataclass(frozen=True)
class Transients:
    """The samples of one channel that those before them fail to predict."""

    x: Floats
    predictor: Floats  # scaled so that the usual error is one
    errors: Floats  # their magnitudes
    at: Ints

    @cached_property
    def tall(self) -> Ints:
        tall: Ints = self.at[self.errors[self.at] >= _TALL]
        return tall

    def near(self, at: Ints, reach: int = _REACH) -> Floats:
        """The largest error around each of these samples."""
        largest: Floats = _around(self.errors, at, reach).max(axis=1)
        return largest

    def are_glitches(self, at: Ints, *, allowance: float = 0.0) -> bool:
        """Whether most of these leave nothing ringing, within an `allowance` of standard errors."""
        if at.size < FEWEST:
            return False
        rows = _around(self.x, at[:: at.size // _MOST_MEASURED + 1], _REACH + _ORDER)
        spans = np.lib.stride_tricks.sliding_window_view(rows, _ORDER + 1, axis=1)
        forward = np.square(spans[:, :-_ORDER] @ self.predictor[::-1])
        backward = np.square(spans[:, _ORDER:] @ self.predictor)
        # Predicted from later samples, what follows a glitch is untouched by it.
        usual = _REACH - _CORE + 1  # the sum on either side, if nothing is there
        before, after = forward[:, :usual].sum(axis=1), backward[:, -usual:].sum(axis=1)
        core = forward[:, usual:].sum(axis=1) - usual
        core = np.maximum(core, 1)
        error = allowance * 2.5 * np.sqrt(usual / len(rows)) / median(core)
        alone = median((before + after - 2 * usual) / core) < _SPREAD + error
        # A pure ring is as easy to predict as a tone, but it was not there before.
        steps = np.square(np.diff(rows))
        side = _REACH + _ORDER - _CORE
        growth = steps[:, -side:].sum(axis=1) / (steps[:, :side].sum(axis=1) + 1e-30)
        rings = median((after - before) / core) > _RINGING + error
        grows = median(growth) > _GROWTH * (1 + allowance / np.sqrt(len(rows)))
        return bool(alone and not rings and not grows)


def transients(x: Floats) -> Transients:
    fitted = x[:_FITTED].astype(np.float64)
    fitted *= fade(fitted.size)
    lags = np.arange(_ORDER + 1)
    products = np.array([fitted[lag:] @ fitted[: fitted.size - lag] for lag in lags])
    products[0] = products[0] * (1 + 1e-6) + 1e-30
    predictor = np.linalg.solve(products[np.abs(lags - lags[:, None])], lags == 0)
    predictor = (predictor / predictor[0]).astype(np.float32)
    errors = kernel.correlate(np.append(np.zeros(_ORDER, x.dtype), x), predictor[::-1])
    np.abs(errors, out=errors)
    deviation = median(errors[:: errors.size // 2000 | 1]) / 0.6745 + 1e-12
    errors /= deviation
    edge = _REACH + _ORDER
    at = edge + np.flatnonzero(errors[edge:-edge] > _OUTLIER)
    at = at[errors[at] >= _around(errors, at, _REACH).max(axis=1)]
    return Transients(x, predictor / deviation, errors, at)


def has_joins(found: Transients) -> bool:
    """Whether samples are missing or spoilt at the end of every buffer."""
    at = found.at[found.at >= 2 * _REACH + _ORDER]
    if at.size < 2 * FEWEST or found.errors[_ORDER:].max() < _CLEAR:
        return False
    at = np.sort(at[np.argsort(found.errors[at])[-_MOST_MEASURED:]])
    # In a dull sound the error peaks some samples after the join, so each is timed by its rise.
    rising = _around(found.errors, at, _LATEST)[:, : _LATEST + 1]
    risen = rising >= np.maximum(_RISEN * rising[:, -1:], _OUTLIER - 1)
    at = _on_grid(at - _LATEST + risen.argmax(axis=1))
    if not at.size or median(found.near(at)) < _CLEAR:
        return False
    signs = np.sign(_around(found.x, at, _ORDER)[:, _ORDER::-1] @ found.predictor)
    if abs(signs.mean()) < 2.2 / np.sqrt(at.size):  # a join steps up as often as down
        return any(found.are_glitches(at - late, allowance=2) for late in (0, 2))
    # A flaw strikes the same way each time. So does a tick, but it leaves the samples as they were.
    shape = _around(found.x, at, _REACH).mean(axis=0)
    power = np.square(shape - shape[: _REACH - _CORE].mean())
    return bool(power[_REACH + _CORE :].sum() < _RINGING * power.sum()) and found.are_glitches(at)


def _on_grid(at: Ints) -> Ints:
    """Those that keep time to the sample throughout, as buffers do and bearings do not."""
    periods = _likely_periods(at)[:, None]
    cycles = at / periods
    angles = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    turns = np.cos(angles) + 1j * np.sin(angles)
    together = np.ones(turns.shape, bool)
    for reach in (periods / 8, 2 * _OFF_GRID, _OFF_GRID):  # closing in on where they gather
        mean = np.vecdot(together, turns)[:, None] + 1e-9
        together = (turns * mean.conj()).real >= np.abs(mean) * np.cos(2 * np.pi * reach / periods)
    by_chance = at.size * (2 * _OFF_GRID + 1) / periods[:, 0]
    # Any two lie on some grid. The rest are weighed as a Poisson count.
    counts = np.maximum(together.sum(axis=1) - 2, by_chance)
    surprise = counts * np.log(counts / by_chance) - counts + by_chance
    if surprise.max(initial=0) < _SURPRISE:
        return at[:0]
    kept: Ints = at[together[surprise.argmax()]]
    return kept if kept.size >= _GRID_SHARE * at.size else at[:0]


def _likely_periods(at: Ints) -> Floats:
    """The three commonest short lags and their fractions, each refined on ever longer lags."""
    by_step = [at[step:] - at[:-step] for step in (1, 2, 3, 5, 8, 16, 32, 64, 128)]
    short = np.sort(np.concatenate(by_step[:4]))
    votes = np.searchsorted(short, short + 1, "right") - np.searchsorted(short, short - 1)
    votes[short < _SHORTEST_PERIOD] = 0
    commonest: list[int] = []
    while len(commonest) < 3 and votes.max() >= FEWEST:
        commonest.append(short[votes.argmax()])
        votes[np.abs(short - commonest[-1]) <= 2 * _OFF_GRID] = 0
    # Not every buffer's edge shows, so a lag may span several.
    periods: Floats = np.outer(commonest, 1 / np.arange(1, _MOST_SPANNED + 1)).ravel()
    periods = periods[periods >= _SHORTEST_PERIOD]
    every_lag = np.concatenate(by_step).astype(np.float64)
    for most in (_MOST_SPANNED, 4 * _MOST_SPANNED, np.inf):
        lags = every_lag[every_lag < (most + 1) * periods.max(initial=1)]
        counts = np.rint(np.outer(1 / periods, lags))
        counts *= (np.abs(lags - counts * periods[:, None]) <= _OFF_GRID + 1) & (counts <= most)
        periods = (counts @ lags + 1e-3 * periods) / (np.vecdot(counts, counts) + 1e-3)
    return periods


def _around(x: Floats, at: Ints, reach: int) -> Floats:
    rows: Floats = x.take(at[:, None] + np.arange(-reach, reach + 1))
    return rows
