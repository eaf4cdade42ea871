"""What the stages of the diagnosis hand on. Each adds facts, and none chooses a state or a word."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum, auto

from listenstick.machine.bearing import FAULTS, Bearing, Orders
from listenstick.machine.severity import MachineClass
from listenstick.results import Cause, Finding, MachineCondition, RunnerUp, Spectrum, State


@dataclass(frozen=True)
class Doubt:
    """Something that kept a bearing from being examined in full."""

    cause: Cause
    figures: dict[str, float] = field(default_factory=dict)  # those that its sentence quotes
    windows: tuple[int, int] | None = None  # how many it spoilt, and of how many
    subject: str = ""  # what its sentence names, such as a codec
    in_baseline: bool = False  # the impacts that it is about were there while learning


@dataclass(frozen=True)
class BadChannel:
    """One that was left out, while others were examined."""

    index: int
    cause: Cause
    of_array: bool


@dataclass(frozen=True)
class Speed:
    shaft_hz: float
    measured: bool
    orders: Orders | None  # the bearing's own; of estimated ones, those that fit
    misstated: bool = False  # it is not within reach of the speed that was given


@dataclass(frozen=True)
class Votes:
    """How a model's frames voted."""

    label: str
    count: int
    total: int
    coverage: float  # the share of the sound that the frames cover


class Extent(IntEnum):
    """How far a sound is from its baseline."""

    AT_REST = auto()
    WITHIN = auto()
    SMALL = auto()
    LARGE = auto()


class Identity(StrEnum):
    """Whether a sound is that of a baseline's machine."""

    RUNNING = auto()
    UNSURE = auto()  # as when other sound covers what the machine is known by
    UNLIKE = auto()  # it has lost much of some band, and its tones or its shape with that
    ANOTHER = auto()
    AT_REST = auto()


class Quantity(StrEnum):
    LOUDNESS = auto()
    OCTAVE = auto()
    TREBLE = auto()
    IMPULSIVENESS = auto()
    LINES = auto()
    ORDER = auto()
    HISS = auto()


@dataclass(frozen=True)
class Change:
    quantity: Quantity
    db: float
    hz: tuple[float, ...] = ()  # an octave's edges, or the lines' frequencies
    order: int = 0  # which of the shaft's harmonics it is, if one
    condition: MachineCondition | None = None  # that it points to


@dataclass(frozen=True)
class Departure:
    """A sound against its baseline."""

    extent: Extent
    health_db: float
    changes: tuple[Change, ...]  # largest first
    loudness_db: float  # all bands together
    only_louder: bool
    treble_lost_db: float  # zero unless it is enough to matter
    top_hz: float
    levels_only: bool  # too short for impulsiveness and envelope lines
    identity: Identity = Identity.RUNNING
    raised_bands: tuple[int, ...] = ()  # the first of each three neighbours that have risen
    aimed: bool = False  # by the bearings' directions, an array would have set another's aside
    struck: bool = False  # it has more impacts, or plainer ones
    elsewhere: bool = False  # an array hears that what was added is not from the machine
    self_learned: bool = False  # by a monitor, with nobody to say that the sound was healthy
    shared: bool = False  # the sensor hears other bearings too
    damaged_neighbours: tuple[str, ...] = ()  # those of them whose damage would explain it
    exempt: bool = False  # an operator marked it as a false alarm, and it has not grown since
    by_work: bool = False  # a rattling machine's work has changed, so only its tones were compared
    first_rpm: float | None = None  # where it departed, if it is carried to a speed not learned
    # Where a low tone or a hiss sets `health_db`: its rise, without that of all bands taken out.
    symptom_db: float | None = None
    outgrown: bool = False  # low tones have grown, and a heavier load may not be the whole cause
    vouches: bool = True  # the baseline is known to be of the running machine

    @property
    def measured(self) -> bool:
        """Whether its `health_db` says anything."""
        return not self.by_work or bool(self.changes)


