"""A bearing's states and levels over time, thinned to what the viewer can draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

import numpy as np

from listenstick.arrays import Floats
from listenstick.machine.bearing import HEALTHY
from listenstick.messages import PARTS
from listenstick.results import State
from listenstick.web.viewer import TrendChart, TrendCurve, TrendPlot, health_plot, overall_plot

_MOST_POINTS = 600
_MOST_FAULTS = 4
_LAST_SHARE = 0.06  # of the time drawn, for the bar of the last point
_FINEST_SHARE = 0.001  # likewise; no screen shows a narrower bar
_NARROWEST_GAP = 0.005
_LEAST_TOP_MM_S = 10.0


@dataclass(frozen=True, slots=True)
class TrendPoint:
    time_s: float  # from which it holds
    state: State
    level_db: float | None
    health_db: float | None
    scores: dict[str, float] = field(default_factory=dict)
    line_db: float | None = None  # of a named fault's tallest line
    velocity_mm_s: float | None = None


def trend_chart(
    points: Sequence[TrendPoint],
    caption: str,
    *,
    counts: Literal["seconds", "visits"] | None = None,
    marks: Sequence[tuple[float, str]] = (),
    threshold: float | None = None,
) -> TrendChart | None:
    """`points` are in order, and `marks` are times with some words for each."""
    times = np.array([point.time_s for point in points], float)
    steps = np.diff(times)
    if not steps.any():
        return None
    usual_s = float(np.median(steps[steps > 0]))
    marked = [time_s for time_s, _ in marks]
    start, end = float(min([times[0], *marked])), float(max([times[-1], *marked]))
    end += min(usual_s, _LAST_SHARE * (end - start))
    # Any longer step is a gap.
    longest_s = max(5 * float(np.quantile(steps, 0.9)), _NARROWEST_GAP * (end - start))

    def curve(values: Sequence[float | None], fault: str = "") -> TrendCurve:
        thinned = _thinned(times, np.array(values, float), longest_s)
        return TrendCurve(*thinned, fault, PARTS.get(fault, fault))

    line, velocity = curve([p.line_db for p in points]), curve([p.velocity_mm_s for p in points])
    plots = [
        overall_plot(curve([point.level_db for point in points])),
        health_plot(curve([point.health_db for point in points])),
        TrendPlot("The fault's tallest line, dB over the noise", [line]),
        TrendPlot("Velocity, mm/s RMS", [velocity], least_span=_LEAST_TOP_MM_S),
    ]
    if faults := _highest_scoring(points):
        scores = [
            curve(
                [
                    p.scores.get(fault, 0.0) if p.scores or p.state.measured else None
                    for p in points
                ],
                fault,
            )
            for fault in faults
        ]
        plots.append(TrendPlot("Fault score", scores, least_span=1.0, threshold=threshold))
        caption += " A score near 1 means that the sound matches that fault's pattern."
        caption += " The dotted level is the threshold." * bool(threshold)
    # With no level at all, one empty plot still carries the states.
    plots = [plot for plot in plots if plot.curves[0].times] or plots[:1]
    ends = np.append(np.where(steps > longest_s, times[:-1] + usual_s, times[1:]), end)
    bars = _bars(times, ends, [p.state for p in points], _FINEST_SHARE * (end - start))
    return TrendChart((start, end), plots, bars, sorted(marks), caption, counts)


def _highest_scoring(points: Sequence[TrendPoint]) -> list[str]:
    highest: dict[str, float] = {}
    for point in points:
        for fault, score in point.scores.items():
            highest[fault] = max(score, highest.get(fault, 0))
    highest.pop(HEALTHY, None)  # a model that votes scores this too
    return sorted(highest, key=lambda fault: -highest[fault])[:_MOST_FAULTS]


def _bars(
    starts: Floats, ends: Floats, states: list[State], finest_s: float
) -> list[tuple[State, float, float]]:
    """The mildest first, so that the worse are drawn over them."""
    bars: list[tuple[State, float, float]] = []
    for state, group in groupby(
        sorted(range(len(states)), key=lambda n: states[n].severity), states.__getitem__
    ):
        own = np.array([*group])
        breaks = np.flatnonzero(starts[own[1:]] - ends[own[:-1]] > finest_s)
        firsts, lasts = own[np.append(0, breaks + 1)], own[np.append(breaks, -1)]
        edges = np.round([starts[firsts], ends[lasts]], 2).T.tolist()
        bars += [(state, start, end) for start, end in edges]
    return bars


def _thinned(
    times: Floats, values: Floats, longest_s: float
) -> tuple[list[float], list[float | None]]:
    times, values = times[np.isfinite(values)], values[np.isfinite(values)]
    if times.size > _MOST_POINTS:  # medians, so that one noisy minute does not speak for a day
        stretches = np.array_split(np.arange(times.size), _MOST_POINTS)
        values = np.append([np.median(values[stretch]) for stretch in stretches], values[-1])
        times = np.append(times[[stretch[stretch.size // 2] for stretch in stretches]], times[-1])
    gaps = 1 + np.flatnonzero(np.diff(times) > longest_s)
    times, values = np.insert(times, gaps, times[gaps - 1]), np.insert(values, gaps, np.nan)
    levels = [None if np.isnan(value) else round(value, 3) for value in values.tolist()]
    return times.round(2).tolist(), levels
