"""How an alarm stands, how its fault has gone, and how soon to act."""

from dataclasses import replace

from listenstick.messages.words import PARTS, joined, spoken
from listenstick.progress import DAY_S, GROWTH_DB, Course, Progress
from listenstick.results import Cause, State, Urgency, Verdict

NOTHING_HEARD = "Nothing has been heard yet."

# For a warning, and for damage.
_ONE_RECORDING = tuple(
    f"From one recording, the size of the defect and its growth are unknown: listen again {when}."
    for when in ("within a week", "within two days")
)
_BY_URGENCY = {
    Urgency.WATCH: "Watch its level, and inspect it at routine maintenance.",
    Urgency.PLAN: "Plan the repair for the next stop, and have a replacement ready.",
    Urgency.URGENT: "It is urgent: stop for the repair as soon as you can, and check for heat "
    "until then.",
}
_BY_COURSE = {
    Course.NEW: "Follow its level daily at first.",
    Course.GROWING: "As it is growing, listen often.",
    Course.STEADY: "A fault that goes quiet has not healed.",
}
_LEAPT = "But it may be growing fast: check for heat, and listen again within two days."


def with_no_history(verdict: Verdict) -> Verdict:
    """The verdict on a single recording, with how soon to listen again if it is flagged."""
    if not verdict.state.flagged:
        return verdict
    advice = joined([verdict.advice, _ONE_RECORDING[verdict.state is State.DAMAGE]])
    return replace(verdict, advice=advice, urgency=verdict.least_urgency)


def with_progress(
    alarm: Verdict, progress: Progress, *, told: str | None = None, leapt: bool = False
) -> Verdict:
    """With how its fault has gone, unless that is `told` otherwise, and how soon to act.

    Its sound may have `leapt` at the latest visit, by more than its level can count yet.
    """
    advice = alarm.advice
    for outlook in _ONE_RECORDING:
        advice = advice.removesuffix(outlook)
    urgency = alarm.urgency or alarm.least_urgency
    reason = joined([alarm.reason, progress_text(progress) if told is None else told])
    follow = (_LEAPT if leapt else _BY_COURSE[progress.course]) * (urgency is not Urgency.URGENT)
    advice = joined([advice.rstrip(), _BY_URGENCY[urgency], follow])
    return replace(alarm, reason=reason, advice=advice)


def progress_text(progress: Progress) -> str:
    """It claims no remaining life."""
    first = f"first heard {spoken(progress.age_s)} ago"
    if progress.course is Course.NEW:
        return f"New: {first}, and not yet followed for long enough to call it steady."
    return f"{progress.course.capitalize()}: {rise_text(progress)}; {first}."


def rise_text(progress: Progress) -> str:
    span = f" in {spoken(progress.span_s)}" * bool(progress.span_s)
    text = f"{progress.rise_db:+z.0f} dB{span}"
    if progress.course is Course.GROWING:
        text = f"up {progress.rise_db:.0f} dB{span}"
        # From less than a day, a rate would be a forecast.
        if progress.doubling_s and progress.span_s >= DAY_S:
            text += f", doubling in {spoken(progress.doubling_s)}"
    if progress.highest_db >= max(progress.rise_db, 0) + GROWTH_DB:
        text += f", and at most {progress.highest_db:.0f} dB over its first level"
    return text


def heard_before(alarm: Verdict, *, latched: bool, poorly_heard: bool = False) -> Verdict:
    """An alarm's evidence, where the latest window is not it."""
    preface = "The alarm stands on what was heard before:"
    if latched:
        preface = (
            "It is no longer heard: was the bearing replaced? The alarm is latched until that is "
            "recorded, or it is acknowledged now. Heard before:"
        )
    elif poorly_heard:
        preface = (
            "The fault could go unheard now: the noise, the machine's level or its speed has "
            "changed, or the sensor that heard it is covered or lost. If it was repaired, record "
            f"that with `listenstick alarm replaced`. {preface}"
        )
    return replace(alarm, reason=f"{preface} {alarm.reason}")


def named_before(alarm: Verdict, faults: tuple[str, ...]) -> Verdict:
    parts = " and ".join(f"the {PARTS[each]}" if each in PARTS else each for each in faults)
    reason = f"{alarm.reason} Earlier in this alarm, the sound pointed to {parts}."
    return replace(alarm, reason=reason, faults=faults)


def also_heard(alarm: Verdict, other: Verdict) -> Verdict:
    reports = {each.name: each for each in (*other.condition_details, *alarm.condition_details)}
    return replace(
        alarm,
        reason=f"{alarm.reason} Since then: {other.reason}",
        faults=tuple(dict.fromkeys((*alarm.faults, *other.faults))),
        condition_details=tuple(reports.values()),
        velocity_mm_s=other.velocity_mm_s or alarm.velocity_mm_s,
        iso_zone=other.iso_zone or alarm.iso_zone,
    )


def not_lasted(heard: Verdict) -> Verdict:
    what = f"a fault pattern ({', '.join(heard.faults)})" if heard.faults else "something"
    what += f" ({', '.join(heard.named)})" * bool(heard.named and not heard.faults)
    reason = f"Heard {what} that has not lasted yet; listening on."
    places = (finding.attribution for finding in heard.findings)
    unclaimed = any(each and not (each.own or each.owner) for each in places)
    if unclaimed and not heard.sound.own_state and "impacts" in heard.sound.anyones:
        # The direction may be mistyped, and nobody should wait an hour to be told so.
        reason = f"{heard.reason} That raises an alarm only if it stays."
        return replace(_waiting(heard, reason, Cause.NOT_LASTED), advice=heard.advice)
    if heard.sound.anyones and not (heard.sound.own_state or heard.sound.vouched):
        reason = (
            "There is a new sound that could be anyone's: the weather's, a neighbour's or the "
            "load's. It raises an alarm only if it stays."
        )
    return _waiting(heard, reason, Cause.NOT_LASTED)


def not_settled(heard: Verdict, lapse: Verdict) -> Verdict:
    """A doubt that comes and goes keeps its words between times, so that they can be read."""
    if lapse.state is State.UNKNOWN and lapse.cause:
        return replace(_waiting(heard, lapse.reason, lapse.cause), advice=lapse.advice)
    reason = "No fault is heard in this window, but others lately left doubt; listening on."
    return _waiting(heard, reason, Cause.NOT_SETTLED)


def _waiting(heard: Verdict, reason: str, cause: Cause) -> Verdict:
    waiting = Verdict(heard.bearing, State.UNKNOWN, reason, rpm=heard.rpm, cause=cause)
    return replace(waiting, velocity_mm_s=heard.velocity_mm_s, iso_zone=heard.iso_zone)
