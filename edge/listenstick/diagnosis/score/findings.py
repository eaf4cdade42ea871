"""From one set of spectra to each bearing's examination: likelihood, classifier, findings.

The first fault must pass the model's threshold, which is set against false alarms. A family so
strong that it is flagged anyway need only be likelier than not, and so need a further fault. The
cage is left out beside a ball, which rides round with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from listenstick.diagnosis.measure.peaks import PERIODOGRAM_SPREAD
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.score.claims import DOUBT, Search
from listenstick.diagnosis.score.features import CAGE_MODULATION, FaultEvidence, feature_row, gather
from listenstick.diagnosis.score.impacts import Impacts
from listenstick.diagnosis.score.likelihood import HEARD, Family
from listenstick.diagnosis.score.shafts import DECISIVE, Shaft, explain_shafts
from listenstick.diagnosis.score.work import under_knocks, without_knocks
from listenstick.examination import Doubt, Examination, Speed
from listenstick.machine.bearing import Bearing
from listenstick.machine.rows import HUM, SHAFT
from listenstick.results import SLOWER, UNIDENTIFIED, Cause, Finding, Rival, RunnerUp, Spectrum

LIKELY = 0.5  # a score: likelier than not, and the lowest threshold that a model may have
_SUSPECT = 1 / 3  # a score; in a rattle, 1 sound machine in 50 has no other doubt and passes it
_LONE_DB = 6.0  # over what noise reaches; no search finds so tall a line by chance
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


def is_candidate(evidence: FaultEvidence) -> bool:
    """What is known to be in the machine keeps a family that it explains nearly as well.

    So does anything normal, against a make that the bearing seldom has.
    """
    rival = evidence.rival and evidence.rival.row
    if rival and rival.label != UNIDENTIFIED and not evidence.family.row.usual:
        return False
    if evidence.kind == CAGE_MODULATION and evidence.bearing.machine_type.fed:
        return False  # a feed surges at such slow rates too
    kept = rival and rival.component and evidence.shaft.margin < DOUBT
    return evidence.beyond_chance and not kept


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
    swells = [each for each in evidence if is_candidate(each) and _only_swells(each, spectra)]
    scores = {e: score for e, score in every.items() if is_candidate(e) and e not in swells}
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
    # Beside a grave fault the classifier makes little of a lesser family, however sure it is.
    lesser = [each for each in scores if each not in passed]
    echoes = [e for e in lesser if scores[e] > threshold or e.family.log_odds > DECISIVE]

    made, spectrum = [], spectrum_of(whole)
    for bearing in bearings[:reported]:
        shaft = next(each for each in shafts if bearing in each.bearings)
        findings = dict(_findings(bearing, passed, spectra.bin_hz))
        speed = _speed(shaft, bearing, [*findings], spectra.bin_hz)
        own = {each: score for each, score in scores.items() if each.bearing == bearing}
        doubts = [each for each in unnamed if isinstance(each, Doubt)] + _speed_doubts(speed, shaft)
        hidden = _hidden(bearing, shaft, evidence)
        if not findings:
            if passed and (impacts.has_stranger() or any(_may_own(bearing, e) for e in echoes)):
                doubts.append(Doubt(Cause.UNDER_ANOTHERS_FAULT))
            doubts += [impacts.as_undeclared(e.family.rate) for e in swells if e.bearing == bearing]
            weighed = {each: score for each, score in every.items() if each.bearing == bearing}
            doubts += _suspected(weighed, threshold, spectra)
        if not (passed or unnamed):
            doubts += filter(None, [replace(impacts, shaft=shaft).undeclared(bearing)])
        doubts += _under_buzz(bearing, hidden, impacts)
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
                runner_up=_runner_up(next(iter(findings), None), spectra.bin_hz),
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


def _suspected(scores: dict[FaultEvidence, float], threshold: float, of: Spectra) -> list[Doubt]:
    causes = Cause.FAINT_FAMILY, Cause.UNDER_MAINS
    return [
        _doubt(causes[each.features["mains_db"] > 0], each.family, each.fault, of)
        for each, score in scores.items()
        if _is_suspect(each, score, threshold)
    ]


def _under_buzz(bearing: Bearing, hidden: dict[str, Family], impacts: Impacts) -> list[Doubt]:
    """A fixed race has no sidebands by which to lead a buzz. In a rattle, a buzz has them too."""
    return [
        _doubt(Cause.UNDER_MAINS, buzz, race, impacts.spectra)
        for race in ("outer", "inner")[: 1 + bearing.machine_type.rattles]
        if (buzz := hidden.get(race)) and buzz.row.label == HUM and impacts.is_strong(buzz)
    ]


def _is_suspect(evidence: FaultEvidence, score: float, threshold: float) -> bool:
    """Whether a family that raises no alarm is no clean bill either."""
    features, rival, candidate = evidence.features, evidence.rival, is_candidate(evidence)
    machine = evidence.bearing.machine_type
    # A feed's surges and two shafts' beats are as slow as a cage, and make faint families too.
    faint_counts = not (machine.fed and evidence.family.row.pattern == "cage")
    # Between stones the shaft and the mains sound at many of a race's rates, and hide its lead.
    declared = rival and rival.row.component not in (None, SHAFT)
    if machine.rattles and faint_counts and score > _SUSPECT and not declared:
        return True
    if features["mains_db"]:
        return False
    # A rattle buries the lines that sound bearings have.
    leads = candidate and evidence.shaft.margin > DOUBT
    lone = features["first_db"] > _LONE_DB and not rival
    if features["rattle"] and faint_counts and (leads or lone or evidence.family.log_odds > HEARD):
        return True
    return candidate and (2 * score > LIKELY + threshold or (evidence.strong and not rival))


def _passed(scores: dict[FaultEvidence, float], threshold: float) -> list[FaultEvidence]:
    """The families that are faults, and no mere echoes of a stronger one."""
    passed: list[FaultEvidence] = []
    for each, score in scores.items():
        features = each.features
        # A strong fault leaves lesser lines, and unequal elements make it swell.
        echo = features["standing"] <= _PEER or features["lattice_db"] > features["flat_db"]
        echo = bool(passed) and (echo or each.kind == CAGE_MODULATION)
        own = [other for other in passed if other.bearing == each.bearing]
        if any(not _rivals(other, passed) for other in own):
            # The threshold guards against false alarms. Once there is an alarm, likely is enough.
            passed += [each] * (score > LIKELY and not (echo or each.rival))
        elif score > threshold and not echo:
            passed.append(each)
    return passed


def _may_own(bearing: Bearing, evidence: FaultEvidence) -> bool:
    return evidence.bearing == bearing or any(r.bearing == bearing.name for r in _rivals(evidence))


def _findings(
    bearing: Bearing, passed: Sequence[FaultEvidence], bin_hz: float
) -> Iterator[tuple[FaultEvidence, Finding]]:
    """This bearing's, and another's that it could own as well. Those with no rival come first."""
    found: dict[str, tuple[FaultEvidence, Finding]] = {}
    for each in passed:
        owners = [Rival(each.fault, bearing=each.bearing.name), *_rivals(each, passed)]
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


def _rivals(evidence: FaultEvidence, passed: Sequence[FaultEvidence] = ()) -> list[Rival]:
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


def _runner_up(evidence: FaultEvidence | None, bin_hz: float) -> RunnerUp | None:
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


def _hidden(bearing: Bearing, shaft: Shaft, evidence: Sequence[FaultEvidence]) -> dict[str, Family]:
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
        if (rivals := _rivals(each)) and not hum and impacts.is_strong(each.family):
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


def _speed_doubts(speed: Speed | None, shaft: Shaft) -> list[Doubt]:
    if speed is None:
        return [Doubt(Cause.NO_SPEED)]
    if speed.misstated:
        return [Doubt(Cause.SPEED_MISSTATED, {"rpm": 60 * speed.shaft_hz})]
    hum = sum(each.log_odds for each in shaft.sound.families if each.row.label == HUM) > DECISIVE
    return [] if shaft.running else [Doubt(Cause.NOT_HEARD_RUNNING, subject=HUM * hum)]


def _doubt(cause: Cause, family: Family, part: str, spectra: Spectra) -> Doubt:
    return Doubt(cause, {"rate_hz": family.rate * spectra.bin_hz}, subject=part)


def spectrum_of(spectra: Spectra) -> Spectrum:
    noise = spectra.peaks.noise
    roots = (spectra.roots[:-1] / noise.median[:-1, None]).max(axis=0)
    windows = max(round(float(PERIODOGRAM_SPREAD / noise.spread[:-1].mean()) ** 2), 1)
    return Spectrum(spectra.bin_hz, 30 * np.log10(np.maximum(roots, 0.5)), windows)
