"""What listenstick says about one bearing, the evidence for it, and its form as JSON."""

import math
from dataclasses import asdict, dataclass, field
from enum import StrEnum, auto
from typing import Any

from listenstick.arrays import Floats

# What the microphones' placing and a room's early echoes do to a direction's x and y.
LEAST_DIRECTION_ERROR = 0.06
UNIDENTIFIED = "unidentified"  # labels a harmonic family that nothing of the machine explains
VELOCITY = "velocity"  # names an alarm that the ISO zone raises
SLOWER = "slower"  # labels a knock of which a harmonic family would be the overtones


class State(StrEnum):
    """In order of severity. A bearing that cannot be heard needs more care than a sound one."""

    OK = "ok"
    STOPPED = "stopped"
    UNKNOWN = "unknown"
    WARNING = "warning"
    DAMAGE = "damage"

    @property
    def severity(self) -> int:
        return _SEVERITY[self]

    @property
    def flagged(self) -> bool:
        return self in (State.WARNING, State.DAMAGE)

    @property
    def measured(self) -> bool:
        """Whether it says anything of the bearing's condition."""
        return self not in (State.UNKNOWN, State.STOPPED)

    @property
    def precedence(self) -> int:
        """Among verdicts on one bearing, the severest measured one goes first, `unknown` last."""
        return self.severity if self.measured else -self.severity


_SEVERITY = {state: rank for rank, state in enumerate(State)}


class Urgency(StrEnum):
    """How soon to act on an alarm, from the least to the most."""

    WATCH = auto()
    PLAN = auto()
    URGENT = auto()

    @property
    def rank(self) -> int:
        return 1 + list(Urgency).index(self)


class Cause(StrEnum):
    """Why a bearing could not be examined in full."""

    NO_AUDIO = auto()
    BREAKING_OFF = auto()
    NOT_NUMBERS = auto()
    SILENCE = auto()
    CONSTANT = auto()
    MOSTLY_SILENT = auto()
    FEW_VALUES = auto()
    HUM_ONLY = auto()
    CLIPPING = auto()
    REPEATING = auto()
    DROPOUTS = auto()
    CLICKS = auto()
    CRACKLE = auto()
    HISS = auto()
    LOSSY = auto()
    TOO_SHORT = auto()
    BAND_UNDER_IMPACTS = auto()
    BAND_UNDER_RINGING = auto()
    BAND_UNDER_MODEL = auto()
    TREBLE_LOST = auto()
    TOO_FAINT = auto()
    DROWNED = auto()
    NEW_SOUND_ELSEWHERE = auto()
    SILENT_DIRECTION = auto()
    NOT_THE_MACHINE = auto()
    BASELINE_AT_REST = auto()
    UNLEARNED_LOAD = auto()
    UNLEARNED_SPEED = auto()
    UNCOVERED_IMPACTS = auto()
    NO_SPEED = auto()
    SPEED_UNSTABLE = auto()
    SPEED_MISSTATED = auto()
    NOT_HEARD_RUNNING = auto()
    STRAY_IMPACTS = auto()
    INTERMITTENT_IMPACTS = auto()
    FAINT_FAMILY = auto()
    UNDECLARED_FAMILY = auto()
    SPEED_AMBIGUOUS = auto()
    UNDER_MAINS = auto()
    UNDER_ANOTHERS_FAULT = auto()
    UNDER_FALSE_ALARM = auto()
    UNFAMILIAR = auto()
    SPLIT_VOTE = auto()
    # Only a monitor gives these, and it words them itself.
    NOT_HEARD_YET = auto()
    NOT_LASTED = auto()
    NOT_SETTLED = auto()
    SENSOR_LOST = auto()
    ANALYSIS_LATE = auto()
    ANALYSIS_FAILED = auto()
    CONTACT_DISAGREES = auto()
    STALE = auto()
    NOT_MONITORING = auto()
    ALARMS_LOST = auto()


# With any of these, a sensor does hear the bearing, and what it hears may be a fault.
_SUSPICIOUS = {
    Cause.CLIPPING,
    Cause.CLICKS,
    Cause.STRAY_IMPACTS,
    Cause.INTERMITTENT_IMPACTS,
    Cause.FAINT_FAMILY,
    Cause.UNDECLARED_FAMILY,
    Cause.SPEED_AMBIGUOUS,
    Cause.UNDER_MAINS,
    Cause.UNDER_ANOTHERS_FAULT,
    Cause.UNDER_FALSE_ALARM,
    Cause.UNFAMILIAR,
    Cause.SPLIT_VOTE,
}


class MachineCondition(StrEnum):
    """A fault of the machine that is no part of a bearing."""

    IMBALANCE = auto()
    MISALIGNMENT = auto()
    LOOSENESS = auto()  # or a rub
    GEAR_TOOTH = auto()
    BELT_SLAP = auto()
    FRICTION = auto()


@dataclass(frozen=True)
class ConditionReport:
    name: str  # a MachineCondition's value
    likely: bool  # as against certain: something else could sound the same
    evidence: str
    advice: str


