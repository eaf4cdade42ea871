"""A listener that sets what another one hears against the baseline."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis.baseline import file, verdicts
from listenstick.diagnosis.baseline.comparing import Comparison, at_speed, compare, speed_of
from listenstick.diagnosis.baseline.lines import were_there
from listenstick.diagnosis.baseline.signature import LINE_BINS, Meter, Signature
from listenstick.diagnosis.bearing import Bearing
from listenstick.diagnosis.hearing import Hearing
from listenstick.diagnosis.listener import FEWEST_TURNS, LEAST_OK_RATE_HZ, SHORTEST_S
from listenstick.diagnosis.quality import NOT_NUMBERS
from listenstick.diagnosis.verdict import State, Verdict
from listenstick.errors import InputError

DULL_S = 30.0  # longer than someone stands in the way
_STRETCH_S = 60.0
_SEVERITY = {State.STOPPED: 0, State.OK: 1, State.WARNING: 2, State.DAMAGE: 3}


def with_baseline(
    listeners: Mapping[str, Hearing],
    bearings: Iterable[Bearing],
    path: Path,
    *,
    array: str | None,
    channel: int | str | None,
) -> dict[str, Hearing]:
    """The listeners to one array's bearings, each with the baseline in `path` around it."""
    machine = _Machine(path, array, channel, listeners)
    by_name = {bearing.name: bearing for bearing in bearings}
    return {name: BaselineListener(by_name[name], machine) for name in listeners}


class _Machine:
    """What the bearings in one array's sound share."""

    def __init__(
        self,
        path: Path,
        array: str | None,
        channel: int | str | None,
        listeners: Mapping[str, Hearing],
    ) -> None:
        self.baseline = file.load(path)
        self.listeners = listeners
        self.at_fault: set[str] = set()  # the bearings whose latest window showed damage
        self._path, self._array, self._channel = path, array, channel
        self._meter = Meter()

    def measure(self, samples: Floats, rate_hz: float) -> Signature | None:
        layout = file.layout_of(samples, array=self._array, channel=self._channel)
        if layout and (cause := file.mismatch(self.baseline, layout, rate_hz)):
            raise InputError(
                f"the baseline {self._path} {cause}; record as it was learned, or learn another"
            )
        return self._meter.measure(samples, rate_hz)


