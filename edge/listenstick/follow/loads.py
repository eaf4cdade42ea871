"""Whether a sound that is flagged is only a new load, which a monitor may learn.

A new load is the same sound 7 to 15 dB louder, of which a part came as a step. On a machine that is
fed, it may have any shape.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from listenstick.diagnosis.baseline.comparison import LARGE_DB
from listenstick.diagnosis.decision import decide, sound_of, verdict_on
from listenstick.diagnosis.measure.levels import SAME_LEVEL_DB
from listenstick.examination import Examination, Extent
from listenstick.follow.learner import MOST_SHIFT_DB
from listenstick.results import State, Verdict

_STEP_S = 300.0  # a load changes the level in so little time, and wear does not


class LoadSteps:
    """Of one sensor's windows, as a baseline's stage has left them."""

    def __init__(self) -> None:
        self.unloaded: list[Verdict] | None = None  # under a new load: those without the departure
        self.heard_s = 0.0  # its owner counts it
        # The loudness of the latest usual windows, each with the sound heard until then.
        self._usual: deque[tuple[float, float]] = deque([(0.0, 0.0)])
        self._stepped_to_db = np.inf  # by a step too small to depart, while it stays louder

    def add(self, compared: Sequence[Examination]) -> None:
        departure, decision = compared[0].departure, decide(compared[0])
        if not departure or departure.first_rpm:
            self.unloaded = None
        elif departure.extent is Extent.WITHIN and decision.state is State.OK:
            self._add_usual(departure.loudness_db)
        elif decision.state.flagged:
            same = departure.only_louder and sound_of(compared[0], decision).as_learned
            # A deep bed of feed may make a mere roar, of any shape.
            flooded = compared[0].bearing.machine_type.fed and not decision.conditions
            load = (self._has_stepped(departure.loudness_db) or self.unloaded) and (
                flooded or (same and departure.loudness_db < LARGE_DB)
            )
            plain = (replace(each, departure=None) for each in compared)
            self.unloaded = list(map(verdict_on, plain)) if load else None
            if load:
                self._stepped_to_db = departure.loudness_db
            elif same or flooded:  # it crept up, and goes on creeping
                self._usual.clear()
        elif self.unloaded:
            self.unloaded = list(map(verdict_on, compared))

    def _add_usual(self, loudness_db: float) -> None:
        self.unloaded = None
        if loudness_db < SAME_LEVEL_DB:
            self._stepped_to_db = np.inf
        elif loudness_db - self._before_db >= SAME_LEVEL_DB:
            self._stepped_to_db = loudness_db
        self._usual.append((self.heard_s, loudness_db))
        while self._usual[0][0] < self.heard_s - _STEP_S:
            self._usual.popleft()

    @property
    def _before_db(self) -> float:
        """The usual loudness of a few minutes ago. Where there was none, nothing is a step."""
        return float(np.median([db for _, db in islice(self._usual, 5)] or [np.nan]))

    def _has_stepped(self, loudness_db: float) -> bool:
        """Just now, or earlier to a level from which it has crept no more than refining allows."""
        stayed = abs(self._before_db - self._stepped_to_db) < MOST_SHIFT_DB
        return stayed or loudness_db - self._before_db >= SAME_LEVEL_DB
