"""From an examination to a state. This is the only place where one is chosen."""

import math
from dataclasses import replace

from listenstick import messages
from listenstick.diagnosis.measure.levels import STOPPED_BELOW_DB
from listenstick.examination import (
    Decision,
    Departure,
    Doubt,
    Examination,
    Extent,
    Identity,
    Quantity,
)
from listenstick.machine.bearing import DEFECT_ORDERS, FAULTS, SAME_RATE
from listenstick.machine.rows import in_step
from listenstick.results import Cause, Finding, Sound, State, Verdict

# A baseline needs no speed, no whole turns and no more band than it was learned in, once it knows
# the sound for its machine's. A doubt about impacts it settles only if it holds those too.
_OF_IMPACTS = {
    Cause.STRAY_IMPACTS,
    Cause.INTERMITTENT_IMPACTS,
    Cause.FAINT_FAMILY,
    Cause.UNDECLARED_FAMILY,
    Cause.SPEED_AMBIGUOUS,
    Cause.UNDER_MAINS,
}
SETTLED_BY_BASELINE = _OF_IMPACTS | {
    Cause.NO_SPEED,
    Cause.NOT_HEARD_RUNNING,
    Cause.SPEED_MISSTATED,
    Cause.TOO_SHORT,
    Cause.BAND_UNDER_IMPACTS,
    Cause.BAND_UNDER_RINGING,
}
_MASKING = {
    Cause.DROWNED,
    Cause.SILENT_DIRECTION,
    Cause.NOT_THE_MACHINE,
    Cause.BASELINE_AT_REST,
    Cause.UNCOVERED_IMPACTS,
    Cause.UNLEARNED_SPEED,
}
_DEPARTURE_STATES = {Extent.SMALL: State.WARNING, Extent.LARGE: State.DAMAGE}
_ZONE_STATES: dict[str | None, State] = {"C": State.WARNING, "D": State.DAMAGE}


def decide(examination: Examination) -> Decision:
    findings, departure = _counted_findings(examination), examination.departure
    extent = departure.extent if departure else None
    unvouched = bool(departure and departure.self_learned)  # such a baseline silences nothing
    at_rest = extent is Extent.AT_REST and not any(f.fault or unvouched for f in findings)
    stopped = (at_rest and not examination.turning) or examination.under_running_db is not None
    velocity_state = _ZONE_STATES.get(examination.velocity.zone) if examination.velocity else None
    if stopped and not velocity_state:  # what shakes so much is not at rest
        return Decision(State.STOPPED)

    states = [State.DAMAGE if _certain(finding) else State.WARNING for finding in findings]
    departure_state = _departure_state(examination)
    states += [departure_state] if departure_state else []
    states += [velocity_state] if velocity_state else []
    if states:
        state = max(states, key=lambda state: state.severity)
        named = [finding.condition for finding in findings]
        named += [c.condition for c in departure.changes] if departure and departure_state else []
        return Decision(
            state,
            findings,
            departure_state=departure_state,
            velocity_state=velocity_state,
            conditions=tuple(dict.fromkeys(filter(None, named))),
        )

    if departure and extent is Extent.AT_REST:
        faint = Doubt(Cause.TOO_FAINT, {"under_db": -departure.loudness_db})
        return Decision(State.UNKNOWN, doubt=faint)
    settled = _as_learned(examination) and departure and departure.vouches
    for doubt in examination.doubts:
        held = doubt.in_baseline or doubt.cause not in _OF_IMPACTS
        if not (
            settled and extent is Extent.WITHIN and doubt.cause in SETTLED_BY_BASELINE and held
        ):
            return Decision(State.UNKNOWN, doubt=doubt)
    return Decision(State.OK)


def _departure_state(examination: Examination) -> State | None:
    """What the departure from the baseline raises, unless it is something else's."""
    departure = examination.departure
    if not departure or departure.damaged_neighbours or departure.exempt or _masked(examination):
        return None
    # On a fast ramp the levels are no more to be trusted than the lines.
    if examination.has(Cause.SPEED_UNSTABLE):
        return None
    # With no impacts, and nobody to say what the machine's usual sound is, it may be a load.
    # And against another speed, much of it is that speed's.
    doubtful = departure.first_rpm or (departure.self_learned and not departure.struck)
    return _DEPARTURE_STATES.get(min(departure.extent, Extent.SMALL if doubtful else Extent.LARGE))


def _masked(examination: Examination) -> bool:
    departure = examination.departure
    return bool(departure and departure.elsewhere) or examination.has(*_MASKING)


def _as_learned(examination: Examination) -> bool:
    """Whether a baseline knows it for its machine, and no other sound stands in the way."""
    departure = _own_departure(examination)
    return bool(departure and departure.identity is Identity.RUNNING)


def _own_departure(examination: Examination) -> Departure | None:
    """Another's sound belongs in no trend, and says nothing of a standing alarm's fault."""
    departure = examination.departure
    others = _masked(examination) or (departure and departure.damaged_neighbours)
    return None if others else departure


