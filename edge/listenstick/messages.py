"""All the text of a verdict. Nothing is decided here."""

from collections.abc import Iterable, Mapping, Sequence

from listenstick.examination import (
    BadChannel,
    Change,
    Decision,
    Departure,
    Doubt,
    Examination,
    Extent,
    Quantity,
    Votes,
)
from listenstick.machine.bearing import Bearing
from listenstick.machine.rows import SHAFT
from listenstick.progress import DAY_S, Course, Progress
from listenstick.results import SLOWER, Cause, Direction, Finding, Rival, State, Verdict

PARTS = {"inner": "inner race", "outer": "outer race", "ball": "rolling element", "cage": "cage"}

_SAME_RATE = 0.015  # two rates this close, as a share, are within slip of each other
_VAGUEST_DEG = 45.0  # an azimuth less certain than this is not worth giving
_NEARLY_ALL = 0.95
_ADD = "teach it with `listenstick learn --add`"
_SENSOR = "Check the sensor, its cable and its gain."
_RETRAIN = "Check the machine and the sensor; if both are sound, train on this sound too."
_HINT = "They hardly swell or fade, which suggests an outer race."
_RUNNING = (
    "Check that it runs, and the speed given. If both are sure, give --rpm-measured, or learn a "
    "baseline."
)
# The reason and the advice, with a doubt's figures in braces.
_DOUBTS = {
    Cause.NO_AUDIO: ("There was no audio.", ""),
    Cause.BREAKING_OFF: (
        "The sound keeps breaking off before a window is complete.",
        "Check the USB cable, and see with `listenstick status` whether sound is dropped.",
    ),
    Cause.NOT_NUMBERS: (
        "The samples include values that are not numbers (NaN or infinity).",
        _SENSOR,
    ),
    Cause.SILENCE: ("The input is silence.", _SENSOR),
    Cause.CONSTANT: ("The input is a constant, like silence.", _SENSOR),
    Cause.MOSTLY_SILENT: (
        "The input is silence or a constant for {share:.0%} of the time.",
        _SENSOR,
    ),
    Cause.FEW_VALUES: (
        "The input takes only about {values} values: silence, or total clipping.",
        _SENSOR,
    ),
    Cause.HUM_ONLY: ("The input holds a hum and nothing else, like silence.", _SENSOR),
    Cause.CLIPPING: (
        "Heavy clipping: {share:.0%} of the samples are at the input's limit.",
        _SENSOR,
    ),
    Cause.REPEATING: (
        "The input repeats the same samples, as a stuck stream or a looped recording does.",
        "Plug the sensor in again or restart the recorder, and record afresh.",
    ),
    Cause.DROPOUTS: (
        "The input has drop-outs: samples are zeroed, held or missing again and again.",
        "Check the cable, use no USB hub, and give the recorder a larger buffer.",
    ),
    Cause.CLICKS: (
        "Clicks reach all microphones at once and do not ring, so they are electrical.",
        "Check the power supply, the cable and the earthing, and keep them away from drive cables.",
    ),
    Cause.CRACKLE: (
        "The input crackles in one channel at a time, which no sound does.",
        "Check the sensor, its cable and its plug for a loose contact or damp.",
    ),
    Cause.HISS: (
        "The input hisses with a noise of its own.",
        "Let the sensor dry, and check its gain.",
    ),
    Cause.LOSSY: (
        "No fault heard, but the sound was compressed as {subject}, which smooths impacts away.",
        "Record again as WAV or FLAC, and send the file itself, not as a voice message.",
    ),
    Cause.TOO_SHORT: (
        "Too short: {seconds:.2g} s{in_turns}, where {needed_s:.2g} s is the least.",
        "Record {window_s:.0f} s or more.",
    ),
    Cause.BAND_UNDER_IMPACTS: (
        "Impacts at {strike_hz:.0f} Hz cannot be followed in a band of {band_hz:.0f} Hz.",
        "Check the speed and the sample rate given, or record at a higher rate.",
    ),
    Cause.BAND_UNDER_RINGING: (
        "No fault heard below {band_hz:.0f} Hz, where the sound ends, but most ring higher.",
        "Check the sample rate given, or record at 16 kHz or more with no filter or conversion.",
    ),
    Cause.BAND_UNDER_MODEL: (
        "The sound ends at {band_hz:.0f} Hz, and the model needs {needed_hz:.0f} Hz.",
        "Record at {needed_rate_hz:.0f} Hz or more, or train at this rate.",
    ),
    Cause.TREBLE_LOST: (
        "A lasting loss of treble against the baseline: a fault could go unheard.",
        "Clear the microphones of dust and of anything in front, or check the mounting.",
    ),
    Cause.NO_SPEED: (
        "No strong regular impacts heard, but no part's own rate could be checked; "
        "no speed was given.",
        "",
    ),
    Cause.SPEED_UNSTABLE: (
        "Speed unstable: it {moves} too fast to follow.",
        "Listen while the machine holds its speed.",
    ),
    Cause.SPEED_MISSTATED: (
        "No fault heard, but the sound is of a shaft at {rpm:.0f} rpm, and not at the speed given.",
        "Check the speed, and that this is the machine which the sensor hears. If the speed given "
        "is sure, add --rpm-measured.",
    ),
    Cause.NOT_HEARD_RUNNING: (
        "No fault heard, but nor is the machine: the sound has no lines of a shaft at the speed "
        "given, so that was only assumed.",
        _RUNNING,
    ),
    Cause.STRAY_IMPACTS: (
        "There are uneven impacts, but no machine is heard: the sound has no lines of a shaft.",
        f"Find what knocks. Then listen to the machine again. {_RUNNING}",
    ),
    Cause.FAINT_FAMILY: (
        "Faint impacts repeat at the rate of the {part} ({rate_hz:.1f} Hz): too faint to call a "
        "fault, and too plain to pass.",
        "Listen for longer and nearer to the bearing, or learn a baseline and see if they grow.",
    ),
    Cause.UNDER_MAINS: (
        "The mains buzzes at the rate of the {part} ({rate_hz:.1f} Hz), and would hide its fault.",
        "Listen at another speed or load, or learn a baseline.",
    ),
    Cause.UNDER_ANOTHERS_FAULT: (
        "There are lines at this bearing's rates, but another's fault could have made them.",
        "Listen again when the other bearing has been mended.",
    ),
    Cause.UNFAMILIAR: (
        "The sound is unlike anything that the model was trained on, in {count:.0f} of "
        "{total:.0f} frames.",
        _RETRAIN,
    ),
    Cause.SPLIT_VOTE: ("The frames are split evenly between healthy and faulty.", _RETRAIN),
}
_CHANNEL_FAULTS = {
    Cause.CRACKLE: "crackled",
    Cause.HISS: "hissed",
    Cause.DROPOUTS: "dropped out",
    Cause.REPEATING: "repeated the same samples",
}

