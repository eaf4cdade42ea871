"""One bearing, listened to window by window. The desk and the device both come through here."""

import math
from collections import Counter, deque
from dataclasses import replace

import numpy as np
import soxr

from listenstick.arrays import Floats
from listenstick.diagnosis import quality
from listenstick.diagnosis.bearing import Bearing
from listenstick.diagnosis.metadata import USABLE_BAND, Settings
from listenstick.diagnosis.model import Model
from listenstick.diagnosis.recipes import voting
from listenstick.diagnosis.recipes.default import MOST_WINDOWS, TYPICAL_RPM
from listenstick.diagnosis.recipes.judges import judge_for
from listenstick.diagnosis.verdict import State, Verdict
from listenstick.errors import ListenstickError

FEWEST_TURNS = 15  # with fewer, a fault's line merges with a shaft harmonic's
SHORTEST_S = 0.25
# Impacts make a housing ring mostly above 2 kHz. A slower recording can show a fault, but cannot
# show that there is none.
LEAST_OK_RATE_HZ = 5000.0

_POOL_S = 60.0
_LASTING_S = 15.0  # as long as the monitor waits, by default, before it warns
_SEVERITY = {State.UNKNOWN: -1, State.OK: 0, State.WARNING: 1, State.DAMAGE: 2}


class UnusableError(ListenstickError):
    """A window that cannot be judged."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason, advice)
        self.reason, self.advice = reason, advice


def window_seconds(bearing: Bearing, settings: Settings) -> float:
    turn_s = 60 / (bearing.rpm or TYPICAL_RPM)
    usual_s = min(settings.window_turns * turn_s, settings.longest_window_s)
    return max(usual_s, settings.shortest_window_s, 1.1 * FEWEST_TURNS * turn_s)


def prepare(
    samples: Floats, rate_hz: float, bearing: Bearing, settings: Settings
) -> tuple[Floats, float]:
    """The usable channels at the model's rate and one level, and the band that they fill in Hz."""
    seconds = samples.shape[-1] / rate_hz
    needed_s = max(FEWEST_TURNS * 60 / (bearing.rpm or TYPICAL_RPM), SHORTEST_S)
    if seconds < needed_s:
        turns = f" ({seconds * bearing.rpm / 60:.1f} shaft turns)" if bearing.rpm else ""
        raise UnusableError(
            f"Too short: {seconds:.2g} s{turns}, where {needed_s:.2g} s is the least.",
            f"Record {window_seconds(bearing, settings):.0f} s or more.",
        )
    band_hz = USABLE_BAND * min(rate_hz, settings.rate_hz)
    order = max(bearing.orders.bpfi, 2 * bearing.orders.bsf) if bearing.orders else 5
    strike_hz = order * (bearing.rpm or TYPICAL_RPM) / 60
    if band_hz < 2.5 * strike_hz:
        raise UnusableError(
            f"Impacts at {strike_hz:.0f} Hz cannot be followed in a band of {band_hz:.0f} Hz.",
            "Check the speed and the sample rate given, or record at a higher rate.",
        )
    usable = _usable(samples)
    usable -= usable.mean(axis=1, keepdims=True)
    return _resampled(usable / usable.std(axis=1, keepdims=True), rate_hz, settings), band_hz


def prepare_frames(samples: Floats, rate_hz: float, settings: Settings) -> tuple[Floats, float]:
    """As `prepare`, for a model that votes: the speed is not needed, and the scale is kept."""
    seconds, needed_s = samples.shape[-1] / rate_hz, settings.frame / settings.rate_hz
    if seconds < needed_s:
        raise UnusableError(
            f"Too short: {seconds:.2g} s, where {needed_s:.2g} s is the least.",
            f"Record {settings.shortest_window_s:.0f} s or more.",
        )
    band_hz = USABLE_BAND * min(rate_hz, settings.rate_hz)
    return _resampled(_usable(samples), rate_hz, settings), band_hz


def _usable(samples: Floats) -> Floats:
    defects = [quality.defect(x) for x in samples]
    usable: Floats = samples[[defect is None for defect in defects]].astype(np.float64)
    if not usable.size:
        raise UnusableError(str(defects[0]), "Check the sensor, its cable and its gain.")
    return usable


def _resampled(channels: Floats, rate_hz: float, settings: Settings) -> Floats:
    channels = channels.astype(np.float32)
    if rate_hz != settings.rate_hz:
        channels = soxr.resample(channels.T, rate_hz, settings.rate_hz).T
    return channels


