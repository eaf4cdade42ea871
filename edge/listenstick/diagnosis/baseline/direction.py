"""Whether the sound that was added since the baseline comes from the machine, as an array hears it.

Sources add their cross-spectra. So the present ones less the learned ones are those of the new
sound alone, however loud the machine is beside it, and can be steered.
"""

from collections.abc import Sequence

import numpy as np

from listenstick.arrays import Complexes, Flags, Floats
from listenstick.diagnosis.array import geometry
from listenstick.diagnosis.array.attribution import REACH_DEG
from listenstick.diagnosis.array.direct import EDGES_HZ, band_power, direct_shares
from listenstick.diagnosis.array.geometry import MICROPHONES_M, Aim, unit_vectors
from listenstick.results import Direction

BANDS, ENTRIES = EDGES_HZ.size - 1, len(MICROPHONES_M) ** 2

_REACH = 2 * np.sin(np.radians(REACH_DEG) / 2)  # in the grid's x and y
_LEAST_NEW = 0.2  # of a band's power; less is within the chance of one window
_FEWEST_BANDS = 2
_LEAST_DIRECT = 0.15  # of a sound, or it comes from all sides
_SILENT = 0.25  # of a band's learned power
_OWN_SHARE = 0.6  # of the best direction's direct share
_FAR_SHARE = 0.3  # of the machine's own direct share; a new sound with less comes from far off


def comes_from_elsewhere(now: Floats, learned: Floats, aims: Sequence[Aim]) -> bool:
    """Whether it is plain that the new sound is from no bearing, nor from where the old one was."""
    present, usual = (_unpacked(each) * _gains(learned) for each in (now, learned))
    # A change of load scales the machine's own sound, and is no new source.
    added = present - np.quantile(band_power(present) / band_power(usual), 0.15) * usual
    new = band_power(added) / band_power(present)
    new[new < _LEAST_NEW] = 0
    if np.count_nonzero(new) < _FEWEST_BANDS:
        return False
    near = _near_machine(usual, aims)
    if not near.any():
        return False
    shares = direct_shares(added, new)
    # A neighbour may have filled some of the bands while the machine was learned.
    thirds = np.arange(new.size) * 3 // new.size == np.arange(3)[:, None]
    own = shares[near].max()
    machine = max(direct_shares(usual, bands)[near].max() for bands in thirds.astype(float))
    another = shares.max() >= _LEAST_DIRECT and own < _OWN_SHARE * shares.max()
    return bool(another or (machine >= _LEAST_DIRECT and own < _FAR_SHARE * machine))


def has_fallen_silent(now: Floats, learned: Floats, aims: Sequence[Aim]) -> bool:
    """Whether the sound that came straight from the bearings is gone, and not merely fainter."""
    present, usual = (_unpacked(each) * _gains(learned) for each in (now, learned))
    near, ratios = (
        np.any([*map(_within_reach, aims)], axis=0),
        band_power(present) / band_power(usual),
    )
    if ratios.min() > _SILENT:  # the machine's own sound is still the least that each band holds
        return False
    before = direct_shares(usual, np.ones(BANDS))[near].max()
    share = direct_shares(present, 1 / np.maximum(ratios, 1))[near].max()
    return bool(before >= _LEAST_DIRECT and share < _FAR_SHARE * before)


def lies_elsewhere(direction: Direction, learned: Floats, aims: Sequence[Aim]) -> bool:
    """Whether it is that of no bearing, nor of the learned sound."""
    flat = unit_vectors(direction.azimuth_deg, direction.elevation_deg)
    near = _near_machine(_unpacked(learned) * _gains(learned), aims)
    return not near[geometry.distances(flat).argmin()]


def _near_machine(usual: Complexes, aims: Sequence[Aim]) -> Flags:
    """For each direction of the grid. A mistyped aim must not hide the machine."""
    before = direct_shares(usual, np.ones(len(usual)))
    near = geometry.distances(geometry.GRID[before.argmax()]) <= _REACH
    near &= before.max() >= _LEAST_DIRECT
    either: Flags = np.any([near, *map(_within_reach, aims)], axis=0)
    return either


def _gains(learned: Floats) -> Floats:
    """For each entry, what makes the microphones equal."""
    powers = np.einsum("bii->bi", _unpacked(learned)).real.clip(1e-300)
    gains = np.median(powers / powers.mean(axis=1, keepdims=True), axis=0) ** -0.5
    return np.outer(gains, gains)


def _unpacked(packed: Floats) -> Complexes:
    sums = packed.reshape(-1, len(MICROPHONES_M), len(MICROPHONES_M))
    matrices: Complexes = (sums + sums.mT) / 2 + 0.5j * (sums - sums.mT)
    return matrices


def _within_reach(aim: Aim) -> Flags:
    elevations_deg = [0, 20, 40, 60] if aim.elevation_deg is None else [aim.elevation_deg]
    flats = unit_vectors(aim.azimuth_deg, elevations_deg)
    near: Flags = np.min([geometry.distances(flat) for flat in flats], axis=0) <= _REACH
    return near
