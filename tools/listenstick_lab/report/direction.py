"""Where the faulty sound comes from, seen from the array."""

import numpy as np
from matplotlib.projections.polar import PolarAxes

from listenstick.messages import direction_text
from listenstick.results import Verdict
from listenstick_lab.report import canvas
from listenstick_lab.report.pages import Chart

_SOCKET_DEG = 270


def describe_direction(verdict: Verdict) -> str:
    if (heard := verdict.direction) is None:
        return ""
    words = direction_text(heard)
    if verdict.position_m is not None:
        words += "; the arrays' lines cross at x {:.2f}, y {:.2f}, z {:.2f} m".format(
            *verdict.position_m
        )
    return words


def direction_chart(verdict: Verdict) -> Chart | None:
    if (heard := verdict.direction) is None:
        return None
    azimuth, spread = np.radians([heard.azimuth_deg, heard.uncertainty_deg])
    colour = canvas.SERIES[0]
    with canvas.canvas(2.4, wide=False) as figure:
        axes = figure.add_subplot(projection="polar")
        assert isinstance(axes, PolarAxes)
        axes.bar(azimuth, 1, width=2 * spread, color=colour, alpha=0.25)
        arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 2, "shrinkB": 0}
        axes.annotate("", (azimuth, 1), (0, 0), arrowprops=arrow)
        axes.fill(np.linspace(0, 2 * np.pi, 60), np.full(60, 0.24), color=canvas.FAINT, zorder=2)
        axes.text(np.radians(_SOCKET_DEG), 0.36, "USB", ha="center", va="center", size=7)
        axes.set(ylim=(0, 1), yticks=[])
        axes.set_thetagrids(range(0, 360, 45))
        axes.tick_params(pad=1)
        array = f"array “{heard.array}”" if heard.array not in ("", "array") else "array"
        caption = (
            f"The impacts reach the {array} from {describe_direction(verdict)}. "
            "Drawn facing the LEDs, with the USB socket down."
        )
        return canvas.chart(figure, "Direction", caption)
