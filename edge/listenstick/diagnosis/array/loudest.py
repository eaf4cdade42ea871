"""The directions of the strongest sources, whatever they sound like.

Each small patch of time and frequency votes for the direction that fits it best. Even sources
that are closer than any beam's width seldom rule the same patch, so their votes stay apart.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from listenstick.arrays import Complexes, Floats
from listenstick.diagnosis.array import sky
from listenstick.diagnosis.array.field import Field
from listenstick.diagnosis.array.geometry import MICROPHONES_M, SPACING_M, TOP_HZ, apart_deg
from listenstick.diagnosis.verdict import Direction
from listenstick.dsp import beams

MOST_SOURCES = 4

_BIN_HZ = 31.25
_PATCH = 4  # frames, and bins
_LOW_HZ = 750.0  # longer waves hardly differ across the array
_WHITE = 1.0  # the microphones' own noise, against the room's echoes, as assumed
_SHARPNESS = 8  # the power of its fit that a vote weighs
_BLUR = 0.09  # of the votes, in the sky's x and y
_OVER_CHANCE = 2.2  # times the votes that noise gives a direction
_LEAST_STRENGTH = 0.05  # most echoes get less
_FEWEST_PATCHES = 8  # in a band
_LONE_BANDS = 2  # a room gives a tone any direction, so a source must fill more bands than this
_GAP = 0.35  # between two sources, in x and y
_ECHO_DEG = 30.0


@dataclass(frozen=True)
class Loud:
    direction: Direction
    strength: float  # its votes over those of the strongest source


class Poll:
    """Collects the votes of any number of windows, in constant memory."""

    def __init__(self) -> None:
        # Votes as bands × directions, and patches in a band, for each set of working microphones.
        self._tallies: dict[tuple[int, ...], tuple[Floats | float, int]] = {}

    def add(self, field: Field) -> None:
        patches = _patches(field.channels(), field.rate_hz)
        if len(field.microphones) >= sky.FEWEST_MICROPHONES and patches.size:
            votes, count = self._tallies.get(field.microphones, (0.0, 0))
            votes = votes + _votes(patches, field.microphones)
            self._tallies[field.microphones] = votes, count + patches.shape[1]

    @property
    def heard(self) -> bool:
        """Whether enough microphones gave enough sound to tell."""
        return any(count >= _FEWEST_PATCHES for _, count in self._tallies.values())

    def sources(self) -> list[Loud]:
        """The strongest first. Sound that comes from all sides gives none."""
        if not self.heard:
            return []
        microphones, (tally, count) = max(self._tallies.items(), key=lambda item: item[1][1])
        votes = np.array(tally) / count
        # Few patches can fall anywhere.
        chance = _chance(microphones, len(votes)) * (_OVER_CHANCE + 8 / np.sqrt(count))
        found: list[Loud] = []
        most = 0.0
        open_sky = np.ones(len(sky.GRID), bool)
        while len(found) < MOST_SOURCES:
            support = np.sort(_blurred(votes), axis=0)[:-_LONE_BANDS].sum(axis=0)
            at = int((support * (open_sky & (support > chance))).argmax())
            most = max(most, support[at])
            if support[at] <= max(chance[at], _LEAST_STRENGTH * most) or not open_sky[at]:
                break
            offsets = _aliased(sky.GRID[:, :2] - sky.GRID[at, :2], len(votes))
            taken = np.linalg.norm(offsets, axis=-1) < _GAP
            weights = votes * np.exp(-0.25 * np.square(offsets / _BLUR).sum(axis=-1))
            flat = sky.GRID[at, :2] + np.tensordot(weights, offsets) / weights.sum()
            votes[taken] = 0
            open_sky &= sky.distances(flat) >= _GAP
            direction = sky.direction(flat, _BLUR * np.sqrt(chance[at] / support[at]))
            if all(_apart(direction, other.direction) for other in found):
                found.append(Loud(direction, float(support[at] / most)))
        return found


def _apart(one: Direction, other: Direction) -> bool:
    """The floor's and the ceiling's echoes have their source's azimuth."""
    vague = max(one.uncertainty_deg, other.uncertainty_deg) > _ECHO_DEG
    return vague or apart_deg(one.azimuth_deg, other.azimuth_deg) > _ECHO_DEG


