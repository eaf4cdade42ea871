"""The live monitor with an array and every output, for twenty readers of the page and a listener.

A recording in a simulated room stands in for the array. It comes through a pipe that is filled at
the sound's own pace and holds two seconds. What does not fit is lost, as on a sound card.
"""

import json
import math
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import numpy as np
from pymodbus.client import ModbusTcpClient

from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.sources.simulator.room import Placed, Room, render_array
from listenstick.system.password import new_password
from listenstick.web.login import OWN_HEADER
from listenstick.web.sound import LIVE_RATE_HZ
from listenstick_lab.experiments.bench import RATE_HZ, Measurement, memory_mb, piped_array
from listenstick_lab.experiments.bench.piped_array import BLOCK, CHANNELS
from listenstick_lab.experiments.study import Study

CLIENTS = 20
SECONDS = 60

_POLL_S = 0.5  # four times as often as the page itself asks
_LISTEN_S = 0.4  # as the page does
_BYTES_PER_S = 2 * CHANNELS * RATE_HZ
_MOST_MB = 170
_HOST = "127.0.0.1"
_CONFIG = """
machine = "bench"
state_dir = "state"
[[bearing]]
rpm = 1800
designation = 6205
direction = 90
[mqtt]
host = "127.0.0.1"
port = {mqtt}
[modbus]
port = {modbus}
[page]
port = {page}
password_hash = "{password_hash}"
"""
# What a fitter then does: a page, and the fields of a form if it is one.
_JOBS: dict[str, tuple[str, dict[str, object] | None]] = {
    "the steps' page": ("setup", None),
    "the catalogue's answer": ("setup/catalogue?designation=22320", None),
    "levels and map": ("aim/field", None),
    "a change": ("aim/direction", {"azimuth": 95}),
    "the checks, which listen for 9 s": ("setup/checks", {}),
    "a take of 10 s": ("takes", {"label": "healthy", "seconds": 10}),
    "the takes' download": ("takes.zip", None),
    "a backup": ("backup.zip", None),
}


def run(study: Study) -> Iterator[Measurement]:
    mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if sys.platform != "linux" or not mosquitto:
        raise InputError("the outputs benchmark needs Linux and mosquitto")
    heard = render_array([Placed(np.resize(study.samples, SECONDS * RATE_HZ), 90)], Room())
    ports = {name: _free_port() for name in ("mqtt", "modbus", "page")}
    with (
        tempfile.TemporaryDirectory() as name,
        _running(mosquitto, "-p", ports["mqtt"]),  # with no config, it listens on loopback alone
    ):
        yield from _live(0.5 * heard / np.abs(heard).max(), ports, Path(name))


class _Phone:
    def __init__(self, port: int) -> None:
        self._url = f"http://{_HOST}:{port}/"
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self._playing = {"filtered": "yes"}

    def ask(self, path: str, fields: dict[str, object] | None = None) -> tuple[Any, bytes]:
        body = None if fields is None else urlencode(fields).encode()
        with self._opener.open(Request(self._url + path, body, {OWN_HEADER: "1"})) as answer:
            return answer.headers, answer.read()

    def status(self) -> dict[str, Any] | None:
        with suppress(OSError):
            return dict(json.loads(self.ask("page.json")[1]))
        return None

    def listen(self) -> int:
        """How many samples of the filtered beam have come since the last call."""
        headers, piece = self.ask(f"sound/live?{urlencode(self._playing)}")
        self._playing |= {"after": headers["X-After"], "band": headers["X-Band"]}
        return len(piece) // 2


