"""From one set of spectra to each bearing's findings: speed, matcher, features, classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from listenstick.arrays import Floats
from listenstick.diagnosis import harmonics, unowned
from listenstick.diagnosis.features import CAGE_MODULATION, FaultEvidence, feature_row, gather
from listenstick.diagnosis.knocks import knocking_conditions
from listenstick.diagnosis.matching import Matching, match_families
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.spectra import Spectra
from listenstick.diagnosis.train_speeds import train_speeds
from listenstick.examination import Doubt, Examination, Speed
from listenstick.machine.bearing import Bearing
from listenstick.results import SLOWER, Cause, Finding, Rival, Spectrum

STRONG_DB = 20.0  # over the floor: a fault with a line this tall is damage
_LIKELY = 0.5
_PEER = 0.6  # of the tallest family's height in dB, which another must reach to be its equal


@dataclass(frozen=True)
class Measured:
    """All that is known before the classifier is asked."""

    speeds: list[Speed | None]
    matching: Matching
    candidates: list[FaultEvidence]
    traces: list[FaultEvidence]  # too faint to be candidates


def measured(spectra: Spectra, bearings: Sequence[Bearing]) -> Measured:
    speeds = train_speeds(spectra, bearings)
    matching = match_families(spectra, bearings, speeds)
    found = gather(matching, speeds)
    candidates = [each for each in found if each.beyond_chance]
    return Measured(speeds, matching, candidates, [e for e in found if not e.beyond_chance])


def best_scores(faults: Sequence[str], scores: Floats) -> dict[str, float]:
    """By fault, which may have been fitted to two families."""
    return {f: float(max(s for g, s in zip(faults, scores, strict=True) if g == f)) for f in faults}


def examine(spectra: Spectra, bearings: Sequence[Bearing], model: Model) -> list[Examination]:
    """Of each bearing that the sensor hears."""
    if spectra.fast_drift_per_s:
        doubt = Doubt(Cause.SPEED_UNSTABLE, {"drift_per_s": spectra.fast_drift_per_s})
        return [Examination(bearing, doubts=(doubt,)) for bearing in bearings]
    found = measured(spectra, bearings)
    rows = np.array([feature_row(c, model.metadata.features) for c in found.candidates])
    scores = model.scores(rows)[:, 1] if rows.size else np.zeros(0)
    return examinations(found, bearings, scores, model.metadata.threshold)


def examinations(
    found: Measured, bearings: Sequence[Bearing], scores: Floats, threshold: float
) -> list[Examination]:
    spectra = found.matching.left.spectra
    scores = _without_cage_overtones(found, scores, threshold)
    passed, drowned = _passed(found.candidates, scores, threshold)
    # A named fault accounts for the impacts, and its lesser lines are no family of their own.
    others, doubts = ((), ()) if passed else _unowned(found, bearings)
    if conditions := knocking_conditions(
        found.matching, bearings, found.speeds, beside_a_fault=bool(passed)
    ):
        rates_hz = {None, *(each.rate_hz for each in conditions)}
        others = (*conditions, *(each for each in others if each.rate_hz not in rates_hz))
    # Between likelier than not and the threshold, a family is no alarm and no clean bill either.
    faint = [
        c
        for c, s in zip(found.candidates, scores, strict=True)
        if s > (_LIKELY + threshold) / 2 and not c.match.on_mains
    ]
    # Pre-whitened spectra alone, since a raw one also shows the beating of harmless tones.
    db = 10 * np.log10(np.maximum(spectra.whitened.max(axis=0), 0.1))
    sharpness_db = spectra.impulsiveness.lasting_db if spectra.impulsiveness.plain else None
    made = []
    for number, (bearing, speed) in enumerate(zip(bearings, found.speeds, strict=True)):
        own = [n for n, c in enumerate(found.candidates) if c.match.bearing == number]
        own_scores = best_scores([found.candidates[n].fault for n in own], scores[own])
        own_doubts = [*doubts, *_speed_doubts(speed)]
        if number in drowned:
            own_doubts.append(Doubt(Cause.UNDER_ANOTHERS_FAULT))
        elif not passed:
            own_doubts += [
                _doubt(Cause.FAINT_FAMILY, each) for each in faint if each.match.bearing == number
            ][:1]
        examination = Examination(
            bearing,
            doubts=tuple(own_doubts),
            speed=speed,
            scores={fault: round(score, 3) for fault, score in own_scores.items()},
            spectrum=Spectrum(spectra.bin_hz, db, spectra.windows),
        )
        findings = _findings([each for each in passed if each.match.bearing == number])
        # Anywhere in a wide range, some speed would make a fault of any family.
        if findings and examination.speed_lost:
            findings = (Finding(None, findings[0].rate_hz),)
        findings = tuple(replace(each, impulsiveness_db=sharpness_db) for each in findings + others)
        made.append(replace(examination, findings=findings))
    return made


def _without_cage_overtones(found: Measured, scores: Floats, threshold: float) -> Floats:
    """Orders that were fitted to a cage's clicks put the other parts' rates on its harmonics."""
    heights_db = found.matching.unvoiced.whitened_db
    pairs = zip(found.candidates, scores, strict=True)
    cages = [each.match for each, score in pairs if each.kind == "cage" and score > threshold]
    cages = [cage for cage in cages if cage.row.order != cage.theory]
    overtones = [
        any(
            harmonics.is_overtone_of(heights_db, each.match.fundamental, cage.fundamental)
            for cage in cages
            if cage.bearing == each.match.bearing
        )
        for each in found.candidates
    ]
    return np.where(overtones, 0.0, scores)


def _passed(
    candidates: Sequence[FaultEvidence], scores: Floats, threshold: float
) -> tuple[list[FaultEvidence], set[int]]:
    """The families that the classifier passes, and the bearings whose own may be another's echo."""
    passed: list[FaultEvidence] = []
    drowned = set()
    for candidate, score in zip(candidates, scores, strict=True):
        bearing = candidate.match.bearing
        own = [each for each in passed if each.match.bearing == bearing]
        if any(not _rivals(each) for each in own):
            # The threshold guards against false alarms. Once there is an alarm, likely is enough.
            if score > _LIKELY and not (_is_spurious(candidate) or _rivals(candidate)):
                passed.append(candidate)
        elif score > threshold and passed and _is_spurious(candidate) and not own:
            drowned.add(bearing)
        elif score > threshold and not (own and _is_spurious(candidate)):
            passed.append(candidate)
    return passed, drowned


