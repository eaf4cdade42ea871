"""The way from live blocks to windows: drops, gaps, silence and a machine at rest."""

from pathlib import Path

import numpy as np
import pytest

from listenstick.diagnosis.verdict import State, Verdict
from listenstick.monitor.config import ArrayConfig
from listenstick.monitor.live.capture import Backlog, Soundness
from listenstick.monitor.running import level_dbfs
from listenstick.monitor.watcher import Watcher
from listenstick.sources.blocks import Block

RATE_HZ = 1000


class Ear:
    window_s = 3

    def __init__(self):
        self.windows, self.resets = [], 0

    def reset(self):
        self.resets += 1

    def hear(self, samples, rate_hz):
        self.windows.append(samples)
        return Verdict("de", State.OK if samples.any() else State.UNKNOWN, "")


def noise(seconds, dbfs=-30, gap=False):
    shape = (4, round(seconds * RATE_HZ))
    return Block(np.random.default_rng(0).normal(0, 10 ** (dbfs / 20), shape), RATE_HZ, gap)


@pytest.mark.parametrize("seed", range(5))
def test_a_slow_analysis_gets_whole_windows_and_what_is_dropped_is_counted(seed):
    rng, backlog, ear = np.random.default_rng(seed), Backlog(), Ear()
    watcher, sent, taken = Watcher(ArrayConfig(), {"de": ear}), 0, 0
    for _ in range(60):
        for _ in range(rng.choice([5, 30, 200])):
            backlog.put(Block(np.arange(sent, sent + 100)[None], RATE_HZ))
            sent += 100
        while block := backlog.get(0):
            assert sent - block.samples[0, 0] <= 8.1 * RATE_HZ
            taken += 100
            if block.gap:
                watcher.interrupt()
            watcher.push(block)
    assert len(ear.windows) > 10
    assert all(w.size == 3000 and (np.diff(w) == 1).all() for w in ear.windows)
    assert backlog.dropped_s == pytest.approx((sent - taken) / RATE_HZ)
    assert backlog.dropped_s > 0


def test_one_break_only_delays_a_verdict_and_two_make_it_unknown():
    watcher = Watcher(ArrayConfig(), {"de": Ear()})
    said = []
    for seconds in (4, 4, 1, 1, 4, 4):
        heard = watcher.interrupt() + watcher.push(noise(seconds, gap=True))
        said.append("".join(each.verdict.state[0] for each in heard))
    assert said == ["o", "o", "", "u", "uo", "o"]


def test_silence_and_a_dead_microphone_are_told_apart_and_one_bad_second_is_neither():
    soundness, zeros, partly = Soundness(), noise(1), noise(1)
    zeros.samples[:], partly.samples[2] = 0, 0
    seen = []
    for block in (zeros, noise(1), partly, partly, partly, zeros, zeros, noise(1)):
        soundness.add(block)
        seen.append(soundness.defect or soundness.dead)
    assert seen == [[], [], [], [], [2], [2], "The input is silence.", []]


def test_the_level_is_rms_and_ignores_offset_a_shout_and_a_dead_microphone():
    samples = np.tile(0.1 * np.sin(2 * np.pi * 50 * np.arange(3000) / RATE_HZ), (4, 1)) + 0.3
    samples[:, :900] *= 30
    samples[1] = 0
    assert level_dbfs(samples, RATE_HZ) == pytest.approx(-23.01, abs=0.01)


def test_a_quiet_machine_is_stopped_and_a_dead_input_is_not():
    ear = Ear()
    watcher = Watcher(ArrayConfig(running_dbfs=-30), {"de": ear})
    blocks = [noise(3, dbfs) for dbfs in (-10, -38, -42, -30, -np.inf)]
    states = [heard.verdict.state for block in blocks for heard in watcher.push(block)]
    assert states == ["ok", "ok", "stopped", "ok", "unknown"]
    assert ear.resets == 2


@pytest.mark.parametrize(("baseline", "seconds"), [(None, 0.1), (Path("b.json"), 5)])
def test_snapshots_that_a_baseline_judges_count_as_lasting(baseline, seconds):
    watcher = Watcher(ArrayConfig(baseline=baseline), {"de": Ear()})
    watcher.push(noise(0.1, gap=True))
    assert [heard.seconds for heard in watcher.flush()] == [seconds]
