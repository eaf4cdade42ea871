"""An output that fails says why and tries again. It never ends the monitor."""

import errno
import socket
import threading
import time
from collections.abc import Callable
from typing import Protocol

from listenstick.config.outputs import ip_address
from listenstick.errors import ListenstickError
from listenstick.monitor.board import Board

POLL_S = 0.2
Complain = Callable[[str | None], None]

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 15.0
_REMEDIES = {
    errno.EADDRINUSE: "give it another port, or stop the program that has this one",
    errno.EACCES: "give it a port above 1023",
}


class OutputError(ListenstickError):
    """A sentence for the instrument's list of problems."""


class Output(Protocol):
    def run(self, stop: threading.Event, complain: Complain) -> None:
        """Work until `stop` is set. Call `complain(None)` once all is well."""


def keep_running(name: str, output: Output, board: Board, stop: threading.Event) -> None:
    pause_s = _FIRST_PAUSE_S
    while True:
        began_s, last_try = time.monotonic(), stop.is_set()
        try:
            output.run(stop, lambda problem: board.complain(name, problem))
            return
        except OutputError as error:
            board.complain(name, str(error))
        except Exception as error:  # only its type, since a library's words may quote a secret
            board.complain(name, f"The [{name}] output failed ({type(error).__name__}); retrying.")
        if last_try:
            return
        if time.monotonic() - began_s > _LONGEST_PAUSE_S:
            pause_s = _FIRST_PAUSE_S
        stop.wait(pause_s)
        pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)


def listening(table: str, listen: str, port: int) -> socket.socket:
    """A server's socket. At boot its address may not exist yet, so a failure is not final."""
    address = ip_address(listen)
    assert address
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        return socket.create_server((str(address), port), family=family)
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "check that listen is this device's address")
        raise OutputError(f"[{table}] cannot listen on {listen} port {port}; {remedy}.") from error
