"""What the comparisons of one bearing's windows add up to."""

from collections import deque

from listenstick.diagnosis.baseline.comparison import Comparison
from listenstick.diagnosis.baseline.pooling import Pool
from listenstick.diagnosis.measure.windows import STRETCH_S
from listenstick.examination import Extent
from listenstick.results import Finding

DULL_S = 30.0  # longer than someone stands in the way


class ComparisonLog:
    def __init__(self, window_s: float) -> None:
        self.dull_s = 0.0  # dust outlasts a gap, and so does a departure
        self.unlearned_rpm: float | None = None
        self.worst: Comparison | None = None
        self.new_fault: Finding | None = None  # in any stretch
        self.pool = Pool()
        self._stretch: deque[Comparison] = deque(maxlen=max(round(STRETCH_S / window_s), 3))
        self._new: deque[Finding | None] = deque(maxlen=self._stretch.maxlen)
        self.silences: deque[bool] = deque(maxlen=3)  # one window may seem to hear it by chance
        self._unclosed = 0

    def add(self, found: Comparison, new: Finding | None, seconds: float) -> None:
        if found.departure.extent is not Extent.AT_REST:
            step_s = seconds if found.departure.treble_lost_db else -seconds
            self.dull_s = min(max(self.dull_s + step_s, 0), 1.5 * DULL_S)
        self._stretch.append(found)
        self._new.append(new)
        self._unclosed += 1
        if self._unclosed == self._stretch.maxlen:
            self.close_stretch()

    def close_stretch(self) -> None:
        """A file's last stretch reaches back into the one before, so that it is as long."""
        if not self._unclosed:
            return
        self._unclosed = 0
        ranked = sorted(self._stretch, key=_size)
        running = [each for each in ranked if each.departure.extent is not Extent.AT_REST]
        ranked = running if 4 * len(running) >= len(ranked) else ranked
        typical = ranked[(len(ranked) - 1) // 2]
        self.worst = max(typical, self.worst or typical, key=_size)
        for new in filter(None, self._new):
            if 2 * sum(bool(each and each.fault == new.fault) for each in self._new) >= len(ranked):
                self.new_fault = new


def _size(found: Comparison) -> tuple[Extent, int, float]:
    """However large, a neighbour's departure ranks under one in doubt, and that under the rest."""
    departure = found.departure
    if found.unlearned_speed or (found.unlearned_load and departure.extent is Extent.WITHIN):
        return Extent.SMALL, 1, departure.health_db
    if departure.elsewhere:
        return min(departure.extent, Extent.SMALL), 0, departure.health_db
    return departure.extent, 2, departure.health_db
