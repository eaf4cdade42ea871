"""Sends one message through Apprise, from a process that ends with it.

Apprise loads all its services, which the monitor has no memory for, and its log and its errors may
quote an address. So the address goes in on a pipe, and only a service's name and one word come
back. That process runs this file by its path, so the file imports nothing of listenstick's.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

TIMEOUT_S = 60.0
# Apprise waits 4 s. A service that took the message, but answered later, would get it again.
_ANSWER_S = 30.0
_NICENESS = 10  # the analysis goes first
_MAIL = "E-Mail"
_SERVICES = {_MAIL: "e-mail", "JSON": "webhook", "XML": "webhook", "Form": "webhook"}
_MARKUP = re.compile(r"[<>\[\]*`]")


class Outcome(StrEnum):
    DONE = auto()
    PARTLY = auto()  # some of a mail's recipients have it
    FAILED = auto()
    TIMED_OUT = auto()
    NOT_UNDERSTOOD = auto()
    BROKEN = auto()  # the process could not start, or it crashed


_PROBLEMS = {
    Outcome.PARTLY: "{} reaches only some of its recipients; check how each is spelt.",
    Outcome.FAILED: "{} cannot be reached, or refuses the message; check the network, and the "
    "address's server, user and password.",
    Outcome.TIMED_OUT: "{} does not answer; check the network, and the address's server and port.",
    Outcome.NOT_UNDERSTOOD: "{} is not understood, so nothing is sent to it; check its spelling "
    "against Apprise's form for that service.",
    Outcome.BROKEN: "{} was not tried, since Apprise could not run; check that memory is free, "
    "or install listenstick again.",
}


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    service: str = ""  # such as "e-mail"; empty where the address was not understood

    @property
    def delivered(self) -> bool:
        return self.outcome in (Outcome.DONE, Outcome.PARTLY)

    def problem(self, place: int) -> str | None:
        """A sentence that names the address only by its place in the list, from 1, and service."""
        if self.outcome is Outcome.DONE:
            return None
        service = f" ({self.service})" * bool(self.service)
        return _PROBLEMS[self.outcome].format(f"Notification address {place}{service}")


def send(
    title: str, body: str, urls: Sequence[str], *, timeout_s: float = TIMEOUT_S
) -> list[Result]:
    """Send plain text to all the addresses at once. There is a result for each, in their order."""
    with ThreadPoolExecutor(len(urls) or 1) as pool:
        return list(pool.map(lambda url: send_one(title, body, url, timeout_s=timeout_s), urls))


def send_one(title: str, body: str, url: str, *, timeout_s: float = TIMEOUT_S) -> Result:
    return _ask({"url": url, "title": one_line(title), "body": body}, timeout_s)


def check(url: str) -> Result:
    """Whether Apprise understands the address. Nothing is sent."""
    return _ask({"url": url}, TIMEOUT_S)


def one_line(text: str) -> str:
    """Without a break or a control character, which could start a header or forge a line."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _ask(request: dict[str, str], timeout_s: float) -> Result:
    answer, late = b"", False
    with (
        suppress(OSError),
        subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        ) as process,
    ):
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()  # and it stays open, as a sign that this process lives
            process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            late = True
        finally:
            process.kill()
        answer = process.stdout.read()
    service, _, word = answer.decode(errors="replace").partition("\n")
    unsaid = Outcome.TIMED_OUT if late else Outcome.BROKEN
    return Result(next((each for each in Outcome if each == word), unsaid), service)


def _serve() -> None:
    # Ctrl-C and systemd signal this process too. It has until the one that asked has ended.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    answers = os.dup(1)
    os.dup2(2, 1)  # what a library prints is no answer
    request = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if sys.platform != "win32":
        with suppress(OSError):
            os.nice(_NICENESS)
    outcome = _carry_out(request, lambda service: os.write(answers, f"{service}\n".encode()))
    os.write(answers, outcome.encode())
    os._exit(0)  # whatever threads a service has left


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def _carry_out(request: dict[str, str], name_service: Callable[[str], object]) -> Outcome:
    import apprise

    service: Any = None
    with suppress(Exception):  # some slips in an address get past Apprise's own guard
        service = apprise.Apprise.instantiate(request["url"].strip())
    if service is None:
        name_service("")
        return Outcome.NOT_UNDERSTOOD
    name = str(service.service_name)
    name_service(_SERVICES.get(name, name))
    if "body" not in request:
        return Outcome.DONE

    service.socket_read_timeout = max(service.socket_read_timeout, _ANSWER_S)
    title, text = request["title"], apprise.NotifyFormat.TEXT
    if name == _MAIL:
        title = title.replace("=?", "= ?")  # a mail reader would decode what follows (RFC 2047)
    elif service.notify_format != text:  # Apprise escapes the body for it, but not every title
        title = _MARKUP.sub("", title)
    sender = apprise.Apprise()
    sender.add(service)

    def sent() -> bool:
        with suppress(Exception):
            return bool(sender.notify(request["body"], title, body_format=text))
        return False

    if name != _MAIL:
        return Outcome.DONE if sent() else Outcome.FAILED
    # One by one, or a single bad recipient would have the message repeated to the rest.
    taken = []
    for recipient in list(service.targets):
        service.targets = [recipient]
        taken.append(sent())
    if not any(taken):
        return Outcome.FAILED
    return Outcome.DONE if all(taken) else Outcome.PARTLY


if __name__ == "__main__":
    _serve()
