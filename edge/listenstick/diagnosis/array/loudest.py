"""The directions of the strongest sources, whatever they sound like.

A beam of so small an array is wider than the gap between two machines. So the coherence between
the microphones is fitted instead, as the sum of a few plane waves and of the room's echoes.
"""

from dataclasses import dataclass

import numpy as np

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis.array import geometry
from listenstick.diagnosis.array.geometry import MICROPHONES_M, TOP_HZ, apart_deg
from listenstick.diagnosis.array.sound_field import SoundField
from listenstick.diagnosis.metadata import USABLE_BAND
from listenstick.dsp import beams, fourier
from listenstick.results import Direction

MOST_SOURCES = 4

_BIN_HZ = 31.25
_PATCH = 4  # bins in a band, and frames in a patch of it
# A patch that one direct sound rules is coherent, and weighs this power of that. So sources that
# take turns, as voices do, stand out of the echoes. Steady ones are not affected.
_SHARPNESS = 6
_GROUP = 8  # bands over which a source's share of the sound is taken to be even
_LOW_HZ = 750.0  # longer waves hardly differ across the array
_FEWEST_PATCHES = 8  # half a second
_LEAST_SHARE = 0.035  # twice what half a second of diffuse noise reaches
_LEAST_STRENGTH = 0.22  # against the strongest source's share; most echoes are weaker
_GAP = 0.4  # between two sources, in the grid's x and y
_ECHO_DEG = 30.0  # the floor's and the ceiling's echoes have their source's azimuth
_ERROR = 0.015  # in x and y, of a source that has all the sound
_ROUNDS = 6


@dataclass(frozen=True)
class LoudSource:
    direction: Direction
    share: float  # of the sound, with every frequency counting alike


class SourceFinder:
    """Adds up the coherence of any number of windows, in constant memory."""

    def __init__(self) -> None:
        # The sum over a band's patches, and their number, for each set of working microphones.
        self._sums: dict[tuple[int, ...], tuple[Complexes | float, int]] = {}

    def add(self, field: SoundField) -> None:
        patches = _patches(field)
        if len(field.microphones) < geometry.FEWEST_MICROPHONES or patches is None:
            return
        each = beams.cross_spectra(patches, patches)
        weights = np.square(np.abs(each)).sum(axis=(2, 3), keepdims=True) ** _SHARPNESS
        mean = (each * weights).sum(axis=1) / (weights.sum(axis=1) + 1e-20)
        total, count = self._sums.get(field.microphones, (0.0, 0))
        self._sums[field.microphones] = total + each.shape[1] * mean, count + each.shape[1]

    @property
    def heard(self) -> bool:
        """Whether enough microphones gave enough sound to tell."""
        return any(count >= _FEWEST_PATCHES for _, count in self._sums.values())

    def sources(self) -> list[LoudSource]:
        """The strongest first. Sound that comes from all sides gives none."""
        if not self.heard:
            return []
        microphones, (total, count) = max(self._sums.items(), key=lambda item: item[1][1])
        fit = _CoherenceFit(MICROPHONES_M[list(microphones)], np.asarray(total) / count)
        flats: list[Floats] = []
        for _ in range(MOST_SOURCES):
            trial = [*flats, fit.best(flats)]
            for _ in range(_ROUNDS * len(trial)):  # each was drawn towards those found after it
                trial = [*trial[1:], fit.best(trial[1:])]
            shares = fit.shares(trial)
            if shares.min() < max(_LEAST_SHARE, _LEAST_STRENGTH * shares.max()):
                break
            flats = trial
        found: list[LoudSource] = []
        shares = fit.shares(flats)
        for at in np.argsort(-shares):
            direction = geometry.direction(flats[at], _ERROR / shares[at])
            if all(
                apart_deg(direction.azimuth_deg, f.direction.azimuth_deg) > _ECHO_DEG for f in found
            ):
                found.append(LoudSource(direction, float(shares[at])))
        return found


