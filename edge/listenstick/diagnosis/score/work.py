"""The lines that a rattling machine's work puts on its shaft's harmonics."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from listenstick.diagnosis.measure.peaks import CLEAR, ENVELOPE, PADDING, SOUND
from listenstick.diagnosis.measure.spectra import Spectra
from listenstick.diagnosis.score.shafts import heard_speed
from listenstick.machine.bearing import RACES, SLIP, SLOWEST_RACE, Bearing

_WANDER = 0.004  # the share by which a crank's speed varies either way, which widens its lines
_SWELL = 4  # harmonics that a swell may have at any height
_BEATING = 8  # of the shaft's high tones; so many beat at every harmonic, between the stones
_FALLEN_DB = 6.0  # by which its later ones have fallen under its tallest
_RISEN_DB = 8.0  # over an earlier one; a swell with silence between ripples by less


def without_knocks(spectra: Spectra, bearings: Sequence[Bearing]) -> Spectra:
    """With the envelope levelled at the harmonics of each crank that is heard.

    Valves put lines of any height on all of them. Those would fill the list of peaks, and every
    ninth or tenth would pass for a race.
    """
    cranks = {b.rpm: b for b in bearings if b.machine_type.knocks}.values()
    speeds = [speed for crank in cranks if (speed := heard_speed(spectra, crank))]
    if not speeds:
        return spectra
    median, bins = spectra.peaks.noise.median[:-1, None], np.arange(spectra.roots.shape[1])
    numbers = np.rint(bins / np.array(speeds)[:, None])
    on = np.abs(bins - numbers * np.array(speeds)[:, None]) < 2 * PADDING + _WANDER * bins
    power = (spectra.roots[:-1] / median) ** 3
    share = ((power - 1) @ (on & (numbers > 0)).any(axis=0) / power.sum(axis=1)).max()
    # The harmonics under any race are left to show the speed.
    roots, levelled = spectra.roots.copy(), (on & (numbers >= SLOWEST_RACE)).any(axis=0)
    roots[:-1, levelled] = np.minimum(roots[:-1, levelled], median)
    return replace(spectra, roots=roots, knocks_share=float(share))


def under_knocks(spectra: Spectra, bearing: Bearing) -> list[tuple[str, str]]:
    """Each race whose lines may have been levelled with a crank's, and what to call those."""
    if not (spectra.knocks_share and bearing.orders):
        return []
    orders = {race: bearing.orders.strike_order(race) for race in RACES}
    return [
        (race, "knocking")
        for race, order in orders.items()
        if abs(round(order) / order - 1) < _WANDER + 2 * SLIP[race]
    ]


def beyond_swell(spectra: Spectra, speed: float, harmonic: int) -> bool:
    """Whether a shaft's harmonic stands taller than a swell or beating tones would make it."""
    peaks = spectra.peaks
    db = peaks.envelope_db.take(
        np.rint(speed * np.arange(1, harmonic + 1)).astype(int), mode="clip"
    )
    there = (np.abs(peaks.at / speed - harmonic) < 0.1) & (peaks.view == ENVELOPE)
    if harmonic <= _SWELL or peaks.significance[there].max(initial=0) < CLEAR:
        return False
    orders = peaks.at[peaks.view == SOUND] / speed
    if np.count_nonzero((np.abs(orders - np.rint(orders)) < 0.1) & (orders > 12)) >= _BEATING:
        return False
    return bool(db[-1] > min(db.max() - _FALLEN_DB, db.min() + _RISEN_DB))


def outdoes_neighbours(spectra: Spectra, speed: float, harmonic: int) -> bool:
    """Whether a shaft's harmonic, its double and its triple do, as a race's would that lay on them.

    A swell's harmonics fall away smoothly, and those of knocks have any height, but by chance. Each
    band is judged by itself, since a bearing need not ring where the work does.
    """
    numbers = harmonic * np.arange(1, 4)[:, None] + np.array([0, -2, -1, 1, 2])
    at = np.rint(speed * numbers).astype(int)[..., None] + np.arange(-PADDING, PADDING + 1)
    roots = spectra.roots[:-1].take(at, axis=1, mode="clip").max(axis=-1)
    over_db = 30 * np.log10(roots[..., 0] / np.sort(roots[..., 1:])[..., -2])
    return harmonic > _SWELL and bool(over_db.min(axis=1).max() > _RISEN_DB)
