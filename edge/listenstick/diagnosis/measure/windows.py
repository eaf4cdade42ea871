"""How long a window must be, how far its spectra must reach, and when it cannot show a bearing."""

from collections.abc import Sequence
from dataclasses import replace

from listenstick.diagnosis.metadata import Settings
from listenstick.examination import Doubt, Examination
from listenstick.machine.bearing import FASTEST, TYPICAL_RPM, Bearing
from listenstick.results import Cause

FEWEST_TURNS = 15  # with fewer, a fault's line merges with a shaft harmonic's
SHORTEST_S = 0.25
STRETCH_S = 60.0  # a recording is judged by the worst stretch of this length
# A race within so many orders of a shaft harmonic gets a longer window, to part their lines.
_BESIDE, _LONGER = 0.08, 2
# Impacts make a housing ring mostly at 2 to 6 kHz. A narrower band, such as a telephone's, can show
# a fault, but cannot show that there is none.
LEAST_OK_BAND_HZ = 4400.0


def window_seconds(bearings: Sequence[Bearing], settings: Settings) -> float:
    """The bearings in one signal share its windows, which the slowest sizes."""
    turn_s = 1 / speeds_hz(bearings)[0]
    turns = settings.window_turns * (_LONGER if any(map(_beside_shaft, bearings)) else 1)
    usual_s = min(turns * turn_s, settings.longest_window_s)
    return max(usual_s, settings.shortest_window_s, 1.1 * FEWEST_TURNS * turn_s)


def _beside_shaft(bearing: Bearing) -> bool:
    races = (bearing.orders.bpfo, bearing.orders.bpfi) if bearing.orders else ()
    return any(abs(order - round(order)) < _BESIDE for order in races)


def speeds_hz(bearings: Sequence[Bearing]) -> tuple[float, float]:
    """The slowest and the fastest that were stated."""
    rpms = [rpm or TYPICAL_RPM for each in bearings for rpm in (each.rpm, each.top_rpm or each.rpm)]
    return min(rpms, default=TYPICAL_RPM) / 60, max(rpms, default=TYPICAL_RPM) / 60


def top_hz_of(bearing: Bearing) -> float:
    """Five harmonics of its fastest fault with a sideband, or 24 of its shaft."""
    highest = bearing.orders.highest if bearing.orders else 0
    return FASTEST * max(5 * highest + 1, 24) * speeds_hz([bearing])[1]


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


def misfit_for_frames(seconds: float, settings: Settings) -> Doubt | None:
    """For a model that votes, which needs no speed."""
    needed_s = settings.frame / settings.rate_hz
    return _too_short(seconds, needed_s, settings.shortest_window_s) if seconds < needed_s else None


def with_band(found: Examination, band_hz: float) -> Examination:
    """With a doubt, if the band is too narrow to show that there is no fault."""
    if band_hz >= LEAST_OK_BAND_HZ:
        return found
    doubt = Doubt(Cause.BAND_UNDER_RINGING, {"band_hz": band_hz})
    return replace(found, doubts=(*found.doubts, doubt))


def _too_short(seconds: float, needed_s: float, window_s: float, turns: float = 0) -> Doubt:
    figures = {"seconds": seconds, "needed_s": needed_s, "window_s": window_s, "turns": turns}
    return Doubt(Cause.TOO_SHORT, figures)
