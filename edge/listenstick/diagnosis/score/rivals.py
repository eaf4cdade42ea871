"""Whose else a defect's family could be: another bearing's, a component's or the mains'."""

from collections.abc import Sequence

from listenstick.diagnosis.score.claims import DOUBT
from listenstick.diagnosis.score.features import FaultEvidence
from listenstick.diagnosis.score.likelihood import Family
from listenstick.diagnosis.score.shafts import Shaft
from listenstick.machine.bearing import Bearing
from listenstick.machine.rows import SHAFT
from listenstick.results import SLOWER, UNIDENTIFIED, Rival, RunnerUp


def rivals_of(evidence: FaultEvidence, passed: Sequence[FaultEvidence] = ()) -> list[Rival]:
    """What else could own the family: other bearings' defects, and whatever does with no defect."""
    family, owner = evidence.family, evidence.rival
    rows = [row for row, short in family.rivals if short < DOUBT * 0.75]
    rows += [other.family.row for other in passed if other.family.rate == family.rate]
    rivals = [
        Rival(row.label, bearing=row.bearing.name)
        for row in rows
        if row.bearing and row.bearing != evidence.bearing
    ]
    if owner and (rival := _as_rival(owner, family, evidence.shaft)).label != UNIDENTIFIED:
        rivals.append(rival)
    return list(dict.fromkeys(rivals))


def _as_rival(owner: Family, family: Family, shaft: Shaft) -> Rival:
    if owner.row.label == UNIDENTIFIED:
        return Rival(SLOWER if owner.rate < 0.6 * family.rate else UNIDENTIFIED)
    first = shaft.sound.speed if owner.row.label == SHAFT.label else owner.rate
    bearing = owner.row.bearing.name if owner.row.bearing else None
    return Rival(owner.row.label, max(round(family.rate / first), 1), bearing)


def runner_up_of(evidence: FaultEvidence | None, bin_hz: float) -> RunnerUp | None:
    """The next best owner of the first fault's family: another part, or whatever is no defect."""
    if evidence is None:
        return None
    family, shaft = evidence.family, evidence.shaft
    owner = shaft.sound.owner(family)
    rival = _as_rival(owner, family, shaft) if owner else Rival(UNIDENTIFIED)
    each = [(shaft.margin, rival, shaft.sound.speed)]
    each += [
        (short, Rival(row.label, bearing=row.bearing.name), shaft.faulty.speed)
        for row, short in family.rivals
        if row.bearing and (row.bearing, row.label) != (evidence.bearing, family.row.label)
    ]
    short, rival, speed = min(each, key=lambda one: one[0])
    return RunnerUp(rival, round(60 * speed * bin_hz, 1), round(short, 1))


def hidden_parts(
    bearing: Bearing, shaft: Shaft, evidence: Sequence[FaultEvidence]
) -> dict[str, Family]:
    """The parts whose lines would be taken for the mains' or a declared component's family."""
    pairs = [(e.family.row, e.rival) for e in evidence if e.rival and e.beyond_chance]
    for each in shaft.faulty.families:
        order = each.rate / shaft.faulty.speed
        pairs += [(r, each) for r, _ in each.rivals if abs(r.order - order) < r.tolerance * order]
    return {
        part.label: owner
        for part, owner in pairs
        if part.bearing == bearing and part.usual
        if owner.row.hz or owner.row.component not in (None, SHAFT)
    }