def _patches(field: SoundField) -> Complexes | None:
    """Bands × times × microphones × the cells of a patch, each cell at unit power."""
    size = round(field.rate_hz / _BIN_HZ)
    times = (field.size // (size // 2) - 2) // _PATCH
    if times < 1:
        return None
    top_hz = min(TOP_HZ, USABLE_BAND * field.rate_hz)
    bands = int((top_hz - _LOW_HZ) / (_BIN_HZ * _PATCH * _GROUP)) * _GROUP
    frames = np.lib.stride_tricks.sliding_window_view(field.channels(), size, axis=1)
    cells = fourier.rfft(
        frames[:, :: size // 2][:, : times * _PATCH] * np.hanning(size).astype("f4")
    )
    cells = cells[..., round(_LOW_HZ / _BIN_HZ) :][..., : bands * _PATCH]
    cells /= np.sqrt(np.square(np.abs(cells)).mean(axis=0)) + 1e-20
    cells = cells.reshape(len(cells), times, _PATCH, bands, _PATCH).transpose(3, 1, 0, 2, 4)
    patches: Complexes = cells.reshape(*cells.shape[:3], -1)
    return patches


class _CoherenceFit:
    """Least squares on the coherence of each pair of microphones, free in each group of bands."""

    def __init__(self, microphones_m: Floats, coherence: Complexes) -> None:
        self._microphones_m = microphones_m
        self._hz = _LOW_HZ + _BIN_HZ * (_PATCH * np.arange(len(coherence)) + (_PATCH - 1) / 2)
        self._pairs = np.triu_indices(len(microphones_m), 1)
        echoes = beams.diffuse_coherence(microphones_m, self._hz)[:, *self._pairs, None]
        self._echoes = echoes / np.linalg.norm(echoes, axis=1, keepdims=True)
        self._heard = self._columns(coherence[:, None])
        self._grid = self._waves(geometry.GRID)

    def best(self, others: list[Floats]) -> Floats:
        """The x and y of the wave that explains most of what the others leave."""
        basis = np.linalg.qr(self._model(others))[0]
        left = self._heard - basis @ (basis.mT @ self._heard)
        whole = np.square(self._grid).sum(axis=1)
        novelty = np.maximum(whole - np.square(basis.mT @ self._grid).sum(axis=1), whole / 5)
        gains = (np.square(np.maximum((left.mT @ self._grid)[:, 0], 0)) / novelty).sum(axis=0)
        apart = np.all([geometry.distances(flat) > _GAP for flat in others], axis=0)
        return geometry.summit(gains, int((gains * apart).argmax()))

    def shares(self, flats: list[Floats]) -> Floats:
        model = self._model(flats)
        # Low bands hardly tell two waves apart, and must not set them against each other.
        steadied = model.mT @ model + 0.5 * np.eye(len(flats))
        by_group = np.linalg.solve(steadied, model.mT @ self._heard)[..., 0]
        shares: Floats = np.maximum(by_group, 0).mean(axis=0)
        return shares

    def _model(self, flats: list[Floats]) -> Floats:
        return self._waves(np.pad(np.reshape(flats, (-1, 2)), ((0, 0), (0, 1))))

    def _waves(self, towards: Floats) -> Floats:
        waves = beams.steering(self._microphones_m, towards, self._hz)
        return self._columns(waves[..., :, None] * waves[..., None, :].conj())

    def _columns(self, matrices: Complexes | Floats) -> Floats:
        """From bands × n matrices to groups × real numbers × n, less what echoes could explain."""
        pairs = matrices[:, :, *self._pairs].swapaxes(1, 2)
        pairs = pairs - self._echoes * (self._echoes * pairs.real).sum(axis=1, keepdims=True)
        pairs = pairs.reshape(len(pairs) // _GROUP, _GROUP * pairs.shape[1], pairs.shape[2])
        return np.concatenate([pairs.real, pairs.imag], axis=1).astype(np.float32)
