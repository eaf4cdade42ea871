"""Why a bearing is not cleared, although no fault of it is named."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from listenstick.diagnosis.score.claims import DOUBT
from listenstick.diagnosis.score.features import LIKELY, FaultEvidence
from listenstick.diagnosis.score.impacts import Impacts
from listenstick.diagnosis.score.likelihood import HEARD, Family
from listenstick.diagnosis.score.rivals import rivals_of
from listenstick.diagnosis.score.shafts import DECISIVE, Shaft
from listenstick.examination import Doubt, Speed
from listenstick.machine.bearing import Bearing
from listenstick.machine.rows import HUM, SHAFT
from listenstick.results import Cause

_SUSPECT = 1 / 3  # a score; in a rattle, 1 sound machine in 50 has no other doubt and passes it
_LONE_DB = 6.0  # over what noise reaches; no search finds so tall a line by chance


@dataclass(frozen=True)
class Weighed:
    """Every defect's family that one sensor hears, and what the classifier made of them."""

    scores: Mapping[FaultEvidence, float]
    threshold: float
    swells: Sequence[FaultEvidence]  # candidates that are too smooth to be faults
    passed: Sequence[FaultEvidence]


def speed_doubts(speed: Speed | None, shaft: Shaft) -> list[Doubt]:
    if speed is None:
        return [Doubt(Cause.NO_SPEED)]
    if speed.misstated:
        return [Doubt(Cause.SPEED_MISSTATED, {"rpm": 60 * speed.shaft_hz})]
    hum = sum(each.log_odds for each in shaft.sound.families if each.row.label == HUM) > DECISIVE
    return [] if shaft.running else [Doubt(Cause.NOT_HEARD_RUNNING, subject=HUM * hum)]


def family_doubts(
    bearing: Bearing, shaft: Shaft, weighed: Weighed, impacts: Impacts, *, accounted: bool
) -> list[Doubt]:
    """From families that were not named. The sound may be `accounted` for by an unnamed finding."""
    doubts = []
    if weighed.passed and (impacts.has_stranger() or _outshone(bearing, weighed)):
        doubts.append(Doubt(Cause.UNDER_ANOTHERS_FAULT))
    doubts += [impacts.as_undeclared(e.family.rate) for e in weighed.swells if e.bearing == bearing]
    causes = Cause.FAINT_FAMILY, Cause.UNDER_MAINS
    doubts += [
        _doubt(causes[each.features["mains_db"] > 0], each.family, each.fault, impacts)
        for each, score in weighed.scores.items()
        if each.bearing == bearing and _is_suspect(each, score, weighed.threshold)
    ]
    named = [each.family for each in weighed.passed]
    own = replace(impacts, shaft=shaft)
    if not accounted and (tall := own.undeclared(bearing, named) or own.like_a_cage(bearing)):
        doubts.append(tall)
    return doubts


def under_buzz(bearing: Bearing, hidden: dict[str, Family], impacts: Impacts) -> list[Doubt]:
    """A fixed race has no sidebands by which to lead a buzz. In a rattle, a buzz has them too."""
    return [
        _doubt(Cause.UNDER_MAINS, buzz, race, impacts)
        for race in ("outer", "inner")[: 1 + bearing.machine_type.rattles]
        if (buzz := hidden.get(race)) and buzz.row.label == HUM and impacts.is_strong(buzz)
    ]


def _outshone(bearing: Bearing, weighed: Weighed) -> bool:
    """Beside a grave fault the classifier makes little of a lesser family, however sure it is."""
    return any(
        each.bearing == bearing or any(r.bearing == bearing.name for r in rivals_of(each))
        for each, score in weighed.scores.items()
        if each.candidate and each not in (*weighed.swells, *weighed.passed)
        if score > weighed.threshold or each.family.log_odds > DECISIVE
    )


def _is_suspect(evidence: FaultEvidence, score: float, threshold: float) -> bool:
    """Whether a family that raises no alarm is no clean bill either."""
    features, rival, candidate = evidence.features, evidence.rival, evidence.candidate
    # Between stones the shaft and the mains sound at many of a race's rates, and hide its lead.
    declared = rival and rival.row.component not in (None, SHAFT)
    if evidence.bearing.machine_type.rattles and score > _SUSPECT and not declared:
        return True
    if features["mains_db"]:  # a grid seldom strays, and a race may have a tone too
        return candidate and bool(rival and rival.row.toned)
    # A rattle buries the lines that sound bearings have.
    leads = candidate and evidence.shaft.margin > DOUBT
    lone = features["first_db"] > _LONE_DB and not rival
    if features["rattle"] and (leads or lone or evidence.family.log_odds > HEARD):
        return True
    return candidate and (2 * score > LIKELY + threshold or (evidence.strong and not rival))


def _doubt(cause: Cause, family: Family, part: str, impacts: Impacts) -> Doubt:
    return Doubt(cause, {"rate_hz": family.rate * impacts.spectra.bin_hz}, subject=part)