def _is_spurious(second: FaultEvidence) -> bool:
    """A strong fault leaves lesser lines, and unequal elements make it swell."""
    features = second.features
    echo = features["lattice_db"] > features["flat_db"]
    return features["standing"] <= _PEER or echo or second.kind == CAGE_MODULATION


def _rivals(evidence: FaultEvidence) -> tuple[Rival, ...]:
    """The matcher's, and any slower knock, such as a valve's, of which these are overtones."""
    # The cage's harmonics may lie between a race's lines, and a ball brings them along.
    share = {"inner": 1, "outer": 1, "ball": 2}.get(evidence.kind, _PEER)
    overtone = evidence.features["parent_db"] > share * evidence.features["flat_db"]
    # Beside a shaft harmonic, its own sidebands look like that slower family.
    slower = (Rival(SLOWER),) * (overtone and not evidence.match.beside_shaft)
    return tuple(dict.fromkeys(evidence.match.rivals + slower))


def _findings(passed: Sequence[FaultEvidence]) -> tuple[Finding, ...]:
    """One bearing's, those with no rival first."""
    findings: dict[str, Finding] = {}
    for evidence in sorted(passed, key=lambda each: bool(_rivals(each))):
        gate_db = harmonics.gate_db(evidence.match.residual.spectra.windows)
        tallest_db = max(evidence.features["first_db"], evidence.features["second_db"])
        finding = Finding(
            evidence.fault,
            evidence.rate_hz,
            strong=bool(tallest_db + gate_db >= STRONG_DB),
            lines=evidence.lines,
            cage_modulation=evidence.kind == CAGE_MODULATION,
            rivals=_rivals(evidence),
        )
        findings.setdefault(evidence.fault, finding)
    if not all(each.may_be_normal for each in findings.values()):  # they add nothing to an alarm
        findings = {fault: each for fault, each in findings.items() if not each.may_be_normal}
    if "ball" in findings:  # a damaged ball rides round with the cage
        findings.pop("cage", None)
    return tuple(findings.values())


