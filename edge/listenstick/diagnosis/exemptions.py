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
        return (self.any_gain and common_gain_db(rises_db(octaves, self.octaves))) or 0.0

    def covers(self, finding: Finding, level_db: float, octaves: Octaves) -> bool:
        """A larger defect may be fainter, so a strong finding must also sound as it did."""
        gain_db = self.gain_db(octaves)
        rise_db = level_db - (self.level_db or 0) - gain_db
        octaves_db = rises_db(octaves, self.octaves) - gain_db
        alike = rise_db > -GROWTH_DB and abs(octaves_db[TREBLE]).max(initial=0) < GROWTH_DB
        return bool(rise_db < GROWTH_DB and (alike or not finding.strong))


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
    if departure and any(
        each.health_db is not None
        and departure.health_db < each.health_db + GROWTH_DB
        and all((rises := rises_db(octaves, each.octaves)) < GROWTH_DB + each.gain_db(octaves))
        # Any quieter departure would fit under a loud neighbour's, so it must be that sound.
        and (each.level_db is not None or common_gain_db(rises) is not None)
        for each in heard
    ):
        departure = replace(departure, exempt=True)
    return replace(examination, findings=tuple(findings), departure=departure)
