"""The one window of a recording whose waveform and spectrum are shown. It imports no drawing."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from listenstick.api import open_source
from listenstick.config import ArrayConfig
from listenstick.diagnosis.metadata import Settings
from listenstick.results import Verdict
from listenstick.sources.blocks import Block
from listenstick.stream import WindowVerdict
from listenstick.traces import Traces, traces_of
from listenstick_lab.report.series import worst_first


@dataclass
class ClearestWindow:
    """Of those that it is given, the one that shows a fault best."""

    window: Block | None = None
    start_s: float = 0.0
    _clarity: tuple[bool, tuple[int, int, float, float]] | None = None

    def add(self, made: WindowVerdict) -> None:
        clarity = not made.verdict.state.measured, worst_first(made.verdict)
        if made.window and (self._clarity is None or clarity < self._clarity):
            self.window, self.start_s, self._clarity = made.window, start_of(made), clarity

    def traces(self, verdict: Verdict, settings: Settings) -> Traces:
        """With the envelope spectrum of the verdict on the whole recording."""
        return replace(traces_of(self.window, verdict.spectrum, settings), start_s=self.start_s)


def start_of(made: WindowVerdict) -> float:
    assert made.window
    return float(max(made.time_s - made.window.samples.shape[-1] / made.window.rate_hz, 0))


def window_again(path: Path, array: ArrayConfig, traces: Traces) -> Block | None:
    """The sound that these traces were taken from, read from its recording."""
    if traces.waveform is None:
        return None
    source = open_source(path, array)
    first = round(traces.start_s * source.rate_hz)
    end = first + round(traces.waveform.seconds * source.rate_hz)
    pieces, count = [], 0
    for block in source.blocks():
        pieces.append(block.samples[:, max(first - count, 0) : end - count].copy())
        if (count := count + block.samples.shape[-1]) >= end:
            unit = traces.unit or None
            return Block(np.hstack(pieces), source.rate_hz, unit=unit, scale=traces.scale)
    return None
