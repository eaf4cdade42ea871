"""A bearing's state and levels over time, laid out for the page to draw.

Places are in per cent of the plot, so that the browser fits it to any width and sets the text at
its own size. That also makes a plant's hundreds of trends quick and small.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine.bearing import HEALTHY
from listenstick.results import State

_MOST_POINTS, _MOST_DOTS = 600, 60
_MOST_FAULTS = 4
_LAST_SHARE = 0.06  # of the time drawn, for the bar of the last point
_LEAST_TOP_DB = 10.0  # so that a healthy bearing's wander looks as small as it is


@dataclass(frozen=True, slots=True)
class TrendPoint:
    time_s: float  # from which it holds
    state: State
    health_db: float | None
    scores: dict[str, float] = field(default_factory=dict)
    line_db: float | None = None  # of a named fault's tallest line
    velocity_mm_s: float | None = None


@dataclass(frozen=True)
class TrendPlot:
    title: str
    ticks: list[tuple[float, str]]  # down from the top
    curves: list[tuple[str, str, str]]  # a name for the key, and SVG paths of its line and dots
    threshold: float | None = None


@dataclass(frozen=True)
class TrendChart:
    bars: list[tuple[State, float, float]]  # left edge and width
    plots: list[TrendPlot]
    marks: list[tuple[float, str]]
    ends: tuple[str, str]
    caption: str

    @property
    def states(self) -> list[State]:
        return [state for state in State if any(bar[0] is state for bar in self.bars)]


def trend_chart(
    points: Sequence[TrendPoint],
    label: Callable[[float], str],
    caption: str,
    *,
    marks: Sequence[tuple[float, str]] = (),
    threshold: float | None = None,
) -> TrendChart | None:
    """`points` are in order, `label` writes a time, and `marks` are times with a word for each."""
    times = np.array([point.time_s for point in points], float)
    steps = np.diff(times)
    if not steps.any():
        return None
    usual = float(np.median(steps[steps > 0]))
    marked = [time_s for time_s, _ in marks]
    start, end = min([times[0], *marked]), max([times[-1], *marked])
    scale = 100 / (end + min(usual, _LAST_SHARE * (end - start)) - start)
    x = (times - start) * scale
    longest = max(5 * float(np.quantile(steps, 0.9)) * scale, 0.5)  # any longer step is a gap

    plots = []
    for title, values in (
        ("Health index, dB over the baseline", [point.health_db for point in points]),
        ("The fault's tallest line, dB over the noise", [point.line_db for point in points]),
        ("Velocity, mm/s RMS", [point.velocity_mm_s for point in points]),
    ):
        if np.isfinite(db := np.array(values, float)).any():
            plots.append(_level_plot(title, x, db, longest))
    if faults := _highest_scoring(points):
        heard = np.array([bool(point.scores) or point.state.measured for point in points])
        scores = [np.array([point.scores.get(fault, 0.0) for point in points]) for fault in faults]
        curves = [
            (fault, *_paths(x, np.where(heard, 100 * (1 - y), np.nan), longest))
            for fault, y in zip(faults, scores, strict=True)
        ]
        ticks = [(0.0, "1"), (50.0, "0.5"), (100.0, "0")]
        plots.append(TrendPlot("Fault score", ticks, curves, threshold and 100 * (1 - threshold)))
        caption += " A score near 1 means that the sound matches that fault's pattern."
    return TrendChart(
        bars=_bars(x, [point.state for point in points], usual * scale, longest),
        plots=plots,
        marks=[(round((at - start) * scale, 2), f"{word} {label(at)}") for at, word in marks],
        ends=(label(start), label(end)),
        caption=caption,
    )


def _highest_scoring(points: Sequence[TrendPoint]) -> list[str]:
    highest: dict[str, float] = {}
    for point in points:
        for fault, score in point.scores.items():
            highest[fault] = max(score, highest.get(fault, 0))
    highest.pop(HEALTHY, None)  # a model that votes scores this too
    return sorted(highest, key=lambda fault: -highest[fault])[:_MOST_FAULTS]


def _bars(
    x: Floats, states: list[State], usual: float, longest: float
) -> list[tuple[State, float, float]]:
    """The mildest first, so that the worse are drawn over them."""
    steps = np.diff(x)
    widths = np.append(np.where(steps > longest, usual, steps), usual)
    widths = np.minimum(widths, 100 - x)
    run = np.append(0, np.cumsum(steps > longest))
    bars = set()
    for (state, _), group in groupby(range(x.size), lambda i: (states[i], run[i])):
        members = list(group)
        # An alarm of a minute must still show in a year.
        width = max(float(widths[members].sum()), 0.6 if state.flagged else 0.1)
        bars.add((state, round(min(float(x[members[0]]), 100 - width), 1), round(width, 1)))
    return sorted(bars, key=lambda bar: (bar[0].severity, bar[1:]))


def _level_plot(title: str, x: Floats, db: Floats, longest: float) -> TrendPlot:
    lowest, highest = min(float(np.nanmin(db)), 0), max(float(np.nanmax(db)), _LEAST_TOP_DB)
    step = 5 * math.ceil((highest - lowest) / 20)
    low, high = step * math.floor(lowest / step), step * math.ceil(highest / step)
    ticks = [
        (round(100 * (high - at) / (high - low), 1), str(at)) for at in range(low, high + 1, step)
    ]
    return TrendPlot(title, ticks, [("", *_paths(x, 100 * (high - db) / (high - low), longest))])


def _paths(x: Floats, y: Floats, longest: float) -> tuple[str, str]:
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    if x.size > _MOST_POINTS:  # medians, so that one noisy minute does not speak for a day
        stretches = np.array_split(np.arange(x.size), _MOST_POINTS)
        y = np.append([np.median(y[stretch]) for stretch in stretches], y[-1])
        x = np.append(x[[stretch[stretch.size // 2] for stretch in stretches]], x[-1])
    places = [f"{across:.4g} {down:.3g}" for across, down in zip(x, y, strict=True)]
    starts = np.diff(x, prepend=-np.inf) > longest
    line = "".join("LM"[int(new)] + place for new, place in zip(starts, places, strict=True))
    dotted = starts | (x.size <= _MOST_DOTS)
    return line, "".join(f"M{place}h0" for dot, place in zip(dotted, places, strict=True) if dot)
