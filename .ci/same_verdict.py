"""same_verdict.py FOLDER PYTHON...: diagnose simulated bearings here and with an aarch64 Python."""

import json
import subprocess
import sys
from pathlib import Path

import soundfile

from listenstick.machine import catalogue
from listenstick.sources.simulator import Scene, render

PROGRAM = """
import platform, sys
from listenstick.cli import main
from listenstick.dsp import kernel
print(platform.machine(), kernel.instruction_set())
main()
"""
FAULTS = {"healthy": [], "inner": ["inner"]}


def diagnose(python: list[str], files: list[Path]) -> tuple[str, list[dict]]:
    flags = ["--rpm", "1750", "--bearing", "6205", "--json"]
    command = [*python, "-c", PROGRAM, "diagnose", *files, *flags]
    processor, *lines = subprocess.check_output(command, text=True).splitlines()
    return processor, [json.loads(line) for line in lines]


def main(folder: str, *emulated: str) -> None:
    files = [Path(folder, f"{name}.wav") for name in FAULTS]
    for file, faults in zip(files, FAULTS.values(), strict=True):
        scene = Scene(1800, catalogue.look_up("6205").orders, dict.fromkeys(faults, -6.0))
        soundfile.write(file, render(scene, seconds=5, rate_hz=48000), 48000)
    host, here = diagnose([sys.executable], files)
    guest, there = diagnose(list(emulated), files)
    assert guest == "aarch64 neon", guest
    for faults, ours, theirs in zip(FAULTS.values(), here, there, strict=True):
        for processor, verdict in ((host, ours), (guest, theirs)):
            print(f"{processor}: {verdict['state']} {verdict['faults']} at {verdict['rpm']} rpm")
        assert ours["state"] == theirs["state"]
        assert ours["faults"] == theirs["faults"] == faults
        assert abs(ours["rpm"] - theirs["rpm"]) <= 0.2
        for a, b in zip(ours["lines"], theirs["lines"], strict=True):
            assert abs(a["found_hz"] - b["found_hz"]) <= 0.1, (a, b)
            assert abs(a["db"] - b["db"]) <= 0.2, (a, b)


if __name__ == "__main__":
    main(*sys.argv[1:])
