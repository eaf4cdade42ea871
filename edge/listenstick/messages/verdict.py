"""A verdict's reason and advice, put together from the sentences on each subject."""

from collections.abc import Iterable, Mapping, Sequence

from listenstick.examination import (
    BadChannel,
    Decision,
    Examination,
)
from listenstick.messages.baseline import TEACH_IT, against_baseline, stopped_text
from listenstick.messages.doubts import (
    CHECK_SENSOR,
    channels_left_out,
    doubt_reason,
    doubt_text,
)
from listenstick.messages.findings import elsewhere, findings_text, nothing_found
from listenstick.messages.machine import condition_reports, velocity_text
from listenstick.messages.words import (
    if_it_rattles,
    joined,
    missing_facts,
)
from listenstick.results import Cause, State, Verdict


def explain(examination: Examination, decision: Decision) -> tuple[str, str]:
    """The reason for a decision, and the advice."""
    if decision.state is State.STOPPED:
        return stopped_text(examination)
    if decision.doubt:
        reason, advice = doubt_text(decision.doubt)
        advice = advice or missing_facts(examination.bearing) * bool(examination.spectrum)
        if decision.doubt.cause in (Cause.STRAY_IMPACTS, Cause.INTERMITTENT_IMPACTS):
            advice = joined([advice, if_it_rattles(examination.bearing)])
    elif decision.findings:
        reason, advice = findings_text(examination, decision)
    elif decision.departure_state:
        reason, advice = "", ""
    elif decision.velocity_state and examination.doubts:  # the bearing may be no better
        reason, advice = f"As for the bearing: {doubt_text(examination.doubts[0])[0]}", ""
    else:
        reason, advice = nothing_found(examination)
    reasons = [reason, *elsewhere(examination, decision)]
    if examination.departure and not decision.doubt:
        compared, remedy = against_baseline(examination.departure, decision)
        reasons, advice = [*reasons, compared], remedy or advice
    reports = condition_reports(examination, decision)
    told = [(report.evidence, report.advice) for report in reports]
    velocity = [velocity_text(examination.velocity)] if examination.velocity else []
    told += velocity if decision.velocity_state else []
    if told:  # a named part comes before these, and anything vaguer after them
        at = 1 if decision.faults else 0
        reasons[at:at] = [sentence for sentence, _ in told]
        advice = joined([advice * bool(decision.findings), *(remedy for _, remedy in told)])
    if not decision.velocity_state:
        reasons += [sentence for sentence, _ in velocity]
    if rpm := examination.unlearned_rpm:
        used = "used at its other speeds" if examination.departure else "not used"
        reasons += [
            f"The baseline was {used}, since it holds nothing near {rpm:.0f} rpm; {TEACH_IT}."
        ]
    if (left_out := examination.left_out) and left_out.windows and left_out != decision.doubt:
        reasons += ["Left out {} of {} windows:".format(*left_out.windows), doubt_reason(left_out)]
    bad = {n: BadChannel(n, Cause.SILENCE, of_array=True) for n in examination.dead_microphones}
    if bad := bad | {each.index: each for each in examination.bad_channels}:
        reasons += channels_left_out(list(bad.values()))
        of_array = any(each.of_array for each in bad.values())
        advice = advice or ("Check the array." if of_array else CHECK_SENSOR)
    return joined(reasons), advice


def of_several_arrays(
    ranked: Sequence[tuple[str, Verdict]],
    agreeing: Iterable[str],
    position_m: tuple[float, float, float] | None,
    added: Mapping[str, Sequence[str]],
) -> str:
    """The first verdict's reason, with what each array by name adds to it."""
    best = ranked[0][1]
    reasons = [best.reason]
    if names := " and ".join(agreeing):
        reasons += [f"Heard by {names}."]
    if position_m:
        reasons += ["The directions cross at x {:.2f}, y {:.2f}, z {:.2f} m.".format(*position_m)]
    for name, verdict in ranked[1:]:
        if verdict.state is State.UNKNOWN and best.state is not State.UNKNOWN:
            reasons += [f"No verdict from {name}: {verdict.reason}"]
    reasons += [f"{name} also hears: {', '.join(faults)}." for name, faults in added.items()]
    return joined(reasons)
