"""A sound against its baseline."""

from listenstick.examination import (
    Change,
    Decision,
    Departure,
    Examination,
    Extent,
    Identity,
    Quantity,
)
from listenstick.messages.words import joined
from listenstick.results import State

TEACH_IT = "teach it with `listenstick learn --add`"


def _teach_it(departure: Departure) -> str:
    return "mark it with `listenstick alarm false`" if departure.self_learned else TEACH_IT


def changes(departure: Departure) -> tuple[str, ...]:
    return tuple(map(change_text, departure.changes))


def stopped_text(examination: Examination) -> tuple[str, str]:
    if (departure := examination.departure) is None:
        under_db = examination.under_running_db
        return f"The machine is not running: it is {under_db:.0f} dB under its running level.", ""
    remedy = "give it a baseline from `listenstick learn`" if departure.self_learned else TEACH_IT
    return (
        f"The sound is {-departure.loudness_db:.0f} dB below the baseline: the machine is at rest.",
        f"If it is running, check the sensor and its gain, or {remedy}.",
    )


def against_baseline(departure: Departure, decision: Decision) -> tuple[str, str]:
    """A sentence on the comparison, and advice if that outweighs the findings'."""
    # A change that points to a condition is told with that.
    listed = "; ".join(change_text(change) for change in departure.changes if not change.condition)
    if departure.extent >= Extent.SMALL and departure.damaged_neighbours:
        names = " and ".join(departure.damaged_neighbours)
        return (
            f"The machine's departure from its baseline is put down to the damage in {names}.",
            "",
        )
    if departure.elsewhere:
        return "A sound that the baseline lacks comes from no bearing's direction.", ""
    if departure.exempt and departure.extent >= Extent.SMALL:
        return "Its departure from the baseline is no more than was marked as a false alarm.", ""
    if decision.departure_state is None:
        if decision.findings:
            return "", ""
        if departure.by_work:
            return "At this feed or load, only its low tones are set against the baseline.", ""
        checked = f"band levels up to {departure.top_hz / 1000:.1f} kHz"
        checked += " alone" if departure.levels_only else ", impulsiveness and envelope lines"
        tolerated = listed and f"Within its tolerance: {listed}."
        return joined([f"No departure from the baseline in {checked}.", tolerated]), ""
    far = decision.departure_state is State.DAMAGE
    how = "is louder than" if departure.only_louder else f"departs{' far' * far} from"
    reason = f"The machine's sound {how} its baseline{listed and f': {listed}'}."
    if any(change.condition for change in departure.changes):
        return reason * bool(listed), ""
    if departure.identity is Identity.UNLIKE:
        advice = "Its usual sound is gone, so check the sensor and its cable, and then the machine."
    elif far:
        advice = "Inspect the machine and its bearings."
    elif departure.only_louder:
        advice = "Check the load, and whether the sensor has been moved or its gain changed."
    else:
        advice = "Check the lubrication and the mounting, and look for a new noise nearby."
    if decision.findings:
        return reason, advice * (far and not any(f.strong for f in decision.findings))
    vague = (
        "That points to no one bearing or part." if departure.shared else "No part can be named."
    )
    return (
        f"{reason} {vague}",
        f"{advice} If this is a healthy speed or load, {_teach_it(departure)}.",
    )


def change_text(change: Change) -> str:
    subject = str(change.quantity)
    if change.quantity in (Quantity.OCTAVE, Quantity.HISS):
        band = "–".join(f"{float(f'{hz:.2g}'):g}" for hz in change.hz) + " Hz"
        subject = f"hiss at {band}" if change.quantity is Quantity.HISS else band
    elif change.quantity is Quantity.ORDER:
        subject = f"{change.order}× ({change.hz[0]:.1f} Hz)"
    elif change.quantity is Quantity.LINES:
        subject = f"envelope lines at {', '.join(f'{hz:g}' for hz in change.hz)} Hz"
    return f"{subject} {'up' if change.db > 0 else 'down'} {abs(change.db):.0f} dB"
