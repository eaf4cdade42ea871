"""The best explanation of the peaks with a defect on one shaft, and the best without any.

A hypothesis is a speed and a few claims. Each claim in turn gives way to whichever adds most to
the others, at all speeds at once. Everything is in log odds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Flags, Floats, Ints
from listenstick.diagnosis.score.claims import (
    DOUBT,
    NAMEPLATE,
    Claims,
    Search,
    SpeedPrior,
    claims_of,
)
from listenstick.diagnosis.score.lines import log_likelihood
from listenstick.diagnosis.score.rows import Row, Rows

HEARD = 3.2  # the support that noise and other sounds' lines hardly ever give a speed

_SLOTS = 6  # claims in one hypothesis
_FINALISTS = 4  # speeds, with a defect and without, whose claims are tried a second time


@dataclass(frozen=True, eq=False)
class Family:
    """The peaks that one row owns."""

    row: Row
    rate: float  # in bins
    bumps: Floats
    cost: float
    log_odds: float  # that it adds to the explanation's other families
    # The rows that could take its place at the same rate, and by how much each falls short.
    rivals: tuple[tuple[Row, float], ...] = ()


@dataclass(frozen=True)
class Explanation:
    speed: float  # in bins
    log_odds: float  # against the background alone; minus infinity where there is none such
    support: float  # for the speed, by the lines whose places rest on it
    families: tuple[Family, ...]
    rates: Floats  # at which peaks occur under it, as multiples of the clutter

    def owner(self, family: Family) -> Family | None:
        """Which of its families has most of the peaks of another explanation's, if one has."""
        weights = np.where(family.bumps > 1, family.bumps / (1 + family.bumps), 0)
        shares = [float(each.bumps / self.rates @ weights) for each in self.families]
        return self.families[np.argmax(shares)] if max([*shares, 0]) > 0.4 * weights.sum() else None


