"""What was heard at a bearing, or that nothing was."""

from collections.abc import Iterable, Sequence

from listenstick.examination import (
    Decision,
    Examination,
    Votes,
)
from listenstick.machine.bearing import RACES, SAME_RATE
from listenstick.machine.rows import SHAFT
from listenstick.messages.words import (
    PARTS,
    direction_text,
    if_it_rattles,
    joined,
    missing_facts,
    speed_text,
    spoken,
)
from listenstick.results import SLOWER, UNIDENTIFIED, Finding, Rival, RunnerUp, State

_NEARLY_ALL = 0.95
_HINT = "They hardly swell or fade, which suggests an outer race."


def findings_text(examination: Examination, decision: Decision) -> tuple[str, str]:
    first = decision.findings[0]
    attribution = first.attribution
    if attribution and not attribution.own:
        return "", (
            "Check the direction given for this bearing. If it is right, inspect what lies in the "
            "direction heard, and add that to the config as a bearing."
        )
    parts = [finding for finding in decision.findings if finding.fault and finding.rate_hz]
    reason = advice = ""
    if parts:
        reason, advice = _parts(parts, examination)
    elif impacts := next((f for f in decision.findings if not f.fault), None):
        reason, advice = _impacts(impacts, examination)
    if (votes := examination.votes) and first.fault and not first.rate_hz:
        reason = joined([_votes(votes), reason])
        if not parts:
            advice = f"Inspect the machine for what was found where {votes.label} was recorded."
    if examination.speed and examination.speed.misstated:
        reason += " That is not the speed given."
        advice = f"Check the speed. {advice}"
    if attribution and attribution.direction:
        subject = _subject(first) if len(examination.findings) > 1 else "They"
        reason += f" {subject} come from {direction_text(attribution.direction)}."
    if attribution and attribution.twins:
        reason += f" The array cannot tell this bearing from {' or '.join(attribution.twins)}."
        advice += (
            " Check each of them, or give each a direction, well apart as the array sees them."
        )
    return reason, advice


def _parts(findings: Sequence[Finding], examination: Examination) -> tuple[str, str]:
    bearing, speed, first = examination.bearing, examination.speed, findings[0]
    assert speed
    assert speed.orders
    strong = any(finding.strong for finding in findings)
    parts = " and ".join(f"the {PARTS[str(f.fault)]} ({f.rate_hz:.1f} Hz)" for f in findings)
    estimated = _is_estimated(examination)
    size, rate = "Strong" if strong else "Weak", "estimated rate" if estimated else "rate"
    reason = f"{size} impacts repeat at the {rate} of {parts}; {speed_text(examination)}."
    if first.cage_modulation:
        reason = (
            f"The sound swells at the cage's {rate} ({first.rate_hz:.1f} Hz), as when a rough "
            f"rolling element rides through the load; {speed_text(examination)}. A rubbing cage "
            "sounds the same."
        )
    if first.averaged_s:
        reason += (
            f" They show only in an average of {spoken(first.averaged_s)}, and were not there when "
            "the machine was first heard."
        )
    elif first.since_baseline:
        reason += " They are faint, but were not there when the baseline was learned."
    order = speed.orders.strike_order
    for twin in PARTS:
        same = abs(order(twin) / order(str(first.fault)) - 1) < SAME_RATE
        if same and all(twin != finding.fault for finding in findings):
            reason += f" The {PARTS[twin]} has the same rate, and only sidebands tell them apart."
    # Only a race's rate tells how many elements there are.
    if bearing.estimate and any(finding.fault in RACES for finding in findings):
        reason += f" That fits {speed.orders.elements} {bearing.estimate.element_name}."
    if estimated:
        reason += " The orders were estimated from the bearing's size, so the part may be another."
    if first.rivals:
        readings, advice = _other_readings(first.rivals)
        return f"{reason} They may instead be {readings}.", advice
    if strong:
        return reason, "Inspect the bearing, and plan to replace it."
    return reason, "Check the lubrication."


def _is_estimated(examination: Examination) -> bool:
    """Whether the orders that were used are neither the user's nor a published geometry's."""
    estimate, speed = examination.bearing.estimate, examination.speed
    return bool(estimate and speed and speed.orders and not estimate.is_published(speed.orders))


def runner_up_text(runner_up: RunnerUp) -> str:
    """The next best explanation of a fault's lines, and how far behind it is."""
    how = "less" if runner_up.log_odds >= 0 else "more"
    return (
        f"The lines as {_reading(runner_up.owner)}, at {runner_up.rpm:.0f} rpm: "
        f"{how} likely by {abs(runner_up.log_odds):.1f} in log odds."
    )


def _reading(rival: Rival) -> str:
    if rival.bearing is not None:
        return f"those of the {PARTS[rival.label]} of {rival.bearing}"
    return {
        SHAFT.label: f"{rival.harmonic} a turn of the shaft, as of vanes, blades or a coupling",
        SLOWER: "the overtones of a slower knock, such as a valve's",
        UNIDENTIFIED: "those of something that is no part of this machine",
    }.get(rival.label, f"the machine's {rival.label}")


