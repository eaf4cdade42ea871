"""What happens to a bearing or to the instrument, and what is measured between times."""

from dataclasses import dataclass, field
from enum import StrEnum

from listenstick.results import State, Urgency, Verdict
from listenstick.traces import Traces


class EventKind(StrEnum):
    RAISED = "raised"  # an alarm began, or rose from warning to damage
    CHANGED = "changed"  # an alarm stepped down to a warning, names another fault, or is growing
    CLEARED = "cleared"
    ACKNOWLEDGED = "acknowledged"
    SHELVED = "shelved"
    UNSHELVED = "unshelved"
    FALSE = "false"  # an operator marked the alarm as false
    REPLACED = "replaced"  # an operator recorded a new bearing
    STATE = "state"  # a change among ok, stopped and unknown
    INSTRUMENT = (
        "instrument"  # the monitor's own life: starts, problems, reloads, and what it forgets
    )

    @property
    def of_alarm(self) -> bool:
        """Such events are stored before they are shown, and go to every outbox."""
        return self not in (EventKind.STATE, EventKind.INSTRUMENT)


@dataclass(frozen=True)
class Event:
    id: int  # rises through one history, whatever the clock does
    time: float  # seconds since 1970, UTC
    kind: EventKind
    bearing: str  # empty for the instrument
    text: str  # a sentence for a person
    verdict: Verdict | None = None  # what the bearing showed afterwards, without its spectrum
    by: str = ""  # the operator, or "button"
    clock_set: bool = True  # false where no time server has confirmed the time


@dataclass(frozen=True)
class TrendSample:
    """The typical window of a stretch, a minute unless the config says otherwise."""

    time: float
    bearing: str
    state: State  # as shown at the stretch's end
    rpm: float | None = None
    health_db: float | None = None
    changes: tuple[str, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)
    velocity_mm_s: float | None = None
    level_db: float | None = None  # overall, as `Sound.level_db`
    urgency: Urgency | None = None  # of the alarm that stood at the stretch's end


@dataclass(frozen=True)
class RoutineSpectrum:
    """The curves of one window in a running hour. They hold no sound."""

    time: float
    verdict: Verdict  # on that window alone, as much of it as the history keeps
    traces: Traces


def as_text(words: str) -> str:
    """Paths and arguments can hold bytes that are no text, which SQLite and JSON refuse."""
    return words.encode(errors="replace").decode()


def same_name(one: str, other: str) -> bool:
    """Whether two bearings' names differ in no more than case and spacing."""
    return one.casefold().split() == other.casefold().split()
