"""How each sensor heard an alarm's fault, and whether a later window could have heard it too."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from listenstick.diagnosis.exemptions import Exemption
from listenstick.diagnosis.measure.levels import BASS, TREBLE, Octaves, finding_level_db, rises_db
from listenstick.results import Finding, Verdict

# Over the sound at the time of the alarm, which included the fault's own.
_MASKING_DB = 3.0  # in the treble, on average
_MASKING_OCTAVE_DB = 8.0  # in any one octave
# A fault that goes leaves the machine's own low sound. A machine that stops takes it away.
_FADED_DB = 6.0  # in most of the bass
_FADED_OCTAVE_DB = 10.0
_SAME_SPEED = 0.05


@dataclass(frozen=True)
class Hearing:
    """One sensor's verdict on one window, with the window's levels."""

    array: str
    verdict: Verdict
    octaves: Octaves = ()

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
    when_ok: Octaves  # of its last `ok` window before, if there was one
    departure_only: bool = False  # nothing was found but a departure, or a high velocity
    by_baseline: bool = False  # without the baseline, nothing would have been found


def conditions_of(flagged: Sequence[Hearing], when_ok: Octaves) -> AlarmConditions:
    """From one sensor's flagged windows, and its last `ok` one if there was any."""
    faults = [next(iter(each.verdict.faults), None) for each in flagged]
    fault, octaves = max(faults, key=faults.count), _typical(flagged)
    rpm = median_of_known([each.verdict.rpm for each in flagged])
    departure_only = not (fault or any(each.findings for each in flagged))
    by_baseline = all(
        each.verdict.health_db is not None
        and all(f.since_baseline or f.in_baseline for f in each.findings)
        for each in flagged
    )
    return AlarmConditions(fault, rpm, octaves, when_ok, departure_only, by_baseline)


def heard_well(now: Hearing, then: AlarmConditions) -> bool:
    """Whether this window is of the same running machine, and would show the fault if it remained.

    The reference is fixed at the alarm's start, so noise that rises slowly masks nothing either.
    """
    verdict = now.verdict
    if not verdict.state.measured or len(now.octaves) < len(then.octaves):
        return False
    if verdict.rpm and then.rpm and not math.isclose(verdict.rpm, then.rpm, rel_tol=_SAME_SPEED):
        return False
    if then.by_baseline and verdict.health_db is None and not _fallen_back(now, then):
        return False
    if then.departure_only and (verdict.health_db, verdict.velocity_mm_s) != (None, None):
        return True  # what found it has looked again
    rises = rises_db(now.octaves, then.octaves)
    if rises[TREBLE].size == 0:
        return True
    if rises[TREBLE].mean() > _MASKING_DB or rises.max() > _MASKING_OCTAVE_DB:
        return False
    same_bass = np.median(rises[BASS]) > -_FADED_DB and rises[BASS].min() > -_FADED_OCTAVE_DB
    # A grave fault or a loud neighbour fills the bass too, so the healthy sound may be far quieter.
    as_before = then.when_ok and all(abs(rises_db(now.octaves, then.when_ok)) < _FADED_DB)
    return bool(same_bass or as_before or verdict.health_db is not None)


def _fallen_back(now: Hearing, then: AlarmConditions) -> bool:
    """Whether the octaves by themselves showed the departure, and show it no more."""
    before, since = (rises_db(each.octaves, then.when_ok).max(initial=0) for each in (then, now))
    return bool(before >= _FADED_DB and since < _MASKING_DB)


def exemptions_for(flagged: Sequence[Hearing]) -> list[Exemption]:
    """What marking an alarm as false would teach, from one sensor's latest flagged windows."""
    groups: list[tuple[Exemption, list[tuple[Hearing, float | None]]]] = []
    for hearing in flagged:
        rpm = hearing.verdict.rpm
        for finding in hearing.findings or (None,):
            first = Exemption(hearing.array, ())
            if finding:
                level_db = finding_level_db(finding, hearing.octaves)
                rate_hz = finding.rate_hz and float(finding.rate_hz)
                first = Exemption(hearing.array, (), level_db, finding.fault, rate_hz, rpm)
            for known, windows in groups:
                if known.is_of(finding, rpm) if finding else known.level_db is None:
                    windows.append((hearing, first.level_db))
                    break
            else:
                groups.append((first, [(hearing, first.level_db)]))
    exemptions = [
        replace(
            first,
            octaves=_typical([hearing for hearing, _ in windows]),
            level_db=median_of_known([level_db for _, level_db in windows]),
            health_db=median_of_known([hearing.verdict.health_db for hearing, _ in windows]),
        )
        for first, windows in groups
        if len(windows) > 1  # one odd window teaches nothing
    ]
    return [each for each in exemptions if each.level_db is not None or each.health_db is not None]


def _typical(hearings: Sequence[Hearing]) -> Octaves:
    by_octave = zip(*(each.octaves for each in hearings), strict=False)
    return tuple(round(median(levels), 1) for levels in by_octave)


def median_of_known(values: Iterable[float | None], digits: int = 2) -> float | None:
    known = [float(value) for value in values if value is not None and math.isfinite(value)]
    return round(median(known), digits) if known else None
