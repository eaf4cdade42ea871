"""The way from live blocks to windows: drops, gaps, silence and a machine at rest."""

import numpy as np
import pytest

from analysers import with_stand_ins
from listenstick.diagnosis.measure.levels import level_dbfs
from listenstick.examination import Doubt, Examination
from listenstick.machine.bearing import Bearing
from listenstick.monitor.capture import Backlog, Soundness
from listenstick.results import Cause
from listenstick.sources.blocks import Block

RATE_HZ = 1000


class StandIn:
    window_s = 3

    def __init__(self):
        self.windows, self.resets = [], 0

    def reset(self):
        self.resets += 1

    def examine(self, samples):
        self.windows.append(samples)
        return Examination(Bearing("de"), doubts=() if samples.any() else (Doubt(Cause.SILENCE),))


class NoDeparture:
    def follow(self, followed):
        pass

    def compare(self, examinations, window):
        return examinations


def noise(seconds, dbfs=-30, gap=False, seed=0):
    shape = (4, round(seconds * RATE_HZ))
    return Block(np.random.default_rng(seed).normal(0, 10 ** (dbfs / 20), shape), RATE_HZ, gap)


@pytest.mark.parametrize("seed", range(5))
def test_a_slow_analysis_gets_whole_windows_and_what_is_dropped_is_counted(seed):
    rng, backlog, stand_in = np.random.default_rng(seed), Backlog(), StandIn()
    analyser, sent, taken = with_stand_ins({"de": stand_in}), 0, 0
    for _ in range(60):
        for _ in range(rng.choice([5, 30, 200])):
            backlog.put(Block(np.arange(sent, sent + 100)[None], RATE_HZ))
            sent += 100
        while block := backlog.get(0):
            assert sent - block.samples[0, 0] <= 8.1 * RATE_HZ
            taken += 100
            if block.gap:
                analyser.interrupt()
            analyser.push(block)
    assert len(stand_in.windows) > 10
    assert all(w.size == 3000 and (np.diff(w) == 1).all() for w in stand_in.windows)
    assert backlog.dropped_s == pytest.approx((sent - taken) / RATE_HZ)
    assert backlog.dropped_s > 0


def test_one_break_only_delays_a_verdict_and_two_make_it_unknown():
    analyser = with_stand_ins({"de": StandIn()})
    said = []
    for seconds in (4, 4, 1, 1, 4, 4):
        heard = analyser.interrupt() + analyser.push(noise(seconds, gap=True))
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
    stand_in = StandIn()
    analyser = with_stand_ins({"de": stand_in}, screened=True, running_dbfs=-30)
    blocks = [noise(3, dbfs, seed=n) for n, dbfs in enumerate((-10, -38, -42, -30, -np.inf))]
    states = [heard.verdict.state for block in blocks for heard in analyser.push(block)]
    assert states == ["ok", "ok", "stopped", "ok", "unknown"]
    assert stand_in.resets == 3  # at the start, and as the level falls and returns


@pytest.mark.parametrize("baseline", [None, NoDeparture()])
def test_snapshots_count_as_lasting(baseline):
    analyser = with_stand_ins({"de": StandIn()}, baseline=baseline)
    analyser.push(noise(0.1, gap=True))
    assert [(h.seconds, h.verdict.sound.snapshot) for h in analyser.flush()] == [(5, True)]
