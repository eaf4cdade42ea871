"""From one set of spectra to each bearing's examination: likelihood, classifier, findings.

The first fault must pass the model's threshold, which is set against false alarms. A family so
strong that it is flagged anyway need only be likelier than not, and so need a further fault. The
cage is left out beside a ball, which rides round with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from listenstick.diagnosis.measure.spectra import Spectra, spectrum_of
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.score.claims import DOUBT, Search
from listenstick.diagnosis.score.doubts import Weighed, family_doubts, speed_doubts, under_buzz
from listenstick.diagnosis.score.features import (
    CAGE_MODULATION,
    LIKELY,
    FaultEvidence,
    feature_row,
    gather,
)
from listenstick.diagnosis.score.impacts import Impacts
from listenstick.diagnosis.score.rivals import hidden_parts, rivals_of, runner_up_of
from listenstick.diagnosis.score.shafts import Shaft, explain_shafts
from listenstick.diagnosis.score.work import under_knocks, without_knocks
from listenstick.examination import Doubt, Examination, Speed
from listenstick.machine.bearing import Bearing
from listenstick.results import Cause, Finding, Rival

# Over what noise reaches: a first line, and the mean of the third to fifth harmonics. Real faults
# in noise lose those under a lower first line.
_TALL_DB, _TRACE_DB = 18.0, 1.5
_SWELL_DB = 1.5  # of impulsiveness; a noise whose amplitude swells by half has about so much
_PEER = 0.6  # of the tallest family's height in dB, which a second fault must reach


def evidence_in(
    spectra: Spectra, bearings: Sequence[Bearing], reported: int = 1, *, trailing: float = DOUBT
) -> tuple[list[Shaft], list[FaultEvidence]]:
    """All that is known before the classifier is asked, of defects `trailing` by no more."""
    machine = bearings[0].machine_type
    search = Search(spectra.peaks, lenient=machine.rattles, crowded=machine.fed)
    shafts = explain_shafts(spectra, search, bearings, reported)
    open_to_doubt = [shaft for shaft in shafts if shaft.margin > -trailing]
    return shafts, [each for shaft in open_to_doubt for each in gather(spectra, search, shaft)]


def examine(
    spectra: Spectra, bearings: Sequence[Bearing], model: Model, *, reported: int
) -> list[Examination]:
    """Of the first `reported` bearings. The rest are heard too, and compete for lines."""
    if spectra.fast_drift_per_s:
        doubt = Doubt(Cause.SPEED_UNSTABLE, {"drift_per_s": spectra.fast_drift_per_s})
        return [Examination(bearing, doubts=(doubt,)) for bearing in bearings[:reported]]
    whole, spectra = spectra, without_knocks(spectra, bearings)
    shafts, evidence = evidence_in(spectra, bearings, reported)
    rows = np.array([feature_row(each, model.metadata.features) for each in evidence])
    every = dict(zip(evidence, model.scores(rows)[:, 1].tolist() if evidence else (), strict=True))
    swells = [each for each in evidence if each.candidate and _only_swells(each, spectra)]
    scores = {e: score for e, score in every.items() if e.candidate and e not in swells}
    threshold = model.metadata.threshold
    passed = _passed(scores, threshold)
    if not passed:  # a strong family is flagged whosever it is, so likely is enough to name it
        strong = Impacts(spectra, whole, shafts[-1], named=False).is_strong
        alone = [each for each in scores if not (each.rival or each.features["shaft_db"])]
        plain = {each: scores[each] for each in alone if each.strong and strong(each.family)}
        passed = _passed(plain, LIKELY)
    impacts = Impacts(spectra, whole, shafts[-1], any(each.shaft is shafts[-1] for each in passed))
    unnamed = _unnamed(impacts, [*scores], named=bool(passed))
    sharp_db = spectra.impulsiveness.lasting_db if spectra.impulsiveness.lasting else None
    weighed = Weighed(every, threshold, swells, passed)

    made, spectrum = [], spectrum_of(whole)
    for bearing in bearings[:reported]:
        shaft = next(each for each in shafts if bearing in each.bearings)
        findings = dict(_findings(bearing, passed, spectra.bin_hz))
        speed = _speed(shaft, bearing, [*findings], spectra.bin_hz)
        own = {each: score for each, score in scores.items() if each.bearing == bearing}
        doubts = [each for each in unnamed if isinstance(each, Doubt)] + speed_doubts(speed, shaft)
        hidden = hidden_parts(bearing, shaft, evidence)
        if not findings:
            doubts += family_doubts(bearing, shaft, weighed, impacts, accounted=bool(unnamed))
        doubts += under_buzz(bearing, hidden, impacts)
        named = tuple(findings.values())
        # Anywhere in a wide range, some speed would make a fault of any family.
        if named and bearing.top_rpm and not (speed and speed.measured):
            named = (Finding(None, named[0].rate_hz),)
        named += tuple(each for each in unnamed if isinstance(each, Finding))
        made.append(
            Examination(
                bearing,
                findings=tuple(replace(each, impulsiveness_db=sharp_db) for each in named),
                doubts=tuple(doubts),
                speed=speed,
                scores={each.fault: round(score, 3) for each, score in own.items()},
                spectrum=spectrum,
                runner_up=runner_up_of(next(iter(findings), None), spectra.bin_hz),
                hidden=(
                    *((part, owner.row.label) for part, owner in hidden.items()),
                    *under_knocks(spectra, bearing),
                ),
                lulls_depth_db=spectra.impulsiveness.lulls_depth_db * bearing.machine_type.fed,
            )
        )
    return made


def _only_swells(evidence: FaultEvidence, spectra: Spectra) -> bool:
    """As blades and gears do. Impacts with so tall a line have more harmonics, or are sharp."""
    features, smooth = evidence.features, spectra.impulsiveness.whole_db < _SWELL_DB
    return smooth and features["first_db"] > _TALL_DB and features["higher_db"] < _TRACE_DB


def _passed(scores: dict[FaultEvidence, float], threshold: float) -> list[FaultEvidence]:
    """The families that are faults, and no mere echoes of a stronger one."""
    passed: list[FaultEvidence] = []
    for each, score in scores.items():
        features = each.features
        # A strong fault leaves lesser lines, and unequal elements make it swell.
        echo = features["standing"] <= _PEER or features["lattice_db"] > features["flat_db"]
        echo = bool(passed) and (echo or each.kind == CAGE_MODULATION)
        own = [other for other in passed if other.bearing == each.bearing]
        if any(not rivals_of(other, passed) for other in own):
            # The threshold guards against false alarms. Once there is an alarm, likely is enough.
            passed += [each] * (score > LIKELY and not (echo or each.rival))
        elif score > threshold and not echo:
            passed.append(each)
    return passed


def _findings(
    bearing: Bearing, passed: Sequence[FaultEvidence], bin_hz: float
) -> Iterator[tuple[FaultEvidence, Finding]]:
    """This bearing's, and another's that it could own as well. Those with no rival come first."""
    found: dict[str, tuple[FaultEvidence, Finding]] = {}
    for each in passed:
        owners = [Rival(each.fault, bearing=each.bearing.name), *rivals_of(each, passed)]
        if own := next((owner for owner in owners if owner.bearing == bearing.name), None):
            finding = Finding(
                own.label,
                each.family.rate * bin_hz,
                strong=each.strong,
                lines=tuple(replace(line, fault=own.label) for line in each.lines),
                cage_modulation=each.kind == CAGE_MODULATION,
                rivals=tuple(owner for owner in owners if owner.bearing != bearing.name),
            )
            found.setdefault(own.label, (each, finding))
    if "ball" in found:  # a damaged ball rides round with the cage
        found.pop("cage", None)
    ranked = sorted(found.values(), key=lambda pair: bool(pair[1].rivals))
    sure = [pair for pair in ranked if not pair[1].may_be_normal]
    yield from sure or ranked  # what may be normal adds nothing to an alarm


def _unnamed(
    impacts: Impacts, candidates: Sequence[FaultEvidence], *, named: bool
) -> list[Finding | Doubt]:
    """A named fault accounts for the impacts, and its lesser lines are no family of their own."""
    if (conditions := impacts.conditions()) or named:
        return [*conditions]
    if stranger := impacts.unidentified():
        return [stranger]
    for each in candidates:  # a strong family that a defect and something normal could both own
        # The mains hums in any plant, so only impacts that are no work make it a warning. A flaw
        # that moves would show its sidebands beside the mains' lines.
        struck = impacts.spectra.impulsiveness.lasting and not each.bearing.machine_type.rattles
        hum = each.features["mains_db"] and not (struck and each.kind == "outer")
        if (rivals := rivals_of(each)) and not hum and impacts.is_strong(each.family):
            rivals = [Rival(each.fault, bearing=each.bearing.name), *rivals]
            return [Finding(None, each.family.rate * impacts.spectra.bin_hz, rivals=tuple(rivals))]
    return list(filter(None, [impacts.on_a_harmonic() or impacts.unowned()]))


def _speed(
    shaft: Shaft, bearing: Bearing, named: Sequence[FaultEvidence], bin_hz: float
) -> Speed | None:
    if not bearing.rpm:
        return None
    own = [each.family for each in named if each.bearing == bearing]
    found, orders = shaft.best(named=bool(own)), bearing.orders
    if own and (defect := own[0].row.defect):
        orders = defect.fitted(own[0].rate / found.speed)
    misstated = not shaft.stated.within(np.array(found.speed))
    measured = shaft.measured(found) and (bool(named) or shaft.running)
    return Speed(found.speed * bin_hz, measured, orders, misstated)
