"""What marking an alarm as false teaches."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from listenstick.diagnosis.exemptions import Exemption
from listenstick.diagnosis.measure.levels import finding_level_db, typical_octaves
from listenstick.follow.hearing import Hearing, median_of_known
from listenstick.follow.persistence import Persistence


def exemptions_for(flagged: Sequence[Hearing], persistence: Persistence) -> list[Exemption]:
    """From one sensor's latest flagged windows. One odd window among several teaches nothing."""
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
            any_gain=persistence.by_hand,
            octaves=typical_octaves(hearing.octaves for hearing, _ in windows),
            thirds=typical_octaves(hearing.verdict.sound.thirds_db for hearing, _ in windows),
            scores=_highest(hearing.verdict.scores for hearing, _ in windows),
            level_db=median_of_known([level_db for _, level_db in windows]),
            health_db=median_of_known([hearing.verdict.health_db for hearing, _ in windows]),
        )
        for first, windows in groups
        if len(windows) >= min(persistence.windows, 2)
    ]
    return [each for each in exemptions if each.level_db is not None or each.health_db is not None]


def _highest(scores: Iterable[Mapping[str, float]]) -> tuple[tuple[str, float], ...]:
    rising = sorted(pair for each in scores for pair in each.items())
    return tuple(dict(rising).items())
