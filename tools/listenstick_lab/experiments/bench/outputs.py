"""The live monitor with an array and every output, for twenty readers of the page and a listener.

A computer with no array cannot open one, so four channels of a recording in a simulated room come at
their own pace in its place. What the monitor is over two seconds late to read is lost, as on a card.
"""

import http.client
import importlib.util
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
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from pymodbus.client import ModbusTcpClient

from listenstick.arrays import Floats
from listenstick.errors import InputError
from listenstick.sources.simulator.room import Placed, Room, render_array
from listenstick_lab.experiments.bench import RATE_HZ, Measurement, memory_mb
from listenstick_lab.experiments.bench.pipeline import COMMAND, peak_megabytes
from listenstick_lab.experiments.study import Study

CLIENTS = 20
SECONDS = 60

_POLL_S = 0.5  # four times as often as the page itself asks
_BLOCK = RATE_HZ // 10
_HOST = "127.0.0.1"
# `multi` gives the null device one channel, where it would offer any number.
_ALSA = """
pcm.bench {{
    type file; file "/dev/null"; infile "{pipe}"
    slave.pcm {{
        type multi
        slaves.a {{ pcm {{ type null }}; channels 1 }}
        bindings.0 {{ slave a; channel 0 }}
    }}
}}
"""
_CONFIG = """
machine = "bench"
[[bearing]]
rpm = 1800
designation = 6205
[mqtt]
host = "127.0.0.1"
port = {mqtt}
[modbus]
port = {modbus}
[page]
port = {page}
"""


def run(study: Study) -> Iterator[Measurement]:
    mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if sys.platform != "linux" or not mosquitto or not importlib.util.find_spec("alsaaudio"):
        raise InputError("the outputs benchmark needs Linux, mosquitto and pyalsaaudio")
    samples = 0.5 * study.samples / np.abs(study.samples).max()
    ports = {name: _free_port() for name in ("mqtt", "modbus", "page")}
    with (
        tempfile.TemporaryDirectory() as name,
        _running(mosquitto, "-p", ports["mqtt"]),  # with no config, it listens on loopback alone
    ):
        folder = Path(name)
        yield from _live(samples, ports, folder)

        config, wav = folder / "array.toml", folder / "array.wav"
        config.write_text(_CONFIG.format(**ports))
        heard = render_array([Placed(np.resize(samples, SECONDS * RATE_HZ), 90)], Room())
        soundfile.write(wav, 0.5 * heard.T / np.abs(heard).max(), RATE_HZ)
        peak = peak_megabytes("monitor", str(config), "--array", "respeaker", "--replay", str(wav))
        yield Measurement("outputs on, array replayed, resident", peak, "MB", at_most=200)


def _live(samples: Floats, ports: dict[str, int], folder: Path) -> Iterator[Measurement]:
    config, pipe, alsa = folder / "live.toml", folder / "sound", folder / "alsa.conf"
    config.write_text(f'{_CONFIG.format(**ports)}[[array]]\ndevice = "bench"\nrate_hz = {RATE_HZ}')
    alsa.write_text(_ALSA.format(pipe=pipe))
    os.mkfifo(pipe)
    whole = (samples[: samples.size // _BLOCK * _BLOCK] * 2**31).astype("<i4")
    blocks = cycle(block.tobytes() for block in whole.reshape(-1, _BLOCK))
    tally: Counter[str] = Counter()

    def feed() -> None:
        block = next(blocks)
        tally["lost bytes"] += len(block) - (card.write(block) or 0)

    def poll(client: int) -> None:
        tally[f"page {client}"] += _status(ports["page"]) is not None

    def read_registers() -> None:
        tally["modbus"] += not plc.read_input_registers(0, count=20).isError()

    with ExitStack() as opened:
        card = opened.enter_context(open(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "wb", 0))  # noqa: PTH123
        command = (COMMAND, "monitor", config, "--state-dir", folder / "state")
        monitor = opened.enter_context(_running(*command, ALSA_CONFIG_PATH=str(alsa)))
        deadline_s = time.monotonic() + SECONDS
        while not _status(ports["page"]):
            if monitor.poll() is not None or time.monotonic() > deadline_s:
                raise InputError("the monitor did not start; try it with listenstick doctor")
            time.sleep(0.1)
        opened.enter_context(_every(_BLOCK / RATE_HZ, feed))
        time.sleep(5)  # until the stream is open and the first window is judged
        tally.clear()
        plc = opened.enter_context(ModbusTcpClient(_HOST, port=ports["modbus"]))
        with ExitStack() as clients:
            clients.enter_context(_every(0.1, read_registers))
            for client in range(CLIENTS):
                clients.enter_context(_every(_POLL_S, partial(poll, client)))
            time.sleep(SECONDS)
        status, peak = _status(ports["page"]), memory_mb(monitor.pid)["VmHWM"]
    assert status
    instrument, age_s = status["instrument"], status["bearings"][0]["age_s"]
    lost_s = tally["lost bytes"] / 4 / RATE_HZ + instrument["dropped_s"]
    least = min(tally[f"page {client}"] for client in range(CLIENTS))
    problems = " ".join(instrument["problems"])
    yield Measurement("outputs on, live, resident", peak, "MB", at_most=200)
    yield Measurement(
        f"sound lost to {CLIENTS} clients", lost_s, "s", at_most=0, detail=f"in {SECONDS} s"
    )
    yield Measurement("answers to the least served client", least, at_least=0.9 * SECONDS / _POLL_S)
    yield Measurement("answers to a PLC", tally["modbus"], at_least=0.9 * SECONDS / 0.1)
    yield Measurement(
        "age of the last verdict", math.inf if age_s is None else age_s, "s", at_most=5
    )
    yield Measurement(
        "problems of the instrument", len(instrument["problems"]), at_most=0, detail=problems
    )


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _status(port: int) -> dict[str, Any] | None:
    try:
        with closing(http.client.HTTPConnection(_HOST, port, timeout=5)) as connection:
            connection.request("GET", "/status.json")
            return dict(json.load(connection.getresponse()))
    except OSError:
        return None


@contextmanager
def _running(*command: object, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
    words, quiet = [str(word) for word in command], subprocess.DEVNULL
    with subprocess.Popen(words, env=os.environ | variables, stdout=quiet, stderr=quiet) as process:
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