def _aliased(offsets: Floats, bands: int) -> Floats:
    """Differences in x or y as each band hears them: short waves fit several directions alike."""
    period = (beams.SOUND_M_PER_S / SPACING_M / _band_hz(bands))[:, None, None]
    wrapped: Floats = (offsets + period / 2) % period - period / 2
    return wrapped


def _blurred(votes: Floats) -> Floats:
    """Each vote spread about its direction and its aliases. Only the true one is in every band."""
    side = np.unique(sky.GRID[:, 0])
    rows, columns = np.searchsorted(side, sky.GRID[:, :2].T)
    square = np.zeros((len(votes), side.size, side.size))
    square[:, rows, columns] = votes
    blur = np.exp(-0.5 * np.square(_aliased(side[:, None] - side, len(votes)) / _BLUR))
    blurred: Floats = (blur @ square @ blur)[:, rows, columns]
    return blurred


def _band_hz(bands: int) -> Floats:
    return _LOW_HZ + _BIN_HZ * (_PATCH * np.arange(bands) + (_PATCH - 1) / 2)


def _patches(channels: Floats, rate_hz: float) -> Complexes:
    """Bands × times × microphones × the cells of a patch."""
    size = round(rate_hz / _BIN_HZ)
    times = max(channels.shape[1] - size // 2 - 1, 0) // (size // 2) // _PATCH
    if not times:
        return np.zeros(0, np.complex64)
    frames = np.lib.stride_tricks.sliding_window_view(channels, size, axis=1)[:, :: size // 2]
    cells = fft.rfft(frames[:, : times * _PATCH] * np.hanning(size).astype(np.float32))
    first = round(_LOW_HZ / _BIN_HZ)
    bands = int((min(TOP_HZ, 0.47 * rate_hz) - _LOW_HZ) / _BIN_HZ) // _PATCH
    cells = cells[..., first : first + bands * _PATCH].reshape(-1, times, _PATCH, bands, _PATCH)
    patches: Complexes = cells.transpose(3, 1, 0, 2, 4).reshape(bands, times, len(channels), -1)
    return patches


def _votes(patches: Complexes, microphones: tuple[int, ...]) -> Floats:
    whitening, waves = _whitened_waves(microphones, len(patches))
    cells = whitening[:, None] @ patches
    cells /= np.linalg.norm(cells, axis=2, keepdims=True) + 1e-20
    matrices = beams.cross_spectra(cells, cells).reshape(*patches.shape[:2], -1)
    votes = np.zeros(waves.shape[:2])
    for band, hz in enumerate(_band_hz(len(patches))):
        fits = (matrices[band] @ sky.pairs(waves[band]).T).real
        weights = fits.max(axis=1) ** _SHARPNESS * hz  # shorter waves point better
        votes[band] = np.bincount(fits.argmax(axis=1), weights, len(sky.GRID))
    return votes


@cache
def _whitened_waves(microphones: tuple[int, ...], bands: int) -> tuple[Complexes, Complexes]:
    """What makes a room's echoes favour no direction, and the plane waves after it."""
    microphones_m, hz = MICROPHONES_M[list(microphones)], _band_hz(bands)
    background = beams.diffuse_coherence(microphones_m, hz) + _WHITE * np.eye(len(microphones))
    whitening = np.linalg.inv(np.linalg.cholesky(background)).astype(np.complex64)
    waves = beams.steering(microphones_m, sky.GRID, hz) @ whitening.swapaxes(1, 2)
    return whitening, waves / np.linalg.norm(waves, axis=-1, keepdims=True)


@cache
def _chance(microphones: tuple[int, ...], bands: int) -> Floats:
    """Each direction's blurred votes from diffuse noise or self-noise, whichever gives more."""
    noise = np.random.default_rng(0).standard_normal((len(microphones), 160_000), np.float32)
    own = _patches(noise, 16_000)[:bands]
    coherence = beams.diffuse_coherence(MICROPHONES_M[list(microphones)], _band_hz(bands))
    mixing = np.linalg.cholesky(coherence + 1e-6 * np.eye(len(microphones))).astype(np.float32)
    each = [_blurred(_votes(patches, microphones)) for patches in (own, mixing[:, None] @ own)]
    chance: Floats = np.sum(each, axis=1).max(axis=0) / own.shape[1]
    return chance
