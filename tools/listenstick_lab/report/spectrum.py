"""The envelope spectrum, with each part's rates above it and what was heard marked in it."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from listenstick.diagnosis.score.features import HARMONICS, gate_db
from listenstick.machine.bearing import FAULTS, Bearing, Orders
from listenstick.results import Spectrum, Verdict
from listenstick_lab.report import charts
from listenstick_lab.report.pages import Chart

_CLEAR_DB = 3.0  # over what noise reaches: a lower peak is not marked
_REACH_BINS = 2


@dataclass(frozen=True)
class Peak:
    hz: float
    db: float


@dataclass(frozen=True)
class MarkedFamily:
    """The multiples of one rate, and those of them and of their sidebands that were heard."""

    name: str
    rate_hz: float
    heard: bool
    harmonics: dict[int, Peak]
    sidebands: list[Peak]


def shaft_rpm(verdict: Verdict, bearing: Bearing) -> float | None:
    """As measured, or else as stated, unless that was a range."""
    return verdict.rpm or (None if bearing.top_rpm else bearing.rpm)


def families(verdict: Verdict, spectrum: Spectrum, bearing: Bearing) -> list[MarkedFamily]:
    """What was heard, likeliest first, then the parts where nothing was."""
    rpm = shaft_rpm(verdict, bearing)
    found = []
    for fault in verdict.faults:
        if lines := [line for line in verdict.lines if line.fault == fault]:
            rate_hz = sum(line.found_hz for line in lines) / sum(line.harmonic for line in lines)
            harmonics = {line.harmonic: Peak(line.found_hz, line.db) for line in lines}
            # A rough element is heard at the rate of the cage, which is slower than the shaft.
            if fault == "ball" and rate_hz < (rpm or bearing.rpm or 0) / 60:
                found.append(MarkedFamily("cage", rate_hz, True, harmonics, []))
                continue
            sidebands = _sidebands(spectrum, harmonics, _spacings(fault, bearing.orders, rpm))
            found.append(MarkedFamily(fault, rate_hz, True, harmonics, sidebands))
    if rate_hz := verdict.impacts_hz or 0.0:
        harmonics = {int(n): peak for n in HARMONICS if (peak := _peak(spectrum, n * rate_hz))}
        found.append(MarkedFamily("unexplained impacts", rate_hz, True, harmonics, []))
    if rpm:
        orders = {f: bearing.orders.strike_order(f) for f in FAULTS} if bearing.orders else {}
        named = {family.name for family in found}
        found += [
            MarkedFamily(name, order * rpm / 60, False, {}, [])
            for name, order in (orders | {"shaft": 1.0}).items()
            if name not in named
        ]
    return found


def spectrum_chart(verdict: Verdict, bearing: Bearing, *, when: str = "") -> Chart | None:
    spectrum = verdict.spectrum
    if spectrum is None or not spectrum.db.size:
        return None
    rows = families(verdict, spectrum, bearing)
    heard = [family for family in rows if family.heard]
    hz = spectrum.bin_hz * np.arange(spectrum.db.size)
    reaches = [(max([3, *row.harmonics]) + 0.6) * row.rate_hz for row in heard]
    fastest_hz = max((row.rate_hz for row in rows if row.name in FAULTS), default=np.inf)
    top_hz = min(hz[-1], max([*reaches, 1.2 * fastest_hz] if heard else [3.3 * fastest_hz]))
    shown = hz <= top_hz

    strip_in = 0.17 * len(rows) + 0.01
    with charts.canvas(2.75 + strip_in) as figure:
        strip, axes = figure.subplots(2, sharex=True, height_ratios=(strip_in, 2.2))
        x, y = charts.peaks(hz[shown], np.maximum(spectrum.db[shown], 0))
        axes.plot(x, y, color=charts.TRACE, linewidth=0.6)
        tallest_db = max([y.max(), *(p.db for row in heard for p in row.harmonics.values())])
        axes.set(xlim=(0, top_hz), ylim=(0, max(20, 1.2 * tallest_db)))
        axes.set(xlabel="Rate of repetition, Hz", ylabel="dB over the noise")
        axes.locator_params(axis="y", steps=(1, 5, 10))
        axes.grid(axis="y")
        _draw_rates(strip, rows, top_hz)
        keys = [key for number, row in enumerate(heard) for key in _mark(axes, row, number)]
        if keys:
            figure.legend(handles=keys, loc="outside lower center", ncols=2)
        caption = (
            "A flaw strikes at a steady rate, which shows here as a row of evenly spaced lines."
        )
        if rows:
            caption += " The ticks above show where each part's lines would stand."
        if rows and not heard:
            caption += " Sound machines have lines at the shaft's rates too."
        if "cage" not in verdict.faults and any(row.name == "cage" for row in heard):
            caption += " A rough rolling element shows at the rate of the cage that carries it."
        if any(row.sidebands for row in heard):
            caption += " Sidebands mean that the blows swell and fade as the flaw passes the load."
        return charts.chart(figure, f"Envelope spectrum{when}", caption)


def _draw_rates(strip: Axes, rows: list[MarkedFamily], top_hz: float) -> None:
    for number, row in enumerate(rows):
        rates = row.rate_hz * (HARMONICS if row.name != "shaft" else np.arange(1, 200))
        colour = charts.SERIES[number % len(charts.SERIES)] if row.heard else charts.GREY
        strip.axhline(number, color=charts.FAINT, linewidth=0.5, zorder=0)
        width = 2 if row.heard else 0.8
        strip.vlines(rates[rates < top_hz], number - 0.32, number + 0.32, colour, linewidth=width)
    strip.set_yticks(range(len(rows)), [charts.label(row.name) for row in rows])
    for text, row in zip(strip.get_yticklabels(), rows, strict=True):
        text.set(fontweight="bold") if row.heard else text.set(color=charts.GREY)
    strip.set_ylim(len(rows) - 0.49, -0.51)
    strip.tick_params(length=0)
    strip.spines[:].set_visible(False)


def _mark(axes: Axes, family: MarkedFamily, number: int) -> list[Line2D]:
    colour = charts.SERIES[number % len(charts.SERIES)]
    marker = charts.MARKERS[number % len(charts.MARKERS)]
    for harmonic, peak in family.harmonics.items():
        axes.vlines(peak.hz, 0, peak.db, colour, linewidth=1.3)
        axes.annotate(
            f"{harmonic}×", (peak.hz, peak.db), (0, 6), textcoords="offset points", ha="center"
        ).set(color=colour, fontweight="bold")
    keys = []
    name = charts.label(family.name)
    for peaks, words, fill, size in (
        (list(family.harmonics.values()), name, colour, 5.5),
        (family.sidebands, "sidebands", "white", 4.5),
    ):
        if peaks:
            x, y = [peak.hz for peak in peaks], [peak.db for peak in peaks]
            keys += axes.plot(x, y, marker, color=colour, mfc=fill, markersize=size, label=words)
    return keys


def _spacings(fault: str, orders: Orders | None, rpm: float | None) -> list[float]:
    if orders is None or rpm is None or fault == "cage":
        return []
    return [order * rpm / 60 for order in orders.row(fault).sidebands]


def _sidebands(spectrum: Spectrum, harmonics: dict[int, Peak], spacings: list[float]) -> list[Peak]:
    """The peaks that stand beside the harmonics, at whichever spacing finds most."""
    reach_hz = 2 * _REACH_BINS * spectrum.bin_hz
    centres_hz = np.array([peak.hz for peak in harmonics.values()])
    tries = [
        [
            peak
            for centre in harmonics.values()
            for side in (-2, -1, 1, 2)
            if (peak := _peak(spectrum, centre.hz + side * spacing_hz))
            and np.abs(centres_hz - peak.hz).min() > reach_hz
        ]
        for spacing_hz in spacings
    ]
    return max(tries, key=lambda peaks: sum(peak.db for peak in peaks), default=[])


def _peak(spectrum: Spectrum, hz: float) -> Peak | None:
    low = round(hz / spectrum.bin_hz) - _REACH_BINS
    near = spectrum.db[low : low + 2 * _REACH_BINS + 1]
    if low < 1 or not near.size:
        return None
    if near.max() < gate_db(spectrum.windows**-0.5) + _CLEAR_DB:
        return None
    return Peak((low + int(near.argmax())) * spectrum.bin_hz, float(near.max()))