def _live(samples: Floats, ports: dict[str, int], folder: Path) -> Iterator[Measurement]:
    import fcntl

    password, password_hash = new_password()
    (config := folder / "live.toml").write_text(
        _CONFIG.format(**ports, password_hash=password_hash)
    )
    words = (samples.T * 2**15).astype("<i2", order="C").reshape(-1, CHANNELS * BLOCK)
    blocks, phone = cycle(block.tobytes() for block in words), _Phone(ports["page"])
    tally: Counter[str] = Counter()

    def feed() -> None:
        block, written = next(blocks), 0
        with suppress(BlockingIOError):
            written = os.write(card, block)
        tally["lost bytes"] += len(block) - written

    def count(name: str, answers: Callable[[], object]) -> None:
        tally[name] += answer if isinstance(answer := answers(), int) else answer is not None

    with ExitStack() as opened:
        command = sys.executable, "-m", piped_array.__name__, config
        monitor = opened.enter_context(_running(*command))
        assert monitor.stdin
        os.set_blocking(card := monitor.stdin.fileno(), False)
        fcntl.fcntl(card, fcntl.F_SETPIPE_SZ, 2 * _BYTES_PER_S)
        deadline_s = time.monotonic() + SECONDS
        while not phone.status():
            if monitor.poll() is not None or time.monotonic() > deadline_s:
                raise InputError("the monitor did not start; try it with listenstick demo --page")
            time.sleep(0.1)
        opened.enter_context(_every(BLOCK / RATE_HZ, feed))
        time.sleep(5)  # until the first window is judged
        phone.ask("login", {"password": password})
        phone.listen()
        plc = opened.enter_context(ModbusTcpClient(_HOST, port=ports["modbus"]))
        askers = {f"page {n}": (_POLL_S, _Phone(ports["page"]).status) for n in range(CLIENTS)}
        with ExitStack() as clients:
            for name, (period_s, asker) in {
                **askers,
                "modbus": (0.1, lambda: not plc.read_input_registers(0, count=20).isError()),
                "samples": (_LISTEN_S, phone.listen),
            }.items():
                clients.enter_context(_every(period_s, partial(count, name, asker)))
            time.sleep(SECONDS)
        status, peak = phone.status(), memory_mb(monitor.pid)["VmHWM"]
        jobs = [_timed(name, partial(phone.ask, *job)) for name, job in _JOBS.items()]
        last, highest = phone.status(), memory_mb(monitor.pid)["VmHWM"]
    assert status
    assert last
    age_s, problems = status["bearings"][0]["age_s"], status["instrument"]["problems"]
    lost_s = tally["lost bytes"] / _BYTES_PER_S + last["instrument"]["dropped_s"]
    least = min(tally[name] for name in askers)
    yield Measurement("an array, readers and a listener, resident", peak, "MB", at_most=_MOST_MB)
    yield Measurement("sound lost", lost_s, "s", at_most=0)
    yield Measurement("answers to the least served reader", least, at_least=0.9 * SECONDS / _POLL_S)
    yield Measurement("sound played", tally["samples"] / LIVE_RATE_HZ, "s", at_least=SECONDS - 1)
    yield Measurement("answers to a PLC", tally["modbus"], at_least=0.9 * SECONDS / 0.1)
    yield Measurement(
        "age of the last verdict", math.inf if age_s is None else age_s, "s", at_most=5
    )
    yield Measurement(
        "problems of the instrument", len(problems), at_most=0, detail=" ".join(problems)
    )
    yield from jobs
    yield Measurement("after all of those, resident", highest, "MB", at_most=_MOST_MB)


def _timed(name: str, call: Callable[[], object]) -> Measurement:
    began_s = time.perf_counter()
    call()
    return Measurement(name, time.perf_counter() - began_s, "s")


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def _running(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    words, quiet = [str(word) for word in command], subprocess.DEVNULL
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def _every(period_s: float, call: Callable[[], None]) -> Iterator[None]:
    """Calls on a fixed beat, in a thread, and catches up when it is late."""
    stop = threading.Event()

    def repeat() -> None:
        due_s = time.monotonic()
        while not stop.wait(due_s - time.monotonic()):
            call()
            due_s += period_s

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
