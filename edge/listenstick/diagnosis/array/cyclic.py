"""Where the sound that repeats at one rate comes from.

Impacts at a rate α tie each frequency f to f + α, and steady noise does not. So the cyclic
cross-spectra, between f and f + α, hold the impacts alone and can be steered like ordinary ones.

Sources that were found in all of the buffered sound stand for a few windows, so a further source at
the same rate may be noticed up to three windows late.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis.array import geometry
from listenstick.diagnosis.array.geometry import LOW_HZ, MICROPHONES_M, TOP_HZ
from listenstick.diagnosis.array.scan import HARMONICS
from listenstick.diagnosis.array.sound_field import SoundField
from listenstick.diagnosis.metadata import USABLE_BAND
from listenstick.dsp import beams
from listenstick.machine.bearing import SAME_RATE
from listenstick.results import Direction

_BAND_HZ = 275.0  # steering hardly changes over this
_GROUP = 4  # bands that are added in phase; further apart, a bearing's resonances are out of step
_LOADING = 0.15  # more than a beam's, since whitening a loud fault away would lift its echoes
_LINES = (3, 2, 1)  # bins taken about each harmonic
# A source's fit over that of the median direction. A second must also stand out from echoes.
_LEAST_CONTRAST, _LEAST_SECOND_CONTRAST = 3.0, 4.5
_LEAST_SHARE = 0.1  # of the first source's fit, below which a source may be its echo
_ROUNDS = 2


@dataclass(frozen=True)
class CyclicCrossSpectra:
    """One window's cross-spectra at one rate, after the steady sound has been whitened."""

    microphones: tuple[int, ...]
    band_hz: float
    matrices: Complexes  # lines × bands × microphones × microphones
    inverse: Complexes  # the whitening, for each band


@dataclass(frozen=True)
class Source:
    direction: Direction
    flat: Floats  # the direction's x and y


