"""How each sensor heard an alarm's fault, and whether a later window would have heard it again."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from listenstick.diagnosis.baseline.identity import SAME_SHAPE_DB
from listenstick.diagnosis.measure.levels import (
    BASS,
    FADED_DB,
    SAME_LEVEL_DB,
    STOPPED_BELOW_DB,
    TREBLE,
    Octaves,
    gain_db,
    rises_db,
    shared_bands,
    typical_octaves,
)
from listenstick.machine.speeds import Within, same_speed
from listenstick.results import Finding, Verdict

# Over the sound at the time of the alarm, which included the fault's own.
_MASKING_DB = 1.5  # in the treble, on average; a faint fault's lines sink by twice as much
_MASKING_OCTAVE_DB = 8.0  # in any one octave
_COVERED_DB = 20.0  # the treble under the loudest octave, which few machines' is by themselves


@dataclass(frozen=True)
class Hearing:
    """One sensor's verdict on one window, or on one visit."""

    array: str
    verdict: Verdict

    @property
    def octaves(self) -> Octaves:
        return self.verdict.sound.octaves_db

    @property
    def findings(self) -> list[Finding]:
        """Those that can have flagged it."""
        return [
            finding
            for finding in self.verdict.findings
            if not finding.exempt and not (finding.attribution and finding.attribution.owner)
        ]

    @property
    def strong(self) -> bool:
        """Whether it is flagged for lines as tall as damage, even if a rival could own them."""
        return self.verdict.state.flagged and any(finding.strong for finding in self.findings)


@dataclass(frozen=True)
class AlarmConditions:
    """The sound in which one sensor heard a fault when the alarm began."""

    fault: str | None
    rpm: float | None
    octaves: Octaves
    when_ok: Octaves  # of its last `ok` windows before, if there were any
    departure_only: bool = False  # nothing was found but a departure, or a high velocity
    by_baseline: bool = False  # without the baseline, nothing would have been found
    by_velocity: bool = False
    averaged_s: float = 0.0  # only so long an average showed it
    lulls_depth_db: float = 0.0
    first_rpm: float | None = None  # a departure was heard there too, and carried to `rpm`

    @property
    def sign(self) -> str | None:
        """The part that was named, or the velocity. None for a mere noise."""
        return self.fault or ("velocity" if self.by_velocity else None)


def conditions_of(flagged: Sequence[Hearing], when_ok: Octaves) -> AlarmConditions:
    """From one sensor's flagged windows, and its last `ok` one if there was any."""
    faults = [next(iter(each.verdict.faults), None) for each in flagged]
    fault = max(faults, key=faults.count)
    departure_only = not (fault or any(each.findings for each in flagged))
    by_velocity = all(each.verdict.iso_zone in ("C", "D") for each in flagged)
    averaged_s = min(max((f.averaged_s for f in each.findings), default=0.0) for each in flagged)
    by_baseline = not (by_velocity or averaged_s) and all(
        each.verdict.health_db is not None
        and all(f.since_baseline or f.in_baseline for f in each.findings)
        for each in flagged
    )
    first_rpm = median_of_known(each.verdict.sound.first_rpm for each in flagged)
    return AlarmConditions(
        fault,
        median_of_known(each.verdict.rpm for each in flagged),
        typical_octaves(each.octaves for each in flagged),
        when_ok,
        departure_only,
        by_baseline,
        by_velocity,
        averaged_s,
        median_of_known(each.verdict.sound.lulls_depth_db for each in flagged) or 0.0,
        first_rpm if departure_only and by_baseline else None,
    )


