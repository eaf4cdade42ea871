"""The speeds worth trying, and each row's claims on the peaks at each of them.

They come from the peaks themselves, refined by least squares, so nothing is searched on a grid.
Rates and speeds are in bins.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from listenstick.arrays import Flags, Floats, Ints
from listenstick.diagnosis.measure.peaks import ENVELOPE, PADDING, SOUND, Peaks
from listenstick.diagnosis.score import lines
from listenstick.diagnosis.score.lines import Lines
from listenstick.diagnosis.score.rows import Rows
from listenstick.machine.bearing import FASTEST, SLOWEST
from listenstick.machine.rows import MAINS_ERROR

NAMEPLATE = 5.0  # the log odds against a speed as far off as a nameplate's may be
DOUBT = 2.0  # the log odds by which a defect may trail, and still be shown to the classifier

_OTHER_SPEEDS = (0.45, 2.2)  # a pole pair more or less, a 50 Hz plate at 60 Hz, a forgotten belt
_MISSTATED = 6.0  # the log odds against one of those
_SPEED_ERROR = 0.02  # the share by which a stated speed is usually off
# Deviations by which a rate may be off its row's, and in a lenient search. Further ones seldom pay.
_FURTHEST, _FURTHEST_LENIENT = 3, 4
_SEEDS = 30  # the peaks from which series are started
_APART = 0.002  # the share by which two series must differ, or they are one
_FEW = 3  # speeds or families that are kept of each kind


class SpeedPrior(NamedTuple):
    """The speeds that were stated. With a `deviation`, no other is possible."""

    low: float
    high: float
    deviation: float = 0.0

    def within(self, speeds: Floats) -> Flags:
        return (speeds >= SLOWEST * self.low) & (speeds <= FASTEST * self.high)

    def log_odds(self, speeds: Floats) -> Floats:
        off = np.abs(np.log(speeds / np.clip(speeds, self.low, self.high)))
        if self.deviation:
            return np.where(self._possible(speeds), -0.5 * (off / self.deviation) ** 2, -np.inf)
        near = NAMEPLATE * np.expm1(-off / _SPEED_ERROR / NAMEPLATE)
        far = np.where(self._possible(speeds), -_MISSTATED, -np.inf)
        return np.where(self.within(speeds), near, far)

    def possible(self, speeds: Floats) -> Floats:
        return speeds[self._possible(speeds)]

    def _possible(self, speeds: Floats) -> Flags:
        reach = math.exp(5 * self.deviation)
        slowest, fastest = (1 / reach, reach) if self.deviation else _OTHER_SPEEDS
        return (speeds > slowest * self.low) & (speeds < fastest * self.high)


class Claims(NamedTuple):
    """One entry for each row that may own some peaks at one of the speeds."""

    speed: Ints  # its place among the speeds
    row: Ints
    rate: Floats
    bumps: Floats  # claims × peaks
    cost: Floats  # of its lines, less its prior
    geared_bumps: Floats  # those of them whose places rest on the speed alone
    geared_cost: Floats


@dataclass(frozen=True)
class Search:
    """The peaks, and the harmonic series among them, whosever they are."""

    peaks: Peaks
    # Where a sound bearing's own lines are known or buried, a family needs less of a fit.
    lenient: bool = False
    crowded: bool = False  # a feed's swell may give the shaft all of the tallest peaks

    @cached_property
    def seeds(self) -> Floats:
        return self.peaks.at[np.argsort(self.peaks.clutter)[: _SEEDS * (1 + self.crowded)], None]

    @cached_property
    def rates(self) -> Floats:
        peaks, seeds = self.peaks, self.seeds
        rates = np.append(seeds / [1, 2, 3], seeds[: 2 * _FEW] / np.arange(4, 10))
        deviation = peaks.deviation + lines.JITTER * peaks.at
        rates = np.sort(lines.refined(peaks.at, deviation, rates[rates > 3 * PADDING], 10))
        return rates[np.diff(rates, prepend=0) > 2e-4 * rates]

    @cached_property
    def series(self) -> Lines:
        return lines.harmonics(self.peaks, self.rates, np.array([0.9, 0.25]), exact=False)

    def shafts(self, seeds: Floats, rows: Rows, background: Floats) -> tuple[Floats, Floats]:
        """The speeds near these, and the log odds of the shaft's own lines at each."""
        speeds = lines.refined(self.peaks.at, self.peaks.deviation, seeds, 24)
        speeds = np.unique(speeds.round(2))  # most seeds of one series end at one speed
        own = lines.harmonics(self.peaks, speeds, rows.table["chances"][0], exact=True)
        return speeds, own.log_odds(background)