def _unowned(
    found: Measured, bearings: Sequence[Bearing]
) -> tuple[tuple[Finding, ...], tuple[Doubt, ...]]:
    """Impacts that no part explains."""
    matching, spectra = found.matching, found.matching.left.spectra
    # A speed that was only guessed within a range may hide nothing.
    speeds = [
        speed if speed and (speed.measured or not bearing.top_rpm) else None
        for speed, bearing in zip(found.speeds, bearings, strict=True)
    ]
    if speeds != found.speeds:
        matching = match_families(spectra, bearings, speeds)
    shafts = [speed.shaft_hz / spectra.bin_hz for speed in speeds if speed]
    family = unowned.strongest_unidentified(matching.unvoiced, shafts)
    if family.plain:
        trusted = all(speed and speed.measured and not speed.misstated for speed in speeds)
        # A bare family is the fixed race's.
        fixed_outer = not any(bearing.outer_ring_turns for bearing in bearings)
        hint = "outer" if family.bare and trusted and fixed_outer else None
        return (Finding(None, family.rate_hz, suggests=hint),), ()
    impulsive, knocks = unowned.unowned_impacts(matching)
    for candidate in filter(_may_be_hidden, found.candidates):
        # The mains hums in any plant, so there it takes impacts to raise more than a doubt.
        if candidate.match.on_mains and not spectra.impulsiveness.plain:
            return (), (_doubt(Cause.UNDER_MAINS, candidate),)
        defect = Rival(candidate.fault, bearing=bearings[candidate.match.bearing].name)
        return (Finding(None, candidate.rate_hz, rivals=(defect, *candidate.match.rivals)),), ()
    if not impulsive:
        return (), ()
    if not spectra.impulsiveness.plain:
        return (), (Doubt(Cause.INTERMITTENT_IMPACTS),)
    # Fire, a clock and a dog are impulsive too, but come with no shaft and in uneven blows.
    if spectra.impulsiveness.even or any(speed and speed.measured for speed in speeds):
        return (Finding(None, knocks.rate_hz if knocks else None),), ()
    return (), (Doubt(Cause.STRAY_IMPACTS),)


def _may_be_hidden(candidate: FaultEvidence) -> bool:
    """Whether a plain family under the shaft's or the mains' lines may be the defect after all."""
    match = candidate.match
    # A flaw that moves would show its sidebands beside the mains' lines.
    told = match.on_mains and candidate.kind != "outer"
    shared = match.under and match.rivals and not told
    return bool(shared and unowned.is_plain(match.residual, match.fundamental))


def _doubt(cause: Cause, candidate: FaultEvidence) -> Doubt:
    return Doubt(cause, {"rate_hz": candidate.rate_hz}, subject=candidate.fault)


def _speed_doubts(speed: Speed | None) -> tuple[Doubt, ...]:
    if speed is None:
        return (Doubt(Cause.NO_SPEED),)
    if speed.misstated:
        return (Doubt(Cause.SPEED_MISSTATED, {"rpm": 60 * speed.shaft_hz}),)
    return () if speed.measured else (Doubt(Cause.NOT_HEARD_RUNNING),)