# For a warning, and for damage.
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


def explain(examination: Examination, decision: Decision) -> tuple[str, str]:
    """The reason for a decision, and the advice."""
    if decision.state is State.STOPPED:
        return _stopped(examination)
    if decision.doubt:
        reason, advice = doubt_text(decision.doubt)
        advice = advice or _missing_facts(examination.bearing) * bool(examination.spectrum)
    elif decision.findings:
        reason, advice = _findings(examination, decision)
    elif decision.departure_state:
        reason, advice = "", ""
    else:
        reason, advice = _nothing_found(examination)
    reasons = [reason, *_elsewhere(examination, decision)]
    if examination.departure and not decision.doubt:
        compared, remedy = _against_baseline(examination.departure, decision)
        reasons, advice = [*reasons, compared], remedy or advice
    if rpm := examination.unlearned_rpm:
        reasons += [
            f"The baseline was not used, since it holds nothing near {rpm:.0f} rpm; {_ADD}."
        ]
    if (left_out := examination.left_out) and left_out.windows and left_out != decision.doubt:
        reasons += ["Left out {} of {} windows:".format(*left_out.windows), doubt_reason(left_out)]
    bad = {n: BadChannel(n, Cause.SILENCE, of_array=True) for n in examination.dead_microphones}
    if bad := bad | {each.index: each for each in examination.bad_channels}:
        reasons += _left_out(list(bad.values()))
        of_array = any(each.of_array for each in bad.values())
        advice = advice or ("Check the array." if of_array else _SENSOR)
    return _joined(reasons), advice


def signal_remarks(doubts: Iterable[Doubt], bad_channels: Sequence[BadChannel]) -> list[str]:
    """What is wrong with a signal that could still be used."""
    return [*(_joined(doubt_text(doubt)) for doubt in doubts), *_left_out(bad_channels)]


def _left_out(channels: Sequence[BadChannel]) -> list[str]:
    """Microphones are named as on the array. Other channels count from 0, as in --channel."""
    names: dict[str, list[str]] = {}
    for each in sorted(channels, key=lambda each: each.index):
        name = f"MIC{each.index + 1}" if each.of_array else f"channel {each.index}"
        names.setdefault(_CHANNEL_FAULTS.get(each.cause, "gave no usable sound"), []).append(name)
    return [f"Left out {' and '.join(them)}, which {did}." for did, them in names.items()]


