"""Starts a monitor on config.toml again and again, and kills each one a step further into a change.

A step is anything that opens, makes, moves or removes a file. It forks, which spares the imports,
and prints the machine's name as each monitor found it at its start.
"""

import os
import signal
import sys
from itertools import count
from pathlib import Path

import numpy as np

from listenstick.config import load_config
from listenstick.monitor.demo import SimulatedMachine
from listenstick.monitor.service import serve
from listenstick.sources.blocks import Block
from listenstick.system.settings import Settings

PATH = Path("config.toml")
STEPS = ("open", "os.rename", "os.remove", "os.chmod", "os.chown", "sqlite3.connect")


class Changer:
    def __init__(self, service):
        self.service = service

    def run(self, stop, complain):
        print(self.service.config.machine, flush=True)
        steps = count()

        def kill(event, values):
            read_only = event == "open" and not values[2] & (os.O_WRONLY | os.O_RDWR)
            if event in STEPS and not read_only and next(steps) == last:
                os.kill(os.getpid(), signal.SIGKILL)

        with Settings(self.service, PATH).changing("Changed.") as draft:
            draft.set(machine=f"run {last}")
            draft.set_in("bearing", "drive end", rpm=1000 + last)
            sys.addaudithook(kill)
        os._exit(0)


SimulatedMachine._endless = lambda self: (Block(SILENCE, 16000) for _ in count())
SILENCE = np.zeros((4, 1600), "f4")
for last in count():  # noqa: B007
    if not (pid := os.fork()):
        serve(load_config(PATH), lambda *_: None, page=Changer, simulated=SimulatedMachine().stream)
    if (status := os.waitpid(pid, 0)[1]) != signal.SIGKILL:
        sys.exit(bool(status))
