"""How a fault has gone."""

from dataclasses import replace

from listenstick.messages.words import joined, spoken
from listenstick.progress import DAY_S, Course, Progress
from listenstick.results import State, Verdict

# For a warning, and for damage.
_ONE_RECORDING = tuple(
    f"From one recording, the size of the defect and its growth are unknown: listen again {when}."
    for when in ("within a week", "within two days")
)
_BY_COURSE = {
    Course.NEW: (
        "Follow its level over the next days.",
        "Have a replacement ready, and follow its level daily.",
    ),
    Course.GROWING: (
        "As it is growing, inspect at the next stop, and have a replacement ready.",
        "As it is growing, stop for the repair as soon as you can, and check for heat until then.",
    ),
    Course.STEADY: (
        "As it is not growing, it can wait for routine maintenance.",
        "As it is not growing, plan the repair for a scheduled stop. A fault that goes quiet has "
        "not healed.",
    ),
}


def with_no_history(verdict: Verdict) -> Verdict:
    """The verdict on a single recording, with how soon to listen again if it is flagged."""
    if not verdict.state.flagged:
        return verdict
    outlook = _ONE_RECORDING[verdict.state is State.DAMAGE]
    return replace(verdict, advice=joined([verdict.advice, outlook]))


def advice_by_course(alarm: Verdict, progress: Progress) -> str:
    """Its advice, now that the fault has a history."""
    advice = alarm.advice
    for outlook in _ONE_RECORDING:
        advice = advice.removesuffix(outlook)
    return joined([advice.rstrip(), progress_text(progress, alarm.state)[1]])


def progress_text(progress: Progress, state: State = State.DAMAGE) -> tuple[str, str]:
    """How a fault has gone, and how soon to act. Neither claims a remaining life."""
    first, span = f"first heard {spoken(progress.age_s)} ago", spoken(progress.span_s)
    advice = _BY_COURSE[progress.course][state is State.DAMAGE]
    if progress.course is Course.NEW:
        return f"New: {first}, and not yet followed for long enough to call it steady.", advice
    if progress.course is Course.STEADY:
        return f"Steady: {progress.rise_db:+.0f} dB in {span}; {first}.", advice
    # From less than a day, a rate for a day would be a forecast.
    rate = f" ({progress.db_per_day:.2g} dB a day)" * (progress.span_s >= DAY_S)
    return f"Growing: up {progress.rise_db:.0f} dB in {span}{rate}; {first}.", advice
