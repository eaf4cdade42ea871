"""One bearing in one signal, examined window by window and over all its windows."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
import soxr

from listenstick.arrays import Floats
from listenstick.diagnosis import quality
from listenstick.diagnosis.decision import decide, rank
from listenstick.diagnosis.metadata import USABLE_BAND, Settings
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.recipes import Recipe, recipe_for
from listenstick.diagnosis.recipes.default import TYPICAL_RPM
from listenstick.diagnosis.spectra import MOST_WINDOWS
from listenstick.examination import Doubt, Examination
from listenstick.machine.bearing import Bearing
from listenstick.results import Cause, State

FEWEST_TURNS = 15  # with fewer, a fault's line merges with a shaft harmonic's
SHORTEST_S = 0.25
# Impacts make a housing ring mostly above 2 kHz. A slower recording can show a fault, but cannot
# show that there is none.
LEAST_OK_RATE_HZ = 5000.0
_AVERAGE_S = 60.0
_LASTING_S = 15.0  # as long as the monitor waits, by default, before it warns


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
    band_hz = USABLE_BAND * min(rate_hz, settings.rate_hz)
    order = bearing.orders.highest if bearing.orders else 5
    strike_hz = order * (bearing.rpm or TYPICAL_RPM) / 60
    if band_hz < 2.5 * strike_hz:
        figures = {"strike_hz": strike_hz, "band_hz": band_hz}
        raise UnusableError(Doubt(Cause.BAND_UNDER_IMPACTS, figures))
    usable = _usable(samples)
    usable -= usable.mean(axis=1, keepdims=True)
    return _resampled(usable / usable.std(axis=1, keepdims=True), rate_hz, settings), band_hz


def prepare_frames(samples: Floats, rate_hz: float, settings: Settings) -> tuple[Floats, float]:
    """As `prepare`, for a model that votes: the speed is not needed, and the scale is kept."""
    seconds, needed_s = samples.shape[-1] / rate_hz, settings.frame / settings.rate_hz
    if seconds < needed_s:
        raise _too_short(seconds, needed_s, settings.shortest_window_s)
    band_hz = USABLE_BAND * min(rate_hz, settings.rate_hz)
    return _resampled(_usable(samples), rate_hz, settings), band_hz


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


class ChannelAnalyser:
    """Examines each window, and all of them together, in constant memory.

    A `live` one consults the last minute's average wherever a window alone shows no fault.
    """

    def __init__(self, bearing: Bearing, model: Model, *, live: bool = False) -> None:
        self.bearing = bearing
        self._settings, self._votes = model.metadata.settings, model.metadata.votes
        self._live = live
        self.window_s = window_seconds(bearing, self._settings)
        if self._votes:
            self.window_s = self._settings.shortest_window_s
        self._recipe: Recipe = recipe_for(bearing, model, live=live)
        self._averaged = min(max(round(_AVERAGE_S / self.window_s), 2), MOST_WINDOWS)
        self._stretch: list[Examination] = []  # the windows that no average covers yet
        self._worst: Examination | None = None
        self._run: deque[Examination] = deque(maxlen=max(math.ceil(_LASTING_S / self.window_s), 3))
        self._lasting: Examination | None = None  # the worst that all windows of a run reached
        self._first_loss: Doubt | None = None
        self._lost = self._windows = 0
        self._rate_hz: float = self._settings.rate_hz  # of the latest window

    def reset(self) -> None:
        """Start afresh after a gap: what follows may be another machine."""
        self._close_stretch()
        self._recipe.reset()
        self._run.clear()

    def examine(self, samples: Floats, rate_hz: float) -> Examination:
        """Take in a window of channels × samples."""
        found = self.add(samples, rate_hz)
        alone = decide(found)
        if self._live and not alone.faults and alone.state is not State.UNKNOWN:
            # Were the flagged windows averaged too, one odd window would echo for a minute.
            average = self._recipe.average(self._averaged, quiet_only=True)
            decision = decide(average)
            if decision.faults or (decision.state.flagged and alone.state is State.OK):
                found = average
        return self._with_band(found)

    def add(self, samples: Floats, rate_hz: float) -> Examination:
        """Take in a window, and examine it by itself."""
        self._rate_hz = rate_hz
        self._windows += 1
        try:
            if self._votes:
                channels, band_hz = prepare_frames(samples, rate_hz, self._settings)
            else:
                channels, band_hz = prepare(samples, rate_hz, self.bearing, self._settings)
        except UnusableError as error:
            if self._first_loss is None or error.doubt.cause is Cause.NOT_NUMBERS:
                self._first_loss = error.doubt
            self._lost += 1
            return Examination(self.bearing, doubts=(error.doubt,))
        if len(self._stretch) == self._averaged:
            self._close_stretch()
        found = self._recipe.window(channels, band_hz=band_hz)
        self._stretch.append(found)
        self._extend_run(found)
        return found

    def summary(self) -> Examination:
        """Of everything heard: its worst minute, or a fault that lasted."""
        self._close_stretch()
        worst, loss = self._worst, self._first_loss
        if worst is None:
            return Examination(self.bearing, doubts=(loss or Doubt(Cause.NO_AUDIO),))
        # Averaging dilutes a fault that is there for only part of a minute, as under load.
        if self._lasting and set(_faults(worst)) <= set(_faults(self._lasting)):
            worst = max(worst, self._lasting, key=lambda each: rank(each)[:2])
        worst = self._with_band(worst)
        if loss is None:
            return worst
        loss = replace(loss, windows=(self._lost, self._windows))
        # A quiet start or one overload is normal. Lost values mean that the file is not sound.
        if 4 * self._lost > self._windows or loss.cause is Cause.NOT_NUMBERS:
            worst = replace(worst, doubts=(loss, *worst.doubts))
        return replace(worst, left_out=loss)

    def _extend_run(self, found: Examination) -> None:
        """A run is of windows in a row that put the same fault first."""
        if self._run and _faults(self._run[-1])[:1] != _faults(found)[:1]:
            self._run.clear()
        self._run.append(found)
        if _faults(found) and len(self._run) == self._run.maxlen:
            mildest = min(self._run, key=rank)
            self._lasting = max(mildest, self._lasting or mildest, key=rank)

    def _with_band(self, found: Examination) -> Examination:
        """A model that votes knows the band that it was trained in, and refuses a narrower one."""
        if self._rate_hz >= LEAST_OK_RATE_HZ or self._votes:
            return found
        figures = {"band_hz": USABLE_BAND * self._rate_hz, "rate_hz": self._rate_hz}
        return replace(found, doubts=(*found.doubts, Doubt(Cause.BAND_UNDER_RINGING, figures)))

    def _close_stretch(self) -> None:
        if not self._stretch:
            return
        found = self._recipe.average(self._averaged)
        # Where the speed jumps about, averaging can smear what most windows show by themselves.
        typical = sorted(self._stretch, key=rank)[(len(self._stretch) - 1) // 2]
        if len(self._stretch) > 2 and _faults(typical) and not _faults(found):
            found = typical
        self._worst = max(found, self._worst or found, key=rank)
        self._stretch = []


def _faults(examination: Examination) -> tuple[str, ...]:
    return decide(examination).faults
