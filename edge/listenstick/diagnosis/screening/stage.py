"""Every check of a window's channels, and what the checks of a stream add up to."""

from collections import Counter, deque
from dataclasses import dataclass, replace

import numpy as np
import soxr

from listenstick.arrays import Floats
from listenstick.diagnosis import quality
from listenstick.diagnosis.band import filled_hz
from listenstick.diagnosis.screening import glitches, speech_codec
from listenstick.diagnosis.screening.microphones import clicking, hissing
from listenstick.diagnosis.screening.repeats import repeats
from listenstick.examination import BadChannel, Doubt, Examination
from listenstick.results import Cause

_SHORTEST = 100  # samples; fewer would all seem clipped, and are refused as too short
_FEWEST_SAMPLES = 1024  # with fewer, no pattern can be told from chance
_OVERSAMPLED = 0.35  # a band under this share of the rate spreads a glitch over many samples
_COMPARED = 8  # the last eighth of a window is sought in what came before
_FEWEST_GAPS = 2  # in a window; one may be where two takes were joined
_REMEMBERED = 3  # windows, which bounds the cost and the longest loop that is found
_MINOR_SHARE = 0.25  # of the windows; a quiet start or one overload is normal


@dataclass(frozen=True)
class Screened:
    samples: Floats  # with each faulty channel set to zero
    faults: tuple[Doubt | None, ...]  # of each channel
    of_array: bool
    band_hz: float  # that they fill
    doubts: tuple[Doubt, ...] = ()  # that leave the samples worth examining

    @property
    def bad_channels(self) -> tuple[BadChannel, ...]:
        faults = enumerate(self.faults)
        return tuple(BadChannel(n, fault.cause, self.of_array) for n, fault in faults if fault)

    def noted(self, examination: Examination) -> Examination:
        """The examination of these samples, with what was wrong with them."""
        doubts = (*self.doubts, *examination.doubts)
        return replace(examination, doubts=doubts, bad_channels=self.bad_channels)

    @property
    def fault(self) -> Doubt | None:
        """Why no channel is left, if none is."""
        return self.faults[0] if all(self.faults) else None


def screen(samples: Floats, rate_hz: float, *, array: bool = False) -> Screened:
    """Check channels × samples. Those of an `array` should all hear the same."""
    if samples.shape[-1] < _SHORTEST:
        return Screened(samples, (None,) * len(samples), array, 0.0)
    faults = [quality.defect(x) for x in samples]
    doubts: tuple[Doubt, ...] = ()
    usable = [n for n, fault in enumerate(faults) if fault is None]
    band_hz = 0.0
    if usable and samples.shape[-1] >= _FEWEST_SAMPLES:
        scaled = _scaled(samples[usable] if any(faults) else samples)
        band_hz = filled_hz(scaled, rate_hz)
        causes, unsure = _causes(scaled, rate_hz, band_hz, array=array)
        for n, cause in zip(usable, causes, strict=True):
            faults[n] = Doubt(cause) if cause else None
        doubts = (Doubt(unsure),) if unsure else ()
    if any(faults):
        samples = samples.copy()
        samples[[fault is not None for fault in faults]] = 0
    return Screened(samples, tuple(faults), array, band_hz, doubts)


def _scaled(samples: Floats) -> Floats:
    centred = samples - samples.mean(axis=-1, keepdims=True)
    centred /= max(centred.max(), -centred.min())
    scaled: Floats = centred.astype(np.float32, copy=False)
    return scaled


