"""The look that all drawn charts share, and their way into the page."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from listenstick.arrays import Floats
from listenstick_lab.report.pages import data_uri, part_name
from listenstick_lab.report.sections import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, GREY, FAINT, TRACE = "#1c2530", "#66727f", "#d9dee4", "#3d4f63"
# Okabe and Ito's colours. Each series also has its own marker or row, for a grey printer.
SERIES = ("#d55e00", "#0072b2", "#a8508a", "#00805e", "#b87f00", "#3a92c4")
MARKERS = "osD^vP"

_WIDE_IN, _HALF_IN = 8.0, 3.85
_MOST_POINTS = 1500


@contextmanager
def canvas(height_in: float, *, wide: bool = True) -> Iterator["Figure"]:
    """A figure to draw on. Call `chart` inside the block."""
    import matplotlib  # only now, since a route's list draws nothing
    from matplotlib.figure import Figure

    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's own style must not change a report
        matplotlib.rc("font", size=8.5)
        matplotlib.rc("text", color=INK, parse_math=False)  # a $ in a label is a dollar
        matplotlib.rc("axes", edgecolor=GREY, labelcolor=INK, linewidth=0.6, axisbelow=True)
        matplotlib.rc("axes.spines", top=False, right=False)
        matplotlib.rc("xtick", color=GREY, labelcolor=INK)
        matplotlib.rc("ytick", color=GREY, labelcolor=INK)
        matplotlib.rc("grid", color=FAINT, linewidth=0.5)
        matplotlib.rc("legend", frameon=False)
        # The browser sets the text, and has the scripts that matplotlib's font lacks.
        matplotlib.rc("svg", fonttype="none", hashsalt="listenstick")
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((_WIDE_IN if wide else _HALF_IN, height_in), layout="constrained")


def chart(figure: "Figure", title: str, caption: str) -> Chart:
    """A wide figure is also drawn narrow, since shrunk to a phone its text would be too small."""
    uri = _uri(figure)
    if figure.get_figwidth() != _WIDE_IN:
        return Chart(title, caption, uri)
    figure.set_figwidth(_HALF_IN)
    return Chart(title, caption, uri, _uri(figure))


def _uri(figure: "Figure") -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return data_uri("image/svg+xml", svg.getvalue())


def label(fault: str) -> str:
    """A part's name or a user's label, short enough for an axis."""
    name = "".join(filter(str.isprintable, part_name(fault)))
    return name if len(name) <= 24 else f"{name[:23]}…"


def peaks(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """No more points than a page can show, and the highest of each stretch among them."""
    step = -(-y.size // _MOST_POINTS)
    stretches = np.pad(y, (0, -y.size % step), constant_values=-np.inf).reshape(-1, step)
    keep = step * np.arange(len(stretches)) + stretches.argmax(axis=1)
    return x[keep], y[keep]