def heard_well(now: Hearing, then: AlarmConditions, *, any_gain: bool) -> bool:
    """Whether this window is of the same running machine, and would show the fault if it remained.

    The reference is fixed at the alarm's start, so noise that rises slowly masks nothing either.
    """
    verdict = now.verdict
    if not verdict.state.measured or len(now.octaves) < len(then.octaves):
        return False
    speeds = then.rpm, then.first_rpm or then.rpm
    if not any(same_speed(verdict.rpm, rpm, Within.HEARING) for rpm in speeds):
        return False
    if then.by_velocity and verdict.iso_zone is None:
        return False
    if verdict.sound.averaged_s < then.averaged_s or (then.fault and verdict.sound.outshone):
        return False
    # Another speed's baseline cannot tell whether this is its machine, and may miss a departure.
    carried = bool(verdict.sound.first_rpm)
    learned = verdict.sound.as_learned and not carried
    as_before = learned or _as_before(now.octaves, then.when_ok, any_gain=any_gain)
    disowned = verdict.health_db is not None and not (as_before or carried)  # by a baseline
    if (then.by_baseline or disowned) and not (learned or _fallen_back(now, then)):
        return False
    if then.departure_only and (learned or then.by_velocity):
        return True  # what found it has looked again
    rises = rises_db(now.octaves, then.octaves)
    if rises[TREBLE].size == 0:
        return True
    # A phone's lower gain hides nothing. A higher one cannot be told from a twin that masks.
    if any_gain and not then.when_ok and rises.std() < SAME_SHAPE_DB:
        rises = rises - min(gain_db(now.octaves[BASS], then.octaves), 0.0)
    # A finer feed is no louder, but it fills the lulls in which the fault was heard.
    filled_db = max(then.lulls_depth_db - verdict.sound.lulls_depth_db, 0)
    if rises[TREBLE].mean() + filled_db > _MASKING_DB or rises.max() > _MASKING_OCTAVE_DB:
        return False
    # A fault that goes leaves the machine's own bass, and a stop takes it away. But a grave fault
    # or a loud neighbour fills the bass too, so the healthy sound may be far quieter.
    same_bass = np.median(rises[BASS]) > -FADED_DB and rises[BASS].min() > -STOPPED_BELOW_DB
    return bool(as_before or (same_bass and not _covered(now.octaves, then)))


def _as_before(now: Octaves, when_ok: Octaves, *, any_gain: bool) -> bool:
    if not (rises := rises_db(now, when_ok)).size:
        return False
    return bool(rises.std() < SAME_SHAPE_DB if any_gain else all(abs(rises) < FADED_DB))


def _covered(now: Octaves, then: AlarmConditions) -> bool:
    """A cover takes the treble, as a fault that goes does. But it takes the machine's own too."""
    if then.when_ok:
        # The last `ok` may have been in noise, and then the alarm's own sound is the lower.
        # One at another speed stands for this one's, if raised as far as any octave under a hiss.
        faster_db = rises_db(then.octaves, then.when_ok)[:-2].max(initial=0) * bool(then.first_rpm)
        usual = np.minimum(*shared_bands(np.add(then.when_ok, faster_db), then.octaves))
        return bool(rises_db(now, usual)[TREBLE].min(initial=0) < -FADED_DB)
    dull = max(now) - max(now[-2:]) > _COVERED_DB
    return dull and bool(rises_db(now, then.octaves)[-2:].mean() < -STOPPED_BELOW_DB)


def _fallen_back(now: Hearing, then: AlarmConditions) -> bool:
    """Whether the octaves by themselves showed the departure, and show it no more."""
    if now.verdict.sound.first_rpm:
        # Its `ok` was at another speed, and serves only to tell such a fall from a cover's.
        if not (then.when_ok and (rises := rises_db(now.octaves, then.octaves)).size):
            return False
        return bool(gain_db(now.octaves, then.octaves) - rises.min() >= FADED_DB)
    before, since = (rises_db(each.octaves, then.when_ok).max(initial=0) for each in (then, now))
    return bool(before >= FADED_DB and since < SAME_LEVEL_DB)


def median_of_known(values: Iterable[float | None], digits: int = 2) -> float | None:
    known = [float(value) for value in values if value is not None and math.isfinite(value)]
    return round(median(known), digits) if known else None