def _causes(
    samples: Floats, rate_hz: float, band_hz: float, *, array: bool
) -> tuple[list[Cause | None], Cause | None]:
    """Each channel's fault, and any of them that could yet be the machine's sound."""
    if _OVERSAMPLED * rate_hz > band_hz >= _FEWEST_SAMPLES * rate_hz / samples.shape[-1]:
        samples, rate_hz = soxr.resample(samples.T, rate_hz, 2 * band_hz).T, 2 * band_hz
    causes: list[Cause | None] = [None] * len(samples)
    for n, x in enumerate(samples):
        # An array's channels come in one buffer, so one that does not repeat speaks for all.
        fresh = array and None in causes[:n]
        if glitches.gaps(x) >= _FEWEST_GAPS:
            causes[n] = Cause.DROPOUTS
        elif not fresh and repeats(x, rate_hz, band_hz=band_hz, last=x.size // _COMPARED):
            causes[n] = Cause.REPEATING
    heard = {n: glitches.transients(x) for n, x in enumerate(samples) if not causes[n]}
    unsure = None
    if len(heard) > 1:
        found = clicking(list(heard.values()), array=array)
        hiss = hissing(samples[list(heard)], rate_hz, band_hz=band_hz, array=array)
        for (n, one), cause, hisses in zip(heard.items(), found, hiss, strict=True):
            # Noise has no transients. A loud channel that has is hearing something.
            plain_noise = hisses and (array or one.tall.size < glitches.FEWEST)
            causes[n] = cause or (Cause.HISS if plain_noise else None)
            regular = cause is Cause.CRACKLE and not array and _regular(one)
            if regular or (causes[n] is Cause.HISS and len(heard) == 2):
                unsure = causes[n]
    for n, one in heard.items():
        if not causes[n] and glitches.has_joins(one):
            causes[n] = Cause.DROPOUTS
    # Lost samples are the whole stream's, even where only some channels show the joins.
    if 2 * sum(causes[n] is Cause.DROPOUTS for n in heard) >= len(samples):
        causes = [cause or Cause.DROPOUTS for cause in causes]
    return causes, unsure


def _regular(one: glitches.Transients) -> bool:
    low, high = np.quantile(np.diff(one.tall), [0.25, 0.6])
    return bool(high < 1.1 * low)


class Screening:
    """Screens one stream's windows in turn, and keeps count of what it found.

    If it `may_be_coded`, its first windows are searched for a speech codec until that is settled.
    """

    def __init__(self, *, array: bool, may_be_coded: bool = False) -> None:
        self._array = array
        self._coded = 0.0 if may_be_coded else -1.0  # log odds; once under 0, it is not
        self._recent: deque[Floats] = deque(maxlen=_REMEMBERED)
        self._windows = 0
        self._lost: list[Doubt] = []  # the first of each cause
        self._counts: Counter[Cause] = Counter()
        self._doubted: Counter[Cause] = Counter()
        self._bad: Counter[BadChannel] = Counter()
        self._lossy: Doubt | None = None

    def check(
        self, samples: Floats, rate_hz: float, *, gap: bool = False, lossy: str | None = None
    ) -> Screened:
        """The next window. `lossy` names a codec too poor to carry impacts."""
        found = screen(samples, rate_hz, array=self._array)
        self._windows += 1
        if gap or found.fault:
            self._recent.clear()
        if fault := found.fault:
            self._lost += [fault] * (fault.cause not in self._counts)
            self._counts[fault.cause] += 1
            return found
        x = found.samples[found.faults.index(None)]
        if not lossy and 0 <= self._coded < speech_codec.SURE:
            self._coded += speech_codec.log_odds(_scaled(x), rate_hz)
        if self._coded >= speech_codec.SURE:
            lossy = lossy or speech_codec.NAME
        if self._loops(x, rate_hz, found.band_hz):
            found = replace(found, doubts=(Doubt(Cause.REPEATING), *found.doubts))
        self._doubted.update(doubt.cause for doubt in found.doubts)
        self._bad.update(found.bad_channels)
        if lossy:
            self._lossy = Doubt(Cause.LOSSY, subject=lossy)
            found = replace(found, doubts=(*found.doubts, self._lossy))
        return found

    def summary(self, examination: Examination) -> Examination:
        """The examination of everything heard, with what lasted of the screening's findings."""
        lost, minor = self._counts.total(), _MINOR_SHARE * self._windows
        doubts = [Doubt(cause) for cause, count in self._doubted.items() if count > minor]
        doubts += [self._lossy] if self._lossy else []
        if lost:
            # Lost values mean that the file is not sound, however few they are.
            broken = [each for each in self._lost if each.cause is Cause.NOT_NUMBERS]
            loss = max(broken or self._lost, key=lambda each: self._counts[each.cause])
            if lost == self._windows:
                return Examination(examination.bearing, doubts=(loss,))
            loss = replace(loss, windows=(lost, self._windows))
            doubts = [loss] * bool(broken or lost > minor) + doubts
            examination = replace(examination, left_out=loss)
        bad = {each.index: each for each, count in self._bad.most_common()[::-1] if count > minor}
        return replace(
            examination,
            doubts=(*doubts, *examination.doubts),
            bad_channels=tuple(bad[index] for index in sorted(bad)),
        )

    def _loops(self, x: Floats, rate_hz: float, band_hz: float) -> bool:
        """Whether the window is a copy of earlier ones. It is real sound then, but not of now."""
        if x.size < _FEWEST_SAMPLES:
            return False
        self._recent.append(_scaled(x))
        if len(self._recent) < 2:
            return False
        joined = np.concatenate(self._recent)
        return repeats(joined, rate_hz, band_hz=band_hz, last=x.size // _COMPARED)