def claims_of(
    search: Search, rows: Rows, prior: SpeedPrior, background: Floats
) -> tuple[Floats, Claims]:
    """The speeds, and the claims that could add to an explanation at each."""
    gains = search.series.log_odds(background)
    speeds = _speeds(search, gains, rows, prior, background)
    taken = _taken(search.peaks, rows, speeds, in_range=prior.high > FASTEST**2 * prior.low)
    shafts = background + taken.bumps[taken.row == 0] * rows.table["geared"][0]
    sought = _sought(search, gains, rows, speeds, prior.within(speeds), shafts)
    claims = Claims._make(map(np.concatenate, zip(taken, sought, strict=True)))
    # Another claim only lowers what this one gains, so one that does not pay alone never will.
    least = -DOUBT * rows.table["defect"][claims.row]
    kept = np.flatnonzero(Lines(claims.bumps, claims.cost).log_odds(background) > least)
    kept = kept[np.argsort(claims.speed[kept], kind="stable")]
    return speeds, Claims._make(column[kept] for column in claims)


def _speeds(
    search: Search, gains: Floats, rows: Rows, prior: SpeedPrior, background: Floats
) -> Floats:
    """Those with lines of their own, the stated one, and those that make a row of a family."""
    peaks, table, stated = search.peaks, rows.table, math.sqrt(prior.low * prior.high)
    if not table["geared"].any():
        return np.array([stated], np.float32)
    best = _distinct(search.rates, gains, apart=_APART)
    best = best[gains[best] > 0]
    tallest = peaks.at[peaks.view == ENVELOPE][:1]
    families = np.append(search.rates[best[:_FEW]], tallest)

    seeds = np.append(search.seeds / np.arange(1, 7), families[:, None] / _orders(rows, "geared"))
    speeds, scores = search.shafts(np.append(prior.possible(seeds), stated), rows, background)
    speeds, scores = speeds[scores > 0], (scores + prior.log_odds(speeds))[scores > 0]
    speeds = speeds[_distinct(speeds, scores, apart=8e-4)]
    # In a range, one strong family's multiples and fractions must not crowd the shaft out.
    near, room = prior.within(speeds), int(_FEW * prior.high / prior.low)
    found = [speeds[near][:room], speeds[~near][:_FEW], np.array([stated])]

    orders = np.append(_orders(rows, "defect"), _orders(rows, "geared")[1:])
    for rate in families:
        implied = prior.possible(rate / np.append(orders, max(round(rate / stated), 1)))
        # Slip puts such a speed a little off. Any sidebands are spaced by it exactly.
        beside = np.abs(peaks.at - rate * np.maximum(np.rint(peaks.at / rate), 1))
        spaced = lines.refined(beside, peaks.deviation + lines.JITTER * peaks.at, implied, 3, 0.015)
        found += [implied[prior.within(implied)], spaced[np.abs(spaced / implied - 1) > 1e-4]]
    speeds = prior.possible(np.concatenate(found, dtype=np.float32))
    return speeds[_distinct(speeds, -np.arange(float(speeds.size)), apart=3e-4)]


def _orders(rows: Rows, kind: str) -> Floats:
    """Of the rows of this kind that may give a speed, in the rows' order."""
    table = rows.table
    orders = table["order"][table[kind] & ~table["cage"] & (table["prior"] > -DOUBT)]
    return np.array(list(dict.fromkeys(orders.tolist())))


def _distinct(values: Floats, scores: Floats, *, apart: float) -> Ints:
    """Best first, without any that lies within this share of a better one."""
    order = np.argsort(-scores, kind="stable")
    values = values[order]
    near = np.abs(values - values[:, None]) < apart * values + 0.1
    return order[near.argmax(axis=1) == np.arange(order.size)] if order.size else order


