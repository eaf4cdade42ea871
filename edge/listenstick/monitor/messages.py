"""The monitor's own sentences: on alarms, on commands and on itself. Nothing is decided here."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from listenstick.diagnosis.exemptions import Exemption
from listenstick.messages import PARTS, spoken
from listenstick.monitor.clock import iso
from listenstick.results import Cause, State, Verdict

# Why a bearing has no verdict.
AFTER_FALSE_ALARM = "Listening afresh after a false alarm."
AFTER_REPLACEMENT = "The new bearing has not been heard yet."
LISTENING_AGAIN = "Listening again; the first window is not complete yet."
ANALYSIS_LATE = "The analysis does not keep up; see what else runs on this computer."
CONTACT_OPEN = "The machine is not running, says its contact."
STALE = "No window has been analysed for too long, so the last verdict no longer holds."
NOT_LISTENED_TO = "This bearing is not in the config, so it is not being listened to."
NOT_RUNNING = "The monitor is not running."
CHANGING = "The monitor is taking up new settings."
NOT_WORKING = "The monitor has stopped working."
NOT_ANSWERING = "The monitor does not answer: it is starting, replaying or stuck; see its log."
ALARMS_LOST = "Alarms may have been lost, since the history could not be read in full."
AFTER_LOST_ALARMS = (
    "Find out whether an alarm stood, and then press the button or run "
    "`listenstick alarm acknowledge`."
)
LOST_ALARMS_PROBLEM = f"{ALARMS_LOST} {AFTER_LOST_ALARMS}"
HISTORY_SALVAGED = "The history is damaged, and this is what could be read of it."

# Entries in the history.
LOSS_ACKNOWLEDGED = "It was acknowledged that alarms may have been lost."
STOPPED = "Stopped."
CANNOT_CHANGE = (
    "the history cannot be written, so a change would lose any alarm; check the device's card first"
)
NOT_CHANGED = "A change was refused, and the earlier settings stand."
REPLAY_ENDED = "The replay ended."
ACKNOWLEDGED = "The alarm was acknowledged."
UNSHELVED = "Alarms are no longer shelved."
SHELF_OVER = "The time on the shelf is over."
REPLACED = "The bearing was replaced."
IDLE_PRESS = "The button was pressed, with no alarm to acknowledge."


def exemption_text(exemption: Exemption) -> str:
    if exemption.level_db is None:
        return f"a departure from the baseline of {exemption.health_db:+.0f} dB"
    if not exemption.rate_hz:
        return f"the sound of {exemption.fault}" if exemption.fault else "irregular impacts"
    part = f" (the {PARTS[exemption.fault]}'s rate)" if exemption.fault in PARTS else ""
    return f"impacts at {exemption.rate_hz:.1f} Hz{part}"


def ok_withheld(verdict: Verdict) -> Verdict:
    """In place of an `ok`, while alarms may have been lost. A spall can wear smooth and quiet."""
    return replace(
        verdict,
        state=State.UNKNOWN,
        reason=f"No fault is heard now. {ALARMS_LOST}",
        advice=AFTER_LOST_ALARMS,
        cause=Cause.ALARMS_LOST,
    )


def contact_disagrees(bearing: str) -> Verdict:
    return Verdict(
        bearing,
        State.UNKNOWN,
        "The contact says that the machine runs, but the sound says that it does not.",
        advice="Check the contact, and whether the microphones are covered or were moved.",
        cause=Cause.CONTACT_DISAGREES,
    )


def last_measured(reason: str, time: float, state: State) -> str:
    return f"{reason} Its last measurement, at {iso(time)}, showed `{state}`."


def started(model: str, *, replay: bool) -> str:
    return f"Started{' to replay recordings' * replay}, with {model}."


def reloaded(model: str, baselines: str) -> str:
    return f"Now listening with {model}{baselines and f', and the baseline {baselines}'}."


def alarm_ended(shown: Verdict) -> str:
    return f"The alarm has ended. {shown.reason}"


def alarm_kept(bearing: str) -> str:
    return (
        f"An alarm stands for {bearing!r}, which is not in the config and cannot be heard to end. "
        "Give the bearing that name again, or end the alarm with `listenstick alarm replaced`."
    )


def shelved(seconds: float) -> str:
    return f"Alarms are shelved for {spoken(seconds)}."


def marked_false(alarm_id: int | None, taught: Sequence[Exemption]) -> str:
    text = f"Alarm {alarm_id} was marked as false."
    if not taught:
        return f"{text} Its sound is not known, so it can return."
    return f"{text} Until it grows, no alarm is raised here by {_listed(taught)}."


def forgotten(exemptions: Sequence[Exemption]) -> str:
    return f"An alarm can again be raised by {_listed(exemptions)}."


def _listed(exemptions: Sequence[Exemption]) -> str:
    return " or ".join(dict.fromkeys(map(exemption_text, exemptions)))


def with_note(text: str, note: str) -> str:
    return f"{text} Note: {note}" if note else text


def clock_jumped(seconds: float) -> str:
    way = "on" if seconds >= 0 else "back"
    return f"The clock was set, and went {way} by {spoken(abs(seconds))}."


def mended(problem: str) -> str:
    return f"No longer so: {problem}"


def no_sound(array: str) -> str:
    return f"No sound comes from {array!r}; check its cable."


def bad_sound(array: str, defect: str) -> str:
    return f"{defect} Check the cable and the microphones of {array!r}."


def dead_microphones(array: str, channels: Iterable[int]) -> str:
    numbers = " and ".join(str(channel + 1) for channel in channels)
    return (
        f"Microphone {numbers} of {array!r} gives no usable sound. The others carry on; "
        "clean or replace the array."
    )


def sound_dropped(array: str) -> str:
    return f"Sound of {array!r} is dropped for lack of time; see what else runs here."


def last_good_files(problem: str) -> str:
    return f"The model and baselines that last worked run on. {problem}"


def old_model(error: Exception) -> str:
    return f"The old model runs on: {error}."


def not_reloaded(problem: str) -> str:
    return f"Nothing new was taken up. {problem}"


def no_socket(folder: Path, error: OSError) -> str:
    return (
        f"`listenstick status` and `alarm` cannot reach the monitor ({error.strerror}); "
        f"check that {folder} can be written."
    )


def disk_hangs(path: Path) -> str:
    return f"The disk under {path} does not answer; check the SD card."


def history_damaged(kept_as: Path) -> str:
    return f"The history was damaged, and is kept as {kept_as}."


def history_unwritable(folder: Path, error: Exception) -> str:
    cause = error.strerror if isinstance(error, OSError) else error
    return (
        f"The history in {folder} cannot be written ({cause}); "
        "free some space, and check the folder's permissions and the SD card."
    )


def outputs_left_to(folder: Path) -> str:
    return (
        f"MQTT, Modbus, notifications and the page stay off, since they belong to the monitor on "
        f"{folder}; stop it, or give the trial a config with its own machine, state_dir and ports"
    )


def page_address(url: str) -> str:
    return f"The status page is at {url}"


def no_routine_spectrum(error: Exception) -> str:
    return (
        f"A routine spectrum could not be made ({error!r}). Verdicts and alarms do not depend on "
        "it, and the next is tried within an hour of running."
    )
