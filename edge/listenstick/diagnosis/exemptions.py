"""What an operator taught by marking an alarm as false: one sound, at up to one level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from listenstick.diagnosis.measure.levels import (
    TREBLE,
    BandLevels,
    Octaves,
    common_gain_db,
    finding_level_db,
    rises_db,
)
from listenstick.diagnosis.measure.swing import Swings, most_rise_db
from listenstick.examination import Doubt, Examination
from listenstick.machine.bearing import FAULTS, SAME_RATE
from listenstick.progress import GROWTH_DB
from listenstick.results import Cause, Finding


class Likeness(IntEnum):
    """Of a finding to one that was taught at its rate."""

    OTHER = auto()
    NOISIER = auto()  # it may be as it was, with another sound on top
    DOUBTFUL = auto()  # it is no louder, but rings otherwise
    SAME = auto()


@dataclass(frozen=True)
class Exemption:
    """A finding, or a departure from the baseline with none, as one sensor heard it."""

    array: str
    octaves: Octaves
    level_db: float | None = None  # the finding's; None where there was none
    fault: str | None = None
    rate_hz: float | None = None
    rpm: float | None = None
    health_db: float | None = None
    alarm_id: int | None = None  # the event that raised the false alarm
    any_gain: bool = False  # as of a phone
    thirds: Octaves = ()
    scores: tuple[tuple[str, float], ...] = ()  # each part's highest in its windows
    swings: Swings = ()
    ruled_its_sound: bool = False

    def is_of(self, finding: Finding, rpm: float | None) -> bool:
        """A neighbour's knock keeps its rate as the speed changes, and the machine's its order."""
        if self.level_db is None:
            return False
        if not (self.rate_hz and finding.rate_hz):
            return (self.fault, self.rate_hz) == (finding.fault, finding.rate_hz)
        if self.fault and finding.fault:
            return self.fault == finding.fault
        rates_hz = (self.rate_hz, self.rate_hz * (rpm / self.rpm if rpm and self.rpm else 1))
        return any(math.isclose(hz, finding.rate_hz, rel_tol=SAME_RATE) for hz in rates_hz)

    def gain_db(self, octaves: Octaves) -> float:
        return (self.any_gain and common_gain_db(octaves, self.octaves)) or 0.0

    def likeness(self, finding: Finding, bands: BandLevels) -> Likeness:
        """A larger defect may be no louder, so a strong one must also ring as it did."""
        gain_db = self.gain_db(bands.octaves)
        rise_db = finding_level_db(finding, bands.octaves) - (self.level_db or 0) - gain_db
        treble_db = abs(rises_db(bands.octaves, self.octaves) - gain_db)[TREBLE].max(initial=0)
        # Release 0.2.0 noted no thirds, and read some lines taller.
        fainter = self.thirds and rise_db <= -GROWTH_DB
        rules = self.thirds and (self.ruled_its_sound or finding.rules_its_sound)
        other_ring = rules and common_gain_db(bands.thirds, self.thirds) is None
        # To a phone that is held elsewhere, the same defect may ring otherwise.
        unlike = fainter or treble_db >= GROWTH_DB or (other_ring and not self.any_gain)
        if rise_db < GROWTH_DB and not (unlike and finding.rules_its_sound):
            return Likeness.DOUBTFUL if other_ring else Likeness.SAME
        if not (any(self.swings) and self.thirds and bands.thirds):
            return Likeness.OTHER
        fall_db = gain_db - rises_db(bands.thirds, self.thirds).min()
        swing_db = most_rise_db(finding.swings, self.swings) - gain_db
        return Likeness.NOISIER if max(fall_db, swing_db) < GROWTH_DB else Likeness.OTHER

    def accounts_for(self, part: str, score: float) -> bool:
        """A strong family leaves lesser lines at other parts' rates, which come and go.

        So a score is new only from half way between the highest that it had and certainty.
        """
        return not self.scores or 2 * score <= 1 + dict(self.scores).get(part, 0)

    def holds(self, health_db: float, octaves: Octaves) -> bool:
        """Whether a departure is the one that was taught, and has not grown."""
        if self.health_db is None:
            return False
        rises, faded_db = rises_db(octaves, self.octaves), self.health_db - health_db
        rises -= self.gain_db(octaves)
        # Any lesser departure fits under a loud one. But as one sound fades, no octave falls by
        # more than its health index does.
        same = self.level_db is not None or all(-rises < max(faded_db, 0) + GROWTH_DB)
        return bool(same and -faded_db < GROWTH_DB and all(rises < GROWTH_DB))


def exempted(
    examination: Examination, exemptions: Sequence[Exemption], bands: BandLevels
) -> Examination:
    """With those findings marked that were taught and have not grown, and likewise a departure.

    A part whose fault could pass for what was taught, or for its echo, is left in doubt.
    """
    findings, departure, doubted = [], examination.departure, []
    heard = [each for each in exemptions if each.level_db is None]
    for finding in examination.findings:
        taught = [each for each in exemptions if each.is_of(finding, examination.rpm)]
        likenesses = [(each, each.likeness(finding, bands)) for each in taught]
        best = max((likeness for _, likeness in likenesses), default=Likeness.OTHER)
        exempt, noisy = best >= Likeness.DOUBTFUL, best is Likeness.NOISIER
        findings.append(replace(finding, exempt=exempt, exempt_but_for_noise=noisy))
        heard += (each for each, likeness in likenesses if likeness >= Likeness.DOUBTFUL)
        if best is Likeness.DOUBTFUL:
            doubted.append(finding.fault or "")
    if any(finding.exempt and finding.fault for finding in findings):
        of_impacts = [each for each in heard if each.level_db is not None]
        named = {finding.fault for finding in findings}
        doubted += (
            part
            for part, score in examination.scores.items()
            if part in FAULTS and part not in named
            if not any(each.accounts_for(part, score) for each in of_impacts)
        )
    # A family that is new since the baseline departs from it too, and must not alarm that way.
    if departure and any(each.holds(departure.health_db, bands.octaves) for each in heard):
        departure = replace(departure, exempt=True)
    doubts = [Doubt(Cause.UNDER_FALSE_ALARM, subject=part) for part in doubted]
    return replace(
        examination,
        findings=tuple(findings),
        departure=departure,
        doubts=(*examination.doubts, *doubts),
    )