class Listener:
    """Gives a verdict for each window, and one for all of them, in constant memory."""

    def __init__(self, bearing: Bearing, model: Model) -> None:
        self.bearing = bearing
        self.model = model
        settings, votes = model.metadata.settings, model.metadata.votes
        self.window_s = settings.shortest_window_s if votes else window_seconds(bearing, settings)
        self._judge = judge_for(bearing, model)
        self._pool = min(max(round(_POOL_S / self.window_s), 2), MOST_WINDOWS)
        self._stretch: list[Verdict] = []  # the windows that no pooled verdict covers yet
        self._worst: Verdict | None = None
        self._run: deque[Verdict] = deque(maxlen=max(math.ceil(_LASTING_S / self.window_s), 3))
        self._lasting: Verdict | None = None  # the worst that every window of a run has reached
        self._unknown: Verdict | None = None
        self._counts: Counter[str] = Counter()
        self._rate_hz: float = settings.rate_hz  # of the latest window

    def reset(self) -> None:
        """Start afresh after a gap: what follows may be another machine."""
        self._close_stretch()
        self._judge.reset()
        self._run.clear()

    def add(self, samples: Floats, rate_hz: float) -> Verdict:
        """Take in a window of channels × samples, and judge it by itself."""
        return self._within_band(self._add(samples, rate_hz))

    def _add(self, samples: Floats, rate_hz: float) -> Verdict:
        settings = self.model.metadata.settings
        self._rate_hz = rate_hz
        try:
            if self.model.metadata.votes:
                channels, band_hz = prepare_frames(samples, rate_hz, settings)
            else:
                channels, band_hz = prepare(samples, rate_hz, self.bearing, settings)
        except UnusableError as error:
            verdict = Verdict(self.bearing.name, State.UNKNOWN, error.reason, advice=error.advice)
            if self._unknown is None or error.reason == quality.NOT_NUMBERS:
                self._unknown = verdict
            self._counts["unusable"] += 1
            return verdict
        if len(self._stretch) == self._pool:
            self._close_stretch()
        self._counts["usable"] += 1
        verdict = self._judge.window(channels, band_hz=band_hz)
        self._stretch.append(verdict)
        self._extend_run(verdict)
        return verdict

    def hear(self, samples: Floats, rate_hz: float) -> Verdict:
        """As `add`, but where one window names no fault the last minute is consulted."""
        if isinstance(self._judge, voting.Judge):
            self._judge.keep_pace()
        alone = self._add(samples, rate_hz)
        if alone.faults or alone.state is State.UNKNOWN:
            return alone
        # Were the flagged windows pooled too, one odd window would echo for a minute.
        together = self._judge.together(self._pool, quiet_only=True)
        adds = together.faults or (together.state.flagged and alone.state is State.OK)
        return self._within_band(together if adds else alone)

    def summary(self) -> Verdict:
        """The verdict on everything heard: that of its worst minute, or of a fault that lasted."""
        self._close_stretch()
        worst, unknown = self._worst, self._unknown
        if worst is None:
            return unknown or Verdict(self.bearing.name, State.UNKNOWN, "There was no audio.")
        # Pooling dilutes a fault that is there for only part of a minute, as under load.
        lasting = self._lasting
        if lasting and set(worst.faults) <= set(lasting.faults):
            worst = max(worst, lasting, key=lambda verdict: _rank(verdict)[:2])
        worst = self._within_band(worst)
        if unknown is None:
            return worst
        lost, total = self._counts["unusable"], self._counts.total()
        # A quiet start or one overload is normal. Lost values mean that the file is not sound.
        doubtful = 4 * lost > total or unknown.reason == quality.NOT_NUMBERS
        if doubtful and not worst.state.flagged:
            return replace(unknown, reason=f"In {lost} of {total} windows: {unknown.reason}")
        return replace(
            worst, reason=f"{worst.reason} Left out {lost} of {total} windows: {unknown.reason}"
        )

    def _extend_run(self, verdict: Verdict) -> None:
        """A run is of windows in a row that put the same fault first."""
        if self._run and self._run[-1].faults[:1] != verdict.faults[:1]:
            self._run.clear()
        self._run.append(verdict)
        if verdict.faults and len(self._run) == self._run.maxlen:
            mildest = min(self._run, key=_rank)
            self._lasting = max(mildest, self._lasting or mildest, key=_rank)

    def _within_band(self, verdict: Verdict) -> Verdict:
        """A model that votes knows the band that it was trained in, and refuses a narrower one."""
        narrow = self._rate_hz < LEAST_OK_RATE_HZ and not self.model.metadata.votes
        if verdict.state is not State.OK or not narrow:
            return verdict
        return replace(
            verdict,
            state=State.UNKNOWN,
            reason=f"No fault heard below {USABLE_BAND * self._rate_hz:.0f} Hz, but most ring "
            f"higher than a sample rate of {self._rate_hz:g} Hz can hold.",
            advice="Check the sample rate given, or record at 16 kHz or more.",
        )

    def _close_stretch(self) -> None:
        if not self._stretch:
            return
        verdict = self._judge.together(self._pool)
        # Where the speed jumps about, pooling can smear what most windows show by themselves.
        typical = sorted(self._stretch, key=_rank)[(len(self._stretch) - 1) // 2]
        if len(self._stretch) > 2 and typical.faults and not verdict.faults:
            verdict = typical
        self._worst = max(verdict, self._worst or verdict, key=_rank)
        self._stretch = []


def _rank(verdict: Verdict) -> tuple[int, bool, float]:
    return _SEVERITY[verdict.state], bool(verdict.faults), max(verdict.scores.values(), default=0)
