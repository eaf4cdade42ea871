"""What would not fit in memory is refused, and long windows hold no more than they need."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile

from analysers import starter
from listenstick.config import ArrayConfig, BearingConfig, Config
from listenstick.errors import InputError
from listenstick.sources.blocks import Block
from listenstick.stream import analyser_for


def analyser(*rpms, kind=None, live=True):
    array = ArrayConfig(type=kind)
    bearings = tuple(BearingConfig(name=str(rpm), rpm=rpm, designation="6205") for rpm in rpms)
    return analyser_for(Config(arrays=(array,), bearings=bearings), array, starter(), live=live)


@pytest.mark.parametrize(
    ("kind", "accepted", "refused", "remedy"),
    [
        (None, [14], [13], "listenstick diagnose"),
        ("respeaker", [27], [26], "take one channel"),
        ("respeaker", [100_000], [4], "listenstick diagnose"),
        ("respeaker", [60, 3000], [30, 3000], "another sensor"),
    ],
)
def test_the_monitor_refuses_speeds_at_the_start_and_the_desk_takes_them(
    kind, accepted, refused, remedy
):
    analyser(*accepted, kind=kind)
    with pytest.raises(InputError, match=f"at {refused[0]} .*rpm.*MB.*{remedy}"):
        analyser(*refused, kind=kind)
    assert analyser(*refused, kind=kind, live=False).push(Block(np.ones((4, 16000)), 16000)) == []


def test_a_fast_stream_is_refused_at_its_first_block():
    with pytest.raises(InputError, match=r"at 192 kHz.*take one channel, at 16 kHz"):
        analyser(60).push(Block(np.zeros((1, 100), "f4"), 192_000))


def test_a_recording_is_refused_only_once_it_has_outgrown_the_limit():
    desk, second = analyser(1, live=False), Block(np.zeros((1, 1_000_000), "f4"), 1e6)
    for _ in range(20):
        assert desk.push(second) == []
    with pytest.raises(InputError, match="shorter ones"):
        [desk.push(second) for _ in range(5)]


@pytest.mark.parametrize("rpms", [[30_000], [120, 3000]])
def test_the_estimate_covers_what_is_allocated(rpms):
    live, rng = analyser(*rpms), np.random.default_rng(0)
    tracemalloc.start()
    try:
        for _ in range(3):
            assert live.push(
                Block(rng.standard_normal((1, round(live.window_s * 16000)), "f4"), 16000)
            )
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
    assert peak_mb < live.pipeline.workload.megabytes(live.window_s, 16000, 1)


def test_the_monitor_does_without_scipy(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, (64000, 4)), 16000)
    words = ["monitor", "--replay", "a.wav", "--array", "respeaker", "--rpm", "1800"]
    code = f"import sys, listenstick.cli as c; sys.modules['scipy'] = None; c.app({words})"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
