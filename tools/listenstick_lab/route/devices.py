"""Asking live monitors for their status. Each one's last word is kept in its machine's folder."""

import http.client
import re
import threading
import time
import urllib.request
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.error import HTTPError
from urllib.parse import urlencode

import msgspec

from listenstick.errors import InputError
from listenstick.monitor.history.forms import verdict_from
from listenstick.progress import Course
from listenstick.results import Verdict
from listenstick.storing import format_version_of, read_whole, write_whole
from listenstick.web.viewer import Record, TrendChart
from listenstick_lab.route.names import is_anothers, plain

WORD_NAME = "device.json"
PATIENCE_S = 4.0

_FORMAT = 1
_MOST_BYTES = 8_000_000
_STORED_EVERY_S = 600.0  # unless a state has changed
_UNSTORED = {"spectrum", "trend", "window", "runner_up"}  # large, or of the moment alone
_ADDRESS = re.compile(r"(https?://)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~%-]*)?", re.I | re.A)
# A plant's monitors are on its own network, to which a proxy for the internet has no way.
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


@dataclass(frozen=True)
class Device:
    machine: str
    folder: Path  # the machine's
    address: str  # ends in a slash; empty where the config gives none that can be used


class _Progress(msgspec.Struct):
    course: Course
    age_s: float
    rise_db: float
    span_s: float


class Standing(msgspec.Struct):
    """What a status says of a bearing besides its verdict."""

    age_s: _Seconds | None
    since: datetime | None
    latched: bool = False
    shelved: bool = False
    progress: _Progress | None = None
    dropped_s: float | None = None  # ours: when a monitor last had this alarm


class _Instrument(msgspec.Struct):
    replay: bool = False
    problems: list[str] = []


class _Event(msgspec.Struct):
    bearing: str


class LastWord(msgspec.Struct, kw_only=True):
    """A monitor's /status.json, less its curves, and when it gave it."""

    format_version: int = _FORMAT
    heard_s: float = 0.0  # by this computer's clock
    machine: str | None
    time: datetime
    bearings: Annotated[list[dict[str, Any]], msgspec.Meta(min_length=1)]
    instrument: _Instrument
    alarms: list[_Event] = []  # its latest events

    def __post_init__(self) -> None:
        self.bearings = [{k: v for k, v in b.items() if k not in _UNSTORED} for b in self.bearings]
        self.standings()  # so that what cannot be read is refused at once

    def standings(self) -> list[tuple[Verdict, Standing]]:
        return [
            (verdict_from(msgspec.json.encode(each)), msgspec.convert(each, Standing))
            for each in self.bearings
        ]


@dataclass(frozen=True)
class Answer:
    word: LastWord | None  # the latest, now or ever
    silence: str = ""  # the cause and the remedy, if it did not answer just now
    problems: list[str] = field(default_factory=list)


def address_of(typed: str) -> str:
    """As a browser's address bar or the monitor's label gives it."""
    if not (match := _ADDRESS.fullmatch(typed.strip())) or int((match[3] or ":0")[1:]) > 65535:
        # It is not quoted, since it may hold a password.
        raise InputError(
            'device is no address; write it as "http://pump7.local:8080", with no login'
        )
    scheme, host, port, path = match.groups("")
    path = re.sub(r"/(status\.json|login|setup|tools)?$", "", path)
    return f"{scheme.lower() or 'http://'}{host}{port}{path}/"


def last_word(folder: Path) -> LastWord | None:
    if not (path := folder / WORD_NAME).exists():
        return None
    remedy = "an alarm may be missing until its monitor answers"
    content = read_whole(path, most_bytes=_MOST_BYTES, kind="status", remedy=remedy)
    try:
        if format_version_of(content.decode()) <= _FORMAT:
            return msgspec.json.decode(content, type=LastWord)
    except ValueError:
        raise InputError(f"{path} is damaged; {remedy}") from None
    raise InputError(f"{path} is from a newer release; {remedy}")


def ask(
    devices: Iterable[Device], before: Mapping[Device, Answer] | None = None
) -> dict[Device, Answer]:
    """All at once, so that a dead one holds up no other. `before` has their previous answers."""
    heard: dict[Device, LastWord | str] = dict.fromkeys(devices, _no_answer("in time"))

    def listen(device: Device) -> None:
        heard[device] = _status(device)

    # Daemons, since a name server can hold one for as long as it likes.
    threads = [threading.Thread(target=listen, args=[each], daemon=True) for each in heard]
    deadline_s = time.monotonic() + PATIENCE_S
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline_s - time.monotonic(), 0))
    return {
        each: _kept(each, said, (before or {}).get(each)) for each, said in heard.copy().items()
    }


