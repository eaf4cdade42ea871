"""The whole way from samples to verdict, and the commands as users run them."""

import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile

from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.model import load_model
from listenstick.sources.blocks import Block
from listenstick.stream import analyser_for
from listenstick_lab.experiments.bench import RATE_HZ, Measurement, cpu_seconds, ratio
from listenstick_lab.experiments.study import Study

COMMAND = str(Path(sysconfig.get_path("scripts"), "listenstick"))

# A child starts with its parent's peak memory as its own, so a small process must come between.
_PEAK = (
    "import resource, subprocess, sys; "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def peak_megabytes(*arguments: str) -> float:
    """The most memory that `listenstick ARGUMENTS` held."""
    output = subprocess.check_output([sys.executable, "-c", _PEAK, COMMAND, *arguments])
    return int(output) * (1 if sys.platform == "darwin" else 1024) / 1e6


def run(study: Study) -> Iterator[Measurement]:
    model = load_model()
    config = Config(bearings=(BearingConfig(rpm=1800, designation="6205"),))
    by_second = study.samples[: study.samples.size // RATE_HZ * RATE_HZ].reshape(-1, 1, RATE_HZ)

    def listen(seconds: int, *, each_window: bool = False) -> None:
        blocks = (Block(second, RATE_HZ) for second in islice(cycle(by_second), seconds))
        analyser_for(config, ArrayConfig(), model, live=each_window).summary(blocks)

    short_s, long_s, monitor_s = cpu_seconds(
        lambda: listen(30), lambda: listen(300), lambda: listen(300, each_window=True), rounds=3
    )
    yield Measurement("diagnose, times real time", 300 / long_s, "x", at_least=50)
    yield Measurement("monitor, times real time", 300 / monitor_s, "x", at_least=50)
    yield ratio("ten times the audio takes", long_s, short_s, at_most=11)

    if sys.platform != "win32":
        with tempfile.TemporaryDirectory() as folder:
            wav = Path(folder, "ten-minutes.wav")
            samples = np.resize(study.samples, 600 * RATE_HZ)
            soundfile.write(wav, 0.9 * samples / np.abs(samples).max(), RATE_HZ)
            for rpm in ("1800", "120"):
                peak = peak_megabytes(
                    "monitor", "--replay", str(wav), "--rpm", rpm, "--bearing", "6205"
                )
                yield Measurement(
                    f"monitor --replay at {rpm} rpm, resident", peak, "MB", at_most=150
                )
    yield Measurement(
        "listenstick --help", min(_help_seconds() for _ in range(5)), "s", at_most=0.3
    )


def _help_seconds() -> float:
    start = time.perf_counter()
    subprocess.run([COMMAND, "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start
