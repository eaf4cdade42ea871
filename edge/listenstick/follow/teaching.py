"""What marking an alarm as false teaches."""

from collections.abc import Sequence
from dataclasses import replace

from listenstick.diagnosis.exemptions import Exemption
from listenstick.diagnosis.measure.levels import finding_level_db, typical_octaves
from listenstick.diagnosis.measure.swing import typical_swings
from listenstick.follow.hearing import Hearing, median_of_known
from listenstick.follow.persistence import Persistence
from listenstick.results import Finding

_Windows = list[tuple[Hearing, Finding | None]]  # of one finding, or of a departure with none


def exemptions_for(flagged: Sequence[Hearing], persistence: Persistence) -> list[Exemption]:
    """From one sensor's latest windows that were flagged, or in doubt under an earlier false alarm.

    One odd window among several teaches nothing.
    """
    groups: list[tuple[Exemption, _Windows]] = []
    for hearing in flagged:
        verdict = hearing.verdict
        exempt = [f for f in verdict.findings if f.exempt and not verdict.state.flagged]
        for finding in exempt or hearing.findings or (None,):
            for known, windows in groups:
                if known.is_of(finding, verdict.rpm) if finding else known.level_db is None:
                    windows.append((hearing, finding))
                    break
            else:
                groups.append((_typical(windows := [(hearing, finding)]), windows))
    exemptions = [
        replace(_typical(windows), any_gain=persistence.by_hand)
        for _, windows in groups
        if len(windows) >= min(persistence.windows, 2)
    ]
    return [each for each in exemptions if each.level_db is not None or each.health_db is not None]


def _typical(windows: _Windows) -> Exemption:
    (first, finding), verdicts = windows[0], [hearing.verdict for hearing, _ in windows]
    rising = sorted(pair for each in verdicts for pair in each.scores.items())
    return Exemption(
        first.array,
        typical_octaves(hearing.octaves for hearing, _ in windows),
        level_db=median_of_known(finding_level_db(f, h.octaves) for h, f in windows if f),
        fault=finding.fault if finding else None,
        rate_hz=float(finding.rate_hz) if finding and finding.rate_hz else None,
        rpm=first.verdict.rpm if finding else None,
        health_db=median_of_known(each.health_db for each in verdicts),
        thirds=typical_octaves(each.sound.thirds_db for each in verdicts),
        scores=tuple(dict(rising).items()),
        ruled_its_sound=any(f.rules_its_sound for _, f in windows if f),
        swings=typical_swings(f.swings for _, f in windows if f),
    )