class Omission(StrEnum):
    """Why a velocity's band may not hold the shaft's 1×."""

    TOO_SHORT = auto()
    TOO_SLOW = auto()
    NO_SPEED = auto()


@dataclass(frozen=True)
class Velocity:
    mm_s: float  # RMS
    band_hz: tuple[float, float]
    machine: MachineClass
    omission: Omission | None = None

    @property
    def zone(self) -> str | None:
        """A reading that may have left out the shaft's 1× can show a high zone, and no low one."""
        if self.machine.rattles:
            return None
        zone = self.machine.zone(self.mm_s)
        return None if self.omission and zone in "AB" else zone


@dataclass(frozen=True)
class Examination:
    """All that is known of one bearing, from one window or from several."""

    bearing: Bearing
    findings: tuple[Finding, ...] = ()  # strongest first
    doubts: tuple[Doubt, ...] = ()
    speed: Speed | None = None
    scores: dict[str, float] = field(default_factory=dict)
    spectrum: Spectrum | None = None
    runner_up: RunnerUp | None = None
    hidden: tuple[tuple[str, str], ...] = ()  # each part, and whose lines cover its own
    votes: Votes | None = None
    left_out: Doubt | None = None  # of windows too few to matter
    bad_channels: tuple[BadChannel, ...] = ()
    dead_microphones: tuple[int, ...] = ()
    departure: Departure | None = None
    unlearned_rpm: float | None = None  # the speed, if the baseline holds nothing near it
    under_running_db: float | None = None  # where the level says that the machine is at rest
    velocity: Velocity | None = None
    lulls_depth_db: float = 0.0  # of a fed machine, which is heard in its lulls
    averaged_s: float = 0.0  # the longest of a monitor's averages that has been searched

    def has(self, *causes: Cause) -> bool:
        """Whether it is in doubt for any of these."""
        return any(doubt.cause in causes for doubt in self.doubts)

    def without(self, cause: Cause) -> "Examination":
        """With a doubt laid to rest."""
        return replace(self, doubts=tuple(d for d in self.doubts if d.cause is not cause))

    def with_faint(self, new: Finding) -> "Examination":
        """Led by a fault that an average shows, also where its part had lines in the baseline."""
        others = (each for each in self.findings if each.fault != new.fault)
        return replace(self, findings=(new, *others))

    @property
    def rpm(self) -> float | None:
        """As measured."""
        return round(60 * self.speed.shaft_hz, 1) if self.speed and self.speed.measured else None

    @property
    def unchecked(self) -> tuple[str, ...]:
        """The parts whose own rates could not be examined."""
        if self.spectrum and self.speed and self.bearing.orders:
            return tuple(part for part, _ in self.hidden)
        return FAULTS

    @property
    def turning(self) -> bool:
        """Whether the shaft's own lines were heard, or a part's."""
        return self.rpm is not None or any(f.fault and f.rate_hz for f in self.findings)

    @property
    def speed_lost(self) -> bool:
        """Whether the speed is somewhere in a drive's range, and could not be found."""
        return self.bearing.top_rpm is not None and self.rpm is None


def any_outshines(examinations: Iterable[Examination]) -> bool:
    """Among the bearings of one sensor. No faint fault can be sought then."""
    return any(finding.outshines for each in examinations for finding in each.findings)


# One window's examination of each bearing, which may not be made until it is called for.
Deferred = Callable[[], list[Examination]]


@dataclass(frozen=True)
class Decision:
    """A state, and those of an examination's facts on which it rests."""

    state: State
    findings: tuple[Finding, ...] = ()
    doubt: Doubt | None = None
    departure_state: State | None = None  # what the departure alone would raise, if it counts
    velocity_state: State | None = None  # likewise
    conditions: tuple[MachineCondition, ...] = ()

    @property
    def faults(self) -> tuple[str, ...]:
        return tuple(finding.fault for finding in self.findings if finding.fault)
