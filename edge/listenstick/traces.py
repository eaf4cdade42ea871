"""The curves that an analyst reads of one window, and their stored form. They hold no sound."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from listenstick.arrays import Floats
from listenstick.audible import Band, one_channel
from listenstick.diagnosis.measure import Setup, measure
from listenstick.diagnosis.measure.spectra import demodulation_bands
from listenstick.diagnosis.metadata import Settings
from listenstick.dsp import fourier
from listenstick.dsp.indicators import kurtosis
from listenstick.machine.units import VIBRATION_UNITS
from listenstick.results import Spectrum
from listenstick.sources.blocks import Block

HANN_BINS = 1.5  # the width over which one line of the spectrum gathers noise
STEP_DB = 0.1  # to which levels are stored and shown

_SEGMENT_S = 1.0  # so lines are 1 Hz apart, which parts a motor's speed from its supply's
_TOP_HZ = 10_000.0
_FAINTEST = 1e-30  # of a power
_COLUMNS = 400  # of a waveform's outline; far too few to carry speech


@dataclass(frozen=True, eq=False)
class Waveform:
    """Of one channel, less its mean."""

    seconds: float
    rms: float
    peak: float
    kurtosis: float  # 3 for Gaussian noise
    outline: Floats  # the lowest and the highest sample of each stretch in turn, over the peak


@dataclass(frozen=True, eq=False)
class Traces:
    envelope: Spectrum | None = None  # the verdict's own
    spectrum: Spectrum | None = None  # the RMS in each line, in dB over one unit
    waveform: Waveform | None = None
    unit: str = ""  # "g" or "mm/s", where it is known; else the curves are of the samples
    bands_hz: tuple[Band, ...] = ()  # whose envelopes were taken, lowest first
    start_s: float = 0.0  # of the window, in its recording
    scale: float = 1.0  # how many of the unit a sample of 1 stands for


def traces_of(window: Block | None, envelope: Spectrum | None, settings: Settings | None) -> Traces:
    """`settings` are the model's. Without them, the demodulation bands are not known."""
    if window is None or not np.ptp(x := shown_channel(window)):
        return Traces(envelope)
    unit, scale = _shown_unit(window)
    return Traces(
        envelope,
        _spectrum(x, window.rate_hz),
        _waveform(x, window.rate_hz),
        unit,
        _bands_hz(x, window.rate_hz, settings) if envelope and settings else (),
        scale=scale,
    )


def shown_channel(window: Block) -> Floats:
    """No beam, whose level would depend on where it was aimed that day."""
    finite = np.nan_to_num(window.samples, posinf=0, neginf=0)
    x = one_channel(finite, window.rate_hz, None)[0].astype(np.float64)
    centred: Floats = (x - x.mean()) * _shown_unit(window)[1]
    return centred


def _shown_unit(window: Block) -> tuple[str, float]:
    """One for each quantity, so that takes from different instruments can be compared."""
    if window.unit is None:
        return "", 1.0
    own = VIBRATION_UNITS[window.unit]
    unit = "g" if own.acceleration else "mm/s"
    return unit, window.scale * own.mm / VIBRATION_UNITS[unit].mm


def _spectrum(x: Floats, rate_hz: float) -> Spectrum:
    """Welch's: the mean over Hann segments that overlap by half."""
    size = min(round(_SEGMENT_S * rate_hz), x.size)
    starts = np.linspace(0, x.size - size, round(2 * x.size / size) - 1).astype(np.intp)
    taper = 1 - np.cos(2 * np.pi * np.arange(size) / size)
    bins = min(size // 2, round(_TOP_HZ * size / rate_hz))
    power = sum(np.square(np.abs(fourier.rfft(x[at : at + size] * taper)[:bins])) for at in starts)
    db = 10 * np.log10(2 * power / (size**2 * starts.size) + _FAINTEST)
    return Spectrum(rate_hz / size, db, starts.size)


def _waveform(x: Floats, rate_hz: float) -> Waveform:
    peak = float(np.abs(x).max())
    edges = np.arange(_COLUMNS) * x.size // _COLUMNS
    outline = np.column_stack([np.minimum.reduceat(x, edges), np.maximum.reduceat(x, edges)])
    return Waveform(
        x.size / rate_hz, float(x.std()), peak, float(kurtosis(x)), outline.ravel() / peak
    )


def _bands_hz(x: Floats, rate_hz: float, settings: Settings) -> tuple[Band, ...]:
    heard = measure(x[None], rate_hz, Setup(settings=settings))
    if heard.unfit(votes=False):
        return ()
    return demodulation_bands(heard.at_model_rate()[0], settings, heard.band_hz)


def tenths(db: Floats) -> bytes:
    """Levels as little-endian 16-bit counts of STEP_DB. The lowest count stands for no value."""
    counts: Floats = np.nan_to_num(np.rint(db.astype(np.float64) / STEP_DB), nan=-np.inf)
    return counts.clip(-32768, 32767).astype("<i2").tobytes()


# Histories hold these keys: a new one needs a default, and none may change.
class _StoredSpectrum(msgspec.Struct):
    bin_hz: float
    tenths: bytes
    windows: int


class _StoredWaveform(msgspec.Struct):
    seconds: float
    rms: float
    peak: float
    kurtosis: float
    outline: bytes  # as 16-bit floats


class _StoredTraces(msgspec.Struct):
    envelope: _StoredSpectrum | None
    spectrum: _StoredSpectrum | None
    waveform: _StoredWaveform | None
    unit: str
    bands_hz: tuple[tuple[float, float], ...]
    start_s: float
    scale: float = 1.0


def packed(traces: Traces) -> bytes:
    envelope, spectrum = (
        _StoredSpectrum(float(each.bin_hz), tenths(each.db), int(each.windows)) if each else None
        for each in (traces.envelope, traces.spectrum)
    )
    waveform = None
    if wave := traces.waveform:
        outline = wave.outline.astype("<f2").tobytes()
        waveform = _StoredWaveform(wave.seconds, wave.rms, wave.peak, wave.kurtosis, outline)
    rest = traces.unit, traces.bands_hz, traces.start_s, traces.scale
    return msgspec.msgpack.encode(_StoredTraces(envelope, spectrum, waveform, *rest))


def unpacked(content: bytes) -> Traces:
    """Damage is a ValueError."""
    stored = msgspec.msgpack.decode(content, type=_StoredTraces)
    envelope, spectrum = (
        Spectrum(one.bin_hz, np.frombuffer(one.tenths, "<i2") * STEP_DB, one.windows)
        if one
        else None
        for one in (stored.envelope, stored.spectrum)
    )
    rest = stored.unit, stored.bands_hz, stored.start_s, stored.scale
    traces = Traces(envelope, spectrum, None, *rest)
    if not (wave := stored.waveform):
        return traces
    outline = np.frombuffer(wave.outline, "<f2").astype(np.float32)
    return replace(
        traces, waveform=Waveform(wave.seconds, wave.rms, wave.peak, wave.kurtosis, outline)
    )
