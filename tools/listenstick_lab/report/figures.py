"""One window taken apart as the model does it, and the direction that its sound came from."""

import numpy as np
from numpy import fft

from listenstick.arrays import Floats
from listenstick.diagnosis.measure.spectra import modes_of, passed
from listenstick.diagnosis.metadata import Metadata
from listenstick.dsp import ssvd, vmd
from listenstick.machine.bearing import TYPICAL_RPM
from listenstick.messages import direction_text
from listenstick.results import Verdict
from listenstick_lab.report import charts
from listenstick_lab.report.sections import Chart

_TURNS = 6  # few enough for single impacts to show


def anatomy_charts(
    x: Floats, metadata: Metadata, *, band_hz: float, rpm: float | None
) -> list[Chart]:
    """`x` is one channel as the model gets it. Paper B's recipe has neither step."""
    settings = metadata.settings
    if metadata.recipe == "paper-a":
        x = x[: settings.frame]
        rows, rank = min(settings.ssvd_rows, x.size // 2), settings.ssvd_rank
        split = ssvd(
            x - x.mean(), rows=rows, rank=rank if isinstance(rank, str) else min(rank, rows)
        )
        modes = vmd(split.kept, k=settings.k, alpha=settings.alpha).modes
        part, use = "What is kept", "The remainder is dropped as noise."
    elif metadata.recipe == "default":
        split = ssvd(x, rows=settings.ssvd_rows, rank=settings.ssvd_rank)
        rest = fft.rfft(split.rest)[: round(band_hz * x.size / settings.rate_hz)]
        gains = modes_of(x, rest, settings)[0]
        gains = gains[:, np.arange(rest.size) * gains.shape[1] // rest.size] * passed(rest.size)
        modes = fft.irfft(gains * rest, x.size)
        part, use = "The remainder", "The bands are placed on the remainder."
    else:
        return []
    return [
        _modes(modes, settings.rate_hz, rpm, part),
        _singular_values(split.singular_values, split.rank, use),
    ]


def _singular_values(values: Floats, rank: int, use: str) -> Chart:
    db = 20 * np.log10(np.maximum(values / values[0], 1e-5))
    number = 1 + np.arange(values.size)
    with charts.canvas(2.4, wide=False) as figure:
        axes = figure.subplots()
        axes.plot(number[:rank], db[:rank], "s", ms=3, color=charts.SERIES[1], label="kept")
        axes.plot(number[rank:], db[rank:], "o", ms=2.2, color=charts.GREY, label="remainder")
        axes.axvline(rank + 0.5, color=charts.GREY, linewidth=0.6, linestyle="--")
        axes.set(xlabel="Singular value", ylabel="dB below the largest")
        axes.grid(axis="y")
        axes.legend(loc="upper right")
        caption = f"The first {rank} of {values.size} hold the loudest, steadiest sound. {use}"
        return charts.chart(figure, "Singular values", caption)


def _modes(waves: Floats, rate_hz: float, rpm: float | None, part: str) -> Chart:
    turn_s = 60 / (rpm or TYPICAL_RPM)
    count = min(round(_TURNS * turn_s * rate_hz), waves.shape[1])
    start = (waves.shape[1] - count) // 2
    power = np.abs(fft.rfft(waves)) ** 2
    bin_hz = rate_hz / waves.shape[1]
    centres_hz = bin_hz * (power @ np.arange(power.shape[1])) / (power.sum(axis=1) + 1e-30)
    ms = 1000 * np.arange(count) / rate_hz
    with charts.canvas(0.55 + 0.42 * len(waves)) as figure:
        axes = figure.subplots()
        for number, wave in enumerate(waves[:, start : start + count]):
            scaled = 0.46 * wave / (np.abs(wave).max() or 1)
            (up_ms, up), (down_ms, down) = charts.peaks(ms, scaled), charts.peaks(ms, -scaled)
            order = np.argsort(at := np.concatenate([up_ms, down_ms]), kind="stable")
            trace = number + np.concatenate([up, -down])[order]
            axes.plot(at[order], trace, color=charts.TRACE, linewidth=0.35)
        axes.set_yticks(range(len(waves)), [f"{hz:.0f} Hz" for hz in centres_hz])
        for turn in range(1, _TURNS if rpm else 0):
            axes.axvline(1000 * turn * turn_s, color=charts.FAINT, linewidth=0.8, zorder=0)
        axes.set(xlim=(0, ms[-1]), xlabel="Time, ms")
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
        caption = (
            f"{part} of one channel, split into {len(waves)} bands, each scaled to its own peak. "
            "Impacts show as bursts in the band where the machine rings."
        )
        if rpm:
            caption += " Grey lines are a shaft turn apart."
        return charts.chart(figure, "Modes", caption)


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
    from matplotlib.projections.polar import PolarAxes

    azimuth, spread = np.radians([heard.azimuth_deg, heard.uncertainty_deg])
    colour = charts.SERIES[0]
    with charts.canvas(2.4, wide=False) as figure:
        axes = figure.add_subplot(projection="polar")
        assert isinstance(axes, PolarAxes)
        axes.bar(azimuth, 1, width=2 * spread, color=colour, alpha=0.25)
        arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 2, "shrinkB": 0}
        axes.annotate("", (azimuth, 1), (0, 0), arrowprops=arrow)
        axes.fill(np.linspace(0, 2 * np.pi, 60), np.full(60, 0.24), color=charts.FAINT, zorder=2)
        axes.text(np.radians(_SOCKET_DEG), 0.36, "USB", ha="center", va="center", size=7)
        axes.set(ylim=(0, 1), yticks=[])
        axes.set_thetagrids(range(0, 360, 45))
        axes.tick_params(pad=1)
        array = f"array “{heard.array}”" if heard.array not in ("", "array") else "array"
        caption = (
            f"The impacts reach the {array} from {describe_direction(verdict)}. "
            "Drawn facing the LEDs, with the USB socket down."
        )
        return charts.chart(figure, "Direction", caption)