def cyclic_of(field: SoundField, envelope: Floats, rate_hz: float) -> CyclicCrossSpectra:
    """At those bins near the rate's harmonics where the `envelope` spectrum is highest."""
    count, size, bins = field.spectra.shape
    inverse = beams.loaded_inverse(field.shape, _LOADING)
    whitened = np.empty((size, count * bins), np.complex64)
    by_band = whitened.reshape(size, count, bins).swapaxes(0, 1)
    np.matmul(inverse * field.power[:, None, None] ** -0.5, field.spectra, out=by_band)

    width = round(_BAND_HZ / field.bin_hz)
    first = round(LOW_HZ / field.bin_hz)
    top_hz = min(TOP_HZ + _BAND_HZ, USABLE_BAND * field.rate_hz)
    bands = int((top_hz - LOW_HZ) / (_BAND_HZ * _GROUP)) * _GROUP

    def banded(offset: int) -> Complexes:
        part: Complexes = whitened[:, first + offset : first + offset + bands * width]
        return part.reshape(size, bands, width).swapaxes(0, 1)

    matrices = []
    for line in _lines(envelope, rate_hz / field.bin_hz):
        # Half each way keeps the band's middle, for which it is steered.
        up = min(max(line // 2, line - first), count * bins - first - bands * width)
        if line - up <= first:
            matrices.append(beams.cross_spectra(banded(up), banded(up - line)))
    edges = (first + width * np.arange(bands + 1)) // bins
    mean_inverse = np.add.reduceat(inverse[: edges[-1]], edges[:-1]) / np.diff(edges)[:, None, None]
    return CyclicCrossSpectra(
        field.microphones,
        _BAND_HZ,
        np.array(matrices, np.complex64).reshape(-1, bands, size, size),
        mean_inverse.astype(np.complex64),
    )


def _lines(envelope: Floats, rate: float) -> list[int]:
    lines: list[int] = []
    for harmonic, count in zip(HARMONICS, _LINES, strict=True):
        low = max(int(harmonic * rate * (1 - SAME_RATE)), 1)
        near = envelope[low : int(harmonic * rate * (1 + SAME_RATE)) + 2]
        lines += [low + int(at) for at in np.argsort(-near)[:count] if near[at] > 0]
    return lines


def cyclic_sources(
    windows: Sequence[CyclicCrossSpectra],
    *,
    most: int = 1,
    beside: Sequence[CyclicCrossSpectra] = (),
) -> list[Source]:
    """Up to `most` directions that together explain the cross-spectra, the strongest first.

    Loud blows at random tie all frequencies together, so a deck seems to repeat at any rate. Each
    direction is therefore set against what it shows at a rate `beside` this one, if that is given.
    """
    if (fit := _fit_of(windows)) is None:
        return []
    unrelated = _fit_of(beside) if beside else None
    chance = unrelated.gains([]) if unrelated else np.zeros(len(geometry.GRID), np.float32)

    def best(others: Sequence[int]) -> int:
        return int((fit.gains(others) - chance).argmax())

    chosen: list[int] = []
    sources: list[Source] = []
    for _ in range(most):
        trial = [*chosen, best(chosen)]
        for _ in range(_ROUNDS * bool(chosen)):  # one source alone was drawn towards the other
            for _ in trial:
                trial = [*trial[1:], best(trial[1:])]
        maps = [fit.gains(trial[:n] + trial[n + 1 :]) for n in range(len(trial))]
        peaks = np.array([gains[at] for gains, at in zip(maps, trial, strict=True)])
        contrasts = peaks / np.maximum(np.median(maps, axis=1), chance[trial] + 1e-30)
        least = _LEAST_SECOND_CONTRAST if chosen else _LEAST_CONTRAST
        if contrasts.min() < least or peaks.min() < _LEAST_SHARE * peaks.max():
            break
        chosen = trial
        sources = []
        for n in np.argsort(-peaks):
            flat = geometry.summit(maps[n], trial[n])
            sources.append(Source(geometry.direction(flat, fit.error(maps[n], trial[n])), flat))
    return sources


def _fit_of(windows: Sequence[CyclicCrossSpectra]) -> "_CyclicFit | None":
    microphones = windows[-1].microphones
    windows = [w for w in windows if w.microphones == microphones]
    matrices = np.concatenate([w.matrices for w in windows])
    if len(microphones) < geometry.FEWEST_MICROPHONES or not matrices.size:
        return None
    inverse = np.mean([w.inverse for w in windows], axis=0, dtype="c8")
    return _CyclicFit(microphones, matrices, inverse)


class _CyclicFit:
    """Least squares of the cross-spectra on those of plane waves, free in each line and group."""

    def __init__(self, microphones: tuple[int, ...], matrices: Complexes, inverse: Complexes):
        lines, bands = matrices.shape[:2]
        self._inverse = inverse
        self._waves, pairs = _waves(microphones, bands)
        self._norms = (pairs @ inverse.reshape(bands, -1, 1)).real[..., 0]
        steered = pairs @ matrices.reshape(lines, bands, -1).transpose(1, 2, 0).copy()
        steered.view(np.float32)[:] *= (1 / self._norms)[..., None]
        self._steered = self._grouped(steered)  # groups × directions × lines
        self._power = np.square(np.abs(self._steered)).sum(axis=-1)

    def gains(self, others: Sequence[int]) -> Floats:
        """How much more each direction explains than the `others` do."""
        if not others:
            alone: Floats = self._power.sum(axis=0)
            return alone
        overlap = self._waves.conj() @ self._inverse @ self._waves[:, others].swapaxes(1, 2)
        norms = self._norms[..., None] * self._norms[:, None, others]
        alike = self._grouped(np.square(np.abs(overlap)) / norms)
        shares = alike @ np.linalg.inv(alike[:, others] + 1e-3 * np.eye(len(others), dtype="f4"))
        left = self._steered - shares.astype(np.complex64) @ self._steered[:, others]
        novelty = np.maximum(1 - (shares * alike).sum(axis=-1), 0.3)
        gains: Floats = (np.square(np.abs(left)).sum(axis=-1) / novelty).sum(axis=0)
        return gains

    def error(self, gains: Floats, at: int) -> float:
        """The radius, in the grid's x and y, of the directions that noise could have put on top."""
        noise = float(np.median(gains))
        return geometry.reach(
            gains, at, drop=0.5 * np.sqrt(gains[at] * noise / self._steered.shape[-1])
        )

    @staticmethod
    def _grouped(by_band: NDArray[Any]) -> NDArray[Any]:
        groups = by_band.reshape(-1, _GROUP, *by_band.shape[1:])
        means: NDArray[Any] = groups.sum(axis=1) * (1 / _GROUP)  # mean divides, which is slower
        return means


@lru_cache(maxsize=2)
def _waves(microphones: tuple[int, ...], bands: int) -> tuple[Complexes, Complexes]:
    hz = LOW_HZ + _BAND_HZ * (np.arange(bands) + 0.5)
    waves = beams.steering(MICROPHONES_M[list(microphones)], geometry.GRID, hz)
    return waves, geometry.pairs(waves)


BUFFERED_WINDOWS = 4

_SECONDS = 12.0
_BESIDE = 1.06  # times a rate: clear of its lines, and short of its first sideband
_SHARED_FIT = 0.015  # rates within this share have one fit; another family must get its own

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class _BufferedWindow:
    field: SoundField
    envelope: Floats  # the spectrum that shows the bearing's lines best
    cyclic: dict[float, CyclicCrossSpectra]  # by rate, as far as asked for

    def at(self, rate_hz: float) -> CyclicCrossSpectra:
        return _once(self.cyclic, rate_hz, lambda: cyclic_of(self.field, self.envelope, rate_hz))

    def beside(self, rate_hz: float) -> CyclicCrossSpectra:
        return cyclic_of(self.field, np.ones_like(self.envelope), _BESIDE * rate_hz)


class WindowBuffer:
    """The latest windows. Machines do not move, so a fit to a full buffer stands for a while."""

    def __init__(self, window_s: float, *, most_sources: int, fed: bool = False) -> None:
        count = min(max(int(_SECONDS / window_s), 1), BUFFERED_WINDOWS)
        self._windows: deque[_BufferedWindow] = deque(maxlen=count)
        self._most_sources, self._fed = most_sources, fed
        # By rate: the sources, and for how many more windows they stand.
        self._sources: dict[float, tuple[list[Source], int]] = {}
        self._broken = False

    @property
    def fields(self) -> list[SoundField]:
        return [window.field for window in self._windows]

    def end(self) -> None:
        """A gap. The windows stay until the next one comes, for the summary."""
        self._broken = True

    def add(self, field: SoundField, envelope: Floats) -> None:
        if self._broken or (self._windows and self._windows[-1].field.rate_hz != field.rate_hz):
            self._windows.clear()
            self._sources.clear()
        self._windows.append(_BufferedWindow(field, envelope, {}))
        self._sources = {hz: (fit, left - 1) for hz, (fit, left) in self._sources.items() if left}
        self._broken = False

    def sources(self, rate_hz: float) -> list[Source]:
        """Where impacts at this rate come from, the strongest first."""

        def find() -> tuple[list[Source], int]:
            each = [window.at(rate_hz) for window in self._windows]
            beside = [window.beside(rate_hz) for window in self._windows if self._fed]
            found = cyclic_sources(each, most=self._most_sources, beside=beside)
            settled = found and len(each) == self._windows.maxlen
            return found, BUFFERED_WINDOWS - 1 if settled else 0

        return _once(self._sources, rate_hz, find)[0] if self._windows else []


def _once(known: dict[float, _Result], rate_hz: float, work: Callable[[], _Result]) -> _Result:
    for known_hz, result in known.items():
        if abs(known_hz / rate_hz - 1) < _SHARED_FIT:
            return result
    known[rate_hz] = work()
    return known[rate_hz]
