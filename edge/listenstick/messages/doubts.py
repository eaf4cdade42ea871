"""Why a bearing could not be examined in full, and what was wrong with the signal."""

from collections.abc import Iterable, Sequence

from listenstick.examination import (
    BadChannel,
    Doubt,
)
from listenstick.messages.words import PARTS, joined
from listenstick.results import Cause

CHECK_SENSOR = "Check the sensor, its cable and its gain."
_RETRAIN = "Check the machine and the sensor; if both are sound, train on this sound too."
_HUMMING = " The mains hums loudly, and may hide them."
_RUNNING = (
    "Check that it runs, and the speed given. If both are sure, learn a baseline, or give a "
    "recording --rpm-measured."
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
        CHECK_SENSOR,
    ),
    Cause.SILENCE: ("The input is silence.", CHECK_SENSOR),
    Cause.CONSTANT: ("The input is a constant, like silence.", CHECK_SENSOR),
    Cause.MOSTLY_SILENT: (
        "The input is silence or a constant for {share:.0%} of the time.",
        CHECK_SENSOR,
    ),
    Cause.FEW_VALUES: (
        "The input takes only about {values} values: silence, or total clipping.",
        CHECK_SENSOR,
    ),
    Cause.HUM_ONLY: ("The input holds a hum and nothing else, like silence.", CHECK_SENSOR),
    Cause.CLIPPING: (
        "Heavy clipping: {share:.0%} of the samples are at the input's limit.",
        CHECK_SENSOR,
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
    Cause.DROWNED: (
        "The machine is drowned by a sound {rise_db:.0f} dB over its baseline, under which a fault "
        "would go unheard.",
        "Find what makes it, which may be this machine. If it is another, move the sensor nearer.",
    ),
    Cause.NEW_SOUND_ELSEWHERE: (
        "There is a sound that the baseline lacks, from another direction than the machine's usual "
        "sound.",
        "Find what makes it, and give each bearing its direction in the config.",
    ),
    Cause.SILENT_DIRECTION: (
        "The sound that came from the machine's direction is gone: what is heard is another's.",
        "If this machine is running, check whether the array has been turned or moved.",
    ),
    Cause.NOT_THE_MACHINE: (
        "The machine's own sound is gone or much changed: what is heard lacks the tones or the "
        "shape that were learned.",
        "If this machine is running, check the sensor: whether it is covered, loose or moved, "
        "and its cable.",
    ),
    Cause.BASELINE_AT_REST: (
        "The shaft is heard turning for the first time, in another sound that is {gain_db:.0f} dB "
        "louder. The machine may have been stopped in the recordings that made its baseline.",
        "If it was, take those out of the point's folder. If it ran, give --running: this is then "
        "a departure.",
    ),
    Cause.UNCOVERED_IMPACTS: (
        "It is quieter than the baseline, and has impacts that this lacks. A neighbour or a load "
        "may have covered them while it was learned, or they may be new.",
        "Listen to it as it was learned, which tells them apart. If it is sound, teach a baseline.",
    ),
    Cause.UNLEARNED_LOAD: (
        "The shaft's low tones are taller than in the baseline, and the machine is at other "
        "work or the sensor is nearer. A load can make them so, and so does an imbalance.",
        "Listen to it as it was learned, which tells them apart. A monitor and a route learn a "
        "first load by themselves; add a loaded recording to a baseline that was taught.",
    ),
    Cause.UNLEARNED_SPEED: (
        "The sound departs from the baseline, but nothing shows that the machine turns at a speed "
        "that was learned. Another speed can change it so, and so can a fault.",
        "Listen to it at a learned speed, which tells them apart. If it is sound, add this speed "
        "to the baseline.",
    ),
    Cause.TOO_FAINT: (
        "A shaft is heard turning, but {under_db:.0f} dB under the machine's usual level: it may "
        "be another machine's, and a fault could go unheard.",
        "If this machine is running, check the sensor and its gain, or record its level again.",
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
    Cause.INTERMITTENT_IMPACTS: (
        "Impacts come and go, and nothing shows whether they are the bearing's.",
        "Find what knocks, and listen again without it. If it is part of the machine's work, "
        "give its --vanes or learn a baseline.",
    ),
    Cause.FAINT_FAMILY: (
        "Faint impacts repeat at the rate of the {part} ({rate_hz:.1f} Hz): too faint to call a "
        "fault, and too plain to pass.",
        "Listen for longer and nearer to the bearing, or learn a baseline and see if they grow.",
    ),
    Cause.UNDECLARED_FAMILY: (
        "The sound swells {order:.2f} times a turn ({rate_hz:.1f} Hz). Vanes, a motor or a "
        "neighbour could do that, and so could a damaged bearing.",
        "Give the bearing's geometry, and the machine's --vanes or its motor's poles. Or learn a "
        "baseline while it is known to be sound.",
    ),
    Cause.SPEED_AMBIGUOUS: (
        "The sound swells strongly at {rate_hz:.1f} Hz. That may be a slow shaft, or at a higher "
        "speed in the range a damaged cage or rolling element.",
        "Give the speed at which the machine runs now, or a narrower range. Or learn a baseline "
        "while it is known to be sound.",
    ),
    Cause.UNDER_MAINS: (
        "The mains buzzes at the rate of the {part} ({rate_hz:.1f} Hz), and would hide its fault.",
        "Listen at another speed or load, or learn a baseline.",
    ),
    Cause.UNDER_ANOTHERS_FAULT: (
        "There are lines at this bearing's rates, but another's fault could have made them.",
        "Listen again when the other bearing has been mended.",
    ),
    Cause.UNDER_FALSE_ALARM: (
        "The impacts{at_part} are not as they were in the alarm that was marked as false.",
        "Listen again while its cause is absent, or inspect the bearing. If that is sound, mark "
        "this as false too.",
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


def signal_remarks(doubts: Iterable[Doubt], bad_channels: Sequence[BadChannel]) -> list[str]:
    """What is wrong with a signal that could still be used."""
    return [*(joined(doubt_text(doubt)) for doubt in doubts), *channels_left_out(bad_channels)]


def channels_left_out(channels: Sequence[BadChannel]) -> list[str]:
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
        part=(part := PARTS.get(doubt.subject)),
        at_part=f" at the rate of the {part}" if part else "",
        moves="rises" if figures.get("drift_per_s", 0) > 0 else "falls",
    )


def doubt_text(doubt: Doubt) -> tuple[str, str]:
    """The reason and the advice."""
    share = "In {} of {} windows: ".format(*doubt.windows) if doubt.windows else ""
    if doubt.cause is Cause.NOT_HEARD_RUNNING and doubt.subject:
        return share + doubt_reason(doubt) + _HUMMING, _RUNNING
    return share + doubt_reason(doubt), _DOUBTS[doubt.cause][1].format(**doubt.figures)
