"""From a window as it was recorded to the channels and the band that a recipe examines."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import soxr

from listenstick.arrays import Floats
from listenstick.diagnosis import quality
from listenstick.diagnosis.band import filled_hz
from listenstick.diagnosis.metadata import USABLE_BAND, Settings
from listenstick.diagnosis.recipes.default import TYPICAL_RPM
from listenstick.examination import Doubt, Examination
from listenstick.machine.bearing import Bearing
from listenstick.results import Cause

FEWEST_TURNS = 15  # with fewer, a fault's line merges with a shaft harmonic's
SHORTEST_S = 0.25
# A race within so many orders of a shaft harmonic gets a longer window, to part their lines.
_BESIDE, _LONGER = 0.08, 2
# Impacts make a housing ring mostly at 2 to 6 kHz. A narrower band, such as a telephone's, can show
# a fault, but cannot show that there is none.
LEAST_OK_BAND_HZ = 4400.0


class UnusableError(Exception):
    """A window that cannot be examined."""

    def __init__(self, doubt: Doubt) -> None:
        super().__init__(doubt)
        self.doubt = doubt


def window_seconds(bearings: Sequence[Bearing], settings: Settings) -> float:
    """The bearings in one signal share its windows, which the slowest sizes."""
    turn_s = 60 / min((bearing.rpm or TYPICAL_RPM for bearing in bearings), default=TYPICAL_RPM)
    turns = settings.window_turns * (_LONGER if any(map(_beside_shaft, bearings)) else 1)
    usual_s = min(turns * turn_s, settings.longest_window_s)
    return max(usual_s, settings.shortest_window_s, 1.1 * FEWEST_TURNS * turn_s)


def _beside_shaft(bearing: Bearing) -> bool:
    races = (bearing.orders.bpfo, bearing.orders.bpfi) if bearing.orders else ()
    return any(abs(order - round(order)) < _BESIDE for order in races)


def prepare(
    samples: Floats, rate_hz: float, bearings: Sequence[Bearing], settings: Settings
) -> tuple[Floats, float]:
    """The usable channels at the model's rate and one level, and the band that they fill in Hz."""
    seconds = samples.shape[-1] / rate_hz

    def refuse_if_none_fits(band_hz: float) -> None:
        doubts = [misfit(bearing, seconds, band_hz, settings) for bearing in bearings]
        if doubts[0] and all(doubts):
            raise UnusableError(doubts[0])

    refuse_if_none_fits(math.inf)
    usable = _usable(samples)
    band_hz = filled_hz(usable, rate_hz, top_hz=USABLE_BAND * settings.rate_hz)
    refuse_if_none_fits(band_hz)
    usable -= usable.mean(axis=1, keepdims=True)
    return _resampled(usable / usable.std(axis=1, keepdims=True), rate_hz, settings), band_hz


def misfit(bearing: Bearing, seconds: float, band_hz: float, settings: Settings) -> Doubt | None:
    """Why a window of this length and band cannot show a bearing's lines, if it cannot."""
    shaft_hz = (bearing.rpm or TYPICAL_RPM) / 60
    if seconds < (needed_s := max(FEWEST_TURNS / shaft_hz, SHORTEST_S)):
        turns = seconds * (bearing.rpm or 0) / 60
        return _too_short(seconds, needed_s, window_seconds([bearing], settings), turns)
    strike_hz = (bearing.orders.highest if bearing.orders else 5) * shaft_hz
    if band_hz < 2.5 * strike_hz:
        return Doubt(Cause.BAND_UNDER_IMPACTS, {"strike_hz": strike_hz, "band_hz": band_hz})
    return None


def prepare_frames(samples: Floats, rate_hz: float, settings: Settings) -> tuple[Floats, float]:
    """As `prepare`, for a model that votes: the speed is not needed, and the scale is kept."""
    seconds, needed_s = samples.shape[-1] / rate_hz, settings.frame / settings.rate_hz
    if seconds < needed_s:
        raise UnusableError(_too_short(seconds, needed_s, settings.shortest_window_s))
    band_hz = USABLE_BAND * min(rate_hz, settings.rate_hz)
    return _resampled(_usable(samples), rate_hz, settings), band_hz


def with_band(found: Examination, band_hz: float) -> Examination:
    """With a doubt, if the band is too narrow to show that there is no fault."""
    if band_hz >= LEAST_OK_BAND_HZ:
        return found
    doubt = Doubt(Cause.BAND_UNDER_RINGING, {"band_hz": band_hz})
    return replace(found, doubts=(*found.doubts, doubt))


def _too_short(seconds: float, needed_s: float, window_s: float, turns: float = 0) -> Doubt:
    figures = {"seconds": seconds, "needed_s": needed_s, "window_s": window_s, "turns": turns}
    return Doubt(Cause.TOO_SHORT, figures)


def _usable(samples: Floats) -> Floats:
    defects = [quality.defect(x) for x in samples]
    usable: Floats = samples[[defect is None for defect in defects]].astype(np.float64)
    if not usable.size and defects[0]:
        raise UnusableError(defects[0])
    return usable


def _resampled(channels: Floats, rate_hz: float, settings: Settings) -> Floats:
    channels = channels.astype(np.float32)
    if rate_hz != settings.rate_hz:
        channels = soxr.resample(channels.T, rate_hz, settings.rate_hz).T
    return channels