@dataclass(frozen=True)
class Line:
    """One harmonic of a defect frequency, found in the envelope spectrum."""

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

    @property
    def elevation_range_deg(self) -> tuple[int, int]:
        """It is wide near the array's plane, where x and y hardly change with elevation."""
        level = math.cos(math.radians(self.elevation_deg or 0))
        error = level * math.sin(math.radians(min(self.uncertainty_deg, 90)))
        error = max(error, LEAST_DIRECTION_ERROR)
        low, high = (math.acos(min(max(level + side * error, 0), 1)) for side in (1, -1))
        return round(math.degrees(low)), round(math.degrees(high))


@dataclass(frozen=True)
class Attribution:
    """Which bearing a sound comes from, by its direction from an array."""

    own: bool  # it is this bearing's, or may be
    direction: Direction | None = None
    owner: str | None = None  # if not own, the bearing that it comes from, if any
    twins: tuple[str, ...] = ()  # if own, the bearings that it could as well come from


@dataclass(frozen=True)
class Rival:
    """Another part of the machine that could own a finding's harmonic family."""

    label: str  # as in its row, or SLOWER or UNIDENTIFIED
    harmonic: int = 1
    bearing: str | None = None  # if it is a defect of another bearing


@dataclass(frozen=True)
class RunnerUp:
    """The next best explanation of the first fault's harmonic family."""

    owner: Rival
    rpm: float  # at which it explains most
    log_odds: float  # by which it falls short; under zero, the likelihood prefers it


@dataclass(frozen=True)
class Finding:
    """One thing heard that is not the machine's normal sound."""

    fault: str | None  # a part, or a model's own label; None for impacts that no part explains
    rate_hz: float | None = None  # None for a label that frames voted for
    strong: bool = False
    lines: tuple[Line, ...] = ()
    cage_modulation: bool = False  # a rough ball, heard at the rate at which it is carried round
    suggests: str | None = None  # the part that unexplained impacts' sidebands point to
    rivals: tuple[Rival, ...] = ()
    condition: MachineCondition | None = None  # that impacts with no part point to
    impulsiveness_db: float | None = None  # where the sound holds plain impacts
    # Of the power in each band, at its rate. Only windows that get a verdict have them measured.
    swings: tuple[float, ...] = field(default=(), compare=False)
    attribution: Attribution | None = None  # with an array
    in_baseline: bool = False  # it was there when the baseline was learned, and is no taller
    since_baseline: bool = False  # it is too faint to count, but that it is new
    averaged_s: float = 0.0  # of running, where only so long an average shows it
    exempt: bool = False  # an operator marked it as a false alarm, and it has not grown since
    exempt_but_for_noise: bool = False  # which may be anyone's, or that of damage that spreads

    @property
    def rules_its_sound(self) -> bool:
        """Impacts that name no part are a finding with a rate only where they are strong."""
        return self.strong or bool(self.rate_hz and not self.fault)

    @property
    def outshines(self) -> bool:
        """Whether it is a part's, with lesser lines that could pass for another's faint fault."""
        return bool(self.fault) and (self.strong or not self.in_baseline)

    @property
    def may_be_normal(self) -> bool:
        """Whether something that is no defect could own it."""
        return any(rival.bearing is None for rival in self.rivals)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The envelope spectrum that a verdict rests on, from 0 Hz up."""

    bin_hz: float
    db: Floats  # over the neighbouring noise, in whichever band shows each bin best
    windows: int = 1  # averaged into it


@dataclass(frozen=True)
class Origin:
    """What was read to reach a verdict."""

    file: str | None
    machine: str | None
    channel: str
    rate_hz: float
    length_s: float
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sound:
    """What following a bearing over time needs to know of the sound behind one verdict."""

    octaves_db: tuple[float, ...] = ()  # those that the sound fills
    thirds_db: tuple[float, ...] = ()  # of those in the treble
    as_learned: bool = False  # a baseline knows it for its machine, running
    outshone: bool = False  # by another bearing's fault, beside which a faint one goes unheard
    symptom_db: float | None = None  # as in a `Departure`
    first_rpm: float | None = None  # where its departure was heard, if that is another speed
    excused: bool = False  # it departs from the baseline, though that raises nothing
    # What is flagged that any source nearby could have made: "impacts", "hiss", or a band's number.
    anyones: frozenset[str] = frozenset()
    own_state: State | None = None  # what is flagged without those, if anything
    vouched: State | None = None  # what they raise, where something says they are the machine's
    fed: bool = False  # it is of a machine whose level is its feed's
    lulls_depth_db: float = 0.0  # under its octaves, where a fed machine's faults are heard
    averaged_s: float = 0.0  # the longest average of its regime that has been searched
    snapshot: bool = False  # it is so short that the next was taken long after

    @property
    def level_db(self) -> float | None:
        """The overall level: the RMS of all its octaves together, over one unit of the samples."""
        power = sum(10 ** (db / 10) for db in self.octaves_db)
        return round(10 * math.log10(power), 1) if power else None


@dataclass(frozen=True)
class Verdict:
    """The state of one bearing, with its evidence and what to do."""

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
    cause: Cause | None = None  # of an `unknown`
    condition_details: tuple[ConditionReport, ...] = ()
    velocity_mm_s: float | None = None  # RMS in the band of ISO 20816-3; only an accelerometer's
    iso_zone: str | None = None  # "A" to "D"
    runner_up: RunnerUp | None = None
    unchecked: tuple[str, ...] = ()  # the parts whose own rates could not be examined
    urgency: Urgency | None = None  # of an alarm, or of a whole recording
    sound: Sound = field(default=Sound(), compare=False, repr=False)
    findings: tuple[Finding, ...] = field(default=(), repr=False)  # also those set aside
    causes: tuple[Cause, ...] = field(default=(), compare=False, repr=False)  # of all its doubts
    spectrum: Spectrum | None = field(default=None, compare=False, repr=False)
    origin: Origin | None = field(default=None, compare=False, repr=False)

    @property
    def conditions(self) -> tuple[str, ...]:
        """The faults of the machine that are no part of a bearing, such as "imbalance"."""
        return tuple(report.name for report in self.condition_details)

    @property
    def named(self) -> tuple[str, ...]:
        """What tells one alarm from another: its faults, its conditions and a high velocity."""
        shaken = self.state.flagged and self.iso_zone in ("C", "D")
        return (*self.faults, *self.conditions, *[VELOCITY] * shaken)

    @property
    def precedence(self) -> tuple[bool, bool, int]:
        """Among verdicts on one bearing. The doubt of a sensor that hears it outranks an `ok`."""
        doubtful = self.state is State.UNKNOWN and bool(_SUSPICIOUS & {self.cause, *self.causes})
        return self.state.flagged, doubtful, self.state.precedence

    @property
    def least_urgency(self) -> Urgency:
        """That of its alarm before anything is known of its growth. Zone D does harm by itself."""
        if self.iso_zone == "D":
            return Urgency.URGENT
        return Urgency.PLAN if self.state is State.DAMAGE else Urgency.WATCH

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints. Its keys are a promise to other programs."""
        record = {
            "bearing": self.bearing,
            "state": self.state.value,
            "reason": self.reason,
            "faults": list(self.faults),
            "rpm": _number(self.rpm),
            "lines": [line_record(line) for line in self.lines],
            "advice": self.advice,
            "scores": {label: _number(score) for label, score in self.scores.items()},
            "impacts_hz": _number(self.impacts_hz),
            "suggests": self.suggests,
            "direction": self.direction and _direction_record(self.direction),
            "position_m": self.position_m and [_number(metres) for metres in self.position_m],
            "health_db": _number(self.health_db),
            "changes": list(self.changes),
            "cause": self.cause and self.cause.value,
            "conditions": list(self.conditions),
            "condition_details": [asdict(report) for report in self.condition_details],
            "velocity_mm_s": _number(self.velocity_mm_s),
            "iso_zone": self.iso_zone,
            "runner_up": self.runner_up and asdict(self.runner_up),
            "unchecked": list(self.unchecked),
            "urgency": self.urgency and self.urgency.value,
        }
        if (origin := self.origin) is None:
            return record
        return {
            "file": origin.file,
            "machine": origin.machine,
            **record,
            "channel": origin.channel,
            "rate_hz": float(origin.rate_hz),
            "length_s": round(origin.length_s, 3),
            "notes": list(origin.notes),
        }


