"""The whole way from samples to verdict, and the commands as users run them.

The recording is a hard case, since its bearing is given as a 6205 at 1,800 rpm, which it is not.

Of a monitor's time on one channel, about half is the likelihood and its features, a third the
spectra, and a seventh the screening. An array pays for the first two once for each bearing's beam.
Sharing VMD's modes and the drift among the beams, and scoring only every other quiet window, would
save a seventh together, at the cost of evidence.
"""

import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile

from listenstick import api
from listenstick.arrays import Floats
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.diagnosis.model import load_model
from listenstick.follow.live_baseline import LiveBaseline
from listenstick.follow.long_averages import LongAverages
from listenstick.machine.catalogue import look_up
from listenstick.machine.types import MachineType
from listenstick.sources.blocks import Block
from listenstick.sources.simulator import Scene, render
from listenstick.stream import analyser_for
from listenstick_lab.experiments.bench import RATE_HZ, Measurement, cpu_seconds, ratio
from listenstick_lab.experiments.bench.array import room_scenes
from listenstick_lab.experiments.bench.peer import BEARING, RPM, Task, paces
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
    first = BearingConfig(name="first", rpm=RPM, designation=BEARING)
    second = BearingConfig(name="second", rpm=RPM, designation="6206")
    healthy = render(Scene(RPM - 20, look_up(BEARING).orders), seconds=48)

    def listen(
        seconds: int,
        *others: BearingConfig,
        sound: Floats = study.samples,
        baseline: Path | None = None,
        live: bool = False,
        learner: LiveBaseline | None = None,
    ) -> None:
        by_second = sound[: sound.size // RATE_HZ * RATE_HZ].reshape(-1, 1, RATE_HZ)
        blocks = (Block(samples, RATE_HZ) for samples in islice(cycle(by_second), seconds))
        config, array = Config(bearings=(first, *others)), ArrayConfig(baseline=baseline)
        analyser = analyser_for(config, array, model, live=live)
        analyser.pipeline.learner = learner
        if baseline or learner:
            analyser.pipeline.averages = LongAverages(array=None, channel=None)
        analyser.summary(blocks)

    def learning() -> None:
        """Five minutes until its baseline is usable, and one of comparing and refining."""
        listen(360, sound=healthy, live=True, learner=LiveBaseline(array=None, channel=None))

    loaded = Scene(900, look_up("22320").orders, machine_type=MachineType.SCREEN, work_db=20)
    stones = render(loaded, seconds=48)
    screen = partial(api.diagnose, stones, RATE_HZ, rpm=900, bearing=22320, machine_type="screen")

    with tempfile.TemporaryDirectory() as folder:
        taught = Path(folder, "baseline.json")
        api.learn(healthy, RATE_HZ, output=taught, rpm=RPM, bearing=BEARING)
        compared = partial(listen, 96, sound=healthy, baseline=taught, live=True)
        tasks = [
            Task("diagnose, one channel", lambda: listen(96), 96, at_least=1.5),
            Task("diagnose, a loaded screen", screen, 48),
            Task("the monitor, one channel", lambda: listen(96, live=True), 96),
            Task("the monitor, with a baseline", compared, 96, at_least=1),
            Task("the monitor, while it learns", learning, 360, at_least=1),
        ]
        yield from paces(tasks, study.samples, rounds=3)
    # A shorter recording may be settled by its average alone, which would flatter the first.
    short_s, long_s, both_s = cpu_seconds(
        lambda: listen(96), lambda: listen(960), lambda: listen(96, second), rounds=3
    )
    yield ratio("two bearings on the channel take", both_s, short_s, at_most=1.25)
    yield ratio("ten times the audio takes", long_s, short_s, at_most=11)
    if sys.platform != "win32":
        with tempfile.TemporaryDirectory() as folder:
            yield from _memory(study.samples, Path(folder))
    yield Measurement(
        "listenstick --help", min(_help_seconds() for _ in range(5)), "s", at_most=0.3
    )


def _memory(samples: Floats, folder: Path) -> Iterator[Measurement]:
    """Of the monitor at usual speeds, and at the ends of those that it accepts."""
    wav, config = folder / "sound.wav", folder / "config.toml"
    for channels, cases in (
        (samples[None], [([1800], 150), ([14], 300), ([60, 3600], 300)]),
        (room_scenes()[0], [([1800], 150), ([27], 300), ([30_000], 300), ([60, 3000], 300)]),
    ):
        kind, of = ('type = "respeaker"', "an array") if len(channels) > 1 else ("", "a channel")
        looped = np.resize(channels.T / np.abs(channels).max(), (340 * RATE_HZ, len(channels)))
        # Fresh noise, or a long window would be refused as a repeat.
        looped += np.random.default_rng(0).normal(0, looped.std() / 3, looped.shape)
        soundfile.write(wav, looped / 2, RATE_HZ)
        for rpms, most_mb in cases:
            bearings = (
                f'name = "at {rpm}"\nrpm = {rpm}\ndesignation = "{BEARING}"' for rpm in rpms
            )
            config.write_text("\n[[bearing]]\n".join([f"[[array]]\n{kind}", *bearings]))
            peak = peak_megabytes("monitor", "--replay", str(wav), "--config", str(config))
            name = f"monitor, {of} at {' and '.join(map(str, rpms))} rpm"
            yield Measurement(name, peak, "MB", at_most=most_mb)


def _help_seconds() -> float:
    start = time.perf_counter()
    subprocess.run([COMMAND, "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start