def doubt_reason(doubt: Doubt) -> str:
    figures = doubt.figures
    return _DOUBTS[doubt.cause][0].format(
        **figures,
        subject=doubt.subject,
        in_turns=f" ({figures['turns']:.1f} shaft turns)" if figures.get("turns") else "",
        part=PARTS.get(doubt.subject),
        moves="rises" if figures.get("drift_per_s", 0) > 0 else "falls",
    )


def doubt_text(doubt: Doubt) -> tuple[str, str]:
    """The reason and the advice."""
    share = "In {} of {} windows: ".format(*doubt.windows) if doubt.windows else ""
    return share + doubt_reason(doubt), _DOUBTS[doubt.cause][1].format(**doubt.figures)


def changes(departure: Departure) -> tuple[str, ...]:
    return tuple(map(_change, departure.changes))


def direction_text(direction: Direction) -> str:
    height = "elevation {} to {}".format(*direction.elevation_range_deg)
    if direction.uncertainty_deg > _VAGUEST_DEG:
        return f"{height} degrees, with no clear azimuth"
    azimuth = f"{round(direction.azimuth_deg) % 360} +/- {direction.uncertainty_deg:.0f}"
    return f"azimuth {azimuth} degrees, {height}"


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
    return _joined(reasons)


def _joined(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _stopped(examination: Examination) -> tuple[str, str]:
    if (departure := examination.departure) is None:
        under_db = examination.under_running_db
        return f"The machine is not running: it is {under_db:.0f} dB under its running level.", ""
    return (
        f"The sound is {-departure.loudness_db:.0f} dB below the baseline: the machine is at rest.",
        f"If it is running, check the sensor and its gain, or {_ADD}.",
    )


def _findings(examination: Examination, decision: Decision) -> tuple[str, str]:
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
        reason = _joined([_votes(votes), reason])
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
    size, rate = "Strong" if strong else "Weak", "estimated rate" if bearing.estimate else "rate"
    reason = f"{size} impacts repeat at the {rate} of {parts}; {_speed(examination)}."
    if first.cage_modulation:
        reason = (
            f"The sound swells at the cage's {rate} ({first.rate_hz:.1f} Hz), as when a rough "
            f"rolling element rides through the load; {_speed(examination)}. A rubbing cage "
            "sounds the same."
        )
    order = speed.orders.strike_order
    for twin in PARTS:
        same = abs(order(twin) / order(str(first.fault)) - 1) < _SAME_RATE
        if same and all(twin != finding.fault for finding in findings):
            reason += f" The {PARTS[twin]} has the same rate, and only sidebands tell them apart."
    if bearing.estimate:
        reason += " The orders were estimated from the bearing's size, so the part may be another."
    if first.rivals:
        readings, advice = _other_readings(first.rivals)
        return f"{reason} They may instead be {readings}.", advice
    if strong:
        return reason, "Inspect the bearing, and plan to replace it at the next stop."
    return reason, "Check the lubrication, and listen again within a few days."


def _other_readings(rivals: Sequence[Rival]) -> tuple[str, str]:
    """What else a family may be, and how to tell."""
    readings, advice = [], "Have the bearing checked."
    for rival in rivals:
        if rival.bearing is not None:
            readings.append(f"those of the {PARTS[rival.label]} of {rival.bearing}")
            advice = "Check each bearing that is named, or listen nearer to each."
        elif rival.label == SHAFT.label:
            readings.append(
                f"{rival.harmonic} a turn of the shaft, as of vanes, blades or a coupling"
            )
            advice = (
                f"If the shaft has {rival.harmonic} vanes or blades, say so with --vanes. If not, "
                "have the bearing checked, or measure the speed and give --rpm-measured."
            )
        elif rival.label == SLOWER:
            readings.append("the overtones of a slower knock, such as a valve's")
        else:
            readings.append(f"the machine's {rival.label}")
    return ", or ".join(readings), advice


def _impacts(impacts: Finding, examination: Examination) -> tuple[str, str]:
    speed, missing = examination.speed, _missing_facts(examination.bearing)
    if impacts.rate_hz is None:
        return (
            f"Plain impacts, {impacts.impulsiveness_db:.0f} dB sharper than noise, keep to no "
            f"part's rate; {_speed(examination)}.",
            "Look for a worn or dry bearing, cavitation, or something loose.",
        )
    reason = f"Regular impacts at {impacts.rate_hz:.1f} Hz"
    if examination.speed_lost:
        return (
            f"{reason}; {_speed(examination)}, so no part can be named.",
            "Read the speed off the drive, and diagnose a recording with that one speed.",
        )
    if speed is None:
        return f"{reason}; {_speed(examination)}.", missing
    order = impacts.rate_hz / speed.shaft_hz
    reason += f" ({order:.2f} a turn)"
    if impacts.rivals:
        readings, advice = _other_readings(impacts.rivals)
        return f"{reason} may be {readings}; {_speed(examination)}.", advice
    if abs(order - round(order)) < 1e-6:
        return (
            f"{reason} are in step with the shaft; {_speed(examination)}.",
            "Look for looseness, a rub, a damaged coupling or a broken bearing. If they are vanes "
            "or blades, say so with --vanes.",
        )
    return (
        _joined(
            [
                f"{reason} match no known part; {_speed(examination)}.",
                _HINT * bool(impacts.suggests),
            ]
        ),
        missing
        or "Check the bearing type and speed given, then look for a belt, gear or other bearing.",
    )


def _nothing_found(examination: Examination) -> tuple[str, str]:
    bearing, speed = examination.bearing, _speed(examination)
    if any(f.exempt for f in examination.findings):
        return (
            f"What was marked as a false alarm has not grown, and no fault is heard; {speed}.",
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
        return reason, _missing_facts(bearing)
    if bearing.orders:
        rates = "estimated rates" if bearing.estimate else "rates"
        checked = f"No fault heard at the inner race, outer race, rolling element or cage {rates}"
    else:
        checked = "No strong regular impacts heard, but no part's own rate could be checked"
    return f"{checked}; {speed}.", _missing_facts(bearing)


def _elsewhere(examination: Examination, decision: Decision) -> list[str]:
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


def _against_baseline(departure: Departure, decision: Decision) -> tuple[str, str]:
    """A sentence on the comparison, and advice if that outweighs the findings'."""
    listed = "; ".join(changes(departure))
    if departure.extent >= Extent.SMALL and departure.damaged_neighbours:
        names = " and ".join(departure.damaged_neighbours)
        return (
            f"The machine's departure from its baseline is put down to the damage in {names}.",
            "",
        )
    if departure.exempt and departure.extent >= Extent.SMALL:
        return "Its departure from the baseline is no more than was marked as a false alarm.", ""
    if decision.departure_state is None:
        if decision.findings:
            return "", ""
        checked = f"band levels up to {departure.top_hz / 1000:.1f} kHz"
        checked += " alone" if departure.levels_only else ", impulsiveness and envelope lines"
        tolerated = listed and f"Within its tolerance: {listed}."
        return _joined([f"No departure from the baseline in {checked}.", tolerated]), ""
    far = decision.departure_state is State.DAMAGE
    how = "is louder than" if departure.only_louder else f"departs{' far' * far} from"
    reason = f"The machine's sound {how} its baseline{listed and f': {listed}'}."
    if far:
        advice = "Inspect the machine and its bearings at the next stop."
    elif departure.only_louder:
        advice = "Check the load, and whether the sensor has been moved or its gain changed."
    else:
        advice = "Check the lubrication and the mounting, and look for a new noise nearby."
    if decision.findings:
        return reason, advice * (far and not any(f.strong for f in decision.findings))
    vague = (
        "That points to no one bearing or part." if departure.shared else "No part can be named."
    )
    return f"{reason} {vague}", f"{advice} If this is a healthy speed or load, {_ADD}."


def _change(change: Change) -> str:
    subject = str(change.quantity)
    if change.quantity is Quantity.OCTAVE:
        subject = "–".join(f"{float(f'{hz:.2g}'):g}" for hz in change.hz) + " Hz"
    elif change.quantity is Quantity.LINES:
        subject = f"envelope lines at {', '.join(f'{hz:g}' for hz in change.hz)} Hz"
    return f"{subject} {'up' if change.db > 0 else 'down'} {abs(change.db):.0f} dB"


def _speed(examination: Examination) -> str:
    bearing, speed = examination.bearing, examination.speed
    if examination.speed_lost:
        return f"speed assumed to lie between {bearing.rpm:.0f} and {bearing.top_rpm:.0f} rpm"
    if speed is None:
        return "no speed was given"
    return f"speed {'measured' if speed.measured else 'assumed'} at {60 * speed.shaft_hz:.0f} rpm"


def _missing_facts(bearing: Bearing) -> str:
    facts = (("shaft speed", bearing.rpm), ("bearing type or size", bearing.orders))
    missing = " and the ".join(name for name, value in facts if value is None)
    return missing and f"Give the {missing} to have each part of the bearing checked."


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


def spoken(seconds: float) -> str:
    """A length of time, roughly."""
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if abs(seconds) >= 2 * size:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds:.0f} s"
