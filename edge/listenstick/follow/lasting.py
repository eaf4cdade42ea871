"""Whether a sound that could be anyone's has lasted for long enough to be the machine's.

A machine's own sound is in every window, and another's only in some. So each band that has risen,
the hiss and the impacts have a clock of their own, and the sounds of several neighbours in turn do
not add up.
"""

from collections.abc import Hashable, Set

from listenstick.diagnosis.baseline.carrying import GONE_S

_TAKEN_BACK = 2.0  # times its length by a window that lacks it, so it must be in two of three


class Lasting:
    def __init__(self) -> None:
        self._clocks: dict[Hashable, tuple[float, float]] = {}  # heard for, and missing for

    def add(self, marks: Set[Hashable], seconds: float) -> float:
        """Take in a window of the running machine. Returns how long its oldest mark has lasted."""
        for mark in marks | self._clocks.keys():
            heard_s, missing_s = self._clocks.pop(mark, (0.0, 0.0))
            if mark in marks:
                self._clocks[mark] = heard_s + seconds, 0.0
            elif missing_s + seconds < GONE_S:
                self._clocks[mark] = max(heard_s - _TAKEN_BACK * seconds, 0), missing_s + seconds
        return max((self._clocks[mark][0] for mark in marks), default=0.0)
