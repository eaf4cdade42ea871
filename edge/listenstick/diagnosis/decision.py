"""From an examination to a state. This is the only place where one is chosen."""

from dataclasses import replace

from listenstick import messages
from listenstick.examination import Decision, Doubt, Examination, Extent
from listenstick.results import Cause, Finding, State, Verdict

# A baseline needs no speed, no whole turns and no more band than it was learned in. A sound
# that matches it is that of the machine running, with whatever was always in it.
SETTLED_BY_BASELINE = {
    Cause.NO_SPEED,
    Cause.NOT_HEARD_RUNNING,
    Cause.SPEED_MISSTATED,
    Cause.STRAY_IMPACTS,
    Cause.INTERMITTENT_IMPACTS,
    Cause.FAINT_FAMILY,
    Cause.UNDER_MAINS,
    Cause.TOO_SHORT,
    Cause.BAND_UNDER_IMPACTS,
    Cause.BAND_UNDER_RINGING,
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
    settled = departure and departure.vouches and extent is Extent.WITHIN
    for doubt in examination.doubts:
        if not (settled and doubt.cause in SETTLED_BY_BASELINE):
            return Decision(State.UNKNOWN, doubt=doubt)
    return Decision(State.OK)


def _departure_state(examination: Examination) -> State | None:
    """What the departure from the baseline raises, unless it is something else's."""
    departure = examination.departure
    if not departure or departure.damaged_neighbours or departure.exempt or _masked(examination):
        return None
    # On a fast ramp the levels are no more to be trusted than the lines.
    if any(doubt.cause is Cause.SPEED_UNSTABLE for doubt in examination.doubts):
        return None
    # With no impacts and no shaft to be heard, it may yet be a neighbour's.
    doubtful = departure.self_learned and not (departure.struck or examination.turning)
    return _DEPARTURE_STATES.get(min(departure.extent, Extent.SMALL if doubtful else Extent.LARGE))


def _masked(examination: Examination) -> bool:
    causes = {doubt.cause for doubt in examination.doubts}
    return bool(causes & {Cause.DROWNED, Cause.SILENT_DIRECTION}) or bool(
        examination.departure and examination.departure.elsewhere
    )


def _certain(finding: Finding) -> bool:
    """Strong, and with no other owner."""
    return finding.strong and not finding.rivals


def _counted_findings(examination: Examination) -> tuple[Finding, ...]:
    """The findings that are neither another bearing's nor as they always were."""
    counted = [finding for finding in examination.findings if not finding.exempt]
    findings = tuple(f for f in counted if not f.attribution or f.attribution.own)
    # A mistyped direction must not hide a fault, so one that no bearing claims still counts.
    blind = examination.bearing.orders is None
    unclaimed = tuple(
        replace(finding, fault=None, strong=False, lines=(), suggests=None)
        for finding in counted
        if finding.attribution and not finding.attribution.owner and (finding.fault or blind)
    )

    def usual(finding: Finding) -> bool:
        harmless = finding.may_be_normal or not finding.strong
        # In a range of speeds, a strong fault counts as weak until the speed is found.
        return finding.in_baseline and harmless and not examination.speed_lost

    if not all(map(usual, findings)):
        return findings
    return tuple(finding for finding in unclaimed if not usual(finding))[:1]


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
    # A neighbour's sound belongs in no trend, and says nothing of a standing alarm's fault.
    departure = examination.departure if running and not _masked(examination) else None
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
        health_db=departure.health_db if departure else None,
        changes=messages.changes(departure) if departure else (),
        cause=decision.doubt.cause if decision.doubt else None,
        smooth_departure=bool(
            departure
            and decision.departure_state
            and not (decision.findings or departure.struck or decision.velocity_state)
        ),
        condition_details=messages.condition_reports(examination, decision),
        velocity_mm_s=examination.velocity.mm_s if examination.velocity else None,
        iso_zone=examination.velocity.zone if examination.velocity else None,
        runner_up=examination.runner_up if decision.faults else None,
        unchecked=examination.unchecked if decision.state is State.OK else (),
        findings=examination.findings,
        causes=tuple(doubt.cause for doubt in examination.doubts),
        spectrum=examination.spectrum,
    )
