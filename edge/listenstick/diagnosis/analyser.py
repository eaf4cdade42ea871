"""The bearings in one signal, examined together, window by window and over all its windows."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from listenstick.diagnosis.decision import decide, rank
from listenstick.diagnosis.measure import Measurement
from listenstick.diagnosis.measure.averaging import MOST_WINDOWS
from listenstick.diagnosis.measure.windows import STRETCH_S, misfit, window_seconds, with_band
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.recipes import Recipe, recipe_for
from listenstick.examination import Deferred, Doubt, Examination
from listenstick.machine.bearing import Bearing
from listenstick.results import Cause, State

_LASTING_S = 15.0  # as long as the monitor waits, by default, before it warns


def averaged_windows(window_s: float) -> int:
    return min(max(round(STRETCH_S / window_s), 2), MOST_WINDOWS)


class ChannelAnalyser:
    """Examines each window, and all of them together, in constant memory.

    It reports on `bearings`, in their order. The `others` are heard too, and compete for lines.
    A `live` one consults the last minute's average wherever a window alone shows no fault.
    """

    def __init__(
        self,
        bearings: Sequence[Bearing],
        model: Model,
        *,
        others: Sequence[Bearing] = (),
        live: bool = False,
    ) -> None:
        self._settings, self._votes = model.metadata.settings, model.metadata.votes
        self._live = live
        self.window_s = window_seconds([*bearings, *others], self._settings)
        if self._votes:
            self.window_s = self._settings.shortest_window_s
        self._averaged = averaged_windows(self.window_s)
        self._recipe: Recipe = recipe_for(bearings, others, model, live=live, kept=self._averaged)
        self._run = max(math.ceil(_LASTING_S / self.window_s), 3)  # windows
        self._summaries = [_Summary(bearing, self._run) for bearing in bearings]
        self._unaveraged = 0  # windows
        self._skimmed: list[Deferred] = []  # those of them that are not examined yet
        self._seconds = self._band_hz = math.inf  # of the latest window

    def reset(self) -> None:
        """Start afresh after a gap: what follows may be another machine."""
        self._close_stretch()
        self._recipe.reset()
        for summary in self._summaries:
            summary.run.clear()

    def examine(self, heard: Measurement) -> list[Examination]:
        """Take in a window."""
        found = self.add(heard)
        if self._live and any(map(_may_hide_more, found)):
            # Were the flagged windows averaged too, one odd window would echo for a minute.
            averages = self._fitting(self._recipe.average(self._averaged, quiet_only=True))
            found = [_plainer(*pair) for pair in zip(found, averages, strict=True)]
        return [self._with_band(each) for each in found]

    def add(self, heard: Measurement) -> list[Examination]:
        """Take in a window, and examine it by itself."""
        if doubt := self.skim(heard):
            return [Examination(summary.bearing, doubts=(doubt,)) for summary in self._summaries]
        return self._catch_up()

    def skim(self, heard: Measurement) -> Doubt | None:
        """Take in a window for the summary alone. Returns why it is of no use, if it is not."""
        if doubt := heard.unfit(votes=self._votes):
            for summary in self._summaries:
                summary.lose(doubt)
            return doubt
        if self._unaveraged == self._averaged:
            self._close_stretch()
        if (self._seconds, self._band_hz) != (heard.seconds, heard.band_hz):
            self._catch_up()  # which needs those of the windows before
        self._seconds, self._band_hz = heard.seconds, heard.band_hz
        self._unaveraged += 1
        self._skimmed.append(self._recipe.window(heard))
        return None

    def _catch_up(self) -> list[Examination]:
        """Examine each window that was skimmed. Returns what the last one shows."""
        found: list[Examination] = []
        for window in self._skimmed:
            found = self._fitting(window())
            for summary, each in zip(self._summaries, found, strict=True):
                summary.add(each)
        self._skimmed = []
        return found

    def _says_all(self, averages: Sequence[Examination]) -> bool:
        """Whether no skimmed window could add to these. A lasting fault is in a few in a row."""
        tried = [*self._skimmed[:: self._run], *self._skimmed[-1:]]
        return all(
            (average.rpm or average.findings)
            and (
                _named_state(average) is State.DAMAGE
                or all(
                    _named_state(each()[n]).severity <= _named_state(average).severity
                    for each in tried
                )
            )
            for n, average in enumerate(averages)
        )

    def summary(self) -> list[Examination]:
        """Of everything heard: its worst minute, or a fault that lasted."""
        self._close_stretch()
        return [self._with_band(summary.whole()) for summary in self._summaries]

    def _fitting(self, found: Sequence[Examination]) -> list[Examination]:
        """Those to report. A window that will do for one bearing may not for another."""
        reported = list(found)
        for n, each in enumerate([] if self._votes else reported):
            if doubt := misfit(each.bearing, self._seconds, self._band_hz, self._settings):
                reported[n] = Examination(each.bearing, doubts=(doubt,))
        return reported

    def _with_band(self, found: Examination) -> Examination:
        """A model that votes knows the band that it was trained in, and refuses a narrower one."""
        return found if self._votes else with_band(found, self._band_hz)

    def _close_stretch(self) -> None:
        if self._unaveraged:
            averages = self._fitting(self._recipe.average(self._averaged))
            if not self._says_all(averages):
                self._catch_up()
            for summary, average in zip(self._summaries, averages, strict=True):
                summary.close_stretch(average, passed_over=len(self._skimmed))
            self._skimmed = []
        self._unaveraged = 0


class _Summary:
    """What one bearing's windows add up to."""

    def __init__(self, bearing: Bearing, run: int) -> None:
        self.bearing = bearing
        # Windows in a row that put the same fault first.
        self.run: deque[Examination] = deque(maxlen=run)
        self._stretch: list[Examination] = []  # the windows that no average covers yet
        self._worst: Examination | None = None
        self._lasting: Examination | None = None  # the worst that all windows of a run reached
        self._loss: Doubt | None = None
        self._lost = self._windows = 0

    def lose(self, doubt: Doubt) -> None:
        self._loss = self._loss or doubt
        self._lost, self._windows = self._lost + 1, self._windows + 1

    def add(self, found: Examination) -> None:
        self._windows += 1
        self._stretch.append(found)
        if self.run and _faults(self.run[-1])[:1] != _faults(found)[:1]:
            self.run.clear()
        self.run.append(found)
        if _faults(found) and len(self.run) == self.run.maxlen:
            mildest = min(self.run, key=rank)
            self._lasting = max(mildest, self._lasting or mildest, key=rank)

    def close_stretch(self, average: Examination, *, passed_over: int) -> None:
        if passed_over:
            self._windows += passed_over
            self.run.clear()
        else:
            # Where the speed jumps about, averaging can smear what most windows show by
            # themselves: a fault's lines, or the shaft's.
            typical = sorted(self._stretch, key=rank)[(len(self._stretch) - 1) // 2]
            named = len(self._stretch) > 2 and _faults(typical) and not _faults(average)
            turning = 2 * sum(bool(each.rpm) for each in self._stretch) >= len(self._stretch)
            if named or (turning and typical.rpm and not (average.rpm or average.findings)):
                average = typical
        self._worst = max(average, self._worst or average, key=rank)
        self._stretch = []

    def whole(self) -> Examination:
        worst, loss = self._worst, self._loss
        if worst is None:
            return Examination(self.bearing, doubts=(loss or Doubt(Cause.NO_AUDIO),))
        # Averaging dilutes a fault that is there for only part of a minute, as under load.
        if self._lasting and set(_faults(worst)) <= set(_faults(self._lasting)):
            worst = max(worst, self._lasting, key=lambda each: rank(each)[:2])
        if loss is None:
            return worst
        loss = replace(loss, windows=(self._lost, self._windows))
        doubts = (loss,) * (4 * self._lost > self._windows)  # a short piece after a gap is normal
        return replace(worst, doubts=(*doubts, *worst.doubts), left_out=loss)


def _may_hide_more(alone: Examination) -> bool:
    examined = alone.spectrum is not None or alone.votes is not None
    return examined and not _faults(alone)


def _plainer(alone: Examination, average: Examination) -> Examination:
    adds = _faults(average) or (average.findings and not alone.findings)
    return average if adds and _may_hide_more(alone) else alone


def _named_state(examination: Examination) -> State:
    """Its state where it names a fault, and else `ok`."""
    decision = decide(examination)
    return decision.state if decision.faults else State.OK


def _faults(examination: Examination) -> tuple[str, ...]:
    return decide(examination).faults
