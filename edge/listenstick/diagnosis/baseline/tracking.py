"""The baseline's stage: each window, and the worst minute, set against the healthy machine."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from listenstick.arrays import Flags, Floats
from listenstick.diagnosis.baseline import file
from listenstick.diagnosis.baseline.comparison import (
    Comparison,
    at_speed,
    compare,
    compare_shape,
    speed_of,
)
from listenstick.diagnosis.baseline.lines import was_there
from listenstick.diagnosis.baseline.signature import LINE_BINS, Signature, measure
from listenstick.diagnosis.decision import decide
from listenstick.errors import InputError
from listenstick.examination import Departure, Doubt, Examination, Extent
from listenstick.results import Cause

DULL_S = 30.0  # longer than someone stands in the way
_STRETCH_S = 60.0


class _Record:
    """What the comparisons of one bearing's windows add up to."""

    def __init__(self, window_s: float) -> None:
        self.dull_s = 0.0  # dust outlasts a gap, and so does a departure
        self.unlearned_rpm: float | None = None
        self.worst: Departure | None = None
        self.known, self.grown = np.zeros((2, LINE_BINS), bool)  # in any stretch
        self._stretch: deque[Comparison] = deque(maxlen=max(round(_STRETCH_S / window_s), 3))
        self._unclosed = 0

    def add(self, found: Comparison, seconds: float) -> None:
        if found.departure.extent is not Extent.AT_REST:
            step_s = seconds if found.departure.treble_lost_db else -seconds
            self.dull_s = min(max(self.dull_s + step_s, 0), 1.5 * DULL_S)
        self._stretch.append(found)
        self._unclosed += 1
        if self._unclosed == self._stretch.maxlen:
            self.close_stretch()

    def close_stretch(self) -> None:
        """A file's last stretch reaches back into the one before, so that it is as long."""
        if not self._unclosed:
            return
        self._unclosed = 0
        ranked = sorted(self._stretch, key=lambda each: _size(each.departure))
        running = [each for each in ranked if each.departure.extent is not Extent.AT_REST]
        ranked = running if 4 * len(running) >= len(ranked) else ranked
        typical = ranked[(len(ranked) - 1) // 2].departure
        self.worst = max(typical, self.worst or typical, key=_size)
        if lines := [each.lines for each in ranked if each.lines]:
            self.known |= np.mean([each.known for each in lines], axis=0) >= 0.5
            self.grown |= np.mean([each.grown for each in lines], axis=0) >= 0.5


class BaselineStage:
    """Adds the departure from one sensor's baseline to examinations. It never changes it.

    With `any_gain`, as for a phone, the comparison is `compare_shape`, which takes `alarmed`.
    A baseline that no person `taught` silences no finding. One that may not be of the running
    machine shows departures, but `vouches` for nothing.
    """

    def __init__(
        self,
        baseline: Path | file.Baseline,
        *,
        array: str | None,
        channel: int | str | None,
        any_gain: bool = False,
        alarmed: bool = False,
        taught: bool = True,
        vouches: bool = True,
    ) -> None:
        self._baseline = file.load(baseline) if isinstance(baseline, Path) else baseline
        self._name = f"the baseline {baseline}" if isinstance(baseline, Path) else "the baseline"
        self._array, self._channel, self._any_gain = array, channel, any_gain
        self._compare = partial(compare_shape, alarmed=alarmed) if any_gain else compare
        self._taught, self._vouches = taught, vouches
        self._records: dict[str, _Record] = {}

    def follow(self, names: Iterable[str], window_s: float) -> None:
        """Begin to follow these bearings, in windows of this length."""
        self._records = {name: _Record(window_s) for name in names}

    def check(self, samples: Floats, rate_hz: float) -> None:
        """Raise an InputError if sound of this layout and rate cannot be compared."""
        layout = file.layout_of(samples, array=self._array, channel=self._channel)
        if self._any_gain:  # other microphones matter only through their levels
            layout = self._baseline.layout
        if layout and (cause := file.mismatch(self._baseline, layout, rate_hz)):
            raise InputError(f"{self._name} {cause}; record as it was learned, or learn another")

    def compare(
        self, examinations: Sequence[Examination], samples: Floats, rate_hz: float
    ) -> list[Examination]:
        """For the window that was examined."""
        self.check(samples, rate_hz)
        if (heard := measure(samples, rate_hz)) is None:
            return list(examinations)
        damaged = [each.bearing.name for each in examinations if _damaged(each)]
        return [self._compared(each, heard, damaged) for each in examinations]

    def _compared(
        self, examination: Examination, heard: Signature, damaged: Sequence[str]
    ) -> Examination:
        bearing = examination.bearing
        record = self._records[bearing.name]
        rpm = speed_of(bearing, examination.rpm)
        conditions = at_speed(self._baseline.conditions, rpm, variable=bearing.top_rpm is not None)
        if rpm and not conditions:
            record.unlearned_rpm = rpm
            return replace(examination, unlearned_rpm=rpm)
        found = self._compare(heard, conditions, turning=examination.rpm is not None)
        record.add(found, heard.seconds)
        if found.lines:
            examination = _marked(examination, found.lines.known, found.lines.grown)
        return self._with(examination, found.departure, damaged)

    def summary(self, examinations: Sequence[Examination]) -> list[Examination]:
        """For everything heard: the typical window of the worst minute."""
        damaged = [each.bearing.name for each in examinations if _damaged(each)]
        compared = []
        for examination in examinations:
            record = self._records[examination.bearing.name]
            record.close_stretch()
            if record.worst is None:
                compared.append(replace(examination, unlearned_rpm=record.unlearned_rpm))
            else:
                marked = _marked(examination, record.known, record.grown)
                compared.append(self._with(marked, record.worst, damaged))
        return compared

    def _with(
        self, examination: Examination, departure: Departure, damaged: Sequence[str]
    ) -> Examination:
        name = examination.bearing.name
        # One damaged bearing changes the whole machine's sound, and should not condemn the rest.
        neighbours = tuple(sorted(set(damaged) - {name}))
        dull = (Doubt(Cause.TREBLE_LOST),) * (self._records[name].dull_s >= DULL_S)
        # Impacts with no rate have no lines to know them by, only the impulsiveness.
        usual = departure.extent is Extent.WITHIN and not departure.levels_only
        findings = tuple(
            f if f.fault or f.rate_hz else replace(f, in_baseline=usual)
            for f in examination.findings
        )
        if not self._taught:
            findings = tuple(replace(finding, in_baseline=False) for finding in findings)
        return replace(
            examination,
            findings=findings,
            doubts=(*examination.doubts, *dull),
            departure=replace(
                departure,
                shared=len(self._records) > 1,
                damaged_neighbours=neighbours,
                vouches=self._vouches,
            ),
        )


def _marked(examination: Examination, known: Flags, grown: Flags) -> Examination:
    findings = tuple(
        replace(finding, in_baseline=was_there(finding, known=known, grown=grown))
        for finding in examination.findings
    )
    return replace(examination, findings=findings)


def _damaged(examination: Examination) -> bool:
    return any(finding.strong for finding in decide(examination).findings)


def _size(departure: Departure) -> tuple[Extent, float]:
    return departure.extent, departure.health_db