def sound_of(examination: Examination, decision: Decision) -> Sound:
    """What keeps step with the shaft, or lies at a defect order, is the machine's."""
    departure = examination.departure if decision.departure_state else None
    mounted = examination.velocity is not None  # only an accelerometer gives one
    own = [each for each in decision.findings if mounted or _is_the_machines(each, examination)]
    states = [State.DAMAGE if _certain(each) else State.WARNING for each in own]
    states += [decision.velocity_state] if decision.velocity_state else []
    anyones = {"impacts"} if len(own) < len(decision.findings) else set()
    vouched = None
    if departure and decision.departure_state:
        kinds = {change.quantity for change in departure.changes}
        if departure.struck and mounted:
            states.append(decision.departure_state)
        else:
            marks = {*map(str, departure.raised_bands), *kinds & {Quantity.HISS, Quantity.ORDER}}
            anyones |= {*marks, *["impacts"] * departure.struck} or {str(Quantity.LOUDNESS)}
        if (mounted or (departure.aimed and not departure.struck)) and not departure.only_louder:
            vouched = decision.state
        # Unless the shaft is heard, a neighbour's tone may pass for one of its orders.
        elif Quantity.ORDER in kinds and examination.rpm is not None:
            vouched = State.WARNING  # whatever else has risen is still anyone's
    found = examination.departure
    departs = bool(found and (found.extent is not Extent.WITHIN or found.outgrown))
    faint = bool(found and found.loudness_db <= -STOPPED_BELOW_DB)  # as a twin further off is
    return Sound(
        as_learned=_as_learned(examination) and not faint,
        symptom_db=found.symptom_db if found else None,
        first_rpm=found.first_rpm if found else None,
        excused=departs and not decision.departure_state,
        anyones=frozenset(anyones),
        own_state=max(states, key=lambda state: state.severity, default=None),
        vouched=vouched,
        fed=examination.bearing.machine_type.fed,
        lulls_depth_db=examination.lulls_depth_db,
        averaged_s=examination.averaged_s,
    )


def _is_the_machines(finding: Finding, examination: Examination) -> bool:
    if finding.exempt_but_for_noise:
        return False
    if finding.fault or finding.condition or finding.rivals:
        return True
    if not (finding.rate_hz and examination.speed) or examination.speed_lost:
        return bool(finding.rate_hz)  # with no speed, any rate may be a defect's
    order = finding.rate_hz / examination.speed.shaft_hz
    unknown_part = not examination.bearing.orders and DEFECT_ORDERS[0] < order < DEFECT_ORDERS[1]
    # A background that hides the shaft leaves its smooth harmonics with no owner.
    sure = examination.rpm is not None or finding.impulsiveness_db is not None
    return unknown_part or (sure and in_step(order))


def _certain(finding: Finding) -> bool:
    """Strong, and with no other owner."""
    return finding.strong and not finding.rivals


def _counted_findings(examination: Examination) -> tuple[Finding, ...]:
    """The findings that are neither another bearing's nor as they always were."""
    counted = [finding for finding in examination.findings if not finding.exempt]
    findings = tuple(f for f in counted if not f.attribution or f.attribution.own)
    # A mistyped direction must not hide a fault, so one that no bearing claims still counts.
    unclaimed = tuple(
        replace(finding, fault=None, strong=False, lines=(), suggests=None)
        for finding in counted
        if finding.attribution and not finding.attribution.owner
        if finding.fault or _may_be_a_parts(finding, examination)
    )

    def usual(finding: Finding) -> bool:
        harmless = finding.may_be_normal or not finding.strong
        # In a range of speeds, a strong fault counts as weak until the speed is found.
        return finding.in_baseline and harmless and not examination.speed_lost

    if not all(map(usual, findings)):
        return findings
    return tuple(finding for finding in unclaimed if not usual(finding))[:1]


def _may_be_a_parts(finding: Finding, examination: Examination) -> bool:
    """A beam that points away from a fault may hear too little of it to name the part."""
    if (orders := examination.bearing.orders) is None:
        return True
    shaft_hz = examination.speed.shaft_hz if examination.speed else 0.0
    rates_hz = (shaft_hz * orders.strike_order(p) for p in FAULTS if p in examination.scores)
    return any(math.isclose(hz, finding.rate_hz or -1, rel_tol=SAME_RATE) for hz in rates_hz)


def rank(examination: Examination) -> tuple[int, bool, float]:
    """Sorts examinations of one bearing, from the one that says least."""
    decision = decide(examination)
    return (
        decision.state.precedence,
        bool(decision.faults),
        max(examination.scores.values(), default=0),
    )


def verdict_on(examination: Examination) -> Verdict:
    """The examination decided, and put into words."""
    decision = decide(examination)
    reason, advice = messages.explain(examination, decision)
    running = decision.state is not State.STOPPED
    departure = _own_departure(examination) if running else None
    impacts = next((finding for finding in decision.findings if not finding.fault), None)
    attribution = decision.findings[0].attribution if decision.findings else None
    foreign = {f.fault for f in examination.findings if f.attribution and not f.attribution.own}
    return Verdict(
        bearing=examination.bearing.name,
        state=decision.state,
        reason=reason,
        faults=decision.faults,
        rpm=examination.rpm if running else None,
        lines=tuple(line for finding in decision.findings for line in finding.lines),
        advice=advice,
        scores={label: s for label, s in examination.scores.items() if label not in foreign},
        impacts_hz=round(impacts.rate_hz, 2) if impacts and impacts.rate_hz else None,
        suggests=impacts.suggests if impacts else None,
        direction=attribution.direction if attribution else None,
        health_db=departure.health_db if departure and departure.measured else None,
        changes=messages.changes(departure) if departure else (),
        cause=decision.doubt.cause if decision.doubt else None,
        sound=sound_of(examination, decision),
        condition_details=messages.condition_reports(examination, decision),
        velocity_mm_s=examination.velocity.mm_s if examination.velocity else None,
        iso_zone=examination.velocity.zone if examination.velocity else None,
        runner_up=examination.runner_up if decision.faults else None,
        unchecked=examination.unchecked if decision.state is State.OK else (),
        findings=examination.findings,
        causes=tuple(doubt.cause for doubt in examination.doubts),
        spectrum=examination.spectrum,
    )
