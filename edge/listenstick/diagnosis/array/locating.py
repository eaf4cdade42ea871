"""What one array has placed, as a list: faults, other impacts, then the other loud sounds."""

from collections.abc import Mapping
from dataclasses import dataclass

from listenstick.diagnosis.array.geometry import apart_deg
from listenstick.diagnosis.array.loudest import LoudSource
from listenstick.results import Location, Verdict

_SAME_SOURCE_DEG = 15.0


@dataclass(frozen=True)
class Survey:
    array: str
    verdicts: dict[str, Verdict]  # by bearing
    loud: list[LoudSource] | None  # None if there was too little to tell


def locations(survey: Survey, combined: Mapping[str, Verdict]) -> list[Location]:
    """`combined` holds each bearing's verdict from all arrays, and so where their rays cross."""
    attributed = [
        (bearing, finding.fault, finding.attribution)
        for bearing, verdict in survey.verdicts.items()
        for finding in verdict.findings
        if finding.attribution
    ]
    # What a neighbour owns is on that bearing's own line.
    owners = {bearing for bearing, _, whose in attributed if whose.own}
    found = [
        Location(
            "fault" if fault else "impacts",
            whose.direction,
            bearing if whose.own else whose.owner,
            fault,
            position_m=combined[bearing].position_m
            if whose.own and fault == (*combined[bearing].faults, None)[0]
            else None,
        )
        for bearing, fault, whose in attributed
        if whose.owner not in owners
    ]
    found.sort(key=lambda location: location.fault is None)
    taken_deg = [each.direction.azimuth_deg for each in found if each.direction]
    return found + [
        Location("sound", loud.direction, share=round(loud.share, 2))
        for loud in survey.loud or ()
        if all(apart_deg(loud.direction.azimuth_deg, at) > _SAME_SOURCE_DEG for at in taken_deg)
    ]
