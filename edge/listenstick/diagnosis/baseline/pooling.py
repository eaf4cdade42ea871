"""One bearing's latest windows, averaged, in which a faint fault is sought that is new."""

from collections import deque
from dataclasses import replace

import numpy as np

from listenstick.diagnosis.baseline.comparison import Comparison
from listenstick.diagnosis.baseline.lines import POOLED, known_peaks, tallest_near
from listenstick.diagnosis.measure.averaging import averaged_spectra, same_axis
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.diagnosis.score.since_baseline import new_fault
from listenstick.diagnosis.score.work import without_knocks
from listenstick.examination import Examination, Extent
from listenstick.machine.bearing import Bearing
from listenstick.machine.speeds import same_speed
from listenstick.results import Finding

_STEADY_DB = 1.0  # the levels of one window scatter by this much


class Pool:
    """A full pool that has shown nothing lately is searched only when all its windows are new."""

    def __init__(self) -> None:
        self._recent: deque[Spectra] = deque(maxlen=POOLED)
        self._fruitless = 0  # windows since it was empty, or last showed a fault

    def _clear(self) -> None:
        self._recent.clear()
        self._fruitless = 0

    def add(
        self, examination: Examination, spectra: Spectra | None, found: Comparison
    ) -> Finding | None:
        """Take in a window. The finding is never strong: a strong fault needs no baseline."""
        usual, departure = found.usual.envelope, found.departure
        examined = examination.bearing.orders and examination.speed and not examination.speed_lost
        own = departure.extent is not Extent.AT_REST and not departure.elsewhere
        own &= not departure.by_work  # which may uncover old lines
        if not (spectra and examined and own and usual) or usual.faintest is None:
            self._clear()
            return None
        if self._recent and not same_axis(self._recent[-1], spectra):
            self._clear()
        self._recent.append(spectra)
        self._fruitless += 1
        if self._fruitless > POOLED and self._fruitless % POOLED:
            return None
        pooled = without_knocks(averaged_spectra([*self._recent]), [examination.bearing])
        quieter_db = max(-float(np.median(found.ringing_change_db)) - _STEADY_DB, 0)
        known = known_peaks(usual, pooled.peaks, quieter_db=quieter_db)
        new = new_fault(pooled, known, _at_likely_speed(examination, found.usual.rpm))
        if not (new and new.rate_hz) or self._in_one_window(new.rate_hz):
            return None
        self._fruitless = 0
        return new

    def _in_one_window(self, hz: float) -> bool:
        """Whether one of three or more holds most of this line. It must not echo in the rest."""
        *others, most = sorted(tallest_near(window, hz) - 1 for window in self._recent)
        return len(others) > 1 and most > sum(others)


def _at_likely_speed(examination: Examination, learned_rpm: tuple[float, ...]) -> Bearing:
    """A shaft that is too faint to hear turns as stated, as it was learned, or in between."""
    bearing = examination.bearing
    if examination.rpm:
        return replace(bearing, rpm=examination.rpm, top_rpm=None, rpm_measured=True)
    assert bearing.rpm
    rpms = [bearing.rpm, *(r for r in learned_rpm if same_speed(r, bearing.rpm))]
    return replace(bearing, rpm=min(rpms), top_rpm=max(rpms) if max(rpms) > min(rpms) else None)
