import json
import math

import numpy as np
import pytest

from analysers import with_stand_ins
from listenstick.config import Config
from listenstick.examination import Examination
from listenstick.machine.bearing import Bearing
from listenstick.monitor.replay import Replay
from listenstick.results import Finding, Line, State, Verdict
from listenstick.sources.blocks import Block

RATE_HZ = 100


class StandIn:
    """Calls a window damaged if its mean is over a level."""

    def __init__(self, name, window_s, level=0.5):
        self.name, self.window_s, self.level = name, window_s, level
        self.calls = []

    def reset(self):
        self.calls.append("reset")

    def examine(self, samples):
        self.calls.append(set(samples.ravel().tolist()))
        if samples.mean() > self.level:
            return Examination(Bearing(self.name), (Finding("outer", strong=True),))
        return Examination(Bearing(self.name))


def monitor_of(*stand_ins):
    return Replay(Config(), with_stand_ins({each.name: each for each in stand_ins}))


def block(value, seconds, gap=False):
    return Block(np.full((1, round(seconds * RATE_HZ)), float(value)), RATE_HZ, gap)


@pytest.mark.parametrize("block_s", [0.25, 1, 40])
def test_bearings_share_their_windows_and_have_each_its_own_state_whatever_the_blocks(block_s):
    monitor = monitor_of(StandIn("motor", 4), StandIn("fan", 4, level=2))
    reports = list(monitor.hear([block(1, block_s)] * round(40 / block_s)))
    times = [report.time_s for report in reports]
    assert times == sorted(2 * [*range(4, 41, 4)])
    changes = [
        (r.time_s, r.status.shown.bearing, r.status.shown.state) for r in reports if r.changed
    ]
    assert changes == [(4, "fan", "ok"), (16, "motor", "warning"), (32, "motor", "damage")]


def test_no_window_spans_a_gap_and_the_analyser_is_told():
    stand_in = StandIn("de", 4)
    reports = list(monitor_of(stand_in).hear([block(0, 4.5), block(1, 8, gap=True)]))
    assert stand_in.calls == ["reset", {0}, "reset", {1}, {1}]
    assert [report.time_s for report in reports] == [4, 8.5, 12.5]


def test_an_alarm_builds_across_files_and_overlapping_tails_count_once():
    monitor = monitor_of(StandIn("de", 3))
    reports = [report for _ in range(4) for report in monitor.hear([block(1, 4)])]
    assert [report.time_s for report in reports] == [3, 4, 7, 8, 11, 12, 15, 16]
    assert [report.time_s for report in reports if report.changed] == [15]


def test_records_are_strict_json():
    line = Line("inner", np.int64(1), np.float32(0.5), math.inf, np.float64("nan"))
    record = Verdict("de", State.OK, "Quiet.", rpm=math.nan, lines=(line,)).to_dict()
    record = json.loads(json.dumps(record, allow_nan=False))
    assert record["rpm"] is None
    assert record["lines"] == [
        {"fault": "inner", "harmonic": 1, "expected_hz": 0.5, "found_hz": None, "db": None}
    ]
