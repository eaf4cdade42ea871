"""What the papers' experiments share: their page, its figure, and a plain envelope spectrum."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import fft

from listenstick.arrays import Floats
from listenstick.dsp.envelope import envelope
from listenstick_lab.experiments.study import ResultTable, Study
from listenstick_lab.report.charts import SERIES, TRACE, canvas

CLEAR_DB = 15.0  # the highest of some hundred bins of noise stands about 10 dB over their median
_TOP_HZ = 520
_FLOOR_HZ = 40  # to each side: the envelope of a narrow mode has a steep spectrum
_PADDING = 16


@dataclass(frozen=True, kw_only=True)
class Reproduction:
    title: str
    reported: str  # by the paper
    method: str
    tables: Sequence[ResultTable]
    credits: Sequence[str] = ()  # of the recordings used; none for a simulation
    png: bytes = b""

    def lines(self, *, quick: bool) -> list[str]:
        """As Markdown."""
        origin = f"Real recordings: {'; '.join(self.credits)}." if self.credits else "Simulated."
        caution = " A quick run: conclude nothing from it." * quick
        texts = f"# {self.title}", origin + caution, f"The paper: {self.reported}", self.method
        blocks = [*([text] for text in texts), *(table.lines() for table in self.tables)]
        return [line for block in blocks for line in (*block, "")]


def illustrated(draw: Callable[[Study, Figure], Reproduction]) -> Callable[[Study], Reproduction]:
    """An experiment that is given a figure to draw on."""

    def experiment(study: Study) -> Reproduction:
        with canvas(4.5) as figure:
            result = draw(study, figure)
            figure.suptitle(f"{result.title} ({'real' if result.credits else 'simulated'})")
            figure.savefig(png := io.BytesIO(), format="png", dpi=130)
        return replace(result, png=png.getvalue())

    return experiment


@dataclass(frozen=True, eq=False)
class EnvelopeSpectrum:
    hz: Floats
    amplitude: Floats

    def line(self, expected_hz: float, within_hz: float = 0.5) -> tuple[float, float]:
        """The highest point near a frequency: where it is, and its dB over the floor there."""
        at = np.where(np.abs(self.hz - expected_hz) <= within_hz, self.amplitude, 0).argmax()
        floor = np.median(self.amplitude[np.abs(self.hz - expected_hz) <= _FLOOR_HZ])
        return float(self.hz[at]), float(20 * np.log10(self.amplitude[at] / floor))

    def draw(self, axes: Axes, title: str, fault_hz: float) -> None:
        for harmonic_hz in np.arange(fault_hz, _TOP_HZ, fault_hz):
            axes.axvline(harmonic_hz, color=SERIES[0], linewidth=0.6, linestyle=":")
        axes.plot(self.hz, self.amplitude, color=TRACE, linewidth=0.6)
        axes.set(title=title, xlabel="Envelope, Hz", yticks=[], xlim=(0, _TOP_HZ))


def envelope_spectrum(x: Floats, rate_hz: float) -> EnvelopeSpectrum:
    x_envelope = envelope(x)
    hz = fft.rfftfreq(_PADDING * x.size, 1 / rate_hz)
    amplitude = np.abs(
        fft.rfft((x_envelope - x_envelope.mean()) * np.hanning(x.size), _PADDING * x.size)
    )
    return EnvelopeSpectrum(hz[hz <= _TOP_HZ], amplitude[hz <= _TOP_HZ])
