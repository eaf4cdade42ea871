"""The record that the viewer draws, on the device's page, the plant's page and in reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import numpy as np
import soxr

from listenstick import audible
from listenstick.arrays import Floats
from listenstick.diagnosis.baseline.comparison import at_speed
from listenstick.diagnosis.baseline.file import Condition
from listenstick.diagnosis.baseline.lines import heights_db
from listenstick.diagnosis.measure.signature import EDGES_HZ
from listenstick.machine.bearing import Bearing
from listenstick.machine.speeds import speed_of
from listenstick.messages import runner_up_text
from listenstick.results import Spectrum, State, Verdict
from listenstick.sources.blocks import Block
from listenstick.traces import HANN_BINS, Traces, shown_channel, tenths
from listenstick.web import rates

Record = dict[str, Any]  # of JSON's own types

MOST_TAKES = 24  # a waterfall of more has no room for their dates

_PLAYED_HZ = 8_000, 48_000  # the rates that every browser plays
_SHORTEST_S = 0.1  # of sound that is worth playing
_BAND_STEP_HZ = 5.0  # at which a baseline's bands are drawn
_LEAST_SPAN_DB = 10.0  # of a trend, so that a healthy bearing's wander looks as small as it is


@dataclass(frozen=True)
class Take:
    label: str
    time_s: float | None  # since 1970
    verdict: Verdict
    traces: Traces
    sound: Block | None = None  # its window
    recording: str = ""  # its name on a route
    raised: bool = False  # a monitor's alarm


@dataclass(frozen=True)
class Evidence:
    bearing: Bearing
    takes: Sequence[Take] = ()  # oldest first
    shown: int = -1  # the one on which the verdict rests
    compared: int | None = None  # the one that is drawn behind it at first, failing a baseline
    baseline: Sequence[Condition] = ()
    why_mute: str = ""  # for takes that have no sound


class TrendCurve(msgspec.Struct):
    times: list[float]
    values: list[float | None]  # None breaks the line
    part: str = ""  # whose colour it takes, if it is one of several
    name: str = ""


class TrendPlot(msgspec.Struct):
    title: str
    curves: list[TrendCurve]
    around: float | None = 0.0  # a value that its axis always holds
    least_span: float = _LEAST_SPAN_DB
    threshold: float | None = None


@dataclass(frozen=True)
class TrendChart:
    span: tuple[float, float]
    plots: list[TrendPlot]
    bars: list[tuple[State, float, float]] = field(default_factory=list)  # the mildest first
    marks: list[tuple[float, str]] = field(default_factory=list)
    caption: str = ""
    counts: Literal["seconds", "visits"] | None = None  # where its times are not dates


def overall_plot(curve: TrendCurve) -> TrendPlot:
    return TrendPlot("Overall level, dB", [curve], around=None)


def health_plot(curve: TrendCurve) -> TrendPlot:
    return TrendPlot("Health index, dB over the baseline", [curve])


def viewer_record(evidence: Evidence | None, trend: TrendChart | None = None) -> Record:
    """Its dates are shown in the browser's zone."""
    evidence = evidence or Evidence(Bearing())
    takes = [_take_record(take, evidence.bearing) for take in evidence.takes]
    shown, compared = evidence.shown % len(takes) if takes else -1, evidence.compared
    if takes and evidence.baseline:
        takes.insert(0, _baseline_record(evidence, evidence.takes[shown]))
        shown, compared = shown + 1, 0
    record: Record = msgspec.to_builtins(
        {
            "takes": takes,
            "shown": shown,
            "compared": -1 if compared is None else compared,
            "why_mute": evidence.why_mute,
            "trend": trend,
        }
    )
    return record


def sound_record(window: Block, verdict: Verdict) -> Record | None:
    """With the band in which its impacts stand out most."""
    x, rate_hz = shown_channel(window), float(np.clip(window.rate_hz, *_PLAYED_HZ))
    if not np.ptp(x) or x.size < _SHORTEST_S * window.rate_hz:
        return None
    scale = np.abs(x).max()
    x = (
        x / scale
        if rate_hz == window.rate_hz
        else soxr.resample(x / scale, window.rate_hz, rate_hz)
    )
    peak = np.abs(x).max()
    record: Record = msgspec.to_builtins(
        {
            "rate_hz": rate_hz,
            "peak": float(peak * scale),
            "samples": _counts(x / peak),
            "band_hz": audible.ringing_band(x, rate_hz, audible.impacts_hz(verdict)),
        }
    )
    return record


