"""Which of a file's channels the user means."""

import itertools
import re

import numpy as np

from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.sources.files.contents import Contents
from listenstick.sources.files.units import vibration_unit

# Loggers save these beside the vibration. They are read only when asked for.
_PROCESS_VALUE = re.compile(r"(?<![a-z])(temperature?|humidity)(?![a-z])|°[CF]\b", re.IGNORECASE)


def choose(contents: Contents, channel: str | None, array: str | None) -> list[int]:
    signals = [i for i, found in enumerate(contents.channels) if found.signal]
    if not signals:
        raise InputError("holds no signal, only times, counts or text; export the samples too")
    if array is not None:
        return _raw_microphones(contents, signals, channel, array)
    if channel is not None:
        return [_named(contents, signals, channel.strip())]
    if len(signals) == 1 or (contents.sound and len(signals) == 2):
        return signals
    rest = [i for i in signals if not _PROCESS_VALUE.search(contents.channels[i].name)]
    if len(rest) == 1 and vibration_unit(contents.channels[rest[0]].name):
        return rest
    hint = ", or --array respeaker if an array made it" if len(signals) in (4, 6) else ""
    raise InputError(
        f"holds {len(signals)} signals: {_listed(contents, signals)}; "
        f"choose one with --channel{hint if contents.sound else ''}"
    )


def describe(contents: Contents, picks: list[int]) -> str:
    if len(picks) > 1:
        microphones = f"microphones in {contents.noun}s {picks[0]}-{picks[-1]}"
        return "stereo" if len(picks) == 2 else microphones
    if contents.sound and len(contents.channels) == 1:
        return "mono"
    name = contents.channels[picks[0]].name
    nameless = not name or name.startswith("(")  # a unit at most
    return f"{contents.noun} {picks[0]} {name}".rstrip() if nameless else name


def refuse_copies(samples: Floats) -> None:
    """Dead microphones are alike too, but those are for the diagnosis to report."""
    live = [row for row in samples if np.ptp(row) > 0]
    copies = any(np.array_equal(a, b) for a, b in itertools.combinations(live, 2))
    if len(live) > 2 and samples.shape[-1] > 100 and np.isfinite(live).all():
        # Copies at other gains, or dithered, are still one signal. Real microphones differ most
        # in the treble.
        steps = np.diff(np.array(live, np.float64))
        spread = np.linalg.eigvalsh(np.corrcoef(steps))
        copies |= spread[-2] < 1e-5 * spread[-1]
    if copies:
        raise InputError(
            "its channels are copies of each other, not an array's raw microphones; record all "
            "6 channels from the array's hw: device, or give --channel in place of --array"
        )


def _raw_microphones(
    contents: Contents, signals: list[int], channel: str | None, array: str
) -> list[int]:
    if array.lower() != "respeaker":
        raise InputError(f"the array {array!r} is not known; give --array respeaker")
    if channel is not None:
        raise InputError("--array reads four channels and --channel reads one; give only one flag")
    if len(signals) not in (4, 6):
        raise InputError(
            f"a ReSpeaker gives 4 or 6 channels, and this has {len(signals)}; leave out --array"
        )
    channels = [contents.channels[i] for i in signals]
    if len({(channel.length, channel.rate_hz, channel.group) for channel in channels}) > 1:
        raise InputError(
            "its signals differ in length, rate or track; give --channel in place of --array"
        )
    # Of six, the first is processed for speech and the last is the playback.
    return signals if len(signals) == 4 else signals[1:5]


def _named(contents: Contents, signals: list[int], wanted: str) -> int:
    names = [channel.name for channel in contents.channels]
    # A name may be given without its unit, or without the structs around it.
    part = re.compile(rf"(^|\.){re.escape(wanted)}($|[.:]|\s*[(\[])", re.IGNORECASE)
    matches = [i for i, name in enumerate(names) if name and name == wanted]
    if not matches and re.fullmatch(r"\d{1,9}", wanted):
        matches = [int(wanted)] if int(wanted) < len(names) else []
    elif not matches:
        matches = [i for i, name in enumerate(names) if name and part.search(name)]
    found = [i for i in matches if i in signals]
    if len(found) == 1:
        return found[0]
    if found:
        cause = f"{wanted!r} fits {len(found)} signals"
    elif matches:
        cause = f"{contents.noun} {wanted!r} holds times, counts or text, not a signal"
    else:
        cause = f"has no {contents.noun} {wanted!r}"
    raise InputError(f"{cause}; give --channel one of: {_listed(contents, found or signals)}")


def _listed(contents: Contents, picks: list[int]) -> str:
    names = [(i, contents.channels[i].name[:60]) for i in picks[:16]]
    listed = ", ".join(f"{name} ({i})" if name else str(i) for i, name in names)
    return listed + (f" and {len(picks) - 16} more" if len(picks) > 16 else "")
