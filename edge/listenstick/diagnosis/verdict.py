"""What listenstick says about one bearing, and the evidence for it."""

from dataclasses import dataclass, field
from enum import StrEnum

from listenstick.arrays import Floats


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
class Direction:
    """Where a sound comes from, in the frame of the array that heard it."""

    azimuth_deg: float
    elevation_deg: float
    uncertainty_deg: float  # of the azimuth
    array: str = ""


@dataclass(frozen=True)
class Spectrum:
    """The envelope spectrum that a verdict rests on, from 0 Hz up."""

    bin_hz: float
    db: Floats  # over the neighbouring noise, in whichever view shows each bin best
    windows: int = 1  # pooled into it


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
    impacts_hz: float | None = None  # the rate of regular impacts that no known part explains
    suggests: str | None = None  # the part that their sidebands point to; a hint, not a finding
    direction: Direction | None = None  # of the first fault
    position_m: tuple[float, float, float] | None = None  # where two arrays' directions cross
    health_db: float | None = None  # over the baseline
    changes: tuple[str, ...] = ()  # what departs from the baseline, largest first
    spectrum: Spectrum | None = field(default=None, compare=False, repr=False)
