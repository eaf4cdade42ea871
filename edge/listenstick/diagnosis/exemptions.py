"""What an operator taught by marking an alarm as false: one sound, at up to one level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from listenstick.diagnosis.measure.levels import (
    TREBLE,
    Octaves,
    common_gain_db,
    finding_level_db,
    rises_db,
)
from listenstick.examination import Examination
from listenstick.machine.bearing import SAME_RATE
from listenstick.progress import GROWTH_DB
from listenstick.results import Finding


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

    def covers(self, finding: Finding, level_db: float, octaves: Octaves) -> bool:
        """A larger defect may be fainter, so a strong finding must also sound as it did."""
        gain_db = self.gain_db(octaves)
        rise_db = level_db - (self.level_db or 0) - gain_db
        octaves_db = rises_db(octaves, self.octaves) - gain_db
        alike = rise_db > -GROWTH_DB and abs(octaves_db[TREBLE]).max(initial=0) < GROWTH_DB
        return bool(rise_db < GROWTH_DB and (alike or not finding.strong))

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
    examination: Examination, exemptions: Sequence[Exemption], octaves: Octaves
) -> Examination:
    """With those findings marked that were taught and have not grown, and likewise a departure."""
    findings, departure = [], examination.departure
    heard = [each for each in exemptions if each.level_db is None]
    for finding in examination.findings:
        level_db = finding_level_db(finding, octaves)
        covering = [
            each
            for each in exemptions
            if each.is_of(finding, examination.rpm) and each.covers(finding, level_db, octaves)
        ]
        findings.append(replace(finding, exempt=bool(covering)))
        heard += covering
    # A family that is new since the baseline departs from it too, and must not alarm that way.
    if departure and any(each.holds(departure.health_db, octaves) for each in heard):
        departure = replace(departure, exempt=True)
    return replace(examination, findings=tuple(findings), departure=departure)
