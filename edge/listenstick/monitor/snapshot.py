"""All that the monitor holds at one moment. The ring, the pins and every output show this."""

from dataclasses import dataclass, field, replace

from listenstick.monitor.events import Event
from listenstick.monitor.states import Status
from listenstick.monitor.trend import Trend
from listenstick.results import Spectrum, State, Verdict

RECENT_ALARMS = 20


@dataclass(frozen=True)
class BearingView:
    name: str
    status: Status  # with `latched`, `acknowledged` and `shelved`
    age_s: float | None = None  # of the last verdict other than `unknown`, if there was one
    since: float | None = None  # when the state shown began, in seconds since 1970
    shelved_until: float | None = None
    trend: Trend = field(default_factory=Trend)

    @property
    def spectrum(self) -> Spectrum | None:
        """That of an alarm's evidence, or else of the latest window."""
        return self.status.shown.spectrum or self.status.heard.spectrum

    def blind(self, longest_s: float) -> bool:
        """It cannot be judged now, and could not for this long."""
        unknown = self.status.heard.state is State.UNKNOWN
        return unknown and (self.age_s is None or self.age_s > longest_s)


@dataclass(frozen=True)
class ArrayHealth:
    name: str
    hearing: bool = False
    dropped_s: float = 0.0  # sound thrown away because the analysis fell behind
    gaps: int = 0  # breaks in the stream that the device reported


@dataclass(frozen=True)
class Instrument:
    """The monitor's own health, which says nothing about any bearing."""

    ok: bool = False  # as the "monitor OK" pin: running, and no bearing unknown for long
    running: bool = True
    replay: bool = False  # it hears recordings, and not the machine
    problems: tuple[str, ...] = ()  # sentences, each with its remedy
    arrays: tuple[ArrayHealth, ...] = ()
    model: str = ""
    history_bytes: int | None = None  # None where no history is kept
    storing: bool = False  # the last write to the history worked
    clock_set: bool = False
    uptime_s: float = 0.0  # only the main loop advances it, so it serves as a heartbeat

    @property
    def dropped_s(self) -> float:
        return sum(array.dropped_s for array in self.arrays)


@dataclass(frozen=True)
class Snapshot:
    machine: str | None
    time: float  # seconds since 1970, UTC
    bearings: tuple[BearingView, ...]
    alarms: tuple[Event, ...] = ()  # the latest events of alarms, oldest first
    instrument: Instrument = Instrument()

    def abandoned(self, reason: str, *, seconds: float = 0.0) -> "Snapshot":
        """As it stands `seconds` after the monitor stopped: alarms remain, and nothing is `ok`."""
        bearings = []
        for view in self.bearings:
            nothing = Verdict(view.name, State.UNKNOWN, reason)
            shown = view.status.shown if view.status.shown.state.flagged else nothing
            bearings.append(
                replace(
                    view,
                    status=replace(view.status, shown=shown, heard=nothing),
                    age_s=None if view.age_s is None else view.age_s + seconds,
                    since=view.since if shown.state is view.status.shown.state else self.time,
                )
            )
        instrument = replace(
            self.instrument,
            ok=False,
            running=False,
            problems=(reason, *self.instrument.problems),
            arrays=tuple(replace(array, hearing=False) for array in self.instrument.arrays),
        )
        return Snapshot(self.machine, self.time + seconds, tuple(bearings), self.alarms, instrument)