def _take_record(take: Take, bearing: Bearing) -> Record:
    verdict, traces, sound = take.verdict, take.traces, take.sound
    rpm, wave = speed_of(bearing, verdict.rpm), traces.waveform
    theory = rates.rates_of(bearing, float(rpm) / 60) if rpm else []
    families = rates.families_of(verdict, traces.envelope, bearing) if traces.envelope else []
    runner_up = verdict.runner_up and f"Runner-up. {runner_up_text(verdict.runner_up)}"
    return {
        "label": take.label,
        "time": take.time_s,
        "shaft_hz": rpm and float(rpm) / 60,
        "speed": _speed_text(verdict, bearing),
        "runner_up": runner_up,
        "rates": theory,
        "families": families,
        "top_hz": rates.telling_hz(theory, families),
        "envelope": _curve(traces.envelope),
        "spectrum": _curve(traces.spectrum),
        "bands_hz": traces.bands_hz,
        "unit": traces.unit,
        "start_s": traces.start_s,
        "waveform": wave and vars(wave) | {"outline": _counts(wave.outline)},
        "sound": sound and sound_record(sound, verdict),  # or an address that gives this
        "recording": take.recording,
    }


def _speed_text(verdict: Verdict, bearing: Bearing) -> str:
    if not (rpm := speed_of(bearing, verdict.rpm)):
        return "The speed is not known, so no part's rate can be drawn."
    speed = f"{rpm:.0f} rpm, as {'measured' if verdict.rpm else 'stated and not measured'}"
    make = ", for the bearing's likeliest make" * bool(bearing.estimate)
    return f"The ticks above are where theory puts each part's lines at {speed}{make}."


def _baseline_record(evidence: Evidence, beside: Take) -> Record:
    """Its third octaves and its envelope lines, as they would stand in the curves of `beside`."""
    bearing, conditions = evidence.bearing, evidence.baseline
    heard_rpm = speed_of(bearing, beside.verdict.rpm)
    baseline = (at_speed(conditions, bearing, heard_rpm) or conditions)[0]
    envelope = spectrum = None
    if baseline.envelope and (own := beside.traces.envelope):
        db = np.zeros(min(own.db.size, round(baseline.envelope.top_hz / own.bin_hz)))
        for hz, height_db in heights_db(baseline.envelope, own.bin_hz):
            db[round(hz / own.bin_hz) :][:1] = height_db
        envelope = Spectrum(own.bin_hz, db)
    if own := beside.traces.spectrum:
        edges_hz = EDGES_HZ[: len(baseline.levels_db) + 1]
        lines_db = baseline.levels_db - 10 * np.log10(np.diff(edges_hz) / (HANN_BINS * own.bin_hz))
        lines_db += 20 * np.log10(beside.traces.scale)
        band = np.searchsorted(edges_hz, np.arange(0, edges_hz[-1], _BAND_STEP_HZ))
        spectrum = Spectrum(_BAND_STEP_HZ, np.append(np.nan, lines_db)[band])
    rpm = min(baseline.rpm, key=lambda each: abs(each - (heard_rpm or 0)), default=None)
    return {
        "label": f"The baseline of {baseline.learned[:10]}",
        "stored": True,
        "unit": beside.traces.unit,
        "shaft_hz": rpm and rpm / 60,
        "envelope": _curve(envelope),
        "spectrum": _curve(spectrum),
    }


def _curve(spectrum: Spectrum | None) -> Record | None:
    if spectrum is None or spectrum.db.size < 2:
        return None
    return {"bin_hz": float(spectrum.bin_hz), "tenths": tenths(spectrum.db)}


def _counts(shares: Floats) -> bytes:
    """From -1 to 1, as 16 bits."""
    counts: Floats = np.rint(shares * 32767)
    return counts.astype("<i2").tobytes()
