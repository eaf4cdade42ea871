"""A bearing's course over time: its state, its health index and its faults' scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from listenstick.arrays import Floats
from listenstick.machine.bearing import HEALTHY
from listenstick.monitor.trend import DAY_S
from listenstick.results import State
from listenstick_lab.report import charts
from listenstick_lab.report.pages import Chart

# Colour, and height for a grey printer.
_BARS = {
    State.DAMAGE: ("#b3261e", 1.0),
    State.WARNING: ("#e8a200", 0.7),
    State.UNKNOWN: ("#7d9bc7", 0.4),
    State.STOPPED: ("#b8c0c8", 0.4),
    State.OK: ("#2e8b57", 0.4),
}
_FEWEST_POINTS, _MOST_POINTS = 3, 600


@dataclass(frozen=True, slots=True)
class TrendPoint:
    time_s: float  # at the end of the window or stretch that it stands for
    state: State
    health_db: float | None
    scores: dict[str, float]


def trend_chart(
    points: Sequence[TrendPoint], *, dated: bool, threshold: float | None = None
) -> Chart | None:
    """`dated` points count seconds since 1970, and the others since the recording began."""
    if len(points) < _FEWEST_POINTS:
        return None
    x = np.array([point.time_s for point in points]) / (DAY_S if dated else 1)
    health = np.array([point.health_db for point in points], float)
    faults = _worth_showing(points)
    heights = [0.25] + [1.15] * (int(np.isfinite(health).any()) + bool(faults))
    with charts.canvas(0.85 + sum(heights)) as figure:
        grid = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)
        panels = list(grid[:, 0])
        _draw_states(panels[0], x, [point.state for point in points])
        alone = " of each window alone; the verdict adds windows up, and so hears more"
        caption = (
            f"The bar is the state{', and blank where nothing was measured' if dated else alone}."
        )
        if np.isfinite(health).any():
            _draw(panels[1], x, health, charts.TRACE, "o")
            panels[1].axhline(0, color=charts.GREY, linewidth=0.6)
            panels[1].set(ylabel="Health index, dB", ylim=(None, max(np.nanmax(health) * 1.1, 6)))
            caption += " The health index rises as the sound departs from the healthy baseline."
        if faults:
            _draw_scores(panels[-1], x, points, faults, threshold)
            caption += " A score near 1 means that the sound matches that fault's pattern."
        if dated:
            ticks = dates.AutoDateLocator()  # type: ignore[no-untyped-call]
            panels[-1].xaxis.set_major_locator(ticks)
            words = dates.ConciseDateFormatter(ticks, show_offset=False)  # type: ignore[no-untyped-call]
            panels[-1].xaxis.set_major_formatter(words)
        panels[-1].set_xlabel("Time, UTC" if dated else "Time into the recording, s")
        return charts.chart(figure, "Trend", caption)


def _worth_showing(points: Sequence[TrendPoint]) -> list[str]:
    highest: dict[str, float] = {}
    for point in points:
        for fault, score in point.scores.items():
            highest[fault] = max(score, highest.get(fault, 0))
    highest.pop(HEALTHY, None)  # a model that votes scores this too
    return sorted(highest, key=lambda fault: -highest[fault])[:4]


def _breaks(x: Floats) -> Floats:
    """The longest step between points that is not a gap in the record."""
    return np.asarray(max(5 * np.quantile(np.diff(x), 0.9), 0.005 * np.ptp(x)))


def _draw_states(axes: Axes, x: Floats, states: list[State]) -> None:
    usual = np.median(steps := np.diff(x))
    widths = np.append(usual, np.where(steps > _breaks(x), usual, steps))
    run = np.append(0, np.cumsum(steps > _breaks(x)))
    spans: dict[State, list[tuple[float, float]]] = {}
    for (state, _), group in groupby(range(x.size), lambda i: (states[i], run[i])):
        members = list(group)
        # An alarm of a minute must still show in a year.
        width = max(widths[members].sum(), 0.003 * np.ptp(x) * state.flagged)
        spans.setdefault(state, []).append((x[members[-1]] - width, width))
    shown = [state for state in State if state in spans]
    for state in shown:
        axes.broken_barh(spans[state], (0, _BARS[state][1]), color=_BARS[state][0], linewidth=0)
    keys = [Patch(color=_BARS[state][0], label=state) for state in shown]
    axes.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 0.9), ncols=5, handlelength=1)
    axes.set(ylim=(0, 1), xmargin=0.01)
    axes.set_yticks([0.3], ["State"])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _draw_scores(
    axes: Axes, x: Floats, points: Sequence[TrendPoint], faults: list[str], threshold: float | None
) -> None:
    unheard = (State.UNKNOWN, State.STOPPED)
    measured = np.array([bool(point.scores) or point.state not in unheard for point in points])
    for number, fault in enumerate(faults):
        scores = np.array([point.scores.get(fault, 0.0) for point in points])
        y = np.where(measured, scores, np.nan)
        _draw(axes, x, y, charts.SERIES[number], charts.MARKERS[number])
    names = [charts.label(fault) for fault in faults]
    if threshold is not None:
        axes.axhline(threshold, color=charts.GREY, linewidth=0.7, linestyle="--")
        names.append("threshold")
    axes.legend(axes.lines, names, loc="center left", bbox_to_anchor=(1, 0.5))
    axes.set(ylabel="Fault score", ylim=(-0.05, 1.05), yticks=(0, 0.5, 1))


def _draw(axes: Axes, x: Floats, y: Floats, colour: str, marker: str) -> None:
    longest = _breaks(x)
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    if x.size > _MOST_POINTS:  # medians, so that one noisy minute does not speak for a day
        stretches = np.array_split(np.arange(x.size), _MOST_POINTS)
        y = np.array([np.median(y[stretch]) for stretch in stretches])
        x = x[[stretch[stretch.size // 2] for stretch in stretches]]
    gaps = 1 + np.flatnonzero(np.diff(x) > longest)
    x, y = np.insert(x, gaps, x[gaps]), np.insert(y, gaps, np.nan)
    axes.plot(x, y, color=colour, linewidth=0.9, marker=marker, ms=3, markevery=x.size // 40 + 1)
    axes.grid(visible=True, axis="y")
