"""The socket in the state folder on which a running monitor gives its status and takes commands.

A request is one line of JSON, a command or `null`. So is the answer.
"""

import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from listenstick.errors import InputError
from listenstick.monitor.commands import Command
from listenstick.monitor.live.worker import Worker
from listenstick.monitor.records import snapshot_record
from listenstick.monitor.snapshot import Snapshot
from listenstick.sources.sharing import socket_address

_NAME = "monitor.sock"
_LONGEST_REQUEST = 20_000
_REQUEST_S = 1.0
_OBEY_S = 8.0
_ANSWER_S = 15.0

Answer = Future[dict[str, Any]]


class Control(Worker):
    def __init__(
        self,
        folder: Path,
        snapshot: Callable[[], Snapshot],
        hand_over: Callable[[Command, Answer], None],
    ) -> None:
        super().__init__("control")
        self._path, self._snapshot, self._hand_over = folder / _NAME, snapshot, hand_over

    def work(self) -> None:
        pause_s = 0.0
        while self.rest(pause_s):
            try:
                with socket.socket(socket.AF_UNIX) as server:
                    self._serve(server)
            except OSError as error:
                self.problem = (
                    f"`listenstick status` and `alarm` cannot reach the monitor ({error.strerror});"
                    f" check that {self._path.parent} can be written."
                )
            pause_s = 3.0
        with suppress(OSError):
            self._path.unlink()

    def _serve(self, server: socket.socket) -> None:
        self._path.unlink(missing_ok=True)  # left by a monitor that was killed
        with socket_address(self._path) as address:
            server.bind(address)
        self._path.chmod(0o660)  # before listening, so that nobody slips in
        server.listen()
        server.settimeout(0.2)
        self.problem = None
        while self.rest():
            try:
                connection, _ = server.accept()
            except TimeoutError:
                continue
            with connection, suppress(OSError), connection.makefile("rb") as lines:
                connection.settimeout(_REQUEST_S)
                answer = self._answer(lines.readline(_LONGEST_REQUEST))
                connection.sendall(msgspec.json.encode(answer) + b"\n")

    def _answer(self, request: bytes) -> dict[str, Any]:
        try:
            command = msgspec.json.decode(request, type=Command | None)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return {"error": f"the monitor does not know this request ({error}); restart it"}
        if command is None:
            return snapshot_record(self._snapshot())
        answer: Answer = Future()
        self._hand_over(command, answer)
        with suppress(TimeoutError):
            return answer.result(_OBEY_S)
        if answer.cancel():
            return {"error": "the monitor is too busy, and nothing was changed; try again"}
        return answer.result()


def ask(folder: Path, command: Command | None = None) -> dict[str, Any] | None:
    """The answer of the monitor that runs on this folder, or None if none listens there."""
    if sys.platform != "linux":
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_ANSWER_S)
        try:
            with socket_address(folder / _NAME) as address:
                connection.connect(address)
        except OSError:
            return None
        try:
            connection.sendall(msgspec.json.encode(command) + b"\n")
            with connection.makefile("rb") as lines:
                answer = msgspec.json.decode(lines.readline(), type=dict[str, Any])
        except (OSError, msgspec.DecodeError):
            if command is None:
                return None
            raise InputError(
                "the monitor did not answer; see with `listenstick status` whether it obeyed"
            ) from None
    if "error" in answer:
        raise InputError(answer["error"])
    return answer
