"""One measurement of each window. Nothing after it touches samples, but an array's beams.

Each part is worked out when it is first read, and then kept for all other readers: the classifier,
the baseline, the learner and the alarms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import soxr

from listenstick.arrays import Floats
from listenstick.diagnosis.measure import levels
from listenstick.diagnosis.measure.ends import SNAPSHOT_S
from listenstick.diagnosis.measure.signature import Signature, signature_of
from listenstick.diagnosis.measure.spectra import Spectra, spectra_of
from listenstick.diagnosis.measure.swing import Swings, swings_of
from listenstick.diagnosis.measure.windows import misfit, misfit_for_frames, speeds_hz, top_hz_of
from listenstick.diagnosis.metadata import USABLE_BAND, Settings, Stage
from listenstick.diagnosis.screening import Screened, screen
from listenstick.examination import Doubt
from listenstick.machine.bearing import Bearing


@dataclass(frozen=True)
class Setup:
    """What sizes one sensor's spectra: the bearings that it hears, and the model's settings."""

    bearings: Sequence[Bearing] = (Bearing(),)
    settings: Settings = field(default_factory=Settings)
    skipped: tuple[Stage, ...] = ()


@dataclass(frozen=True, eq=False)
class Measurement:
    screened: Screened
    rate_hz: float
    setup: Setup
    _swings: dict[float, Swings] = field(default_factory=dict, init=False)  # by the impacts' rate

    @property
    def seconds(self) -> float:
        return int(self.screened.samples.shape[-1]) / self.rate_hz

    @property
    def band_hz(self) -> float:
        """That the sound fills, as far as the model hears."""
        filled_hz = self.screened.band_hz or USABLE_BAND * self.rate_hz
        return min(filled_hz, USABLE_BAND * self.setup.settings.rate_hz)

    @property
    def usable(self) -> Floats:
        """The channels that passed the screening."""
        faults, samples = self.screened.faults, self.screened.samples
        return samples[[fault is None for fault in faults]] if any(faults) else samples

    def unfit(self, *, votes: bool) -> Doubt | None:
        """Why it can show none of the bearings, to a model that `votes` or to one that does not."""
        settings, fault = self.setup.settings, self.screened.fault
        if fault or votes:
            return fault or misfit_for_frames(self.seconds, settings)
        doubts = [
            misfit(each, self.seconds, self.band_hz, settings) for each in self.setup.bearings
        ]
        return doubts[0] if all(doubts) else None

    def of_beam(self, x: Floats, rate_hz: float) -> "Measurement":
        """Of one channel that an array has made from its microphones."""
        screened = replace(self.screened, samples=x, faults=(None,), of_array=False)
        return Measurement(screened, rate_hz, self.setup)

    def at_model_rate(self, *, levelled: bool = True) -> Floats:
        """Of an array only one channel is `levelled`, since its microphones hear much the same."""
        x = self.usable
        if levelled:
            x = x[: 1 if self.screened.of_array else None]
            x = x - x.mean(axis=1, keepdims=True)
            x /= np.abs(x).max(axis=1, keepdims=True) + np.finfo(x.dtype).tiny
        x, model_hz = x.astype(np.float32, copy=False), self.setup.settings.rate_hz
        return x if self.rate_hz == model_hz else soxr.resample(x.T, self.rate_hz, model_hz).T

    @cached_property
    def spectra(self) -> Spectra:
        """The mean of the channels' spectra. Adding their samples could cancel the fault."""
        setup = self.setup
        first, *others = each = [
            spectra_of(
                x,
                setup.settings,
                shafts_hz=speeds_hz(setup.bearings),
                top_hz=min(max(map(top_hz_of, setup.bearings)), self.band_hz / 2),
                band_hz=self.band_hz,
                fed=any(each.machine_type.fed for each in setup.bearings),
                rattles=any(each.machine_type.rattles for each in setup.bearings),
                skipped=setup.skipped,
            )
            for x in self.at_model_rate()
        ]
        if not others:
            return first
        return replace(
            first,
            roots=np.cbrt(np.mean([one.roots**3 for one in each], axis=0)),
            entropies=np.mean([one.entropies for one in each], axis=0),
            impulsiveness=max(one.impulsiveness for one in each),
        )

    @cached_property
    def signature(self) -> Signature | None:
        """What a baseline compares. None where the window is faulty, or too short even for that."""
        if self.screened.fault:
            return None
        long = self.seconds >= SNAPSHOT_S and self.band_hz >= 2 * levels.RINGING_HZ
        spectra = self.spectra if long else None
        return signature_of(self.usable, self.rate_hz, spectra, array=self.screened.of_array)

    @cached_property
    def bands_db(self) -> levels.BandLevels:
        return levels.band_levels_db(self.screened.samples, self.rate_hz, self.screened.band_hz)

    def swings(self, impacts_hz: float) -> Swings:
        """Every bearing on a sensor has the impacts that name no part."""
        if impacts_hz not in self._swings:
            x = self.usable[0]
            self._swings[impacts_hz] = swings_of(x, self.rate_hz, impacts_hz, self.band_hz)
        return self._swings[impacts_hz]

    @cached_property
    def level_dbfs(self) -> float:
        return levels.level_dbfs(self.usable, self.rate_hz)


def measure(
    samples: Floats, rate_hz: float, setup: Setup | None = None, *, array: bool = False
) -> Measurement:
    """Of one window of channels × samples, by itself."""
    return Measurement(screen(samples, rate_hz, array=array), rate_hz, setup or Setup())