def _taken(peaks: Peaks, rows: Rows, speeds: Floats, *, in_range: bool) -> Claims:
    """The rows whose rates follow from the speed, or from the mains."""
    table = rows.table
    (exact,) = np.nonzero(table["tolerance"] == 0)
    nominal = table["hz"][exact] / peaks.bin_hz
    mains = lines.refined(peaks.at, peaks.deviation, np.maximum(nominal, 1), 24, MAINS_ERROR / 2)
    mains = np.clip(mains, (1 - MAINS_ERROR) * nominal, (1 + MAINS_ERROR) * nominal)
    speed, at = np.divmod(np.arange(speeds.size * exact.size), exact.size)
    row, rate = exact[at], speeds[speed] * table["order"][exact[at]] + mains[at]
    # The mains' lines are the same at every speed.
    fresh = (speed == 0) | table["geared"][row]
    # In a range any family's rate may be the speed, so its regularity must not favour the shaft.
    chances = table["chances"][row[fresh]]
    found = lines.harmonics(peaks, rate[fresh], chances, exact=True, knocks_jitter=in_range)
    source = np.where(fresh, np.cumsum(fresh) - 1, at)
    bumps, cost = found.bumps[source], found.cost[source] - table["prior"][row]
    geared = table["geared"][row]
    return Claims(speed, row, rate, bumps, cost, bumps * geared[:, None], cost * geared)


def _sought(
    search: Search, gains: Floats, rows: Rows, speeds: Floats, stated: Flags, shafts: Floats
) -> Claims:
    """The rows that may slip, each paired with the series that lie near its rate."""
    table, peaks = rows.table, search.peaks
    (row,), (series,) = np.nonzero(table["tolerance"]), np.nonzero(gains > -1)
    rates, tones = search.rates[series], peaks.at[peaks.view == SOUND]
    expected = speeds[:, None] * table["order"][row] + table["hz"][row] / peaks.bin_hz
    slips = (rates / expected[..., None] - 1) / np.hypot(
        table["tolerance"][row, None], 0.15 / rates
    )
    slips[:, table["cage"][row]] /= 1 + 3 * (slips[:, table["cage"][row]] < 0)  # a cage may drag
    # With both a misstated speed and a guessed row, something would fit any family.
    plausible = stated[:, None] | table["usual"][row]
    near = np.abs(slips) < (_FURTHEST_LENIENT if search.lenient else _FURTHEST)
    # A series at the shaft's own rate is the shaft's, or shows that this is not the speed.
    near &= (np.abs(rates / speeds[:, None, None] - 1) > _APART) | table["stranger"][row, None]
    toned = (np.abs(tones / rates[:, None] - 1) < MAINS_ERROR).any(axis=1)
    near &= toned | ~table["toned"][row, None]
    speed, r, s = np.nonzero(near & plausible[..., None])
    # Student's t: a thrust load or a rounded table moves a rate further than slip does.
    prior = table["prior"][row[r]] - 2.5 * np.log1p(np.square(slips[speed, r, s]) / 5)
    hopeful = prior + gains[series[s]] > np.where(table["sidebands"][row[r]], -2 * DOUBT, 0)
    speed, row, series = speed[hopeful], row[r[hopeful]], series[s[hopeful]]

    rate, cost = search.rates[series], search.series.cost[series] - prior[hopeful]
    bumps, (at,) = search.series.bumps[series], np.nonzero(table["sidebands"][row])
    # A cage sounds as both rings see it, which puts its rate on either side of the shaft's lines.
    cage, spacing = table["cage"][row[at]], table["spacing"][row[at]]
    beside = lines.sidebands(
        peaks,
        rate[at],
        carriers=np.where(cage, speeds[speed[at]], rate[at]),
        spacings=np.where(cage, rate[at], speeds[speed[at]] * spacing),
        tolerances=table["tolerance"][row[at]].clip(max=0.027) * (spacing != 1) / 1.8,
        chances=table["sidebands"][row[at]],
        background=shafts[speed[at]],
    )
    bumps[at] += beside.bumps
    cost[at] += beside.cost
    geared_bumps, geared_cost, geared = np.zeros_like(bumps), np.zeros_like(cost), spacing == 1
    geared_bumps[at], geared_cost[at] = beside.bumps, beside.cost
    geared_bumps[at[cage | ~geared]] = geared_cost[at[cage | ~geared]] = 0
    return Claims(speed, row, rate, bumps, cost, geared_bumps, geared_cost)
