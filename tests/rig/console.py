"""Python in a process on the rig, for tests of the drivers themselves.

As a program it runs each line of a file as the line appears, and prints the outcome.
"""

import json
import sys
import time
from pathlib import Path

PRELUDE = """
import numpy as np
from listenstick.hardware import respeaker
from listenstick.hardware.gpio import Pins
from listenstick.hardware.respeaker import ReSpeaker
from listenstick.hardware.ring import LedLayout
from listenstick.sources import alsa

def drain(stream, blocks=100):
    return [stream.read() for _ in range(blocks)]

def gaps(blocks):
    return [block.gap for block in blocks]

def joined(blocks):
    return np.concatenate([block.samples for block in blocks], axis=1).tolist()
"""


class Raised(Exception):
    """Its text is the class and the message of what the line raised."""


class Console:
    def __init__(self, rig, **options):
        self._script = rig.folder / f"script{id(self)}"
        self._script.touch()
        self._count = 0
        self.process = rig.launch(sys.executable, __file__, self._script, **options)

    def __call__(self, line):
        """The value of an expression, through JSON. Assign with `:=`."""
        from rig import until

        with self._script.open("a") as script:
            print(line, file=script)
        self._count += 1
        until(lambda: self.process.stdout.count("\n") == self._count or self.process.returncode)
        failed, result = self.process.records[self._count - 1]
        if failed:
            raise Raised(result)
        return result


def _serve(script):
    names = {}
    exec(PRELUDE, names)
    while True:
        if not (line := script.readline()):
            time.sleep(0.01)
            continue
        try:
            outcome = False, eval(f"({line})", names)
        except Exception as error:
            outcome = True, f"{type(error).__name__}: {error}"
        print(json.dumps(outcome, default=str), flush=True)


if __name__ == "__main__":
    with Path(sys.argv[1]).open() as file:
        _serve(file)
