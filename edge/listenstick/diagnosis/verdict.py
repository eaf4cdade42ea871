"""What listenstick says about one bearing, and the evidence for it."""

from dataclasses import dataclass, field
from enum import StrEnum


class State(StrEnum):
    OK = "ok"
    WARNING = "warning"
    DAMAGE = "damage"
    STOPPED = "stopped"
    UNKNOWN = "unknown"

    @property
    def flagged(self) -> bool:
        return self in (State.WARNING, State.DAMAGE)


@dataclass(frozen=True)
class Line:
    """One harmonic of a fault's rate, found in the envelope spectrum."""

    fault: str
    harmonic: int
    expected_hz: float
    found_hz: float
    db: float  # over the neighbouring noise


@dataclass(frozen=True)
class Verdict:
    bearing: str
    state: State
    reason: str
    faults: tuple[str, ...] = ()  # likeliest first
    rpm: float | None = None  # as measured; None where it had to be assumed
    lines: tuple[Line, ...] = ()
    advice: str = ""
    scores: dict[str, float] = field(default_factory=dict)  # the classifier's, 0 to 1, by label
