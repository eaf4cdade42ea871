"""What a row's lines add to the rate at which peaks occur, and what the row pays for them.

The peaks are taken as a Poisson process. Its rate is clutter, plus a bump at each line that a
hypothesis predicts, so that

    log L = sum over peaks of log(1 + bumps / clutter) - the number of lines expected.

A peak that two rows could own counts once, and a row pays for the lines that it lacks. Positions
are in bins, and costs in log odds.
"""

from typing import NamedTuple

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.measure.peaks import ENVELOPE, SOUND, Peaks

JITTER = 7e-4  # the share by which rolling elements' lines stray from an exact series

_TEMPER = 0.4  # the weight of one peak: one cause makes many, so they are not independent
_STRENGTH_SHAPE = 1.5  # of the gamma prior on how many of its usual lines a row shows
# A line that stands so far over its family's others is half as likely to be theirs.
_UNEVEN_DB = 6.0
_FALL_DB = 4.0  # by which a family's lines fall in a decade
_SIDES = 3.0  # the sideband that is half as likely again, for being so far out


class Lines(NamedTuple):
    bumps: Floats  # rows × peaks, as multiples of the clutter
    cost: Floats

    def log_odds(self, background: Floats) -> Floats:
        """For each row, against the background alone."""
        return log_likelihood(background + self.bumps) - log_likelihood(background) - self.cost


def log_likelihood(rates: Floats) -> Floats:
    """Of peaks that occur at these multiples of the clutter, before any row has paid."""
    total: Floats = np.log(rates) @ np.full(rates.shape[-1], _TEMPER, np.float32)
    return total


def harmonics(
    peaks: Peaks, rates: Floats, chances: Floats, *, exact: bool, knocks_jitter: bool = False
) -> Lines:
    """Of series at these rates. `chances` are those of a first line, in the envelope and the sound.

    An `exact` series is a shaft's or the mains'. Any other has fewer lines, and they jitter.
    """
    decay, jitter = (0.75, 0.0) if exact else (0.55, JITTER)
    spread = (
        np.maximum(jitter, JITTER * knocks_jitter * (peaks.view == ENVELOPE), dtype="f4") * peaks.at
    )
    rates, chances = rates[:, None].astype(np.float32), chances.astype(np.float32)
    numbers = np.maximum(np.rint(peaks.at / rates), 1)
    logs = np.log(numbers)
    bumps = _bumps(peaks, peaks.at - numbers * rates, spread, np.exp(2 * decay * logs))
    # A family that is every third line of this series stands over the lines on either side.
    usual_db = _first_db(peaks, rates) - _FALL_DB / 2.3 * logs
    usual_db += _db_at(peaks, peaks.at - rates) + _db_at(peaks, peaks.at + rates)
    bumps /= _unevenness(peaks, usual_db / 3 + 99 * (numbers < 3))
    if exact:  # whatever turns is out of balance, so a very tall tone is most often a first line
        firsts = np.square(peaks.boldness * np.maximum(peaks.boldness / 4, 1))
        bumps *= np.where((numbers == 1) & (peaks.view == SOUND), firsts, 1)
    count = np.minimum(peaks.bins / rates, 150)
    expected = ((count + 0.5) ** (1 - decay) - 0.5 ** (1 - decay)) / (1 - decay)
    views = np.eye(2, dtype=np.float32)[peaks.view]
    bumps *= chances @ views.T
    return _at_best_strength(bumps, chances, expected, views, background=np.float32(1), most=4)


def sidebands(
    peaks: Peaks,
    rates: Floats,
    *,
    carriers: Floats,
    spacings: Floats,
    tolerances: Floats,
    chances: Floats,
    background: Floats,
) -> Lines:
    """Of families at `rates`: lines that stand at `spacings` about the harmonics of `carriers`."""
    rates, carriers, spacings, tolerances, chances = np.array(
        [rates, carriers, spacings, tolerances, chances], np.float32
    )[..., None]
    numbers = np.floor(peaks.at / carriers) + np.array([[[0]], [[1]]], np.float32)
    off = peaks.at - numbers * carriers
    sides = np.rint(off / spacings)
    off -= sides * spacings
    sides = np.abs(sides)
    rarity = numbers * sides * (1 + np.square(np.square(sides / _SIDES)))
    spread = JITTER * peaks.at + tolerances * spacings * sides
    bumps = _bumps(peaks, off, spread, rarity + np.float32(1e20) * (rarity == 0)).sum(axis=0)
    usual_db = _first_db(peaks, rates) - _FALL_DB * np.log10(np.maximum(peaks.at / rates, 1))
    # A carrier that is not the family itself is the shaft, whose tones no cage modulates.
    bumps *= chances * np.where(peaks.view == ENVELOPE, 1, np.float32(0.3) * (carriers == rates))
    bumps /= _unevenness(peaks, usual_db)
    expected = 9 * (np.sqrt(peaks.bins / carriers + 0.5) - 0.7)  # the sum of those weights
    views = np.ones((peaks.at.size, 1), np.float32)
    return _at_best_strength(bumps, chances, expected, views, background=background, most=1.2)


def refined(at: Floats, deviation: Floats, rates: Floats, highest: int, slack: float = 0) -> Floats:
    """Each rate, by least squares on the peaks that its harmonics up to the `highest` meet."""
    rates, reach = rates.astype(np.float32), 2 * deviation + slack * at
    for _ in range(2):
        numbers = np.rint(at / rates[:, None])
        met = (np.abs(at - numbers * rates[:, None]) < reach) & (numbers <= highest)
        weights = met * numbers / deviation**2
        rates = (1e-3 * rates + weights @ at) / (1e-3 + np.vecdot(weights, numbers))
        reach = 2 * deviation
    return rates


def _bumps(peaks: Peaks, off: Floats, spread: Floats, rarity: Floats) -> Floats:
    """Normal densities over the clutter, each weighted by one over the root of its `rarity`."""
    variance = np.square(spread) + np.square(peaks.deviation)
    exponent = np.maximum(off * off / (-2 * variance), -30)  # short of denormals
    bumps: Floats = np.exp(exponent) / (np.sqrt(variance * rarity) * (2.5066 * peaks.clutter))
    return bumps


def _db_at(peaks: Peaks, bins: Floats) -> Floats:
    return peaks.envelope_db.take((bins + 0.5).astype(np.intp), mode="clip")


def _first_db(peaks: Peaks, rates: Floats) -> Floats:
    return np.maximum(_db_at(peaks, rates), _db_at(peaks, 2 * rates))


def _unevenness(peaks: Peaks, usual_db: Floats) -> Floats:
    """In the envelope. The heights of tones follow the machine's resonances, and say nothing."""
    over = np.maximum(peaks.db * (peaks.view == ENVELOPE) - usual_db, 0) / _UNEVEN_DB
    unevenness: Floats = 1 + np.square(np.square(over))
    return unevenness


def _at_best_strength(
    bumps: Floats,
    chances: Floats,
    expected: Floats,
    views: Floats,
    *,
    background: Floats | np.float32,
    most: float,
) -> Lines:
    """A faint row shows few of its lines and a loud one many, in each of the `views`."""
    found, expected = bumps / (background + bumps) @ views, chances * expected
    strength = np.minimum((found + _STRENGTH_SHAPE) / (expected + _STRENGTH_SHAPE), most / chances)
    cost = strength * expected + _STRENGTH_SHAPE * (strength - 1 - np.log(strength))
    return Lines(bumps * (strength @ views.T), _TEMPER * cost.sum(axis=-1))