def explain(
    search: Search, rows: Rows, prior: SpeedPrior, background: Floats, given: Sequence[Family] = ()
) -> tuple[Explanation, Explanation]:
    """With a defect of these rows, and with none. The `given` families may be in either."""
    speeds, claims = claims_of(search, rows, prior, background)
    table = _Hypotheses(claims, rows, given, speeds.size, background)
    table.fill()
    priors = prior.log_odds(speeds)
    ranks = np.argsort(-(table.log_odds() + priors[table.speed]).reshape(2, -1), kind="stable")
    # The stated speed stays, since one that was misstated must also be heard to win.
    finalists = np.c_[ranks[:, :_FINALISTS], np.full(2, priors.argmax())]
    table.keep(np.append(finalists[0], speeds.size + finalists[1]))
    table.add_without_guesses()
    if table.fill():
        table.fill()

    speeds, priors = speeds[table.speed], priors[table.speed]
    # Far from the stated speed there are more speeds for chance to fit.
    support = table.support() + 0.4 * np.maximum(priors, -NAMEPLATE)
    totals, near = table.log_odds() + priors, prior.within(speeds)
    # A misstated speed must be heard, and must not trail one that is not.
    unheard = ~near & (support < HEARD + 1)
    trailing = ~near & (totals < totals.max(where=unheard, initial=-np.inf) - DOUBT)
    totals[unheard | trailing] = -np.inf
    best = totals.reshape(2, -1).argmax(axis=1)
    faulty, sound = (
        Explanation(float(speeds[at]), float(totals[at]), float(support[at]), *table.read(at))
        for at in (best[0], totals.size // 2 + best[1])
    )
    return faulty, sound


class _Hypotheses:
    """Two for each speed: in the first half, some slot holds a defect; in the second, none does.

    Their claims are hypotheses × options, of which option 0 is to claim nothing.
    """

    def __init__(
        self, claims: Claims, rows: Rows, given: Sequence[Family], speeds: int, background: Floats
    ) -> None:
        count, table = claims.row.size, rows.table
        self._rows = [None, *(rows[at] for at in claims.row), *(each.row for each in given)]

        def listed(own: np.ndarray, others: object = 0) -> np.ndarray:
            whole = np.zeros((len(self._rows), *own.shape[1:]), own.dtype)
            whole[1 : count + 1], whole[count + 1 :] = own, others
            return whole

        self._rate = listed(claims.rate, [each.rate for each in given])
        self._cost = listed(claims.cost.astype(np.float32), [each.cost for each in given])
        self._bumps = listed(claims.bumps, [each.bumps for each in given] or 0)
        self._geared = listed(claims.geared_bumps), listed(claims.geared_cost)
        self._defect = listed(table["defect"][claims.row])
        self._guess = listed(~table["usual"][claims.row])
        kind = listed(np.where(table["stranger"][claims.row], 0, 1 + table["kind"][claims.row]))
        # No two claims of a hypothesis are of one row, or at one rate.
        self._clash = (self._rate == self._rate[:, None]) | ((kind == kind[:, None]) & (kind > 0))
        self._clash[0] = False

        place = np.arange(count) - np.searchsorted(claims.speed, claims.speed)
        options = np.zeros((speeds, 2 + place.max(initial=0) + len(given)), np.intp)
        options[:, 1 : 1 + len(given)] = 1 + count + np.arange(len(given))
        options[claims.speed, 1 + len(given) + place] = 1 + np.arange(count)
        self._options = np.vstack([options, options * ~self._defect[options]])
        self._background = background
        self.speed = np.tile(np.arange(speeds), 2)
        self._chosen = np.zeros((_SLOTS, 2 * speeds), np.intp)
        self.keep(np.arange(2 * speeds))

    def keep(self, kept: Ints) -> None:
        self._options, self.speed = self._options[kept], self.speed[kept]
        self._chosen, self._each = self._chosen[:, kept], np.arange(kept.size)
        self._offered = self._bumps[self._options], self._cost[self._options]

    def add_without_guesses(self) -> None:
        """A copy of each, since the row that first took a family bars all likelier ones from it."""
        if self._guess[self._chosen[1:]].any():  # slot 0 is filled afresh in any case
            halves = self._each.reshape(2, -1)
            self.keep(np.tile(halves, 2).ravel())
            copies = np.tile(np.repeat([False, True], halves.shape[1]), 2)
            self._chosen[copies & self._guess[self._chosen]] = 0

    def fill(self) -> bool:
        """Each slot in turn, until one stays empty everywhere. Returns whether any claim moved."""
        before = self._chosen.copy()
        for slot in range(_SLOTS):
            self._improve(slot)
            if slot and not self._chosen[slot:].any():
                break
        return not np.array_equal(before, self._chosen)

    def _improve(self, slot: int) -> None:
        """Fill this slot as well as the others allow."""
        self._chosen[slot] = 0
        gains = self._gains(self._rates(), self._each)
        barred = self._clash[self._chosen].any(axis=0)
        gains[barred[self._each[:, None], self._options]] = -np.inf
        gains[self._lacking()[:, None] & ~self._defect[self._options]] = -np.inf
        self._chosen[slot] = self._options[self._each, gains.argmax(axis=1)]

    def _lacking(self) -> Flags:
        """The hypotheses that should hold a defect, and do not."""
        return (self._each < self._each.size // 2) & ~self._defect[self._chosen].any(axis=0)

    def log_odds(self) -> Floats:
        total: Floats = log_likelihood(self._rates()) - self._cost[self._chosen].sum(axis=0)
        total[self._lacking()] = -np.inf
        return total - log_likelihood(self._background)

    def support(self) -> Floats:
        """What is lost without the lines that rest on the speed, if one other claim takes them."""
        rates, (bumps, cost) = self._rates(), self._geared
        gains = self._gains(np.maximum(rates - bumps[self._chosen].sum(axis=0), 1), self._each)
        gains[cost[self._options] != 0] = -np.inf
        lost: Floats = log_likelihood(rates) - cost[self._chosen].sum(axis=0) - gains.max(axis=1)
        return lost

    def read(self, at: int) -> tuple[tuple[Family, ...], Floats]:
        """One hypothesis's families, and the rates at which peaks occur under it."""
        rates, chosen = self._rates()[at], self._chosen[self._chosen[:, at] > 0, at]
        options, rest = self._options[at], np.maximum(rates - self._bumps[chosen], 1)
        whole, families = float(log_likelihood(rates)), []
        for claim, gains in zip(chosen, self._gains(rest, at), strict=True):
            rate, cost, row = float(self._rate[claim]), float(self._cost[claim]), self._rows[claim]
            near = np.abs(self._rate[options] - rate) < 1 + 1e-3 * rate
            rivals = tuple(
                (other, whole - cost - float(gain))
                for option, gain in zip(options[near], gains[near], strict=True)
                if option != claim and (other := self._rows[option])
            )
            assert row
            log_odds = whole - cost - float(gains[0])
            families.append(Family(row, rate, self._bumps[claim], cost, log_odds, rivals))
        return tuple(families), rates

    def _rates(self) -> Floats:
        rates: Floats = self._background + self._bumps[self._chosen].sum(axis=0)
        return rates

    def _gains(self, rates: Floats, of: Ints | int) -> Floats:
        """The log likelihood with each option added to these rates, less that option's cost."""
        bumps, cost = (
            self._offered if isinstance(of, np.ndarray) else (x[of] for x in self._offered)
        )
        gains: Floats = log_likelihood(rates[:, None] + bumps) - cost
        return gains