class BaselineListener:
    """Implements `Hearing`. Nothing that it hears changes the baseline."""

    def __init__(self, bearing: Bearing, machine: _Machine) -> None:
        self.inner = machine.listeners[bearing.name]
        self._bearing, self._machine = bearing, machine
        self._dull_s = 0.0
        self._stretch: deque[Comparison] = deque(maxlen=max(round(_STRETCH_S / self.window_s), 3))
        self._unclosed = 0
        self._worst: Comparison | None = None
        self._known, self._grown = np.zeros((2, LINE_BINS), bool)  # in any stretch
        self._undecided = True  # so far, only for want of a speed, length or treble
        self._unusable = self._windows = 0
        self._doubt: Verdict | None = None  # on an unusable window
        self._other_rpm: float | None = None

    @property
    def window_s(self) -> float:
        return self.inner.window_s

    def add(self, samples: Floats, rate_hz: float) -> Verdict:
        heard = self._machine.measure(samples, rate_hz)
        return self._window(self.inner.add(samples, rate_hz), heard, rate_hz)

    def hear(self, samples: Floats, rate_hz: float) -> Verdict:
        heard = self._machine.measure(samples, rate_hz)
        return self._window(self.inner.hear(samples, rate_hz), heard, rate_hz)

    def reset(self) -> None:
        self.inner.reset()  # dust outlasts a gap, and so does a departure

    def summary(self) -> Verdict:
        """The inner verdict, against the typical window of the worst minute."""
        self._close_stretch()
        verdict, worst = self.inner.summary(), self._worst
        if worst is None:
            return verdicts.at_other_speed(verdict, self._other_rpm) if self._other_rpm else verdict
        others = (each for each in self._machine.listeners.values() if each is not self.inner)
        verdict = self._joined(
            verdict,
            worst,
            undecided=self._undecided,
            familiar=were_there(verdict, known=self._known, grown=self._grown),
            at_fault={other.bearing for each in others if _damaged(other := each.summary())},
        )
        doubt = self._doubt
        if doubt is None or verdict.state is not State.OK:
            return verdict
        # The inner listener's rule again, since its `unknown` or `warning` may have been overruled.
        if 4 * self._unusable > self._windows or doubt.reason == NOT_NUMBERS:
            reason = f"In {self._unusable} of {self._windows} windows: {doubt.reason}"
            return replace(doubt, state=State.UNKNOWN, reason=reason)
        return verdict

    def _window(self, verdict: Verdict, heard: Signature | None, rate_hz: float) -> Verdict:
        machine, name = self._machine, self._bearing.name
        machine.at_fault = machine.at_fault - {name} | ({name} if _damaged(verdict) else set())
        self._windows += 1
        if heard is None:
            self._unusable += 1
            if self._doubt is None or verdict.reason == NOT_NUMBERS:
                self._doubt = verdict
            return verdict
        rpm = speed_of(self._bearing, verdict)
        variable = self._bearing.top_rpm is not None
        conditions = at_speed(machine.baseline.conditions, rpm, variable=variable)
        if rpm and not conditions:
            self._other_rpm = rpm
            return verdicts.at_other_speed(verdict, rpm)
        found = compare(heard, conditions, turning=verdict.rpm is not None)
        if found.state is not State.STOPPED:
            step_s = heard.seconds if found.treble_lost_db else -heard.seconds
            self._dull_s = min(max(self._dull_s + step_s, 0), 1.5 * DULL_S)
        stated_rpm = self._bearing.rpm
        undecided = not stated_rpm or heard.seconds < max(
            60 * FEWEST_TURNS / stated_rpm, SHORTEST_S
        )
        undecided |= rate_hz < LEAST_OK_RATE_HZ
        self._undecided &= undecided
        self._stretch.append(found)
        self._unclosed += 1
        if self._unclosed == self._stretch.maxlen:
            self._close_stretch()
        lines = found.lines
        return self._joined(
            verdict,
            found,
            undecided=undecided,
            familiar=bool(lines and were_there(verdict, known=lines.known, grown=lines.grown)),
            at_fault=machine.at_fault - {name},
        )

    def _joined(
        self,
        verdict: Verdict,
        found: Comparison,
        *,
        undecided: bool,
        familiar: bool,
        at_fault: set[str],
    ) -> Verdict:
        # In a range of speeds, a strong fault is only a warning until the speed is found.
        speedless = self._bearing.top_rpm and not verdict.rpm
        if verdict.state is State.WARNING and familiar and not speedless:
            verdict = verdicts.excused(verdict)
        if found.state is State.STOPPED and not verdict.faults:
            return verdicts.stopped(verdict, found)
        verdict = replace(verdict, health_db=found.health_db, changes=found.changes)
        # Any other doubt of the inner listener's, such as a fast ramp, goes for the levels too.
        if verdict.state is State.UNKNOWN and not undecided:
            return verdict
        if found.state.flagged and at_fault:
            return verdicts.explained(verdict, at_fault)
        if found.state.flagged:
            return verdicts.departed(verdict, found, shared=len(self._machine.listeners) > 1)
        if verdict.state.flagged:
            return verdict
        if self._dull_s >= DULL_S:
            return verdicts.dull(verdict)
        return verdicts.matching(verdict, found)

    def _close_stretch(self) -> None:
        """A file's last stretch reaches back into the one before, so that it is as long."""
        if not self._unclosed:
            return
        self._unclosed = 0
        ranked = sorted(self._stretch, key=_rank)
        running = [each for each in ranked if each.state is not State.STOPPED]
        ranked = running if 4 * len(running) >= len(ranked) else ranked
        typical = ranked[(len(ranked) - 1) // 2]
        self._worst = max(typical, self._worst or typical, key=_rank)
        if lines := [each.lines for each in ranked if each.lines]:
            self._known |= np.mean([each.known for each in lines], axis=0) >= 0.5
            self._grown |= np.mean([each.grown for each in lines], axis=0) >= 0.5


def _damaged(verdict: Verdict) -> bool:
    return verdict.state is State.DAMAGE and bool(verdict.faults)


def _rank(found: Comparison) -> tuple[int, float]:
    return _SEVERITY[found.state], found.health_db
