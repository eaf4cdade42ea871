"""What a comparison with the baseline makes of a verdict, in states and sentences."""

from dataclasses import replace

from listenstick.diagnosis.baseline.comparing import Comparison
from listenstick.diagnosis.verdict import State, Verdict

_ADD = "teach it with `listenstick learn --add`"


def matching(verdict: Verdict, found: Comparison) -> Verdict:
    checked = f"band levels up to {found.top_hz / 1000:.1f} kHz"
    checked = f"{checked}, impulsiveness and envelope lines" if found.lines else f"{checked} alone"
    reason = f"No departure from the baseline in {checked}."
    if found.changes:
        reason += f" Within its tolerance: {'; '.join(found.changes)}."
    if verdict.state is State.UNKNOWN:
        speed = f"measured at {verdict.rpm:.0f} rpm" if verdict.rpm else "not measured"
        reason += f" No part's own rate could be checked, and the speed was {speed}."
        return replace(verdict, state=State.OK, reason=reason)
    return replace(verdict, reason=f"{verdict.reason} {reason}")


def departed(verdict: Verdict, found: Comparison, *, shared: bool) -> Verdict:
    far = " far" if found.state is State.DAMAGE else ""
    how = "is louder than" if found.only_louder else f"departs{far} from"
    listed = f": {'; '.join(found.changes)}" if found.changes else ""
    reason = f"The machine's sound {how} its baseline{listed}."
    if found.state is State.DAMAGE:
        advice = "Inspect the machine and its bearings at the next stop."
    elif found.only_louder:
        advice = "Check the load, and whether the sensor has been moved or its gain changed."
    else:
        advice = "Check the lubrication and the mounting, and look for a new noise nearby."
    if not verdict.state.flagged:
        reason += " That points to no one bearing or part." if shared else " No part can be named."
        advice += f" If this is a healthy speed or load, {_ADD}."
        return replace(verdict, state=found.state, reason=reason, advice=advice)
    reason = f"{verdict.reason} {reason}"
    if found.state is State.DAMAGE and verdict.state is State.WARNING:
        return replace(verdict, state=State.DAMAGE, reason=reason, advice=advice)
    return replace(verdict, reason=reason)


def explained(verdict: Verdict, at_fault: set[str]) -> Verdict:
    """One damaged bearing changes the whole machine's sound, and should not condemn the rest."""
    names = " and ".join(sorted(at_fault))
    reason = f"The machine's departure from its baseline is put down to the damage in {names}."
    return replace(verdict, reason=f"{verdict.reason} {reason}")


def excused(verdict: Verdict) -> Verdict:
    if verdict.faults:
        what = f"A weak fault pattern ({', '.join(verdict.faults)}) is as it was"
    else:
        what = f"Regular impacts at {verdict.impacts_hz:.1f} Hz are as they were"
    speed = f"measured at {verdict.rpm:.0f} rpm" if verdict.rpm else "not measured"
    reason = f"{what} when the baseline was learned, and no other fault is heard; speed {speed}."
    return _bare(verdict, State.OK, reason)


def stopped(verdict: Verdict, found: Comparison) -> Verdict:
    reason = f"The sound is {-found.loudness_db:.0f} dB below the baseline: the machine is at rest."
    advice = f"If it is running, check the sensor and its gain, or {_ADD}."
    return replace(_bare(verdict, State.STOPPED, reason), advice=advice, rpm=None)


def dull(verdict: Verdict) -> Verdict:
    return replace(
        verdict,
        state=State.UNKNOWN,
        reason="A lasting loss of treble against the baseline: a fault could go unheard.",
        advice="Clear the microphones of dust and of anything in front, or check the mounting.",
    )


def at_other_speed(verdict: Verdict, rpm: float) -> Verdict:
    reason = f"The baseline was not used, since it holds nothing near {rpm:.0f} rpm; {_ADD}."
    return replace(verdict, reason=f"{verdict.reason} {reason}")


def _bare(verdict: Verdict, state: State, reason: str) -> Verdict:
    """The verdict without its findings."""
    return Verdict(
        verdict.bearing,
        state,
        reason,
        rpm=verdict.rpm,
        scores=verdict.scores,
        spectrum=verdict.spectrum,
    )
