"""MQTT, Modbus TCP and notifications. Each reads the status store from a thread of its own.

None is imported, and no socket is opened, unless the config has its table. One that fails says why
and tries again; it never ends the monitor.
"""

import errno
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Protocol

from listenstick.config import Config
from listenstick.config.outputs import PageConfig, ip_address
from listenstick.errors import ListenstickError
from listenstick.monitor.status import StatusStore

POLL_S = 0.2
Complain = Callable[[str | None], None]

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 15.0
_HTTP_PORT = 80
_REMEDIES = {
    errno.EADDRINUSE: "give it another port, or stop the program that has this one",
    errno.EACCES: "give it a port above 1023",
}


class OutputError(ListenstickError):
    """A sentence for the instrument's list of problems."""


class Output(Protocol):
    def run(self, stop: threading.Event, complain: Complain) -> None:
        """Work until `stop` is set. Call `complain(None)` once all is well."""


def keep_running(name: str, output: Output, complain: Complain, stop: threading.Event) -> None:
    pause_s = _FIRST_PAUSE_S
    while True:
        began_s, last_try = time.monotonic(), stop.is_set()
        try:
            output.run(stop, complain)
            return
        except OutputError as error:
            complain(str(error))
        except Exception as error:  # only its type, since a library's words may quote a secret
            complain(f"The [{name}] output failed ({type(error).__name__}); retrying.")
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


_FAREWELL_S = 2.0
_REPLAYS_FAREWELL_S = 15.0  # a short one can end before the broker has answered at all


@contextmanager
def start_outputs(config: Config, store: StatusStore) -> Iterator[None]:
    """Run the configured outputs. A setting that can never work is an InputError."""
    farewell_s = _REPLAYS_FAREWELL_S if store.snapshot().instrument.replay else _FAREWELL_S
    with running(outputs_of(config, store), store.complain, farewell_s):
        yield


def outputs_of(config: Config, store: StatusStore) -> dict[str, Output]:
    """None of them has opened anything yet."""
    outputs: dict[str, Output] = {}
    if config.mqtt:
        from listenstick.monitor.outputs.mqtt import Publisher

        outputs["mqtt"] = Publisher(config.mqtt, store)
    if config.modbus:
        from listenstick.monitor.outputs.modbus import ModbusServer

        outputs["modbus"] = ModbusServer(config.modbus, store)
    if config.notify:
        from listenstick.monitor.outputs.notify import notifiers

        outputs |= notifiers(config, store)
    return outputs


@contextmanager
def running(
    outputs: Mapping[str, Output],
    complain: Callable[[str, str | None], None],
    farewell_s: float = _FAREWELL_S,
) -> Iterator[None]:
    """Each in a thread, with its complaints under its name."""
    stop, threads = threading.Event(), []
    for name, output in outputs.items():
        values = name, output, partial(complain, name), stop
        # Daemons, since a broker's name server can hold one for as long as it likes.
        threads.append(threading.Thread(None, keep_running, name, values, daemon=True))
        threads[-1].start()
    try:
        yield
    finally:
        stop.set()
        deadline_s = time.monotonic() + farewell_s
        for thread in threads:
            thread.join(max(deadline_s - time.monotonic(), 0))


def page_url(page: PageConfig, name: str | None = None) -> str:
    """An address at which a browser finds the page.

    It is by name, unless the page listens on one address: the name could lead to another.
    """
    address = ip_address(page.listen)
    assert address
    host = f"[{address}]" if address.version == 6 else str(address)
    if address.is_unspecified:
        own = f"{socket.gethostname().partition('.')[0]}.local"
        host = name or (page.names[0] if page.names else own)
    return f"http://{host}/" if page.port == _HTTP_PORT else f"http://{host}:{page.port}/"
