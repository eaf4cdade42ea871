"""A bearing's routine spectra: when one is due, and making it where no alarm waits for that."""

from collections import deque
from dataclasses import dataclass, replace

from listenstick.monitor import messages
from listenstick.monitor.clock import MonitorClock
from listenstick.monitor.events import RoutineSpectrum
from listenstick.monitor.history.routine import LastRoutine, RoutineRow, routine_row
from listenstick.monitor.present import Examined
from listenstick.monitor.worker import Worker
from listenstick.results import State
from listenstick.traces import traces_of

_HOUR_S = 3600
_SETTLED_S = 9.0  # of unbroken running, so that a run-up does not stand for its hour
_PATIENCE_S = 60.0  # for a window with a verdict, before one without will do
_MOST_WAITING = 64  # bearings share their sensor's window, so these hold few


@dataclass(frozen=True)
class Due:
    examined: Examined
    first: bool  # with a verdict, of this bearing under this baseline


class RoutineSchedule:
    """One in each hour of the clock in which the machine runs, however often the monitor starts.

    Besides, the first window with a verdict is taken at once, as the "then" of all later ones.
    """

    def __init__(self) -> None:
        self.last_time: float | None = None
        self._has_first = False
        self._running_s = 0.0

    def restore(self, last: LastRoutine, *, since: float) -> None:
        """`since` is when the bearing or its baseline was last replaced."""
        self.last_time = self.last_time or last.time
        self._has_first |= last.first_time is not None and last.first_time >= since

    def start_afresh(self) -> None:
        self._has_first, self._running_s = False, 0.0

    def due(self, latest: Examined | None, seconds: float, now: float) -> Due | None:
        """To be asked after each window, which held `seconds` of new sound."""
        if not latest or latest.verdict.state is State.STOPPED:
            self._running_s = 0.0
            return None
        self._running_s += seconds
        measured = latest.verdict.state.measured
        first = measured and not self._has_first
        this_hour = self.last_time is not None and self.last_time // _HOUR_S == now // _HOUR_S
        if (this_hour and not first) or self._running_s < (_SETTLED_S if measured else _PATIENCE_S):
            return None
        self.last_time = now
        self._has_first |= first
        return Due(latest, first)


class RoutineSpectra:
    """Turns windows into the history's rows. `make` alone takes time, and may have a thread."""

    def __init__(self, clock: MonitorClock) -> None:
        self._clock = clock
        # Until they are handed over, their times are uptimes, which no jump of the clock moves.
        self._waiting: deque[tuple[float, Due]] = deque(maxlen=_MOST_WAITING)
        self._made: deque[RoutineRow] = deque()
        self.problem: str | None = None  # with the last one

    def ask(self, due: Due) -> None:
        self._waiting.append((self._clock.uptime_s(), due))

    def make(self) -> None:
        while self._waiting:
            uptime_s, due = self._waiting.popleft()
            heard = due.examined
            try:
                traces = traces_of(heard.window, heard.verdict.spectrum, heard.settings)
                spectrum = RoutineSpectrum(uptime_s, heard.verdict, traces)
                self._made.append(routine_row(spectrum, first=due.first))
                self.problem = None
            except Exception as error:  # a picture is not worth the monitoring
                self.problem = messages.no_routine_spectrum(error)

    def made(self) -> list[RoutineRow]:
        """Those since the last call."""
        rows = [self._made.popleft() for _ in range(len(self._made))]
        return [replace(row, time=self._clock.began + row.time) for row in rows]


class RoutineMaker(Worker):
    def __init__(self, spectra: RoutineSpectra) -> None:
        super().__init__("routine spectra")
        self._spectra = spectra

    def work(self) -> None:
        while self.rest(0.5):
            self._spectra.make()
