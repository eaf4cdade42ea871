"""Live commands where there is no Linux."""

import re
import subprocess
import sys

# Takes away what Windows lacks, once the libraries that look for it have loaded.
SCRIPT = """
import asyncio, os, select, signal, socket, sys
import numpy, onnxruntime, scipy.fft, soundfile, soxr, usb.core
from typer.testing import CliRunner

sys.platform = "win32"
sys.modules.update(dict.fromkeys(["alsaaudio", "fcntl", "grp", "pwd", "resource"]))
del socket.AF_UNIX, signal.SIGHUP, select.poll, os.statvfs, os.geteuid, os.O_DIRECTORY

from listenstick.cli import app

for command in sys.argv[1:]:
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    print(result.exit_code, repr(result.output))
"""
COMMANDS = (
    "setup",
    "doctor",
    "record healthy",
    "monitor --rpm 1800",
    "monitor --off",
    "learn --rpm 1800 -o b.json",
    "locate",
)


def test_each_says_so_and_leaves_nothing_behind(tmp_path):
    command = [sys.executable, "-c", SCRIPT, *COMMANDS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for line in done.stdout.splitlines():
        assert line.startswith("1 ")
        assert re.search(r"error: [-\w ]+ needs Linux; [^\\]*\\n.$", line)
    assert done.stdout.count("\n") == len(COMMANDS)
    assert not list(tmp_path.iterdir())