@dataclass(frozen=True)
class Location:
    """One sound that an array has placed: a fault, other impacts, or merely a loud source."""

    kind: str  # "fault", "impacts" or "sound"
    direction: Direction | None
    bearing: str | None = None
    fault: str | None = None
    share: float | None = None  # of all the sound, for a loud source
    position_m: tuple[float, float, float] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The object that `locate --json` prints, less its file and array."""
        direction = self.direction
        return {
            "kind": self.kind,
            "bearing": self.bearing,
            "fault": self.fault,
            "share": self.share,
            "position_m": self.position_m and list(self.position_m),
            "azimuth_deg": direction and direction.azimuth_deg,
            "elevation_deg": direction and direction.elevation_deg,
            "uncertainty_deg": direction and direction.uncertainty_deg,
            "elevation_range_deg": direction and list(direction.elevation_range_deg),
        }


def line_record(line: Line) -> dict[str, Any]:
    return {
        "fault": line.fault,
        "harmonic": int(line.harmonic),
        "expected_hz": _number(line.expected_hz),
        "found_hz": _number(line.found_hz),
        "db": _number(line.db),
    }


def _direction_record(direction: Direction) -> dict[str, Any]:
    return {
        "azimuth_deg": _number(direction.azimuth_deg),
        "elevation_deg": _number(direction.elevation_deg),
        "uncertainty_deg": _number(direction.uncertainty_deg),
        "array": direction.array,
    }


def _number(value: float | None) -> float | None:
    """JSON has no NaN, and no NumPy scalar."""
    return float(value) if value is not None and math.isfinite(value) else None
