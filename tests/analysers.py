"""Analysers for tests: the real pipeline for a bearing, or one whose first stage is a stand-in."""

from functools import cache

import numpy as np

from listenstick.diagnosis.array.attribution import BearingPosition
from listenstick.diagnosis.model import load_model
from listenstick.diagnosis.pipeline import Pipeline
from listenstick.diagnosis.screening import Screened
from listenstick.machine.bearing import Bearing
from listenstick.sources.blocks import Block
from listenstick.stream import SensorAnalyser

starter = cache(load_model)


def analyser_of(*bearings, model=None, **options):
    positions = [BearingPosition(bearing) for bearing in bearings]
    return SensorAnalyser(Pipeline(positions, model or starter(), **options))


def block_of(samples, rate_hz=16000):
    return Block(np.atleast_2d(samples).astype(np.float32), rate_hz, gap=True)


class Unscreened:
    """Passes any samples, so that a test may number its samples."""

    def check(self, samples, rate_hz, **_):
        return Screened(samples, (None,) * len(samples), of_array=False, band_hz=rate_hz / 2)


class _Together:
    def __init__(self, stand_ins):
        self._each = list(stand_ins.values())

    def reset(self):
        for each in self._each:
            each.reset()

    def examine(self, heard):
        return [each.examine(heard.screened.samples) for each in self._each]


def with_stand_ins(stand_ins, *, screened=False, **options):
    """Each stand-in, by bearing, has `window_s`, `reset`, and `examine` for its one examination."""
    pipeline = analyser_of(*map(Bearing, stand_ins), live=True, **options).pipeline
    pipeline._analyser = _Together(stand_ins)
    if not screened:
        pipeline._screening = Unscreened()
    pipeline.window_s = max(each.window_s for each in stand_ins.values())
    return SensorAnalyser(pipeline)