def _other_readings(rivals: Sequence[Rival]) -> tuple[str, str]:
    """What else a family may be, and how to tell."""
    advice = "Have the bearing checked."
    for rival in rivals:
        if rival.bearing is not None:
            advice = "Check each bearing that is named, or listen nearer to each."
        elif rival.label == SHAFT.label:
            advice = (
                f"If the shaft has {rival.harmonic} vanes or blades, say so with --vanes. If not, "
                "have the bearing checked, or measure the speed and give --rpm-measured."
            )
    return ", or ".join(map(_reading, rivals)), advice


def _impacts(impacts: Finding, examination: Examination) -> tuple[str, str]:
    speed, missing = examination.speed, missing_facts(examination.bearing)
    if impacts.condition:  # its report follows
        return f"No part of the bearing can be named; {speed_text(examination)}.", ""
    if impacts.rate_hz is None:
        return (
            f"Plain impacts, {impacts.impulsiveness_db:.0f} dB sharper than noise, keep to no "
            f"part's rate; {speed_text(examination)}.",
            joined(
                [
                    "Look for a worn or dry bearing, cavitation, or something loose.",
                    if_it_rattles(examination.bearing),
                ]
            ),
        )
    reason = f"Regular impacts at {impacts.rate_hz:.1f} Hz"
    if examination.speed_lost:
        return (
            f"{reason}; {speed_text(examination)}, so no part can be named.",
            "Read the speed off the drive, and diagnose a recording with that one speed.",
        )
    if speed is None:
        return f"{reason}; {speed_text(examination)}.", missing
    order = impacts.rate_hz / speed.shaft_hz
    reason += f" ({order:.2f} a turn)"
    if impacts.rivals:
        readings, advice = _other_readings(impacts.rivals)
        return f"{reason} may be {readings}; {speed_text(examination)}.", advice
    if abs(order - round(order)) < 1e-6:
        return (
            f"{reason} are in step with the shaft; {speed_text(examination)}.",
            "Look for looseness, a rub, a damaged coupling or a broken bearing. If they are vanes "
            f"or blades, say so with --vanes. {if_it_rattles(examination.bearing)}".strip(),
        )
    return (
        joined(
            [
                f"{reason} match no known part; {speed_text(examination)}.",
                _HINT * bool(impacts.suggests),
            ]
        ),
        missing
        or "Check the bearing type and speed given, then look for a belt, gear or other bearing.",
    )


def nothing_found(examination: Examination) -> tuple[str, str]:
    bearing, speed = examination.bearing, speed_text(examination)
    if any(f.exempt for f in examination.findings):
        return (
            f"What was marked as false has not grown, and no other fault is heard; {speed}.",
            "",
        )
    usual = [f for f in examination.findings if not f.attribution or f.attribution.own]
    if usual:
        what = "Its impacts are as they were"
        if usual[0].rate_hz:
            what = f"Regular impacts at {usual[0].rate_hz:.1f} Hz are as they were"
        if usual[0].fault and not usual[0].rivals:
            what = f"A weak fault pattern ({', '.join(str(f.fault) for f in usual)}) is as it was"
        return f"{what} when the baseline was learned, and no other fault is heard; {speed}.", ""
    if examination.findings:
        return f"No fault heard from this bearing's direction; {speed}.", ""
    if examination.votes:
        return _votes(examination.votes), ""
    if examination.speed is None:
        reason = "No part's own rate could be checked, and the speed was not measured."
        return reason, missing_facts(bearing)
    checked = [part for part in PARTS if part not in examination.unchecked]
    if not checked:
        return (
            f"No strong regular impacts heard; {speed}. The {_listed(PARTS)} were not checked at "
            "their own rates, so a faint fault in any of them is not ruled out.",
            missing_facts(bearing),
        )
    rates = "estimated rates" if _is_estimated(examination) else "rates"
    covered = [
        f"The {PARTS[part]} was not checked, since the machine's {label} lies on its rate."
        for part, label in examination.hidden
    ]
    reason = f"No fault heard at the {_listed(checked, 'or')} {rates}; {speed}."
    covered += ["The machine's work could hide a faint one."] * bearing.machine_type.rattles
    return joined([reason, *covered]), missing_facts(bearing)


def _listed(parts: Iterable[str], last: str = "and") -> str:
    *others, final = (PARTS[part] for part in parts)
    return f"{', '.join(others)} {last} {final}" if others else final


def elsewhere(examination: Examination, decision: Decision) -> list[str]:
    """Where the sounds come from that are not this bearing's."""
    sentences = []
    for finding in examination.findings:
        if (found := finding.attribution) and found.direction and not found.own:
            there = f"{found.owner} is" if found.owner else "no bearing is configured"
            where = direction_text(found.direction)
            sentences += [f"{_subject(finding)} come from {where}, where {there}."]
    if sentences and decision.state is State.OK:
        sentences += ["They could hide much fainter ones from this bearing."]
    return sentences


def _subject(finding: Finding) -> str:
    if finding.fault is None:
        return "Regular impacts" if finding.rate_hz else "The impacts"
    return f"The impacts at the {PARTS.get(finding.fault, finding.fault)}'s rate"


def _votes(votes: Votes) -> str:
    reason = (
        f"{votes.count} of {votes.total} frames sound like the recordings labelled {votes.label}; "
        "the speed was not measured."
    )
    if votes.coverage > _NEARLY_ALL:
        return reason
    return f"{reason} The frames cover {votes.coverage:.0%} of the audio."
