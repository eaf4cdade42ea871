"""One window of an array's sound, made ready for beams and directions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import soxr

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis.array.geometry import MICROPHONES_M, unit_vectors
from listenstick.dsp import beams, fourier

RATE_HZ = 16_000.0  # the array's own; a faster file holds nothing more

_LOWEST_RATE_HZ = 4000.0  # below it no wave is short enough for so small an array
_BAND_HZ = 8.0
_BROAD_HZ = 250.0
_FEWEST_BINS = 24  # in a band, for a covariance of four microphones
_LOADING = 0.03
_MATCHING_HZ = (200.0, 2000.0)  # where microphones so close hear nearly the same
_FAINTEST = 10 ** (-15 / 10)  # of the loudest microphone's power; sound ones differ by 6 dB at most
_LEAST_COHERENCE = 0.25  # of that between the best pair


@dataclass(frozen=True)
class Beam:
    """Where to listen, and how finely to adapt.

    A room's echoes change little over one band, so a sharp beam, which adapts in each, cancels a
    machine with its echoes. But it also cancels some of its target. A broad one does neither.
    """

    azimuth_deg: float
    elevation_deg: float
    broad: bool = False


@dataclass(frozen=True)
class SoundField:
    """The spectra of the microphones that work, at equal gains."""

    microphones: tuple[int, ...]  # which channels these are
    spectra: Complexes  # bands × microphones × bins, from 0 Hz up to half the rate
    covariance: Complexes  # of each band
    rate_hz: float
    size: int  # of the window, in samples

    @property
    def microphones_m(self) -> Floats:
        return MICROPHONES_M[list(self.microphones)]

    @property
    def band_hz(self) -> float:
        return self.rate_hz / 2 / len(self.spectra)

    @property
    def bin_hz(self) -> float:
        return self.band_hz / int(self.spectra.shape[-1])

    @property
    def hz(self) -> Floats:
        """The middle of each band."""
        return (np.arange(len(self.spectra)) + 0.5) * self.band_hz

    @cached_property
    def shape(self) -> Complexes:
        """The covariance with each band at unit power."""
        shape: Complexes = self.covariance * (1 / self.power[:, None, None])
        return shape

    @cached_property
    def power(self) -> Floats:
        """Of each band, in the mean microphone."""
        total: Floats = np.einsum("bii->b", self.covariance).real
        return total / np.float32(len(self.microphones)) + np.float32(1e-20)

    @cached_property
    def _inverses(self) -> dict[bool, Complexes]:
        """Of the covariance, for sharp beams and for broad ones."""
        starts = np.arange(0, len(self.shape), max(round(_BROAD_HZ / self.band_hz), 1))
        broad = beams.loaded_inverse(np.add.reduceat(self.shape, starts), _LOADING)
        return {
            False: beams.loaded_inverse(self.shape, _LOADING),
            True: broad.repeat(np.diff(starts, append=len(self.shape)), axis=0),
        }

    def weights(self, wanted: Sequence[Beam]) -> Complexes:
        """Bands × beams × microphones."""
        waves = _waves(self.microphones, tuple(wanted), len(self.spectra), self.band_hz)
        weights = np.empty_like(waves)
        for broad in {beam.broad for beam in wanted}:
            rows = [beam.broad == broad for beam in wanted]
            weights[:, rows] = beams.mvdr(self._inverses[broad], waves[:, rows])
        return weights

    def steered(self, beam: Beam) -> Floats:
        """One channel, with the sound from one direction as it was and less of all the rest."""
        return self._samples(self.weights([beam]) @ self.spectra)

    def plain(self) -> Floats:
        """One microphone."""
        return self._samples(self.spectra[:, :1])

    def channels(self) -> Floats:
        return self._samples(self.spectra)

    def _samples(self, bands: Complexes) -> Floats:
        rows = bands.swapaxes(0, 1).reshape(bands.shape[1], -1)
        samples: Floats = fourier.irfft(rows, 2 * rows.shape[1])[:, : self.size]
        return samples


@lru_cache(maxsize=32)
def _waves(
    microphones: tuple[int, ...], wanted: tuple[Beam, ...], bands: int, band_hz: float
) -> Complexes:
    towards = unit_vectors([b.azimuth_deg for b in wanted], [b.elevation_deg for b in wanted])
    hz = (np.arange(bands) + 0.5) * band_hz
    return beams.steering(MICROPHONES_M[list(microphones)], towards, hz)


def field_of(samples: Floats, rate_hz: float) -> SoundField | None:
    """The field in a window of the four screened channels, or None if there is nothing to steer."""
    usable = np.flatnonzero(np.ptp(samples, axis=1) > 0)
    if not usable.size or rate_hz < _LOWEST_RATE_HZ:
        return None
    channels = samples[usable]
    channels -= channels.mean(axis=1, keepdims=True)
    channels /= max(channels.max(), -channels.min())
    channels = channels.astype(np.float32, copy=False)
    if rate_hz > RATE_HZ:
        channels, rate_hz = soxr.resample(channels.T, rate_hz, RATE_HZ).T, RATE_HZ
    size = channels.shape[1]
    bands = fourier.prev_fast_len(
        max(min(round(rate_hz / 2 / _BAND_HZ), size // 2 // _FEWEST_BINS), 1)
    )
    if rate_hz / 2 / bands > _MATCHING_HZ[0]:
        return None
    bins = fourier.next_fast_len(-(-size // (2 * bands)), real=True)
    spectra = fourier.rfft(channels, 2 * bands * bins, bins=bands * bins)
    spectra = spectra.reshape(-1, bands, bins).swapaxes(0, 1)
    del channels  # a slow shaft's window is large
    covariance = beams.cross_spectra(spectra, spectra)

    low, high = (round(hz / (rate_hz / 2) * bands) for hz in _MATCHING_HZ)
    live, gains = _matched(covariance[low:high])
    spectra = spectra.take(live, axis=1)
    spectra *= gains[:, None]
    return SoundField(
        microphones=tuple(int(channel) for channel in usable[live]),
        spectra=spectra,
        covariance=covariance[:, live][:, :, live] * np.outer(gains, gains),
        rate_hz=rate_hz,
        size=size,
    )


def _matched(covariance: Complexes) -> tuple[list[int], Floats]:
    """The microphones that hear the room, and the gains that make them equal.

    A broken one may give faint or loud noise of its own rather than silence.
    """
    power = np.einsum("bii->bi", covariance).real.astype(np.float64) + 1e-30
    coherence = (np.square(np.abs(covariance)) / (power[:, None] * power[..., None])).mean(axis=0)
    np.fill_diagonal(coherence, 0)
    hears = coherence.max(axis=0) >= _LEAST_COHERENCE * coherence.max()
    # Bands count by their power, up to the median: those where self-noise rules say nothing.
    total = power[:, hears].sum(axis=1)
    level = np.exp(np.average(np.log(power), axis=0, weights=np.minimum(total, np.median(total))))
    live = hears & (level >= _FAINTEST * level[hears].max())
    return np.flatnonzero(live).tolist(), (level[live] ** -0.5).astype(np.float32)
