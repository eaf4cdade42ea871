"""The spectrum to show for a bearing, with the lines that were found in it and its time."""

from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

from listenstick.follow.alarm import AlarmStatus
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.events import Event
from listenstick.results import Line, Spectrum


@dataclass(frozen=True)
class DatedSpectrum:
    spectrum: Spectrum
    lines: tuple[Line, ...]
    # The latest window, the last that showed the alarm's fault, or the one that raised the alarm.
    of: Literal["window", "alarm", "raising"]
    time: float  # seconds since 1970


class SpectrumDates:
    """Dates each spectrum by when it is first shown to this, which must be after every window."""

    def __init__(self, clock: MonitorClock) -> None:
        self._clock = clock
        self._uptimes_s: WeakKeyDictionary[Spectrum, float] = WeakKeyDictionary()

    def choose(self, status: AlarmStatus, raising: Event | None) -> DatedSpectrum | None:
        """An alarm's own evidence, where that is still to be had, and else the latest window."""
        shown, heard = status.shown, status.heard
        latest = None
        if heard.spectrum:
            latest = DatedSpectrum(
                heard.spectrum, heard.lines, "window", self._time(heard.spectrum)
            )
        if not shown.state.flagged or (latest and shown.spectrum is heard.spectrum):
            return latest
        if shown.spectrum:
            return DatedSpectrum(shown.spectrum, shown.lines, "alarm", self._time(shown.spectrum))
        if raising and (then := raising.verdict) and then.spectrum:
            return DatedSpectrum(then.spectrum, then.lines, "raising", raising.time)
        return latest

    def _time(self, spectrum: Spectrum) -> float:
        """By way of the uptime, so that it moves with a clock that is set."""
        uptime_s = self._clock.uptime_s()
        return self._clock.now() - uptime_s + self._uptimes_s.setdefault(spectrum, uptime_s)
