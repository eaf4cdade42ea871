"""Starts the monitor again and again, and kills it: at random, but every fourth time with aim.

It hears faulty.toml while no alarm shows, and else healthy.toml, so that each run that lives for
three windows has an alarm to raise or to clear. It forks, which spares each start the imports.
Run N leaves its output as N.out, and its state folder, just as the kill left it, as N.
"""

import json
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import listenstick.cli.monitor_runs
import listenstick.monitor.service  # noqa: F401
from listenstick.cli import app

rng = random.Random(0)
JOURNAL = Path("state/history.sqlite-journal")


def wait(output, lines, *, or_write=False):
    deadline = time.monotonic() + 60
    while output.read_text().count("\n") < lines and not (or_write and JOURNAL.exists()):
        assert time.monotonic() < deadline
        time.sleep(0.001 if or_write else 0.01)


config = "faulty.toml"
for run in range(int(sys.argv[1])):
    output = Path(f"{run}.out")
    with output.open("w") as file:
        if not (pid := os.fork()):
            os.dup2(file.fileno(), 1)
            app(["monitor", config, "--json"])
    try:
        if run % 4:  # anywhere from its start to some windows after its alarm
            wait(output, rng.randrange(5))
            time.sleep(rng.uniform(0, 0.2))  # a window takes 0.15 s
        elif run % 3 == 0:  # as it opens or makes its history
            wait(output, 1, or_write=True)
        elif run % 3 == 1:  # in the middle of writing an alarm
            wait(output, 2)
            wait(output, 4, or_write=True)
        else:  # just as it has shown one
            wait(output, 3)
    finally:
        os.kill(pid, signal.SIGKILL)
    assert os.waitpid(pid, 0)[1] == signal.SIGKILL, "it had ended by itself"
    Path(str(run)).mkdir()
    for path in Path("state").glob("history*"):
        shutil.copy(path, str(run))
    for line in output.read_text().split("\n")[:-1]:
        config = "healthy.toml" if json.loads(line)["faults"] else "faulty.toml"
