"""The latest windows, kept so that impacts can be located once a verdict has given their rate."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from listenstick.arrays import Floats
from listenstick.diagnosis.array.cyclic import Cyclic, Source, cyclic_of, cyclic_sources
from listenstick.diagnosis.array.field import Field

MOST_WINDOWS = 4

_SECONDS = 12.0
_SAME_RATE = 0.015  # as a share

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class _Window:
    field: Field
    envelope: Floats  # the spectrum that shows the bearing's lines best
    cyclic: dict[float, Cyclic]  # by rate, as far as asked for

    def at(self, rate_hz: float) -> Cyclic:
        return _once(self.cyclic, rate_hz, lambda: cyclic_of(self.field, self.envelope, rate_hz))


class Trail:
    def __init__(self, window_s: float, *, most_sources: int) -> None:
        count = min(max(int(_SECONDS / window_s), 1), MOST_WINDOWS)
        self._windows: deque[_Window] = deque(maxlen=count)
        self._most_sources = most_sources
        self._sources: dict[float, list[Source]] = {}
        self._broken = False

    @property
    def fields(self) -> list[Field]:
        return [window.field for window in self._windows]

    def end(self) -> None:
        """A gap. The windows stay until the next one comes, for the summary."""
        self._broken = True

    def add(self, field: Field, envelope: Floats) -> None:
        if self._broken or (self._windows and self._windows[-1].field.rate_hz != field.rate_hz):
            self._windows.clear()
        self._windows.append(_Window(field, envelope, {}))
        self._sources, self._broken = {}, False

    def sources(self, rate_hz: float) -> list[Source]:
        """Where impacts at this rate come from, the strongest first."""

        def find() -> list[Source]:
            each = [window.at(rate_hz) for window in self._windows]
            return cyclic_sources(each, most=self._most_sources)

        return _once(self._sources, rate_hz, find) if self._windows else []


def _once(known: dict[float, _Result], rate_hz: float, work: Callable[[], _Result]) -> _Result:
    for known_hz, result in known.items():
        if abs(known_hz / rate_hz - 1) < _SAME_RATE:
            return result
    known[rate_hz] = work()
    return known[rate_hz]
