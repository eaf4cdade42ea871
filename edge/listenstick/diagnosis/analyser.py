"""One bearing in one signal, examined window by window and over all its windows."""

import math
from collections import deque
from dataclasses import replace

from listenstick.arrays import Floats
from listenstick.diagnosis.decision import decide, rank
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.preparing import (
    UnusableError,
    prepare,
    prepare_frames,
    window_seconds,
    with_band,
)
from listenstick.diagnosis.recipes import Recipe, recipe_for
from listenstick.diagnosis.spectra import MOST_WINDOWS
from listenstick.examination import Doubt, Examination
from listenstick.machine.bearing import Bearing
from listenstick.results import Cause, State

_AVERAGE_S = 60.0
_LASTING_S = 15.0  # as long as the monitor waits, by default, before it warns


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
        self._band_hz = math.inf  # of the latest window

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
        self._band_hz = band_hz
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
        return found if self._votes else with_band(found, self._band_hz)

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