def unasked(device: Device) -> Answer:
    return _kept(device, "has not answered yet; wait a moment", None)


def evidence_of(device: Device, bearing: str) -> Record | None:
    """What its own viewer draws, without the sound."""
    with suppress(OSError, http.client.HTTPException, ValueError):
        content = _fetch(f"{device.address}evidence.json?{urlencode({'bearing': bearing})}")
        record = msgspec.json.decode(content, type=Record)
        takes = [
            take | {"sound": None} for take in msgspec.convert(record.get("takes"), list[Record])
        ]
        msgspec.convert(record.get("trend", ()), TrendChart | None)  # as it must be, to be drawn
        return record | {"takes": takes, "why_mute": "Its sound is on the monitor's own page."}
    return None


def _status(device: Device) -> LastWord | str:
    """Or else why there is none, and what to do."""
    if not device.address:
        return "cannot be asked; correct its machine.toml"
    try:
        word = msgspec.json.decode(_fetch(f"{device.address}status.json"), type=LastWord)
    except HTTPError as error:
        if error.code == http.HTTPStatus.MISDIRECTED_REQUEST:
            return "does not know that name; give its IP address, or add the name under its [page]"
        return _no_answer(f"with a status (HTTP {error.code})")
    except (OSError, http.client.HTTPException):
        return _no_answer(f"at {device.address}")
    except ValueError:
        return _no_answer("with a monitor's status")
    if is_anothers(word.machine, device.machine, device.folder):  # addresses get handed on
        return (
            f"does not answer, but that of {word.machine!r} does; correct the address, or give "
            "the machine one name in the monitor's config and in machine.toml"
        )
    word.heard_s = time.time()
    return word


def _no_answer(how: str) -> str:
    return f"does not answer {how}; check its power, the network and its address"


def _fetch(url: str) -> bytes:
    deadline_s, content = time.monotonic() + PATIENCE_S, bytearray()
    with _OPENER.open(url, timeout=PATIENCE_S) as response:
        while piece := response.read1():
            content += piece
            if len(content) > _MOST_BYTES or time.monotonic() > deadline_s:
                raise TimeoutError
    return bytes(content)


def _kept(device: Device, said: LastWord | str, before: Answer | None) -> Answer:
    """The folder has each change at once, and the very last word of a monitor that falls silent."""
    stored, problems = None, []
    try:
        stored = last_word(device.folder)
        if stored and device.address and is_anothers(stored.machine, device.machine, device.folder):
            path, named, stored = device.folder / WORD_NAME, stored.machine, None
            raise InputError(
                f"{path} is of {named!r}, and was not used; if it was copied, delete it"
            )
    except InputError as error:
        problems += [str(error)] * isinstance(said, str)
    if stored and stored.machine and isinstance(said, LastWord) and not said.machine:
        said = (
            "does not answer, but one that names no machine does; name it, or correct the address"
        )
    if isinstance(said, str):
        known = filter(None, (stored, before.word if before else None))
        word = max(known, key=lambda each: each.heard_s, default=None)
        due = word != stored
    else:
        word = _with_dropped(said, stored) if stored else said
        due = not stored or _gist(stored) != _gist(word)
        due = due or not (stored and 0 <= word.heard_s - stored.heard_s < _STORED_EVERY_S)
    if word and due:
        try:
            write_whole(device.folder / WORD_NAME, msgspec.json.encode(word))
        except InputError as error:
            problems.append(f"{error}. Until then, its monitor's alarms are not kept")
    return Answer(word, said if isinstance(said, str) else "", problems)


def _with_dropped(word: LastWord, stored: LastWord) -> LastWord:
    """An alarm does not end because its bearing was renamed, or its monitor's card replaced.

    The monitor must have heard that bearing, or have its own record of the alarm.
    """
    names = {plain(verdict.bearing) for verdict, _ in word.standings() if verdict.state.measured}
    names |= {plain(event.bearing) for event in word.alarms}
    for each, (verdict, _) in zip(stored.bearings, stored.standings(), strict=True):
        if verdict.state.flagged and plain(verdict.bearing) not in names:
            word.bearings.append({"dropped_s": stored.heard_s} | each)
    return word


def _gist(word: LastWord) -> list[tuple[object, ...]]:
    return [(v.bearing, v.state, v.named, v.urgency, own.latched) for v, own in word.standings()]
