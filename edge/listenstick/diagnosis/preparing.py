"""From a window as it was recorded to the channels and the band that a recipe examines."""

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
# Impacts make a housing ring mostly at 2 to 6 kHz. A narrower band, such as a telephone's, can show
# a fault, but cannot show that there is none.
LEAST_OK_BAND_HZ = 4400.0


class UnusableError(Exception):
    """A window that cannot be examined."""

    def __init__(self, doubt: Doubt) -> None:
        super().__init__(doubt)
        self.doubt = doubt


def window_seconds(bearing: Bearing, settings: Settings) -> float:
    turn_s = 60 / (bearing.rpm or TYPICAL_RPM)
    usual_s = min(settings.window_turns * turn_s, settings.longest_window_s)
    return max(usual_s, settings.shortest_window_s, 1.1 * FEWEST_TURNS * turn_s)


def prepare(
    samples: Floats, rate_hz: float, bearing: Bearing, settings: Settings
) -> tuple[Floats, float]:
    """The usable channels at the model's rate and one level, and the band that they fill in Hz."""
    seconds = samples.shape[-1] / rate_hz
    needed_s = max(FEWEST_TURNS * 60 / (bearing.rpm or TYPICAL_RPM), SHORTEST_S)
    if seconds < needed_s:
        turns = seconds * (bearing.rpm or 0) / 60
        raise _too_short(seconds, needed_s, window_seconds(bearing, settings), turns)
    usable = _usable(samples)
    band_hz = filled_hz(usable, rate_hz, top_hz=USABLE_BAND * settings.rate_hz)
    order = bearing.orders.highest if bearing.orders else 5
    strike_hz = order * (bearing.rpm or TYPICAL_RPM) / 60
    if band_hz < 2.5 * strike_hz:
        figures = {"strike_hz": strike_hz, "band_hz": band_hz}
        raise UnusableError(Doubt(Cause.BAND_UNDER_IMPACTS, figures))
    usable -= usable.mean(axis=1, keepdims=True)
    return _resampled(usable / usable.std(axis=1, keepdims=True), rate_hz, settings), band_hz


def prepare_frames(samples: Floats, rate_hz: float, settings: Settings) -> tuple[Floats, float]:
    """As `prepare`, for a model that votes: the speed is not needed, and the scale is kept."""
    seconds, needed_s = samples.shape[-1] / rate_hz, settings.frame / settings.rate_hz
    if seconds < needed_s:
        raise _too_short(seconds, needed_s, settings.shortest_window_s)
    band_hz = USABLE_BAND * min(rate_hz, settings.rate_hz)
    return _resampled(_usable(samples), rate_hz, settings), band_hz


def with_band(found: Examination, band_hz: float) -> Examination:
    """With a doubt, if the band is too narrow to show that there is no fault."""
    if band_hz >= LEAST_OK_BAND_HZ:
        return found
    doubt = Doubt(Cause.BAND_UNDER_RINGING, {"band_hz": band_hz})
    return replace(found, doubts=(*found.doubts, doubt))


def _too_short(seconds: float, needed_s: float, window_s: float, turns: float = 0) -> UnusableError:
    figures = {"seconds": seconds, "needed_s": needed_s, "window_s": window_s, "turns": turns}
    return UnusableError(Doubt(Cause.TOO_SHORT, figures))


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
